/* The process's worker threads, shared by the CPU back end and the emulator. */
#ifndef WF_OS_POOL_H
#define WF_OS_POOL_H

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

#endif
