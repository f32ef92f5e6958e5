/* The rest of the fast path for groups, which works in doubles whatever the element type: from
 * partial sums to bounded double-doubles, and from those to the results that pass the rounding
 * test. Each lane of a vector takes one slot (see kernels.h). */
#include <math.h>

#include "core/integers.h"
#include "cpu/kernels/candidates.h"
#include "cpu/kernels/element.h"

/* ---- Leaving elements out -------------------------------------------------------------------- */

void KERNEL(mark_used)(double *restrict x, double *restrict y, const uint8_t *restrict mask,
                       bool skip_nan, size_t count, double *restrict used) {
    for (size_t i = 0; i < count; i++) used[i] = !mask || mask[i];
    for (size_t i = 0; i < count; i += F64_LANES) {
        const size_t some = wf_smaller(count - i, F64_LANES);
        const vector_f64 a = vector_widen_some(x + i, some), same_a = a;
        const vector_f64 b = y ? vector_widen_some(y + i, some) : a, same_b = b;
        vector_i64 is_used = vector_widen_some(used + i, some) != 0;
        if (skip_nan) is_used &= (a == same_a) & (b == same_b);
        vector_store(x + i, (vector_u64)((vector_i64)a & is_used));
        if (y) vector_store(y + i, (vector_u64)((vector_i64)b & is_used));
        vector_store(used + i, (vector_u64)((vector_i64)wf_real_of(1) & is_used));
    }
}

/* ---- Flushing and merging -------------------------------------------------------------------- */

static inline wf_dd load_bounded(const wf_bounded_sums *from, size_t slot) {
    return (wf_dd){vector_widen(from->high + slot), vector_widen(from->low + slot),
                   vector_widen(from->error + slot)};
}

static inline void store_bounded(wf_dd value, wf_bounded_sums *to, size_t slot) {
    vector_store(to->high + slot, (vector_u64)value.high);
    vector_store(to->low + slot, (vector_u64)value.low);
    vector_store(to->error + slot, (vector_u64)value.error);
}

/* Every term is a multiple of `unit`, and no larger than `top`. */
typedef struct range {
    vector_f64 unit, top;
} range;

static inline vector_u64 load_and_clear(void *from) {
    const vector_u64 taken = vector_load(from);
    vector_store(from, (vector_u64){0});
    return taken;
}

/* The range of a partial's terms, whose magnitudes it clears. The unit of nothing but zeros is
 * infinite. The top is at least 2^-400, so that no bound underflows, and every bound exceeds what
 * products lose by underflowing. */
static inline range take_range(wf_partials *partials, size_t slot, wf_resolution resolution) {
    const vector_f64 top =
        (vector_f64)(load_and_clear(partials->largest + slot) | UINT64_MAX >> 16);
    const vector_f64 unit =
        (vector_f64)(~load_and_clear(partials->smallest + slot) & INFINITY_BITS) *
        resolution.relative;
    return (range){wf_select(unit > resolution.absolute, unit, wf_real_of(resolution.absolute)),
                   wf_select(top < resolution.limit, top + 0x1p-400, wf_real_of(NAN))};
}

/* Adds a partial to its bounded sum, with an error of 0 where the range proves it exact.
 *
 * The only additions that may round are those to the last double of the partial. For n terms, the
 * magnitudes that it gets add up to n * top if it is the only one. In a compensated sum, it gets
 * the errors of n - 1 sums and n products: n * n * top * 2^-53, which is doubled here for the
 * growth of the high part by rounding. Multiples of the unit add exactly while they stay below 2^53
 * units; otherwise each of at most 2n additions is off by at most 2^-53 of that total. */
static inline void flush_partial(wf_slots *slots, int which, size_t slot, range terms,
                                 bool compensated, bool is_first) {
    wf_partials *partials = &slots->partial[which];
    const vector_f64 n = vector_widen(slots->terms + slot), zero = {0};
    const vector_f64 total = (compensated ? n * n * 0x1p-52 : n) * terms.top;
    const wf_dd partial = {(vector_f64)load_and_clear(partials->high + slot),
                           compensated ? (vector_f64)load_and_clear(partials->low + slot) : zero,
                           wf_select(total < terms.unit * 0x1p53, zero, n * 0x1p-52 * total)};
    wf_bounded_sums *sums = &slots->bounded[which];
    store_bounded(is_first ? wf_dd_normalise(partial)
                           : wf_dd_add(load_bounded(sums, slot), partial),
                  sums, slot);
}

