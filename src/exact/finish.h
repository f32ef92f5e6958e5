/* Evaluates an operation's formula exactly: from an aggregate to the bits of a result. */
#ifndef WF_EXACT_FINISH_H
#define WF_EXACT_FINISH_H

#include "exact/aggregate.h"
#include "exact/round.h"

/* Scratch, which needs no clearing. */
typedef struct wf_finish_scratch {
    int64_t digit[WF_QUOTIENT_SCRATCH];
} wf_finish_scratch;

enum { WF_FINISHED, WF_FINISH_OVERFLOW, WF_FINISH_EMPTY };

WF_INLINE wf_wide wf_aggregate_sum(wf_aggregate *aggregate) {
    const wf_wide sum = {aggregate->sum.digit, WF_SUM_DIGITS, WF_SUM_LOW_EXPONENT};
    return sum;
}

/* The last digit weighs 2^2112, and a variance's numerator is below 2^63 * 2^63 * 2^2048, so that
 * digit stays below 2^62. */
WF_INLINE wf_wide wf_aggregate_products(wf_aggregate *aggregate) {
    const wf_wide products = {aggregate->product, WF_PRODUCT_DIGITS, WF_PRODUCT_LOW_EXPONENT};
    return products;
}

WF_INLINE int wf_finish_magnitude(wf_wide magnitude, bool negative, wf_format format,
                                  wf_result_bits *bits) {
    if (format.precision)
        bits->word[0] = wf_wide_round(magnitude, negative, format);
    else if (!wf_fit_integer(magnitude.digit, magnitude.count, magnitude.exponent, negative, format,
                             bits))
        return WF_FINISH_OVERFLOW;
    return WF_FINISHED;
}

/* `special` is WF_NAN or an infinity. */
WF_INLINE int wf_finish_special(int special, wf_format format, wf_result_bits *bits) {
    if (!format.precision) return WF_FINISH_OVERFLOW;
    bits->word[0] = wf_special_bits(special, format);
    return WF_FINISHED;
}

/* An extreme or an index of no elements. */
WF_INLINE int wf_finish_empty(const wf_result_spec *spec, wf_result_bits *bits) {
    if (!spec->has_if_empty) return WF_FINISH_EMPTY;
    *bits = spec->if_empty;
    return WF_FINISHED;
}

WF_INLINE int wf_finish_extreme(const wf_extreme *extreme, const wf_result_spec *spec,
                                wf_finish_scratch *scratch, wf_result_bits *bits) {
    const wf_format format = spec->format;
    if (extreme->kind == WF_EXTREME_NONE) return wf_finish_empty(spec, bits);
    if (spec->formula.kind == WF_KIND_INDEX)
        return wf_finish_magnitude(wf_wide_from_word(extreme->index, scratch->digit), false, format,
                                   bits);
    if (extreme->kind == WF_EXTREME_NAN) return wf_finish_special(WF_NAN, format, bits);
    if (extreme->kind == WF_EXTREME_INFINITE)
        return wf_finish_special(extreme->negative ? WF_NEGATIVE_INFINITY : WF_POSITIVE_INFINITY,
                                 format, bits);
    wf_wide magnitude = wf_wide_from_word(extreme->significand, scratch->digit);
    magnitude.exponent = extreme->exponent;
    /* An integer element has at most 64 bits, and wf_fit_integer wants it on a digit's boundary. */
    if (!format.precision)
        magnitude = wf_wide_from_word(wf_wide_bits(magnitude, 0), scratch->digit);
    return wf_finish_magnitude(magnitude, extreme->negative, format, bits);
}

/* What a formula over a moment divides by: the product of these two. A central moment's numerator
 * is count * (the second moment) - (the first)^2, which keeps it whole. */
typedef struct wf_divisors {
    uint64_t first, second;
} wf_divisors;

WF_INLINE wf_divisors wf_divisors_for(const wf_result_spec *spec, uint64_t count) {
    const wf_op_kind kind = spec->formula.kind;
    const wf_divisors divisors = {kind == WF_KIND_MEAN || kind == WF_KIND_CENTRAL_MOMENT ? count
                                                                                         : 1,
                                  kind == WF_KIND_CENTRAL_MOMENT ? count - spec->ddof : 1};
    return divisors;
}

/* The last step of a formula over a moment: any root, and the rounding. */
WF_INLINE int wf_finish_quotient(wf_wide magnitude, bool negative, const wf_result_spec *spec,
                                 wf_result_bits *bits) {
    if (!spec->formula.is_root) return wf_finish_magnitude(magnitude, negative, spec->format, bits);
    if (negative) return wf_finish_special(WF_NAN, spec->format, bits);
    bits->word[0] = wf_wide_round_root(magnitude, spec->format);
    return WF_FINISHED;
}

WF_INLINE int wf_finish_moment(wf_aggregate *aggregate, const wf_result_spec *spec,
                               wf_finish_scratch *scratch, wf_result_bits *bits) {
    const wf_formula formula = spec->formula;
    const uint64_t count = (uint64_t)aggregate->count;
    if (!spec->format.precision && wf_is_fractional(formula)) return WF_FINISH_OVERFLOW;
    const int special =
        wf_special_result(formula, wf_specials_seen(aggregate->sum.special), count, spec->ddof);
    if (special != WF_NOT_SPECIAL) return wf_finish_special(special, spec->format, bits);

    wf_wide value = wf_moment_degree(formula.moment) == 1 ? wf_aggregate_sum(aggregate)
                                                          : wf_aggregate_products(aggregate);
    bool negative = false;
    if (formula.kind == WF_KIND_CENTRAL_MOMENT) {
        wf_wide sum = wf_aggregate_sum(aggregate);
        wf_wide_take_magnitude(&sum);
        if (!wf_wide_spread(&value, sum, count))
            return wf_finish_special(WF_NAN, spec->format, bits);
    } else {
        negative = wf_wide_take_magnitude(&value);
    }
    if (formula.kind != WF_KIND_MOMENT) {
        const wf_divisors divisors = wf_divisors_for(spec, count);
        value = wf_wide_quotient(value, divisors.first, divisors.second, scratch->digit);
    }
    return wf_finish_quotient(value, negative, spec, bits);
}

/* Gives the result from the parts that its formula reads. Their digits are below 2^62, need not be
 * normalised, and may be overwritten. `bits` is written only with WF_FINISHED. An integer format is
 * for counts, indices and the results of integer data; it holds no mean, variance or root. */
WF_INLINE int wf_finish(wf_aggregate *aggregate, const wf_result_spec *spec,
                        wf_finish_scratch *scratch, wf_result_bits *bits) {
    switch (spec->formula.kind) {
    case WF_KIND_COUNT: break;
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN:
    case WF_KIND_CENTRAL_MOMENT: return wf_finish_moment(aggregate, spec, scratch, bits);
    case WF_KIND_EXTREME:
    case WF_KIND_INDEX:
        return wf_finish_extreme(&aggregate->extreme[spec->formula.which], spec, scratch, bits);
    }
    return wf_finish_magnitude(wf_wide_from_word((uint64_t)aggregate->count, scratch->digit), false,
                               spec->format, bits);
}

#endif
