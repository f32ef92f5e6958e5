/* A group's count, sum and products, as enclosures. FAMILY_SUMS leaves out the products, and so
 * needs fewer registers. */
#include "gpu/kernels/groups/verdict.cuh"

struct state {
    wf_dd sum, products;
    uint64_t count;
    uint32_t specials; /* a bit for each kind that was seen */
};

DEVICE state start_state(const wf_group_job *) {
    return state{};
}

DEVICE bool keeps_sum(const wf_group_job *job) {
    return !IS_DOT && job->parts_of_aggregate & WF_PART_SUM;
}

DEVICE bool keeps_products(const wf_group_job *job) {
    return FAMILY != FAMILY_SUMS && job->parts_of_aggregate & (WF_PART_SQUARES | WF_PART_DOT);
}

/* A few floats nearly always add up exactly in a double, and 16-bit ones mostly in a float. Then
 * both roundings agree. */
enum { FEW = 8 };

DEVICE void add_few(wf_dd *sum, const value *bits) {
    if (ELEMENT_BITS == 16) {
        float down = __uint_as_float((uint32_t)bits[0]), up = down;
#pragma unroll
        for (int i = 1; i < FEW; i++) {
            down = __fadd_rd(down, __uint_as_float((uint32_t)bits[i]));
            up = __fadd_ru(up, __uint_as_float((uint32_t)bits[i]));
        }
        if (down == up) return wf_dd_add_term(sum, up);
    }
    if (VALUE_BITS == 32) {
        double down = as_double(bits[0]), up = down;
#pragma unroll
        for (int i = 1; i < FEW; i++) {
            down = __dadd_rd(down, as_double(bits[i]));
            up = __dadd_ru(up, as_double(bits[i]));
        }
        if (down == up) return wf_dd_add_term(sum, up);
    }
#pragma unroll
    for (int i = 0; i < FEW; i++) wf_dd_add_term(sum, as_double(bits[i]));
}

DEVICE void add_products(wf_dd *products, const batch *values, int first) {
#pragma unroll
    for (int i = first; i < first + FEW; i++) {
        const double x = as_double(values->factor[0][i]);
        const double y = IS_DOT ? as_double(values->factor[FACTORS - 1][i]) : x;
        if (VALUE_BITS == 32)
            wf_dd_add_term(products, x * y);
        else
            wf_dd_add_to(products, wf_dd_product(x, y));
    }
}

/* Turns 64-bit integers into doubles. What that loses is small enough for the sum's tail; products
 * of such integers are left to the exact kernel. */
DEVICE void convert_integers(state *mine, batch *values) {
#pragma unroll
    for (int f = 0; f < FACTORS; f++) {
        if (values->kind[f] == FLOATING) continue;
#pragma unroll
        for (int i = 0; i < VALUES; i++) {
            const wf_dd x = wf_dd_from_integer(values->factor[f][i], values->kind[f] == SIGNED);
            values->factor[f][i] = (value)__double_as_longlong(x.head);
            wf_dd_add_to_tail(&mine->sum, x.low, x.high);
            if (x.low != 0) mine->products = wf_dd_unbounded();
        }
    }
}

/* An infinite head may come of an overflow too, which is why the values themselves are asked. */
DEVICE void note_specials(state *mine, const batch *values) {
#pragma unroll
    for (int i = 0; i < VALUES; i++) {
        value bits = values->factor[0][i];
        if (IS_DOT) {
            const double x = as_double(bits), y = as_double(values->factor[FACTORS - 1][i]);
            bits = wf_is_finite(x) && wf_is_finite(y) ? 0 : (value)__double_as_longlong(x * y);
        }
        mine->specials |= (uint32_t)is_nan(bits, FLOATING) << WF_NAN |
                          (uint32_t)(bits == VALUE_INFINITY) << WF_POSITIVE_INFINITY |
                          (uint32_t)(bits == (VALUE_INFINITY | VALUE_SIGN)) << WF_NEGATIVE_INFINITY;
    }
}

DEVICE void add_batch(state *mine, batch *values, const tile *, const wf_group_job *job) {
    mine->count += __popc(values->included);
    convert_integers(mine, values);
#pragma unroll
    for (int first = 0; first < VALUES; first += FEW) {
        if (keeps_sum(job)) add_few(&mine->sum, values->factor[0] + first);
        if (keeps_products(job)) add_products(&mine->products, values, first);
    }
    if (!wf_is_finite(mine->sum.head) || !wf_is_finite(mine->products.head))
        note_specials(mine, values);
}

DEVICE void merge(state *mine, const state *other, const wf_group_job *) {
    wf_dd_add_to(&mine->sum, other->sum);
    if (FAMILY != FAMILY_SUMS) wf_dd_add_to(&mine->products, other->products);
    mine->count += other->count;
    mine->specials |= other->specials;
}

DEVICE wf_dd partners(wf_dd a, int distance) {
    return wf_dd{partner(a.head, distance), partner(a.low, distance), partner(a.high, distance)};
}

DEVICE void merge_partner(state *mine, int distance, const wf_group_job *job) {
    if (keeps_sum(job)) wf_dd_add_to(&mine->sum, partners(mine->sum, distance));
    if (keeps_products(job)) wf_dd_add_to(&mine->products, partners(mine->products, distance));
    mine->count += partner(mine->count, distance);
    mine->specials |= partner(mine->specials, distance);
}

/* The quick counterpart of wf_finish. Counts are far below 2^53, so a double holds one. */
DEVICE bool decide_result(const state *mine, const wf_group_job *job, wf_result_bits *bits) {
    const wf_result_spec *spec = &job->answer.spec;
    const wf_formula formula = spec->formula;
    const double count = (double)mine->count;
    wf_dd result = wf_dd_exactly(count);
    if (formula.kind != WF_KIND_COUNT) {
        const int special = wf_special_result(formula, mine->specials, mine->count, spec->ddof);
        if (special != WF_NOT_SPECIAL)
            return wf_finish_special(special, spec->format, bits) == WF_FINISHED;
        if (FAMILY == FAMILY_SUMS && (formula.is_root || formula.kind == WF_KIND_CENTRAL_MOMENT))
            return false;
        result = wf_dd_evaluate(formula, count, (double)spec->ddof, mine->sum,
                                FAMILY == FAMILY_SUMS ? mine->sum : mine->products);
    }
    return decide(result, spec->format, bits);
}
