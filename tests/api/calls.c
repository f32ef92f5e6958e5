#include "api/calls.h"

#include <stdlib.h>
#include <string.h>

mirror mirror_of(wf_device *device, const void *values, uint64_t count, wf_type type) {
    const uint64_t bytes = count * wf_type_size(type);
    void *host = malloc(bytes + 1);
    assert_non_null(host);
    if (bytes) memcpy(host, values, bytes);
    return (mirror){device, host, upload(device, values, bytes), wf_vector(host, count, type)};
}

mirror random_mirror(wf_device *device, uint64_t count, wf_type type, wf_sample_kind kind,
                     uint64_t seed) {
    void *values = calloc(count + 1, wf_type_size(type));
    assert_non_null(values);
    wf_sample_fill(values, count, type, kind, seed);
    const mirror array = mirror_of(device, values, count, type);
    free(values);
    return array;
}

void free_mirror(mirror *array) {
    free_upload(array->device, array->data);
    free(array->host);
}

wf_array device_view(const mirror *array) {
    wf_array view = array->view;
    const ptrdiff_t offset = (const char *)view.data - (const char *)array->host;
    view.data = array->data ? (const char *)array->data + offset : NULL;
    return view;
}

wf_options options_for(wf_device *device) {
    return (wf_options){.size = sizeof(wf_options), .device = device};
}

wf_accumulator *new_accumulator(uint32_t operations, wf_device *home) {
    const wf_options options = options_for(home);
    wf_accumulator *accumulator = NULL;
    assert_ok(wf_accumulator_create(operations, &options, &accumulator));
    return accumulator;
}

/* The last two need a GPU. */
typedef enum route { REDUCE, HOST_ACCUMULATOR, REDUCE_ASYNC, DEVICE_ACCUMULATOR, ROUTES } route;

typedef struct call {
    wf_op op;
    const wf_array *x, *y;
    wf_type result_type;
    wf_options options;
} call;

static wf_status accumulate(const call *asked, oracle_result *result) {
    wf_accumulator *accumulator = new_accumulator(WF_KEEP(asked->op), NULL);
    assert_ok(wf_accumulator_add_arrays(accumulator, asked->x, asked->y, 1, &asked->options));
    const wf_status status =
        wf_accumulator_result(accumulator, asked->op, result, asked->result_type, &asked->options);
    wf_accumulator_destroy(accumulator);
    return status;
}

static void queue(const call *asked, wf_accumulator *accumulator, void *result,
                  wf_workspace *workspace) {
    if (!accumulator) {
        assert_ok(wf_reduce_async(asked->op, asked->x, asked->y, result, asked->result_type,
                                  workspace, &asked->options));
        return;
    }
    assert_ok(
        wf_accumulator_add_async(accumulator, asked->x, asked->y, 1, workspace, &asked->options));
    assert_ok(wf_accumulator_result_async(accumulator, asked->op, result, asked->result_type,
                                          workspace, &asked->options));
}

static wf_status ask(route way, const call *asked, oracle_result *result) {
    if (way == REDUCE)
        return wf_reduce(asked->op, asked->x, asked->y, result, asked->result_type,
                         &asked->options);
    if (way == HOST_ACCUMULATOR) return accumulate(asked, result);
    wf_device *device = asked->options.device;
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(device, &workspace));
    wf_accumulator *accumulator =
        way == DEVICE_ACCUMULATOR ? new_accumulator(WF_KEEP(asked->op), device) : NULL;
    void *on_device = upload(device, result, sizeof *result);
    queue(asked, accumulator, on_device, workspace);
    const wf_status status = wf_workspace_check(workspace, NULL);
    download(device, result, on_device, sizeof *result);
    free_upload(device, on_device);
    wf_accumulator_destroy(accumulator);
    wf_workspace_destroy(workspace);
    return status;
}

