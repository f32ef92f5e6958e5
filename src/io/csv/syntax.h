/* How text divides into rows and cells. Text is always followed by WF_TEXT_PADDING line feeds, so a
 * scan stops at a line's end without watching for the text's, and may load many bytes at a time. */
#ifndef WF_IO_CSV_SYNTAX_H
#define WF_IO_CSV_SYNTAX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { WF_TEXT_PADDING = 48 };

/* Separators that aren't one character: runs of spaces and tabs, and none at all. */
enum { WF_BLANKS = ' ', WF_NO_SEPARATOR = '\n' };

enum { WF_IS_BLANK = 1, WF_IS_SEPARATOR = 2, WF_IS_LINE_END = 4 };

/* The first three are the caller's to set, before wf_syntax_start. */
typedef struct wf_syntax {
    bool ignores_quotes, ignores_comments; /* the " or the # is an ordinary character */
    bool has_banners; /* a line of nothing but # is a comment, even in a single column */
    char separator;
    char separators[2][16]; /* each byte that separates, repeated */
    unsigned char roles[256];
} wf_syntax;

typedef struct wf_text_cursor {
    const char *at, *end; /* `at` passes `end` after a last line with no line end */
    uint64_t line;
} wf_text_cursor;

/* Without its quotes, though those inside are still doubled. */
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

/* The next separator or line end. */
static inline const char *wf_find_cell_end(const wf_syntax *syntax, const char *at) {
    for (;; at += sizeof(wf_bytes)) {
        const wf_bytes text = wf_load_bytes(at);
        const uint64_t ends = wf_bits_of((wf_bytes)((text == wf_load_bytes(syntax->separators[0])) |
                                                    (text == wf_load_bytes(syntax->separators[1])) |
                                                    (text == '\n') | (text == '\r')));
        if (ends) return at + __builtin_ctzll(ends);
    }
}

/* From a line's end to the start of the next. */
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
bool wf_skip_idle_line(const wf_syntax *syntax, wf_text_cursor *cursor);

/* Stops at the separator or line end after the cell. Fails, without moving, on a quote that isn't
 * closed where a cell ends. */
bool wf_take_cell(const wf_syntax *syntax, wf_text_cursor *cursor, wf_cell *cell);

/* Takes a whole row, keeps its first `capacity` cells, and gives how many it has: 0 on failure. */
size_t wf_take_row(const wf_syntax *syntax, wf_text_cursor *cursor, wf_cell *cells,
                   size_t capacity);

/* The size of the whole rows in text that starts with a row, and has more to come. */
size_t wf_whole_rows_size(const wf_syntax *syntax, const char *text, size_t size);

#endif
