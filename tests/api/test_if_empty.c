/* Every call that can give WF_ERROR_EMPTY gives the caller's value instead, if there is one. */
#include <math.h>
#include <string.h>

#include "api/calls.h"
#include "core/ops.h"

/* Three rows of two. The first has only NaNs, which are skipped, and the second is masked. */
static const float values[6] = {NAN, NAN, 1, 2, 7, 5};
static const uint8_t used[6] = {1, 1, 0, 0, 1, 1};
static const int32_t ends[4] = {0, 2, 4, 6};

/* Those from ASYNC on need a GPU. */
typedef enum route {
    WHOLE,
    AXES,
    SEGMENTS,
    PLAIN,
    SHAPED,
    DECIMAL,
    ASYNC,
    AXES_ASYNC,
    SEGMENTS_ASYNC,
    RESIDENT,
    RESIDENT_ASYNC,
    ROUTES
} route;

typedef struct call {
    wf_op op;
    wf_type type;
    wf_array x, mask, offsets;
    wf_options options;
    wf_workspace *workspace;
} call;

static bool has_rows(route way) {
    return way == AXES || way == SEGMENTS || way == SHAPED || way == AXES_ASYNC ||
           way == SEGMENTS_ASYNC;
}

static bool is_queued(route way) {
    return way >= ASYNC && way != RESIDENT;
}

static wf_status accumulate(route way, const call *asked, void *results) {
    const wf_options *options = &asked->options;
    const wf_number cells[] = {{.kind = WF_NUMBER_MISSING}, {.kind = WF_NUMBER_NAN}};
    wf_accumulator *all = NULL;
    if (way == SHAPED) {
        assert_ok(wf_accumulator_create_shaped(WF_KEEP(asked->op), 1, &(uint64_t){3}, NULL, &all));
        assert_ok(wf_accumulator_add_segments(all, &asked->x, NULL, &asked->offsets, options));
    } else {
        all = new_accumulator(WF_KEEP(asked->op), way >= RESIDENT ? options->device : NULL);
        const wf_options skipping = {.size = sizeof skipping, .flags = WF_SKIP_NAN};
        assert_ok(way == DECIMAL ? wf_accumulator_add_numbers(all, cells, NULL, 2, &skipping)
                                 : wf_accumulator_add_arrays(all, &asked->x, NULL, 1, options));
    }
    const wf_status status =
        way == RESIDENT_ASYNC
            ? wf_accumulator_result_async(all, asked->op, results, asked->type, asked->workspace,
                                          options)
            : wf_accumulator_result(all, asked->op, results, asked->type, options);
    if (is_queued(way)) assert_ok(wf_stream_synchronize(options->device, NULL));
    wf_accumulator_destroy(all);
    return status;
}

/* A call with one result gets the first `length` elements, of which none is used. */
static wf_status start(route way, call asked, uint64_t length, void *results) {
    const wf_array *x = &asked.x, *offsets = &asked.offsets;
    const wf_options *options = &asked.options;
    asked.options.mask = &asked.mask;
    if (!has_rows(way)) asked.x.shape[0] = asked.mask.shape[0] = length;
    if (way == AXES || way == AXES_ASYNC) {
        asked.x = (wf_array){x->data, WF_F32, 2, {3, 2}, {2, 1}};
        asked.mask = (wf_array){asked.mask.data, WF_U8, 2, {3, 2}, {2, 1}};
    }
    switch (way) {
    case WHOLE: return wf_reduce(asked.op, x, NULL, results, asked.type, options);
    case AXES: return wf_reduce_axes(asked.op, x, NULL, WF_AXIS(1), results, asked.type, options);
    case SEGMENTS:
        return wf_reduce_segments(asked.op, x, NULL, offsets, results, asked.type, options);
    case ASYNC:
        return wf_reduce_async(asked.op, x, NULL, results, asked.type, asked.workspace, options);
    case AXES_ASYNC:
        return wf_reduce_axes_async(asked.op, x, NULL, WF_AXIS(1), results, asked.type,
                                    asked.workspace, options);
    case SEGMENTS_ASYNC:
        return wf_reduce_segments_async(asked.op, x, NULL, offsets, results, asked.type,
                                        asked.workspace, options);
    default: return accumulate(way, &asked, results);
    }
}

static wf_status finish(route way, call asked, uint64_t length, oracle_result results[3]) {
    if (!is_queued(way)) return start(way, asked, length, results);
    wf_device *device = asked.options.device;
    void *place = upload(device, results, 3 * sizeof *results);
    assert_ok(start(way, asked, length, place));
    const wf_status status = wf_workspace_check(asked.workspace, NULL);
    download(device, results, place, 3 * sizeof *results);
    free_upload(device, place);
    return status;
}

