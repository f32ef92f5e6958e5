/* Wrong views, operations and uses of accumulators: each names its cause and changes nothing. */
#include "api/calls.h"

static const wf_status wrong = WF_ERROR_ARGUMENT;
static const int32_t values[] = {1, 2, 3, 4, 5, 6};

static void assert_refused(wf_op op, const wf_array *x, const wf_array *y, wf_type result_type,
                           const wf_options *options, const char *words) {
    oracle_result result = {{77}};
    assert_fails(wf_reduce(op, x, y, &result, result_type, options), wrong, words);
    assert_int_equal(result.word[0], 77);
}

static void wrong_operations_operands_and_result_types_are_refused(void **state) {
    mirror array = mirror_of(device_under_test(state), values, 6, WF_I32);
    const wf_array x = device_view(&array), floats = wf_vector(x.data, 6, WF_F32);
    assert_refused(0, &x, NULL, WF_F64, NULL, "operation");
    assert_refused(WF_OP_END, &x, NULL, WF_F64, NULL, "operation");
    assert_refused(WF_SUM, NULL, NULL, WF_F64, NULL, "NULL");
    assert_refused(WF_DOT, &x, NULL, WF_F64, NULL, "y");
    assert_refused(WF_SUM, &x, &x, WF_F64, NULL, "y");
    assert_refused(WF_DOT, &x, &(wf_array){x.data, WF_I32, 1, {5}, {1}}, WF_F64, NULL, "shape");
    assert_refused(WF_DOT, &x, &(wf_array){x.data, WF_I32, 2, {6, 1}, {1}}, WF_F64, NULL, "shape");
    assert_refused(WF_DOT, &x, &floats, WF_I64, NULL, "integer");
    assert_refused(WF_MAX, &floats, NULL, WF_I64, NULL, "integer");
    const wf_op fractional[] = {WF_MEAN, WF_VAR, WF_STD, WF_NORM2};
    for (size_t i = 0; i < COUNT_OF(fractional); i++)
        assert_refused(fractional[i], &x, NULL, WF_I256, NULL, "integer");
    assert_refused(WF_SUM, &x, NULL, WF_F64, &(wf_options){.size = sizeof(wf_options), .flags = 2},
                   "flag");
    free_mirror(&array);
}

static void views_and_placements_that_overflow_are_refused(void **state) {
    mirror array = mirror_of(device_under_test(state), values, 6, WF_I32);
    const uint64_t big = UINT64_C(1) << 32;
    const wf_array views[] = {{array.data, WF_I32, WF_MAX_RANK + 1, {1}, {1}},
                              {array.data, WF_I32, 2, {big, big}, {0, 0}},
                              {array.data, WF_I32, 2, {big, big / 2}, {0, 0}},
                              {array.data, WF_I32, 1, {2}, {INT64_MAX}},
                              {array.data, WF_I32, 1, {2}, {INT64_MIN}},
                              {array.data, WF_I32, 1, {2}, {-(INT64_C(1) << 58)}},
                              {NULL, WF_I32, 0, {0}, {0}}};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        assert_refused(WF_MAX, &views[i], NULL, WF_F64, NULL, NULL);
    const wf_array x = device_view(&array);
    const wf_placement placements[] = {{UINT64_MAX - 3, {1}}, {0, {UINT64_MAX / 2}}};
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        const wf_options options = {.size = sizeof options, .placement = &placements[i]};
        uint64_t index = 77;
        assert_fails(wf_reduce(WF_ARGMAX, &x, NULL, &index, WF_U64, &options), WF_ERROR_OVERFLOW,
                     "indices");
        assert_int_equal(index, 77);
    }
    free_mirror(&array);
}

static void a_view_that_leaves_its_allocation_is_refused(void **state) {
    mirror array = mirror_of(device_under_test(state), values, 6, WF_I32);
    const wf_array x = {array.data, WF_I32, 1, {3}, {1}};
    const wf_array outside[] = {{array.data, WF_I32, 1, {3}, {3}},
                                {array.data, WF_I32, 1, {3}, {-1}}};
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        assert_refused(WF_MIN, &outside[i], NULL, WF_F64, NULL, "allocation");
        assert_refused(WF_DOT, &x, &outside[i], WF_F64, NULL, "allocation");
    }
    free_mirror(&array);
}

