/* Reading a saved state. Only the very bytes that saving would give are accepted. */
#include <inttypes.h>
#include <string.h>

#include "core/status.h"
#include "state/possible.h"
#include "state/saved.h"

static const char not_canonical[] = "bytes that are not canonical";

static wf_status refuse_damaged(const char *flaw) {
    return wf_fail(WF_ERROR_FORMAT, "the saved state is damaged: it has %s", flaw);
}

static wf_status refuse_newer(const char *what) {
    return wf_fail(WF_ERROR_FORMAT, "the saved state is from a newer release: it has %s", what);
}

/* The magic, the size and the checksum, and only then the version, which they vouch for. */
static wf_status check_frame(const uint8_t *bytes, uint64_t size) {
    const size_t compared = size < WF_SAVED_MAGIC_BYTES ? size : WF_SAVED_MAGIC_BYTES;
    if (size && memcmp(bytes, WF_SAVED_MAGIC, compared) != 0)
        return wf_fail(WF_ERROR_FORMAT, "not a saved warpfold state");
    if (size < WF_SAVED_FRAME_BYTES + WF_SAVED_CHECKSUM_BYTES)
        return wf_fail(WF_ERROR_FORMAT, "the saved state is cut short: it has %" PRIu64 " bytes",
                       size);
    const uint64_t stated = wf_fetch_field(bytes + WF_SAVED_SIZE_OFFSET, 8);
    if (size < stated)
        return wf_fail(WF_ERROR_FORMAT,
                       "the saved state is cut short: it has %" PRIu64 " of its %" PRIu64 " bytes",
                       size, stated);
    if (stated < WF_SAVED_FRAME_BYTES + WF_SAVED_CHECKSUM_BYTES)
        return refuse_damaged("an impossible size");
    const uint64_t checked = stated - WF_SAVED_CHECKSUM_BYTES;
    if (wf_crc32(bytes, checked) != wf_fetch_field(bytes + checked, WF_SAVED_CHECKSUM_BYTES))
        return refuse_damaged("the wrong checksum");
    if (size > stated)
        return wf_fail(WF_ERROR_FORMAT,
                       "the saved state has trailing bytes: %" PRIu64 " after its %" PRIu64,
                       size - stated, stated);
    const uint64_t version = wf_fetch_field(bytes + WF_SAVED_MAGIC_BYTES, 4);
    if (version <= WF_SAVED_VERSION) return version ? WF_OK : refuse_damaged("version 0");
    return wf_fail(WF_ERROR_FORMAT,
                   "the saved state is from a newer release: it has format version %" PRIu64
                   ", and this release reads version %d",
                   version, WF_SAVED_VERSION);
}

static wf_status get_header(wf_decoder *in, wf_state *state, wf_shape *shape, int *scale) {
    const uint32_t operations = (uint32_t)wf_decoder_field(in, 4);
    *scale = (int32_t)wf_decoder_field(in, 4);
    const uint64_t flags = wf_decoder_field(in, 1), rank = wf_decoder_field(in, 1);
    if (in->flaw) return refuse_damaged(in->flaw);
    if (operations >> (WF_ARGMAX + 1)) return refuse_newer("an unknown operation");
    if (flags & ~(uint64_t)(WF_SAVED_FLOATING | WF_SAVED_PLACED))
        return refuse_newer("an unknown flag");
    if (*scale > 0 || *scale < WF_ELEMENT_LOW_FIVE)
        return refuse_newer("a scale outside -450 to 0");
    if (*scale && rank) return refuse_newer("a decimal scale with an output shape");
    if (rank > WF_MAX_RANK) return refuse_newer("a rank above 8");
    if (wf_state_start(state, operations)) return refuse_damaged("an impossible set of operations");
    state->floating = (flags & WF_SAVED_FLOATING) != 0;
    state->is_placed = flags & WF_SAVED_PLACED;
    *shape = (wf_shape){.rank = (uint32_t)rank};
    for (uint32_t d = 0; d < rank; d++) shape->extent[d] = wf_decoder_field(in, 8);
    if (in->flaw) return refuse_damaged(in->flaw);
    /* So the memory that loading takes is bounded by the bytes that are really there. */
    const uint64_t most = (uint64_t)(in->end - in->next) / wf_empty_record_size(state->operations);
    if (rank && (!wf_shape_count(shape) || shape->outputs > most))
        return refuse_damaged("too few bytes for its shape");
    return WF_OK;
}

