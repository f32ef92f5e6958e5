#include "emulator/checker/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/checker/races.h"

/* A thread gives way after this many atomics, in case it waits for one that is paused. */
enum { ATOMICS_PER_TURN = 32 };

/* NULL in host code. */
static _Thread_local wf_emu_worker *current;

bool wf_emu_watch_begin(wf_emu_worker *worker) {
    if (!worker->watch) worker->watch = calloc(1, sizeof *worker->watch);
    wf_emu_watch *watch = worker->watch;
    if (!watch) return false;
    if (!watch->races) watch->races = wf_emu_races_create();
    if (!watch->races) return false;
    watch->checking = worker->block.watch == WF_EMU_CHECK;
    watch->exited = NULL;
    memset(watch->known, 0, sizeof watch->known);
    wf_emu_watch_open(worker);
    current = worker;
    return true;
}

void wf_emu_watch_end(void) {
    current = NULL;
}

void wf_emu_watch_destroy(wf_emu_watch *watch) {
    if (watch) wf_emu_races_destroy(watch->races);
    free(watch);
}

/* `other` is where it shouldn't be, given that `waiting` is at a barrier. */
static _Noreturn void fail_barrier(wf_emu_worker *worker, const wf_emu_task *waiting,
                                   const wf_emu_task *other) {
    char barrier[WF_EMU_PLACE_BYTES], own[WF_EMU_PLACE_BYTES], cause[WF_EMU_MESSAGE_BYTES];
    char instead[WF_EMU_PLACE_BYTES + 32] = "it has exited";
    wf_emu_name_place(waiting->place, barrier);
    if (other != worker->watch->exited) {
        wf_emu_name_place(other->place, own);
        (void)snprintf(instead, sizeof instead, "it waits at the one at %s", own);
    }
    wf_emu_xyz index = waiting->thread.index;
    (void)snprintf(cause, sizeof cause,
                   "does not reach the barrier at %s, where thread (%u, %u, %u) waits: %s", barrier,
                   index.x, index.y, index.z, instead);
    wf_emu_blame(worker, other, CU_LAUNCH_FAILED, cause);
}

void wf_emu_watch_arrive(wf_emu_worker *worker) {
    wf_emu_races_settle(worker);
    if (!worker->watch->checking) return;
    const wf_emu_task *self = wf_emu_running(worker);
    if (worker->watch->exited) fail_barrier(worker, self, worker->watch->exited);
    if (worker->arrived > 0 && worker->held->thread.value != self->thread.value)
        fail_barrier(worker, worker->held, self);
}

void wf_emu_watch_exit(wf_emu_worker *worker) {
    wf_emu_watch *watch = worker->watch;
    wf_emu_races_settle(worker);
    if (!watch->exited) watch->exited = wf_emu_running(worker);
    if (watch->checking && worker->arrived > 0) fail_barrier(worker, worker->held, watch->exited);
}

void wf_emu_watch_open(wf_emu_worker *worker) {
    wf_emu_watch *watch = worker->watch;
    memset(watch->trails, 0, worker->threads * sizeof *watch->trails);
    watch->steps = 0;
    wf_emu_races_forget(watch->races);
}

void wf_emu_watch_meet(wf_emu_worker *worker, const wf_emu_task *task, uint32_t lanes) {
    wf_emu_watch *watch = worker->watch;
    unsigned first = wf_emu_number(worker, task->warp->lanes);
    uint64_t path = wf_emu_races_tick(watch->races);
    for (uint32_t rest = lanes; rest; rest &= rest - 1)
        watch->trails[first + (unsigned)__builtin_ctz(rest)].path = path;
    /* CUDA promises that only __syncwarp orders memory, though here they all do. */
    if (task->operation == WF_EMU_SYNC || !watch->checking) wf_emu_races_join(worker, first, lanes);
}

void wf_emu_trace(void) {
    if (!current) return;
    wf_emu_trail *trail = wf_emu_running_trail(current);
    uint64_t mixed = (trail->path ^ (uintptr_t)__builtin_return_address(0)) * 0x9e3779b97f4a7c15;
    trail->path = mixed ^ mixed >> 32;
}

