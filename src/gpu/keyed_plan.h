/* The plan of a reduction by key: its route, the layout of its cells, and its use of scratch.
 * kernels/keyed/params.h explains the terms. */
#ifndef WF_GPU_KEYED_PLAN_H
#define WF_GPU_KEYED_PLAN_H

#include "core/keyed.h"
#include "gpu/kernels/keyed/params.h"

/* So that 32 bits number the outputs, with some to spare. */
#define WF_MOST_KEYED_OUTPUTS UINT64_C(4000000000)

typedef enum wf_keyed_route {
    WF_ROUTE_DIRECT,
    WF_ROUTE_TABLES,
    WF_ROUTE_PARTS,
    WF_ROUTE_ROWS
} wf_keyed_route;

/* Where each array is in the scratch, in bytes. Those before `zeroed` must be zero at first. */
typedef struct wf_keyed_offsets {
    uint64_t marks, positions, cells, counts, tickets, zeroed;
    uint64_t starts, cursors, values, keys, ends, order, slots;
    uint64_t redo; /* from here on, the redo may overwrite everything */
} wf_keyed_offsets;

typedef struct wf_keyed_plan {
    wf_keyed_route route;
    wf_type type;             /* of the typed kernels that read the elements; 0 for generic ones */
    wf_format value_format;   /* of an element as the kernels that fill cells hold it */
    uint32_t value_bytes;     /* of all its factors */
    wf_cell_layout cell;      /* on the routes through cells */
    wf_cell_layout redo_cell; /* no words if nothing can be left to redo */
    bool finds_positions;
    bool is_small; /* the workspace's own cells serve as the scratch */

    wf_table_plan table;
    uint32_t slices; /* how many tables the outputs, or a part's, take */
    wf_deal_plan deal;
    uint32_t deal_threads, deal_bytes; /* of a block */
    wf_rows_plan rows;
    int rows_family;
    uint32_t slot_words;

    wf_keyed_offsets at;
    uint64_t bytes; /* of scratch */
} wf_keyed_plan;

/* Makes the quickest plan that takes at most `offered` bytes, or else the one that takes fewest.
 * With no outputs, the cells are to give exact aggregates. */
void wf_plan_keyed(const wf_device_info *device, const wf_keyed *keyed, const wf_output *outputs,
                   uint32_t count, uint64_t offered, wf_keyed_plan *plan);

/* Sets the shape of the rows kernel's warps, for lanes that read `width` columns. */
void wf_shape_rows(uint64_t columns, uint32_t width, wf_rows_plan *rows);

#endif
