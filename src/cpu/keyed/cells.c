/* Adds elements by key straight to the cells of a shaped state, for outputs that get too few to
 * repay an aggregate.
 *
 * Each thread *owns* some of the outputs: it reads all the keys, and adds only its own elements. A
 * small piece changes the cells in place, and keeps journals in case it fails. A large one fills
 * empty cells, which are then merged in. */
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/keyed/keyed.h"
#include "cpu/reduce.h"
#include "runtime/runtime.h"
#include "state/elements.h"
#include "state/journal.h"

enum {
    /* With more, each would spend as long on the others' keys as on its own elements. */
    MOST_OWNERS = 16,
    /* The journals are then about twice the size of the cells. */
    MOST_ELEMENTS_PER_OUTPUT = 2,
    CELLS_AHEAD = 16
};

typedef struct adding {
    const wf_keyed *keyed;
    wf_tiling tiling;
    const wf_shaped *shaped;
    wf_cells *cells;
    bool is_in_place;
    uint32_t owners;
    atomic_uint next_owner;
    _Atomic wf_status status;
    wf_journal journal[MOST_OWNERS];
} adding;

/* An owner's elements of one tile. */
typedef struct owned {
    size_t count;
    uint64_t first; /* the number of the tile's first element in its slab */
    uint64_t output[WF_KEYS_AT_ONCE];
    uint16_t place[WF_KEYS_AT_ONCE];
} owned;

/* Neighbours share cache lines, and so an owner. The multiplier scatters any pattern of keys. */
static inline uint32_t owner_of(uint64_t output, uint32_t owners) {
    return (uint32_t)((uint64_t)((uint32_t)(output / 8) * UINT32_C(0x9e3779b9)) * owners >> 32);
}

/* The tile lies within one slab. */
static void find_owned(const adding *job, const wf_tile *tile, uint32_t owner, owned *own) {
    const wf_keyed *keyed = job->keyed;
    const uint64_t width = keyed->inner.extent, slab_elements = keyed->along.extent * width;
    const uint64_t start = tile->position / slab_elements * keyed->groups * width;
    const uint64_t first = tile->position % slab_elements;
    const uint8_t *mask = tile->data[WF_MASK];
    const uint32_t owners = job->owners;
    uint64_t buffer[WF_KEYS_AT_ONCE], column = first % width;
    const uint64_t *keys = wf_read_keys(&keyed->keys, job->tiling.tier, first / width,
                                        wf_divide_up(column + tile->count, width), buffer);
    size_t count = 0;
    for (size_t i = 0, end = tile->count; i < end; i++) {
        const uint64_t output = start + *keys * width + column;
        own->output[count] = output;
        own->place[count] = (uint16_t)i;
        count += (owner_of(output, owners) == owner) & (!mask || mask[i]);
        if (++column < width) continue;
        column = 0;
        keys++;
    }
    own->count = count;
    own->first = first;
}

/* `fields` and `words` may be constants. */
WF_CELL_INLINE wf_status add_owned(const adding *job, uint32_t fields, uint32_t words,
                                   const wf_tile *tile, const owned *own, wf_journal *journal) {
    const wf_keyed *keyed = job->keyed;
    const bool has_y = fields & WF_PART_DOT, skip_nan = keyed->task.skip_nan;
    const wf_format x_format = wf_format_of(tile->type[WF_X]),
                    y_format = wf_format_of(tile->type[WF_Y]);
    const char *xs = tile->data[WF_X], *ys = tile->data[WF_Y];
    uint64_t *cells = job->cells->words;
    for (size_t i = 0, fetched = 0, count = own->count; i < count; i++) {
        for (; fetched < count && fetched <= i + CELLS_AHEAD; fetched++) {
            const uint64_t *later = cells + own->output[fetched] * words;
            for (uint32_t word = 0; word < words; word += 8) __builtin_prefetch(later + word, 1);
            __builtin_prefetch(later + words - 1, 1);
        }
        const int64_t place = own->place[i];
        wf_element x = wf_element_at(xs + place * x_format.bytes, x_format, false);
        const wf_element y =
            has_y ? wf_element_at(ys + place * y_format.bytes, y_format, false) : x;
        if (skip_nan && (x.kind == WF_EXTREME_NAN || y.kind == WF_EXTREME_NAN)) continue;
        if (fields & WF_FIELD_INDICES) {
            const uint64_t number = own->first + (uint64_t)place, width = keyed->inner.extent;
            x.index = keyed->task.origin +
                      (width > 1 ? number / width : number) * keyed->along.index_stride;
        }
        uint64_t *cell = cells + own->output[i] * words;
        if (cell[WF_CELL_COUNT] == INT64_MAX) return WF_ERROR_OVERFLOW;
        if ((journal && !wf_journal_note(journal, fields, words, own->output[i], cell)) ||
            !wf_cell_add_element(job->cells, fields, cell, &x, &y))
            return WF_ERROR_MEMORY;
    }
    return WF_OK;
}

