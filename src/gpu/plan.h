/* From a task to a launch: which compilation of a kernel serves it, how many blocks of that a
 * device holds, the shape of the grid, and the task in the terms of the kernel's parameters. */
#ifndef WF_GPU_PLAN_H
#define WF_GPU_PLAN_H

#include "core/groups.h"
#include "gpu/kernels/params.h"
#include "runtime/runtime.h"

/* A kernel, and how it occupies one device. */
typedef struct wf_gpu_plan {
    wf_kernel *kernel; /* NULL until the plan is made */
    uint32_t multiprocessors;
    uint32_t threads; /* of its largest block */
    uint32_t blocks;  /* how many of those the device holds at once */
} wf_gpu_plan;

/* ---- Kernels --------------------------------------------------------------------------------- */

/* Each function that makes a plan loads its kernel on first use, or compiles it if it has a map. */

/* What the host needs to know of a sum kernel; kernels/params.h explains the fields. */
typedef struct wf_sum_policy {
    uint32_t rows, loads, threads, first_digit, digits;
} wf_sum_policy;

const wf_sum_policy *wf_sum_policy_for(wf_type type);
wf_status wf_gpu_plan_sum(wf_device *device, wf_type type, wf_gpu_plan *plan);

/* Names a compilation of the aggregate kernel. */
typedef struct wf_aggregate_key {
    wf_type type; /* of contiguous arrays; 0 for the generic kernel, which takes any */
    uint32_t operands;
    const wf_map *map;
    wf_type map_type;
} wf_aggregate_key;

wf_status wf_gpu_plan_aggregate(wf_device *device, wf_aggregate_key key, wf_gpu_plan *plan);

/* Names a compilation of the group kernel. */
typedef struct wf_group_key {
    int family, layout; /* a WF_FAMILY_ and a WF_LAYOUT_ */
    wf_type type;       /* 0 for a generic kernel */
    uint32_t operands;
    const wf_map *map;
    wf_type map_type;
} wf_group_key;

/* The fast family for so many statistics, which have these parts between them. */
static inline int wf_family_for(uint32_t parts, uint32_t statistics) {
    if (!(parts & WF_PART_EXTREMES)) return WF_FAMILY_MOMENTS;
    return statistics > 1 ? WF_FAMILY_STATS : WF_FAMILY_EXTREMES;
}

/* The family that is quickest where it has a typed kernel. It may keep less than that one. */
int wf_gpu_typed_family(const wf_task *task, const wf_group_params *params);

/* Whether the library has that one built in. Typed kernels are there only for common cases. */
bool wf_gpu_has_group_kernel(wf_group_key key);
wf_status wf_gpu_plan_groups(wf_device *device, wf_group_key key, wf_gpu_plan *plan);

/* Names a compilation of the exact kernel for groups. A typed one takes no mask and no map. */
typedef wf_aggregate_key wf_exact_key;

bool wf_gpu_has_exact_kernel(wf_exact_key key);
/* Only a typed image has the kernel for short groups. */
wf_status wf_gpu_exact_kernel(wf_device *device, wf_exact_key key, bool is_short,
                              wf_kernel **kernel);

/* The kernels of reductions by key. */
typedef enum wf_keyed_kernel {
    WF_KEYED_WINDOW,
    WF_KEYED_TABLE,
    WF_KEYED_DEAL,
    WF_KEYED_DIRECT,
    WF_KEYED_POSITIONS,
    WF_KEYED_COUNT_PARTS,
    WF_KEYED_COUNT_ROWS,
    WF_KEYED_ALLOT_ROWS,
    WF_KEYED_ORDER_ROWS,
    WF_KEYED_ROWS,
    WF_KEYED_WIDE_ROWS,
    WF_KEYED_ROUND,
    WF_KEYED_EXPORT,
    WF_KEYED_REDO
} wf_keyed_kernel;

/* Each kernel heeds only the fields of the key that it is compiled for, and none the layout. */
wf_status wf_gpu_keyed_kernel(wf_device *device, wf_keyed_kernel which, wf_group_key key,
                              wf_kernel **kernel);

/* The kernels that round an aggregate and that validate offsets, which need no plans. */
wf_status wf_gpu_finish_kernel(wf_device *device, wf_kernel **kernel);
wf_status wf_gpu_offsets_kernel(wf_device *device, wf_kernel **kernel);

/* Loads every built-in kernel that a task with these parts may need, except the sum's. */
wf_status wf_gpu_load_kernels(wf_device *device, wf_type type, uint32_t parts);

/* ---- Grids ----------------------------------------------------------------------------------- */

/* Sets the grid and the block of a launch whose warps take `tiles` tiles, of `count` elements. */
wf_status wf_gpu_shape_tiles(const wf_gpu_plan *plan, uint64_t count, uint64_t tiles,
                             wf_launch *launch);
/* Sets the grid, block and shared memory of a sum of `count` elements. */
wf_status wf_gpu_shape_sum(const wf_gpu_plan *plan, wf_type type, uint64_t count,
                           wf_launch *launch);

/* ---- Parameters ------------------------------------------------------------------------------ */

/* Whether indices never fall from one element to the next. */
bool wf_gpu_indices_rise(const wf_task *task);

/* False if the result is of a moment, and is more precise than an f32. */
static inline bool wf_is_narrow(const wf_result_spec *spec) {
    return !(wf_formula_parts(spec->formula) & WF_PART_MOMENTS) ||
           (spec->format.precision && spec->format.bytes <= 4);
}

/* Whether a statistic of the task's elements, or of as many others, could be an error: an extreme
 * of nothing, or a value that its type doesn't hold. */
bool wf_gpu_can_fail(const wf_task *task, const wf_result_spec *spec);

void wf_gpu_describe_scalars(const wf_task *task, wf_kernel_scalars *scalars);
void wf_gpu_describe_input(const wf_task *task, wf_strided_input *input);
/* Describes any dimensions over the operands of `input`. */
void wf_gpu_describe_shape(const wf_strided_input *input, const wf_dimension *dimensions,
                           uint32_t rank, wf_kernel_shape *shape);

#endif
