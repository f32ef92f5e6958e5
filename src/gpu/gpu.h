/* The GPU back end, for real and emulated GPUs alike. The arguments have been checked, and the data
 * is memory that the workspace's device can address.
 *
 * A function that *queues* work neither waits nor, given a caller's workspace, allocates, so it can
 * be captured in a graph; its kernels report errors through the workspace's status word. */
#ifndef WF_GPU_GPU_H
#define WF_GPU_GPU_H

#include "core/keyed.h"
#include "exact/finish.h"
#include "warpfold.h"

/* ---- Whole arrays ---------------------------------------------------------------------------- */

/* These add to a normalised superaccumulator or aggregate on the host, which stays normalised. They
 * need a borrowed workspace, and wait for the result. */
wf_status wf_gpu_sum(wf_workspace *workspace, const void *data, uint64_t count, wf_type type,
                     wf_stream *stream, wf_superaccumulator *total);
wf_status wf_gpu_reduce(wf_workspace *workspace, const wf_task *task, wf_stream *stream,
                        wf_aggregate *aggregate);

/* Whether wf_gpu_round is quicker than finishing an aggregate. If so, the result can't be an error.
 */
bool wf_gpu_prefers_rounding(const wf_workspace *workspace, const wf_task *task,
                             const wf_result_spec *spec);
/* Gives such a result. It needs a borrowed workspace, and waits. */
wf_status wf_gpu_round(wf_workspace *workspace, const wf_task *task, const wf_result_spec *spec,
                       wf_stream *stream, wf_result_bits *bits);

/* Queues the reduction of a task, or of nothing if it is NULL, and its rounding into `result`. */
wf_status wf_gpu_reduce_async(wf_workspace *workspace, const wf_task *task, wf_result_spec spec,
                              void *result, wf_stream *stream);

/* Queues the rounding of an aggregate in device memory. */
wf_status wf_gpu_answer(wf_workspace *workspace, const wf_aggregate *aggregate, wf_result_spec spec,
                        void *result, wf_stream *stream);

/* Queues the aggregate kernel for a task, or for nothing if it is NULL, and the rounding of its
 * aggregate into each of `count` outputs. */
wf_status wf_gpu_round_exactly(wf_workspace *workspace, const wf_task *task,
                               const wf_output *outputs, uint32_t count, wf_stream *stream);

/* Whether that is the quickest way to a task's rounded results. `is_narrow` says that no moment's
 * result is more precise than an f32. */
bool wf_gpu_suits_aggregate(const wf_workspace *workspace, const wf_task *task, bool is_narrow);

/* ---- Groups ---------------------------------------------------------------------------------- */

/* Queues the rounding of each group into each of `count` outputs, from one reading of the data. */
wf_status wf_gpu_round_groups(wf_workspace *workspace, const wf_groups *groups,
                              const wf_output *outputs, uint32_t count, wf_stream *stream);

/* Gives each group's aggregate to `sink`. It needs a borrowed workspace, and waits. With segments,
 * `offsets` is the host's copy of their offsets, which are valid. */
wf_status wf_gpu_aggregate_groups(wf_workspace *workspace, const wf_groups *groups,
                                  wf_operand offsets, wf_stream *stream, wf_aggregate_sink sink);

/* ---- By key ---------------------------------------------------------------------------------- */

/* Device memory that a call may overwrite. */
typedef struct wf_scratch {
    char *memory;
    uint64_t bytes;
} wf_scratch;

/* The bytes of it with which a call works at all, and with which it is quickest. */
typedef struct wf_scratch_size {
    uint64_t least, best;
} wf_scratch_size;

wf_status wf_gpu_keyed_scratch(wf_device *device, const wf_keyed *keyed, const wf_output *outputs,
                               uint32_t count, wf_scratch_size *size);

/* As wf_gpu_round_groups. A key that is out of range goes to the status word. */
wf_status wf_gpu_round_keyed(wf_workspace *workspace, const wf_keyed *keyed,
                             const wf_output *outputs, uint32_t count, wf_scratch scratch,
                             wf_stream *stream);

/* Gives `sink` the aggregate of each output that has used an element, in rising order, from this
 * thread. Its length is that of the keys. It needs a borrowed workspace, and waits. A key that is
 * out of range is an error, before any aggregate is given. */
wf_status wf_gpu_aggregate_keyed(wf_workspace *workspace, const wf_keyed *keyed, wf_stream *stream,
                                 wf_aggregate_sink sink);

/* ---- Loading ahead --------------------------------------------------------------------------- */

/* Loads every kernel that a task with these parts and no map may need. */
wf_status wf_gpu_prepare(wf_workspace *workspace, wf_type type, uint32_t parts);

#endif
