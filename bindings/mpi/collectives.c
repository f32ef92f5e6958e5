/* The collectives of warpfold_mpi.h.
 *
 * Each rank packs its exact state into a packet (packet.h), and one MPI_Allreduce merges the
 * packets with an operation of our own. A rank's failure travels in its packet too, so every rank
 * learns of it and none is left waiting.
 *
 * MPI needs every rank to give a collective the same size, which none can derive from its own data.
 * So sizes come only from what all ranks have seen: the merged packets of this call and of earlier
 * ones. If the merged packet says that it was too small, all ranks send again in a larger size. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "os/threads.h"
#include "packet.h"
#include "warpfold_mpi.h"

/* Packets come in classes of size, four to each doubling, so that few datatypes are needed. The
 * least has 128 bytes, and the greatest 1.75 GiB, which MPI's int counts can describe. */
enum { SIZE_CLASSES = 96 };

/* A call starts with the size of the largest recent one, unless that is above MOST_PADDED_BYTES:
 * there, a small collective first costs less than padding the other calls would. */
enum { REMEMBERED_CALLS = 16, MOST_PADDED_BYTES = 1 << 13 };

/* The buffers always hold a failure's packet, so that reporting one needs no memory. */
enum { LEAST_CAPACITY = 1280 };
_Static_assert((int)LEAST_CAPACITY >= (int)WF_FAILURE_PACKET_BYTES, "and it is a class's size");

/* What is kept for an MPI communicator between calls, as an attribute of it. */
typedef struct communicator {
    MPI_Comm comm;
    int rank, ranks;
    uint64_t recent_signatures[REMEMBERED_CALLS];
    uint8_t recent_classes[REMEMBERED_CALLS];
    uint32_t calls;
    uint8_t *sent, *merged; /* two halves of one allocation */
    uint32_t capacity;      /* of each, on every rank; some may have more */
} communicator;

static uint32_t class_bytes(int size_class) {
    return (uint32_t)(4 + size_class % 4) << (5 + size_class / 4);
}

/* The least class that holds the bytes, or else the greatest. */
static int class_for(uint64_t bytes) {
    int size_class = 0;
    while (class_bytes(size_class) < bytes && size_class + 1 < SIZE_CLASSES) size_class++;
    return size_class;
}

/* Turns a code that MPI returned into a status and a message. */
static wf_status status_of_mpi(int code) {
    if (code == MPI_SUCCESS) return WF_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return wf_private_fail(WF_ERROR_SYSTEM, "MPI failed: %s", text);
}

/* ---- What all communicators share, from the first call until MPI_Finalize -------------------- */

static struct {
    int key; /* of the attribute that holds a communicator's state */
    MPI_Op merge;
    MPI_Datatype packet[SIZE_CLASSES]; /* a packet is a single element, which MPI can't split */
    uint32_t ops_with_ddof, ops_with_if_empty; /* the operations that heed each option */
} shared;

static atomic_bool is_ready;
static bool is_ending; /* MPI_Finalize has started */

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function */
static void merge_for_mpi(void *lower, void *higher, int *count, MPI_Datatype *type) {
    int bytes;
    if (*count && MPI_Type_size(*type, &bytes) == MPI_SUCCESS)
        wf_packet_merge(lower, higher, (uint32_t)bytes);
}

/* MPI calls this as it deletes the attribute, with its communicator. */
static int free_communicator(MPI_Comm comm, int key, void *attribute, void *extra) {
    (void)comm, (void)key, (void)extra;
    communicator *on = attribute;
    free(on->sent);
    free(on);
    return MPI_SUCCESS;
}

/* Frees the shared objects. It is the destructor of an attribute of MPI_COMM_SELF, since
 * MPI_Finalize starts by deleting those, the newest first. */
static int tear_down(MPI_Comm comm, int key, void *attribute, void *extra) {
    (void)comm, (void)key, (void)attribute, (void)extra;
    is_ready = false;
    is_ending = true;
    /* The one communicator that the program can't free, and whose attributes MPI need not delete.
     */
    void *world;
    int is_found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, shared.key, (void *)&world, &is_found);
    if (is_found) MPI_Comm_delete_attr(MPI_COMM_WORLD, shared.key);
    MPI_Comm_free_keyval(&shared.key);
    MPI_Op_free(&shared.merge);
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
        MPI_Type_free(&shared.packet[size_class]);
    return MPI_SUCCESS;
}

