/* Reductions by key on every tier, against the oracle: each layout, and the data that the fast path
 * must get right or else give up on. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/ops.h"
#include "cpu/kernels/exceptions.h"
#include "cpu/tiers.h"

enum { MOST = 1 << 18, MOST_CHECKED = 150 };

static double xs[MOST], ys[MOST];
static uint8_t masks[MOST];
static uint32_t keys[MOST];

/* The arrays are outer x 2 x (length / 2) x inner if `is_split`, and the keys lie along the middle.
 */
typedef struct problem {
    uint64_t outer, length, inner, groups;
    wf_type type, y_type, floating;
    uint32_t operations, flags;
    bool has_mask, is_split;
    int64_t stride[4]; /* of those four; all zeros for row-major order */
} problem;

static problem vector_problem(uint64_t length, uint64_t groups, wf_type type, uint32_t operations) {
    return (problem){1, length, 1, groups, type, .floating = WF_F64, .operations = operations};
}

static wf_array view_of(const problem *asked, const void *data, wf_type type) {
    const uint64_t halves = 1 + asked->is_split, half = asked->length / halves;
    wf_array view = {data,
                     type,
                     4,
                     {asked->outer, halves, half, asked->inner},
                     {(int64_t)(asked->length * asked->inner), (int64_t)(half * asked->inner),
                      (int64_t)asked->inner, 1}};
    if (asked->stride[2]) memcpy(view.strides, asked->stride, sizeof asked->stride);
    return view;
}

static wf_type result_type(const problem *asked, wf_op op) {
    const bool is_integer =
        !wf_type_is_floating(asked->type) && !wf_type_is_floating(asked->y_type);
    if (asked->flags & WF_ADD_TO_RESULTS || !gives_integer(op, is_integer)) return asked->floating;
    if (truth_result_kind(op) == WF_RESULT_ELEMENT) return asked->type;
    return truth_result_kind(op) == WF_RESULT_SUM ? WF_I256 : WF_I64;
}

static const wf_result_bits if_empty = {{0x42}};

typedef struct answers {
    wf_statistic statistic[WF_MAX_STATISTICS];
    uint32_t count;
} answers;

/* Results that are added to start as the first of `ys`. */
static answers reduce(const problem *asked, uint32_t threads) {
    const uint64_t outputs = asked->outer * asked->groups * asked->inner;
    answers got = {.count = 0};
    for (wf_op op = 1; op < WF_OP_END; op++) {
        if (!(asked->operations & WF_KEEP(op))) continue;
        const wf_type type = result_type(asked, op);
        void *results =
            memset(test_malloc(outputs * wf_type_size(type)), 0x33, outputs * wf_type_size(type));
        if (asked->flags & WF_ADD_TO_RESULTS) memcpy(results, ys, outputs * wf_type_size(type));
        got.statistic[got.count++] = (wf_statistic){op, type, results, &if_empty};
    }
    const wf_array x = view_of(asked, xs, asked->type), y = view_of(asked, ys, asked->y_type);
    const wf_array mask = view_of(asked, masks, WF_U8), by = wf_vector(keys, asked->length, WF_U32);
    const wf_options options = {.size = sizeof options,
                                .threads = threads,
                                .flags = asked->flags,
                                .mask = asked->has_mask ? &mask : NULL};
    assert_ok(wf_reduce_by_key_many(got.statistic, got.count, &x, asked->y_type ? &y : NULL,
                                    WF_AXIS(1) | WF_AXIS(2), &by, asked->groups, &options));
    return got;
}

/* Frees the second. */
static void assert_same_answers(const problem *asked, const answers *a, const answers *b) {
    for (uint32_t i = 0; i < a->count; i++) {
        assert_memory_equal(a->statistic[i].results, b->statistic[i].results,
                            asked->outer * asked->groups * asked->inner *
                                wf_type_size(a->statistic[i].result_type));
        test_free(b->statistic[i].results);
    }
}

