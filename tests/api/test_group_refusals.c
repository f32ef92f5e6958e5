/* Wrong axes, offsets and uses of a shaped accumulator, and the limits of one. */
#include <stdlib.h>

#include "api/calls.h"

static const float values[6] = {1, 2, 3, 4, 5, 6};
static const wf_array matrix = {values, WF_F32, 2, {2, 3}, {3, 1}};
static const wf_array vector = {values, WF_F32, 1, {6}, {1}};

#define assert_wrong(call, words) assert_fails(call, WF_ERROR_ARGUMENT, words)

static wf_accumulator *new_row(uint32_t operations, uint64_t length) {
    wf_accumulator *made = NULL;
    assert_ok(wf_accumulator_create_shaped(operations, 1, &length, NULL, &made));
    return made;
}

static void wrong_axes_and_results_are_refused(void **state) {
    (void)state;
    double sums[4];
    assert_wrong(wf_reduce_axes(WF_SUM, &matrix, NULL, WF_AXIS(2), sums, WF_F64, NULL),
                 "no axis 2");
    assert_wrong(wf_reduce_axes(WF_SUM, &matrix, NULL, WF_AXIS(31), sums, WF_F64, NULL), "axis 31");
    assert_wrong(wf_reduce_axes(WF_SUM, NULL, NULL, 0, sums, WF_F64, NULL), "NULL");
    assert_wrong(wf_reduce_axes(WF_DOT, &matrix, NULL, 1, sums, WF_F64, NULL), "second array");
    assert_wrong(wf_reduce_axes(WF_SUM, &matrix, NULL, 1, NULL, WF_F64, NULL), "NULL");
    assert_wrong(wf_reduce_axes(WF_SUM, &matrix, NULL, 1, (char *)sums + 1, WF_F64, NULL),
                 "aligned");
    assert_wrong(wf_reduce_axes(WF_SUM, &matrix, NULL, 1, sums, WF_I64, NULL), "floating data");
    const wf_array hollow = {NULL, WF_F32, 3, {0, UINT64_C(1) << 40, UINT64_C(1) << 40}, {0}};
    assert_wrong(wf_reduce_axes(WF_SUM, &hollow, NULL, 1, sums, WF_F64, NULL), "address space");
    assert_ok(wf_reduce_axes(WF_MIN, &hollow, NULL, WF_AXIS(1), NULL, WF_F64, NULL));
}

static wf_status sum_segments(const wf_array *x, const wf_array *offsets) {
    double sums[3];
    return wf_reduce_segments(WF_SUM, x, NULL, offsets, sums, WF_F64, NULL);
}

static void offsets_of_a_wrong_form_are_refused(void **state) {
    (void)state;
    const int32_t ends[4] = {0};
    assert_wrong(sum_segments(&vector, NULL), "NULL");
    assert_wrong(sum_segments(&matrix, &(wf_array){ends, WF_I32, 1, {2}, {1}}), "rank 2");
    assert_wrong(sum_segments(&vector, &(wf_array){ends, WF_I16, 1, {2}, {1}}), "not i16");
    assert_wrong(sum_segments(&vector, &(wf_array){ends, WF_I32, 1, {0}, {1}}), "n + 1");
    assert_wrong(sum_segments(&vector, &(wf_array){ends, WF_I32, 1, {2}, {2}}), "consecutive");
    assert_wrong(sum_segments(&vector, &(wf_array){ends, WF_I32, 2, {2, 2}, {2, 1}}), "vector");
}

static void check_bad_offsets(const mirror *x, const mirror *offsets, wf_workspace *workspace) {
    const wf_array data = device_view(x), resident = device_view(offsets);
    assert_wrong(sum_segments(&data, &offsets->view), "offsets[");
    assert_wrong(sum_segments(&data, &resident), "offsets");
    assert_wrong(sum_segments(&x->view, &resident), "offsets[");
    wf_accumulator *sums = new_row(WF_KEEP(WF_SUM), 3);
    const snapshot before = take_snapshot(sums);
    assert_wrong(wf_accumulator_add_segments(sums, &data, NULL, &resident, NULL), "offsets[");
    assert_saves_as(sums, &before);
    wf_accumulator_destroy(sums);
    if (!workspace) return;
    void *results = upload(x->device, (double[3]){0}, 3 * sizeof(double));
    assert_wrong(wf_reduce_segments_async(WF_SUM, &data, NULL, &offsets->view, results, WF_F64,
                                          workspace, NULL),
                 "pageable");
    assert_ok(
        wf_reduce_segments_async(WF_SUM, &data, NULL, &resident, results, WF_F64, workspace, NULL));
    assert_wrong(wf_workspace_check(workspace, NULL), "offsets");
    assert_ok(wf_workspace_check(workspace, NULL));
    free_upload(x->device, results);
}

