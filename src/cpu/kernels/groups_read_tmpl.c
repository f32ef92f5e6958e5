/* The kernels that read the data on the fast path for groups: partial sums, and the search for
 * extremes, of rows and of columns. kernels.h describes the slots that they fill.
 *
 * A row is read along the lanes of a vector, and its lanes are combined at the end. Columns are
 * read with one in each lane. Nothing here checks for exactness: flushing does, from the
 * magnitudes. */
#include "core/integers.h"
#include "cpu/kernels/candidates.h"
#include "cpu/kernels/element.h"

/* What to prefetch while a kernel goes down one strip of a block, in bytes from the block's start:
 * for the strip's first row, and from row to row. */
typedef struct lookahead {
    size_t first, step;
} lookahead;

/* Memory is quickest when it is read in order. So where blocks are small and consecutive, the next
 * one is fetched from its start to its end. Otherwise each row is fetched ahead of the strip, and
 * at its end comes the row that takes its place in the next block. */
static inline lookahead look_ahead(const wf_block *block, int operand, size_t slot, size_t strip) {
    enum { SMALL_BLOCK_BYTES = 16 << 10, ALONG_BYTES = 2048 };
    const size_t bytes = sizeof(native), width = block->width * bytes;
    const size_t step = block->step[operand] * bytes, size = block->rows * step;
    if (step == width && size <= SMALL_BLOCK_BYTES)
        return (lookahead){size + LIGHT_PREFETCH_BYTES + slot * bytes * block->rows, strip * bytes};
    const size_t along = slot * bytes + wf_smaller(width, ALONG_BYTES);
    return (lookahead){along < width ? along : along - width + size, step};
}

/* ---- Sums ------------------------------------------------------------------------------------ */

/* Columns are taken in strips of two vectors, which hides the latency of an addition. */
enum { STRIP = 2 * F64_LANES };

/* A wf_partials in registers. Sums are indexed by WF_OF_ELEMENTS and WF_OF_PRODUCTS, and magnitudes
 * by WF_X and WF_Y. Magnitudes are compared by their top 16 bits, as in floating.h. */
typedef struct partial {
    wf_pair sum[2];
    vector_i16 largest[2], smallest[2];
} partial;

SPECIALISED bool keeps_sum(uint32_t keeps, int which) {
    return keeps & (which == WF_OF_ELEMENTS ? WF_FAST_ANY_SUM : WF_FAST_ANY_PRODUCT);
}

SPECIALISED bool is_compensated(uint32_t keeps, int which) {
    return keeps & (which == WF_OF_ELEMENTS ? WF_FAST_COMPENSATED_SUM : WF_FAST_ANY_PRODUCT);
}

SPECIALISED bool reads(uint32_t keeps, int operand) {
    return operand == WF_X || (keeps & WF_FAST_PRODUCTS);
}

/* Turns `smallest` from its form in registers into its stored form, and back. */
static inline vector_u64 invert_smallest(vector_u64 smallest) {
    return smallest ^ INT64_MAX;
}

SPECIALISED partial empty_partial(void) {
    const vector_i16 none = (vector_i16)invert_smallest((vector_u64){0});
    return (partial){.smallest = {none, none}};
}

SPECIALISED void add_term(wf_pair *sum, bool compensated, vector_f64 term) {
    const wf_pair next = wf_two_sum(sum->high, term);
    sum->high = next.high;
    if (compensated) sum->low += next.low;
}

