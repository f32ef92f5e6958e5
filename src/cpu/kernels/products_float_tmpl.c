/* Exact sums of squares, and dot products, of floating elements.
 *
 * One pass measures the operands' spans, which bound the products'. A second, from the cache,
 * slices the products in a window that holds them. The product of two narrower elements is exact
 * in a double; that of two f64 is a rounded double and its error, each with a window of its own. */
#include "cpu/kernels/floating.h"
#include "cpu/kernels/kernels.h"

typedef enum product_kind { DOT, SQUARES, SQUARES_AND_SUM } product_kind;

/* ---- Bins ------------------------------------------------------------------------------------ */

/* These take products that are too far apart, too large or too small for any window. The
 * significands are multiplied as integers, and summed in a counter for every few exponents. */
enum {
    /* A product below 2^106 moves up by at most 7 places, so a tile's 2^12 sum below 2^125. */
    PLACES_PER_BIN = 8,
    SUM_BINS = BINS / PLACES_PER_BIN,
    PRODUCT_BINS = 2 * SUM_BINS,
    BINS_PER_DIGIT = WF_DIGIT_BITS / PLACES_PER_BIN
};

static inline void add_to_bin(__int128 *bins, size_t place, int64_t significand, int64_t factor) {
    const int64_t moved = (int64_t)((uint64_t)significand << place % PLACES_PER_BIN);
    bins[place / PLACES_PER_BIN] += (__int128)moved * factor;
}

/* The first bin counts units of 2^position. Each passes all but its own places on to the next. */
static void add_bins_to_digits(const __int128 *bins, int count, int64_t *digit, int position) {
    __int128 carry = 0;
    for (int first = 0; first < count; first += BINS_PER_DIGIT, position += WF_DIGIT_BITS) {
        int64_t word = 0;
        UNROLLED for (int i = 0; i < BINS_PER_DIGIT; i++) {
            carry += bins[first + i];
            word |= (int64_t)(carry & ((1 << PLACES_PER_BIN) - 1)) << i * PLACES_PER_BIN;
            carry >>= PLACES_PER_BIN;
        }
        wf_digits_add(digit, word, position);
    }
    wf_digits_add_wide(digit, carry, position);
}

/* The elements are finite, and `count` is a multiple of LINE. */
__attribute__((noinline)) static void add_products_by_bins(product_kind kind, const element *x,
                                                           const element *y, size_t count,
                                                           wf_aggregate *aggregate) {
    __int128 products[PRODUCT_BINS] = {0}, sums[SUM_BINS] = {0};
    unpacked_elements of_x, of_y;
    const unpacked_elements *second = kind == DOT ? &of_y : &of_x;
    for (size_t done = 0; done < count; done += UNPACKED) {
        const size_t length = unpack(x + done, count - done, &of_x);
        if (kind == DOT) unpack(y + done, length, &of_y);
        for (size_t i = 0; i < length; i++) {
            prefetch(x + done + i, WF_TILE_BYTES);
            add_to_bin(products, (size_t)of_x.place[i] + second->place[i], of_x.significand[i],
                       second->significand[i]);
            if (kind == SQUARES_AND_SUM) add_to_bin(sums, of_x.place[i], of_x.significand[i], 1);
            if (kind == DOT) prefetch(y + done + i, WF_TILE_BYTES);
        }
    }
    add_bins_to_digits(products, PRODUCT_BINS, aggregate->product,
                       2 * TYPE_BOTTOM - WF_PRODUCT_LOW_EXPONENT);
    if (kind == SQUARES_AND_SUM)
        add_bins_to_digits(sums, SUM_BINS, aggregate->sum.digit, TYPE_BOTTOM - WF_SUM_LOW_EXPONENT);
}

/* ---- Slices ---------------------------------------------------------------------------------- */

enum {
    /* A slice takes at most 2^51 units from each of 2^10 f64 products. It takes fewer from each of
     * 2^12 narrower ones, which can't round up to the window's top. So its sum is below 2^63. */
    PRODUCT_TILE = WF_TILE_BYTES / sizeof(element),
    ROUNDS = ELEMENT_BITS == 64,
    /* Two normal significands multiply to at least 2^104, so rounding clears 52 places or more. */
    ROUNDED_PLACES = ROUNDS ? 52 : 0,
    /* What the type's narrowest and widest spans need. */
    FEWEST_SLICES = (2 * PRECISION - ROUNDED_PLACES - 1) / WF_SLICE_BITS + 1,
    PRODUCT_SLICES = (2 * (TYPE_TOP - TYPE_BOTTOM) - 1) / WF_SLICE_BITS + 1,
    PRODUCTS_NEED_BINS = (int)PRODUCT_SLICES > (int)WF_MOST_SLICES
};

