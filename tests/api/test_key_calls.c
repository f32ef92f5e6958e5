/* What calls by key accept and refuse: shapes, bad keys, scratch, and results that don't exist. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/calls.h"
#include "emulator/emu.h"

static const double six[] = {1e100, 2, 1, -1e100, 3, 8};
static const int32_t six_keys[] = {0, 2, 0, 0, 2, 1};

static void the_groups_take_the_place_of_the_first_axis(void **state) {
    const wf_options options = options_for(device_under_test(state));
    int32_t cube[2][3][4];
    for (int i = 0; i < 24; i++) cube[i / 12][i / 4 % 3][i % 4] = 1 << i;
    /* The last axis runs backwards, and the keys are for axes 0 and 2. */
    const wf_array x = {&cube[0][0][3], WF_I32, 3, {2, 3, 4}, {12, 4, -1}};
    const uint8_t bits[] = {1, 0, 0, 0, 0, 0, 1, 1};
    const wf_array keys = wf_vector(bits, 8, WF_U8);
    int64_t sums[2][3], positions[2][3];
    const wf_statistic both[] = {{WF_SUM, WF_I64, sums, NULL},
                                 {WF_ARGMAX, WF_I64, positions, NULL}};
    assert_ok(
        wf_reduce_by_key_many(both, 2, &x, NULL, WF_AXIS(0) | WF_AXIS(2), &keys, 2, &options));
    for (int j = 0; j < 3; j++) {
        assert_int_equal(sums[0][j], 0xc007 << 4 * j);
        assert_int_equal(sums[1][j], 0x3008 << 4 * j);
        assert_true(positions[0][j] == 4 && positions[1][j] == 6);
    }
}

static void a_placement_gives_the_positions(void **state) {
    wf_options options = options_for(device_under_test(state));
    const wf_array x = wf_vector(six, 6, WF_F64), keys = wf_vector(six_keys, 6, WF_I32);
    options.placement = &(wf_placement){100, {7}};
    int64_t least[3];
    assert_ok(wf_reduce_by_key(WF_ARGMIN, &x, NULL, WF_AXIS(0), &keys, 3, least, WF_I64, &options));
    assert_memory_equal(least, ((int64_t[]){121, 135, 107}), sizeof least);
    const wf_array square = {six, WF_F64, 2, {2, 3}, {3, 1}};
    options.placement = &(wf_placement){0, {10, 1}};
    assert_fails(wf_reduce_by_key(WF_ARGMIN, &square, NULL, 3, &keys, 3, least, WF_I64, &options),
                 WF_ERROR_ARGUMENT, "evenly");
}

static void no_elements_leave_every_group_empty(void **state) {
    wf_options options = options_for(device_under_test(state));
    const wf_array x = {NULL, WF_F64, 2, {0, 40}, {40, 1}}, keys = wf_vector(NULL, 0, WF_I64);
    static double results[1000 * 40];
    assert_ok(
        wf_reduce_by_key(WF_MEAN, &x, NULL, WF_AXIS(0), &keys, 1000, results, WF_F64, &options));
    assert_true(isnan(results[0]) && isnan(results[COUNT_OF(results) - 1]));
    assert_ok(wf_reduce_by_key(WF_MIN, &x, NULL, WF_AXIS(0), &keys, 0, NULL, WF_F64, &options));
    assert_fails(
        wf_reduce_by_key(WF_MIN, &x, NULL, WF_AXIS(0), &keys, 2, results, WF_F64, &options),
        WF_ERROR_EMPTY, "min");
}

/* The shapes take each route of a GPU, or at least of the emulator. */
static const struct {
    uint64_t length, columns, groups;
} shapes[] = {{300, 1, 5}, {50, 1, 900}, {70000, 1, 9000}, {2000, 32, 700}};

