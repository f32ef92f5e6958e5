/* From a source's bytes to cells: encodings, chunks of whole rows, and RFC 4180's quoting. */
#include "io/csv/syntax.h"

#include <errno.h>
#include <stdlib.h>

#include "core/integers.h"
#include "io/csv/csv.h"

/* ---- Lines, cells and rows ------------------------------------------------------------------- */

void wf_syntax_start(wf_syntax *syntax, char separator) {
    syntax->separator = separator;
    memset(syntax->separators[0], separator, sizeof syntax->separators[0]);
    memset(syntax->separators[1], separator == WF_BLANKS ? '\t' : separator,
           sizeof syntax->separators[1]);
    memset(syntax->roles, 0, sizeof syntax->roles);
    syntax->roles[' '] = syntax->roles['\t'] =
        separator == WF_BLANKS ? WF_IS_BLANK | WF_IS_SEPARATOR : WF_IS_BLANK;
    if (separator != WF_BLANKS) syntax->roles[(unsigned char)separator] = WF_IS_SEPARATOR;
    syntax->roles['\n'] = syntax->roles['\r'] = WF_IS_LINE_END;
}

const char *wf_find_line_end(const char *at) {
    while (!wf_is_line_end(*at)) at++;
    return at;
}

const char *wf_find_last_line(const char *from, const char *end) {
    while (end > from && !wf_is_line_end(end[-1])) end--;
    return end;
}

static bool ends_cell(const wf_syntax *syntax, char byte) {
    return wf_has_role(syntax, byte, WF_IS_BLANK | WF_IS_SEPARATOR | WF_IS_LINE_END);
}

bool wf_starts_with_error_value(const wf_syntax *syntax, const char *at) {
    /* #N/A in several languages. The others, in every language, end with ! or ?. */
    static const char *const plain[] = {"#N/A",         "#NV",    "#N/D",      "#N/B",
                                        "#N/V",         "#I/T",   "#Н/Д",      "#YOK",
                                        "#Error",       "#ERROR", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI",
                                        "#GETTING_DATA"};
    if (*at != '#') return false;
    const char *end = at;
    while (!ends_cell(syntax, *end)) end++;
    const size_t size = (size_t)(end - at);
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
        if (size == strlen(plain[i]) && memcmp(at, plain[i], size) == 0) return true;
    const char *next = wf_skip_blanks(syntax, end);
    const bool is_last = wf_is_line_end(*next);
    if (size > 3 && (end[-1] == '!' || end[-1] == '?'))
        return is_last || wf_has_role(syntax, *end, WF_IS_SEPARATOR) || ends_cell(syntax, *next);
    /* A cell too narrow for its number is filled with #. */
    if (size < 3 || strspn(at, "#") != size) return false;
    if (is_last) return syntax->separator == WF_NO_SEPARATOR && !syntax->has_banners;
    return syntax->separator == WF_BLANKS
               ? wf_is_line_end(next[strspn(next, "0123456789+-.,eE \t")])
               : wf_has_role(syntax, *next, WF_IS_SEPARATOR);
}

bool wf_is_comment(const wf_syntax *syntax, const char *line) {
    line = wf_skip_blanks(syntax, line);
    return *line == '#' && !syntax->ignores_comments && !wf_starts_with_error_value(syntax, line);
}

bool wf_skip_ignored_line(const wf_syntax *syntax, wf_text_cursor *cursor) {
    const char *at = wf_skip_blanks(syntax, cursor->at);
    if (*at == '#' && wf_is_comment(syntax, at)) at = wf_find_line_end(at);
    while (wf_has_role(syntax, *at, WF_IS_BLANK | WF_IS_SEPARATOR)) at++;
    if (!wf_is_line_end(*at)) return false;
    cursor->at = wf_pass_line_end(at);
    cursor->line++;
    return true;
}

/* Finds the next quote, or NULL. Most cells are short, and for those a loop beats memchr. */
static const char *find_quote(const char *at, const char *end) {
    for (int i = 0; i < 16 && at < end; i++, at++)
        if (*at == '"') return at;
    return at < end ? memchr(at, '"', (size_t)(end - at)) : NULL;
}

static const char *find_closing_quote(const char *opening, const char *end) {
    const char *quote = find_quote(opening + 1, end);
    while (quote && quote[1] == '"') quote = find_quote(quote + 2, end);
    return quote;
}

static uint64_t count_line_ends(const char *at, const char *end) {
    uint64_t count = 0;
    for (; at < end; at++) count += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
    return count;
}

