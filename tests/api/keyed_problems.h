/* Random reductions by key, and their true results. Those come from sorting the elements by output
 * and reducing segments on the CPU, which other tests compare with the oracle. */
#ifndef WF_TESTS_API_KEYED_PROBLEMS_H
#define WF_TESTS_API_KEYED_PROBLEMS_H

#include "api/calls.h"
#include "samples/random.h"

typedef enum key_kind {
    UNIFORM_KEYS,
    SKEWED_KEYS,
    SORTED_KEYS,
    NEARLY_SORTED_KEYS,
    KEY_KINDS
} key_kind;

/* After the kinds of samples. These are for floating types; integers get any bits instead. */
enum {
    SPECIALS = WF_SAMPLE_KINDS, /* some NaNs, infinities and negative zeros */
    CANCELLING,                 /* pairs of any exponent that cancel, among normal values */
    OUTLIERS,                   /* a few values that are huge or tiny */
    OWN_SCALES,                 /* each key has its own exponent */
    NEAR_TIES,                  /* powers of two, whose sums are ties but for a far bit */
    NEARLY_CONSTANT,
    NEARLY_ALL_ZEROS, /* of any type, which leaves a sample nothing to go by */
    DATA_KINDS
};

typedef struct keyed_problem {
    uint64_t outer, length, inner, groups;
    wf_type type, y_type; /* the second is 0 if there is no y */
    wf_type key_type;
    int data;
    key_kind keys;
    bool has_mask;
    bool is_strided;     /* every second element of the data and the keys is used */
    uint32_t operations; /* a set of WF_KEEP */
    wf_type floating;    /* of the results that aren't integers */
    wf_options options;  /* the flags, the ddof and any map */
    uint64_t seed;
} keyed_problem;

/* Between them, these take every route of a GPU. */
typedef enum shape_kind {
    FEW_GROUPS,
    ONE_TABLE,
    A_FEW_TABLES,
    MANY_GROUPS,
    SPARSE,
    NARROW_ROWS,
    SLABS,
    WIDE_ROWS,
    WIDE_ROWS_IN_LONG_GROUPS,
    SHAPE_KINDS
} shape_kind;

/* One of that kind for the device, with random keys. Its data and statistics are left to fill in.
 */
keyed_problem problem_for(wf_device *device, shape_kind shape, wf_random *random);

/* A blocking call finds its own scratch. The others are asynchronous. */
typedef enum scratch_offer { OWN_SCRATCH, LEAST_SCRATCH, SOME_SCRATCH, BEST_SCRATCH } scratch_offer;

/* Checks every statistic. With `shuffles`, the positions are first put in another order, which must
 * change nothing but the indices, so those are then left out. The CPU always makes a blocking call.
 */
void assert_keyed(wf_device *device, const keyed_problem *asked, scratch_offer offer,
                  bool shuffles);

#endif
