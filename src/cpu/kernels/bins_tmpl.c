/* Adds values to bins, and makes bins into slots (see bins.h). It works in doubles whatever the
 * element type.
 *
 * A term is added to a bin's high part by a two-sum, and that addition's error to the low part by
 * another. Only the second one's error is lost, and its magnitude is added to the bound. */
#include "core/integers.h"
#include "cpu/kernels/element.h"
#include "cpu/kernels/slot_vectors.h"

/* ---- What both kernels share ----------------------------------------------------------------- */

/* Sets `used` to all ones or to 0 for each value, and returns false if all would be ones. */
static bool find_used(const wf_binned *values, uint64_t *restrict used) {
    const size_t count = values->rows * values->width;
    const uint8_t *mask = values->mask;
    const double *x = values->x, *y = values->y;
    if (!mask && !values->skip_nan) return false;
    for (size_t i = 0; i < count && mask; i++) used[i] = -(uint64_t)(mask[i] != 0);
    if (!values->skip_nan) return true;
    uint64_t all = mask ? 0 : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        used[i] = (mask ? used[i] : UINT64_MAX) & -(uint64_t)!isunordered(x[i], y[i]);
        all &= used[i];
    }
    return !all;
}

static inline vector_i64 key_of(vector_u64 bits, const wf_ordering *ordering) {
    const vector_u64 ordered = bits ^ (vector_u64)(((vector_i64)bits < 0) & ordering->magnitude);
    const vector_i64 key = (vector_i64)((ordered ^ ordering->flip) + ordering->shift);
    return wf_select_bits(key > ordering->ceiling, (vector_i64){0} + ordering->ceiling, key);
}

/* ---- One element at a time ------------------------------------------------------------------- */

/* A compiler would join a bin's low part and its bound in one vector, and the next addition to the
 * first would then wait for the second. */
typedef volatile double __attribute__((may_alias)) bin_double;
/* A sum of elements beside a sum of products. */
typedef double two_doubles __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t two_words __attribute__((vector_size(16)));

/* Enough elements to cover the latency of memory. */
enum { BINS_AHEAD = 32 };

typedef struct scattering {
    size_t count;
    const uint64_t *bin;
    const double *x, *product, *rest; /* a product is the sum of those two */
    uint64_t weight;
    const uint64_t *rank[2], *position; /* a rank is NULL if that extreme isn't kept */
    bool is_far;                        /* the table is larger than the inner caches */
} scattering;

/* As vector_subtract. */
static inline double subtract_one(double a, double b, double minus_one) {
    return VECTOR_BYTES > 16 ? __builtin_fma(b, minus_one, a) : a - b;
}

/* Adds a term to *sum, and returns the error. */
static inline double add_one(double *sum, double term, double minus_one) {
    const double old = *sum;
    *sum = old + term;
    const double from_term = subtract_one(*sum, old, minus_one);
    return subtract_one(old, *sum - from_term, minus_one) +
           subtract_one(term, from_term, minus_one);
}

static inline two_doubles subtract_two(two_doubles a, two_doubles b, two_doubles minus_one) {
#if VECTOR_BYTES > 16
    return _mm_fmadd_pd(b, minus_one, a);
#else
    (void)minus_one;
    return a - b;
#endif
}

static inline two_doubles add_two(two_doubles *sum, two_doubles term, two_doubles minus_one) {
    const two_doubles old = *sum;
    *sum = old + term;
    const two_doubles from_term = subtract_two(*sum, old, minus_one);
    return subtract_two(old, *sum - from_term, minus_one) +
           subtract_two(term, from_term, minus_one);
}

static inline two_doubles abs_of_two(two_doubles a) {
    return (two_doubles)((two_words)a & INT64_MAX);
}

/* Adds element i to its bin, or with `in_runs` all from there on that have the same bin, which then
 * stays in registers. Returns the number of the next element. `sums` is 0, 1 or 2. */
