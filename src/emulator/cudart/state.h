/* What the runtime's files share. The program sees one device, whose ordinal is 0. */
#ifndef WF_EMULATOR_CUDART_STATE_H
#define WF_EMULATOR_CUDART_STATE_H

#include "emulator/calls.h"
#include "emulator/cudart/include/calls.h"

/* The emulator's ordinal for it. Set before the program is loaded. */
extern cu_device wf_cudart_device;

/* The driver, with the device's context current on this thread. */
const wf_driver *wf_cudart_driver(void);

/* Whether one allocation or symbol holds this range, and whether any holds its first byte. */
bool wf_cudart_holds(const void *start, size_t bytes);
bool wf_cudart_knows(const void *start);

void wf_cudart_free_all(void);

/* From now on, a kernel's bad access or integer division is a fault of its launch. */
void wf_cudart_catch_signals(void);

/* Whether the program was built for the checker. */
extern bool wf_cudart_checking;

#endif
