/* The inside of the public accumulator, and what the project's own front ends may ask of one. */
#ifndef WF_API_ACCUMULATOR_H
#define WF_API_ACCUMULATOR_H

#include "state/shaped.h"

struct wf_accumulator {
    wf_device *device; /* NULL on the host */
    /* On a GPU the elements are here, not normalised, and `state` has only a header and positions.
     */
    wf_aggregate *resident;
    /* With an output shape the elements and the flags are here, and `state` stays empty. */
    wf_shaped shaped;
    bool has_loaded; /* a saved state doesn't say whether its elements were decimal */
    wf_state state;  /* only the first wf_state_size bytes are allocated */
};

static inline bool wf_is_shaped(const wf_accumulator *accumulator) {
    return accumulator->shaped.shape.rank != 0;
}

/* Checks the two arguments that every function has. */
wf_status wf_check_accumulator(const wf_accumulator *accumulator, const wf_options *given,
                               wf_options *options);
/* The same for an asynchronous call. */
wf_status wf_check_resident(const wf_accumulator *accumulator, const wf_workspace *workspace,
                            const wf_options *given, wf_options *options);

/* Copy the state of one with no shape out and in. On a GPU they wait for the stream. */
wf_status wf_accumulator_read(const wf_accumulator *accumulator, wf_stream *stream,
                              wf_state *state);
wf_status wf_accumulator_write(wf_accumulator *accumulator, wf_stream *stream,
                               const wf_state *state);

/* As wf_state_spell, for one output of a host accumulator; with no shape, that is output 0. */
wf_status wf_accumulator_spell(const wf_accumulator *accumulator, wf_op op, uint64_t output,
                               char text[WF_SPELLING_BYTES]);

/* Whether the sum of a host accumulator with no shape is exactly this number. */
bool wf_accumulator_sum_equals(const wf_accumulator *accumulator, const wf_number *number);

/* The most memory that a host accumulator of one column of numbers takes. */
size_t wf_accumulator_max_bytes(void);

#endif
