/* Cuts a join into tiles that fit in memory and are quick to read, and puts them in order. */
#ifndef WF_IO_TILE_PLAN_H
#define WF_IO_TILE_PLAN_H

#include "io/join.h"

enum { WF_MAX_TILE_SLOTS = 8 };

/* A slice is the elements that differ only in their place along the axis, and a band is a box of
 * whole slices. A band is one tile, or several that come together and in order along the axis. */
typedef enum wf_bands {
    WF_NO_BANDS,     /* there is no axis */
    WF_WIDE_BANDS,   /* narrow only where they take several tiles */
    WF_NARROW_BANDS, /* few enough slices to keep an exact state for each, unless from a pipe */
    WF_ONE_BAND,     /* every slice; but parts that differ in type share no band unless on axis 0 */
} wf_bands;

/* Zero is the default of every field. */
typedef struct wf_tile_options {
    wf_bands bands;
    uint32_t axis;
    uint32_t threads;
    uint32_t tile_elements;
    const wf_chunk_allocator *allocator;
} wf_tile_options;

/* Consecutive parts of one type. No tile lies in two. */
typedef struct wf_stretch {
    uint64_t start, end;
} wf_stretch;

typedef struct wf_tile_plan {
    const wf_array_info *whole;
    wf_box tile; /* the largest; those at the far edges are smaller */
    uint64_t count;
    uint32_t order[WF_MAX_FILE_RANK]; /* the axes, from the one along which tiles move fastest */
    wf_stretch *stretches;
    uint32_t stretch_count;
    size_t widest[WF_MAX_INPUTS], widest_of_all; /* the largest sizes of an element */
    bool piped;                                  /* the tiles must be loaded in order */
    uint32_t slots;                              /* how many may be in memory at once */
} wf_tile_plan;

/* The join must outlive the plan. Free it even after a failure. */
bool wf_tile_plan_make(wf_tile_plan *plan, const wf_join *join, const wf_tile_options *options,
                       wf_input_error *error);
wf_box wf_tile_plan_locate(const wf_tile_plan *plan, uint64_t index);
void wf_tile_plan_free(wf_tile_plan *plan);

#endif
