/* From a caller's axes or offsets to groups, and from groups to a back end. */
#ifndef WF_API_GROUPING_H
#define WF_API_GROUPING_H

#include "api/request.h"
#include "core/groups.h"
#include "exact/finish.h"
#include "state/records.h"

typedef struct wf_grouping {
    bool has_segments;
    uint32_t axes;
    const wf_array *offsets;
} wf_grouping;

/* Arrays and their grouping, checked. */
typedef struct wf_grouped {
    wf_groups groups; /* if it has no outputs, the rest of it means nothing */
    wf_reach reach[WF_OPERANDS], offsets_reach;
    bool is_integer;
    uint64_t end;   /* one past the highest index that a group can have */
    wf_shape shape; /* of the output */
} wf_grouped;

/* Each group's indices start at 0, unless the options have a placement. */
wf_status wf_request_groups(const wf_request *request, const wf_array *x, const wf_array *y,
                            wf_grouping grouping, wf_grouped *input);

/* The two blocking ways to reduce them. A failure may come after some outputs were delivered. */
wf_status wf_round_groups(const wf_grouped *input, const wf_options *options,
                          const wf_statistic *statistics, wf_output *outputs, uint32_t count);
wf_status wf_aggregate_groups(const wf_grouped *input, const wf_options *options,
                              wf_aggregate_sink sink);

#endif
