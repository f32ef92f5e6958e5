/* warpfold serve. The server is a program of its own, apps/web/, because its HTTP library loads
 * GnuTLS, which would slow the start of every other command. This command becomes that program,
 * which links this file to parse the same arguments again. */
#include "commands/serve.h"

#include <errno.h>
#include <string.h>

#include "commands.h"
#include "os/application.h"

enum { MAX_SECONDS = 86400 };

bool set_port(settings *chosen, const char *text) {
    chosen->has_port = true;
    chosen->port = 0;
    return strcmp(text, "0") == 0 || parse_count(text, "", UINT16_MAX, &chosen->port);
}

/* The system judges the address, when the server listens. */
bool set_host(settings *chosen, const char *text) {
    chosen->host = text;
    return *text;
}

bool set_allow_host(settings *chosen, const char *text) {
    wf_strings_add(&chosen->allowed_hosts, "%s", text);
    return *text && !strpbrk(text, ":/* ") && !chosen->allowed_hosts.failed;
}

bool set_max_bytes(settings *chosen, const char *text) {
    return parse_count(text, "KMG", UINT64_C(1) << 56, &chosen->limits.bytes);
}

bool set_max_size(settings *chosen, const char *text) {
    return parse_count(text, "KMG", UINT64_C(1) << 56, &chosen->limits.size);
}

bool set_max_uploads(settings *chosen, const char *text) {
    return parse_count(text, "", MAX_UPLOADS, &chosen->limits.uploads);
}

bool set_max_ladders(settings *chosen, const char *text) {
    return parse_count(text, "", MAX_LADDERS, &chosen->limits.ladders);
}

bool set_max_seconds(settings *chosen, const char *text) {
    return parse_count(text, "", MAX_SECONDS, &chosen->limits.seconds);
}

bool set_idle_seconds(settings *chosen, const char *text) {
    return parse_count(text, "", MAX_SECONDS, &chosen->limits.idle_seconds);
}

void default_serving(settings *chosen) {
    serving_limits *limits = &chosen->limits;
    if (!chosen->has_port) chosen->port = 8080;
    if (!chosen->host) chosen->host = "127.0.0.1";
    if (!limits->bytes) limits->bytes = UINT64_C(4) << 30;
    if (!limits->size) limits->size = UINT64_C(256) << 20;
    if (!limits->uploads) limits->uploads = 32;
    if (!limits->ladders) limits->ladders = 1;
    if (!limits->seconds) limits->seconds = 600;
    if (!limits->idle_seconds) limits->idle_seconds = 30;
}

static outcome run_serve(const settings *chosen) {
    wf_path self;
    if (!wf_own_program_path(&self))
        return complain(FAILED, "cannot find this program's own folder: /proc/self/exe: %m");
    const wf_path folder = wf_path_folder(self.text);
    static const char *const places[] = {"warpfold-serve", WF_SERVER_FOLDER "/warpfold-serve"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        wf_path server = wf_path_join(folder.text, places[i]);
        /* With no files among them, the words are still as they were typed. */
        chosen->words[0] = server.text;
        wf_process_become(server.text, chosen->words);
        if (errno != ENOENT) return complain(FAILED, "cannot start %s: %m", server.text);
    }
    return complain(FAILED,
                    "the web server, warpfold-serve, is neither in %s nor in %s from there; "
                    "install libmicrohttpd-dev and libjs-chart.js, and build warpfold again",
                    folder.text, WF_SERVER_FOLDER);
}

const command serve_command = {
    .name = "serve",
    .summary = "show the devices, the ladder and a file's stats in a browser",
    .description = "Serves a web page and the JSON API behind it, until it is interrupted, and\n"
                   "prints its address. Only this machine can reach it, unless --host says\n"
                   "otherwise. There is no login: anyone who can reach it can run jobs.\n",
    .examples = "  warpfold serve\n"
                "  warpfold serve --port 0 --max-bytes 100G\n"
                "  warpfold serve --host 0.0.0.0 --allow-host workstation.lan\n",
    .options = TAKES(OPTION_IDLE_SECONDS + 1) - TAKES(OPTION_PORT),
    .run = run_serve,
};
