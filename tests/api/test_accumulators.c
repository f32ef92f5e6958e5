/* Accumulators that stay on a GPU. */
#include <math.h>

#include "api/calls.h"
#include "emulator/emu.h"

enum { MOST_ARRAYS = 1100, POOL_LENGTH = 40000 };

/* Uneven, misaligned and empty arrays, cut from pools of each type. */
typedef struct list {
    wf_device *device;
    wf_workspace *workspace;
    double *result; /* pinned */
    mirror pools[WF_TYPE_END];
    wf_array x[MOST_ARRAYS], y[MOST_ARRAYS];
} list;

static list *start_list(wf_device *device) {
    static list arrays;
    arrays.device = device;
    assert_ok(wf_workspace_create(device, &arrays.workspace));
    assert_ok(wf_alloc_pinned(device, sizeof(double), (void **)&arrays.result));
    for (wf_type type = 0; (type = wf_next_element_type(type));)
        arrays.pools[type] = random_mirror(device, POOL_LENGTH, type, WF_SAMPLE_NORMAL, type);
    return &arrays;
}

static void end_list(list *arrays) {
    for (wf_type type = 0; (type = wf_next_element_type(type));) free_mirror(&arrays->pools[type]);
    assert_ok(wf_free_pinned(arrays->device, arrays->result));
    wf_workspace_destroy(arrays->workspace);
}

static mirror cut(const mirror *pool, uint64_t count, wf_random *random) {
    mirror piece = *pool;
    const wf_type type = pool->view.type;
    const uint64_t first = wf_random_below(random, POOL_LENGTH - count);
    piece.view = wf_vector((const char *)pool->host + first * wf_type_size(type), count, type);
    return piece;
}

/* A type of 0 stands for any. */
static void choose_arrays(list *arrays, int count, wf_type type, bool is_dot, truth *known) {
    wf_random random = {(uint64_t)count + known->count};
    for (int i = 0; i < count; i++) {
        const uint64_t length = i % 7 == 3 ? 0 : wf_random_below(&random, i % 200 ? 70 : 20000);
        const mirror *pool =
            &arrays->pools[type ? type : some_element_type(wf_random_bits(&random))];
        const mirror x = cut(pool, length, &random);
        const mirror y = cut(type ? pool : &arrays->pools[WF_F32], length, &random);
        truth_add(known, &x.view, is_dot ? &y.view : NULL, NULL);
        arrays->x[i] = device_view(&x);
        arrays->y[i] = device_view(&y);
    }
}

static void assert_list_adds(list *arrays, uint32_t operations, int count, wf_type type) {
    const bool is_dot = operations == WF_KEEP(WF_DOT);
    const wf_array *y = is_dot ? arrays->y : NULL;
    wf_accumulator *accumulator = new_accumulator(operations, arrays->device);
    truth known;
    truth_init(&known);
    choose_arrays(arrays, count, type, is_dot, &known);
    assert_ok(wf_accumulator_add_async(accumulator, arrays->x, y, count, arrays->workspace, NULL));
    assert_accumulated(accumulator, &known);
    choose_arrays(arrays, count / 4, type, is_dot, &known);
    assert_ok(wf_accumulator_add_arrays(accumulator, arrays->x, y, count / 4, NULL));
    assert_accumulated(accumulator, &known);
    assert_ok(wf_workspace_check(arrays->workspace, NULL));
    truth_clear(&known);
    wf_accumulator_destroy(accumulator);
}

static void lists_of_any_length_and_types_add_up_in_order(void **state) {
    list *arrays = start_list(device_under_test(state));
    const uint32_t sets[] = {keep_unary(), WF_KEEP(WF_DOT), WF_KEEP(WF_NORM2), WF_KEEP(WF_SUM),
                             WF_KEEP(WF_ARGMIN)};
    const int counts[] = {0, 1, 9, 511, 512, 513, MOST_ARRAYS};
    size_t turn = 0;
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        for (wf_type type = 0; (type = wf_next_element_type(type));)
            assert_list_adds(arrays, sets[i], counts[turn++ % COUNT_OF(counts)], type);
        assert_list_adds(arrays, sets[i], 40, 0);
    }
    assert_list_adds(arrays, keep_unary(), 600, 0);
    end_list(arrays);
}

/* Every driver call but those that neither queue work, allocate nor wait. */
static uint64_t costly_calls(void) {
    return wf_emu_calls(NULL) - wf_emu_calls("context_current") - wf_emu_calls("context_push") -
           wf_emu_calls("pointer_attributes") - wf_emu_calls("occupancy");
}

