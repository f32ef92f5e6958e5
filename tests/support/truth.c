/* The true value of each operation, from its definition in docs/results.md. */
#include "support/truth.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Terms are gathered by exponent, so that MPFR sees few: from 2^-2148 to 2^(1942 + 64). */
    LEAST_BIN = -2148,
    BINS = 4160,
    /* A count times a sum of squares has fewer bits. */
    NUMERATOR_PRECISION = 4800,
    QUOTIENT_PRECISION = 512
};

typedef struct bins {
    __int128 sum[BINS], products[BINS];
} bins;

void truth_init(truth *known) {
    memset(known, 0, sizeof *known);
    oracle_init(&known->sum);
    oracle_init(&known->products);
    mpfr_inits2(64, known->extreme[WF_LEAST], known->extreme[WF_GREATEST], NULL);
}

void truth_clear(truth *known) {
    oracle_clear(&known->sum);
    oracle_clear(&known->products);
    mpfr_clears(known->extreme[WF_LEAST], known->extreme[WF_GREATEST], NULL);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

static bool is_floating(wf_type type) {
    return oracle_type_kind(type) == WF_TYPE_FLOATING;
}

static bool is_zero(oracle_element value) {
    return !value.is_nan && !value.is_infinite && !value.magnitude;
}

static void add_product(oracle *total, __int128 *bin, oracle_element a, oracle_element b) {
    const bool negative = a.negative != b.negative, is_infinite = a.is_infinite || b.is_infinite;
    if (a.is_nan || b.is_nan || (is_infinite && (is_zero(a) || is_zero(b)))) {
        total->nans++;
    } else if (is_infinite) {
        ++*(negative ? &total->negative_infinities : &total->positive_infinities);
    } else {
        const unsigned __int128 product = (unsigned __int128)a.magnitude * b.magnitude;
        const __int128 low = (uint64_t)product, high = (uint64_t)(product >> 64);
        bin[a.exponent + b.exponent - LEAST_BIN] += negative ? -low : low;
        bin[a.exponent + b.exponent - LEAST_BIN + 64] += negative ? -high : high;
    }
}

/* Positive if `value` is the better extreme, and 0 for a tie. */
static int lead_over(const mpfr_t value, const mpfr_t kept, int which) {
    if (mpfr_nan_p(value) || mpfr_nan_p(kept)) return !!mpfr_nan_p(value) - !!mpfr_nan_p(kept);
    int order = mpfr_cmp(value, kept);
    if (!order) order = !!mpfr_signbit(kept) - !!mpfr_signbit(value);
    return which == WF_LEAST ? -order : order;
}

static void offer_extreme(truth *known, oracle_element element, uint64_t index) {
    MPFR_DECL_INIT(value, 64);
    if (element.is_infinite)
        mpfr_set_inf(value, 1);
    else if (!element.is_nan)
        mpfr_set_ui_2exp(value, element.magnitude, element.exponent, MPFR_RNDN);
    if (element.negative) mpfr_neg(value, value, MPFR_RNDN);
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        const int lead = known->count ? lead_over(value, known->extreme[which], which) : 1;
        if (lead < 0 || (lead == 0 && index >= known->index[which])) continue;
        mpfr_set(known->extreme[which], value, MPFR_RNDN);
        known->index[which] = index;
    }
}

static oracle_element element_at(const wf_array *array, const uint64_t *coordinate) {
    int64_t offset = 0;
    for (uint32_t d = 0; d < array->rank; d++) offset += (int64_t)coordinate[d] * array->strides[d];
    return oracle_decode((const char *)array->data + offset * wf_type_size(array->type),
                         array->type);
}

static uint64_t index_at(const wf_placement *placement, uint32_t rank, const uint64_t *coordinate) {
    uint64_t index = placement->origin;
    for (uint32_t d = 0; d < rank; d++) index += coordinate[d] * placement->strides[d];
    return index;
}

static void advance(uint64_t *coordinate, const wf_array *array) {
    for (uint32_t d = array->rank; d-- > 0 && ++coordinate[d] == array->shape[d];)
        coordinate[d] = 0;
}

static void empty_bins(oracle *total, const __int128 *bin) {
    for (int i = 0; i < BINS; i++)
        if (bin[i]) oracle_add_term(total, bin[i], LEAST_BIN + i, 1);
}

