/* A cell is one output's state in a few words, which can be changed in place.
 *
 * It has the count, the positions if indices are kept, the moments with their special counts, and
 * the extremes, in the order of a record. All zeros is the empty state. Ordinary data fits:
 *
 *   - A moment is a window of 2 words (a sum) or 4 (a sum of products). Its lowest 16 bits are an
 *     exponent. With those cleared it is a two's complement integer, in units of 2^exponent. That
 *     leaves 58 bits beyond an f64's own, or 133 beyond a product's, for the spread of the terms'
 *     exponents and for their number.
 *   - The three special counts share a word.
 *
 * A field that outgrows its words is widened, on its own: it moves to a block in the arena of its
 * array of cells, and the words point to that. So a sum takes 32 bytes, and every statistic 120.
 *
 * The functions that run for each element are inline, so that a loop which passes constant fields
 * keeps only their code. */
#ifndef WF_STATE_CELLS_H
#define WF_STATE_CELLS_H

#include <stdatomic.h>
#include <string.h>

#include "state/state.h"

#define WF_CELL_INLINE static inline __attribute__((always_inline))

enum {
    WF_CELL_COUNT,
    WF_CELL_POSITIONS,
    WF_EXTREME_WORDS = sizeof(wf_extreme) / sizeof(uint64_t),
    WF_MAX_CELL_WORDS = 2 + WF_VARIABLE_SETS + 4 * WF_MOMENTS + 2 * WF_EXTREME_WORDS,
    /* Each is twice the size of the one before, so this many exceed any memory. */
    WF_ARENA_CHUNKS = 48
};

/* An array of cells. Threads may change different cells of it at once. */
typedef struct wf_cells {
    uint64_t *words;
    uint64_t capacity; /* of `words` */
    /* NULL, or where the saved records of each range of outputs start, and where the last end. A
     * caller asks for the size and then saves, and this spares measuring them twice. */
    _Atomic(uint64_t *) record_offsets;
    _Atomic uint64_t arena_used;
    _Atomic(char *) arena[WF_ARENA_CHUNKS];
} wf_cells;

/* An array with that many words, which are zero only if `is_zeroed`; NULL if memory runs out. It
 * takes over the memory of `recycled`, which may be NULL. */
wf_cells *wf_cells_create(wf_cells *recycled, uint64_t words, bool is_zeroed);
/* NULL is allowed. */
void wf_cells_destroy(wf_cells *cells);
/* Drops what was known of the cells as they are. */
void wf_cells_will_change(wf_cells *cells);
/* Makes sure that blocks of this many bytes in all can be taken from the arena without failure. */
bool wf_cells_reserve(wf_cells *cells, uint64_t bytes);

uint32_t wf_cell_words(uint32_t fields);

/* Reads a cell into a state that has been started, and has some or all of the cell's fields. */
void wf_cell_load(uint32_t fields, const uint64_t *cell, wf_state *state);

/* The functions that write a cell of the array `home` return false if memory runs out. */

/* Stores a state that is not decimal. Unless the cell is new, it keeps any blocks that it has. */
bool wf_cell_store(wf_cells *home, uint64_t *cell, bool is_new, const wf_state *state);

/* These write a new cell: from what a back end gave, or from a finite sum that is exactly high +
 * low, where the sum is the only field. */
bool wf_cell_of_aggregate(wf_cells *home, uint64_t *cell, wf_state_header header,
                          const wf_aggregate *aggregate, uint64_t positions);
bool wf_cell_of_sum(wf_cells *home, uint64_t *cell, uint64_t count, double high, double low);

/* ---- Single fields --------------------------------------------------------------------------- */

enum {
    WF_WINDOW_EXPONENT_BITS = 16,
    WF_WINDOW_WIDE = INT16_MIN, /* in place of an exponent: the second word points to a block */
    /* Each special count has 20 bits, and one above them that shows an overflow. Below them all is
     * a bit that makes the rest of the word a pointer. */
    WF_SPECIAL_BITS = 21,
    WF_SPECIALS_WIDE = 1
};
#define WF_SPECIALS_OVERFLOW                                                                       \
    (UINT64_C(1) << WF_SPECIAL_BITS | UINT64_C(1) << 2 * WF_SPECIAL_BITS |                         \
     UINT64_C(1) << 3 * WF_SPECIAL_BITS)

