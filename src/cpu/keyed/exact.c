/* The exact path by key. It sorts the positions of the keys that it needs, gathers each output's
 * elements, and adds them to an aggregate.
 *
 * If few outputs are wanted, each thread has an aggregate for every one, and sorts a chunk of the
 * positions at a time, so that it gathers from the cache. Otherwise all the positions are sorted,
 * and threads claim outputs. */
#include <stdlib.h>
#include <string.h>

#include "cpu/keyed/keyed.h"
#include "cpu/reduce.h"

enum {
    FEW_OUTPUTS = 2048,
    /* A chunk gives each key about this many rows, which repay starting the kernels. */
    CHUNK_ROWS = 256,
    SMALLEST_CHUNK_ELEMENTS = 1 << 15
};

typedef struct exact_job {
    const wf_keyed_layout *layout;
    const uint64_t *wanted;
    wf_aggregate_sink sink;
    uint64_t outputs, wanted_count;
    wf_key_set keys; /* of the wanted outputs */
    wf_key_order order;
    uint64_t claimed; /* outputs or positions at a time */
    _Atomic uint64_t next;
    wf_aggregate **totals; /* for each worker, NULL or one for each wanted output */
    atomic_bool has_failed;
} exact_job;

/* The first wanted output from `number` on, or else at least `end`. */
static uint64_t next_wanted(const exact_job *job, uint64_t number, uint64_t end) {
    for (; job->wanted && number < end; number = number / 64 * 64 + 64) {
        const uint64_t rest = job->wanted[number / 64] >> number % 64;
        if (rest) return number + (uint64_t)__builtin_ctzll(rest);
    }
    return number;
}

/* Adds those elements of an output that are in the order. `task` is for wf_gather_rows. */
static void add_output(const exact_job *job, const wf_key_order *order, uint64_t number,
                       wf_task *task, wf_fast_scratch *scratch, wf_aggregate *aggregate) {
    const wf_keyed_layout *layout = job->layout;
    const uint64_t row = number / layout->width,
                   rank = wf_key_rank(&job->keys, row % layout->groups);
    const uint64_t end = order->start[rank + 1];
    wf_sorted_rows rows = {
        order, row / layout->groups, order->start[rank], number % layout->width, 0, 1};
    /* Until the end, the new extremes' indices are entries. */
    const wf_extreme earlier[2] = {aggregate->extreme[0], aggregate->extreme[1]};
    memset(aggregate->extreme, 0, sizeof aggregate->extreme);
    for (; rows.entry < end; rows.entry += rows.rows) {
        rows.rows = wf_smaller(end - rows.entry, WF_ROW_ELEMENTS);
        wf_gather_rows(layout, &rows, scratch, task);
        task->origin = task->wants_indices ? rows.entry : 0;
        task->dimension[0].index_stride = task->wants_indices;
        wf_add_task(task, layout->tier, 1, aggregate);
        if (rows.rows == WF_ROW_ELEMENTS && wf_interrupted()) break;
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        wf_extreme *extreme = &aggregate->extreme[which];
        if (task->wants_indices && extreme->kind != WF_EXTREME_NONE)
            extreme->index =
                layout->task.origin + wf_position_at(order, extreme->index) * layout->index_stride;
        wf_extreme_merge(extreme, &earlier[which], which);
    }
}

static void hand_over(exact_job *job, uint64_t number, const wf_aggregate *aggregate) {
    if (!job->wanted && !aggregate->count) return;
    uint64_t place = number;
    if (!job->layout->is_in_order) wf_place_outputs(job->layout, number, 1, &place);
    if (!job->sink.take(job->sink.context, place, job->layout->length, aggregate))
        job->has_failed = true;
}

/* Claims from *first to *end - 1 of `count` outputs or positions, unless none is left. */
static bool claim(exact_job *job, uint64_t count, uint64_t *first, uint64_t *end) {
    *first = atomic_fetch_add(&job->next, job->claimed);
    *end = wf_smaller(*first + job->claimed, count);
    return *first < count && !job->has_failed && !wf_interrupted();
}

/* ---- Many outputs ---------------------------------------------------------------------------- */

static void add_outputs(void *context, uint32_t worker) {
    exact_job *job = context;
    wf_fast_scratch *scratch = wf_fast_scratch_take(worker);
    wf_task task = job->layout->task;
    if (!scratch && !worker) job->has_failed = true;
    for (uint64_t number, end; scratch && claim(job, job->outputs, &number, &end);)
        for (; (number = next_wanted(job, number, end)) < end; number++) {
            wf_aggregate aggregate = {0};
            add_output(job, &job->order, number, &task, scratch, &aggregate);
            if (!wf_interrupted()) hand_over(job, number, &aggregate);
        }
    wf_fast_scratch_release(scratch);
}

