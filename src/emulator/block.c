/* Runs one block on one CPU thread: the scheduling of its threads, and the services that their code
 * calls for barriers, warp operations and faults (device/interface.h). */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/checker/checker.h"
#include "emulator/scheduler.h"
#include "os/threads.h"

/* Dynamic shared memory lies between two zones that must keep their poison; then comes a guard. */
enum { RED_ZONE = 2048, SHARED_ALIGNMENT = 16 };
enum { SHARED_AREA = RED_ZONE + WF_EMU_MAX_SHARED + RED_ZONE };

/* After this many turns of spinning, one more CPU thread is started on the grid. */
enum { IDLE_TURNS_PER_HELPER = 2048 };

/* ---- Faults ---- */

/* Records the launch's fault, if it is the first. `thread` is NULL if the fault isn't known to be
 * one thread's. */
static void report(wf_emu_worker *worker, const wf_emu_thread *thread, cu_result error,
                   const char *cause) {
    wf_emu_grid *grid = worker->grid;
    cu_result none = CU_OK;
    if (!atomic_compare_exchange_strong(&grid->fault, &none, error)) return;
    char who[48] = "a thread";
    if (thread)
        (void)snprintf(who, sizeof who, "thread (%u, %u, %u)", thread->index.x, thread->index.y,
                       thread->index.z);
    wf_emu_xyz index = worker->block.index;
    (void)snprintf(grid->message, sizeof grid->message,
                   "in kernel %.100s, %s of block (%u, %u, %u) %.560s", grid->kernel->name, who,
                   index.x, index.y, index.z, cause);
}

/* Leaves the block for good, for the CPU thread's own stack. */
static _Noreturn void abandon(wf_emu_worker *worker) {
    worker->abandoned = true;
    wf_emu_fiber_switch(&wf_emu_running(worker)->fiber, &worker->home);
    __builtin_unreachable();
}

void wf_emu_fail_thread(wf_emu_worker *worker, const wf_emu_task *task, cu_result error,
                        const char *cause) {
    report(worker, &task->thread, error, cause);
    abandon(worker);
}

void wf_emu_fail(wf_emu_worker *worker, cu_result error, const char *cause) {
    wf_emu_fail_thread(worker, wf_emu_running(worker), error, cause);
}

/* As wf_emu_fail_thread, adding the line of the thread's latest service if the block is watched. */
static _Noreturn void fail_in_service(wf_emu_worker *worker, const wf_emu_task *task,
                                      cu_result error, const char *cause) {
    if (!worker->block.watch) wf_emu_fail_thread(worker, task, error, cause);
    char line[WF_EMU_LINE_BYTES], located[WF_EMU_MESSAGE_BYTES];
    wf_emu_source_line(task->place, line);
    (void)snprintf(located, sizeof located, "%s at %s", cause, line);
    wf_emu_fail_thread(worker, task, error, located);
}

/* The barrier alone can't deadlock, since it counts exited threads: some lane is in a warp
 * operation. */
static _Noreturn void fail_deadlocked(wf_emu_worker *worker) {
    const wf_emu_warp *warp = worker->warps;
    while (warp->waiting == 0) warp++;
    const wf_emu_task *stuck = &warp->lanes[__builtin_ctz(warp->waiting)];
    char cause[128];
    (void)snprintf(cause, sizeof cause,
                   "is deadlocked: not every lane in the mask 0x%08x reaches its warp operation",
                   stuck->mask);
    fail_in_service(worker, stuck, CU_LAUNCH_FAILED, cause);
}

/* ---- Switching between threads ---- */

static inline void run_next(wf_emu_worker *worker) {
    wf_emu_task *self = wf_emu_running(worker), *next = worker->ready;
    worker->ready = next->next;
    worker->block.thread = &next->thread;
    if (next != self) wf_emu_fiber_switch(&self->fiber, &next->fiber);
}

/* This is a function of its own so that the usual case needs no stack frame. */
static __attribute__((noinline)) void wait_with_none_ready(wf_emu_worker *worker) {
    if (!worker->block.watch || !wf_emu_step(worker)) fail_deadlocked(worker);
    run_next(worker);
}

void wf_emu_wait(wf_emu_worker *worker) {
    if (worker->ready)
        run_next(worker);
    else
        wait_with_none_ready(worker);
}

/* Runs every other thread that is ready first. */
static void give_way(wf_emu_worker *worker) {
    wf_emu_task *self = wf_emu_running(worker), **end = &worker->ready;
    while (*end) end = &(*end)->next;
    *end = self;
    self->next = NULL;
    wf_emu_wait(worker);
}