/* These add fields that are wide, or whose sum is. `sum` is one of the two, or else new. */
bool wf_add_wide_specials(wf_cells *home, uint64_t *sum, const uint64_t *a, const uint64_t *b);
bool wf_add_wide_windows(wf_cells *home, int degree, uint64_t *sum, const uint64_t *a,
                         const uint64_t *b);

/* A window's integer. `high` is its top two words, and only degree 2 has the others, in `low`. */
typedef struct wf_window {
    __int128 high;
    wf_u128 low;
    int exponent;
} wf_window;

WF_CELL_INLINE wf_window wf_window_load(int degree, const uint64_t *words) {
    const wf_u128 first = (wf_u128)words[1] << 64 | (words[0] & ~(uint64_t)UINT16_MAX);
    const int exponent = (int16_t)words[0];
    if (degree == 1) return (wf_window){(__int128)first, 0, exponent};
    return (wf_window){(__int128)((wf_u128)words[3] << 64 | words[2]), first, exponent};
}

WF_CELL_INLINE void wf_window_store(int degree, wf_window window, uint64_t *words) {
    const wf_u128 first = degree == 1 ? (wf_u128)window.high : window.low;
    words[0] = (uint64_t)first | (uint16_t)window.exponent;
    words[1] = (uint64_t)(first >> 64);
    if (degree == 1) return;
    words[2] = (uint64_t)window.high;
    words[3] = (uint64_t)((wf_u128)window.high >> 64);
}

/* Without a branch, since the signs of data are as good as random. */
WF_CELL_INLINE wf_window wf_window_negate_if(bool negates, wf_window window) {
    const wf_u128 flip = (wf_u128)(-(__int128)negates);
    window.high = (__int128)(((wf_u128)window.high ^ flip) + (negates & !window.low));
    window.low = (window.low ^ flip) - flip;
    return window;
}

/* Re-expresses a window with an exponent that is no higher. Returns false if it doesn't fit. */
WF_CELL_INLINE bool wf_window_lower(wf_window *window, int exponent) {
    const int shift = window->exponent - exponent;
    if (shift > 127) return false;
    const __int128 high = window->high;
    window->high = (__int128)((wf_u128)high << shift | window->low >> 1 >> (127 - shift));
    window->low <<= shift;
    return window->high >> shift == high;
}

WF_CELL_INLINE bool wf_add_windows(wf_cells *home, int degree, uint64_t *sum, const uint64_t *a,
                                   const uint64_t *b) {
    wf_window x = wf_window_load(degree, a), y = wf_window_load(degree, b), total;
    if (x.exponent != WF_WINDOW_WIDE && y.exponent != WF_WINDOW_WIDE) {
        if (!x.high && !x.low) x.exponent = y.exponent;
        if (!y.high && !y.low) y.exponent = x.exponent;
        total.exponent = x.exponent < y.exponent ? x.exponent : y.exponent;
        if (wf_window_lower(&x, total.exponent) && wf_window_lower(&y, total.exponent)) {
            const bool carry = __builtin_add_overflow(x.low, y.low, &total.low);
            if (!__builtin_add_overflow(x.high, y.high, &total.high) &&
                !__builtin_add_overflow(total.high, (__int128)carry, &total.high)) {
                wf_window_store(degree, total, sum);
                return true;
            }
        }
    }
    return wf_add_wide_windows(home, degree, sum, a, b);
}

