/* Reduces batches of groups. A batch takes the fast path if that suits it: first with plain sums,
 * if its elements are narrow, and then with compensated ones if that leaves much undecided. The
 * groups that are still undecided take the exact path. */
#include <math.h>
#include <string.h>

#include "core/integers.h"
#include "cpu/cpu.h"
#include "cpu/fast_path.h"
#include "cpu/rounding.h"

/* ---- Between the two paths ------------------------------------------------------------------- */

/* Sets the slots' `undecided` and `any_undecided`, and may deliver the other groups. */
typedef void slot_judge(const wf_cpu_batch *batch, const wf_fast_plan *plan, wf_slots *slots,
                        void *context);

/* Whether the exact path would take longer over the undecided groups than a second reading of all.
 * Starting an aggregate costs about as much as a thousand elements, and a column is read slowly. */
static bool repays_second_reading(const wf_cpu_batch *batch, const wf_slots *slots) {
    enum { ELEMENTS_PER_AGGREGATE = 1024, COST_OF_COLUMNS = 8 };
    if (!slots->any_undecided) return false;
    const uint64_t groups = wf_batch_groups(batch);
    uint64_t undecided = 0;
    for (uint64_t i = 0; i < groups; i++) undecided += slots->undecided[i] != 0;
    const uint64_t length = wf_smaller(wf_batch_length(batch), UINT32_MAX);
    const uint64_t cost =
        length * (batch->is_columns ? COST_OF_COLUMNS : 1) + ELEMENTS_PER_AGGREGATE;
    return undecided * cost > groups * length;
}

/* Reads and judges a batch, keeping `first` and then if need be `second`, which compensates more or
 * is the same. Where the first has failed lately, it is tried less often. */
static wf_reading read_and_judge(const wf_cpu_batch *batch, uint32_t first, uint32_t second,
                                 wf_worker *worker, slot_judge *judge, void *context) {
    enum { LONGEST_PAUSE = 63 };
    uint32_t keeps = first;
    if (first != second && (worker->pause_left || wf_fast_has_large_mean(batch, first)) &&
        wf_fast_path_suits(batch, second)) {
        worker->pause_left -= worker->pause_left > 0;
        keeps = second;
    }
    for (;; keeps = second) {
        wf_fast_plan plan;
        wf_fast_plan_for(&batch->task, keeps, &plan);
        const wf_reading reading = wf_fast_read(batch, &plan, worker);
        if (reading != WF_READ) return reading;
        wf_slots *slots = wf_fast_slots(worker);
        judge(batch, &plan, slots, context);
        if (keeps == second) return WF_READ;
        if (!repays_second_reading(batch, slots) || !wf_fast_path_suits(batch, second)) {
            worker->pause /= 2;
            return WF_READ;
        }
        worker->pause_left = worker->pause;
        worker->pause = (uint32_t)wf_smaller(4 * worker->pause + 3, LONGEST_PAUSE);
    }
}

/* Finds the next stretch of groups for the exact path, from slot *first on, and makes a batch of
 * it. It may take in up to `gap` decided groups between two undecided ones. Returns the union of
 * their `undecided` bits, or 0 if no group is left, and moves *first past them. */
static uint64_t next_undecided(const wf_cpu_batch *batch, const uint64_t *undecided, uint64_t gap,
                               uint64_t *first, wf_cpu_batch *part) {
    const uint64_t count = wf_batch_groups(batch), width = batch->across.extent;
    uint64_t start = *first, all = 0;
    while (start < count && !undecided[start]) start++;
    if (start == count) return 0;
    const uint64_t sequence = batch->outer.extent > 1 ? start / width : 0,
                   end = (sequence + 1) * width;
    uint64_t last = start;
    for (uint64_t i = start; i < end && i <= last + 1 + gap; i++) {
        if (undecided[i]) last = i;
        all |= undecided[i];
    }
    wf_batch_part(batch, sequence, start - sequence * width, last + 1 - start, part);
    *first = last + 1;
    return all;
}

