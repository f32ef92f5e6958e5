/* Reduces binary arrays, from files of their own or from archives: whole, into the column's
 * accumulator, or along an axis, into its results. */
#include "query/engine.h"

/* ---- Whole arrays ---------------------------------------------------------------------------- */

static bool blame_current_part(const wf_inputs *inputs) {
    return wf_blame(inputs->job->error, wf_label_of(inputs->parts[inputs->current_part]).text);
}

static bool add_views(wf_accumulator *total, const wf_inputs *inputs, const wf_array *views,
                      const wf_placement *placement) {
    wf_options work = inputs->job->work;
    work.mask = wf_mask_among(inputs, views);
    work.placement = placement;
    const wf_status status =
        wf_accumulator_add_arrays(total, views, wf_y_among(inputs, views), 1, &work);
    return wf_succeeded(status, inputs->job->error) || blame_current_part(inputs);
}

/* The empty last block is added too: an empty array of floats makes the result floating. */
static bool add_as_they_come(wf_accumulator *total, wf_inputs *inputs) {
    wf_block block;
    do {
        wf_array views[WF_MAX_INPUTS];
        if (!wf_next_block(inputs, &block)) return false;
        wf_block_vectors(&block, views);
        if (!add_views(total, inputs, views, NULL)) return false;
    } while (block.count > 0);
    return true;
}

static bool place_blocks(wf_accumulator *part, wf_inputs *inputs) {
    for (;;) {
        wf_block block;
        wf_array views[WF_MAX_INPUTS];
        wf_placement placement;
        if (!wf_next_block(inputs, &block)) return false;
        if (block.count == 0) return true;
        for (uint64_t i = 0; wf_block_piece(&block, i, views, &placement); i++)
            if (!add_views(part, inputs, views, &placement)) return false;
    }
}

/* For indices, where blocks don't come in row-major order. The blocks are placed within their own
 * array, which then follows the files before it. */
static bool add_by_index(wf_accumulator *total, wf_inputs *inputs) {
    wf_error *error = inputs->job->error;
    wf_accumulator *part = NULL;
    const bool done =
        wf_succeeded(wf_accumulator_create(wf_accumulator_operations(total), NULL, &part), error) &&
        place_blocks(part, inputs) && wf_succeeded(wf_accumulator_append(total, part, NULL), error);
    wf_accumulator_destroy(part);
    return done;
}

typedef struct shares {
    wf_accumulator *of_worker[WF_MOST_WINDOWS];
    wf_type type;
    wf_options work;
} shares;

static bool add_window(void *context, uint32_t worker, wf_chunk chunk, uint64_t first,
                       wf_error *error) {
    const shares *all = context;
    const wf_placement placement = {first, {1}};
    wf_options alone = all->work;
    alone.threads = 1;
    alone.placement = &placement;
    return wf_succeeded(
        wf_accumulator_add(all->of_worker[worker], chunk.data, chunk.count, all->type, &alone),
        error);
}

/* Each thread adds the windows that it maps to an accumulator of its own. */
static bool add_in_windows(wf_accumulator *total, const wf_inputs *inputs, wf_reader *reader) {
    const wf_job *job = inputs->job;
    const uint32_t threads = job->reading.threads, operations = wf_accumulator_operations(total);
    shares all = {.type = wf_reader_info(reader)->type, .work = job->work};
    bool done = true;
    for (uint32_t i = 0; i < threads && done; i++)
        done = wf_succeeded(wf_accumulator_create(operations, NULL, &all.of_worker[i]), job->error);
    done = done && (wf_share_windows(reader, threads, add_window, &all, job->error) ||
                    blame_current_part(inputs));
    for (uint32_t i = 1; i < threads && done; i++)
        done = wf_succeeded(wf_accumulator_merge(all.of_worker[0], all.of_worker[i], NULL),
                            job->error);
    done = done && wf_succeeded(wf_accumulator_append(total, all.of_worker[0], NULL), job->error);
    for (uint32_t i = 0; i < threads; i++) wf_accumulator_destroy(all.of_worker[i]);
    return done;
}

static bool add_part(wf_accumulator *total, wf_inputs *inputs, uint32_t part, bool indexed) {
    const wf_job *job = inputs->job;
    if (!wf_walk_part(inputs, part, indexed ? WF_NEED_INDICES : WF_NEED_VALUES)) return false;
    if (indexed && !wf_walk_is_in_order(inputs->walk)) return add_by_index(total, inputs);
    wf_reader *reader = inputs->join.parts[part].readers[0];
    if (inputs->join.input_count == 1 && !job->markers.count &&
        wf_suits_windows(reader, job->reading.threads))
        return add_in_windows(total, inputs, reader);
    return add_as_they_come(total, inputs);
}

static bool add_parts(wf_accumulator *total, wf_inputs *inputs) {
    const bool indexed = wf_needs_indices(wf_accumulator_operations(total));
    if (!inputs->mask.file || inputs->part_count == 1) {
        for (uint32_t part = 0; part < inputs->part_count; part++)
            if (!add_part(total, inputs, part, indexed)) return false;
        return true;
    }
    /* No block comes from an empty file, which makes the result floating all the same. */
    if (inputs->has_floats &&
        !wf_succeeded(wf_accumulator_add(total, NULL, 0, WF_F64, NULL), inputs->job->error))
        return false;
    return wf_walk_join(inputs, WF_NO_SLABS, 0) &&
           (indexed ? add_by_index(total, inputs) : add_as_they_come(total, inputs));
}

/* ---- Along an axis --------------------------------------------------------------------------- */

/* A slab of slices (see io/walk.h) that comes as one block is rounded at once. Only one that comes
 * in several has exact states, and only until its last block. --save alone needs the states of
 * every slice together. */