void truth_add(truth *known, const wf_array *x, const wf_array *y, const wf_options *options) {
    const bool skip_nan = options && (options->flags & WF_SKIP_NAN);
    const wf_placement *placement = options ? options->placement : NULL;
    const uint64_t origin = known->positions;
    uint64_t count = 1, coordinate[WF_MAX_RANK] = {0};
    for (uint32_t d = 0; d < x->rank; d++) count *= x->shape[d];
    known->floating |= is_floating(x->type) || (y && is_floating(y->type));
    bins *gathered = calloc(1, sizeof *gathered);
    assert_non_null(gathered);
    for (uint64_t i = 0; i < count; i++, advance(coordinate, x)) {
        const oracle_element a = element_at(x, coordinate), b = y ? element_at(y, coordinate) : a;
        const uint64_t index = placement ? index_at(placement, x->rank, coordinate) : origin + i;
        if (index >= known->positions) known->positions = index + 1;
        if (skip_nan && (a.is_nan || b.is_nan)) continue;
        add_product(&known->sum, gathered->sum, a, (oracle_element){.magnitude = 1});
        add_product(&known->products, gathered->products, a, b);
        offer_extreme(known, a, index);
        known->count++;
    }
    empty_bins(&known->sum, gathered->sum);
    empty_bins(&known->products, gathered->products);
    free(gathered);
}

void truth_add_vector(truth *known, const void *data, uint64_t count, wf_type type) {
    truth_add(known, &(wf_array){data, type, 1, {count}, {1}}, NULL, NULL);
}

/* ---- Arithmetic that rounds as the exact value would ----------------------------------------- */

/* After a truncation: moves an inexact value off any tie, by far less than was cut off at most. */
static void keep_inexact(mpfr_t value, const mpfr_t truncated, int inexact) {
    mpfr_set(value, truncated, MPFR_RNDN);
    if (inexact < 0) mpfr_nextabove(value);
    if (inexact > 0) mpfr_nextbelow(value);
}

static void divide(mpfr_t quotient, const mpfr_t numerator, uint64_t first, uint64_t second) {
    MPFR_DECL_INIT(divisor, 128);
    MPFR_DECL_INIT(truncated, QUOTIENT_PRECISION);
    mpfr_set_ui(divisor, first, MPFR_RNDN);
    mpfr_mul_ui(divisor, divisor, second, MPFR_RNDN);
    keep_inexact(quotient, truncated, mpfr_div(truncated, numerator, divisor, MPFR_RNDZ));
}

static void take_root(mpfr_t value) {
    MPFR_DECL_INIT(truncated, QUOTIENT_PRECISION / 4);
    keep_inexact(value, truncated, mpfr_sqrt(truncated, value, MPFR_RNDZ));
}

static void copy(oracle *value, const oracle *from) {
    mpfr_set(value->finite, from->finite, MPFR_RNDN);
    value->nans = from->nans;
    value->positive_infinities = from->positive_infinities;
    value->negative_infinities = from->negative_infinities;
}

/* ---- The operations -------------------------------------------------------------------------- */

/* Each sets `value`, which starts as 0, to its operation's true value. */
typedef void true_value(oracle *value, const truth *known, uint64_t ddof);

static void true_count(oracle *value, const truth *known, uint64_t ddof) {
    (void)ddof;
    mpfr_set_ui(value->finite, known->count, MPFR_RNDN);
}

static void true_sum(oracle *value, const truth *known, uint64_t ddof) {
    (void)ddof;
    copy(value, &known->sum);
}

static void true_mean(oracle *value, const truth *known, uint64_t ddof) {
    true_sum(value, known, ddof);
    value->nans += !known->count;
    if (known->count) divide(value->finite, known->sum.finite, known->count, 1);
}

/* Of x and y if there is a y, and otherwise of x and x. */
static void true_products(oracle *value, const truth *known, uint64_t ddof) {
    (void)ddof;
    copy(value, &known->products);
}

static void true_norm(oracle *value, const truth *known, uint64_t ddof) {
    true_products(value, known, ddof);
    take_root(value->finite);
}

static void true_variance(oracle *value, const truth *known, uint64_t ddof) {
    value->nans =
        known->products.nans || known->products.positive_infinities || known->count <= ddof;
    if (value->nans) return;
    MPFR_DECL_INIT(numerator, NUMERATOR_PRECISION);
    MPFR_DECL_INIT(square, NUMERATOR_PRECISION);
    int inexact = mpfr_mul_ui(numerator, known->products.finite, known->count, MPFR_RNDN);
    inexact |= mpfr_sqr(square, known->sum.finite, MPFR_RNDN);
    inexact |= mpfr_sub(numerator, numerator, square, MPFR_RNDN);
    assert_false(inexact);
    divide(value->finite, numerator, known->count, known->count - ddof);
}

