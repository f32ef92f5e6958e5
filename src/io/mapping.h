/* A window on a file that survives the file being cut. Touching a page that is gone raises
 * SIGBUS; the handler here puts zeros in the window's place and marks it damaged. Threads that read
 * a window must therefore leave SIGBUS unblocked. */
#ifndef WF_IO_MAPPING_H
#define WF_IO_MAPPING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct wf_mapping wf_mapping;

/* Maps `bytes` from any offset, and faults them in. NULL if that can't be done: read instead. */
wf_mapping *wf_mapping_open(int descriptor, uint64_t offset, size_t bytes);
const void *wf_mapping_data(const wf_mapping *window);
/* Whether anything read from it so far may have been zeros instead of the file. */
bool wf_mapping_is_damaged(const wf_mapping *window);
/* NULL is allowed. */
void wf_mapping_close(wf_mapping *window);

#endif
