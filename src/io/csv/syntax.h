/* The CSV reader's lowest layer: from a source's bytes to UTF-8, chunks, rows and cells.
 *
 * Text is always followed by WF_TEXT_PADDING line feeds, so a scan stops at a line's end without
 * watching for the text's, and may load many bytes at a time. */
#ifndef WF_IO_CSV_SYNTAX_H
#define WF_IO_CSV_SYNTAX_H

#include <iconv.h>
#include <string.h>

#include "core/buffer.h"
#include "io/source.h"
#include "io/text.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* ---- Rows and cells -------------------------------------------------------------------------- */

enum { WF_TEXT_PADDING = 48 };

/* Separators that aren't one character: runs of spaces and tabs, and none at all. */
enum { WF_BLANKS = ' ', WF_NO_SEPARATOR = '\n' };

enum { WF_IS_BLANK = 1, WF_IS_SEPARATOR = 2, WF_IS_LINE_END = 4 };

/* The rules by which text divides into cells. The caller sets the three flags, and then calls
 * wf_syntax_start, which fills in the rest. */
typedef struct wf_syntax {
    bool ignores_quotes, ignores_comments; /* the " or the # is an ordinary character */
    bool has_banners; /* a line of nothing but # is a comment, even in a single column */
    char separator;
    char separators[2][16];   /* each byte that separates, repeated to fill a vector */
    unsigned char roles[256]; /* of each byte: WF_IS_BLANK and so on */
} wf_syntax;

typedef struct wf_text_cursor {
    const char *at, *end; /* `at` passes `end` after a last line with no line end */
    uint64_t line;
} wf_text_cursor;

/* A cell's text, without the quotes around it. Those inside are still doubled. */
typedef struct wf_cell {
    const char *text;
    size_t size;
    bool is_quoted;
} wf_cell;

void wf_syntax_start(wf_syntax *syntax, char separator);

static inline bool wf_has_role(const wf_syntax *syntax, char byte, unsigned roles) {
    return syntax->roles[(unsigned char)byte] & roles;
}

/* These three are for ASCII, whatever the locale. */
static inline bool wf_is_digit(char byte) {
    return (unsigned char)(byte - '0') < 10;
}

static inline bool wf_is_letter(char byte) {
    return (unsigned char)((byte | 0x20) - 'a') < 26;
}

static inline char wf_to_lower(char byte) {
    return (char)(wf_is_letter(byte) ? byte | 0x20 : byte);
}

static inline bool wf_cell_has(wf_cell cell, char mark) {
    return memchr(cell.text, mark, cell.size);
}

static inline bool wf_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static inline const char *wf_skip_blanks(const wf_syntax *syntax, const char *at) {
    while (wf_has_role(syntax, *at, WF_IS_BLANK)) at++;
    return at;
}

typedef unsigned char wf_bytes __attribute__((vector_size(16)));

static inline wf_bytes wf_load_bytes(const char *at) {
    wf_bytes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Bit i is set if byte i of a comparison's result is. */
static inline uint64_t wf_bits_of(wf_bytes matches) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    /* Byte i keeps only bit i, and the product adds all eight into the top byte. */
    typedef uint64_t words __attribute__((vector_size(16)));
    const words bits = (words)matches & 0x8040201008040201;
    return bits[0] * 0x0101010101010101 >> 56 | bits[1] * 0x0101010101010101 >> 56 << 8;
#endif
}

/* Finds the next separator or line end, 16 bytes at a time. */
static inline const char *wf_find_cell_end(const wf_syntax *syntax, const char *at) {
    for (;; at += sizeof(wf_bytes)) {
        const wf_bytes text = wf_load_bytes(at);
        const uint64_t ends = wf_bits_of((wf_bytes)((text == wf_load_bytes(syntax->separators[0])) |
                                                    (text == wf_load_bytes(syntax->separators[1])) |
                                                    (text == '\n') | (text == '\r')));
        if (ends) return at + __builtin_ctzll(ends);
    }
}

/* Steps from a line's end to the start of the next line. */
static inline const char *wf_pass_line_end(const char *at) {
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

const char *wf_find_line_end(const char *at);
/* Where the last line starts, or `from`. */
const char *wf_find_last_line(const char *from, const char *end);
/* Whether a cell starts with what a spreadsheet writes for a bad one, such as #DIV/0!. */
bool wf_starts_with_error_value(const wf_syntax *syntax, const char *at);
bool wf_is_comment(const wf_syntax *syntax, const char *line);

/* Passes a comment, or a line of nothing but blanks and separators, if that is what comes next. */
bool wf_skip_ignored_line(const wf_syntax *syntax, wf_text_cursor *cursor);

/* Stops at the separator or line end after the cell. Fails, without moving, on a quote that isn't
 * closed where a cell ends. */
bool wf_take_cell(const wf_syntax *syntax, wf_text_cursor *cursor, wf_cell *cell);

/* Takes a whole row, keeps its first `capacity` cells, and gives how many it has: 0 on failure. */
size_t wf_take_row(const wf_syntax *syntax, wf_text_cursor *cursor, wf_cell *cells,
                   size_t capacity);

/* ---- Chunks of text -------------------------------------------------------------------------- */

/* A source's text without its byte-order mark, turned into UTF-8 if it is in another encoding. */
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

/* Starts to read `source`. `encoding` may be NULL, and a byte-order mark overrules it. Close the
 * stream even after a failure. */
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

/* Copies the characters that fit, and a final NUL. Bytes that aren't UTF-8 are read as
 * Windows-1252. */
void wf_copy_as_utf8(char *to, size_t capacity, const char *text, size_t size);

#endif
