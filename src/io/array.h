/* The geometry of arrays in files: a whole array's type and shape, a rectangular part of one (a
 * box), and the same box of several arrays in memory (a block). Nothing here reads a file. */
#ifndef WF_IO_ARRAY_H
#define WF_IO_ARRAY_H

#include "core/integers.h"
#include "core/types.h"
#include "io/error.h"

enum { WF_MAX_FILE_RANK = 64 }; /* NumPy's own limit */

/* The count and only extent of raw elements that come through a pipe. */
#define WF_UNKNOWN_COUNT UINT64_MAX

typedef struct wf_array_info {
    wf_type type;      /* of the elements in a chunk */
    bool big_endian;   /* as stored; chunks come in the host's order */
    bool boolean;      /* stored as bytes of any value; chunks are WF_U8, 0 or 1 */
    bool column_major; /* chunks come in the file's order, so the first index moves fastest */
    uint32_t rank;
    uint64_t shape[WF_MAX_FILE_RANK];
    uint64_t count;
} wf_array_info;

/* Sets `type` and `boolean` from the type that the file stores, which may be WF_BOOL. */
static inline void wf_set_stored_type(wf_array_info *info, wf_type stored) {
    info->type = wf_type_stored(stored);
    info->boolean = stored == WF_BOOL;
}

/* An extent has at most 20 digits, and 2 characters before it. */
typedef struct wf_shape_text {
    char text[22 * WF_MAX_FILE_RANK + 4];
} wf_shape_text;

/* Sets the count from the shape and the type, unless the size in bytes overflows. */
bool wf_set_count(wf_array_info *info, wf_error *error);
/* Whether the stored order differs from row-major order, which a vector's never does. */
bool wf_is_column_major(const wf_array_info *info);
/* An unknown count agrees with any shape of one dimension. */
bool wf_shapes_agree(const wf_array_info *a, const wf_array_info *b);
/* As NumPy prints it: "(2, 3)". */
wf_shape_text wf_format_shape(const wf_array_info *info);

/* ---- Boxes ----------------------------------------------------------------------------------- */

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
/* The box with one axis taken out. */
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

/* ---- Blocks ---------------------------------------------------------------------------------- */

enum { WF_MAX_INPUTS = 3 }; /* the data, a second operand and a mask */

/* One box of several arrays of one shape, its inputs. Each input's elements lie without gaps, in
 * the block's layout, whatever the layout of its file. */
typedef struct wf_block {
    uint64_t count; /* 0 marks the end */
    wf_box box;
    const uint64_t *shape; /* of the whole, which `box` is a part of */
    bool column_major;
    uint32_t input_count;
    wf_type type[WF_MAX_INPUTS];
    const void *data[WF_MAX_INPUTS];
} wf_block;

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
