/* Walks several arrays together: by their readers' chunks, or by tiles that other threads gather
 * from the files ahead of their use. */
#include "io/walk.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void *refuse_for_memory(wf_input_error *error) {
    error->part = error->input = 0;
    (void)wf_out_of_memory(&error->cause);
    return NULL;
}

/* ---- Reading a box of a file ----------------------------------------------------------------- */

/* A system call takes about as long as copying 2 KiB, so runs that lie closer than that are read
 * together with the gaps between them. */
enum { NEAR_BYTES = 2 << 10, SPAN_BYTES = 32 << 10 };

typedef struct gathering {
    wf_reader *reader;
    size_t element_bytes;
    uint64_t run; /* the elements that lie side by side in the file */
    char *next;
    wf_error *error;
} gathering;

static bool read_near_runs(gathering *work, wf_loop loop, uint64_t first) {
    uint64_t span[SPAN_BYTES / sizeof(uint64_t)];
    const size_t pitch = loop.stride * work->element_bytes, bytes = work->run * work->element_bytes;
    for (uint64_t done = 0; done < loop.extent;) {
        const uint64_t runs = wf_smaller(SPAN_BYTES / pitch, loop.extent - done);
        if (!wf_reader_read(work->reader, first + done * loop.stride,
                            (runs - 1) * loop.stride + work->run, span, work->error))
            return false;
        for (uint64_t i = 0; i < runs; i++, work->next += bytes)
            memcpy(work->next, (const char *)span + i * pitch, bytes);
        wf_progress_take_back(wf_reader_progress(work->reader), (runs - 1) * (pitch - bytes));
        done += runs;
    }
    return true;
}

static bool read_runs(gathering *work, const wf_loop *loops, uint32_t depth, uint64_t first) {
    if (depth == 0) {
        char *to = work->next;
        work->next += work->run * work->element_bytes;
        return wf_reader_read(work->reader, first, work->run, to, work->error);
    }
    const wf_loop outer = loops[depth - 1];
    if (depth == 1 && outer.stride * work->element_bytes <= NEAR_BYTES)
        return read_near_runs(work, outer, first);
    for (uint64_t i = 0; i < outer.extent; i++)
        if (!read_runs(work, loops, depth - 1, first + i * outer.stride)) return false;
    return true;
}

bool wf_gather_box(wf_reader *reader, const wf_box *box, void *to, wf_error *error) {
    const wf_array_info *info = wf_reader_info(reader);
    uint64_t strides[WF_MAX_FILE_RANK], first;
    wf_loop loops[WF_MAX_FILE_RANK];
    wf_dense_strides(info->rank, info->shape, info->column_major, strides);
    const uint32_t depth = wf_box_loops(box, info->column_major, strides, loops, &first);
    const bool has_run = depth > 0 && loops[0].stride == 1;
    gathering work = {reader, wf_type_size(info->type), has_run ? loops[0].extent : 1, to, error};
    return read_runs(&work, loops + has_run, depth - has_run, first);
}

/* ---- Loading a tile, on any thread ----------------------------------------------------------- */

typedef struct slot {
    wf_block block;
    const wf_part *first, *last; /* those that the tile lies in */
    wf_mapping *windows[WF_MAX_INPUTS];
    void *buffers[WF_MAX_INPUTS];
    void *scratch; /* a tile in its file's layout */
    bool failed;
    wf_input_error *error; /* of the failure; NULL if there was no memory for it */
} slot;

typedef struct tiling {
    wf_join join;
    wf_tile_plan plan;
    uint64_t taken;
    wf_chunk_allocator allocator;
    wf_prefetch *prefetch;
    const slot *current;
    slot slots[WF_MAX_TILE_SLOTS];
} tiling;

static bool provide(const tiling *tiles, void **buffer, size_t element_bytes, wf_error *error) {
    if (!*buffer)
        *buffer = tiles->allocator.allocate(tiles->allocator.context,
                                            wf_box_count(&tiles->plan.tile) * element_bytes, error);
    return *buffer != NULL;
}