static void a_norm_over_512_arrays_takes_one_launch_and_one_to_round(void **state) {
    list *arrays = start_list(device_under_test(state));
    wf_accumulator *accumulator = new_accumulator(WF_KEEP(WF_NORM2), arrays->device);
    assert_ok(wf_workspace_prepare(arrays->workspace, WF_NORM2, WF_BF16));
    truth known;
    truth_init(&known);
    choose_arrays(arrays, 512, WF_BF16, false, &known);
    for (int step = 0; step < 2; step++) {
        const uint64_t objects = wf_emu_live_objects(), waits = wf_emu_calls("stream_synchronize");
        assert_ok(wf_accumulator_reset(accumulator, NULL));
        const uint64_t calls = costly_calls(), launches = wf_emu_calls("launch");
        assert_ok(
            wf_accumulator_add_async(accumulator, arrays->x, NULL, 512, arrays->workspace, NULL));
        assert_int_equal(wf_emu_calls("launch"), launches + 1);
        assert_ok(wf_accumulator_result_async(accumulator, WF_NORM2, arrays->result, WF_F64,
                                              arrays->workspace, NULL));
        assert_int_equal(costly_calls(), calls + 2);
        assert_int_equal(wf_emu_calls("stream_synchronize"), waits);
        assert_int_equal(wf_emu_live_objects(), objects);
        assert_answer(wf_workspace_check(arrays->workspace, NULL), arrays->result, WF_F64, &known,
                      WF_NORM2, 0);
    }
    truth_clear(&known);
    wf_accumulator_destroy(accumulator);
    end_list(arrays);
}

static void the_first_error_stays_in_the_status_word_and_later_results_arrive(void **state) {
    list *arrays = start_list(device_under_test(state));
    wf_options options = options_for(arrays->device);
    assert_ok(wf_stream_create(arrays->device, &options.stream));
    wf_accumulator *accumulator = NULL;
    assert_ok(wf_accumulator_create(keep_unary(), &options, &accumulator));
    const wf_array x = device_view(&arrays->pools[WF_I32]);
    wf_workspace *workspace = arrays->workspace;
    double *result = arrays->result;
    *result = -1;
    assert_ok(
        wf_accumulator_result_async(accumulator, WF_MAX, result, WF_F64, workspace, &options));
    assert_ok(wf_accumulator_add_async(accumulator, &x, NULL, 1, workspace, &options));
    assert_ok(
        wf_accumulator_result_async(accumulator, WF_COUNT, result, WF_I8, workspace, &options));
    assert_ok(wf_stream_synchronize(arrays->device, options.stream));
    assert_true(*result == -1);
    assert_ok(
        wf_accumulator_result_async(accumulator, WF_COUNT, result, WF_F64, workspace, &options));
    assert_fails(wf_workspace_check(workspace, options.stream), WF_ERROR_EMPTY, NULL);
    assert_true(*result == POOL_LENGTH);
    assert_ok(wf_workspace_check(workspace, options.stream));
    wf_accumulator_destroy(accumulator);
    assert_ok(wf_stream_destroy(arrays->device, options.stream));
    end_list(arrays);
}

static void a_reset_forgets_values_positions_and_that_they_were_floating(void **state) {
    wf_accumulator *accumulator = new_accumulator(keep_unary(), device_under_test(state));
    const snapshot empty = take_snapshot(accumulator);
    const wf_options placed = {.size = sizeof placed, .placement = &(wf_placement){50, {1}}};
    assert_ok(wf_accumulator_add(accumulator, (float[]){1, NAN}, 2, WF_F32, &placed));
    assert_ok(wf_accumulator_reset(accumulator, NULL));
    assert_saves_as(accumulator, &empty);
    truth known;
    truth_init(&known);
    for (int8_t scalar = 0; scalar < 3; scalar++) {
        assert_ok(wf_accumulator_add(accumulator, &scalar, 1, WF_I8, NULL));
        truth_add_vector(&known, &scalar, 1, WF_I8);
    }
    assert_accumulated(accumulator, &known);
    assert_ok(wf_accumulator_merge(accumulator, accumulator, NULL));
    truth_add_vector(&known, (int8_t[]){0, 1, 2}, 3, WF_I8);
    assert_accumulated(accumulator, &known);
    truth_clear(&known);
    wf_accumulator_destroy(accumulator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_GPU(lists_of_any_length_and_types_add_up_in_order),
        ON_EMULATORS(a_norm_over_512_arrays_takes_one_launch_and_one_to_round),
        ON_EACH_GPU(the_first_error_stays_in_the_status_word_and_later_results_arrive),
        ON_EACH_KIND(a_reset_forgets_values_positions_and_that_they_were_floating),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
