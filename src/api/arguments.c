/* Checks of a caller's options, arrays and places for results, and the public helpers that make
 * views of arrays. */
#include <inttypes.h>
#include <string.h>

#include "api/request.h"
#include "core/integers.h"
#include "core/status.h"
#include "core/types.h"
#include "gpu/workspace.h"
#include "os/memory.h"

/* ---- Options, operations and types ----------------------------------------------------------- */

wf_status wf_read_options(const wf_options *given, uint32_t more_flags, wf_options *options) {
    const wf_status status =
        wf_read_sized(options, sizeof *options, given, WF_END_OF(wf_options, stream), "wf_options");
    if (status) return status;
    /* No version has such a size, which would cut a pointer in two. */
    if (options->size % _Alignof(wf_options))
        return wf_fail(WF_ERROR_ARGUMENT, "wf_options.size is %u: set it to sizeof(wf_options)",
                       options->size);
    const uint32_t others = options->flags & ~(WF_SKIP_NAN | more_flags);
    if (!others) return WF_OK;
    if (others == WF_ADD_TO_RESULTS)
        return wf_fail(WF_ERROR_ARGUMENT, "the flag WF_ADD_TO_RESULTS is only for a sum by key");
    return wf_fail(WF_ERROR_ARGUMENT, "wf_options.flags is 0x%x, which has an unknown flag",
                   options->flags);
}

wf_status wf_check_options(const wf_options *given, wf_options *options) {
    return wf_read_options(given, 0, options);
}

wf_status wf_check_workspace(const wf_workspace *workspace, wf_options *options) {
    if (!workspace) return wf_fail(WF_ERROR_ARGUMENT, "the workspace is NULL");
    if (options->device && options->device != workspace->device)
        return wf_fail(
            WF_ERROR_ARGUMENT, "the options name the device %s, but the workspace is on %s",
            wf_device_properties(options->device)->id, wf_device_properties(workspace->device)->id);
    options->device = workspace->device;
    return WF_OK;
}

wf_status wf_check_async_options(const wf_options *given, const wf_workspace *workspace,
                                 wf_options *options) {
    const wf_status status = wf_check_options(given, options);
    return status ? status : wf_check_workspace(workspace, options);
}

wf_status wf_check_op(wf_op op) {
    return wf_op_name(op) ? WF_OK : wf_fail(WF_ERROR_ARGUMENT, "%d is not an operation", op);
}

wf_status wf_check_element_type(wf_type type) {
    if (wf_type_is_element(wf_type_stored(type))) return WF_OK;
    if (wf_type_name(type))
        return wf_fail(WF_ERROR_ARGUMENT, "%s is a result type, not an element type",
                       wf_type_name(type));
    return wf_fail(WF_ERROR_ARGUMENT, "%d is not an element type", type);
}

/* ---- Arrays ---------------------------------------------------------------------------------- */

wf_array wf_vector(const void *data, uint64_t count, wf_type type) {
    return (wf_array){.data = data, .type = type, .rank = 1, .shape = {count}, .strides = {1}};
}

wf_status wf_broadcast(wf_array *array, const wf_array *like) {
    if (!array || !like) return wf_fail(WF_ERROR_ARGUMENT, "the array to broadcast is NULL");
    if (like->rank > WF_MAX_RANK || array->rank > like->rank)
        return wf_fail(WF_ERROR_ARGUMENT, "can't broadcast from rank %u to rank %u", array->rank,
                       like->rank);
    wf_array view = {.data = array->data, .type = array->type, .rank = like->rank};
    const uint32_t added = like->rank - array->rank;
    for (uint32_t d = 0; d < like->rank; d++) {
        view.shape[d] = like->shape[d];
        if (d < added || array->shape[d - added] == 1) continue;
        if (array->shape[d - added] != like->shape[d])
            return wf_fail(WF_ERROR_ARGUMENT,
                           "can't broadcast %" PRIu64 " elements to the %" PRIu64 " of axis %u",
                           array->shape[d - added], like->shape[d], d);
        view.strides[d] = array->strides[d - added];
    }
    *array = view;
    return WF_OK;
}

