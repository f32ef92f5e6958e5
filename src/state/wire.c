#include "state/wire.h"

#include <string.h>

#include "core/integers.h"
#include "core/status.h"

/* The place for `size` more bytes that leave the last `spared` alone, or NULL. */
static uint8_t *extend(wf_wire *wire, uint64_t size, uint64_t spared) {
    wire->size += size;
    wire->needed = wf_larger(wire->needed, wire->size + spared);
    return wire->needed <= wire->capacity ? wire->bytes + wire->size - size : NULL;
}

static void append(wf_wire *wire, const void *bytes, uint64_t size, uint64_t spared) {
    uint8_t *place = extend(wire, size, spared);
    if (place) memcpy(place, bytes, size);
}

static wf_wire_label label_of(const wf_state *state, uint64_t outputs, int flags) {
    if (state->floating) flags |= WF_WIRE_FLOATING;
    if (state->is_placed && wf_needs_indices(state->operations)) flags |= WF_WIRE_PLACED;
    return (wf_wire_label){(uint32_t)outputs, state->operations, (uint32_t)flags, 0};
}

static void append_record(wf_wire *wire, wf_state *state, uint64_t spared) {
    uint8_t record[WF_MAX_RECORD_BYTES];
    append(wire, record, wf_record_write(state, record), spared);
}

static void append_decimal(wf_wire *wire, wf_decimal *decimal, const wf_state *outline,
                           uint64_t spared) {
    wf_wire_label label = label_of(outline, 1, WF_WIRE_DECIMAL);
    label.scale = wf_decimal_scale(decimal, outline->operations);
    append(wire, &label, sizeof label, spared);
    uint8_t record[WF_MAX_DECIMAL_RECORD_BYTES];
    append(wire, record, wf_decimal_record_write(decimal, outline, label.scale, record), spared);
}

void wf_wire_add(wf_wire *wire, wf_state *state, bool is_on_gpu) {
    const wf_wire_label label = label_of(state, 1, is_on_gpu ? WF_WIRE_ON_GPU : 0);
    append(wire, &label, sizeof label, 0);
    append_record(wire, state, 0);
}

void wf_wire_add_decimal(wf_wire *wire, wf_decimal *decimal, const wf_state *outline) {
    append_decimal(wire, decimal, outline, 0);
}

void wf_wire_add_records(wf_wire *wire, const wf_state *common, const wf_records *records) {
    const wf_wire_label label = label_of(common, records->shape.outputs, 0);
    append(wire, &label, sizeof label, 0);
    uint8_t *place = extend(wire, wf_records_size(records, common->operations), 0);
    if (place) wf_records_copy(records, common->operations, place);
}

static wf_wire_label read_label(wf_decoder *in) {
    wf_wire_label label;
    memcpy(&label, in->next, sizeof label);
    in->next += sizeof label;
    return label;
}

static void apply_label(wf_wire_label label, wf_state *state) {
    state->operations = label.operations;
    state->floating = (label.flags & WF_WIRE_FLOATING) != 0;
    state->is_placed = label.flags & WF_WIRE_PLACED;
}

wf_wire_label wf_wire_open(wf_decoder *in, wf_state *state) {
    const wf_wire_label label = read_label(in);
    apply_label(label, state);
    return label;
}

wf_status wf_wire_take_records(wf_decoder *in, uint32_t operations, wf_records *records) {
    wf_records changed;
    wf_state state;
    state.operations = operations;
    records->is_reused = true;
    wf_status status = wf_records_start(records, &changed);
    for (uint64_t output = 0; output < records->shape.outputs && !status; output++) {
        const uint8_t *start = in->next;
        wf_record_read(in, &state);
        if (!wf_records_put_bytes(&changed, output, start, (size_t)(in->next - start)))
            status = wf_records_fail_for_memory(records);
    }
    return wf_records_commit(records, &changed, status);
}

/* ---- Merging --------------------------------------------------------------------------------- */

/* The higher wire are read from the end of their own buffer, and written to its start. */
typedef struct side {
    wf_decoder in;
    wf_wire_label label;
} side;

static uint64_t unread(const side *from) {
    return (uint64_t)(from->in.end - from->in.next);
}

static wf_status check_placements(const wf_state *lower, const wf_state *higher) {
    /* Such indices would depend on the order in which the processes are paired. */
    if (lower->is_placed == higher->is_placed || !(lower->is_placed ? higher : lower)->positions)
        return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "some ranks placed their elements and others did not");
}

static wf_status merge_record(side *lower, side *higher, wf_wire *merged) {
    wf_state first, second;
    apply_label(lower->label, &first);
    apply_label(higher->label, &second);
    wf_record_read(&lower->in, &first);
    wf_record_read(&higher->in, &second);
    wf_status status = check_placements(&first, &second);
    if (!status) status = wf_state_join(&first, &second, second.is_placed, true);
    if (!status) append_record(merged, &first, unread(higher));
    return status;
}

/* Any record reads as that of a decimal. */
static wf_status merge_decimals(side *lower, side *higher, wf_wire *merged) {
    if ((lower->label.flags | higher->label.flags) & WF_WIRE_ON_GPU)
        return wf_fail_for_decimal_on_gpu();
    wf_state first = {0}, second = {0};
    wf_decimal ours, theirs;
    apply_label(lower->label, &first);
    apply_label(higher->label, &second);
    wf_decimal_record_read(&lower->in, lower->label.scale, &ours, &first);
    wf_decimal_record_read(&higher->in, higher->label.scale, &theirs, &second);
    wf_decimal_merge(&ours, &theirs, wf_parts_for(first.operations),
                     second.is_placed ? 0 : first.positions);
    wf_status status = check_placements(&first, &second);
    if (!status) status = wf_state_join(&first, &second, second.is_placed, false);
    if (status) return status;
    wf_decimal_gather(&ours, &first);
    append_decimal(merged, &ours, &first, unread(higher));
    return WF_OK;
}

static wf_status merge_parcel(side *lower, side *higher, wf_wire *merged) {
    wf_wire_label label = lower->label = read_label(&lower->in);
    higher->label = read_label(&higher->in);
    label.flags |= higher->label.flags;
    if (label.flags & WF_WIRE_DECIMAL) return merge_decimals(lower, higher, merged);
    append(merged, &label, sizeof label, unread(higher));
    wf_status status = WF_OK;
    for (uint32_t output = 0; output < label.outputs && !status; output++)
        status = merge_record(lower, higher, merged);
    return status;
}

wf_status wf_wire_merge(wf_decoder lower, wf_wire *higher) {
    uint8_t *end = higher->bytes + higher->capacity;
    side first = {.in = lower};
    side second = {.in = {memmove(end - higher->size, higher->bytes, higher->size), end, NULL}};
    higher->size = 0;
    wf_status status = WF_OK;
    while (unread(&first) && !status) status = merge_parcel(&first, &second, higher);
    return status;
}
