#include "api/loans.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/status.h"

wf_status wf_loan_room(wf_loans *loans, wf_device *device, uint64_t bytes, void **room) {
    const wf_status status = device ? wf_alloc(device, bytes, room) : WF_OK;
    if (status) return status;
    if (!device) *room = malloc(bytes);
    if (!*room)
        return wf_fail(WF_ERROR_MEMORY, "out of host memory for a copy of %" PRIu64 " bytes",
                       bytes);
    loans->device[loans->count] = device;
    loans->memory[loans->count++] = *room;
    return WF_OK;
}

wf_status wf_loan_transfer(wf_loans *loans, void *to, wf_device *to_device, const void *from,
                           wf_device *from_device, uint64_t bytes) {
    wf_status status = WF_OK;
    if (from_device) {
        void *host = to;
        if (to_device) status = wf_loan_room(loans, NULL, bytes, &host);
        if (!status)
            status = wf_copy(from_device, WF_FROM_DEVICE, host, from, bytes,
                             wf_route_stream(loans->route, from_device));
        from = host;
    }
    if (status || !to_device) return status;
    return wf_copy(to_device, WF_TO_DEVICE, to, from, bytes,
                   wf_route_stream(loans->route, to_device));
}

wf_status wf_loan_copy(wf_loans *loans, wf_reach reach, wf_device *home, wf_device *device,
                       const void **data) {
    if (home == device || !reach.bytes) return WF_OK;
    void *room;
    const wf_status status = wf_loan_room(loans, device, reach.bytes, &room);
    if (status) return status;
    *data = (const char *)room + ((const char *)*data - reach.start);
    return wf_loan_transfer(loans, room, device, reach.start, home, reach.bytes);
}

void wf_loans_end(wf_loans *loans) {
    wf_hold_message();
    for (uint32_t i = 0; i < loans->count; i++)
        if (loans->device[i])
            wf_free(loans->device[i], loans->memory[i]);
        else
            free(loans->memory[i]);
    wf_release_message();
}
