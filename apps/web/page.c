/* What a browser loads first: the page's files, which are built into the program; chart.js, which
 * is the system's; and the devices and limits, from which the page fills in its choices. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "common/describe.h"
#include "core/ops.h"
#include "server.h"

/* ---- Files ----------------------------------------------------------------------------------- */

#define CHART_ADVICE "install libjs-chart.js, or set WARPFOLD_CHART_JS to a chart.js of version 3"

extern const wf_file wf_files_page[];

static const char script_type[] = "text/javascript; charset=utf-8";

static const wf_file *find_file(const char *path) {
    if (*path++ != '/') return NULL;
    for (const wf_file *file = wf_files_page; file->name; file++)
        if (strcmp(file->name, *path ? path : "index.html") == 0) return file;
    return NULL;
}

bool is_page_file(const char *path) {
    return find_file(path) != NULL;
}

static const char *type_of(const char *name) {
    const char *suffix = strrchr(name, '.');
    if (strcmp(suffix, ".html") == 0) return "text/html; charset=utf-8";
    if (strcmp(suffix, ".css") == 0) return "text/css; charset=utf-8";
    return strcmp(suffix, ".svg") == 0 ? "image/svg+xml" : script_type;
}

static void show_page_file(exchange *call) {
    const wf_file *file = find_file(call->path);
    call->status = MHD_HTTP_OK;
    call->type = type_of(file->name);
    wf_buffer_add(&call->body, file->text, strlen(file->text));
}

static const char *chart_path(void) {
    const char *chosen = getenv("WARPFOLD_CHART_JS");
    return chosen && *chosen ? chosen : "/usr/share/javascript/chart.js/chart.min.js";
}

void warn_if_chart_is_missing(void) {
    wf_buffer script = {0};
    if (!wf_buffer_read_file(&script, chart_path()))
        print_message("warning: the page will have no charts: %s: %m; " CHART_ADVICE, chart_path());
    wf_buffer_free(&script);
}

static void show_chart(exchange *call) {
    call->status = MHD_HTTP_OK;
    call->type = script_type;
    if (!wf_buffer_read_file(&call->body, chart_path()))
        refuse(call, MHD_HTTP_NOT_FOUND, "the server has no chart.js; " CHART_ADVICE);
}

const route page_route = {"GET", "/*", .finish = show_page_file};
const route chart_route = {"GET", "/chart.js", .finish = show_chart};

/* ---- GET /api/devices ------------------------------------------------------------------------ */

#define PROPERTY(field)                                                                            \
    { #field, offsetof(wf_device_info, field) }

static const struct {
    const char *name;
    size_t offset; /* of a uint32_t */
} device_properties[] = {
    PROPERTY(cores),
    PROPERTY(compute_major),
    PROPERTY(compute_minor),
    PROPERTY(multiprocessors),
    PROPERTY(warp_size),
    PROPERTY(constant_bytes),
    PROPERTY(shared_bytes_per_block),
    PROPERTY(max_shared_bytes_per_block),
    PROPERTY(shared_bytes_per_multiprocessor),
    PROPERTY(l2_cache_bytes),
    PROPERTY(max_threads_per_block),
    PROPERTY(max_threads_per_multiprocessor),
};

static void write_extents(wf_json *json, const char *key, const uint32_t of[3]) {
    wf_json_begin_array(json, key);
    for (int axis = 0; axis < 3; axis++) wf_json_unsigned(json, NULL, of[axis]);
    wf_json_end_array(json);
}

static void write_device(wf_json *json, const wf_device_info *device) {
    wf_json_begin_object(json, NULL);
    wf_json_string(json, "id", device->id);
    wf_json_string(json, "kind", device_kind_name(device->kind));
    wf_json_message(json, "name", device->name);
    wf_json_bool(json, "usable", !device->problem[0]);
    wf_json_message(json, "problem", device->problem);
    wf_json_string(json, "vectors", device->vectors);
    wf_json_quoted_unsigned(json, "memory_bytes", device->memory_bytes);
    write_extents(json, "max_block", device->max_block);
    write_extents(json, "max_grid", device->max_grid);
    for (size_t i = 0; i < sizeof device_properties / sizeof *device_properties; i++)
        wf_json_value(json, device_properties[i].name, WF_U32,
                      (const char *)device + device_properties[i].offset);
    wf_json_end_object(json);
}

static void show_devices(exchange *call) {
    wf_json json = begin_answer(call, MHD_HTTP_OK);
    wf_json_begin_object(&json, NULL);
    wf_json_string(&json, "version", wf_version());
    wf_json_begin_array(&json, "devices");
    for (uint32_t i = 0; i < wf_device_count(); i++) {
        wf_device_info device = {.size = sizeof device};
        if (wf_device_describe(i, &device) != WF_OK) {
            refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "%s", wf_last_error());
            return;
        }
        write_device(&json, &device);
    }
    wf_json_end_array(&json);
    wf_json_end_object(&json);
}

const route devices_route = {"GET", "/api/devices", .finish = show_devices};

/* ---- GET /api/limits ------------------------------------------------------------------------- */

static void write_types(wf_json *json, const char *key, bool only_floating) {
    wf_json_begin_array(json, key);
    for (wf_type type = 0; (type = wf_next_element_type(type));)
        if (!only_floating || wf_type_is_floating(type))
            wf_json_string(json, NULL, wf_types[type].name);
    wf_json_end_array(json);
}

static void show_limits(exchange *call) {
    const serving_limits *limits = &call->host->chosen.limits;
    wf_json json = begin_answer(call, MHD_HTTP_OK);
    wf_json_begin_object(&json, NULL);
    wf_json_quoted_unsigned(&json, "upload_bytes", limits->bytes);
    wf_json_quoted_unsigned(&json, "ladder_count", limits->size);
    wf_json_unsigned(&json, "ladder_threads", WF_LADDER_MAX_THREADS);
    wf_json_unsigned(&json, "ladder_blocks", MAX_SERVED_BLOCKS);
    wf_json_unsigned(&json, "uploads", limits->uploads);
    wf_json_unsigned(&json, "ladders", limits->ladders);
    wf_json_unsigned(&json, "seconds", limits->seconds);
    write_types(&json, "element_types", false);
    write_types(&json, "result_types", true);
    wf_json_begin_array(&json, "statistics");
    for (wf_op op = WF_NO_OP + 1; op < WF_OP_END; op++)
        if (wf_ops[op].is_in_stats) wf_json_string(&json, NULL, wf_ops[op].name);
    wf_json_end_array(&json);
    wf_json_end_object(&json);
}

const route limits_route = {"GET", "/api/limits", .finish = show_limits};
