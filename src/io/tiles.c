#include "io/tiles.h"

#include <stdlib.h>

#include "io/gather.h"
#include "io/prefetch.h"

typedef struct slot {
    wf_block block;
    const wf_part *first, *last; /* those that the tile lies in */
    wf_mapping *windows[WF_MAX_INPUTS];
    void *buffers[WF_MAX_INPUTS];
    void *spare; /* a tile in its file's layout */
    bool failed;
    wf_input_error error;
} slot;

struct wf_tiles {
    wf_join join;
    wf_tile_plan plan;
    uint64_t taken;
    wf_chunk_allocator allocator;
    wf_prefetch *prefetch;
    const slot *current;
    slot slots[WF_MAX_TILE_SLOTS];
};

/* ---- Loading a tile, on any thread ----------------------------------------------------------- */

static bool provide(const wf_tiles *tiles, void **buffer, size_t element_bytes, wf_error *error) {
    if (!*buffer)
        *buffer = tiles->allocator.allocate(tiles->allocator.context,
                                            wf_box_count(&tiles->plan.tile) * element_bytes, error);
    return *buffer != NULL;
}

/* Loads a box of one file: all of the tile, or its rows from element `offset` on. */
static bool load_box(const wf_tiles *tiles, slot *into, uint32_t input, wf_reader *reader,
                     const wf_box *box, uint64_t offset) {
    const wf_array_info *info = wf_reader_info(reader);
    wf_block *block = &into->block;
    const bool crosswise = wf_is_column_major(info) != block->column_major;
    uint64_t first;
    if (!crosswise && wf_box_count(box) == block->count &&
        wf_box_is_run(box, info->shape, block->column_major, &first))
        into->windows[input] = wf_reader_map(reader, first, block->count);
    if (into->windows[input]) {
        block->data[input] = wf_mapping_data(into->windows[input]);
        return true;
    }

    wf_error *error = &into->error.cause;
    if (!provide(tiles, &into->buffers[input], tiles->plan.widest[input], error)) return false;
    block->data[input] = into->buffers[input];
    char *to = (char *)into->buffers[input] + offset * wf_type_size(info->type);
    if (!crosswise) return wf_gather_box(reader, box, to, error);
    if (!provide(tiles, &into->spare, tiles->plan.widest_of_all, error) ||
        !wf_gather_box(reader, box, into->spare, error))
        return false;
    wf_box_transpose(box, wf_type_size(info->type), into->spare, to, block->column_major);
    return true;
}

static bool load_input(const wf_tiles *tiles, slot *into, uint32_t input) {
    const wf_box *tile = &into->block.box;
    wf_mapping_close(into->windows[input]);
    into->windows[input] = NULL;
    into->block.type[input] = wf_part_info(into->first, input)->type;
    into->error.input = input;
    if (tiles->join.last_spans && input + 1 == tiles->join.input_count)
        return load_box(tiles, into, input, into->first->readers[input], tile, 0);

    uint64_t offset = 0;
    for (const wf_part *part = into->first; part <= into->last; part++) {
        if (part->start == part->end) continue;
        const uint64_t start = wf_larger(tile->start[0], part->start);
        wf_box box = *tile;
        box.start[0] = start - part->start;
        box.extent[0] = wf_smaller(tile->start[0] + tile->extent[0], part->end) - start;
        into->error.part = (uint32_t)(part - tiles->join.parts);
        if (!load_box(tiles, into, input, part->readers[input], &box, offset)) return false;
        offset += wf_box_count(&box);
    }
    return true;
}

