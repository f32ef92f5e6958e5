/* The vector functions that C has no operator for. Each instruction set's header defines them under
 * the same names, so that a kernel is written once:
 *
 *     vector_min_i16(a, b), vector_max_i16(a, b)
 *         lane by lane
 *     vector_any(a)
 *         whether any lane is not 0
 *     vector_multiply_add(a, b, c)
 *         a * b + c, rounded once if HAS_FMA, and otherwise twice
 *     vector_widen_f16(from), vector_widen_bf16(from), vector_widen_f32(from)
 *         read F64_LANES elements and no more, and convert the finite ones exactly
 *     vector_widen_some_f32(from, count), vector_widen_some_f64(from, count)
 *         read from 1 to F64_LANES elements and no more; the other lanes are +0
 *     vector_root(a)
 *         the square roots of numbers that are not negative
 */
#ifndef WF_CPU_SIMD_FUNCTIONS_H
#define WF_CPU_SIMD_FUNCTIONS_H

#if defined(WF_COMPILE_AVX512)
#include "cpu/simd/avx512.h"
#elif defined(WF_COMPILE_AVX2)
#include "cpu/simd/avx2.h"
#elif defined(WF_COMPILE_NEON)
#include "cpu/simd/neon.h"
#else
#include "cpu/simd/portable.h"
#endif

static inline vector_f64 vector_widen_f64(const void *from) {
    return (vector_f64)vector_load(from);
}

/* With two lanes, these need no instruction of their own. */
#if VECTOR_BYTES == 16
static inline bool vector_any(vector_i64 a) {
    return a[0] | a[1];
}

static inline vector_f64 vector_widen_some_f32(const void *from, size_t count) {
    float first;
    memcpy(&first, from, sizeof first);
    return count == 1 ? (vector_f64){first} : vector_widen_f32(from);
}

static inline vector_f64 vector_widen_some_f64(const void *from, size_t count) {
    double first;
    memcpy(&first, from, sizeof first);
    return count == 1 ? (vector_f64){first} : vector_widen_f64(from);
}
#endif

/* With these, exact/double_double.h keeps one bounded double-double in each lane. */
typedef vector_f64 wf_real;
typedef vector_u64 wf_word;
typedef vector_i64 wf_mask;
#define wf_any vector_any
#define wf_sqrt vector_root
#define wf_fma vector_multiply_add
#define WF_HAS_FMA HAS_FMA

#endif