static void find_truth(const problem *asked, uint64_t output, truth *known) {
    static uint64_t positions[MOST], x[MOST], y[MOST];
    const wf_array view = view_of(asked, xs, asked->type);
    const size_t x_bytes = wf_type_size(asked->type), y_bytes = wf_type_size(asked->y_type);
    const uint64_t row = output / asked->inner, key = row % asked->groups;
    uint64_t count = 0;
    for (uint64_t p = 0; p < asked->length; p++) {
        if (keys[p] != key) continue;
        const uint64_t at =
            row / asked->groups * view.strides[0] + p / view.shape[2] * view.strides[1] +
            p % view.shape[2] * view.strides[2] + output % asked->inner * view.strides[3];
        if (asked->has_mask && !masks[at]) continue;
        memcpy((char *)x + count * x_bytes, (char *)xs + at * x_bytes, x_bytes);
        memcpy((char *)y + count * y_bytes, (char *)ys + at * y_bytes, y_bytes);
        positions[count++] = p;
    }
    const wf_array first = wf_vector(x, count, asked->type),
                   second = wf_vector(y, count, asked->y_type);
    const wf_options options = {.size = sizeof options, .flags = asked->flags & WF_SKIP_NAN};
    truth_add(known, &first, asked->y_type ? &second : NULL, &options);
    for (int which = 0; which < 2 && known->count; which++)
        known->index[which] = positions[known->index[which]];
    if (asked->flags & WF_ADD_TO_RESULTS)
        truth_add_vector(known, (char *)ys + output * wf_type_size(asked->floating), 1,
                         asked->floating);
}

/* One thread and several must agree on every output, and the oracle on those spread over them all.
 */
static void check(const problem *asked) {
    const uint64_t outputs = asked->outer * asked->groups * asked->inner;
    const answers got = reduce(asked, 5), alone = reduce(asked, 1);
    assert_same_answers(asked, &got, &alone);
    for (uint64_t i = 0, checked = outputs < MOST_CHECKED ? outputs : MOST_CHECKED; i < checked;
         i++) {
        const uint64_t output = i ? i * (outputs - 1) / (checked - 1) : 0;
        truth known;
        truth_init(&known);
        find_truth(asked, output, &known);
        for (const wf_statistic *each = got.statistic; each < got.statistic + got.count; each++) {
            const void *result = (char *)each->results + output * wf_type_size(each->result_type);
            if (!(needs_an_element(each->op) && !known.count
                      ? bits_match(result, &if_empty, each->result_type)
                      : answer_matches(WF_OK, result, each->result_type, &known, each->op, 0)))
                fail_msg("%s of %s, output %d of %d x %d x %d", wf_op_name(each->op),
                         wf_type_name(asked->type), (int)output, (int)asked->outer,
                         (int)asked->groups, (int)asked->inner);
        }
        truth_clear(&known);
    }
    for (uint32_t i = 0; i < got.count; i++) test_free(got.statistic[i].results);
}

typedef enum key_kind { UNIFORM, SKEWED, SORTED, KEY_KINDS } key_kind;

static void fill(const problem *asked, wf_sample_kind kind, key_kind order, uint64_t seed) {
    const uint64_t count = asked->outer * asked->length * asked->inner;
    wf_random random = {seed};
    wf_sample_fill(xs, count, asked->type, kind, seed);
    if (asked->y_type) wf_sample_fill(ys, count, asked->y_type, kind, ~seed);
    for (uint64_t i = 0; i < count; i++) masks[i] = (uint8_t)wf_random_below(&random, 4);
    for (uint64_t p = 0; p < asked->length; p++) {
        const double unit =
            order == SORTED ? (double)p / (double)asked->length : 1 - wf_random_unit(&random);
        keys[p] = (uint32_t)((order == SKEWED ? pow(unit, 12) : unit) * (double)asked->groups);
    }
}

static void add_specials(const problem *asked, uint64_t every) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0, -NAN};
    const uint64_t count = asked->outer * asked->length * asked->inner;
    for (uint64_t i = 0; i < count && wf_type_is_floating(asked->type); i += every)
        wf_sample_store(xs, i, asked->type, specials[i / every % COUNT_OF(specials)]);
}

/* ---- Layouts --------------------------------------------------------------------------------- */

