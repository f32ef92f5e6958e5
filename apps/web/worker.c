/* The server's side of a worker. */
#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/threads.h"

enum { STREAMS = 3, MAX_PRINTED_MIB = 16, TICK_MILLISECONDS = 200 };

static void close_end(int *end) {
    if (*end >= 0) (void)close(*end);
    *end = -1;
}

/* Gives an errno value. A process group of its own leaves Ctrl-C to the server. */
static int spawn(const wf_strings *words, const int streams[STREAMS], pid_t *process) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int failure = words->failed ? ENOMEM : 0;
    for (int i = 0; i < STREAMS && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (!failure)
        failure = posix_spawn(process, "/proc/self/exe", &actions, &attributes,
                              (char *const *)words->items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool start_worker(exchange *call, worker *child, const char *name, const wf_strings *options) {
    wf_strings words = {0};
    wf_strings_add_all(&words, "", (const char *[]){"warpfold-serve", WORKER_WORD, NULL});
    wf_strings_add(&words, "%" PRIu64, call->host->chosen.limits.bytes);
    wf_strings_add_all(&words, "", (const char *[]){name, "stats", "-", NULL});
    wf_strings_add_all(&words, "", options->items);

    int in[2] = {-1, -1}, out[2] = {-1, -1}, messages[2] = {-1, -1};
    const bool has_pipes = !pipe2(in, O_CLOEXEC) && !pipe2(out, O_CLOEXEC) &&
                           !pipe2(messages, O_CLOEXEC) && !fcntl(in[1], F_SETFL, O_NONBLOCK);
    int its[STREAMS] = {in[0], out[1], messages[1]}, ours[STREAMS] = {in[1], out[0], messages[0]};
    pid_t process = 0;
    const int failure = has_pipes ? spawn(&words, its, &process) : errno;
    wf_strings_free(&words);
    for (int i = 0; i < STREAMS; i++) {
        close_end(&its[i]);
        if (failure) close_end(&ours[i]);
    }
    if (failure)
        return refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot start to read the file: %s",
                      strerror(failure));
    *child = (worker){.process = process, .input = ours[0], .outputs = {ours[1], ours[2]}};
    return true;
}

static int reap(worker *child) {
    close_end(&child->input);
    for (int i = 0; i < WORKER_OUTPUTS; i++) close_end(&child->outputs[i]);
    int status = 0;
    while (waitpid(child->process, &status, 0) < 0 && errno == EINTR) continue;
    child->process = 0;
    return status;
}

static bool take_result(exchange *call, worker *child) {
    const int status = reap(child);
    if (WIFSIGNALED(status))
        return refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "the file's reader was ended by: %s",
                      strsignal(WTERMSIG(status)));
    child->result = (outcome)WEXITSTATUS(status);
    return true;
}

static bool collect(exchange *call, int *output, wf_buffer *into) {
    char bytes[1 << 14];
    const ssize_t got = read(*output, bytes, sizeof bytes);
    if (got > 0)
        wf_buffer_add(into, bytes, (size_t)got);
    else
        close_end(output);
    if (into->failed) return refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    return into->size <= MAX_PRINTED_MIB << 20 ||
           refuse(call, MHD_HTTP_CONTENT_TOO_LARGE,
                  "the results take more than %d MiB; choose some columns", MAX_PRINTED_MIB);
}

/* Waits a moment for room in the worker's input, and meanwhile takes what it prints. */
static bool attend(exchange *call, worker *child) {
    /* Some clients shut their sending side and still read, so at first that isn't leaving. */
    const short leaving = wf_clock_seconds() - call->started > 1 ? POLLRDHUP : 0;
    struct pollfd watched[] = {{child->outputs[0], POLLIN, 0},
                               {child->outputs[1], POLLIN, 0},
                               {call->socket, leaving, 0},
                               {child->input, POLLOUT, 0}};
    (void)poll(watched, sizeof watched / sizeof *watched, TICK_MILLISECONDS);
    if (watched[2].revents)
        return refuse(call, MHD_HTTP_BAD_REQUEST, "the connection was closed before the answer");
    if ((watched[0].revents && !collect(call, &child->outputs[0], &child->printed)) ||
        (watched[1].revents && !collect(call, &child->outputs[1], &child->messages)))
        return false;
    return child->outputs[0] >= 0 || child->outputs[1] >= 0 || take_result(call, child);
}

static bool check_time(exchange *call) {
    return !is_overdue(call) ||
           refuse(call, MHD_HTTP_CONTENT_TOO_LARGE,
                  "sending and reading the file took more than %" PRIu64
                  " s (set by --max-seconds); warpfold stats has no such limit",
                  call->host->chosen.limits.seconds);
}

bool feed_worker(exchange *call, worker *child, const char *bytes, size_t size) {
    while (check_time(call)) {
        if (!child->process) return true;
        const ssize_t written = write(child->input, bytes, size);
        if (written < 0 && errno != EAGAIN) return finish_worker(call, child);
        if (written > 0) bytes += written, size -= (size_t)written;
        if (size == 0) return true;
        if (!attend(call, child)) break;
    }
    return false;
}

bool finish_worker(exchange *call, worker *child) {
    close_end(&child->input);
    while (child->process)
        if (!check_time(call) || !attend(call, child)) return false;
    return true;
}

void free_worker(worker *child) {
    if (child->process) {
        (void)kill(child->process, SIGKILL);
        (void)reap(child);
    }
    wf_buffer_free(&child->printed);
    wf_buffer_free(&child->messages);
}