static int tear_down_at_end(void) {
    int key, code = MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, tear_down, &key, NULL);
    if (code == MPI_SUCCESS) code = MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return code == MPI_SUCCESS ? MPI_Comm_free_keyval(&key) : code;
}

/* Done once, since describing an operation is slow beside a small call. */
static void read_table_of_operations(void) {
    wf_op_info info = {.size = sizeof info};
    for (wf_op op = 1; wf_op_name(op) && wf_op_describe(op, &info) == WF_OK; op++) {
        if (info.uses_ddof) shared.ops_with_ddof |= WF_KEEP(op);
        if (info.result == WF_RESULT_ELEMENT || info.result == WF_RESULT_INDEX)
            shared.ops_with_if_empty |= WF_KEEP(op);
    }
}

static wf_status set_up(void) {
    int has_started = 0, has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (has_ended) return wf_private_fail(WF_ERROR_UNAVAILABLE, "MPI_Finalize has been called");
    if (!has_started) return wf_private_fail(WF_ERROR_UNAVAILABLE, "MPI_Init has not been called");
    if (strcmp(wf_version(), WF_RELEASE) != 0)
        return wf_private_fail(WF_ERROR_UNAVAILABLE,
                               "libwarpfold_mpi is of release %s, but libwarpfold is of %s",
                               WF_RELEASE, wf_version());
    read_table_of_operations();
    /* Not commutative: indices without a placement go on in rank order. */
    int code = MPI_Op_create(merge_for_mpi, 0, &shared.merge);
    if (code == MPI_SUCCESS)
        code = MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_communicator, &shared.key, NULL);
    for (int size_class = 0; size_class < SIZE_CLASSES && code == MPI_SUCCESS; size_class++) {
        code =
            MPI_Type_contiguous((int)class_bytes(size_class), MPI_BYTE, &shared.packet[size_class]);
        if (code == MPI_SUCCESS) code = MPI_Type_commit(&shared.packet[size_class]);
    }
    /* A call from a later callback of MPI_Finalize still works, but its handles are not freed. */
    if (code == MPI_SUCCESS && !is_ending) code = tear_down_at_end();
    is_ready = code == MPI_SUCCESS;
    return status_of_mpi(code);
}

/* Fails before MPI_Init and after MPI_Finalize. */
static wf_status set_up_once(void) {
    static wf_mutex lock = WF_MUTEX_INIT;
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (is_ready && !has_ended) return WF_OK;
    wf_mutex_lock(&lock);
    const wf_status status = is_ready && !has_ended ? WF_OK : set_up();
    wf_mutex_unlock(&lock);
    return status;
}

/* ---- Merging every rank's packet ------------------------------------------------------------- */

/* One MPI_Allreduce, from on->sent into on->merged. */
static wf_status exchange(const communicator *on, const wf_contribution *own, int size_class) {
    wf_packet_fill(on->sent, class_bytes(size_class), own, on->rank);
    return status_of_mpi(
        MPI_Allreduce(on->sent, on->merged, 1, shared.packet[size_class], shared.merge, on->comm));
}

/* Collective: every rank learns the status of the lowest that failed, if any did. */
static wf_status agree(const communicator *on, wf_status status, const char *message) {
    const wf_contribution own = {.status = status, .message = message};
    status = exchange(on, &own, class_for(WF_FAILURE_PACKET_BYTES));
    return status ? status : wf_packet_status(on->merged);
}

/* Replaces this rank's buffers. They are zeroed, as MPI also sends what no packet has used yet. */
static bool reserve(communicator *on, uint32_t capacity) {
    uint8_t *both = calloc(2, capacity);
    if (!both) return false;
    free(on->sent);
    on->sent = both;
    on->merged = both + capacity;
    return true;
}

/* The size to try first. It can't depend on the call, about which the ranks may disagree. */
static int first_class(const communicator *on) {
    int size_class = 0;
    for (int i = 0; i < REMEMBERED_CALLS; i++) {
        const int recent = on->recent_classes[i];
        if (recent > size_class && class_bytes(recent) <= MOST_PADDED_BYTES) size_class = recent;
    }
    return size_class;
}

/* The size to try after one that was too small: what sufficed for the same call before, if that
 * may do again. Otherwise it has a margin, as the merges that were left undone may need more. */