SPECIALISED size_t add_in_bin(const scattering *job, size_t i, uint64_t *words, int sums,
                              bool in_runs, double minus_one) {
    const size_t first = i;
    const uint64_t bin = job->bin[i];
    if (sums == 2) {
        two_doubles *parts = (two_doubles *)(words + 1);
        two_doubles high = parts[0], low = parts[1], error = parts[2];
        const two_doubles minus = {minus_one, minus_one};
        do {
            two_doubles lost = add_two(&high, (two_doubles){job->x[i], job->product[i]}, minus);
            const two_doubles first_error = add_two(&lost, (two_doubles){0, job->rest[i]}, minus);
            error += abs_of_two(first_error) + abs_of_two(add_two(&low, lost, minus));
        } while (++i < job->count && in_runs && job->bin[i] == bin);
        parts[0] = high, parts[1] = low, parts[2] = error;
    } else if (sums == 1) {
        bin_double *parts = (bin_double *)(words + 1);
        double high = parts[0], low = parts[1], error = parts[2];
        do error += fabs(add_one(&low, add_one(&high, job->x[i], minus_one), minus_one));
        while (++i < job->count && in_runs && job->bin[i] == bin);
        parts[0] = high, parts[1] = low, parts[2] = error;
    } else {
        while (++i < job->count && in_runs && job->bin[i] == bin) continue;
    }
    words[WF_BIN_COUNT] += (in_runs ? i - first : 1) * job->weight;
    return i;
}

SPECIALISED void prefetch_streams(const wf_binned *values, size_t i) {
    prefetch(values->ahead[0], i * values->ahead_bytes[0]);
    prefetch(values->ahead[1], i * values->ahead_bytes[1]);
}

/* A bin that has products may take two cache lines. */
SPECIALISED void prefetch_bin(const uint64_t *words, size_t step, int sums) {
    __builtin_prefetch(words, 1);
    if (sums != 1 || step > 4) __builtin_prefetch(words + step - 1, 1);
}

/* Offers elements `first` to `end` - 1 as extremes. A new best is rare in a long group, so a branch
 * takes less time than a store would. */
SPECIALISED void offer_to_bins(const scattering *job, size_t first, size_t end,
                               const wf_bins *bins) {
    UNROLLED for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        const uint64_t *rank = job->rank[which];
        uint64_t *best = bins->field[WF_BIN_RANK + which],
                 *position = bins->field[WF_BIN_POSITION + which];
        if (!rank) continue;
        IN_PAIRS for (size_t i = first; i < end; i++) {
            const size_t at = job->bin[i] * bins->step;
            if (__builtin_expect(rank[i] <= best[at], true)) continue;
            best[at] = rank[i];
            if (position) position[at] = job->position[i];
        }
    }
}

/* Stores to the bins can't change these copies, so their fields stay in registers. */
SPECIALISED void scatter_sums(scattering job, const wf_binned *values, wf_bins bins, int sums,
                              bool in_runs) {
    enum { STRETCH = 8 };
    const double minus_one = vector_minus_one()[0];
    uint64_t *table = bins.field[WF_BIN_COUNT];
    const size_t step = bins.step;
    size_t i = 0;
    for (size_t j = 0; j < BINS_AHEAD && j < job.count && job.is_far && !in_runs; j++)
        prefetch_bin(table + job.bin[j] * step, step, sums);
    for (; i + STRETCH <= job.count && !in_runs; i += STRETCH) {
        prefetch_streams(values, i);
        if (job.is_far && i + STRETCH + BINS_AHEAD <= job.count) {
            UNROLLED for (size_t j = 0; j < STRETCH; j++)
                prefetch_bin(table + job.bin[i + j + BINS_AHEAD] * step, step, sums);
        }
        /* With every address known before the first store, no load has to wait for one. */
        uint64_t *words[STRETCH];
        UNROLLED for (size_t j = 0; j < STRETCH; j++) words[j] = table + job.bin[i + j] * step;
        UNROLLED for (size_t j = 0; j < STRETCH; j++)
            add_in_bin(&job, i + j, words[j], sums, false, minus_one);
        offer_to_bins(&job, i, i + STRETCH, &bins);
    }
    const size_t offered = i;
    for (size_t fetched = i; i < job.count;) {
        i = add_in_bin(&job, i, table + job.bin[i] * step, sums, in_runs, minus_one);
        for (; fetched < i && i < job.count; fetched += STRETCH) prefetch_streams(values, fetched);
    }
    offer_to_bins(&job, offered, job.count, &bins);
}

/* Whether the first bins come in runs that repay a wrong guess at the end of each. */
static bool has_runs(const uint64_t *bin, size_t count) {
    enum { SAMPLE = 64, SHORTEST_RUN = 8 };
    if (count <= SAMPLE) return false;
    size_t runs = 0;
    for (size_t i = 0; i < SAMPLE; i++) runs += bin[i] != bin[i + 1];
    return runs <= SAMPLE / SHORTEST_RUN;
}

