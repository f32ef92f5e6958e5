#include "api/accumulator.h"

#include <inttypes.h>
#include <string.h>

#include "api/result.h"
#include "core/status.h"
#include "core/types.h"

static wf_status subtract(wf_accumulator *accumulator, const wf_accumulator *other,
                          wf_stream *stream) {
    wf_state state = accumulator->state, operand;
    wf_decimal ours, theirs;
    wf_status status = wf_accumulator_read(other, stream, &operand);
    if (status) return status;
    wf_accumulator_gather(accumulator, &state, &ours);
    wf_accumulator_gather(other, &operand, &theirs);
    status = wf_decimal_subtract(&ours, &state, &theirs, &operand);
    if (!status) status = wf_decimal_reserve(&accumulator->decimal, &ours);
    if (status) return status;
    wf_accumulator_pack(accumulator, &ours);
    return wf_accumulator_write(accumulator, NULL, &state);
}

/* Tables merge a state for each column of each chunk, so this leaves idle aggregates alone. */
static wf_status merge(wf_accumulator *accumulator, const wf_accumulator *other, bool is_placed,
                       wf_stream *stream) {
    wf_state *state = &accumulator->state, copy;
    const wf_state *operand = other->device ? &copy : &other->state;
    const uint32_t parts = wf_parts_for(state->operations);
    wf_status status = other->device ? wf_accumulator_read(other, stream, &copy) : WF_OK;
    if (status) return status;
    wf_decimal ours, theirs;
    wf_accumulator_unpack(accumulator, &ours);
    wf_accumulator_unpack(other, &theirs);
    wf_decimal_merge(&ours, &theirs, parts, is_placed ? 0 : state->positions);
    status = wf_decimal_reserve(&accumulator->decimal, &ours);
    if (!status) status = wf_state_join(state, operand, is_placed, other->uses_aggregate);
    if (status) return status;
    if (other->uses_aggregate) wf_state_settle(state);
    wf_accumulator_pack(accumulator, &ours);
    accumulator->uses_aggregate |= other->uses_aggregate;
    return WF_OK;
}

wf_status wf_combine_decimal(wf_accumulator *accumulator, const wf_accumulator *other,
                             wf_state_combiner *operation, wf_stream *stream) {
    if (accumulator->device) return wf_fail_for_decimal_on_gpu();
    if (operation == wf_state_subtract) return subtract(accumulator, other, stream);
    return merge(accumulator, other, operation == wf_state_merge && other->state.is_placed, stream);
}

wf_status wf_write_decimal_result(const wf_accumulator *accumulator, wf_state *state,
                                  wf_result_spec spec, wf_type type, void *result) {
    wf_decimal decimal;
    wf_result_bits bits;
    wf_accumulator_gather(accumulator, state, &decimal);
    const int outcome = wf_decimal_finish(&decimal, state, spec, &bits);
    if (outcome == WF_FINISHED) memcpy(result, bits.word, (size_t)spec.format.bytes);
    return wf_outcome_status(outcome, spec.op, type);
}

static wf_status spell(const wf_accumulator *accumulator, wf_state *state, wf_op op,
                       char text[WF_SPELLING_BYTES]) {
    const wf_result_spec spec = wf_spec_for(op, WF_F64, 0);
    wf_decimal decimal;
    wf_accumulator_gather(accumulator, state, &decimal);
    return wf_outcome_status(wf_decimal_spell(&decimal, state, spec, text), op, WF_I256);
}

wf_status wf_accumulator_spell(const wf_accumulator *accumulator, wf_op op, uint64_t output,
                               char text[WF_SPELLING_BYTES]) {
    const wf_status status = wf_check_kept(accumulator, op);
    if (status) return status;
    wf_state state = accumulator->state;
    if (wf_is_shaped(accumulator)) wf_records_get(&accumulator->records, output, &state);
    return spell(accumulator, &state, op, text);
}

static wf_status check_digits(const wf_accumulator *accumulator, wf_op op, const char *text) {
    const wf_status status = wf_check_kept(accumulator, op);
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the accumulator has an output shape, and digits are for a single result");
    if (!wf_is_whole(op, !accumulator->state.floating))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the %s is floating, and digits are for an integer result", wf_op_name(op));
    return wf_check_host_result(text);
}

wf_status wf_accumulator_result_digits(const wf_accumulator *accumulator, wf_op op, char *text,
                                       uint64_t capacity, const wf_options *options) {
    wf_options settings;
    wf_state state;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status) status = check_digits(accumulator, op, text);
    if (!status) status = wf_accumulator_read(accumulator, settings.stream, &state);
    char digits[WF_SPELLING_BYTES];
    if (!status) status = spell(accumulator, &state, op, digits);
    if (status) return status;
    const size_t size = strlen(digits) + 1;
    if (size > capacity)
        return wf_fail(WF_ERROR_OVERFLOW,
                       "overflow: the %s needs %zu bytes, but there is room for %" PRIu64,
                       wf_op_name(op), size, capacity);
    memcpy(text, digits, size);
    return WF_OK;
}

bool wf_accumulator_sum_equals(const wf_accumulator *accumulator, const wf_number *number) {
    wf_state state;
    wf_decimal decimal;
    wf_element element;
    wf_big difference;
    if (number->kind >= WF_NUMBER_INFINITY || wf_accumulator_read(accumulator, NULL, &state) ||
        wf_element_of_number(number, 'x', 0, &element))
        return false;
    wf_accumulator_gather(accumulator, &state, &decimal);
    wf_element_to_big(&element, &difference);
    wf_big_negate(&difference);
    wf_big_add(&difference, &decimal.total[WF_SUMS]);
    return difference.count == 0;
}

size_t wf_accumulator_max_bytes(void) {
    return sizeof(wf_accumulator) + sizeof(wf_decimal);
}
