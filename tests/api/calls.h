/* Asking for any operation in each of the public API's ways, and checking the answers. */
#ifndef WF_TESTS_API_CALLS_H
#define WF_TESTS_API_CALLS_H

#include "api/ways.h"

#define ON_EACH_KIND(test) ON_DEVICE(test, "cpu"), ON_DEVICE(test, "emu"), ON_DEVICE(test, "cuda")
#define ON_EACH_GPU(test) ON_DEVICE(test, "emu"), ON_DEVICE(test, "cuda")

/* The same elements on the host and on a device. */
typedef struct mirror {
    wf_device *device;
    void *host, *data;
    wf_array view; /* of `host`: at first, all of it */
} mirror;

/* Copies the values. free_mirror frees both copies. */
mirror mirror_of(wf_device *device, const void *values, uint64_t count, wf_type type);
mirror random_mirror(wf_device *device, uint64_t count, wf_type type, wf_sample_kind kind,
                     uint64_t seed);
void free_mirror(mirror *array);
/* Its view, of the device's copy. */
wf_array device_view(const mirror *array);

/* Options that name the device. */
wf_options options_for(wf_device *device);

/* Checks one operation on the views, in every way that their device has; `y` and `options` may be
 * NULL. A failed call must write nothing, and no call more than its result. */
void assert_reduces(const truth *known, wf_op op, const mirror *x, const mirror *y,
                    wf_type result_type, const wf_options *options);
/* The same in only some ways. On a GPU, either set rounds both on the host and on the device. */
typedef enum route_set { CALLS = 1, ACCUMULATORS = 2 } route_set;
void assert_reduces_by(route_set ways, const truth *known, wf_op op, const mirror *x,
                       const mirror *y, wf_type result_type, const wf_options *options);
/* Checks WF_DOT if there is a `y`, else every other operation, alone and together. */
void assert_all_reduce(const mirror *x, const mirror *y, const wf_options *options);

/* On the host if `home` is NULL or the CPU. */
wf_accumulator *new_accumulator(uint32_t operations, wf_device *home);
/* Checks every operation that it keeps. */
void assert_accumulated(const wf_accumulator *accumulator, const truth *known);

typedef struct snapshot {
    uint64_t size;
    uint8_t bytes[1024];
} snapshot;

snapshot take_snapshot(const wf_accumulator *accumulator);
void assert_saves_as(const wf_accumulator *accumulator, const snapshot *expected);

#endif
