#include "api/shape.h"

#include "core/integers.h"

/* A stride of 0 says nothing about locality, so it goes outside. */
static bool is_outside(const wf_dimension *a, const wf_dimension *b) {
    for (int o = 0; o < WF_OPERANDS; o++)
        if (wf_magnitude(a->stride[o]) != wf_magnitude(b->stride[o]))
            return wf_magnitude(a->stride[o]) - 1 > wf_magnitude(b->stride[o]) - 1;
    return false;
}

static bool continues(const wf_dimension *outer, const wf_dimension *inner) {
    for (int o = 0; o < WF_OPERANDS; o++)
        if ((uint64_t)outer->stride[o] != (uint64_t)inner->stride[o] * inner->extent) return false;
    return outer->index_stride == inner->index_stride * inner->extent;
}

void wf_simplify(wf_task *task) {
    wf_dimension sorted[WF_MAX_RANK];
    uint32_t count = 0;
    for (uint32_t d = 0; d < task->rank; d++) {
        wf_dimension next = task->dimension[d];
        if (next.extent == 1) continue;
        /* Where no index depends on it, a dimension may as well be read forwards. */
        if (next.stride[WF_X] < 0 && !next.index_stride) {
            wf_advance(task, &next, next.extent - 1);
            for (int o = 0; o < WF_OPERANDS; o++) next.stride[o] = -next.stride[o];
        }
        uint32_t at = count++;
        for (; at && is_outside(&next, &sorted[at - 1]); at--) sorted[at] = sorted[at - 1];
        sorted[at] = next;
    }
    task->rank = 0;
    for (uint32_t d = 0; d < count; d++) {
        if (task->rank && continues(&task->dimension[task->rank - 1], &sorted[d]))
            sorted[d].extent *= task->dimension[--task->rank].extent;
        task->dimension[task->rank++] = sorted[d];
    }
    if (task->rank) return;
    /* One element. An index stride of 1 lets it join a list of vectors. */
    wf_dimension *only = &task->dimension[task->rank++];
    *only = (wf_dimension){.extent = 1, .index_stride = task->wants_indices};
    for (int o = 0; o < WF_OPERANDS; o++) only->stride[o] = task->operand[o].data != NULL;
}
