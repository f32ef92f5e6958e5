/* warpfold devices: lists each device and its properties. */
#include <stdlib.h>

#include "commands.h"
#include "common/describe.h"
#include "io/json.h"

/* Each property is listed once. It becomes a member of a JSON object, or if `json` is NULL, a line
 * of text. */

static void print_label(const char *label) {
    printf("\n    %-34s", label);
}

static void list_text(wf_json *json, const char *key, const char *label, const char *text) {
    if (json) {
        wf_json_string(json, key, text);
        return;
    }
    print_label(label);
    wf_print_text(stdout, text);
}

/* 0 stands for a count that is unknown. */
static void list_count(wf_json *json, const char *key, const char *label, uint64_t count) {
    const wf_digits digits = wf_digits_of(WF_U64, &count);
    if (json)
        wf_json_number(json, key, count ? digits.text : NULL);
    else
        list_text(json, key, label, count ? digits.text : "unknown");
}

static void list_bytes(wf_json *json, const char *key, const char *label, uint64_t bytes) {
    if (json || !bytes) {
        list_count(json, key, label, bytes);
        return;
    }
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++) amount /= 1024;
    print_label(label);
    printf("%.4g %s", amount, units[unit]);
}

static void list_extents(wf_json *json, const char *key, const char *label, const uint32_t of[3]) {
    if (!json) {
        print_label(label);
        printf("%u x %u x %u", of[0], of[1], of[2]);
        return;
    }
    wf_json_begin_array(json, key);
    for (int axis = 0; axis < 3; axis++) wf_json_unsigned(json, NULL, of[axis]);
    wf_json_end_array(json);
}

static void list_cpu(wf_json *json, const wf_device_info *cpu) {
    list_bytes(json, "memory_bytes", "memory", cpu->memory_bytes);
    list_count(json, "cores", "cores (threads used by default)", cpu->cores);
    list_text(json, "vectors", "vector kernels", cpu->vectors);
}

static void list_gpu(wf_json *json, const wf_device_info *gpu) {
    char capability[24];
    snprintf(capability, sizeof capability, "%u.%u", gpu->compute_major, gpu->compute_minor);
    list_text(json, "compute_capability", "compute capability", capability);
    list_bytes(json, "memory_bytes", "memory", gpu->memory_bytes);
    list_count(json, "multiprocessors", "multiprocessors", gpu->multiprocessors);
    list_count(json, "cores", "cores", gpu->cores);
    list_count(json, "warp_size", "warp size", gpu->warp_size);
    list_bytes(json, "l2_cache_bytes", "L2 cache", gpu->l2_cache_bytes);
    list_bytes(json, "constant_bytes", "constant memory", gpu->constant_bytes);
    list_bytes(json, "shared_bytes_per_block", "shared memory per block",
               gpu->shared_bytes_per_block);
    list_bytes(json, "max_shared_bytes_per_block", "  on request", gpu->max_shared_bytes_per_block);
    list_bytes(json, "shared_bytes_per_multiprocessor", "shared memory per multiprocessor",
               gpu->shared_bytes_per_multiprocessor);
    list_count(json, "max_threads_per_block", "threads per block", gpu->max_threads_per_block);
    list_count(json, "max_threads_per_multiprocessor", "threads per multiprocessor",
               gpu->max_threads_per_multiprocessor);
    list_extents(json, "max_block", "largest block", gpu->max_block);
    list_extents(json, "max_grid", "largest grid", gpu->max_grid);
}

static void list_properties(wf_json *json, const wf_device_info *device) {
    if (device->kind == WF_DEVICE_CPU)
        list_cpu(json, device);
    else if (device->multiprocessors) /* an entry that only says why there is no GPU has none */
        list_gpu(json, device);
}

static void print_json(const wf_device_info *devices, uint32_t count) {
    wf_json json = wf_json_to_file(stdout);
    wf_json_begin_rows(&json);
    for (const wf_device_info *device = devices; device < devices + count; device++) {
        wf_json_begin_object(&json, NULL);
        wf_json_string(&json, "id", device->id);
        wf_json_string(&json, "name", device->name);
        wf_json_string(&json, "kind", device_kind_name(device->kind));
        wf_json_bool(&json, "usable", !device->problem[0]);
        if (device->problem[0]) wf_json_string(&json, "problem", device->problem);
        list_properties(&json, device);
        wf_json_end_object(&json);
    }
    wf_json_end_array(&json);
}

static void print_list(const wf_device_info *devices, uint32_t count) {
    for (const wf_device_info *device = devices; device < devices + count; device++) {
        printf("%s%s: ", device > devices ? "\n" : "", device->id);
        wf_print_text(stdout, device->name);
        if (device->problem[0]) {
            fputs("\n    not usable: ", stdout);
            wf_print_text(stdout, device->problem);
        }
        list_properties(NULL, device);
        putchar('\n');
    }
}

static outcome run_devices(const settings *chosen) {
    uint32_t count = chosen->device ? 1 : wf_device_count();
    wf_device_info *devices = calloc(count, sizeof *devices);
    if (!devices) return complain(FAILED, "out of memory");

    outcome status = DONE;
    for (uint32_t i = 0; !status && i < count; i++) {
        wf_device *named;
        devices[i].size = sizeof *devices;
        status = chosen->device ? open_device(chosen->device, &named, &devices[i])
                                : check(wf_device_describe(i, &devices[i]));
    }
    if (!status) (chosen->json ? print_json : print_list)(devices, count);
    free(devices);
    return status;
}

const command devices_command = {
    .name = "devices",
    .summary = "list the CPU, the GPUs and the emulator",
    .description = "Lists each device with its limits, under the name that --device takes, and\n"
                   "says why a GPU can't be used. With --device, lists only that one.\n",
    .examples = "  warpfold devices\n"
                "  warpfold devices --device emu:h100 --json\n",
    .options = TAKES(OPTION_DEVICE),
    .run = run_devices,
};
