/* What one cell says: a number with its unit, nothing, a word, or the label of a total. cell.c
 * reads numbers, and vocabulary.c knows the words. */
#ifndef WF_IO_CSV_CELL_H
#define WF_IO_CSV_CELL_H

#include "io/csv/csv.h"
#include "io/csv/syntax.h"

/* ---- Reading any cell ------------------------------------------------------------------------ */

typedef enum wf_cell_kind {
    WF_CELL_NUMBER,
    WF_CELL_MISSING,
    WF_CELL_WORD,
    WF_CELL_UNCLEAR,      /* a number, but with other marks than the notation's */
    WF_CELL_OUT_OF_RANGE, /* a number whose exponent is past the limit */
    WF_CELL_TOO_LONG,     /* an integer that could only be held rounded */
} wf_cell_kind;

/* Whether a point or a comma is a decimal mark. A doubted one is taken as a decimal mark, except in
 * a cell where it could also be a thousands mark, as in 1.234: such a cell is WF_CELL_UNCLEAR. */
typedef enum wf_mark_use { WF_MARK_NEVER, WF_MARK_DOUBTED, WF_MARK_DECIMAL } wf_mark_use;

/* How a table writes its numbers, and which cells mean "missing". */
typedef struct wf_notation {
    wf_mark_use point, comma;
    char thousands;         /* as the options state it, or 0 */
    bool infers_thousands;  /* none was stated, so cells may show it */
    bool decimal_is_stated; /* by the options, so 1,234 can be read in only one way */
    bool decimal_is_known;  /* it is stated, or some cell shows it */
    bool doubts_fractions;  /* "52,000" is a fraction only if another cell proves it */
    bool spaces_may_group;  /* a plain space within a cell is no separator */
    const char *const *missing;
    size_t missing_count;
    wf_number *missing_numbers; /* those of `missing` that are numbers, in lowest terms */
    size_t missing_number_count;
} wf_notation;

/* What a cell says about its column's marks. The first three are about the point or comma that
 * isn't the notation's decimal mark, and the last two about the one that is. */
enum {
    WF_ASSUMES_GROUPING = 1, /* 1,234 was read as 1234 */
    WF_PROVES_GROUPING = 2,  /* as 1,234.5 and 1,234,567 do */
    WF_REFUTES_GROUPING = 4, /* 1,5 was read as 1.5 */
    WF_ASSUMES_FRACTION = 8, /* $1.250 was read as 1.25, though money seldom has three places */
    WF_PROVES_FRACTION = 16,
};

typedef struct wf_cell_value {
    wf_number number;
    wf_unit unit;
    unsigned grouping; /* WF_ASSUMES_GROUPING and so on */
} wf_cell_value;

/* Removes the spaces around a cell, no-break spaces included. */
wf_cell wf_trim(wf_cell cell);

/* Reads any cell. Unless it is WF_CELL_NUMBER, value->number is WF_NUMBER_MISSING; an unclear cell
 * still gets its unit. */
wf_cell_kind wf_read_cell(const wf_notation *notation, wf_cell cell, wf_cell_value *value);

/* A quick test for words: it is true of most of them, and of nothing else. */
bool wf_is_plain_word(const wf_notation *notation, wf_cell cell);

/* Whether a trimmed cell is a number with these marks; `thousands` may be 0. */
bool wf_is_number_with(wf_cell cell, char decimal, char thousands);
/* The first thousands mark with which it is one, or 0. */
char wf_find_thousands_mark(wf_cell cell, char decimal);

/* The decimal mark that a trimmed cell shows, or 0: so in 1.5, 1,234.5 and 1,234,567, but not in
 * 1.234. */
char wf_shown_decimal_mark(wf_cell cell);

/* Whether a trimmed word has the look of a date or a time. */
bool wf_is_date(wf_cell cell);

/* Where a numeral that starts here would end, in any notation; `at` itself if there is none. A
 * numeral is a number's digits, marks and exponent, without its sign or unit. */
const char *wf_find_numeral_end(const char *at, const char *end);

/* Fills in `missing_numbers`, which the caller frees. Call it after the marks are set. False if out
 * of memory. */
