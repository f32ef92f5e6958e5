/* Arrays of cells, the arena for their wide fields, and conversion between a cell and a state. */
#include "state/cells.h"

#include <stdlib.h>

#include "os/memory.h"
#include "state/elements.h"

/* ---- Arrays and their arenas ----------------------------------------------------------------- */

/* An arena is a range of positions, of which chunk k has the next FIRST_CHUNK_BYTES << k. Blocks
 * never move, and are freed only all together, so threads need no lock to take them. */
enum { FIRST_CHUNK_BYTES = 4096 };

static int chunk_at(uint64_t position) {
    return 63 - wf_leading_zeros(position / FIRST_CHUNK_BYTES + 1);
}

/* Allocates it on first use, which may fail. */
static char *chunk_memory(wf_cells *cells, int chunk) {
    char *memory = atomic_load(&cells->arena[chunk]);
    if (memory) return memory;
    char *made = malloc((size_t)FIRST_CHUNK_BYTES << chunk);
    if (atomic_compare_exchange_strong(&cells->arena[chunk], &memory, made)) return made;
    free(made);
    return memory;
}

/* `bytes` is a multiple of 8, and at most half a chunk. */
static void *take_block(wf_cells *cells, uint64_t bytes) {
    for (;;) {
        const uint64_t position = atomic_fetch_add(&cells->arena_used, bytes);
        const int chunk = chunk_at(position);
        if (chunk != chunk_at(position + bytes - 1)) continue;
        char *memory = chunk_memory(cells, chunk);
        const uint64_t start = ((uint64_t)FIRST_CHUNK_BYTES << chunk) - FIRST_CHUNK_BYTES;
        return memory ? memory + (position - start) : NULL;
    }
}

bool wf_cells_reserve(wf_cells *cells, uint64_t bytes) {
    /* A block that would straddle two chunks is taken a second time. */
    const uint64_t used = atomic_load(&cells->arena_used);
    for (int chunk = chunk_at(used); chunk <= chunk_at(used + 2 * bytes); chunk++)
        if (!chunk_memory(cells, chunk)) return false;
    return true;
}

void wf_cells_will_change(wf_cells *cells) {
    if (atomic_load(&cells->record_offsets)) free(atomic_exchange(&cells->record_offsets, NULL));
}

wf_cells *wf_cells_create(wf_cells *recycled, uint64_t words, bool is_zeroed) {
    wf_cells *cells = recycled ? recycled : calloc(1, sizeof *cells);
    if (!cells) return NULL;
    wf_cells_will_change(cells);
    atomic_store(&cells->arena_used, 0);
    if (cells->words && words <= cells->capacity) {
        if (is_zeroed) memset(cells->words, 0, words * sizeof *cells->words);
        return cells;
    }
    free(cells->words);
    cells->capacity = words + !words;
    const size_t bytes = cells->capacity * sizeof *cells->words;
    /* A large calloc costs nothing until its pages are touched. */
    cells->words = is_zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!cells->words) {
        wf_cells_destroy(cells);
        return NULL;
    }
    /* Every word is about to be written, and faults on small pages would take longer than that. */
    if (!is_zeroed) wf_pages_prefer_huge(cells->words, bytes);
    return cells;
}

void wf_cells_destroy(wf_cells *cells) {
    if (!cells) return;
    for (int chunk = 0; chunk < WF_ARENA_CHUNKS; chunk++) free(atomic_load(&cells->arena[chunk]));
    wf_cells_will_change(cells);
    free(cells->words);
    free(cells);
}

/* ---- Special counts -------------------------------------------------------------------------- */

enum { SPECIALS_BYTES = WF_SPECIAL_KINDS * sizeof(int64_t) };

static int64_t *specials_block(uint64_t word) {
    return word & WF_SPECIALS_WIDE ? (int64_t *)(uintptr_t)(word - WF_SPECIALS_WIDE) : NULL;
}

static inline void load_specials(uint64_t word, int64_t *counts) {
    const int64_t *block = specials_block(word);
    const uint64_t mask = (1 << WF_SPECIAL_BITS) - 1;
    for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++)
        counts[kind] = block ? block[kind] : (int64_t)(word >> 1 >> WF_SPECIAL_BITS * kind & mask);
}