/* ---- Warp operations ----
 *
 * Lanes wait until all that their mask names have come or exited. Then the last works out every
 * lane's result, so that none can overwrite an operand that another still needs. */

static const uint64_t undefined = UINT64_C(0x0101010101010101) * WF_EMU_POISON;

static wf_emu_task *first_lane(const wf_emu_warp *warp, uint32_t lanes) {
    return &warp->lanes[__builtin_ctz(lanes)];
}

static uint64_t combine(wf_emu_warp_operation operation, uint64_t a, uint64_t b) {
    switch (operation) {
    case WF_EMU_ADD: return a + b;
    case WF_EMU_MIN: return a < b ? a : b;
    case WF_EMU_MAX: return a > b ? a : b;
    case WF_EMU_AND: return a & b;
    case WF_EMU_OR: return a | b;
    case WF_EMU_XOR: return a ^ b;
    case WF_EMU_SYNC:
    case WF_EMU_SHUFFLE: break; /* these are no reductions */
    }
    return undefined;
}

static void broadcast(const wf_emu_warp *warp, uint32_t lanes, uint64_t value) {
    for (; lanes; lanes &= lanes - 1) first_lane(warp, lanes)->thread.value = value;
}

static void reduce(const wf_emu_warp *warp, uint32_t lanes, wf_emu_warp_operation operation) {
    uint64_t result = first_lane(warp, lanes)->thread.value;
    for (uint32_t rest = lanes & (lanes - 1); rest; rest &= rest - 1)
        result = combine(operation, result, first_lane(warp, rest)->thread.value);
    broadcast(warp, lanes, result);
}

static void shuffle(const wf_emu_warp *warp, uint32_t lanes) {
    uint64_t values[WF_EMU_WARP_SIZE];
    for (unsigned lane = 0; lane < WF_EMU_WARP_SIZE; lane++)
        values[lane] = lanes >> lane & 1 ? warp->lanes[lane].thread.value : undefined;
    for (; lanes; lanes &= lanes - 1) {
        wf_emu_thread *thread = &first_lane(warp, lanes)->thread;
        thread->value = values[thread->source];
    }
}

/* One of the lanes may be waiting in an earlier operation, with other partners. */
static bool all_agree(const wf_emu_task *task, uint32_t lanes) {
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
        const wf_emu_task *other = first_lane(task->warp, rest);
        if ((other->mask & task->warp->live) != lanes || other->operation != task->operation)
            return false;
    }
    return true;
}

/* They go to the front so that a warp runs as far ahead of the others as it may: its stacks stay in
 * the cache, and a missing barrier shows. */
void wf_emu_make_ready(wf_emu_worker *worker, const wf_emu_warp *warp, uint32_t lanes) {
    wf_emu_task *rest = worker->ready, **link = &worker->ready;
    for (; lanes; lanes &= lanes - 1) {
        *link = first_lane(warp, lanes);
        link = &(*link)->next;
    }
    *link = rest;
}

static bool all_present(const wf_emu_task *task) {
    return (task->mask & task->warp->live & ~task->warp->waiting) == 0;
}

/* Works out the results of the operation that `task` is in, and readies its lanes. */
static __attribute__((noinline)) void finish(wf_emu_worker *worker, const wf_emu_task *task) {
    wf_emu_warp *warp = task->warp;
    uint32_t lanes = task->mask & warp->live;
    if (!all_agree(task, lanes)) return;
    if (task->operation == WF_EMU_SHUFFLE)
        shuffle(warp, lanes);
    else if (task->operation != WF_EMU_SYNC)
        reduce(warp, lanes, task->operation);
    warp->waiting &= ~lanes;
    if (worker->block.watch) wf_emu_watch_warp_done(worker, task, lanes);
    wf_emu_make_ready(worker, warp, lanes);
}

static void warp_operate(wf_emu_block *block, wf_emu_warp_operation operation, unsigned mask) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_task *self = wf_emu_running(worker);
    uint32_t lane = 1U << self->thread.lane;
    if (!(mask & lane))
        fail_in_service(worker, self, CU_LAUNCH_FAILED,
                        "is not in the mask of its own warp operation");
    self->mask = mask;
    self->operation = operation;
    self->warp->waiting |= lane;
    if (all_present(self)) finish(worker, self);
    wf_emu_wait(worker);
}

