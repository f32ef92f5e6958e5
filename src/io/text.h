/* Numbers and users' strings as text, spelled in one way for terminals, JSON and the web page. */
#ifndef WF_IO_TEXT_H
#define WF_IO_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "warpfold.h"

/* The longest is -2^255, which has 77 digits. */
typedef struct wf_digits {
    char text[80];
} wf_digits;

/* A value of any type: every digit of an integer, or what Python's repr gives for a float, such as
 * 4.0, 1e+40, nan and -inf. */
wf_digits wf_digits_of(wf_type type, const void *bytes);
wf_digits wf_digits_of_double(double number);
/* The exact value of a floating type's bytes. */
double wf_widen_to_double(wf_type type, const void *bytes);

enum { WF_MAX_UTF8_GROWTH = 3 }; /* the most bytes that one byte of a code page becomes */

/* Decodes UTF-8, which libc would do only in some locales. Returns the length of the character that
 * starts the text, or 0 if that isn't UTF-8. `size` is at least 1,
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

/* True of the controls, and of the characters that break a line or reorder what follows them. */
bool wf_acts_on_terminals(uint32_t code);

typedef struct wf_shown_character {
    char text[8];
} wf_shown_character;

/* Moves *text past one character, and returns it in a form that is safe to show: those that act on
 * terminals, and bytes that aren't UTF-8, become \xNN or \uNNNN. */
wf_shown_character wf_show_character(const char **text);
/* Prints text from outside, such as a file's name, with each character in that form. */
void wf_print_text(FILE *to, const char *text);

/* Whether a spreadsheet would run this cell. A number with a sign is only a number. */
bool wf_is_formula(const char *text);

#endif
