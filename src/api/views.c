/* The public helpers that make views. */
#include <inttypes.h>

#include "core/status.h"

wf_array wf_vector(const void *data, uint64_t count, wf_type type) {
    return (wf_array){.data = data, .type = type, .rank = 1, .shape = {count}, .strides = {1}};
}

wf_status wf_broadcast(wf_array *array, const wf_array *like) {
    if (!array || !like) return wf_fail(WF_ERROR_ARGUMENT, "the array to broadcast is NULL");
    if (like->rank > WF_MAX_RANK || array->rank > like->rank)
        return wf_fail(WF_ERROR_ARGUMENT, "can't broadcast from rank %u to rank %u", array->rank,
                       like->rank);
    wf_array view = {.data = array->data, .type = array->type, .rank = like->rank};
    const uint32_t added = like->rank - array->rank;
    for (uint32_t d = 0; d < like->rank; d++) {
        view.shape[d] = like->shape[d];
        if (d < added || array->shape[d - added] == 1) continue;
        if (array->shape[d - added] != like->shape[d])
            return wf_fail(WF_ERROR_ARGUMENT,
                           "can't broadcast %" PRIu64 " elements to the %" PRIu64 " of axis %u",
                           array->shape[d - added], like->shape[d], d);
        view.strides[d] = array->strides[d - added];
    }
    *array = view;
    return WF_OK;
}
