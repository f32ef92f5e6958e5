/* Files and words that version 1 of the format was first written with. They must load for good, so
 * never change or regenerate them. */
#include <math.h>

#include "api/rationals.h"
#include "exact/states.h"

extern const uint8_t version1_floats[], version1_integers[], version1_specials[], version1_dot[],
    version1_shaped[], version1_decimals[], version1_empty[], version1_count[], version1_placed[],
    version1_no_outputs[], version1_long_integers[], version1_decimal_dot[];
extern const uint64_t version1_floats_size, version1_integers_size, version1_specials_size,
    version1_dot_size, version1_shaped_size, version1_decimals_size, version1_empty_size,
    version1_count_size, version1_placed_size, version1_no_outputs_size,
    version1_long_integers_size, version1_decimal_dot_size;

static void assert_holds(const uint8_t *bytes, uint64_t size, uint32_t operations, wf_array x,
                         const wf_array *y) {
    truth known;
    truth_init(&known);
    truth_add(&known, &x, y, NULL);
    wf_state loaded;
    assert_ok(wf_state_load(bytes, size, &loaded, &(wf_shaped){0}));
    assert_false(loaded.header.is_decimal);
    assert_int_equal(loaded.header.operations, operations | WF_KEEP(WF_COUNT));
    const wf_aggregate aggregate = aggregate_in(&loaded);
    assert_aggregate(&aggregate, wf_parts_for(operations), &known);
    assert_state_is(&loaded, &known);
    truth_clear(&known);

    const wf_state fresh = state_of(operations, x.data, x.shape[0], x.type);
    const saved file = save(&fresh);
    assert_int_equal(file.size, size);
    assert_memory_equal(file.bytes, bytes, size);
}

static void version_1_files_still_load_and_are_still_written(void **state) {
    (void)state;
    const double floats[] = {1.5, -4, 3};
    const int64_t integers[] = {INT64_MAX, INT64_MIN, -7, INT64_MIN};
    const double specials[] = {1e308, -INFINITY, NAN, -0x1p-1074, INFINITY, INFINITY};
    assert_holds(version1_floats, version1_floats_size, WF_KEEP_STATS,
                 (wf_array){floats, WF_F64, 1, {3}, {1}}, NULL);
    assert_holds(version1_integers, version1_integers_size, WF_KEEP_STATS,
                 (wf_array){integers, WF_I64, 1, {4}, {1}}, NULL);
    assert_holds(version1_specials, version1_specials_size, WF_KEEP_STATS,
                 (wf_array){specials, WF_F64, 1, {6}, {1}}, NULL);
    assert_holds(version1_dot, version1_dot_size, WF_KEEP(WF_DOT),
                 (wf_array){floats, WF_F64, 1, {2}, {1}},
                 &(wf_array){floats + 1, WF_F64, 1, {2}, {-1}});
}

/* Both the accumulator, which this destroys, and what the file loads as save as the file. */
static void assert_is_file(wf_accumulator *fresh, const uint8_t *bytes, uint64_t size) {
    wf_accumulator *both[] = {fresh, NULL};
    assert_ok(wf_accumulator_load(bytes, size, NULL, &both[1]));
    for (int i = 0; i < 2; i++) {
        const saved_bytes file = bytes_of(both[i]);
        assert_int_equal(file.size, size);
        assert_memory_equal(file.bytes, bytes, size);
        wf_accumulator_destroy(both[i]);
    }
}

static void a_shaped_version_1_file_still_loads_and_is_still_written(void **state) {
    (void)state;
    const double pairs[] = {1.5, -4, NAN, NAN, NAN, INFINITY, 3, 4};
    wf_accumulator *loaded = NULL, *fresh = NULL;
    assert_ok(wf_accumulator_load(version1_shaped, version1_shaped_size, NULL, &loaded));
    uint64_t shape[WF_MAX_RANK] = {0};
    assert_int_equal(wf_accumulator_shape(loaded, shape), 2);
    double sums[4];
    assert_ok(wf_accumulator_result(loaded, WF_SUM, sums, WF_F64, NULL));
    assert_memory_equal(sums, ((double[]){-2.5, 0, INFINITY, 7}), sizeof sums);

    const wf_options options = {.size = sizeof options, .flags = WF_SKIP_NAN};
    const wf_array x = {pairs, WF_F64, 3, {2, 2, 2}, {4, 2, 1}};
    assert_ok(
        wf_accumulator_create_shaped(WF_KEEP(WF_SUM) | WF_KEEP(WF_ARGMAX), 2, shape, NULL, &fresh));
    assert_ok(wf_accumulator_add_axes(fresh, &x, NULL, WF_AXIS(2), &options));
    wf_accumulator_destroy(loaded);
    assert_is_file(fresh, version1_shaped, version1_shaped_size);
}

static void a_decimal_version_1_file_still_loads_and_is_still_written(void **state) {
    (void)state;
    const wf_number cells[] = {spelled("19.99"), spelled(""), spelled("-25.00"), spelled("0.1")};
    wf_accumulator *loaded = NULL, *fresh = accumulator_of(WF_KEEP_STATS, cells, NULL, 4);
    assert_ok(wf_accumulator_load(version1_decimals, version1_decimals_size, NULL, &loaded));
    rational_truth known;
    rational_truth_init(&known, cells, NULL, 4, false);
    assert_results_are(loaded, &known, 1);
    rational_truth_clear(&known);
    wf_accumulator_destroy(loaded);
    assert_is_file(fresh, version1_decimals, version1_decimals_size);
}

