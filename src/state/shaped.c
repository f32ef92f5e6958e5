/* The states of an array of outputs: changing one of them or many, and reading them all. */
#include "state/shaped.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/integers.h"
#include "core/status.h"
#include "os/memory.h"
#include "os/pool.h"
#include "os/threads.h"
#include "state/cells.h"

/* ---- Shapes ---------------------------------------------------------------------------------- */

bool wf_shape_count(wf_shape *shape) {
    bool overflowed = false;
    shape->outputs = 1;
    for (uint32_t d = 0; d < shape->rank; d++) {
        overflowed |= __builtin_mul_overflow(shape->outputs, shape->extent[d], &shape->outputs);
        if (!shape->extent[d]) return true;
    }
    return !overflowed && !(shape->outputs >> 52);
}

typedef struct spelling {
    char text[WF_MAX_RANK * sizeof ", 18446744073709551615"];
} spelling;

static spelling spell(const wf_shape *shape) {
    spelling spelled = {""};
    char *next = spelled.text;
    for (uint32_t d = 0; d < shape->rank; d++)
        next += sprintf(next, "%s%" PRIu64, d ? ", " : "", shape->extent[d]);
    return spelled;
}

wf_status wf_shape_match(const wf_shape *accumulator, const wf_shape *other, const char *what) {
    if (accumulator->rank == other->rank &&
        memcmp(accumulator->extent, other->extent, other->rank * sizeof *other->extent) == 0)
        return WF_OK;
    const spelling ours = spell(accumulator), theirs = spell(other);
    return wf_fail(WF_ERROR_ARGUMENT, "the shapes differ: the accumulator has (%s), and %s (%s)",
                   ours.text, what, theirs.text);
}

/* ---- Sharing outputs among threads ----------------------------------------------------------- */

/* An output takes from 3 to 100 ns, and waking a thread tens of microseconds. */
enum { OUTPUTS_PER_THREAD = 4 * WF_RANGE_OUTPUTS };

typedef struct range_job {
    wf_range_step *step;
    void *context;
    uint64_t count;
    _Atomic uint64_t next;
    wf_mutex lock; /* over the rest */
    wf_status status;
    uint64_t failed_range;
    char *message; /* of WF_MESSAGE_BYTES */
} range_job;

/* Ranges are claimed in order, and a claimed one is finished, so no earlier failure is missed. */
static void run_ranges(void *context, uint32_t worker) {
    (void)worker;
    range_job *job = context;
    for (uint64_t first; (first = atomic_fetch_add(&job->next, WF_RANGE_OUTPUTS)) < job->count;) {
        wf_status status = wf_interrupt_status();
        if (!status)
            status =
                job->step(job->context, first, wf_smaller(first + WF_RANGE_OUTPUTS, job->count));
        if (!status) continue;
        atomic_store(&job->next, job->count);
        wf_mutex_lock(&job->lock);
        if (!job->status || first < job->failed_range) {
            job->status = status;
            job->failed_range = first;
            snprintf(job->message, WF_MESSAGE_BYTES, "%s", wf_last_error());
        }
        wf_mutex_unlock(&job->lock);
    }
}

wf_status wf_for_each_range(uint64_t count, uint32_t threads, wf_range_step *step, void *context) {
    char message[WF_MESSAGE_BYTES];
    range_job job = {step, context, count, .lock = WF_MUTEX_INIT, .message = message};
    const uint64_t useful = wf_smaller(count / OUTPUTS_PER_THREAD + 1, WF_MAX_THREADS);
    if (!threads) threads = useful > 1 ? wf_default_threads() : 1;
    wf_pool_run((uint32_t)wf_smaller(threads, useful), run_ranges, &job);
    return job.status ? wf_fail(job.status, "%s", message) : WF_OK;
}

static wf_status name_output(wf_status status, uint64_t output) {
    return wf_fail(status, "output %" PRIu64 ": %s", output, wf_last_error());
}

/* ---- Memory ---------------------------------------------------------------------------------- */

wf_shaped wf_shaped_empty(wf_state_header header, wf_shape shape) {
    return (wf_shaped){header, shape, .cell_words = wf_cell_words(header.fields)};
}

wf_status wf_shaped_fail_for_memory(const wf_shaped *shaped) {
    return wf_fail(WF_ERROR_MEMORY, "out of host memory for the states of %" PRIu64 " outputs",
                   shaped->shape.outputs);
}

static wf_status take_cells(wf_shaped *shaped, uint64_t words, bool is_zeroed, wf_cells **cells) {
    *cells = wf_cells_create(shaped->spare[0], words, is_zeroed);
    shaped->spare[0] = shaped->spare[1];
    shaped->spare[1] = NULL;
    return *cells ? WF_OK : wf_shaped_fail_for_memory(shaped);
}

