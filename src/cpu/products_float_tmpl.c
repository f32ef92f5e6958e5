/* Squares and dot products of floating elements.
 *
 * One pass measures the operands' spans, which bound the products'. A second, from the cache,
 * slices the products in a window that holds them. The product of two narrower elements is exact
 * in a double; that of two f64 is a rounded double and its error, each with a window of its own. */
#include "cpu/kernels.h"
#include "cpu/product_bins.h"
#include "cpu/screen.h"
#include "cpu/slices.h"

enum {
    /* A slice takes at most 2^51 units from each of 2^10 f64 products. It takes fewer from each of
     * 2^12 narrower ones, which can't round up to the window's top. So its sum is below 2^63. */
    TILE = WF_TILE_BYTES / sizeof(element),
    ROUNDS = ELEMENT_BITS == 64,
    /* Two normal significands multiply to at least 2^104, so rounding clears 52 places or more. */
    ROUNDED_PLACES = ROUNDS ? 52 : 0,
    /* What the type's narrowest and widest spans need. */
    FEWEST_SLICES = (2 * PRECISION - ROUNDED_PLACES - 1) / WF_SLICE_BITS + 1,
    TYPE_SLICES = (2 * (TYPE_TOP - TYPE_BOTTOM) - 1) / WF_SLICE_BITS + 1,
    NEEDS_BINS = (int)TYPE_SLICES > (int)WF_MOST_SLICES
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

/* The products are multiples of 2^bottom, and `kind` and `slices` are constants. */
SPECIALISED void slice_products(job kind, const element *x, const element *y, size_t count,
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

SPECIALISED void slice_for(job kind, const element *x, const element *y, size_t count,
                           wf_window window, wf_aggregate *aggregate) {
    if (FEWEST_SLICES == 1 && window.slices == 1)
        slice_products(kind, x, y, count, window.bottom, 1, aggregate);
    else if (TYPE_SLICES == 2 || window.slices == 2)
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

/* Its bottom is the products' last place. It has no slices if no window will do. */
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

/* Adds whole lines and says so, unless they have a NaN or an infinity. */
static bool add_finite_lines(job kind, const element *x, const element *y, size_t count,
                             wf_aggregate *aggregate) {
    const wf_span x_span = measure_span(x, count);
    const wf_span y_span = kind == DOT ? measure_span(y, count) : x_span;
    if (has_specials(x_span) || has_specials(y_span)) return false;
    if (x_span.top < x_span.bottom || y_span.top < y_span.bottom) return true; /* only zeros */
    const wf_window window = window_for(x_span, y_span);
    if (NEEDS_BINS && !window.slices) {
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
    _Alignas(LINE_BYTES) element finite_x[TILE], finite_y[TILE];
    const size_t left_out = take_special_pairs(x, y, count, finite_x, finite_y, &aggregate->sum);
    add_finite_lines(DOT, finite_x, finite_y, count, aggregate);
    return left_out;
}

__attribute__((noinline)) static void add_special_squares(job kind, const element *data,
                                                          size_t count, wf_aggregate *aggregate) {
    _Alignas(LINE_BYTES) element finite[TILE];
    take_specials(data, count, finite, &aggregate->sum);
    add_finite_lines(kind, finite, finite, count, aggregate);
}

static size_t add_lines(job kind, const element *x, const element *y, size_t count,
                        wf_aggregate *aggregate) {
    if (add_finite_lines(kind, x, y, count, aggregate)) return 0;
    if (kind == DOT) return add_special_pairs(x, y, count, aggregate);
    add_special_squares(kind, x, count, aggregate);
    return 0;
}

static size_t add_tile(job kind, const element *x, const element *y, size_t count,
                       wf_aggregate *aggregate) {
    const size_t rest = count % LINE, in_lines = count - rest;
    const size_t left_out = in_lines ? add_lines(kind, x, y, in_lines, aggregate) : 0;
    if (!rest) return left_out;
    element padded_x[LINE] = {0}, padded_y[LINE] = {0};
    memcpy(padded_x, x + in_lines, rest * sizeof(element));
    memcpy(padded_y, y + in_lines, rest * sizeof(element));
    return left_out + add_lines(kind, padded_x, padded_y, LINE, aggregate);
}

void KERNEL(squares)(const void *data, size_t count, bool with_sum, wf_aggregate *aggregate) {
    add_tile(with_sum ? SQUARES_AND_SUM : SQUARES, data, data, count, aggregate);
}

size_t KERNEL(dot)(const void *x, const void *y, size_t count, wf_aggregate *aggregate) {
    return add_tile(DOT, x, y, count, aggregate);
}
