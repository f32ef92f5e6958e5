#include "cpu/tasks.h"

#include <inttypes.h>

static wf_array vector_of(const void *data, uint64_t count, wf_type type) {
    return (wf_array){data, type, 1, {count}, {1}};
}

wf_task task_of(const wf_array *x, const wf_array *y, const wf_placement *placement) {
    wf_task task = {.parts = y ? WF_PART_DOT : ALL_PARTS,
                    .operand = {{x->data, x->type}},
                    .count = 1,
                    .origin = placement ? placement->origin : 0,
                    .rank = x->rank};
    if (y) task.operand[WF_Y] = (wf_operand){y->data, y->type};
    for (uint32_t i = x->rank; i-- > 0;) {
        task.dimension[i] = (wf_dimension){x->shape[i],
                                           {x->strides[i], y ? y->strides[i] : 0},
                                           placement ? placement->strides[i] : task.count};
        task.count *= x->shape[i];
    }
    return task;
}

void add_mask(wf_task *task, const wf_array *mask) {
    task->operand[WF_MASK] = (wf_operand){mask->data, mask->type};
    for (uint32_t i = 0; i < mask->rank; i++) task->dimension[i].stride[WF_MASK] = mask->strides[i];
}

wf_aggregate cpu_aggregate(const wf_task *task, uint32_t threads) {
    static const wf_aggregate empty;
    wf_aggregate aggregate = empty;
    assert_ok(wf_cpu_reduce(task, threads, &aggregate));
    wf_aggregate named_and_normalised = empty;
    wf_aggregate_merge(&named_and_normalised, &aggregate, task->parts);
    assert_memory_equal(&aggregate, &named_and_normalised, sizeof aggregate);
    return aggregate;
}

static void check_task(const wf_task *task, uint32_t threads, const truth *known) {
    const wf_aggregate aggregate = cpu_aggregate(task, threads);
    if (!aggregate_matches(&aggregate, task->parts, known))
        fail_msg("parts %u of %" PRIu64 " %s in %u dimensions, with y of type %d, skip_nan %d",
                 task->parts, task->count, wf_type_name(task->operand[WF_X].type), task->rank,
                 task->operand[WF_Y].type, task->skip_nan);
}

void check_views(const wf_array *x, const wf_array *y, const wf_placement *placement,
                 uint32_t threads) {
    wf_task task = task_of(x, y, placement);
    const uint32_t all = task.parts;
    wf_options options = {.size = sizeof options, .placement = placement};
    truth known;
    truth_init(&known);
    truth_add(&known, x, y, &options);
    for (int skip = 0; skip < 2; skip++) {
        if (skip && (known.sum.nans || known.products.nans)) {
            options.flags = WF_SKIP_NAN;
            truth_clear(&known);
            truth_init(&known);
            truth_add(&known, x, y, &options);
        }
        task.skip_nan = skip;
        for (task.parts = y ? all : 0; task.parts <= all; task.parts++)
            if (!(task.parts & ~all)) check_task(&task, threads, &known);
    }
    truth_clear(&known);
}

void check_statistics(const void *data, uint64_t count, wf_type type) {
    const wf_array x = vector_of(data, count, type);
    check_views(&x, NULL, NULL, 1);
}

void check_dot(const void *x, wf_type x_type, const void *y, wf_type y_type, uint64_t count) {
    const wf_array first = vector_of(x, count, x_type), second = vector_of(y, count, y_type);
    check_views(&first, &second, NULL, 1);
}