static inline vector_u64 load_up_to(const void *from, size_t count) {
    return count >= F64_LANES ? vector_load(from) : vector_load_some(from, count * sizeof(double));
}

static void find_ranks(wf_ordering ordering, const uint64_t *bits, size_t count,
                       uint64_t *restrict ranks) {
    for (size_t i = 0; i < count; i += F64_LANES)
        vector_store(ranks + i,
                     (vector_u64)key_of(load_up_to(bits + i, count - i), &ordering) ^ SIGN_BIT);
}

/* Each element's bin. What is left out goes to the spare ones in turn, so that no addition waits
 * for the last. */
static const uint64_t *divert_unused(const wf_binned *values, size_t spare,
                                     uint64_t *restrict diverted) {
    const uint64_t *bin = values->bin;
    if (!find_used(values, diverted)) return bin;
    for (size_t i = 0, count = values->rows; i < count; i++)
        diverted[i] = (bin[i] & diverted[i]) | ((spare + i % WF_SPARE_BINS) & ~diverted[i]);
    return diverted;
}

void KERNEL(scatter)(const wf_fast_plan *plan, const wf_binned *values, const wf_bins *bins) {
    enum { NEAR_WORDS = 8192 };
    uint64_t diverted[WF_SCATTERED_ELEMENTS], ranks[2][WF_SCATTERED_ELEMENTS];
    double product[WF_SCATTERED_ELEMENTS], rest[WF_SCATTERED_ELEMENTS];
    const size_t count = values->rows;
    scattering job = {count,
                      divert_unused(values, bins->count, diverted),
                      values->x,
                      product,
                      rest,
                      values->weight ? *values->weight : 1,
                      .position = values->position,
                      .is_far = bins->count * bins->step > NEAR_WORDS};
    for (size_t i = 0; i < count && (plan->keeps & WF_FAST_ANY_PRODUCT); i += F64_LANES) {
        const wf_pair exact = wf_two_product((vector_f64)load_up_to(values->x + i, count - i),
                                             (vector_f64)load_up_to(values->y + i, count - i));
        vector_store(product + i, (vector_u64)exact.high);
        vector_store(rest + i, (vector_u64)exact.low);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!(plan->keeps & WF_FAST_LEAST << which)) continue;
        find_ranks(plan->ordering[which], values->bits, count, ranks[which]);
        job.rank[which] = ranks[which];
    }
    const int sums =
        bins->field[WF_BIN_HIGH + WF_OF_PRODUCTS] ? 2 : bins->field[WF_BIN_HIGH] != NULL;
    if (sums == 2 && !(plan->keeps & WF_FAST_ANY_PRODUCT)) {
        memset(product, 0, sizeof product);
        memset(rest, 0, sizeof rest);
    }
    switch (2 * sums + has_runs(job.bin, count)) {
    case 0: scatter_sums(job, values, *bins, 0, false); break;
    case 1: scatter_sums(job, values, *bins, 0, true); break;
    case 2: scatter_sums(job, values, *bins, 1, false); break;
    case 3: scatter_sums(job, values, *bins, 1, true); break;
    case 4: scatter_sums(job, values, *bins, 2, false); break;
    default: scatter_sums(job, values, *bins, 2, true); break;
    }
}

