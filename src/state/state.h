/* All that an accumulator knows, and what can be done with it on the host. A function that fails
 * sets the message and changes nothing. */
#ifndef WF_STATE_STATE_H
#define WF_STATE_STATE_H

#include "core/ops.h"
#include "exact/aggregate.h"

typedef struct wf_state {
    uint32_t operations; /* always with WF_COUNT */
    bool is_placed;      /* its indices are global, so merging doesn't shift them */
    /* Nonzero once floating data has been added. A count, so that it adds up like the other words;
     * only whether it is 0 matters. */
    int64_t floating;
    uint64_t positions;     /* the next array's first index: skipped elements count too */
    wf_aggregate aggregate; /* settled; the parts that aren't kept are zero */
} wf_state;

/* Fails unless `operations` is a set that an accumulator can keep. */
wf_status wf_state_start(wf_state *state, uint32_t operations);

/* Empties it. Without `uses_aggregate`, its aggregate has only counts. */
void wf_state_empty(wf_state *state, bool uses_aggregate);

/* As wf_aggregate_merge, but it adds `shift` to the other's indices, and does not settle. */
void wf_aggregate_add(wf_aggregate *aggregate, const wf_aggregate *other, uint32_t parts,
                      uint64_t shift);
/* Settles the parts that it keeps. */
void wf_state_settle(wf_state *state);

/* `other` may be `state` itself. */
wf_status wf_state_merge(wf_state *state, const wf_state *other);
wf_status wf_state_append(wf_state *state, const wf_state *other);
wf_status wf_state_subtract(wf_state *state, const wf_state *other);
/* Merges as if other->is_placed were `is_placed`, and leaves the digits unsettled. Without
 * `uses_aggregate`, the other's aggregate has only counts. */
wf_status wf_state_join(wf_state *state, const wf_state *other, bool is_placed,
                        bool uses_aggregate);
/* Fails if what a subtraction would leave has a flaw. */
wf_status wf_check_remainder(const char *flaw);

/* As the public functions of these names. */
uint32_t wf_state_word_count(const wf_state *state);
wf_status wf_state_export(const wf_state *state, int64_t *words, uint64_t count);
wf_status wf_state_import(wf_state *state, const int64_t *words, uint64_t count);
/* Fails unless those are the words of that many such states. */
wf_status wf_check_words(const wf_state *state, uint64_t outputs, const int64_t *words,
                         uint64_t count);

#endif
