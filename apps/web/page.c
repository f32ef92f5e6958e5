/* The page's files, which are in the program, and chart.js, which is the system's. */
#include <stdlib.h>
#include <string.h>

#include "os/files.h"
#include "routes.h"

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