void KERNEL(flush)(const wf_fast_plan *plan, wf_slots *slots, size_t count, bool is_first) {
    const uint32_t keeps = plan->keeps;
    if (!(keeps & WF_FAST_ANY_MOMENT)) return;
    for (size_t slot = 0; slot < count; slot += F64_LANES) {
        const range x = take_range(&slots->partial[WF_X], slot, plan->resolution[WF_X]);
        const range y = keeps & WF_FAST_PRODUCTS
                            ? take_range(&slots->partial[WF_Y], slot, plan->resolution[WF_Y])
                            : x;
        if (keeps & WF_FAST_ANY_SUM)
            flush_partial(slots, WF_OF_ELEMENTS, slot, x, keeps & WF_FAST_COMPENSATED_SUM,
                          is_first);
        if (keeps & WF_FAST_ANY_PRODUCT)
            flush_partial(slots, WF_OF_PRODUCTS, slot, (range){x.unit * y.unit, x.top * y.top},
                          true, is_first);
    }
}

void KERNEL(merge)(uint32_t keeps, wf_slots *into, const wf_slots *from, size_t first, size_t count,
                   int64_t shift) {
    for (size_t slot = 0; slot < count; slot += F64_LANES) {
        const vector_i64 wanted = vector_lane_numbers() < (int64_t)(count - slot);
        const vector_f64 used = vector_widen(into->counter.high + slot);
        const vector_f64 all_used = used + vector_widen(from->counter.high + first + slot);
        vector_store(into->counter.high + slot, (vector_u64)wf_select(wanted, all_used, used));
        for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
            if (!(keeps & WF_FAST_LEAST << which)) continue;
            const candidate own = load_candidate(&into->best[which], slot);
            candidate other = load_candidate(&from->best[which], first + slot);
            other.position += shift;
            store_candidate(candidate_if(wanted, better_candidate(own, other), own),
                            &into->best[which], slot);
        }
        for (int i = WF_OF_ELEMENTS; i <= WF_OF_PRODUCTS; i++) {
            if (!(keeps & (i == WF_OF_ELEMENTS ? WF_FAST_ANY_SUM : WF_FAST_ANY_PRODUCT))) continue;
            const wf_dd own = load_bounded(&into->bounded[i], slot);
            const wf_dd sum = wf_dd_add(own, load_bounded(&from->bounded[i], first + slot));
            store_bounded((wf_dd){wf_select(wanted, sum.high, own.high),
                                  wf_select(wanted, sum.low, own.low),
                                  wf_select(wanted, sum.error, own.error)},
                          &into->bounded[i], slot);
        }
    }
}

/* ---- Results --------------------------------------------------------------------------------- */

/* An extreme or its index. Rounding to doubles keeps the order of integers, so a winner below the
 * limit is the true one. */
static inline wf_dd evaluate_ordering(const wf_fast_plan *plan, wf_formula formula,
                                      const wf_slots *slots, size_t slot) {
    const candidate best = load_candidate(&slots->best[formula.which], slot);
    const vector_f64 value = value_of_key(formula.which, best.key);
    const vector_i64 is_known =
        (best.key != no_keys()) & ~(wf_abs(value) >= plan->resolution[WF_X].limit);
    if (formula.kind == WF_KIND_EXTREME) return wf_dd_only_if(is_known, wf_dd_exactly(value));
    const vector_u64 index = (vector_u64)best.position * plan->index_step + plan->index_origin;
    /* A whole number below 2^52 is the fraction of the double that is 2^52 greater. */
    const vector_f64 exact = (vector_f64)(index | (vector_u64)wf_real_of(0x1p52)) - 0x1p52;
    return wf_dd_only_if(is_known & (index >> 52 == 0), wf_dd_exactly(exact));
}

/* Sets `value` to a formula's result for each slot. Each kind has a loop of its own. */
static void evaluate(const wf_fast_plan *plan, wf_formula formula, double ddof, wf_slots *slots,
                     size_t count) {
    const double *counts = slots->counter.high;
    switch (formula.kind) {
    case WF_KIND_COUNT:
        for (size_t slot = 0; slot < count; slot += F64_LANES)
            store_bounded(wf_dd_exactly(vector_widen(counts + slot)), &slots->value, slot);
        break;
    case WF_KIND_EXTREME:
    case WF_KIND_INDEX:
        for (size_t slot = 0; slot < count; slot += F64_LANES)
            store_bounded(evaluate_ordering(plan, formula, slots, slot), &slots->value, slot);
        break;
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN:
    case WF_KIND_CENTRAL_MOMENT:
        for (size_t slot = 0; slot < count; slot += F64_LANES)
            store_bounded(wf_dd_evaluate(formula, vector_widen(counts + slot), ddof,
                                         load_bounded(&slots->bounded[WF_OF_ELEMENTS], slot),
                                         load_bounded(&slots->bounded[WF_OF_PRODUCTS], slot)),
                          &slots->value, slot);
        break;
    }
}

