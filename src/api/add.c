/* Adding data to an accumulator with no shape: arrays, blocking or not, and decimal numbers. */
#include <stdlib.h>
#include <string.h>

#include "api/accumulator.h"
#include "api/dispatch.h"
#include "core/integers.h"
#include "core/status.h"
#include "gpu/batch.h"

/* ---- Arrays ---------------------------------------------------------------------------------- */

typedef struct array_list {
    wf_request request;
    const wf_array *x, *y;
    uint64_t length;
} array_list;

static wf_status start_list(array_list *list, const wf_accumulator *accumulator,
                            const wf_options *options) {
    if (wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT, "the accumulator has an output shape: add to it with "
                                          "wf_accumulator_add_axes, wf_accumulator_add_segments or "
                                          "wf_accumulator_add_by_key");
    if (list->length && !list->x) return wf_fail(WF_ERROR_ARGUMENT, "the list of arrays is NULL");
    if (list->length > 1 && options->placement)
        return wf_fail(WF_ERROR_ARGUMENT, "a placement is for a single array, not a list");
    return wf_request_start(&list->request, accumulator->state.header.operations, options);
}

/* What arrays change in a state, apart from its elements. */
typedef struct progress {
    wf_state_header header;
    uint64_t positions;
} progress;

static progress progress_of(const wf_state *state) {
    return (progress){state->header, state->positions};
}

static void set_progress(wf_state *state, progress done) {
    state->header = done.header;
    state->positions = done.positions;
}

/* Checks array i, makes its task, and takes note of it. */
static wf_status take(const array_list *list, uint64_t i, progress *done, wf_input *input) {
    const wf_array *masks = list->request.options->mask;
    const wf_status status =
        wf_request_input(&list->request, &list->x[i], list->y ? &list->y[i] : NULL,
                         masks ? &masks[i] : NULL, done->positions, input);
    if (status) return status;
    done->positions = wf_larger(done->positions, input->end);
    done->header.is_placed |= list->request.options->placement != NULL;
    done->header.is_floating |= !input->is_integer;
    return WF_OK;
}

static wf_status name_array(wf_status status, const array_list *list, uint64_t i) {
    if (list->length == 1) return status;
    return wf_fail(status, "array %llu of the list: %s", (unsigned long long)i, wf_last_error());
}

wf_status wf_accumulator_add_arrays(wf_accumulator *accumulator, const wf_array *x,
                                    const wf_array *y, uint64_t arrays, const wf_options *options) {
    wf_options settings;
    array_list list = {.x = x, .y = y, .length = arrays};
    wf_state state;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status) status = start_list(&list, accumulator, &settings);
    if (!status) status = wf_accumulator_read(accumulator, settings.stream, &state);
    if (status) return status;
    progress done = progress_of(&state);
    wf_aggregate added = {.count = state.count}; /* so that an overflow of the total shows */
    for (uint64_t i = 0; i < arrays; i++) {
        wf_input input;
        status = take(&list, i, &done, &input);
        if (!status) status = wf_dispatch(&input, &settings, &added);
        if (status) return name_array(status, &list, i);
    }
    added.count -= state.count;
    wf_state_add_aggregate(&state, &added);
    set_progress(&state, done);
    return wf_accumulator_write(accumulator, settings.stream, &state);
}

wf_status wf_accumulator_add(wf_accumulator *accumulator, const void *data, uint64_t count,
                             wf_type type, const wf_options *options) {
    const wf_array x = wf_vector(data, count, type);
    return wf_accumulator_add_arrays(accumulator, &x, NULL, 1, options);
}

/* ---- Arrays, without waiting ----------------------------------------------------------------- */

_Static_assert(WF_TYPE_END <= 32, "a set of types is a uint32_t");

/* Nothing is queued until every array has passed. Also gives the set of their types. */
static wf_status check_list(const array_list *list, progress *done, uint32_t *types) {
    for (uint64_t i = 0; i < list->length; i++) {
        wf_input input;
        wf_status status = take(list, i, done, &input);
        if (!status) status = wf_check_operands_addressable(input.span, list->request.options);
        if (status) return name_array(status, list, i);
        *types |= 1U << list->x[i].type;
    }
    return WF_OK;
}

/* Queues the arrays of those types. */
static wf_status queue_types(const array_list *list, progress done, uint32_t types,
                             wf_batch *batch) {
    wf_status status = WF_OK;
    for (uint64_t i = 0; i < list->length && !status; i++) {
        wf_input input;
        status = take(list, i, &done, &input);
        if (!status && input.task.count && types >> list->x[i].type & 1)
            status = wf_batch_add(batch, &input.task);
    }
    return status;
}

wf_status wf_accumulator_add_async(wf_accumulator *accumulator, const wf_array *x,
                                   const wf_array *y, uint64_t arrays, wf_workspace *workspace,
                                   const wf_options *options) {
    wf_options settings;
    array_list list = {.x = x, .y = y, .length = arrays};
    wf_status status = wf_check_resident(accumulator, workspace, options, &settings);
    if (!status) status = start_list(&list, accumulator, &settings);
    if (status) return status;
    const progress before = progress_of(&accumulator->state);
    progress after = before;
    uint32_t types = 0;
    status = check_list(&list, &after, &types);
    wf_batch batch;
    wf_batch_start(&batch, workspace, accumulator->resident, true, settings.stream);
    /* One type at a time, so that a list of mixed types still takes few launches. */
    for (; types && !status; types &= types - 1)
        status = queue_types(&list, before, types & -types, &batch);
    if (!status) status = wf_batch_finish(&batch);
    if (!status) set_progress(&accumulator->state, after);
    return status;
}

