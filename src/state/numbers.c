/* Adds a batch of decimal numbers to a state, exactly.
 *
 * The cells of a column have few different exponents. Numbers of one form (exponent, kind and sign)
 * with magnitudes of one limb go to a bin, which needs only plain integer arithmetic, and is
 * checked once a batch. Any other number becomes a term of its own, as each bin's sums do at the
 * end. */
#include <inttypes.h>
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "state/state.h"

/* ---- Checking a number ----------------------------------------------------------------------- */

/* These give what is wrong with the number, or NULL. */
static const char *take_decimal(const wf_number *number, wf_element *element) {
    const uint64_t ten_to_19 = UINT64_C(10000000000000000000);
    if (element->magnitude >= (wf_u128)ten_to_19 * ten_to_19) return "has more than 38 digits";
    if (number->exponent < -WF_NUMBER_MAX_EXPONENT || number->exponent > WF_NUMBER_MAX_EXPONENT)
        return "has an exponent outside -450 to 450";
    element->two = element->five = (int16_t)number->exponent;
    if (number->kind == WF_NUMBER_DECIMAL) return NULL;
    if (!element->magnitude) element->negative = false;
    return number->exponent < 0 ? "is an integer with a negative exponent" : NULL;
}

static const char *take_binary(const wf_number *number, wf_element *element) {
    if (!element->magnitude) return NULL;
    const int zeros = wf_bit_length(element->magnitude & -element->magnitude) - 1;
    element->magnitude >>= zeros;
    const int64_t two = (int64_t)number->exponent + zeros,
                  length = wf_bit_length(element->magnitude);
    if (length > 53 || two < WF_ELEMENT_LOW_TWO || two + length > 1024)
        return "is binary, but no f64 holds it";
    element->two = (int16_t)two;
    return NULL;
}

static const char *take_number(const wf_number *number, wf_element *element) {
    *element = (wf_element){0};
    if (number->kind == WF_NUMBER_MISSING) return NULL;
    if (number->kind > WF_NUMBER_NAN) return "has an unknown kind";
    if (number->negative > 1) return "has a `negative` that is neither 0 nor 1";
    element->negative = number->negative && number->kind != WF_NUMBER_NAN;
    if (number->kind >= WF_NUMBER_INFINITY) {
        element->kind = number->kind == WF_NUMBER_NAN ? WF_EXTREME_NAN : WF_EXTREME_INFINITE;
        return NULL;
    }
    element->kind = WF_EXTREME_FINITE;
    element->magnitude = (wf_u128)number->high << 64 | number->low;
    return number->kind == WF_NUMBER_BINARY ? take_binary(number, element)
                                            : take_decimal(number, element);
}

wf_status wf_element_of_number(const wf_number *number, char name, uint64_t position,
                               wf_element *element) {
    const char *error = take_number(number, element);
    if (!error) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "the number %c[%" PRIu64 "] %s", name, position, error);
}

/* ---- Terms ----------------------------------------------------------------------------------- */

/* Aligning each short number with a wide total would be slow. So they are listed, and then added by
 * Horner's rule, from the highest power of five down. */
enum { TERM_LIMBS = 4, MOST_TERMS = 128 };

/* As a wf_big, but it may have zeros on top. */
typedef struct short_term {
    uint64_t limb[TERM_LIMBS];
    int16_t two, five;
    bool negative;
} short_term;

typedef struct term_list {
    wf_big *total;
    int count;
    short_term term[MOST_TERMS];
} term_list;

