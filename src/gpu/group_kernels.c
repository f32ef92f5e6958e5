#include "gpu/group_kernels.h"

#include <stdio.h>

#include "core/types.h"
#include "gpu/kernels/groups/job.h"
#include "gpu/variant.h"

typedef enum family { SUMS, MOMENTS, EXTREMES, EXACT, FAMILIES } family;
typedef enum layout { AXES, SHORT_ROWS, SEGMENTS, MASKED_AXES, LAYOUTS } layout;
/* Beside the element types: one operand, or two, of any types. */
enum { WF_ANY1 = 0, WF_ANY2 = WF_TYPE_END, SOURCES };

#define IMAGE(family, source, layout) extern const wf_image wf_image_##family##_##source##_##layout;
#include "group_images.h"
#undef IMAGE
extern const wf_image wf_image_offsets;

static const wf_image *const images[FAMILIES][SOURCES][LAYOUTS] = {
#define IMAGE(family, source, layout)                                                              \
    [family][WF_##source][layout] = &wf_image_##family##_##source##_##layout,
#include "group_images.h"
};

static const char kernel_name[] = "wf_groups_kernel";

typedef struct choice {
    family family;
    int source;
    layout layout;
} choice;

static const wf_image *image_of(choice which) {
    return images[which.family][which.source][which.layout];
}

static family quick_family(uint32_t parts, bool is_typed) {
    if (parts & WF_PART_EXTREMES) return EXTREMES;
    return is_typed && !(parts & ~WF_PART_SUM) ? SUMS : MOMENTS;
}

static bool rows_are_whole_vectors(const wf_groups *groups) {
    const wf_task *row = &groups->task;
    uint64_t elements = row->count;
    for (uint32_t d = 0; d < groups->rank; d++)
        elements |= (uint64_t)groups->dimension[d].stride[WF_X];
    const uint64_t bytes = elements * wf_type_size(row->operand[WF_X].type);
    return wf_task_is_contiguous(row) &&
           ((uintptr_t)row->operand[WF_X].data | bytes) % WF_VECTOR_BYTES == 0;
}

static choice choose(const wf_groups *groups, bool is_exact) {
    const wf_task *task = &groups->task;
    const choice general = {is_exact ? EXACT : quick_family(task->parts, false),
                            task->operand[WF_Y].type ? WF_ANY2 : WF_ANY1,
                            groups->offsets.data ? SEGMENTS : AXES};
    if (is_exact || general.source == WF_ANY2 || task->rank > 1 || task->map) return general;
    const choice typed = {quick_family(task->parts, true), task->operand[WF_X].type,
                          general.layout};
    if (task->operand[WF_MASK].data) {
        const choice masked = {typed.family, typed.source, MASKED_AXES};
        const bool is_of_bytes = wf_type_size(task->operand[WF_MASK].type) == 1;
        return typed.layout == AXES && is_of_bytes && image_of(masked) ? masked : general;
    }
    const choice short_rows = {typed.family, typed.source, SHORT_ROWS};
    if (typed.layout == AXES && groups->rank == 1 &&
        task->count * wf_type_size(typed.source) <= WF_LONGEST_SHORT_ROW &&
        rows_are_whole_vectors(groups) && image_of(short_rows))
        return short_rows;
    return image_of(typed) ? typed : general;
}

static wf_status compile(wf_device *device, const wf_task *task, choice which, wf_kernel **kernel) {
    static const char *const families[FAMILIES] = {"SUMS", "MOMENTS", "EXTREMES", "EXACT"};
    char definitions[128];
    snprintf(definitions, sizeof definitions,
             "#define STRIDED 1\n#define OPERANDS %d\n#define FAMILY FAMILY_%s\n#define LAYOUT "
             "LAYOUT_%s\n",
             which.source == WF_ANY2 ? 2 : 1, families[which.family],
             which.layout == AXES ? "AXES" : "SEGMENTS");
    return wf_mapped_kernel(device, task->map, task->map_type, definitions, "groups/groups.cu",
                            kernel_name, kernel);
}

wf_status wf_find_group_kernel(wf_device *device, const wf_groups *groups, bool is_exact,
                               wf_group_kernel *found) {
    /* Below this length, a row's ragged ends cost more than vectors save. */
    enum { LEAST_RAGGED_ROW = 64 };
    const wf_task *task = &groups->task;
    const choice which = choose(groups, is_exact);
    *found = (wf_group_kernel){.slot_words = WF_QUICK_SLOT_WORDS,
                               .values = WF_STRIDED_VALUES,
                               .takes_one_batch = which.layout == SHORT_ROWS};
    if (which.source != WF_ANY1 && which.source != WF_ANY2) {
        found->values = WF_GROUP_VALUES(wf_type_size(which.source));
        const bool is_short = task->count < LEAST_RAGGED_ROW && which.layout != SEGMENTS;
        found->loads_vectors =
            which.layout != MASKED_AXES &&
            (is_short ? rows_are_whole_vectors(groups) : wf_task_is_contiguous(task));
    }
    if (is_exact) {
        found->slot_words =
            task->parts & ~WF_PART_SUM ? WF_WHOLE_AGGREGATE_WORDS : WF_SHORT_AGGREGATE_WORDS;
        found->shared_bytes = sizeof(int64_t) * WF_WARP * WF_EXACT_THREAD_WORDS(found->slot_words);
    }
    wf_kernel *kernel;
    const wf_status status = task->map
                                 ? compile(device, task, which, &kernel)
                                 : wf_image_kernel(device, image_of(which), kernel_name, &kernel);
    return status ? status
                  : wf_fit_kernel(device, kernel, is_exact ? WF_WARP : WF_QUICK_THREADS,
                                  found->shared_bytes, UINT32_MAX, &found->fit);
}

wf_status wf_find_offsets_kernel(wf_device *device, wf_kernel **kernel) {
    return wf_image_kernel(device, &wf_image_offsets, "wf_offsets_kernel", kernel);
}

wf_status wf_load_group_kernels(wf_device *device, wf_type type, uint32_t parts) {
    const bool is_dot = parts & WF_PART_DOT;
    wf_kernel *kernel;
    wf_status status = wf_find_offsets_kernel(device, &kernel);
    for (layout each = AXES; each < LAYOUTS; each++) {
        const choice needed[] = {{quick_family(parts, false), is_dot ? WF_ANY2 : WF_ANY1, each},
                                 {EXACT, is_dot ? WF_ANY2 : WF_ANY1, each},
                                 {quick_family(parts, true), type, each}};
        for (int i = 0; i < (is_dot ? 2 : 3) && !status; i++)
            if (image_of(needed[i]))
                status = wf_image_kernel(device, image_of(needed[i]), kernel_name, &kernel);
    }
    return status;
}