static void true_deviation(oracle *value, const truth *known, uint64_t ddof) {
    true_variance(value, known, ddof);
    take_root(value->finite);
}

static void copy_extreme(oracle *value, const mpfr_t extreme) {
    if (mpfr_nan_p(extreme))
        value->nans = 1;
    else if (mpfr_inf_p(extreme))
        *(mpfr_signbit(extreme) ? &value->negative_infinities : &value->positive_infinities) = 1;
    else
        mpfr_set(value->finite, extreme, MPFR_RNDN);
}

static void true_min(oracle *value, const truth *known, uint64_t ddof) {
    (void)ddof;
    copy_extreme(value, known->extreme[WF_LEAST]);
}

static void true_argmin(oracle *value, const truth *known, uint64_t ddof) {
    (void)ddof;
    mpfr_set_ui(value->finite, known->index[WF_LEAST], MPFR_RNDN);
}

static void true_max(oracle *value, const truth *known, uint64_t ddof) {
    (void)ddof;
    copy_extreme(value, known->extreme[WF_GREATEST]);
}

static void true_argmax(oracle *value, const truth *known, uint64_t ddof) {
    (void)ddof;
    mpfr_set_ui(value->finite, known->index[WF_GREATEST], MPFR_RNDN);
}

typedef struct definition {
    true_value *value;
    enum wf_result_kind result;
    int operands;
} definition;

/* The oracle's own account of each operation, which must never read the library's formulas: it is
 * what they are tested against. The switch has no default, so the tests don't compile until a new
 * operation has its case. */
static definition definition_of(wf_op op) {
    switch ((enum wf_op_constant)op) {
    case WF_SUM: return (definition){true_sum, WF_RESULT_SUM, 1};
    case WF_COUNT: return (definition){true_count, WF_RESULT_COUNT, 1};
    case WF_MEAN: return (definition){true_mean, WF_RESULT_FLOATING, 1};
    case WF_VAR: return (definition){true_variance, WF_RESULT_FLOATING, 1};
    case WF_STD: return (definition){true_deviation, WF_RESULT_FLOATING, 1};
    case WF_SUMSQ: return (definition){true_products, WF_RESULT_SUM, 1};
    case WF_NORM2: return (definition){true_norm, WF_RESULT_FLOATING, 1};
    case WF_DOT: return (definition){true_products, WF_RESULT_SUM, 2};
    case WF_MIN: return (definition){true_min, WF_RESULT_ELEMENT, 1};
    case WF_MAX: return (definition){true_max, WF_RESULT_ELEMENT, 1};
    case WF_ARGMIN: return (definition){true_argmin, WF_RESULT_INDEX, 1};
    case WF_ARGMAX: return (definition){true_argmax, WF_RESULT_INDEX, 1};
    }
    fail_msg("the oracle knows no operation %d", op);
    abort();
}

enum wf_result_kind truth_result_kind(wf_op op) {
    return definition_of(op).result;
}

bool takes_y(wf_op op) {
    return definition_of(op).operands == 2;
}

bool needs_an_element(wf_op op) {
    return truth_result_kind(op) == WF_RESULT_ELEMENT || truth_result_kind(op) == WF_RESULT_INDEX;
}

bool gives_integer(wf_op op, bool is_integer_data) {
    const enum wf_result_kind result = truth_result_kind(op);
    return result == WF_RESULT_COUNT || result == WF_RESULT_INDEX ||
           (is_integer_data && result != WF_RESULT_FLOATING);
}

/* ---- Rounding -------------------------------------------------------------------------------- */

bool truth_allows(const truth *known, wf_op op, wf_type result_type) {
    return is_floating(result_type) || gives_integer(op, !known->floating);
}

wf_status truth_round(const truth *known, wf_op op, uint64_t ddof, wf_type result_type,
                      oracle_result *result) {
    assert_true(truth_allows(known, op, result_type));
    memset(result, 0, sizeof *result);
    if (needs_an_element(op) && !known->count) return WF_ERROR_EMPTY;
    oracle value;
    oracle_init(&value);
    definition_of(op).value(&value, known, ddof);
    const bool fits = oracle_round(&value, result_type, result);
    if (truth_result_kind(op) == WF_RESULT_ELEMENT && mpfr_zero_p(value.finite) &&
        mpfr_signbit(value.finite))
        result->word[0] = UINT64_C(1) << (8 * wf_type_size(result_type) - 1);
    oracle_clear(&value);
    return fits ? WF_OK : WF_ERROR_OVERFLOW;
}
