#include "io/csv/syntax.h"

#include <string.h>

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

bool wf_skip_idle_line(const wf_syntax *syntax, wf_text_cursor *cursor) {
    const char *at = wf_skip_blanks(syntax, cursor->at);
    if (*at == '#' && wf_is_comment(syntax, at)) at = wf_find_line_end(at);
    while (wf_has_role(syntax, *at, WF_IS_BLANK | WF_IS_SEPARATOR)) at++;
    if (!wf_is_line_end(*at)) return false;
    cursor->at = wf_pass_line_end(at);
    cursor->line++;
    return true;
}

/* Cells are mostly short, and then a call costs more than a loop. */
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

/* This runs on one thread at a time, so it goes from quote to quote instead of cell to cell. */
size_t wf_whole_rows_size(const wf_syntax *syntax, const char *text, size_t size) {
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
