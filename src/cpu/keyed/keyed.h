/* Reductions by key on the CPU.
 *
 * The fast path adds each element to its output's bin (kernels/bins.h), and applies the rounding
 * test to the bins. blocks.c shares out that work, and read.c feeds the kernels. The outputs that
 * are left undecided take the exact path (exact.c), which sorts their positions by key. keyed.c
 * runs the two, and cells.c adds to an accumulator directly. */
#ifndef WF_CPU_KEYED_KEYED_H
#define WF_CPU_KEYED_KEYED_H

#include "core/keyed.h"
#include "cpu/rounds.h"

/* ---- The layout (layout.c) ------------------------------------------------------------------- */

/* The elements as slabs x length x width, in the order that suits their strides. Each key has a
 * *row* of `width` elements in each slab. Outputs are *numbered* in the order of slabs x groups x
 * width, which need not be the order of the results. */
typedef struct wf_keyed_layout {
    wf_task task; /* every element, in that order */
    wf_keys keys;
    wf_tier tier;
    uint64_t slabs, length, width, groups;
    uint64_t index_stride;
    /* Slabs lie along two dimensions, the second the faster. The index strides of these four are
     * the steps among the results, and their other strides hold only if `is_regular`. */
    wf_dimension slab[2], along, across;
    bool is_regular;
    bool is_in_order;         /* an output's number is its place among the results */
    const uint64_t *group_of; /* NULL, or the caller's key for each of ours */
    uint64_t budget;          /* the bytes of scratch that one step of the call may take */
} wf_keyed_layout;

/* There are elements. */
void wf_lay_out_keyed(const wf_keyed *keyed, wf_tier tier, wf_keyed_layout *layout);

/* Gives the places among the results of `count` outputs, from number `first` on. */
void wf_place_outputs(const wf_keyed_layout *layout, uint64_t first, size_t count,
                      uint64_t *places);

/* ---- Keys (keys.c) --------------------------------------------------------------------------- */

enum { WF_KEYS_AT_ONCE = WF_SCATTERED_ELEMENTS };

/* Up to WF_KEYS_AT_ONCE keys as wf_key_at gives them: in place, or else in `buffer`. */
const uint64_t *wf_read_keys(const wf_keys *keys, wf_tier tier, uint64_t first, size_t count,
                             uint64_t *buffer);

/* Fails for the first key that is out of range, or if the call is interrupted. */
wf_status wf_check_keys(const wf_keys *keys, uint64_t length, uint64_t groups, wf_tier tier,
                        uint32_t threads);

/* Some of the keys. A member's *rank* is the number of members below it. */
typedef struct wf_key_set {
    struct wf_key_word {
        uint64_t members, below;
    } * word; /* for each 64 keys */
    uint64_t words, count;
} wf_key_set;

/* An empty set, whose `word` is for the caller to free. Returns false if memory ran out. */
bool wf_key_set_start(wf_key_set *set, uint64_t groups);
/* Works out the ranks and the count, after the last insertion. */
void wf_key_set_finish(wf_key_set *set);

static inline void wf_key_set_insert(wf_key_set *set, uint64_t key) {
    set->word[key / 64].members |= (uint64_t)1 << key % 64;
}

static inline uint64_t wf_key_rank(const wf_key_set *set, uint64_t key) {
    const struct wf_key_word word = set->word[key / 64];
    if (word.members == UINT64_MAX) return word.below + key % 64;
    return word.below +
           (uint64_t)__builtin_popcountll(word.members & (((uint64_t)1 << key % 64) - 1));
}

/* Replaces the layout's keys, which are checked, by their ranks among those that occur. Returns
 * memory for the caller to free when it has done with the layout, or NULL if there was none. */
void *wf_renumber_keys(wf_keyed_layout *layout);

/* Positions, sorted by key and then by position. An *entry* is a place in that order. */
typedef struct wf_key_order {
    uint64_t *start; /* the first entry of each key or rank, and then the number of entries */
    uint64_t entries;
    void *positions;
    bool is_wide; /* they take 64 bits, rather than 32 */
} wf_key_order;

/* Sorts `count` positions from `first` on, whose keys are checked. Given a set, it takes only those
 * of its members. Returns false if memory ran out or the call was interrupted. */
bool wf_sort_by_key(const wf_keyed_layout *layout, const wf_key_set *set, uint64_t first,
                    uint64_t count, uint32_t threads, wf_key_order *order);
/* All zeros is allowed. */
void wf_key_order_free(wf_key_order *order);

