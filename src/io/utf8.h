/* UTF-8, decoded here because libc's decoders follow the locale. */
#ifndef WF_IO_UTF8_H
#define WF_IO_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WF_MAX_UTF8_GROWTH = 3 }; /* the most bytes that one byte of a code page becomes */

/* The length of the character that starts the text, or 0 if that isn't UTF-8. `size` is at least 1,
 * and may be SIZE_MAX for text that ends with a NUL. */
static inline size_t wf_decode_utf8(const void *text, size_t size, uint32_t *code) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = text;
    *code = bytes[0];
    if (bytes[0] < 0x80) return 1;
    const size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size) return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

#endif
