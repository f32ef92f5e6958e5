/* Watches a block whose code reports every access (device/hooks.h). At WF_EMU_LOCKSTEP it keeps a
 * warp's volatile accesses in step; at WF_EMU_CHECK it also checks barriers, bounds and races. */
#ifndef WF_EMULATOR_CHECKER_WATCH_H
#define WF_EMULATOR_CHECKER_WATCH_H

#include "emulator/block.h"
#include "emulator/checker/place.h"

typedef struct wf_emu_access {
    uintptr_t address;
    size_t bytes;
    unsigned kind;
    const void *place; /* a return address */
} wf_emu_access;

/* What is known of one thread. */
typedef struct wf_emu_trail {
    uint64_t path;        /* a hash of the basic blocks run since it last met other threads */
    wf_emu_access latest; /* volatile or atomic */
    uint64_t seen;        /* what that address held */
    uint64_t step_time;   /* of its latest volatile access */
    unsigned atomics;
    bool spinning, deferred, fenced;
} wf_emu_trail;

enum { WF_EMU_KNOWN_SPANS = 8 };

typedef struct wf_emu_watch {
    bool checking;
    struct wf_emu_races *races;
    const wf_emu_task *exited;             /* the first to do so */
    wf_emu_span known[WF_EMU_KNOWN_SPANS]; /* global memory that this block may use */
    unsigned next_known;
    uint32_t paused[WF_EMU_MAX_WARPS]; /* masks of lanes */
    unsigned steps;                    /* those of the latest round */
    struct {
        unsigned warp;
        uint32_t lanes;
    } step[WF_EMU_MAX_THREADS];
    wf_emu_trail trails[WF_EMU_MAX_THREADS];
} wf_emu_watch;

static inline unsigned wf_emu_number(const wf_emu_worker *worker, const wf_emu_task *task) {
    return (unsigned)(task - worker->tasks);
}

static inline wf_emu_trail *wf_emu_running_trail(const wf_emu_worker *worker) {
    return &worker->watch->trails[wf_emu_number(worker, wf_emu_running(worker))];
}

static inline bool wf_emu_holds(wf_emu_span span, const wf_emu_access *access) {
    return access->address >= span.start && access->address < span.end &&
           access->bytes <= span.end - access->address;
}

static inline wf_emu_span wf_emu_dynamic_span(const wf_emu_worker *worker) {
    uintptr_t start = (uintptr_t)worker->block.dynamic_shared;
    return (wf_emu_span){start, start + worker->grid->shared_bytes};
}

static inline const char *wf_emu_verb(unsigned kind) {
    if (kind & WF_EMU_ATOMIC) return "atomically accessed";
    return kind & WF_EMU_WRITE ? "wrote" : "read";
}

/* ---- watch.c: what the scheduler tells it ---- */

/* Around a block, on its CPU thread. False for want of memory. */
bool wf_emu_watch_begin(wf_emu_worker *worker);
void wf_emu_watch_end(void);
void wf_emu_watch_destroy(wf_emu_watch *watch);

/* The running thread has come to a barrier, or to its end. */
void wf_emu_watch_arrive(wf_emu_worker *worker);
void wf_emu_watch_exit(wf_emu_worker *worker);

/* The barrier opens; these lanes' warp operation completes. */
void wf_emu_watch_open(wf_emu_worker *worker);
void wf_emu_watch_meet(wf_emu_worker *worker, const wf_emu_task *task, uint32_t lanes);

/* The services of interface.h. */
wf_emu_observer wf_emu_observe;
void wf_emu_trace(void);

/* ---- lockstep.c ---- */

/* Holds the running thread until no other can run. */
void wf_emu_pause(wf_emu_worker *worker);

/* With no thread ready, readies paused ones. False if there are none. */
bool wf_emu_step(wf_emu_worker *worker);

/* ---- bounds.c ---- */

/* Ends the launch unless the access, which is neither local nor shared, is to global memory. */
void wf_emu_check_bounds(wf_emu_worker *worker, const wf_emu_access *access);

/* The running thread has allocated from the heap, or is about to release to it. */
void wf_emu_track_heap(wf_emu_worker *worker, const wf_emu_access *access);

#endif