static void offsets_that_fall_or_leave_the_data_are_refused(void **state) {
    wf_device *device = device_under_test(state);
    wf_workspace *workspace = NULL;
    if (count_ways(device) == WAYS) assert_ok(wf_workspace_create(device, &workspace));
    const int64_t cases[][4] = {
        {0, 4, 3, 6}, {0, 1, 2, 7}, {-1, 1, 2, 3}, {0, INT32_MAX, 5, 6}, {7, 7, 7, 7}};
    const wf_type types[] = {WF_I32, WF_U32, WF_I64, WF_U64};
    mirror x = mirror_of(device, values, 6, WF_F32);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t t = 0; t < COUNT_OF(types); t++) {
            uint64_t ends[4];
            for (int k = 0; k < 4; k++) wf_sample_store_bits(ends, k, types[t], cases[i][k]);
            mirror offsets = mirror_of(device, ends, 4, types[t]);
            check_bad_offsets(&x, &offsets, workspace);
            free_mirror(&offsets);
        }
    const wf_array data = device_view(&x);
    assert_ok(sum_segments(&data, &(wf_array){(int32_t[]){0, 0, 6, 6}, WF_I32, 1, {4}, {1}}));
    free_mirror(&x);
    wf_workspace_destroy(workspace);
}

static void a_shape_is_checked_and_told(void **state) {
    const wf_options options = options_for(device_under_test(state));
    wf_accumulator *made = NULL;
    const uint64_t huge[] = {UINT64_C(1) << 32, UINT64_C(1) << 32}, extents[9] = {2, 3};
    const uint32_t sum = WF_KEEP(WF_SUM);
    assert_wrong(wf_accumulator_create_shaped(sum, 9, extents, &options, &made), "rank 9");
    assert_wrong(wf_accumulator_create_shaped(sum, 1, NULL, &options, &made), "NULL");
    assert_wrong(wf_accumulator_create_shaped(sum, 2, huge, &options, &made), "address space");
    assert_wrong(wf_accumulator_create_shaped(0, 2, extents, &options, &made), "operations");
    assert_wrong(wf_accumulator_create_shaped(sum, 2, extents, &options, NULL), "NULL");
    assert_ok(wf_accumulator_create_shaped(sum, 2, extents, &options, &made));
    uint64_t told[3] = {0};
    assert_int_equal(wf_accumulator_shape(made, told), 2);
    assert_memory_equal(told, extents, sizeof told);
    assert_int_equal(wf_accumulator_shape(made, NULL), 2);
    assert_int_equal(wf_accumulator_word_count(made), 6 * 74);
    wf_accumulator_destroy(made);
}

static void a_refused_call_leaves_a_shaped_accumulator_as_it_was(void **state) {
    (void)state;
    wf_accumulator *sums = new_row(WF_KEEP(WF_SUM), 3), *shorter = new_row(WF_KEEP(WF_SUM), 2);
    wf_accumulator *more = new_row(WF_KEEP_STATS, 3), *counts = new_row(WF_KEEP(WF_COUNT), 3);
    wf_accumulator *plain = new_accumulator(WF_KEEP(WF_SUM), NULL);
    const wf_array ends = {(int32_t[]){0, 1, 2, 5}, WF_I32, 1, {4}, {1}};
    assert_ok(wf_accumulator_add_axes(sums, &matrix, NULL, WF_AXIS(0), NULL));
    assert_ok(wf_accumulator_add_segments(more, &vector, NULL, &ends, NULL));
    const snapshot before = take_snapshot(sums);

    assert_wrong(wf_accumulator_add(sums, values, 6, WF_F32, NULL), "wf_accumulator_add_axes");
    assert_wrong(wf_accumulator_add_axes(sums, &matrix, NULL, WF_AXIS(1), NULL),
                 "(3), and the groups (2)");
    assert_wrong(wf_accumulator_add_axes(sums, &matrix, NULL, 0, NULL), "the groups (2, 3)");
    assert_wrong(wf_accumulator_add_segments(plain, &vector, NULL, &ends, NULL), "has (), and");
    assert_wrong(wf_accumulator_merge(sums, shorter, NULL), "(3), and the other (2)");
    assert_wrong(wf_accumulator_append(sums, plain, NULL), "the other ()");
    assert_wrong(wf_accumulator_merge(plain, sums, NULL), "shapes differ");
    assert_wrong(wf_accumulator_merge(sums, counts, NULL), "does not keep sum");
    assert_wrong(wf_accumulator_subtract(sums, more, NULL), "output 2: can't subtract");
    assert_wrong(wf_accumulator_subtract(more, more, NULL), "minimum or maximum");
    assert_wrong(wf_accumulator_result(sums, WF_SUM, NULL, WF_F64, NULL), "NULL");

    int64_t words[3 * 74];
    assert_wrong(wf_accumulator_export(sums, words, 74, NULL), "222 words");
    assert_wrong(wf_accumulator_export(more, words, 0, NULL), "minimum or maximum");
    assert_ok(wf_accumulator_export(sums, words, COUNT_OF(words), NULL));
    words[74] = -1;
    assert_wrong(wf_accumulator_import(sums, words, COUNT_OF(words), NULL), "output 1: the words");

    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(open_or_skip("emu"), &workspace));
    assert_wrong(wf_accumulator_add_async(sums, &vector, NULL, 1, workspace, NULL), "output shape");
    assert_wrong(wf_accumulator_result_async(sums, WF_SUM, words, WF_F64, workspace, NULL),
                 "output shape");
    wf_workspace_destroy(workspace);

    assert_saves_as(sums, &before);
    wf_accumulator *all[] = {sums, shorter, more, counts, plain};
    for (size_t i = 0; i < COUNT_OF(all); i++) wf_accumulator_destroy(all[i]);
}

