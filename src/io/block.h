/* The same rectangular part of several arrays of one shape, and its views for the library. */
#ifndef WF_IO_BLOCK_H
#define WF_IO_BLOCK_H

#include "io/box.h"
#include "io/error.h"

enum { WF_MAX_INPUTS = 3 };

/* Each input's elements lie without gaps, in the block's layout, whatever that of its file. */
typedef struct wf_block {
    uint64_t count; /* 0 marks the end */
    wf_box box;
    const uint64_t *shape; /* of the whole, which `box` is a part of */
    bool column_major;
    uint32_t input_count;
    wf_type type[WF_MAX_INPUTS];
    const void *data[WF_MAX_INPUTS];
} wf_block;

typedef struct wf_input_error {
    uint32_t part, input; /* the file that the cause is about */
    wf_error cause;
} wf_input_error;

/* Gives a view of each input, as a plain run of elements. */
void wf_block_vectors(const wf_block *block, wf_array *views);

/* Gives a view of each input, and the row-major indices of its elements in the whole. A block is
 * one piece, number 0, unless more than WF_MAX_RANK of its axes can't be joined. False past the
 * last piece. */
bool wf_block_piece(const wf_block *block, uint64_t number, wf_array *views,
                    wf_placement *placement);

/* Gives a view of each input, and returns the views' axis that stands for `axis`. Their other axes
 * are in the box's order. A block of more than WF_MAX_RANK dimensions must be row-major. */
uint32_t wf_block_slices(const wf_block *block, uint32_t axis, wf_array *views);

#endif
