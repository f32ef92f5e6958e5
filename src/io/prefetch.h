/* Loads numbered chunks ahead of the one in use. Chunk n goes to slot n modulo the number of slots,
 * and each slot has a thread. The caller loads the first chunk itself, so an input of one chunk
 * starts no thread. */
#ifndef WF_IO_PREFETCH_H
#define WF_IO_PREFETCH_H

#include <stdbool.h>
#include <stdint.h>

enum { WF_MAX_SLOTS = 16 };

typedef struct wf_prefetch wf_prefetch;

/* Loads chunk `index` into `slot`, and says whether another may follow. Unless loading is in
 * order, it is also called for a few chunks past the last. */
typedef bool wf_load_chunk(void *context, uint32_t slot, uint64_t index);

/* `in_order` makes each load wait for the one before, as a pipe needs. NULL if out of memory. */
wf_prefetch *wf_prefetch_create(uint32_t slots, bool in_order, wf_load_chunk *load, void *context);
/* Gives up the previous slot, waits for the next chunk and returns its slot. Not to be called again
 * after the last chunk. */
uint32_t wf_prefetch_next(wf_prefetch *prefetch);
/* Waits for the loads that have begun. NULL is allowed. */
void wf_prefetch_destroy(wf_prefetch *prefetch);

#endif
