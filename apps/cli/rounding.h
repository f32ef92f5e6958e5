/* Fills results from exact states, or straight from slices of the data. */
#ifndef WF_CLI_ROUNDING_H
#define WF_CLI_ROUNDING_H

#include "core/buffer.h"
#include "results.h"

/* Starts with the first two fields. */
typedef struct rounding {
    results *found;
    const char *title; /* of the column or array, for messages; may be NULL */
    wf_buffer room, empties;
} rounding;

/* Whole slices, as for wf_reduce_axes. */
typedef struct slices {
    const wf_array *x, *y;
    uint32_t axis;
    wf_options work;
} slices;

/* Each of these rounds the outputs of a band, as --as and --ddof say. An integer that doesn't fit
 * widens its operation's results, unless they are for -o. */
outcome round_state(rounding *job, const wf_box *band, const wf_accumulator *state);
/* Not for --as decimal. Where stats has both empty slices and others, this leaves the band to
 * round_state. */
outcome round_slices(rounding *job, const wf_box *band, const slices *whole, bool *done);
void end_rounding(rounding *job);

/* Starts the results, and rounds them all. */
outcome round_whole_state(results *found, const char *title, const wf_accumulator *state,
                          const settings *chosen, data_kind kind);

#endif
