/* Saving and loading: a header, the records and a checksum, as docs/state-format.md defines them.
 * Loading accepts only the very bytes that saving would give. */
#include "state/saved.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "os/threads.h"
#include "state/cells.h"

/* ---- The checksum ---------------------------------------------------------------------------- */

/* remainders[n][b] is that of the byte b followed by n zeros, so 8 bytes take one step. */
static uint32_t remainders[8][256];

static void find_remainders(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int zeros = 0; zeros < 8; zeros++) {
            for (int bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? UINT32_C(0xedb88320) : 0);
            remainders[zeros][byte] = remainder;
        }
    }
}

uint32_t wf_crc32(const uint8_t *bytes, size_t size) {
    static wf_once once = WF_ONCE_INIT;
    wf_call_once(&once, find_remainders);
    uint32_t remainder = UINT32_MAX;
    for (; size >= 8; size -= 8, bytes += 8) {
        const uint64_t word = wf_fetch_field(bytes, 8) ^ remainder;
        remainder = 0;
        for (int i = 0; i < 8; i++) remainder ^= remainders[7 - i][word >> 8 * i & 0xff];
    }
    for (; size; size--) remainder = remainder >> 8 ^ remainders[0][(remainder ^ *bytes++) & 0xff];
    return ~remainder;
}

/* ---- Saving ---------------------------------------------------------------------------------- */

static uint8_t *put(uint8_t *next, uint64_t value, int size) {
    wf_store_field(next, value, size);
    return next + size;
}

static size_t header_size(const wf_shape *shape) {
    return WF_SAVED_HEADER_BYTES + 8 * (size_t)shape->rank;
}

uint32_t wf_saved_flags(const wf_state_header *header) {
    const bool is_placed = header->is_placed && (header->fields & WF_FIELD_INDICES);
    return (header->is_floating ? WF_SAVED_FLOATING : 0) | (is_placed ? WF_SAVED_PLACED : 0);
}

/* `total` is the size of the whole saved state. */
static void put_header(const wf_state_header *header, const wf_shape *shape, int scale,
                       uint64_t total, uint8_t *next) {
    next = put(next, wf_fetch_field((const uint8_t *)WF_SAVED_MAGIC, WF_SAVED_MAGIC_BYTES),
               WF_SAVED_MAGIC_BYTES);
    next = put(next, WF_SAVED_VERSION, 4);
    next = put(next, total, 8);
    next = put(next, header->operations, 4);
    next = put(next, (uint32_t)scale, 4);
    next = put(next, wf_saved_flags(header), 1);
    next = put(next, shape->rank, 1);
    for (uint32_t d = 0; d < shape->rank; d++) next = put(next, shape->extent[d], 8);
}

/* Gives the size of a state whose records take `body` bytes, and checks that it fits. */
static wf_status measure(const wf_shape *shape, uint64_t body, const void *bytes, uint64_t capacity,
                         uint64_t *size) {
    if (!size) return wf_fail(WF_ERROR_ARGUMENT, "the place for the size is NULL");
    const uint64_t total = header_size(shape) + body + WF_SAVED_CHECKSUM_BYTES;
    if (bytes && capacity < total)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the saved state needs %" PRIu64 " bytes, but there is room for %" PRIu64,
                       total, capacity);
    *size = total;
    return WF_OK;
}

/* Writes the header and the checksum around records that are in place. */
static void frame(const wf_state_header *header, const wf_shape *shape, int scale, uint8_t *bytes,
                  uint64_t size) {
    const uint64_t checked = size - WF_SAVED_CHECKSUM_BYTES;
    put_header(header, shape, scale, size, bytes);
    put(bytes + checked, wf_crc32(bytes, checked), WF_SAVED_CHECKSUM_BYTES);
}

wf_status wf_state_save(const wf_state *state, void *bytes, uint64_t capacity, uint64_t *size) {
    const wf_shape none = {0};
    const int scale = wf_record_scale(state);
    uint8_t record[WF_MAX_DECIMAL_RECORD_BYTES];
    const size_t body = wf_record_write(state, scale, record);
    const wf_status status = measure(&none, body, bytes, capacity, size);
    if (status || !bytes) return status;
    memcpy((uint8_t *)bytes + header_size(&none), record, body);
    frame(&state->header, &none, scale, bytes, *size);
    return WF_OK;
}