static void the_first_bad_key_is_named_and_nothing_is_lost(void **state) {
    static const struct {
        wf_type type;
        uint64_t bits;
        const char *words;
    } bad[] = {{WF_I32, UINT32_MAX, "position 41 is -1,"},
               {WF_I16, 0x8000, "position 41 is -32768,"},
               {WF_U32, 9000, "position 41 is 9000,"},
               {WF_I64, UINT64_C(1) << 32, "position 41 is 4294967296,"},
               {WF_U64, UINT64_MAX, "position 41 is 18446744073709551615,"}};
    wf_options options = options_for(device_under_test(state));
    options.flags = WF_ADD_TO_RESULTS;
    static uint64_t keys[70000];
    static double sums[700 * 32];
    for (size_t turn = 0; turn < COUNT_OF(shapes) * COUNT_OF(bad); turn++) {
        const size_t s = turn % COUNT_OF(shapes), b = turn % COUNT_OF(bad);
        const uint64_t length = shapes[s].length, groups = shapes[s].groups;
        const wf_array x = {six + 1, WF_F64, 2, {length, shapes[s].columns}, {0, 0}};
        const wf_array list = wf_vector(keys, length, bad[b].type);
        for (uint64_t p = 0; p < length; p++)
            wf_sample_store_bits(keys, p, list.type,
                                 p == 41 || p + 1 == length ? bad[b].bits : p % 5);
        for (size_t i = 0; i < COUNT_OF(sums); i++) sums[i] = 0.5;
        assert_fails(wf_reduce_by_key(WF_SUM, &x, NULL, 1, &list, groups, sums, WF_F64, &options),
                     WF_ERROR_ARGUMENT, bad[b].words);
        for (size_t i = 0; i < COUNT_OF(sums); i++) assert_true(sums[i] == 0.5);
    }
}

static void integers_that_do_not_fit_are_errors(void **state) {
    wf_options options = options_for(device_under_test(state));
    static const int64_t huge = INT64_MAX / 2;
    static int32_t keys[70000];
    static int64_t sums[700 * 32];
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const uint64_t length = shapes[s].length, groups = shapes[s].groups;
        const wf_array x = {&huge, WF_I64, 2, {length, shapes[s].columns}, {0, 0}};
        const wf_array list = wf_vector(keys, length, WF_I32);
        options.if_empty = &huge;
        assert_fails(wf_reduce_by_key(WF_SUM, &x, NULL, 1, &list, groups, sums, WF_I64, &options),
                     WF_ERROR_OVERFLOW, "overflow");
        assert_fails(wf_reduce_by_key(WF_MAX, &x, NULL, 1, &list, groups, sums, WF_I32, &options),
                     WF_ERROR_OVERFLOW, "overflow");
        options.if_empty = NULL;
        assert_fails(wf_reduce_by_key(WF_MAX, &x, NULL, 1, &list, groups, sums, WF_I64, &options),
                     WF_ERROR_EMPTY, "max");
    }
}

static void an_old_integer_counts_before_the_sum_must_fit(void **state) {
    wf_options options = options_for(device_under_test(state));
    options.flags = WF_ADD_TO_RESULTS;
    const int64_t values[] = {INT64_MAX, INT64_MAX, -1};
    const wf_array x = wf_vector(values, 3, WF_I64), keys = wf_vector(six_keys + 2, 3, WF_I32);
    int64_t sums[] = {INT64_MIN, 7, INT64_MIN + 1};
    assert_ok(wf_reduce_by_key(WF_SUM, &x, NULL, 1, &keys, 3, sums, WF_I64, &options));
    assert_memory_equal(sums, ((int64_t[]){INT64_MAX - 1, 7, INT64_MIN}), sizeof sums);
    assert_fails(wf_reduce_by_key(WF_SUM, &x, NULL, 1, &keys, 3, sums, WF_I64, &options),
                 WF_ERROR_OVERFLOW, "overflow");
}

static void wrong_arguments_are_named(void **state) {
    (void)state;
    const wf_array x = wf_vector(six, 6, WF_F64), keys = wf_vector(six_keys, 6, WF_I32);
    const wf_array floats = x, few = wf_vector(six_keys, 5, WF_I32);
    const wf_array square = {six_keys, WF_I32, 2, {2, 3}, {3, 1}};
    const struct {
        const wf_array *keys;
        uint32_t axes;
        uint64_t groups;
        const char *words;
    } wrong[] = {{NULL, 1, 3, "NULL"},       {&floats, 1, 3, "not f64"},
                 {&few, 1, 3, "5 keys"},     {&square, 1, 3, "rank 2"},
                 {&keys, 0, 3, "one axis"},  {&keys, 2, 3, "no axis 1"},
                 {&keys, 1, 0, "no groups"}, {&keys, 1, UINT64_MAX, "address space"}};
    double sums[3];
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(wf_reduce_by_key(WF_SUM, &x, NULL, wrong[i].axes, wrong[i].keys,
                                      wrong[i].groups, sums, WF_F64, NULL),
                     WF_ERROR_ARGUMENT, wrong[i].words);
    const wf_options adding = {.size = sizeof adding, .flags = WF_ADD_TO_RESULTS};
    assert_fails(wf_reduce_by_key(WF_MEAN, &x, NULL, 1, &keys, 3, sums, WF_F64, &adding),
                 WF_ERROR_ARGUMENT, "a sum alone");
    assert_fails(wf_reduce(WF_SUM, &x, NULL, sums, WF_F64, &adding), WF_ERROR_ARGUMENT, "by key");
}

