/* Runs one block at a time on one CPU thread. Each of its threads is a fiber, which runs until it
 * must wait and then switches straight to the next that is ready. */
#ifndef WF_EMULATOR_BLOCK_H
#define WF_EMULATOR_BLOCK_H

#include "emulator/fiber.h"
#include "emulator/grid.h"

/* Masks of lanes. */
typedef struct wf_emu_warp {
    uint32_t live;       /* exist and haven't exited */
    uint32_t waiting;    /* in a warp operation */
    uint32_t converging; /* in __activemask */
    struct wf_emu_task *lanes;
} wf_emu_warp;

/* A CUDA thread. */
typedef struct wf_emu_task {
    wf_emu_thread thread;
    uint32_t mask;
    wf_emu_warp_operation operation;
    struct wf_emu_task *next; /* in the one list that holds it */
    wf_emu_warp *warp;
    wf_emu_fiber fiber;
    const void *place; /* where it last called a service, if watched */
} wf_emu_task;

typedef struct wf_emu_worker {
    wf_emu_block block;
    wf_emu_task *ready;
    wf_emu_task *held, **held_end; /* at the barrier, in order of arrival */
    unsigned live, arrived, votes;
    unsigned threads, fibers;
    unsigned idle_turns;
    bool abandoned;
    struct wf_emu_watch *watch;
    wf_emu_grid *grid;
    char *shared;
    wf_emu_fiber home;
    struct wf_emu_worker *next_idle;
    wf_emu_warp warps[WF_EMU_MAX_WARPS];
    wf_emu_task tasks[WF_EMU_MAX_THREADS];
} wf_emu_worker;

/* These two give NULL and false for want of memory. */
wf_emu_worker *wf_emu_worker_create(void);
bool wf_emu_worker_prepare(wf_emu_worker *worker, wf_emu_grid *grid);

/* False if this block or another faulted, after which the worker can only be destroyed. */
bool wf_emu_worker_run(wf_emu_worker *worker, wf_emu_xyz index);

void wf_emu_worker_destroy(wf_emu_worker *worker);

/* ---- For the running thread ---- */

static inline wf_emu_task *wf_emu_running(const wf_emu_worker *worker) {
    return (wf_emu_task *)worker->block.thread;
}

/* Ends the launch. `cause` completes a sentence about the running thread. */
_Noreturn void wf_emu_fail(wf_emu_worker *worker, cu_result error, const char *cause);

/* The same, about any thread of the block. */
_Noreturn void wf_emu_blame(wf_emu_worker *worker, const wf_emu_task *task, cu_result error,
                            const char *cause);

/* The same, adding the line of the thread's latest service if the block is watched. */
_Noreturn void wf_emu_fail_in_service(wf_emu_worker *worker, const wf_emu_task *task,
                                      cu_result error, const char *cause);

/* Called while a thread spins: lets other blocks make progress. */
void wf_emu_idle(wf_emu_worker *worker);

/* Runs other threads until this one has been put on the ready list and reached its front. */
void wf_emu_wait(wf_emu_worker *worker);

/* Runs every other thread that is ready first. */
void wf_emu_give_way(wf_emu_worker *worker);

/* The services of interface.h that warp.c provides. */
void wf_emu_warp_operate(wf_emu_block *block, wf_emu_warp_operation operation, unsigned mask);
void wf_emu_warp_converge(wf_emu_block *block, unsigned place);

/* Puts some lanes at the front of the ready list. */
void wf_emu_make_ready(wf_emu_worker *worker, const wf_emu_warp *warp, uint32_t group);

/* Takes the running thread out of its warp, whose other lanes stop waiting for it. */
void wf_emu_warp_leave(wf_emu_worker *worker);

#endif