/* Records vary in length, so threads first measure those of each range of outputs, and then write
 * each range in its place. */
typedef struct save_job {
    const wf_shaped *shaped;
    uint64_t
        *offsets; /* of each range, and of the end; while measuring, the size of the one before */
    uint8_t *records; /* NULL while measuring */
} save_job;

static wf_status save_range(void *context, uint64_t first, uint64_t end) {
    const save_job *job = context;
    uint64_t *offset = &job->offsets[first / WF_RANGE_OUTPUTS];
    uint64_t at = job->records ? offset[0] : 0;
    uint8_t record[WF_MAX_RECORD_BYTES];
    wf_state state;
    wf_state_start(&state, job->shaped->header);
    for (uint64_t output = first; output < end; output++) {
        wf_shaped_get(job->shaped, output, &state);
        /* Writing spills a few bytes, which must not leave the range. */
        const bool is_direct = job->records && offset[1] - at >= WF_MAX_RECORD_BYTES;
        const size_t size = wf_record_write(&state, 0, is_direct ? job->records + at : record);
        if (job->records && !is_direct) memcpy(job->records + at, record, size);
        at += size;
    }
    if (!job->records) offset[1] = at;
    return WF_OK;
}

/* Gives the job the offsets of a state that has cells, which keep them. */
static wf_status find_offsets(save_job *job, uint64_t ranges, uint32_t threads) {
    wf_cells *cells = job->shaped->cells;
    job->offsets = atomic_load(&cells->record_offsets);
    if (job->offsets) return WF_OK;
    uint64_t *offsets = calloc(ranges + 1, sizeof *offsets);
    if (!offsets) return wf_shaped_fail_for_memory(job->shaped);
    save_job measuring = {job->shaped, offsets, NULL};
    const wf_status status =
        wf_for_each_range(job->shaped->shape.outputs, threads, save_range, &measuring);
    for (uint64_t i = 0; i < ranges; i++) offsets[i + 1] += offsets[i];
    if (!status && atomic_compare_exchange_strong(&cells->record_offsets, &job->offsets, offsets))
        job->offsets = offsets;
    else
        free(offsets);
    return status;
}

wf_status wf_shaped_save(const wf_shaped *shaped, void *bytes, uint64_t capacity, uint64_t *size,
                         uint32_t threads) {
    const wf_shape *shape = &shaped->shape;
    const uint64_t ranges = wf_divide_up(shape->outputs, WF_RANGE_OUTPUTS);
    save_job job = {.shaped = shaped};
    wf_status status = shaped->cells ? find_offsets(&job, ranges, threads) : WF_OK;
    if (status) return status;
    const uint64_t body =
        job.offsets ? job.offsets[ranges] : shape->outputs * wf_empty_record_size(shaped->header);
    status = measure(shape, body, bytes, capacity, size);
    if (status || !bytes) return status;
    job.records = (uint8_t *)bytes + header_size(shape);
    if (job.offsets)
        status = wf_for_each_range(shape->outputs, threads, save_range, &job);
    else
        memset(job.records, 0, body);
    if (!status) frame(&shaped->header, shape, 0, bytes, *size);
    return status;
}

/* ---- Loading --------------------------------------------------------------------------------- */

static const char not_canonical[] = "bytes that are not canonical";

