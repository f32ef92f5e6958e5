/* Reductions by key give each group's own result, whatever the order, on every route. */
#include "api/keyed_problems.h"
#include "core/types.h"

static scratch_offer any_offer(wf_random *random) {
    return (scratch_offer)wf_random_below(random, BEST_SCRATCH + 1);
}

static void sums_are_exact_in_any_order(void **state) {
    wf_device *device = device_under_test(state);
    wf_random random = {1};
    for (int shape = 0; shape < SHAPE_KINDS; shape++)
        for (int data = shape % 2; data < DATA_KINDS; data += 1 + (data < WF_SAMPLE_ANY)) {
            keyed_problem asked = problem_for(device, (shape_kind)shape, &random);
            asked.type = asked.floating = (shape + data) % 3 ? WF_F64 : WF_F32;
            asked.data = data;
            asked.operations = WF_KEEP(WF_SUM);
            assert_keyed(device, &asked, any_offer(&random), data % 2);
        }
}

static void every_statistic_of_every_kind_of_data_is_exact(void **state) {
    wf_device *device = device_under_test(state);
    wf_random random = {2};
    for (int turn = 0; turn < 3 * DATA_KINDS; turn++) {
        keyed_problem asked = problem_for(device, (shape_kind)(turn % SHAPE_KINDS), &random);
        asked.type = turn % 2 ? WF_F32 : WF_F64;
        asked.floating = turn % 4 == 1 ? WF_F32 : WF_F64;
        asked.data = turn % DATA_KINDS;
        asked.operations = WF_KEEP_STATS;
        asked.options.ddof = asked.seed % 2;
        assert_keyed(device, &asked, any_offer(&random), turn % 5 == 0);
    }
}

static void every_type_takes_masks_strides_and_skipped_nans(void **state) {
    static const uint32_t sets[] = {WF_KEEP(WF_SUM),    WF_KEEP_STATS,     WF_KEEP(WF_MEAN),
                                    WF_KEEP(WF_ARGMAX), WF_KEEP(WF_NORM2), WF_KEEP(WF_COUNT),
                                    WF_KEEP(WF_MIN)};
    wf_device *device = device_under_test(state);
    wf_random random = {3};
    for (wf_type type = WF_I8; type <= WF_BOOL; type++)
        for (int turn = 0; turn < 4 && wf_type_is_element(wf_type_stored(type)); turn++) {
            const shape_kind shape = (shape_kind)wf_random_below(&random, SHAPE_KINDS);
            keyed_problem asked = problem_for(device, turn == 1 ? MANY_GROUPS : shape, &random);
            asked.type = type;
            if (wf_type_is_floating(type)) asked.floating = type;
            asked.data = turn % 2 ? SPECIALS : (int)wf_random_below(&random, DATA_KINDS);
            asked.operations =
                sets[turn < 2 ? (uint64_t)turn : wf_random_below(&random, COUNT_OF(sets))];
            asked.has_mask = !wf_random_below(&random, 3);
            asked.is_strided = turn == 3;
            asked.options.flags = wf_random_below(&random, 2) ? WF_SKIP_NAN : 0;
            assert_keyed(device, &asked, any_offer(&random), false);
        }
}

static void dots_of_any_two_types_are_exact(void **state) {
    static const wf_type pairs[][2] = {
        {WF_F64, WF_F64}, {WF_F32, WF_F32}, {WF_I64, WF_U64}, {WF_F64, WF_I64}, {WF_BF16, WF_I8}};
    static const int kinds[] = {WF_SAMPLE_NORMAL, WF_SAMPLE_ANY, SPECIALS, OWN_SCALES};
    wf_device *device = device_under_test(state);
    wf_random random = {4};
    for (size_t turn = 0; turn < 2 * (size_t)SHAPE_KINDS; turn++) {
        keyed_problem asked = problem_for(device, (shape_kind)(turn % SHAPE_KINDS), &random);
        asked.type = pairs[turn % COUNT_OF(pairs)][0];
        asked.y_type = pairs[turn % COUNT_OF(pairs)][1];
        asked.data = kinds[turn % COUNT_OF(kinds)];
        asked.operations = WF_KEEP(WF_DOT) | (turn % 3 ? 0 : WF_KEEP(WF_COUNT));
        asked.options.flags = turn % 8 == 2 ? WF_SKIP_NAN : 0;
        assert_keyed(device, &asked, any_offer(&random), turn % 2);
    }
}

static void adding_to_results_rounds_once(void **state) {
    static const wf_type types[] = {WF_F32, WF_F64, WF_BF16, WF_F64, WF_F16};
    static const int kinds[] = {WF_SAMPLE_NORMAL, CANCELLING, NEAR_TIES, SPECIALS};
    wf_device *device = device_under_test(state);
    wf_random random = {5};
    for (size_t turn = 0; turn < 3 * (size_t)SHAPE_KINDS; turn++) {
        keyed_problem asked = problem_for(device, (shape_kind)(turn % SHAPE_KINDS), &random);
        asked.type = types[turn % COUNT_OF(types)];
        asked.data = kinds[turn % COUNT_OF(kinds)];
        asked.has_mask = turn % 7 == 0;
        asked.operations = WF_KEEP(WF_SUM);
        asked.options.flags = WF_ADD_TO_RESULTS;
        assert_keyed(device, &asked, any_offer(&random), false);
    }
}

