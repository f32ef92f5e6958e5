/* POST /api/ladder. The ladder runs on a thread of its own and leaves lines of JSON, which the
 * connection's thread sends as they come. */
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "jobs.h"
#include "ladder_events.h"
#include "ladder_options.h"
#include "routes.h"

enum { MAX_BODY_BYTES = 4096 };

static const double progress_seconds = 0.1;

typedef struct climb {
    exchange *call;
    wf_buffer request;
    job place;
    pthread_t thread;
    bool has_thread;

    /* The ladder's thread alone uses these. */
    ladder_report report;
    double last_progress;
    bool was_stopped;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    wf_buffer lines; /* not yet sent */
    bool has_started, has_ended;
} climb;

/* ---- The ladder's thread --------------------------------------------------------------------- */

/* Progress is dropped while the client lags, so only the results can pile up. */
static void post(climb *run, json_t *event, bool may_drop) {
    pthread_mutex_lock(&run->lock);
    if (!run->has_started)
        add_json_line(&run->lines, json_pack("{ss ss}", "event", "started", "job", run->place.id));
    if (may_drop && run->has_started && run->lines.size)
        json_decref(event);
    else
        add_json_line(&run->lines, event);
    run->has_started = true;
    pthread_cond_signal(&run->changed);
    pthread_mutex_unlock(&run->lock);
}

static bool must_stop(climb *run) {
    struct pollfd client = {.fd = run->call->socket, .events = POLLRDHUP};
    if (poll(&client, 1, 0) > 0) run->place.is_cancelled = true;
    return run->was_stopped = run->place.is_cancelled || is_overdue(run->call);
}

static int32_t tell_progress(void *user, const wf_ladder_progress *progress) {
    climb *run = user;
    if (now() - run->last_progress >= progress_seconds) {
        run->last_progress = now();
        post(run, progress_event(progress), true);
    }
    return must_stop(run);
}

static int32_t tell_result(void *user, const wf_rung_result *result) {
    climb *run = user;
    ladder_report *report = &run->report;
    report->results[report->result_count++] = *result;
    post(run, result_event(result), false);
    return must_stop(run) || report->result_count == MAX_LADDER_RESULTS;
}

static void post_error(climb *run, json_t *message) {
    post(run, json_pack("{ss so}", "event", "error", "error", message), false);
}

static void post_ending(climb *run) {
    if (!run->was_stopped) {
        if (run->report.options.sweep == WF_SWEEP_SIZE) {
            post(run, crossover_event(&run->report, WF_RUNG_CPU_LOOP), false);
            post(run, crossover_event(&run->report, WF_RUNG_EXACT_CPU), false);
        }
        post(run, json_pack("{ss}", "event", "done"), false);
    } else if (run->place.is_cancelled) {
        post(run, json_pack("{ss}", "event", "cancelled"), false);
    } else {
        post_error(run, json_sprintf("the ladder was stopped after %" PRIu64
                                     " s (set by --max-seconds); choose fewer values or rungs",
                                     run->call->host->chosen.limits.seconds));
    }
}

static unsigned http_status_of(wf_status failure) {
    if (failure == WF_ERROR_ARGUMENT) return MHD_HTTP_BAD_REQUEST;
    return failure == WF_ERROR_MEMORY ? MHD_HTTP_CONTENT_TOO_LARGE : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static void *run_ladder(void *user) {
    climb *run = user;
    const wf_status status = wf_ladder_run(&run->report.options);
    malloc_trim(0);
    /* Before the last line, so that a client that has read it can start the next ladder. */
    leave_job(&run->place);
    if (status == WF_OK)
        post_ending(run);
    else if (run->has_started)
        post_error(run, json_message(wf_last_error()));
    else /* the connection's thread is still waiting to learn how to answer */
        refuse(run->call, http_status_of(status), "%s", wf_last_error());
    pthread_mutex_lock(&run->lock);
    run->has_ended = true;
    pthread_cond_signal(&run->changed);
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

/* ---- The connection's thread ----------------------------------------------------------------- */

static ssize_t read_lines(void *user, uint64_t position, char *to, size_t room) {
    (void)position;
    climb *run = ((exchange *)user)->work;
    wf_buffer *lines = &run->lines;
    pthread_mutex_lock(&run->lock);
    while (!lines->size && !run->has_ended) pthread_cond_wait(&run->changed, &run->lock);
    const bool has_failed = lines->failed;
    const size_t size = wf_smaller(room, lines->size);
    if (size) {
        memcpy(to, lines->bytes, size);
        memmove(lines->bytes, lines->bytes + size, lines->size - size);
        wf_buffer_cut(lines, lines->size - size);
    }
    pthread_mutex_unlock(&run->lock);
    restart_idle_clock(user);
    if (has_failed) return MHD_CONTENT_READER_END_WITH_ERROR;
    return size ? (ssize_t)size : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

static bool check_length(exchange *call, uint64_t length) {
    return length <= MAX_BODY_BYTES ||
           refuse(call, MHD_HTTP_CONTENT_TOO_LARGE, "a ladder's options take at most %d bytes",
                  MAX_BODY_BYTES);
}

static void begin_ladder(exchange *call) {
    if (!check_length(call, stated_length(call))) return;
    climb *run = call->work = malloc(sizeof *run);
    if (run)
        *run = (climb){
            .call = call, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    else
        refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
}

static void take_options(exchange *call, const char *bytes, size_t size) {
    climb *run = call->work;
    if (check_length(call, call->received)) wf_buffer_add(&run->request, bytes, size);
    if (run->request.failed) refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
}

static void start_ladder(exchange *call) {
    climb *run = call->work;
    wf_ladder_options *options = &run->report.options;
    if (!read_ladder_options(call, &run->request, options) ||
        !enter_job(call, &run->place, LADDER_JOB))
        return;
    options->on_progress = tell_progress;
    options->on_result = tell_result;
    options->user = run;
    run->has_thread = pthread_create(&run->thread, NULL, run_ladder, run) == 0;
    if (!run->has_thread) {
        refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "cannot start a thread for the ladder");
        return;
    }
    pthread_mutex_lock(&run->lock);
    while (!run->has_started && !run->has_ended) pthread_cond_wait(&run->changed, &run->lock);
    pthread_mutex_unlock(&run->lock);
    if (call->status) return;
    call->status = MHD_HTTP_OK;
    call->type = "application/x-ndjson";
    call->stream = read_lines;
}

static void release_ladder(exchange *call) {
    climb *run = call->work;
    run->place.is_cancelled = true;
    if (run->has_thread) pthread_join(run->thread, NULL);
    leave_job(&run->place);
    wf_buffer_free(&run->request);
    wf_buffer_free(&run->lines);
    free(run);
}

const route ladder_route = {"POST",       "/api/ladder", begin_ladder,
                            take_options, start_ladder,  release_ladder};
