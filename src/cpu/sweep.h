/* One pass over a batch, which leaves an estimate for each group in its lane. */
#ifndef WF_CPU_SWEEP_H
#define WF_CPU_SWEEP_H

#include "cpu/stage.h"

typedef struct wf_sweep_room {
    wf_stage stage;
    wf_lanes lanes;
    wf_row rows[WF_BATCH];
} wf_sweep_room;

/* What one thread brings to the batches that it reduces. */
typedef struct wf_crew {
    uint32_t threads;    /* that may share a batch: at least 1 */
    wf_sweep_room *room; /* NULL until a sweep needs it; for free() */
} wf_crew;

/* The most of these groups that one batch should have. */
uint64_t wf_sweep_widest(const wf_batch *batch, uint32_t threads);

/* Whether lanes are likely to be quicker than aggregates for any of the groups. */
bool wf_sweep_suits(const wf_batch *batch, uint32_t keeps);

/* For a batch that suits. Returns the folded lanes, in the crew's room, or NULL if memory ran out.
 * The counter is NaN for a segment that was too long to sweep. Needs the default floating-point
 * mode. */
wf_lanes *wf_sweep(const wf_batch *batch, const wf_lane_plan *plan, wf_crew *crew);

#endif
