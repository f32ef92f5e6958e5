#include "cpu/quick.h"

#include <math.h>
#include <string.h>

#include "core/types.h"
#include "cpu/aggregates.h"
#include "cpu/numbers.h"

/* So few narrow elements seldom span more bits than one double has. */
enum { LONGEST_PLAIN_SUM = 64 };

static wf_grain grain_of(wf_type type) {
    if (!wf_type_is_floating(type)) return (wf_grain){0x1p-52, 1, 0x1p53};
    return (wf_grain){2 / (double)((uint64_t)1 << wf_format_of(type).precision), 0, INFINITY};
}

/* A plain sum of narrow floats may be inexact, but is close enough for a narrow result. */
static uint32_t sum_for(const wf_task *task, bool is_narrow_result) {
    const wf_type type = wf_value_type(task, WF_X);
    const bool is_plain =
        wf_type_size(type) < 8 &&
        (!wf_type_is_floating(type) || is_narrow_result || task->count <= LONGEST_PLAIN_SUM);
    return is_plain ? WF_LANE_PLAIN_SUM : WF_LANE_PAIRED_SUM;
}

static uint32_t keeps_for(const wf_task *task, wf_result_spec spec) {
    if (wf_is_ordering(spec.formula))
        return spec.formula.which == WF_LEAST ? WF_LANE_LEAST : WF_LANE_GREATEST;
    const uint32_t parts = wf_formula_parts(spec.formula);
    return (parts & WF_PART_SUM ? sum_for(task, spec.format.bytes < 8) : 0) |
           (parts & WF_PART_SQUARES ? WF_LANE_SQUARES : 0) |
           (parts & WF_PART_DOT ? WF_LANE_PRODUCTS : 0);
}

static wf_lanes *sweep(const wf_batch *batch, uint32_t keeps, wf_crew *crew, wf_lane_plan *plan) {
    *plan = (wf_lane_plan){keeps, {grain_of(wf_value_type(&batch->task, WF_X))}};
    if (keeps & WF_LANE_PRODUCTS) plan->grain[WF_Y] = grain_of(wf_value_type(&batch->task, WF_Y));
    return wf_sweep(batch, plan, crew);
}

/* Aggregates the groups that are not certain. Neighbouring columns share cache lines, so those
 * between two such columns are cheap to aggregate along with them, where the sink can take a group
 * twice. */
static bool redo(const wf_batch *batch, const uint64_t *is_certain, bool may_repeat,
                 uint32_t threads, wf_aggregate_sink sink) {
    const uint64_t count = batch->across.extent, gap = may_repeat && batch->is_columns ? 3 : 0;
    for (uint64_t first = 0; first < count; first++) {
        if (is_certain[first]) continue;
        uint64_t last = first;
        for (uint64_t i = first + 1; i < count && i <= last + 1 + gap; i++)
            if (!is_certain[i]) last = i;
        wf_batch part;
        wf_batch_part(batch, first, last + 1 - first, &part);
        if (!wf_batch_aggregate(&part, threads, sink)) return false;
        first = last;
    }
    return true;
}

static bool round_aggregate(void *context, uint64_t output, uint64_t length,
                            const wf_aggregate *aggregate) {
    (void)length;
    wf_rounding *job = context;
    const size_t bytes = (size_t)job->spec.format.bytes;
    wf_aggregate spent = *aggregate;
    wf_finish_scratch room;
    wf_result_bits bits;
    const int outcome = wf_finish(&spent, &job->spec, &room, &bits);
    if (outcome == WF_FINISHED)
        memcpy(job->results + output * bytes, &bits, bytes);
    else
        job->outcome = outcome;
    return true;
}

/* `bytes` is a constant, or else above 8, for an integer whose sign is extended. */
static inline __attribute__((always_inline)) void
store_results(const wf_batch *batch, const uint64_t *bits, char *results, size_t bytes) {
    const uint64_t count = batch->across.extent, step = batch->across.index_stride * bytes;
    char *first = results + batch->output * bytes;
    for (uint64_t i = 0; i < count; i++) {
        if (bytes > 8) memset(first + i * step, bits[i] >> 63 ? 0xff : 0, bytes);
        memcpy(first + i * step, &bits[i], wf_least(bytes, 8));
    }
}

bool wf_quick_round(const wf_batch *batch, wf_crew *crew, void *context) {
    wf_rounding *job = context;
    const wf_result_spec spec = job->spec;
    const wf_aggregate_sink sink = {round_aggregate, job};
    const uint32_t keeps = keeps_for(&batch->task, spec);
    /* Lanes break ties by position, which follows the index only along one dimension. */
    const bool is_unordered = spec.formula.kind == WF_KIND_INDEX && batch->task.rank > 1;
    const bool needs_no_data = !keeps && !wf_may_leave_out(&batch->task);
    if (is_unordered || needs_no_data || !wf_sweep_suits(batch, keeps))
        return wf_batch_aggregate(batch, crew->threads, sink);
    wf_lane_plan plan;
    wf_lanes *lanes = sweep(batch, keeps, crew, &plan);
    if (!lanes) return false;
    const bool is_settled = wf_lane_finishers_for(batch->tier)
                                ->finish(&plan, &batch->task, spec, lanes, batch->across.extent);
    switch (spec.format.bytes) {
    case 1: store_results(batch, lanes->bits, job->results, 1); break;
    case 2: store_results(batch, lanes->bits, job->results, 2); break;
    case 4: store_results(batch, lanes->bits, job->results, 4); break;
    case 8: store_results(batch, lanes->bits, job->results, 8); break;
    default: store_results(batch, lanes->bits, job->results, spec.format.bytes); break;
    }
    return is_settled || redo(batch, lanes->is_certain, true, crew->threads, sink);
}

/* Only a sum is likely to be exact in lanes. */
bool wf_quick_aggregate(const wf_batch *batch, wf_crew *crew, void *context) {
    const wf_aggregate_sink sink = *(const wf_aggregate_sink *)context;
    const uint32_t keeps = sum_for(&batch->task, false);
    if (batch->task.parts != WF_PART_SUM || batch->offsets.data || !wf_sweep_suits(batch, keeps))
        return wf_batch_aggregate(batch, crew->threads, sink);
    wf_lane_plan plan;
    wf_lanes *lanes = sweep(batch, keeps, crew, &plan);
    if (!lanes) return false;
    const wf_estimates *sums = &lanes->estimate[WF_OF_ELEMENTS];
    for (uint64_t i = 0; i < batch->across.extent; i++) {
        lanes->is_certain[i] = sums->error[i] == 0 && isfinite(sums->high[i] + sums->low[i]);
        if (!lanes->is_certain[i]) continue;
        wf_aggregate aggregate = {.count = (int64_t)lanes->counter.high[i]};
        wf_add_double(&aggregate.sum, sums->high[i]);
        wf_add_double(&aggregate.sum, sums->low[i]);
        if (!sink.take(sink.context, wf_batch_output(batch, i), batch->task.count, &aggregate))
            return false;
    }
    return redo(batch, lanes->is_certain, false, crew->threads, sink);
}
