/* Arrays of one shape in, aligned blocks out: goes once over several readers together, in bounded
 * memory, whatever their types and layouts. */
#ifndef WF_IO_WALK_H
#define WF_IO_WALK_H

#include "io/join.h"

/* What the caller must know of each element. Where that allows, the arrays are taken as having one
 * dimension, which makes for fewer blocks. */
typedef enum wf_need { WF_NEED_VALUES, WF_NEED_INDICES, WF_NEED_COORDINATES } wf_need;

/* Zero is the default of every field. */
typedef struct wf_walk_options {
    wf_need need;
    /* The rest is for inputs whose layouts differ. */
    uint32_t threads;
    uint32_t tile_elements;
    const wf_chunk_allocator *allocator;
} wf_walk_options;

typedef struct wf_walk wf_walk;

/* Takes 1 to WF_MAX_INPUTS unread readers whose shapes agree. They must outlive the walk, and can't
 * be read after it. NULL on failure. */
wf_walk *wf_walk_open(wf_reader *const *readers, uint32_t count, const wf_walk_options *options,
                      wf_input_error *error);
/* Whether the elements come in the order of their row-major indices. */
bool wf_walk_is_in_order(const wf_walk *walk);
/* The block is valid until the next call. As with wf_reader_next, the earlier blocks can be trusted
 * only once the end has come. */
bool wf_walk_next(wf_walk *walk, wf_block *block, wf_input_error *error);
/* NULL is allowed. */
void wf_walk_close(wf_walk *walk);

#endif
