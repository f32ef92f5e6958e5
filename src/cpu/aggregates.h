/* The exact way to reduce a batch: an aggregate for each group. */
#ifndef WF_CPU_AGGREGATES_H
#define WF_CPU_AGGREGATES_H

#include "cpu/batch.h"

/* The most columns that are tallied in one pass over their rows. */
enum { WF_PANEL_COLUMNS = 16 };

/* Gives each group's aggregate to the sink. Up to `threads` threads, at least 1, share each group.
 * Returns false if memory ran out. */
bool wf_batch_aggregate(const wf_batch *batch, uint32_t threads, wf_aggregate_sink sink);

#endif
