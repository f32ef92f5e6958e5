/* Every rank runs every case, and the first one prints. */
#ifndef WF_TESTS_MPI_RANKS_H
#define WF_TESTS_MPI_RANKS_H

#include "support/test.h"
#include "warpfold_mpi.h"

enum { RANKS = 7 };

extern int world_rank;

/* The world in teams of 1, 2 and 4 ranks, in teams of 3 and 4, and whole. */
typedef struct team {
    MPI_Comm comm;
    int rank, ranks;
} team;
extern team teams[3];

/* A rank's share of `count` things: uneven, and from three ranks on, empty for the second. */
typedef struct shard {
    uint64_t first, count;
} shard;
shard shard_of(const team *on, uint64_t count);

wf_accumulator *make_accumulator(uint32_t operations);
/* The bits of a set that no operation has yet. The API refuses them, so a test that stands in for a
 * longer table writes the set into the accumulator. */
#define UNUSED_OPS (~(WF_KEEP(WF_OP_END) - 1))
void force_operations(wf_accumulator *accumulator, uint32_t operations);
double result_of(const wf_accumulator *accumulator, wf_op op);
/* Compares their saved bytes, and destroys both. */
void assert_same_and_destroy(wf_accumulator *actual, wf_accumulator *expected);
#define assert_done(call) assert_string_equal((call) ? wf_last_error() : "", "")

/* What warpfold has asked of libc and MPI. */
typedef struct watched {
    _Atomic uint64_t allocations, threads, collectives;
    _Atomic int bytes; /* of the latest collective */
    int handles;       /* operations, datatypes and keys that have not been freed */
    bool refuses_memory, breaks_mpi;
} watched;
extern watched watch;

int run_merging(void);
int run_mistakes(void);
int run_steady_state(void);

#endif
