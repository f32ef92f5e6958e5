/* What the host and the kernels for many outputs agree on.
 *
 * A *group* is the elements of one output. A *team* of lanes reads a group, or one *part* of a long
 * one, and a warp holds a *bundle* of teams. A quick kernel gives the results that it is sure of,
 * and marks the others; an exact kernel follows it, and does those. */
#ifndef WF_GPU_KERNELS_GROUPS_JOB_H
#define WF_GPU_KERNELS_GROUPS_JOB_H

#include "gpu/kernels/aggregate_job.h"
#include "gpu/kernels/answer_job.h"

#define WF_GROUP_VALUES(bytes) ((bytes) == 8 ? 8 : 16)

enum {
    WF_QUICK_THREADS = 256,
    WF_QUICK_SLOT_WORDS = 8,
    WF_LONGEST_SHORT_ROW = 512, /* in bytes */
    /* An aggregate with neither products nor extremes is cut short after its sum. */
    WF_SHORT_AGGREGATE_WORDS = WF_COUNTER_WORDS + WF_SUM_DIGITS,
    WF_WHOLE_AGGREGATE_WORDS = sizeof(wf_aggregate) / sizeof(int64_t),
    /* In cutting segments into chunks of equal work, each counts as this many more elements. */
    WF_SEGMENT_COST = 32,
    WF_LEAST_CHUNK = 2048
};

/* Zero between calls. */
typedef struct wf_group_flags {
    uint32_t redo;    /* some results are marked */
    uint32_t refused; /* the offsets are bad, so no kernel is to go by them */
    uint32_t ticket;
} wf_group_flags;

/* An exact kernel's thread has an aggregate and a wf_finish_scratch in shared memory. An odd length
 * keeps the same digit of neighbouring lanes in different banks. */
#define WF_EXACT_THREAD_WORDS(aggregate_words) (((aggregate_words) + WF_QUOTIENT_SCRATCH) | 1)

typedef struct wf_group_job {
    wf_strided_source within; /* the first group; with segments, the whole vector */
    wf_job_shape between;     /* along axes; an index here is the number of an output */
    const void *offsets;      /* for segments */
    wf_format offset_format;
    uint64_t first, outputs; /* the groups of this launch, in the order of `between` */

    uint32_t parts_of_aggregate, skip_nan, indices_rise;
    uint64_t origin;
    wf_job_scalars scalars;

    wf_answer answer;
    int64_t *aggregates; /* unless NULL, every group's aggregate goes here, and none is rounded */
    wf_group_flags *flags;
    int32_t refusal_status;

    /* Each part leaves its state in a slot. The tickets are zero between launches. */
    int64_t *slots;
    uint32_t *tickets;
    uint32_t slot_words;

    /* Along axes: */
    uint32_t lanes, teams; /* in a team, and in a bundle; their product is 32 */
    uint32_t interleaved;  /* neighbouring lanes are in different teams */
    uint32_t in_vectors;   /* consecutive elements are to be loaded 16 bytes at a time */
    uint32_t parts;
    uint64_t bundles, part_length;
    /* For segments: */
    uint32_t chunks;
} wf_group_job;

#endif
