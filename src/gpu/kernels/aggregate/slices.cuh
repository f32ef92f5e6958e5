/* Exact sums and products in plain doubles, for values whose exponents lie in a narrow window below
 * 2^top. Each quantity is cut into slices, short enough that adding 2^7 of them loses nothing. A
 * slice is cut off by adding to an *anchor*: a large constant, whose last place is the slice's.
 *
 * The forms for 64-bit and for 32-bit values define the same names. */
#ifndef WF_GPU_KERNELS_AGGREGATE_SLICES_CUH
#define WF_GPU_KERNELS_AGGREGATE_SLICES_CUH

#include "gpu/kernels/common/fragment.cuh"

#if VALUE_BITS == 64

/* The values are doubles that are multiples of 2^(top - 71) and below 2^top.
 *
 * A value is cut into three pieces with units 2^(top - 23), 2^(top - 47) and 2^(top - 71), by
 * adding it to running sums that an anchor holds at those units. No piece exceeds 2^23 of its unit,
 * so a product of two is exact, and 2^7 such products sum within 53 bits. */

enum {
    PRECISION = 53,
    WINDOW_BITS = 71,
    FIELD_SHIFT = 21, /* of the exponent field in a size word */
    BIAS = 1023,
    /* Sums of products stay below 2^(2 * 500 + 9), and their units above 2^(-2 * 511). */
    HIGHEST_TOP = 500,
    LOWEST_TOP = -440,
    PIECES = 3,
    SUM_IS_FREE = true, /* cutting a value into pieces sums it as well */
    SUM_TERMS = PIECES,
    PRODUCT_TERMS = IS_DOT ? 9 : 6
};

struct slices {
    double sum[FACTORS][PIECES];
    double product[PIECES][PIECES]; /* of squares, only those with row <= column */
};

DEVICE double piece_anchor(int top, int piece) {
    return piece < PIECES - 1 ? 1.5 * power_of_two(top - 23 - 24 * piece + 52) : 0;
}

DEVICE slices start_slices(const int *top) {
    slices fresh = {};
#pragma unroll
    for (int f = 0; f < FACTORS; f++)
#pragma unroll
        for (int k = 0; k < PIECES; k++) fresh.sum[f][k] = piece_anchor(top[f], k);
    return fresh;
}

DEVICE void cut(double *sum, double rest, double *piece) {
#pragma unroll
    for (int k = 0; k < PIECES; k++) {
        const double raised = sum[k] + rest;
        piece[k] = k < PIECES - 1 ? raised - sum[k] : rest;
        sum[k] = raised;
        rest -= piece[k];
    }
}

DEVICE void add_to_slices(slices *to, value x_bits, value y_bits, bool, bool with_products) {
    double piece[FACTORS][PIECES];
#pragma unroll
    for (int f = 0; f < FACTORS; f++)
        cut(to->sum[f], __longlong_as_double(f ? y_bits : x_bits), piece[f]);
    if (!with_products) return;
#pragma unroll
    for (int j = 0; j < PIECES; j++)
#pragma unroll
        for (int k = IS_DOT ? 0 : j; k < PIECES; k++)
            to->product[j][k] = fma(piece[0][j], piece[FACTORS - 1][k], to->product[j][k]);
}

/* Doubles that add up to the sum, then to the products. */
DEVICE void list_terms(const slices *from, const int *top, double *terms) {
#pragma unroll
    for (int k = 0; k < PIECES; k++) *terms++ = from->sum[0][k] - piece_anchor(top[0], k);
#pragma unroll
    for (int j = 0; j < PIECES; j++)
#pragma unroll
        for (int k = IS_DOT ? 0 : j; k < PIECES; k++)
            *terms++ = from->product[j][k] * (IS_DOT || j == k ? 1 : 2);
}

/* A word that orders finite values by their exponents, and is 0 only for zero. */
DEVICE uint32_t size_word(value bits) {
    return ((uint32_t)(bits >> 32) << 1) + min((uint32_t)bits, 1u);
}

/* Decodes a value, whose magnitude has at most NUMBER_BITS bits. */
enum { NUMBER_BITS = 64 };
DEVICE number number_of(value bits, value_kind kind) {
    return kind == FLOATING ? decode_double(bits) : decode_integer(bits, kind == SIGNED, 0);
}

#else

/* The values are floats that are multiples of 2^(top - 45) and below 2^top.
 *
 * 2^7 of them sum within 52 bits. A product is exact in a double, below 2^T for T the sum of the
 * two tops, and a multiple of 2^(T - 90). Adding it to an anchor of 1.5 * 2^(T + 8) keeps its part
 * down to 2^(T - 44); what is left is at most 2^(T - 45), so 2^7 of those sum within 52 bits too.
 */

enum {
#if MAP_BITS
    PRECISION = 24,
#else
    PRECISION = WF_ELEMENT_PRECISION,
#endif
    WINDOW_BITS = 45,
    FIELD_SHIFT = 24, /* of the exponent field in a size word */
    BIAS = 127,
    HIGHEST_TOP = 128,
    LOWEST_TOP = WINDOW_BITS - PRECISION - 125, /* the window's floor is the least normal float */
    SUM_IS_FREE = false,
    SUM_TERMS = 1,
    PRODUCT_TERMS = 2
};

struct slices {
    double sum, high, low;
};

DEVICE double product_anchor(const int *top) {
    return 1.5 * power_of_two(top[0] + top[FACTORS - 1] + 8);
}

DEVICE slices start_slices(const int *top) {
    return slices{0, product_anchor(top), 0};
}

DEVICE void add_to_slices(slices *to, value x_bits, value y_bits, bool with_sum,
                          bool with_products) {
    const double x = __uint_as_float(x_bits), y = __uint_as_float(y_bits);
    if (with_sum) to->sum += x;
    if (!with_products) return;
    const double high = fma(x, y, to->high);
    to->low += fma(x, y, to->high - high);
    to->high = high;
}

/* Doubles that add up to the sum, then to the products. */
DEVICE void list_terms(const slices *from, const int *top, double *terms) {
    terms[0] = from->sum;
    terms[1] = from->high - product_anchor(top);
    terms[2] = from->low;
}

/* A word that orders finite values by magnitude, and is 0 only for zero. */
DEVICE uint32_t size_word(value bits) {
    return bits << 1;
}

/* Decodes a value, whose magnitude has at most NUMBER_BITS bits. */
enum { NUMBER_BITS = PRECISION };
DEVICE number number_of(value bits, value_kind) {
    number x = decode_float(bits);
    x.magnitude = (uint32_t)x.magnitude >> (24 - PRECISION); /* drops only zeros */
    x.exponent += 24 - PRECISION;
    return x;
}

#endif

#endif
