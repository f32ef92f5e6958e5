/* An accumulator's insides. */
#ifndef WF_API_ACCUMULATOR_H
#define WF_API_ACCUMULATOR_H

#include "state/decimal.h"
#include "state/shaped.h"

struct wf_accumulator {
    /* With is_decimal, the sums and extremes of its numbers. A reset keeps the memory. */
    wf_packed_decimal *decimal;
    bool is_decimal;
    bool has_loaded;     /* a saved state doesn't say whether its elements were decimal */
    bool uses_aggregate; /* false on the host while the aggregate has only counts */
    /* On a GPU, this takes the place of the state's aggregate. It need not be settled. */
    wf_aggregate *resident;
    wf_device *device; /* NULL on the host */
    /* With an output shape, the elements are here, and the state has only operations and flags. */
    wf_records records;
    wf_state state;
};

static inline bool wf_is_shaped(const wf_accumulator *accumulator) {
    return accumulator->records.shape.rank != 0;
}

/* Rounds each of its outputs. */
wf_status wf_shaped_result(const wf_accumulator *accumulator, wf_result_spec spec, wf_type type,
                           uint32_t threads, void *results);

/* Checks the two arguments that every function has. */
wf_status wf_check_accumulator(const wf_accumulator *accumulator, const wf_options *given,
                               wf_options *options);
/* The same for an asynchronous call. */
wf_status wf_check_resident(const wf_accumulator *accumulator, const wf_workspace *workspace,
                            const wf_options *given, wf_options *options);

/* Fails unless `op` is an operation that it keeps. */
wf_status wf_check_kept(const wf_accumulator *accumulator, wf_op op);

/* Copy the state, less any decimal part, out and in. On a GPU they wait for the stream. */
wf_status wf_accumulator_read(const wf_accumulator *accumulator, wf_stream *stream,
                              wf_state *state);
wf_status wf_accumulator_write(wf_accumulator *accumulator, wf_stream *stream,
                               const wf_state *state);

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

/* Whether the sum of a host accumulator with no shape is exactly this number. */
bool wf_accumulator_sum_equals(const wf_accumulator *accumulator, const wf_number *number);

/* The most memory that a host accumulator of one column of numbers takes. */
size_t wf_accumulator_max_bytes(void);

#endif
