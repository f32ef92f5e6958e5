/* warpfold-serve: what `warpfold serve` turns into, and the worker that it starts for an upload. */
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "commands.h"
#include "commands/serve.h"
#include "os/application.h"
#include "os/sockets.h"
#include "server.h"
#include "worker.h"

enum { MAX_CONNECTIONS = 256, CONNECTION_BYTES = 128 << 10 };

static struct MHD_Daemon *start_daemon(server *host, wf_descriptor socket) {
    return MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        advance_request, host, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_NOTIFY_COMPLETED,
        end_request, host, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)host->chosen.limits.idle_seconds, MHD_OPTION_END);
}

static outcome open_listener(const char *host, uint16_t port, wf_descriptor *listener,
                             wf_socket_address *bound) {
    const char *lookup_error;
    *listener = wf_socket_listen(host, port, &lookup_error);
    if (*listener != WF_NO_DESCRIPTOR)
        return wf_socket_own_address(*listener, bound)
                   ? DONE
                   : complain(FAILED, "cannot find the server's own address: %m");
    if (lookup_error) return complain(FAILED, "cannot listen on %s: %s", host, lookup_error);
    if (errno == EADDRINUSE)
        return complain(FAILED,
                        "port %u of %s is in use; choose another with --port, or any free one "
                        "with --port 0",
                        port, host);
    return complain(FAILED, "cannot listen on port %u of %s: %m", port, host);
}

/* Prints a URL that reaches the server from this machine. */
static void print_url(const wf_socket_address *bound, bool as_json) {
    const char *name = !strcmp(bound->host, "0.0.0.0") ? "127.0.0.1"
                       : !strcmp(bound->host, "[::]")  ? "[::1]"
                                                       : bound->host;
    char url[sizeof bound->host + sizeof "http://:65535/"];
    snprintf(url, sizeof url, "http://%s:%u/", name, bound->port);
    if (as_json) {
        wf_json json = wf_json_to_file(stdout);
        wf_json_begin_object(&json, NULL);
        wf_json_string(&json, "url", url);
        wf_json_end_object(&json);
    } else {
        printf("Serving on %s\n", url);
    }
    fflush(stdout);
}

static outcome serve(server *host) {
    wf_descriptor listener;
    wf_socket_address bound;
    if (open_listener(host->chosen.host, (uint16_t)host->chosen.port, &listener, &bound))
        return FAILED;
    host->is_local = bound.is_loopback;

    wf_heap_keep_small();
    json_object_seed(0); /* jansson asks for this before there are threads */
    wf_signal_ignore(WF_SIGNAL_BROKEN_PIPE);
    wf_signal_restore_default(WF_SIGNAL_CHILD_ENDED);
    wf_termination_block();

    struct MHD_Daemon *daemon = start_daemon(host, listener);
    if (!daemon) return complain(FAILED, "cannot start the server: %m");
    warn_if_chart_is_missing();
    if (!host->is_local)
        print_message("warning: there is no login, so anyone who can reach %s can run jobs here",
                      host->chosen.host);
    print_url(&bound, host->chosen.json);

    wf_termination_await();
    /* Stopping shuts every socket, which cancels its job. */
    MHD_stop_daemon(daemon);
    return DONE;
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (argc == 2 && strcmp(argv[1], WORKER_WORD) == 0) return run_worker();

    static const command *const commands[] = {&serve_command, NULL};
    const command *named;
    server host;
    outcome status = parse_arguments(argc, argv, commands, &named, &host.chosen);
    if (!status && (host.chosen.help || host.chosen.version))
        status = complain(WRONG_USAGE, "this is a part of warpfold; see warpfold serve --help");
    default_serving(&host.chosen);
    if (!status) status = serve(&host);
    free_settings(&host.chosen);
    return (int)status;
}
