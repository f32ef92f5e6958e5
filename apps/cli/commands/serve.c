/* The server is a program of its own, apps/web/, because its HTTP library loads GnuTLS, which would
 * slow the start of every other command. It parses the same words again. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "os/files.h"

static outcome run_serve(const settings *chosen) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return complain(FAILED, "cannot find this program's own folder: /proc/self/exe: %m");
    const char *folder = dirname(self);
    static const char *const places[] = {"warpfold-serve", WF_SERVER_FOLDER "/warpfold-serve"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        wf_path server = wf_path_join(folder, places[i]);
        /* With no files among them, the words are still as they were typed. */
        chosen->words[0] = server.text;
        execv(server.text, chosen->words);
        if (errno != ENOENT) return complain(FAILED, "cannot start %s: %m", server.text);
    }
    return complain(FAILED,
                    "the web server, warpfold-serve, is neither in %s nor in %s from there; "
                    "install libmicrohttpd-dev and libjs-chart.js, and build warpfold again",
                    folder, WF_SERVER_FOLDER);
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
