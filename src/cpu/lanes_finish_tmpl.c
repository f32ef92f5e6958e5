/* From partial sums to estimates, and from estimates to the results that are certain. */
#include <math.h>

#include "cpu/element.h"
#include "cpu/leader.h"

static const int64_t EXPONENT_FIELD = (int64_t)INFINITY_BITS;

void KERNEL(mark_used)(double *restrict x, double *restrict y, const uint8_t *restrict mask,
                       bool skip_nan, size_t count, double *restrict used) {
    for (size_t i = 0; i < count; i++) used[i] = !mask || mask[i];
    for (size_t i = 0; i < count; i += F64_LANES) {
        const size_t some = wf_least(count - i, F64_LANES);
        const vector_f64 a = vector_widen_some(x + i, some), same_a = a;
        const vector_f64 b = y ? vector_widen_some(y + i, some) : a, same_b = b;
        vector_i64 is_used = vector_widen_some(used + i, some) != 0;
        if (skip_nan) is_used &= (a == same_a) & (b == same_b);
        vector_store(x + i, (vector_u64)((vector_i64)a & is_used));
        if (y) vector_store(y + i, (vector_u64)((vector_i64)b & is_used));
        vector_store(used + i, (vector_u64)((vector_i64)wf_real_of(1) & is_used));
    }
}

static inline wf_dd load_estimate(const wf_estimates *from, size_t lane) {
    return (wf_dd){vector_widen(from->high + lane), vector_widen(from->low + lane),
                   vector_widen(from->error + lane)};
}

static inline void store_estimate(wf_dd value, wf_estimates *to, size_t lane) {
    vector_store(to->high + lane, (vector_u64)value.high);
    vector_store(to->low + lane, (vector_u64)value.low);
    vector_store(to->error + lane, (vector_u64)value.error);
}

/* Every term is a multiple of `unit`, and no larger than `top`. */
typedef struct range {
    vector_f64 unit, top;
} range;

static inline vector_u64 take(void *from) {
    const vector_u64 taken = vector_load(from);
    vector_store(from, (vector_u64){0});
    return taken;
}

/* The unit of nothing but zeros is infinite. The top is at least 2^-400, so that no bound
 * underflows, and every bound exceeds what products lose by underflowing. */
static inline range take_range(wf_partials *partials, size_t lane, wf_grain grain) {
    const vector_f64 top = (vector_f64)(take(partials->largest + lane) | UINT64_MAX >> 16);
    const vector_f64 unit =
        (vector_f64)(~take(partials->smallest + lane) & EXPONENT_FIELD) * grain.relative;
    return (range){wf_select(unit > grain.absolute, unit, wf_real_of(grain.absolute)),
                   wf_select(top < grain.limit, top + 0x1p-400, wf_real_of(NAN))};
}

/* The only additions that may round are those to the last double of the partial. For n terms, the
 * magnitudes that it gets add up to n * top if it is the only one. In a pair, it gets the errors of
 * n - 1 sums and n products: n * n * top * 2^-53, which is doubled here for the growth of the high
 * part by rounding. Multiples of the unit add exactly while they stay below 2^53 units; otherwise
 * each of at most 2n additions is off by at most 2^-53 of that total. */
static inline void fold_partial(wf_lanes *lanes, int which, size_t lane, range terms, bool paired,
                                bool is_first) {
    wf_partials *partials = &lanes->partial[which];
    const vector_f64 n = vector_widen(lanes->terms + lane), zero = {0};
    const vector_f64 total = (paired ? n * n * 0x1p-52 : n) * terms.top;
    const wf_dd partial = {(vector_f64)take(partials->high + lane),
                           paired ? (vector_f64)take(partials->low + lane) : zero,
                           wf_select(total < terms.unit * 0x1p53, zero, n * 0x1p-52 * total)};
    wf_estimates *estimates = &lanes->estimate[which];
    store_estimate(is_first ? wf_dd_normalise(partial)
                            : wf_dd_add(load_estimate(estimates, lane), partial),
                   estimates, lane);
}

void KERNEL(fold)(const wf_lane_plan *plan, wf_lanes *lanes, size_t count, bool is_first) {
    const uint32_t keeps = plan->keeps;
    if (!(keeps & (WF_LANE_ANY_SUM | WF_LANE_ANY_PRODUCT))) return;
    for (size_t lane = 0; lane < count; lane += F64_LANES) {
        const range x = take_range(&lanes->partial[WF_X], lane, plan->grain[WF_X]);
        const range y = keeps & WF_LANE_PRODUCTS
                            ? take_range(&lanes->partial[WF_Y], lane, plan->grain[WF_Y])
                            : x;
        if (keeps & WF_LANE_ANY_SUM)
            fold_partial(lanes, WF_OF_ELEMENTS, lane, x, keeps & WF_LANE_PAIRED_SUM, is_first);
        if (keeps & WF_LANE_ANY_PRODUCT)
            fold_partial(lanes, WF_OF_PRODUCTS, lane, (range){x.unit * y.unit, x.top * y.top}, true,
                         is_first);
    }
}

