#include "gpu/describe.h"

#include <string.h>

#include "core/types.h"
#include "os/machine.h"

_Static_assert((int)WF_JOB_SCALARS == WF_MAX_SCALARS && (int)WF_JOB_RANK == WF_MAX_RANK &&
                   (int)WF_JOB_MASK == WF_MASK,
               "kernels can't include the public header");

bool wf_indices_rise(const wf_task *task) {
    uint64_t inner_span = 0;
    for (uint32_t d = task->rank; d--;) {
        if (task->dimension[d].index_stride < inner_span) return false;
        inner_span += (task->dimension[d].extent - 1) * task->dimension[d].index_stride;
    }
    return true;
}

void wf_describe_scalars(const wf_task *task, wf_job_scalars *scalars) {
    if (!task->map) return;
    if (task->map_type == WF_F64) {
        memcpy(scalars->as_double, task->scalars, sizeof task->scalars);
        return;
    }
    /* A subnormal float must not be flushed on the way. */
    const wf_float_mode mode = wf_float_mode_enter_default();
    const volatile double *from = task->scalars;
    volatile float *to = scalars->as_float;
    for (int i = 0; i < WF_MAX_SCALARS; i++) to[i] = (float)from[i];
    wf_float_mode_restore(mode);
}

void wf_describe_source(const wf_task *task, wf_strided_source *source) {
    *source = (wf_strided_source){.is_bool = {task->is_bool[WF_X], task->is_bool[WF_Y]},
                                  .count = task->count};
    for (int o = 0; o < WF_OPERANDS; o++) {
        source->data[o] = task->operand[o].data;
        if (task->operand[o].type) source->format[o] = wf_format_of(task->operand[o].type);
    }
    wf_describe_shape(source, task->dimension, task->rank, &source->shape);
}

void wf_describe_shape(const wf_strided_source *source, const wf_dimension *dimensions,
                       uint32_t rank, wf_job_shape *shape) {
    shape->rank = rank;
    for (uint32_t d = 0; d < rank; d++) {
        const wf_dimension *from = &dimensions[rank - 1 - d];
        wf_job_dimension *to = &shape->dimension[d];
        *to = (wf_job_dimension){.extent = from->extent, .index_stride = from->index_stride};
        for (int o = 0; o < WF_OPERANDS; o++)
            to->bytes[o] = (int64_t)((uint64_t)from->stride[o] * (uint64_t)source->format[o].bytes);
    }
}