/* ---- Scratch and queued calls ---------------------------------------------------------------- */

static void a_sums_scratch_is_within_the_input_and_64_bytes_a_group(void **state) {
    static const uint64_t counts[] = {0, 1, 100, 5000, 100000, 16000000, 1 << 28};
    static const uint64_t widths[] = {1, 3, 16, 17, 128, 5000};
    const wf_options options = options_for(device_under_test(state));
    const wf_statistic sum = {WF_SUM, WF_F32, NULL, NULL};
    for (wf_type type = WF_I8; type <= WF_F64; type++)
        for (size_t turn = 0; turn < COUNT_OF(counts) * COUNT_OF(counts) * COUNT_OF(widths);
             turn++) {
            const uint64_t length = counts[turn % 7], groups = counts[turn / 7 % 7] + 1;
            const uint64_t width = widths[turn / 49];
            const wf_array x = {six, type, 2, {length, width}, {(int64_t)width, 1}};
            const wf_array keys = wf_vector(six_keys, length, WF_I32);
            uint64_t least, best;
            const wf_status status =
                wf_scratch_by_key(&sum, 1, &x, NULL, 1, &keys, groups, &options, &least, &best);
            if (groups * width > 4000000000) {
                assert_fails(status, WF_ERROR_ARGUMENT, "up to 4000000000 results");
                continue;
            }
            assert_ok(status);
            assert_in_range(least, 0, 64 * groups * width);
            assert_in_range(best, least,
                            length * (width * wf_type_size(type) + 4) + 64 * groups * width);
        }
}

static void all_statistics_need_at_most_200_bytes_a_group(void **state) {
    enum { GROUPS = 1000000 };
    const wf_options options = options_for(device_under_test(state));
    const wf_statistic both[] = {{WF_VAR, WF_F64, NULL, NULL}, {WF_ARGMIN, WF_I64, NULL, NULL}};
    for (wf_type type = WF_I8; type <= WF_F64; type++)
        for (int64_t stride = 1; stride <= 2; stride++) {
            const wf_array x = {six, type, 1, {UINT64_C(1) << 36}, {stride}};
            const wf_array keys = wf_vector(six_keys, x.shape[0], WF_I32);
            uint64_t least;
            assert_ok(
                wf_scratch_by_key(both, 2, &x, NULL, 1, &keys, GROUPS, &options, &least, NULL));
            assert_in_range(least, 1, 200 * GROUPS);
        }
}

typedef struct queued {
    wf_device *device;
    wf_workspace *workspace;
    wf_options options;
    wf_array x, keys;
    uint64_t groups;
    double *sums; /* pinned, as the keys and the one element are */
    int32_t *key_values;
} queued;

/* Every element is 1, and the keys go round the first five groups. */
static queued prepare(wf_device *device, size_t shape) {
    const uint64_t length = shapes[shape].length, columns = shapes[shape].columns;
    queued it = {device, .options = options_for(device), .groups = shapes[shape].groups};
    const uint64_t outputs = it.groups * columns;
    assert_ok(wf_workspace_create(device, &it.workspace));
    assert_ok(wf_stream_create(device, &it.options.stream));
    assert_ok(wf_alloc_pinned(device, 8 * (outputs + 1) + 4 * length, (void **)&it.sums));
    it.sums[outputs] = 1;
    it.key_values = (int32_t *)(it.sums + outputs + 1);
    for (uint64_t p = 0; p < length; p++) it.key_values[p] = (int32_t)(p % 5);
    it.x = (wf_array){it.sums + outputs, WF_F64, 2, {length, columns}, {0, 0}};
    it.keys = wf_vector(it.key_values, length, WF_I32);
    assert_ok(wf_scratch_by_key(&(wf_statistic){WF_SUM, WF_F64, NULL, NULL}, 1, &it.x, NULL, 1,
                                &it.keys, it.groups, &it.options, NULL, &it.options.scratch_bytes));
    assert_ok(wf_alloc(device, it.options.scratch_bytes, &it.options.scratch));
    return it;
}

