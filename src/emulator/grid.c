#include "emulator/grid.h"

#include <pthread.h>
#include <stdlib.h>

#include "emulator/block.h"
#include "emulator/registry.h"
#include "os/pool.h"

/* Kept between launches for the sake of their stacks, under the registry's lock. */
static wf_emu_worker *idle_workers;

static wf_emu_worker *borrow_worker(void) {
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

/* False if the worker has abandoned a block. */
static bool run_blocks(wf_emu_worker *worker, wf_emu_grid *grid) {
    while (grid->fault == CU_OK) {
        uint64_t number = atomic_fetch_add_explicit(&grid->next_block, 1, memory_order_relaxed);
        if (number >= wf_emu_volume(grid->size)) break;
        if (!wf_emu_worker_run(worker, wf_emu_coordinates(number, grid->size))) return false;
    }
    return true;
}

static void work(wf_emu_grid *grid) {
    wf_emu_worker *worker = borrow_worker();
    if (!worker) return;
    if (wf_emu_worker_prepare(worker, grid) && run_blocks(worker, grid))
        return_worker(worker);
    else
        wf_emu_worker_destroy(worker);
}

static void work_in_pool(void *context, uint32_t number) {
    (void)number;
    wf_emu_grid *grid = context;
    if (atomic_fetch_sub(&grid->spare_places, 1) > 0) work(grid);
}

/* A thread outside the pool, which has only as many as there are cores. */
typedef struct wf_emu_helper {
    pthread_t thread;
    struct wf_emu_helper *next;
} wf_emu_helper;

static void *help(void *grid) {
    work(grid);
    return NULL;
}

void wf_emu_grid_widen(wf_emu_grid *grid) {
    if (grid->next_block >= wf_emu_volume(grid->size) || grid->spare_places <= 0) return;
    wf_emu_helper *helper = malloc(sizeof *helper);
    if (!helper || atomic_fetch_sub(&grid->spare_places, 1) <= 0 ||
        pthread_create(&helper->thread, NULL, help, grid) != 0) {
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
        pthread_join(helper->thread, NULL);
        free(helper);
    }
}

cu_result wf_emu_grid_run(wf_emu_grid *grid, uint32_t resident) {
    uint32_t threads = wf_default_threads();
    if (threads > resident) threads = resident;
    if (threads > wf_emu_volume(grid->size)) threads = (uint32_t)wf_emu_volume(grid->size);
    grid->spare_places = (int)resident;
    wf_pool_run(threads, work_in_pool, grid);
    join_helpers(grid);
    return grid->next_block == 0 ? CU_OUT_OF_MEMORY : CU_OK;
}