bool wf_take_cell(const wf_syntax *syntax, wf_text_cursor *cursor, wf_cell *cell) {
    const char *start = wf_skip_blanks(syntax, cursor->at);
    const bool is_quoted = *start == '"' && !syntax->ignores_quotes;
    const char *closing = is_quoted ? find_closing_quote(start, cursor->end) : NULL;
    if (is_quoted && !closing) return false;
    const char *end = wf_find_cell_end(syntax, closing ? closing + 1 : start);
    *cell = (wf_cell){start, (size_t)(end - start), false};
    if (closing) {
        const uint64_t lines = count_line_ends(start, closing);
        if (wf_skip_blanks(syntax, closing + 1) >= end)
            *cell = (wf_cell){start + 1, (size_t)(closing - start - 1), true};
        else if (lines) /* two stray quotes, which would swallow the rows between them */
            return false;
        cursor->line += lines;
    }
    cursor->at = end;
    return true;
}

size_t wf_take_row(const wf_syntax *syntax, wf_text_cursor *cursor, wf_cell *cells,
                   size_t capacity) {
    for (size_t count = 0;; cursor->at += syntax->separator != WF_BLANKS) {
        wf_cell cell;
        if (!wf_take_cell(syntax, cursor, &cell)) return 0;
        if (count < capacity) cells[count] = cell;
        count++;
        cursor->at = wf_skip_blanks(syntax, cursor->at);
        if (!wf_is_line_end(*cursor->at)) continue;
        cursor->at = wf_pass_line_end(cursor->at);
        cursor->line++;
        return count;
    }
}

static bool starts_cell(const wf_syntax *syntax, const char *row, const char *at) {
    while (at > row && syntax->roles[(unsigned char)at[-1]] == WF_IS_BLANK) at--;
    return at == row || wf_has_role(syntax, at[-1], WF_IS_SEPARATOR);
}

/* Gives the size of the whole rows in text that starts with a row and has more to come. Only one
 * thread at a time reads chunks, so for speed this goes from quote to quote, not cell to cell. */
static size_t whole_rows_size(const wf_syntax *syntax, const char *text, size_t size) {
    /* A last carriage return may be half of a line end. */
    const char *end = text + size - (size && text[size - 1] == '\r');
    const char *row = text;
    for (const char *at = text;;) {
        const char *quote = syntax->ignores_quotes ? NULL : find_quote(at, end);
        const char *line = wf_find_last_line(at, quote ? quote : end);
        if (line > at) row = line;
        if (!quote) break;
        if (row >= at && wf_is_comment(syntax, row)) {
            at = wf_find_line_end(quote);
            continue;
        }
        if (starts_cell(syntax, row, quote)) quote = find_closing_quote(quote, end);
        if (!quote) break;
        at = quote + 1;
    }
    return (size_t)(row - text);
}

/* ---- Encodings ------------------------------------------------------------------------------- */

#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */

enum { STEP_BYTES = 1 << 14 };

static bool read_source(wf_text_stream *stream, char *to, size_t bytes, size_t *got,
                        wf_error *error) {
    if (!wf_source_read(stream->source, to, bytes, got, error)) return false;
    stream->source_ended = *got < bytes;
    return true;
}

bool wf_is_encoding(const char *name) {
    /* To iconv, no name means the locale's encoding, and a slash can make it drop characters. */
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
        size_t space = sizeof converted;
        cause = iconv(stream->converter, from, left, &to, &space) == (size_t)-1 ? errno : 0;
        wf_buffer_add(&stream->pending, converted, (size_t)(to - converted));
        if (cause != EILSEQ || !from) continue;
        const size_t stray = wf_smaller(stream->unit_bytes, *left);
        wf_buffer_add(&stream->pending, REPLACEMENT, strlen(REPLACEMENT));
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

/* Converts one byte of Windows-1252, or gives U+FFFD. Returns the length. */
static size_t convert_stray_byte(iconv_t converter, char byte, char *to) {
    char *from = &byte;
    size_t left = 1, space = WF_MAX_UTF8_GROWTH;
    if (byte && converter != (iconv_t)-1 && iconv(converter, &from, &left, &to, &space) == 0)
        return WF_MAX_UTF8_GROWTH - space;
    memcpy(to, REPLACEMENT, sizeof REPLACEMENT);
    return sizeof REPLACEMENT - 1;
}

void wf_copy_as_utf8(char *to, size_t capacity, const char *text, size_t size) {
    iconv_t converter = (iconv_t)-1;
    for (size_t i = 0, used = 0;;) {
        to[used] = '\0';
        if (i == size) break;
        char converted[sizeof REPLACEMENT];
        const char *character = text + i;
        uint32_t code;
        size_t length = text[i] ? wf_decode_utf8(character, size - i, &code) : 0;
        i += length;
        if (length == 0) {
            if (converter == (iconv_t)-1) converter = iconv_open("UTF-8", "WINDOWS-1252");
            length = convert_stray_byte(converter, text[i++], converted);
            character = converted;
        }
        if (used + length >= capacity) break;
        memcpy(to + used, character, length);
        used += length;
    }
    if (converter != (iconv_t)-1) (void)iconv_close(converter);
}

/* ---- Chunks ---------------------------------------------------------------------------------- */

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
        whole = whole_rows_size(syntax, chunk->text, size);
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