/* Rounds to 26 bits, which leaves a rest of 26 bits. */
static inline vector_f64 upper_half(vector_f64 value) {
    return (vector_f64)(((vector_u64)value + (1 << 26)) >> 27 << 27);
}

/* x * y - rounded. Without a fused multiply-add, it is Dekker's sum of four exact products. */
SPECIALISED vector_f64 product_error(vector_f64 x, vector_f64 y, vector_f64 rounded) {
    if (HAS_FMA) return vector_multiply_add(x, y, -rounded);
    const vector_f64 x_upper = upper_half(x), x_lower = x - x_upper;
    const vector_f64 y_upper = upper_half(y), y_lower = y - y_upper;
    return x_upper * y_upper - rounded + x_upper * y_lower + x_lower * y_upper + x_lower * y_lower;
}

/* Adds products that are multiples of 2^bottom. `kind` and `slices` are constants. */
SPECIALISED void slice_products(product_kind kind, const element *x, const element *y, size_t count,
                                int bottom, int slices, wf_aggregate *aggregate) {
    /* An error is below 2^-53 of the products' top, so as many slices hold it. The elements' span
     * is half of the squares'. */
    const int places = slices * WF_SLICE_BITS + ROUNDED_PLACES;
    const wf_window product_window = {bottom + ROUNDED_PLACES, slices},
                    error_window = {bottom, slices},
                    sum_window = {bottom / 2, (places / 2 - 1) / WF_SLICE_BITS + 1};
    slicer products, errors, sum;
    slicer_start(&products, product_window);
    slicer_start(&errors, error_window);
    slicer_start(&sum, sum_window);
    for (size_t line = 0; line < count; line += LINE) {
        prefetch(x + line, WF_TILE_BYTES);
        if (kind == DOT) prefetch(y + line, WF_TILE_BYTES);
        IN_PAIRS for (size_t i = 0; i < LINE; i += F64_LANES) {
            const vector_f64 a = vector_widen(x + line + i);
            const vector_f64 b = kind == DOT ? vector_widen(y + line + i) : a;
            if (kind == SQUARES_AND_SUM) slicer_add(&sum, sum_window.slices, a);
            if (ROUNDS) {
                slicer_add(&products, slices, a * b);
                slicer_add(&errors, slices, product_error(a, b, a * b));
            } else {
                slicer_add_product(&products, slices, a, b);
            }
        }
    }
    slicer_finish(&products, product_window, count, aggregate->product, WF_PRODUCT_LOW_EXPONENT);
    if (ROUNDS)
        slicer_finish(&errors, error_window, count, aggregate->product, WF_PRODUCT_LOW_EXPONENT);
    if (kind == SQUARES_AND_SUM)
        slicer_finish(&sum, sum_window, count, aggregate->sum.digit, WF_SUM_LOW_EXPONENT);
}

SPECIALISED void slice_for(product_kind kind, const element *x, const element *y, size_t count,
                           wf_window window, wf_aggregate *aggregate) {
    if (FEWEST_SLICES == 1 && window.slices == 1)
        slice_products(kind, x, y, count, window.bottom, 1, aggregate);
    else if (PRODUCT_SLICES == 2 || window.slices == 2)
        slice_products(kind, x, y, count, window.bottom, 2, aggregate);
    else if (window.slices == 3)
        slice_products(kind, x, y, count, window.bottom, 3, aggregate);
    else
        slice_products(kind, x, y, count, window.bottom, WF_MOST_SLICES, aggregate);
}

/* Whether an f64 operand is normal, as ROUNDED_PLACES assumes, and upper_half leaves it finite. */
static bool is_ordinary(wf_span span) {
    return span.bottom > TYPE_BOTTOM && span.top < TYPE_TOP;
}

/* The window for the products of two spans. Its bottom is the products' last place. It has no
 * slices if no window will do. */
static wf_window window_for(wf_span x, wf_span y) {
    const int bottom = x.bottom + y.bottom, width = x.top + y.top - bottom - ROUNDED_PLACES;
    const int needed = (width - 1) / WF_SLICE_BITS + 1;
    const int slices = needed > 3 ? WF_MOST_SLICES : needed; /* four are not worth their code */
    const bool in_range = bottom >= WF_LOWEST_BOTTOM &&
                          bottom + ROUNDED_PLACES + slices * WF_SLICE_BITS <= WF_HIGHEST_TOP;
    const bool is_safe = in_range && is_ordinary(x) && is_ordinary(y);
    const bool fits = needed <= WF_MOST_SLICES && (is_safe || !ROUNDS);
    return (wf_window){bottom, fits ? slices : 0};
}

/* ---- Choosing the way for each tile ---------------------------------------------------------- */