/* Loads a box of one file: all of the tile, or its rows from element `offset` on. */
static bool load_box(const tiling *tiles, slot *into, uint32_t input, wf_reader *reader,
                     const wf_box *box, uint64_t offset, wf_error *error) {
    const wf_array_info *info = wf_reader_info(reader);
    wf_block *block = &into->block;
    const bool mixed_layouts = wf_is_column_major(info) != block->column_major;
    uint64_t first;
    if (!mixed_layouts && wf_box_count(box) == block->count &&
        wf_box_is_run(box, info->shape, block->column_major, &first))
        into->windows[input] = wf_reader_map(reader, first, block->count);
    if (into->windows[input]) {
        block->data[input] = wf_mapping_data(into->windows[input]);
        return true;
    }

    if (!provide(tiles, &into->buffers[input], tiles->plan.widest[input], error)) return false;
    block->data[input] = into->buffers[input];
    char *to = (char *)into->buffers[input] + offset * wf_type_size(info->type);
    if (!mixed_layouts) return wf_gather_box(reader, box, to, error);
    if (!provide(tiles, &into->scratch, tiles->plan.widest_of_all, error) ||
        !wf_gather_box(reader, box, into->scratch, error))
        return false;
    wf_box_transpose(box, wf_type_size(info->type), into->scratch, to, block->column_major);
    return true;
}

static bool load_input(const tiling *tiles, slot *into, uint32_t input, wf_input_error *error) {
    const wf_box *tile = &into->block.box;
    wf_mapping_close(into->windows[input]);
    into->windows[input] = NULL;
    into->block.type[input] = wf_part_info(into->first, input)->type;
    error->part = 0;
    error->input = input;
    if (tiles->join.mask_spans && input + 1 == tiles->join.input_count)
        return load_box(tiles, into, input, into->first->readers[input], tile, 0, &error->cause);

    uint64_t offset = 0;
    for (const wf_part *part = into->first; part <= into->last; part++) {
        if (part->start == part->end) continue;
        const uint64_t start = wf_larger(tile->start[0], part->start);
        wf_box box = *tile;
        box.start[0] = start - part->start;
        box.extent[0] = wf_smaller(tile->start[0] + tile->extent[0], part->end) - start;
        error->part = (uint32_t)(part - tiles->join.parts);
        if (!load_box(tiles, into, input, part->readers[input], &box, offset, &error->cause))
            return false;
        offset += wf_box_count(&box);
    }
    return true;
}

static bool load_tile(void *context, uint32_t number, uint64_t index) {
    tiling *tiles = context;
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
    wf_input_error error;
    for (uint32_t i = 0; i < block->input_count && !into->failed; i++)
        into->failed = !load_input(tiles, into, i, &error);
    if (into->failed && (into->error = malloc(sizeof error))) *into->error = error;
    return !into->failed && index + 1 < tiles->plan.count;
}

/* ---- The walk in tiles ----------------------------------------------------------------------- */

static void release(const tiling *tiles, void *buffer) {
    if (buffer) tiles->allocator.release(tiles->allocator.context, buffer);
}

static void close_tiles(tiling *tiles) {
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
        release(tiles, each->scratch);
        free(each->error);
    }
    wf_tile_plan_free(&tiles->plan);
    free(tiles);
}

static tiling *open_tiles(const wf_join *join, const wf_walk_options *options,
                          wf_input_error *error) {
    tiling *tiles = calloc(1, sizeof *tiles);
    if (!tiles) return refuse_for_memory(error);
    tiles->join = *join;
    tiles->allocator = options->allocator ? *options->allocator : wf_heap_allocator;
    error->part = error->input = 0;
    const bool planned = wf_tile_plan_make(&tiles->plan, &tiles->join, options, error);
    if (planned)
        tiles->prefetch =
            wf_prefetch_create(tiles->plan.slots, tiles->plan.piped, load_tile, tiles);
    if (tiles->prefetch) return tiles;
    close_tiles(tiles);
    return planned ? refuse_for_memory(error) : NULL;
}

static bool check_windows(const tiling *tiles, const slot *used, wf_input_error *error) {
    error->part = (uint32_t)(used->first - tiles->join.parts);
    for (error->input = 0; error->input < tiles->join.input_count; error->input++)
        if (!wf_reader_check_window(used->first->readers[error->input], used->windows[error->input],
                                    &error->cause))
            return false;
    return true;
}

static bool finish(const wf_join *join, wf_input_error *error) {
    for (error->part = 0; error->part < join->part_count; error->part++) {
        const uint32_t unfinished = join->input_count - (join->mask_spans && error->part > 0);
        for (error->input = 0; error->input < unfinished; error->input++)
            if (!wf_reader_finish(join->parts[error->part].readers[error->input], &error->cause))
                return false;
    }
    return true;
}

static bool next_tile(tiling *tiles, wf_block *block, wf_input_error *error) {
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
    if (tiles->current->error)
        *error = *tiles->current->error;
    else if (tiles->current->failed)
        (void)refuse_for_memory(error);
    return !tiles->current->failed;
}

