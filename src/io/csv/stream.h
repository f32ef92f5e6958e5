/* A source's text without its byte-order mark, turned into UTF-8 if it is in another encoding, in
 * chunks. */
#ifndef WF_IO_CSV_STREAM_H
#define WF_IO_CSV_STREAM_H

#include <iconv.h>

#include "core/buffer.h"
#include "io/csv/syntax.h"
#include "io/source.h"

typedef struct wf_text_stream {
    wf_source *source;
    wf_buffer pending; /* from `taken` on, this comes before the rest of the source */
    size_t taken;
    bool source_ended;
    size_t unit_bytes; /* of the encoding, if there is a converter; else 0 */
    iconv_t converter;
    char unconverted[16]; /* the start of a character that a read cut in two */
    size_t unconverted_size;
} wf_text_stream;

/* Padded text. Start it as {0}, and free `text`. */
typedef struct wf_text_chunk {
    char *text;
    size_t size, capacity;
    bool is_last;
    bool is_too_long; /* it is empty, since its first row is past the limit */
} wf_text_chunk;

/* Whether iconv knows an encoding of this name. */
bool wf_is_encoding(const char *name);

/* `encoding` may be NULL, and a byte-order mark overrules it. Close it even after a failure. */
bool wf_text_open(wf_text_stream *stream, wf_source *source, const char *encoding, wf_error *error);
void wf_text_close(wf_text_stream *stream);

/* Reads on until the chunk has `size` bytes, or is the last. */
bool wf_text_fill(wf_text_stream *stream, wf_text_chunk *chunk, size_t size, wf_error *error);
/* Puts back the chunk's text from `offset` on. It must be the chunk last read. */
bool wf_text_put_back(wf_text_stream *stream, const wf_text_chunk *chunk, size_t offset,
                      wf_error *error);

bool wf_text_skip_lines(wf_text_stream *stream, uint64_t count, wf_error *error);

/* Replaces the chunk with the next whole rows: about `size` bytes, or one longer row. */
bool wf_text_read_rows(wf_text_stream *stream, const wf_syntax *syntax, size_t size,
                       wf_text_chunk *chunk, wf_error *error);

#endif
