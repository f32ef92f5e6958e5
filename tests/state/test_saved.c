/* Saving states, and refusing what is not one. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exact/states.h"

enum { VERSION = 8, OPERATIONS = 20, SCALE = 24, FLAGS = 28, RANK = 29, RECORD = 30 };

static saved example(void) {
    const wf_state state = state_of(WF_KEEP_STATS, (double[]){0.1, -3, 1e20}, 3, WF_F64);
    return save(&state);
}

/* Of shape (2, 2), with an empty output. */
static saved shaped_example(void) {
    const wf_array x = {
        (double[]){0.1, -3, NAN, NAN, 1e20, NAN, INFINITY, 5}, WF_F64, 3, {2, 2, 2}, {4, 2, 1}};
    const wf_options options = {.size = sizeof options, .flags = WF_SKIP_NAN};
    wf_accumulator *stats = NULL;
    saved file = {0};
    assert_ok(wf_accumulator_create_shaped(WF_KEEP_STATS, 2, x.shape, NULL, &stats));
    assert_ok(wf_accumulator_add_axes(stats, &x, NULL, WF_AXIS(2), &options));
    assert_ok(wf_accumulator_save(stats, file.bytes, sizeof file.bytes, &file.size, NULL));
    wf_accumulator_destroy(stats);
    return file;
}

static saved decimal_example(void) {
    const wf_number x[] = {{1999, 0, -2, WF_NUMBER_DECIMAL, 0}, {7, 1, 30, WF_NUMBER_DECIMAL, 1}};
    wf_accumulator *stats = NULL;
    saved file = {0};
    assert_ok(wf_accumulator_create(WF_KEEP_STATS, NULL, &stats));
    assert_ok(wf_accumulator_add_numbers(stats, x, NULL, COUNT_OF(x), NULL));
    assert_ok(wf_accumulator_save(stats, file.bytes, sizeof file.bytes, &file.size, NULL));
    wf_accumulator_destroy(stats);
    return file;
}

static char shaped[] = "shaped", decimals[] = "decimals";

static saved example_under_test(void **state) {
    return *state == shaped ? shaped_example() : *state == decimals ? decimal_example() : example();
}

/* From the heap, so that a sanitizer sees any read past the end. */
static wf_status load(wf_state *state, const saved *file) {
    void *bytes = malloc(file->size + !file->size);
    assert_non_null(bytes);
    wf_shaped outputs = {0};
    const wf_status status =
        wf_state_load(memcpy(bytes, file->bytes, file->size), file->size, state, &outputs);
    wf_shaped_free(&outputs);
    free(bytes);
    return status;
}

static void assert_refused(const saved *file, const char *cause) {
    wf_state untouched = {.header.operations = 77};
    assert_fails(load(&untouched, file), WF_ERROR_FORMAT, cause);
    assert_int_equal(untouched.header.operations, 77);
}

/* Makes the size and the checksum right again. */
static void seal(saved *file) {
    memcpy(file->bytes + WF_SAVED_SIZE_OFFSET, &file->size, sizeof file->size);
    const uint32_t checksum = wf_crc32(file->bytes, file->size - sizeof checksum);
    memcpy(file->bytes + file->size - sizeof checksum, &checksum, sizeof checksum);
}

static void the_checksum_is_the_standard_crc_32(void **state) {
    (void)state;
    assert_int_equal(wf_crc32((const uint8_t *)"123456789", 9), 0xcbf43926);
}

static void any_set_of_operations_loads_as_it_was_saved(void **state) {
    (void)state;
    wf_random random = {1};
    const double edges[] = {NAN, INFINITY, -INFINITY, -0.0, DBL_MAX, -0x1p-1074};
    for (int seed = 0; seed < 1500; seed++) {
        const wf_type type = some_element_type(seed);
        const uint64_t count = wf_random_below(&random, 9);
        uint64_t data[8];
        wf_sample_fill(data, COUNT_OF(data), type, seed % WF_SAMPLE_KINDS, seed);
        wf_sample_store(data, wf_random_below(&random, 8), type,
                        edges[wf_random_below(&random, COUNT_OF(edges))]);
        uint32_t operations = wf_random_bits(&random) & keep_unary();
        operations = (operations & wf_random_bits(&random)) | WF_KEEP(WF_COUNT);
        const wf_state original = state_of(operations, data, count, type);
        const saved file = save(&original);
        wf_state loaded;
        assert_ok(load(&loaded, &file));
        assert_int_equal(loaded.header.operations, operations);
        truth known;
        truth_init(&known);
        truth_add_vector(&known, data, count, type);
        assert_state_is(&loaded, &known);
        truth_clear(&known);
    }
}

