/* The fast path's last step: from slots to the results that pass the rounding test. Each lane of a
 * vector takes one slot (see slots.h). */
#include "cpu/kernels/element.h"
#include "cpu/kernels/slot_vectors.h"

/* One call of the kernel. */
typedef struct finishing {
    const wf_fast_plan *plan;
    wf_formula formula;
    wf_format format;
    double ddof;
    uint64_t flag;
    wf_slots *slots;
    size_t count;
    /* The first slots of the vectors that still need their values and the rounding test. */
    size_t pending;
    uint16_t *pending_slot;
} finishing;

/* Out of line, as it is seldom needed. */
__attribute__((noinline)) static void mark_undecided(const finishing *job, size_t slot,
                                                     vector_i64 is_undecided) {
    wf_slots *slots = job->slots;
    is_undecided &= lanes_below(job->count, slot);
    if (!vector_any(is_undecided)) return;
    if (!slots->any_undecided)
        memset(slots->undecided, 0, (job->count + F64_LANES) * sizeof(uint64_t));
    slots->any_undecided |= job->flag;
    vector_store(slots->undecided + slot,
                 vector_load(slots->undecided + slot) | ((vector_u64)is_undecided & job->flag));
}

static inline void store_bits(const finishing *job, wf_slots *slots, size_t slot, vector_u64 bits,
                              vector_i64 is_decided) {
    vector_store(slots->bits + slot, bits);
    if (__builtin_expect(vector_any(~is_decided), false)) mark_undecided(job, slot, ~is_decided);
}

static void leave_all_pending(finishing *job) {
    job->pending = (job->count + F64_LANES - 1) / F64_LANES;
    for (size_t i = 0; i < job->pending; i++) job->pending_slot[i] = (uint16_t)(i * F64_LANES);
}

/* ---- The rounding test ----------------------------------------------------------------------- */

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

static inline int sum_read_by(wf_formula formula) {
    return wf_moment_degree(formula.moment) == 1 ? WF_OF_ELEMENTS : WF_OF_PRODUCTS;
}

/* The bits of a NaN, or else of the infinity that has the value's sign. */
SPECIALISED vector_i64 special_bits(vector_f64 value, vector_i64 is_nan, wf_format format) {
    const vector_u64 infinity =
        wf_infinity_bits(format) | (vector_u64)value >> 63 << (8 * format.bytes - 1);
    return wf_select_bits(is_nan, (vector_i64){0} + (int64_t)wf_nan_bits(format),
                          (vector_i64)infinity);
}

/* Gives the results that are NaNs or infinities by wf_special_result's rules, and says where. */
SPECIALISED vector_i64 decide_specials(const finishing *job, size_t slot, vector_u64 *bits) {
    const wf_formula formula = job->formula;
    const vector_f64 sum = vector_widen(job->slots->bounded[sum_read_by(formula)].high + slot);
    const vector_f64 count = vector_widen(job->slots->count + slot), same = sum;
    vector_i64 is_special = job->slots->has_overflowed ? (vector_i64){0} : ~is_finite(sum);
    vector_i64 is_nan = sum != same;
    if (formula.is_root) is_nan |= sum < 0;
    if (formula.kind == WF_KIND_CENTRAL_MOMENT) {
        is_special |= count <= job->ddof;
        is_nan = is_special;
    }
    *bits = (vector_u64)wf_select_bits(is_special, special_bits(sum, is_nan, job->format),
                                       (vector_i64)*bits);
    return is_special;
}

/* This is inlined once for each class of format. */
SPECIALISED void round_as(const finishing *job, const wf_bounded_sums *values, wf_format format) {
    const bool is_extreme = job->formula.kind == WF_KIND_EXTREME;
    const bool is_moment = wf_formula_parts(job->formula) & WF_PART_MOMENTS;
    wf_slots *slots = job->slots;
    for (size_t i = 0, pending = job->pending; i < pending; i++) {
        const size_t slot = job->pending_slot[i];
        const wf_dd value = load_bounded(values, slot);
        vector_u64 bits;
        vector_i64 is_decided =
            format.precision ? wf_dd_round(value, format, &bits) : to_integer(value, format, &bits);
        /* Only an extreme can be -0. */
        if (format.precision && is_extreme)
            bits |= (vector_u64)value.high >> 63 << (8 * format.bytes - 1);
        if (format.precision && is_extreme && vector_any(~is_decided)) {
            const vector_f64 same = value.high;
            const vector_i64 is_special = ~is_finite(value.high);
            bits = (vector_u64)wf_select_bits(
                is_special, special_bits(value.high, value.high != same, format), (vector_i64)bits);
            is_decided |= is_special;
        }
        if (format.precision && is_moment && vector_any(~is_decided))
            is_decided |= decide_specials(job, slot, &bits);
        store_bits(job, slots, slot, bits, is_decided);
    }
}

static void round_pending(const finishing *job, const wf_bounded_sums *values) {
    const wf_format format = job->format;
    if (format.precision == 53)
        round_as(job, values, (wf_format){8, 53, true});
    else if (format.precision)
        round_as(job, values, format);
    else
        round_as(job, values, (wf_format){format.bytes, 0, format.is_signed});
}

