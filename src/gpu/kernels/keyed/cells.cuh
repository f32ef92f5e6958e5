/* Adding elements to cells, with atomics, in any order. params.h describes a cell.
 *
 * Every digit is a signed word, so a number that hovers around zero borrows nothing from its upper
 * digits. An atomic addition returns the old word, which tells what has overflowed into the next.
 * The host gives a number two more bits than the sum of its terms' magnitudes needs, so that
 * nothing ever overflows the last. */
#ifndef WF_GPU_KERNELS_KEYED_CELLS_CUH
#define WF_GPU_KERNELS_KEYED_CELLS_CUH

#include "gpu/kernels/keyed/load.cuh"

/* An array of cells. Offsets have 32 bits in shared memory, and 64 in global memory. */
template <typename Offset> struct cells_of {
    int32_t *words;
    Offset count;
};
typedef cells_of<uint32_t> shared_cells;
typedef cells_of<uint64_t> global_cells;

DEVICE global_cells cells_in(const wf_keyed_params *keyed) {
    return global_cells{keyed->cells, keyed->cell_count};
}

template <typename Offset>
DEVICE int32_t *word_of(cells_of<Offset> cells, uint32_t cell, uint32_t word) {
    return cells.words + (word * cells.count + cell);
}

/* The exponent of each moment's first digit, and how many bits from there on a term may have. */
struct window {
    int sum_low, products_low;
    int sum_span, product_span;
};

DEVICE window window_of(const wf_keyed_params *keyed) {
    enum { ANY_SPAN = 1 << 20 };
    const wf_cell_layout *cell = &keyed->cell;
    if (!cell->span) return window{cell->sum_low, cell->products_low, ANY_SPAN, ANY_SPAN};
    const int low = keyed->flags->top - cell->span;
    return window{low, 2 * low, cell->span, 2 * cell->span};
}

/* ---- Digits ---------------------------------------------------------------------------------- */

/* When a term below 2^62 is added to a digit, that keeps the sum's lowest 32 bits, taken as signed.
 * This is the rest, in units of the next digit. Flipping the sign bit adds 2^31. */
DEVICE int64_t carry_of(int64_t term, uint32_t old_digit) {
    return (term + (old_digit ^ 0x80000000u)) >> 32;
}

DEVICE int64_t add_to_digit(int32_t *digit, int64_t term) {
    return carry_of(term, atomicAdd((uint32_t *)digit, (uint32_t)term));
}

template <typename Offset> DEVICE void add_to_digits(int32_t *digit, Offset stride, int64_t term) {
#pragma unroll 1
    for (; term; digit += stride) term = add_to_digit(digit, term);
}

/* A finite value or product: a magnitude of up to 128 bits, whose last bit is at `position` in its
 * moment. */
struct term {
    uint64_t low, high;
    int position;
    bool negative;
};

/* Drops the bits that are below position 0. Returns whether any of them was set. */
template <int LIMBS> DEVICE bool truncate(term *x) {
    int dropped = -x->position;
    uint64_t lost = 0;
    x->position = 0;
    if (dropped >= 32 * LIMBS) {
        x->low = x->high = 0;
        return true;
    }
    if (LIMBS > 2 && dropped >= 64) {
        lost = x->low;
        x->low = x->high;
        x->high = 0;
        dropped -= 64;
    }
    lost |= x->low << (63 - dropped) << 1;
    x->low = x->low >> dropped | x->high << (63 - dropped) << 1;
    x->high >>= dropped;
    return lost;
}

/* Adds a term of so many 32-bit limbs to one more digit than that, from the one where it starts. */
template <int LIMBS, bool SKIPS_ZEROS, typename Offset>
DEVICE void add_limbs(int32_t *digit, Offset stride, term x) {
    const uint32_t limb[] = {
        0, (uint32_t)x.low, (uint32_t)(x.low >> 32), (uint32_t)x.high, (uint32_t)(x.high >> 32), 0};
    int64_t carry = 0;
#pragma unroll
    for (int j = 0; j <= LIMBS; j++, digit += stride) {
        const int64_t piece = __funnelshift_l(limb[j], limb[j + 1], x.position);
        carry += x.negative ? -piece : piece;
        if (!SKIPS_ZEROS || carry) carry = add_to_digit(digit, carry);
    }
    add_to_digits(digit, stride, carry);
}

/* Adds any term to the moment that starts at word `first`. It is within the
 * window if its position is from 0 to `last_position`. */
template <int LIMBS, typename Offset>
DEVICE void add_term(cells_of<Offset> cells, uint32_t cell, uint32_t first, term x,
                     int last_position, const wf_cell_layout *layout) {
    if (!(x.low | x.high)) return;
    if ((uint32_t)x.position > (uint32_t)last_position) {
        const int flag = x.position > 0        ? WF_CELL_EXCEEDED
                         : truncate<LIMBS>(&x) ? WF_CELL_TRUNCATED
                                               : 0;
        if (flag) atomicOr(word_of(cells, cell, layout->flags), flag);
        if (x.position || !(x.low | x.high)) return;
    }
    add_limbs<LIMBS, true>(word_of(cells, cell, first + (uint32_t)x.position / 32), cells.count, x);
}

/* ---- Extremes -------------------------------------------------------------------------------- */

/* A cell keeps the *rank* of each extreme: the better the higher, so that a new cell's zero loses
 * or ties. This gives a key's rank, and a rank's key. */
template <typename Bits> DEVICE Bits flip_rank(Bits bits) {
    return bits ^ ((Bits) ~(Bits)0 >> 1);
}