/* Takes the running thread out of its warp, whose other lanes stop waiting for it. */
static void warp_leave(wf_emu_worker *worker) {
    wf_emu_task *self = wf_emu_running(worker);
    wf_emu_warp *warp = self->warp;
    warp->live &= ~(1U << self->thread.lane);
    for (uint32_t rest = warp->waiting; rest; rest &= (rest - 1) & warp->waiting) {
        const wf_emu_task *task = first_lane(warp, rest);
        if (all_present(task)) finish(worker, task);
    }
}

/* The service behind __activemask. */
static void warp_converge(wf_emu_block *block, unsigned line) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_task *self = wf_emu_running(worker);
    wf_emu_warp *warp = self->warp;
    uint32_t lane = 1U << self->thread.lane, lanes = 0;
    self->thread.value = line;
    warp->converging |= lane;
    give_way(worker);
    /* The first to be resumed answers for all that have come meanwhile. */
    if (!(warp->converging & lane)) return;
    for (uint32_t rest = warp->converging; rest; rest &= rest - 1) {
        const wf_emu_thread *other = &first_lane(warp, rest)->thread;
        if (other->value == line) lanes |= 1U << other->lane;
    }
    warp->converging &= ~lanes;
    broadcast(warp, lanes, lanes);
}

/* ---- The other services ---- */

/* Readies the held threads. Every live thread is held, so none is ready yet. */
static void open_barrier(wf_emu_worker *worker) {
    *worker->held_end = NULL;
    worker->ready = worker->held;
    worker->held_end = &worker->held;
    worker->block.votes = worker->votes;
    worker->votes = worker->arrived = 0;
}

static void barrier(wf_emu_block *block, unsigned vote) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_task *self = wf_emu_running(worker);
    *worker->held_end = self;
    worker->held_end = &self->next;
    if (vote) worker->votes++; /* a branch, or GCC updates both counts in one slow vector */
    if (++worker->arrived == worker->live) open_barrier(worker);
    wf_emu_wait(worker);
}

void wf_emu_idle(wf_emu_worker *worker) {
    /* The block that this one is waiting for may be the one that faulted, or not have begun. */
    if (worker->grid->fault != CU_OK) abandon(worker);
    if (++worker->idle_turns % IDLE_TURNS_PER_HELPER == 0) wf_emu_grid_add_helper(worker->grid);
    wf_thread_yield();
}

static void yield(wf_emu_block *block) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_idle(worker);
    give_way(worker);
}

static void fault(wf_emu_block *block, wf_emu_fault kind) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_task *self = wf_emu_running(worker);
    self->place = __builtin_return_address(0);
    if (kind == WF_EMU_ASSERT) wf_emu_fail(worker, CU_ASSERT, "failed an assertion");
    if (kind == WF_EMU_MISALIGNED)
        fail_in_service(worker, self, CU_MISALIGNED_ADDRESS, "used a misaligned address");
    fail_in_service(worker, self, CU_LAUNCH_FAILED, "called __trap");
}

static const wf_emu_services services = {barrier,        warp_operate, warp_converge,
                                         yield,          fault,        wf_clock_nanoseconds,
                                         wf_emu_observe, wf_emu_trace};

/* ---- The services of a watched block ---- */

static void watched_barrier(wf_emu_block *block, unsigned vote) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_running(worker)->place = __builtin_return_address(0);
    wf_emu_watch_arrive(worker);
    if (worker->arrived + 1 == worker->live) wf_emu_watch_open(worker);
    barrier(block, vote);
}

static void watched_warp(wf_emu_block *block, wf_emu_warp_operation operation, unsigned mask) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_running(worker)->place = __builtin_return_address(0);
    wf_emu_races_check_writes(worker);
    warp_operate(block, operation, mask);
}

static void watched_converge(wf_emu_block *block, unsigned line) {
    wf_emu_races_check_writes((wf_emu_worker *)block);
    warp_converge(block, line);
}

/* Staying on the ready list would keep paused threads waiting for ever. */
static void watched_yield(wf_emu_block *block) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_running_history(worker)->spinning = true;
    wf_emu_pause(worker);
}

static const wf_emu_services watched_services = {
    watched_barrier, watched_warp,         watched_converge, watched_yield,
    fault,           wf_clock_nanoseconds, wf_emu_observe,   wf_emu_trace};

/* ---- Workers ---- */

