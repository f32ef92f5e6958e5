/* Writing, merging and reading the packets of packet.h. Nothing here calls MPI. */
#include "packet.h"

#include <inttypes.h>
#include <string.h>

#include "core/integers.h"

/* In place of a rank, in the header of a failure that no one rank caused. */
enum { FAILED_MERGE = -1 };

wf_status wf_contribution_sign(wf_contribution *own) {
    if (own->count && !own->accumulators)
        return wf_private_fail(WF_ERROR_ARGUMENT, "the list of accumulators is NULL");
    uint64_t hash = own->signature;
    for (uint64_t i = 0; i < own->count; i++) {
        const wf_accumulator *accumulator = own->accumulators[i];
        if (!accumulator)
            return wf_private_fail(WF_ERROR_ARGUMENT, "accumulator %" PRIu64 " is NULL", i);
        uint64_t shape[WF_MAX_RANK];
        const uint32_t rank = wf_accumulator_shape(accumulator, shape);
        hash =
            wf_signature_add(hash, (uint64_t)rank << 32 | wf_accumulator_operations(accumulator));
        for (uint32_t d = 0; d < rank; d++) hash = wf_signature_add(hash, shape[d]);
    }
    own->signature = hash;
    return WF_OK;
}

wf_packet_header wf_packet_read_header(const uint8_t *packet) {
    wf_packet_header header;
    memcpy(&header, packet, sizeof header);
    return header;
}

wf_decoder wf_packet_body(const uint8_t *packet) {
    const uint8_t *body = packet + sizeof(wf_packet_header);
    return (wf_decoder){body, body + wf_packet_read_header(packet).body_bytes, NULL};
}

static void put_failure(uint8_t *packet, uint32_t bytes, wf_status status, const char *message,
                        int rank) {
    const uint32_t length = (uint32_t)strnlen(message, WF_MESSAGE_BYTES);
    const wf_packet_header header = {0, length, (uint32_t)sizeof header + length, status, rank};
    memcpy(packet, &header, sizeof header);
    if (header.needed <= bytes) memcpy(packet + sizeof header, message, length);
}

static void put_header(uint8_t *packet, uint64_t signature, const wf_wire *body, int rank) {
    const uint64_t needed = wf_smaller(sizeof(wf_packet_header) + body->needed, UINT32_MAX);
    const wf_packet_header header = {signature, (uint32_t)body->size, (uint32_t)needed, WF_OK,
                                     rank};
    memcpy(packet, &header, sizeof header);
}

void wf_packet_fill(uint8_t *packet, uint32_t bytes, const wf_contribution *own, int rank) {
    wf_wire body = {packet + sizeof(wf_packet_header), bytes - sizeof(wf_packet_header), 0, 0};
    if (own->packed) {
        body.size = body.needed = own->packed->size;
        if (body.needed <= body.capacity) memcpy(body.bytes, own->packed->bytes, body.size);
    }
    wf_status status = own->status;
    for (uint64_t i = 0; i < own->count && !status; i++)
        status = wf_private_pack(own->accumulators[i], own->stream, &body);
    if (status)
        put_failure(packet, bytes, status, own->status ? own->message : wf_last_error(), rank);
    else
        put_header(packet, own->signature, &body, rank);
}

void wf_packet_merge(const uint8_t *lower, uint8_t *higher, uint32_t bytes) {
    const wf_packet_header first = wf_packet_read_header(lower),
                           second = wf_packet_read_header(higher);
    /* A rank's own failure says more than a failed merge does. */
    const bool yields = first.rank == FAILED_MERGE && second.status && second.rank != FAILED_MERGE;
    if (first.status && !yields) memcpy(higher, lower, wf_smaller(first.needed, bytes));
    if (first.status || second.status) return;
    wf_wire body = {higher + sizeof second, bytes - sizeof second, second.body_bytes,
                    wf_larger(first.needed, second.needed) - sizeof second};
    wf_status status = WF_OK;
    if (first.signature != second.signature)
        status = wf_private_fail(WF_ERROR_ARGUMENT,
                                 "ranks %d and %d disagree: they must make the same call, with the "
                                 "same operations, shapes, root, result type, ddof, if_empty "
                                 "and release",
                                 first.rank, second.rank);
    else if (body.needed <= body.capacity)
        status = wf_private_merge(wf_packet_body(lower), &body);
    if (status)
        put_failure(higher, bytes, status, wf_last_error(), FAILED_MERGE);
    else
        put_header(higher, first.signature, &body, first.rank);
}

wf_status wf_packet_status(const uint8_t *packet) {
    const wf_packet_header header = wf_packet_read_header(packet);
    if (!header.status) return WF_OK;
    const char *message = (const char *)packet + sizeof header;
    const int length = (int)header.body_bytes;
    if (header.rank == FAILED_MERGE) return wf_private_fail(header.status, "%.*s", length, message);
    return wf_private_fail(header.status, "rank %d: %.*s", header.rank, length, message);
}

wf_status wf_packet_unpack(const uint8_t *packet, const wf_contribution *own) {
    wf_decoder in = wf_packet_body(packet);
    wf_status status = WF_OK;
    for (uint64_t i = 0; i < own->count && !status; i++)
        status = wf_private_unpack(own->accumulators[i], own->stream, &in);
    return status;
}
