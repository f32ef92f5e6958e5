/* Partial sums of many groups. Nothing here checks for exactness: folding does, from the ranges. */
#include "cpu/element.h"
#include "cpu/lookahead.h"
#include "cpu/vector_double_double.h"

/* Two vectors at a time hide the latency of an addition. */
enum { STRIP = 2 * F64_LANES };

/* The ranges are kept as a screen's are (see screen.h). */
typedef struct running {
    wf_pair sum[2];
    vector_i16 largest[2], smallest[2];
} running;

SPECIALISED bool keeps_sum(uint32_t keeps, int which) {
    return keeps & (which == WF_OF_ELEMENTS ? WF_LANE_ANY_SUM : WF_LANE_ANY_PRODUCT);
}

SPECIALISED bool is_paired(uint32_t keeps, int which) {
    return keeps & (which == WF_OF_ELEMENTS ? WF_LANE_PAIRED_SUM : WF_LANE_ANY_PRODUCT);
}

SPECIALISED bool reads(uint32_t keeps, int operand) {
    return operand == WF_X || (keeps & WF_LANE_PRODUCTS);
}

/* Turns a running `smallest` into a stored one, and back. */
static inline vector_u64 invert(vector_u64 smallest) {
    return smallest ^ INT64_MAX;
}

SPECIALISED running start(void) {
    const vector_i16 none = (vector_i16)invert((vector_u64){0});
    return (running){.smallest = {none, none}};
}

SPECIALISED void add_term(wf_pair *sum, bool paired, vector_f64 term) {
    const wf_pair next = wf_two_sum(sum->high, term);
    sum->high = next.high;
    if (paired) sum->low += next.low;
}

/* Adds `count` elements, one to each lane. */
SPECIALISED void add(uint32_t keeps, running *state, const native *x, const native *y,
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
    if (keeps & WF_LANE_ANY_SUM)
        add_term(&state->sum[WF_OF_ELEMENTS], keeps & WF_LANE_PAIRED_SUM, value[WF_X]);
    if (keeps & WF_LANE_ANY_PRODUCT) {
        const wf_pair product = wf_two_product(value[WF_X], value[WF_Y]);
        add_term(&state->sum[WF_OF_PRODUCTS], true, product.high);
        if (2 * PRECISION > 53) state->sum[WF_OF_PRODUCTS].low += product.low;
    }
}

SPECIALISED void join(uint32_t keeps, running *state, const running *other) {
    UNROLLED for (int i = 0; i < 2; i++) {
        state->sum[i].low += other->sum[i].low;
        add_term(&state->sum[i], is_paired(keeps, i), other->sum[i].high);
        state->largest[i] = vector_max_i16(state->largest[i], other->largest[i]);
        state->smallest[i] = vector_min_i16(state->smallest[i], other->smallest[i]);
    }
}

#define ALTERNATE(field)                                                                           \
    picked.field = (__typeof__(picked.field))vector_alternate((vector_u64)a->field,                \
                                                              (vector_u64)b->field, parity)

SPECIALISED running alternate(const running *a, const running *b, int parity) {
    running picked;
    UNROLLED for (int i = 0; i < 2; i++) {
        ALTERNATE(sum[i].high);
        ALTERNATE(sum[i].low);
        ALTERNATE(largest[i]);
        ALTERNATE(smallest[i]);
    }
    return picked;
}

SPECIALISED running load(uint32_t keeps, const wf_partials *partials, size_t lane) {
    running state = start();
    UNROLLED for (int i = 0; i < 2; i++) {
        if (keeps_sum(keeps, i)) state.sum[i].high = vector_widen_f64(partials[i].high + lane);
        if (is_paired(keeps, i)) state.sum[i].low = vector_widen_f64(partials[i].low + lane);
        if (!reads(keeps, i)) continue;
        state.largest[i] = (vector_i16)vector_load(partials[i].largest + lane);
        state.smallest[i] = (vector_i16)invert(vector_load(partials[i].smallest + lane));
    }
    return state;
}

SPECIALISED void store(uint32_t keeps, const running *state, wf_partials *partials, size_t lane) {
    UNROLLED for (int i = 0; i < 2; i++) {
        wf_partials *to = &partials[i];
        if (keeps_sum(keeps, i)) vector_store(to->high + lane, (vector_u64)state->sum[i].high);
        if (is_paired(keeps, i)) vector_store(to->low + lane, (vector_u64)state->sum[i].low);
        if (!reads(keeps, i)) continue;
        vector_store(to->largest + lane, (vector_u64)state->largest[i]);
        vector_store(to->smallest + lane, invert((vector_u64)state->smallest[i]));
    }
}

/* Copies only what is kept. */
SPECIALISED void copy(uint32_t keeps, running *to, const running *from) {
    UNROLLED for (int i = 0; i < 2; i++) {
        if (keeps_sum(keeps, i)) to->sum[i].high = from->sum[i].high;
        if (is_paired(keeps, i)) to->sum[i].low = from->sum[i].low;
        if (!reads(keeps, i)) continue;
        to->largest[i] = from->largest[i];
        to->smallest[i] = from->smallest[i];
    }
}