/* Adds `count` elements, one to each lane. */
SPECIALISED void add_elements(uint32_t keeps, partial *state, const native *x, const native *y,
                              size_t count) {
    vector_f64 value[2];
    UNROLLED for (int o = WF_X; o <= WF_Y; o++) {
        if (!reads(keeps, o)) {
            value[o] = value[WF_X];
            continue;
        }
        const native *from = o == WF_X ? x : y;
        value[o] = count == F64_LANES ? vector_widen(from) : vector_widen_some(from, count);
        const vector_u64 magnitude = (vector_u64)wf_abs(value[o]);
        state->largest[o] = vector_max_i16(state->largest[o], (vector_i16)magnitude);
        state->smallest[o] =
            vector_min_i16(state->smallest[o], (vector_i16)(magnitude + INT64_MAX));
    }
    if (keeps & WF_FAST_ANY_SUM)
        add_term(&state->sum[WF_OF_ELEMENTS], keeps & WF_FAST_COMPENSATED_SUM, value[WF_X]);
    if (keeps & WF_FAST_ANY_PRODUCT) {
        const wf_pair product = wf_two_product(value[WF_X], value[WF_Y]);
        add_term(&state->sum[WF_OF_PRODUCTS], true, product.high);
        if (2 * PRECISION > 53) state->sum[WF_OF_PRODUCTS].low += product.low;
    }
}

SPECIALISED void add_partial(uint32_t keeps, partial *state, const partial *other) {
    UNROLLED for (int i = 0; i < 2; i++) {
        state->sum[i].low += other->sum[i].low;
        add_term(&state->sum[i], is_compensated(keeps, i), other->sum[i].high);
        state->largest[i] = vector_max_i16(state->largest[i], other->largest[i]);
        state->smallest[i] = vector_min_i16(state->smallest[i], other->smallest[i]);
    }
}

#define ALTERNATE(field)                                                                           \
    picked.field = (__typeof__(picked.field))vector_alternate((vector_u64)a->field,                \
                                                              (vector_u64)b->field, parity)

SPECIALISED partial alternate_partials(const partial *a, const partial *b, int parity) {
    partial picked;
    UNROLLED for (int i = 0; i < 2; i++) {
        ALTERNATE(sum[i].high);
        ALTERNATE(sum[i].low);
        ALTERNATE(largest[i]);
        ALTERNATE(smallest[i]);
    }
    return picked;
}

SPECIALISED partial load_partial(uint32_t keeps, const wf_partials *partials, size_t slot) {
    partial state = empty_partial();
    UNROLLED for (int i = 0; i < 2; i++) {
        if (keeps_sum(keeps, i)) state.sum[i].high = vector_widen_f64(partials[i].high + slot);
        if (is_compensated(keeps, i)) state.sum[i].low = vector_widen_f64(partials[i].low + slot);
        if (!reads(keeps, i)) continue;
        state.largest[i] = (vector_i16)vector_load(partials[i].largest + slot);
        state.smallest[i] = (vector_i16)invert_smallest(vector_load(partials[i].smallest + slot));
    }
    return state;
}

SPECIALISED void store_partial(uint32_t keeps, const partial *state, wf_partials *partials,
                               size_t slot) {
    UNROLLED for (int i = 0; i < 2; i++) {
        wf_partials *to = &partials[i];
        if (keeps_sum(keeps, i)) vector_store(to->high + slot, (vector_u64)state->sum[i].high);
        if (is_compensated(keeps, i)) vector_store(to->low + slot, (vector_u64)state->sum[i].low);
        if (!reads(keeps, i)) continue;
        vector_store(to->largest + slot, (vector_u64)state->largest[i]);
        vector_store(to->smallest + slot, invert_smallest((vector_u64)state->smallest[i]));
    }
}

/* Copies only what is kept. */
SPECIALISED void copy_partial(uint32_t keeps, partial *to, const partial *from) {
    UNROLLED for (int i = 0; i < 2; i++) {
        if (keeps_sum(keeps, i)) to->sum[i].high = from->sum[i].high;
        if (is_compensated(keeps, i)) to->sum[i].low = from->sum[i].low;
        if (!reads(keeps, i)) continue;
        to->largest[i] = from->largest[i];
        to->smallest[i] = from->smallest[i];
    }
}

/* Lane i of the result is the total of all the lanes of states[i], which serve as a circular queue
 * for a tree of additions. */
