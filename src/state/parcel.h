/* States as they travel between the processes of one job: a label, then each output's record. All
 * of them run this release, so unlike a saved state a parcel has no version and is not checked. */
#ifndef WF_STATE_PARCEL_H
#define WF_STATE_PARCEL_H

#include "state/records.h"

/* Parcels end to end. Once `needed` is above the capacity, only it means anything. */
typedef struct wf_parcels {
    uint8_t *bytes;
    uint64_t capacity, size;
    uint64_t needed; /* the capacity with which all that was asked so far would have fitted */
} wf_parcels;

typedef struct wf_parcel_label {
    uint32_t outputs; /* parcels stay below 4 GiB, and a record has at least a byte */
    uint16_t operations, flags;
    int32_t scale; /* of decimals */
} wf_parcel_label;

enum {
    WF_PARCEL_FLOATING = 1,
    WF_PARCEL_PLACED = 2,
    WF_PARCEL_DECIMAL = 4,
    WF_PARCEL_ON_GPU = 8 /* its owner can't take decimals back */
};

/* Append a parcel: of a state with no shape, whose digits they overwrite; of a gathered decimal;
 * and of records. */
void wf_parcels_add(wf_parcels *parcels, wf_state *state, bool is_on_gpu);
void wf_parcels_add_decimal(wf_parcels *parcels, wf_decimal *decimal, const wf_state *outline);
void wf_parcels_add_records(wf_parcels *parcels, const wf_state *common, const wf_records *records);

/* Each of `higher` becomes the merge of its counterpart, which has the same operations and outputs,
 * and itself, in that order. It allocates nothing, and a failure leaves `higher` undefined. */
wf_status wf_parcels_merge(wf_cursor lower, wf_parcels *higher);

/* Reads a label, and gives `state` its operations and flags. The records come next. */
wf_parcel_label wf_parcel_open(wf_cursor *in, wf_state *state);
/* Replaces the records with those that come next, unless memory runs out. */
wf_status wf_parcel_take_records(wf_cursor *in, uint32_t operations, wf_records *records);

#endif
