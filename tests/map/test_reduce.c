/* Maps through wf_reduce. A GPU compiles a kernel for each map, pair of types and kind of
 * operation, so a few large maps serve for everything. */
#include <math.h>
#include <string.h>

#include "cpu/tiers.h"
#include "map/expression.h"
#include "support/scratch.h"

/* Views lie within arrays of ROOM elements. */
enum { ROWS = 37, COLUMNS = 271, COUNT = ROWS * COLUMNS, ROOM = 3 * COUNT, OPERATIONS = 40 };
enum { STATE_ROOM = 4096 };

typedef struct layout {
    int64_t first, row_stride, column_stride;
} layout;

static const layout plain = {0, COLUMNS, 1}, misaligned = {1, COLUMNS, 1},
                    by_columns = {3, 1, ROWS}, backwards = {ROOM - 1, -2 * COLUMNS - 5, -2},
                    repeated_row = {2, 0, 1};

typedef struct trial {
    wf_device *device;
    wf_random random;
    expression formula;
    wf_map *map;
    inputs given; /* the elements of the current views, in row-major order */
    double room[2][ROOM], gathered[2][COUNT], mapped[COUNT];
    void *uploaded[2];
    wf_array view[2];
} trial;

static void choose_views(trial *t, layout x, layout y) {
    for (int which = 0; which < 2; which++) {
        const layout at = which ? y : x;
        const wf_type type = which ? t->given.y_type : t->given.x_type;
        const int64_t size = wf_type_size(type);
        t->view[which] = (wf_array){(char *)t->uploaded[which] + at.first * size,
                                    type,
                                    2,
                                    {ROWS, COLUMNS},
                                    {at.row_stride, at.column_stride}};
        for (int64_t i = 0; i < COUNT; i++) {
            const int64_t from =
                at.first + i / COLUMNS * at.row_stride + i % COLUMNS * at.column_stride;
            memcpy((char *)t->gathered[which] + i * size, (char *)t->room[which] + from * size,
                   size);
        }
    }
}

/* Whether the map gives some NaNs to skip, and mostly values that differ from each other. */
static bool is_lively(trial *t) {
    const wf_type type = map_type_of(&t->given);
    inputs few = t->given;
    few.count = 200;
    evaluate(&t->formula, &few, t->mapped);
    int nans = 0, changes = 0;
    for (size_t i = 1; i < few.count; i++) {
        const double value = element_value(t->mapped, i, type);
        nans += isnan(value) != 0;
        changes += isfinite(value) && value != element_value(t->mapped, i - 1, type);
    }
    return nans && changes > 120 && strstr(t->formula.text, "y") && strstr(t->formula.text, "p15");
}

static void choose_scalars(trial *t) {
    for (int i = 0; i < WF_MAX_SCALARS; i++) t->given.scalars[i] = wf_random_unit(&t->random);
}

/* One infinity would hide every other value from a sum, so the map turns them into NaNs. */
static void choose_map(trial *t) {
    do random_expression(&t->formula, &t->random, OPERATIONS);
    while (!is_lively(t));
    wf_buffer text = {0};
    wf_buffer_print(&text, "(%s) + 0 * (%s)", t->formula.text, t->formula.text);
    assert_ok(wf_map_create(wf_buffer_text(&text), &t->map));
    wf_buffer_free(&text);
}

static trial *start(void **state, wf_type x_type, wf_type y_type) {
    static trial t;
    const char *id = *state;
    const bool is_tier = strcmp(id, "emu") != 0 && strcmp(id, "cuda") != 0;
    if (is_tier) use_tier(state);
    t.device = open_or_skip(is_tier ? "cpu" : id);
    if (!is_tier) need_compiler(id);
    t.random = (wf_random){(uint64_t)x_type};
    t.given = (inputs){t.gathered[0], t.gathered[1], x_type, y_type, COUNT, {0}};
    for (int which = 0; which < 2; which++) {
        fill_awkwardly(t.room[which], ROOM, which ? y_type : x_type, &t.random);
        t.uploaded[which] = upload(t.device, t.room[which], sizeof t.room[which]);
    }
    choose_views(&t, plain, plain);
    choose_scalars(&t);
    choose_map(&t);
    return &t;
}

static void finish(trial *t) {
    wf_map_destroy(t->map);
    for (int which = 0; which < 2; which++) free_upload(t->device, t->uploaded[which]);
}