DEVICE value rank_of(value bits, value_kind kind, int which) {
    return flip_rank((value)key_of(bits, kind, which));
}

template <typename Offset> DEVICE value *ranks_of(cells_of<Offset> cells, uint32_t cell) {
    return (value *)cells.words + 2 * (Offset)cell;
}

DEVICE void raise_rank(uint32_t *kept, uint32_t rank) {
    atomicMax(kept, rank);
}

/* In shared memory a maximum of 64 bits is a loop, so the upper word is looked at first. */
DEVICE void raise_rank(uint64_t *kept, uint64_t rank) {
    if (rank >> 32 >= atomicOr((uint32_t *)kept + 1, 0))
        atomicMax((unsigned long long *)kept, (unsigned long long)rank);
}

/* ---- Fragments ------------------------------------------------------------------------------- */

/* In these, value i goes to cell[i]. In global memory that may be NO_OUTPUT; a table has spare
 * cells for such elements instead, which saves a branch for each. */
template <typename Offset> DEVICE bool is_cell(cells_of<Offset>, uint32_t cell) {
    return sizeof(Offset) == 4 || cell != NO_OUTPUT;
}

/* Notes the NaNs and infinities among the values, or among their products, and makes them zero. */
template <typename Offset>
DEVICE void take_specials(cells_of<Offset> cells, const uint32_t *cell, keyed_fragment *values,
                          const wf_cell_layout *layout) {
    uint32_t specials = 0;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
#pragma unroll
        for (int f = 0; f < FACTORS; f++)
            if (number_at(values, f, i).is_special) specials |= 1u << i;
    if (!specials) return;
#pragma unroll 1
    for (uint32_t left = specials; left; left &= left - 1) {
        const int i = __ffs(left) - 1, last = FACTORS - 1;
        const number x = number_of(item_of(values->factor[0], i), values->kind[0]);
        const number y = IS_DOT ? number_of(item_of(values->factor[last], i), values->kind[last])
                                : decode_integer(1, false, 0);
        const uint32_t own = item_of(cell, i);
        if (!is_cell(cells, own)) continue;
        const int kind = x.is_nan || y.is_nan || !x.magnitude || !y.magnitude ? WF_NAN
                         : x.negative != y.negative                           ? WF_NEGATIVE_INFINITY
                                                    : WF_POSITIVE_INFINITY;
        if (layout->specials)
            add_to_digits(word_of(cells, own, layout->specials + kind * WF_COUNT_DIGITS),
                          cells.count, 1);
        else
            atomicOr(word_of(cells, own, layout->flags), 1 << kind);
    }
    leave_out(values, specials);
}

template <typename Offset>
DEVICE void add_counts(cells_of<Offset> cells, const uint32_t *cell, const wf_cell_layout *layout) {
    if (!layout->count) return;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        if (!is_cell(cells, cell[i])) continue;
        int32_t *count = word_of(cells, cell[i], layout->count);
        /* A table lasts for one launch at most, so one digit holds its counts. */
        if (sizeof(Offset) == 4)
            atomicAdd(count, 1);
        else
            add_to_digits(count, cells.count, 1);
    }
}

template <typename Offset>
DEVICE void add_count_and_extremes(cells_of<Offset> cells, const uint32_t *cell,
                                   const keyed_fragment *values, const wf_cell_layout *layout) {
    add_counts(cells, cell, layout);
    if (!IS_DOT && layout->extreme_words) {
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
#pragma unroll
            for (int which = WF_LEAST; which <= WF_GREATEST; which++)
                if (is_cell(cells, cell[i]))
                    raise_rank(ranks_of(cells, cell[i]) + which,
                               rank_of(values->factor[0][i], values->kind[0], which));
    }
}

/* This overwrites the values. */
template <typename Offset>
DEVICE void add_any_moments(cells_of<Offset> cells, const uint32_t *cell, keyed_fragment *values,
                            const wf_cell_layout *layout, const window *in) {
    enum { LIMBS = VALUE_BITS / 32 };
    const int bits = magnitude_bits(values->kind[0]);
    if (!layout->sum && !layout->products) return;
    take_specials(cells, cell, values, layout);
    if (!IS_DOT && layout->sum) {
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            const number x = number_at(values, 0, i);
            if (is_cell(cells, cell[i]))
                add_term<LIMBS>(cells, cell[i], layout->sum,
                                term{x.magnitude, 0, x.exponent - in->sum_low, x.negative},
                                in->sum_span - bits, layout);
        }
    }
    if (!layout->products) return;
    const int last_position = in->product_span - bits - magnitude_bits(values->kind[FACTORS - 1]);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const number x = number_at(values, 0, i), y = number_at(values, FACTORS - 1, i);
        const term product = {x.magnitude * y.magnitude,
                              LIMBS == 1 ? 0 : __umul64hi(x.magnitude, y.magnitude),
                              x.exponent + y.exponent - in->products_low, x.negative != y.negative};
        if (is_cell(cells, cell[i]))
            add_term<2 * LIMBS>(cells, cell[i], layout->products, product, last_position, layout);
    }
}

DEVICE void add_to_cells(global_cells cells, const uint32_t *cell, keyed_fragment *values,
                         const wf_cell_layout *layout, const window *in) {
    add_count_and_extremes(cells, cell, values, layout);
    add_any_moments(cells, cell, values, layout, in);
}

/* Gives the elements that are left out NO_OUTPUT. */
DEVICE void drop_outputs(keyed_tile *in) {
    if (in->values.included == all_of(TILE_ITEMS)) return;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
        if (!(in->values.included >> i & 1)) in->output[i] = NO_OUTPUT;
}

#endif