/* ---- Either walk ----------------------------------------------------------------------------- */

struct wf_walk {
    wf_part part;
    uint32_t count;
    tiling *tiles; /* if the walk is in tiles; else the rest is in use */
    wf_array_info whole;
    uint64_t position;
    wf_chunk unused[WF_MAX_INPUTS]; /* what is left of each input's chunk */
};

static bool layouts_differ(const wf_walk *walk) {
    for (uint32_t i = 1; i < walk->count; i++)
        if (wf_is_column_major(wf_reader_info(walk->part.readers[i])) != walk->whole.column_major)
            return true;
    return false;
}

wf_walk *wf_walk_open(wf_reader *const *readers, uint32_t count, const wf_walk_options *options,
                      wf_input_error *error) {
    wf_walk *walk = calloc(1, sizeof *walk);
    if (!walk) return refuse_for_memory(error);
    walk->count = count;
    for (uint32_t i = 0; i < count; i++) walk->part.readers[i] = readers[i];
    wf_array_info *whole = &walk->whole;
    *whole = *wf_reader_info(readers[0]);
    whole->column_major = wf_is_column_major(whole);

    if (layouts_differ(walk)) {
        walk->part.end = whole->shape[0];
        const wf_join alone = {&walk->part, 1, count, false, *whole};
        walk->tiles = open_tiles(&alone, options, error);
        if (walk->tiles) return walk;
        free(walk);
        return NULL;
    }
    if (options->need == WF_NEED_VALUES ||
        (options->need == WF_NEED_INDICES && !whole->column_major)) {
        whole->rank = 1;
        whole->shape[0] = whole->count;
    }
    return walk;
}

wf_walk *wf_walk_open_tiles(const wf_join *join, const wf_walk_options *options,
                            wf_input_error *error) {
    wf_walk *walk = calloc(1, sizeof *walk);
    if (!walk) return refuse_for_memory(error);
    walk->tiles = open_tiles(join, options, error);
    if (walk->tiles) return walk;
    free(walk);
    return NULL;
}

bool wf_walk_is_in_order(const wf_walk *walk) {
    return !walk->tiles && !walk->whole.column_major;
}

/* Raw elements from a pipe show their number only by ending. */
static bool refuse_lengths(const wf_walk *walk, uint32_t longer, wf_error *error) {
    const wf_array_info *other = wf_reader_info(walk->part.readers[longer]);
    return wf_refuse(
        error, "the shapes differ: this has (%" PRIu64 ",), but the other input has %s",
        walk->position,
        other->count == WF_UNKNOWN_COUNT ? "more elements" : wf_format_shape(other).text);
}

/* Sets how many elements every input has at hand, which is 0 only at the end of them all. */
static bool refill(wf_walk *walk, uint64_t *ready, wf_input_error *error) {
    uint32_t least = 0, most = 0;
    for (uint32_t i = 0; i < walk->count; i++) {
        wf_chunk *chunk = &walk->unused[i];
        error->input = i;
        if (chunk->count == 0 && !wf_reader_next(walk->part.readers[i], chunk, &error->cause))
            return false;
        if (chunk->count < walk->unused[least].count) least = i;
        if (chunk->count > walk->unused[most].count) most = i;
    }
    *ready = walk->unused[least].count;
    error->input = least;
    return *ready > 0 || walk->unused[most].count == 0 || refuse_lengths(walk, most, &error->cause);
}

bool wf_walk_next(wf_walk *walk, wf_block *block, wf_input_error *error) {
    if (walk->tiles) return next_tile(walk->tiles, block, error);
    error->part = 0;
    *block = (wf_block){.shape = walk->whole.shape,
                        .column_major = walk->whole.column_major,
                        .input_count = walk->count};
    for (uint32_t i = 0; i < walk->count; i++)
        block->type[i] = wf_reader_info(walk->part.readers[i])->type;

    uint64_t ready;
    if (!refill(walk, &ready, error)) return false;
    if (ready == 0) return true;
    block->box = wf_box_of_run(&walk->whole, block->column_major, walk->position, ready);
    block->count = wf_box_count(&block->box);
    walk->position += block->count;
    for (uint32_t i = 0; i < walk->count; i++) {
        wf_chunk *chunk = &walk->unused[i];
        block->data[i] = chunk->data;
        chunk->data = (const char *)chunk->data + block->count * wf_type_size(block->type[i]);
        chunk->count -= block->count;
    }
    return true;
}

void wf_walk_close(wf_walk *walk) {
    if (walk) close_tiles(walk->tiles);
    free(walk);
}