static void sort_all(exact_job *job, uint32_t threads) {
    /* Neighbouring columns share cache lines. */
    enum { FEWEST_COLUMNS = 16, MOST_OUTPUTS = 4096 };
    const wf_keyed_layout *layout = job->layout;
    job->has_failed = !wf_sort_by_key(layout, &job->keys, 0, layout->length, threads, &job->order);
    if (job->has_failed) return;
    job->claimed = wf_larger(wf_smaller(job->outputs / threads / 64, MOST_OUTPUTS),
                             wf_smaller(layout->width, FEWEST_COLUMNS));
    wf_pool_run(threads, add_outputs, job);
    wf_key_order_free(&job->order);
}

/* ---- Few outputs ----------------------------------------------------------------------------- */

static void add_chunks(void *context, uint32_t worker) {
    exact_job *job = context;
    const wf_keyed_layout *layout = job->layout;
    wf_fast_scratch *scratch = wf_fast_scratch_take(worker);
    wf_aggregate *totals = scratch ? calloc(job->wanted_count, sizeof *totals) : NULL;
    wf_task task = layout->task;
    job->totals[worker] = totals;
    if (!totals && !worker) job->has_failed = true;
    for (uint64_t first, end; totals && claim(job, layout->length, &first, &end);) {
        wf_key_order order;
        if (!wf_sort_by_key(layout, &job->keys, first, end - first, 1, &order)) {
            job->has_failed = true;
            break;
        }
        wf_aggregate *total = totals;
        for (uint64_t i = 0; (i = next_wanted(job, i, job->outputs)) < job->outputs; i++)
            add_output(job, &order, i, &task, scratch, total++);
        wf_key_order_free(&order);
    }
    wf_fast_scratch_release(scratch);
}

static void sort_chunks(exact_job *job, uint32_t threads) {
    job->totals = calloc(threads, sizeof(wf_aggregate *));
    if (!job->totals) {
        job->has_failed = true;
        return;
    }
    wf_pool_run(threads, add_chunks, job);
    for (uint64_t i = 0, number = 0; i < job->wanted_count && !job->has_failed && !wf_interrupted();
         i++) {
        for (uint32_t worker = 1; worker < threads; worker++)
            if (job->totals[worker])
                wf_aggregate_merge(&job->totals[0][i], &job->totals[worker][i],
                                   job->layout->task.parts);
        number = next_wanted(job, number, job->outputs);
        hand_over(job, number++, &job->totals[0][i]);
    }
    for (uint32_t worker = 0; worker < threads; worker++) free(job->totals[worker]);
    free((void *)job->totals);
}

/* ---- The call -------------------------------------------------------------------------------- */

wf_status wf_aggregate_by_key(const wf_keyed_layout *layout, const uint64_t *wanted,
                              uint32_t threads, wf_aggregate_sink sink) {
    /* Starting and finishing an aggregate takes as long as this many elements. */
    enum { ELEMENTS_PER_AGGREGATE = 256 };
    exact_job job = {layout, wanted, sink,
                     .outputs = layout->slabs * layout->groups * layout->width};
    if (!wf_key_set_start(&job.keys, layout->groups)) return wf_keyed_failure();
    for (uint64_t i = 0; (i = next_wanted(&job, i, job.outputs)) < job.outputs; i++) {
        wf_key_set_insert(&job.keys, i / layout->width % layout->groups);
        job.wanted_count++;
    }
    wf_key_set_finish(&job.keys);
    threads = wf_useful_threads(layout->task.count + job.wanted_count * ELEMENTS_PER_AGGREGATE, 8,
                                threads);
    job.claimed = wf_larger(CHUNK_ROWS * job.keys.count, SMALLEST_CHUNK_ELEMENTS / layout->width);
    /* Each chunk looks through the list of wanted outputs. */
    job.claimed = wf_larger(job.claimed, job.outputs / 64);
    const uint64_t each = job.wanted_count * sizeof(wf_aggregate) + job.claimed * sizeof(uint64_t);
    if (job.wanted_count <= FEW_OUTPUTS && layout->length / threads >= job.claimed &&
        each <= layout->budget / threads)
        sort_chunks(&job, threads);
    else
        sort_all(&job, threads);
    free(job.keys.word);
    return job.has_failed ? wf_keyed_failure() : wf_interrupt_status();
}
