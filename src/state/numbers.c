/* Most numbers go to bins. Any other becomes a term of its own, as each bin does at the end. */
#include "state/numbers.h"

#include "state/bins.h"
#include "state/terms.h"

/* Runs shorter than this cost more than they save. */
enum { SHORT_RUN = 8, MOST_SHORT_RUNS = 3 };

typedef struct batch {
    const wf_numbers *numbers;
    wf_decimal *decimal;
    wf_number_counts counts;
    wf_bins bins;
    wf_terms terms[WF_TOTALS];
} batch;

static bool is_short_decimal(const wf_number *number) {
    return !number->high &&
           (number->kind == WF_NUMBER_INTEGER || number->kind == WF_NUMBER_DECIMAL);
}

static bool is_floating(const wf_number *number) {
    return number->kind > WF_NUMBER_INTEGER;
}

static uint64_t index_at(const wf_numbers *numbers, uint64_t position) {
    return numbers->wants_indices ? numbers->origin + position * numbers->index_stride : 0;
}

static void count_special(batch *all, bool is_nan, bool negative) {
    if (all->numbers->parts & ~WF_PART_EXTREMES)
        all->counts.special[is_nan ? WF_NAN : WF_POSITIVE_INFINITY + negative]++;
}

static bool is_left_out(const batch *all, const wf_element *element) {
    return !element->kind || (element->kind == WF_EXTREME_NAN && all->numbers->skip_nan);
}

static void add_element(batch *all, const wf_element *element) {
    const uint32_t parts = all->numbers->parts;
    for (int which = WF_LEAST; which <= WF_GREATEST && (parts & WF_PART_EXTREMES); which++)
        wf_element_merge(&all->decimal->extreme[which], element, which);
    if (element->kind != WF_EXTREME_FINITE) {
        count_special(all, element->kind == WF_EXTREME_NAN, element->negative);
        return;
    }
    if (parts & WF_PART_SUM) *wf_terms_next(&all->terms[WF_SUMS]) = wf_term_of_element(element);
    if (parts & WF_PART_SQUARES)
        *wf_terms_next(&all->terms[WF_PRODUCTS]) = wf_term_of_product(element, element);
}

/* Checks the number, and opens a bin for it if it can. */
static wf_status add_single(batch *all, uint64_t position) {
    const wf_number *number = &all->numbers->x[position];
    wf_element element;
    const wf_status status = wf_element_of_number(number, 'x', position, &element);
    if (status) return status;
    all->counts.floating |= is_floating(number);
    element.index = index_at(all->numbers, position);
    wf_bin *home =
        is_short_decimal(number) ? wf_bins_find(&all->bins, wf_form_of(number), position) : NULL;
    if (home)
        wf_bin_add(home, number->low);
    else if (is_left_out(all, &element))
        all->counts.used--;
    else
        add_element(all, &element);
    return WF_OK;
}

static wf_status add_singles(batch *all) {
    const wf_number *x = all->numbers->x;
    const uint64_t end = all->numbers->count;
    int short_runs = end < SHORT_RUN ? MOST_SHORT_RUNS : 0; /* in a row */
    for (uint64_t at = 0; at < end;) {
        if (x[at].kind == WF_NUMBER_MISSING) {
            all->counts.used--;
        } else {
            const wf_status status = add_single(all, at);
            if (status) return status;
        }
        const uint64_t start = ++at;
        if (at == end) break;
        if (short_runs == MOST_SHORT_RUNS) {
            at = wf_bins_add(&all->bins, x, at, end);
        } else {
            at = wf_bins_add_run(&all->bins, x, at, end);
            short_runs = at - start < SHORT_RUN ? short_runs + 1 : 0;
        }
    }
    return WF_OK;
}

static bool is_zero(const wf_element *element) {
    return element->kind == WF_EXTREME_FINITE && !element->magnitude;
}

static void add_pair(batch *all, const wf_element *a, const wf_element *b) {
    if (is_left_out(all, a) || is_left_out(all, b))
        all->counts.used--;
    else if (a->kind == WF_EXTREME_FINITE && b->kind == WF_EXTREME_FINITE)
        *wf_terms_next(&all->terms[WF_PRODUCTS]) = wf_term_of_product(a, b);
    else
        count_special(
            all, a->kind == WF_EXTREME_NAN || b->kind == WF_EXTREME_NAN || is_zero(a) || is_zero(b),
            a->negative != b->negative);
}