static int next_class(const communicator *on, wf_packet_header merged) {
    if (merged.status) return class_for(merged.needed);
    int size_class = 0;
    for (int i = 0; i < REMEMBERED_CALLS; i++)
        if (on->recent_signatures[i] == merged.signature && on->recent_classes[i] > size_class)
            size_class = on->recent_classes[i];
    if (class_bytes(size_class) >= merged.needed) return size_class;
    return class_for((uint64_t)merged.needed + merged.needed / 2);
}

/* Collective: gives every rank buffers of that class, or fails on all. */
static wf_status grow_buffers(communicator *on, int size_class, uint32_t needed) {
    const uint32_t bytes = class_bytes(size_class);
    if (needed > bytes)
        return wf_private_fail(WF_ERROR_ARGUMENT, "the accumulators need more than the 1.75 GiB "
                                                  "that one call can exchange");
    if (bytes <= on->capacity) return WF_OK;
    const wf_status status = agree(on, reserve(on, bytes) ? WF_OK : WF_ERROR_MEMORY,
                                   "out of host memory for the exchange");
    if (!status) on->capacity = bytes;
    return status;
}

/* Notes a call's size for later calls, with a margin, as the next time step's data will differ. */
static void remember(communicator *on, wf_packet_header merged) {
    const uint64_t bytes = (uint64_t)merged.needed + merged.needed / 8;
    const uint32_t at = on->calls++ % REMEMBERED_CALLS;
    on->recent_signatures[at] = merged.signature;
    on->recent_classes[at] = (uint8_t)class_for(wf_smaller(bytes, on->capacity));
}

/* Collective: merges every rank's contribution into on->merged, or fails on every rank. One that
 * has a status takes wf_last_error() for its message. */
static wf_status merge_packets(communicator *on, wf_contribution own) {
    char message[WF_MESSAGE_BYTES]; /* a merge may replace this thread's */
    if (!own.status) own.status = wf_contribution_sign(&own);
    if (own.status) snprintf(message, sizeof message, "%s", wf_last_error());
    own.message = message;
    for (int size_class = first_class(on);;) {
        wf_status status = exchange(on, &own, size_class);
        if (status) return status;
        const wf_packet_header merged = wf_packet_read_header(on->merged);
        if (merged.needed <= class_bytes(size_class)) {
            if (!merged.status) remember(on, merged);
            return wf_packet_status(on->merged);
        }
        size_class = next_class(on, merged);
        status = grow_buffers(on, size_class, merged.needed);
        if (status) return status;
    }
}

/* Collective: takes part in a call with nothing but this rank's failure. */
static wf_status share_failure(communicator *on, wf_status status) {
    return merge_packets(on, (wf_contribution){.status = status});
}

/* ---- A communicator's state ------------------------------------------------------------------ */

/* A rank that couldn't allocate its state still takes part in the call, from buffers on the stack.
 * It picks the same sizes as the others do, since this is their first call too. */
static wf_status share_failure_to_start(communicator bare, wf_status status) {
    uint8_t both[2][LEAST_CAPACITY] = {{0}};
    bare.sent = both[0];
    bare.merged = both[1];
    const wf_status agreed = share_failure(&bare, status);
    return agreed ? agreed : status;
}

static wf_status make_communicator(MPI_Comm comm, communicator **on) {
    communicator bare = {.comm = comm, .capacity = LEAST_CAPACITY};
    int is_inter = 0, code = MPI_Comm_test_inter(comm, &is_inter);
    if (code == MPI_SUCCESS) code = MPI_Comm_rank(comm, &bare.rank);
    if (code == MPI_SUCCESS) code = MPI_Comm_size(comm, &bare.ranks);
    if (code != MPI_SUCCESS) return status_of_mpi(code);
    if (is_inter)
        return wf_private_fail(WF_ERROR_ARGUMENT, "the communicator is an intercommunicator");
    communicator *made = malloc(sizeof *made);
    if (made) *made = bare;
    const wf_status status = made && reserve(made, LEAST_CAPACITY)
                                 ? status_of_mpi(MPI_Comm_set_attr(comm, shared.key, made))
                                 : wf_private_fail(WF_ERROR_MEMORY, "out of host memory");
    if (!status) {
        *on = made;
        return WF_OK;
    }
    if (made) free_communicator(comm, shared.key, made, NULL);
    return share_failure_to_start(bare, status);
}

/* Finds or makes the state, which lasts until the communicator is freed. After a failure, this rank
 * has no further part in the call. */
