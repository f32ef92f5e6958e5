/* CUDA's mathematical functions beyond C's, and its fast ones, which here are the accurate ones. */
#ifndef WF_EMULATOR_DEVICE_FUNCTIONS_H
#define WF_EMULATOR_DEVICE_FUNCTIONS_H

#include <math.h>
#include <stdint.h>

/* glibc declares these names, but doesn't export them. */
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sincosf sincosf
#define __sinf sinf
#define __tanf tanf
#define __tanhf tanhf

static inline float __fdividef(float a, float b) {
    return a / b;
}

static inline float __frcp_rn(float value) {
    return 1 / value;
}

static inline double __drcp_rn(double value) {
    return 1 / value;
}

static inline float __frsqrt_rn(float value) {
    return float(1 / sqrt(double(value)));
}

static inline float __saturatef(float value) {
    return value > 0 ? fminf(value, 1) : 0;
}

/* Reduced exactly to within a quarter turn of zero, so that whole numbers give zero. */
static inline double wf_emu_sinpi(double x) {
    const double turn = remainder(x, 2);
    return sin(M_PI * (fabs(turn) > 0.5 ? copysign(1, turn) - turn : turn));
}

/* X(type, name, parameters, value). Each is a template, which gives way to a function of the
 * same name in a newer C library or in the program. */
/* clang-format off */
#define WF_EMU_FUNCTIONS(X, T) \
    X(T, rcbrt, (T x), 1 / cbrt(double(x))) \
    X(T, sinpi, (T x), wf_emu_sinpi(x)) \
    X(T, cospi, (T x), wf_emu_sinpi(0.5 - fabs(remainder(double(x), 2)))) \
    X(T, normcdf, (T x), erfc(-M_SQRT1_2 * x) / 2) \
    X(T, rhypot, (T x, T y), 1 / hypot(double(x), double(y))) \
    X(T, norm3d, (T x, T y, T z), hypot(hypot(double(x), double(y)), double(z))) \
    X(T, rnorm3d, (T x, T y, T z), 1 / hypot(hypot(double(x), double(y)), double(z))) \
    X(T, fdivide, (T x, T y), x / y)
#define WF_EMU_FUNCTION(T, name, parameters, value) \
    template <typename = void> static inline T name parameters { return T(value); }
#define WF_EMU_SUFFIXED(T, name, parameters, value) WF_EMU_FUNCTION(T, name##f, parameters, value)
/* clang-format on */
WF_EMU_FUNCTIONS(WF_EMU_FUNCTION, double)
WF_EMU_FUNCTIONS(WF_EMU_SUFFIXED, float)

template <typename T> static inline auto rsqrt(T x) {
    return decltype(sqrt(x))(1 / sqrt(double(x)));
}

template <typename T> static inline float rsqrtf(T x) {
    return rsqrt(float(x));
}

/* ---- Integers ---- */

static inline int __mul24(int a, int b) {
    return int(int64_t(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8));
}

static inline unsigned __umul24(unsigned a, unsigned b) {
    return (a & 0xffffff) * (b & 0xffffff);
}

static inline unsigned __usad(unsigned a, unsigned b, unsigned sum) {
    return sum + (a > b ? a - b : b - a);
}

static inline unsigned __sad(int a, int b, unsigned sum) {
    return sum + unsigned(a > b ? int64_t(a) - b : int64_t(b) - a);
}

static inline int __hadd(int a, int b) {
    return int((int64_t(a) + b) >> 1);
}

static inline int __rhadd(int a, int b) {
    return int((int64_t(a) + b + 1) >> 1);
}

#endif
