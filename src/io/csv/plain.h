/* The fast way to read the usual number, eight digits at a time. */
#ifndef WF_IO_CSV_PLAIN_H
#define WF_IO_CSV_PLAIN_H

#include <stdbool.h>
#include <string.h>

#include "io/csv/syntax.h"
#include "warpfold.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first digit is the lowest byte");

enum {
    WF_PLAIN_DIGITS = 19, /* 10^19 < 2^64 */
    WF_MAX_WRITTEN_EXPONENT = 400,
};

/* Each byte is from 0 to 9. Each step joins neighbours: into 2 digits, then 4, then 8. */
static inline uint64_t wf_eight_digits(uint64_t digits) {
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    return (digits * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* Bit i is set if byte i of 16 is not a digit. */
static inline uint64_t wf_find_others(const char *at) {
    return wf_bits_of((wf_bytes)(wf_load_bytes(at) - '0' > 9));
}

/* Appends `count` digits, at least one, to `value`, which may wrap. */
static inline uint64_t wf_append_digits(uint64_t value, const char *at, size_t count) {
    static const uint64_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (;; at += 8, count -= 8) {
        uint64_t bytes;
        memcpy(&bytes, at, sizeof bytes);
        bytes &= 0x0f0f0f0f0f0f0f0f;
        if (count <= 8) return value * powers[count] + wf_eight_digits(bytes << (64 - 8 * count));
        value = value * powers[8] + wf_eight_digits(bytes);
    }
}

/* Reads a sign, up to 19 digits with any decimal `mark`, and an exponent, from padded text. Gives
 * where they end, or NULL for wf_read_cell to decide. The end comes from one look at 32 bytes, so
 * the processor can start on the next cell while it converts this one. */
static inline __attribute__((always_inline)) const char *wf_take_plain(const char *text, int mark,
                                                                       wf_number *number) {
    const bool negative = *text == '-';
    const uint64_t beyond = UINT64_C(3) << 32; /* ends both runs of a number that is too long */
    const uint64_t others =
        (wf_find_others(text) | wf_find_others(text + 16) << 16 | beyond) ^ negative;
    const char *start = text + negative, *at = text + (unsigned)__builtin_ctzll(others);
    size_t digits = (size_t)(at - start);
    uint64_t value = digits ? wf_append_digits(0, start, digits) : 0;
    int64_t exponent = 0;
    uint16_t kind = WF_NUMBER_INTEGER;
    if ((unsigned char)*at == mark) {
        const char *fraction = at + 1;
        at = text + (unsigned)__builtin_ctzll(others & (others - 1));
        exponent = fraction - at;
        if (exponent) value = wf_append_digits(value, fraction, (size_t)-exponent);
        digits -= (size_t)exponent;
        kind = WF_NUMBER_DECIMAL;
    }
    if (__builtin_expect(digits - 1 >= WF_PLAIN_DIGITS, 0)) {
        if (digits == 0 || at - text >= 32) return NULL;
        for (; start < at && *start <= '0'; start++) digits -= *start == '0';
        if (digits > WF_PLAIN_DIGITS) return NULL;
    }
    if ((*at | 0x20) == 'e') {
        const bool is_small = at[1] == '-';
        at += 1 + (is_small || at[1] == '+');
        if (!wf_is_digit(*at)) return NULL;
        int written = 0;
        for (; wf_is_digit(*at); at++) {
            written = written * 10 + (*at - '0');
            if (written > WF_MAX_WRITTEN_EXPONENT) return NULL;
        }
        exponent += is_small ? -written : written;
        kind = WF_NUMBER_DECIMAL;
    }
    *number = (wf_number){value, 0, (int32_t)exponent, kind, negative};
    return at;
}

#endif