static uint64_t save_sum(const wf_array *x, const wf_array *y, const wf_options *options,
                         char *bytes) {
    wf_accumulator *sum = NULL;
    uint64_t size = 0;
    assert_ok(wf_accumulator_create(WF_KEEP(WF_SUM), NULL, &sum));
    assert_ok(wf_accumulator_add_arrays(sum, x, y, 1, options));
    assert_ok(wf_accumulator_save(sum, bytes, STATE_ROOM, &size, NULL));
    wf_accumulator_destroy(sum);
    return size;
}

/* A rounded sum shows only the largest values, but its state has every bit of each. */
static void check_exact_sum(const trial *t, const wf_array *mapped, const wf_options *options) {
    const wf_options unmapped = {.size = sizeof unmapped, .flags = options->flags};
    char got[STATE_ROOM], wanted[STATE_ROOM];
    const uint64_t size = save_sum(mapped, NULL, &unmapped, wanted);
    assert_int_equal(save_sum(&t->view[0], &t->view[1], options, got), size);
    assert_memory_equal(got, wanted, size);
}

static void check_operations(trial *t, uint32_t operations, uint32_t flags) {
    const wf_type type = map_type_of(&t->given);
    evaluate(&t->formula, &t->given, t->mapped);
    for (size_t i = 0; i < COUNT; i++)
        if (isinf(element_value(t->mapped, i, type))) wf_sample_store(t->mapped, i, type, NAN);
    const wf_options options = {.size = sizeof options,
                                .device = t->device,
                                .flags = flags,
                                .ddof = 1,
                                .map = t->map,
                                .scalars = t->given.scalars,
                                .scalar_count = WF_MAX_SCALARS};
    const wf_array mapped = wf_vector(t->mapped, COUNT, type);
    truth known;
    truth_init(&known);
    truth_add(&known, &mapped, NULL, &options);
    for (wf_op op = 1; op < WF_OP_END; op++) {
        if (!(operations & WF_KEEP(op))) continue;
        const wf_type result_type = gives_integer(op, false) ? WF_I64 : WF_F64;
        oracle_result result = {0};
        const wf_status status =
            wf_reduce(op, &t->view[0], &t->view[1], &result, result_type, &options);
        if (!answer_matches(status, &result, result_type, &known, op, options.ddof))
            fail_msg("the %s of %s", wf_op_name(op), t->formula.text);
    }
    truth_clear(&known);
    if (flags & WF_SKIP_NAN) check_exact_sum(t, &mapped, &options);
}

static void every_operation_sees_the_mapped_values(void **state) {
    trial *t = start(state, WF_F32, WF_F32);
    check_operations(t, keep_unary(), WF_SKIP_NAN);
    check_operations(t, keep_unary(), 0);
    finish(t);
}

static void check_layouts(void **state, wf_type x_type, wf_type y_type) {
    trial *t = start(state, x_type, y_type);
    const layout pairs[][2] = {{plain, plain},           {misaligned, plain},
                               {misaligned, misaligned}, {by_columns, by_columns},
                               {backwards, by_columns},  {plain, repeated_row}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        choose_views(t, pairs[i][0], pairs[i][1]);
        check_operations(t, WF_KEEP(WF_SUM) | WF_KEEP(WF_ARGMAX), WF_SKIP_NAN);
    }
    finish(t);
}

static void short_floats_mix_in_any_layout(void **state) {
    check_layouts(state, WF_F16, WF_BF16);
}

static void integers_and_floats_mix_in_any_layout(void **state) {
    check_layouts(state, WF_I64, WF_F32);
}

static void new_scalars_need_no_new_kernel(void **state) {
    trial *t = start(state, WF_F64, WF_F64);
    check_operations(t, WF_KEEP(WF_SUM), WF_SKIP_NAN);
    const wf_path cache = scratch_path("cache");
    const int kernels = count_files(cache.text, NULL);
    for (int round = 0; round < 3; round++) {
        choose_scalars(t);
        check_operations(t, WF_KEEP(WF_SUM), WF_SKIP_NAN);
    }
    assert_int_equal(count_files(cache.text, NULL), kernels);
    finish(t);
}

#define EVERYWHERE(test) ON_EVERY_TIER(test), ON_DEVICE(test, "emu"), ON_DEVICE(test, "cuda")

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        EVERYWHERE(every_operation_sees_the_mapped_values),
        EVERYWHERE(short_floats_mix_in_any_layout),
        EVERYWHERE(integers_and_floats_mix_in_any_layout),
        ON_DEVICE(new_scalars_need_no_new_kernel, "emu"),
        ON_DEVICE(new_scalars_need_no_new_kernel, "cuda"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
