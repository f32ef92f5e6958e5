/* Floating squares and dot products, at the edges of every window. */
#include <math.h>

#include "cpu/kernels/kernels.h"
#include "cpu/reduce.h"
#include "cpu/tasks.h"

typedef struct format {
    wf_type type;
    int bits, fraction_bits, top_field; /* the last is the greatest finite value's */
} format;

static const format formats[] = {
    {WF_F16, 16, 10, 30}, {WF_BF16, 16, 7, 254}, {WF_F32, 32, 23, 254}, {WF_F64, 64, 52, 2046}};
#define FORMATS_END (formats + COUNT_OF(formats))

static _Alignas(64) char x[4 * WF_TILE_BYTES], y[4 * WF_TILE_BYTES];

static uint64_t draw(void) {
    static wf_random random;
    return wf_random_bits(&random);
}

static void put(void *data, size_t at, const format *shape, uint64_t sign, int field,
                uint64_t fraction) {
    const uint64_t mask = ((uint64_t)1 << shape->fraction_bits) - 1;
    wf_sample_store_bits(data, at, shape->type,
                         (sign & 1) << (shape->bits - 1) | (uint64_t)field << shape->fraction_bits |
                             (fraction & mask));
}

/* Random values, most of them with one of the two exponent fields, and the rest between. */
static void fill(void *data, size_t first, size_t count, const format *shape, int low, int high) {
    for (size_t i = first; i < first + count; i++) {
        const int fields[] = {low, high, low + (int)(draw() % (uint64_t)(high - low + 1))};
        const uint64_t fractions[] = {draw(), draw(), UINT64_MAX, 1};
        put(data, i, shape, draw(), fields[i % 3], fractions[draw() % 4]);
    }
}

static void check_both(size_t count, const format *shape) {
    check_statistics(x, count, shape->type);
    check_dot(x, shape->type, y, shape->type, count);
}

static void spans_of_every_width(void **state) {
    use_tier(state);
    for (const format *shape = formats; shape < FORMATS_END; shape++)
        for (int width = 0; width < 130 && width < shape->top_field; width++)
            for (int extra = 0; extra < 2; extra++) {
                const int low = (shape->top_field - width + 1) / 2;
                fill(x, 0, 64, shape, low, low + width);
                fill(y, 0, 64, shape, low - extra, low + width);
                check_both(64, shape);
            }
}

/* Squares underflow and overflow a double, and products pair the two ends of the range. */
static void spans_at_every_exponent(void **state) {
    use_tier(state);
    enum { COUNT = WF_FEW_ELEMENTS + 1 };
    for (const format *shape = formats; shape < FORMATS_END; shape++)
        for (int field = 0; field <= shape->top_field; field++) {
            const int width = field % 2 && field > 28 ? 28 : 0, mirror = shape->top_field - field;
            fill(x, 0, COUNT, shape, field - width, field);
            fill(y, 0, COUNT, shape, mirror, mirror);
            check_both(COUNT, shape);
            fill(y, 0, COUNT, shape, shape->top_field / 2, shape->top_field / 2);
            check_dot(y, shape->type, x, shape->type, COUNT);
        }
}

/* The products are ordinary, though one factor is at an end of the range. */
static void the_greatest_and_least_factors_meet_moderate_ones(void **state) {
    use_tier(state);
    enum { COUNT = WF_FEW_ELEMENTS + 1 };
    for (const format *shape = formats; shape < FORMATS_END; shape++) {
        const int top = shape->top_field, fields[] = {0, 1, 2, top - 1, top};
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            const int other = fields[i] > top / 2 ? top / 4 : top - top / 4;
            fill(x, 0, COUNT, shape, fields[i], fields[i]);
            fill(y, 0, COUNT, shape, other, other);
            put(x, 0, shape, 0, fields[i], UINT64_MAX);
            check_dot(x, shape->type, y, shape->type, COUNT);
            check_dot(y, shape->type, x, shape->type, COUNT);
        }
    }
}

/* One small value sets the window's bottom, and the rest of a whole tile is just under its top. */
static void full_tiles_never_overflow_a_slice_or_a_bin(void **state) {
    use_tier(state);
    static const int widths[] = {0,  1,  17, 18, 23,  24,  25,  27, 28,
                                 43, 49, 50, 52, 100, 103, 123, 127};
    for (const format *shape = formats; shape < FORMATS_END; shape++)
        for (size_t i = 0; i < COUNT_OF(widths) && widths[i] < shape->top_field; i++) {
            const size_t count = WF_TILE_BYTES * 8 / shape->bits;
            const int low = (shape->top_field - widths[i] + 1) / 2;
            for (size_t at = 0; at < count; at++) {
                put(x, at, shape, 0, at ? low + widths[i] : low, UINT64_MAX);
                put(y, at, shape, i, at ? low + widths[i] : low - 1, UINT64_MAX);
            }
            check_both(count, shape);
        }
}

static void each_tile_has_its_own_window(void **state) {
    use_tier(state);
    for (const format *shape = formats; shape < FORMATS_END; shape++) {
        const size_t tile = WF_TILE_BYTES * 8 / shape->bits;
        const int top = shape->top_field, middle = top / 2;
        const int spans[][2] = {{middle, middle + 3}, {0, top}, {0, 1}, {top - 1, top}};
        for (size_t i = 0; i < COUNT_OF(spans); i++) {
            fill(x, i * tile, tile, shape, spans[i][0], spans[i][1]);
            fill(y, (3 - i) * tile, tile, shape, spans[i][0], spans[i][1]);
        }
        check_both(4 * tile - 1, shape);
    }
}

static void a_stray_or_special_value_in_every_position(void **state) {
    use_tier(state);
    enum { COUNT = 70 };
    static const double partners[] = {0, -0.0, 2, -2, INFINITY, -INFINITY, NAN};
    for (const format *shape = formats; shape < FORMATS_END; shape++) {
        const int top = shape->top_field, fields[] = {0, top, top + 1, top + 1};
        for (size_t at = 0; at < COUNT; at++)
            for (size_t i = 0; i < COUNT_OF(fields); i++) {
                fill(x, 0, COUNT, shape, top / 2, top / 2 + 2);
                fill(y, 0, COUNT, shape, top / 2, top / 2 + 2);
                put(x, at, shape, draw(), fields[i], i == 2 ? 0 : 1);
                wf_sample_store(y, at, shape->type, partners[at % COUNT_OF(partners)]);
                check_both(COUNT, shape);
            }
    }
}

static void tiles_of_one_special_value_or_of_zeros(void **state) {
    use_tier(state);
    static const double values[] = {0, INFINITY, -INFINITY, NAN};
    for (const format *shape = formats; shape < FORMATS_END; shape++)
        for (size_t i = 0; i < 16; i++) {
            const size_t count = WF_TILE_BYTES * 8 / shape->bits + 5;
            for (size_t at = 0; at < count; at++) {
                wf_sample_store(x, at, shape->type, values[i % 4]);
                wf_sample_store(y, at, shape->type, values[i / 4]);
            }
            check_both(count, shape);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_TIER(spans_of_every_width),
        ON_EVERY_TIER(spans_at_every_exponent),
        ON_EVERY_TIER(the_greatest_and_least_factors_meet_moderate_ones),
        ON_EVERY_TIER(full_tiles_never_overflow_a_slice_or_a_bin),
        ON_EVERY_TIER(each_tile_has_its_own_window),
        ON_EVERY_TIER(a_stray_or_special_value_in_every_position),
        ON_EVERY_TIER(tiles_of_one_special_value_or_of_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
