/* The cells of a shaped state: changing them in place, widening them, and running out of memory. */
#include <math.h>
#include <stdlib.h>

#include "api/accumulator.h"
#include "exact/states.h"
#include "state/cells.h"

/* The allocation that takes this to 0 fails. */
static _Atomic int64_t allocations_left = INT64_MAX;

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return --allocations_left ? __real_malloc(size) : NULL;
}

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size) {
    return --allocations_left ? __real_calloc(count, size) : NULL;
}

static wf_accumulator *new_row(uint32_t operations, uint64_t length) {
    wf_accumulator *made = NULL;
    assert_ok(wf_accumulator_create_shaped(operations, 1, &length, NULL, &made));
    return made;
}

static void assert_output_is(const wf_shaped *shaped, uint64_t output, const wf_state *expected) {
    wf_state state = {.header = shaped->header};
    wf_shaped_get(shaped, output, &state);
    assert_same_state(&state, expected);
}

/* Merges a state into one output. */
static void add_state(wf_shaped *shaped, uint64_t output, const wf_state *more) {
    wf_cells *staged;
    assert_ok(wf_shaped_stage(shaped, 1, &staged));
    assert_ok(wf_shaped_merge_staged(shaped, staged, &output, 1, false, 1,
                                     wf_shaped_put(shaped, staged, 0, more)));
    shaped->header.is_floating = true;
}

/* Adds a value to an output by its key, and to that output's model, which is a plain state. */
static void add_value(wf_accumulator *all, uint64_t output, wf_state *model, double value,
                      uint64_t index) {
    const wf_array x = wf_vector(&value, 1, WF_F64), key = wf_vector(&output, 1, WF_U64);
    const wf_state one = state_of(all->shaped.header.operations, &value, 1, WF_F64);
    assert_ok(wf_accumulator_add_by_key(all, &x, NULL, WF_AXIS(0), &key, NULL));
    model->positions = index;
    assert_ok(wf_state_combine(model, &one, WF_COMBINE_MERGE));
    assert_output_is(&all->shaped, output, model);
}

/* Exponents spread further with each seed, so sums cross the edge of their windows at every bit. */
static void scattered_values_add_up_in_place(void **state) {
    (void)state;
    enum { OUTPUTS = 3 };
    for (int spread = 0; spread < 1000; spread += 1 + spread / 150 * 40) {
        wf_random random = {(uint64_t)spread};
        wf_accumulator *all = new_row(WF_KEEP_STATS, OUTPUTS);
        static wf_state model[OUTPUTS];
        for (int i = 0; i < OUTPUTS; i++) wf_state_start(&model[i], all->shaped.header);
        for (int i = 0; i < 60; i++) {
            const uint64_t output = wf_random_below(&random, OUTPUTS);
            const double unit = wf_random_below(&random, 2) ? 1 - 0x1p-53 : wf_random_unit(&random);
            const double value =
                ldexp(unit, wf_random_between(&random, -spread / 2, spread - spread / 2));
            add_value(all, output, &model[output], wf_random_below(&random, 3) ? value : -value,
                      (uint64_t)i);
        }
        wf_accumulator_destroy(all);
    }
}

static void of_equal_extremes_the_lowest_index_wins(void **state) {
    (void)state;
    wf_accumulator *all = new_row(WF_KEEP(WF_ARGMAX), 1);
    const uint64_t indices[] = {5, 2, 9};
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        const int32_t value = 7, key = 0;
        const wf_array x = wf_vector(&value, 1, WF_I32), keys = wf_vector(&key, 1, WF_I32);
        const wf_placement placement = {.origin = indices[i]};
        const wf_options options = {.size = sizeof options, .placement = &placement};
        assert_ok(wf_accumulator_add_by_key(all, &x, NULL, WF_AXIS(0), &keys, &options));
    }
    int64_t index = 0;
    assert_ok(wf_accumulator_result(all, WF_ARGMAX, &index, WF_I64, NULL));
    assert_int_equal(index, 2);
    wf_accumulator_destroy(all);
}

static void doubling_widens_the_moments_and_the_special_counts(void **state) {
    (void)state;
    const double values[] = {-0x1.fffffffffffffp30, 0x1p-9, NAN, INFINITY, -INFINITY, -INFINITY};
    for (uint64_t count = 1; count <= COUNT_OF(values); count++) {
        wf_accumulator *all = new_row(KEEP_ADDITIVE, 2);
        wf_state model = state_of(KEEP_ADDITIVE, values, count, WF_F64);
        const wf_state first = model;
        add_state(&all->shaped, 1, &first);
        for (int i = 0; i < 58; i++) {
            assert_ok(wf_accumulator_merge(all, all, NULL));
            assert_ok(wf_state_combine(&model, &model, WF_COMBINE_MERGE));
            assert_output_is(&all->shaped, 1, &model);
            add_state(&all->shaped, 1, &first);
            assert_ok(wf_state_combine(&model, &first, WF_COMBINE_MERGE));
            assert_output_is(&all->shaped, 1, &model);
        }
        wf_accumulator_destroy(all);
    }
}