static wf_status add_as_owner(adding *job, uint32_t owner, wf_journal *journal) {
    /* The commonest cells have loops of their own. */
    enum {
        SUM_WORDS = 4,
        STATS_FIELDS = WF_PART_SUM | WF_PART_SQUARES | WF_FIELD_EXTREMES | WF_FIELD_INDICES,
        STATS_WORDS = 15,
        TILES_BETWEEN_POLLS = 64
    };
    const wf_keyed *keyed = job->keyed;
    const uint32_t fields = job->shaped->header.fields;
    const uint64_t count = keyed->task.count, slab_elements = count / keyed->outer.extent;
    if (journal && !wf_journal_reserve(journal, job->shaped, (count + count / 8) / job->owners))
        return WF_ERROR_MEMORY;
    wf_tile_scratch scratch;
    wf_tile tile;
    owned own;
    wf_status status = WF_OK;
    for (uint64_t done = 0, tiles = 1; done < count && !status && !job->status;
         done += tile.count, tiles++) {
        if (tiles % TILES_BETWEEN_POLLS == 0 && wf_interrupted()) break;
        wf_tile_make(&tile, &job->tiling, done,
                     wf_smaller(slab_elements - done % slab_elements, WF_KEYS_AT_ONCE), &scratch);
        find_owned(job, &tile, owner, &own);
        if (journal && !wf_journal_reserve(journal, job->shaped, own.count)) return WF_ERROR_MEMORY;
        if (fields == WF_PART_SUM)
            status = add_owned(job, WF_PART_SUM, SUM_WORDS, &tile, &own, journal);
        else if (fields == STATS_FIELDS)
            status = add_owned(job, STATS_FIELDS, STATS_WORDS, &tile, &own, journal);
        else
            status = add_owned(job, fields, job->shaped->cell_words, &tile, &own, journal);
    }
    return status;
}

static void add_share(void *context, uint32_t worker) {
    (void)worker;
    adding *job = context;
    for (uint32_t owner; (owner = job->next_owner++) < job->owners;) {
        wf_journal journal = {0}; /* apart from the others' while it changes */
        const wf_status status = add_as_owner(job, owner, job->is_in_place ? &journal : NULL);
        job->journal[owner] = journal;
        if (status) job->status = status;
    }
}

wf_status wf_cpu_add_keyed(const wf_keyed *keyed, uint32_t threads, wf_shaped *shaped) {
    /* An element takes as long as this many bytes of a plain sum. */
    enum { ELEMENT_COST = 64 };
    const uint64_t count = keyed->task.count;
    wf_tier tier;
    wf_status status = wf_tier_current(&tier);
    if (!status)
        status = wf_check_keys(&keyed->keys, keyed->along.extent, keyed->groups, tier, threads);
    if (status) return status;
    adding job = {
        keyed, .shaped = shaped, .cells = shaped->cells,
        .is_in_place = shaped->cells && count <= MOST_ELEMENTS_PER_OUTPUT * keyed->outputs,
        .owners =
            (uint32_t)wf_smaller(wf_useful_threads(count, ELEMENT_COST, threads), MOST_OWNERS)};
    if (job.is_in_place)
        wf_cells_will_change(job.cells);
    else
        status = wf_shaped_stage_empty(shaped, count, &job.cells);
    if (status) return status;
    wf_tiling_plan(&job.tiling, &keyed->task, tier);
    wf_pool_run(job.owners, add_share, &job);
    status = job.status == WF_ERROR_OVERFLOW ? wf_fail_for_merge(true)
             : job.status                    ? wf_shaped_fail_for_memory(shaped)
                                             : wf_interrupt_status();
    if (!job.is_in_place)
        return wf_shaped_merge_staged(shaped, job.cells, NULL, keyed->outputs, true, threads,
                                      status);
    for (uint32_t owner = 0; owner < job.owners; owner++) {
        if (status) wf_journal_undo(&job.journal[owner], shaped);
        wf_journal_free(&job.journal[owner]);
    }
    return status;
}
