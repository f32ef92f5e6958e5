#include "core/interrupt.h"

#include "core/status.h"

static _Thread_local wf_interrupt *current;

wf_interrupt *wf_interrupt_current(void) {
    return current;
}

void wf_interrupt_set(wf_interrupt *interrupt) {
    current = interrupt;
}

bool wf_interrupted(void) {
    wf_interrupt *interrupt = current;
    if (!interrupt) return false;
    if (!interrupt->requested && pthread_equal(interrupt->caller, pthread_self()) &&
        interrupt->poll(interrupt))
        interrupt->requested = true;
    return interrupt->requested;
}

wf_status wf_interrupt_status(void) {
    return wf_interrupted() ? wf_fail(WF_ERROR_SYSTEM, "the call was interrupted") : WF_OK;
}
