/* What lets one source compile as host C, under nvcc, and under NVRTC, which has no headers. */
#ifndef WF_CORE_FREESTANDING_H
#define WF_CORE_FREESTANDING_H

/* GCC sets __GCC_IEC_559 to 0 for any option that departs from IEEE 754. Under nvcc these macros
 * describe the host's compiler, which builds none of a kernel. */
#ifndef __CUDACC__
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559) && !__GCC_IEC_559)
#error "warpfold needs IEEE 754 arithmetic: no -ffast-math, part of it, or -ffp-contract=fast"
#endif
#if __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error "warpfold needs each operation rounded to its own type: compile it without -mfpmath=387"
#endif
#endif

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
#else
#include <stdbool.h>
#include <stdint.h>
#endif

#ifdef __CUDACC__
#define WF_INLINE static __device__ inline
#else
#define WF_INLINE static inline
#endif

/* Limits the unrolling of the next loop on a GPU. A rounding runs once, so fetching a long unrolled
 * loop costs it more than running a short one. */
#ifdef __CUDACC__
#define WF_PRAGMA(text) _Pragma(#text)
#define WF_UNROLL(times) WF_PRAGMA(unroll times)
#else
#define WF_UNROLL(times)
#endif

/* `value` is not 0. */
WF_INLINE int wf_leading_zeros(uint64_t value) {
#ifdef __CUDACC__
    return __clzll((long long)value);
#else
    return __builtin_clzll(value);
#endif
}

#endif