static void the_longest_state_fits(void **state) {
    (void)state;
    wf_state longest =
        state_of(WF_KEEP_STATS, (double[]){DBL_MAX, NAN, INFINITY, -INFINITY}, 4, WF_F64);
    for (int i = 0; i < 60; i++) assert_ok(wf_state_combine(&longest, &longest, WF_COMBINE_MERGE));
    const wf_state least = state_of(WF_KEEP_STATS, (double[]){0x1p-1074}, 1, WF_F64);
    assert_ok(wf_state_combine(&longest, &least, WF_COMBINE_MERGE));
    const saved file = save(&longest);
    assert_in_range(file.size, 850, 940);
    wf_state loaded;
    assert_ok(load(&loaded, &file));
    const wf_aggregate before = aggregate_in(&longest), after = aggregate_in(&loaded);
    assert_memory_equal(&after, &before, sizeof after);
}

static void what_is_not_kept_leaves_no_trace(void **state) {
    (void)state;
    const wf_state plain = state_of(WF_KEEP(WF_MIN), (float[]){1, 2}, 2, WF_F32);
    wf_state other = state_of(WF_KEEP(WF_MIN), (double[]){9, 1}, 2, WF_F64);
    other.header.is_floating = true;
    other.header.is_placed = true;
    other.positions = 99;
    assert_same_state(&plain, &other);
}

static void saving_gives_the_size_and_needs_that_capacity(void **state) {
    (void)state;
    const wf_state empty = state_of(WF_KEEP(WF_COUNT), NULL, 0, WF_I8);
    uint64_t size = 0;
    uint8_t bytes[RECORD + 5] = {0};
    assert_ok(wf_state_save(&empty, NULL, 0, &size));
    assert_int_equal(size, sizeof bytes);
    assert_fails(wf_state_save(&empty, bytes, size - 1, &size), WF_ERROR_ARGUMENT, "35 bytes");
    assert_int_equal(bytes[0], 0);
    assert_fails(wf_state_save(&empty, bytes, size, NULL), WF_ERROR_ARGUMENT, "NULL");
    assert_ok(wf_state_save(&empty, bytes, size, &size));
}

static void every_truncation_and_extension_is_refused_by_name(void **state) {
    const saved whole = example_under_test(state);
    saved file = whole;
    for (file.size = 0; file.size < whole.size + 8; file.size++)
        if (file.size != whole.size)
            assert_refused(&file, file.size < whole.size ? "cut short" : "trailing");
    assert_refused(&(saved){6, "1,2,3\n"}, "not a saved");
}

static void every_flipped_bit_is_refused(void **state) {
    const saved whole = example_under_test(state);
    for (uint64_t bit = 0; bit < 8 * whole.size; bit++) {
        saved file = whole;
        const uint64_t at = bit / 8;
        file.bytes[at] ^= 1 << bit % 8;
        const bool is_size = at >= WF_SAVED_SIZE_OFFSET && at < WF_SAVED_FRAME_BYTES;
        assert_refused(&file, at < VERSION ? "not a saved" : is_size ? NULL : "damaged");
    }
}

static void what_a_later_release_may_write_is_called_newer(void **state) {
    (void)state;
    const int fields[] = {VERSION, OPERATIONS + 2, SCALE, FLAGS, RANK};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        saved file = example();
        file.bytes[fields[i]] = 12;
        seal(&file);
        assert_refused(&file, "newer");
    }
}

