/* CUDA's integer intrinsics, and its min and max. */
#ifndef WF_EMULATOR_DEVICE_INTEGERS_H
#define WF_EMULATOR_DEVICE_INTEGERS_H

#include <type_traits>

#include "language.h"

/* ---- Bits ---- */

static inline int __clz(int value) {
    return value == 0 ? 32 : __builtin_clz(unsigned(value));
}

static inline int __clzll(long long value) {
    return value == 0 ? 64 : __builtin_clzll(uint64_t(value));
}

static inline int __ffs(int value) {
    return __builtin_ffs(value);
}

static inline int __ffsll(long long value) {
    return __builtin_ffsll(value);
}

static inline int __popc(unsigned value) {
    return __builtin_popcount(value);
}

static inline int __popcll(unsigned long long value) {
    return __builtin_popcountll(value);
}

static inline unsigned long long __brevll(unsigned long long value) {
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(value);
}

static inline unsigned __brev(unsigned value) {
    return unsigned(__brevll(value) >> 32);
}

static inline uint64_t wf_emu_join(unsigned low, unsigned high) {
    return uint64_t(high) << 32 | low;
}

static inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned result = 0;
    for (int byte = 0; byte < 4; byte++) {
        unsigned source = selector >> 4 * byte & 7;
        result |= unsigned(wf_emu_join(low, high) >> 8 * source & 0xff) << 8 * byte;
    }
    return result;
}

static inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return unsigned(wf_emu_join(low, high) << (shift < 32 ? shift : 32) >> 32);
}

static inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return unsigned(wf_emu_join(low, high) >> (shift < 32 ? shift : 32));
}

static inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return __funnelshift_lc(low, high, shift % 32);
}

static inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return __funnelshift_rc(low, high, shift % 32);
}

/* ---- Products ---- */

static inline int __mulhi(int a, int b) {
    return int(int64_t(a) * b >> 32);
}

static inline unsigned __umulhi(unsigned a, unsigned b) {
    return unsigned(uint64_t(a) * b >> 32);
}

static inline long long __mul64hi(long long a, long long b) {
    return int64_t(__int128_t(a) * b >> 64);
}

static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return uint64_t(__uint128_t(a) * b >> 64);
}

/* Adds to `sum`, wrapping, the product of each A in `a` with the matching B in `b`. */
template <typename A, typename B>
static inline unsigned wf_emu_dot(unsigned a, unsigned b, unsigned sum) {
    for (unsigned i = 0; i < 4 / sizeof(A); i++)
        sum += unsigned(A(a >> 8 * sizeof(A) * i) * B(b >> 8 * i));
    return sum;
}

static inline int __dp4a(int a, int b, int sum) {
    return int(wf_emu_dot<int8_t, int8_t>(a, b, sum));
}

static inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    return wf_emu_dot<uint8_t, uint8_t>(a, b, sum);
}

static inline int __dp2a_lo(int a, int b, int sum) {
    return int(wf_emu_dot<int16_t, int8_t>(a, b, sum));
}

static inline unsigned __dp2a_lo(unsigned a, unsigned b, unsigned sum) {
    return wf_emu_dot<uint16_t, uint8_t>(a, b, sum);
}

static inline int __dp2a_hi(int a, int b, int sum) {
    return int(wf_emu_dot<int16_t, int8_t>(a, b >> 16, sum));
}

static inline unsigned __dp2a_hi(unsigned a, unsigned b, unsigned sum) {
    return wf_emu_dot<uint16_t, uint8_t>(a, b >> 16, sum);
}

/* ---- Extremes. Mixed arguments convert as they do in a sum; a NaN loses to a number. ---- */

template <typename A, typename B> static inline auto min(A a, B b) -> decltype(a + b) {
    decltype(a + b) x = a, y = b;
    if constexpr (std::is_floating_point_v<decltype(x)>) {
        if (__builtin_isnan(y)) return x;
        if (x == y) return __builtin_signbit(x) ? x : y;
    }
    return x < y ? x : y;
}

static inline unsigned umin(unsigned a, unsigned b) {
    return min(a, b);
}

static inline long long llmin(long long a, long long b) {
    return min(a, b);
}

static inline unsigned long long ullmin(unsigned long long a, unsigned long long b) {
    return min(a, b);
}

template <typename A, typename B> static inline auto max(A a, B b) -> decltype(a + b) {
    decltype(a + b) x = a, y = b;
    if constexpr (std::is_floating_point_v<decltype(x)>) {
        if (__builtin_isnan(y)) return x;
        if (x == y) return __builtin_signbit(x) ? y : x;
    }
    return x > y ? x : y;
}

static inline unsigned umax(unsigned a, unsigned b) {
    return max(a, b);
}

static inline long long llmax(long long a, long long b) {
    return max(a, b);
}

static inline unsigned long long ullmax(unsigned long long a, unsigned long long b) {
    return max(a, b);
}

#endif
