/* CUDA's floating-point intrinsics. Kernels run in the default rounding mode, and these keep it. */
#ifndef WF_EMULATOR_DEVICE_FLOATS_H
#define WF_EMULATOR_DEVICE_FLOATS_H

#include <fenv.h>
#include <limits>
#include <math.h>

#include "integers.h"

/* ---- Bit casts ---- */

static inline int __float_as_int(float value) {
    return wf_emu_bits<int>(value);
}

static inline unsigned __float_as_uint(float value) {
    return wf_emu_bits<unsigned>(value);
}

static inline float __int_as_float(int value) {
    return wf_emu_bits<float>(value);
}

static inline float __uint_as_float(unsigned value) {
    return wf_emu_bits<float>(value);
}

static inline long long __double_as_longlong(double value) {
    return wf_emu_bits<long long>(value);
}

static inline double __longlong_as_double(long long value) {
    return wf_emu_bits<double>(value);
}

static inline int __double2hiint(double value) {
    return int(__double_as_longlong(value) >> 32);
}

static inline int __double2loint(double value) {
    return int(__double_as_longlong(value));
}

static inline double __hiloint2double(int high, int low) {
    return wf_emu_bits<double>(wf_emu_join(low, high));
}

/* ---- Arithmetic ---- */

template <typename T> static inline T wf_emu_add_up(T a, T b) {
    using bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    T sum = a + b;
    if (!isfinite(sum)) {
        bool overflowed_down = sum < 0 && isfinite(a) && isfinite(b);
        return overflowed_down ? std::numeric_limits<T>::lowest() : sum;
    }
    /* Taking the larger operand from the rounded sum is exact (Dekker), so can't overflow. */
    bool rounded_down = fabs(a) >= fabs(b) ? sum - a < b : sum - b < a;
    /* An inexact sum isn't zero, so its upper neighbour is one step away in its bits. */
    return rounded_down ? wf_emu_bits<T>(bits(wf_emu_bits<bits>(sum) + (sum > 0 ? 1 : -1))) : sum;
}

/* The mirror image, which also makes x - x the -0 that IEEE 754 asks for. */
template <typename T> static inline T wf_emu_add_down(T a, T b) {
    return -wf_emu_add_up(-a, -b);
}

template <typename T> static inline T wf_emu_add_toward_zero(T a, T b) {
    return a + b > 0 ? wf_emu_add_down(a, b) : wf_emu_add_up(a, b);
}

static inline float __fadd_rn(float a, float b) {
    return a + b;
}

static inline float __fsub_rn(float a, float b) {
    return a - b;
}

static inline float __fmul_rn(float a, float b) {
    return a * b;
}

static inline float __fdiv_rn(float a, float b) {
    return a / b;
}

static inline float __fadd_ru(float a, float b) {
    return wf_emu_add_up(a, b);
}

static inline float __fsub_ru(float a, float b) {
    return wf_emu_add_up(a, -b);
}

static inline float __fadd_rd(float a, float b) {
    return wf_emu_add_down(a, b);
}

static inline float __fsub_rd(float a, float b) {
    return wf_emu_add_down(a, -b);
}

static inline float __fadd_rz(float a, float b) {
    return wf_emu_add_toward_zero(a, b);
}

static inline float __fsub_rz(float a, float b) {
    return wf_emu_add_toward_zero(a, -b);
}

static inline float __fsqrt_rn(float value) {
    return sqrt(value);
}

static inline float __fmaf_rn(float a, float b, float c) {
    return fma(a, b, c);
}

static inline double __dadd_rn(double a, double b) {
    return a + b;
}

static inline double __dsub_rn(double a, double b) {
    return a - b;
}

static inline double __dmul_rn(double a, double b) {
    return a * b;
}

static inline double __ddiv_rn(double a, double b) {
    return a / b;
}

static inline double __dadd_ru(double a, double b) {
    return wf_emu_add_up(a, b);
}

static inline double __dsub_ru(double a, double b) {
    return wf_emu_add_up(a, -b);
}

static inline double __dadd_rd(double a, double b) {
    return wf_emu_add_down(a, b);
}

static inline double __dsub_rd(double a, double b) {
    return wf_emu_add_down(a, -b);
}

static inline double __dadd_rz(double a, double b) {
    return wf_emu_add_toward_zero(a, b);
}

static inline double __dsub_rz(double a, double b) {
    return wf_emu_add_toward_zero(a, -b);
}

static inline double __dsqrt_rn(double value) {
    return sqrt(value);
}

static inline double __fma_rn(double a, double b, double c) {
    return fma(a, b, c);
}

/* The volatile copies keep the arithmetic between the two changes of mode. */
static inline double wf_emu_directed_fma(double a, double b, double c, int mode) {
    volatile double addend = c;
    fesetround(mode);
    volatile double result = fma(a, b, addend);
    fesetround(FE_TONEAREST);
    return result;
}

static inline double __fma_ru(double a, double b, double c) {
    return wf_emu_directed_fma(a, b, c, FE_UPWARD);
}

static inline double __fma_rd(double a, double b, double c) {
    return wf_emu_directed_fma(a, b, c, FE_DOWNWARD);
}

static inline double __fma_rz(double a, double b, double c) {
    return wf_emu_directed_fma(a, b, c, FE_TOWARDZERO);
}

#endif
