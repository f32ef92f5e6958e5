/* Telling a state that data could have given from one that no data could. */
#ifndef WF_STATE_POSSIBLE_H
#define WF_STATE_POSSIBLE_H

#include "state/state.h"

/* What is impossible about the state, as a phrase, or NULL. The states that pass can be merged and
 * finished without overflowing a digit. */
const char *wf_state_flaw(const wf_state *state);

/* The phrases and the rule that decimal states share. */
extern const char wf_negative_squares[], wf_unreachable_sum[], wf_no_such_element[],
    wf_crossed_extremes[];
const char *wf_spread_flaw(bool is_negative, bool varies, int64_t finite);

#endif