/* Adds the listed terms to the total, and empties the list. */
static void flush_terms(term_list *terms) {
    /* Insertion is the quickest sort for the usual handful. */
    int order[MOST_TERMS];
    for (int i = 0; i < terms->count; i++) {
        const int key = (2 * WF_NUMBER_MAX_EXPONENT - terms->term[i].five) * MOST_TERMS + i;
        int at = i;
        for (; at && order[at - 1] > key; at--) order[at] = order[at - 1];
        order[at] = key;
    }
    wf_big sum, next;
    wf_big_clear(&sum);
    for (int i = 0; i < terms->count; i++) {
        const short_term *term = &terms->term[order[i] % MOST_TERMS];
        next.count = TERM_LIMBS;
        next.two = term->two;
        next.five = term->five;
        next.negative = term->negative;
        memcpy(next.limb, term->limb, sizeof term->limb);
        wf_big_trim(&next);
        wf_big_add(&sum, &next);
    }
    wf_big_add(terms->total, &sum);
    terms->count = 0;
}

/* The place for one more. */
static inline short_term *next_term(term_list *terms) {
    if (terms->count == MOST_TERMS) flush_terms(terms);
    return &terms->term[terms->count++];
}

/* These two take finite elements. */
static short_term term_of_element(const wf_element *element) {
    return (short_term){{(uint64_t)element->magnitude, (uint64_t)(element->magnitude >> 64)},
                        element->two,
                        element->five,
                        element->negative};
}

static short_term term_of_product(const wf_element *a, const wf_element *b) {
    const wf_u128 a_low = (uint64_t)a->magnitude, a_high = a->magnitude >> 64;
    const wf_u128 b_low = (uint64_t)b->magnitude, b_high = b->magnitude >> 64;
    const wf_u128 low = a_low * b_low;
    /* A high limb is below 10^38 / 2^64, less than a third of 2^64, so this fits. */
    const wf_u128 middle = a_low * b_high + a_high * b_low + (low >> 64);
    const wf_u128 high = a_high * b_high + (middle >> 64);
    return (short_term){{(uint64_t)low, (uint64_t)middle, (uint64_t)high, (uint64_t)(high >> 64)},
                        (int16_t)(a->two + b->two),
                        (int16_t)(a->five + b->five),
                        a->negative != b->negative};
}

/* ---- Bins ------------------------------------------------------------------------------------ */

enum { SLOT_BITS = 7, SLOTS = 1 << SLOT_BITS };

/* Fewer than 2^63 magnitudes below 2^64 overflow nothing here. */
typedef struct number_bin {
    wf_u128 sum, products;
    uint64_t product_carries;
    uint64_t smallest, largest; /* of the magnitudes that may be the batch's extremes */
    uint64_t first;             /* a position no later than that of any of its numbers */
} number_bin;

typedef struct bin_table {
    int count;
    uint8_t opened[SLOTS];
    uint64_t form[SLOTS]; /* a free slot has one that belongs elsewhere, with no kind */
    number_bin bin[SLOTS];
} bin_table;

_Static_assert(sizeof(wf_number) - offsetof(wf_number, exponent) == sizeof(uint64_t),
               "a form is one word");

static inline uint64_t form_of(const wf_number *number) {
    uint64_t form;
    memcpy(&form, (const char *)number + offsetof(wf_number, exponent), sizeof form);
    return form;
}

static inline wf_number zero_of_form(uint64_t form) {
    wf_number number = {0};
    memcpy((char *)&number + offsetof(wf_number, exponent), &form, sizeof form);
    return number;
}

/* 2 * exponent - kind - (exponent < 0) + 64 * negative, so 30 exponents in a row never collide. */
static inline uint64_t slot_of(uint64_t form) {
    return form * ((UINT64_C(1) << 58) - (1 << 25) + (1 << 15)) >> (64 - SLOT_BITS);
}

static inline void start_bins(bin_table *bins) {
    bins->count = 0;
    memset(bins->form, 0, sizeof bins->form);
    bins->form[0] = form_of(&(wf_number){.exponent = 1});
}

/* The bin of a form that has been checked, or NULL if another form has its slot. */
static inline number_bin *find_bin(bin_table *bins, uint64_t form, uint64_t position) {
    const uint64_t slot = slot_of(form);
    if (bins->form[slot] == form) return &bins->bin[slot];
    if (zero_of_form(bins->form[slot]).kind) return NULL;
    bins->form[slot] = form;
    bins->opened[bins->count++] = (uint8_t)slot;
    bins->bin[slot] = (number_bin){.smallest = UINT64_MAX, .first = position};
    return &bins->bin[slot];
}

