/* From a cell to its output's results. Its moments become bounded double-doubles, for the rounding
 * test. What fails that is finished exactly, if the cell has lost nothing to its window. */
#ifndef WF_GPU_KERNELS_KEYED_ROUND_CUH
#define WF_GPU_KERNELS_KEYED_ROUND_CUH

#include "gpu/kernels/keyed/cells.cuh"
#include "gpu/kernels/keyed/results.cuh"

/* Other blocks of this launch may have written it. */
DEVICE int32_t read_word(const wf_keyed_params *keyed, uint32_t cell, uint32_t word) {
    return __ldcg(word_of(cells_in(keyed), cell, word));
}

DEVICE int64_t read_count(const wf_keyed_params *keyed, uint32_t cell, uint32_t first) {
    if (!first) return 0;
    return read_word(keyed, cell, first) + read_word(keyed, cell, first + 1) * ((int64_t)1 << 32);
}

/* ---- With bounds ----------------------------------------------------------------------------- */

/* A whole number times a power of two, rounded each way. A result that overflows is unbounded. */
DEVICE interval times_power_of_two(double whole, int exponent) {
    if (exponent >= -1022) {
        const double exact =
            whole * power_of_two(min(exponent, 1023)) * (exponent > 1023 ? 0x1p1023 : 1);
        return interval{exact, exact};
    }
    /* Where the exponent is cut off here, both values are below the least double. */
    const double part = whole * power_of_two(max(exponent + 512, -1022));
    return interval{__fma_rd(part, 0x1p-512, 0), __fma_ru(part, 0x1p-512, 0)};
}

/* Sums a moment's digits, from the top. Its first nonzero one decides whether the moments are
 * scaled, unless *is_known. Each of `truncated` terms may have lost up to a unit of the last. */
DEVICE wf_dd read_moment(moments *mine, bool *is_known, const wf_keyed_params *keyed, uint32_t cell,
                         uint32_t first, uint32_t digits, int low, int degree, double truncated) {
    enum { AT_ONCE = 10, HUGE_EXPONENT = 416, SCALE_EXPONENT = 576 };
    wf_dd sum = {};
#pragma unroll 1
    for (int top = (int)digits - 1; top >= 0; top -= AT_ONCE) {
        int32_t digit[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            digit[i] = top >= i ? read_word(keyed, cell, first + top - i) : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (!digit[i]) continue;
            const int exponent = low + WF_DIGIT_BITS * (top - i);
            if (!*is_known) mine->is_scaled = MAY_SCALE && exponent > degree * HUGE_EXPONENT;
            *is_known = true;
            const interval part = times_power_of_two(
                digit[i], exponent - (mine->is_scaled ? degree * SCALE_EXPONENT : 0));
            if (part.low == part.high)
                wf_dd_add_term(&sum, part.low);
            else
                wf_dd_add_to_tail(&sum, part.low, part.high);
        }
    }
    if (truncated == 0) return sum;
    *is_known = true;
    const double lost =
        times_power_of_two(truncated, low - (mine->is_scaled ? degree * SCALE_EXPONENT : 0)).high;
    wf_dd_add_to_tail(&sum, -lost, lost);
    return sum;
}

DEVICE moments read_moments(const wf_keyed_params *keyed, uint32_t cell, uint32_t flags,
                            const window *in) {
    const wf_cell_layout *layout = &keyed->cell;
    moments mine = {};
    mine.count = read_count(keyed, cell, layout->count);
    mine.specials = flags & (WF_CELL_TRUNCATED - 1);
    const double truncated =
        flags & WF_CELL_TRUNCATED ? (double)(layout->count ? mine.count : keyed->length) : 0;
    /* The products come first, since huge values may cancel in the sum. */
    bool is_known = false;
#pragma unroll 1
    for (int degree = 2; degree; degree--) {
        const bool is_sum = degree == 1;
        const uint32_t first = is_sum ? layout->sum : layout->products;
        if (!first) continue;
        const wf_dd moment =
            flags & WF_CELL_EXCEEDED || mine.specials
                ? wf_dd_unbounded()
                : read_moment(&mine, &is_known, keyed, cell, first,
                              is_sum ? layout->sum_digits : layout->product_digits,
                              is_sum ? in->sum_low : in->products_low, degree, truncated);
        mine.sum = is_sum ? moment : mine.sum;
        mine.products = is_sum ? mine.products : moment;
    }
    return mine;
}

/* As the key of a generic kernel's value, whichever kernel has kept it. The cell has elements. */
DEVICE wf_key_index read_extreme(const wf_keyed_params *keyed, uint32_t cell, int which) {
    const uint64_t at = 2 * (uint64_t)cell + which;
    const uint64_t index = keyed->positions ? ~keyed->positions[at] * keyed->index_stride : 0;
    if (keyed->cell.extreme_words == 2)
        return wf_key_index{(int64_t)flip_rank(((const uint64_t *)keyed->cells)[at]), index};
    const uint32_t key = flip_rank(((const uint32_t *)keyed->cells)[at]);
    const uint32_t in_order = which == WF_LEAST ? key : ~key;
    const wf_format format = keyed->value_format;
    const double best = format.precision
                            ? __uint_as_float(in_order ^ (uint32_t)((int32_t)in_order >> 31) >> 1)
                        : format.is_signed ? (double)(int32_t)in_order
                                           : (double)(in_order ^ 0x80000000u);
    return wf_key_index{key_of((value)wf_bits_of(best), FLOATING, which), index};
}

