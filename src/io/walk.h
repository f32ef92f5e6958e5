/* A walk goes once over several arrays of one shape together, such as data and its mask, and gives
 * the same box of each at a time. It needs bounded memory, whatever their types and layouts.
 *
 * Where the layouts agree, it follows the readers' own chunks. Where they differ, where joined
 * files share a mask, or for a reduction along an axis, it cuts the arrays into tiles. */
#ifndef WF_IO_WALK_H
#define WF_IO_WALK_H

#include "io/reader.h"

/* One of the arrays that are joined, with the inputs that are read beside it. */
typedef struct wf_part {
    wf_reader *readers[WF_MAX_INPUTS];
    uint64_t start, end; /* along the join's axis 0 */
} wf_part;

/* Arrays joined along axis 0. They have one rank, of at least 1, and differ in no other extent. */
typedef struct wf_join {
    wf_part *parts;
    uint32_t part_count, input_count;
    bool mask_spans;     /* the last input is one reader for all the parts, of the whole's shape */
    wf_array_info whole; /* only its rank, shape and count matter */
} wf_join;

static inline const wf_array_info *wf_part_info(const wf_part *part, uint32_t input) {
    return wf_reader_info(part->readers[input]);
}

/* An error, and which reader it is about. */
typedef struct wf_input_error {
    uint32_t part, input;
    wf_error cause;
} wf_input_error;

/* What the caller must know of each element. Where that allows, the arrays are taken as having one
 * dimension, which makes for fewer blocks. */
typedef enum wf_need { WF_NEED_VALUES, WF_NEED_INDICES, WF_NEED_COORDINATES } wf_need;

/* For a reduction along an axis. A slice is the elements that differ only in their place along that
 * axis, and so give one result. A slab is a box of whole slices. It comes as one tile, or as
 * several tiles in a row, in order along the axis. */
typedef enum wf_slabs {
    WF_NO_SLABS,     /* there is no axis */
    WF_WIDE_SLABS,   /* narrow only where they take several tiles */
    WF_NARROW_SLABS, /* few enough slices to keep an exact state for each, unless from a pipe */
    WF_ONE_SLAB,     /* every slice; but parts that differ in type share no slab unless on axis 0 */
} wf_slabs;

/* Zero is the default of every field. */
typedef struct wf_walk_options {
    wf_need need;   /* for wf_walk_open */
    wf_slabs slabs; /* for wf_walk_open_tiles */
    uint32_t axis;  /* of the slabs' slices */
    uint32_t threads;
    uint32_t tile_elements; /* for tests */
    const wf_chunk_allocator *allocator;
} wf_walk_options;

typedef struct wf_walk wf_walk;

/* Takes 1 to WF_MAX_INPUTS unread readers whose shapes agree. They must outlive the walk, and can't
 * be read after it. NULL on failure. */
wf_walk *wf_walk_open(wf_reader *const *readers, uint32_t count, const wf_walk_options *options,
                      wf_input_error *error);
/* Walks a whole join in tiles. Every count must be known, and the parts must outlive the walk. Its
 * blocks differ in layout, but those of more than WF_MAX_RANK dimensions are row-major. */
wf_walk *wf_walk_open_tiles(const wf_join *join, const wf_walk_options *options,
                            wf_input_error *error);
/* Whether the elements come in the order of their row-major indices. */
bool wf_walk_is_in_order(const wf_walk *walk);
/* The block is valid until the next call. As with wf_reader_next, the earlier blocks can be trusted
 * only once the end has come. */
bool wf_walk_next(wf_walk *walk, wf_block *block, wf_input_error *error);
/* NULL is allowed. */
void wf_walk_close(wf_walk *walk);

/* Puts a box's elements in `to`, without gaps and in the file's layout, under the rules of
 * wf_reader_read: a pipe's box must be the run of elements that comes next. */
bool wf_gather_box(wf_reader *reader, const wf_box *box, void *to, wf_error *error);

/* ---- The plan of a walk in tiles ------------------------------------------------------------- */

enum { WF_MAX_TILE_SLOTS = 8 };

/* A range along axis 0 whose parts have the same types. No tile lies in two. */
typedef struct wf_segment {
    uint64_t start, end;
} wf_segment;

typedef struct wf_tile_plan {
    const wf_array_info *whole;
    wf_box tile; /* the largest; those at the far edges are smaller */
    uint64_t count;
    uint32_t order[WF_MAX_FILE_RANK]; /* the axes, from the one along which tiles move fastest */
    wf_segment *segments;
    uint32_t segment_count;
    size_t widest[WF_MAX_INPUTS], widest_of_all; /* the largest sizes of an element */
    bool piped;                                  /* the tiles must be loaded in order */
    uint32_t slots;                              /* how many may be in memory at once */
} wf_tile_plan;

/* The join must outlive the plan. Free it even after a failure. */
bool wf_tile_plan_make(wf_tile_plan *plan, const wf_join *join, const wf_walk_options *options,
                       wf_input_error *error);
/* The box of tile number `index`. */
wf_box wf_tile_plan_locate(const wf_tile_plan *plan, uint64_t index);
void wf_tile_plan_free(wf_tile_plan *plan);

#endif