static wf_status open_communicator(MPI_Comm comm, communicator **on) {
    wf_status status = set_up_once();
    if (status) return status;
    if (comm == MPI_COMM_NULL || !comm)
        return wf_private_fail(WF_ERROR_ARGUMENT, "the communicator is null");
    int is_found = 0;
    status = status_of_mpi(MPI_Comm_get_attr(comm, shared.key, (void *)on, &is_found));
    return status || is_found ? status : make_communicator(comm, on);
}

/* ---- The public collectives ------------------------------------------------------------------ */

enum { CALL_ALLREDUCE, CALL_REDUCE, CALL_ALLREDUCE_ARRAY };

/* Starts a call's signature. `detail` is the root or the result's type. */
static uint64_t signature_of(int call, int32_t detail) {
    const uint64_t release = WF_VERSION_MAJOR << 16 | WF_VERSION_MINOR << 8 | WF_VERSION_PATCH;
    return wf_signature_add(release << 40 | (uint64_t)call << 32, (uint32_t)detail);
}

/* Of the options, only those that the operation heeds must agree. `op` has been validated. */
static uint64_t array_signature(wf_op op, wf_type result_type, const wf_options *options) {
    uint64_t signature =
        wf_signature_add(signature_of(CALL_ALLREDUCE_ARRAY, result_type), (uint64_t)op);
    if (shared.ops_with_ddof & WF_KEEP(op)) signature = wf_signature_add(signature, options->ddof);
    if (options->if_empty && (shared.ops_with_if_empty & WF_KEEP(op))) {
        const uint8_t *value = options->if_empty;
        for (uint32_t i = 0; i < wf_type_size(result_type); i++)
            signature = wf_signature_add(signature, value[i]);
    }
    return signature;
}

/* Merges the ranks' accumulators into those of `root`, or of every rank if it is NULL. */
static wf_status merge_list(wf_accumulator *const *accumulators, uint64_t count,
                            const int32_t *root, MPI_Comm comm, const wf_options *given) {
    communicator *on = NULL;
    wf_status status = open_communicator(comm, &on);
    if (status) return status;
    wf_options options;
    status = wf_private_read_options(given, &options);
    if (root && (*root < 0 || *root >= on->ranks))
        status = wf_private_fail(WF_ERROR_ARGUMENT, "the root is %d, but the ranks are 0 to %d",
                                 *root, on->ranks - 1);
    if (status) return share_failure(on, status);
    const wf_contribution own = {.accumulators = accumulators,
                                 .count = count,
                                 .stream = options.stream,
                                 .signature = root ? signature_of(CALL_REDUCE, *root)
                                                   : signature_of(CALL_ALLREDUCE, 0)};
    status = merge_packets(on, own);
    if (status || (root && *root != on->rank)) return status;
    return wf_packet_unpack(on->merged, &own);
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
    communicator *on = NULL;
    wf_status status = open_communicator(comm, &on);
    if (status) return status;
    wf_options options;
    status = wf_private_read_options(given, &options);
    if (status) return share_failure(on, status);
    if (!options.threads) options.threads = 1;
    uint8_t bytes[WF_MAX_WIRE_BYTES];
    wf_wire packed = {.bytes = bytes, .capacity = sizeof bytes};
    status = wf_private_pack_arrays(op, x, y, result, &options, &packed);
    if (status) return share_failure(on, status);

    const uint64_t signature = array_signature(op, result_type, &options);
    status = merge_packets(on, (wf_contribution){.packed = &packed, .signature = signature});
    if (status) return status;
    return wf_private_round(op, wf_packet_body(on->merged), result, result_type, &options);
}

wf_status wf_mpi_sum(const void *data, uint64_t count, wf_type type, void *result,
                     wf_type result_type, MPI_Comm comm, const wf_options *options) {
    const wf_array x = wf_vector(data, count, type);
    return wf_mpi_allreduce_array(WF_SUM, &x, NULL, result, result_type, comm, options);
}

wf_status wf_mpi_fail(wf_status status, const char *message, MPI_Comm comm) {
    communicator *on = NULL;
    const wf_status opening = open_communicator(comm, &on);
    if (opening) return opening;
    if (status <= 0)
        status = wf_private_fail(WF_ERROR_ARGUMENT, "wf_mpi_fail needs a positive status, not %d",
                                 status);
    else if (message)
        wf_private_set_message("%s", message);
    return share_failure(on, status);
}