/* ---- Moments --------------------------------------------------------------------------------- */

/* A value in one double, and a bound on its error. */
typedef struct estimate {
    vector_f64 value, error;
} estimate;

static inline estimate load_estimate(const wf_bounded_sums *from, size_t slot) {
    const wf_dd sum = load_bounded(from, slot);
    return (estimate){sum.high + 0.0, 4 * sum.error + 2 * wf_abs(sum.low)};
}

/* count * second - first^2. Its three roundings are each below 2^-53 of count * second, unless it
 * is negative. Products that underflow belong to results that round to +0 in a narrow format. */
static inline estimate central_estimate(estimate first, estimate second, vector_f64 count) {
    const vector_f64 scaled = count * second.value;
    return (estimate){scaled - first.value * first.value,
                      count * second.error + first.error * (2 * wf_abs(first.value) + first.error) +
                          scaled * 0x1p-51};
}

SPECIALISED vector_u64 round_to_narrow(vector_f64 value, wf_format format) {
    if (format.precision != 24) return wf_round_narrow(value, format);
    typedef float __attribute__((vector_size(VECTOR_BYTES / 2))) half_floats;
    const half_floats floats = __builtin_convertvector(value, half_floats);
    vector_u64 packed = {0};
    memcpy(&packed, &floats, sizeof floats);
    return vector_extend(packed, 0, sizeof(float));
}

/* For a format of at most 24 bits, single doubles decide nearly every result, at a fraction of the
 * cost. Where a sum is within 2^-34 of the truth, the result is within 2^-33, and both ends of that
 * are rounded. An exact sum needs no margin, and so ties are decided. Nor does its mean: if the
 * count is below 2^28, it times a tie of 25 bits is a double, so a quotient that is no tie is over
 * 2^-53 from one, and can't round to it. */
SPECIALISED void round_estimates(finishing *job, wf_format format) {
    const wf_formula formula = job->formula;
    const bool may_be_exact = !formula.is_root && formula.kind != WF_KIND_CENTRAL_MOMENT;
    const size_t end = job->count;
    const double ddof = job->ddof;
    wf_slots *slots = job->slots;
    const wf_bounded_sums *sums = &slots->bounded[sum_read_by(formula)];
    size_t pending = 0;
    for (size_t slot = 0; slot < end; slot += F64_LANES) {
        const vector_f64 count = vector_widen(slots->count + slot);
        estimate sum = load_estimate(sums, slot);
        vector_f64 divisor = count;
        if (formula.kind == WF_KIND_CENTRAL_MOMENT) {
            sum =
                central_estimate(load_estimate(&slots->bounded[WF_OF_ELEMENTS], slot), sum, count);
            divisor *= count - ddof;
        }
        vector_i64 is_decided =
            sum.error <= (may_be_exact ? wf_abs(sum.value) : sum.value) * 0x1p-34;
        vector_f64 value = sum.value;
        if (formula.kind != WF_KIND_MOMENT) {
            value /= divisor;
            is_decided &= divisor > 0;
        }
        if (formula.is_root) value = vector_root(wf_abs(value));
        is_decided &= is_finite(value);
        const vector_i64 is_exact =
            may_be_exact ? (sum.error == 0) & (count < 0x1p28) : (vector_i64){0};
        const vector_f64 margin = (vector_f64)((vector_i64)wf_real_of(0x1p-33) & ~is_exact);
        const vector_u64 bits = round_to_narrow(value * (1 - margin), format);
        is_decided &= bits == round_to_narrow(value * (1 + margin), format);
        vector_store(slots->bits + slot, bits);
        job->pending_slot[pending] = (uint16_t)slot;
        pending += vector_any(~is_decided);
    }
    job->pending = pending;
}

/* Evaluating and rounding are separate loops: in one, the chain of dependent operations would be so
 * long that the processor could overlap few slots. */
static void finish_moments(finishing *job) {
    const wf_formula formula = job->formula;
    wf_slots *slots = job->slots;
    if (job->format.precision == 24)
        round_estimates(job, (wf_format){4, 24, true});
    else if (job->format.precision && job->format.precision < 24)
        round_estimates(job, job->format);
    else
        leave_all_pending(job);
    if (formula.kind == WF_KIND_MOMENT && !formula.is_root) {
        round_pending(job, &slots->bounded[sum_read_by(formula)]);
        return;
    }
    for (size_t i = 0; i < job->pending; i++) {
        const size_t slot = job->pending_slot[i];
        store_bounded(wf_dd_evaluate(formula, vector_widen(slots->count + slot), job->ddof,
                                     load_bounded(&slots->bounded[WF_OF_ELEMENTS], slot),
                                     load_bounded(&slots->bounded[WF_OF_PRODUCTS], slot)),
                      &slots->value, slot);
    }
    round_pending(job, &slots->value);
}

/* ---- Extremes -------------------------------------------------------------------------------- */