static void retire(wf_shaped *shaped, wf_cells *cells) {
    if (!shaped->is_reused) {
        wf_cells_destroy(cells);
    } else if (cells) {
        shaped->spare[1] = shaped->spare[0];
        shaped->spare[0] = cells;
    }
}

void wf_shaped_reset(wf_shaped *shaped) {
    const wf_state_header header = shaped->header;
    shaped->header = (wf_state_header){.operations = header.operations, .fields = header.fields};
    shaped->is_reused = true;
    retire(shaped, shaped->cells);
    shaped->cells = NULL;
    shaped->positions = 0;
}

void wf_shaped_free(wf_shaped *shaped) {
    wf_cells_destroy(shaped->cells);
    for (int i = 0; i < 2; i++) wf_cells_destroy(shaped->spare[i]);
}

static const uint64_t *cell_of(const wf_shaped *shaped, uint64_t output) {
    static const uint64_t empty[WF_MAX_CELL_WORDS];
    return shaped->cells ? shaped->cells->words + output * shaped->cell_words : empty;
}

/* Makes sure that the cells can be changed in place, with new blocks of that many bytes at most. */
static wf_status prepare_in_place(wf_shaped *shaped, uint64_t wide_bytes) {
    const uint64_t words = shaped->shape.outputs * shaped->cell_words;
    const wf_status status =
        shaped->cells ? WF_OK : take_cells(shaped, words, true, &shaped->cells);
    if (status) return status;
    wf_cells_will_change(shaped->cells);
    return !wide_bytes || wf_cells_reserve(shaped->cells, wide_bytes)
               ? WF_OK
               : wf_shaped_fail_for_memory(shaped);
}

/* ---- Reading --------------------------------------------------------------------------------- */

void wf_shaped_get(const wf_shaped *shaped, uint64_t output, wf_state *state) {
    wf_cell_load(shaped->header.fields, cell_of(shaped, output), state);
    if (shaped->positions) state->positions = shaped->positions;
}

uint64_t wf_shaped_positions(const wf_shaped *shaped) {
    if (shaped->positions || !shaped->cells) return shaped->positions;
    uint64_t most = 0;
    for (uint64_t i = 0; i < shaped->shape.outputs; i++)
        most = wf_larger(most, cell_of(shaped, i)[WF_CELL_POSITIONS]);
    return most;
}

/* ---- Staged changes -------------------------------------------------------------------------- */

wf_status wf_shaped_stage(wf_shaped *shaped, uint64_t count, wf_cells **staged) {
    return take_cells(shaped, count * shaped->cell_words, false, staged);
}

wf_status wf_shaped_stage_empty(wf_shaped *shaped, uint64_t elements, wf_cells **staged) {
    /* With an element for so many bytes, most small pages would be touched anyway. */
    enum { BYTES_PER_ELEMENT = 4096 };
    const uint64_t words = shaped->shape.outputs * shaped->cell_words;
    const wf_status status = take_cells(shaped, words, true, staged);
    if (!status && elements >= words * sizeof(uint64_t) / BYTES_PER_ELEMENT)
        wf_pages_prefer_huge((*staged)->words, words * sizeof(uint64_t));
    return status;
}

wf_status wf_shaped_put(const wf_shaped *shaped, wf_cells *staged, uint64_t i,
                        const wf_state *state) {
    return wf_cell_store(staged, staged->words + i * shaped->cell_words, true, state)
               ? WF_OK
               : wf_shaped_fail_for_memory(shaped);
}

wf_status wf_shaped_replace(wf_shaped *shaped, wf_state_header header, wf_cells *staged,
                            wf_status status) {
    retire(shaped, status ? staged : shaped->cells);
    if (status) return status;
    shaped->header = header;
    shaped->cells = staged;
    shaped->positions = 0;
    return WF_OK;
}

/* Staged cell i becomes the merge of an output's cell and cell i of `more`, which may be staged. */
typedef struct merge_job {
    const wf_shaped *shaped;
    const wf_cells *more;
    wf_cells *staged;
    const uint64_t *outputs; /* NULL if cell i is for output i */
    bool is_placed;
    uint64_t most_positions;
    uint64_t more_positions; /* as a shaped state's `positions` */
} merge_job;

/* A cell as it is, or else a copy that has the positions which its state keeps for all. */
WF_CELL_INLINE const uint64_t *with_positions(const uint64_t *cell, uint64_t words,
                                              uint64_t positions, uint64_t *copy) {
    if (!positions) return cell;
    memcpy(copy, cell, words * sizeof *cell);
    copy[WF_CELL_POSITIONS] = positions;
    return copy;
}

