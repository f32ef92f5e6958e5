/* A bool is 0 or 1, whatever its byte holds: it gives what bytes of 0 and 1 give. */
#include "api/problems.h"

enum { ROWS = 70, COLUMNS = 131, COUNT = ROWS * COLUMNS, MOST_OUTPUTS = COLUMNS };

/* The same truths, as any bytes and as 0 and 1. */
typedef struct flags {
    mirror raw, ones;
} flags;

static flags random_flags(wf_device *device, uint64_t seed) {
    static uint8_t raw[COUNT], ones[COUNT];
    wf_random random = {seed};
    for (int i = 0; i < COUNT; i++) {
        ones[i] = !one_in(&random, 3);
        raw[i] = ones[i] ? (uint8_t)(1 + wf_random_below(&random, 255)) : 0;
    }
    return (flags){mirror_of(device, raw, COUNT, WF_U8), mirror_of(device, ones, COUNT, WF_U8)};
}

static void free_flags(flags *both) {
    free_mirror(&both->raw);
    free_mirror(&both->ones);
}

typedef struct layout {
    uint64_t start;
    wf_array view;
    uint32_t axes; /* 0 for the whole */
} layout;

static const layout layouts[] = {
    {0, {NULL, 0, 1, {COUNT}, {1}}, 0},
    {3, {NULL, 0, 1, {COUNT - 8}, {1}}, 0},
    {1, {NULL, 0, 1, {3}, {1}}, 0},
    {0, {NULL, 0, 1, {COUNT / 3}, {3}}, 0},
    {0, {NULL, 0, 2, {ROWS, COLUMNS}, {COLUMNS, 1}}, WF_AXIS(0)},
    {0, {NULL, 0, 2, {ROWS, COLUMNS}, {COLUMNS, 1}}, WF_AXIS(1)},
    {0, {NULL, 0, 2, {ROWS, 3}, {COLUMNS, 2}}, WF_AXIS(1)},
};

static wf_array view_of(const layout *how, const mirror *bytes, wf_type type) {
    wf_array view = how->view;
    view.data = (const uint8_t *)bytes->data + how->start;
    view.type = type;
    return view;
}

typedef struct results {
    double value[MOST_OUTPUTS];
} results;

static results reduce(wf_op op, const layout *how, wf_array x, const wf_array *y,
                      const wf_options *options) {
    results found = {{0}};
    assert_ok(how->axes ? wf_reduce_axes(op, &x, y, how->axes, found.value, WF_F64, options)
                        : wf_reduce(op, &x, y, found.value, WF_F64, options));
    return found;
}

static void assert_same(results got, results wanted) {
    assert_memory_equal(got.value, wanted.value, sizeof got.value);
}

static void every_operation_and_layout_reads_0_or_1(void **state) {
    wf_device *device = device_under_test(state);
    flags x = random_flags(device, 1), kept = random_flags(device, 2);
    for (size_t i = 0; i < 2 * COUNT_OF(layouts); i++) {
        const layout *how = &layouts[i / 2];
        const wf_array mask = view_of(how, &kept.raw, WF_BOOL);
        wf_options options = options_for(device);
        if (i % 2) options.mask = &mask;
        for (wf_op op = 1; op < WF_OP_END; op++) {
            /* A mask may leave a short row with no extreme. */
            const bool may_be_empty = options.mask && mask.shape[mask.rank - 1] == 3;
            if (takes_y(op) || (needs_an_element(op) && may_be_empty)) continue;
            assert_same(reduce(op, how, view_of(how, &x.raw, WF_BOOL), NULL, &options),
                        reduce(op, how, view_of(how, &x.ones, WF_U8), NULL, &options));
        }
    }
    free_flags(&x);
    free_flags(&kept);
}

