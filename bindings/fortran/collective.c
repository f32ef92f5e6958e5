/* The procedures of the module warpfold_mpi, whose interfaces are in warpfold_mpi.f90. */
#include <stdio.h>

#include "core/status.h"
#include "descriptors.h"
#include "warpfold_mpi.h"

/* Converts either of Fortran's forms of a communicator to C's. The MPI standard makes mpi_f08's
 * type(MPI_Comm) a struct of just the integer handle. */
static wf_status find_comm(wf_descriptor given, MPI_Comm *comm) {
    const bool is_handle = given->type == CFI_type_int || given->type == CFI_type_int64_t ||
                           given->type == CFI_type_struct;
    if (!is_handle || given->rank || given->elem_len != sizeof(MPI_Fint))
        return wf_fortran_refuse("comm must be an integer handle or a type(MPI_Comm)");
    int has_started = 0, has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    /* Converting would abort outside MPI's lifetime, which the C layer reports instead. */
    *comm = has_started && !has_ended ? MPI_Comm_f2c(*(MPI_Fint *)given->base_addr) : MPI_COMM_NULL;
    return WF_OK;
}

/* A mistake in this rank's arguments goes to the others, which are waiting. */
static wf_status share_failure(wf_status status, MPI_Comm comm) {
    return wf_mpi_fail(status, NULL, comm);
}

/* The same, for a mistake that the module has found. */
void wf_fortran_mpi_share(wf_status mistake, wf_descriptor handle, int *stat,
                          wf_descriptor errmsg) {
    MPI_Comm comm;
    wf_status status = find_comm(handle, &comm);
    if (!status) status = share_failure(mistake, comm);
    wf_fortran_finish(status, stat, errmsg);
}

static wf_status reduce_array(wf_op op, const wf_operand_arguments *given, wf_descriptor result,
                              MPI_Comm comm) {
    wf_operands in;
    wf_integers whole;
    wf_results out = {0};
    wf_status status = wf_fortran_operands(given, &in);
    if (!status) status = wf_fortran_extents(given->whole, "whole", &whole);
    if (!status) status = wf_fortran_prepare_results(op, result, &(wf_integers){0}, &whole, &out);
    if (status) return share_failure(status, comm);
    status = wf_mpi_allreduce_array(op, &in.x, in.y, out.data, out.type, comm, &in.options);
    return wf_fortran_store_results(status, &out);
}

WF_API void wf_fortran_mpi_allreduce_array(wf_op op, wf_descriptor x, wf_descriptor result,
                                           wf_descriptor handle, wf_descriptor mask,
                                           wf_descriptor y, wf_descriptor start,
                                           wf_descriptor whole, wf_descriptor skip_nan,
                                           const int *ddof, const int *threads, int *stat,
                                           wf_descriptor errmsg) {
    const wf_operand_arguments given = {x, y, mask, start, whole, skip_nan, NULL, ddof, threads};
    MPI_Comm comm;
    wf_status status = find_comm(handle, &comm);
    if (!status) status = reduce_array(op, &given, result, comm);
    wf_fortran_finish(status, stat, errmsg);
}

WF_API void wf_fortran_mpi_sum(wf_descriptor x, wf_descriptor result, wf_descriptor handle,
                               wf_descriptor mask, wf_descriptor skip_nan, const int *threads,
                               int *stat, wf_descriptor errmsg) {
    wf_fortran_mpi_allreduce_array(WF_SUM, x, result, handle, mask, NULL, NULL, NULL, skip_nan,
                                   NULL, threads, stat, errmsg);
}

/* Merges into the accumulators of `root`, or of every rank if it is NULL. */
static wf_status merge(wf_descriptor accumulators, const int *root, wf_descriptor handle) {
    MPI_Comm comm;
    wf_status status = find_comm(handle, &comm);
    if (status) return status;
    wf_accumulator_list list;
    status = wf_fortran_created_list(accumulators, &list);
    if (status) return share_failure(status, comm);
    return root ? wf_mpi_reduce(list.item, list.count, *root, comm, NULL)
                : wf_mpi_allreduce(list.item, list.count, comm, NULL);
}

WF_API void wf_fortran_mpi_allreduce(wf_descriptor accumulators, wf_descriptor handle, int *stat,
                                     wf_descriptor errmsg) {
    wf_fortran_finish(merge(accumulators, NULL, handle), stat, errmsg);
}

WF_API void wf_fortran_mpi_reduce(wf_descriptor accumulators, int root, wf_descriptor handle,
                                  int *stat, wf_descriptor errmsg) {
    wf_fortran_finish(merge(accumulators, &root, handle), stat, errmsg);
}

WF_API void wf_fortran_mpi_fail(int code, wf_descriptor message, wf_descriptor handle, int *stat,
                                wf_descriptor errmsg) {
    const char *padded = message->base_addr;
    size_t length = message->elem_len;
    while (length && padded[length - 1] == ' ') length--;
    char text[WF_MESSAGE_BYTES];
    snprintf(text, sizeof text, "%.*s", (int)length, padded);
    MPI_Comm comm;
    wf_status status = find_comm(handle, &comm);
    if (!status) status = wf_mpi_fail(code, text, comm);
    wf_fortran_finish(status, stat, errmsg);
}