void KERNEL(scatter_halves)(const wf_binned *shared_values, wf_halves *halves, size_t spare) {
    enum { STRETCH = 8, LOWER_BITS = (1 << 27) - 1 };
    const wf_binned values = *shared_values;
    const size_t count = values.rows;
    uint64_t diverted[WF_SCATTERED_ELEMENTS];
    double upper[WF_SCATTERED_ELEMENTS], lower[WF_SCATTERED_ELEMENTS];
    const uint64_t *bin = divert_unused(shared_values, spare, diverted);
    for (size_t i = 0; i < count; i += F64_LANES) {
        const vector_f64 x = (vector_f64)load_up_to(values.x + i, count - i);
        const vector_f64 top = (vector_f64)((vector_i64)x & ~(int64_t)LOWER_BITS);
        vector_store(upper + i, (vector_u64)top);
        /* An infinity has no lower half, rather than a NaN. */
        vector_store(lower + i, (vector_u64)((vector_i64)(x - top) & (x != top)));
    }
    const bool in_runs = has_runs(bin, count);
    for (size_t i = 0; i < count;) {
        if (i % STRETCH == 0) prefetch_streams(&values, i);
        if (in_runs || count - i < STRETCH) {
            const size_t first = i, end = wf_smaller(i / STRETCH * STRETCH + STRETCH, count);
            two_doubles sum = {upper[i], lower[i]};
            while (++i < end && bin[i] == bin[first]) sum += (two_doubles){upper[i], lower[i]};
            *(two_doubles *)halves[bin[first]].sum += sum;
            halves[bin[first]].count += i - first;
            continue;
        }
        wf_halves *to[STRETCH];
        UNROLLED for (size_t j = 0; j < STRETCH; j++) to[j] = halves + bin[i + j];
        UNROLLED for (size_t j = 0; j < STRETCH; j++, i++) {
            *(two_doubles *)to[j]->sum += (two_doubles){upper[i], lower[i]};
            to[j]->count++;
        }
    }
}

/* ---- Rows ------------------------------------------------------------------------------------ */

/* One vector of columns, in some consecutive rows that go to the same bins. */
typedef struct strip {
    vector_u64 lanes; /* that are within the rows */
    size_t row, rows, column, width, bin;
    const uint64_t *used; /* or NULL */
} strip;

static inline vector_u64 used_lanes(const strip *part, size_t at) {
    return part->used ? part->lanes & vector_load(part->used + at) : part->lanes;
}

static inline vector_f64 add_lanes(vector_f64 *sum, vector_f64 term, vector_f64 minus_one) {
    const vector_f64 old = *sum;
    *sum = old + term;
    const vector_f64 from_term = vector_subtract(*sum, old, minus_one);
    return vector_subtract(old, *sum - from_term, minus_one) +
           vector_subtract(term, from_term, minus_one);
}

SPECIALISED void bin_strip(const strip *part, const wf_binned *values, const wf_bins *bins,
                           int which, vector_f64 minus_one) {
    uint64_t *highs = bins->field[WF_BIN_HIGH + which] + part->bin;
    uint64_t *lows = bins->field[WF_BIN_LOW + which] + part->bin;
    uint64_t *errors = bins->field[WF_BIN_ERROR + which] + part->bin;
    vector_f64 high = vector_widen(highs), low = vector_widen(lows), error = vector_widen(errors);
    size_t at = part->row * part->width + part->column;
    for (size_t row = 0; row < part->rows; row++, at += part->width) {
        const vector_u64 used = used_lanes(part, at);
        wf_pair term = {.high = (vector_f64)(vector_load(values->x + at) & used)};
        if (which == WF_OF_PRODUCTS)
            term = wf_two_product(term.high, (vector_f64)(vector_load(values->y + at) & used));
        vector_f64 lost = add_lanes(&high, term.high, minus_one);
        if (which == WF_OF_PRODUCTS) error += wf_abs(add_lanes(&lost, term.low, minus_one));
        error += wf_abs(add_lanes(&low, lost, minus_one));
    }
    vector_store(highs, (vector_u64)high);
    vector_store(lows, (vector_u64)low);
    vector_store(errors, (vector_u64)error);
}

static inline void rank_strip(const strip *part, const wf_ordering *ordering, int which,
                              const wf_binned *values, const wf_bins *bins) {
    uint64_t *ranks = bins->field[WF_BIN_RANK + which] + part->bin;
    uint64_t *positions = bins->field[WF_BIN_POSITION + which];
    vector_i64 best = (vector_i64)(vector_load(ranks) ^ SIGN_BIT), position = {0};
    if (positions) position = (vector_i64)vector_load(positions + part->bin);
    for (size_t row = part->row; row < part->row + part->rows; row++) {
        const size_t at = row * part->width + part->column;
        const vector_i64 key = key_of(vector_load(values->bits + at), ordering);
        const vector_i64 wins = (key > best) & (vector_i64)used_lanes(part, at);
        best = wf_select_bits(wins, key, best);
        position = wf_select_bits(wins, (vector_i64){0} + (int64_t)values->position[row], position);
    }
    vector_store(ranks, (vector_u64)best ^ SIGN_BIT);
    if (positions) vector_store(positions + part->bin, (vector_u64)position);
}