/* Returns false if there are 2^63 or more. */
static bool count_elements(const wf_array *array, uint64_t *count) {
    bool overflowed = false;
    *count = 1;
    for (uint32_t d = 0; d < array->rank; d++) {
        overflowed |= __builtin_mul_overflow(*count, array->shape[d], count);
        if (!array->shape[d]) return true;
    }
    return !overflowed && *count <= INT64_MAX;
}

/* Returns false if it is 2^63 bytes or more, or wraps around the address space. */
static bool find_span(const wf_array *array, wf_span *span) {
    const uint64_t size = wf_type_size(array->type);
    uint64_t below = 0, bytes = size;
    for (uint32_t d = 0; d < array->rank; d++) {
        uint64_t span;
        if (__builtin_mul_overflow(array->shape[d] - 1, wf_magnitude(array->strides[d]), &span) ||
            __builtin_mul_overflow(span, size, &span) ||
            __builtin_add_overflow(bytes, span, &bytes))
            return false;
        if (array->strides[d] < 0) below += span;
    }
    const uintptr_t first = (uintptr_t)array->data;
    if (bytes > PTRDIFF_MAX || below > first || bytes - below > UINTPTR_MAX - first) return false;
    *span = (wf_span){(const char *)array->data - below, bytes, below};
    return true;
}

wf_status wf_check_array(const wf_array *array, const char *what, uint64_t *count, wf_span *span) {
    const wf_status status = wf_check_element_type(array->type);
    if (status) return status;
    if (array->rank > WF_MAX_RANK)
        return wf_fail(WF_ERROR_ARGUMENT, "the %s has rank %u, and the limit is %d", what,
                       array->rank, WF_MAX_RANK);
    *span = (wf_span){0};
    const bool countable = count_elements(array, count);
    if (countable && !*count) return WF_OK;
    if (!array->data)
        return wf_fail(WF_ERROR_ARGUMENT, "the %s is NULL, but its count is not 0", what);
    const uint32_t size = wf_type_size(array->type);
    if ((uintptr_t)array->data & (size - 1))
        return wf_fail(WF_ERROR_ARGUMENT, "the %s at %p is not aligned to the %u bytes of an %s",
                       what, array->data, size, wf_type_name(array->type));
    if (countable && find_span(array, span)) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT,
                   "the count or the strides of the %s, of %s, do not fit in the address space",
                   what, wf_type_name(array->type));
}

/* ---- Where memory lives ---------------------------------------------------------------------- */

/* Negative strides can lead out of device memory, to an address that passes for the host's. */
static wf_status check_host_start(wf_span span, const char *what) {
    wf_location first;
    const wf_status status = wf_locate(span.start + span.below, &first);
    if (status || !first.device) return status;
    return wf_fail(WF_ERROR_ARGUMENT,
                   "the %s reaches %" PRIu64 " bytes back, to before the start of its allocation",
                   what, span.below);
}

wf_status wf_check_location(wf_span span, const char *what, wf_location *location) {
    wf_status status = wf_locate(span.start, location);
    if (!status && span.below && !location->device) status = check_host_start(span, what);
    if (status || span.bytes <= location->extent) return status;
    return wf_fail(WF_ERROR_ARGUMENT,
                   "the %s needs %" PRIu64 " bytes, but its allocation ends after %" PRIu64, what,
                   span.bytes, location->extent);
}

