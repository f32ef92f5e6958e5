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

#endif
