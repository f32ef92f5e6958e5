/* The packet that each rank gives to MPI_Allreduce: a header, then either its accumulators' states
 * (state/wire.h) or the message of its failure.
 *
 * Packets describe themselves, so MPI can merge any two, even from ranks that disagree about the
 * call. They are read and written with memcpy, since MPI need not align its copies of them. */
#ifndef WF_BINDINGS_MPI_PACKET_H
#define WF_BINDINGS_MPI_PACKET_H

#include "api/private.h"
#include "core/status.h"

typedef struct wf_packet_header {
    uint64_t signature; /* a hash of all that the ranks must agree on */
    uint32_t body_bytes;
    uint32_t needed;  /* if the packet is smaller than this, its body is undefined */
    wf_status status; /* of the lowest rank that failed; the body is then its message */
    int32_t rank;     /* that rank, or else the lowest that is merged in; -1 if a merge failed */
} wf_packet_header;

/* The most that the packet of a failure needs. */
enum { WF_FAILURE_PACKET_BYTES = sizeof(wf_packet_header) + WF_MESSAGE_BYTES };

/* What one rank brings to a call. */
typedef struct wf_contribution {
    wf_accumulator *const *accumulators;
    uint64_t count;
    wf_stream *stream;
    const wf_wire *packed; /* if not NULL, it goes in place of the accumulators */
    uint64_t signature;
    wf_status status;    /* of this rank's own work */
    const char *message; /* with a status */
} wf_contribution;

/* Mixes a value into a signature. Each step can be undone, so two calls that differ in one value
 * never have the same signature. */
static inline uint64_t wf_signature_add(uint64_t signature, uint64_t value) {
    signature = (signature + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return signature ^ signature >> 29;
}

/* Validates the list of accumulators, and adds their operations and shapes to the signature. */
wf_status wf_contribution_sign(wf_contribution *own);

/* Writes a packet of `bytes` bytes. If packing fails, it is the packet of that failure. */
void wf_packet_fill(uint8_t *packet, uint32_t bytes, const wf_contribution *own, int rank);
/* Makes `higher` the merge of both. `lower` comes from the lower ranks. */
void wf_packet_merge(const uint8_t *lower, uint8_t *higher, uint32_t bytes);

wf_packet_header wf_packet_read_header(const uint8_t *packet);

/* The rest are for a packet that has the size it needs. */

/* Returns the status that it carries, and makes any message this thread's. */
wf_status wf_packet_status(const uint8_t *packet);
wf_decoder wf_packet_body(const uint8_t *packet);
/* Replaces the states of the contribution's accumulators with the packet's. */
wf_status wf_packet_unpack(const uint8_t *packet, const wf_contribution *own);

#endif
