#include "arrays.h"

#include "axis.h"
#include "io/windows.h"
#include "shapes.h"

static outcome add_views(wf_accumulator *total, const inputs *files, const wf_array *views,
                         const wf_options *work) {
    wf_options masked = *work;
    masked.mask = mask_of(files, views);
    if (wf_accumulator_add_arrays(total, views, y_of(files, views), 1, &masked))
        return complain(FAILED, "%s: %s", label_of(files->parts[files->walked]).text,
                        wf_last_error());
    return DONE;
}

/* The empty last block is added too: an empty array of floats makes the result floating. */
static outcome add_as_they_come(wf_accumulator *total, inputs *files, const wf_options *work) {
    for (;;) {
        wf_block block;
        wf_array views[WF_MAX_INPUTS];
        outcome status = next_block(files, &block);
        if (status) return status;
        wf_block_vectors(&block, views);
        status = add_views(total, files, views, work);
        if (status || block.count == 0) return status;
    }
}

static outcome place_blocks(wf_accumulator *part, inputs *files, wf_options work) {
    wf_placement placement;
    work.placement = &placement;
    for (;;) {
        wf_block block;
        wf_array views[WF_MAX_INPUTS];
        outcome status = next_block(files, &block);
        if (status || block.count == 0) return status;
        for (uint64_t i = 0; !status && wf_block_piece(&block, i, views, &placement); i++)
            status = add_views(part, files, views, &work);
        if (status) return status;
    }
}

/* The blocks are placed within their own array, which then follows the files before it. */
static outcome add_by_index(wf_accumulator *total, inputs *files, const wf_options *work) {
    wf_accumulator *part = NULL;
    outcome status = check(wf_accumulator_create(wf_accumulator_operations(total), NULL, &part));
    if (!status) status = place_blocks(part, files, *work);
    if (!status) status = check(wf_accumulator_append(total, part, NULL));
    wf_accumulator_destroy(part);
    return status;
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
    return !wf_accumulator_add(all->of_worker[worker], chunk.data, chunk.count, all->type,
                               &alone) ||
           wf_refuse(error, "%s", wf_last_error());
}

static outcome add_in_windows(wf_accumulator *total, inputs *files, const wf_options *work) {
    wf_reader *reader = files->join.parts[files->walked].readers[0];
    const uint32_t threads = files->reading.threads, operations = wf_accumulator_operations(total);
    shares all = {.type = wf_reader_info(reader)->type, .work = *work};
    wf_error error;
    outcome status = DONE;
    for (uint32_t i = 0; i < threads && !status; i++)
        status = check(wf_accumulator_create(operations, NULL, &all.of_worker[i]));
    if (!status && !wf_share_windows(reader, threads, add_window, &all, &error))
        status = complain(FAILED, "%s: %s", label_at(files, files->walked, 0).text, error.text);
    for (uint32_t i = 1; i < threads && !status; i++)
        status = check(wf_accumulator_merge(all.of_worker[0], all.of_worker[i], NULL));
    if (!status) status = check(wf_accumulator_append(total, all.of_worker[0], NULL));
    for (uint32_t i = 0; i < threads; i++) wf_accumulator_destroy(all.of_worker[i]);
    return status;
}

static outcome add_part(wf_accumulator *total, inputs *files, bool indexed,
                        const wf_options *work) {
    if (indexed && !wf_walk_is_in_order(files->walk)) return add_by_index(total, files, work);
    if (files->join.input_count == 1 && !files->markers->count &&
        wf_suits_windows(files->join.parts[files->walked].readers[0], files->reading.threads))
        return add_in_windows(total, files, work);
    return add_as_they_come(total, files, work);
}

static outcome add_parts(wf_accumulator *total, inputs *files, const wf_options *work) {
    const bool indexed = wf_accumulator_operations(total) & INDEX_OPERATIONS;
    outcome status = DONE;
    if (files->mask.file && files->part_count > 1) {
        /* No block comes from an empty file, which makes the result floating all the same. */
        if (files->has_floats) status = check(wf_accumulator_add(total, NULL, 0, WF_F64, NULL));
        if (!status) status = walk_tiles(files, WF_NO_BANDS, 0);
        if (status) return status;
        return indexed ? add_by_index(total, files, work) : add_as_they_come(total, files, work);
    }
    for (uint32_t part = 0; part < files->part_count && !status; part++) {
        status = walk_part(files, part, indexed ? WF_NEED_INDICES : WF_NEED_VALUES);
        if (!status) status = add_part(total, files, indexed, work);
    }
    return status;
}

/* The only axis of a vector is all of it, whose length need not be known. */
static outcome take_inputs(const method *how, inputs *files, series *into) {
    const settings *chosen = how->chosen;
    uint32_t axis = 0;
    if (open_inputs(files) || (chosen->has_axis && find_axis(files, chosen->axis, &axis)))
        return FAILED;
    into->has_signed = files->has_signed;
    if (!chosen->has_axis || files->join.whole.rank == 1)
        return add_parts(into->state.awake, files, &how->work);

    const data_kind kind = files->has_floats || how->work.map ? FLOATING_DATA
                           : files->has_signed                ? SIGNED_DATA
                                                              : UNSIGNED_DATA;
    drop_state(&into->state);
    return reduce_along(files, axis, chosen, &how->work, kind, into);
}

outcome reduce_arrays(const method *how, const pick *each, const operand *parts, uint32_t count) {
    inputs files = {.parts = parts,
                    .part_count = count,
                    .y = each->operands[Y],
                    .mask = each->operands[MASK],
                    .markers = &how->markers,
                    .reading = how->reading};
    const outcome status = take_inputs(how, &files, each->into);
    each->into->missing += files.missing;
    close_inputs(&files);
    return status;
}
