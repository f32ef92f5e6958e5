#include "cpu/chunks.h"

#include "os/pool.h"

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

void wf_chunks_plan(wf_chunks *chunks, uint64_t count, uint64_t item_bytes, uint32_t threads) {
    const uint64_t unit = item_bytes < WF_CHUNK_UNIT_BYTES ? WF_CHUNK_UNIT_BYTES / item_bytes : 1;
    const uint64_t useful = count / (unit * (WF_BYTES_PER_THREAD / WF_CHUNK_UNIT_BYTES));
    chunks->count = count;
    chunks->unit = unit;
    chunks->largest = unit * (WF_LARGEST_CHUNK_BYTES / WF_CHUNK_UNIT_BYTES);
    chunks->threads =
        useful < 2 ? 1 : (uint32_t)least(useful, threads ? threads : wf_default_threads());
    atomic_init(&chunks->next, 0);
}

/* Chunks shrink towards the end, so that the threads finish together. */
static uint64_t chunk_length(const wf_chunks *chunks, uint64_t left) {
    if (chunks->threads == 1) return least(left, chunks->largest);
    const uint64_t units = left / chunks->unit / chunks->threads / 2;
    return least(left, least((units ? units : 1) * chunks->unit, chunks->largest));
}

bool wf_chunks_claim(wf_chunks *chunks, wf_chunk *chunk) {
    uint64_t first = chunks->next, length;
    do {
        if (first == chunks->count) return false;
        length = chunk_length(chunks, chunks->count - first);
    } while (!atomic_compare_exchange_weak(&chunks->next, &first, first + length));
    *chunk = (wf_chunk){first, length};
    return !wf_interrupted();
}