static wf_status check_canonical(const uint8_t *start, const wf_decoder *in,
                                 const uint8_t *canonical, size_t size) {
    if (size == (size_t)(in->next - start) && memcmp(canonical, start, size) == 0) return WF_OK;
    return refuse_damaged(not_canonical);
}

/* `state` comes with its operations and flags. */
static wf_status get_record(wf_decoder *in, wf_state *state) {
    const uint8_t *start = in->next;
    wf_record_read(in, state);
    const char *flaw = in->flaw ? in->flaw : wf_state_flaw(state);
    if (flaw) return refuse_damaged(flaw);
    wf_state scratch = *state;
    uint8_t canonical[WF_MAX_RECORD_BYTES];
    return check_canonical(start, in, canonical, wf_record_write(&scratch, canonical));
}

static wf_status get_decimal_record(wf_decoder *in, int scale, wf_state *state,
                                    wf_packed_decimal **packed) {
    const uint8_t *start = in->next;
    wf_decimal decimal;
    wf_decimal_record_read(in, scale, &decimal, state);
    wf_state outline = *state;
    wf_decimal_gather(&decimal, &outline);
    const char *flaw = in->flaw ? in->flaw : wf_decimal_flaw(&decimal, &outline);
    if (flaw) return refuse_damaged(flaw);
    if (scale != wf_decimal_scale(&decimal, state->operations) || in->next != in->end)
        return refuse_damaged(not_canonical);
    uint8_t canonical[WF_MAX_DECIMAL_RECORD_BYTES];
    wf_status status = check_canonical(
        start, in, canonical, wf_decimal_record_write(&decimal, &outline, scale, canonical));
    if (!status) status = wf_decimal_reserve(packed, &decimal);
    if (!status) wf_decimal_pack(*packed, &decimal);
    return status;
}

/* A state with no shape goes into its aggregate if that can hold it. */
static wf_status get_only_record(wf_decoder *in, int scale, wf_state *state,
                                 wf_packed_decimal **decimal) {
    wf_decoder attempt = *in;
    wf_state binary = *state;
    wf_hold_message();
    const bool is_binary = !scale && get_record(&attempt, &binary) == WF_OK;
    wf_release_message();
    if (!is_binary) return get_decimal_record(in, scale, state, decimal);
    *in = attempt;
    *state = binary;
    return WF_OK;
}

static wf_status get_records(wf_decoder *in, wf_state state, wf_records *records) {
    for (uint64_t output = 0; output < records->shape.outputs; output++) {
        const uint8_t *start = in->next;
        const wf_status status = get_record(in, &state);
        if (status) return wf_fail(status, "%s, in output %" PRIu64, wf_last_error(), output);
        if (!wf_records_put_bytes(records, output, start, (size_t)(in->next - start)))
            return wf_records_fail_for_memory(records);
    }
    return WF_OK;
}

wf_status wf_state_load(wf_state *state, wf_records *records, wf_packed_decimal **decimal,
                        const void *bytes, uint64_t size) {
    if (!bytes && size) return wf_fail(WF_ERROR_ARGUMENT, "the pointer to the saved state is NULL");
    const uint8_t *start = bytes;
    wf_status status = check_frame(start, size);
    if (status) return status;
    wf_decoder in = {start + WF_SAVED_FRAME_BYTES, start + size - WF_SAVED_CHECKSUM_BYTES, NULL};
    wf_state read;
    wf_shape shape;
    int scale;
    status = get_header(&in, &read, &shape, &scale);
    if (status) return status;
    uint8_t header[WF_MAX_HEADER_BYTES];
    if (memcmp(header, start, wf_saved_header(&read, &shape, scale, size, header)) != 0)
        return refuse_damaged(not_canonical);
    wf_records none = {.shape = shape}, all = {0};
    *decimal = NULL;
    status =
        shape.rank ? wf_records_start(&none, &all) : get_only_record(&in, scale, &read, decimal);
    if (!status) status = get_records(&in, read, &all);
    if (!status && in.next != in.end) status = refuse_damaged(not_canonical);
    if (status) {
        wf_records_free(&all);
        return status;
    }
    wf_aggregate_carry(&read.aggregate);
    *state = read;
    *records = all;
    return WF_OK;
}