bool wf_set_missing_numbers(wf_notation *notation);
bool wf_is_missing_number(const wf_notation *notation, const wf_number *number);

/* ---- The fast path: a plain number, eight digits at a time ----------------------------------- */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first digit is the lowest byte");

enum {
    WF_PLAIN_DIGITS = 19, /* 10^19 < 2^64 */
    WF_MAX_WRITTEN_EXPONENT = 400,
};

/* The value of eight digits, one in each byte. Each step joins neighbours: into numbers of 2
 * digits, then 4, then 8. */
static inline uint64_t wf_eight_digits(uint64_t digits) {
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    return (digits * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* Bit i is set if byte i of 16 is not a digit. */
static inline uint64_t wf_find_non_digits(const char *at) {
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
        (wf_find_non_digits(text) | wf_find_non_digits(text + 16) << 16 | beyond) ^ negative;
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

/* ---- Currencies, percent signs and units of measure ------------------------------------------ */

/* Gives the length of the longest currency that starts the text, and sets `unit`; or gives 0. */
size_t wf_take_currency(const char *at, const char *end, wf_unit *unit);

/* Whether all this text can be the unit after a number. If so, sets `unit`. */
bool wf_read_unit(const char *at, const char *end, wf_unit *unit);

/* True of a unit such as kg, which can only be a measure. A lone letter is as often a code, as in
 * "34 F" and "12A", and a whole word, as in "3 years", is as often a category. */
bool wf_is_surely_measure(const wf_unit *unit);

/* Whether a trimmed cell names a unit, as in the row below a header: m/s, EUR, $000, [a word]. */
bool wf_names_unit(wf_cell cell);

/* ---- Labels of totals and balances, whose rows would count the others twice ------------------ */

/* Builds the filter below, once. Call it before the rest of this section; any thread may. */
void wf_prepare_total_labels(void);

/* Whether a short cell starts or ends with a word such as "Total" or "Saldo". */
typedef enum wf_label_kind { WF_NO_LABEL, WF_BARE_LABEL, WF_LABEL_IN_PHRASE } wf_label_kind;
wf_label_kind wf_total_label_kind(wf_cell cell);

static inline bool wf_is_total_label(wf_cell cell) {
    return wf_total_label_kind(cell) != WF_NO_LABEL;
}

/* pandas calls its row of totals "All", and SAP marks one with asterisks. These mean that only in a
 * row's first cell. */
bool wf_is_leading_label(wf_cell cell);

enum { WF_LABEL_KEY_BYTES = 3 /* the shortest label */, WF_LABEL_FILTER_BITS = 13 };
enum { WF_STARTS_LABEL = 1, WF_ENDS_LABEL = 2 };

/* A key is three bytes in lower case. For the hash of each, this says whether some label starts or
 * ends with a key of that hash. */
extern unsigned char wf_label_filter[1 << WF_LABEL_FILTER_BITS];

static inline uint32_t wf_hash_label_key(const char *at) {
    const unsigned char *bytes = (const unsigned char *)at;
    const uint32_t key = (bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16) | 0x202020;
    return key * UINT32_C(0x9e3779b1) >> (32 - WF_LABEL_FILTER_BITS);
}

static inline bool wf_is_in_word(char byte) {
    return wf_is_letter(byte) || wf_is_digit(byte) || (byte & 0x80) || byte == '_';
}

/* A quick test that is true of every label, and of few other cells. It is inline because every cell
 * of text goes through it. */
static inline bool wf_may_be_total_label(const char *start, const char *end) {
    if (*start == '*') return true;
    start += *start == '-';
    if (end - start < WF_LABEL_KEY_BYTES || (wf_is_digit(*start) && wf_is_digit(end[-1])))
        return false;
    const bool may_start = wf_label_filter[wf_hash_label_key(start)] & WF_STARTS_LABEL;
    if (wf_is_digit(end[-1])) return may_start | !wf_is_in_word(*start); /* no label ends so */
    return may_start |
           (wf_label_filter[wf_hash_label_key(end - WF_LABEL_KEY_BYTES)] & WF_ENDS_LABEL) |
           !wf_is_in_word(*start) | !wf_is_in_word(end[-1]);
}

#endif