static void ordinary_data_needs_only_its_cells(void **state) {
    (void)state;
    enum { ROWS = 500, COLUMNS = 200 };
    static double values[ROWS * COLUMNS];
    wf_sample_fill(values, COUNT_OF(values), WF_F64, WF_SAMPLE_NORMAL, 1);
    for (size_t i = 0; i < COUNT_OF(values); i += 7) values[i] = i % 2 ? NAN : 0;
    wf_accumulator *all = new_row(WF_KEEP_STATS, COLUMNS);
    for (uint64_t first = 0, rows = 1; first + rows <= ROWS; first += rows++) {
        const wf_array x = {values + first * COLUMNS, WF_F64, 2, {rows, COLUMNS}, {COLUMNS, 1}};
        assert_ok(wf_accumulator_add_axes(all, &x, NULL, WF_AXIS(0), NULL));
        assert_int_equal(all->shaped.cells->arena_used, 0);
    }
    assert_int_equal(8 * all->shaped.cell_words, 120);
    assert_int_equal(8 * wf_cell_words(wf_fields_for(WF_KEEP(WF_MEAN))), 32);
    wf_accumulator_destroy(all);
}

static void many_short_groups_of_any_exponents_are_added_and_saved(void **state) {
    (void)state;
    enum { OUTPUTS = 9000, LENGTH = 3 };
    static double values[OUTPUTS * LENGTH];
    const wf_array x = {values, WF_F64, 2, {OUTPUTS, LENGTH}, {LENGTH, 1}};
    wf_sample_fill(values, COUNT_OF(values), WF_F64, WF_SAMPLE_ANY, 1);
    wf_accumulator *all = new_row(WF_KEEP_STATS, OUTPUTS);
    assert_ok(wf_accumulator_add_axes(all, &x, NULL, WF_AXIS(1), NULL));
    /* Threads save it, after a change that makes the size that was asked for before wrong. */
    const wf_options options = {.size = sizeof options, .threads = 3};
    static uint8_t bytes[OUTPUTS * 1024];
    uint64_t size = 0;
    const wf_state one = state_of(WF_KEEP_STATS, values, 1, WF_F64);
    assert_ok(wf_accumulator_save(all, NULL, 0, &size, &options));
    add_state(&all->shaped, 1, &one);
    assert_ok(wf_accumulator_save(all, bytes, sizeof bytes, &size, &options));
    wf_accumulator_destroy(all);
    assert_ok(wf_accumulator_load(bytes, size, NULL, &all));
    for (uint64_t i = 0; i < OUTPUTS; i += 7) {
        const wf_state expected = state_of(WF_KEEP_STATS, values + i * LENGTH, LENGTH, WF_F64);
        assert_output_is(&all->shaped, i, &expected);
    }
    wf_accumulator_destroy(all);
}

/* Adds one value to one output of a row. */
static wf_status add_to(wf_accumulator *all, uint32_t *offsets, uint64_t output, double value) {
    const uint64_t outputs = all->shaped.shape.outputs;
    for (uint64_t i = 0; i <= outputs; i++) offsets[i] = i > output;
    const wf_array x = wf_vector(&value, 1, WF_F64), ends = wf_vector(offsets, outputs + 1, WF_U32);
    return wf_accumulator_add_segments(all, &x, NULL, &ends, NULL);
}

static void a_few_segments_change_their_cells_in_place(void **state) {
    (void)state;
    enum { OUTPUTS = 1000 };
    static uint32_t offsets[OUTPUTS + 1];
    const uint64_t touched[] = {0, 63, 64, 500, OUTPUTS - 1};
    wf_accumulator *all = new_row(WF_KEEP_STATS, OUTPUTS);
    assert_ok(add_to(all, offsets, 7, 1));
    const uint64_t *words = all->shaped.cells->words;
    /* The sums widen, and cancel down to a few bits, again and again. */
    double values[200];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = i % 4 < 2 ? ldexp(1.1, i % 2 ? -(int)i : 5 * (int)i) : -values[i - 2];
        for (size_t k = 0; k < COUNT_OF(touched); k++)
            assert_ok(add_to(all, offsets, touched[k], values[i]));
    }
    assert_ptr_equal(all->shaped.cells->words, words);
    assert_in_range(all->shaped.cells->arena_used, 1, COUNT_OF(touched) * 2048);
    const wf_state expected = state_of(WF_KEEP_STATS, values, COUNT_OF(values), WF_F64);
    const wf_state empty = state_of(WF_KEEP_STATS, values, 0, WF_F64);
    for (size_t k = 0; k < COUNT_OF(touched); k++)
        assert_output_is(&all->shaped, touched[k], &expected);
    assert_output_is(&all->shaped, 62, &empty);
    wf_accumulator_destroy(all);
}