/* Adds whole cache lines and returns true, unless they have a NaN or an infinity. */
static bool add_finite_lines(product_kind kind, const element *x, const element *y, size_t count,
                             wf_aggregate *aggregate) {
    const wf_span x_span = measure_span(x, count);
    const wf_span y_span = kind == DOT ? measure_span(y, count) : x_span;
    if (has_specials(x_span) || has_specials(y_span)) return false;
    if (x_span.top < x_span.bottom || y_span.top < y_span.bottom) return true; /* only zeros */
    const wf_window window = window_for(x_span, y_span);
    if (PRODUCTS_NEED_BINS && !window.slices) {
        add_products_by_bins(kind, x, y, count, aggregate);
    } else if (kind == DOT) {
        slice_for(DOT, x, y, count, window, aggregate);
    } else if (kind == SQUARES) {
        slice_for(SQUARES, x, y, count, window, aggregate);
    } else {
        slice_for(SQUARES_AND_SUM, x, y, count, window, aggregate);
    }
    return true;
}

/* Copies the pairs, with zeros for those that aren't finite. Returns how many held a NaN, and
 * counts the products of the others. */
static size_t take_special_pairs(const element *x, const element *y, size_t count,
                                 element *finite_x, element *finite_y, wf_superaccumulator *total) {
    const signed_bits infinity = INFINITY_BITS;
    /* A true comparison is -1. */
    vector_signed nans = {0}, invalids = {0}, ups = {0}, downs = {0};
    for (size_t i = 0; i < count; i += LANES) {
        const vector_signed a = (vector_signed)vector_load(x + i), a_size = a & MAGNITUDE_BITS;
        const vector_signed b = (vector_signed)vector_load(y + i), b_size = b & MAGNITUDE_BITS;
        const vector_signed keep = (a_size < infinity) & (b_size < infinity);
        const vector_signed nan = (a_size > infinity) | (b_size > infinity);
        const vector_signed infinite = ~(keep | nan), zero = (a_size == 0) | (b_size == 0);
        const vector_signed negative = (a ^ b) < 0, kept_a = a & keep, kept_b = b & keep;
        memcpy(finite_x + i, &kept_a, sizeof kept_a);
        memcpy(finite_y + i, &kept_b, sizeof kept_b);
        nans -= nan;
        invalids -= infinite & zero;
        ups -= infinite & ~zero & ~negative;
        downs -= infinite & ~zero & negative;
    }
    size_t left_out = 0;
    for (int i = 0; i < LANES; i++) {
        left_out += (size_t)nans[i];
        total->special[WF_NAN] += invalids[i];
        total->special[WF_POSITIVE_INFINITY] += ups[i];
        total->special[WF_NEGATIVE_INFINITY] += downs[i];
    }
    return left_out;
}

/* Neither is inlined, so that only the data that needs the copies pays for their stack. */
__attribute__((noinline)) static size_t add_special_pairs(const element *x, const element *y,
                                                          size_t count, wf_aggregate *aggregate) {
    _Alignas(LINE_BYTES) element finite_x[PRODUCT_TILE], finite_y[PRODUCT_TILE];
    const size_t left_out = take_special_pairs(x, y, count, finite_x, finite_y, &aggregate->sum);
    add_finite_lines(DOT, finite_x, finite_y, count, aggregate);
    return left_out;
}

__attribute__((noinline)) static void add_special_squares(product_kind kind, const element *data,
                                                          size_t count, wf_aggregate *aggregate) {
    _Alignas(LINE_BYTES) element finite[PRODUCT_TILE];
    take_specials(data, count, finite, &aggregate->sum);
    add_finite_lines(kind, finite, finite, count, aggregate);
}

static size_t add_product_lines(product_kind kind, const element *x, const element *y, size_t count,
                                wf_aggregate *aggregate) {
    if (add_finite_lines(kind, x, y, count, aggregate)) return 0;
    if (kind == DOT) return add_special_pairs(x, y, count, aggregate);
    add_special_squares(kind, x, count, aggregate);
    return 0;
}

static size_t add_product_tile(product_kind kind, const element *x, const element *y, size_t count,
                               wf_aggregate *aggregate) {
    const size_t rest = count % LINE, in_lines = count - rest;
    const size_t left_out = in_lines ? add_product_lines(kind, x, y, in_lines, aggregate) : 0;
    if (!rest) return left_out;
    element padded_x[LINE] = {0}, padded_y[LINE] = {0};
    memcpy(padded_x, x + in_lines, rest * sizeof(element));
    memcpy(padded_y, y + in_lines, rest * sizeof(element));
    return left_out + add_product_lines(kind, padded_x, padded_y, LINE, aggregate);
}

void KERNEL(squares)(const void *data, size_t count, bool with_sum, wf_aggregate *aggregate) {
    add_product_tile(with_sum ? SQUARES_AND_SUM : SQUARES, data, data, count, aggregate);
}

size_t KERNEL(dot)(const void *x, const void *y, size_t count, wf_aggregate *aggregate) {
    return add_product_tile(DOT, x, y, count, aggregate);
}
