/* Rectangular parts of an array, in either layout. */
#ifndef WF_IO_BOX_H
#define WF_IO_BOX_H

#include <stddef.h>

#include "core/integers.h"
#include "io/array.h"

typedef struct wf_box {
    uint32_t rank;
    uint64_t start[WF_MAX_FILE_RANK], extent[WF_MAX_FILE_RANK];
} wf_box;

/* One of the nested loops that go over a box. */
typedef struct wf_loop {
    uint64_t extent, stride;
} wf_loop;

/* The axis that moves fastest for place 0, the next fastest for place 1, and so on. */
static inline uint32_t wf_axis_at(uint32_t rank, bool column_major, uint32_t place) {
    return column_major ? place : rank - 1 - place;
}

wf_box wf_whole_box(uint32_t rank, const uint64_t *shape);
wf_box wf_box_without(const wf_box *box, uint32_t axis);
uint64_t wf_box_count(const wf_box *box);
/* The strides, in elements, of an array with these extents and no gaps. */
void wf_dense_strides(uint32_t rank, const uint64_t *extents, bool column_major, uint64_t *strides);

/* The largest box of consecutive elements that starts at element `first`, in the given layout, and
 * has from 1 to `most` of them. Any run is at most 2 * rank such boxes. */
wf_box wf_box_of_run(const wf_array_info *whole, bool column_major, uint64_t first, uint64_t most);

/* The fewest loops, innermost first, that go over the box in the given order, where a step along an
 * axis moves by its stride. Returns how many there are, and sets where they start. */
uint32_t wf_box_loops(const wf_box *box, bool column_major, const uint64_t *strides, wf_loop *loops,
                      uint64_t *origin);

/* Whether the box's elements are consecutive in an array of this shape and layout. Sets the number
 * of its first. */
bool wf_box_is_run(const wf_box *box, const uint64_t *shape, bool column_major, uint64_t *first);

/* Copies the box's elements, which have no gaps, to their places in a whole array of this shape.
 * Both are row-major. */
void wf_box_scatter(const wf_box *box, const uint64_t *shape, size_t element_bytes,
                    const void *from, void *whole);

/* Copies the box's elements, which have no gaps, from the other layout into the given one. */
void wf_box_transpose(const wf_box *box, size_t element_bytes, const void *from, void *to,
                      bool column_major);

#endif