SPECIALISED partial add_across_lanes(uint32_t keeps, partial states[F64_LANES]) {
    partial joined = empty_partial();
    UNROLLED for (size_t i = 0; i + 1 < F64_LANES; i++) {
        partial a = empty_partial(), b = empty_partial();
        copy_partial(keeps, &a, &states[2 * i % F64_LANES]);
        copy_partial(keeps, &b, &states[2 * i % F64_LANES + 1]);
        const partial odd = alternate_partials(&a, &b, 1);
        joined = alternate_partials(&a, &b, 0);
        add_partial(keeps, &joined, &odd);
        copy_partial(keeps, &states[i], &joined);
    }
    return joined;
}

SPECIALISED void prefetch_strip(uint32_t keeps, const native *x, const native *y, size_t x_ahead,
                                size_t y_ahead) {
    UNROLLED for (int i = 0; i < STRIP; i += LINE) {
        prefetch(x + i, x_ahead);
        if (reads(keeps, WF_Y)) prefetch(y + i, y_ahead);
    }
}

/* The row's sum is spread over the lanes. */
SPECIALISED partial sum_row(uint32_t keeps, wf_values values, const wf_row *row) {
    const native *x = (const native *)values.x + row->start[WF_X];
    const native *y = (const native *)values.y + row->start[WF_Y];
    partial state = empty_partial();
    size_t done = 0;
    if (row->length >= 4 * (size_t)STRIP) {
        partial other = empty_partial();
        for (; done + STRIP <= row->length; done += STRIP) {
            prefetch_strip(keeps, x + done, y + done, PREFETCH_BYTES, PREFETCH_BYTES);
            add_elements(keeps, &state, x + done, y + done, F64_LANES);
            add_elements(keeps, &other, x + done + F64_LANES, y + done + F64_LANES, F64_LANES);
        }
        add_partial(keeps, &state, &other);
    }
    for (; done + F64_LANES <= row->length; done += F64_LANES) {
        prefetch(x + done, PREFETCH_BYTES);
        add_elements(keeps, &state, x + done, y + done, F64_LANES);
    }
    if (done < row->length) add_elements(keeps, &state, x + done, y + done, row->length - done);
    return state;
}

SPECIALISED void sum_rows(uint32_t keeps, wf_values values, const wf_row *rows, size_t count,
                          wf_partials *partials, size_t slot) {
    for (size_t first = 0; first < count; first += F64_LANES) {
        partial states[F64_LANES];
        ROLLED for (size_t i = 0; i < F64_LANES; i++) {
            const partial state =
                first + i < count ? sum_row(keeps, values, &rows[first + i]) : empty_partial();
            copy_partial(keeps, &states[i], &state);
        }
        const partial joined = add_across_lanes(keeps, states);
        store_partial(keeps, &joined, partials, slot + first);
    }
}

/* Goes down one strip of columns after another. */
SPECIALISED void sum_columns(uint32_t keeps, wf_values values, wf_block block,
                             wf_partials *partials) {
    const int64_t x_step = block.step[WF_X], y_step = block.step[WF_Y];
    const native *x = values.x, *y = values.y;
    size_t slot = 0;
    for (; slot + STRIP <= block.width; slot += STRIP) {
        const lookahead in_x = look_ahead(&block, WF_X, slot, STRIP),
                        in_y = look_ahead(&block, WF_Y, slot, STRIP);
        partial left = load_partial(keeps, partials, slot),
                right = load_partial(keeps, partials, slot + F64_LANES);
        for (int64_t i = 0; i < (int64_t)block.rows; i++) {
            const native *a = x + slot + i * x_step, *b = y + slot + i * y_step;
            prefetch_strip(keeps, x, y, in_x.first + i * in_x.step, in_y.first + i * in_y.step);
            add_elements(keeps, &left, a, b, F64_LANES);
            add_elements(keeps, &right, a + F64_LANES, b + F64_LANES, F64_LANES);
        }
        store_partial(keeps, &left, partials, slot);
        store_partial(keeps, &right, partials, slot + F64_LANES);
    }
    for (; slot < block.width; slot += F64_LANES) {
        partial state = load_partial(keeps, partials, slot);
        for (int64_t i = 0; i < (int64_t)block.rows; i++)
            add_elements(keeps, &state, x + slot + i * x_step, y + slot + i * y_step,
                         wf_smaller(block.width - slot, F64_LANES));
        store_partial(keeps, &state, partials, slot);
    }
}

