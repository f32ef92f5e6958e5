/* The GPU's form of a bounded double-double: see double_double.h, which includes this.
 *
 * The tail is an interval. The true value lies between head + low and head + high, each taken
 * exactly; so it is known exactly while the two are equal. Every step on a tail rounds outwards, so
 * none of this needs an error analysis. An overflow leaves an infinity or a NaN behind, which
 * wf_dd_is_bounded sees. */
#ifndef WF_EXACT_DOUBLE_DOUBLE_DIRECTED_H
#define WF_EXACT_DOUBLE_DOUBLE_DIRECTED_H

#define WF_DD_INLINE static __device__ __forceinline__

typedef double wf_real;
typedef uint64_t wf_word;
typedef bool wf_mask;

struct wf_dd {
    double head, low, high;
};

WF_DD_INLINE double wf_real_of(double x) {
    return x;
}

WF_DD_INLINE double wf_select(bool condition, double a, double b) {
    return condition ? a : b;
}

WF_DD_INLINE double wf_abs(double x) {
    return fabs(x);
}

WF_DD_INLINE uint64_t wf_bits_of(double x) {
    return (uint64_t)__double_as_longlong(x);
}

WF_DD_INLINE double wf_from_bits(uint64_t bits) {
    return __longlong_as_double((long long)bits);
}

WF_DD_INLINE bool wf_any(bool condition) {
    return condition;
}

WF_DD_INLINE double wf_add_to_odd(double a, double b) {
    const double down = __dadd_rd(a, b), up = __dadd_ru(a, b);
    return __double2loint(down) & 1 ? down : up;
}

WF_DD_INLINE bool wf_is_finite(double x) {
    return (__double2hiint(x) & 0x7ff00000) != 0x7ff00000;
}

WF_DD_INLINE bool wf_dd_is_bounded(wf_dd a) {
    return wf_is_finite(a.head + a.low) && wf_is_finite(a.head + a.high);
}

WF_DD_INLINE wf_dd wf_dd_unbounded() {
    return wf_dd{0, 0, __hiloint2double(0x7ff00000, 0)};
}

WF_DD_INLINE wf_dd wf_dd_exactly(double x) {
    return wf_dd{x, 0, 0};
}

WF_DD_INLINE wf_dd wf_dd_only_if(bool condition, wf_dd a) {
    return condition ? a : wf_dd_unbounded();
}

WF_DD_INLINE double wf_dd_ends(wf_dd a, double *low, double *high) {
    *low = a.low;
    *high = a.high;
    return a.head;
}

/* Knuth's two-sum: adds x to *sum, and returns exactly what the rounding lost. */
WF_DD_INLINE double wf_two_sum(double *sum, double x) {
    const double before = *sum, after = before + x, taken = after - before;
    *sum = after;
    return (before - (after - taken)) + (x - taken);
}

WF_DD_INLINE void wf_dd_add_to_tail(wf_dd *to, double low, double high) {
    to->low = __dadd_rd(to->low, low);
    to->high = __dadd_ru(to->high, high);
}

WF_DD_INLINE void wf_dd_add_term(wf_dd *to, double x) {
    const double lost = wf_two_sum(&to->head, x);
    wf_dd_add_to_tail(to, lost, lost);
}

WF_DD_INLINE void wf_dd_add_to(wf_dd *to, wf_dd other) {
    wf_dd_add_term(to, other.head);
    wf_dd_add_to_tail(to, other.low, other.high);
}

WF_DD_INLINE wf_dd wf_dd_add(wf_dd a, wf_dd b) {
    wf_dd_add_to(&a, b);
    return a;
}

/* The ends differ only if the product's lowest bits underflow. */
WF_DD_INLINE wf_dd wf_dd_product(double x, double y) {
    const double head = x * y;
    return wf_dd{head, __fma_rd(x, y, -head), __fma_ru(x, y, -head)};
}

/* Exact. Without its lowest 11 bits, a 64-bit integer fits a double. */
WF_DD_INLINE wf_dd wf_dd_from_integer(uint64_t bits, bool is_signed) {
    const uint64_t upper = bits & ~(uint64_t)0x7ff;
    double head = is_signed ? (double)(int64_t)upper : (double)upper;
    const double lost = wf_two_sum(&head, (double)(int)(bits & 0x7ff));
    return wf_dd{head, lost, lost};
}

/* After cancellation the tail may be as large as the head. This moves what it can into the head. */
WF_DD_INLINE wf_dd wf_dd_normalise(wf_dd a) {
    const double lost = wf_two_sum(&a.head, a.low);
    return wf_dd{a.head, lost, __dadd_ru(lost, __dsub_ru(a.high, a.low))};
}

/* For n >= 0. */
WF_DD_INLINE wf_dd wf_dd_scale(wf_dd a, double n) {
    const wf_dd main = wf_dd_product(a.head, n);
    return wf_dd{main.head, __fma_rd(a.low, n, main.low), __fma_ru(a.high, n, main.high)};
}

/* Minus the square: (h + t)^2 is h^2 + 2ht + t^2, for t in the tail. */
WF_DD_INLINE wf_dd wf_dd_negated_square(wf_dd a) {
    a = wf_dd_normalise(a);
    if (a.head < 0) a = wf_dd{-a.head, -a.high, -a.low};
    const wf_dd main = wf_dd_product(a.head, a.head);
    const double reach = fabs(a.low) > fabs(a.high) ? a.low : a.high;
    const double least = __fma_rd(2 * a.head, a.low, main.low);
    const double most = __fma_ru(reach, reach, __fma_ru(2 * a.head, a.high, main.high));
    return wf_dd{-main.head, -most, -least};
}

/* For a whole n >= 1. A quotient that two doubles hold comes out exact, so ties are decided. */
WF_DD_INLINE wf_dd wf_dd_divide(wf_dd a, double n) {
    a = wf_dd_normalise(a);
    const double inverse = 1 / n, head = a.head * inverse;
    const double low = __dadd_rd(__fma_rd(-head, n, a.head), a.low);
    const double high = __dadd_ru(__fma_ru(-head, n, a.head), a.high);
    const double guess = low * inverse, tail = fma(fma(-guess, n, low), inverse, guess);
    /* What is still to be divided. Twice the rounded inverse is certainly above 1 / n. */
    const double under = __fma_rd(-tail, n, low), over = __fma_ru(-tail, n, high);
    return wf_dd{head, __fma_rd(under > 0 ? 0 : under, 2 * inverse, tail),
                 __fma_ru(over < 0 ? 0 : over, 2 * inverse, tail)};
}

/* While |d| <= 2^-40 r^2, the root of r^2 + d is r + d / 2r, with the last term out by less than
 * 2^-41 of itself. A slack of 2^-38 covers that and the roundings of 1 / 2r. */
WF_DD_INLINE wf_dd wf_dd_root(wf_dd a) {
    a = wf_dd_normalise(a);
    if (a.head == 0 && a.low == 0 && a.high == 0) return a;
    const double root = sqrt(a.head), slope = 0.5 / root;
    const double low = __dadd_rd(__fma_rd(-root, root, a.head), a.low);
    const double high = __dadd_ru(__fma_ru(-root, root, a.head), a.high);
    const double limit = a.head * 0x1p-41;
    if (!(a.head > 0x1p-900 && -low <= limit && high <= limit)) return wf_dd_unbounded();
    const double gentle = slope * (1 - 0x1p-38), steep = slope * (1 + 0x1p-38);
    return wf_dd{root, __fma_rd(low, low < 0 ? steep : gentle, 0),
                 __fma_ru(high, high < 0 ? gentle : steep, 0)};
}

#endif
