/* The uploads and ladders under way: how many may run at once, and DELETE /api/jobs/JOB. */
#include <inttypes.h>
#include <string.h>

#include "os/machine.h"
#include "os/threads.h"
#include "server.h"

/* A client that drops one job and starts the next may be quicker than the first is to stop. */
static const double grace_seconds = 0.25;
static const double cancel_seconds = 10;

static wf_mutex lock = WF_MUTEX_INIT;
static wf_condition one_left = WF_CONDITION_INIT;
static job *running;

static bool wait_for_one_to_leave(double deadline) {
    return wf_condition_wait_until(&one_left, &lock, deadline);
}

static uint64_t count_running(job_kind kind) {
    uint64_t count = 0;
    for (const job *each = running; each; each = each->next) count += each->kind == kind;
    return count;
}

static bool refuse_as_busy(exchange *call, const char *jobs, uint64_t limit) {
    set_extra_header(call, "Retry-After", "1");
    return refuse(call, MHD_HTTP_TOO_MANY_REQUESTS,
                  "the server is busy with as many %s as it takes at once (%" PRIu64
                  ", set by --max-%s); try again shortly",
                  jobs, limit, jobs);
}

bool enter_job(exchange *call, job *new_job, job_kind kind) {
    uint64_t bits[2];
    if (!wf_machine_random(bits, sizeof bits))
        return refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "cannot name the job: %m");
    snprintf(new_job->id, sizeof new_job->id, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    new_job->kind = kind;

    const serving_limits *limits = &call->host->chosen.limits;
    const uint64_t limit = kind == UPLOAD_JOB ? limits->uploads : limits->ladders;
    const double deadline = wf_clock_seconds() + grace_seconds;
    wf_mutex_lock(&lock);
    while (count_running(kind) >= limit && wait_for_one_to_leave(deadline)) continue;
    const bool may_run = count_running(kind) < limit;
    if (may_run) {
        new_job->next = running;
        running = new_job;
    }
    wf_mutex_unlock(&lock);
    return may_run || refuse_as_busy(call, kind == UPLOAD_JOB ? "uploads" : "ladders", limit);
}

void leave_job(job *ended) {
    wf_mutex_lock(&lock);
    job **link = &running;
    while (*link && *link != ended) link = &(*link)->next;
    if (*link) *link = ended->next;
    wf_condition_broadcast(&one_left);
    wf_mutex_unlock(&lock);
}

static job *find_job(const char *id) {
    job *each = running;
    while (each && strcmp(each->id, id) != 0) each = each->next;
    return each;
}

static void cancel_job(exchange *call) {
    const char *id = call->path + strcspn(call->route->path, "*");
    const double deadline = wf_clock_seconds() + cancel_seconds;
    wf_mutex_lock(&lock);
    job *found = find_job(id);
    if (found) found->is_cancelled = true;
    while (find_job(id) && wait_for_one_to_leave(deadline)) continue;
    const bool has_stopped = !find_job(id);
    wf_mutex_unlock(&lock);
    if (!found) {
        refuse(call, MHD_HTTP_NOT_FOUND, "no such job is running; it may have ended");
        return;
    }
    wf_json json = begin_answer(call, MHD_HTTP_OK);
    wf_json_begin_object(&json, NULL);
    wf_json_bool(&json, "stopped", has_stopped);
    wf_json_end_object(&json);
}

const route cancel_route = {"DELETE", "/api/jobs/*", .finish = cancel_job};