static bool aggregate_sequences(const wf_cpu_batch *batch, uint32_t parts, uint32_t threads,
                                wf_aggregate_sink sink) {
    wf_cpu_batch part;
    for (uint64_t sequence = 0; sequence < batch->outer.extent; sequence++) {
        wf_batch_part(batch, sequence, 0, batch->across.extent, &part);
        part.task.parts = parts;
        if (!wf_batch_aggregate(&part, threads, sink)) return false;
    }
    return true;
}

/* ---- Exact states ---------------------------------------------------------------------------- */

static void judge_exactness(const wf_cpu_batch *batch, const wf_fast_plan *plan, wf_slots *slots,
                            void *context) {
    (void)plan;
    (void)context;
    const wf_bounded_sums *sums = &slots->bounded[WF_OF_ELEMENTS];
    slots->any_undecided = 0;
    for (uint64_t i = 0; i < wf_batch_groups(batch); i++) {
        slots->undecided[i] = sums->error[i] != 0 || !isfinite(sums->high[i] + sums->low[i]);
        slots->any_undecided |= slots->undecided[i];
    }
}

/* A wf_batch_reducer for a wf_aggregate_sink. Only a sum is likely to be exact on the fast path,
 * and one long group repays an aggregate. */
static bool aggregate_batch(const wf_cpu_batch *batch, wf_worker *worker, void *context) {
    const wf_aggregate_sink sink = *(const wf_aggregate_sink *)context;
    const uint32_t parts = batch->task.parts;
    const uint32_t first = wf_fast_keeps(&batch->task, WF_FAST_SUM, 0);
    const uint32_t second = wf_fast_keeps(&batch->task, WF_FAST_SUM, WF_FAST_COMPENSATE_SUM);
    const bool suits = sink.take_sum && parts == WF_PART_SUM && !batch->offsets.data &&
                       batch->way != WF_BY_PIECES && wf_fast_path_suits(batch, first);
    const wf_reading reading =
        suits ? read_and_judge(batch, first, second, worker, judge_exactness, NULL) : WF_NOT_READ;
    if (reading == WF_NO_MEMORY_TO_READ) return false;
    if (reading == WF_NOT_READ) return aggregate_sequences(batch, parts, worker->threads, sink);
    wf_slots *slots = wf_fast_slots(worker);
    const wf_bounded_sums *sums = &slots->bounded[WF_OF_ELEMENTS];
    const bool may_try = sink.try_sum && !slots->has_overflowed;
    for (uint64_t sequence = 0, i = 0; sequence < batch->outer.extent; sequence++)
        for (uint64_t group = 0; group < batch->across.extent; group++, i++) {
            const uint64_t output =
                wf_batch_output(batch, group) + sequence * batch->outer.index_stride;
            if (!slots->undecided[i] &&
                !sink.take_sum(sink.context, output, (uint64_t)slots->count[i], sums->high[i],
                               sums->low[i]))
                return false;
            if (slots->undecided[i] && may_try)
                slots->undecided[i] = !sink.try_sum(sink.context, output, sums->high[i],
                                                    sums->low[i], 2 * sums->error[i]);
        }
    wf_cpu_batch part;
    for (uint64_t at = 0; next_undecided(batch, slots->undecided, 0, &at, &part);)
        if (!wf_batch_aggregate(&part, worker->threads, sink)) return false;
    return true;
}

wf_status wf_cpu_aggregate_groups(const wf_groups *groups, uint32_t threads,
                                  wf_aggregate_sink sink) {
    const uint32_t keeps = wf_fast_keeps(&groups->task, WF_FAST_SUM, 0);
    return wf_reduce_batches(groups, keeps, threads, aggregate_batch, &sink);
}

/* ---- Rounded results ------------------------------------------------------------------------- */

/* Rounds the wanted outputs by the exact path. */
static bool round_exactly(wf_rounding *job, uint64_t wanted, const wf_cpu_batch *batch,
                          uint32_t threads) {
    wf_exact_rounding exact = {job, wanted};
    return aggregate_sequences(batch, wf_parts_to_round(&exact, &batch->task), threads,
                               (wf_aggregate_sink){.take = wf_round_aggregate, .context = &exact});
}

