/* Reductions by key, from a call to its results or its exact states. The fast path decides most
 * outputs, and marks the rest for the exact path. */
#include "cpu/keyed/keyed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "cpu/kernels/exceptions.h"
#include "cpu/reduce.h"
#include "cpu/rounding.h"
#include "runtime/runtime.h"

/* ---- Between the two paths ------------------------------------------------------------------- */

typedef struct keyed_job {
    wf_keyed_layout layout;
    wf_keyed_pass pass;
    _Atomic uint64_t *undecided;    /* a bit for each output */
    _Atomic uint64_t any_undecided; /* the union of their flags */
    /* For rounded results. */
    wf_rounding rounding;
    wf_type old_type; /* of the results if they are added to, and otherwise 0 */
    /* For exact states. */
    wf_aggregate_sink sink;
} keyed_job;

static void note_undecided(keyed_job *job, uint64_t first, const wf_slots *slots, size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count && slots->any_undecided; i++) {
        if (!slots->undecided[i]) continue;
        any |= slots->undecided[i];
        job->undecided[(first + i) / 64] |= (uint64_t)1 << (first + i) % 64;
    }
    if (any & ~job->any_undecided) job->any_undecided |= any;
}

/* After this, whatever it returns, the caller frees the job's `undecided`. */
static wf_status run_fast_path(keyed_job *job, uint32_t keeps, wf_keyed_judge *judge,
                               uint32_t threads) {
    wf_keyed_layout *layout = &job->layout;
    const uint64_t words = layout->slabs * layout->groups * layout->width / 64 + 1;
    job->undecided = calloc(words, sizeof *job->undecided);
    layout->budget -= wf_smaller(words * sizeof(uint64_t), layout->budget);
    if (!job->undecided) return wf_keyed_failure();
    job->pass.layout = layout;
    job->pass.judge = judge;
    job->pass.context = job;
    wf_plan_keyed_pass(&job->pass, keeps & ~WF_FAST_ANY_COMPENSATION);
    return wf_run_keyed_pass(&job->pass, threads);
}

/* ---- Exact states ---------------------------------------------------------------------------- */

static bool judge_exactness(const wf_keyed_pass *pass, uint64_t first, size_t count,
                            wf_fast_scratch *scratch) {
    keyed_job *job = pass->context;
    wf_slots *slots = &scratch->slots;
    const wf_bounded_sums *sums = &slots->bounded[WF_OF_ELEMENTS];
    uint64_t *places = wf_keyed_buffer(scratch, 0);
    wf_place_outputs(pass->layout, first, count, places);
    slots->any_undecided = 0;
    for (size_t i = 0; i < count; i++) {
        slots->undecided[i] = sums->error[i] != 0 || !isfinite(sums->high[i] + sums->low[i]);
        slots->any_undecided |= slots->undecided[i];
        if (!slots->undecided[i] && slots->count[i] > 0 &&
            !job->sink.take_sum(job->sink.context, places[i], (uint64_t)slots->count[i],
                                sums->high[i], sums->low[i]))
            return false;
    }
    note_undecided(job, first, slots, count);
    return true;
}

/* Only a sum is likely to be exact on the fast path. */
wf_status wf_cpu_aggregate_keyed(const wf_keyed *keyed, uint32_t threads, wf_aggregate_sink sink) {
    wf_tier tier;
    wf_status status = wf_tier_current(&tier);
    if (status || !keyed->task.count) return status;
    keyed_job job = {.sink = sink};
    wf_lay_out_keyed(keyed, tier, &job.layout);
    if (!sink.take_sum || keyed->task.parts != WF_PART_SUM) {
        status = wf_check_keys(&keyed->keys, keyed->along.extent, keyed->groups, tier, threads);
        return status ? status : wf_aggregate_by_key(&job.layout, NULL, threads, sink);
    }
    status = run_fast_path(&job, WF_FAST_SUM, judge_exactness, threads);
    if (!status && job.any_undecided)
        status = wf_aggregate_by_key(&job.layout, (const uint64_t *)job.undecided, threads, sink);
    free((void *)job.undecided);
    return status;
}

/* ---- Adding to the results ------------------------------------------------------------------- */