/* A pair's bin is that of its product's form. */
static wf_status add_pairs(batch *all) {
    for (uint64_t i = 0; i < all->numbers->count; i++) {
        const wf_number *x = &all->numbers->x[i], *y = &all->numbers->y[i];
        wf_element a, b;
        wf_status status = wf_element_of_number(x, 'x', i, &a);
        if (!status) status = wf_element_of_number(y, 'y', i, &b);
        if (status) return status;
        all->counts.floating |= is_floating(x) || is_floating(y);
        const wf_number product = {.exponent = a.five + b.five,
                                   .kind = WF_NUMBER_DECIMAL,
                                   .negative = a.negative != b.negative};
        wf_bin *home = is_short_decimal(x) && is_short_decimal(y)
                           ? wf_bins_find(&all->bins, wf_form_of(&product), i)
                           : NULL;
        if (home)
            wf_bin_add_product(home, (wf_u128)x->low * y->low);
        else
            add_pair(all, &a, &b);
    }
    return WF_OK;
}

static void close_sums(batch *all, uint32_t slot) {
    const wf_bin *from = &all->bins.bin[slot];
    const wf_number form = wf_zero_of_form(all->bins.form[slot]);
    const uint32_t parts = all->numbers->parts;
    const bool is_dot = parts & WF_PART_DOT;
    const int16_t ten = (int16_t)form.exponent, product_ten = (int16_t)(is_dot ? ten : 2 * ten);
    if (parts & WF_PART_SUM)
        *wf_terms_next(&all->terms[WF_SUMS]) =
            (wf_term){{(uint64_t)from->sum, (uint64_t)(from->sum >> 64)}, ten, ten, form.negative};
    if (wf_keeps_total(parts, WF_PRODUCTS))
        *wf_terms_next(&all->terms[WF_PRODUCTS]) = (wf_term){
            {(uint64_t)from->products, (uint64_t)(from->products >> 64), from->product_carries},
            product_ten,
            product_ten,
            is_dot && form.negative};
}

/* A bin's WF_LEAST or WF_GREATEST, with an index that is no later than its own. */
static wf_element bin_extreme(const batch *all, uint32_t slot, int which) {
    const wf_bin *from = &all->bins.bin[slot];
    const wf_number form = wf_zero_of_form(all->bins.form[slot]);
    const uint64_t magnitude =
        (which == WF_LEAST) == form.negative ? from->largest : from->smallest;
    return (wf_element){.magnitude = magnitude,
                        .index = index_at(all->numbers, from->first),
                        .two = (int16_t)form.exponent,
                        .five = (int16_t)form.exponent,
                        .kind = WF_EXTREME_FINITE,
                        .negative = form.negative && (magnitude || is_floating(&form))};
}

/* Bins keep no indices, since few batches have a new extreme: only the winners are looked for. */
static void close_extreme(batch *all, int which) {
    wf_element *kept = &all->decimal->extreme[which], best = *kept;
    uint8_t winners[WF_SLOTS];
    int count = 0;
    for (int i = 0; i < all->bins.count; i++) {
        const wf_element candidate = bin_extreme(all, all->bins.opened[i], which);
        const int lead = wf_element_lead(&best, &candidate, which);
        if (lead > 0) {
            best = candidate;
            best.index = UINT64_MAX;
            count = 0;
        }
        if (lead >= 0) winners[count++] = all->bins.opened[i];
    }
    for (int i = 0; i < count; i++) {
        const wf_element winner = bin_extreme(all, winners[i], which);
        if (winner.index >= best.index) continue;
        const wf_number *x = all->numbers->x;
        uint64_t at = all->bins.bin[winners[i]].first;
        while (all->numbers->wants_indices && (x[at].low != winner.magnitude || x[at].high ||
                                               wf_form_of(&x[at]) != all->bins.form[winners[i]]))
            at++;
        if (index_at(all->numbers, at) < best.index) best.index = index_at(all->numbers, at);
    }
    *kept = best;
}

wf_status wf_aggregate_numbers(const wf_numbers *numbers, wf_decimal *decimal,
                               wf_number_counts *counts) {
    batch all; /* most of it is never touched */
    all.numbers = numbers;
    all.decimal = decimal;
    all.counts = (wf_number_counts){.used = (int64_t)numbers->count};
    wf_bins_start(&all.bins);
    for (int i = 0; i < WF_TOTALS; i++) {
        all.terms[i].total = &decimal->total[i];
        all.terms[i].count = 0;
    }
    wf_status status = WF_OK;
    if (numbers->count) status = numbers->y ? add_pairs(&all) : add_singles(&all);
    if (status) return status;
    for (int i = 0; i < all.bins.count; i++) close_sums(&all, all.bins.opened[i]);
    for (int i = 0; i < WF_TOTALS; i++) wf_terms_flush(&all.terms[i]);
    for (int which = WF_LEAST; which <= WF_GREATEST && (numbers->parts & WF_PART_EXTREMES); which++)
        close_extreme(&all, which);
    *counts = all.counts;
    return WF_OK;
}
