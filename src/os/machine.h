/* What the operating system says of this machine and this process's memory. */
#ifndef WF_OS_MACHINE_H
#define WF_OS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The processor's model name, or its architecture where the kernel gives no model. */
void wf_machine_processor(char *name, size_t capacity);

/* Physical memory, or the limit of the process's control group if that is lower; 0 if unknown. */
uint64_t wf_machine_memory_bytes(void);

/* Whether the byte at `address` can be read without a fault. It costs a system call. */
bool wf_machine_can_read(const void *address);

#endif