static bool store_specials(wf_cells *home, uint64_t *word, bool is_new, const int64_t *counts) {
    int64_t *block = is_new ? NULL : specials_block(*word);
    uint64_t packed = 0, any = 0;
    for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++) {
        packed |= (uint64_t)counts[kind] << 1 << WF_SPECIAL_BITS * kind;
        any |= (uint64_t)counts[kind];
    }
    if (!block && !(any >> (WF_SPECIAL_BITS - 1))) {
        *word = packed;
        return true;
    }
    if (!block) block = take_block(home, SPECIALS_BYTES);
    if (!block) return false;
    *word = (uintptr_t)memcpy(block, counts, SPECIALS_BYTES) + WF_SPECIALS_WIDE;
    return true;
}

bool wf_add_wide_specials(wf_cells *home, uint64_t *sum, const uint64_t *a, const uint64_t *b) {
    int64_t counts[WF_SPECIAL_KINDS], more[WF_SPECIAL_KINDS];
    load_specials(*a, counts);
    load_specials(*b, more);
    for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++) counts[kind] += more[kind];
    return store_specials(home, sum, sum != a && sum != b, counts);
}

/* ---- Moments --------------------------------------------------------------------------------- */

/* The block of a wide moment: a wf_big with no fives, and fewer limbs. A sum of products has at
 * most 67, from 2^-2148 to 2^2112, so a block with half as many again is below 1 KiB. */
typedef struct moment_block {
    int16_t capacity, count, two, negative;
    uint64_t limb[];
} moment_block;

static moment_block *block_of(const uint64_t *words) {
    return (int16_t)words[0] == WF_WINDOW_WIDE ? (moment_block *)(uintptr_t)words[1] : NULL;
}

WF_CELL_INLINE void load_moment(int degree, const uint64_t *words, wf_big *value) {
    const moment_block *block = block_of(words);
    value->five = 0;
    if (block) {
        value->count = block->count;
        value->two = block->two;
        value->negative = block->negative;
        for (int i = 0; i < block->count; i++) value->limb[i] = block->limb[i];
        return;
    }
    const wf_window window = wf_window_load(degree, words);
    value->count = 2 * degree;
    value->two = window.exponent;
    value->negative = window.high < 0;
    wf_window magnitude = wf_window_negate_if(value->negative, window);
    magnitude.exponent = 0;
    wf_window_store(degree, magnitude, value->limb);
    wf_big_trim(value);
}

/* The value is odd or zero. Returns false if a window is too short for it and its sign. */
static bool store_window(int degree, const wf_big *value, uint64_t *words) {
    const int shift = WF_WINDOW_EXPONENT_BITS, top = value->count - 1;
    if (top >= 0 && 64 * top + wf_bit_length(value->limb[top]) + shift >= 128 * degree)
        return false;
    uint64_t shifted[4] = {0}, carry = 0;
    for (int i = 0; i < 2 * degree; i++) {
        const uint64_t limb = i <= top ? value->limb[i] : 0;
        shifted[i] = limb << shift | carry;
        carry = limb >> (64 - shift);
    }
    wf_window window = wf_window_negate_if(value->negative, wf_window_load(degree, shifted));
    window.exponent = value->two - shift;
    wf_window_store(degree, window, words);
    return true;
}

/* A moment that has a block keeps it, or takes one that is half as large again. So the blocks that
 * it has left behind come to no more than twice its own. A block holds whatever a window does. */
static bool store_moment(wf_cells *home, int degree, uint64_t *words, bool is_new, wf_big *value) {
    moment_block *block = is_new ? NULL : block_of(words);
    wf_big_simplify(value, 0);
    if (!block && store_window(degree, value, words)) return true;
    if (!block || block->capacity < value->count) {
        const int capacity = value->count + (block ? value->count / 2 : 0);
        block = take_block(home, sizeof *block + (size_t)capacity * sizeof *block->limb);
        if (!block) return false;
        block->capacity = (int16_t)capacity;
    }
    block->count = (int16_t)value->count;
    block->two = (int16_t)value->two;
    block->negative = value->negative;
    for (int i = 0; i < value->count; i++) block->limb[i] = value->limb[i];
    words[0] = (uint16_t)WF_WINDOW_WIDE;
    for (int i = 1; i < 2 * degree; i++) words[i] = (uintptr_t)block;
    return true;
}