static inline void bin_add_product(number_bin *bin, wf_u128 product) {
    bin->product_carries += __builtin_add_overflow(bin->products, product, &bin->products);
}

static inline void bin_cover(number_bin *bin, uint64_t magnitude) {
    bin->smallest = magnitude < bin->smallest ? magnitude : bin->smallest;
    bin->largest = magnitude > bin->largest ? magnitude : bin->largest;
}

static inline void bin_add(number_bin *bin, uint64_t magnitude) {
    bin->sum += magnitude;
    bin_add_product(bin, (wf_u128)magnitude * magnitude);
    bin_cover(bin, magnitude);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a form's sign is its bit 48");

/* A run has 2^9 magnitudes below 2^54 at most, so its sum fits in a signed word. */
enum { SIGN_BIT = 48, RUN_LENGTH = 512, RUN_BITS = 54 };
#define SIGN (UINT64_C(1) << SIGN_BIT)

/* Adds x[position] and on until a number has no bin, and returns the position of that one. */
static uint64_t add_to_bins(bin_table *bins, const wf_number *x, uint64_t position, uint64_t end) {
    const wf_number *number = x + position;
    for (; number != x + end; number++) {
        const uint64_t form = form_of(number), slot = slot_of(form);
        if (bins->form[slot] != form || number->high) break;
        bin_add(&bins->bin[slot], number->low);
    }
    return (uint64_t)(number - x);
}

/* The totals of consecutive numbers with one exponent and kind. A key is a magnitude, complemented
 * if the number is negative, so that keys are in the order of the numbers and -0 is below +0. */
typedef struct run {
    uint64_t length;
    int64_t sum, least_key, greatest_key;
    wf_u128 squares;
} run;

/* `form` has the sign bit set. Not inlined, so that its totals stay in registers. */
__attribute__((noinline)) static run read_run(const wf_number *x, uint64_t most, uint64_t form) {
    int64_t sum = 0, least = INT64_MAX, greatest = INT64_MIN;
    wf_u128 squares = 0;
    const wf_number *number = x;
    for (; number != x + most; number++) {
        const uint64_t low = number->low;
        if ((form_of(number) | SIGN) != form || (number->high | low >> RUN_BITS)) break;
        const int64_t sign = -(int64_t)number->negative, key = (int64_t)low ^ sign;
        sum += key - sign;
        squares += (wf_u128)low * low;
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    return (run){(uint64_t)(number - x), sum, least, greatest, squares};
}

/* Among integers, -0 and +0 tie, and the keys don't say which came first. */
static bool may_hide_a_tie(const run *read) {
    return read->least_key == -1 ||
           (read->least_key < 0 && read->greatest_key >= -1 && read->greatest_key <= 0);
}

/* The bin of the key's sign, which then covers it. */
static number_bin *cover_key(bin_table *bins, uint64_t form, int64_t key, uint64_t position) {
    number_bin *bin = find_bin(bins, key < 0 ? form : form ^ SIGN, position);
    if (bin) bin_cover(bin, (uint64_t)(key < 0 ? ~key : key));
    return bin;
}

/* As add_to_bins, but faster, and only as far as the exponent and the kind stay the same. */
static uint64_t add_run_to_bins(bin_table *bins, const wf_number *x, uint64_t position,
                                uint64_t end) {
    const uint64_t first = form_of(&x[position]), form = first | SIGN;
    if (bins->form[slot_of(first)] != first) return position;
    const run read = read_run(x + position, wf_smaller(end - position, RUN_LENGTH), form);
    if (!read.length || (x[position].kind == WF_NUMBER_INTEGER && may_hide_a_tie(&read)))
        return position;
    number_bin *lower = cover_key(bins, form, read.least_key, position);
    number_bin *upper = cover_key(bins, form, read.greatest_key, position);
    if (!lower || !upper) return position;
    (read.sum < 0 ? lower : upper)->sum += wf_magnitude(read.sum);
    bin_add_product(upper, read.squares);
    return position + read.length;
}

/* ---- A batch --------------------------------------------------------------------------------- */

/* Runs shorter than this cost more than they save. */
enum { SHORT_RUN = 8, MOST_SHORT_RUNS = 3 };

typedef struct batch {
    const wf_numbers *numbers;
    wf_state *state;
    uint32_t fields;
    bool is_floating;
    bin_table bins;
    term_list terms[WF_MOMENTS];
} batch;

static bool is_short_decimal(const wf_number *number) {
    return !number->high &&
           (number->kind == WF_NUMBER_INTEGER || number->kind == WF_NUMBER_DECIMAL);
}

static bool is_floating(const wf_number *number) {
    return number->kind > WF_NUMBER_INTEGER;
}

static uint64_t index_at(const batch *all, uint64_t position) {
    const wf_numbers *numbers = all->numbers;
    return all->fields & WF_FIELD_INDICES ? numbers->origin + position * numbers->index_stride : 0;
}

static bool is_left_out(const batch *all, const wf_element *element) {
    return !element->kind || (element->kind == WF_EXTREME_NAN && all->numbers->skip_nan);
}

/* Adds a pair that no bin takes. For a single number, y is x. */
static void add_element(batch *all, const wf_element *x, const wf_element *y) {
    wf_state *state = all->state;
    if (is_left_out(all, x) || is_left_out(all, y)) {
        state->count--;
        return;
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (wf_has_extreme(all->fields, which)) wf_element_merge(&state->extreme[which], x, which);
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(all->fields, m)) continue;
        const int special = wf_special_of(wf_variables_of(m), x, y);
        const wf_element *first = wf_power_of_x(m) ? x : y, *second = wf_power_of_y(m) ? y : x;
        if (special != WF_NOT_SPECIAL)
            state->special[wf_variables_of(m)][special] += wf_owns_specials(all->fields, m);
        else if (wf_moment_degree(m) == 1)
            *next_term(&all->terms[m]) = term_of_element(first);
        else
            *next_term(&all->terms[m]) = term_of_product(first, second);
    }
}

/* Checks the number, and opens a bin for it if it can. */
static wf_status add_single(batch *all, uint64_t position) {
    const wf_number *number = &all->numbers->x[position];
    wf_element element;
    const wf_status status = wf_element_of_number(number, 'x', position, &element);
    if (status) return status;
    all->is_floating |= is_floating(number);
    element.index = index_at(all, position);
    number_bin *home =
        is_short_decimal(number) ? find_bin(&all->bins, form_of(number), position) : NULL;
    if (home)
        bin_add(home, number->low);
    else
        add_element(all, &element, &element);
    return WF_OK;
}

static wf_status add_singles(batch *all) {
    const wf_number *x = all->numbers->x;
    const uint64_t end = all->numbers->count;
    int short_runs = end < SHORT_RUN ? MOST_SHORT_RUNS : 0; /* in a row */
    for (uint64_t at = 0; at < end;) {
        if (x[at].kind == WF_NUMBER_MISSING) {
            all->state->count--;
        } else {
            const wf_status status = add_single(all, at);
            if (status) return status;
        }
        const uint64_t start = ++at;
        if (at == end) break;
        if (short_runs == MOST_SHORT_RUNS) {
            at = add_to_bins(&all->bins, x, at, end);
        } else {
            at = add_run_to_bins(&all->bins, x, at, end);
            short_runs = at - start < SHORT_RUN ? short_runs + 1 : 0;
        }
    }
    return WF_OK;
}

/* A pair's bin is that of its product's form, so bins serve only where the products are all. */
static wf_status add_pairs(batch *all) {
    for (uint64_t i = 0; i < all->numbers->count; i++) {
        const wf_number *x = &all->numbers->x[i], *y = &all->numbers->y[i];
        wf_element a, b;
        wf_status status = wf_element_of_number(x, 'x', i, &a);
        if (!status) status = wf_element_of_number(y, 'y', i, &b);
        if (status) return status;
        a.index = index_at(all, i);
        all->is_floating |= is_floating(x) || is_floating(y);
        const wf_number product = {.exponent = a.five + b.five,
                                   .kind = WF_NUMBER_DECIMAL,
                                   .negative = a.negative != b.negative};
        number_bin *home =
            all->fields == 1 << WF_MOMENT_XY && is_short_decimal(x) && is_short_decimal(y)
                ? find_bin(&all->bins, form_of(&product), i)
                : NULL;
        if (home)
            bin_add_product(home, (wf_u128)x->low * y->low);
        else
            add_element(all, &a, &b);
    }
    return WF_OK;
}

/* Makes a term of each of a bin's sums. */
static void close_sums(batch *all, uint32_t slot) {
    const number_bin *from = &all->bins.bin[slot];
    const wf_number form = zero_of_form(all->bins.form[slot]);
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(all->fields, m)) continue;
        const bool is_sum = wf_moment_degree(m) == 1;
        const wf_u128 total = is_sum ? from->sum : from->products;
        const int16_t ten = (int16_t)(wf_is_square(m) ? 2 * form.exponent : form.exponent);
        *next_term(&all->terms[m]) = (short_term){
            {(uint64_t)total, (uint64_t)(total >> 64), is_sum ? 0 : from->product_carries},
            ten,
            ten,
            form.negative && !wf_is_square(m)};
    }
}