/* ---- Exactly --------------------------------------------------------------------------------- */

/* `position` is that of the cell's first digit in the aggregate's number, which was zero. */
DEVICE void copy_digits(int64_t *to, int position, const wf_keyed_params *keyed, uint32_t cell,
                        uint32_t first, uint32_t digits) {
#pragma unroll 4
    for (uint32_t i = 0; i < digits; i++)
        to[position / WF_DIGIT_BITS + i] =
            read_word(keyed, cell, first + i) * ((int64_t)1 << position % WF_DIGIT_BITS);
}

/* Fills in the count and the moments of an aggregate that is all zeros. Unless the cell counts its
 * special values, each kind that it has seen counts once. */
DEVICE void copy_moments(wf_aggregate *to, const wf_keyed_params *keyed, uint32_t cell) {
    const wf_cell_layout *layout = &keyed->cell;
    const window in = window_of(keyed);
    to->count = read_count(keyed, cell, layout->count);
#pragma unroll 1
    for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++)
        to->sum.special[kind] =
            layout->specials ? read_count(keyed, cell, layout->specials + kind * WF_COUNT_DIGITS)
                             : read_word(keyed, cell, layout->flags) >> kind & 1;
    copy_digits(to->sum.digit, in.sum_low - WF_SUM_LOW_EXPONENT, keyed, cell, layout->sum,
                layout->sum_digits);
    copy_digits(to->product, in.products_low - WF_PRODUCT_LOW_EXPONENT, keyed, cell,
                layout->products, layout->product_digits);
}

/* A special value never comes here, since it decides its result. */
DEVICE void add_exactly(wf_superaccumulator *sum, double x) {
    const number parts = decode_double(wf_bits_of(x));
    const int64_t magnitude = (int64_t)parts.magnitude;
    wf_superaccumulator_add(sum, parts.negative ? -magnitude : magnitude, parts.exponent);
}

struct exact_room {
    wf_aggregate aggregate;
    wf_finish_scratch scratch;
};

DEVICE_OUTLINED void finish_cell_exactly(exact_room *room, const wf_group_params *params,
                                         const wf_keyed_params *keyed, uint32_t cell,
                                         uint32_t output, uint32_t undecided) {
#pragma unroll 1
    for (; undecided; undecided &= undecided - 1) {
        const wf_kernel_output *wanted = &params->output[__ffs(undecided) - 1];
        void *result = result_of(wanted, output);
#pragma unroll 8
        for (int i = 0; i < WF_WHOLE_AGGREGATE_WORDS; i++) ((int64_t *)&room->aggregate)[i] = 0;
        copy_moments(&room->aggregate, keyed, cell);
        if (keyed->adds_to_results) {
            const wf_format format = wanted->spec.format;
            const wf_dd old = old_result(load_integer(result, format.bytes), format);
            add_exactly(&room->aggregate.sum, old.head);
            add_exactly(&room->aggregate.sum, old.low);
        }
        finish_exactly(&room->aggregate, &room->scratch, &wanted->spec, result, &params->errors);
    }
}

/* ---- Either ---------------------------------------------------------------------------------- */

/* Every lane takes part, with a cell of its own or NO_OUTPUT. Returns whether its output must be
 * redone. An aggregate is too large for each lane to have one, so they take turns at their warp's.
 */
DEVICE bool round_cell(const wf_group_params *params, const wf_keyed_params *keyed, uint32_t cell,
                       uint32_t output) {
    __shared__ exact_room rooms[WF_KEYED_THREADS / WF_WARP];
    uint32_t undecided = 0, flags = 0;
    if (cell != NO_OUTPUT) {
        const window in = window_of(keyed);
        state mine = start_state(params);
        flags = read_word(keyed, cell, keyed->cell.flags);
        mine.sums = read_moments(keyed, cell, flags, &in);
#pragma unroll
        for (int which = 0; which < EXTREMES; which++)
            if (keyed->cell.extreme_words && mine.sums.count)
                mine.best[which] = read_extreme(keyed, cell, which);
        undecided = try_results(&mine, params, keyed, output);
    }
    const bool is_exact = flags < WF_CELL_TRUNCATED;
#pragma unroll 1
    for (uint32_t waiting = __ballot_sync(ALL_LANES, undecided && is_exact); waiting;
         waiting &= waiting - 1) {
        if ((int)lane_index() == __ffs(waiting) - 1)
            finish_cell_exactly(&rooms[warp_index()], params, keyed, cell, output, undecided);
        __syncwarp();
    }
    return undecided && !is_exact;
}

#endif