static bool load_tile(void *context, uint32_t number, uint64_t index) {
    wf_tiles *tiles = context;
    if (index >= tiles->plan.count) return false;
    slot *into = &tiles->slots[number];
    wf_block *block = &into->block;
    const wf_box box = wf_tile_plan_locate(&tiles->plan, index);
    for (into->first = tiles->join.parts; into->first->end <= box.start[0];) into->first++;
    for (into->last = into->first; into->last->end < box.start[0] + box.extent[0];) into->last++;
    /* Only in row-major order do the parts' rows follow one another. */
    const bool column_major = into->first == into->last && box.rank <= WF_MAX_RANK &&
                              wf_is_column_major(wf_part_info(into->first, 0));
    *block = (wf_block){.count = wf_box_count(&box),
                        .box = box,
                        .shape = tiles->join.whole.shape,
                        .column_major = column_major,
                        .input_count = tiles->join.input_count};
    for (uint32_t i = 0; i < block->input_count && !into->failed; i++)
        into->failed = !load_input(tiles, into, i);
    return !into->failed && index + 1 < tiles->plan.count;
}

/* ---- The walk -------------------------------------------------------------------------------- */

wf_tiles *wf_tiles_open(const wf_join *join, const wf_tile_options *options,
                        wf_input_error *error) {
    static const wf_input_error no_memory = {.cause = {WF_BAD_INPUT, "out of memory"}};
    *error = no_memory;
    wf_tiles *tiles = calloc(1, sizeof *tiles);
    if (!tiles) return NULL;
    tiles->join = *join;
    tiles->allocator = options->allocator ? *options->allocator : wf_heap_allocator;
    if (wf_tile_plan_make(&tiles->plan, &tiles->join, options, error)) {
        *error = no_memory;
        tiles->prefetch =
            wf_prefetch_create(tiles->plan.slots, tiles->plan.piped, load_tile, tiles);
    }
    if (tiles->prefetch) return tiles;
    wf_tiles_close(tiles);
    return NULL;
}

static bool check_windows(const wf_tiles *tiles, const slot *used, wf_input_error *error) {
    error->part = (uint32_t)(used->first - tiles->join.parts);
    for (error->input = 0; error->input < tiles->join.input_count; error->input++)
        if (!wf_reader_check_window(used->first->readers[error->input], used->windows[error->input],
                                    &error->cause))
            return false;
    return true;
}

static bool finish(const wf_join *join, wf_input_error *error) {
    for (error->part = 0; error->part < join->part_count; error->part++) {
        const uint32_t unfinished = join->input_count - (join->last_spans && error->part > 0);
        for (error->input = 0; error->input < unfinished; error->input++)
            if (!wf_reader_finish(join->parts[error->part].readers[error->input], &error->cause))
                return false;
    }
    return true;
}

bool wf_tiles_next(wf_tiles *tiles, wf_block *block, wf_input_error *error) {
    if (tiles->current && !check_windows(tiles, tiles->current, error)) return false;
    if (tiles->taken == tiles->plan.count) {
        *block =
            (wf_block){.shape = tiles->join.whole.shape, .input_count = tiles->join.input_count};
        for (uint32_t i = 0; i < block->input_count; i++)
            block->type[i] = wf_part_info(tiles->join.parts, i)->type;
        return finish(&tiles->join, error);
    }
    tiles->taken++;
    tiles->current = &tiles->slots[wf_prefetch_next(tiles->prefetch)];
    *block = tiles->current->block;
    *error = tiles->current->error;
    return !tiles->current->failed;
}

static void release(const wf_tiles *tiles, void *buffer) {
    if (buffer) tiles->allocator.release(tiles->allocator.context, buffer);
}

void wf_tiles_close(wf_tiles *tiles) {
    if (!tiles) return;
    const wf_join *join = &tiles->join;
    for (const wf_part *part = join->parts; part < join->parts + join->part_count; part++)
        for (uint32_t i = 0; i < join->input_count; i++) wf_reader_interrupt(part->readers[i]);
    wf_prefetch_destroy(tiles->prefetch);
    for (slot *each = tiles->slots; each < tiles->slots + WF_MAX_TILE_SLOTS; each++) {
        for (uint32_t i = 0; i < join->input_count; i++) {
            wf_mapping_close(each->windows[i]);
            release(tiles, each->buffers[i]);
        }
        release(tiles, each->spare);
    }
    wf_tile_plan_free(&tiles->plan);
    free(tiles);
}
