/* Merging, subtracting, saving and refusing states of decimal numbers. */
#include "api/rationals.h"

enum { MOST = 24 };

typedef struct column {
    wf_number x[MOST];
    double values[MOST]; /* of those that are binary */
    uint64_t count;
} column;

static column random_column(wf_random *random, int style) {
    column made = {.count = 1 + wf_random_below(random, MOST)};
    for (uint64_t i = 0; i < made.count; i++) {
        made.x[i] = random_number(random, style);
        if (style != INTEGERS && style != LONG_INTEGERS && !wf_random_below(random, 3))
            made.x[i] = binary(nearest_double(&made.x[i]));
        made.values[i] = nearest_double(&made.x[i]);
    }
    return made;
}

/* A binary number goes in as an array. */
static void add_one(wf_accumulator *to, const column *data, uint64_t i, const wf_options *options) {
    if (data->x[i].kind >= WF_NUMBER_BINARY)
        assert_ok(wf_accumulator_add(to, &data->values[i], 1, WF_F64, options));
    else
        assert_ok(wf_accumulator_add_numbers(to, &data->x[i], NULL, 1, options));
}

static wf_accumulator *merge_tree(wf_random *random, uint32_t operations, const column *data,
                                  uint64_t first, uint64_t end, bool is_placed) {
    wf_accumulator *left = NULL;
    if (end - first == 1 || !wf_random_below(random, 6)) {
        assert_ok(wf_accumulator_create(operations, NULL, &left));
        for (uint64_t i = first; i < end; i++) {
            const wf_options options = {.size = sizeof options,
                                        .placement = &(wf_placement){.origin = i}};
            add_one(left, data, i, is_placed ? &options : NULL);
        }
    } else {
        const uint64_t middle = first + 1 + wf_random_below(random, end - first - 1);
        wf_accumulator *halves[] = {merge_tree(random, operations, data, first, middle, is_placed),
                                    merge_tree(random, operations, data, middle, end, is_placed)};
        const bool choice = wf_random_below(random, 2), swaps = is_placed && choice;
        left = halves[swaps];
        assert_ok((is_placed || choice ? wf_accumulator_merge
                                       : wf_accumulator_append)(left, halves[!swaps], NULL));
        wf_accumulator_destroy(halves[!swaps]);
    }
    return wf_random_below(random, 3) ? left : reloaded(left);
}

static void any_merge_tree_with_binary_states_saves_the_same_bytes(void **state) {
    (void)state;
    wf_random random = {1};
    for (int trial = 0; trial < 60 * STYLES; trial++) {
        const column data = random_column(&random, trial % STYLES);
        const uint32_t some = (wf_random_bits(&random) & keep_unary()) | WF_KEEP(WF_COUNT);
        const uint32_t operations = trial % 3 ? keep_unary() : some;
        const bool is_placed = trial % 2;
        const wf_options options = {.size = sizeof options,
                                    .placement = is_placed ? &(wf_placement){0, {1}} : NULL};
        wf_accumulator *whole = accumulator_of(operations, data.x, NULL, data.count);
        assert_ok(wf_accumulator_reset(whole, NULL));
        assert_ok(wf_accumulator_add_numbers(whole, data.x, NULL, data.count, &options));
        const saved_bytes file = bytes_of(whole);
        wf_accumulator *tree = merge_tree(&random, operations, &data, 0, data.count, is_placed);
        assert_saves(tree, &file);
        rational_truth known;
        rational_truth_init(&known, data.x, NULL, data.count, false);
        assert_results_are(tree, &known, 1);
        rational_truth_clear(&known);
        assert_ok(wf_accumulator_reset(tree, NULL));
        assert_ok(wf_accumulator_merge(tree, whole, NULL));
        assert_saves(tree, &file);
        wf_accumulator_destroy(tree);
        wf_accumulator_destroy(whole);
    }
}