static const problem shapes[] = {
    {1, 40000, 1, .groups = 7},               /* shared among threads */
    {1, 9000, 1, .groups = 5000},             /* short groups */
    {1, 700, 1, .groups = 30000},             /* sparse */
    {1, 12000, 3, .groups = 50},              /* narrow rows */
    {1, 900, 5, .groups = 1500},              /* sorted, as their table would be too large */
    {1, 1100, 37, .groups = 90},              /* wide rows */
    {1, 5000, 9, .groups = 3},                /* with a heavy block */
    {1, 20, 2077, .groups = 4},               /* in several blocks each */
    {1, 30, 21, .groups = 400},               /* sparse rows */
    {700, 10, 2, .groups = 3},                /* many slabs to a block */
    {90, 6, 11, .groups = 4},                 /* the same, sorted */
    {3, 11000, 1, .groups = 1300},            /* a slab to a block */
    {1, 300, 7, 9, .stride = {0, 0, 1, 300}}, /* columns are consecutive */
    {19, 200, 1, 9, .stride = {1, 0, 19, 0}}, /* and so are slabs */
    {3, 100, 4, 9, .stride = {1, 0, 12, 3}},
    {2, 80, 3, 9, .stride = {80, 0, 1, 160}},
    {1, 60, 10, 9, .stride = {0, 0, 1, 60}},                    /* rows have a stride */
    {2, 60, 9, 5, .is_split = true, .stride = {540, 9, 18, 1}}, /* positions have two strides */
    {1, 600, 1, 5, .is_split = true, .stride = {0, 1, 2, 0}},
};

static void every_layout_gives_every_statistic(void **state) {
    use_tier(state);
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        problem asked = shapes[i / 2];
        asked.type = asked.floating = i % 4 < 2 ? WF_F64 : WF_F32;
        asked.operations = i % 2 ? WF_KEEP_STATS : WF_KEEP(WF_SUM);
        asked.has_mask = i % 5 == 0;
        asked.flags = i % 3 ? 0 : WF_SKIP_NAN;
        fill(&asked, i % 7 < 2 ? WF_SAMPLE_ANY : WF_SAMPLE_HALF_ZEROS,
             (key_kind)(i / 2 % KEY_KINDS), i);
        if (i % 3 != 2) add_specials(&asked, asked.length / asked.groups * 3 + 2);
        check(&asked);
    }
}

/* Huge elements that cancel leave every sum to the exact path. */
static void every_layout_takes_the_exact_path(void **state) {
    use_tier(state);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        problem asked = shapes[i];
        asked.type = asked.floating = WF_F64;
        asked.operations = WF_KEEP(WF_SUM) | (i % 2 ? 0 : WF_KEEP(WF_ARGMAX));
        asked.flags = i % 2 ? WF_ADD_TO_RESULTS : 0;
        fill(&asked, WF_SAMPLE_NORMAL, (key_kind)(i % KEY_KINDS), i);
        wf_sample_fill(ys, asked.outer * asked.groups * asked.inner, WF_F64, WF_SAMPLE_HALF_ZEROS,
                       1);
        ys[0] = -0.0, ys[asked.outer * asked.groups * asked.inner - 1] = -NAN;
        const wf_array view = view_of(&asked, xs, WF_F64);
        for (uint64_t e = 0; e < asked.outer * asked.length * asked.inner; e++) {
            const uint64_t p = e / asked.inner % asked.length;
            static const double huge[] = {1e300, 1e200, -1e300, -1e200};
            keys[p] = keys[p - p % 5];
            if (p % 5)
                xs[e / asked.inner / asked.length * view.strides[0] +
                   p / view.shape[2] * view.strides[1] + p % view.shape[2] * view.strides[2] +
                   e % asked.inner * view.strides[3]] = huge[p % 5 - 1];
        }
        check(&asked);
    }
}

static void every_type_is_reduced_alone_and_in_pairs(void **state) {
    use_tier(state);
    static const wf_op lone[] = {WF_SUM, WF_MEAN, WF_COUNT, WF_MIN, WF_ARGMAX, WF_NORM2};
    uint64_t turn = 0;
    for (wf_type type = wf_next_element_type(0); type; type = wf_next_element_type(type))
        for (int i = 0; i < 10; i++, turn++) {
            problem asked = {1, i % 2 ? 1100 : 60, i % 2 ? 1 : 13, 9, .type = type};
            asked.floating = i % 3 || !wf_type_is_floating(type) ? WF_F64 : type;
            asked.operations = i < 2 ? WF_KEEP_STATS
                                     : WF_KEEP(i < 4   ? WF_DOT
                                               : i < 6 ? WF_SUM
                                                       : lone[turn % 6]);
            if (i == 2 || i == 3) asked.y_type = i == 2 ? type : WF_I64;
            asked.has_mask = turn % 3 == 0;
            asked.flags = turn % 4 == 1 ? WF_SKIP_NAN : 0;
            fill(&asked, turn % 7 < 4 ? WF_SAMPLE_ANY : WF_SAMPLE_WIDE,
                 (key_kind)(turn % KEY_KINDS), turn);
            add_specials(&asked, 301);
            check(&asked);
        }
}

