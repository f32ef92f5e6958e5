/* The sum of integers, with no widening in the loop.
 *
 * A lane holds two halves: two elements, or the two ends of a 64-bit one. Summing the lanes, with
 * wrapping, and their upper halves apart, gives the sum of the lower halves by subtraction.
 * Flipping the sign bit first makes a signed element unsigned, and too large by SIGN_BIT. */
#include "cpu/element.h"
#include "cpu/kernels.h"

#if ELEMENT_BITS == 8
typedef uint16_t pair;
#elif ELEMENT_BITS == 16
typedef uint32_t pair;
#else
typedef uint64_t pair;
#endif
typedef VECTOR_OF(pair) vector_pair;

enum {
    HALF_BITS = 4 * sizeof(pair),
    UPPER_EXPONENT = ELEMENT_BITS == 64 ? HALF_BITS : 0,
    /* A lane holds the sum of 2^HALF_BITS halves, and a tile of 2^12 vectors sums below 2^48. */
    TILE = LANES * (HALF_BITS == 8 ? 1 << 8 : 1 << 12)
};

#define BIAS ((element_bits)(ELEMENT_IS_SIGNED ? SIGN_BIT : 0))

typedef struct half_sums {
    uint64_t lower, upper;
} half_sums;

static void add_lines(const element *data, size_t count, half_sums *sums) {
    vector_pair whole = {0}, upper = {0};
    for (const element *line = data; line < data + count; line += LINE) {
        prefetch_stream(line, LIGHT_PREFETCH_BYTES);
        UNROLLED for (int i = 0; i < LINE; i += LANES) {
            const vector_pair pairs = (vector_pair)((vector_bits)vector_load(line + i) ^ BIAS);
            whole += pairs;
            upper += pairs >> (int)HALF_BITS;
        }
    }
    const vector_pair lower = whole - (upper << (int)HALF_BITS);
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof(pair); lane++) {
        sums->lower += lower[lane];
        sums->upper += upper[lane];
    }
}

/* A chunk has at most 2^23 halves below 2^32, so both sums stay below 2^55. */
void KERNEL(sum)(const void *data, size_t count, wf_superaccumulator *total) {
    const element *elements = data;
    const size_t in_lines = count - count % LINE;
    half_sums sums = {0, 0};
    for (size_t i = 0; i < in_lines; i += TILE)
        add_lines(elements + i, in_lines - i < TILE ? in_lines - i : TILE, &sums);
    for (size_t i = in_lines; i < count; i++) {
        const uint64_t biased = (element_bits)(elements[i] ^ BIAS);
        sums.lower += biased & UINT32_MAX;
        sums.upper += biased >> 32;
    }
    wf_superaccumulator_add(total, (int64_t)sums.lower, 0);
    wf_superaccumulator_add(total, (int64_t)sums.upper, UPPER_EXPONENT);
    if (ELEMENT_IS_SIGNED) wf_superaccumulator_add(total, -(int64_t)count, ELEMENT_BITS - 1);
}
