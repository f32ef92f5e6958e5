/* The public collectives. */
#include "channel.h"

/* The last is the first of a range, with one for each operation. */
enum { CALL_ALLREDUCE, CALL_REDUCE, CALL_ALLREDUCE_ARRAY };

/* `detail` is the root or the result's type. */
static uint64_t signature_of(int call, int32_t detail) {
    const uint64_t release = WF_VERSION_MAJOR << 16 | WF_VERSION_MINOR << 8 | WF_VERSION_PATCH;
    return wf_packet_hash(release << 40 | (uint64_t)call << 32, (uint32_t)detail);
}

static wf_status share_failure(wf_channel *channel, wf_status status) {
    return wf_channel_merge(channel, (wf_cargo){.status = status});
}

/* No `root` means every rank. */
static wf_status merge_list(wf_accumulator *const *accumulators, uint64_t count,
                            const int32_t *root, MPI_Comm comm, const wf_options *given) {
    wf_channel *channel = NULL;
    wf_status status = wf_channel_open(comm, &channel);
    if (status) return status;
    wf_options options;
    status = wf_private_read_options(given, &options);
    if (root && (*root < 0 || *root >= channel->ranks))
        status = wf_private_fail(WF_ERROR_ARGUMENT, "the root is %d, but the ranks are 0 to %d",
                                 *root, channel->ranks - 1);
    if (status) return share_failure(channel, status);
    const wf_cargo cargo = {.accumulators = accumulators,
                            .count = count,
                            .stream = options.stream,
                            .signature = root ? signature_of(CALL_REDUCE, *root)
                                              : signature_of(CALL_ALLREDUCE, 0)};
    status = wf_channel_merge(channel, cargo);
    if (status || (root && *root != channel->rank)) return status;
    return wf_packet_deliver(channel->merged, &cargo);
}

wf_status wf_mpi_allreduce(wf_accumulator *const *accumulators, uint64_t count, MPI_Comm comm,
                           const wf_options *options) {
    return merge_list(accumulators, count, NULL, comm, options);
}

wf_status wf_mpi_reduce(wf_accumulator *const *accumulators, uint64_t count, int32_t root,
                        MPI_Comm comm, const wf_options *options) {
    return merge_list(accumulators, count, &root, comm, options);
}

wf_status wf_mpi_allreduce_array(wf_op op, const wf_array *x, const wf_array *y, void *result,
                                 wf_type result_type, MPI_Comm comm, const wf_options *given) {
    wf_channel *channel = NULL;
    wf_status status = wf_channel_open(comm, &channel);
    if (status) return status;
    wf_options options;
    status = wf_private_read_options(given, &options);
    if (status) return share_failure(channel, status);
    if (!options.threads) options.threads = 1;
    uint8_t room[WF_MAX_WIRE_BYTES];
    wf_wire own = {.bytes = room, .capacity = sizeof room};
    status = wf_private_pack_arrays(op, x, y, result, &options, &own);
    if (status) return share_failure(channel, status);

    uint64_t signature = signature_of(CALL_ALLREDUCE_ARRAY + op, result_type);
    if (op == WF_VAR || op == WF_STD) signature = wf_packet_hash(signature, options.ddof);
    status = wf_channel_merge(channel, (wf_cargo){.ready = &own, .signature = signature});
    if (status) return status;
    return wf_private_round(op, wf_packet_body(channel->merged), result, result_type, &options);
}

wf_status wf_mpi_sum(const void *data, uint64_t count, wf_type type, void *result,
                     wf_type result_type, MPI_Comm comm, const wf_options *options) {
    const wf_array x = wf_vector(data, count, type);
    return wf_mpi_allreduce_array(WF_SUM, &x, NULL, result, result_type, comm, options);
}

wf_status wf_mpi_fail(wf_status status, const char *message, MPI_Comm comm) {
    wf_channel *channel = NULL;
    const wf_status opening = wf_channel_open(comm, &channel);
    if (opening) return opening;
    if (status <= 0)
        status = wf_private_fail(WF_ERROR_ARGUMENT, "wf_mpi_fail needs a positive status, not %d",
                                 status);
    else if (message)
        wf_private_set_message("%s", message);
    return share_failure(channel, status);
}