wf_status wf_check_addressable(wf_span span, const char *what, const wf_options *options) {
    wf_location location;
    wf_status status = wf_check_location(span, what, &location);
    if (status) return status;
    wf_device *device = options->device;
    const wf_device *owner = location.device ? location.device : location.pinned_by;
    const bool same_driver =
        owner && wf_device_properties(owner)->kind == wf_device_properties(device)->kind;
    if (same_driver && location.pinned_by) return wf_check_mapped(device, span.start, what);
    if (owner == device || (same_driver && location.managed)) return WF_OK;
    /* What a graph allocates has an address during capture, but no memory that a driver knows. */
    if (!owner && !wf_memory_is_readable(span.start)) {
        bool captured;
        status = wf_stream_is_captured(device, options->stream, &captured);
        if (status || captured) return status;
    }
    return wf_fail(WF_ERROR_ARGUMENT,
                   "the %s is in %s memory, but an asynchronous call on %s needs that device's "
                   "memory or pinned memory",
                   what, owner ? wf_device_properties(owner)->id : "pageable host",
                   wf_device_properties(device)->id);
}

/* ---- Results --------------------------------------------------------------------------------- */

wf_status wf_check_spec(wf_op op, wf_type type, bool is_integer, const wf_options *options,
                        wf_result_spec *spec) {
    if (!wf_type_size(type)) return wf_fail(WF_ERROR_ARGUMENT, "%d is not a result type", type);
    if (wf_types[type].kind == WF_TYPE_BOOLEAN)
        return wf_fail(WF_ERROR_ARGUMENT, "%s is an element type, not a result type",
                       wf_type_name(type));
    *spec = wf_spec_for(op, type, options->ddof);
    spec->has_if_empty = options->if_empty && wf_is_ordering(spec->formula);
    if (spec->has_if_empty) memcpy(&spec->if_empty, options->if_empty, wf_type_size(type));
    if (wf_type_is_floating(type) || wf_is_whole(op, is_integer)) return WF_OK;
    if (wf_is_fractional(spec->formula))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "%s is floating, and can't have the integer result type %s", wf_op_name(op),
                       wf_type_name(type));
    return wf_fail(WF_ERROR_ARGUMENT, "floating data can't have the integer result type %s",
                   wf_type_name(type));
}

wf_status wf_check_specs(const wf_statistic *statistics, uint32_t count, bool is_integer,
                         const wf_options *options, wf_output *outputs) {
    wf_status status = WF_OK;
    for (uint32_t i = 0; i < count && !status; i++) {
        const wf_options own = {.ddof = options->ddof, .if_empty = statistics[i].if_empty};
        outputs[i].results = statistics[i].results;
        status = wf_check_spec(statistics[i].op, statistics[i].result_type, is_integer, &own,
                               &outputs[i].spec);
    }
    return status;
}

wf_status wf_check_output_shape(wf_shape *shape) {
    if (wf_shape_count(shape)) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "the outputs would not fit in the address space");
}

static wf_status fail_for_null(void) {
    return wf_fail(WF_ERROR_ARGUMENT, "the place for the result is NULL");
}

wf_status wf_check_host_result(const void *result) {
    if (!result) return fail_for_null();
    wf_location location;
    const wf_status status = wf_locate(result, &location);
    if (status || !location.device || location.managed) return status;
    return wf_fail(WF_ERROR_ARGUMENT,
                   "the result is in %s memory: only an asynchronous call can leave it there",
                   wf_device_properties(location.device)->id);
}

wf_status wf_check_aligned_result(const void *result, wf_type type) {
    if (!result) return fail_for_null();
    const uint32_t bytes = wf_type_size(type), alignment = bytes < 8 ? bytes : 8;
    if (!((uintptr_t)result & (alignment - 1))) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "the result at %p is not aligned to %u bytes", result,
                   alignment);
}

wf_status wf_check_device_result(const void *result, wf_type type, uint64_t count,
                                 const wf_options *options) {
    const wf_status status = wf_check_aligned_result(result, type);
    const wf_span span = {result, count * wf_type_size(type), 0};
    return status ? status : wf_check_addressable(span, "result", options);
}