/* Copies a result for each group from `bits`, which advances by `step` words. `bytes` is a
 * constant, or else above 8, for an integer whose sign is extended. */
static inline __attribute__((always_inline)) void store_sized(const wf_cpu_batch *batch,
                                                              const uint64_t *restrict bits,
                                                              size_t step, char *restrict results,
                                                              size_t bytes) {
    const uint64_t stride = batch->across.index_stride * bytes;
    const bool is_even =
        batch->outer.index_stride == batch->across.extent * batch->across.index_stride;
    const uint64_t count = is_even ? wf_batch_groups(batch) : batch->across.extent;
    for (uint64_t sequence = 0; sequence < (is_even ? 1 : batch->outer.extent); sequence++) {
        char *to = results + (batch->output + sequence * batch->outer.index_stride) * bytes;
        const uint64_t *from = bits + sequence * count * step;
        /* The usual case has a loop of its own, which compilers vectorise. */
        if (bytes <= 8 && step == 1 && stride == bytes) {
            for (uint64_t i = 0; i < count; i++) memcpy(to + i * bytes, &from[i], bytes);
            continue;
        }
        for (uint64_t i = 0; i < count; i++, from += step) {
            if (bytes > 8) memset(to + i * stride, *from >> 63 ? 0xff : 0, bytes);
            memcpy(to + i * stride, from, wf_smaller(bytes, 8));
        }
    }
}

static void store_results(const wf_cpu_batch *batch, const uint64_t *bits, size_t step,
                          const wf_output *output) {
    switch (output->spec.format.bytes) {
    case 1: store_sized(batch, bits, step, output->results, 1); break;
    case 2: store_sized(batch, bits, step, output->results, 2); break;
    case 4: store_sized(batch, bits, step, output->results, 4); break;
    case 8: store_sized(batch, bits, step, output->results, 8); break;
    default: store_sized(batch, bits, step, output->results, output->spec.format.bytes); break;
    }
}

/* For groups that all have the same results, because they are empty or only their length matters.
 * Returns the outputs that it leaves to the exact path: those that fail, and very wide ones. */
static uint64_t round_unread(const wf_rounding *job, const wf_cpu_batch *batch) {
    uint64_t left = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        const wf_result_spec *spec = &job->outputs[i].spec;
        wf_result_bits bits;
        if (wf_finish_unread(spec, batch->task.count, &bits) == WF_FINISHED &&
            wf_fits_word(&bits, spec->format))
            store_results(batch, bits.word, 0, &job->outputs[i]);
        else
            left |= (uint64_t)1 << i;
    }
    return left;
}

/* A slot_judge for a wf_rounding. It stores something for the undecided groups too. */
static void round_slots(const wf_cpu_batch *batch, const wf_fast_plan *plan, wf_slots *slots,
                        void *context) {
    const wf_rounding *job = context;
    const bool may_be_empty = batch->offsets.data || wf_may_leave_out(&batch->task);
    const size_t count = wf_batch_groups(batch);
    slots->any_undecided = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        const wf_result_spec *spec = &job->outputs[i].spec;
        const uint64_t flag = (uint64_t)1 << i;
        wf_cpu_kernels_for(batch->tier, WF_F64)->finish(plan, spec, flag, slots, count);
        if (may_be_empty && (slots->any_undecided & flag))
            wf_decide_empty_groups(plan, spec, flag, slots, count);
        store_results(batch, slots->bits, 1, &job->outputs[i]);
    }
}

static bool round_undecided(wf_rounding *job, const wf_cpu_batch *batch, const wf_worker *worker) {
    const wf_slots *slots = wf_fast_slots(worker);
    if (!slots->any_undecided) return true;
    /* Neighbouring columns share cache lines, so a few between undecided ones cost little more. */
    const uint64_t gap = batch->is_columns ? 3 : 0;
    wf_cpu_batch part;
    for (uint64_t first = 0, wanted;
         (wanted = next_undecided(batch, slots->undecided, gap, &first, &part));)
        if (!round_exactly(job, wanted, &part, worker->threads)) return false;
    return true;
}

