/* Writing states for other processes, reading theirs, and merging two buffers of them in place. */
#include "state/wire.h"

#include "core/integers.h"
#include "core/status.h"

/* ---- Writing --------------------------------------------------------------------------------- */

/* The place for `size` more bytes that leave the buffer's last `spared` alone, or NULL. */
static uint8_t *extend(wf_wire *wire, uint64_t size, uint64_t spared) {
    wire->size += size;
    wire->needed = wf_larger(wire->needed, wire->size + spared);
    return wire->needed <= wire->capacity ? wire->bytes + wire->size - size : NULL;
}

static void append(wf_wire *wire, const void *bytes, uint64_t size, uint64_t spared) {
    uint8_t *place = extend(wire, size, spared);
    if (place) memcpy(place, bytes, size);
}

static wf_wire_label label_of(const wf_state_header *header, uint64_t outputs) {
    const uint32_t flags = wf_saved_flags(header) | (header->is_decimal ? WF_WIRE_DECIMAL : 0);
    return (wf_wire_label){(uint32_t)outputs, header->operations, header->fields, (uint16_t)flags,
                           0};
}

static void append_record(wf_wire *wire, const wf_state *state, int scale, uint64_t spared) {
    uint8_t record[WF_MAX_DECIMAL_RECORD_BYTES];
    append(wire, record, wf_record_write(state, scale, record), spared);
}

static void append_state(wf_wire *wire, wf_wire_label label, const wf_state *state,
                         uint64_t spared) {
    label.scale = (int16_t)wf_record_scale(state);
    append(wire, &label, sizeof label, spared);
    append_record(wire, state, label.scale, spared);
}

void wf_wire_add(wf_wire *wire, const wf_state *state, bool is_on_gpu) {
    wf_wire_label label = label_of(&state->header, 1);
    if (is_on_gpu) label.flags |= WF_WIRE_ON_GPU;
    append_state(wire, label, state, 0);
}

void wf_wire_add_shaped(wf_wire *wire, const wf_shaped *shaped) {
    const wf_wire_label label = label_of(&shaped->header, shaped->shape.outputs);
    append(wire, &label, sizeof label, 0);
    if (!shaped->cells) {
        /* It may have far too many outputs to walk through, and then it won't fit. */
        const uint64_t size = shaped->shape.outputs * wf_empty_record_size(shaped->header);
        uint8_t *place = extend(wire, size, 0);
        if (place) memset(place, 0, size);
        return;
    }
    wf_state state;
    wf_state_start(&state, shaped->header);
    for (uint64_t output = 0; output < shaped->shape.outputs; output++) {
        wf_shaped_get(shaped, output, &state);
        append_record(wire, &state, 0, 0);
    }
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* Reads a label, and starts a state for the records that follow it. */
static wf_wire_label take_label(wf_decoder *in, wf_state *state) {
    wf_wire_label label;
    memcpy(&label, in->next, sizeof label);
    in->next += sizeof label;
    wf_state_start(state, (wf_state_header){.operations = label.operations,
                                            .fields = label.fields,
                                            .is_floating = label.flags & WF_SAVED_FLOATING,
                                            .is_placed = label.flags & WF_SAVED_PLACED,
                                            .is_decimal = label.flags & WF_WIRE_DECIMAL});
    return label;
}

void wf_wire_take(wf_decoder *in, wf_state *state) {
    const wf_wire_label label = take_label(in, state);
    wf_record_read(in, label.scale, state);
}

wf_status wf_wire_take_shaped(wf_decoder *in, wf_shaped *shaped) {
    wf_state state;
    wf_cells *staged;
    take_label(in, &state);
    shaped->is_reused = true;
    wf_status status = wf_shaped_stage(shaped, shaped->shape.outputs, &staged);
    for (uint64_t output = 0; output < shaped->shape.outputs && !status; output++) {
        wf_record_read(in, 0, &state);
        status = wf_shaped_put(shaped, staged, output, &state);
    }
    return wf_shaped_replace(shaped, state.header, staged, status);
}

/* ---- Merging --------------------------------------------------------------------------------- */

static uint64_t unread(const wf_decoder *in) {
    return (uint64_t)(in->end - in->next);
}

static wf_status check_placements(const wf_state *lower, const wf_state *higher) {
    /* Such indices would depend on the order in which the processes are paired. */
    const bool is_placed = lower->header.is_placed;
    if (is_placed == higher->header.is_placed || !(is_placed ? higher : lower)->positions)
        return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "some ranks placed their elements and others did not");
}

static wf_status merge_next(wf_decoder *lower, wf_decoder *higher, wf_wire *merged) {
    wf_state first, second;
    const wf_wire_label first_label = take_label(lower, &first);
    const wf_wire_label second_label = take_label(higher, &second);
    const wf_state_header first_header = first.header;
    wf_wire_label label = first_label;
    label.flags |= second_label.flags;
    /* A decimal state has one output, and its label must wait for the merged scale. */
    const bool is_decimal = label.flags & WF_WIRE_DECIMAL;
    if (is_decimal && (label.flags & WF_WIRE_ON_GPU)) return wf_fail_for_decimal_on_gpu();
    if (!is_decimal) append(merged, &label, sizeof label, unread(higher));
    for (uint32_t output = 0; output < label.outputs; output++) {
        first.header = first_header;
        wf_record_read(lower, first_label.scale, &first);
        wf_record_read(higher, second_label.scale, &second);
        wf_status status = check_placements(&first, &second);
        if (!status) status = wf_state_combine(&first, &second, WF_COMBINE_MERGE);
        if (status) return status;
        if (is_decimal)
            append_state(merged, label, &first, unread(higher));
        else
            append_record(merged, &first, 0, unread(higher));
    }
    return WF_OK;
}

wf_status wf_wire_merge(wf_decoder lower, wf_wire *higher) {
    /* The higher states move to the end of their buffer, and the merged ones go to its start. */
    uint8_t *end = higher->bytes + higher->capacity;
    wf_decoder moved = {memmove(end - higher->size, higher->bytes, higher->size), end, NULL};
    higher->size = 0;
    wf_status status = WF_OK;
    while (unread(&lower) && !status) status = merge_next(&lower, &moved, higher);
    return status;
}