/* Converts a sum of two whole numbers that is below 2^62. Most tiers have no vector instruction for
 * that, but adding 1.5 * 2^52 leaves a number below 2^51 in the low bits. */
static inline vector_i64 whole_sum(vector_f64 high, vector_f64 low) {
    const vector_f64 anchor = wf_real_of(0x1.8p52);
    if (!vector_any(wf_abs(high) + wf_abs(low) >= 0x1p51))
        return (vector_i64)(high + low + anchor) - (vector_i64)anchor;
    return __builtin_convertvector(high, vector_i64) + __builtin_convertvector(low, vector_i64);
}

/* As wf_dd_round, for whole numbers and an integer format: says where *bits is exact, and fits. */
static inline vector_i64 to_integer(wf_dd value, wf_format format, vector_u64 *bits) {
    const vector_i64 is_known =
        (value.error == 0) & (wf_abs(value.high) + wf_abs(value.low) < 0x1p62);
    const vector_f64 zero = {0};
    const vector_i64 whole =
        whole_sum(wf_select(is_known, value.high, zero), wf_select(is_known, value.low, zero));
    const int64_t most =
        format.bytes < 8 ? ((int64_t)1 << (8 * format.bytes - format.is_signed)) - 1 : INT64_MAX;
    *bits = (vector_u64)whole;
    return is_known & (whole <= most) & (whole >= (format.is_signed ? -most - 1 : 0));
}

/* Out of line, as it is seldom needed. */
__attribute__((noinline)) static void mark_undecided(wf_slots *slots, size_t slot, size_t count,
                                                     vector_i64 is_undecided, uint64_t flag) {
    is_undecided &= vector_lane_numbers() < (int64_t)(count - slot);
    if (!vector_any(is_undecided)) return;
    if (!slots->any_undecided) memset(slots->undecided, 0, (count + F64_LANES) * sizeof(uint64_t));
    slots->any_undecided |= flag;
    vector_store(slots->undecided + slot,
                 vector_load(slots->undecided + slot) | ((vector_u64)is_undecided & flag));
}

/* Applies the rounding test. This is inlined once for each class of format. */
SPECIALISED void round_values(const wf_bounded_sums *values, wf_format format, bool is_extreme,
                              uint64_t flag, wf_slots *slots, size_t count) {
    for (size_t slot = 0; slot < count; slot += F64_LANES) {
        const wf_dd value = load_bounded(values, slot);
        vector_u64 bits;
        const vector_i64 is_decided =
            format.precision ? wf_dd_round(value, format, &bits) : to_integer(value, format, &bits);
        /* Only an extreme can be -0. */
        if (format.precision && is_extreme)
            bits |= (vector_u64)value.high >> 63 << (8 * format.bytes - 1);
        vector_store(slots->bits + slot, bits);
        if (__builtin_expect(vector_any(~is_decided), false))
            mark_undecided(slots, slot, count, ~is_decided, flag);
    }
}

/* Evaluating and rounding are separate loops: in one, the chain of dependent operations would be so
 * long that the processor could overlap few slots. */
void KERNEL(finish)(const wf_fast_plan *plan, const wf_result_spec *spec, uint64_t flag,
                    wf_slots *slots, size_t count) {
    const wf_formula formula = spec->formula;
    const wf_format format = spec->format;
    const wf_bounded_sums *values = &slots->value;
    if (formula.kind == WF_KIND_MOMENT && !formula.is_root)
        values =
            &slots
                 ->bounded[wf_moment_degree(formula.moment) == 1 ? WF_OF_ELEMENTS : WF_OF_PRODUCTS];
    else
        evaluate(plan, formula, (double)spec->ddof, slots, count);
    const bool is_extreme = formula.kind == WF_KIND_EXTREME;
    if (format.precision == 53)
        round_values(values, (wf_format){8, 53, true}, is_extreme, flag, slots, count);
    else if (format.precision)
        round_values(values, format, is_extreme, flag, slots, count);
    else
        round_values(values, (wf_format){format.bytes, 0, format.is_signed}, false, flag, slots,
                     count);
}
