/* Lets a binding stop a long call, as Python's must for Ctrl-C. Long loops ask between pieces of
 * work, and only where the call has not yet changed its accumulator. */
#ifndef WF_CORE_INTERRUPT_H
#define WF_CORE_INTERRUPT_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "warpfold.h"

typedef struct wf_interrupt {
    /* Says whether to stop. It runs often, only on `caller`, and may call the library. */
    bool (*poll)(struct wf_interrupt *interrupt);
    pthread_t caller;
    atomic_bool requested; /* set once `poll` has said so */
} wf_interrupt;

/* This thread's, or NULL. The pool's workers have that of the thread whose work they do. */
wf_interrupt *wf_interrupt_current(void);
void wf_interrupt_set(wf_interrupt *interrupt);

/* Whether the work should be dropped. Once true, it stays true. */
bool wf_interrupted(void);

/* The same, as a status. Whatever has dropped work must fail with it. */
wf_status wf_interrupt_status(void);

#endif