static void subtracting_leaves_the_state_of_the_rest(void **state) {
    (void)state;
    wf_random random = {2};
    for (int trial = 0; trial < 60 * STYLES; trial++) {
        const column data = random_column(&random, trial % STYLES);
        const uint64_t cut = 1 + wf_random_below(&random, data.count);
        wf_accumulator *all = merge_tree(&random, KEEP_ADDITIVE, &data, 0, data.count, false);
        wf_accumulator *head = merge_tree(&random, keep_unary(), &data, 0, cut, false);
        wf_accumulator *rest = accumulator_of(KEEP_ADDITIVE, data.x + cut, NULL, data.count - cut);
        if (!wf_accumulator_is_integer(all))
            assert_ok(wf_accumulator_add(rest, NULL, 0, WF_F64, NULL));
        assert_ok(wf_accumulator_subtract(all, head, NULL));
        const saved_bytes file = bytes_of(rest);
        assert_saves(all, &file);
        wf_accumulator_destroy(all);
        wf_accumulator_destroy(head);
        wf_accumulator_destroy(rest);
    }
}

static void loaded_states_may_leave_more_than_an_array_can_hold(void **state) {
    (void)state;
    const wf_number x[] = {spelled("0"), spelled("20000000000000000000")};
    wf_accumulator *both = reloaded(accumulator_of(WF_KEEP(WF_SUM), x, NULL, 2));
    wf_accumulator *zero = reloaded(accumulator_of(WF_KEEP(WF_SUM), x, NULL, 1));
    assert_ok(wf_accumulator_subtract(both, zero, NULL));
    rational_truth known;
    rational_truth_init(&known, x + 1, NULL, 1, false);
    assert_results_are(both, &known, 0);
    rational_truth_clear(&known);
    wf_accumulator_destroy(both);
    wf_accumulator_destroy(zero);
}

static void subtracting_what_was_never_added_is_refused(void **state) {
    (void)state;
    const wf_number x[] = {spelled("0.1"), spelled("0.3"), spelled("0.2"), spelled("7.1")};
    const char *const causes[] = {"one element that varies", "a negative sum of squares"};
    wf_accumulator *sums = accumulator_of(KEEP_ADDITIVE, x, NULL, 2);
    const saved_bytes before = bytes_of(sums);
    for (int i = 0; i < 2; i++) {
        wf_accumulator *other = accumulator_of(KEEP_ADDITIVE, x + 2 + i, NULL, 1);
        assert_fails(wf_accumulator_subtract(sums, other, NULL), WF_ERROR_ARGUMENT, causes[i]);
        assert_saves(sums, &before);
        wf_accumulator_destroy(other);
    }
    wf_accumulator_destroy(sums);
}

static void values_that_an_array_could_hold_save_as_that_array(void **state) {
    (void)state;
    const wf_number x[] = {spelled("1.50"), spelled("-4"), spelled("0.03e2"), spelled("-0.0")};
    const wf_number whole[] = {spelled("-7"), {12, 0, 3, WF_NUMBER_INTEGER, 0}};
    wf_accumulator *text = accumulator_of(keep_unary(), whole, NULL, 2), *array = NULL;
    assert_ok(wf_accumulator_create(keep_unary(), NULL, &array));
    assert_ok(wf_accumulator_add(array, (int[]){-7, 12000}, 2, WF_I32, NULL));
    saved_bytes file = bytes_of(array);
    assert_saves(text, &file);
    assert_ok(wf_accumulator_add_numbers(text, x, NULL, 4, NULL));
    assert_ok(wf_accumulator_add(array, (float[]){1.5F, -4, 3, -0.0F}, 4, WF_F32, NULL));
    file = bytes_of(array);
    assert_saves(text, &file);
    wf_accumulator_destroy(text);
    wf_accumulator_destroy(array);
}