/* Where a slot's best key is an element's, rather than that of none. */
static inline vector_i64 has_element(const wf_fast_plan *plan, int which, const wf_slots *slots,
                                     size_t slot, vector_i64 key) {
    const vector_i64 has_any = vector_widen(slots->count + slot) > 0;
    return plan->skip_nan ? has_any & (key > plan->ordering[which].floor) : has_any;
}

static void finish_indices(finishing *job) {
    const wf_fast_plan plan = *job->plan;
    const int which = job->formula.which;
    wf_slots *slots = job->slots;
    const bool is_word = !job->format.precision && job->format.bytes >= 8;
    for (size_t slot = 0; slot < job->count; slot += F64_LANES) {
        const vector_i64 key = (vector_i64)vector_load(slots->best[which].key + slot);
        const vector_u64 index =
            vector_load(slots->best[which].position + slot) * plan.index_step + plan.index_origin;
        vector_i64 is_known = has_element(&plan, which, slots, slot, key);
        if (plan.is_masked) is_known &= key != plan.ordering[which].floor; /* perhaps a filler's */
        if (is_word)
            store_bits(job, slots, slot, index, is_known);
        else
            store_bounded(
                wf_dd_only_if(is_known & (index >> 52 == 0), wf_dd_exactly(small_to_double(index))),
                &slots->value, slot);
    }
    if (is_word) return;
    leave_all_pending(job);
    round_pending(job, &slots->value);
}

/* Whether an element's bits, extended to 64, are already a result of this format. */
static bool needs_no_rounding(const wf_fast_plan *plan, wf_format format) {
    const wf_format own = wf_format_of(plan->type);
    if (own.precision || format.precision) return own.precision == format.precision;
    if (plan->is_bool) return true;
    if (own.is_signed == format.is_signed) return format.bytes >= own.bytes;
    return format.is_signed && format.bytes > own.bytes && own.bytes < 8;
}

/* Sets `value` to the elements in `bits`, which it spoils. A 64-bit integer may be rounded. */
static void widen_elements(wf_type type, wf_slots *slots, size_t count) {
    const size_t bytes = wf_types[type].bytes;
    char *packed = (char *)slots->bits;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = slots->bits[i];
        memcpy(packed + i * bytes, &bits, sizeof bits);
    }
    wf_cpu_kernels_for(WF_TIER, type)->widen(packed, count, WF_F64, slots->value.high);
}

static void finish_extremes(finishing *job) {
    const wf_fast_plan plan = *job->plan;
    const int which = job->formula.which;
    const wf_ordering ordering = plan.ordering[which];
    const wf_format own = wf_format_of(plan.type);
    const uint64_t sign = (uint64_t)1 << (8 * own.bytes - 1), all = 2 * sign - 1;
    const uint64_t extension = own.is_signed && !own.precision ? sign : 0;
    const vector_i64 nan = (vector_i64){0} + (own.precision ? (int64_t)wf_nan_bits(own) : 0);
    wf_slots *slots = job->slots;
    for (size_t slot = 0, count = job->count; slot < count; slot += F64_LANES) {
        const vector_i64 key = (vector_i64)vector_load(slots->best[which].key + slot);
        vector_u64 bits = (((vector_u64)key - ordering.shift) ^ ordering.flip) & all;
        bits ^= (vector_u64)((bits & sign) != 0) & ordering.magnitude;
        if (own.precision && !plan.skip_nan)
            bits = (vector_u64)wf_select_bits(key == ordering.ceiling, nan, (vector_i64)bits);
        store_bits(job, slots, slot, (bits ^ extension) - extension,
                   has_element(&plan, which, slots, slot, key));
    }
    if (needs_no_rounding(&plan, job->format)) return;
    widen_elements(plan.type, slots, job->count);
    const double limit = own.precision ? INFINITY : 0x1p53;
    for (size_t slot = 0; slot < job->count; slot += F64_LANES) {
        const vector_f64 value = vector_widen(slots->value.high + slot);
        store_bounded(wf_dd_only_if(wf_abs(value) < limit, wf_dd_exactly(value)), &slots->value,
                      slot);
    }
    leave_all_pending(job);
    round_pending(job, &slots->value);
}

/* ---- The kernel ------------------------------------------------------------------------------ */

static void finish_counts(finishing *job) {
    wf_slots *slots = job->slots;
    for (size_t slot = 0; slot < job->count; slot += F64_LANES)
        store_bounded(wf_dd_exactly(vector_widen(slots->count + slot)), &slots->value, slot);
    leave_all_pending(job);
    round_pending(job, &slots->value);
}

void KERNEL(finish)(const wf_fast_plan *plan, const wf_result_spec *spec, uint64_t flag,
                    wf_slots *slots, size_t count) {
    uint16_t pending_slots[WF_MOST_SLOTS / F64_LANES];
    finishing job = {plan, spec->formula, spec->format, (double)spec->ddof, flag, slots, count,
                     0,    pending_slots};
    switch (spec->formula.kind) {
    case WF_KIND_COUNT: finish_counts(&job); break;
    case WF_KIND_EXTREME: finish_extremes(&job); break;
    case WF_KIND_INDEX: finish_indices(&job); break;
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN:
    case WF_KIND_CENTRAL_MOMENT: finish_moments(&job); break;
    }
}