static void a_right_checksum_does_not_excuse_a_wrong_record(void **state) {
    (void)state;
    static const struct {
        wf_op op;
        uint8_t record[12];
        uint64_t size;
        const char *cause;
    } cases[] = {
        {WF_COUNT, {0}, 0, "past its end"},
        {WF_COUNT, {1, 0}, 2, "canonical"},
        {WF_COUNT, {0x81, 0}, 2, "canonical"},
        {WF_COUNT, {128, 128, 128, 128, 128, 128, 128, 128, 128, 1}, 10, "out of range"},
        {WF_SUM, {1, 0, 0, 0, 1}, 5, "canonical"},       /* minus zero */
        {WF_SUM, {1, 0, 0, 0, 2, 0, 2}, 7, "canonical"}, /* an even magnitude */
        {WF_SUM, {1, 0, 0, 0, 2, 0xff, 0x7f, 1}, 8, "out of range"},
        {WF_SUM, {1, 0, 0, 0, 2, 1, 1}, 7, "can't add up"}, /* half, among integers */
        {WF_MIN, {1, 0}, 2, "disagrees"},
        {WF_MIN, {1, 4, 0}, 3, "no element"},
        {WF_MIN, {1, 3, 0}, 3, "no element"},
        {WF_MIN, {1, 1, 2, 0xfe, 1, 1}, 6, "no element"}, /* 2^127, which has 39 digits */
        {WF_ARGMIN, {1, 1, 1, 0, 1}, 5, "past its end"},
        {WF_ARGMIN, {2, 1, 1, 0, 0}, 5, "positions"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const wf_state empty = state_of(WF_KEEP(cases[i].op), NULL, 0, WF_I8);
        saved file = save(&empty);
        memcpy(file.bytes + RECORD, cases[i].record, cases[i].size);
        file.size = RECORD + cases[i].size + WF_SAVED_CHECKSUM_BYTES;
        seal(&file);
        assert_refused(&file, cases[i].cause);
    }
}

static void a_scale_must_be_the_canonical_one_and_within_range(void **state) {
    (void)state;
    static const struct {
        wf_op op;
        int32_t scale;
        uint8_t flags, record[12], size;
        const char *cause;
    } cases[] = {
        {WF_COUNT, -1, 1, {1}, 1, "canonical"},
        {WF_SUM, -1, 1, {1, 0, 0, 0, 2, 0, 5}, 7, "canonical"},            /* 0.5 needs no scale */
        {WF_SUM, -1, 0, {1, 0, 0, 0, 2, 2, 1}, 7, "can't add up"},         /* 0.2, among integers */
        {WF_SUM, -1, 1, {0, 0, 0, 0, 2, 0, 1}, 7, "can't add up"},         /* of no elements */
        {WF_SUM, 0, 1, {1, 0, 0, 0, 2, 0xac, 0x19, 1}, 8, "can't add up"}, /* 2^1622 */
        {WF_SUM, -1, 1, {1, 0, 0, 0, 2, 0xe3, 0x10, 1}, 8, "out of range"}, /* 2^-1074 / 10 */
        {WF_SUMSQ, -1, 1, {1, 0, 0, 0, 3, 0, 1}, 7, "negative sum of squares"},
        {WF_VAR, -1, 1, {2, 0, 0, 0, 2, 0, 3, 2, 0, 1}, 10, "negative variance"},
        {WF_MIN, -1, 0, {1, 1, 2, 0, 1}, 5, "no element"},
        {WF_MIN, -1, 1, {1, 1, 2, 0xff, 1, 1}, 6, "no element"}, /* 2^-128 / 10 */
        {WF_SUM, -451, 1, {1, 0, 0, 0, 2, 0, 1}, 7, "newer"},
        {WF_SUM, INT32_MIN, 1, {1, 0, 0, 0, 2, 0, 1}, 7, "newer"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const wf_state empty = state_of(WF_KEEP(cases[i].op), NULL, 0, WF_I8);
        saved file = save(&empty);
        memcpy(file.bytes + SCALE, &cases[i].scale, sizeof cases[i].scale);
        file.bytes[FLAGS] = cases[i].flags;
        memcpy(file.bytes + RECORD, cases[i].record, cases[i].size);
        file.size = RECORD + cases[i].size + WF_SAVED_CHECKSUM_BYTES;
        seal(&file);
        assert_refused(&file, cases[i].cause);
    }
    saved file = shaped_example();
    memset(file.bytes + SCALE, 0xff, sizeof(int32_t));
    seal(&file);
    assert_refused(&file, "a decimal scale with an output shape");
}

static void a_shape_must_have_exactly_its_records(void **state) {
    (void)state;
    static const struct {
        uint64_t extent[2];
        const char *cause;
    } cases[] = {
        {{2, 3}, "past its end, in output 4"},
        {{1, 3}, "canonical"},
        {{0, UINT64_MAX}, "canonical"},
        {{2, 1000}, "too few bytes"},
        {{1 << 25, 1 << 25}, "too few bytes"},
        {{(UINT64_C(1) << 63) + 2, 2}, "too few bytes"}, /* the product wraps round to 4 */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        saved file = shaped_example();
        memcpy(file.bytes + RECORD, cases[i].extent, sizeof cases[i].extent);
        seal(&file);
        assert_refused(&file, cases[i].cause);
    }
    const saved whole = shaped_example();
    for (uint64_t size = RECORD + WF_SAVED_CHECKSUM_BYTES; size < whole.size; size++) {
        saved file = whole;
        file.size = size;
        seal(&file);
        assert_refused(&file, "damaged");
    }
}

static void whatever_loads_is_canonical_and_can_be_finished(void **state) {
    wf_random random = {2};
    const saved whole = example_under_test(state);
    int accepted = 0;
    for (int trial = 0; trial < 30000; trial++) {
        saved file = whole, again;
        for (int i = 0; i <= trial % 3; i++)
            file.bytes[wf_random_between(&random, OPERATIONS, (int)file.size)] =
                (uint8_t)wf_random_bits(&random);
        seal(&file);
        wf_accumulator *loaded = NULL;
        if (wf_accumulator_load(file.bytes, file.size, NULL, &loaded) != WF_OK) continue;
        accepted++;
        assert_ok(wf_accumulator_save(loaded, again.bytes, sizeof again.bytes, &again.size, NULL));
        assert_int_equal(again.size, file.size);
        assert_memory_equal(again.bytes, file.bytes, file.size);
        for (wf_op op = 1; op < WF_OP_END; op++) {
            if (!(wf_accumulator_operations(loaded) & WF_KEEP(op))) continue;
            double results[sizeof file.bytes];
            const wf_status status = wf_accumulator_result(loaded, op, results, WF_F64, NULL);
            assert_int_equal(status,
                             *state == shaped && needs_an_element(op) ? WF_ERROR_EMPTY : WF_OK);
        }
        wf_accumulator_destroy(loaded);
    }
    assert_in_range(accepted, 1000, 29000);
}

#define WITH_EXAMPLE(test, example)                                                                \
    { #test " (" #example ")", test, NULL, NULL, example }
#define WITH_EACH_EXAMPLE(test)                                                                    \
    cmocka_unit_test(test), WITH_EXAMPLE(test, shaped), WITH_EXAMPLE(test, decimals)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_the_standard_crc_32),
        cmocka_unit_test(any_set_of_operations_loads_as_it_was_saved),
        cmocka_unit_test(the_longest_state_fits),
        cmocka_unit_test(what_is_not_kept_leaves_no_trace),
        cmocka_unit_test(saving_gives_the_size_and_needs_that_capacity),
        WITH_EACH_EXAMPLE(every_truncation_and_extension_is_refused_by_name),
        WITH_EACH_EXAMPLE(every_flipped_bit_is_refused),
        cmocka_unit_test(what_a_later_release_may_write_is_called_newer),
        cmocka_unit_test(a_right_checksum_does_not_excuse_a_wrong_record),
        cmocka_unit_test(a_scale_must_be_the_canonical_one_and_within_range),
        cmocka_unit_test(a_shape_must_have_exactly_its_records),
        WITH_EACH_EXAMPLE(whatever_loads_is_canonical_and_can_be_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
