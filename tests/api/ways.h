/* The public API's ways of summing an array, behind one signature. */
#ifndef WF_TESTS_API_WAYS_H
#define WF_TESTS_API_WAYS_H

#include "support/test.h"

typedef enum sum_way { BLOCKING, ACCUMULATED, ASYNCHRONOUS, WAYS } sum_way;

/* The CPU has no asynchronous way, which is the last. */
sum_way count_ways(const wf_device *device);

/* `data` is in the device's memory, and `result` in the host's. Its 32 bytes go through the sum,
 * so those that the sum shouldn't touch can be checked. */
wf_status sum_by(sum_way way, wf_device *device, const void *data, uint64_t count, wf_type type,
                 oracle_result *result, wf_type result_type);

/* Checks every way against `expected`: its rounded value, or an overflow that writes nothing. */
void assert_every_way(wf_device *device, const void *data, uint64_t count, wf_type type,
                      wf_type result_type, const oracle *expected);

/* The same for a host array, which it uploads. */
void assert_array(wf_device *device, const void *values, uint64_t count, wf_type type,
                  wf_type result_type);

/* Random elements on the heap. */
void *new_samples(uint64_t count, wf_type type, wf_sample_kind kind);

#endif