/* Writes the window of one element's, or one pair's, term in a moment. */
WF_CELL_INLINE void wf_window_of_term(wf_moment m, const wf_element *x, const wf_element *y,
                                      uint64_t *words) {
    /* A special value's magnitude is 0, and so is its term. */
    const wf_element *a = wf_power_of_x(m) ? x : y, *b = wf_power_of_y(m) ? y : x;
    const int degree = wf_moment_degree(m), shift = WF_WINDOW_EXPONENT_BITS;
    const wf_u128 first = (uint64_t)a->magnitude, product = first * (uint64_t)b->magnitude;
    const wf_window sum = {(__int128)(first << shift), 0, a->two - shift};
    const wf_window products = {(__int128)(product >> (128 - shift)), product << shift,
                                a->two + b->two - shift};
    const bool negative = degree == 1 ? a->negative : a->negative != b->negative;
    wf_window_store(degree, wf_window_negate_if(negative, degree == 1 ? sum : products), words);
}

/* ---- Whole cells ----------------------------------------------------------------------------- */

/* Whether any of its fields is in a block. */
WF_CELL_INLINE bool wf_cell_is_wide(uint32_t fields, const uint64_t *cell) {
    bool is_wide = false;
    cell += fields & WF_FIELD_INDICES ? 2 : 1;
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        if (wf_owns_specials(fields, m)) is_wide |= *cell++ & WF_SPECIALS_WIDE;
        is_wide |= (int16_t)*cell == WF_WINDOW_WIDE;
        cell += 2 * wf_moment_degree(m);
    }
    return is_wide;
}

/* Makes the cell of one element of an array, or of a pair; for a single one, y is x. It is never
 * wide, and has no positions. */
WF_CELL_INLINE void wf_cell_of_element(uint32_t fields, uint64_t *cell, const wf_element *x,
                                       const wf_element *y) {
    *cell++ = 1;
    if (fields & WF_FIELD_INDICES) *cell++ = 0;
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        if (wf_owns_specials(fields, m)) {
            const int special = wf_special_of(wf_variables_of(m), x, y);
            *cell++ = special == WF_NOT_SPECIAL ? 0 : UINT64_C(2) << WF_SPECIAL_BITS * special;
        }
        wf_window_of_term(m, x, y, cell);
        cell += 2 * wf_moment_degree(m);
    }
    if (!(fields & WF_FIELD_EXTREMES)) return;
    const wf_extreme extreme = wf_extreme_of_element(x);
    memcpy(cell, &extreme, sizeof extreme);
    if ((fields & WF_FIELD_EXTREMES) == WF_FIELD_EXTREMES)
        memcpy(cell + WF_EXTREME_WORDS, &extreme, sizeof extreme);
}

/* As wf_state_combine does for a merge, whose counts and positions fit. `merged` is one of the two,
 * or else new. Unless they are placed, the second's indices go on from the first's. */
WF_CELL_INLINE bool wf_cell_merge(wf_cells *home, uint32_t fields, uint64_t *merged,
                                  const uint64_t *a, const uint64_t *b, bool is_placed) {
    uint64_t shift = 0;
    int at = WF_CELL_COUNT + 1;
    if (fields & WF_FIELD_INDICES) {
        shift = is_placed ? 0 : a[at];
        const uint64_t end = shift + wf_span_of(b[at], b[WF_CELL_COUNT], is_placed);
        merged[at] = end > a[at] ? end : a[at];
        at++;
    }
    merged[WF_CELL_COUNT] = a[WF_CELL_COUNT] + b[WF_CELL_COUNT];
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        if (wf_owns_specials(fields, m)) {
            const uint64_t sum = a[at] + b[at];
            if (!((a[at] | b[at]) & WF_SPECIALS_WIDE) && !(sum & WF_SPECIALS_OVERFLOW))
                merged[at] = sum;
            else if (!wf_add_wide_specials(home, merged + at, a + at, b + at))
                return false;
            at++;
        }
        if (!wf_add_windows(home, wf_moment_degree(m), merged + at, a + at, b + at)) return false;
        at += 2 * wf_moment_degree(m);
    }
#pragma GCC unroll 2
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(fields, which)) continue;
        wf_extreme kept, other;
        memcpy(&kept, a + at, sizeof kept);
        memcpy(&other, b + at, sizeof other);
        other.index += shift;
        wf_extreme_merge(&kept, &other, which);
        memcpy(merged + at, &kept, sizeof kept);
        at += WF_EXTREME_WORDS;
    }
    return true;
}

#endif
