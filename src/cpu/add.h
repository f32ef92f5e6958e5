/* Adds tiles to an aggregate. */
#ifndef WF_CPU_ADD_H
#define WF_CPU_ADD_H

#include "cpu/tiles.h"

/* Adds the parts that the task names, and the count. Needs the default floating-point mode, and
 * leaves the settling to its caller: it makes fewer than 64 additions for each byte of the tile. */
void wf_tile_add(const wf_tile *tile, const wf_tiling *tiling, wf_tile_room *room,
                 wf_aggregate *aggregate);

#endif
