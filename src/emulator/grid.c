/* Runs a launch's blocks across the CPU's cores, and makes the fibers that a block's threads run
 * on. */
#include <stdlib.h>

#include "emulator/scheduler.h"
#include "os/pool.h"
#include "os/threads.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

/* ---- Fibers ---- */

enum { STACK_BYTES = 128 << 10, CACHE_LINE = 64 };

/* What wf_emu_switch pops, as wf_emu_fiber_start expects it. */
typedef struct first_frame {
    void (*entry)(void *);
    void *argument;
#ifdef __x86_64__
    void *other_registers[4];
#else
    void *other_registers[17];
#endif
    void (*resume)(void);
} first_frame;

void wf_emu_fiber_start(void);

#ifdef WF_EMU_SANITIZED
/* A sanitizer must be told of each switch of stacks, both before and after. */
static void announce_arrival(wf_emu_fiber *fiber) {
#ifdef __SANITIZE_ADDRESS__
    wf_emu_fiber *previous = fiber->previous;
    __sanitizer_finish_switch_fiber(fiber->sanitizer, &previous->bottom, &previous->size);
#else
    (void)fiber;
#endif
}

static void enter_sanitized(void *argument) {
    wf_emu_fiber *fiber = argument;
    announce_arrival(fiber);
    fiber->entry(fiber->argument);
}

void wf_emu_fiber_switch(wf_emu_fiber *from, wf_emu_fiber *to) {
    void *load = to->stack_pointer;
#ifdef __SANITIZE_ADDRESS__
    to->previous = from;
    __sanitizer_start_switch_fiber(&from->sanitizer, to->bottom, to->size);
#else
    from->sanitizer = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->sanitizer, 0);
#endif
    wf_emu_switch(&from->stack_pointer, load);
    announce_arrival(from);
}
#endif

bool wf_emu_fiber_create(wf_emu_fiber *fiber, unsigned number, void (*entry)(void *),
                         void *argument) {
    *fiber = (wf_emu_fiber){0};
    if (!wf_stack_allocate(&fiber->stack, STACK_BYTES)) return false;

#ifdef WF_EMU_SANITIZED
    fiber->bottom = fiber->stack.top - STACK_BYTES;
    fiber->size = STACK_BYTES;
    fiber->entry = entry;
    fiber->argument = argument;
    entry = enter_sanitized;
    argument = fiber;
#endif
#ifdef __SANITIZE_THREAD__
    fiber->sanitizer = __tsan_create_fiber(0);
#endif

    /* Tops at the same offset in their pages would all compete for one set of the cache. */
    size_t stagger = (size_t)(number * 5 % 64) * CACHE_LINE;
    first_frame *frame = (first_frame *)(fiber->stack.top - stagger) - 1;
    *frame = (first_frame){.entry = entry, .argument = argument, .resume = wf_emu_fiber_start};
    fiber->stack_pointer = frame;
    return true;
}

void wf_emu_fiber_destroy(wf_emu_fiber *fiber) {
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(fiber->stack.start,
                                  (size_t)(fiber->stack.top - fiber->stack.start));
#endif
#ifdef __SANITIZE_THREAD__
    __tsan_destroy_fiber(fiber->sanitizer);
#endif
    wf_stack_free(&fiber->stack);
}

/* ---- Sharing out the blocks ---- */

/* Workers are kept between launches for the sake of their stacks, under the registry's lock. */
static wf_emu_worker *idle_workers;

static wf_emu_worker *take_worker(void) {
    wf_emu_lock();
    wf_emu_worker *worker = idle_workers;
    if (worker) idle_workers = worker->next_idle;
    wf_emu_unlock();
    return worker ? worker : wf_emu_worker_create();
}

static void return_worker(wf_emu_worker *worker) {
    wf_emu_lock();
    worker->next_idle = idle_workers;
    idle_workers = worker;
    wf_emu_unlock();
}

/* Claims and runs blocks until none is left. False if the worker has abandoned a block. */
static bool run_blocks(wf_emu_worker *worker, wf_emu_grid *grid) {
    while (grid->fault == CU_OK) {
        uint64_t number = atomic_fetch_add_explicit(&grid->next_block, 1, memory_order_relaxed);
        if (number >= wf_emu_volume(grid->size)) break;
        if (!wf_emu_worker_run(worker, wf_emu_coordinates(number, grid->size))) return false;
    }
    return true;
}

static void work(wf_emu_grid *grid) {
    wf_emu_worker *worker = take_worker();
    if (!worker) return;
    if (wf_emu_worker_prepare(worker, grid) && run_blocks(worker, grid))
        return_worker(worker);
    else
        wf_emu_worker_destroy(worker);
}

static void work_in_pool(void *context, uint32_t number) {
    (void)number;
    wf_emu_grid *grid = context;
    if (atomic_fetch_sub(&grid->free_slots, 1) > 0) work(grid);
}

/* An extra CPU thread, for when the running blocks spin on one that has not begun: the pool has
 * only as many as there are cores. */
typedef struct wf_emu_helper {
    wf_thread thread;
    struct wf_emu_helper *next;
} wf_emu_helper;

static void *help(void *grid) {
    work(grid);
    return NULL;
}

void wf_emu_grid_add_helper(wf_emu_grid *grid) {
    if (grid->next_block >= wf_emu_volume(grid->size) || grid->free_slots <= 0) return;
    wf_emu_helper *helper = malloc(sizeof *helper);
    if (!helper || atomic_fetch_sub(&grid->free_slots, 1) <= 0 ||
        !wf_thread_start(&helper->thread, help, grid)) {
        free(helper);
        return;
    }
    wf_emu_lock();
    helper->next = grid->helpers;
    grid->helpers = helper;
    wf_emu_unlock();
}

/* A helper may start another, but lists it before it ends. */
static void join_helpers(wf_emu_grid *grid) {
    for (;;) {
        wf_emu_lock();
        wf_emu_helper *helper = grid->helpers;
        if (helper) grid->helpers = helper->next;
        wf_emu_unlock();
        if (!helper) return;
        wf_thread_join(helper->thread);
        free(helper);
    }
}

cu_result wf_emu_grid_run(wf_emu_grid *grid, uint32_t resident) {
    uint32_t threads = wf_default_threads();
    if (threads > resident) threads = resident;
    if (threads > wf_emu_volume(grid->size)) threads = (uint32_t)wf_emu_volume(grid->size);
    grid->free_slots = (int)resident;
    wf_pool_run(threads, work_in_pool, grid);
    join_helpers(grid);
    return grid->next_block == 0 ? CU_OUT_OF_MEMORY : CU_OK;
}
