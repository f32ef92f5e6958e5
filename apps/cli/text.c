#include "text.h"

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <wchar.h>

#include "io/text.h"
#include "io/utf8.h"

void print_text(FILE *to, const char *text) {
    wf_print_text(to, text);
}

/* The user's locale plays no part. Where libc has none for UTF-8, every character counts as 1. */
static size_t width_of_character(uint32_t code) {
    static locale_t unicode;
    if (code < 0x80) return 1;
    if (!unicode) unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    const locale_t earlier = uselocale(unicode);
    const int width = wcwidth((wchar_t)code);
    uselocale(earlier);
    return width < 0 ? 1 : (size_t)width;
}

size_t width_of_text(const char *text) {
    size_t width = 0;
    while (*text) {
        uint32_t code;
        const size_t length = wf_decode_utf8(text, SIZE_MAX, &code);
        if (length && !wf_acts_on_terminals(code))
            width += width_of_character(code);
        else
            width += length > 1 ? sizeof "\\u0000" - 1 : sizeof "\\x00" - 1;
        text += length ? length : 1;
    }
    return width;
}

void print_json_string(FILE *to, const char *text) {
    fputc('"', to);
    while (*text) {
        uint32_t code;
        const size_t length = wf_decode_utf8(text, SIZE_MAX, &code);
        if (!length || wf_acts_on_terminals(code))
            fprintf(to, "\\u%04x", length ? code : 0xfffd);
        else if (code == '"' || code == '\\')
            fprintf(to, "\\%c", *text);
        else
            fwrite(text, 1, length, to);
        text += length ? length : 1;
    }
    fputc('"', to);
}
