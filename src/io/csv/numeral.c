#include "io/csv/numeral.h"

#include <stdlib.h>
#include <string.h>

#include "io/csv/plain.h"

typedef unsigned __int128 magnitude;

/* The significant digits so far, and what rounding needs of those that didn't fit. */
typedef struct digits {
    magnitude value;
    int64_t exponent;
    size_t significant;
    int first_dropped;
    bool dropped_more;
} digits;

/* Each list ends with NULL. A lone byte above 127 is Windows-1252's form. */
static const char *const spaces[] = {
    " ", "\xe2\x80\xaf", "\xe2\x80\x89", "\xef\xbb\xbf", "\xc2\xa0", "\xa0", NULL};
static const char *const apostrophes[] = {"'", "\xe2\x80\x99", "\x92", NULL};
static const char *const minus_signs[] = {"-", "\xe2\x88\x92", "\xe2\x80\x93", "\x96", NULL};

/* The length of the one of `forms` that the text starts with, or 0. */
static size_t match(const char *at, const char *end, const char *const *forms) {
    for (; at < end && *forms; forms++) {
        if (*at != **forms) continue;
        const size_t length = strlen(*forms);
        if (length <= (size_t)(end - at) && memcmp(at, *forms, length) == 0) return length;
    }
    return 0;
}

size_t wf_match_space(const char *at, const char *end) {
    if (at == end || (*at > ' ' && *at <= '~')) return 0;
    return *at >= '\t' && *at <= '\r' ? 1 : match(at, end, spaces);
}

size_t wf_match_minus(const char *at, const char *end) {
    return at < end && (*at & 0x80) ? match(at, end, minus_signs) : at < end && *at == '-';
}

static const char *take_run(const char *at, const char *end, digits *digits) {
    for (; at < end && wf_is_digit(*at); at++) {
        const int digit = *at - '0';
        if (digits->significant < WF_NUMBER_DIGITS) {
            digits->value = digits->value * 10 + (unsigned)digit;
        } else {
            digits->exponent++;
            if (digits->significant == WF_NUMBER_DIGITS)
                digits->first_dropped = digit;
            else
                digits->dropped_more |= digit != 0;
        }
        digits->significant += digits->value != 0;
    }
    return at;
}

static size_t match_thousands(const char *at, const char *end, char mark) {
    if (mark == ' ') return match(at, end, spaces);
    if (mark == '\'') return match(at, end, apostrophes);
    return mark && at < end && *at == mark;
}

/* Groups are of three digits, or as in India of two before the last. NULL if they aren't. */
static const char *take_whole_part(const char *start, const char *end, char mark, digits *digits) {
    const char *at = take_run(start, end, digits);
    size_t length = match_thousands(at, end, mark);
    if (length && (at == start || at - start > 3 || *start == '0')) return NULL;
    while (length) {
        start = at + length;
        at = take_run(start, end, digits);
        length = match_thousands(at, end, mark);
        if (at - start != 3 && !(length && at - start == 2 && mark != '.')) return NULL;
    }
    return at;
}

/* Fortran writes D for E. Without a sign after it, that is more likely a label. */
static const char *take_exponent(const char *start, const char *end, int *exponent) {
    if (start == end || ((*start | 0x20) != 'e' && (*start | 0x20) != 'd')) return start;
    const char *at = start + 1;
    const size_t minus = match(at, end, minus_signs);
    at += minus ? minus : at < end && *at == '+';
    if (at == end || !wf_is_digit(*at) || ((*start | 0x20) == 'd' && at == start + 1)) return start;
    for (; at < end && wf_is_digit(*at); at++)
        if (*exponent <= WF_MAX_WRITTEN_EXPONENT) *exponent = *exponent * 10 + (*at - '0');
    if (minus) *exponent = -*exponent;
    return at;
}

static void round_to_even(digits *digits) {
    const magnitude root = UINT64_C(10000000000000000000), limit = root * root; /* 10^38 */
    if (digits->first_dropped > 5 ||
        (digits->first_dropped == 5 && (digits->dropped_more || (digits->value & 1))))
        digits->value++;
    if (digits->value == limit) {
        digits->value = limit / 10;
        digits->exponent++;
    }
}

const char *wf_find_numeral_end(const char *at, const char *end) {
    const char *start = at;
    bool has_digits = false;
    while (at < end) {
        has_digits |= wf_is_digit(*at);
        if (wf_is_digit(*at) || *at == '.' || *at == ',') {
            at++;
            continue;
        }
        const size_t mark = (*at == '_') + match(at, end, spaces) + match(at, end, apostrophes);
        if (!mark || at + mark == end || !wf_is_digit(at[mark])) break;
        at += mark;
    }
    return has_digits ? take_exponent(at, end, &(int){0}) : start;
}

wf_cell_kind wf_read_numeral(wf_cell numeral, char decimal, char thousands, wf_number *number) {
    const char *start = numeral.text, *end = start + numeral.size;
    digits digits = {0};
    const char *whole_end = take_whole_part(start, end, thousands, &digits), *at = whole_end;
    if (!at) return WF_CELL_WORD;
    if (at < end && *at == decimal) {
        at = take_run(at + 1, end, &digits);
        digits.exponent -= at - whole_end - 1;
    }
    int written = 0;
    const bool has_digits = whole_end > start || at > whole_end + 1;
    if (!has_digits || take_exponent(at, end, &written) != end) return WF_CELL_WORD;

    if (whole_end == end && (digits.first_dropped || digits.dropped_more)) return WF_CELL_TOO_LONG;
    round_to_even(&digits);
    const int64_t exponent = digits.value ? digits.exponent + written : 0;
    if (abs(written) > WF_MAX_WRITTEN_EXPONENT || llabs(exponent) > WF_NUMBER_MAX_EXPONENT)
        return WF_CELL_OUT_OF_RANGE;
    *number = (wf_number){(uint64_t)digits.value, (uint64_t)(digits.value >> 64), (int32_t)exponent,
                          whole_end == end ? WF_NUMBER_INTEGER : WF_NUMBER_DECIMAL, false};
    return WF_CELL_NUMBER;
}

char wf_numeral_thousands_mark(wf_cell numeral, char decimal) {
    wf_number number;
    for (const char *mark = ",. '"; *mark; mark++)
        if (*mark != decimal && wf_read_numeral(numeral, decimal, *mark, &number) != WF_CELL_WORD)
            return *mark;
    return 0;
}