static wf_status refuse_damaged(const char *error) {
    return wf_fail(WF_ERROR_FORMAT, "the saved state is damaged: it has %s", error);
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

static wf_status get_header(wf_decoder *in, wf_state_header *header, wf_shape *shape, int *scale) {
    const uint32_t operations = (uint32_t)wf_decoder_field(in, 4);
    *scale = (int32_t)wf_decoder_field(in, 4);
    const uint64_t flags = wf_decoder_field(in, 1), rank = wf_decoder_field(in, 1);
    if (in->error) return refuse_damaged(in->error);
    if (operations >> WF_OP_END) return refuse_newer("an unknown operation");
    if (flags & ~(uint64_t)(WF_SAVED_FLOATING | WF_SAVED_PLACED))
        return refuse_newer("an unknown flag");
    if (*scale > 0 || *scale < WF_ELEMENT_LOW_FIVE)
        return refuse_newer("a scale outside -450 to 0");
    if (*scale && rank) return refuse_newer("a decimal scale with an output shape");
    if (rank > WF_MAX_RANK) return refuse_newer("a rank above 8");
    if (wf_header_for(operations, header)) return refuse_damaged("an impossible set of operations");
    header->is_floating = flags & WF_SAVED_FLOATING;
    header->is_placed = flags & WF_SAVED_PLACED;
    *shape = (wf_shape){.rank = (uint32_t)rank};
    for (uint32_t d = 0; d < rank; d++) shape->extent[d] = wf_decoder_field(in, 8);
    if (in->error) return refuse_damaged(in->error);
    /* So the memory that loading takes is bounded by the bytes that are really there. */
    const uint64_t most = (uint64_t)(in->end - in->next) / wf_empty_record_size(*header);
    if (rank && (!wf_shape_count(shape) || shape->outputs > most))
        return refuse_damaged("too few bytes for its shape");
    return WF_OK;
}

/* Reads a record into a state that has been started. Gives what is wrong with it, or NULL. */
static const char *get_record(wf_decoder *in, int scale, wf_state *state) {
    const uint8_t *start = in->next;
    wf_record_read(in, scale, state);
    const char *error = in->error ? in->error : wf_state_validate(state);
    if (error) return error;
    if (scale != wf_record_scale(state)) return not_canonical;
    uint8_t canonical[WF_MAX_DECIMAL_RECORD_BYTES];
    const size_t size = wf_record_write(state, scale, canonical);
    const bool is_same = size == (size_t)(in->next - start) && memcmp(canonical, start, size) == 0;
    return is_same ? NULL : not_canonical;
}

/* A state with no shape is decimal only if arrays could not have given it. */
static wf_status get_state(wf_decoder in, int scale, wf_state_header header, wf_state *state) {
    wf_decoder attempt = in;
    wf_state read;
    wf_state_start(&read, header);
    const char *error = NULL;
    if (scale || get_record(&attempt, 0, &read)) {
        attempt = in;
        read.header.is_decimal = true;
        error = get_record(&attempt, scale, &read);
    }
    if (!error && attempt.next != attempt.end) error = not_canonical;
    if (error) return refuse_damaged(error);
    wf_state_copy(state, &read);
    return WF_OK;
}

static wf_status get_outputs(wf_decoder in, wf_shaped *shaped) {
    wf_cells *staged;
    wf_state state;
    wf_state_start(&state, shaped->header);
    wf_status status = wf_shaped_stage(shaped, shaped->shape.outputs, &staged);
    for (uint64_t output = 0; output < shaped->shape.outputs && !status; output++) {
        const char *error = get_record(&in, 0, &state);
        if (error) {
            status = refuse_damaged(error);
            wf_set_message("%s, in output %" PRIu64, wf_last_error(), output);
        } else {
            status = wf_shaped_put(shaped, staged, output, &state);
        }
    }
    if (!status && in.next != in.end) status = refuse_damaged(not_canonical);
    return wf_shaped_replace(shaped, shaped->header, staged, status);
}

wf_status wf_state_load(const void *bytes, uint64_t size, wf_state *state, wf_shaped *shaped) {
    if (!bytes && size) return wf_fail(WF_ERROR_ARGUMENT, "the pointer to the saved state is NULL");
    const uint8_t *start = bytes;
    wf_status status = check_frame(start, size);
    if (status) return status;
    wf_decoder in = {start + WF_SAVED_FRAME_BYTES, start + size - WF_SAVED_CHECKSUM_BYTES, NULL};
    wf_state_header header;
    wf_shape shape;
    int scale;
    status = get_header(&in, &header, &shape, &scale);
    if (status) return status;
    uint8_t canonical[WF_MAX_HEADER_BYTES];
    put_header(&header, &shape, scale, size, canonical);
    if (memcmp(canonical, start, header_size(&shape)) != 0) return refuse_damaged(not_canonical);
    wf_shaped outputs = wf_shaped_empty(header, shape);
    status = shape.rank ? get_outputs(in, &outputs) : get_state(in, scale, header, state);
    if (status) return status;
    if (shape.rank) wf_state_start(state, header);
    *shaped = outputs;
    return WF_OK;
}