bool wf_add_wide_windows(wf_cells *home, int degree, uint64_t *sum, const uint64_t *a,
                         const uint64_t *b) {
    wf_big total, more;
    load_moment(degree, a, &total);
    load_moment(degree, b, &more);
    wf_big_add(&total, &more);
    return store_moment(home, degree, sum, sum != a && sum != b, &total);
}

/* ---- Whole cells ----------------------------------------------------------------------------- */

uint32_t wf_cell_words(uint32_t fields) {
    uint32_t words = fields & WF_FIELD_INDICES ? 2 : 1;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++)
        if (wf_has_moment(fields, m))
            words += 2 * (uint32_t)wf_moment_degree(m) + wf_owns_specials(fields, m);
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (wf_has_extreme(fields, which)) words += WF_EXTREME_WORDS;
    return words;
}

void wf_cell_load(uint32_t fields, const uint64_t *cell, wf_state *state) {
    const uint32_t wanted = state->header.fields;
    state->count = (int64_t)*cell++;
    state->positions = fields & WF_FIELD_INDICES ? *cell++ : (uint64_t)state->count;
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        if (wf_owns_specials(fields, m)) {
            const int variables = wf_variables_of(m);
            if (wanted & wf_moments_of(variables)) load_specials(*cell, state->special[variables]);
            cell++;
        }
        if (wf_has_moment(wanted, m)) load_moment(wf_moment_degree(m), cell, &state->moment[m]);
        cell += 2 * wf_moment_degree(m);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(fields, which)) continue;
        wf_extreme extreme;
        memcpy(&extreme, cell, sizeof extreme);
        if (wf_has_extreme(wanted, which)) state->extreme[which] = wf_element_of_extreme(&extreme);
        cell += WF_EXTREME_WORDS;
    }
}

bool wf_cell_store(wf_cells *home, uint64_t *cell, bool is_new, const wf_state *state) {
    const uint32_t fields = state->header.fields;
    *cell++ = (uint64_t)state->count;
    if (fields & WF_FIELD_INDICES) *cell++ = state->positions;
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        if (wf_owns_specials(fields, m) &&
            !store_specials(home, cell++, is_new, state->special[wf_variables_of(m)]))
            return false;
        wf_big value;
        wf_big_copy(&value, &state->moment[m]);
        if (!store_moment(home, wf_moment_degree(m), cell, is_new, &value)) return false;
        cell += 2 * wf_moment_degree(m);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(fields, which)) continue;
        const wf_extreme extreme = wf_extreme_of_element(&state->extreme[which]);
        memcpy(cell, &extreme, sizeof extreme);
        cell += WF_EXTREME_WORDS;
    }
    return true;
}

bool wf_cell_of_aggregate(wf_cells *home, uint64_t *cell, wf_state_header header,
                          const wf_aggregate *aggregate, uint64_t positions) {
    wf_state state;
    wf_state_start(&state, header);
    wf_state_add_aggregate(&state, aggregate);
    state.positions = positions;
    return wf_cell_store(home, cell, true, &state);
}

bool wf_cell_of_sum(wf_cells *home, uint64_t *cell, uint64_t count, double high, double low) {
    const double terms[2] = {high, low};
    uint64_t bits[2], parts[2][WF_MAX_CELL_WORDS];
    memcpy(bits, terms, sizeof bits);
    for (int i = 0; i < 2; i++) {
        const wf_element term = wf_element_of_bits(bits[i], 64, 53, true);
        wf_cell_of_element(WF_PART_SUM, parts[i], &term, &term);
    }
    parts[0][WF_CELL_COUNT] = count;
    parts[1][WF_CELL_COUNT] = 0;
    return wf_cell_merge(home, WF_PART_SUM, cell, parts[0], parts[1], true);
}
