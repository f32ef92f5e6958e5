/* The states of an array of outputs, each in a cell that can be changed in place.
 *
 * A function that fails changes nothing. One that changes many outputs can run out of memory or be
 * interrupted half way, so it first stages their new cells in a second array. If that has every
 * output, it then takes the first one's place; otherwise its cells are copied there. A
 * change in place keeps a journal (journal.h). */
#ifndef WF_STATE_SHAPED_H
#define WF_STATE_SHAPED_H

#include "state/state.h"

typedef struct wf_shape {
    uint32_t rank;
    uint64_t extent[WF_MAX_RANK];
    uint64_t outputs; /* their product */
} wf_shape;

/* Sets shape->outputs. Returns false for 2^52 or more, which keeps every size that is derived from
 * it, at up to 2 KB an output, below 2^63. */
bool wf_shape_count(wf_shape *shape);
/* Fails unless they are the same. `what` has the other shape. */
wf_status wf_shape_match(const wf_shape *accumulator, const wf_shape *other, const char *what);

/* Runs `step` on the ranges of WF_RANGE_OUTPUTS that cover 0 to `count`, on up to `threads` threads
 * (0 for the default). If any fails, gives the status and the message of the first that does. */
enum { WF_RANGE_OUTPUTS = 1024 };
typedef wf_status wf_range_step(void *context, uint64_t first, uint64_t end);
wf_status wf_for_each_range(uint64_t count, uint32_t threads, wf_range_step *step, void *context);

typedef struct wf_cells wf_cells;

typedef struct wf_shaped {
    wf_state_header header; /* never decimal */
    wf_shape shape;
    uint32_t cell_words;
    wf_cells *cells; /* NULL while every output is empty */
    /* Unless this is 0, every output has so many positions, whatever its cell says. An addition by
     * key moves them all on, and must not take time for each. */
    uint64_t positions;
    /* A state that is used again and again, as in each step of a simulation, keeps the memory of
     * its former arrays, and so stops allocating. It has two arrays at most. */
    bool is_reused;
    wf_cells *spare[2];
} wf_shaped;

/* One with no elements, which has no memory to free yet. */
wf_shaped wf_shaped_empty(wf_state_header header, wf_shape shape);
/* Empties it, and marks it as reused. */
void wf_shaped_reset(wf_shaped *shaped);
void wf_shaped_free(wf_shaped *shaped);

/* ---- Reading --------------------------------------------------------------------------------- */

/* Reads an output into a state that has been started, and has some or all of the same fields. */
void wf_shaped_get(const wf_shaped *shaped, uint64_t output, wf_state *state);

/* The most positions that any output has, if indices are kept. */
uint64_t wf_shaped_positions(const wf_shaped *shaped);

/* ---- Staged changes -------------------------------------------------------------------------- */

/* Gives an array of that many cells, which the caller then writes, once each. */
wf_status wf_shaped_stage(wf_shaped *shaped, uint64_t count, wf_cells **staged);
/* Gives an empty cell for each output, to which the caller will add so many elements. */
wf_status wf_shaped_stage_empty(wf_shaped *shaped, uint64_t elements, wf_cells **staged);
/* Writes a state as cell i of that array. */
wf_status wf_shaped_put(const wf_shaped *shaped, wf_cells *staged, uint64_t i,
                        const wf_state *state);
wf_status wf_shaped_fail_for_memory(const wf_shaped *shaped);

/* Each of these ends a change whose outcome so far is `status`, and takes over the array, which may
 * be NULL after a failure. The first replaces every output, and the header. */
wf_status wf_shaped_replace(wf_shaped *shaped, wf_state_header header, wf_cells *staged,
                            wf_status status);
/* This merges cell i into outputs[i], for `count` different outputs, or with NULL into output i of
 * them all. Counts and indices must stay below 2^63. */
wf_status wf_shaped_merge_staged(wf_shaped *shaped, wf_cells *staged, const uint64_t *outputs,
                                 uint64_t count, bool is_placed, uint32_t threads,
                                 wf_status status);

/* ---- Every output: as the functions of state.h ----------------------------------------------- */

/* The shapes are the same. The other may be the state itself. */
wf_status wf_shaped_combine(wf_shaped *shaped, const wf_shaped *other, wf_combination how,
                            uint32_t threads);

/* Writes a result of that type for each output, or if one of them has no result, none. */
wf_status wf_shaped_finish(const wf_shaped *shaped, const wf_result_spec *spec, wf_type type,
                           void *results, uint32_t threads);

wf_status wf_shaped_export(const wf_shaped *shaped, int64_t *words, uint32_t threads);
wf_status wf_shaped_import(wf_shaped *shaped, const int64_t *words, uint32_t threads);

#endif
