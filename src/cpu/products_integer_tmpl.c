/* Squares and dot products of integers. */
#include "cpu/element.h"
#include "cpu/kernels.h"
#include "cpu/wide.h"

wf_sum_kernel KERNEL(sum);

#if ELEMENT_BITS == 8

#if ELEMENT_IS_SIGNED
typedef vector_i16 vector_pair;
#else
typedef VECTOR_OF(uint16_t) vector_pair;
#endif
typedef VECTOR_OF(uint16_t) vector_u16;
typedef VECTOR_OF(uint32_t) vector_u32;

/* The products of the bytes at the upper ends of the lanes, which this bias keeps from being
 * negative, in pairs. */
enum { BIAS = ELEMENT_IS_SIGNED ? 1 << 14 : 0 };

static inline vector_u32 upper_products(vector_u16 x, vector_u16 y) {
    return (vector_u32)((vector_u16)((vector_pair)x >> 8) * (vector_u16)((vector_pair)y >> 8) +
                        (uint16_t)BIAS);
}

/* As in the sum, the pairs' lower halves follow from their wrapped sum and their upper halves. A
 * tile has 2^13 halves below 2^16. */
static void add_products(const native *x, const native *y, size_t count, wf_aggregate *aggregate) {
    const size_t in_vectors = count - count % LANES;
    vector_u32 whole = {0}, upper = {0};
    for (size_t i = 0; i < in_vectors; i += LANES) {
        prefetch(x + i, PREFETCH_BYTES);
        prefetch(y + i, PREFETCH_BYTES);
        const vector_u16 a = (vector_u16)vector_load(x + i), b = (vector_u16)vector_load(y + i);
        const vector_u32 odd = upper_products(a, b), even = upper_products(a << 8, b << 8);
        whole += odd + even;
        upper += (odd >> 16) + (even >> 16);
    }
    const vector_u32 both = whole - (upper << 16) + upper;
    int64_t sum = -(int64_t)in_vectors * BIAS;
    for (int lane = 0; lane < LANES / 4; lane++) sum += both[lane];
    ROLLED for (size_t i = in_vectors; i < count; i++) sum += x[i] * y[i];
    wf_aggregate_add_product(aggregate, sum, 0);
}

#elif ELEMENT_BITS < 64

#if ELEMENT_BITS == 16
typedef uint32_t pair;
typedef int32_t signed_pair;
#else
typedef uint64_t pair;
typedef int64_t signed_pair;
#endif

/* As in the sum, the products' lower halves follow from their wrapped sum and their upper halves.
 * A tile has 2^12 of them, and a pair holds the sum of 2^16 halves. Compilers vectorise this with
 * widening multiplies, which C's vectors can't spell. */
static void add_products(const native *x, const native *y, size_t count, wf_aggregate *aggregate) {
    const pair bias = (pair)ELEMENT_IS_SIGNED << (2 * ELEMENT_BITS - 1);
    pair whole = 0, upper = 0;
    for (size_t i = 0; i < count; i++) {
        const pair product =
            ELEMENT_IS_SIGNED ? (pair)((signed_pair)x[i] * y[i]) ^ bias : (pair)x[i] * (pair)y[i];
        whole += product;
        upper += product >> ELEMENT_BITS;
    }
    wf_aggregate_add_product(aggregate, (int64_t)(pair)(whole - (upper << ELEMENT_BITS)), 0);
    wf_aggregate_add_product(aggregate, (int64_t)upper, ELEMENT_BITS);
    if (ELEMENT_IS_SIGNED)
        wf_aggregate_add_product(aggregate, -(int64_t)count, 2 * ELEMENT_BITS - 1);
}

#else

#if ELEMENT_IS_SIGNED
typedef __int128 pair;
#else
typedef unsigned __int128 pair;
#endif

/* One scalar multiply does the work of four in a vector. A tile's halves sum below 2^74. */
static void add_products(const native *x, const native *y, size_t count, wf_aggregate *aggregate) {
    pair lower = 0, upper = 0;
    for (size_t i = 0; i < count; i++) {
        const pair product = (pair)x[i] * y[i];
        lower += (uint64_t)product;
        upper += product >> 64;
    }
    wf_digits_add_wide(aggregate->product, (__int128)lower, -WF_PRODUCT_LOW_EXPONENT);
    wf_digits_add_wide(aggregate->product, (__int128)upper, 64 - WF_PRODUCT_LOW_EXPONENT);
}

#endif

__attribute__((noinline)) size_t KERNEL(dot)(const void *x, const void *y, size_t count,
                                             wf_aggregate *aggregate) {
    add_products(x, y, count, aggregate);
    return 0;
}

void KERNEL(squares)(const void *data, size_t count, bool with_sum, wf_aggregate *aggregate) {
    if (with_sum) KERNEL(sum)(data, count, &aggregate->sum);
    KERNEL(dot)(data, data, count, aggregate);
}