/* The sums that a plan can keep. Each has loops of its own. */
#define EACH_CHOICE(X)                                                                             \
    X(WF_FAST_PLAIN_SUM)                                                                           \
    X(WF_FAST_COMPENSATED_SUM)                                                                     \
    X(WF_FAST_SQUARES)                                                                             \
    X(WF_FAST_SQUARES | WF_FAST_PLAIN_SUM)                                                         \
    X(WF_FAST_SQUARES | WF_FAST_COMPENSATED_SUM)                                                   \
    X(WF_FAST_PRODUCTS)

void KERNEL(sum_rows)(uint32_t keeps, wf_values values, const wf_row *rows, size_t count,
                      wf_partials *partials, size_t slot) {
#define ROWS(choice)                                                                               \
    if ((keeps & WF_FAST_ANY_MOMENT) == (choice))                                                  \
        sum_rows(choice, values, rows, count, partials, slot);
    EACH_CHOICE(ROWS)
}

void KERNEL(sum_columns)(uint32_t keeps, wf_values values, const wf_block *block,
                         wf_partials *partials) {
#define COLUMNS(choice)                                                                            \
    if ((keeps & WF_FAST_ANY_MOMENT) == (choice)) sum_columns(choice, values, *block, partials);
    EACH_CHOICE(COLUMNS)
}

/* ---- Extremes -------------------------------------------------------------------------------- */

/* Offers `count` elements from `at` on, one to each lane. Positions rise, so a tie changes nothing.
 */
SPECIALISED candidate offer(int which, candidate best, wf_values values, int64_t at, size_t count,
                            vector_i64 position) {
    const native *x = (const native *)values.x + at;
    const bool whole = count == F64_LANES;
    const vector_i64 key = key_of(which, whole ? vector_widen(x) : vector_widen_some(x, count));
    vector_i64 wins = key > best.key;
    if (!whole) wins &= vector_lane_numbers() < (int64_t)count;
    if (values.used) wins &= vector_widen_some_f64(values.used + at, count) != 0;
    return candidate_if(wins, (candidate){key, position}, best);
}

SPECIALISED candidate search_row(int which, wf_values values, const wf_row *row) {
    candidate best = {.key = no_keys()};
    vector_i64 position = vector_lane_numbers();
    int64_t at = row->start[WF_X];
    size_t left = row->length;
    for (; left >= F64_LANES; left -= F64_LANES, at += F64_LANES, position += F64_LANES) {
        prefetch((const native *)values.x + at, PREFETCH_BYTES);
        best = offer(which, best, values, at, F64_LANES, position);
    }
    return left ? offer(which, best, values, at, left, position) : best;
}

SPECIALISED candidate alternate_candidates(const candidate two[2], int parity) {
    return (candidate){
        (vector_i64)vector_alternate((vector_u64)two[0].key, (vector_u64)two[1].key, parity),
        (vector_i64)vector_alternate((vector_u64)two[0].position, (vector_u64)two[1].position,
                                     parity)};
}

/* Searches the rows that are shorter than `limit`, and says whether there were others. A tree of
 * comparisons leaves the best of all of row i's lanes in lane i. */
