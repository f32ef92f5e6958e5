#include "io/csv/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "io/csv/csv.h"
#include "io/csv/encoding.h"

enum { STEP_BYTES = 1 << 14 };

static bool read_source(wf_text_stream *stream, char *to, size_t bytes, size_t *got,
                        wf_error *error) {
    if (!wf_source_read(stream->source, to, bytes, got, error)) return false;
    stream->source_ended = *got < bytes;
    return true;
}

bool wf_is_encoding(const char *name) {
    /* To iconv, no name means the locale's encoding, and a slash starts a way to drop characters.
     */
    iconv_t converter = *name && !strchr(name, '/') ? iconv_open("UTF-8", name) : (iconv_t)-1;
    return converter != (iconv_t)-1 && iconv_close(converter) == 0;
}

static size_t unit_bytes_of(const char *encoding) {
    if (strncasecmp(encoding, "UTF", 3) != 0) return 1;
    return strstr(encoding, "16") ? 2 : strstr(encoding, "32") ? 4 : 1;
}

bool wf_text_open(wf_text_stream *stream, wf_source *source, const char *encoding,
                  wf_error *error) {
    static const struct {
        const char *bytes;
        size_t size;
        const char *encoding;
    } marks[] = {{"\xef\xbb\xbf", 3, NULL},
                 {"\xff\xfe\0\0", 4, "UTF-32LE"},
                 {"\0\0\xfe\xff", 4, "UTF-32BE"},
                 {"\xff\xfe", 2, "UTF-16LE"},
                 {"\xfe\xff", 2, "UTF-16BE"}};
    *stream = (wf_text_stream){.source = source};
    char start[4];
    size_t got, used = 0;
    if (!read_source(stream, start, sizeof start, &got, error)) return false;
    for (size_t i = 0; i < sizeof marks / sizeof *marks && !used; i++) {
        if (got < marks[i].size || memcmp(start, marks[i].bytes, marks[i].size) != 0) continue;
        used = marks[i].size;
        encoding = marks[i].encoding;
    }
    if (!encoding) {
        wf_buffer_add(&stream->pending, start + used, got - used);
        return !stream->pending.failed || wf_refuse(error, "out of memory");
    }
    stream->converter = iconv_open("UTF-8", encoding);
    if (stream->converter == (iconv_t)-1) return wf_refuse(error, "cannot read %s: %m", encoding);
    stream->unit_bytes = unit_bytes_of(encoding);
    stream->unconverted_size = got - used;
    memcpy(stream->unconverted, start + used, got - used);
    return true;
}

void wf_text_close(wf_text_stream *stream) {
    if (stream->unit_bytes) (void)iconv_close(stream->converter);
    wf_buffer_free(&stream->pending);
}

/* Adds what `*from` becomes to the pending text, and leaves any character that is cut short. With
 * no `from`, adds a last letter that the converter kept in case an accent followed. */
static void convert(wf_text_stream *stream, char **from, size_t *left) {
    for (int cause = E2BIG; cause == E2BIG || cause == EILSEQ;) {
        char converted[STEP_BYTES], *to = converted;
        size_t room = sizeof converted;
        cause = iconv(stream->converter, from, left, &to, &room) == (size_t)-1 ? errno : 0;
        wf_buffer_add(&stream->pending, converted, (size_t)(to - converted));
        if (cause != EILSEQ || !from) continue;
        const size_t stray = wf_smaller(stream->unit_bytes, *left);
        wf_buffer_add(&stream->pending, WF_REPLACEMENT, strlen(WF_REPLACEMENT));
        *from += stray;
        *left -= stray;
    }
}

