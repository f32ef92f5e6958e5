/* Writing a state in its one canonical form. */
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "core/status.h"
#include "state/saved.h"

static uint32_t byte_remainders[256];

static void divide_bytes(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? UINT32_C(0xedb88320) : 0);
        byte_remainders[byte] = remainder;
    }
}

uint32_t wf_crc32(const uint8_t *bytes, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, divide_bytes);
    uint32_t remainder = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        remainder = remainder >> 8 ^ byte_remainders[(remainder ^ bytes[i]) & 0xff];
    return ~remainder;
}

static uint8_t *put(uint8_t *next, uint64_t value, int size) {
    wf_store_field(next, value, size);
    return next + size;
}

static size_t header_size(const wf_shape *shape) {
    return WF_SAVED_HEADER_BYTES + 8 * (size_t)shape->rank;
}

size_t wf_saved_header(const wf_state *state, const wf_shape *shape, int scale, uint64_t total,
                       uint8_t bytes[WF_MAX_HEADER_BYTES]) {
    const bool is_placed = state->is_placed && wf_needs_indices(state->operations);
    uint8_t *next =
        put(bytes, wf_fetch_field((const uint8_t *)WF_SAVED_MAGIC, WF_SAVED_MAGIC_BYTES),
            WF_SAVED_MAGIC_BYTES);
    next = put(next, WF_SAVED_VERSION, 4);
    next = put(next, total, 8);
    next = put(next, state->operations, 4);
    next = put(next, (uint32_t)scale, 4);
    next =
        put(next, (state->floating ? WF_SAVED_FLOATING : 0) | (is_placed ? WF_SAVED_PLACED : 0), 1);
    next = put(next, shape->rank, 1);
    for (uint32_t d = 0; d < shape->rank; d++) next = put(next, shape->extent[d], 8);
    return header_size(shape);
}

/* `only` is the record of a state with no shape. */
static wf_status save(const wf_state *state, int scale, const wf_records *records,
                      const uint8_t *only, uint64_t body, void *bytes, uint64_t capacity,
                      uint64_t *size) {
    if (!size) return wf_fail(WF_ERROR_ARGUMENT, "the place for the size is NULL");
    const wf_shape *shape = &records->shape;
    uint8_t header[WF_MAX_HEADER_BYTES];
    const uint64_t checked = header_size(shape) + body, total = checked + WF_SAVED_CHECKSUM_BYTES;
    if (bytes && capacity < total)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the saved state needs %" PRIu64 " bytes, but there is room for %" PRIu64,
                       total, capacity);
    *size = total;
    if (!bytes) return WF_OK;
    uint8_t *start = memcpy(bytes, header, wf_saved_header(state, shape, scale, total, header));
    if (shape->rank)
        wf_records_copy(records, state->operations, start + header_size(shape));
    else
        memcpy(start + header_size(shape), only, body);
    put(start + checked, wf_crc32(start, checked), WF_SAVED_CHECKSUM_BYTES);
    return WF_OK;
}

wf_status wf_state_save(const wf_state *state, const wf_records *records, void *bytes,
                        uint64_t capacity, uint64_t *size) {
    wf_state scratch = *state;
    uint8_t only[WF_MAX_RECORD_BYTES];
    const uint64_t body = records->shape.rank ? wf_records_size(records, state->operations)
                                              : wf_record_write(&scratch, only);
    return save(state, 0, records, only, body, bytes, capacity, size);
}

wf_status wf_decimal_save(wf_decimal *decimal, const wf_state *outline, void *bytes,
                          uint64_t capacity, uint64_t *size) {
    uint8_t only[WF_MAX_DECIMAL_RECORD_BYTES];
    const int scale = wf_decimal_scale(decimal, outline->operations);
    const uint64_t body = wf_decimal_record_write(decimal, outline, scale, only);
    return save(outline, scale, &(wf_records){0}, only, body, bytes, capacity, size);
}
