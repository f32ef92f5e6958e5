/* Reductions with many outputs. The groups are cut into batches, which threads claim. A batch takes
 * the fast path if that suits it, and the groups that the fast path leaves undecided then take the
 * exact path. */
#include <math.h>
#include <string.h>

#include "core/status.h"
#include "cpu/batch.h"
#include "cpu/chunks.h"
#include "cpu/cpu.h"
#include "runtime/runtime.h"

/* ---- Sharing out batches --------------------------------------------------------------------- */

/* With fewer batches than this for each thread, some threads would wait long for the last. */
enum { BATCHES_PER_THREAD = 8 };

/* Reduces one batch, in the default floating-point mode. Returns false if memory ran out. */
typedef bool batch_reducer(const wf_cpu_batch *batch, wf_worker *worker, void *context);

typedef struct schedule {
    const wf_groups *groups;
    batch_reducer *reduce;
    void *context;
    wf_cpu_batch sequence;        /* the groups along the last dimension, or all the segments */
    uint64_t width, per_sequence; /* groups in a batch, and batches in a sequence */
    uint64_t long_segment;        /* from this length on, a segment is shared among the threads */
    uint32_t threads, threads_per_batch;
    wf_chunks batches;
    atomic_bool failed;
} schedule;

/* Reduces a sequence's groups from `first` up to `end`, as one batch. */
static void reduce_part(schedule *job, const wf_cpu_batch *sequence, uint64_t first, uint64_t end,
                        wf_worker *worker) {
    if (first == end || job->failed || wf_interrupted()) return;
    wf_cpu_batch batch;
    wf_batch_part(sequence, first, end - first, &batch);
    if (!job->reduce(&batch, worker, job->context)) job->failed = true;
}

/* The first long segment from `first` on, or else `end`. */
static uint64_t find_long_segment(const schedule *job, uint64_t first, uint64_t end) {
    const wf_operand offsets = job->groups->offsets;
    if (wf_offset_at(offsets, end) - wf_offset_at(offsets, first) < job->long_segment) return end;
    if (end - first == 1) return first;
    const uint64_t middle = first + (end - first) / 2;
    const uint64_t found = find_long_segment(job, first, middle);
    return found < middle ? found : find_long_segment(job, middle, end);
}

/* Batches are numbered along each sequence in turn. Long segments are left for later. */
static void reduce_batch(schedule *job, uint64_t number, wf_worker *worker) {
    const wf_groups *groups = job->groups;
    wf_cpu_batch sequence = job->sequence;
    uint64_t first = number % job->per_sequence * job->width, outer = number / job->per_sequence;
    const uint64_t end = wf_smaller(first + job->width, sequence.across.extent);
    for (uint32_t d = groups->rank - 1; outer && d-- > 0;) {
        const wf_dimension *dimension = &groups->dimension[d];
        const uint64_t steps = outer % dimension->extent;
        if (sequence.task.count) wf_advance(&sequence.task, dimension, steps);
        sequence.output += steps * dimension->index_stride;
        outer /= dimension->extent;
    }
    sequence.task.origin = groups->task.origin;
    while (first < end) {
        const uint64_t stop = sequence.offsets.data ? find_long_segment(job, first, end) : end;
        reduce_part(job, &sequence, first, stop, worker);
        first = stop + 1;
    }
}

static void reduce_batches(void *context, uint32_t thread) {
    (void)thread;
    schedule *job = context;
    wf_worker worker = {.threads = job->threads_per_batch};
    for (wf_chunk chunk; wf_chunks_claim(&job->batches, &chunk);)
        for (size_t i = 0; i < chunk.count; i++) reduce_batch(job, chunk.first + i, &worker);
    wf_fast_scratch_free(worker.scratch);
}

static void reduce_long_segments(void *context, uint32_t thread) {
    (void)thread;
    schedule *job = context;
    const uint64_t end = job->groups->outputs;
    wf_worker worker = {.threads = job->threads};
    for (uint64_t at = 0; (at = find_long_segment(job, at, end)) < end; at++)
        reduce_part(job, &job->sequence, at, at + 1, &worker);
    wf_fast_scratch_free(worker.scratch);
}

