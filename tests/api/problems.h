/* Random reductions along axes and over segments, and each of their groups as a whole array. */
#ifndef WF_TESTS_API_PROBLEMS_H
#define WF_TESTS_API_PROBLEMS_H

#include "api/calls.h"
#include "core/task.h"
#include "state/shaped.h"

/* What a caller chooses; the rest is random. */
typedef struct recipe {
    wf_device *device;
    wf_shape output;
    uint64_t group_size; /* roughly the most elements that a group has, on average */
    bool has_segments, has_y, has_mask;
    bool is_resident; /* every array is in the device's memory, rather than here and there */
    wf_type type;     /* of x and y, or 0 for any */
} recipe;

enum { OFFSETS = WF_OPERANDS, ARRAYS };

typedef struct problem {
    recipe plan;
    mirror array[ARRAYS];   /* `host` is NULL for one that is absent */
    wf_array given[ARRAYS]; /* as the call gets them */
    uint32_t axes;
    wf_options options; /* with the device, the mask, and random threads, flags and ddof */
} problem;

static inline bool one_in(wf_random *random, uint64_t times) {
    return !wf_random_below(random, times);
}

/* By the device's id. Each device has its own seeds, and WARPFOLD_TEST_EFFORT multiplies the number
 * of trials, for a longer search. */
uint64_t count_trials(const char *id, uint64_t native, uint64_t emulated);
uint64_t first_seed(const char *id);

/* With about `elements` in all, and a rank of 1 for segments. */
recipe random_recipe(wf_random *random, wf_device *device, bool has_segments, uint64_t elements);

/* It must not be moved, since its options point into it. */
void make_problem(problem *made, wf_random *random, recipe plan);
void free_problem(problem *made);

static inline const wf_array *given_y(const problem *asked) {
    return asked->plan.has_y ? &asked->given[WF_Y] : NULL;
}

/* One group's elements in host memory, and options that ask the same of them on the CPU. */
typedef struct slice {
    wf_array x, y_view, mask;
    const wf_array *y;
    wf_placement placement;
    wf_options options;
} slice;

void take_slice(slice *group, const problem *whole, uint64_t output);

/* Starts a truth of the elements of a group that the mask keeps. It heeds no map or placement. */
void truth_of_group(truth *known, const problem *whole, uint64_t output);

/* Any type that the operation can have, but seldom one that is likely to overflow. */
wf_type random_result_type(wf_random *random, wf_op op, bool is_integer);
bool has_integers(const problem *asked);

/* For the message of a test that fails. */
void print_problem(const problem *asked);

#endif
