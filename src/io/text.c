/* Numbers and users' strings as text. */
#include "io/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/types.h"

/* ---- The shortest decimal of a double -------------------------------------------------------- */

enum {
    MAX_WORDS = 14, /* 2^55 * 5^325 is below 2^810; one more word pads the last shift */
    MAX_FIVES = 27, /* 5^27 is below 2^63 */
};

typedef unsigned __int128 wide;

typedef struct scaled {
    uint64_t floor;
    bool inexact;
} scaled;

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* Divides a number in words, the least significant first, and returns the remainder. */
static uint64_t divide_words(uint64_t *words, int count, uint64_t divisor) {
    wide rest = 0;
    for (int i = count - 1; i >= 0; i--) {
        rest = rest << 64 | words[i];
        words[i] = (uint64_t)(rest / divisor);
        rest -= (wide)words[i] * divisor;
    }
    return (uint64_t)rest;
}

static uint64_t power_of_five(int exponent) {
    uint64_t power = 1;
    for (uint64_t square = 5; exponent; exponent >>= 1, square *= square)
        if (exponent & 1) power *= square;
    return power;
}

static scaled shift_down(wide number, int bits) {
    return (scaled){(uint64_t)(number >> bits), number >> bits << bits != number};
}

static scaled scale_in_words(uint64_t number, int twos, int fives) {
    const int up = twos > 0 ? twos : 0, down = up - twos;
    uint64_t words[MAX_WORDS] = {0};
    const wide shifted = (wide)number << up % 64;
    memcpy(words + up / 64, &shifted, sizeof shifted);
    int count = up / 64 + 1 + (shifted >> 64 != 0);
    bool inexact = false;
    for (; fives > 0; fives -= fives < MAX_FIVES ? fives : MAX_FIVES) {
        const uint64_t factor = power_of_five(fives < MAX_FIVES ? fives : MAX_FIVES);
        wide carry = 0;
        for (int i = 0; i < count; i++, carry >>= 64)
            words[i] = (uint64_t)(carry += (wide)words[i] * factor);
        if (carry) words[count++] = (uint64_t)carry;
    }
    for (; fives < 0; fives += MAX_FIVES)
        inexact |=
            divide_words(words, count, power_of_five(-fives < MAX_FIVES ? -fives : MAX_FIVES)) != 0;

    for (int i = 0; i < down / 64; i++) inexact |= words[i] != 0;
    scaled top = shift_down((wide)words[down / 64 + 1] << 64 | words[down / 64], down % 64);
    top.inexact |= inexact;
    return top;
}

/* number * 2^twos * 5^fives, which is below 2^64. One product serves from about 1e-10 to 1e15. */
static inline scaled scale(uint64_t number, int twos, int fives) {
    if (twos > 0 || fives < 0 || fives > MAX_FIVES) return scale_in_words(number, twos, fives);
    return shift_down((wide)number * power_of_five(fives), -twos);
}

/* The shortest decimal that reads back as the number, and of several, the nearest. The number is
 * finite, and its sign is ignored.
 *
 * Scales the double and the two ends of the interval that rounds to it by one power of ten,
 * exactly, then drops digits while an integer stays between the ends. The C library has no such
 * function, and a search with printf and strtod is too slow for millions of values. */
static decimal shortest_decimal(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    const uint64_t hidden = UINT64_C(1) << 52, fraction = bits & (hidden - 1);
    const int field = (int)(bits >> 52 & 0x7ff);
    if (!field && !fraction) return (decimal){0};

    /* In quarters of the last place. Below a power of two, the doubles lie twice as close. */
    const uint64_t middle = 4 * (field ? hidden | fraction : fraction);
    const uint64_t below = !fraction && field > 1 ? 1 : 2;
    const int twos = (field ? field : 1) - 1077;
    /* 315653 / 2^20 is log10(2), closely enough for every exponent. A quarter is scaled to between
     * 10 and 100, so the numbers are below 2^62, and at least one digit will be dropped. */
    const int tens = 1 - (twos * 315653 >> 20);
    const scaled lower = scale(middle - below, twos + tens, tens);
    const scaled upper = scale(middle + 2, twos + tens, tens);
    scaled near = scale(middle, twos + tens, tens);

    /* An end is a tie, which goes to the even double. */
    const bool odd = fraction & 1;
    uint64_t least = lower.floor + (lower.inexact || odd);
    uint64_t most = upper.floor - (!upper.inexact && odd);
    uint64_t dropped = 0;
    int exponent = -tens;
    for (; (least + 9) / 10 <= most / 10; exponent++) {
        least = (least + 9) / 10;
        most /= 10;
        near.inexact |= dropped != 0;
        dropped = near.floor % 10;
        near.floor /= 10;
    }
    const bool up = dropped > 5 || (dropped == 5 && (near.inexact || near.floor & 1));
    const uint64_t digits = near.floor + up;
    return (decimal){digits < least ? least : digits > most ? most : digits, exponent};
}

/* ---- Digits ---------------------------------------------------------------------------------- */

enum { INTEGER_WORDS = 4 }; /* of WF_I256, the widest type */