static bool search_short_rows(int which, wf_values values, const wf_row *rows, size_t count,
                              size_t limit, wf_candidates *stored, size_t slot) {
    bool has_long_rows = false;
    for (size_t first = 0; first < count; first += F64_LANES) {
        candidate tree[2 * F64_LANES - 1];
        ROLLED for (size_t i = 0; i < F64_LANES; i++) {
            const bool exists = first + i < count;
            if (exists && rows[first + i].length < limit) {
                tree[i] = search_row(which, values, &rows[first + i]);
            } else {
                tree[i] = (candidate){.key = no_keys()};
                has_long_rows |= exists;
            }
        }
        UNROLLED for (size_t i = 0; i + 1 < F64_LANES; i++) tree[F64_LANES + i] = better_candidate(
            alternate_candidates(&tree[2 * i], 0), alternate_candidates(&tree[2 * i], 1));
        store_candidate(tree[2 * F64_LANES - 2], stored, slot + first);
    }
    return has_long_rows;
}

wf_bounds_kernel KERNEL(bounds);
wf_find_kernel KERNEL(find);

/* The kernels for tiles take longer to start, but find both extremes at once, and several times as
 * quickly. They know nothing of `used`. */
static void search_long_row(uint32_t keeps, const native *x, size_t length, wf_candidates best[2],
                            size_t slot) {
    const wf_bounds bounds = KERNEL(bounds)(x, length);
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!(keeps & WF_FAST_LEAST << which)) continue;
        const element_bits bits = bounds.nans ? MAGNITUDE_BITS : (element_bits)bounds.bits[which];
        native value;
        memcpy(&value, &bits, sizeof value);
        const vector_i64 key = key_of(which, wf_real_of(value));
        best[which].key[slot] = (uint64_t)(key ^ no_keys())[0];
        if (keeps & WF_FAST_POSITIONS)
            best[which].position[slot] = (int64_t)KERNEL(find)(x, length, bits);
    }
}

void KERNEL(search_rows)(uint32_t keeps, wf_values values, const wf_row *rows, size_t count,
                         wf_candidates best[2], size_t slot) {
    /* Where the two searches take as long, as measured with AVX2. Finding a position costs the
     * kernels for tiles a second pass, which ends in a mispredicted branch. */
    enum { LONG_ROW = 8 * sizeof(native) * F64_LANES, LONGEST_SHORT_ROW = 1024 };
    const size_t with_positions = wf_smaller(4 * (size_t)LONG_ROW, LONGEST_SHORT_ROW + 1);
    const size_t limit = values.used                 ? SIZE_MAX
                         : keeps & WF_FAST_POSITIONS ? with_positions
                                                     : LONG_ROW;
    bool has_long_rows = false;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (keeps & WF_FAST_LEAST << which)
            has_long_rows =
                search_short_rows(which, values, rows, count, limit, &best[which], slot);
    for (size_t i = 0; i < count && has_long_rows; i++)
        if (rows[i].length >= limit)
            search_long_row(keeps, (const native *)values.x + rows[i].start[WF_X], rows[i].length,
                            best, slot + i);
}

SPECIALISED void search_strip(int which, wf_values values, wf_block block, size_t slot,
                              size_t count, wf_candidates *stored) {
    const int64_t step = block.step[WF_X];
    const lookahead ahead = look_ahead(&block, WF_X, slot, F64_LANES);
    candidate best = load_candidate(stored, slot);
    vector_i64 position = (vector_i64){0} + block.position;
    for (int64_t i = 0; i < (int64_t)block.rows; i++, position += block.position_step) {
        const int64_t at = (int64_t)slot + i * step;
        prefetch(values.x, ahead.first + i * ahead.step);
        best = offer(which, best, values, at, count, position);
    }
    store_candidate(best, stored, slot);
}

void KERNEL(search_columns)(uint32_t keeps, wf_values values, const wf_block *block,
                            wf_candidates best[2]) {
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!(keeps & WF_FAST_LEAST << which)) continue;
        size_t slot = 0;
        for (; slot + F64_LANES <= block->width; slot += F64_LANES)
            search_strip(which, values, *block, slot, F64_LANES, &best[which]);
        if (slot < block->width)
            search_strip(which, values, *block, slot, block->width - slot, &best[which]);
    }
}
