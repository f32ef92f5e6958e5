/* The process's worker threads, shared by the CPU back end and the emulator, and a way to stop
 * their work. */
#ifndef WF_OS_POOL_H
#define WF_OS_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { WF_MAX_THREADS = 1024 };

/* What the affinity mask and the cgroup quota allow: from 1 to WF_MAX_THREADS. */
uint32_t wf_default_threads(void);

/* Runs `work` once on the calling thread, as worker 0, and at most once on each of up to
 * `threads` - 1 others, with distinct numbers below `threads`; returns when all have. How many
 * take part is not promised (threads may be busy, or impossible to start), so `work` claims its
 * tasks from a shared counter until none is left. Each runs in the default floating-point mode,
 * and the caller gets its own mode and flags back. Safe from several threads at once, and in a
 * forked child. It can't fail. */
void wf_pool_run(uint32_t threads, void (*work)(void *context, uint32_t worker), void *context);

/* ---- Interrupts ----
 *
 * These let a binding stop a long call, as Python's must for Ctrl-C. Long loops ask between pieces
 * of work, and only where the call has not yet changed its accumulator. */

typedef struct wf_interrupt {
    /* Says whether to stop. It runs often, only on the thread that set it, and may call the
     * library. */
    bool (*poll)(struct wf_interrupt *interrupt);
    atomic_bool requested; /* set once `poll` has said so */
} wf_interrupt;

/* Sets this thread's, or clears it with NULL. Workers follow that of the job's caller. */
void wf_interrupt_set(wf_interrupt *interrupt);

/* Whether the work should be dropped. Once true, it stays true. Whatever has dropped work must fail
 * with core/status.h's wf_interrupt_status. */
bool wf_interrupted(void);

#endif
