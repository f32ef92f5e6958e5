/* CUDA's conversions between integers and floating-point numbers. */
#ifndef WF_EMULATOR_DEVICE_CONVERSIONS_H
#define WF_EMULATOR_DEVICE_CONVERSIONS_H

#include <limits>
#include <math.h>

/* Saturates. NaN gives 0 when both types have 32 bits, and otherwise just the top bit. */
template <typename To, typename From> static inline To wf_emu_to_integer(From whole) {
    using limits = std::numeric_limits<To>;
    if (isnan(whole)) return sizeof(To) + sizeof(From) == 8 ? 0 : To(1ULL << (8 * sizeof(To) - 1));
    if (whole <= From(limits::min())) return limits::min();
    return whole >= From(limits::max()) ? limits::max() : To(whole);
}

/* clang-format off */
#define WF_EMU_INTEGER_TYPES(X, Float) \
    X(Float, int, int) X(Float, uint, unsigned) X(Float, ll, long long) \
    X(Float, ull, unsigned long long)

/* Names __double2ll_rn, __ll2double_rn and the rest. */
#define WF_EMU_CONVERSIONS(Float, name, T) \
    static inline T __##Float##2##name##_rn(Float x) { return wf_emu_to_integer<T>(rint(x)); } \
    static inline T __##Float##2##name##_rz(Float x) { return wf_emu_to_integer<T>(trunc(x)); } \
    static inline T __##Float##2##name##_ru(Float x) { return wf_emu_to_integer<T>(ceil(x)); } \
    static inline T __##Float##2##name##_rd(Float x) { return wf_emu_to_integer<T>(floor(x)); } \
    static inline Float __##name##2##Float##_rn(T x) { return Float(x); }
/* clang-format on */
WF_EMU_INTEGER_TYPES(WF_EMU_CONVERSIONS, float)
WF_EMU_INTEGER_TYPES(WF_EMU_CONVERSIONS, double)

static inline float __double2float_rn(double value) {
    return float(value);
}

#endif
