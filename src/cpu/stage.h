/* Copies, as doubles, of elements that the lanes' kernels can't read in place. */
#ifndef WF_CPU_STAGE_H
#define WF_CPU_STAGE_H

#include "core/types.h"
#include "cpu/lanes.h"
#include "cpu/tiles.h"

enum { WF_STAGE_ELEMENTS = 8 * WF_BATCH };

/* Each array has room for a whole vector after its last element. */
typedef struct wf_stage {
    wf_tile_room room;
    double value[2][WF_STAGE_ELEMENTS + 8], used[WF_STAGE_ELEMENTS + 8];
} wf_stage;

/* Of the values that are reduced, after any map. */
static inline wf_type wf_value_type(const wf_task *task, int operand) {
    return task->map ? task->map_type : task->operand[operand].type;
}

static inline bool wf_may_leave_out(const wf_task *task) {
    return task->operand[WF_MASK].data ||
           (task->skip_nan && (wf_type_is_floating(wf_value_type(task, WF_X)) ||
                               wf_type_is_floating(wf_value_type(task, WF_Y))));
}

/* Stages up to WF_STAGE_ELEMENTS, from `position` on. Integers beyond 2^53 are rounded. Needs the
 * default floating-point mode. */
wf_values wf_stage_fill(wf_stage *stage, const wf_tiling *tiling, uint64_t position, size_t count);

#endif
