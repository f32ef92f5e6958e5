/* wf_mpi_sum against a plain vector sum and MPI_Allreduce, in alternating rounds, on normal data.
 * It prints the median time of a call, as a Markdown table.
 * Usage: mpirun -n RANKS bench_mpi */
#include <stdio.h>
#include <stdlib.h>

#include "cpu/peer.h"
#include "os/machine.h"
#include "runtime/runtime.h"
#include "samples/samples.h"
#include "warpfold_mpi.h"

enum { ROUNDS = 101, LARGEST = 10000000, PEER_STEP = PEER_STEP_BYTES / sizeof(double) };
typedef enum way { PLAIN, PLAIN_PREFETCHING, EXACT, EXACT_ALONE, WAYS } way;

static peer_sum *peer;
static volatile double sink;

static void stop(const char *message) {
    fprintf(stderr, "bench_mpi: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void sum(way how, const double *data, size_t count) {
    double total = 0;
    if (how == EXACT) {
        if (wf_mpi_sum(data, count, WF_F64, &total, WF_F64, MPI_COMM_WORLD, NULL))
            stop(wf_last_error());
    } else if (how == EXACT_ALONE) {
        const wf_options options = wf_mpi_options();
        if (wf_sum(data, count, WF_F64, &total, WF_F64, &options)) stop(wf_last_error());
    } else {
        const size_t bulk = count - count % PEER_STEP;
        double own = peer(data, bulk * sizeof *data, WF_F64, how == PLAIN_PREFETCHING);
        for (size_t i = bulk; i < count; i++) own += data[i];
        MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    sink = total;
}

/* On the slowest rank. */
static double seconds_a_call(way how, const double *data, size_t count) {
    /* Short rounds, so that few are interrupted and the median ignores those. */
    const size_t calls = 1 + 300000 / (count + 10000);
    sum(how, data, count);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (size_t i = 0; i < calls; i++) sum(how, data, count);
    double own = (MPI_Wtime() - start) / (double)calls, slowest;
    MPI_Allreduce(&own, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return slowest;
}

static int compare(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void measure(const double *data, size_t count, int rank) {
    double seconds[WAYS][ROUNDS], median[WAYS];
    for (int round = 0; round < ROUNDS; round++)
        for (way how = 0; how < WAYS; how++) seconds[how][round] = seconds_a_call(how, data, count);
    for (way how = 0; how < WAYS; how++) {
        qsort(seconds[how], ROUNDS, sizeof(double), compare);
        median[how] = seconds[how][ROUNDS / 2] * 1e6;
    }
    const double plain =
        median[median[PLAIN] < median[PLAIN_PREFETCHING] ? PLAIN : PLAIN_PREFETCHING];
    if (rank == 0)
        printf("| %zu | %.2f | %.2f | %.2f | %.2f |\n", count, plain, median[EXACT],
               median[EXACT] / plain, median[EXACT_ALONE]);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    wf_tier tier;
    if (wf_tier_current(&tier)) stop(wf_last_error());
#ifdef __x86_64__
    peer = tier == WF_TIER_AVX512 ? peer_avx512 : tier == WF_TIER_AVX2 ? peer_avx2 : peer_portable;
#else
    peer = tier == WF_TIER_NEON ? peer_neon : peer_portable;
#endif
    double *data = aligned_alloc(64, LARGEST * sizeof *data);
    if (!data) stop("out of memory");
    wf_sample_fill(data, LARGEST, WF_F64, WF_SAMPLE_NORMAL, (uint64_t)rank + 1);
    if (rank == 0)
        puts("| Doubles a rank | Peer, µs | warpfold, µs | Our time over the peer's "
             "| Local sum alone, µs |\n|---|---|---|---|---|");
    const size_t counts[] = {0, 10000, LARGEST};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) measure(data, counts[i], rank);
    free(data);
    MPI_Finalize();
    return 0;
}
