/* The worker's loop, and the requests that the window's thread makes of it under a lock. */
#include "worker.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/threads.h"

static const double rate_period = 0.5; /* seconds over which the frame rate is taken */

typedef struct device_id {
    char text[sizeof(((wf_device_info *)NULL)->id)];
} device_id;

struct worker {
    wf_thread thread;
    uint32_t particles;
    void (*wake)(void *user);
    void *user;

    /* The thread holds the lock except while it waits or calls a device. */
    wf_mutex lock;
    wf_condition changed;
    bool stopping;
    device_id chosen;
    uint64_t choices; /* work is dropped if this has moved on since it began */
    report report;
    uint32_t *picture;

    /* The thread's own. */
    smoke plume;
    double frame_due, rate_start;
    uint32_t rate_frames;
};

static void lock(worker *self) {
    wf_mutex_lock(&self->lock);
}

static void unlock(worker *self) {
    wf_mutex_unlock(&self->lock);
}

static void fail_smoke(worker *self, const char *problem) {
    self->report.smoke.stage = FAILED;
    snprintf(self->report.smoke.problem, PROBLEM_BYTES, "%s", problem);
}

static void restart_rate(worker *self) {
    self->rate_start = wf_clock_seconds();
    self->rate_frames = 0;
}

static void start_smoke(worker *self) {
    const uint64_t choice = self->choices;
    const device_id chosen = self->chosen;
    unlock(self);
    smoke_close(&self->plume);
    wf_device *device = NULL;
    wf_status status = wf_device_open(chosen.text, &device);
    if (!status) status = smoke_open(&self->plume, device, self->particles);
    restart_rate(self);
    lock(self);
    if (choice != self->choices) return;
    self->report.smoke = (smoke_report){.stage = RUNNING, .particles = self->plume.particles};
    if (status) fail_smoke(self, wf_last_error());
}

static void make_frame(worker *self) {
    const uint64_t choice = self->choices;
    smoke_report next = self->report.smoke;
    unlock(self);
    self->frame_due = fmax(self->frame_due + 1.0 / SMOKE_RATE, wf_clock_seconds());
    uint32_t *picture = malloc(SMOKE_PIXELS * sizeof *picture);
    const bool made = picture && smoke_step(&self->plume, &next.figures, picture) == WF_OK;
    next.frame = self->plume.frame;
    self->rate_frames++;
    const double elapsed = wf_clock_seconds() - self->rate_start;
    if (elapsed >= rate_period) {
        next.frame_rate = self->rate_frames / elapsed;
        restart_rate(self);
    }
    lock(self);
    if (choice == self->choices && made) {
        self->report.smoke = next;
        self->picture = picture;
        return;
    }
    if (choice == self->choices) fail_smoke(self, picture ? wf_last_error() : "out of memory");
    free(picture);
}

/* Only this thread sets a ladder RUNNING, so any other stage means that this run was dropped. */
static bool ladder_is_wanted(const worker *self) {
    return !self->stopping && self->report.ladder.stage == RUNNING;
}

static int32_t note_rung(worker *self, uint32_t number, const wf_rung_result *result) {
    lock(self);
    const bool wanted = ladder_is_wanted(self);
    ladder_report *ladder = &self->report.ladder;
    if (wanted && (result || ladder->rung != number)) {
        ladder->rung = number;
        if (result) ladder->rungs[number] = *result;
        self->wake(self->user);
    }
    unlock(self);
    return !wanted;
}

static int32_t on_result(void *user, const wf_rung_result *result) {
    return note_rung(user, result->number, result);
}

static int32_t on_progress(void *user, const wf_ladder_progress *progress) {
    return note_rung(user, progress->number, NULL);
}

static void run_ladder(worker *self) {
    const device_id chosen = self->chosen;
    ladder_report *ladder = &self->report.ladder;
    ladder->stage = RUNNING;
    self->wake(self->user);
    unlock(self);
    wf_ladder_options options = {
        .size = sizeof options, .on_result = on_result, .on_progress = on_progress, .user = self};
    wf_status status = wf_device_open(chosen.text, &options.device);
    if (!status) status = wf_ladder_run(&options);
    restart_rate(self);
    lock(self);
    if (!ladder_is_wanted(self)) return;
    ladder->stage = status ? FAILED : FINISHED;
    if (status) snprintf(ladder->problem, PROBLEM_BYTES, "%s", wf_last_error());
}

static void *work(void *argument) {
    worker *self = argument;
    lock(self);
    while (!self->stopping) {
        const stage smoke_stage = self->report.smoke.stage;
        if (self->report.ladder.stage == WAITING) {
            run_ladder(self);
        } else if (smoke_stage == WAITING) {
            start_smoke(self);
        } else if (smoke_stage != RUNNING || self->picture) {
            wf_condition_wait(&self->changed, &self->lock);
            continue;
        } else if (wf_clock_seconds() < self->frame_due) {
            (void)wf_condition_wait_until(&self->changed, &self->lock, self->frame_due);
            continue;
        } else {
            make_frame(self);
        }
        self->wake(self->user);
    }
    unlock(self);
    smoke_close(&self->plume);
    return NULL;
}

worker *worker_start(uint32_t particles, void (*wake)(void *user), void *user) {
    worker *self = malloc(sizeof *self);
    if (!self) return NULL;
    *self = (worker){.particles = particles,
                     .wake = wake,
                     .user = user,
                     .lock = WF_MUTEX_INIT,
                     .changed = WF_CONDITION_INIT};
    if (wf_thread_start(&self->thread, work, self)) return self;
    const int cause = errno;
    free(self);
    errno = cause;
    return NULL;
}

/* Ends a change that the caller made under the lock. */
static void announce(worker *self) {
    wf_condition_signal(&self->changed);
    self->wake(self->user);
    unlock(self);
}

void worker_stop(worker *self) {
    lock(self);
    self->stopping = true;
    announce(self);
    wf_thread_join(self->thread);
    free(self->picture);
    free(self);
}

void worker_choose(worker *self, const char *id) {
    lock(self);
    snprintf(self->chosen.text, sizeof self->chosen.text, "%s", id);
    self->choices++;
    self->report = (report){.smoke.stage = WAITING};
    free(self->picture);
    self->picture = NULL;
    announce(self);
}

void worker_run_ladder(worker *self) {
    lock(self);
    self->report.ladder = (ladder_report){.stage = WAITING};
    announce(self);
}

void worker_cancel_ladder(worker *self) {
    lock(self);
    if (is_under_way(self->report.ladder.stage)) self->report.ladder.stage = CANCELLED;
    announce(self);
}

uint32_t *worker_take(worker *self, report *latest) {
    lock(self);
    *latest = self->report;
    uint32_t *picture = self->picture;
    self->picture = NULL;
    wf_condition_signal(&self->changed);
    unlock(self);
    return picture;
}
