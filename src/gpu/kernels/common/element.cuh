/* The element type that a kernel is compiled for, and how its elements are loaded and decoded.
 *
 * A *typed* kernel is given a row of the table in core/types.h, as WF_ELEMENT_BYTES,
 * WF_ELEMENT_PRECISION and WF_ELEMENT_EXPONENT_BITS. Integers of one size share a kernel, which is
 * told at run time whether they are signed. A kernel compiled without a row is *generic*: it finds
 * its types at run time, and widens every element to 64 bits. */
#ifndef WF_GPU_KERNELS_COMMON_ELEMENT_CUH
#define WF_GPU_KERNELS_COMMON_ELEMENT_CUH

#include "gpu/kernels/common/device.cuh"

#ifdef WF_ELEMENT_BYTES
#define IS_GENERIC 0
#else
#define IS_GENERIC 1
#define WF_ELEMENT_BYTES 8
#define WF_ELEMENT_PRECISION 53
#define WF_ELEMENT_EXPONENT_BITS 11
#endif

#define ELEMENT_BITS (8 * WF_ELEMENT_BYTES)
#define ELEMENT_IS_INTEGER (WF_ELEMENT_PRECISION == 0)
/* Bools are read by the kernels for bytes, which are told so at run time. */
#define MAY_BE_BOOL (ELEMENT_BITS == 8 && ELEMENT_IS_INTEGER)

#if ELEMENT_BITS == 8
typedef uint8_t element_bits;
#elif ELEMENT_BITS == 16
typedef uint16_t element_bits;
#elif ELEMENT_BITS == 32
typedef uint32_t element_bits;
#elif ELEMENT_BITS == 64
typedef uint64_t element_bits;
#else
#error "no kernel loads elements of this size"
#endif

/* Every type has a typed kernel, so this check speaks for the generic ones too. */
#if !ELEMENT_IS_INTEGER && !(ELEMENT_BITS == 64 && WF_ELEMENT_EXPONENT_BITS == 11) &&              \
    !(ELEMENT_BITS <= 32 && WF_ELEMENT_EXPONENT_BITS == 8) &&                                      \
    !(ELEMENT_BITS <= 16 && WF_ELEMENT_EXPONENT_BITS == 5)
#error "widen_float can't decode this floating type"
#endif

/* The value of a floating element of up to 32 bits. Each such type is the leading bits of an IEEE
 * single or half, and the length of its exponent says which. */
DEVICE float widen_float(uint32_t bits, int bytes, int exponent_bits) {
    return exponent_bits == 8 ? __uint_as_float(bits << (32 - 8 * bytes))
                              : float_from_half(bits << (32 - 8 * bytes) >> 16);
}

/* ---- Elements in 16-byte vectors ------------------------------------------------------------- */

enum { PER_VECTOR = WF_VECTOR_BYTES / WF_ELEMENT_BYTES };

/* Makes each nonzero byte 1. Adding 0x7f to a byte's low seven bits sets its top bit unless they
 * are all zero, and never carries into the next byte. */
DEVICE uint32_t word_to_ones(uint32_t word) {
    return (((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) >> 7 & 0x01010101;
}

DEVICE uint4 to_ones(uint4 v) {
    return make_uint4(word_to_ones(v.x), word_to_ones(v.y), word_to_ones(v.z), word_to_ones(v.w));
}

/* Loads elements `first` to `end` - 1 of a vector, and puts zeros for the others, which may lie
 * outside the array. */
DEVICE uint4 load_part(const element_bits *elements, int first, int end) {
    if (end - first == PER_VECTOR) return __ldcs((const uint4 *)elements);
    uint64_t low = 0, high = 0;
#pragma unroll 1
    for (int i = first; i < end; i++) {
        const uint64_t bits = (uint64_t)elements[i] << (i * ELEMENT_BITS % 64);
        if (i < PER_VECTOR / 2)
            low |= bits;
        else
            high |= bits;
    }
    return make_uint4((uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32));
}

#if ELEMENT_BITS == 64
typedef uint64_t widened;
#else
typedef uint32_t widened;
#endif

/* Element i, in at least 32 bits: a narrow integer is extended, and a narrow float is an f32. */
DEVICE widened widen(const uint4 *vectors, int i, bool is_signed = true) {
    const uint4 v = vectors[i / PER_VECTOR];
    const uint32_t words[] = {v.x, v.y, v.z, v.w};
    const int at = i % PER_VECTOR * ELEMENT_BITS;
#if ELEMENT_BITS == 64
    (void)is_signed;
    return (uint64_t)words[at / 32 + 1] << 32 | words[at / 32];
#else
    const uint32_t word = words[at / 32];
    if (ELEMENT_BITS == 32) return word;
    if (ELEMENT_IS_INTEGER) return extend_bytes(word, at % 32 / 8, WF_ELEMENT_BYTES, is_signed);
    const uint32_t bits = word << (32 - ELEMENT_BITS - at % 32) >> (32 - ELEMENT_BITS);
    return __float_as_uint(widen_float(bits, WF_ELEMENT_BYTES, WF_ELEMENT_EXPONENT_BITS));
#endif
}

/* ---- Elements taken apart, for exact arithmetic ---------------------------------------------- */

/* Any element. A finite one is magnitude * 2^exponent; a special one is a NaN or an infinity. */
struct number {
    uint64_t magnitude;
    int exponent;
    bool negative, is_special, is_nan;
};

DEVICE number decode_float(uint32_t bits) {
    const int field = bits >> 23 & 0xff;
    const uint32_t fraction = bits & 0x7fffff;
    return number{field ? fraction | 0x800000 : fraction, max(field, 1) - 150, (int32_t)bits < 0,
                  field == 0xff, field == 0xff && fraction};
}

DEVICE number decode_double(uint64_t bits) {
    const int field = (int)(bits >> 52) & 0x7ff;
    const uint64_t hidden = (uint64_t)1 << 52, fraction = bits & (hidden - 1);
    return number{field ? fraction | hidden : fraction, max(field, 1) - 1075, (int64_t)bits < 0,
                  field == 0x7ff, field == 0x7ff && fraction};
}

DEVICE number decode_integer(uint64_t bits, bool is_signed, int exponent) {
    const bool negative = is_signed && (int64_t)bits < 0;
    return number{negative ? -bits : bits, exponent, negative, false, false};
}

#endif