/* A fiber's life: the same thread of one block after another. */
static void run_threads(void *argument) {
    wf_emu_worker *worker = argument;
    for (;;) {
        worker->grid->kernel->run_thread(&worker->block);
        if (worker->block.watch) wf_emu_watch_exit(worker);
        warp_leave(worker);
        if (--worker->live == 0) {
            wf_emu_fiber_switch(&wf_emu_running(worker)->fiber, &worker->home);
            continue;
        }
        if (worker->arrived == worker->live) {
            if (worker->block.watch) wf_emu_watch_open(worker);
            open_barrier(worker);
        }
        wf_emu_wait(worker);
    }
}

wf_emu_worker *wf_emu_worker_create(void) {
    wf_emu_worker *worker = calloc(1, sizeof *worker);
    if (!worker) return NULL;
    worker->shared = wf_emu_map(SHARED_AREA);
    if (!worker->shared) {
        free(worker);
        return NULL;
    }
    worker->held_end = &worker->held;
    for (unsigned i = 0; i < WF_EMU_MAX_THREADS; i++) {
        wf_emu_task *task = &worker->tasks[i];
        task->thread.lane = i % WF_EMU_WARP_SIZE;
        task->warp = &worker->warps[i / WF_EMU_WARP_SIZE];
        if (task->thread.lane == 0) task->warp->lanes = task;
    }
    return worker;
}

void wf_emu_worker_destroy(wf_emu_worker *worker) {
    for (unsigned i = 0; i < worker->fibers; i++) wf_emu_fiber_destroy(&worker->tasks[i].fiber);
    wf_emu_unmap(worker->shared, SHARED_AREA);
    wf_emu_watch_destroy(worker->watch);
    free(worker);
}

bool wf_emu_worker_prepare(wf_emu_worker *worker, wf_emu_grid *grid) {
    worker->threads = (unsigned)wf_emu_volume(grid->block_size);
    for (; worker->fibers < worker->threads; worker->fibers++) {
        wf_emu_fiber *fiber = &worker->tasks[worker->fibers].fiber;
        if (!wf_emu_fiber_create(fiber, worker->fibers, run_threads, worker)) return false;
    }
    for (unsigned i = 0; i < worker->threads; i++)
        worker->tasks[i].thread.index = wf_emu_coordinates(i, grid->block_size);
    worker->grid = grid;
    worker->block.size = grid->block_size;
    worker->block.grid_size = grid->size;
    worker->block.arguments = grid->arguments;
    worker->block.dynamic_shared = worker->shared + SHARED_AREA - RED_ZONE -
                                   wf_emu_round_up(grid->shared_bytes, SHARED_ALIGNMENT);
    return true;
}

static bool is_poison(const char *bytes) {
    return bytes[0] == WF_EMU_POISON && memcmp(bytes, bytes + 1, RED_ZONE - 1) == 0;
}

/* Makes thread 0 the running one, with the rest ready in order. */
static void start_threads(wf_emu_worker *worker) {
    for (unsigned i = 0; i < worker->threads; i++) {
        wf_emu_task *task = &worker->tasks[i];
        task->next = i + 1 < worker->threads ? task + 1 : NULL;
        task->warp->live |= 1U << task->thread.lane;
    }
    worker->live = worker->threads;
    worker->ready = worker->tasks[0].next;
    worker->block.thread = &worker->tasks[0].thread;
}

bool wf_emu_worker_run(wf_emu_worker *worker, wf_emu_xyz index) {
    char *shared = worker->block.dynamic_shared;
    size_t bytes = worker->grid->shared_bytes;
    memset(shared - RED_ZONE, WF_EMU_POISON, RED_ZONE + bytes + RED_ZONE);
    worker->block.index = index;
    worker->block.services = &services;
    worker->block.watch = WF_EMU_NOT_WATCHED;
    worker->idle_turns = 0;
    worker->grid->module->begin_block(&worker->block);
    if (worker->block.watch) {
        worker->block.services = &watched_services;
        if (!wf_emu_watch_begin(worker)) {
            report(worker, NULL, CU_OUT_OF_MEMORY, "found no memory to be checked with");
            return false;
        }
    }
    start_threads(worker);
    wf_emu_fiber_switch(&worker->home, &worker->tasks[0].fiber);
    if (worker->block.watch) wf_emu_watch_end();
    if (worker->abandoned) return false;
    if (is_poison(shared - RED_ZONE) && is_poison(shared + bytes)) return true;
    report(worker, NULL, CU_ILLEGAL_ADDRESS, "wrote outside its dynamic shared memory");
    return false;
}
