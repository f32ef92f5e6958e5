/* Reductions by key. The kernels are still to come. */
#include "gpu/gpu.h"

wf_scratch_size wf_gpu_keyed_scratch(wf_device *device, const wf_keyed *keyed) {
    (void)device, (void)keyed;
    return (wf_scratch_size){0};
}

wf_status wf_gpu_round_keyed(wf_workspace *workspace, const wf_keyed *keyed,
                             const wf_output *outputs, uint32_t count, wf_scratch scratch,
                             wf_stream *stream) {
    (void)workspace, (void)keyed, (void)outputs, (void)count, (void)scratch, (void)stream;
    return wf_fail(WF_ERROR_UNAVAILABLE, "no kernel reduces by key yet");
}

wf_status wf_gpu_aggregate_keyed(wf_workspace *workspace, const wf_keyed *keyed, wf_stream *stream,
                                 wf_aggregate_sink sink) {
    (void)workspace, (void)keyed, (void)stream, (void)sink;
    return wf_fail(WF_ERROR_UNAVAILABLE, "no kernel reduces by key yet");
}