static wf_accumulator *holding(uint32_t operations, wf_array x, const wf_array *y,
                               const wf_placement *placement) {
    const wf_options options = {.size = sizeof options, .placement = placement};
    wf_accumulator *made = NULL;
    assert_ok(wf_accumulator_create(operations, NULL, &made));
    assert_ok(wf_accumulator_add_arrays(made, &x, y, 1, &options));
    return made;
}

static void the_rarer_kinds_of_version_1_file_still_load_and_are_still_written(void **state) {
    (void)state;
    static const int8_t bytes[200];
    assert_is_file(holding(WF_KEEP_STATS, wf_vector(NULL, 0, WF_I8), NULL, NULL), version1_empty,
                   version1_empty_size);
    assert_is_file(holding(WF_KEEP(WF_COUNT), wf_vector(bytes, 200, WF_I8), NULL, NULL),
                   version1_count, version1_count_size);
    assert_is_file(holding(WF_KEEP(WF_ARGMIN) | WF_KEEP(WF_MAX),
                           wf_vector((float[]){0.0F, -0.0F}, 2, WF_F32), NULL,
                           &(wf_placement){1000, {300}}),
                   version1_placed, version1_placed_size);

    wf_accumulator *none = NULL;
    assert_ok(wf_accumulator_create_shaped(WF_KEEP(WF_MEAN), 2, (uint64_t[]){3, 0}, NULL, &none));
    assert_is_file(none, version1_no_outputs, version1_no_outputs_size);

    const wf_number whole[] = {spelled("1000000000000000000000000000000"), spelled("-1")};
    assert_is_file(accumulator_of(WF_KEEP(WF_SUM) | WF_KEEP(WF_MAX), whole, NULL, 2),
                   version1_long_integers, version1_long_integers_size);
    const wf_number x[] = {spelled("0.1"), spelled("2")}, y[] = {spelled("0.03"), spelled("-0.5")};
    assert_is_file(accumulator_of(WF_KEEP(WF_DOT), x, y, 2), version1_decimal_dot,
                   version1_decimal_dot_size);
}

/* The accumulator, which this destroys, exports these words, and is the same after importing them.
 */
static void assert_words(wf_accumulator *accumulator, const int64_t *expected, uint64_t count) {
    int64_t words[256];
    assert_int_equal(wf_accumulator_word_count(accumulator), count);
    assert_ok(wf_accumulator_export(accumulator, words, count, NULL));
    assert_memory_equal(words, expected, count * sizeof *words);
    const saved_bytes before = bytes_of(accumulator);
    assert_ok(wf_accumulator_reset(accumulator, NULL));
    assert_ok(wf_accumulator_import(accumulator, expected, count, NULL));
    assert_saves(accumulator, &before);
    wf_accumulator_destroy(accumulator);
}

static void exported_words_keep_their_layout(void **state) {
    (void)state;
    /* The words that weigh 1, if the sum or the products come first. */
    enum { SUM = 5 + 1088 / 32, PRODUCTS = 5 + 2176 / 32 };
    const double values[] = {1.5, 3, NAN, INFINITY, INFINITY, -INFINITY, -INFINITY, -INFINITY};
    const wf_array x = wf_vector(values, 8, WF_F64), finite = wf_vector(values, 2, WF_F64);
    const int64_t half = INT64_C(1) << 31, quarter = half / 2;
    assert_words(holding(WF_KEEP(WF_COUNT), x, NULL, NULL), (int64_t[]){8, 1}, 2);
    assert_words(holding(WF_KEEP(WF_SUM), x, NULL, NULL),
                 (int64_t[74]){8, 1, 1, 2, 3, [SUM - 1] = half, 4}, 74);
    assert_words(holding(WF_KEEP(WF_NORM2), x, NULL, NULL),
                 (int64_t[140]){8, 1, 1, 2, 3, [PRODUCTS - 1] = quarter, 11}, 140);
    assert_words(holding(WF_KEEP(WF_DOT), finite, &finite, NULL),
                 (int64_t[140]){2, 1, [PRODUCTS - 1] = quarter, 11}, 140);
    assert_words(holding(WF_KEEP(WF_VAR), finite, NULL, NULL),
                 (int64_t[209]){2, 1, [SUM - 1] = half, 4, [69 + PRODUCTS - 1] = quarter, 11}, 209);

    /* Two outputs of integers, 7 and -2. */
    int64_t words[2 * 74] = {1, [SUM] = 7, [74] = 1, [74 + SUM] = 0xfffffffe, [2 * 74 - 1] = -1};
    for (int i = 74 + SUM + 1; i < 2 * 74 - 1; i++) words[i] = 0xffffffff;
    const wf_array column = {(int8_t[]){7, -2}, WF_I8, 2, {2, 1}, {1, 1}};
    wf_accumulator *shaped = NULL;
    assert_ok(wf_accumulator_create_shaped(WF_KEEP(WF_SUM), 1, column.shape, NULL, &shaped));
    assert_ok(wf_accumulator_add_axes(shaped, &column, NULL, WF_AXIS(1), NULL));
    assert_words(shaped, words, COUNT_OF(words));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_files_still_load_and_are_still_written),
        cmocka_unit_test(a_shaped_version_1_file_still_loads_and_is_still_written),
        cmocka_unit_test(a_decimal_version_1_file_still_loads_and_is_still_written),
        cmocka_unit_test(the_rarer_kinds_of_version_1_file_still_load_and_are_still_written),
        cmocka_unit_test(exported_words_keep_their_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
