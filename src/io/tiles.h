/* The walk a tile at a time: for inputs whose layouts differ, for joined files that share a
 * companion, and for slices along an axis. The functions are as those of walk.h. */
#ifndef WF_IO_TILES_H
#define WF_IO_TILES_H

#include "io/tile_plan.h"

typedef struct wf_tiles wf_tiles;

/* Every count must be known. The join's parts must outlive the walk. */
wf_tiles *wf_tiles_open(const wf_join *join, const wf_tile_options *options, wf_input_error *error);
/* Blocks differ in layout, but those of more than WF_MAX_RANK dimensions are row-major. */
bool wf_tiles_next(wf_tiles *tiles, wf_block *block, wf_input_error *error);
void wf_tiles_close(wf_tiles *tiles);

#endif