static inline uint64_t wf_position_at(const wf_key_order *order, uint64_t entry) {
    return order->is_wide ? ((const uint64_t *)order->positions)[entry]
                          : ((const uint32_t *)order->positions)[entry];
}

/* ---- Rows in the order of their keys (layout.c) ---------------------------------------------- */

/* Some columns of one slab's rows, at consecutive entries of an order. */
typedef struct wf_sorted_rows {
    const wf_key_order *order;
    uint64_t slab, entry, column;
    size_t rows, columns;
} wf_sorted_rows;

/* In a regular layout: the address of an operand's element in the first column, at position 0. */
const char *wf_column_address(const wf_keyed_layout *layout, int operand,
                              const wf_sorted_rows *rows);

/* Copies up to WF_ROW_ELEMENTS of each operand end to end, into the first WF_OPERANDS buffers, and
 * points a task at them. That starts as a copy of the layout's. */
void wf_gather_rows(const wf_keyed_layout *layout, const wf_sorted_rows *rows,
                    wf_fast_scratch *scratch, wf_task *task);

/* One of eight buffers of WF_ROW_ELEMENTS words, which staging leaves alone. A vector may be read
 * past the end of each. */
static inline uint64_t *wf_keyed_buffer(wf_fast_scratch *scratch, int number) {
    _Static_assert(WF_STAGED_ELEMENTS == 4 * WF_ROW_ELEMENTS, "four fit in each array");
    return scratch->staging.selected[number / 4] + (size_t)number % 4 * WF_ROW_ELEMENTS;
}

/* ---- The fast path (blocks.c, read.c) -------------------------------------------------------- */

/* A scaled sum is that of the elements times WF_SCALE, which fewer than 2^63 of them can't
 * overflow. Elements below WF_SMALLEST_SCALED are dropped, as they might lose bits, and slowly. */
enum { WF_SCALE_BITS = 64 };
#define WF_SCALE 0x1p-64
#define WF_SMALLEST_SCALED 0x1p-900

typedef struct wf_keyed_pass wf_keyed_pass;

/* Deals with the outputs from number `first` on, which are in the scratch's first `count` slots. It
 * may use the slots from WF_BATCH on, and the buffers. Returns false if memory ran out. */
typedef bool wf_keyed_judge(const wf_keyed_pass *pass, uint64_t first, size_t count,
                            wf_fast_scratch *scratch);

struct wf_keyed_pass {
    const wf_keyed_layout *layout;
    wf_fast_plan plan;
    bool is_scaled, has_checked_keys;
    wf_keyed_judge *judge;
    void *context;
};

/* Sets the plan, for some flags WF_FAST_*. */
void wf_plan_keyed_pass(wf_keyed_pass *pass, uint32_t keeps);

/* Gives every output to the judge once; or none, if a key is out of range. */
wf_status wf_run_keyed_pass(const wf_keyed_pass *pass, uint32_t threads);

/* Outputs with consecutive numbers, which share a table of bins. Its *items* are its rows, a
 * slab at a time: in the order of their positions, or else sorted. */
typedef struct wf_keyed_block {
    uint64_t slab, slabs, key, keys, column, columns;
    uint64_t items;
    const wf_key_order *order; /* NULL unless rows are sorted */
    bool checks_keys;
} wf_keyed_block;

/* One thread's bins for a block, and what it has found while adding to them. */
typedef struct wf_keyed_table {
    wf_bins bins;
    uint64_t lowest, end; /* no bin outside these has changed */
    uint32_t exceptions;
    bool has_rounded; /* an integer, on the way to a product */
    bool has_bad_key;
    uint32_t pause, pause_left; /* the tries at plain sums to leave out, after they have failed */
} wf_keyed_table;

/* Adds items `first` to `end` - 1, which come after all that the table has had. Needs the default
 * floating-point mode. */
void wf_read_block(const wf_keyed_pass *pass, const wf_keyed_block *block, uint64_t first,
                   uint64_t end, wf_keyed_table *table, wf_fast_scratch *scratch);

/* ---- The exact path (exact.c) ---------------------------------------------------------------- */

/* Gives the sink the aggregates of the outputs whose numbers have a bit in `wanted`; or for NULL,
 * of all that have used an element. The keys are checked. */
wf_status wf_aggregate_by_key(const wf_keyed_layout *layout, const uint64_t *wanted,
                              uint32_t threads, wf_aggregate_sink sink);

/* The status of work that was left undone. */
static inline wf_status wf_keyed_failure(void) {
    const wf_status status = wf_interrupt_status();
    return status ? status : wf_fail(WF_ERROR_MEMORY, "out of host memory for a reduction by key");
}

#endif
