/* Groups of rows by key, with an exact state for each group and column. It knows no file format:
 * keys are bytes, and values are exact numbers.
 *
 *   group_states.c  the state of one group's numbers, in as few as 32 bytes;
 *   groups.c        the hash tables of keys, which several threads fill at once;
 *   group_order.c   sorts the keys. */
#ifndef WF_QUERY_GROUPS_H
#define WF_QUERY_GROUPS_H

#include "io/rows.h"
#include "query/query.h"
#include "state/state.h"

/* ---- The states of groups (group_states.c) --------------------------------------------------- */

/* What each group's state has, and where. It starts with its count, and all zeros is empty. */
typedef struct wf_state_layout {
    wf_state_header header;
    bool skip_nan;
    uint32_t bytes, moment_count;
    wf_moment moments[WF_MOMENTS];
    uint32_t extreme_at[2]; /* 0 for one that isn't kept */
} wf_state_layout;

wf_state_layout wf_layout_for(uint32_t operations, bool skip_nan);

/* The states of one column, by the numbers of their groups. Starts as {0}. */
typedef struct wf_group_states {
    char *bytes;
    uint32_t count, capacity; /* later groups are empty */
    wf_buffer spills;         /* a list of pointers to what didn't fit */
} wf_group_states;

/* One column's numbers in a batch, by row. `y` is NULL unless a moment needs it. */
typedef struct wf_row_values {
    const wf_number *x, *y;
    uint32_t column;
} wf_row_values;

/* Some rows of a batch, and the group of each. */
typedef struct wf_row_groups {
    size_t count;
    uint16_t rows[WF_MAX_BATCH_ROWS];
    uint32_t groups[WF_MAX_BATCH_ROWS];
    uint32_t group_count; /* is above each of those */
    uint64_t origin;      /* the index of the batch's row 0 */
} wf_row_groups;

/* These two give false if out of memory. */
bool wf_add_to_states(const wf_state_layout *layout, wf_group_states *states,
                      const wf_row_groups *rows, const wf_row_values *values);
bool wf_merge_group_state(const wf_state_layout *layout, wf_group_states *to, uint32_t group,
                          const wf_group_states *from, uint32_t from_group);

/* Its header says that it is not floating, and its positions are 0. */
void wf_read_group_state(const wf_state_layout *layout, const wf_group_states *states,
                         uint32_t group, wf_state *state);
void wf_free_group_states(wf_group_states *states);

/* Always inline, since gcc takes a function that only prefetches for one that does nothing. */
static inline __attribute__((always_inline)) void
wf_prefetch_group_state(const wf_state_layout *layout, const wf_group_states *states,
                        uint32_t group) {
    if (group >= states->count) return;
    const char *state = states->bytes + (size_t)group * layout->bytes;
    __builtin_prefetch(state);
    __builtin_prefetch(state + layout->bytes - 1);
}

/* As realloc, for an array by group of which `used` bytes matter. */
void *wf_enlarge_array(void *old, size_t used, size_t bytes);

/* ---- The groups (groups.c) ------------------------------------------------------------------- */

/* A batch's rows, or some of them. A key is its parts with a NUL between them, and all the keys of
 * a set of groups have as many parts. Each has WF_TEXT_SLACK. */
typedef struct wf_keyed_rows {
    size_t count;
    const uint16_t *rows;
    const wf_text *keys; /* by row */
    const wf_row_values *values;
    uint32_t value_count;
    uint64_t origin; /* the index of row 0 */
} wf_keyed_rows;

typedef struct wf_groups wf_groups;

/* NULL if out of memory. More groups than `most`, which is below 2^31, are an error. */
wf_groups *wf_groups_create(const wf_state_layout *layout, uint32_t workers, uint64_t most);
/* NULL is allowed. */
void wf_groups_destroy(wf_groups *groups);
/* Different workers may call this at once. */
bool wf_groups_add(wf_groups *groups, uint32_t worker, const wf_keyed_rows *rows, wf_error *error);
/* After the last rows: takes in any `other` groups, and numbers them all from 0, in no order. */
bool wf_groups_finish(wf_groups *groups, const wf_groups *other, uint64_t *count, wf_error *error);

/* These take those numbers. A key lasts as long as the groups. It has no slack, and may lack empty
 * parts at its end. */
wf_text wf_groups_key(const wf_groups *groups, uint32_t group);
void wf_groups_state(const wf_groups *groups, uint32_t group, uint32_t column, wf_state *state);

/* These ask the processor to load what those will soon want. */
void wf_groups_prefetch_key(const wf_groups *groups, uint32_t group);
void wf_groups_prefetch_state(const wf_groups *groups, uint32_t group, uint32_t column);

/* ---- Their order (group_order.c) ------------------------------------------------------------- */

/* Sorts keys->count groups by each part of their keys in turn: as numbers if it is always whole or
 * empty, and else by bytes. Fills in the rest of `keys`, which has a title for each part. Gives the
 * groups' numbers in that order, for the caller to free, or NULL if out of memory. */
uint32_t *wf_sort_groups(const wf_groups *groups, wf_group_keys *keys);

#endif
