/* From slots and aggregates to the results of a call's statistics. */
#include "cpu/rounding.h"

#include <string.h>

#include "cpu/fast_path.h"

/* A plain sum of narrow floats is mostly exact. One of their products is not, but is close enough
 * for a narrow result. Small integers' products are exact too. */
void wf_choose_keeps(wf_rounding *job, const wf_task *task) {
    uint32_t keeps = 0, parts = 0;
    bool is_wide = false, counts = false;
    for (uint32_t i = 0; i < job->count; i++) {
        const wf_result_spec *spec = &job->outputs[i].spec;
        const uint32_t own = wf_formula_parts(spec->formula);
        if (wf_is_ordering(spec->formula)) keeps |= WF_FAST_LEAST << spec->formula.which;
        if (spec->formula.kind == WF_KIND_INDEX) keeps |= WF_FAST_POSITIONS;
        counts |= spec->formula.kind == WF_KIND_COUNT;
        is_wide |= (own & WF_PART_MOMENTS) && spec->format.bytes >= 8;
        parts |= own;
    }
    keeps |= (parts & WF_PART_SUM ? WF_FAST_SUM : 0) |
             (parts & WF_PART_SQUARES ? WF_FAST_SQUARES : 0) |
             (parts & WF_PART_DOT ? WF_FAST_PRODUCTS : 0);
    /* NaNs are counted only on the way to a sum. */
    if (counts && wf_may_skip_nans(task) && !(keeps & WF_FAST_ANY_MOMENT)) keeps |= WF_FAST_SUM;
    const bool has_products = keeps & WF_FAST_ANY_PRODUCT;
    const bool is_floating = wf_type_is_floating(wf_value_type(task, WF_X)) ||
                             wf_type_is_floating(wf_value_type(task, WF_Y));
    job->keeps[1] = wf_fast_keeps(task, keeps,
                                  has_products && !is_wide ? WF_FAST_COMPENSATE_PRODUCTS
                                                           : WF_FAST_ANY_COMPENSATION);
    job->keeps[0] =
        has_products && is_wide && is_floating ? job->keeps[1] : wf_fast_keeps(task, keeps, 0);
}

/* The only call of wf_finish here, which is long once it is inlined. */
__attribute__((noinline)) static int finish(wf_aggregate *aggregate, const wf_result_spec *spec,
                                            wf_result_bits *bits) {
    wf_finish_scratch scratch;
    return wf_finish(aggregate, spec, &scratch, bits);
}

int wf_finish_unread(const wf_result_spec *spec, uint64_t count, wf_result_bits *bits) {
    wf_aggregate aggregate = {.count = (int64_t)count};
    *bits = (wf_result_bits){{0}};
    return finish(&aggregate, spec, bits);
}

bool wf_fits_word(const wf_result_bits *bits, wf_format format) {
    for (int i = 1; i < format.bytes / 8; i++)
        if (bits->word[i] != (bits->word[0] >> 63 ? UINT64_MAX : 0)) return false;
    return true;
}

/* Where skipped NaNs were not counted, a group of nothing else still has the lowest key. */
void wf_decide_empty_groups(const wf_fast_plan *plan, const wf_result_spec *spec, uint64_t flag,
                            wf_slots *slots, size_t count) {
    wf_result_bits bits;
    if (wf_finish_unread(spec, 0, &bits) != WF_FINISHED || !wf_fits_word(&bits, spec->format))
        return;
    const int which = spec->formula.which;
    const bool goes_by_keys = plan->skip_nan && wf_is_ordering(spec->formula);
    for (size_t i = 0; i < count; i++) {
        /* No branch, since empty groups may come at random. */
        const bool has_only_nans =
            goes_by_keys &&
            (slots->count[i] > 0) & (slots->best[which].key[i] == plan->ordering[which].floor);
        const uint64_t is_empty = -(uint64_t)((slots->count[i] == 0) | has_only_nans);
        slots->bits[i] = (slots->bits[i] & ~is_empty) | (bits.word[0] & is_empty);
        slots->undecided[i] &= ~(is_empty & flag);
    }
}

uint32_t wf_parts_to_round(const wf_exact_rounding *exact, const wf_task *task) {
    uint32_t parts = task->parts & WF_PART_DOT;
    for (uint32_t i = 0; i < exact->job->count; i++)
        if (exact->wanted >> i & 1) parts |= wf_formula_parts(exact->job->outputs[i].spec.formula);
    return parts;
}

bool wf_round_aggregate(void *context, uint64_t group, uint64_t length,
                        const wf_aggregate *aggregate) {
    (void)length;
    const wf_exact_rounding *exact = context;
    wf_aggregate copy = *aggregate;
    bool are_digits_spent = false;
    for (uint64_t left = exact->wanted; left; left &= left - 1) {
        const wf_output *output = &exact->job->outputs[__builtin_ctzll(left)];
        /* Finishing a moment overwrites the digits. */
        if (wf_formula_parts(output->spec.formula) & WF_PART_MOMENTS) {
            if (are_digits_spent) copy = *aggregate;
            are_digits_spent = true;
        }
        const size_t bytes = (size_t)output->spec.format.bytes;
        wf_result_bits bits;
        const int outcome = finish(&copy, &output->spec, &bits);
        if (outcome == WF_FINISHED)
            memcpy((char *)output->results + group * bytes, &bits, bytes);
        else
            exact->job->outcome |= 1u << outcome;
    }
    return true;
}
