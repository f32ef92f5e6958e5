/* Turns the cells that a row sink wants as text into plain UTF-8. Most need no change, and stay
 * where they are in the chunk. */
#include "io/csv/table.h"
#include "os/threads.h"

_Static_assert((int)WF_TEXT_PADDING >= (int)WF_TEXT_SLACK, "a chunk's padding is a text's slack");

/* What each byte becomes where it is no part of a character. */
static char stray_bytes[256][WF_MAX_UTF8_GROWTH + 1];

/* As in names, it is read as Windows-1252. The five bytes that mean nothing there become the
 * controls of their numbers, as in browsers, so that different keys stay different. */
static void list_stray_bytes(void) {
    wf_copy_as_utf8(stray_bytes[0], sizeof stray_bytes[0], "", 1);
    for (int byte = 0x80; byte <= 0xff; byte++) {
        char *to = stray_bytes[byte];
        wf_copy_as_utf8(to, sizeof stray_bytes[0], &(char){(char)byte}, 1);
        if (strcmp(to, stray_bytes[0]) == 0)
            memcpy(to, (char[]){(char)(0xc0 | byte >> 6), (char)(byte & 0xbf), '\0'}, 3);
    }
}

/* Whether it is all ASCII, with no NUL and no quote. */
static inline bool is_plain(const char *text, size_t size) {
    for (;; text += sizeof(wf_bytes), size -= sizeof(wf_bytes)) {
        const wf_bytes bytes = wf_load_bytes(text);
        const uint64_t others =
            wf_bits_of((wf_bytes)((wf_bytes)(bytes - 1) > 0x7e) | (wf_bytes)(bytes == '"'));
        if (size <= sizeof(wf_bytes)) return !(others & ((1U << size) - 1));
        if (others) return false;
    }
}

static __attribute__((noinline)) wf_text clean(const wf_syntax *syntax, wf_text raw,
                                               char **scratch) {
    static wf_once once = WF_ONCE_INIT;
    wf_text_cursor cursor = {raw.bytes, raw.bytes + raw.size, 0};
    wf_cell cell = {raw.bytes, 0, false};
    if (raw.size) (void)wf_take_cell(syntax, &cursor, &cell); /* as the parser has already */
    cell = wf_trim(cell);
    if (is_plain(cell.text, cell.size)) return (wf_text){cell.text, cell.size};

    char *const start = *scratch, *to = start;
    for (const char *at = cell.text, *end = at + cell.size; at < end;) {
        uint32_t code;
        const size_t length = *at ? wf_decode_utf8(at, (size_t)(end - at), &code) : 0;
        if (length) {
            to = mempcpy(to, at, length);
            at += length + (*at == '"' && cell.is_quoted);
        } else {
            wf_call_once(&once, list_stray_bytes);
            to = stpcpy(to, stray_bytes[(unsigned char)*at++]);
        }
    }
    *scratch = to;
    return (wf_text){start, (size_t)(to - start)};
}

void wf_clean_texts(const wf_syntax *syntax, wf_text *texts, size_t count, char **scratch) {
    for (wf_text *each = texts; each < texts + count; each++)
        if (each->size && (each->bytes[0] <= ' ' || each->bytes[each->size - 1] <= ' ' ||
                           !is_plain(each->bytes, each->size)))
            *each = clean(syntax, *each, scratch);
}