void KERNEL(merge)(uint32_t keeps, wf_lanes *into, const wf_lanes *from, size_t first, size_t count,
                   int64_t shift) {
    for (size_t lane = 0; lane < count; lane += F64_LANES) {
        const vector_i64 wanted = vector_lane_numbers() < (int64_t)(count - lane);
        const vector_f64 used = vector_widen(into->counter.high + lane);
        const vector_f64 all_used = used + vector_widen(from->counter.high + first + lane);
        vector_store(into->counter.high + lane, (vector_u64)wf_select(wanted, all_used, used));
        if (keeps & WF_LANE_ANY_EXTREME) {
            const leader own = load_leader(&into->leaders, lane);
            leader other = load_leader(&from->leaders, first + lane);
            other.position += shift;
            store_leader(leader_if(wanted, better_leader(own, other), own), &into->leaders, lane);
        }
        for (int i = WF_OF_ELEMENTS; i <= WF_OF_PRODUCTS; i++) {
            if (!(keeps & (i == WF_OF_ELEMENTS ? WF_LANE_ANY_SUM : WF_LANE_ANY_PRODUCT))) continue;
            const wf_dd own = load_estimate(&into->estimate[i], lane);
            const wf_dd sum = wf_dd_add(own, load_estimate(&from->estimate[i], first + lane));
            store_estimate((wf_dd){wf_select(wanted, sum.high, own.high),
                                   wf_select(wanted, sum.low, own.low),
                                   wf_select(wanted, sum.error, own.error)},
                           &into->estimate[i], lane);
        }
    }
}

/* Rounding to doubles keeps the order, so a winner below the limit is the true one. */
static inline wf_dd extreme(const wf_lane_plan *plan, const wf_task *task, wf_op_kind kind,
                            const wf_lanes *lanes, size_t lane) {
    const leader best = load_leader(&lanes->leaders, lane);
    const vector_f64 value = value_of_key(plan->keeps, best.key);
    const vector_i64 is_known =
        (best.key != no_keys()) & ~(wf_abs(value) >= plan->grain[WF_X].limit);
    if (kind == WF_KIND_EXTREME) return wf_dd_only_if(is_known, wf_dd_exactly(value));
    const vector_u64 index =
        (vector_u64)best.position * task->dimension[0].index_stride + task->origin;
    /* A whole number below 2^52 is the fraction of the double that is 2^52 greater. */
    const vector_f64 exact = (vector_f64)(index | (vector_u64)wf_real_of(0x1p52)) - 0x1p52;
    return wf_dd_only_if(is_known & (index >> 52 == 0), wf_dd_exactly(exact));
}

static inline wf_dd answer(const wf_lane_plan *plan, const wf_task *task, wf_result_spec spec,
                           const wf_lanes *lanes, size_t lane) {
    const vector_f64 count = vector_widen(lanes->counter.high + lane);
    switch (spec.formula.kind) {
    case WF_KIND_COUNT: break;
    case WF_KIND_EXTREME:
    case WF_KIND_INDEX: return extreme(plan, task, spec.formula.kind, lanes, lane);
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN:
    case WF_KIND_CENTRAL_MOMENT:
        return wf_dd_evaluate(spec.formula, count, (double)spec.ddof,
                              load_estimate(&lanes->estimate[WF_OF_ELEMENTS], lane),
                              load_estimate(&lanes->estimate[WF_OF_PRODUCTS], lane));
    }
    return wf_dd_exactly(count);
}

/* Of whole numbers. */
static inline vector_i64 to_integer(wf_dd value, wf_format format, vector_u64 *bits) {
    const vector_i64 is_known =
        (value.error == 0) & (wf_abs(value.high) + wf_abs(value.low) < 0x1p62);
    const vector_f64 zero = {0};
    const vector_i64 whole =
        __builtin_convertvector(wf_select(is_known, value.high, zero), vector_i64) +
        __builtin_convertvector(wf_select(is_known, value.low, zero), vector_i64);
    const int64_t most =
        format.bytes < 8 ? ((int64_t)1 << (8 * format.bytes - format.is_signed)) - 1 : INT64_MAX;
    *bits = (vector_u64)whole;
    return is_known & (whole <= most) & (whole >= (format.is_signed ? -most - 1 : 0));
}

bool KERNEL(finish)(const wf_lane_plan *plan, const wf_task *task, wf_result_spec spec,
                    wf_lanes *lanes, size_t count) {
    const wf_format format = spec.format;
    vector_i64 doubts = {0};
    for (size_t lane = 0; lane < count; lane += F64_LANES) {
        const wf_dd value = answer(plan, task, spec, lanes, lane);
        vector_u64 bits;
        const vector_i64 is_certain =
            format.precision ? wf_dd_round(value, format, &bits) : to_integer(value, format, &bits);
        /* Only an extreme can be -0. */
        if (format.precision && (plan->keeps & WF_LANE_ANY_EXTREME))
            bits |= (vector_u64)value.high >> 63 << (8 * format.bytes - 1);
        vector_store(lanes->bits + lane, bits);
        vector_store(lanes->is_certain + lane, (vector_u64)is_certain);
        doubts |= ~is_certain & (vector_lane_numbers() < (int64_t)(count - lane));
    }
    return !vector_any(doubts);
}
