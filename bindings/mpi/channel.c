#include "channel.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/integers.h"

/* Beyond this, a small collective first costs less than padding the other calls would. */
enum { MOST_PADDED_BYTES = 1 << 13 };

/* Every channel has room for a failure, so that telling of one needs no memory. */
enum { LEAST_CAPACITY = 1280 };
_Static_assert((int)LEAST_CAPACITY >= (int)WF_FAILURE_PACKET_BYTES, "and it is a grade's size");

/* The least that holds the bytes, or else the greatest. */
static int grade_for(uint64_t bytes) {
    int grade = 0;
    while (wf_grade_bytes(grade) < bytes && grade + 1 < WF_GRADES) grade++;
    return grade;
}

static wf_status exchange(const wf_channel *channel, const wf_cargo *cargo, int grade) {
    wf_packet_fill(channel->sent, wf_grade_bytes(grade), cargo, channel->rank);
    return wf_status_of_mpi(MPI_Allreduce(channel->sent, channel->merged, 1,
                                          channel->handles->packet[grade], channel->handles->merge,
                                          channel->comm));
}

/* Collective: every rank learns the status of the lowest that failed, if any did. */
static wf_status agree(const wf_channel *channel, wf_status status, const char *message) {
    const wf_cargo cargo = {.status = status, .message = message};
    status = exchange(channel, &cargo, grade_for(WF_FAILURE_PACKET_BYTES));
    return status ? status : wf_packet_status(channel->merged);
}

/* ---- A channel's life ------------------------------------------------------------------------ */

/* Calloc, as MPI also sends the bytes that no packet has used yet. */
static bool reserve(wf_channel *channel, uint32_t capacity) {
    uint8_t *both = calloc(2, capacity);
    if (!both) return false;
    free(channel->sent);
    channel->sent = both;
    channel->merged = both + capacity;
    return true;
}

static int close_channel(MPI_Comm comm, int key, void *attribute, void *extra) {
    (void)comm, (void)key, (void)extra;
    wf_channel *channel = attribute;
    free(channel->sent);
    free(channel);
    return MPI_SUCCESS;
}

/* Without a channel, this rank still meets the others, whose channels have no history either. */
static wf_status report_no_channel(wf_channel bare, wf_status status) {
    uint8_t both[2][LEAST_CAPACITY] = {{0}};
    bare.sent = both[0];
    bare.merged = both[1];
    const wf_status shared = wf_channel_merge(&bare, (wf_cargo){.status = status});
    return shared ? shared : status;
}

static wf_status make_channel(const wf_handles *handles, MPI_Comm comm, wf_channel **channel) {
    wf_channel bare = {.handles = handles, .comm = comm, .capacity = LEAST_CAPACITY};
    int is_inter = 0, code = MPI_Comm_test_inter(comm, &is_inter);
    if (code == MPI_SUCCESS) code = MPI_Comm_rank(comm, &bare.rank);
    if (code == MPI_SUCCESS) code = MPI_Comm_size(comm, &bare.ranks);
    if (code != MPI_SUCCESS) return wf_status_of_mpi(code);
    if (is_inter)
        return wf_private_fail(WF_ERROR_ARGUMENT, "the communicator is an intercommunicator");
    wf_channel *made = malloc(sizeof *made);
    if (made) *made = bare;
    const wf_status status =
        made && reserve(made, LEAST_CAPACITY)
            ? wf_status_of_mpi(MPI_Comm_set_attr(comm, handles->channel_key, made))
            : wf_private_fail(WF_ERROR_MEMORY, "out of host memory");
    if (!status) {
        *channel = made;
        return WF_OK;
    }
    if (made) close_channel(comm, handles->channel_key, made, NULL);
    return report_no_channel(bare, status);
}

wf_status wf_channel_open(MPI_Comm comm, wf_channel **channel) {
    const wf_handles *handles;
    wf_status status = wf_handles_get(close_channel, &handles);
    if (status) return status;
    if (comm == MPI_COMM_NULL || !comm)
        return wf_private_fail(WF_ERROR_ARGUMENT, "the communicator is null");
    int is_found = 0;
    status =
        wf_status_of_mpi(MPI_Comm_get_attr(comm, handles->channel_key, (void *)channel, &is_found));
    return status || is_found ? status : make_channel(handles, comm, channel);
}

/* ---- A call ---------------------------------------------------------------------------------- */

/* It can't depend on the call, on which the ranks may disagree. */
static int first_grade(const wf_channel *channel) {
    int grade = 0;
    for (int i = 0; i < WF_REMEMBERED_CALLS; i++) {
        const int recent = channel->recent_grades[i];
        if (recent > grade && wf_grade_bytes(recent) <= MOST_PADDED_BYTES) grade = recent;
    }
    return grade;
}

/* What sufficed for the same call before, if that may do again. Otherwise there is a margin, as the
 * merges that were left undone may need more. */
static int next_grade(const wf_channel *channel, wf_header merged) {
    if (merged.status) return grade_for(merged.needed);
    int grade = 0;
    for (int i = 0; i < WF_REMEMBERED_CALLS; i++)
        if (channel->recent_signatures[i] == merged.signature && channel->recent_grades[i] > grade)
            grade = channel->recent_grades[i];
    if (wf_grade_bytes(grade) >= merged.needed) return grade;
    return grade_for((uint64_t)merged.needed + merged.needed / 2);
}

/* Collective. */
static wf_status make_room(wf_channel *channel, int grade, uint32_t needed) {
    const uint32_t bytes = wf_grade_bytes(grade);
    if (needed > bytes)
        return wf_private_fail(WF_ERROR_ARGUMENT, "the accumulators need more than the 1.75 GiB "
                                                  "that one call can exchange");
    if (bytes <= channel->capacity) return WF_OK;
    const wf_status status = agree(channel, reserve(channel, bytes) ? WF_OK : WF_ERROR_MEMORY,
                                   "out of host memory for the exchange");
    if (!status) channel->capacity = bytes;
    return status;
}

/* With a margin, as the next step's data will differ. */
static void remember(wf_channel *channel, wf_header merged) {
    const uint64_t bytes = (uint64_t)merged.needed + merged.needed / 8;
    const uint32_t at = channel->calls++ % WF_REMEMBERED_CALLS;
    channel->recent_signatures[at] = merged.signature;
    channel->recent_grades[at] = (uint8_t)grade_for(wf_smaller(bytes, channel->capacity));
}

wf_status wf_channel_merge(wf_channel *channel, wf_cargo cargo) {
    char message[WF_MESSAGE_BYTES]; /* a merge may replace this thread's */
    if (!cargo.status) cargo.status = wf_cargo_sign(&cargo);
    if (cargo.status) snprintf(message, sizeof message, "%s", wf_last_error());
    cargo.message = message;
    for (int grade = first_grade(channel);;) {
        wf_status status = exchange(channel, &cargo, grade);
        if (status) return status;
        const wf_header merged = wf_packet_header(channel->merged);
        if (merged.needed <= wf_grade_bytes(grade)) {
            if (!merged.status) remember(channel, merged);
            return wf_packet_status(channel->merged);
        }
        grade = next_grade(channel, merged);
        status = make_room(channel, grade, merged.needed);
        if (status) return status;
    }
}
