/* The CUDA runtime (cudaMalloc and the rest) for whole programs on the emulator, over its driver
 * table. This is what its files share. A program sees one device, whose ordinal is 0. */
#ifndef WF_EMULATOR_CUDART_CUDART_H
#define WF_EMULATOR_CUDART_CUDART_H

#include "emulator/cudart/include/api.h"
#include "emulator/driver.h"

/* The emulator's own ordinal for that device. Set before the program is loaded. */
extern cu_device wf_cudart_device;

/* The driver, with the device's context current on this thread. */
const wf_driver *wf_cudart_driver(void);

/* Frees and forgets all memory, as a reset does. */
void wf_cudart_free_all(void);

/* From now on, a kernel's bad access or integer division is a fault of its launch. */
void wf_cudart_catch_signals(void);

/* Whether the program was built for the checker. */
extern bool wf_cudart_checking;

#endif