typedef struct axis_pass {
    wf_inputs *inputs;
    uint32_t axis;
    wf_rounding rounding;
    wf_accumulator *state; /* of the slab in progress */
} axis_pass;

static bool add_slices(axis_pass *pass, const wf_slices *slices) {
    const wf_job *job = pass->inputs->job;
    wf_status status = WF_OK;
    if (!pass->state) {
        const wf_box all = wf_whole_box(slices->x->rank, slices->x->shape);
        const wf_box slab = wf_box_without(&all, slices->axis);
        status = wf_accumulator_create_shaped(wf_kept_operations(job->query), slab.rank,
                                              slab.extent, NULL, &pass->state);
    }
    if (!status)
        status = wf_accumulator_add_axes(pass->state, slices->x, slices->y, WF_AXIS(slices->axis),
                                         &slices->work);
    return wf_succeeded(status, job->error);
}

static bool take_block(axis_pass *pass, const wf_block *block) {
    const wf_job *job = pass->inputs->job;
    wf_array views[WF_MAX_INPUTS] = {0};
    wf_slices slices = {views, wf_y_among(pass->inputs, views),
                        wf_block_slices(block, pass->axis, views), job->work};
    slices.work.mask = wf_mask_among(pass->inputs, views);
    const wf_box slab = wf_box_without(&block->box, pass->axis);
    if (job->query->save) {
        if (wf_box_count(&slab) == pass->rounding.column->results.count)
            return add_slices(pass, &slices);
        return wf_refuse(job->error, "--save along an axis other than 0 needs files of one type");
    }

    const uint64_t length = block->shape[pass->axis], extent = block->box.extent[pass->axis];
    if (extent == length && !job->query->as_decimal)
        return wf_round_slices(&pass->rounding, &slab, &slices);
    if (!add_slices(pass, &slices)) return false;
    if (block->box.start[pass->axis] + extent < length) return true;
    const bool done = wf_round_state(&pass->rounding, &slab, pass->state);
    wf_accumulator_destroy(pass->state);
    pass->state = NULL;
    return done;
}

/* Slices of no elements come in no block, and nor does an empty file of floats, which still makes a
 * saved state floating. So the walk's empty last block is made into a block of every slice. */
static bool take_last_block(axis_pass *pass, wf_block last, wf_data_kind kind) {
    const wf_array_info *whole = &pass->inputs->join.whole;
    if (!pass->inputs->job->query->save && whole->shape[pass->axis] > 0) return true;
    last.box = wf_whole_box(whole->rank, whole->shape);
    last.box.extent[pass->axis] = 0;
    if (kind == WF_FLOATING_DATA) last.type[0] = WF_F64;
    return take_block(pass, &last);
}

static bool take_blocks(axis_pass *pass, wf_data_kind kind) {
    for (;;) {
        wf_block block;
        if (!wf_next_block(pass->inputs, &block)) return false;
        if (block.count == 0) return take_last_block(pass, block, kind);
        if (!take_block(pass, &block)) return false;
    }
}

/* The inputs have at least two dimensions. With --save, this leaves the states in the column. */
static bool reduce_along(wf_inputs *inputs, uint32_t axis, wf_report_column *into) {
    const wf_job *job = inputs->job;
    const wf_query *query = job->query;
    const wf_box whole = wf_whole_box(inputs->join.whole.rank, inputs->join.whole.shape);
    const wf_box groups = wf_box_without(&whole, axis);
    if (query->save && whole.rank > WF_MAX_RANK)
        return wf_refuse(job->error, "%s: --save with --axis takes at most %d dimensions, not %u",
                         wf_label_of(inputs->parts[0]).text, WF_MAX_RANK, whole.rank);
    const wf_data_kind kind = wf_kind_of_inputs(inputs);
    const wf_slabs slabs = query->save                              ? WF_ONE_SLAB
                           : query->operation && !query->as_decimal ? WF_WIDE_SLABS
                                                                    : WF_NARROW_SLABS;
    into->is_integer = kind != WF_FLOATING_DATA;
    axis_pass pass = {inputs, axis, {.job = job, .column = into}, NULL};
    const bool done = wf_start_results(&pass.rounding, wf_kept_operations(query), &groups, kind) &&
                      wf_walk_join(inputs, slabs, axis) && take_blocks(&pass, kind) &&
                      (!query->save || wf_round_state(&pass.rounding, &groups, pass.state));
    wf_drop_state(&into->state);
    into->state.accumulator = pass.state;
    wf_buffer_free(&pass.rounding.scratch);
    return done;
}

/* ---- Choosing between them ------------------------------------------------------------------- */

/* The only axis of a vector is all of it, whose length need not be known. */
static bool reduce_inputs(wf_inputs *inputs, wf_report_column *into) {
    const bool has_axis = inputs->job->query->has_axis;
    uint32_t axis = 0;
    if (!wf_open_inputs(inputs) || (has_axis && !wf_find_axis(inputs, &axis))) return false;
    into->has_signed = inputs->has_signed;
    if (inputs->job->keys) return wf_reduce_by_keys(inputs, axis, into);
    return has_axis && inputs->join.whole.rank > 1 ? reduce_along(inputs, axis, into)
                                                   : add_parts(into->state.accumulator, inputs);
}

bool wf_reduce_arrays(const wf_job *job, const wf_selection *selection, const wf_column_ref *parts,
                      uint32_t count) {
    wf_inputs inputs = {.job = job,
                        .parts = parts,
                        .part_count = count,
                        .y = selection->operands[WF_ROLE_Y],
                        .mask = selection->operands[WF_ROLE_MASK]};
    const bool done = reduce_inputs(&inputs, selection->into);
    selection->into->missing += inputs.missing;
    wf_close_inputs(&inputs);
    return done;
}
