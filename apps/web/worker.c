/* The server's side of a worker: starts it, feeds it the upload, and collects its records, while
 * watching the clock and the client's connection. */
#include "worker.h"

#include <errno.h>
#include <inttypes.h>

#include "os/threads.h"

enum {
    MAX_RESULT_MIB = 16, /* of the JSON arrays of results, problems and keys */
    /* For the table and the columns' titles too. The notes take far less. */
    MAX_RECORD_BYTES = 4 * MAX_RESULT_MIB << 20,
    TICK_MILLISECONDS = 200
};

static void close_end(wf_descriptor *end) {
    wf_descriptor_close(*end);
    *end = WF_NO_DESCRIPTOR;
}

/* A failure leaves its cause in errno. Being detached, the worker leaves Ctrl-C to the server. */
static bool spawn(worker *child) {
    static const char *const arguments[] = {"warpfold-serve", WORKER_WORD, NULL};
    wf_descriptor in[2] = {WF_NO_DESCRIPTOR, WF_NO_DESCRIPTOR};
    wf_descriptor out[2] = {WF_NO_DESCRIPTOR, WF_NO_DESCRIPTOR};
    wf_process process = 0;
    const bool started =
        wf_pipe_open(in) && wf_pipe_open(out) && wf_descriptor_stop_blocking(in[1]) &&
        wf_process_start(wf_own_program_link().text, arguments,
                         (wf_descriptor[]){in[0], out[1], WF_STANDARD_ERROR}, true, &process);
    wf_descriptor_close(in[0]);
    wf_descriptor_close(out[1]);
    if (started) {
        *child = (worker){.process = process, .input = in[1], .output = out[0]};
    } else {
        wf_descriptor_close(in[1]);
        wf_descriptor_close(out[0]);
    }
    return started;
}

bool start_worker(exchange *call, worker *child, const char *name, const wf_buffer *options) {
    if (!spawn(child))
        return refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot start to read the file: %s",
                      strerror(errno));
    const worker_request request = {call->host->chosen.limits.bytes,
                                    strlen(name) + 1 + options->size};
    return feed_worker(call, child, (const char *)&request, sizeof request) &&
           feed_worker(call, child, name, strlen(name) + 1) &&
           feed_worker(call, child, wf_buffer_text(options), options->size);
}

/* A record that was cut short has no NUL, and doesn't count. */
const char *next_record(const worker *child, worker_record kind, const char *earlier) {
    const char *start = wf_buffer_text(&child->records), *end = start + child->records.size;
    for (const char *at = earlier ? earlier + strlen(earlier) + 1 : start; at < end;) {
        const char *next = at + strlen(at) + 1;
        if (*at == (char)kind && next <= end) return at + 1;
        at = next;
    }
    return NULL;
}

static size_t size_of_record(const worker *child, worker_record kind) {
    const char *text = next_record(child, kind, NULL);
    return text ? strlen(text) : 0;
}

static bool refuse_size(exchange *call) {
    return refuse(call, MHD_HTTP_CONTENT_TOO_LARGE,
                  "the results take more than %d MiB; choose some columns", MAX_RESULT_MIB);
}

static wf_exit wait_for_end(worker *child) {
    close_end(&child->input);
    close_end(&child->output);
    const wf_exit end = wf_process_wait(child->process);
    child->process = 0;
    return end;
}

static bool take_status(exchange *call, worker *child) {
    const wf_exit end = wait_for_end(child);
    if (end.signal)
        return refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "the file's reader was ended by: %s",
                      end.signal);
    child->status = end.code;
    const size_t size = size_of_record(child, RECORD_COLUMNS) +
                        size_of_record(child, RECORD_LEFT_OUT) +
                        size_of_record(child, RECORD_GROUPS);
    return size <= MAX_RESULT_MIB << 20 || refuse_size(call);
}

static bool collect(exchange *call, worker *child) {
    char bytes[1 << 14];
    const int64_t got = wf_descriptor_read(child->output, bytes, sizeof bytes);
    if (got <= 0) return take_status(call, child);
    wf_buffer_add(&child->records, bytes, (size_t)got);
    if (child->records.failed) return refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    return child->records.size <= MAX_RECORD_BYTES || refuse_size(call);
}

/* Waits a moment for the worker to take more input, and meanwhile collects what it writes. */
static bool wait_a_moment(exchange *call, worker *child) {
    /* Some clients shut their sending side and still read, so at first that isn't leaving. */
    const unsigned leaving = wf_clock_seconds() - call->started > 1 ? WF_PEER_CLOSED : 0;
    enum { OUTPUT, CLIENT, INPUT, WATCHED };
    wf_polled watched[WATCHED] = {[OUTPUT] = {.descriptor = child->output, .wanted = WF_READABLE},
                                  [CLIENT] = {.descriptor = call->socket, .wanted = leaving},
                                  [INPUT] = {.descriptor = child->input, .wanted = WF_WRITABLE}};
    (void)wf_poll(watched, WATCHED, TICK_MILLISECONDS);
    if (watched[CLIENT].is_ready)
        return refuse(call, MHD_HTTP_BAD_REQUEST, "the connection was closed before the answer");
    return !watched[OUTPUT].is_ready || collect(call, child);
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
        const int64_t written = wf_descriptor_write_some(child->input, bytes, size);
        if (written < 0 && errno != EAGAIN) return finish_worker(call, child);
        if (written > 0) bytes += written, size -= (size_t)written;
        if (size == 0) return true;
        if (!wait_a_moment(call, child)) break;
    }
    return false;
}

bool finish_worker(exchange *call, worker *child) {
    close_end(&child->input);
    while (child->process)
        if (!check_time(call) || !wait_a_moment(call, child)) return false;
    return true;
}

void free_worker(worker *child) {
    if (child->process) {
        wf_process_kill(child->process);
        (void)wait_for_end(child);
    }
    wf_buffer_free(&child->records);
}
