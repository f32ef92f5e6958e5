/* What a rank sends: a header, then the accumulators' states or the message of a failure. Packets
 * describe themselves, so MPI can merge any two, even from ranks that disagree. MPI need not align
 * its copies of them. */
#ifndef WF_BINDINGS_MPI_PACKET_H
#define WF_BINDINGS_MPI_PACKET_H

#include "api/private.h"
#include "core/status.h"

typedef struct wf_header {
    uint64_t signature; /* a hash of all that the ranks must agree on */
    uint32_t body_bytes;
    uint32_t needed;  /* if the packet is smaller than this, its body is undefined */
    wf_status status; /* of the lowest rank that failed; the body is then its message */
    int32_t rank;     /* that rank, or else the lowest that is merged in; -1 for a bad merge */
} wf_header;

/* The most that the packet of a failure needs. */
enum { WF_FAILURE_PACKET_BYTES = sizeof(wf_header) + WF_MESSAGE_BYTES };

/* One rank's part in a call. */
typedef struct wf_cargo {
    wf_accumulator *const *accumulators;
    uint64_t count;
    wf_stream *stream;
    const wf_wire *ready; /* if not NULL, it goes in place of the accumulators */
    uint64_t signature;
    wf_status status;    /* of this rank's own work */
    const char *message; /* with a status */
} wf_cargo;

static inline uint64_t wf_packet_hash(uint64_t hash, uint64_t value) {
    hash = (hash + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Checks the list, and hashes its operations and shapes into the signature. */
wf_status wf_cargo_sign(wf_cargo *cargo);

wf_header wf_packet_header(const uint8_t *packet);
/* A failure to pack makes it the packet of that failure. */
void wf_packet_fill(uint8_t *packet, uint32_t bytes, const wf_cargo *cargo, int rank);
/* `higher` becomes the merge of both. */
void wf_packet_merge(const uint8_t *lower, uint8_t *higher, uint32_t bytes);

/* These are for a packet that has the size it needs. The first gives its failure, if any, as this
 * thread's. The last replaces the accumulators' states with its own. */
wf_status wf_packet_status(const uint8_t *packet);
wf_decoder wf_packet_body(const uint8_t *packet);
wf_status wf_packet_deliver(const uint8_t *packet, const wf_cargo *cargo);

#endif
