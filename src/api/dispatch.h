/* The choice of a back end for a blocking call. */
#ifndef WF_API_DISPATCH_H
#define WF_API_DISPATCH_H

#include "api/moving.h"
#include "api/request.h"

static inline bool wf_is_gpu(const wf_device *device) {
    return device && wf_device_properties(device)->kind != WF_DEVICE_CPU;
}

/* Finds the operands' homes and the device that does the work: by default, the first GPU that holds
 * one. The caller's stream is that GPU's too, or else the working one's. */
wf_status wf_plan_route(const wf_reach reach[WF_OPERANDS], const wf_options *options,
                        wf_route *route);

/* Adds the input to a settled aggregate, which stays settled. A failure may leave part of it added.
 */
wf_status wf_dispatch(const wf_input *input, const wf_options *options, wf_aggregate *aggregate);

#endif
