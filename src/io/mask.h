/* Masks for the library, which takes integers of 1 or 4 bytes: from a file of any element type,
 * and from the values that mark an element as missing. */
#ifndef WF_IO_MASK_H
#define WF_IO_MASK_H

#include "core/buffer.h"
#include "io/block.h"
#include "io/csv/csv.h"

/* Gives the block's last input such a type, using `room` for its elements if need be. As in NumPy,
 * -0.0 is zero and NaN is not. False if out of memory. */
bool wf_narrow_mask(wf_block *block, wf_buffer *room);

/* Clears present[i] where element i equals a marker. For a floating type the marker is rounded to
 * it first, unless that would make it zero or infinite. False if out of memory. */
bool wf_clear_marked(const wf_markers *markers, const void *elements, wf_type type, size_t count,
                     uint8_t *present);

/* Makes the input after the block's `operands` a mask in `room` that leaves out their marked
 * elements too, and adds how many those are to *missing. Any mask that it has is narrow. */
bool wf_mask_marked(wf_block *block, uint32_t operands, const wf_markers *markers, wf_buffer *room,
                    uint64_t *missing);

#endif