/* Replaces the pending text, all of which has been taken, with more. */
static bool convert_more(wf_text_stream *stream, wf_error *error) {
    char raw[STEP_BYTES], *from = raw;
    size_t left = stream->unconverted_size, got = 0;
    memcpy(raw, stream->unconverted, left);
    if (!stream->source_ended && !read_source(stream, raw + left, sizeof raw - left, &got, error))
        return false;
    left += got;
    wf_buffer_cut(&stream->pending, 0);
    stream->taken = 0;
    convert(stream, &from, &left);
    if ((left && stream->source_ended) || left > sizeof stream->unconverted)
        return wf_refuse(error, "this text ends in the middle of a character");
    if (stream->source_ended) convert(stream, NULL, NULL);
    memcpy(stream->unconverted, from, left);
    stream->unconverted_size = left;
    return !stream->pending.failed || wf_refuse(error, "out of memory");
}

static void pad(wf_text_chunk *chunk) {
    memset(chunk->text + chunk->size, '\n', WF_TEXT_PADDING);
}

bool wf_text_fill(wf_text_stream *stream, wf_text_chunk *chunk, size_t size, wf_error *error) {
    if (size > chunk->capacity) {
        char *text = realloc(chunk->text, size + WF_TEXT_PADDING);
        if (!text) return wf_refuse(error, "out of memory");
        chunk->text = text;
        chunk->capacity = size;
    }
    while (chunk->size < size) {
        char *to = chunk->text + chunk->size;
        size_t got = wf_smaller(stream->pending.size - stream->taken, size - chunk->size);
        if (got) {
            memcpy(to, stream->pending.bytes + stream->taken, got);
            stream->taken += got;
        } else if (stream->source_ended && !stream->unconverted_size) {
            break;
        } else if (stream->unit_bytes ? !convert_more(stream, error)
                                      : !read_source(stream, to, size - chunk->size, &got, error)) {
            return false;
        }
        chunk->size += got;
    }
    chunk->is_last = chunk->size < size;
    pad(chunk);
    return true;
}

bool wf_text_put_back(wf_text_stream *stream, const wf_text_chunk *chunk, size_t offset,
                      wf_error *error) {
    if (offset >= chunk->size) return true;
    const size_t size = chunk->size - offset;
    if (size <= stream->taken) {
        stream->taken -= size;
        memcpy(stream->pending.bytes + stream->taken, chunk->text + offset, size);
        return true;
    }
    wf_buffer joined = {0};
    wf_buffer_add(&joined, chunk->text + offset, size);
    wf_buffer_add(&joined, wf_buffer_text(&stream->pending) + stream->taken,
                  stream->pending.size - stream->taken);
    wf_buffer_free(&stream->pending);
    stream->pending = joined;
    stream->taken = 0;
    return !joined.failed || wf_refuse(error, "out of memory");
}

bool wf_text_skip_lines(wf_text_stream *stream, uint64_t count, wf_error *error) {
    wf_text_chunk chunk = {0};
    bool ok = true;
    while (ok && count && !chunk.is_last) {
        chunk.size = 0;
        if (!(ok = wf_text_fill(stream, &chunk, STEP_BYTES, error))) break;
        size_t used = 0; /* the last byte waits for the next, with which it may be one line end */
        while (count && used + !chunk.is_last < chunk.size) {
            const char *at = chunk.text + used;
            count -= wf_is_line_end(*at);
            used += (size_t)(wf_pass_line_end(at) - at);
        }
        ok = wf_text_put_back(stream, &chunk, used, error);
    }
    free(chunk.text);
    return ok;
}

bool wf_text_read_rows(wf_text_stream *stream, const wf_syntax *syntax, size_t size,
                       wf_text_chunk *chunk, wf_error *error) {
    chunk->size = 0;
    chunk->is_too_long = false;
    for (size_t whole = 0; !whole && !chunk->is_too_long; size *= 2) {
        size = wf_smaller(size, WF_CSV_MAX_ROW_BYTES);
        if (!wf_text_fill(stream, chunk, size, error)) return false;
        if (chunk->is_last) return true;
        whole = wf_whole_rows_size(syntax, chunk->text, size);
        if (whole) {
            if (!wf_text_put_back(stream, chunk, whole, error)) return false;
            chunk->size = whole;
        } else if (size == WF_CSV_MAX_ROW_BYTES) {
            chunk->size = 0;
            chunk->is_too_long = chunk->is_last = true;
        }
    }
    pad(chunk);
    return true;
}