static void only_the_operand_that_is_bool_is_read_so(void **state) {
    wf_device *device = device_under_test(state);
    flags x = random_flags(device, 3), y = random_flags(device, 4);
    wf_map *map;
    assert_ok(wf_map_create("x * 3 - y", &map));
    const wf_type others[] = {WF_BOOL, WF_U8, WF_I8};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        for (size_t k = 0; k < 2 * COUNT_OF(others); k++) {
            const layout *how = &layouts[i];
            const wf_type type = others[k / 2];
            const wf_array given[] = {view_of(how, &x.raw, WF_BOOL), view_of(how, &y.raw, type)};
            const wf_array plain[] = {view_of(how, &x.ones, WF_U8),
                                      type == WF_BOOL ? view_of(how, &y.ones, WF_U8) : given[1]};
            wf_options options = options_for(device);
            options.map = k % 2 ? map : NULL;
            const wf_op op = options.map ? WF_SUM : WF_DOT;
            for (int first = 0; first < 2; first++)
                assert_same(reduce(op, how, given[first], &given[!first], &options),
                            reduce(op, how, plain[first], &plain[!first], &options));
        }
    wf_map_destroy(map);
    free_flags(&x);
    free_flags(&y);
}

static void every_byte_but_0_counts_once_in_every_way(void **state) {
    wf_device *device = device_under_test(state);
    static uint8_t bytes[256 * 100];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)i;
    void *data = upload(device, bytes, sizeof bytes);
    for (sum_way way = BLOCKING; way < count_ways(device); way++) {
        oracle_result sum = {0};
        const int64_t expected = (int64_t)255 * 100;
        assert_ok(sum_by(way, device, data, sizeof bytes, WF_BOOL, &sum, WF_I64));
        assert_bits(&sum, &expected, WF_I64);
    }
    free_upload(device, data);
}

static void a_list_may_mix_bools_and_bytes(void **state) {
    wf_device *device = device_under_test(state);
    mirror bytes = mirror_of(device, (uint8_t[]){255, 0, 2}, 3, WF_U8);
    const wf_array list[] = {wf_vector(bytes.data, 3, WF_BOOL), wf_vector(bytes.data, 3, WF_U8),
                             wf_vector(bytes.data, 3, WF_BOOL)};
    wf_accumulator *stats = new_accumulator(WF_KEEP_STATS, device);
    assert_ok(wf_accumulator_add_arrays(stats, list, NULL, 3, NULL));
    int64_t sum, index;
    assert_ok(wf_accumulator_result(stats, WF_SUM, &sum, WF_I64, NULL));
    assert_ok(wf_accumulator_result(stats, WF_ARGMAX, &index, WF_I64, NULL));
    assert_int_equal(sum, 2 + 257 + 2);
    assert_int_equal(index, 3);
    wf_accumulator_destroy(stats);
    free_mirror(&bytes);
}

static void segments_read_0_or_1(void **state) {
    wf_device *device = device_under_test(state);
    const wf_options options = options_for(device);
    const wf_array x = wf_vector((uint8_t[]){255, 0, 2, 128, 0, 7}, 6, WF_BOOL);
    const wf_array offsets = wf_vector((int32_t[]){0, 3, 3, 6}, 4, WF_I32);
    int32_t sums[3];
    assert_ok(wf_reduce_segments(WF_SUM, &x, NULL, &offsets, sums, WF_I32, &options));
    assert_memory_equal(sums, ((int32_t[]){2, 0, 2}), sizeof sums);
}

static void bool_is_no_result_type(void **state) {
    (void)state;
    uint8_t byte = 1;
    const wf_array x = wf_vector(&byte, 1, WF_BOOL);
    assert_fails(wf_reduce(WF_MAX, &x, NULL, &byte, WF_BOOL, NULL), WF_ERROR_ARGUMENT,
                 "not a result type");
    assert_int_equal(wf_type_size(WF_BOOL), 1);
    assert_string_equal(wf_type_name(WF_BOOL), "bool");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(every_operation_and_layout_reads_0_or_1),
        ON_EACH_KIND(only_the_operand_that_is_bool_is_read_so),
        ON_EACH_KIND(every_byte_but_0_counts_once_in_every_way),
        ON_EACH_KIND(a_list_may_mix_bools_and_bytes),
        ON_EACH_KIND(segments_read_0_or_1),
        cmocka_unit_test(bool_is_no_result_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
