/* Callers that were compiled for another release, whose structs are shorter or longer than ours. */
#include <string.h>

#include "support/test.h"
#include "warpfold_ladder.h"

/* Each struct's size in the first release that had it. Never update them. */
enum {
    DEVICE_INFO = 520,
    COMPILE_OPTIONS = 48,
    LAUNCH = 40,
    OPTIONS = 72,
    RUNG_INFO = 40,
    RUNG_RESULT = 104,
    LADDER_OPTIONS = 80,
    TYPE_INFO = 44,
    OP_INFO = 132
};

/* The bytes past the end of an old struct: if they were read, they would be set fields. */
enum { BEYOND = 0xff, STORAGE_BYTES = 1024 };

typedef struct storage {
    _Alignas(uint64_t) unsigned char bytes[STORAGE_BYTES];
} storage;

/* `whole`, or else zeros, as a caller with a struct of that size has it. */
static void *cut(storage *into, const void *whole, uint32_t size) {
    memset(into->bytes, BEYOND, sizeof into->bytes);
    memset(into->bytes, 0, size);
    if (whole) memcpy(into->bytes, whole, size);
    memcpy(into->bytes, &size, sizeof size);
    return into->bytes;
}

static void the_first_releases_structs_are_filled_to_their_end_only(void **state) {
    (void)state;
    storage memory;
    wf_device_info *device = cut(&memory, NULL, DEVICE_INFO);
    assert_ok(wf_device_describe(0, device));
    assert_string_equal(device->id, "cpu");
    assert_int_equal(memory.bytes[DEVICE_INFO], BEYOND);

    wf_rung_info *rung = cut(&memory, NULL, RUNG_INFO);
    assert_ok(wf_ladder_describe(WF_RUNG_CHUNKS, rung));
    assert_string_equal(rung->name, "chunks");
    assert_int_equal(memory.bytes[RUNG_INFO], BEYOND);

    wf_type_info *type = cut(&memory, NULL, TYPE_INFO);
    assert_ok(wf_type_describe(WF_F32, type));
    assert_string_equal(type->name, "f32");
    assert_int_equal(memory.bytes[TYPE_INFO], BEYOND);

    wf_op_info *op = cut(&memory, NULL, OP_INFO);
    assert_ok(wf_op_describe(WF_DOT, op));
    assert_string_equal(op->name, "dot");
    assert_int_equal(memory.bytes[OP_INFO], BEYOND);
}

static void a_later_releases_fields_are_zeroed(void **state) {
    (void)state;
    struct {
        wf_rung_info info;
        uint64_t newer;
    } later = {.info.size = sizeof later, .newer = UINT64_MAX};
    assert_ok(wf_ladder_describe(WF_RUNG_CHUNKS, &later.info));
    assert_int_equal(later.info.size, sizeof later);
    assert_int_equal(later.newer, 0);
}

static void the_first_releases_options_are_read_to_their_end_only(void **state) {
    (void)state;
    storage memory;
    const int32_t values[] = {1, 2, 3};
    int64_t sum = 0;
    assert_ok(wf_sum(values, 3, WF_I32, &sum, WF_I64, cut(&memory, NULL, OPTIONS)));
    assert_int_equal(sum, 6);

    wf_device *emulator = open_or_skip("emu");
    wf_module *module;
    wf_kernel *kernel;
    const wf_launch launch = {.grid = {1}, .block = {1}};
    assert_ok(wf_module_compile(emulator, "__global__ void idle() {}",
                                cut(&memory, NULL, COMPILE_OPTIONS), &module));
    assert_ok(wf_module_kernel(module, "idle", &kernel));
    assert_ok(wf_kernel_launch(kernel, cut(&memory, &launch, LAUNCH), NULL));
    assert_ok(wf_stream_synchronize(emulator, NULL));
    wf_module_destroy(module);
}

/* The first release's wf_options end where if_empty starts. */
static void the_first_releases_options_have_no_value_for_empty_groups(void **state) {
    storage memory;
    const wf_options whole = {.device = device_under_test(state)};
    const wf_options *old = cut(&memory, &whole, OPTIONS);
    const int32_t values[] = {1, 2, 3}, bounds[] = {0, 0, 3};
    const wf_array x = wf_vector(values, 3, WF_I32), offsets = wf_vector(bounds, 3, WF_I32);
    const wf_array none = {values, WF_I32, 2, {2, 0}, {1, 1}};
    int64_t results[2];
    assert_fails(wf_reduce(WF_MIN, &none, NULL, results, WF_I64, old), WF_ERROR_EMPTY, NULL);
    assert_fails(wf_reduce_axes(WF_MAX, &none, NULL, WF_AXIS(1), results, WF_I64, old),
                 WF_ERROR_EMPTY, NULL);
    assert_fails(wf_reduce_segments(WF_ARGMIN, &x, NULL, &offsets, results, WF_I64, old),
                 WF_ERROR_EMPTY, NULL);
    const uint64_t shape = 2;
    for (uint32_t rank = 0; rank <= 1; rank++) {
        wf_accumulator *empty = NULL;
        assert_ok(wf_accumulator_create_shaped(WF_KEEP_STATS, rank, &shape, old, &empty));
        assert_fails(wf_accumulator_result(empty, WF_MIN, results, WF_I64, old), WF_ERROR_EMPTY,
                     NULL);
        wf_accumulator_destroy(empty);
    }
}

static int32_t keep_old_result(void *user, const wf_rung_result *result) {
    unsigned char **next = user;
    memcpy(*next, result, RUNG_RESULT);
    *next += RUNG_RESULT;
    return 0;
}

static void the_first_releases_results_have_a_crossover(void **state) {
    (void)state;
    storage memory, results;
    unsigned char *next = results.bytes;
    const wf_ladder_options options = {.device = open_or_skip("emu"),
                                       .count = 1024,
                                       .sweep = WF_SWEEP_SIZE,
                                       .runs = 1,
                                       .on_result = keep_old_result,
                                       .user = (void *)&next};
    assert_ok(wf_ladder_run(cut(&memory, &options, LADDER_OPTIONS)));
    assert_int_equal(next - results.bytes, 3 * RUNG_RESULT);

    wf_rung_result *loop = (void *)results.bytes;
    loop->compute_seconds = 1e9;
    uint64_t count = 0;
    assert_ok(wf_ladder_crossover(loop, 3, RUNG_RESULT, WF_RUNG_CPU_LOOP, 1, &count));
    assert_int_equal(count, 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_releases_structs_are_filled_to_their_end_only),
        cmocka_unit_test(a_later_releases_fields_are_zeroed),
        cmocka_unit_test(the_first_releases_options_are_read_to_their_end_only),
        ON_DEVICE(the_first_releases_options_have_no_value_for_empty_groups, "cpu"),
        ON_DEVICE(the_first_releases_options_have_no_value_for_empty_groups, "emu"),
        cmocka_unit_test(the_first_releases_results_have_a_crossover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