/* As in a task's order, a stride of 0 counts as the longest. */
static bool are_columns(const wf_task *task, const wf_dimension *across) {
    const wf_dimension *down = &task->dimension[task->rank - 1];
    return task->count && across->extent > 1 &&
           (task->count == 1 ||
            wf_magnitude(across->stride[WF_X]) - 1 < wf_magnitude(down->stride[WF_X]) - 1);
}

/* Threads share out the batches or, where those are few and long, the elements of each in turn. */
static void plan(schedule *job) {
    const wf_groups *groups = job->groups;
    const wf_task *task = &groups->task;
    const uint64_t bytes = wf_types[task->operand[WF_X].type].bytes;
    const bool has_segments = groups->offsets.data != NULL;
    wf_cpu_batch *sequence = &job->sequence;
    sequence->across = has_segments ? (wf_dimension){.extent = groups->outputs, .index_stride = 1}
                                    : groups->dimension[groups->rank - 1];
    sequence->is_columns = !has_segments && are_columns(task, &sequence->across);
    job->long_segment = 2 * WF_BYTES_PER_THREAD / bytes;
    /* An output costs about as much as a cache line of input. The limit keeps products in range. */
    const uint64_t length = has_segments ? task->count / groups->outputs : task->count;
    const uint64_t group_bytes = wf_smaller(length, UINT32_MAX) * bytes + 64;
    job->width = wf_smaller(wf_fast_batch_size(sequence, job->threads), sequence->across.extent);
    if (!sequence->is_columns)
        job->width = wf_smaller(job->width, WF_CHUNK_UNIT_BYTES / group_bytes + 1);
    job->per_sequence = (sequence->across.extent - 1) / job->width + 1;
    uint64_t batches = job->per_sequence;
    for (uint32_t d = 0; d + 1 < groups->rank; d++) batches *= groups->dimension[d].extent;
    wf_chunks_plan(&job->batches, batches, job->width * group_bytes, job->threads);
    job->threads_per_batch = 1;
    if (has_segments || batches >= (uint64_t)BATCHES_PER_THREAD * job->threads) return;
    wf_chunks elements;
    wf_chunks_plan(&elements, length, bytes * (sequence->is_columns ? job->width : 1),
                   job->threads);
    if (elements.threads < job->batches.threads) return;
    job->threads_per_batch = elements.threads;
    job->batches.threads = 1;
}

/* Counting the cores takes a system call, which would be a third of a small reduction's time. */
static uint32_t default_threads(const wf_groups *groups) {
    enum { FEW_OUTPUTS = 1 << 10, FEW_ELEMENTS = WF_BYTES_PER_THREAD / sizeof(double) };
    const uint64_t repeats = groups->offsets.data ? 1 : groups->outputs;
    const bool is_small = groups->outputs <= FEW_OUTPUTS &&
                          groups->task.count <= FEW_ELEMENTS / wf_larger(repeats, 1);
    return is_small ? 1 : wf_default_threads();
}

static wf_status reduce_groups(const wf_groups *groups, uint32_t threads, batch_reducer *reduce,
                               void *context) {
    schedule job = {.groups = groups,
                    .reduce = reduce,
                    .context = context,
                    .sequence = {.task = groups->task, .offsets = groups->offsets},
                    .threads = threads ? threads : default_threads(groups)};
    const wf_status status = wf_tier_current(&job.sequence.tier);
    if (status != WF_OK) return status;
    plan(&job);
    wf_pool_run(job.batches.threads, reduce_batches, &job);
    if (groups->offsets.data) wf_pool_run(1, reduce_long_segments, &job);
    if (job.failed) return wf_fail(WF_ERROR_MEMORY, "out of memory while reducing groups");
    return wf_interrupt_status();
}

/* ---- Between the two paths ------------------------------------------------------------------- */

