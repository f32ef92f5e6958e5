#include "api/ways.h"

#include <stdlib.h>
#include <string.h>

sum_way count_ways(const wf_device *device) {
    wf_device_info info = {.size = sizeof info};
    assert_ok(wf_device_get_info(device, &info));
    return info.kind == WF_DEVICE_CPU ? ASYNCHRONOUS : WAYS;
}

static wf_status sum_accumulated(const void *data, uint64_t count, wf_type type, void *result,
                                 wf_type result_type, const wf_options *options) {
    wf_accumulator *accumulator = NULL;
    assert_ok(wf_accumulator_create(WF_KEEP(WF_SUM), NULL, &accumulator));
    wf_status status = wf_accumulator_add(accumulator, data, count, type, options);
    if (!status) status = wf_accumulator_result(accumulator, WF_SUM, result, result_type, NULL);
    wf_accumulator_destroy(accumulator);
    return status;
}

static wf_status sum_asynchronously(wf_device *device, const void *data, uint64_t count,
                                    wf_type type, oracle_result *result, wf_type result_type) {
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(device, &workspace));
    void *on_device = upload(device, result, sizeof *result);
    wf_status status = wf_sum_async(data, count, type, on_device, result_type, workspace, NULL);
    if (!status) status = wf_workspace_check(workspace, NULL);
    download(device, result, on_device, sizeof *result);
    free_upload(device, on_device);
    wf_workspace_destroy(workspace);
    return status;
}

wf_status sum_by(sum_way way, wf_device *device, const void *data, uint64_t count, wf_type type,
                 oracle_result *result, wf_type result_type) {
    const wf_options options = {.size = sizeof options, .device = device};
    switch (way) {
    case BLOCKING: return wf_sum(data, count, type, result, result_type, &options);
    case ACCUMULATED: return sum_accumulated(data, count, type, result, result_type, &options);
    default: return sum_asynchronously(device, data, count, type, result, result_type);
    }
}

void assert_every_way(wf_device *device, const void *data, uint64_t count, wf_type type,
                      wf_type result_type, const oracle *expected) {
    static const char *const way_names[WAYS] = {"wf_sum", "an accumulator", "wf_sum_async"};
    oracle_result rounded;
    const bool fits = oracle_round(expected, result_type, &rounded);
    oracle_result untouched;
    memset(&untouched, 0x5a, sizeof untouched);
    oracle_result wanted = untouched;
    if (fits) memcpy(&wanted, &rounded, wf_type_size(result_type));

    for (sum_way way = BLOCKING; way < count_ways(device); way++) {
        oracle_result result = untouched;
        const wf_status status = sum_by(way, device, data, count, type, &result, result_type);
        if (!status_matches(status, fits ? WF_OK : WF_ERROR_OVERFLOW, fits ? NULL : "fit") ||
            !bits_match(&result, &wanted, WF_I256))
            fail_msg("%s of %llu %s to %s", way_names[way], (unsigned long long)count,
                     wf_type_name(type), wf_type_name(result_type));
    }
}

void assert_array(wf_device *device, const void *values, uint64_t count, wf_type type,
                  wf_type result_type) {
    oracle expected;
    oracle_init(&expected);
    oracle_add(&expected, values, count, type);
    void *data = upload(device, values, count * wf_type_size(type));
    assert_every_way(device, data, count, type, result_type, &expected);
    free_upload(device, data);
    oracle_clear(&expected);
}

void *new_samples(uint64_t count, wf_type type, wf_sample_kind kind) {
    void *values = malloc(count * wf_type_size(type));
    assert_non_null(values);
    wf_sample_fill(values, count, type, kind, count + (uint64_t)type);
    return values;
}
