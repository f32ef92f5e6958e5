/* States as they travel between the processes of one job: a label, then each output's record. All
 * of them run this release, so unlike a saved state a parcel has no version and is not checked. */
#ifndef WF_STATE_WIRE_H
#define WF_STATE_WIRE_H

#include "state/records.h"

/* Parcels end to end. Once `needed` is above the capacity, only it means anything. */
typedef struct wf_wire {
    uint8_t *bytes;
    uint64_t capacity, size;
    uint64_t needed; /* the capacity with which all that was asked so far would have fitted */
} wf_wire;

typedef struct wf_wire_label {
    uint32_t outputs; /* wire stay below 4 GiB, and a record has at least a byte */
    uint32_t operations, flags;
    int32_t scale; /* of decimals */
} wf_wire_label;

/* The most that a state of arrays, with no shape, takes. */
enum { WF_MAX_WIRE_BYTES = sizeof(wf_wire_label) + WF_MAX_RECORD_BYTES };

enum {
    WF_WIRE_FLOATING = 1,
    WF_WIRE_PLACED = 2,
    WF_WIRE_DECIMAL = 4,
    WF_WIRE_ON_GPU = 8 /* its owner can't take decimals back */
};

/* Append a parcel: of a state with no shape, whose digits they overwrite; of a gathered decimal;
 * and of records. */
void wf_wire_add(wf_wire *wire, wf_state *state, bool is_on_gpu);
void wf_wire_add_decimal(wf_wire *wire, wf_decimal *decimal, const wf_state *outline);
void wf_wire_add_records(wf_wire *wire, const wf_state *common, const wf_records *records);

/* Each of `higher` becomes the merge of its counterpart, which has the same operations and outputs,
 * and itself, in that order. It allocates nothing, and a failure leaves `higher` undefined. */
wf_status wf_wire_merge(wf_decoder lower, wf_wire *higher);

/* Reads a label, and gives `state` its operations and flags. The records come next. */
wf_wire_label wf_wire_open(wf_decoder *in, wf_state *state);
/* Replaces the records with those that come next, unless memory runs out. */
wf_status wf_wire_take_records(wf_decoder *in, uint32_t operations, wf_records *records);

#endif
