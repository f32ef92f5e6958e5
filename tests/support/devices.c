#include "support/devices.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/runtime.h"
#include "support/asserts.h"

enum { DEVICE_ALIGNMENT = 256 };

static bool gpu_is_required(void) {
    const char *required = getenv("WARPFOLD_REQUIRE_GPU");
    return required && strcmp(required, "1") == 0;
}

wf_device *open_or_skip(const char *id) {
    wf_device *device = NULL;
    const wf_status status = wf_device_open(id, &device);
    const bool is_gpu = strncmp(id, "cuda", strlen("cuda")) == 0;
    if (is_gpu && status == WF_ERROR_UNAVAILABLE && !gpu_is_required())
        skip_because("no usable GPU (%s)", wf_last_error());
    if (!wf_built_in_emulator && strncmp(id, "emu", strlen("emu")) == 0)
        skip_because("no emulator in this build");
    assert_ok(status);
    return device;
}

wf_device *device_under_test(void **state) {
    const char *only = getenv("WARPFOLD_TEST_DEVICE");
    if (only && strcmp(only, *state) != 0) skip_because("WARPFOLD_TEST_DEVICE is %s", only);
    return open_or_skip(*state);
}

static bool is_cpu(const wf_device *device) {
    wf_device_info info = {.size = sizeof info};
    assert_ok(wf_device_get_info(device, &info));
    return info.kind == WF_DEVICE_CPU;
}

void *upload(wf_device *device, const void *data, uint64_t bytes) {
    void *copy = NULL;
    if (bytes == 0) return NULL;
    if (is_cpu(device)) {
        assert_int_equal(posix_memalign(&copy, DEVICE_ALIGNMENT, bytes), 0);
        return memcpy(copy, data, bytes);
    }
    assert_ok(wf_alloc(device, bytes, &copy));
    assert_ok(wf_copy(device, WF_TO_DEVICE, copy, data, bytes, NULL));
    return copy;
}

void download(wf_device *device, void *to, const void *from, uint64_t bytes) {
    if (bytes == 0) return;
    if (is_cpu(device))
        memcpy(to, from, bytes);
    else
        assert_ok(wf_copy(device, WF_FROM_DEVICE, to, from, bytes, NULL));
}

void free_upload(wf_device *device, void *pointer) {
    if (is_cpu(device))
        free(pointer);
    else
        assert_ok(wf_free(device, pointer));
}
