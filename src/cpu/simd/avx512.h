/* The vector functions of functions.h, for AVX-512. */
#ifndef WF_CPU_SIMD_AVX512_H
#define WF_CPU_SIMD_AVX512_H

#include <immintrin.h>

#include "cpu/simd/vector.h"

static inline vector_i16 vector_min_i16(vector_i16 a, vector_i16 b) {
    return (vector_i16)_mm512_min_epi16((__m512i)a, (__m512i)b);
}

static inline vector_i16 vector_max_i16(vector_i16 a, vector_i16 b) {
    return (vector_i16)_mm512_max_epi16((__m512i)a, (__m512i)b);
}

static inline bool vector_any(vector_i64 a) {
    return _mm512_test_epi64_mask((__m512i)a, (__m512i)a);
}

enum { HAS_FMA = 1 };

static inline vector_f64 vector_multiply_add(vector_f64 a, vector_f64 b, vector_f64 c) {
    return _mm512_fmadd_pd(a, b, c);
}

static inline vector_f64 vector_widen_f16(const void *from) {
    return _mm512_cvtps_pd(_mm256_cvtph_ps(_mm_loadu_si128(from)));
}

static inline vector_f64 vector_widen_bf16(const void *from) {
    const __m256i floats = _mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
    return _mm512_cvtps_pd((__m256)floats);
}

static inline vector_f64 vector_widen_f32(const void *from) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
}

static inline vector_f64 vector_widen_some_f32(const void *from, size_t count) {
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps((__mmask8)((1U << count) - 1), from));
}

static inline vector_f64 vector_widen_some_f64(const void *from, size_t count) {
    return _mm512_maskz_loadu_pd((__mmask8)((1U << count) - 1), from);
}

static inline vector_f64 vector_root(vector_f64 a) {
    return _mm512_sqrt_pd(a);
}

#endif
