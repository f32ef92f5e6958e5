/* What state.h does for one output, for an array of them. `common` holds what they share: the
 * operations and the two flags, with no elements. A function that fails changes nothing. */
#ifndef WF_STATE_SHAPED_H
#define WF_STATE_SHAPED_H

#include "state/records.h"

/* wf_state_merge, wf_state_append or wf_state_subtract. */
typedef wf_status wf_state_combiner(wf_state *state, const wf_state *other);

/* The shapes are the same. The other may be the accumulator itself. */
wf_status wf_shaped_combine(wf_state *common, wf_records *records, const wf_state *other_common,
                            const wf_records *other, wf_state_combiner *combine, uint32_t threads);

wf_status wf_shaped_export(const wf_state *common, const wf_records *records, int64_t *words,
                           uint64_t count, uint32_t threads);
wf_status wf_shaped_import(wf_state *common, wf_records *records, const int64_t *words,
                           uint64_t count, uint32_t threads);

#endif
