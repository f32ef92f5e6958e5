/* Accumulators that are added to by key hold the same state however the input is split. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/calls.h"

/* Arrays of outer x length x inner on a device, with a key for each position along the middle. */
typedef struct table {
    wf_device *device;
    uint64_t outer, length, inner, groups;
    uint32_t operations;
    mirror x, y, mask, keys;
    wf_options options;
} table;

static void fill(table *all, wf_type type, wf_sample_kind kind, uint64_t seed) {
    const uint64_t count = all->outer * all->length * all->inner;
    wf_random random = {seed};
    uint64_t *values = test_malloc(count * sizeof *values);
    wf_sample_fill(values, count, type, kind, seed);
    for (uint64_t i = 0; i < count && wf_type_is_floating(type); i += 997)
        wf_sample_store(values, i, type, i % 3 ? NAN : -INFINITY);
    all->x = mirror_of(all->device, values, count, type);
    for (uint64_t p = 0; p < all->length; p++) values[p] = wf_random_below(&random, all->groups);
    all->keys = mirror_of(all->device, values, all->length, WF_I64);
    for (uint64_t i = 0; i < count; i++)
        ((uint8_t *)values)[i] = (uint8_t)wf_random_below(&random, 4);
    all->mask = mirror_of(all->device, values, count, WF_U8);
    all->y = random_mirror(all->device, count, WF_F32, kind, ~seed);
    test_free(values);
    all->options = (wf_options){.size = sizeof all->options, .threads = 1 + seed % 3};
}

static void free_table(table *all) {
    free_mirror(&all->x);
    free_mirror(&all->y);
    free_mirror(&all->mask);
    free_mirror(&all->keys);
}

/* So many positions, `step` apart. */
typedef struct piece {
    uint64_t first, count, step;
} piece;

static wf_array view_of(const table *all, const mirror *array, piece part) {
    const wf_type type = array->view.type;
    return (wf_array){(const char *)array->data + part.first * all->inner * wf_type_size(type),
                      type,
                      3,
                      {all->outer, part.count, all->inner},
                      {(int64_t)(all->length * all->inner), (int64_t)(part.step * all->inner), 1}};
}

static bool has_y(const table *all) {
    return all->operations == WF_KEEP(WF_DOT) || all->options.map;
}

static wf_accumulator *new_groups(const table *all) {
    const uint64_t shape[] = {all->outer, all->groups, all->inner};
    wf_accumulator *made = NULL;
    assert_ok(wf_accumulator_create_shaped(all->operations, 3, shape, NULL, &made));
    return made;
}

/* The table's options have a mask only to say that there is one. */
static void add(wf_accumulator *accumulator, const table *all, piece part, bool is_placed) {
    const wf_array x = view_of(all, &all->x, part), y = view_of(all, &all->y, part);
    const wf_array mask = view_of(all, &all->mask, part);
    const wf_array keys = {(const int64_t *)all->keys.data + part.first,
                           WF_I64,
                           1,
                           {part.count},
                           {(int64_t)part.step}};
    const wf_placement placement = {part.first, {0, part.step, 0}};
    wf_options options = all->options;
    options.mask = options.mask ? &mask : NULL;
    options.placement = is_placed ? &placement : NULL;
    assert_ok(wf_accumulator_add_by_key(accumulator, &x, has_y(all) ? &y : NULL, WF_AXIS(1), &keys,
                                        &options));
}

static void *saved(const wf_accumulator *accumulator, uint64_t *size) {
    assert_ok(wf_accumulator_save(accumulator, NULL, 0, size, NULL));
    void *bytes = test_malloc(*size);
    assert_ok(wf_accumulator_save(accumulator, bytes, *size, size, NULL));
    return bytes;
}

/* Destroys it, and gives another that was loaded from its bytes. */
static wf_accumulator *reloaded(wf_accumulator *accumulator) {
    uint64_t size;
    void *bytes = saved(accumulator, &size);
    wf_accumulator_destroy(accumulator);
    assert_ok(wf_accumulator_load(bytes, size, NULL, &accumulator));
    test_free(bytes);
    return accumulator;
}