/* A bin's WF_LEAST or WF_GREATEST, with an index that is no later than its own. */
static wf_element bin_extreme(const batch *all, uint32_t slot, int which) {
    const number_bin *from = &all->bins.bin[slot];
    const wf_number form = zero_of_form(all->bins.form[slot]);
    const uint64_t magnitude =
        (which == WF_LEAST) == form.negative ? from->largest : from->smallest;
    return (wf_element){.magnitude = magnitude,
                        .index = index_at(all, from->first),
                        .two = (int16_t)form.exponent,
                        .five = (int16_t)form.exponent,
                        .kind = WF_EXTREME_FINITE,
                        .negative = form.negative && (magnitude || is_floating(&form))};
}

/* Bins keep no indices, since few batches have a new extreme: only the winners are looked for. */
static void close_extreme(batch *all, int which) {
    wf_element *kept = &all->state->extreme[which], best = *kept;
    uint8_t winners[SLOTS];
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
        while ((all->fields & WF_FIELD_INDICES) && (x[at].low != winner.magnitude || x[at].high ||
                                                    form_of(&x[at]) != all->bins.form[winners[i]]))
            at++;
        if (index_at(all, at) < best.index) best.index = index_at(all, at);
    }
    *kept = best;
}

wf_status wf_state_add_numbers(wf_state *state, const wf_numbers *numbers) {
    batch all; /* most of it is never touched */
    all.numbers = numbers;
    all.state = state;
    all.fields = state->header.fields;
    all.is_floating = false;
    start_bins(&all.bins);
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        all.terms[m].total = wf_has_moment(all.fields, m) ? &state->moment[m] : NULL;
        all.terms[m].count = 0;
    }
    state->count += (int64_t)numbers->count; /* less each that is left out */
    const wf_status status = numbers->y ? add_pairs(&all) : add_singles(&all);
    if (status) return status;
    for (int i = 0; i < all.bins.count; i++) close_sums(&all, all.bins.opened[i]);
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++)
        if (all.terms[m].count) flush_terms(&all.terms[m]);
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (wf_has_extreme(all.fields, which)) close_extreme(&all, which);
    state->header.is_floating |= all.is_floating;
    state->header.is_decimal = true;
    return WF_OK;
}
