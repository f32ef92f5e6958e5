/* The CPU's form of a bounded double-double: see double_double.h, which includes this.
 *
 * The true value is within 2 * error of high + low; the factor covers the rounding of the bound
 * itself, which only adds and multiplies positive numbers. An error of 0 means exact. An overflow
 * or a special value leaves an infinity or a NaN somewhere, and then nothing is known.
 *
 * The includer defines wf_real, wf_word and wf_mask as GCC vectors of double, uint64_t and int64_t,
 * and wf_any, wf_sqrt, wf_fma and WF_HAS_FMA for them. */
#ifndef WF_EXACT_DOUBLE_DOUBLE_NEAREST_H
#define WF_EXACT_DOUBLE_DOUBLE_NEAREST_H

#define WF_DD_INLINE static inline

typedef struct wf_pair {
    wf_real high, low;
} wf_pair;

typedef struct wf_dd {
    wf_real high, low, error;
} wf_dd;

/* Products of doubles this large have no bit below 2^-1004, so they never underflow. */
#define WF_SMALLEST_FACTOR 0x1p-450

static inline wf_real wf_real_of(double value) {
    return value - (wf_real){0};
}

static inline wf_real wf_abs(wf_real a) {
    return (wf_real)((wf_mask)a & INT64_MAX);
}

static inline wf_word wf_bits_of(wf_real a) {
    return (wf_word)a;
}

static inline wf_real wf_from_bits(wf_word bits) {
    return (wf_real)bits;
}

/* A condition's lanes are -1 or 0. */
static inline wf_mask wf_select_bits(wf_mask condition, wf_mask a, wf_mask b) {
    return (a & condition) | (b & ~condition);
}

static inline wf_real wf_select(wf_mask condition, wf_real a, wf_real b) {
    return (wf_real)wf_select_bits(condition, (wf_mask)a, (wf_mask)b);
}