static void a_refused_call_leaves_an_accumulator_as_it_was(void **state) {
    mirror array = mirror_of(device_under_test(state), values, 6, WF_I32);
    wf_accumulator *sums = new_accumulator(WF_KEEP(WF_VAR), array.device);
    wf_accumulator *all = new_accumulator(WF_KEEP_STATS, array.device);
    const wf_array good = wf_vector(array.data, 6, WF_F32), goods[] = {good, good};
    assert_ok(wf_accumulator_add(sums, array.data, 2, WF_I32, NULL));
    assert_ok(wf_accumulator_add(all, array.data, 6, WF_I32, NULL));
    const snapshot before = take_snapshot(sums), all_before = take_snapshot(all);

    const wf_options placed = {.size = sizeof placed, .placement = &(wf_placement){0, {1}}};
    const wf_array last_is_bad[] = {good, wf_vector(NULL, 1, WF_F32)};
    int64_t words[209] = {-1};
    assert_fails(wf_accumulator_add_arrays(sums, last_is_bad, NULL, 2, NULL), wrong, "NULL");
    assert_fails(wf_accumulator_add_arrays(sums, NULL, NULL, 1, NULL), wrong, "NULL");
    assert_fails(wf_accumulator_add_arrays(sums, &good, &good, 1, NULL), wrong, "y");
    assert_fails(wf_accumulator_add_arrays(all, goods, NULL, 2, &placed), wrong, "placement");
    assert_fails(wf_accumulator_result(sums, WF_MIN, words, WF_F64, NULL), wrong, "keep");
    assert_fails(wf_accumulator_merge(all, sums, NULL), wrong, "keep");
    assert_fails(wf_accumulator_merge(sums, NULL, NULL), wrong, "NULL");
    assert_fails(wf_accumulator_subtract(sums, all, NULL), wrong, "never added");
    assert_fails(wf_accumulator_subtract(all, all, NULL), wrong, "minimum");
    assert_fails(wf_accumulator_export(all, words, 209, NULL), wrong, "minimum");
    assert_fails(wf_accumulator_import(sums, words, 208, NULL), wrong, "209");
    assert_fails(wf_accumulator_import(sums, words, 209, NULL), wrong, "negative count");
    assert_saves_as(sums, &before);
    assert_saves_as(all, &all_before);

    wf_accumulator *loaded = NULL;
    const wf_options home = options_for(array.device);
    assert_fails(wf_accumulator_load(before.bytes, before.size - 1, &home, &loaded),
                 WF_ERROR_FORMAT, "cut short");
    assert_null(loaded);
    wf_accumulator_destroy(all);
    wf_accumulator_destroy(sums);
    free_mirror(&array);
}

/* A full count or a last position can only come from merging, or from a file. */
static void adding_to_a_full_accumulator_is_an_overflow(void **state) {
    wf_accumulator *full = new_accumulator(WF_KEEP_STATS, device_under_test(state));
    for (int bit = 0; bit < 63; bit++) {
        assert_ok(wf_accumulator_merge(full, full, NULL));
        assert_ok(wf_accumulator_add(full, values, 1, WF_I32, NULL));
    }
    const snapshot before = take_snapshot(full);
    assert_fails(wf_accumulator_add(full, values, 1, WF_I32, NULL), WF_ERROR_OVERFLOW, NULL);
    assert_saves_as(full, &before);
    wf_accumulator_destroy(full);
}

static void asynchronous_calls_need_everything_on_the_workspaces_device(void **state) {
    mirror array = mirror_of(device_under_test(state), values, 6, WF_I32);
    const wf_array x = device_view(&array);
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(array.device, &workspace));
    wf_device *homes[] = {NULL, open_or_skip("emu:t4")};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        wf_accumulator *far = new_accumulator(WF_KEEP_STATS, homes[i]);
        assert_fails(wf_accumulator_add_async(far, &x, NULL, 1, workspace, NULL), wrong,
                     "accumulator");
        assert_fails(wf_accumulator_result_async(far, WF_SUM, array.data, WF_F64, workspace, NULL),
                     wrong, "accumulator");
        wf_accumulator_destroy(far);
    }
    wf_accumulator *near = new_accumulator(WF_KEEP_STATS, array.device);
    const snapshot empty = take_snapshot(near);
    const wf_array last_is_on_host[] = {x, array.view};
    assert_fails(wf_accumulator_add_async(near, last_is_on_host, NULL, 2, workspace, NULL), wrong,
                 NULL);
    assert_fails(wf_accumulator_add_async(near, &x, NULL, 1, NULL, NULL), wrong, "NULL");
    assert_fails(wf_accumulator_result_async(near, WF_SUM, array.host, WF_F64, workspace, NULL),
                 wrong, "result");
    assert_fails(wf_reduce_async(WF_DOT, &x, &array.view, array.data, WF_F64, workspace, NULL),
                 wrong, NULL);
    assert_saves_as(near, &empty);
    wf_accumulator_destroy(near);
    wf_workspace_destroy(workspace);
    free_mirror(&array);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(wrong_operations_operands_and_result_types_are_refused),
        ON_EACH_KIND(views_and_placements_that_overflow_are_refused),
        ON_EACH_GPU(a_view_that_leaves_its_allocation_is_refused),
        ON_EACH_KIND(a_refused_call_leaves_an_accumulator_as_it_was),
        ON_EACH_KIND(adding_to_a_full_accumulator_is_an_overflow),
        ON_EACH_GPU(asynchronous_calls_need_everything_on_the_workspaces_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