WF_CELL_INLINE wf_status merge_fields(const merge_job *job, uint32_t fields, uint64_t first,
                                      uint64_t end) {
    const uint64_t words = job->shaped->cell_words;
    uint64_t *merged = job->staged->words + first * words;
    for (uint64_t i = first; i < end; i++, merged += words) {
        const uint64_t output = job->outputs ? job->outputs[i] : i;
        const uint64_t *own = cell_of(job->shaped, output), *more = job->more->words + i * words;
        uint64_t copies[2][WF_MAX_CELL_WORDS];
        if (fields & WF_FIELD_INDICES) {
            own = with_positions(own, words, job->shaped->positions, copies[0]);
            more = with_positions(more, words, job->more_positions, copies[1]);
        }
        if (own[WF_CELL_COUNT] + more[WF_CELL_COUNT] > INT64_MAX)
            return name_output(wf_fail_for_merge(true), output);
        if ((fields & WF_FIELD_INDICES) && !job->is_placed && more[WF_CELL_POSITIONS] &&
            own[WF_CELL_POSITIONS] > job->most_positions - wf_span_of(more[WF_CELL_POSITIONS],
                                                                      more[WF_CELL_COUNT], false))
            return name_output(wf_fail_for_merge(false), output);
        if (!wf_cell_merge(job->staged, fields, merged, own, more, job->is_placed))
            return wf_shaped_fail_for_memory(job->shaped);
    }
    return WF_OK;
}

static wf_status merge_range(void *context, uint64_t first, uint64_t end) {
    const merge_job *job = context;
    const uint32_t fields = job->shaped->header.fields;
    return fields == WF_PART_SUM ? merge_fields(job, WF_PART_SUM, first, end)
                                 : merge_fields(job, fields, first, end);
}

/* Copies staged cell i to outputs[i]. Only the preparation can fail. */
static wf_status scatter(wf_shaped *shaped, const wf_cells *staged, const uint64_t *outputs,
                         uint64_t count) {
    /* A block that must grow takes half as much again as it needs. */
    const uint64_t wide_bytes = 2 * atomic_load(&staged->arena_used), words = shaped->cell_words;
    const wf_status status = prepare_in_place(shaped, wide_bytes);
    if (status) return status;
    for (uint64_t i = 0; shaped->positions && i < shaped->shape.outputs; i++)
        shaped->cells->words[i * words + WF_CELL_POSITIONS] = shaped->positions;
    shaped->positions = 0;
    const bool has_blocks = wide_bytes || atomic_load(&shaped->cells->arena_used);
    wf_state state;
    wf_state_start(&state, shaped->header);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t *from = staged->words + i * words;
        uint64_t *to = shaped->cells->words + outputs[i] * words;
        if (has_blocks) {
            wf_cell_load(shaped->header.fields, from, &state);
            wf_cell_store(shaped->cells, to, false, &state);
        } else {
            memcpy(to, from, words * sizeof *to);
        }
    }
    return WF_OK;
}

wf_status wf_shaped_merge_staged(wf_shaped *shaped, wf_cells *staged, const uint64_t *outputs,
                                 uint64_t count, bool is_placed, uint32_t threads,
                                 wf_status status) {
    if (!status && shaped->cells) {
        merge_job job = {shaped, staged, staged, outputs, is_placed, INT64_MAX, 0};
        status = wf_for_each_range(count, threads, merge_range, &job);
        if (status == WF_ERROR_OVERFLOW)
            status = wf_fail(status, "overflow: an output's count or indices reach 2^63");
    }
    if (status || !outputs) return wf_shaped_replace(shaped, shaped->header, staged, status);
    status = scatter(shaped, staged, outputs, count);
    retire(shaped, staged);
    return status;
}

/* ---- Every output ---------------------------------------------------------------------------- */

typedef struct combine_job {
    const wf_shaped *shaped, *other;
    wf_combination how;
    wf_cells *staged;
} combine_job;

/* The general way, through whole states: for subtracting, or for cells with different fields. */
static wf_status combine_range(void *context, uint64_t first, uint64_t end) {
    const combine_job *job = context;
    wf_state state, other;
    wf_state_start(&state, job->shaped->header);
    wf_state_start(&other, job->other->header);
    for (uint64_t i = first; i < end; i++) {
        wf_shaped_get(job->shaped, i, &state);
        wf_shaped_get(job->other, i, &other);
        wf_status status = wf_state_combine(&state, &other, job->how);
        if (!status) status = wf_shaped_put(job->shaped, job->staged, i, &state);
        if (status) return name_output(status, i);
    }
    return WF_OK;
}