static wf_status queue(const queued *it) {
    return wf_reduce_by_key_async(WF_SUM, &it->x, NULL, 1, &it->keys, it->groups, it->sums, WF_F64,
                                  it->workspace, &it->options);
}

static void assert_works(const queued *it) {
    it->sums[0] = -1;
    assert_ok(queue(it));
    assert_ok(wf_workspace_check(it->workspace, it->options.stream));
    assert_true(5 * it->sums[0] == (double)it->keys.shape[0]);
}

static void release(const queued *it) {
    wf_workspace_destroy(it->workspace);
    assert_ok(wf_stream_destroy(it->device, it->options.stream));
    assert_ok(wf_free_pinned(it->device, it->sums));
    assert_ok(wf_free(it->device, it->options.scratch));
}

static void a_queued_bad_key_is_named_and_leaves_the_workspace_sound(void **state) {
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const queued it = prepare(device_under_test(state), s);
        it.key_values[45] = INT32_MAX;
        it.sums[0] = -1;
        assert_ok(queue(&it));
        assert_fails(wf_workspace_check(it.workspace, it.options.stream), WF_ERROR_ARGUMENT,
                     "position 45 is 2147483647");
        assert_true(it.sums[0] == -1);
        it.key_values[45] = 0;
        assert_works(&it);
        release(&it);
    }
}

static void too_little_scratch_is_refused(void **state) {
    const queued it = prepare(device_under_test(state), 2);
    queued starved = it;
    starved.options.scratch_bytes = 100;
    assert_fails(queue(&starved), WF_ERROR_ARGUMENT, "needs at least");
    starved.options.scratch = (char *)it.options.scratch + 4;
    starved.options.scratch_bytes = it.options.scratch_bytes - 4;
    assert_fails(queue(&starved), WF_ERROR_ARGUMENT, "aligned");
    release(&it);
}

static void a_graph_can_capture_it_and_any_driver_call_may_fail(void **state) {
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const queued it = prepare(device_under_test(state), s);
        const uint64_t loads = wf_emu_calls("module_load"), allocations = wf_emu_calls("alloc");
        wf_emu_begin_capture(it.options.stream);
        assert_ok(queue(&it));
        assert_true(wf_emu_end_capture());
        assert_int_equal(wf_emu_calls("module_load"), loads);
        assert_int_equal(wf_emu_calls("alloc"), allocations);
        wf_status status = WF_ERROR_DEVICE;
        for (uint64_t failing = 1; status; failing++) {
            wf_emu_fail_call(failing, CU_UNKNOWN);
            const uint64_t launches = wf_emu_calls("launch");
            status = queue(&it);
            wf_emu_fail_call(0, CU_OK);
            if (wf_emu_calls("launch") != launches) assert_works(&it);
        }
        release(&it);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(the_groups_take_the_place_of_the_first_axis),
        ON_EACH_KIND(a_placement_gives_the_positions),
        ON_EACH_KIND(no_elements_leave_every_group_empty),
        ON_EACH_KIND(the_first_bad_key_is_named_and_nothing_is_lost),
        ON_EACH_KIND(integers_that_do_not_fit_are_errors),
        ON_EACH_KIND(an_old_integer_counts_before_the_sum_must_fit),
        cmocka_unit_test(wrong_arguments_are_named),
        ON_GPUS(a_sums_scratch_is_within_the_input_and_64_bytes_a_group),
        ON_GPUS(all_statistics_need_at_most_200_bytes_a_group),
        ON_EACH_GPU(a_queued_bad_key_is_named_and_leaves_the_workspace_sound),
        ON_DEVICE(too_little_scratch_is_refused, "emu"),
        ON_DEVICE(a_graph_can_capture_it_and_any_driver_call_may_fail, "emu"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
