/* warpfold over MPI: exact reductions whose bits don't depend on the number of ranks.
 *
 *     double total;
 *     if (wf_mpi_sum(values, count, WF_F64, &total, WF_F64, MPI_COMM_WORLD, NULL) != WF_OK)
 *         fprintf(stderr, "%s\n", wf_last_error());
 *
 * A function that takes a communicator is collective: every rank of that intracommunicator calls
 * it, in the same order, from a thread that may call MPI. If one rank fails before the exchange, or
 * the ranks' arguments disagree, every rank gets the same status and wf_last_error(), and no output
 * changes. Where options->threads is 0, these functions use one thread.
 */
#ifndef WARPFOLD_MPI_H
#define WARPFOLD_MPI_H

#include <mpi.h>

#include "warpfold.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The default options, but with one thread: for a rank's own calls, such as wf_accumulator_add. */
static inline wf_options wf_mpi_options(void) {
#ifdef __cplusplus
    wf_options options = {};
#else
    wf_options options = {0};
#endif
    options.size = sizeof options;
    options.threads = 1;
    return options;
}

/* wf_sum and wf_reduce of all the ranks' elements together; every rank gets the result. The ranks
 * agree on the operation, the result's type, ddof and if_empty. Indices go on from rank to rank,
 * unless every rank that has elements gives a placement. */
WF_API wf_status wf_mpi_sum(const void *data, uint64_t count, wf_type type, void *result,
                            wf_type result_type, MPI_Comm comm, const wf_options *options);
WF_API wf_status wf_mpi_allreduce_array(wf_op op, const wf_array *x, const wf_array *y,
                                        void *result, wf_type result_type, MPI_Comm comm,
                                        const wf_options *options);

/* Replaces each accumulator with the merge, in rank order, of those at its place in every rank's
 * list. They have the same operations and shape. Of the options, only the stream counts. */
WF_API wf_status wf_mpi_allreduce(wf_accumulator *const *accumulators, uint64_t count,
                                  MPI_Comm comm, const wf_options *options);
/* The same, but only the accumulators of the rank `root` change. */
WF_API wf_status wf_mpi_reduce(wf_accumulator *const *accumulators, uint64_t count, int32_t root,
                               MPI_Comm comm, const wf_options *options);

/* A rank whose own work has failed calls this in place of whichever of these the others call, so
 * that they don't wait for it. All then get the status, which is positive, and the message of the
 * lowest rank that failed. NULL stands for wf_last_error(). */
WF_API wf_status wf_mpi_fail(wf_status status, const char *message, MPI_Comm comm);

#ifdef __cplusplus
}
#endif

#endif