static void a_bad_number_is_named_and_changes_nothing(void **state) {
    (void)state;
    const struct {
        wf_number number;
        const char *cause;
    } cases[] = {
        {{1, 0, 0, 6, 0}, "x[1] has an unknown kind"},
        {{1, 0, -1, WF_NUMBER_DECIMAL, 2}, "neither 0 nor 1"},
        {spelled("100000000000000000000000000000000000000e-1"), "more than 38 digits"},
        {spelled("1e451"), "exponent"},
        {spelled("0e-451"), "exponent"},
        {{1, 0, INT32_MIN, WF_NUMBER_DECIMAL, 0}, "exponent"},
        {{10, 0, -1, WF_NUMBER_INTEGER, 0}, "negative exponent"},
        {{1, 0, -1075, WF_NUMBER_BINARY, 0}, "no f64"},
        {{2, 0, 1023, WF_NUMBER_BINARY, 0}, "no f64"},
        {{2, 0, INT32_MAX, WF_NUMBER_BINARY, 0}, "no f64"},
        {{(UINT64_C(1) << 53) + 1, 0, 0, WF_NUMBER_BINARY, 0}, "no f64"},
    };
    const wf_number good[] = {spelled("3"), spelled("4")};
    wf_map *map = NULL;
    assert_ok(wf_map_create("x", &map));
    const wf_options mapped = {.size = sizeof mapped, .map = map};
    wf_accumulator *stats = accumulator_of(keep_unary(), good, NULL, 2);
    wf_accumulator *dot = accumulator_of(WF_KEEP(WF_DOT), good, good, 2);
    const saved_bytes before = bytes_of(stats), dot_before = bytes_of(dot);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const wf_number x[] = {spelled("9.5"), cases[i].number};
        for (int maps = 0; maps < 2; maps++)
            assert_fails(wf_accumulator_add_numbers(stats, x, NULL, 2, maps ? &mapped : NULL),
                         WF_ERROR_ARGUMENT, cases[i].cause);
        assert_fails(wf_accumulator_add_numbers(dot, good, x, 2, NULL), WF_ERROR_ARGUMENT, "y[1]");
    }
    assert_fails(wf_accumulator_add_numbers(dot, good, NULL, 2, NULL), WF_ERROR_ARGUMENT, "second");
    assert_fails(wf_accumulator_add_numbers(dot, good, good, 2, &mapped), WF_ERROR_ARGUMENT, "map");
    assert_fails(wf_accumulator_add_numbers(stats, good, good, 2, NULL), WF_ERROR_ARGUMENT, "only");
    assert_fails(wf_accumulator_add_numbers(stats, NULL, NULL, 2, NULL), WF_ERROR_ARGUMENT, "NULL");
    const wf_options masked = {.size = sizeof masked, .mask = &(wf_array){0}};
    const wf_options far = {.size = sizeof far, .placement = &(wf_placement){0, {INT64_MAX}}};
    assert_fails(wf_accumulator_add_numbers(stats, good, NULL, 2, &masked), WF_ERROR_ARGUMENT,
                 "mask");
    assert_fails(wf_accumulator_add_numbers(stats, good, NULL, 2, &far), WF_ERROR_OVERFLOW, "2^63");
    assert_saves(stats, &before);
    assert_saves(dot, &dot_before);
    wf_accumulator_destroy(stats);
    wf_accumulator_destroy(dot);
    wf_map_destroy(map);
}

static void a_bad_number_is_found_in_a_run(void **state) {
    (void)state;
    wf_number x[20];
    for (size_t i = 0; i < COUNT_OF(x); i++) x[i] = spelled("-2.5");
    wf_accumulator *sum = accumulator_of(WF_KEEP(WF_SUM), NULL, NULL, 0);
    x[17].negative = 3;
    assert_fails(wf_accumulator_add_numbers(sum, x, NULL, 20, NULL), WF_ERROR_ARGUMENT, "x[17]");
    x[15].high = UINT64_MAX;
    assert_fails(wf_accumulator_add_numbers(sum, x, NULL, 20, NULL), WF_ERROR_ARGUMENT, "x[15]");
    wf_accumulator_destroy(sum);
}

