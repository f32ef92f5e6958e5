#include "io/walk.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/tiles.h"

struct wf_walk {
    wf_part part;
    uint32_t count;
    wf_tiles *tiles; /* if the layouts differ; else the rest is in use */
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
    if (!walk) {
        *error = (wf_input_error){.cause = {WF_BAD_INPUT, "out of memory"}};
        return NULL;
    }
    walk->count = count;
    for (uint32_t i = 0; i < count; i++) walk->part.readers[i] = readers[i];
    wf_array_info *whole = &walk->whole;
    *whole = *wf_reader_info(readers[0]);
    whole->column_major = wf_is_column_major(whole);

    if (layouts_differ(walk)) {
        walk->part.end = whole->shape[0];
        const wf_join alone = {&walk->part, 1, count, false, *whole};
        const wf_tile_options tiling = {.threads = options->threads,
                                        .tile_elements = options->tile_elements,
                                        .allocator = options->allocator};
        walk->tiles = wf_tiles_open(&alone, &tiling, error);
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

bool wf_walk_is_in_order(const wf_walk *walk) {
    return !walk->tiles && !walk->whole.column_major;
}

/* Raw elements from a pipe show their number only by ending. */
static bool refuse_lengths(const wf_walk *walk, uint32_t longer, wf_error *error) {
    const wf_array_info *other = wf_reader_info(walk->part.readers[longer]);
    return wf_refuse(
        error, "the shapes differ: this has (%" PRIu64 ",), but the other input has %s",
        walk->position,
        other->count == WF_UNKNOWN_COUNT ? "more elements" : wf_spell_shape(other).text);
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
    if (walk->tiles) return wf_tiles_next(walk->tiles, block, error);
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
    if (walk) wf_tiles_close(walk->tiles);
    free(walk);
}