static wf_type type_of(wf_format format) {
    wf_type type = wf_next_element_type(0);
    for (;; type = wf_next_element_type(type)) {
        const wf_format own = wf_format_of(type);
        if (memcmp(&own, &format, sizeof own) == 0) return type;
    }
}

/* Adds each result's old value to its slot. `places` is NULL for those from `first` on. */
static void add_old_results(const keyed_job *job, uint64_t first, const uint64_t *places,
                            size_t count, wf_fast_scratch *scratch) {
    enum { REST = (1 << 11) - 1 }; /* the bits of a 64-bit integer that a double may not hold */
    const size_t bytes = wf_types[job->old_type].bytes;
    const char *results = job->rounding.outputs->results;
    uint64_t *old = wf_keyed_buffer(scratch, 1);
    if (!places) memcpy(old, results + first * bytes, count * bytes);
    for (size_t i = 0; i < count && places; i++)
        memcpy((char *)old + i * bytes, results + places[i] * bytes, bytes);
    wf_slots *slots = &scratch->slots;
    wf_bounded_sums *sums = &slots->bounded[WF_OF_ELEMENTS];
    memset(sums->low + WF_BATCH, 0, count * sizeof(double));
    memset(sums->error + WF_BATCH, 0, count * sizeof(double));
    memset(slots->count + WF_BATCH, 0, count * sizeof(double));
    for (size_t i = 0; i < count && bytes == 8 && job->old_type != WF_F64; i++) {
        sums->low[WF_BATCH + i] = (double)(old[i] & REST);
        old[i] &= ~(uint64_t)REST;
    }
    wf_cpu_kernels_for(job->layout.tier, job->old_type)
        ->widen(old, count, WF_F64, sums->high + WF_BATCH);
    wf_cpu_kernels_for(job->layout.tier, WF_F64)
        ->merge(WF_FAST_SUM, slots, slots, WF_BATCH, count, 0);
    slots->has_overflowed |= wf_take_exceptions(slots) & WF_OVERFLOW;
}

/* A sink's `take`, for a keyed_job. */
static bool round_with_old_result(void *context, uint64_t output, uint64_t length,
                                  const wf_aggregate *aggregate) {
    keyed_job *job = context;
    const char *old =
        (const char *)job->rounding.outputs->results + output * wf_types[job->old_type].bytes;
    const wf_task one = {.parts = WF_PART_SUM,
                         .operand = {{old, job->old_type}},
                         .count = 1,
                         .rank = 1,
                         .dimension = {{.extent = 1}}};
    wf_aggregate total = *aggregate;
    wf_add_numbers(&one, &total);
    return wf_round_aggregate(&(wf_exact_rounding){&job->rounding, 1}, output, length, &total);
}

/* ---- Rounded results ------------------------------------------------------------------------- */

/* Whether a sum of doubles would probably overflow, and may be scaled. Only a sum or a mean that is
 * rounded to f64 can be scaled back. */
static bool should_scale(const keyed_job *job) {
    enum { SAMPLE = 1024, HUGE_FIELD = 0x7ff - 16 };
    const wf_task *task = &job->layout.task;
    if (task->count < 16 * (uint64_t)SAMPLE || task->operand[WF_X].type != WF_F64 || task->map ||
        job->old_type || (task->parts & WF_PART_MOMENTS) != WF_PART_SUM)
        return false;
    for (uint32_t i = 0; i < job->rounding.count; i++) {
        const wf_result_spec *spec = &job->rounding.outputs[i].spec;
        if ((wf_formula_parts(spec->formula) & WF_PART_SUM) && spec->format.precision != 53)
            return false;
    }
    uint64_t sample[SAMPLE];
    wf_cursor start;
    wf_cursor_seek(&start, task, 0);
    wf_gather(task, job->layout.tier, WF_X, &start, SAMPLE, sample);
    bool is_huge = false;
    for (size_t i = 0; i < SAMPLE; i++)
        is_huge |= (sample[i] >> 52 & 0x7ff) - HUGE_FIELD < 0x7ff - HUGE_FIELD;
    return is_huge;
}

/* Rounding commutes with a power of two, except among subnormals. No result that small is decided,
 * as the bound allows for dropped elements. */