static void counts_and_indices_stop_short_of_2_to_the_63(void **state) {
    (void)state;
    wf_accumulator *peaks = new_row(WF_KEEP(WF_ARGMAX), 3), *counts = new_row(WF_KEEP(WF_COUNT), 3);
    const wf_placement last = {.origin = INT64_MAX - 2, .strides = {1}};
    const wf_options placed = {.size = sizeof placed, .placement = &last};
    assert_ok(wf_accumulator_add_axes(peaks, &matrix, NULL, WF_AXIS(0), &placed));
    const snapshot before = take_snapshot(peaks);
    assert_fails(wf_accumulator_add_axes(peaks, &matrix, NULL, WF_AXIS(0), NULL), WF_ERROR_OVERFLOW,
                 "2^63");
    assert_saves_as(peaks, &before);

    for (int bit = 0; bit < 62; bit++) {
        assert_ok(wf_accumulator_merge(counts, counts, NULL));
        assert_ok(wf_accumulator_add_axes(counts, &matrix, NULL, WF_AXIS(0), NULL));
    }
    assert_fails(wf_accumulator_add_axes(counts, &matrix, NULL, WF_AXIS(0), NULL),
                 WF_ERROR_OVERFLOW, "2^63");
    assert_fails(wf_accumulator_merge(counts, counts, NULL), WF_ERROR_OVERFLOW, "output 0");
    int64_t totals[3];
    assert_ok(wf_accumulator_result(counts, WF_COUNT, totals, WF_I64, NULL));
    assert_int_equal(totals[2], INT64_MAX - 1);
    wf_accumulator_destroy(peaks);
    wf_accumulator_destroy(counts);
}

static void of_many_outputs_the_first_without_a_result_is_named(void **state) {
    (void)state;
    enum { OUTPUTS = 20000, FIRST_EMPTY = 7167 };
    static uint8_t used[OUTPUTS], results[OUTPUTS];
    for (int i = 0; i < FIRST_EMPTY; i++) used[i] = 1;
    const wf_array x = wf_vector(used, OUTPUTS, WF_U8);
    const wf_options options = {.size = sizeof options, .threads = 4, .mask = &x};
    wf_accumulator *least = new_row(WF_KEEP(WF_MIN), OUTPUTS);
    assert_ok(wf_accumulator_add_axes(least, &x, NULL, 0, &options));
    assert_fails(wf_accumulator_result(least, WF_MIN, results, WF_U8, &options), WF_ERROR_EMPTY,
                 "output 7167: there is no min");
    assert_int_equal(results[0], 0);
    wf_accumulator_destroy(least);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_axes_and_results_are_refused),
        cmocka_unit_test(offsets_of_a_wrong_form_are_refused),
        ON_EACH_KIND(offsets_that_fall_or_leave_the_data_are_refused),
        ON_EACH_KIND(a_shape_is_checked_and_told),
        cmocka_unit_test(a_refused_call_leaves_a_shaped_accumulator_as_it_was),
        cmocka_unit_test(counts_and_indices_stop_short_of_2_to_the_63),
        cmocka_unit_test(of_many_outputs_the_first_without_a_result_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
