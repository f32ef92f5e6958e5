/* A reduction as back ends get it: checked, and with its shape made as simple as it can be. */
#ifndef WF_CORE_TASK_H
#define WF_CORE_TASK_H

#include <stdbool.h>
#include <stddef.h>

#include "warpfold.h"

enum { WF_X, WF_Y, WF_MASK, WF_OPERANDS };

typedef struct wf_operand {
    const void *data; /* its first element; NULL if there is no such operand */
    wf_type type;
} wf_operand;

typedef struct wf_dimension {
    uint64_t extent;
    int64_t stride[WF_OPERANDS]; /* in elements; 0 for an absent operand */
    uint64_t index_stride;       /* so that along a dimension, indices never fall */
} wf_dimension;

/* There is at least one element and one dimension. Dimensions that could be joined have been, and
 * the last has the shortest stride in x, so a contiguous array has one dimension, of stride 1.
 * Element (i, j, ...) has the index origin + i * index_stride + ..., which need not grow with its
 * address; where no index is wanted, the origin and the index strides are 0. */
typedef struct wf_task {
    uint32_t parts; /* of an aggregate */
    bool skip_nan, wants_indices;
    wf_operand operand[WF_OPERANDS]; /* y is there for WF_PART_DOT, or a map that uses it */
    bool is_bool[WF_MASK];           /* of x and y: it is WF_U8, and a nonzero byte means 1 */
    const wf_map *map;               /* or NULL */
    wf_type map_type;                /* WF_F32 or WF_F64: what the map computes in */
    double scalars[WF_MAX_SCALARS];  /* already rounded to that type */
    uint64_t count;                  /* the product of the extents, below 2^63 */
    uint64_t origin;
    uint32_t rank;
    wf_dimension dimension[WF_MAX_RANK];
} wf_task;

/* One stretch of consecutive elements, all of them used. */
static inline bool wf_task_is_contiguous(const wf_task *task) {
    const int64_t *stride = task->dimension[0].stride;
    return task->rank == 1 && stride[WF_X] == 1 && !task->operand[WF_MASK].data &&
           (stride[WF_Y] == 1 || !task->operand[WF_Y].data);
}

/* Moves every operand, and the origin, `steps` along a dimension. */
static inline void wf_advance(wf_task *task, const wf_dimension *along, uint64_t steps) {
    for (int o = 0; o < WF_OPERANDS; o++) {
        wf_operand *operand = &task->operand[o];
        if (operand->data)
            operand->data = (const char *)operand->data +
                            (int64_t)steps * along->stride[o] * wf_type_size(operand->type);
    }
    task->origin += steps * along->index_stride;
}

#endif