static void check_route(route way, call asked, uint64_t length) {
    const size_t bytes = wf_type_size(asked.type);
    oracle_result filler, results[3] = {0}, expected[3] = {0};
    wf_sample_fill(&filler, sizeof filler, WF_U8, WF_SAMPLE_ANY, way);
    assert_int_equal(finish(way, asked, length, results), WF_ERROR_EMPTY);
    memset(results, 0, sizeof results);
    asked.options.if_empty = &filler;
    assert_ok(finish(way, asked, length, results));
    memcpy(expected, &filler, bytes);
    if (has_rows(way)) {
        truth last;
        oracle_result rounded;
        truth_init(&last);
        truth_add_vector(&last, values + 4, 2, WF_F32);
        assert_ok(truth_round(&last, asked.op, 0, asked.type, &rounded));
        truth_clear(&last);
        memcpy((char *)expected + bytes, &filler, bytes);
        memcpy((char *)expected + 2 * bytes, &rounded, bytes);
    }
    if (memcmp(results, expected, sizeof results) != 0)
        fail_msg("%s as %s by route %d", wf_op_name(asked.op), wf_type_name(asked.type), way);
}

static void an_extreme_or_index_of_nothing_is_the_callers_value(void **state) {
    wf_device *device = device_under_test(state);
    mirror x = mirror_of(device, values, 6, WF_F32), mask = mirror_of(device, used, 6, WF_U8);
    mirror offsets = mirror_of(device, ends, 4, WF_I32);
    call asked = {.x = device_view(&x),
                  .mask = device_view(&mask),
                  .offsets = device_view(&offsets),
                  .options = options_for(device)};
    asked.options.flags = WF_SKIP_NAN;
    if (count_ways(device) == WAYS) assert_ok(wf_workspace_create(device, &asked.workspace));
    for (asked.op = 1; asked.op < WF_OP_END; asked.op++)
        for (asked.type = 1; asked.type < WF_TYPE_END; asked.type++) {
            if (!wf_is_ordering(wf_ops[asked.op].formula) || asked.type == WF_BOOL ||
                !(wf_type_is_floating(asked.type) || wf_is_whole(asked.op, false)))
                continue;
            for (route way = WHOLE; way < (asked.workspace ? ROUTES : ASYNC); way++)
                check_route(way, asked, asked.type % 2 ? 4 : 0);
        }
    wf_workspace_destroy(asked.workspace);
    free_mirror(&x);
    free_mirror(&mask);
    free_mirror(&offsets);
}

static void other_operations_ignore_it(void **state) {
    wf_options options = options_for(device_under_test(state));
    options.if_empty = &(uint8_t){9}; /* too short for the result, so it must not even be read */
    const wf_array none = {NULL, WF_F32, 2, {1, 0}, {0, 1}};
    double result = 9;
    assert_ok(wf_reduce(WF_SUM, &none, NULL, &result, WF_F64, &options));
    assert_true(result == 0);
    assert_ok(wf_reduce_axes(WF_MEAN, &none, NULL, WF_AXIS(1), &result, WF_F64, &options));
    assert_true(isnan(result));
}

static void for_digits_it_is_a_string(void **state) {
    wf_accumulator *all = new_accumulator(WF_KEEP_STATS, device_under_test(state));
    const wf_options options = {.size = sizeof options, .if_empty = "none"};
    char text[5];
    assert_fails(wf_accumulator_result_digits(all, WF_MAX, text, 5, NULL), WF_ERROR_EMPTY, "max");
    assert_fails(wf_accumulator_result_digits(all, WF_MAX, text, 4, &options), WF_ERROR_OVERFLOW,
                 "5 bytes");
    assert_ok(wf_accumulator_result_digits(all, WF_MAX, text, 5, &options));
    assert_string_equal(text, "none");
    assert_ok(wf_accumulator_result_digits(all, WF_SUM, text, 5, &options));
    assert_string_equal(text, "0");
    assert_ok(wf_accumulator_add(all, used, 6, WF_U8, NULL));
    assert_ok(wf_accumulator_result_digits(all, WF_MAX, text, 5, &options));
    assert_string_equal(text, "1");
    wf_accumulator_destroy(all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(an_extreme_or_index_of_nothing_is_the_callers_value),
        ON_EACH_KIND(other_operations_ignore_it),
        ON_EACH_KIND(for_digits_it_is_a_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
