#include "rounding.h"

#include "api/accumulator.h"
#include "data_file.h"

/* One of the two. */
typedef struct source {
    const wf_accumulator *state;
    const slices *whole;
} source;

/* At least `bytes`, or NULL. */
static char *room_for(wf_buffer *room, size_t bytes) {
    return room->size >= bytes || wf_buffer_extend(room, bytes - room->size) ? room->bytes : NULL;
}

void end_rounding(rounding *job) {
    wf_buffer_free(&job->room);
    wf_buffer_free(&job->empties);
}

/* ---- One operation --------------------------------------------------------------------------- */

static wf_status ask(source from, wf_op operation, uint64_t ddof, void *to, wf_type type) {
    wf_options options = from.whole ? from.whole->work : (wf_options){.size = sizeof options};
    options.ddof = ddof;
    if (!from.whole) return wf_accumulator_result(from.state, operation, to, type, &options);
    return wf_reduce_axes(operation, from.whole->x, from.whole->y, WF_AXIS(from.whole->axis), to,
                          type, &options);
}

static outcome explain(const rounding *job, wf_op operation, wf_status status) {
    const results *found = job->found;
    const settings *chosen = found->chosen;
    if (status == WF_ERROR_OVERFLOW && chosen->output)
        return complain(FAILED,
                        "%s: overflow: a %s does not fit in %s; leave out -o to print every digit, "
                        "or round it with --as f64",
                        chosen->output, wf_op_name(operation),
                        wf_type_name(found->types[operation]));
    if (status != WF_ERROR_EMPTY) return check(status);
    const char *title = job->title;
    return complain(FAILED, "%s%s: there is no %s%s%s%s, since %s no elements%s%s",
                    name_of(chosen->files[0]), chosen->file_count > 1 ? " and the rest" : "",
                    wf_op_name(operation), title ? " of \"" : "", title ? title : "",
                    title ? "\"" : "", found->rank ? "a slice along the axis has" : "there are",
                    chosen->mask || chosen->mask_column ? " that the mask selects" : "",
                    chosen->skip_nan ? " besides NaNs" : "");
}

static outcome spell_column(rounding *job, uint64_t count, const wf_accumulator *state,
                            wf_op operation, char *values) {
    for (uint64_t i = 0; i < count; i++) {
        char text[WF_SPELLING_BYTES];
        const wf_status status = wf_accumulator_spell(state, operation, i, text);
        if (status) return explain(job, operation, status);
        if (keep_text(job->found, text, values + i * size_of_result(SPELLED_OUT))) return FAILED;
    }
    return DONE;
}

/* Sets *values to the band's, without gaps. */
static outcome round_column(rounding *job, const wf_box *band, source from, wf_op operation,
                            char **values) {
    results *found = job->found;
    uint64_t first;
    const bool in_place = wf_box_is_run(band, found->shape, false, &first);
    for (;;) {
        const wf_type type = found->types[operation];
        const size_t size = size_of_result(type);
        char *all = values_of(found, operation);
        *values = in_place ? all + first * size : room_for(&job->room, wf_box_count(band) * size);
        if (!*values) return lack_memory_for(found);
        const bool is_spelled = type == SPELLED_OUT;
        if (is_spelled && spell_column(job, wf_box_count(band), from.state, operation, *values))
            return FAILED;
        const wf_status status =
            is_spelled ? WF_OK : ask(from, operation, found->chosen->ddof, *values, type);
        if (status == WF_OK) {
            if (!in_place) wf_box_scatter(band, found->shape, size, *values, all);
            return DONE;
        }
        const bool may_widen =
            type == WF_I64 || type == WF_I128 || (type == WF_I256 && !band->rank);
        if (status != WF_ERROR_OVERFLOW || found->chosen->output || !may_widen)
            return explain(job, operation, status);
        if (widen_results(found, operation)) return FAILED;
    }
}

static outcome round_columns(rounding *job, const wf_box *band, source from, uint32_t operations) {
    outcome status = DONE;
    char *values;
    for (wf_op each = WF_SUM; each <= WF_ARGMAX && !status; each++)
        if (operations & WF_KEEP(each) && job->found->types[each])
            status = round_column(job, band, from, each, &values);
    return status;
}

/* ---- Stats, whose outputs may lack extremes -------------------------------------------------- */

/* Rounds the counts, and marks in job->empties those that are 0. */
static outcome find_empties(rounding *job, const wf_box *band, source from, uint64_t *empty) {
    char *values;
    if (round_column(job, band, from, WF_COUNT, &values)) return FAILED;
    const uint64_t count = wf_box_count(band), *counts = (const void *)values;
    char *marks = room_for(&job->empties, count);
    if (!marks) return lack_memory_for(job->found);
    for (uint64_t i = 0; i < count; i++) {
        marks[i] = (char)(counts[i] == 0);
        *empty += counts[i] == 0;
    }
    return DONE;
}

/* One empty output makes the library refuse the extremes of all, so these come from a copy in which
 * each has been given an element. result_at hides what comes of it. */
static outcome round_padded_extremes(rounding *job, const wf_box *band,
                                     const wf_accumulator *state) {
    wf_array marks = {.data = job->empties.bytes, .type = WF_U8};
    marks.rank = wf_accumulator_shape(state, marks.shape);
    wf_dense_strides(marks.rank, marks.shape, false, (uint64_t *)marks.strides);
    const wf_options only_marked = {.size = sizeof only_marked, .mask = &marks};
    const uint32_t kept = wf_accumulator_operations(state) & EXTREME_OPERATIONS;
    wf_accumulator *copy = NULL;
    wf_status made = wf_accumulator_create_shaped(kept, marks.rank, marks.shape, NULL, &copy);
    if (!made) made = wf_accumulator_append(copy, state, NULL);
    if (!made) made = wf_accumulator_add_axes(copy, &marks, NULL, 0, &only_marked);
    const outcome status =
        made ? check(made) : round_columns(job, band, (source){.state = copy}, kept);
    wf_accumulator_destroy(copy);
    return status;
}

static outcome round_band(rounding *job, const wf_box *band, source from, bool *done) {
    *done = true;
    if (wf_box_count(band) == 0) return DONE;
    if (job->found->chosen->operation) return round_columns(job, band, from, UINT32_MAX);
    uint64_t empty = 0;
    if (find_empties(job, band, from, &empty)) return FAILED;
    const bool pads = empty > 0 && empty < wf_box_count(band) &&
                      (!from.state || wf_accumulator_operations(from.state) & EXTREME_OPERATIONS);
    *done = !pads || from.state;
    if (!*done) return DONE;
    if (round_columns(job, band, from, ~WF_KEEP(WF_COUNT) & ~(empty ? EXTREME_OPERATIONS : 0)))
        return FAILED;
    return pads ? round_padded_extremes(job, band, from.state) : DONE;
}

outcome round_state(rounding *job, const wf_box *band, const wf_accumulator *state) {
    bool done;
    return round_band(job, band, (source){.state = state}, &done);
}

outcome round_slices(rounding *job, const wf_box *band, const slices *whole, bool *done) {
    return round_band(job, band, (source){.whole = whole}, done);
}

outcome round_whole_state(results *found, const char *title, const wf_accumulator *state,
                          const settings *chosen, data_kind kind) {
    wf_box all = {0};
    all.rank = wf_accumulator_shape(state, all.extent);
    rounding job = {.found = found, .title = title};
    outcome status = start_results(found, chosen, wf_accumulator_operations(state), &all, kind);
    if (!status) status = round_state(&job, &all, state);
    end_rounding(&job);
    return status;
}
