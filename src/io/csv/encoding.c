#include "io/csv/encoding.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>

static size_t convert_stray_byte(iconv_t converter, char byte, char *to) {
    char *from = &byte;
    size_t left = 1, room = WF_MAX_UTF8_GROWTH;
    if (byte && converter != (iconv_t)-1 && iconv(converter, &from, &left, &to, &room) == 0)
        return WF_MAX_UTF8_GROWTH - room;
    memcpy(to, WF_REPLACEMENT, sizeof WF_REPLACEMENT);
    return sizeof WF_REPLACEMENT - 1;
}

void wf_copy_as_utf8(char *to, size_t capacity, const char *text, size_t size) {
    iconv_t converter = (iconv_t)-1;
    for (size_t i = 0, used = 0;;) {
        to[used] = '\0';
        if (i == size) break;
        char converted[sizeof WF_REPLACEMENT];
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
