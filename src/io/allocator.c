#include <stdlib.h>

#include "io/reader.h"

static void *allocate_from_heap(void *context, size_t bytes, wf_error *error) {
    (void)context;
    void *memory = malloc(bytes);
    if (!memory)
        wf_error_set(error, WF_BAD_INPUT, "out of memory for a buffer of %zu bytes", bytes);
    return memory;
}

static void release_to_heap(void *context, void *memory) {
    (void)context;
    free(memory);
}

const wf_chunk_allocator wf_heap_allocator = {allocate_from_heap, release_to_heap, NULL};
