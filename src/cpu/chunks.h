/* Shares a range of items out among the pool's workers, which claim it a chunk at a time. */
#ifndef WF_CPU_CHUNKS_H
#define WF_CPU_CHUNKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/integers.h"
#include "os/pool.h"

enum {
    /* Every chunk but the last is a multiple of this, and so of every kernel's tile. */
    WF_CHUNK_UNIT_BYTES = 128 << 10,
    /* Long enough to hide a kernel's start and finish; short enough that a thread that is held up
     * doesn't hold up the rest. */
    WF_LARGEST_CHUNK_BYTES = 8 << 20,
    /* With less work than this, a thread doesn't repay the cost of waking it. */
    WF_BYTES_PER_THREAD = 512 << 10
};

typedef struct wf_chunks {
    uint64_t count, unit, largest; /* in items */
    uint32_t threads;              /* what to ask of wf_pool_run */
    _Atomic uint64_t next;
} wf_chunks;

typedef struct wf_chunk {
    uint64_t first;
    size_t count;
} wf_chunk;

/* `item_bytes` is not 0. `threads` is an upper limit; 0 means the default. */
static inline void wf_chunks_plan(wf_chunks *chunks, uint64_t count, uint64_t item_bytes,
                                  uint32_t threads) {
    const uint64_t unit = item_bytes < WF_CHUNK_UNIT_BYTES ? WF_CHUNK_UNIT_BYTES / item_bytes : 1;
    const uint64_t useful = count / (unit * (WF_BYTES_PER_THREAD / WF_CHUNK_UNIT_BYTES));
    chunks->count = count;
    chunks->unit = unit;
    chunks->largest = unit * (WF_LARGEST_CHUNK_BYTES / WF_CHUNK_UNIT_BYTES);
    chunks->threads =
        useful < 2 ? 1 : (uint32_t)wf_smaller(useful, threads ? threads : wf_default_threads());
    atomic_init(&chunks->next, 0);
}

/* Chunks shrink towards the end, so that the threads finish together. */
static inline uint64_t wf_chunk_length(const wf_chunks *chunks, uint64_t left) {
    if (chunks->threads == 1) return wf_smaller(left, chunks->largest);
    const uint64_t units = left / chunks->unit / chunks->threads / 2;
    return wf_smaller(left, wf_smaller((units ? units : 1) * chunks->unit, chunks->largest));
}

/* Takes the next chunk, if one is left and the call has not been interrupted. Any number of threads
 * may call this at once. */
static inline bool wf_chunks_claim(wf_chunks *chunks, wf_chunk *chunk) {
    uint64_t first = chunks->next, length;
    do {
        if (first == chunks->count) return false;
        length = wf_chunk_length(chunks, chunks->count - first);
    } while (!atomic_compare_exchange_weak(&chunks->next, &first, first + length));
    *chunk = (wf_chunk){first, length};
    return !wf_interrupted();
}

#endif