/* Lane i of the result is the total of all the lanes of states[i], which serve as a circular queue
 * for a tree of joins. */
SPECIALISED running join_lanes(uint32_t keeps, running states[F64_LANES]) {
    running joined = start();
    UNROLLED for (size_t i = 0; i + 1 < F64_LANES; i++) {
        running a = start(), b = start();
        copy(keeps, &a, &states[2 * i % F64_LANES]);
        copy(keeps, &b, &states[2 * i % F64_LANES + 1]);
        const running odd = alternate(&a, &b, 1);
        joined = alternate(&a, &b, 0);
        join(keeps, &joined, &odd);
        copy(keeps, &states[i], &joined);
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

SPECIALISED running sum_row(uint32_t keeps, wf_values values, const wf_row *row) {
    const native *x = (const native *)values.x + row->start[WF_X];
    const native *y = (const native *)values.y + row->start[WF_Y];
    running state = start();
    size_t done = 0;
    if (row->length >= 4 * (size_t)STRIP) {
        running other = start();
        for (; done + STRIP <= row->length; done += STRIP) {
            prefetch_strip(keeps, x + done, y + done, PREFETCH_BYTES, PREFETCH_BYTES);
            add(keeps, &state, x + done, y + done, F64_LANES);
            add(keeps, &other, x + done + F64_LANES, y + done + F64_LANES, F64_LANES);
        }
        join(keeps, &state, &other);
    }
    for (; done + F64_LANES <= row->length; done += F64_LANES) {
        prefetch(x + done, PREFETCH_BYTES);
        add(keeps, &state, x + done, y + done, F64_LANES);
    }
    if (done < row->length) add(keeps, &state, x + done, y + done, row->length - done);
    return state;
}

SPECIALISED void sum_rows(uint32_t keeps, wf_values values, const wf_row *rows, size_t count,
                          wf_partials *partials, size_t lane) {
    for (size_t first = 0; first < count; first += F64_LANES) {
        running states[F64_LANES];
        ROLLED for (size_t i = 0; i < F64_LANES; i++) {
            const running state =
                first + i < count ? sum_row(keeps, values, &rows[first + i]) : start();
            copy(keeps, &states[i], &state);
        }
        const running joined = join_lanes(keeps, states);
        store(keeps, &joined, partials, lane + first);
    }
}

/* Goes down one strip of lanes after another. */
SPECIALISED void sum_lines(uint32_t keeps, wf_values values, wf_lines lines,
                           wf_partials *partials) {
    const int64_t x_step = lines.step[WF_X], y_step = lines.step[WF_Y];
    const native *x = values.x, *y = values.y;
    size_t lane = 0;
    for (; lane + STRIP <= lines.width; lane += STRIP) {
        const lookahead in_x = look_ahead(&lines, WF_X, lane, STRIP),
                        in_y = look_ahead(&lines, WF_Y, lane, STRIP);
        running left = load(keeps, partials, lane), right = load(keeps, partials, lane + F64_LANES);
        for (int64_t i = 0; i < (int64_t)lines.count; i++) {
            const native *a = x + lane + i * x_step, *b = y + lane + i * y_step;
            prefetch_strip(keeps, x, y, in_x.first + i * in_x.step, in_y.first + i * in_y.step);
            add(keeps, &left, a, b, F64_LANES);
            add(keeps, &right, a + F64_LANES, b + F64_LANES, F64_LANES);
        }
        store(keeps, &left, partials, lane);
        store(keeps, &right, partials, lane + F64_LANES);
    }
    for (; lane < lines.width; lane += F64_LANES) {
        running state = load(keeps, partials, lane);
        for (int64_t i = 0; i < (int64_t)lines.count; i++)
            add(keeps, &state, x + lane + i * x_step, y + lane + i * y_step,
                wf_least(lines.width - lane, F64_LANES));
        store(keeps, &state, partials, lane);
    }
}

#define EACH_CHOICE(X)                                                                             \
    X(WF_LANE_PLAIN_SUM)                                                                           \
    X(WF_LANE_PAIRED_SUM)                                                                          \
    X(WF_LANE_SQUARES)                                                                             \
    X(WF_LANE_SQUARES | WF_LANE_PLAIN_SUM)                                                         \
    X(WF_LANE_SQUARES | WF_LANE_PAIRED_SUM)                                                        \
    X(WF_LANE_PRODUCTS)

void KERNEL(sum_rows)(uint32_t keeps, wf_values values, const wf_row *rows, size_t count,
                      wf_partials *partials, size_t lane) {
#define ROWS(choice)                                                                               \
    if (keeps == (choice)) sum_rows(choice, values, rows, count, partials, lane);
    EACH_CHOICE(ROWS)
}

void KERNEL(sum_lines)(uint32_t keeps, wf_values values, const wf_lines *lines,
                       wf_partials *partials) {
#define LINES(choice)                                                                              \
    if (keeps == (choice)) sum_lines(choice, values, *lines, partials);
    EACH_CHOICE(LINES)
}
