#include "gpu/plan.h"

#include "core/integers.h"
#include "core/types.h"
#include "gpu/kernels/job.h"

#define DECLARE_IMAGE(constant, name, ...) extern const wf_image wf_image_sum_##name;
WF_ELEMENT_TYPES(DECLARE_IMAGE)

#define IMAGE(constant, name, ...) [constant] = &wf_image_sum_##name,
static const wf_image *const images[WF_TYPE_END] = {WF_ELEMENT_TYPES(IMAGE)};

#define FAMILY(NAME)                                                                               \
    {                                                                                              \
        WF_##NAME##_ROWS, WF_##NAME##_LOADS, WF_##NAME##_THREADS, WF_##NAME##_FIRST_DIGIT,         \
            WF_##NAME##_DIGITS                                                                     \
    }
static const wf_family integer_family = FAMILY(INTEGER), single_family = FAMILY(SINGLE),
                       double_family = FAMILY(DOUBLE);

static uint32_t table_bytes(const wf_family *family, uint32_t threads) {
    return family->rows * threads * (uint32_t)sizeof(int64_t);
}

wf_status wf_plan_sum(wf_device *device, wf_type type, wf_plan *plan) {
    const wf_device_info *facts = wf_device_properties(device);
    const wf_family *family = type == WF_F64              ? &double_family
                              : wf_type_is_floating(type) ? &single_family
                                                          : &integer_family;
    const uint32_t room = facts->max_shared_bytes_per_block - WF_MAX_WORDS * sizeof(int64_t);
    const uint32_t threads = (uint32_t)wf_smaller(
        family->threads, (uint64_t)room / table_bytes(family, WF_WARP) * WF_WARP);
    wf_plan made = {.family = family, .element_bytes = wf_type_size(type)};
    wf_kernel *kernel;
    wf_status status = wf_image_kernel(device, images[type], "wf_sum_kernel", &kernel);
    if (!status)
        status = wf_fit_kernel(device, kernel, threads, table_bytes(family, threads), WF_MAX_BLOCKS,
                               &made.fit);
    if (!status) *plan = made;
    return status;
}

wf_status wf_plan_shape(const wf_plan *plan, uint64_t count, wf_launch *launch) {
    const uint64_t tile_bytes = (uint64_t)plan->family->loads * WF_WARP * WF_VECTOR_BYTES;
    const wf_status status = wf_fit_shape(
        &plan->fit, count, wf_divide_up(count * plan->element_bytes, tile_bytes), launch);
    if (!status) launch->shared_bytes = table_bytes(plan->family, launch->block[0]);
    return status;
}
