/* States made an element at a time, with no back end. */
#ifndef WF_TESTS_EXACT_STATES_H
#define WF_TESTS_EXACT_STATES_H

#include "state/saved.h"
#include "state/state.h"
#include "support/test.h"

/* With WF_DOT, the array is multiplied by itself backwards. */
wf_state state_of(uint32_t operations, const void *data, uint64_t count, wf_type type);

/* The normalised aggregate that holds the same. */
wf_aggregate aggregate_in(const wf_state *state);

typedef struct saved {
    uint64_t size;
    uint8_t bytes[WF_MAX_HEADER_BYTES + WF_MAX_RECORD_BYTES];
} saved;

saved save(const wf_state *state);
/* They save as the same bytes. */
void assert_same_state(const wf_state *state, const wf_state *other);

/* wf_finish on a copy of the aggregate, and wf_state_result on a state of it, for each result type
 * that the operation can have. */
void assert_finishes(const wf_aggregate *aggregate, const truth *known, wf_op op, uint64_t ddof);
/* The same for every operation that the state keeps. */
void assert_state_is(const wf_state *state, const truth *known);

#endif