/* Knuth's two-sum. */
static inline wf_pair wf_two_sum(wf_real a, wf_real b) {
    const wf_real sum = a + b, from_b = sum - a;
    return (wf_pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

/* Veltkamp's split into two parts of 26 bits. */
static inline wf_pair wf_split(wf_real a) {
    const wf_real scaled = a * (0x1p27 + 1), high = scaled - (scaled - a);
    return (wf_pair){high, a - high};
}

/* Exact unless it underflows. Without a fused multiply-add, this is Dekker's product. */
static inline wf_pair wf_two_product(wf_real a, wf_real b) {
    const wf_real product = a * b;
    if (WF_HAS_FMA) return (wf_pair){product, wf_fma(a, b, -product)};
    const wf_pair x = wf_split(a), y = wf_split(b);
    return (wf_pair){product,
                     x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

/* a - b * c, which a double holds if b is the rounded a / c, or b and c the rounded root of a. */
static inline wf_real wf_remainder(wf_real a, wf_real b, wf_real c) {
    const wf_pair product = wf_two_product(b, c);
    return a - product.high - product.low;
}

static inline wf_dd wf_dd_exactly(wf_real value) {
    return (wf_dd){.high = value};
}

static inline wf_dd wf_dd_only_if(wf_mask condition, wf_dd a) {
    a.error = wf_select(condition, a.error, wf_real_of(__builtin_nan("")));
    return a;
}

/* Neither end overflows. */
static inline wf_mask wf_dd_is_bounded(wf_dd a) {
    return wf_abs(a.high) + wf_abs(a.low) + 4 * a.error < 0x1p1023;
}

/* The margin allows for the rounding of the two tails. */
static inline wf_real wf_dd_ends(wf_dd a, wf_real *low, wf_real *high) {
    const wf_real margin = wf_select(a.error == 0, a.error, 4 * a.error + wf_abs(a.low) * 0x1p-51);
    *low = a.low - margin;
    *high = a.low + margin;
    return a.high;
}

static inline wf_real wf_add_to_odd(wf_real a, wf_real b) {
    const wf_pair sum = wf_two_sum(a, b);
    const wf_mask bits = (wf_mask)sum.high, is_inexact = sum.low != 0;
    const wf_mask went_outwards = is_inexact & ((bits ^ (wf_mask)sum.low) < 0);
    return (wf_real)((bits + went_outwards) | (is_inexact & 1));
}

/* Leaves the low part below the high one's last place. */
static inline wf_dd wf_dd_normalise(wf_dd a) {
    const wf_pair sum = wf_two_sum(a.high, a.low);
    return (wf_dd){sum.high, sum.low, a.error};
}

static inline wf_dd wf_dd_add(wf_dd a, wf_dd b) {
    const wf_pair high = wf_two_sum(a.high, b.high), lows = wf_two_sum(a.low, b.low);
    const wf_pair low = wf_two_sum(lows.high, high.low), sum = wf_two_sum(high.high, low.high);
    return (wf_dd){sum.high, sum.low, a.error + b.error + wf_abs(lows.low) + wf_abs(low.low)};
}

/* Normalises, and leaves no part nonzero but too small to be a factor. */
static inline wf_dd wf_dd_coarsen(wf_dd a) {
    const wf_dd sum = wf_dd_normalise(a);
    const wf_real zero = {0};
    const wf_real high = wf_select(wf_abs(sum.high) < WF_SMALLEST_FACTOR, zero, sum.high);
    const wf_real low = wf_select(wf_abs(sum.low) < WF_SMALLEST_FACTOR, zero, sum.low);
    const wf_real error = a.error + wf_abs(sum.high - high) + wf_abs(sum.low - low);
    return (wf_dd){high, low, wf_select(error > 0, error + WF_SMALLEST_FACTOR, error)};
}

static inline wf_dd wf_dd_multiply(wf_dd a, wf_dd b) {
    a = wf_dd_coarsen(a);
    b = wf_dd_coarsen(b);
    const wf_pair top = wf_two_product(a.high, b.high);
    const wf_pair left = wf_two_product(a.high, b.low), right = wf_two_product(a.low, b.high);
    const wf_pair middle = wf_two_sum(left.high, right.high),
                  low = wf_two_sum(top.low, middle.high);
    const wf_real dropped = wf_abs(left.low) + wf_abs(right.low) + wf_abs(middle.low) +
                            wf_abs(low.low) + wf_abs(a.low * b.low);
    /* The true errors may be twice these, and so their product four times. */
    const wf_real inherited =
        wf_abs(a.high) * b.error + wf_abs(b.high) * a.error + 4 * a.error * b.error;
    return (wf_dd){top.high, low.high, dropped + inherited};
}

static inline wf_dd wf_dd_scale(wf_dd a, wf_real n) {
    return wf_dd_multiply(a, wf_dd_exactly(n));
}

static inline wf_dd wf_dd_negated_square(wf_dd a) {
    const wf_dd square = wf_dd_multiply(a, a);
    return (wf_dd){-square.high, -square.low, square.error};
}

/* By a whole number from 1 to 2^53. */
static inline wf_dd wf_dd_divide(wf_dd a, wf_real divisor) {
    a = wf_dd_coarsen(a);
    const wf_real high = a.high / divisor;
    const wf_pair rest = wf_two_sum(wf_remainder(a.high, high, divisor), a.low);
    const wf_real low = rest.high / divisor;
    const wf_real dropped = wf_abs(rest.low) + wf_abs(wf_remainder(rest.high, low, divisor));
    return (wf_dd){high, low, (a.error + dropped) / divisor};
}

/* Of a true value that is not negative. One Newton step of relative size below 2^-51 is off by less
 * than 2^-50 of itself, and |root(v) - root(w)| is at most |v - w| / root(w). For w = 0, an error
 * divided by WF_SMALLEST_FACTOR exceeds its own root; a negative w is further from v than 0 is. */
static inline wf_dd wf_dd_root(wf_dd a) {
    a = wf_dd_coarsen(a);
    const wf_mask is_negative = a.high < 0;
    const wf_real zero = {0}, square = wf_select(is_negative, zero, a.high);
    const wf_real high = wf_sqrt(square);
    const wf_real divisor = wf_select(high == 0, wf_real_of(WF_SMALLEST_FACTOR), high);
    const wf_real rest = wf_remainder(square, high, high) + wf_select(is_negative, zero, a.low);
    const wf_real low = rest / (2 * divisor);
    return (wf_dd){high, low, a.error / divisor + wf_abs(low) * 0x1p-50};
}

#endif