/* Destroys the first. */
static void assert_same_state(wf_accumulator *actual, const wf_accumulator *expected) {
    uint64_t size, expected_size;
    void *bytes = saved(actual, &size), *expected_bytes = saved(expected, &expected_size);
    assert_int_equal(size, expected_size);
    assert_memory_equal(bytes, expected_bytes, size);
    test_free(bytes);
    test_free(expected_bytes);
    wf_accumulator_destroy(actual);
}

/* Each result is that of one call on the CPU, which other tests compare with the oracle. */
static void assert_results(const wf_accumulator *accumulator, const table *all) {
    const piece whole = {0, all->length, 1};
    const wf_array x = view_of(all, &all->x, whole), y = view_of(all, &all->y, whole);
    const wf_array mask = view_of(all, &all->mask, whole);
    const uint64_t bytes = all->outer * all->groups * all->inner * sizeof(double);
    const double none = -7;
    wf_options options = all->options;
    assert_ok(wf_device_open("cpu", &options.device));
    options.mask = options.mask ? &mask : NULL;
    options.if_empty = &none;
    void *got = test_malloc(bytes), *expected = test_malloc(bytes);
    for (wf_op op = 1; wf_op_name(op); op++) {
        if (!(all->operations & WF_KEEP(op))) continue;
        assert_ok(wf_accumulator_result(accumulator, op, got, WF_F64, &options));
        assert_ok(wf_reduce_by_key(op, &x, has_y(all) ? &y : NULL, WF_AXIS(1), &all->keys.view,
                                   all->groups, expected, WF_F64, &options));
        assert_memory_equal(got, expected, bytes);
    }
    test_free(got);
    test_free(expected);
}

static void check_splits(const table *all, uint64_t seed) {
    wf_accumulator *whole = new_groups(all), *streamed = new_groups(all), *merged = new_groups(all);
    add(whole, all, (piece){0, all->length, 1}, false);
    assert_results(whole, all);
    wf_random random = {seed};
    for (piece part = {0, 0, 1}; part.first < all->length; part.first += part.count) {
        const uint64_t left = all->length - part.first;
        part.count =
            left < 40 ? left : wf_random_below(&random, left) >> wf_random_below(&random, 2) * 5;
        add(streamed, all, part, false);
        if (part.count % 4 == 1) streamed = reloaded(streamed);
        wf_accumulator *other = part.count % 3 ? new_groups(all) : merged;
        add(other, all, part, false);
        if (other == merged) continue;
        if (part.count % 2) other = reloaded(other);
        assert_ok(wf_accumulator_merge(merged, other, NULL));
        wf_accumulator_destroy(other);
    }
    assert_same_state(streamed, whole);
    assert_same_state(merged, whole);

    /* Every third position, in any order. */
    wf_accumulator *dealt = new_groups(all), *last = new_groups(all);
    wf_accumulator_destroy(whole);
    add(whole = new_groups(all), all, (piece){0, all->length, 1}, true);
    for (uint64_t first = 3; first--;)
        add(first ? dealt : last, all, (piece){first, (all->length - first + 2) / 3, 3}, true);
    assert_ok(wf_accumulator_merge(dealt, last, NULL));
    assert_results(dealt, all);
    assert_same_state(dealt, whole);
    wf_accumulator_destroy(last);
    wf_accumulator_destroy(whole);
}

static void any_split_gives_the_same_state(void **state) {
    static const uint64_t shapes[][4] = {{1, 9000, 1, 5}, {1, 5000, 1, 3000}, {1, 3000, 1, 200},
                                         {2, 700, 3, 4},  {1, 300, 17, 2},    {3, 50, 9, 70}};
    static const uint32_t sets[] = {WF_KEEP(WF_SUM), WF_KEEP_STATS, WF_KEEP(WF_DOT),
                                    WF_KEEP(WF_ARGMIN), WF_KEEP(WF_COUNT)};
    static const wf_type types[] = {WF_F64, WF_I8, WF_F32, WF_F64, WF_U64, WF_BF16, WF_F64};
    for (uint64_t turn = 0; turn < COUNT_OF(shapes) * COUNT_OF(sets); turn++) {
        const uint64_t *shape = shapes[turn % COUNT_OF(shapes)];
        table all = {device_under_test(state),
                     shape[0],
                     shape[1],
                     shape[2],
                     shape[3],
                     .operations = sets[turn % COUNT_OF(sets)]};
        fill(&all, types[turn % COUNT_OF(types)], turn % 4 ? WF_SAMPLE_HALF_ZEROS : WF_SAMPLE_ANY,
             turn);
        if (turn / 2 % 2) all.options.flags = WF_SKIP_NAN;
        if (turn / 3 % 3 == 0) all.options.mask = &all.mask.view;
        check_splits(&all, turn);
        free_table(&all);
    }
}

