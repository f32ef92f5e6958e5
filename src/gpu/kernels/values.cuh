/* The values that a kernel works on: elements, widened, or what a map makes of them.
 *
 * A compilation defines OPERANDS (1 or 2), and ELEMENT_KIND and ELEMENT_BITS unless it is STRIDED.
 * With MAP_BITS (32 or 64), map_value has been defined. Two operands and no map make a dot. */
#ifndef WF_GPU_KERNELS_VALUES_CUH
#define WF_GPU_KERNELS_VALUES_CUH

#ifndef MAP_BITS
#define MAP_BITS 0
#endif
#ifdef STRIDED
/* It stands for every type, as it reads them all as doubles. */
#define ELEMENT_KIND KIND_f
#define ELEMENT_BITS 64
#else
#define STRIDED 0
#endif

#include "gpu/kernels/aggregate_job.h"
#include "gpu/kernels/element.cuh"

#define IS_DOT (OPERANDS == 2 && !MAP_BITS)
#define IS_INTEGER (!MAP_BITS && (ELEMENT_KIND == KIND_i || ELEMENT_KIND == KIND_u))

#if MAP_BITS == 64 || (!MAP_BITS && ELEMENT_BITS == 64)
#define VALUE_BITS 64
typedef uint64_t value;
typedef int64_t order_key;
#else
#define VALUE_BITS 32
typedef uint32_t value;
typedef int32_t order_key;
#endif

#ifndef TYPED_VALUES
#define TYPED_VALUES WF_PACKED_VALUES(ELEMENT_BITS / 8, OPERANDS)
#endif
enum { VALUES = STRIDED ? (int)WF_STRIDED_VALUES : TYPED_VALUES, FACTORS = IS_DOT ? 2 : 1 };
#define EVERY_VALUE (ALL_LANES >> (32 - VALUES))
#define VALUE_SIGN ((value)1 << (VALUE_BITS - 1))
#define VALUE_INFINITY (VALUE_BITS == 64 ? (value)0x7ff0000000000000 : (value)0x7f800000)

/* What a value's bits are. Only a strided kernel learns this at run time: it makes a double of
 * every element but a 64-bit integer. */
enum value_kind { FLOATING, SIGNED, UNSIGNED };

/* A lane's share of a tile. Values that are left out are zero. */
struct batch {
    value factor[FACTORS][VALUES];
    value_kind kind[FACTORS];
    uint32_t included; /* a bit for each */
};

DEVICE bool is_nan(value bits, value_kind kind) {
    return kind == FLOATING && (bits & ~VALUE_SIGN) > VALUE_INFINITY;
}

/* Of a floating value. */
DEVICE double as_double(value bits) {
    return VALUE_BITS == 64 ? __longlong_as_double(bits) : (double)__uint_as_float((uint32_t)bits);
}

DEVICE void leave_out(batch *values, uint32_t which) {
#pragma unroll
    for (int i = 0; i < VALUES; i++)
#pragma unroll
        for (int f = 0; f < FACTORS; f++)
            if (which >> i & 1) values->factor[f][i] = 0;
}

DEVICE uint32_t find_nans(const batch *values) {
    uint32_t nans = 0;
#pragma unroll
    for (int i = 0; i < VALUES; i++)
#pragma unroll
        for (int f = 0; f < FACTORS; f++)
            if (is_nan(values->factor[f][i], values->kind[f])) nans |= 1u << i;
    return nans;
}

/* A source gives zeros for what it leaves out, but a map may make anything of them. */
DEVICE void sift(batch *values, bool skip_nan) {
    const bool skips = !IS_INTEGER && skip_nan;
    if (skips) values->included &= ~find_nans(values);
    if ((skips || MAP_BITS) && values->included != EVERY_VALUE)
        leave_out(values, ~values->included);
}

#if MAP_BITS == 32
typedef float real;
DEVICE value apply_map(real x, real y, const wf_job_scalars *scalars) {
    return __float_as_uint(map_value(x, y, scalars->as_float));
}
#elif MAP_BITS == 64
typedef double real;
DEVICE value apply_map(real x, real y, const wf_job_scalars *scalars) {
    return __double_as_longlong(map_value(x, y, scalars->as_double));
}
#endif

#endif
