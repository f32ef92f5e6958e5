#include "runtime/jit/tokens.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RAW_DELIMITER = 16 };

/* Passes any backslashes that join lines. */
static const char *spliced(const char *at, const char *end) {
    while (at < end && *at == '\\') {
        const char *next = at + 1 + (at + 1 < end && at[1] == '\r');
        if (next == end || *next != '\n') break;
        at = next + 1;
    }
    return at;
}

static const char *step(const char *at, const char *end) {
    return at < end ? spliced(at + 1, end) : end;
}

static bool is_at(const char *at, const char *end, const char *text) {
    for (; *text; text++, at = step(at, end))
        if (at == end || *at != *text) return false;
    return true;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || (c & 0x80);
}

static const char *past_mark(const char *source, size_t bytes) {
    return bytes >= 3 && memcmp(source, "\xef\xbb\xbf", 3) == 0 ? source + 3 : source;
}

/* Passes spaces and comments, but not the end of a line. */
static const char *past_space(const char *at, const char *end) {
    for (at = spliced(at, end); at < end && *at != '\n'; at = step(at, end)) {
        if (is_at(at, end, "//")) {
            while (at < end && *at != '\n') at = step(at, end);
            break;
        }
        if (is_at(at, end, "/*")) {
            at = step(step(at, end), end);
            while (at < end && !is_at(at, end, "*/")) at = step(at, end);
            at = step(at, end);
        } else if ((unsigned char)*at > ' ') {
            break;
        }
    }
    return at;
}

/* One that isn't closed, such as the apostrophe in an #error, ends with its line. */
static const char *past_quoted(const char *at, const char *end) {
    char quote = *at;
    for (at = step(at, end); at < end && *at != '\n'; at = step(at, end)) {
        if (*at == quote) return at + 1;
        if (*at == '\\') at = step(at, end);
    }
    return at;
}

static const char *past_raw_string(const char *quote, const char *end) {
    const char *open = memchr(quote, '(', (size_t)(end - quote));
    if (!open || open - quote - 1 > MAX_RAW_DELIMITER) return past_quoted(quote, end);
    char closing[MAX_RAW_DELIMITER + 3];
    size_t length =
        (size_t)snprintf(closing, sizeof closing, ")%.*s\"", (int)(open - quote - 1), quote + 1);
    const char *found = memmem(open, (size_t)(end - open), closing, length);
    return found ? found + length : end;
}

static wf_token read_token(const char *at, const char *end) {
    wf_token token = {.start = at, .end = at + 1, .is_word = is_letter(*at)};
    bool is_number = is_digit(*at);
    if (*at == '"' || *at == '\'') token.end = past_quoted(at, end);
    if (!token.is_word && !is_number) return token;
    for (; at < end; at = step(at, end)) {
        if (!is_letter(*at) && !is_digit(*at) && !(is_number && (*at == '.' || *at == '\''))) break;
        token.end = at + 1;
    }
    if (at < end && *at == '"' && wf_token_is(&token, "R LR uR UR u8R"))
        return (wf_token){.start = token.start, .end = past_raw_string(at, end)};
    return token;
}

/* Counts the tokens, and stores them unless `tokens` is NULL. */
static size_t scan(const char *at, const char *end, wf_token *tokens) {
    size_t count = 0;
    while (at < end) {
        at = past_space(at, end);
        bool is_directive = at < end && *at == '#';
        bool is_kept = !is_directive || is_at(past_space(at + 1, end), end, "define");
        while (at < end && *at != '\n') {
            wf_token token = read_token(at, end);
            token.in_macro = is_directive;
            if (is_kept && tokens) tokens[count] = token;
            count += is_kept;
            at = past_space(token.end, end);
        }
        if (at < end) at++;
    }
    return count;
}

wf_token *wf_tokens_read(const char *source, size_t bytes) {
    const char *start = past_mark(source, bytes), *end = source + bytes;
    wf_token *tokens = calloc(scan(start, end, NULL) + 2 * (size_t)WF_TOKEN_MARGIN, sizeof *tokens);
    if (!tokens) return NULL;
    scan(start, end, tokens + WF_TOKEN_MARGIN);
    return tokens + WF_TOKEN_MARGIN;
}

void wf_tokens_free(wf_token *first) {
    free(first - WF_TOKEN_MARGIN);
}

bool wf_token_is(const wf_token *token, const char *words) {
    while (token->start && *words) {
        const char *at = token->start;
        for (; at < token->end && *words && *words != ' ' && *at == *words; words++)
            at = step(at, token->end);
        if (at == token->end && (!*words || *words == ' ')) return true;
        while (*words && *words++ != ' ') continue;
    }
    return false;
}

wf_token *wf_token_partner(wf_token *bracket) {
    int direction = wf_token_is(bracket, "( [ {") ? 1 : -1, depth = 0;
    for (wf_token *token = bracket; token->start; token += direction) {
        depth += wf_token_is(token, "( [ {") - wf_token_is(token, ") ] }");
        if (depth == 0) return token == bracket ? NULL : token;
    }
    return NULL;
}

static void write_quote(FILE *out, const wf_token *first, const wf_token *end) {
    for (const wf_token *token = first; token != end; token++) {
        if (token != first && token[-1].end != token->start) fputc(' ', out);
        for (const char *at = token->start; at < token->end; at = step(at, token->end))
            fputc(*at, out);
    }
}

static void write_token(FILE *out, const wf_token *token) {
    size_t length = (size_t)(token->end - token->start);
    if (token->before) fputs(token->before, out);
    if (token->instead) {
        /* Padding keeps the columns in the compiler's messages right, where it can. */
        fprintf(out, "%-*s", (int)length, token->instead);
        for (size_t i = 0; i < length; i++)
            if (token->start[i] == '\n') fputs("\\\n", out);
    } else {
        fwrite(token->start, 1, length, out);
    }
    for (const char *at = token->after; at && *at; at++) {
        if (*at == '@')
            write_quote(out, token->quote, token->quote_end);
        else
            fputc(*at, out);
    }
}

char *wf_tokens_write(const wf_token *first, const char *source, size_t bytes, size_t *written) {
    char *text = NULL;
    FILE *out = open_memstream(&text, written);
    if (!out) return NULL;
    const char *done = past_mark(source, bytes);
    for (const wf_token *token = first; token->start; token++) {
        if (!token->before && !token->instead && !token->after) continue;
        fwrite(done, 1, (size_t)(token->start - done), out);
        write_token(out, token);
        done = token->end;
    }
    fwrite(done, 1, (size_t)(source + bytes - done), out);
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed) return text;
    free(text);
    return NULL;
}
