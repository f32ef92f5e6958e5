/* What the host and the kernels of reductions by key agree on. Each kernel takes a wf_group_params,
 * for its operands and statistics, and a wf_keyed_params. core/keyed.h explains the shapes.
 *
 * There are two routes. On the first, each output has a *cell* of fixed-point digits, and atomics
 * add the elements to it: through *tables* of cells in shared memory, or directly. Where a table
 * can't hold all the cells, the elements are first dealt into *parts* that it can. On the second,
 * for wide rows, the rows' numbers are sorted by key, and lanes then gather their groups' columns.
 * Either may leave a few outputs undecided, and *marks* those for the redo kernel. */
#ifndef WF_GPU_KERNELS_KEYED_PARAMS_H
#define WF_GPU_KERNELS_KEYED_PARAMS_H

#include "gpu/kernels/params.h"

enum {
    /* The elements that a warp takes at once, and that a lane loads together where it can. */
    WF_KEYED_TILE = WF_STRIDED_ITEMS * WF_WARP,
    WF_KEYED_RUN = 4,
    /* The blocks of the kernels that share memory between many warps, and of the others. */
    WF_TABLE_THREADS = 1024,
    WF_KEYED_THREADS = 256,
    /* A launch takes at most so many elements, so that 31 bits count them. */
    WF_LONGEST_PIECE = 1 << 30,
    WF_MOST_PARTS = 4096,
    /* A dealt key has 16 bits, of which one says that its element is left out. */
    WF_MOST_PART_BITS = 15,
    /* A count takes this many digits. */
    WF_COUNT_DIGITS = 2,
    /* Positions that a block sorts at once. */
    WF_SORT_TILE = WF_KEYED_THREADS * WF_STRIDED_ITEMS
};

/* The columns that a lane of a typed rows kernel reads where they are aligned. */
#define WF_ROW_WIDTH(bytes) ((bytes) == 8 ? 2 : 4)

/* ---- Cells ----------------------------------------------------------------------------------- */

/* A cell is words of 32 bits: its two extremes, if it keeps them, then its flags, then numbers. A
 * number is signed digits, the least significant first. An array of cells has a plane for each
 * word, so that neighbouring cells' words are neighbours; the extremes share the first planes.
 *
 * A *window* of exponents keeps a cell short where the type's whole range would not. Values then
 * count from 2^(top - span) up to 2^top, and products over twice those exponents. A sample of the
 * data sets the top. */
typedef struct wf_cell_layout {
    uint32_t words;
    uint32_t extreme_words; /* of one extreme: 0, 1 or 2 */
    /* The number of each field's first word. Those after the flags are 0 if they are absent. */
    uint32_t flags, count, specials, sum, products;
    uint32_t sum_digits, product_digits;
    int32_t span;                  /* 0 without a window */
    int32_t highest_top;           /* with one: no value reaches this exponent */
    int32_t sum_low, products_low; /* without one: the exponent of the first digit */
} wf_cell_layout;

/* The flags are a bit for each kind of special value, and these. */
enum {
    WF_CELL_TRUNCATED = 1 << WF_SPECIAL_KINDS, /* some terms have lost bits below the window */
    WF_CELL_EXCEEDED = 2 << WF_SPECIAL_KINDS   /* some terms above it were left out */
};

/* For 32 outputs: a bit for each that is to be redone, and the redo's number for the first. */
typedef struct wf_marks {
    uint32_t bits, first;
} wf_marks;

/* ---- Between launches ------------------------------------------------------------------------ */

/* All zeros between calls. */
typedef struct wf_keyed_flags {
    uint64_t bad_position; /* 0, or the complement of the first position whose key is bad */
    int32_t top;           /* of the window */
    uint32_t has_marks;
    uint32_t ticket;   /* counts a launch's blocks that have finished */
    uint32_t allotted; /* places in the sorted order that groups have taken */
    /* The redo's count of marked outputs, and of its tasks that have begun and ended. */
    uint32_t marked, begun, ended;
    uint32_t is_shuffled; /* some part comes after a later one */
    uint32_t part_counts[WF_MOST_PARTS];
} wf_keyed_flags;

/* The key that the status word's error is about, unless `groups` is 0. */
typedef struct wf_bad_key {
    uint64_t key, position;
    uint32_t groups, is_signed;
} wf_bad_key;

/* ---- The parameters -------------------------------------------------------------------------- */

typedef struct wf_table_plan {
    uint32_t keys;       /* the outputs that one block's table has; each y of the grid has others */
    uint32_t copy_bits;  /* the logarithm of how many copies of each, for different lanes */
    uint32_t hot_copies; /* of one more cell for each warp, for its commonest output; or 0 */
    uint32_t cells;      /* all of those, up to a multiple of 32, and a spare one for each lane */
    uint32_t is_plain;   /* it is the only slice, and keeps a sum, but no products or extremes */
} wf_table_plan;

typedef struct wf_deal_plan {
    uint32_t parts;     /* 0 if the elements are not dealt */
    uint32_t part_bits; /* an output's part is its number without so many bits */
    uint32_t tile;      /* the elements that a block deals at once */
    uint32_t capacity;  /* of each array below */
    uint32_t *starts;   /* of each part in those, and the end of the last */
    uint32_t *cursors;
    uint32_t *is_dealt; /* 0 if the input has its parts in order, and is read where it lies */
    void *values;       /* an array for each factor */
    uint16_t *keys;
} wf_deal_plan;

typedef struct wf_rows_plan {
    /* Each operand's strides in bytes. */
    int64_t outer[WF_KERNEL_MASK + 1], along[WF_KERNEL_MASK + 1], inner[WF_KERNEL_MASK + 1];
    uint32_t *counts, *ends; /* of each group's positions in `order` */
    uint32_t *order;
    uint32_t width;    /* the columns that a lane reads */
    uint32_t subwarps; /* the lanes that read one row of a long group */
    uint32_t tiles;    /* how many such sets of lanes a row takes */
    /* A longer group has a split in each stretch of so many places that it crosses. */
    uint32_t stretch, stretches;
} wf_rows_plan;

typedef struct wf_keyed_params {
    const char *keys;
    int64_t key_step; /* in bytes */
    wf_format key_format;
    uint32_t key_is_bool;
    uint32_t key_limit; /* a key is good if its bits, taken as unsigned, are below this */
    uint32_t is_vector; /* there is one element for each key, and the keys are consecutive */
    /* The keys, and the elements too, are consecutive and aligned for lanes to take runs. */
    uint32_t keys_in_runs, values_in_runs;
    uint64_t length, index_stride;
    uint32_t outer, groups, inner, outputs;

    wf_keyed_flags *flags;
    wf_bad_key *bad_key;
    uint32_t adds_to_results;

    /* The elements of this launch, or the outputs that it exports. */
    uint64_t first;
    uint32_t count;

    wf_cell_layout cell;
    int32_t *cells;
    uint32_t cell_count;
    uint32_t clears_cells;  /* they are the workspace's, which are zero between calls */
    wf_format value_format; /* of what the extremes in cells are made from */
    /* For each output and extreme: 0, or the complement of its first position. NULL if no index is
     * wanted. */
    uint64_t *positions;
    uint32_t caches_extremes; /* the kernel that finds those has room for all the extremes */
    wf_marks *marks;          /* NULL if no redo follows */

    wf_table_plan table;
    wf_deal_plan deal;
    wf_rows_plan rows;
} wf_keyed_params;

#endif