/* Writes at least `least` digits so that they stop before `end`, and returns their start. */
static char *put_digits(char *end, uint64_t number, int least) {
    enum { GROUP = 4, GROUP_BASE = 10000 }; /* a group's digits don't wait for one another */
    for (; number >= GROUP_BASE; number /= GROUP_BASE, least -= GROUP) {
        const uint32_t group = number % GROUP_BASE;
        const char digits[GROUP] = {'0' + group / 1000, '0' + group / 100 % 10,
                                    '0' + group / 10 % 10, '0' + group % 10};
        end = memcpy(end - GROUP, digits, GROUP);
    }
    for (; number || least > 0; number /= 10, least--) *--end = (char)('0' + number % 10);
    return end;
}

wf_digits wf_digits_of_double(double number) {
    if (isnan(number)) return (wf_digits){"nan"};
    if (isinf(number)) return number < 0 ? (wf_digits){"-inf"} : (wf_digits){"inf"};

    const decimal shortest = shortest_decimal(number);
    char scratch[24] = "", *const scratch_end = scratch + sizeof scratch - 1;
    const char *digits = put_digits(scratch_end, shortest.digits, 1);
    const int length = (int)(scratch_end - digits);
    const int point = length + shortest.exponent; /* the digits that lie before the decimal point */

    static const char zeros[] = "0000000000000000";
    wf_digits out = {"-"};
    char *end = out.text + (signbit(number) ? 1 : 0);
    if (point > 16 || point < -3) { /* Python writes out 1e-4 and up to just under 1e16 */
        *end++ = digits[0];
        if (length > 1) end = stpcpy(stpcpy(end, "."), digits + 1);
        end = stpcpy(end, point > 0 ? "e+" : "e-");
        stpcpy(end, put_digits(scratch_end, (uint64_t)abs(point - 1), 2));
    } else if (point <= 0) {
        stpcpy(mempcpy(stpcpy(end, "0."), zeros, (size_t)-point), digits);
    } else if (point >= length) {
        stpcpy(mempcpy(stpcpy(end, digits), zeros, (size_t)(point - length)), ".0");
    } else {
        stpcpy(stpcpy(mempcpy(end, digits, (size_t)point), "."), digits + point);
    }
    return out;
}

static wf_digits digits_of_integer(const wf_type_row *type, const void *bytes) {
    const bool negative =
        type->kind == WF_TYPE_SIGNED && ((const int8_t *)bytes)[type->bytes - 1] < 0;
    uint64_t words[INTEGER_WORDS];
    memset(words, negative ? 0xff : 0, sizeof words);
    memcpy(words, bytes, type->bytes);
    bool carry = true;
    for (int i = 0; negative && i < INTEGER_WORDS; i++) {
        words[i] = ~words[i] + carry;
        carry = carry && words[i] == 0;
    }

    wf_digits out = {""};
    char *end = out.text + sizeof out.text;
    char *first = end - 1;
    while (words[1] | words[2] | words[3])
        first = put_digits(first, divide_words(words, INTEGER_WORDS, UINT64_C(1000000000)), 9);
    first = put_digits(first, words[0], 1);
    if (negative) *--first = '-';
    memmove(out.text, first, (size_t)(end - first));
    return out;
}

double wf_widen_to_double(wf_type type, const void *bytes) {
    const wf_type_row *row = &wf_types[type];
    if (type == WF_F64) {
        double number;
        memcpy(&number, bytes, sizeof number);
        return number;
    }
    uint64_t bits = 0;
    memcpy(&bits, bytes, row->bytes);
    const int fraction_bits = (int)row->precision - 1, all_ones = (1 << row->exponent_bits) - 1;
    const int exponent = (int)(bits >> fraction_bits) & all_ones;
    const uint64_t unit = UINT64_C(1) << fraction_bits, fraction = bits & (unit - 1);
    double magnitude = ldexp((double)(exponent ? unit + fraction : fraction),
                             (exponent ? exponent : 1) - all_ones / 2 - fraction_bits);
    if (exponent == all_ones) magnitude = fraction ? NAN : INFINITY;
    return bits >> fraction_bits >> row->exponent_bits ? -magnitude : magnitude;
}

wf_digits wf_digits_of(wf_type type, const void *bytes) {
    return wf_type_is_floating(type) ? wf_digits_of_double(wf_widen_to_double(type, bytes))
                                     : digits_of_integer(&wf_types[type], bytes);
}

/* ---- Strings from outside -------------------------------------------------------------------- */

bool wf_acts_on_terminals(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0x061c || code == 0x200e || code == 0x200f;
}

wf_shown_character wf_show_character(const char **text) {
    wf_shown_character shown = {""};
    uint32_t code;
    const size_t length = wf_decode_utf8(*text, SIZE_MAX, &code);
    if (length && !wf_acts_on_terminals(code))
        memcpy(shown.text, *text, length);
    else if (length > 1)
        snprintf(shown.text, sizeof shown.text, "\\u%04x", code & 0xffff);
    else
        snprintf(shown.text, sizeof shown.text, "\\x%02x", (unsigned char)**text);
    *text += length ? length : 1;
    return shown;
}

void wf_print_text(FILE *to, const char *text) {
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~') plain++;
    fwrite_unlocked(text, 1, plain, to);
    for (text += plain; *text;) fputs_unlocked(wf_show_character(&text).text, to);
}

bool wf_is_formula(const char *text) {
    text += strspn(text, " ");
    if (*text != '+' && *text != '-') return *text && strchr("=@\t\r\n", *text);
    const size_t digits = strspn(text + 1, "0123456789."), end = 1 + digits;
    return text[end] || !digits;
}