/* A plain sum of narrow floats may be inexact, but is close enough for a narrow result. */
static uint32_t sum_for(const wf_task *task, bool is_narrow_result) {
    /* So few narrow elements seldom span more bits than one double has. */
    enum { LONGEST_PLAIN_SUM = 64 };
    const wf_type type = wf_value_type(task, WF_X);
    const bool is_plain =
        wf_types[type].bytes < 8 &&
        (!wf_type_is_floating(type) || is_narrow_result || task->count <= LONGEST_PLAIN_SUM);
    return is_plain ? WF_FAST_PLAIN_SUM : WF_FAST_COMPENSATED_SUM;
}

/* Finds the next stretch of groups for the exact path, from *first on, and makes a batch of it. It
 * may take in up to `gap` decided groups between two undecided ones. Returns the union of their
 * `undecided` bits, or 0 if no group is left, and moves *first past them. */
static uint64_t next_undecided(const wf_cpu_batch *batch, const uint64_t *undecided, uint64_t gap,
                               uint64_t *first, wf_cpu_batch *part) {
    const uint64_t count = batch->across.extent;
    uint64_t start = *first, all = 0;
    while (start < count && !undecided[start]) start++;
    if (start == count) return 0;
    uint64_t last = start;
    for (uint64_t i = start; i < count && i <= last + 1 + gap; i++) {
        if (undecided[i]) last = i;
        all |= undecided[i];
    }
    wf_batch_part(batch, start, last + 1 - start, part);
    *first = last + 1;
    return all;
}

/* ---- Exact states ---------------------------------------------------------------------------- */

/* A batch_reducer for a wf_aggregate_sink. Only a sum is likely to be exact on the fast path. */
static bool aggregate_batch(const wf_cpu_batch *batch, wf_worker *worker, void *context) {
    const wf_aggregate_sink sink = *(const wf_aggregate_sink *)context;
    const uint32_t keeps = sum_for(&batch->task, false);
    if (!sink.take_sum || batch->task.parts != WF_PART_SUM || batch->offsets.data ||
        !wf_fast_path_suits(batch, keeps))
        return wf_batch_aggregate(batch, worker->threads, sink);
    const wf_fast_plan plan = wf_fast_plan_for(&batch->task, keeps);
    wf_slots *slots = wf_fast_read(batch, &plan, worker);
    if (!slots) return false;
    const wf_bounded_sums *sums = &slots->bounded[WF_OF_ELEMENTS];
    for (uint64_t i = 0; i < batch->across.extent; i++) {
        slots->undecided[i] = sums->error[i] != 0 || !isfinite(sums->high[i] + sums->low[i]);
        if (slots->undecided[i]) continue;
        if (!sink.take_sum(sink.context, wf_batch_output(batch, i),
                           (uint64_t)slots->counter.high[i], sums->high[i], sums->low[i]))
            return false;
    }
    wf_cpu_batch part;
    for (uint64_t first = 0; next_undecided(batch, slots->undecided, 0, &first, &part);)
        if (!wf_batch_aggregate(&part, worker->threads, sink)) return false;
    return true;
}

wf_status wf_cpu_aggregate_groups(const wf_groups *groups, uint32_t threads,
                                  wf_aggregate_sink sink) {
    return reduce_groups(groups, threads, aggregate_batch, &sink);
}

/* ---- Rounded results ------------------------------------------------------------------------- */

_Static_assert(WF_MAX_STATISTICS < 64, "a set of outputs is a uint64_t");

typedef struct rounding {
    const wf_output *outputs;
    uint32_t count;
    uint32_t keeps;      /* what the fast path must keep for them all */
    atomic_uint outcome; /* a bit for each way in which wf_finish has failed */
} rounding;

static uint32_t keeps_for(const wf_task *task, const wf_output *outputs, uint32_t count) {
    uint32_t keeps = 0, parts = 0;
    bool are_sums_narrow = true;
    for (uint32_t i = 0; i < count; i++) {
        const wf_formula formula = outputs[i].spec.formula;
        const uint32_t own = wf_formula_parts(formula);
        if (wf_is_ordering(formula)) keeps |= WF_FAST_LEAST << formula.which;
        if (formula.kind == WF_KIND_INDEX) keeps |= WF_FAST_POSITIONS;
        if (own & WF_PART_SUM) are_sums_narrow &= outputs[i].spec.format.bytes < 8;
        parts |= own;
    }
    return keeps | (parts & WF_PART_SUM ? sum_for(task, are_sums_narrow) : 0) |
           (parts & WF_PART_SQUARES ? WF_FAST_SQUARES : 0) |
           (parts & WF_PART_DOT ? WF_FAST_PRODUCTS : 0);
}