static void scale_back(uint64_t *bits, size_t count) {
    const uint64_t sign = (uint64_t)1 << 63, infinity = (uint64_t)0x7ff << 52;
    for (size_t i = 0; i < count; i++) {
        const uint64_t magnitude = bits[i] & ~sign;
        if (magnitude && magnitude < infinity)
            bits[i] = (bits[i] & sign) |
                      wf_smaller(magnitude + ((uint64_t)WF_SCALE_BITS << 52), infinity);
    }
}

/* `bytes` is a constant, or else above 8, for an integer whose sign is extended. */
static inline __attribute__((always_inline)) void
store_sized(const uint64_t *restrict bits, const uint64_t *places, const uint64_t *skipped,
            size_t count, char *restrict results, size_t bytes) {
    if (!places && !skipped && bytes <= 8) {
        for (size_t i = 0; i < count; i++) memcpy(results + i * bytes, &bits[i], bytes);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (skipped && skipped[i]) continue;
        char *to = results + (places ? places[i] : i) * bytes;
        if (bytes > 8) memset(to, bits[i] >> 63 ? 0xff : 0, bytes);
        memcpy(to, &bits[i], wf_smaller(bytes, 8));
    }
}

/* The exact path needs the old values of the results that it is to add to. */
static void store_results(const keyed_job *job, const wf_output *output, uint64_t first,
                          const uint64_t *places, const wf_slots *slots, size_t count) {
    const size_t bytes = (size_t)output->spec.format.bytes;
    const uint64_t *skipped = job->old_type && slots->any_undecided ? slots->undecided : NULL;
    char *results = (char *)output->results + (places ? 0 : first * bytes);
    switch (bytes) {
    case 2: store_sized(slots->bits, places, skipped, count, results, 2); break;
    case 4: store_sized(slots->bits, places, skipped, count, results, 4); break;
    case 8: store_sized(slots->bits, places, skipped, count, results, 8); break;
    default: store_sized(slots->bits, places, skipped, count, results, bytes); break;
    }
}

static bool round_slots(const wf_keyed_pass *pass, uint64_t first, size_t count,
                        wf_fast_scratch *scratch) {
    keyed_job *job = pass->context;
    wf_slots *slots = &scratch->slots;
    slots->any_undecided = 0;
    uint64_t *places = job->layout.is_in_order ? NULL : wf_keyed_buffer(scratch, 0);
    if (places) wf_place_outputs(&job->layout, first, count, places);
    if (job->old_type) add_old_results(job, first, places, count, scratch);
    for (uint32_t i = 0; i < job->rounding.count; i++) {
        const wf_output *output = &job->rounding.outputs[i];
        const uint64_t flag = (uint64_t)1 << i;
        wf_cpu_kernels_for(job->layout.tier, WF_F64)
            ->finish(&pass->plan, &output->spec, flag, slots, count);
        if ((slots->any_undecided & flag) && !job->old_type)
            wf_decide_empty_groups(&pass->plan, &output->spec, flag, slots, count);
        if (pass->is_scaled && (wf_formula_parts(output->spec.formula) & WF_PART_SUM))
            scale_back(slots->bits, count);
        store_results(job, output, first, places, slots, count);
    }
    note_undecided(job, first, slots, count);
    return true;
}

static wf_status round_outputs(keyed_job *job, uint32_t threads) {
    wf_choose_keeps(&job->rounding, &job->layout.task);
    job->pass.is_scaled = should_scale(job);
    wf_status status = run_fast_path(job, job->rounding.keeps[0], round_slots, threads);
    if (!status && job->any_undecided) {
        wf_exact_rounding exact = {&job->rounding, job->any_undecided};
        const wf_aggregate_sink sink =
            job->old_type ? (wf_aggregate_sink){.take = round_with_old_result, .context = job}
                          : (wf_aggregate_sink){.take = wf_round_aggregate, .context = &exact};
        job->layout.task.parts = wf_parts_to_round(&exact, &job->layout.task);
        status = wf_aggregate_by_key(&job->layout, (const uint64_t *)job->undecided, threads, sink);
    }
    free((void *)job->undecided);
    return status;
}

/* ---- Groups that are mostly empty ------------------------------------------------------------ */

