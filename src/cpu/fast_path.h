/* The fast path, which reads a batch into slots (see kernels/slots.h). fast_plan.c decides how, and
 * fast_path.c does it.
 *
 * The kernels read consecutive values of their own type *in place*. An operand that has another
 * type or stride, a mask or a map is first *staged* (staging.c): copied to the scratch a piece at a
 * time.
 */
#ifndef WF_CPU_FAST_PATH_H
#define WF_CPU_FAST_PATH_H

#include "cpu/batch.h"

enum {
    /* The most elements that are staged at once. */
    WF_STAGED_ELEMENTS = 8192,
    /* The most groups in a batch. Only columns that are read in place gain from more, up to
     * WF_MOST_SLOTS, as they are then read in longer stretches. */
    WF_BATCH = 1024,
    /* A round of whole rows stays in the L2 cache, in case it has to be read again. */
    WF_ROUND_BYTES = 128 << 10,
    /* With fewer rows of a table, a thread's chunk would not repay flushing it. */
    WF_FEWEST_CHUNK_ROWS = 64,
    /* Nor would fewer repay joining, and merging the joined slots. This is the smaller. */
    WF_FEWEST_JOINED_ROWS = 32,
    /* A shorter run leaves most of a row's vectors empty. */
    WF_SHORTEST_RUN = 16
};

/* ---- Planning (fast_plan.c) ------------------------------------------------------------------ */

/* Adds to some flags WF_FAST_* the compensation that the task's types need, and as much of `wanted`
 * as has a use. */
uint32_t wf_fast_keeps(const wf_task *task, uint32_t keeps, uint32_t wanted);

/* `keeps` is from wf_fast_keeps, here and below. */
void wf_fast_plan_for(const wf_task *task, uint32_t keeps, wf_fast_plan *plan);

/* The best way to read the batches of a sequence. */
wf_way wf_fast_way(const wf_cpu_batch *sequence, uint32_t keeps);

/* The most groups that one batch of a sequence should have, given its way. */
uint64_t wf_fast_batch_size(const wf_cpu_batch *sequence, uint32_t keeps);

/* Whether the fast path can keep these for the batch, and is likely to be the quicker one. It may
 * look at a few elements, and needs the default floating-point mode. */
bool wf_fast_path_suits(const wf_cpu_batch *batch, uint32_t keeps);

/* Whether a variance from these plain sums would probably cancel too far to be decided. It looks at
 * a few elements, and needs the default floating-point mode. */
bool wf_fast_has_large_mean(const wf_cpu_batch *batch, uint32_t keeps);

/* Whether the kernels can read x or y in place, in the batch's way. */
bool wf_fast_is_in_place(const wf_cpu_batch *batch, uint32_t keeps, int operand);

/* The longest run that WF_BY_RUNS takes. */
uint64_t wf_fast_longest_run(const wf_cpu_batch *batch, uint32_t keeps);

/* ---- Staging (staging.c) --------------------------------------------------------------------- */

typedef struct wf_staging_scratch {
    _Alignas(64) uint64_t gathered[WF_OPERANDS][WF_STAGED_ELEMENTS + 8];
    uint64_t converted[2][WF_STAGED_ELEMENTS + 8], selected[2][WF_STAGED_ELEMENTS + 8];
} wf_staging_scratch;

/* What one batch's threads share. */
typedef struct wf_staging {
    wf_task joined; /* from wf_batch_join */
    wf_tier tier;
    wf_type type; /* of the values */
    bool keeps_bools;
    bool is_staged[2]; /* x and y */
} wf_staging;

/* Makes consecutive values of the staged operands, and bytes of the mask, for up to
 * WF_STAGED_ELEMENTS from `position` on. Sets their pointers, and leaves the others alone. It
 * clears the exception flags, and returns false if a 64-bit integer may have been rounded. */
bool wf_stage(const wf_staging *staging, uint64_t position, size_t count,
              wf_staging_scratch *scratch, const void *data[WF_OPERANDS]);

/* ---- Reading (fast_path.c) ------------------------------------------------------------------- */

typedef enum wf_reading {
    WF_READ,
    WF_NOT_READ, /* doubles don't hold its integers, or the call was interrupted */
    WF_NO_MEMORY_TO_READ
} wf_reading;

/* Reads a batch that the fast path suits, once, and leaves each group's count, bounded sums and
 * extremes in its slot. A segment that is too long is not read, and its count is NaN. Needs the
 * default floating-point mode. */
wf_reading wf_fast_read(const wf_cpu_batch *batch, const wf_fast_plan *plan, wf_worker *worker);

/* After WF_READ. The groups are in order, one sequence after another. */
wf_slots *wf_fast_slots(const wf_worker *worker);

/* Scratch for the pool's worker of that number, or NULL if memory ran out. */
struct wf_fast_scratch *wf_fast_scratch_take(uint32_t worker);
/* Keeps a worker's scratch for later calls, or frees it. NULL is allowed. */
void wf_fast_scratch_release(struct wf_fast_scratch *scratch);

#endif
