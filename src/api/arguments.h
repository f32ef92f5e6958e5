/* Checks of what callers pass. Each fails with a message that names the argument. */
#ifndef WF_API_ARGUMENTS_H
#define WF_API_ARGUMENTS_H

#include "runtime/runtime.h"

wf_status wf_check_options(const wf_options *given, wf_options *options);
wf_status wf_check_op(wf_op op);
wf_status wf_check_element_type(wf_type type);

/* The options of an asynchronous call, whose device becomes the workspace's. */
wf_status wf_check_async_options(const wf_options *given, const wf_workspace *workspace,
                                 wf_options *options);

/* The bytes from an array's lowest address to the end of its highest element. */
typedef struct wf_reach {
    const char *start;
    uint64_t bytes;
    uint64_t below; /* how many of them lie below the array's own pointer */
} wf_reach;

/* Checks an array's type, rank, alignment and size, and gives its count and its reach. */
wf_status wf_check_array(const wf_array *array, const char *what, uint64_t *count, wf_reach *reach);

/* Says where the bytes live, and fails if they reach outside their allocation. */
wf_status wf_check_location(wf_reach reach, const char *what, wf_location *location);

/* Fails unless kernels that are queued as `options` say can use those bytes. */
wf_status wf_check_addressable(wf_reach reach, const char *what, const wf_options *options);

#endif