enum { WILD_OUTPUTS = 40, WILD_ROWS = 60, CHANGES = 7 };

static wf_status change(wf_accumulator *all, int kind, const wf_accumulator *other) {
    static double values[WILD_ROWS * WILD_OUTPUTS];
    static int64_t words[WILD_OUTPUTS * 209];
    uint32_t offsets[WILD_OUTPUTS + 1];
    wf_sample_fill(values, COUNT_OF(values), WF_F64, WF_SAMPLE_ANY, (uint64_t)kind);
    for (uint32_t i = 0; i <= WILD_OUTPUTS; i++) offsets[i] = i / 2 * (kind == 2 ? 3 : WILD_ROWS);
    const wf_array rows = {
        values, WF_F64, 2, {kind ? WILD_ROWS : 3, WILD_OUTPUTS}, {WILD_OUTPUTS, 1}};
    const wf_array x = wf_vector(values, COUNT_OF(values), WF_F64);
    const wf_array ends = wf_vector(offsets, WILD_OUTPUTS + 1, WF_U32);
    if (kind < 2) return wf_accumulator_add_axes(all, &rows, NULL, WF_AXIS(0), NULL);
    if (kind < 4) return wf_accumulator_add_segments(all, &x, NULL, &ends, NULL);
    if (kind == 4) return wf_accumulator_merge(all, other, NULL);
    if (kind == 5) return wf_accumulator_subtract(all, other, NULL);
    assert_ok(wf_accumulator_export(other, words, COUNT_OF(words), NULL));
    return wf_accumulator_import(all, words, COUNT_OF(words), NULL);
}

static uint32_t checksum_of(const wf_accumulator *all) {
    static uint8_t bytes[WILD_OUTPUTS * 1024];
    uint64_t size = 0;
    assert_ok(wf_accumulator_save(all, bytes, sizeof bytes, &size, NULL));
    return wf_crc32(bytes, size - WF_SAVED_CHECKSUM_BYTES);
}

static void a_change_that_runs_out_of_memory_changes_nothing(void **state) {
    (void)state;
    wf_accumulator *other = new_row(KEEP_ADDITIVE, WILD_OUTPUTS);
    assert_ok(change(other, 1, NULL));
    for (int first = 0; first < 4; first++) {
        wf_accumulator *all = new_row(KEEP_ADDITIVE, WILD_OUTPUTS);
        wf_accumulator *unharmed = new_row(KEEP_ADDITIVE, WILD_OUTPUTS);
        for (int kind = first; kind < CHANGES; kind++) {
            const uint32_t before = checksum_of(all);
            int64_t failing = 1;
            for (;; failing++) {
                allocations_left = failing;
                const wf_status status = change(all, kind, other);
                allocations_left = INT64_MAX;
                if (!status) break;
                assert_fails(status, WF_ERROR_MEMORY, "memory");
                assert_int_equal(checksum_of(all), before);
            }
            assert_true(failing > 2);
            assert_ok(change(unharmed, kind, other));
            assert_int_equal(checksum_of(all), checksum_of(unharmed));
        }
        wf_accumulator_destroy(all);
        wf_accumulator_destroy(unharmed);
    }
    wf_accumulator_destroy(other);
}

static void a_state_that_is_reset_stops_allocating(void **state) {
    (void)state;
    wf_accumulator *all = new_row(KEEP_ADDITIVE, WILD_OUTPUTS);
    for (int step = 0; step < 6; step++) {
        allocations_left = INT64_MAX;
        assert_ok(wf_accumulator_reset(all, NULL));
        assert_ok(change(all, 0, NULL));
        assert_ok(wf_accumulator_merge(all, all, NULL));
        assert_true(step < 2 || allocations_left == INT64_MAX);
    }
    wf_accumulator_destroy(all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scattered_values_add_up_in_place),
        cmocka_unit_test(of_equal_extremes_the_lowest_index_wins),
        cmocka_unit_test(doubling_widens_the_moments_and_the_special_counts),
        cmocka_unit_test(ordinary_data_needs_only_its_cells),
        cmocka_unit_test(many_short_groups_of_any_exponents_are_added_and_saved),
        cmocka_unit_test(a_few_segments_change_their_cells_in_place),
        cmocka_unit_test(a_change_that_runs_out_of_memory_changes_nothing),
        cmocka_unit_test(a_state_that_is_reset_stops_allocating),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