/* Long enough for the CPU to sort it in chunks, on threads. Few values make many ties. */
static void a_long_input_has_the_first_of_equal_extremes(void **state) {
    table all = {device_under_test(state), 1, 140000, 1, 3, .operations = WF_KEEP_STATS};
    fill(&all, WF_I8, WF_SAMPLE_NORMAL, 2);
    wf_accumulator *whole = new_groups(&all);
    add(whole, &all, (piece){0, all.length, 1}, false);
    assert_results(whole, &all);
    wf_accumulator_destroy(whole);
    free_table(&all);
}

static void a_map_applies_to_each_piece(void **state) {
    table all = {device_under_test(state), 1, 4000, 1, 3, .operations = WF_KEEP(WF_SUM)};
    wf_map *map;
    fill(&all, WF_F32, WF_SAMPLE_NORMAL, 1);
    assert_ok(wf_map_create("x * y + 1", &map));
    all.options.map = map;
    all.options.flags = WF_SKIP_NAN;
    check_splits(&all, 1);
    wf_map_destroy(map);
    free_table(&all);
}

static wf_status add_values(wf_accumulator *accumulator, const double *values, const int32_t *keys,
                            uint64_t count, const wf_options *options) {
    const wf_array x = wf_vector(values, count, WF_F64), by = wf_vector(keys, count, WF_I32);
    return wf_accumulator_add_by_key(accumulator, &x, NULL, WF_AXIS(0), &by, options);
}

static wf_accumulator *new_vector(uint32_t operations, uint64_t groups) {
    wf_accumulator *made = NULL;
    assert_ok(wf_accumulator_create_shaped(operations, 1, &groups, NULL, &made));
    return made;
}

static void assert_argmax(const wf_accumulator *accumulator, int64_t first, int64_t second) {
    int64_t index[2];
    assert_ok(wf_accumulator_result(accumulator, WF_ARGMAX, index, WF_I64, NULL));
    assert_int_equal(index[0], first);
    assert_int_equal(index[1], second);
}

