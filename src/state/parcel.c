#include "state/parcel.h"

#include <string.h>

#include "core/integers.h"
#include "core/status.h"

/* The place for `size` more bytes that leave the last `spared` alone, or NULL. */
static uint8_t *extend(wf_parcels *parcels, uint64_t size, uint64_t spared) {
    parcels->size += size;
    parcels->needed = wf_larger(parcels->needed, parcels->size + spared);
    return parcels->needed <= parcels->capacity ? parcels->bytes + parcels->size - size : NULL;
}

static void append(wf_parcels *parcels, const void *bytes, uint64_t size, uint64_t spared) {
    uint8_t *place = extend(parcels, size, spared);
    if (place) memcpy(place, bytes, size);
}

static wf_parcel_label label_of(const wf_state *state, uint64_t outputs, int flags) {
    if (state->floating) flags |= WF_PARCEL_FLOATING;
    if (state->is_placed && wf_needs_indices(state->operations)) flags |= WF_PARCEL_PLACED;
    return (wf_parcel_label){(uint32_t)outputs, (uint16_t)state->operations, (uint16_t)flags, 0};
}

static void append_record(wf_parcels *parcels, wf_state *state, uint64_t spared) {
    uint8_t record[WF_RECORD_ROOM];
    append(parcels, record, wf_record_write(state, record), spared);
}

static void append_decimal(wf_parcels *parcels, wf_decimal *decimal, const wf_state *outline,
                           uint64_t spared) {
    wf_parcel_label label = label_of(outline, 1, WF_PARCEL_DECIMAL);
    label.scale = wf_decimal_scale(decimal, outline->operations);
    append(parcels, &label, sizeof label, spared);
    uint8_t record[WF_DECIMAL_RECORD_ROOM];
    append(parcels, record, wf_decimal_record_write(decimal, outline, label.scale, record), spared);
}

void wf_parcels_add(wf_parcels *parcels, wf_state *state, bool is_on_gpu) {
    const wf_parcel_label label = label_of(state, 1, is_on_gpu ? WF_PARCEL_ON_GPU : 0);
    append(parcels, &label, sizeof label, 0);
    append_record(parcels, state, 0);
}

void wf_parcels_add_decimal(wf_parcels *parcels, wf_decimal *decimal, const wf_state *outline) {
    append_decimal(parcels, decimal, outline, 0);
}

void wf_parcels_add_records(wf_parcels *parcels, const wf_state *common,
                            const wf_records *records) {
    const wf_parcel_label label = label_of(common, records->shape.outputs, 0);
    append(parcels, &label, sizeof label, 0);
    uint8_t *place = extend(parcels, wf_records_size(records, common->operations), 0);
    if (place) wf_records_copy(records, common->operations, place);
}

static wf_parcel_label read_label(wf_cursor *in) {
    wf_parcel_label label;
    memcpy(&label, in->next, sizeof label);
    in->next += sizeof label;
    return label;
}

static void apply_label(wf_parcel_label label, wf_state *state) {
    state->operations = label.operations;
    state->floating = (label.flags & WF_PARCEL_FLOATING) != 0;
    state->is_placed = label.flags & WF_PARCEL_PLACED;
}

wf_parcel_label wf_parcel_open(wf_cursor *in, wf_state *state) {
    const wf_parcel_label label = read_label(in);
    apply_label(label, state);
    return label;
}

wf_status wf_parcel_take_records(wf_cursor *in, uint32_t operations, wf_records *records) {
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

/* The higher parcels are read from the end of their own buffer, and written to its start. */
typedef struct side {
    wf_cursor in;
    wf_parcel_label label;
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

static wf_status merge_record(side *lower, side *higher, wf_parcels *merged) {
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
static wf_status merge_decimals(side *lower, side *higher, wf_parcels *merged) {
    if ((lower->label.flags | higher->label.flags) & WF_PARCEL_ON_GPU)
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

static wf_status merge_parcel(side *lower, side *higher, wf_parcels *merged) {
    wf_parcel_label label = lower->label = read_label(&lower->in);
    higher->label = read_label(&higher->in);
    label.flags |= higher->label.flags;
    if (label.flags & WF_PARCEL_DECIMAL) return merge_decimals(lower, higher, merged);
    append(merged, &label, sizeof label, unread(higher));
    wf_status status = WF_OK;
    for (uint32_t output = 0; output < label.outputs && !status; output++)
        status = merge_record(lower, higher, merged);
    return status;
}

wf_status wf_parcels_merge(wf_cursor lower, wf_parcels *higher) {
    uint8_t *end = higher->bytes + higher->capacity;
    side first = {.in = lower};
    side second = {.in = {memmove(end - higher->size, higher->bytes, higher->size), end, NULL}};
    higher->size = 0;
    wf_status status = WF_OK;
    while (unread(&first) && !status) status = merge_parcel(&first, &second, higher);
    return status;
}
