/* What an accumulator does differently once it holds decimal numbers. */
#ifndef WF_API_DECIMAL_H
#define WF_API_DECIMAL_H

#include "api/accumulator.h"
#include "state/decimal.h"

/* Its decimal part, which is empty unless it has one. */
static inline void wf_accumulator_unpack(const wf_accumulator *accumulator, wf_decimal *decimal) {
    wf_decimal_unpack(accumulator->is_decimal ? accumulator->decimal : NULL, decimal);
}

/* Replaces that part. wf_decimal_reserve has made room. */
static inline void wf_accumulator_pack(wf_accumulator *accumulator, const wf_decimal *decimal) {
    wf_decimal_pack(accumulator->decimal, decimal);
    accumulator->is_decimal = true;
}

/* `state` is what wf_accumulator_read gave, and becomes the outline. */
static inline void wf_accumulator_gather(const wf_accumulator *accumulator, wf_state *state,
                                         wf_decimal *decimal) {
    wf_accumulator_unpack(accumulator, decimal);
    wf_decimal_gather(decimal, state);
}

/* For two without a shape, of which at least one may be decimal. The stream is the other's. */
wf_status wf_combine_decimal(wf_accumulator *accumulator, const wf_accumulator *other,
                             wf_state_combiner *operation, wf_stream *stream);

/* As wf_write_result. It overwrites the state. */
wf_status wf_write_decimal_result(const wf_accumulator *accumulator, wf_state *state,
                                  wf_result_spec spec, wf_type type, void *result);

/* As wf_decimal_spell, for one output of a host accumulator; with no shape, that is output 0. */
wf_status wf_accumulator_spell(const wf_accumulator *accumulator, wf_op op, uint64_t output,
                               char text[WF_SPELLING_BYTES]);

#endif
