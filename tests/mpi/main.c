/* Starts MPI, runs every group of cases on every rank, and checks MPI's start and end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/accumulator.h"
#include "ranks.h"

int world_rank;
team teams[3];

static uint64_t shard_start(int rank, int ranks, uint64_t count) {
    if (rank == 2 && ranks > 2) rank = 1;
    return count * rank * rank / ranks / ranks;
}

shard shard_of(const team *on, uint64_t count) {
    const uint64_t first = shard_start(on->rank, on->ranks, count);
    return (shard){first, shard_start(on->rank + 1, on->ranks, count) - first};
}

wf_accumulator *make_accumulator(uint32_t operations) {
    wf_accumulator *made = NULL;
    assert_int_equal(wf_accumulator_create(operations, NULL, &made), WF_OK);
    return made;
}

void force_operations(wf_accumulator *accumulator, uint32_t operations) {
    accumulator->state.header.operations = operations;
    accumulator->shaped.header.operations = operations;
}

double result_of(const wf_accumulator *accumulator, wf_op op) {
    double result = 0;
    assert_int_equal(wf_accumulator_result(accumulator, op, &result, WF_F64, NULL), WF_OK);
    return result;
}

void assert_same_and_destroy(wf_accumulator *actual, wf_accumulator *expected) {
    static char bytes[2][1 << 17];
    uint64_t sizes[2] = {0};
    assert_int_equal(wf_accumulator_save(actual, bytes[0], sizeof *bytes, &sizes[0], NULL), WF_OK);
    assert_int_equal(wf_accumulator_save(expected, bytes[1], sizeof *bytes, &sizes[1], NULL),
                     WF_OK);
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    wf_accumulator_destroy(actual);
    wf_accumulator_destroy(expected);
}

static bool is_unavailable(const char *cause) {
    return wf_mpi_allreduce(NULL, 0, MPI_COMM_WORLD, NULL) == WF_ERROR_UNAVAILABLE &&
           strstr(wf_last_error(), cause);
}

static bool has_ended_well;

/* MPI_Finalize calls this after warpfold's own callback, as it was set earlier. */
static int check_the_end(MPI_Comm comm, int key, void *attribute, void *extra) {
    (void)comm, (void)key, (void)attribute, (void)extra;
    const int one = 1, left = watch.handles;
    int total = 0;
    const wf_status status = wf_mpi_sum(&one, 1, WF_I32, &total, WF_I32, MPI_COMM_WORLD, NULL);
    has_ended_well = !left && !status && total == RANKS;
    if (!has_ended_well) fprintf(stderr, "in MPI_Finalize: %d handles, total %d\n", left, total);
    return MPI_SUCCESS;
}

int main(int argc, char **argv) {
    int ranks, failures = !is_unavailable("MPI_Init");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != RANKS) MPI_Abort(MPI_COMM_WORLD, 2);
    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, check_the_end, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    if (world_rank) {
        /* A failed case would leave the others waiting; aborting prints it and ends them all. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        if (!freopen("/dev/null", "w", stdout)) MPI_Abort(MPI_COMM_WORLD, 2);
    }
    const int colours[] = {(world_rank > 0) + (world_rank > 2), world_rank % 2, 0};
    for (size_t i = 0; i < COUNT_OF(teams); i++) {
        MPI_Comm_split(MPI_COMM_WORLD, colours[i], -world_rank, &teams[i].comm);
        MPI_Comm_rank(teams[i].comm, &teams[i].rank);
        MPI_Comm_size(teams[i].comm, &teams[i].ranks);
    }
    /* First, before anything else has started the library's threads. */
    failures += run_steady_state();
    failures += run_merging();
    failures += run_mistakes();
    for (size_t i = 0; i < COUNT_OF(teams); i++) MPI_Comm_free(&teams[i].comm);
    MPI_Finalize();
    return failures || !has_ended_well || !is_unavailable("MPI_Finalize");
}
