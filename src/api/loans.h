/* Whole copies of arrays, on the device that works on them, for the length of one call. */
#ifndef WF_API_LOANS_H
#define WF_API_LOANS_H

#include "api/arguments.h"
#include "api/moving.h"

/* Each operand, the offsets and the results, and a copy of each on its way through the host. */
enum { WF_MOST_LOANS = 2 * (WF_OPERANDS + 1 + WF_MAX_STATISTICS) };

/* A NULL device is the host. */
typedef struct wf_loans {
    const wf_route *route;
    uint32_t count;
    wf_device *device[WF_MOST_LOANS];
    void *memory[WF_MOST_LOANS];
} wf_loans;

wf_status wf_loan_room(wf_loans *loans, wf_device *device, uint64_t bytes, void **room);

/* Between different places; it waits. */
wf_status wf_loan_transfer(wf_loans *loans, void *to, wf_device *to_device, const void *from,
                           wf_device *from_device, uint64_t bytes);

/* Unless its home is `device`, copies all that an array reaches over. *data points to any of its
 * elements, since a task may read it from the other end, and moves to the copy of that one. */
wf_status wf_loan_copy(wf_loans *loans, wf_reach reach, wf_device *home, wf_device *device,
                       const void **data);

/* Frees them all, and keeps the thread's message. */
void wf_loans_end(wf_loans *loans);

#endif