wf_status wf_shaped_combine(wf_shaped *shaped, const wf_shaped *other, wf_combination how,
                            uint32_t threads) {
    const uint64_t outputs = shaped->shape.outputs;
    wf_state_header header = shaped->header;
    wf_status status = wf_header_combine(&header, &other->header, how);
    if (!status && !other->cells) shaped->header = header;
    if (status || !other->cells) return status;
    wf_cells *staged;
    status = wf_shaped_stage(shaped, outputs, &staged);
    if (status) return status;
    if (how == WF_COMBINE_SUBTRACT || header.fields != other->header.fields) {
        combine_job job = {shaped, other, how, staged};
        status = wf_for_each_range(outputs, threads, combine_range, &job);
    } else {
        const bool is_placed = how == WF_COMBINE_MERGE && other->header.is_placed;
        merge_job job = {shaped,    other->cells, staged,          NULL,
                         is_placed, UINT64_MAX,   other->positions};
        status = wf_for_each_range(outputs, threads, merge_range, &job);
    }
    return wf_shaped_replace(shaped, header, staged, status);
}

typedef struct finish_job {
    const wf_shaped *shaped;
    const wf_result_spec *spec;
    wf_type type;
    char *results; /* NULL to find only whether they all exist */
} finish_job;

static wf_status finish_range(void *context, uint64_t first, uint64_t end) {
    const finish_job *job = context;
    const size_t bytes = (size_t)job->spec->format.bytes;
    wf_state_header header = job->shaped->header;
    header.fields = wf_fields_for(WF_KEEP(job->spec->op));
    wf_state state;
    wf_state_start(&state, header);
    for (uint64_t i = first; i < end; i++) {
        wf_result_bits unused;
        void *result = job->results ? job->results + i * bytes : (void *)&unused;
        wf_shaped_get(job->shaped, i, &state);
        const wf_status status = wf_state_result(&state, job->spec, job->type, result);
        if (status) return name_output(status, i);
    }
    return WF_OK;
}

wf_status wf_shaped_finish(const wf_shaped *shaped, const wf_result_spec *spec, wf_type type,
                           void *results, uint32_t threads) {
    const uint64_t outputs = shaped->shape.outputs;
    finish_job job = {shaped, spec, type, NULL};
    /* Where a late output can fail, a trial run keeps the caller's memory whole. */
    const bool can_fail =
        !spec->format.precision || (wf_is_ordering(spec->formula) && !spec->has_if_empty);
    const wf_status status =
        can_fail ? wf_for_each_range(outputs, threads, finish_range, &job) : WF_OK;
    job.results = results;
    return status ? status : wf_for_each_range(outputs, threads, finish_range, &job);
}

typedef struct export_job {
    const wf_shaped *shaped;
    int64_t *words;
} export_job;

static wf_status export_range(void *context, uint64_t first, uint64_t end) {
    const export_job *job = context;
    const uint64_t each = wf_word_count(job->shaped->header.fields);
    wf_state state;
    wf_state_start(&state, job->shaped->header);
    for (uint64_t i = first; i < end; i++) {
        wf_shaped_get(job->shaped, i, &state);
        wf_state_export(&state, job->words + i * each);
    }
    return WF_OK;
}

wf_status wf_shaped_export(const wf_shaped *shaped, int64_t *words, uint32_t threads) {
    export_job job = {shaped, words};
    return wf_for_each_range(shaped->shape.outputs, threads, export_range, &job);
}

typedef struct import_job {
    const wf_shaped *shaped;
    const int64_t *words;
    wf_cells *staged;
    atomic_bool is_floating;
} import_job;

static wf_status import_range(void *context, uint64_t first, uint64_t end) {
    import_job *job = context;
    const uint64_t each = wf_word_count(job->shaped->header.fields);
    bool is_floating = false;
    wf_state state;
    wf_state_start(&state, job->shaped->header);
    for (uint64_t i = first; i < end; i++) {
        wf_status status = wf_state_import(&state, job->words + i * each);
        if (!status) status = wf_shaped_put(job->shaped, job->staged, i, &state);
        if (status) return name_output(status, i);
        is_floating |= state.header.is_floating;
    }
    if (is_floating) job->is_floating = true;
    return WF_OK;
}

wf_status wf_shaped_import(wf_shaped *shaped, const int64_t *words, uint32_t threads) {
    const uint64_t outputs = shaped->shape.outputs;
    import_job job = {.shaped = shaped, .words = words};
    wf_status status = wf_shaped_stage(shaped, outputs, &job.staged);
    if (!status) status = wf_for_each_range(outputs, threads, import_range, &job);
    const wf_state_header header = {shaped->header.operations, shaped->header.fields,
                                    .is_floating = job.is_floating};
    return wf_shaped_replace(shaped, header, job.staged, status);
}
