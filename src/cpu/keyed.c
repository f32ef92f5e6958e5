/* Reductions by key. The kernels are still to come. */
#include "cpu/cpu.h"

wf_status wf_cpu_round_keyed(const wf_keyed *keyed, const wf_output *outputs, uint32_t count,
                             uint32_t threads, int *outcome) {
    (void)keyed, (void)outputs, (void)count, (void)threads;
    *outcome = WF_FINISHED;
    return wf_fail(WF_ERROR_UNAVAILABLE, "no kernel reduces by key yet");
}
