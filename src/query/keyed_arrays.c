/* Reduces binary arrays by the keys of keys.c. Blocks come in the order of their positions, and
 * each goes to a shaped accumulator with its run of keys. */
#include <inttypes.h>

#include "query/engine.h"

/* A block of one-byte elements could otherwise need eight times its size in keys. */
enum { MOST_KEYS = 1 << 22 };

typedef struct key_pass {
    wf_inputs *inputs;
    const wf_keys *keys;
    uint32_t axis;
    bool is_whole; /* there is a key for every element, rather than for each place along the axis */
    wf_data_kind kind;
    wf_rounding rounding;
    wf_accumulator *state; /* of the slab in progress, as in arrays.c; without an axis, of all */
} key_pass;

static bool refuse_count(const key_pass *pass, const char *what) {
    const wf_inputs *inputs = pass->inputs;
    return wf_refuse(inputs->job->error, "the shapes differ: %s has %s, but %s%s has %s",
                     pass->keys->label.text, wf_format_shape(pass->keys->info).text,
                     wf_label_of(inputs->parts[0]).text,
                     inputs->part_count > 1 ? " with the rest" : "", what);
}

static bool check_shapes(const key_pass *pass) {
    const wf_array_info *whole = &pass->inputs->join.whole, *keys = pass->keys->info;
    const bool is_vector = keys->rank == 1;
    if (whole->count == WF_UNKNOWN_COUNT ||
        (pass->is_whole ? wf_shapes_agree(keys, whole) || (is_vector && keys->count == whole->count)
                        : is_vector && keys->count == whole->shape[pass->axis]))
        return true;
    const char *advice = !pass->is_whole ? "; give one key for each position along the axis"
                         : whole->rank > 1
                             ? "; give one key for each element, or choose an axis with --axis"
                             : "";
    char text[sizeof(wf_shape_text) + 80];
    snprintf(text, sizeof text, "%s%s", wf_format_shape(whole).text, advice);
    return refuse_count(pass, text);
}

/* The results of a box of the data. */
static wf_box results_of(const key_pass *pass, const wf_box *box) {
    if (pass->is_whole) return wf_whole_box(1, &pass->keys->groups);
    wf_box results = *box;
    results.start[pass->axis] = 0;
    results.extent[pass->axis] = pass->keys->groups;
    return results;
}

/* Adds views whose keys start at `first`. */
static bool add_views(key_pass *pass, const wf_box *results, const wf_array *views, uint64_t first,
                      uint64_t count) {
    const wf_job *job = pass->inputs->job;
    wf_array keys;
    if (!pass->state &&
        !wf_succeeded(wf_accumulator_create_shaped(wf_kept_operations(job->query), results->rank,
                                                   results->extent, NULL, &pass->state),
                      job->error))
        return false;
    wf_options work = job->work;
    work.mask = wf_mask_among(pass->inputs, views);
    const uint32_t axes = pass->is_whole ? WF_AXIS(views->rank) - 1 : WF_AXIS(pass->axis);
    return wf_read_key_run(pass->keys, first, count, &keys, job->error) &&
           wf_succeeded(wf_accumulator_add_by_key(pass->state, views,
                                                  wf_y_among(pass->inputs, views), axes, &keys,
                                                  &work),
                        job->error);
}

/* ---- Elements that are stored in the order of their keys ------------------------------------- */

static bool is_in_order(const wf_inputs *inputs) {
    for (uint32_t part = 0; part < inputs->part_count; part++)
        for (uint32_t i = 0; i < inputs->join.input_count; i++)
            if (wf_is_column_major(wf_part_info(&inputs->join.parts[part], i))) return false;
    return !inputs->mask.file || inputs->part_count == 1;
}

/* An empty block is added too: an empty array of floats makes the results floating. */
static bool add_run(key_pass *pass, const wf_box *results, wf_block block, uint64_t *position) {
    uint64_t left = block.count;
    if (left > pass->keys->info->count - *position) return refuse_count(pass, "more elements");
    do {
        wf_array views[WF_MAX_INPUTS];
        block.count = wf_smaller(left, MOST_KEYS);
        wf_block_vectors(&block, views);
        if (!add_views(pass, results, views, *position, block.count)) return false;
        *position += block.count;
        left -= block.count;
        for (uint32_t i = 0; left && i < block.input_count; i++)
            block.data[i] = (const char *)block.data[i] + block.count * wf_type_size(block.type[i]);
    } while (left > 0);
    return true;
}