/* The copies that this takes can't be changed by stores to the bins, so they stay in registers. */
SPECIALISED void scatter_strips(const wf_fast_plan *plan, uint32_t keeps, wf_binned values,
                                wf_bins bins, const uint64_t *used) {
    const vector_f64 minus_one = vector_minus_one();
    strip part = {.width = values.width, .used = used};
    for (; part.row < values.rows; part.row += part.rows) {
        const uint64_t first_bin = values.bin[part.row];
        uint64_t weight = 0;
        size_t end = part.row;
        for (; end < values.rows && values.bin[end] == first_bin; end++)
            weight += values.weight ? values.weight[end] : 1;
        part.rows = end - part.row;
        for (part.column = 0; part.column < part.width; part.column += F64_LANES) {
            part.bin = first_bin + part.column;
            part.lanes = (vector_u64)lanes_below(part.width, part.column);
            vector_u64 count = used ? (vector_u64){0} : part.lanes & weight;
            for (size_t row = part.row; row < end && used && weight; row++)
                count -= used_lanes(&part, row * part.width + part.column);
            uint64_t *counts = bins.field[WF_BIN_COUNT] + part.bin;
            vector_store(counts, vector_load(counts) + count);
            if (keeps & WF_FAST_SUM) bin_strip(&part, &values, &bins, WF_OF_ELEMENTS, minus_one);
            if (keeps & WF_FAST_ANY_PRODUCT)
                bin_strip(&part, &values, &bins, WF_OF_PRODUCTS, minus_one);
            for (int which = WF_LEAST; which <= WF_GREATEST; which++)
                if (keeps & WF_FAST_LEAST << which)
                    rank_strip(&part, &plan->ordering[which], which, &values, &bins);
        }
    }
}

void KERNEL(scatter_rows)(const wf_fast_plan *plan, const wf_binned *values, const wf_bins *bins) {
    uint64_t used[WF_ROW_ELEMENTS + F64_LANES];
    const bool leaves_out = find_used(values, used);
    vector_store(used + values->rows * values->width, (vector_u64){0});
    if (!leaves_out && (plan->keeps & ~WF_FAST_ANY_COMPENSATION) == WF_FAST_SUM)
        scatter_strips(plan, WF_FAST_SUM, *values, *bins, NULL);
    else
        scatter_strips(plan, plan->keeps, *values, *bins, leaves_out ? used : NULL);
}

/* ---- From bins to slots ---------------------------------------------------------------------- */

SPECIALISED vector_u64 load_field(const uint64_t *field, size_t bin, size_t step) {
    if (step == 1) return vector_load(field + bin);
    vector_u64 words = {0};
    UNROLLED for (int lane = 0; lane < F64_LANES; lane++) words[lane] = field[(bin + lane) * step];
    return words;
}

void KERNEL(collect)(uint32_t keeps, const wf_bins *shared_bins, size_t first, size_t count,
                     const double lost[2], wf_slots *slots, size_t slot) {
    const wf_bins bins = *shared_bins;
    for (size_t bin = first; bin < first + count; bin += F64_LANES, slot += F64_LANES) {
        const vector_f64 n = small_to_double(load_field(bins.field[WF_BIN_COUNT], bin, bins.step));
        vector_store(slots->count + slot, (vector_u64)n);
        UNROLLED for (int i = 0; i < 2; i++) {
            if (wf_keeps_sum(keeps, i)) {
                const wf_dd sum = {
                    (vector_f64)load_field(bins.field[WF_BIN_HIGH + i], bin, bins.step),
                    (vector_f64)load_field(bins.field[WF_BIN_LOW + i], bin, bins.step),
                    (vector_f64)load_field(bins.field[WF_BIN_ERROR + i], bin, bins.step) +
                        n * lost[i]};
                wf_dd normal = wf_dd_normalise(sum);
                normal.high = wf_select(is_finite(sum.high), normal.high, sum.high);
                store_bounded(normal, &slots->bounded[i], slot);
            }
            if (!(keeps & WF_FAST_LEAST << i)) continue;
            vector_store(slots->best[i].key + slot,
                         load_field(bins.field[WF_BIN_RANK + i], bin, bins.step) ^ SIGN_BIT);
            if (keeps & WF_FAST_POSITIONS)
                vector_store(slots->best[i].position + slot,
                             load_field(bins.field[WF_BIN_POSITION + i], bin, bins.step));
        }
    }
}