/* Two tests share it, since its kernels take seconds to compile. */
static const char MAP[] = "abs(x) - y + 1";

static void statistics_see_the_mapped_values(void **state) {
    static const shape_kind shapes[] = {FEW_GROUPS, MANY_GROUPS, SPARSE, WIDE_ROWS};
    wf_device *device = device_under_test(state);
    wf_random random = {6};
    wf_map *map;
    assert_ok(wf_map_create(MAP, &map));
    for (size_t turn = 0; turn < COUNT_OF(shapes); turn++) {
        keyed_problem asked = problem_for(device, shapes[turn], &random);
        asked.type = WF_F32;
        asked.y_type = WF_BF16;
        asked.data = turn % 2 ? OUTLIERS : SPECIALS;
        asked.has_mask = turn % 2;
        asked.operations = WF_KEEP_STATS;
        asked.options.map = map;
        assert_keyed(device, &asked, BEST_SCRATCH, false);
    }
    wf_map_destroy(map);
}

static void sparse_integers_keep_their_squares(void **state) {
    wf_device *device = device_under_test(state);
    wf_random random = {7};
    keyed_problem asked = problem_for(device, MANY_GROUPS, &random);
    asked.type = WF_I64;
    asked.data = NEARLY_ALL_ZEROS;
    asked.is_strided = true;
    asked.operations = WF_KEEP(WF_SUMSQ) | WF_KEEP(WF_VAR);
    assert_keyed(device, &asked, BEST_SCRATCH, false);
}

static void a_group_that_has_every_element_can_be_redone(void **state) {
    enum { LENGTH = 100000, GROUPS = 20000 };
    static float values[LENGTH], means[GROUPS], variances[GROUPS];
    static const int32_t zero = 0;
    wf_device *device = device_under_test(state);
    values[300] = 1e30f;
    wf_map *map;
    assert_ok(wf_map_create(MAP, &map));
    wf_options options = {.size = sizeof options, .map = map};
    const wf_array x = wf_vector(values, LENGTH, WF_F32), keys = {&zero, WF_I32, 1, {LENGTH}, {0}};
    const wf_array y = {values, WF_F32, 1, {LENGTH}, {0}};
    float mean;
    assert_ok(wf_reduce(WF_MEAN, &x, &y, &mean, WF_F32, &options));
    options.device = device;
    const wf_statistic both[] = {{WF_MEAN, WF_F32, means, NULL}, {WF_VAR, WF_F32, variances, NULL}};
    assert_ok(wf_reduce_by_key_many(both, 2, &x, &y, WF_AXIS(0), &keys, GROUPS, &options));
    assert_bits(means, &mean, WF_F32);
    wf_map_destroy(map);
}

/* Every element carries out of its digit, and the largest values reach the top of their cell. */
static void long_runs_of_the_largest_values_carry(void **state) {
    static const struct {
        wf_type type;
        uint64_t bits;
    } extremes[] = {
        {WF_F32, 0x7f7fffff},         {WF_F32, 0xbfffffff}, {WF_F64, 0xffefffffffffffff},
        {WF_F64, 0x3fffffffffffffff}, {WF_F16, 0x7bff},     {WF_I64, 0x8000000000000000},
        {WF_U64, UINT64_MAX},         {WF_U32, UINT32_MAX}};
    enum { LENGTH = 1 << 16, GROUPS = 3 };
    wf_device *device = device_under_test(state);
    static uint64_t values[LENGTH];
    static const uint8_t ones[] = {1};
    for (size_t e = 0; e < COUNT_OF(extremes); e++) {
        for (uint64_t i = 0; i < LENGTH; i++)
            wf_sample_store_bits(values, i, extremes[e].type, extremes[e].bits);
        const wf_array x = wf_vector(values, LENGTH, extremes[e].type);
        const wf_array keys = {ones, WF_U8, 1, {LENGTH}, {0}};
        const wf_options options = options_for(device);
        for (wf_op op = WF_MEAN; op <= WF_NORM2; op++) {
            double got[GROUPS], wanted;
            assert_ok(
                wf_reduce_by_key(op, &x, NULL, WF_AXIS(0), &keys, GROUPS, got, WF_F64, &options));
            assert_ok(wf_reduce(op, &x, NULL, &wanted, WF_F64, NULL));
            assert_bits(&got[1], &wanted, WF_F64);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(sums_are_exact_in_any_order),
        ON_EACH_KIND(every_statistic_of_every_kind_of_data_is_exact),
        ON_EACH_KIND(every_type_takes_masks_strides_and_skipped_nans),
        ON_EACH_KIND(dots_of_any_two_types_are_exact),
        ON_EACH_KIND(adding_to_results_rounds_once),
        ON_EACH_KIND(statistics_see_the_mapped_values),
        ON_EACH_KIND(sparse_integers_keep_their_squares),
        ON_EACH_KIND(a_group_that_has_every_element_can_be_redone),
        ON_EACH_KIND(long_runs_of_the_largest_values_carry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