static bool take_runs(key_pass *pass, const wf_box *results) {
    uint64_t position = 0;
    for (uint32_t part = 0; part < pass->inputs->part_count; part++) {
        wf_block block;
        if (!wf_walk_part(pass->inputs, part, WF_NEED_VALUES)) return false;
        do
            if (!wf_next_block(pass->inputs, &block) || !add_run(pass, results, block, &position))
                return false;
        while (block.count > 0);
    }
    char text[32];
    snprintf(text, sizeof text, "(%" PRIu64 ",)", position);
    return position == pass->keys->info->count || refuse_count(pass, text);
}

/* ---- Slabs ----------------------------------------------------------------------------------- */

static bool keeps_all_states(const key_pass *pass) {
    return pass->is_whole || pass->inputs->job->query->save;
}

static bool take_block(key_pass *pass, const wf_block *block) {
    const wf_box *box = &block->box, results = results_of(pass, box);
    const wf_array_info *whole = &pass->inputs->join.whole;
    const uint64_t start = box->start[pass->axis], extent = box->extent[pass->axis];
    const wf_box slab = wf_box_without(box, pass->axis);
    if (keeps_all_states(pass) && extent &&
        wf_box_count(&slab) != whole->count / whole->shape[pass->axis])
        return wf_refuse(pass->inputs->job->error,
                         "--save along an axis other than 0 needs files of one type");
    wf_array views[WF_MAX_INPUTS] = {0};
    (void)wf_block_slices(block, pass->axis, views);
    const uint64_t each = pass->is_whole ? wf_box_count(&slab) : 1;
    if (!add_views(pass, &results, views, start * each, extent * each)) return false;
    if (keeps_all_states(pass) || start + extent < whole->shape[pass->axis]) return true;
    const bool done = wf_round_state(&pass->rounding, &results, pass->state);
    wf_accumulator_destroy(pass->state);
    pass->state = NULL;
    return done;
}

/* The walk's empty last block is made into a block of every slice, for the reasons in arrays.c. */
static bool take_slabs(key_pass *pass) {
    const wf_array_info *whole = &pass->inputs->join.whole;
    if (!wf_walk_join(pass->inputs, keeps_all_states(pass) ? WF_ONE_SLAB : WF_NARROW_SLABS,
                      pass->axis))
        return false;
    wf_block block;
    do
        if (!wf_next_block(pass->inputs, &block) || (block.count && !take_block(pass, &block)))
            return false;
    while (block.count);
    if (!keeps_all_states(pass) && whole->shape[pass->axis] > 0) return true;
    block.box = wf_whole_box(whole->rank, whole->shape);
    block.box.extent[pass->axis] = 0;
    if (pass->kind == WF_FLOATING_DATA) block.type[0] = WF_F64;
    return take_block(pass, &block);
}

bool wf_reduce_by_keys(wf_inputs *inputs, uint32_t axis, wf_report_column *into) {
    const wf_job *job = inputs->job;
    const wf_query *query = job->query;
    const wf_array_info *whole = &inputs->join.whole;
    key_pass pass = {.inputs = inputs,
                     .keys = job->keys,
                     .axis = axis,
                     .is_whole = !query->has_axis || whole->rank == 1,
                     .kind = wf_kind_of_inputs(inputs),
                     .rounding = {.job = job, .column = into}};
    const bool is_run = pass.is_whole && is_in_order(inputs);
    if (!is_run && whole->rank > WF_MAX_RANK)
        return wf_refuse(job->error, "%s: --keys takes at most %d dimensions, not %u",
                         wf_label_of(inputs->parts[0]).text, WF_MAX_RANK, whole->rank);
    const wf_box all = wf_whole_box(whole->rank, whole->shape), results = results_of(&pass, &all);
    into->is_integer = pass.kind != WF_FLOATING_DATA;
    const bool done =
        check_shapes(&pass) &&
        wf_start_results(&pass.rounding, wf_kept_operations(query), &results, pass.kind) &&
        (is_run ? take_runs(&pass, &results) : take_slabs(&pass)) &&
        (!keeps_all_states(&pass) || wf_round_state(&pass.rounding, &results, pass.state));
    wf_drop_state(&into->state);
    into->state.accumulator = pass.state;
    if (!query->save) wf_drop_state(&into->state);
    wf_buffer_free(&pass.rounding.scratch);
    return done;
}