static void indices_go_on_across_segments_keys_and_resets(void **state) {
    (void)state;
    const double values[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const wf_array x = wf_vector(values, 8, WF_F64);
    wf_accumulator *both = new_vector(WF_KEEP(WF_ARGMAX), 2);
    const wf_array uneven = wf_vector((int32_t[]){0, 1, 4}, 3, WF_I32);
    assert_ok(wf_accumulator_add_segments(both, &x, NULL, &uneven, NULL));
    assert_ok(add_values(both, values + 4, (int32_t[]){0, 0}, 2, NULL));
    assert_argmax(both, 4, 2); /* from the 3 positions of the longer segment */
    const wf_array second_only = wf_vector((int32_t[]){7, 7, 8}, 3, WF_I32);
    assert_ok(wf_accumulator_add_segments(both, &x, NULL, &second_only, NULL));
    assert_argmax(both, 4, 5);
    assert_ok(add_values(both, (double[]){9}, (int32_t[]){0}, 1, NULL));
    assert_argmax(both, 6, 5);
    assert_ok(wf_accumulator_merge(both, both, NULL));
    assert_ok(add_values(both, (double[]){9}, (int32_t[]){1}, 1, NULL));
    assert_argmax(both, 6, 14);
    assert_ok(wf_accumulator_reset(both, NULL));
    assert_ok(add_values(both, values, (int32_t[]){1, 0}, 2, NULL));
    assert_argmax(both, 1, 0);
    wf_accumulator_destroy(both);
}

static void a_bad_key_changes_nothing(void **state) {
    enum { LENGTH = 3000 };
    static const double values[LENGTH] = {1, 2};
    static int32_t keys[LENGTH] = {0, 1};
    const wf_options options = options_for(device_under_test(state));
    wf_accumulator *stats = new_vector(WF_KEEP_STATS, 2);
    assert_ok(add_values(stats, values, keys, 2, &options));
    const snapshot before = take_snapshot(stats);
    for (uint64_t count = 3; count <= LENGTH; count *= 10) {
        keys[count - 1] = 2;
        assert_fails(add_values(stats, values, keys, count, &options), WF_ERROR_ARGUMENT,
                     "is 2, but keys run from 0 to 1");
        keys[count - 1] = 0;
        assert_saves_as(stats, &before);
    }
    wf_accumulator_destroy(stats);
}

static void counts_and_indices_stop_below_2_to_the_63(void **state) {
    (void)state;
    const double values[] = {1, 2, 3};
    const int32_t keys[] = {1, 0, 0};
    wf_accumulator *full = new_vector(WF_KEEP(WF_SUM), 2), *far = new_vector(WF_KEEP(WF_ARGMAX), 2);
    for (int bit = 0; bit < 63; bit++) {
        assert_ok(wf_accumulator_merge(full, full, NULL));
        assert_ok(add_values(full, values, keys + 1, 1, NULL));
    }
    const snapshot before = take_snapshot(full);
    assert_fails(add_values(full, values, keys, 3, NULL), WF_ERROR_OVERFLOW, "count");
    assert_saves_as(full, &before);
    const wf_placement placement = {INT64_MAX - 3, {1}};
    assert_ok(add_values(far, values, keys, 2,
                         &(wf_options){.size = sizeof(wf_options), .placement = &placement}));
    assert_fails(add_values(far, values, keys, 2, NULL), WF_ERROR_OVERFLOW, "indices");
    assert_ok(add_values(far, values + 2, keys, 1, NULL));
    assert_argmax(far, INT64_MAX - 2, INT64_MAX - 1);
    wf_accumulator_destroy(full);
    wf_accumulator_destroy(far);
}

static void the_shape_must_be_that_of_the_results(void **state) {
    (void)state;
    const double values[] = {1, 2, 3, 4};
    const int32_t keys[] = {0, 1};
    const wf_array rows = {values, WF_F64, 2, {2, 2}, {2, 1}}, by = wf_vector(keys, 2, WF_I32);
    wf_accumulator *plain = new_accumulator(WF_KEEP(WF_SUM), NULL),
                   *vector = new_vector(WF_KEEP(WF_SUM), 2);
    wf_accumulator *none = new_vector(WF_KEEP(WF_SUM), 0);
    assert_fails(add_values(plain, values, keys, 2, NULL), WF_ERROR_ARGUMENT, "output shape");
    assert_fails(add_values(NULL, values, keys, 2, NULL), WF_ERROR_ARGUMENT, "NULL");
    for (uint32_t axis = 0; axis < 2; axis++)
        assert_fails(wf_accumulator_add_by_key(vector, &rows, NULL, WF_AXIS(axis), &by, NULL),
                     WF_ERROR_ARGUMENT, "shapes differ");
    const wf_options adding = {.size = sizeof adding, .flags = WF_ADD_TO_RESULTS};
    assert_fails(add_values(vector, values, keys, 2, &adding), WF_ERROR_ARGUMENT, NULL);
    assert_fails(add_values(none, values, keys, 2, NULL), WF_ERROR_ARGUMENT, "no groups");
    assert_ok(add_values(none, NULL, NULL, 0, NULL));
    wf_accumulator_destroy(plain);
    wf_accumulator_destroy(vector);
    wf_accumulator_destroy(none);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(any_split_gives_the_same_state),
        ON_EACH_KIND(a_long_input_has_the_first_of_equal_extremes),
        ON_EACH_KIND(a_map_applies_to_each_piece),
        ON_EACH_KIND(a_bad_key_changes_nothing),
        cmocka_unit_test(indices_go_on_across_segments_keys_and_resets),
        cmocka_unit_test(counts_and_indices_stop_below_2_to_the_63),
        cmocka_unit_test(the_shape_must_be_that_of_the_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