static void shuffled_elements_give_the_same_bits(void **state) {
    use_tier(state);
    for (int kind = 0; kind < WF_SAMPLE_KINDS; kind++) {
        /* The last has a table with pages of its own, and each thread touches a part of it. */
        const uint64_t groups[WF_SAMPLE_KINDS] = {60000, 3, 900, 20000, 40};
        const problem asked =
            vector_problem(kind ? 50000 : 130000, groups[kind], WF_F64,
                           WF_KEEP_STATS & ~(WF_KEEP(WF_ARGMIN) | WF_KEEP(WF_ARGMAX)));
        fill(&asked, (wf_sample_kind)kind, SORTED, 1);
        const answers sorted = reduce(&asked, 3);
        wf_random random = {2};
        for (uint64_t p = 1; p < asked.length; p++) {
            const uint64_t other = wf_random_below(&random, p + 1);
            const double x = xs[p];
            const uint32_t key = keys[p];
            xs[p] = xs[other], keys[p] = keys[other];
            xs[other] = x, keys[other] = key;
        }
        const answers shuffled = reduce(&asked, 2);
        assert_same_answers(&asked, &sorted, &shuffled);
        for (uint32_t i = 0; i < sorted.count; i++) test_free(sorted.statistic[i].results);
    }
}

/* ---- What the bounds must cover -------------------------------------------------------------- */

/* Gives the values to one group, as a vector, as a run of one key, and as rows. Zeros pad the run.
 */
static void check_values(const double *values, uint64_t count, wf_type type, wf_op op) {
    for (int way = 0; way < 3; way++) {
        problem asked = {1,    way == 1 ? 128 : count, way == 2 ? 9 : 1,         1,
                         type, .floating = WF_F64,     .operations = WF_KEEP(op)};
        for (uint64_t i = 0; i < asked.length * asked.inner; i++)
            wf_sample_store(xs, i, type, i / asked.inner < count ? values[i / asked.inner] : 0);
        memset(keys, 0, asked.length * sizeof *keys);
        check(&asked);
    }
}

static void check_edges(void) {
    const double sums[][5] = {
        {1, 0x1p-53, 0x1p-120},               /* a tie, but for what the low part loses */
        {1, 0x1p-53, 0x1p-120, -0x1p-120},    /* a true tie */
        {0x1p100, 1, 0x1p-100, -0x1p100, -1}, /* only the lost part is left */
        {DBL_MAX, DBL_MAX, -DBL_MAX},         /* an overflow on the way */
        {DBL_MAX, DBL_MAX, -INFINITY},
        {DBL_MAX, 0x1p969, 0x1p969, -0x1p-1074},
        {0x1p-1074, 0x1p-1074, -0x1p-1022},
        {0x1p-540, 0x1.8p-538, 0x1p-538, 0x1p-538}, /* squares that underflow */
        {0.1, 0.1, 0.1, 0.1, 0.1},
        {1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.1, 1e9 + 0.3, 1e9 + 0.1},
        {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY}};
    const wf_op ops[] = {WF_SUM, WF_MEAN, WF_VAR, WF_NORM2, WF_ARGMAX};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        for (size_t op = 0; op < COUNT_OF(ops); op++) {
            check_values(sums[i], 5, WF_F64, ops[op]);
            check_values(sums[i], 5, WF_F32, ops[op]);
        }
    /* A tie, but for the end of a square, and the same beyond 2^53 among integers. */
    check_values((double[]){1, 0x1p-27, 0x1p-27, 0x1p-80}, 4, WF_F64, WF_SUMSQ);
    check_values((double[]){0x1p62, 0x1p9, 1}, 3, WF_I64, WF_MEAN);
}

static void ties_overflows_and_underflows_are_exact(void **state) {
    use_tier(state);
    check_edges();
}

static void they_are_exact_without_the_exception_flags(void **state) {
    use_tier(state);
    wf_exceptions_status = WF_EXCEPTIONS_ARE_DEAD;
    check_edges();
    wf_exceptions_status = WF_EXCEPTIONS_UNTRIED;
}