/* The only call of wf_finish here, which is long once it is inlined. */
__attribute__((noinline)) static int finish(wf_aggregate *aggregate, const wf_result_spec *spec,
                                            wf_result_bits *bits) {
    wf_finish_scratch scratch;
    return wf_finish(aggregate, spec, &scratch, bits);
}

/* The result of a group of `count` elements, where their values don't matter or there are none. */
static int finish_unread(const wf_result_spec *spec, uint64_t count, wf_result_bits *bits) {
    wf_aggregate aggregate = {.count = (int64_t)count};
    *bits = (wf_result_bits){{0}};
    return finish(&aggregate, spec, bits);
}

/* The context of round_aggregate. */
typedef struct exact_rounding {
    rounding *job;
    uint64_t wanted; /* a bit for each of the job's outputs */
} exact_rounding;

static bool round_aggregate(void *context, uint64_t group, uint64_t length,
                            const wf_aggregate *aggregate) {
    (void)length;
    const exact_rounding *exact = context;
    wf_aggregate copy = *aggregate;
    bool are_digits_spent = false;
    for (uint64_t left = exact->wanted; left; left &= left - 1) {
        const wf_output *output = &exact->job->outputs[__builtin_ctzll(left)];
        /* Finishing a moment overwrites the digits. */
        if (wf_formula_parts(output->spec.formula) & WF_PART_MOMENTS) {
            if (are_digits_spent) copy = *aggregate;
            are_digits_spent = true;
        }
        const size_t bytes = (size_t)output->spec.format.bytes;
        wf_result_bits bits;
        const int outcome = finish(&copy, &output->spec, &bits);
        if (outcome == WF_FINISHED)
            memcpy((char *)output->results + group * bytes, &bits, bytes);
        else
            exact->job->outcome |= 1u << outcome;
    }
    return true;
}

/* Rounds the wanted outputs by the exact path, gathering only the parts that they read. A dot's
 * second operand is read in any case, as its NaNs may change the count. */
static bool round_exactly(rounding *job, uint64_t wanted, wf_cpu_batch *batch, uint32_t threads) {
    batch->task.parts &= WF_PART_DOT;
    for (uint32_t i = 0; i < job->count; i++)
        if (wanted >> i & 1) batch->task.parts |= wf_formula_parts(job->outputs[i].spec.formula);
    exact_rounding exact = {job, wanted};
    return wf_batch_aggregate(batch, threads,
                              (wf_aggregate_sink){.take = round_aggregate, .context = &exact});
}

/* Copies a result for each group from `bits`, which advances by `step` words. `bytes` is a
 * constant, or else above 8, for an integer whose sign is extended. */
