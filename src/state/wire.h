/* The wire format: states as they travel between the processes of one job. Each is a label, and
 * then a record for each output. All the processes run this release, so unlike a saved state this
 * has no version, and is not validated. */
#ifndef WF_STATE_WIRE_H
#define WF_STATE_WIRE_H

#include "state/saved.h"

/* A buffer of states, end to end. Once `needed` is above the capacity, only it means anything. */
typedef struct wf_wire {
    uint8_t *bytes;
    uint64_t capacity, size;
    uint64_t needed; /* the capacity with which all that was asked so far would have fitted */
} wf_wire;

typedef struct wf_wire_label {
    uint32_t outputs; /* a buffer stays below 4 GiB, and a record has at least a byte */
    uint32_t operations, fields;
    uint16_t flags; /* WF_SAVED_FLOATING, WF_SAVED_PLACED and those below */
    int16_t scale;  /* of decimals */
} wf_wire_label;

enum {
    WF_WIRE_DECIMAL = 4,
    WF_WIRE_ON_GPU = 8 /* its owner can't take decimals back */
};

/* The most that a state of arrays, with no shape, takes. */
enum { WF_MAX_WIRE_BYTES = sizeof(wf_wire_label) + WF_MAX_RECORD_BYTES };

/* These append a state. */
void wf_wire_add(wf_wire *wire, const wf_state *state, bool is_on_gpu);
void wf_wire_add_shaped(wf_wire *wire, const wf_shaped *shaped);

/* These read the next one. The second replaces a state that has its operations and its outputs,
 * unless memory runs out. */
void wf_wire_take(wf_decoder *in, wf_state *state);
wf_status wf_wire_take_shaped(wf_decoder *in, wf_shaped *shaped);

/* Each state of `higher` becomes the merge of its counterpart in `lower`, which has the same
 * operations and outputs, and itself, in that order. It allocates nothing, and a failure leaves
 * `higher` undefined. */
wf_status wf_wire_merge(wf_decoder lower, wf_wire *higher);

#endif
