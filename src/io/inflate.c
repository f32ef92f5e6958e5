#include "io/inflate.h"

#include <stdlib.h>
#include <zlib.h>

#include "core/integers.h"
#include "io/crc.h"

enum {
    FIRST_INPUT_BYTES = 1 << 10, /* often only the head is wanted */
    MOST_INPUT_BYTES = 64 << 10,
    MOST_OUTPUT_BYTES = 256 << 10, /* so that the checksum finds them in the cache */
    RAW_WINDOW = -MAX_WBITS,
    GZIP_WINDOW = MAX_WBITS + 16,
    GZIP_FIRST_BYTE = 0x1f,
};

struct wf_inflater {
    wf_source input;
    z_stream stream;
    bool is_gzip, finished;
    uint64_t size, promised_size; /* these four are for a zip member: zlib checks gzip itself */
    uint32_t crc, promised_crc;
    size_t step;
    unsigned char buffer[];
};

static const char *name_of(const wf_inflater *inflater) {
    return inflater->is_gzip ? "gzip data" : "compressed data";
}

/* Leaves no input only at the end. */
static bool refill(wf_inflater *inflater, wf_error *error) {
    z_stream *stream = &inflater->stream;
    if (stream->avail_in > 0) return true;
    size_t got;
    if (!wf_source_read(&inflater->input, inflater->buffer, inflater->step, &got, error))
        return false;
    inflater->step = wf_smaller(2 * inflater->step, MOST_INPUT_BYTES);
    stream->next_in = inflater->buffer;
    stream->avail_in = (uInt)got;
    return true;
}

/* Another member may follow, or zeros, with which tapes and some servers pad. */
static bool end_gzip_member(wf_inflater *inflater, wf_error *error) {
    z_stream *stream = &inflater->stream;
    for (;; stream->next_in++, stream->avail_in--) {
        if (!refill(inflater, error)) return false;
        inflater->finished = stream->avail_in == 0;
        if (inflater->finished) return true;
        if (*stream->next_in != 0) break;
    }
    return (*stream->next_in == GZIP_FIRST_BYTE && inflateReset(stream) == Z_OK) ||
           wf_refuse(error, "the file has trailing bytes after its gzip data");
}

static bool check_zip_member(wf_inflater *inflater, const void *fresh, size_t bytes, bool at_end,
                             wf_error *error) {
    inflater->size += bytes;
    inflater->crc = wf_crc(inflater->crc, fresh, bytes);
    inflater->finished = at_end;
    if (at_end ? inflater->size != inflater->promised_size
               : inflater->size > inflater->promised_size)
        return wf_refuse(error, "the data is damaged: its size isn't what the zip directory says");
    return !at_end || wf_crc_check(inflater->crc, inflater->promised_crc, error);
}

static bool inflate_some(wf_inflater *inflater, unsigned char *to, size_t room, size_t *got,
                         wf_error *error) {
    z_stream *stream = &inflater->stream;
    if (!refill(inflater, error)) return false;
    stream->next_out = to;
    stream->avail_out = (uInt)wf_smaller(room, MOST_OUTPUT_BYTES);
    const int status = inflate(stream, Z_NO_FLUSH);
    *got = (size_t)(stream->next_out - to);
    if (status == Z_MEM_ERROR) return wf_refuse(error, "out of memory");
    if (status == Z_BUF_ERROR) return wf_refuse(error, "the %s is cut short", name_of(inflater));
    if (status != Z_OK && status != Z_STREAM_END)
        return wf_refuse(error, "the %s is damaged: %s", name_of(inflater),
                         stream->msg ? stream->msg : zError(status));
    if (!inflater->is_gzip)
        return check_zip_member(inflater, to, *got, status == Z_STREAM_END, error);
    return status == Z_OK || end_gzip_member(inflater, error);
}

bool wf_inflater_read(wf_inflater *inflater, void *to, size_t bytes, size_t *got, wf_error *error) {
    bool sound = true;
    for (*got = 0; sound && *got < bytes && !inflater->finished;) {
        size_t step = 0;
        sound = inflate_some(inflater, (unsigned char *)to + *got, bytes - *got, &step, error);
        *got += step;
    }
    /* A change to the file is the better explanation of any damage. */
    if (!sound || inflater->finished) sound &= wf_source_check_unchanged(&inflater->input, error);
    return sound;
}

static bool begin(wf_source *source, bool is_gzip, uint64_t size, uint32_t crc, wf_error *error) {
    wf_inflater *inflater = malloc(sizeof *inflater + MOST_INPUT_BYTES);
    if (!inflater) {
        wf_source_close(source);
        return wf_refuse(error, "out of memory");
    }
    *inflater = (wf_inflater){.input = *source,
                              .is_gzip = is_gzip,
                              .promised_size = size,
                              .promised_crc = crc,
                              .step = FIRST_INPUT_BYTES};
    *source = (wf_source){.descriptor = -1, .interrupt = -1, .inflater = inflater};
    if (inflateInit2(&inflater->stream, is_gzip ? GZIP_WINDOW : RAW_WINDOW) != Z_OK)
        wf_error_set(error, WF_BAD_INPUT, "out of memory");
    else if (wf_source_load_head(source, error))
        return true;
    wf_source_close(source);
    return false;
}

bool wf_inflate_gzip(wf_source *source, wf_error *error) {
    return begin(source, true, 0, 0, error);
}

bool wf_inflate_zip_member(wf_source *source, uint64_t size, uint32_t crc, wf_error *error) {
    return begin(source, false, size, crc, error);
}

const wf_source *wf_inflater_input(const wf_inflater *inflater) {
    return &inflater->input;
}

void wf_inflater_close(wf_inflater *inflater) {
    (void)inflateEnd(&inflater->stream);
    wf_source_close(&inflater->input);
    free(inflater);
}
