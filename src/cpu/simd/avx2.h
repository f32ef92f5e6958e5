/* The vector functions of functions.h, for AVX2. */
#ifndef WF_CPU_SIMD_AVX2_H
#define WF_CPU_SIMD_AVX2_H

#include <immintrin.h>

#include "cpu/simd/vector.h"

static inline vector_i16 vector_min_i16(vector_i16 a, vector_i16 b) {
    return (vector_i16)_mm256_min_epi16((__m256i)a, (__m256i)b);
}

static inline vector_i16 vector_max_i16(vector_i16 a, vector_i16 b) {
    return (vector_i16)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

static inline bool vector_any(vector_i64 a) {
    return !_mm256_testz_si256((__m256i)a, (__m256i)a);
}

enum { HAS_FMA = 1 };

static inline vector_f64 vector_multiply_add(vector_f64 a, vector_f64 b, vector_f64 c) {
    return _mm256_fmadd_pd(a, b, c);
}

static inline vector_f64 vector_widen_f16(const void *from) {
    return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadu_si64(from)));
}

static inline vector_f64 vector_widen_bf16(const void *from) {
    const __m128i floats = _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(from));
    return _mm256_cvtps_pd((__m128)floats);
}

static inline vector_f64 vector_widen_f32(const void *from) {
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
}

static inline vector_f64 vector_widen_some_f32(const void *from, size_t count) {
    const __m128i wanted = _mm_cmpgt_epi32(_mm_set1_epi32((int)count), _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(_mm_maskload_ps(from, wanted));
}

static inline vector_f64 vector_widen_some_f64(const void *from, size_t count) {
    return _mm256_maskload_pd(from, (__m256i)(vector_lane_numbers() < (int64_t)count));
}

static inline vector_f64 vector_root(vector_f64 a) {
    return _mm256_sqrt_pd(a);
}

#endif