static void decimals_stay_on_the_host_with_no_shape_or_words(void **state) {
    (void)state;
    wf_options on_gpu = {.size = sizeof on_gpu};
    on_gpu.device = open_or_skip("emu");
    const wf_number x[] = {spelled("0.1"), binary(2)};
    wf_accumulator *text = accumulator_of(WF_KEEP(WF_SUM), x, NULL, 1), *gpu = NULL, *other = NULL;
    assert_ok(wf_accumulator_create(WF_KEEP(WF_SUM), &on_gpu, &gpu));
    assert_ok(wf_accumulator_add(gpu, (double[]){2}, 1, WF_F64, NULL));
    assert_fails(wf_accumulator_add_numbers(gpu, x, NULL, 1, NULL), WF_ERROR_ARGUMENT, "GPU");
    assert_fails(wf_accumulator_merge(gpu, text, NULL), WF_ERROR_ARGUMENT, "GPU");
    const saved_bytes file = bytes_of(text);
    assert_fails(wf_accumulator_load(file.bytes, file.size, &on_gpu, &other), WF_ERROR_ARGUMENT,
                 "GPU");
    assert_ok(wf_accumulator_merge(text, gpu, NULL));
    rational_truth known;
    rational_truth_init(&known, x, NULL, 2, false);
    assert_results_are(text, &known, 0);
    rational_truth_clear(&known);

    int64_t words[74];
    assert_fails(wf_accumulator_export(text, words, 74, NULL), WF_ERROR_ARGUMENT, "no words");
    assert_ok(wf_accumulator_export(gpu, words, 74, NULL));
    assert_ok(wf_accumulator_import(text, words, 74, NULL));
    const saved_bytes replaced = bytes_of(gpu);
    assert_saves(text, &replaced);

    char digits[4];
    assert_ok(wf_accumulator_create_shaped(WF_KEEP(WF_SUM), 1, (uint64_t[]){1}, NULL, &other));
    assert_fails(wf_accumulator_add_numbers(other, x, NULL, 1, NULL), WF_ERROR_ARGUMENT, "shape");
    assert_fails(wf_accumulator_result_digits(other, WF_SUM, digits, 4, NULL), WF_ERROR_ARGUMENT,
                 "shape");
    wf_accumulator_destroy(text);
    wf_accumulator_destroy(gpu);
    wf_accumulator_destroy(other);
}

static void digits_need_an_integer_result_and_room(void **state) {
    (void)state;
    wf_accumulator *stats = NULL;
    char text[6] = "none";
    assert_ok(wf_accumulator_create(keep_unary(), NULL, &stats));
    assert_fails(wf_accumulator_result_digits(stats, WF_MIN, text, 6, NULL), WF_ERROR_EMPTY, "min");
    assert_ok(wf_accumulator_add(stats, (int[]){-1000, -24}, 2, WF_I32, NULL));
    assert_fails(wf_accumulator_result_digits(stats, WF_SUM, text, 5, NULL), WF_ERROR_OVERFLOW,
                 "6 bytes");
    assert_fails(wf_accumulator_result_digits(stats, WF_MEAN, text, 6, NULL), WF_ERROR_ARGUMENT,
                 "floating");
    assert_fails(wf_accumulator_result_digits(stats, WF_DOT, text, 6, NULL), WF_ERROR_ARGUMENT,
                 "keep");
    assert_fails(wf_accumulator_result_digits(stats, WF_SUM, NULL, 6, NULL), WF_ERROR_ARGUMENT,
                 "NULL");
    assert_string_equal(text, "none");
    assert_ok(wf_accumulator_result_digits(stats, WF_SUM, text, 6, NULL));
    assert_string_equal(text, "-1024");
    assert_ok(wf_accumulator_add(stats, NULL, 0, WF_F32, NULL));
    assert_fails(wf_accumulator_result_digits(stats, WF_SUM, text, 6, NULL), WF_ERROR_ARGUMENT,
                 "floating");
    wf_accumulator_destroy(stats);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_merge_tree_with_binary_states_saves_the_same_bytes),
        cmocka_unit_test(subtracting_leaves_the_state_of_the_rest),
        cmocka_unit_test(loaded_states_may_leave_more_than_an_array_can_hold),
        cmocka_unit_test(subtracting_what_was_never_added_is_refused),
        cmocka_unit_test(values_that_an_array_could_hold_save_as_that_array),
        cmocka_unit_test(a_bad_number_is_named_and_changes_nothing),
        cmocka_unit_test(a_bad_number_is_found_in_a_run),
        cmocka_unit_test(decimals_stay_on_the_host_with_no_shape_or_words),
        cmocka_unit_test(digits_need_an_integer_result_and_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