/* ---- Decimal numbers ------------------------------------------------------------------------- */

static wf_status check_numbers(const wf_accumulator *accumulator, const wf_numbers *numbers,
                               const wf_options *options) {
    if (accumulator->device) return wf_fail_for_decimal_on_gpu();
    if (wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT, "an accumulator with an output shape takes no numbers");
    if (options->mask)
        return wf_fail(WF_ERROR_ARGUMENT, "numbers take no mask: mark those to leave out as "
                                          "WF_NUMBER_MISSING");
    if (numbers->count && !numbers->x) return wf_fail(WF_ERROR_ARGUMENT, "the numbers are NULL");
    if (numbers->count > PTRDIFF_MAX / sizeof(wf_number))
        return wf_fail(WF_ERROR_ARGUMENT, "the numbers would not fit in the address space");
    const bool is_dot = wf_needs_y(accumulator->state.header.operations);
    if (is_dot && options->map) return wf_fail(WF_ERROR_ARGUMENT, "dot takes no map");
    if (!numbers->count) return WF_OK;
    return wf_check_second(is_dot || (options->map && wf_map_uses_y(options->map)), numbers->y,
                           options->map);
}

/* Gives the nearest f64 to each, and clears `is_used` for those that are missing. */
static wf_status round_numbers(const wf_number *numbers, char name, uint64_t count, uint64_t *bits,
                               uint8_t *is_used, bool *is_any_missing) {
    for (uint64_t i = 0; i < count; i++) {
        wf_element element;
        const wf_status status = wf_element_of_number(&numbers[i], name, i, &element);
        if (status) return status;
        bits[i] = wf_element_round(&element);
        if (element.kind != WF_EXTREME_NONE) continue;
        is_used[i] = false;
        *is_any_missing = true;
    }
    return WF_OK;
}

/* A map sees an array of f64, in which a mask leaves out the missing numbers. */
static wf_status add_mapped(wf_accumulator *accumulator, const wf_numbers *numbers,
                            wf_options options) {
    const uint64_t count = numbers->count, arrays = wf_map_uses_y(options.map) ? 2 : 1;
    uint64_t *bits = malloc(count * (arrays * sizeof *bits + 1) + 1);
    if (!bits) return wf_fail(WF_ERROR_MEMORY, "out of host memory for the numbers of a map");
    uint8_t *is_used = memset(bits + arrays * count, true, count);
    bool is_any_missing = false;
    wf_status status = round_numbers(numbers->x, 'x', count, bits, is_used, &is_any_missing);
    if (!status && arrays == 2)
        status = round_numbers(numbers->y, 'y', count, bits + count, is_used, &is_any_missing);
    const wf_array x = wf_vector(bits, count, WF_F64), y = wf_vector(bits + count, count, WF_F64);
    const wf_array mask = wf_vector(is_used, count, WF_U8);
    options.mask = is_any_missing ? &mask : NULL;
    options.device = NULL;
    options.stream = NULL;
    options.threads = 1;
    if (!status)
        status = wf_accumulator_add_arrays(accumulator, &x, arrays == 2 ? &y : NULL, 1, &options);
    free(bits);
    return status;
}

/* Gives the numbers their indices, and the state's positions after them. */
static wf_status place(wf_numbers *numbers, const wf_placement *placement, uint64_t *positions) {
    numbers->origin = placement ? placement->origin : *positions;
    numbers->index_stride = placement ? placement->strides[0] : 1;
    if (!numbers->count) return WF_OK;
    uint64_t last;
    if (__builtin_mul_overflow(numbers->count - 1, numbers->index_stride, &last) ||
        __builtin_add_overflow(last, numbers->origin, &last) || last >= INT64_MAX)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the indices of the data reach 2^63");
    *positions = wf_larger(*positions, last + 1);
    return WF_OK;
}

static wf_status add_exactly(wf_accumulator *accumulator, wf_numbers *numbers,
                             const wf_placement *placement) {
    if (numbers->count > (uint64_t)(INT64_MAX - accumulator->state.count))
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the count of elements reaches 2^63");
    wf_state state;
    wf_state_copy(&state, &accumulator->state);
    state.header.is_placed |= placement != NULL;
    wf_status status = place(numbers, placement, &state.positions);
    if (!status) status = wf_state_add_numbers(&state, numbers);
    if (!status) wf_state_copy(&accumulator->state, &state);
    return status;
}

wf_status wf_accumulator_add_numbers(wf_accumulator *accumulator, const wf_number *x,
                                     const wf_number *y, uint64_t count,
                                     const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (status) return status;
    wf_numbers numbers = {.x = x, .y = y, .count = count, .skip_nan = settings.flags & WF_SKIP_NAN};
    status = check_numbers(accumulator, &numbers, &settings);
    if (status) return status;
    return settings.map ? add_mapped(accumulator, &numbers, settings)
                        : add_exactly(accumulator, &numbers, settings.placement);
}