static inline __attribute__((always_inline)) void store_sized(const wf_cpu_batch *batch,
                                                              const uint64_t *restrict bits,
                                                              size_t step, char *restrict to,
                                                              size_t bytes) {
    const uint64_t count = batch->across.extent, stride = batch->across.index_stride * bytes;
    to += batch->output * bytes;
    /* The usual case has a loop of its own, which compilers vectorise. */
    if (bytes <= 8 && step == 1 && stride == bytes) {
        for (uint64_t i = 0; i < count; i++) memcpy(to + i * bytes, &bits[i], bytes);
        return;
    }
    for (uint64_t i = 0; i < count; i++, bits += step, to += stride) {
        if (bytes > 8) memset(to, *bits >> 63 ? 0xff : 0, bytes);
        memcpy(to, bits, wf_smaller(bytes, 8));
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

/* Whether store_results can write this result from its first word. */
static bool fits_word(const wf_result_bits *bits, wf_format format) {
    for (int i = 1; i < format.bytes / 8; i++)
        if (bits->word[i] != (bits->word[0] >> 63 ? UINT64_MAX : 0)) return false;
    return true;
}

/* For groups that all have the same results, because they are empty or only their length matters.
 * Returns the outputs that it leaves to the exact path: those that fail, and very wide ones. */
static uint64_t round_unread(const rounding *job, const wf_cpu_batch *batch) {
    uint64_t left = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        const wf_result_spec *spec = &job->outputs[i].spec;
        wf_result_bits bits;
        if (finish_unread(spec, batch->task.count, &bits) == WF_FINISHED &&
            fits_word(&bits, spec->format))
            store_results(batch, bits.word, 0, &job->outputs[i]);
        else
            left |= (uint64_t)1 << i;
    }
    return left;
}

/* Decides the output that has this flag for the empty groups, which all have one result, if they
 * have any. */
static void decide_empty_groups(const wf_result_spec *spec, uint64_t flag, wf_slots *slots,
                                size_t count) {
    wf_result_bits bits;
    if (finish_unread(spec, 0, &bits) != WF_FINISHED || !fits_word(&bits, spec->format)) return;
    for (size_t i = 0; i < count; i++) {
        /* No branch, since empty groups may come at random. */
        const uint64_t is_empty = -(uint64_t)(slots->counter.high[i] == 0);
        slots->bits[i] = (slots->bits[i] & ~is_empty) | (bits.word[0] & is_empty);
        slots->undecided[i] &= ~(is_empty & flag);
    }
}

static bool round_by_fast_path(rounding *job, const wf_cpu_batch *batch, wf_worker *worker) {
    const wf_fast_plan plan = wf_fast_plan_for(&batch->task, job->keeps);
    wf_slots *slots = wf_fast_read(batch, &plan, worker);
    if (!slots) return false;
    const bool may_be_empty = batch->offsets.data || wf_may_leave_out(&batch->task);
    const size_t count = batch->across.extent;
    slots->any_undecided = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        const wf_result_spec *spec = &job->outputs[i].spec;
        const uint64_t flag = (uint64_t)1 << i;
        wf_cpu_kernels_for(batch->tier, WF_F64)->finish(&plan, spec, flag, slots, count);
        if (may_be_empty && (slots->any_undecided & flag))
            decide_empty_groups(spec, flag, slots, count);
        store_results(batch, slots->bits, 1, &job->outputs[i]);
    }
    if (!slots->any_undecided) return true;
    /* Neighbouring columns share cache lines, so a few between undecided ones cost little more. */
    const uint64_t gap = batch->is_columns ? 3 : 0;
    wf_cpu_batch part;
    for (uint64_t first = 0, wanted;
         (wanted = next_undecided(batch, slots->undecided, gap, &first, &part));)
        if (!round_exactly(job, wanted, &part, worker->threads)) return false;
    return true;
}

/* A batch_reducer for a `rounding`. */
static bool round_batch(const wf_cpu_batch *batch, wf_worker *worker, void *context) {
    rounding *job = context;
    const wf_task *task = &batch->task;
    uint64_t wanted = ((uint64_t)1 << job->count) - 1;
    if (!task->count || (!job->keeps && !batch->offsets.data && !wf_may_leave_out(task)))
        wanted = round_unread(job, batch);
    else if (wf_fast_path_suits(batch, job->keeps))
        return round_by_fast_path(job, batch, worker);
    wf_cpu_batch whole = *batch;
    return !wanted || round_exactly(job, wanted, &whole, worker->threads);
}

wf_status wf_cpu_round_groups(const wf_groups *groups, const wf_output *outputs, uint32_t count,
                              uint32_t threads, int *outcome) {
    rounding job = {outputs, count, keeps_for(&groups->task, outputs, count), 0};
    const wf_status status = reduce_groups(groups, threads, round_batch, &job);
    /* Of several failures, the one that is reported doesn't depend on the threads' timing. */
    *outcome = job.outcome ? __builtin_ctz(job.outcome) : WF_FINISHED;
    return status;
}