/* The thread's own stack, or what the device functions use of the emulator's. */
static bool is_private(const wf_emu_worker *worker, const wf_emu_access *access) {
    const wf_emu_fiber *fiber = &wf_emu_running(worker)->fiber;
    const wf_emu_services *services = worker->block.services;
    return (!(access->kind & WF_EMU_WRITE) && wf_emu_holds(worker->block.built_ins, access)) ||
           wf_emu_holds((wf_emu_span){(uintptr_t)fiber->mapping, (uintptr_t)fiber->top}, access) ||
           wf_emu_holds((wf_emu_span){(uintptr_t)worker, (uintptr_t)(worker + 1)}, access) ||
           wf_emu_holds((wf_emu_span){(uintptr_t)services, (uintptr_t)(services + 1)}, access);
}

/* Another block may be writing it, and then any mixture of bytes will do. */
static __attribute__((no_sanitize("thread"))) uint64_t peek(const wf_emu_access *access) {
    uint64_t value = 0;
    for (size_t i = 0; i < access->bytes && i < sizeof value; i++)
        value = value << 8 | ((const volatile unsigned char *)access->address)[i];
    return value;
}

/* A thread spins if it comes straight back to an address and finds nothing new there. */
static void follow(wf_emu_trail *trail, const wf_emu_access *access) {
    uint64_t value = peek(access);
    bool polls = access->kind & WF_EMU_ATOMIC ||
                 (!(access->kind & WF_EMU_WRITE) && !(trail->latest.kind & WF_EMU_WRITE));
    trail->spinning = polls && trail->latest.address == access->address && trail->seen == value &&
                      (access->kind & WF_EMU_ATOMIC || trail->latest.place == access->place);
    trail->latest = *access;
    trail->seen = value;
}

static void observe_volatile(wf_emu_worker *worker, const wf_emu_access *access) {
    wf_emu_trail *trail = wf_emu_running_trail(worker);
    follow(trail, access);
    bool publishes = trail->fenced && access->kind & WF_EMU_WRITE;
    if (publishes) trail->fenced = false;
    if (publishes || trail->spinning) wf_emu_races_mark_flag(worker, access);
    wf_emu_pause(worker);
    wf_emu_races_record(worker, access, trail->step_time);
}

static void observe_atomic(wf_emu_worker *worker, const wf_emu_access *access) {
    wf_emu_trail *trail = wf_emu_running_trail(worker);
    follow(trail, access);
    if (++trail->atomics % ATOMICS_PER_TURN == 0) wf_emu_pause(worker);
    wf_emu_races_record(worker, access, wf_emu_races_tick(worker->watch->races));
}

const wf_emu_block *wf_emu_observe(uintptr_t address, size_t bytes, unsigned kind,
                                   const void *place) {
    wf_emu_worker *worker = current;
    if (!worker) return NULL;
    if (kind == WF_EMU_FENCE) wf_emu_running_trail(worker)->fenced = true;
    const wf_emu_access access = {address, bytes, kind, place};
    if (kind & (WF_EMU_ALLOCATE | WF_EMU_RELEASE)) {
        wf_emu_track_heap(worker, &access);
        return NULL;
    }
    if (bytes == 0 || is_private(worker, &access)) return NULL;
    bool shared = wf_emu_holds(worker->block.static_shared, &access) ||
                  wf_emu_holds(wf_emu_dynamic_span(worker), &access);
    if (!shared && worker->watch->checking) wf_emu_check_bounds(worker, &access);
    if (kind & WF_EMU_VOLATILE) {
        observe_volatile(worker, &access);
    } else if (kind & WF_EMU_ATOMIC) {
        observe_atomic(worker, &access);
    } else {
        if (shared) wf_emu_races_record(worker, &access, wf_emu_races_tick(worker->watch->races));
        return NULL;
    }
    return &worker->block;
}