typedef struct emptying {
    wf_chunks chunks;
    char *results;
    wf_format format;
    const wf_result_bits *bits; /* NULL if the results are added to */
} emptying;

/* The sum of one element is that element, except for -0 and NaNs. `bytes` is a constant. */
static inline __attribute__((always_inline)) void sum_old_results(char *results, size_t count,
                                                                  wf_format format, size_t bytes) {
    const uint64_t sign = wf_sign_bit(format, true), infinity = wf_infinity_bits(format);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, results + i * bytes, bytes);
        if (__builtin_expect((bits != sign) & ((bits & (sign - 1)) <= infinity), true)) continue;
        bits = bits == sign ? 0 : wf_nan_bits(format);
        memcpy(results + i * bytes, &bits, bytes);
    }
}

static void empty_chunks(void *context, uint32_t worker) {
    enum { PATTERN_BYTES = 4096 };
    emptying *job = context;
    const size_t bytes = (size_t)job->format.bytes;
    for (wf_chunk chunk = {.worker = worker}; wf_chunks_claim(&job->chunks, &chunk);) {
        char *results = job->results + chunk.first * bytes;
        if (job->bits) {
            memcpy(results, job->bits, bytes);
            for (size_t done = bytes, size = 0; done < chunk.count * bytes; done += size) {
                size = wf_smaller(wf_smaller(done, PATTERN_BYTES), chunk.count * bytes - done);
                memcpy(results + done, results, size);
            }
        } else if (bytes == 8) {
            sum_old_results(results, chunk.count, job->format, 8);
        } else if (bytes == 4) {
            sum_old_results(results, chunk.count, job->format, 4);
        } else {
            sum_old_results(results, chunk.count, job->format, 2);
        }
    }
}

/* Gives every output the results of an empty group, which some are known to be. */
static wf_status round_as_empty(keyed_job *job, uint64_t outputs, uint32_t threads) {
    for (uint32_t i = 0; i < job->rounding.count; i++) {
        const wf_output *output = &job->rounding.outputs[i];
        wf_result_bits bits;
        const int outcome = wf_finish_unread(&output->spec, 0, &bits);
        if (outcome != WF_FINISHED) job->rounding.outcome |= 1u << outcome;
        if (outcome != WF_FINISHED || (job->old_type && !output->spec.format.precision)) continue;
        emptying all = {.results = output->results,
                        .format = output->spec.format,
                        .bits = job->old_type ? NULL : &bits};
        wf_chunks_plan(&all.chunks, outputs, (uint64_t)all.format.bytes, 1, threads);
        wf_pool_run(all.chunks.threads, empty_chunks, &all);
    }
    return wf_interrupt_status();
}

/* Only the keys that occur get bins. */
static wf_status round_sparsely(keyed_job *job, uint64_t outputs, uint32_t threads) {
    wf_keyed_layout *layout = &job->layout;
    wf_status status =
        wf_check_keys(&layout->keys, layout->length, layout->groups, layout->tier, threads);
    if (status) return status;
    job->pass.has_checked_keys = true;
    void *renumbered = wf_renumber_keys(layout);
    status = renumbered ? round_as_empty(job, outputs, threads) : wf_keyed_failure();
    if (!status) status = round_outputs(job, threads);
    free(renumbered);
    return status;
}

wf_status wf_cpu_round_keyed(const wf_keyed *keyed, const wf_output *outputs, uint32_t count,
                             uint32_t threads, int *outcome) {
    /* With this many groups for each key, renumbering takes less time than their bins would. */
    enum { SPARSE = 2 };
    keyed_job job = {.rounding = {.outputs = outputs, .count = count},
                     .old_type = keyed->adds_to_results ? type_of(outputs->spec.format) : 0};
    wf_tier tier;
    wf_status status = wf_tier_current(&tier);
    if (!status && !keyed->task.count) {
        status = round_as_empty(&job, keyed->outputs, threads);
    } else if (!status) {
        wf_lay_out_keyed(keyed, tier, &job.layout);
        status = keyed->groups / SPARSE > keyed->along.extent
                     ? round_sparsely(&job, keyed->outputs, threads)
                     : round_outputs(&job, threads);
    }
    *outcome = wf_rounding_outcome(&job.rounding);
    return status;
}
