#include "api/result.h"

#include <string.h>

#include "api/arguments.h"
#include "core/ops.h"
#include "core/status.h"
#include "exact/round.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "results are the low bytes of a word");

wf_status wf_check_question(wf_op op, wf_type type, bool is_integer, const wf_options *options,
                            wf_result_spec *spec) {
    if (!wf_type_size(type)) return wf_fail(WF_ERROR_ARGUMENT, "%d is not a result type", type);
    if (type == WF_BOOL)
        return wf_fail(WF_ERROR_ARGUMENT, "bool is an element type, not a result type");
    *spec = wf_spec_for(op, type, options->ddof);
    spec->has_if_empty = options->if_empty != NULL;
    if (options->if_empty) memcpy(&spec->if_empty, options->if_empty, wf_type_size(type));
    if (wf_type_is_floating(type) || wf_is_whole(op, is_integer)) return WF_OK;
    if (wf_is_fractional(spec->formula))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "%s is floating, and can't have the integer result type %s", wf_op_name(op),
                       wf_type_name(type));
    return wf_fail(WF_ERROR_ARGUMENT, "floating data can't have the integer result type %s",
                   wf_type_name(type));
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
    const wf_reach reach = {result, count * wf_type_size(type), 0};
    return status ? status : wf_check_addressable(reach, "result", options);
}

wf_status wf_outcome_status(int outcome, wf_op op, wf_type type) {
    if (outcome == WF_FINISH_OVERFLOW)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the %s does not fit in %s", wf_op_name(op),
                       wf_type_name(type));
    if (outcome == WF_FINISH_EMPTY)
        return wf_fail(WF_ERROR_EMPTY, "there is no %s of no elements", wf_op_name(op));
    return WF_OK;
}

/* As wf_finish, with a short cut for the commonest questions. */
static int finish(wf_aggregate *aggregate, wf_result_spec spec, wf_result_bits *bits) {
    wf_finish_scratch room;
    if (spec.formula.kind != WF_KIND_MOMENT || spec.formula.is_root ||
        wf_specials_seen(aggregate->sum.special))
        return wf_finish(aggregate, &spec, &room, bits);
    const wf_wide sum = wf_wide_narrow(wf_moment_degree(spec.formula.moment) == 1
                                           ? wf_aggregate_sum(aggregate)
                                           : wf_aggregate_products(aggregate));
    const bool fits =
        wf_round_sum(sum.digit, sum.count, sum.exponent, aggregate->sum.special, spec.format, bits);
    return fits ? WF_FINISHED : WF_FINISH_OVERFLOW;
}

wf_status wf_write_result(wf_aggregate *aggregate, wf_result_spec spec, wf_type type,
                          void *result) {
    wf_result_bits bits;
    const int outcome = finish(aggregate, spec, &bits);
    if (outcome == WF_FINISHED) memcpy(result, bits.word, (size_t)spec.format.bytes);
    return wf_outcome_status(outcome, spec.op, type);
}
