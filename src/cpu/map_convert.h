/* Rounds elements to a map's type, in loops without branches, which compilers vectorise. */
#ifndef WF_CPU_MAP_CONVERT_H
#define WF_CPU_MAP_CONVERT_H

#include "core/types.h"
#include "cpu/map_operations.h"

typedef union single {
    uint32_t bits;
    float value;
} single;

static inline float from_half(uint32_t bits) {
    const int32_t magnitude = (int32_t)(bits & 0x7fff);
    const uint32_t is_subnormal = -(uint32_t)(magnitude < 0x400);
    const uint32_t is_special = -(uint32_t)(magnitude >= 0x7c00);
    const single subnormal = {.value = (float)magnitude * 0x1p-24F}; /* its unit is 2^-24 */
    /* The exponent biases differ by 127 - 15. */
    const uint32_t other = (((uint32_t)magnitude << 13) + (112 << 23)) | (is_special & 0x7f800000);
    const uint32_t sign = (bits & 0x8000) << 16;
    return (single){sign | (is_subnormal & subnormal.bits) | (~is_subnormal & other)}.value;
}

static inline real from_64_bits(uint64_t bits, bool is_signed) {
#if defined(__x86_64__) && VECTOR_BYTES < 64 && ELEMENT_BITS == 64
    /* There is no vector instruction. As fractions of 2^84 and 2^52, the halves count 2^32s and 1s;
     * flipping a sign bit adds 2^63. The difference is a multiple of 2^32 below 2^65 in magnitude,
     * so it is exact, and only the addition rounds. */
    const union {
        uint64_t bits;
        double value;
    } high = {(bits >> 32 ^ (uint64_t)is_signed << 31) | UINT64_C(0x453) << 52},
      low = {(bits & UINT32_MAX) | UINT64_C(0x433) << 52};
    return (high.value - (0x1p84 + 0x1p52 + (is_signed ? 0x1p63 : 0))) + low.value;
#else
    return is_signed ? (real)(int64_t)bits : (real)bits;
#endif
}

SPECIALISED real convert_one(wf_type type, const char *from, size_t bytes) {
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } in;
    memcpy(&in, from, bytes);
    switch (type) {
    case WF_I8: return (int8_t)in.u8;
    case WF_I16: return (int16_t)in.u16;
    case WF_I32: return (real)(int32_t)in.u32;
    case WF_U8: return in.u8;
    case WF_U16: return in.u16;
    case WF_U32: return (real)in.u32;
    case WF_I64:
    case WF_U64: return from_64_bits(in.u64, type == WF_I64);
    case WF_F16: return from_half(in.u16);
    case WF_BF16: return (single){(uint32_t)in.u16 << 16}.value;
    case WF_F32: return in.f32;
    default: return (real)in.f64;
    }
}

SPECIALISED void convert_each(wf_type type, size_t bytes, const char *restrict from, size_t count,
                              real *restrict to) {
    size_t i = 0;
#ifdef __F16C__
    for (; type == WF_F16 && i + 8 <= count; i += 8) {
        const __m256 floats = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + i * bytes)));
        for (int lane = 0; lane < 8; lane++) to[i + lane] = floats[lane];
    }
#endif
    for (; i < count; i++) to[i] = convert_one(type, from + i * bytes, bytes);
}

#define CONVERSION(type, name, bytes, ...)                                                         \
    case type: convert_each(type, bytes, from, count, to); break;

static __attribute__((noinline)) void convert(wf_type type, const void *from, size_t count,
                                              real *to) {
    switch (type) {
        WF_ELEMENT_TYPES(CONVERSION)
    default: break;
    }
}

#endif