/* All that is left is the last bit of a product, which the low part could not hold. */
static void the_end_of_a_product_counts(void **state) {
    use_tier(state);
    const double x[] = {1, 0, 0x1.0000000000001p-70, -1, -0x1.0000000000002p-70};
    for (uint64_t inner = 1; inner < 10; inner += 8) {
        problem asked = {1,      COUNT_OF(x), inner,  1,
                         WF_F64, WF_F64,      WF_F64, .operations = WF_KEEP(WF_DOT)};
        for (uint64_t i = 0; i < COUNT_OF(x) * inner; i++)
            xs[i] = x[i / inner], ys[i] = i / inner == 2 ? 0x1.0000000000001p0 : 1;
        memset(keys, 0, COUNT_OF(x) * sizeof *keys);
        check(&asked);
    }
}

/* A huge value among the first makes a sum scaled, which drops the tiniest. */
static void scaled_sums_are_exact(void **state) {
    use_tier(state);
    const double groups[][3] = {{DBL_MAX, DBL_MAX, -DBL_MAX},
                                {DBL_MAX, 0x1p970, 0},
                                {DBL_MAX, 0x1p970, -0x1p-1000},
                                {1, 0x1p-53, 0x1p-1074},
                                {0x1p-901, 0x1p-899, 0},
                                {0x1p-1074, 0, 0},
                                {-DBL_MAX, -DBL_MAX, 3},
                                {INFINITY, -DBL_MAX, -DBL_MAX},
                                {0, 0, -0.0}};
    problem asked = vector_problem(20000, COUNT_OF(groups) + 9, WF_F64,
                                   WF_KEEP(WF_SUM) | WF_KEEP(WF_MEAN) | WF_KEEP(WF_MAX));
    fill(&asked, WF_SAMPLE_ANY, UNIFORM, 1);
    for (uint64_t p = 0; p < asked.length; p++) {
        keys[p] = (uint32_t)(p / 3 < COUNT_OF(groups) ? p / 3 : COUNT_OF(groups) + p % 8);
        if (p / 3 < COUNT_OF(groups)) xs[p] = groups[p / 3][p % 3];
    }
    check(&asked);
}

/* Sums of halves are exact here, in runs of one key and out of them. */
static void long_sums_keep_their_special_values_and_counts(void **state) {
    use_tier(state);
    for (int order = 0; order < 2 * KEY_KINDS; order++) {
        problem asked = vector_problem(9001, 9, order % 2 ? WF_F32 : WF_F64,
                                       WF_KEEP(WF_SUM) | WF_KEEP(WF_MEAN));
        asked.has_mask = order == 3;
        fill(&asked, WF_SAMPLE_LOGNORMAL, (key_kind)(order / 2), 1);
        wf_sample_store(xs, 5, asked.type, -INFINITY);
        /* A NaN whose upper half is an infinity. */
        wf_sample_store_bits(xs, 8999, asked.type, order % 2 ? 0x7f800001 : 0x7ff0000000000001);
        check(&asked);
    }
}

static void old_integers_count_in_full(void **state) {
    use_tier(state);
    for (wf_type type = WF_I8; type <= WF_U64; type++) {
        problem asked = {1, 50, 2, 40, WF_U8, 0, type, WF_KEEP(WF_SUM), .flags = WF_ADD_TO_RESULTS};
        fill(&asked, WF_SAMPLE_ANY, UNIFORM, 1);
        for (uint64_t i = 0; i < 100; i++) ((uint8_t *)xs)[i] %= 3;
        wf_sample_fill(ys, 80, type, WF_SAMPLE_ANY, 2);
        for (uint64_t i = 0; i < 80; i++) ((uint8_t *)ys)[i * wf_type_size(type)] &= 0x9f;
        check(&asked);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_TIER(every_layout_gives_every_statistic),
        ON_EVERY_TIER(every_layout_takes_the_exact_path),
        ON_EVERY_TIER(every_type_is_reduced_alone_and_in_pairs),
        ON_EVERY_TIER(shuffled_elements_give_the_same_bits),
        ON_EVERY_TIER(ties_overflows_and_underflows_are_exact),
        ON_EVERY_TIER(they_are_exact_without_the_exception_flags),
        ON_EVERY_TIER(the_end_of_a_product_counts),
        ON_EVERY_TIER(scaled_sums_are_exact),
        ON_EVERY_TIER(long_sums_keep_their_special_values_and_counts),
        ON_EVERY_TIER(old_integers_count_in_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