/* Whether the one result is an extreme in the elements' own type, of columns so short that they are
 * one round on one thread. Slots would then be most of the work. */
static bool can_copy_extremes(const wf_rounding *job, const wf_cpu_batch *batch) {
    const wf_task *task = &batch->task;
    const wf_result_spec *spec = &job->outputs->spec;
    const wf_format own = wf_format_of(wf_value_type(task, WF_X));
    const bool is_own_format =
        spec->format.bytes == own.bytes && spec->format.precision == own.precision &&
        (spec->format.is_signed == own.is_signed || (task->is_bool[WF_X] && !task->map));
    return job->count == 1 && spec->formula.kind == WF_KIND_EXTREME && is_own_format &&
           !wf_may_leave_out(task) && batch->way == WF_BY_COLUMNS &&
           task->count < WF_FEWEST_JOINED_ROWS && batch->across.index_stride == 1;
}

/* Returns false if memory ran out. */
static bool copy_extremes(const wf_rounding *job, const wf_cpu_batch *batch, wf_worker *worker) {
    wf_fast_plan plan;
    wf_fast_plan_for(&batch->task, job->keeps[0], &plan);
    plan.stops_at_keys = true;
    const wf_reading reading = wf_fast_read(batch, &plan, worker);
    if (reading != WF_READ) return reading == WF_NOT_READ; /* interrupted */
    const int which = job->outputs->spec.formula.which;
    const size_t bytes = wf_types[plan.type].bytes, size = batch->across.extent * bytes;
    wf_column_keys *keys = &wf_fast_slots(worker)->column_keys[which];
    wf_cpu_kernels_for(batch->tier, plan.type)
        ->decode_keys(&plan, which, keys, wf_batch_groups(batch));
    for (uint64_t i = 0; i < batch->outer.extent; i++)
        memcpy((char *)job->outputs->results +
                   (batch->output + i * batch->outer.index_stride) * bytes,
               (const char *)keys->key + i * size, size);
    return true;
}

/* A wf_batch_reducer for a wf_rounding. */
static bool round_batch(const wf_cpu_batch *batch, wf_worker *worker, void *context) {
    wf_rounding *job = context;
    const wf_task *task = &batch->task;
    uint64_t wanted = ((uint64_t)1 << job->count) - 1;
    if (!task->count || (!job->keeps[0] && !batch->offsets.data && !wf_may_leave_out(task))) {
        wanted = round_unread(job, batch);
    } else if (can_copy_extremes(job, batch)) {
        return copy_extremes(job, batch, worker);
    } else if (wf_fast_path_suits(batch, job->keeps[0])) {
        const wf_reading reading =
            read_and_judge(batch, job->keeps[0], job->keeps[1], worker, round_slots, job);
        if (reading != WF_NOT_READ)
            return reading == WF_READ && round_undecided(job, batch, worker);
    }
    return !wanted || round_exactly(job, wanted, batch, worker->threads);
}

wf_status wf_cpu_round_groups(const wf_groups *groups, const wf_output *outputs, uint32_t count,
                              uint32_t threads, int *outcome) {
    wf_rounding job = {.outputs = outputs, .count = count};
    wf_choose_keeps(&job, &groups->task);
    const wf_status status = wf_reduce_batches(groups, job.keeps[0], threads, round_batch, &job);
    *outcome = wf_rounding_outcome(&job);
    return status;
}

/* A short task doesn't repay planning a batch. */
bool wf_cpu_prefers_rounding(const wf_task *task) {
    enum { FEWEST_ELEMENTS = 2048 };
    return task->count >= FEWEST_ELEMENTS;
}

wf_status wf_cpu_round(const wf_task *task, const wf_result_spec *spec, uint32_t threads,
                       wf_result_bits *bits, int *outcome) {
    const wf_groups whole = {.task = *task, .outputs = 1, .rank = 1, .dimension = {{.extent = 1}}};
    return wf_cpu_round_groups(&whole, &(const wf_output){*spec, bits}, 1, threads, outcome);
}
