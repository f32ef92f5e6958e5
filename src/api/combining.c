/* Merging, appending and subtracting accumulators. */
#include "api/accumulator.h"
#include "core/status.h"

static wf_status combine(wf_accumulator *accumulator, const wf_accumulator *other,
                         const wf_options *options, wf_state_combiner *operation) {
    if (!other) return wf_fail(WF_ERROR_ARGUMENT, "the other accumulator is NULL");
    wf_options settings;
    wf_state state, operand;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status)
        status = wf_shape_match(&accumulator->records.shape, &other->records.shape, "the other");
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_shaped_combine(&accumulator->state, &accumulator->records, &other->state,
                                 &other->records, operation, settings.threads);
    if (accumulator->is_decimal || other->is_decimal)
        return wf_combine_decimal(accumulator, other, operation, settings.stream);
    /* If they are on two GPUs, the stream is the first one's. */
    const bool shares_stream = !accumulator->device || accumulator->device == other->device;
    status = wf_accumulator_read(accumulator, settings.stream, &state);
    if (!status)
        status = wf_accumulator_read(other, shares_stream ? settings.stream : NULL, &operand);
    if (status) return status;
    status = operation(&state, &operand);
    const bool has_loaded = accumulator->has_loaded || other->has_loaded;
    /* What is left may be too large for arrays to give, but not for decimals. */
    if (status && operation == wf_state_subtract && has_loaded && !accumulator->device)
        return wf_combine_decimal(accumulator, other, operation, settings.stream);
    if (!status) status = wf_accumulator_write(accumulator, settings.stream, &state);
    if (!status) accumulator->has_loaded = has_loaded;
    return status;
}

wf_status wf_accumulator_merge(wf_accumulator *accumulator, const wf_accumulator *other,
                               const wf_options *options) {
    return combine(accumulator, other, options, wf_state_merge);
}

wf_status wf_accumulator_append(wf_accumulator *accumulator, const wf_accumulator *other,
                                const wf_options *options) {
    return combine(accumulator, other, options, wf_state_append);
}

wf_status wf_accumulator_subtract(wf_accumulator *accumulator, const wf_accumulator *other,
                                  const wf_options *options) {
    return combine(accumulator, other, options, wf_state_subtract);
}