void assert_reduces_by(route_set ways, const truth *known, wf_op op, const mirror *x,
                       const mirror *y, wf_type result_type, const wf_options *options) {
    static const char *const names[ROUTES] = {"wf_reduce", "a host accumulator", "wf_reduce_async",
                                              "a device accumulator"};
    const wf_array first = device_view(x), second = device_view(y ? y : x);
    call asked = {op, &first, y ? &second : NULL, result_type,
                  options ? *options : options_for(NULL)};
    asked.options.device = x->device;
    oracle_result untouched;
    memset(&untouched, 0x5a, sizeof untouched);
    const route routes = count_ways(x->device) == WAYS ? ROUTES : REDUCE_ASYNC;
    for (route way = REDUCE; way < routes; way++) {
        const bool accumulates = way == HOST_ACCUMULATOR || way == DEVICE_ACCUMULATOR;
        if (!(ways & (accumulates ? ACCUMULATORS : CALLS))) continue;
        oracle_result result = untouched;
        const wf_status status = ask(way, &asked, &result);
        const size_t written = status ? 0 : wf_type_size(result_type);
        if (!answer_matches(status, &result, result_type, known, op, asked.options.ddof) ||
            memcmp((char *)&result + written, &untouched, sizeof result - written) != 0)
            fail_msg("%s of %s and %s, of rank %u, through %s", wf_op_name(op),
                     wf_type_name(first.type), wf_type_name(second.type), first.rank, names[way]);
    }
}

void assert_reduces(const truth *known, wf_op op, const mirror *x, const mirror *y,
                    wf_type result_type, const wf_options *options) {
    assert_reduces_by(CALLS | ACCUMULATORS, known, op, x, y, result_type, options);
}

/* The type that hides the least. */
static wf_type widest_type(const truth *known, wf_op op) {
    return truth_allows(known, op, WF_I256) ? WF_I256 : WF_F64;
}

void assert_all_reduce(const mirror *x, const mirror *y, const wf_options *options) {
    truth known;
    truth_init(&known);
    truth_add(&known, &x->view, y ? &y->view : NULL, options);
    const uint32_t operations = y ? WF_KEEP(WF_DOT) : keep_unary();
    /* Operations that need the same parts run the same kernels, so each pair shares the routes. */
    const uint32_t called = WF_KEEP(WF_SUM) | WF_KEEP(WF_VAR) | WF_KEEP(WF_NORM2) |
                            WF_KEEP(WF_MIN) | WF_KEEP(WF_ARGMAX);
    for (wf_op op = 1; op < WF_OP_END; op++) {
        const route_set half = called & WF_KEEP(op) ? CALLS : ACCUMULATORS;
        const route_set ways = op == WF_COUNT || takes_y(op) ? CALLS | ACCUMULATORS : half;
        if (operations & WF_KEEP(op))
            assert_reduces_by(ways, &known, op, x, y, widest_type(&known, op), options);
    }
    wf_accumulator *accumulator = new_accumulator(operations, x->device);
    const wf_array first = device_view(x), second = device_view(y ? y : x);
    assert_ok(wf_accumulator_add_arrays(accumulator, &first, y ? &second : NULL, 1, options));
    assert_accumulated(accumulator, &known);
    wf_accumulator_destroy(accumulator);
    truth_clear(&known);
}

void assert_accumulated(const wf_accumulator *accumulator, const truth *known) {
    assert_int_equal(wf_accumulator_is_integer(accumulator), !known->floating);
    const wf_options options = {.size = sizeof options, .ddof = known->count % 2};
    for (wf_op op = 1; op < WF_OP_END; op++) {
        if (!(wf_accumulator_operations(accumulator) & WF_KEEP(op))) continue;
        const wf_type type = widest_type(known, op);
        oracle_result result = {0};
        const wf_status status = wf_accumulator_result(accumulator, op, &result, type, &options);
        assert_answer(status, &result, type, known, op, options.ddof);
    }
}

snapshot take_snapshot(const wf_accumulator *accumulator) {
    snapshot taken = {0};
    assert_ok(wf_accumulator_save(accumulator, taken.bytes, sizeof taken.bytes, &taken.size, NULL));
    return taken;
}

void assert_saves_as(const wf_accumulator *accumulator, const snapshot *expected) {
    const snapshot taken = take_snapshot(accumulator);
    assert_memory_equal(&taken, expected, sizeof taken);
}
