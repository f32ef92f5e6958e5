/* Reads any cell as the exact decimal number that it spells, with its sign, marks and unit. This is
 * the general path: the parser tries wf_take_plain first. */
#include "io/csv/cell.h"

#include <stdlib.h>

/* ---- Numerals: digits, marks and an exponent ------------------------------------------------- */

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

/* The length of the space that starts the text, in any of its forms, or 0. */
static size_t match_space(const char *at, const char *end) {
    if (at == end || (*at > ' ' && *at <= '~')) return 0;
    return *at >= '\t' && *at <= '\r' ? 1 : match(at, end, spaces);
}

/* The same for a minus sign. */
static size_t match_minus(const char *at, const char *end) {
    return at < end && (*at & 0x80) ? match(at, end, minus_signs) : at < end && *at == '-';
}

/* Adds a run of digits, and returns its end. */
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

/* Takes the digits before the decimal mark. With thousands marks, groups are of three digits, or as
 * in India of two before the last. Returns their end, or NULL if the groups are wrong. */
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

/* Takes any exponent, and returns its end. Fortran writes D for E, but a D with no sign after it is
 * more likely part of a label. */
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

/* Gives WF_CELL_WORD unless it is a numeral with these marks. `thousands` may be 0. */
static wf_cell_kind read_numeral(wf_cell numeral, char decimal, char thousands, wf_number *number) {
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

/* The first thousands mark with which it is a numeral, or 0. */
static char numeral_thousands_mark(wf_cell numeral, char decimal) {
    wf_number number;
    for (const char *mark = ",. '"; *mark; mark++)
        if (*mark != decimal && read_numeral(numeral, decimal, *mark, &number) != WF_CELL_WORD)
            return *mark;
    return 0;
}

/* ---- Spaces, signs and units ----------------------------------------------------------------- */

enum { FOLDED_BYTES = 256 }; /* enough for a number of 80 full-width digits */

/* A cell with the shape of a number, taken apart. */
typedef struct parts {
    wf_cell numeral; /* empty in "$ -" */
    wf_unit unit;
    bool has_sign, negative, in_brackets;
    char folded[FOLDED_BYTES];
} parts;

static size_t trailing_space(const char *start, const char *end) {
    if (start == end || (end[-1] > ' ' && end[-1] <= '~')) return 0;
    for (size_t length = 3; length > 1; length--)
        if (length <= (size_t)(end - start) && match_space(end - length, end) == length)
            return length;
    /* After another high byte, 0xa0 is the end of a character, such as a-grave. */
    if (end - start > 1 && (end[-1] & end[-2] & 0x80)) return 0;
    return match_space(end - 1, end);
}

static const char *pass_spaces(const char *at, const char *end) {
    for (size_t length; (length = match_space(at, end));) at += length;
    return at;
}

wf_cell wf_trim(wf_cell cell) {
    const char *end = cell.text + cell.size, *start = pass_spaces(cell.text, end);
    for (size_t length; (length = trailing_space(start, end));) end -= length;
    return (wf_cell){start, (size_t)(end - start), cell.is_quoted};
}

/* Whether the text is the lower-case `word`, in any letter case and whatever the locale. */
static bool spells(const char *at, const char *end, const char *word) {
    if ((size_t)(end - at) != strlen(word)) return false;
    for (; at < end; at++, word++)
        if (wf_to_lower(*at) != *word) return false;
    return true;
}

/* Gives the cell with ASCII in place of the full-width forms U+FF01 to U+FF5E and of the
 * ideographic space, and with the usual yen sign. */
static wf_cell fold_width(wf_cell cell, char *folded) {
    const unsigned char *at = (const unsigned char *)cell.text, *end = at + cell.size;
    unsigned bits = 0;
    for (size_t i = 0; i < cell.size && cell.size <= FOLDED_BYTES; i++) bits |= at[i];
    if (!(bits & 0x80)) return cell;
    char *to = folded;
    while (at < end) {
        uint32_t code;
        if (!wf_decode_utf8(at, (size_t)(end - at), &code)) code = 0;
        if (code == 0xffe5) {
            to = mempcpy(to, "¥", strlen("¥"));
        } else if (code == 0x3000 || (code >= 0xff01 && code <= 0xff5e)) {
            *to++ = (char)(code == 0x3000 ? ' ' : code - 0xff01 + '!');
        } else {
            *to++ = (char)*at++;
            continue;
        }
        at += 3;
    }
    return wf_trim((wf_cell){folded, (size_t)(to - folded), cell.is_quoted});
}

/* Takes a sign or a bracket, and a currency, in either order. */
static const char *take_front(const char *at, const char *end, parts *found) {
    while (at < end && !wf_is_digit(*at)) {
        size_t length = match_minus(at, end);
        if (!found->has_sign && (length || *at == '+' || *at == '(')) {
            found->has_sign = true;
            found->negative = *at != '+';
            found->in_brackets = *at == '(';
            at += length ? length : 1;
            /* Apart from its number, a dash is more likely a bullet. */
            const char *next = pass_spaces(at, end);
            if (found->in_brackets || found->unit.kind || (next < end && !wf_is_digit(*next)))
                at = next;
        } else if (!found->unit.kind && (length = wf_take_currency(at, end, &found->unit))) {
            at = pass_spaces(at + length, end);
        } else {
            break;
        }
    }
    return at;
}

/* Takes a closing bracket or a trailing minus, on either side of any unit. */
static bool take_back(const char *at, const char *end, parts *found) {
    if (found->in_brackets) {
        at = pass_spaces(at, end);
        if (at == end || (*at != ')' && end[-1] != ')')) return false;
        if (*at == ')')
            at++;
        else
            end--;
    } else if (!found->has_sign && at < end) {
        const size_t minus = match_minus(at, end);
        const size_t last = !minus && end[-1] == '-' && end - at > 1 && end[-2] != ' ';
        found->negative = minus || last;
        at += minus;
        end -= last;
    }
    const wf_cell rest = wf_trim((wf_cell){at, (size_t)(end - at), false});
    return rest.size == 0 ||
           (!found->unit.kind && wf_read_unit(rest.text, rest.text + rest.size, &found->unit));
}

/* Splits a cell into its sign, numeral and unit. False if it hasn't the shape of a number. */
static bool take_apart(wf_cell cell, parts *found) {
    found->unit = (wf_unit){0};
    found->has_sign = found->negative = found->in_brackets = false;
    cell = fold_width(cell, found->folded);
    const char *end = cell.text + cell.size, *start = take_front(cell.text, end, found);
    const char *stop = wf_find_numeral_end(start, end);
    found->numeral = (wf_cell){start, (size_t)(stop - start), false};
    if (stop == start)
        return start == end && found->unit.kind && found->negative && !found->in_brackets;
    /* "12,-" is twelve with no cents as often as it is minus twelve, and "1. Place" is a rank. */
    if (stop < end && !wf_is_digit(stop[-1])) return false;
    /* A remark in brackets, such as "(3 rows)", is no debit. */
    return take_back(stop, end, found) && !(found->in_brackets && found->unit.kind == WF_UNIT_WORD);
}

static bool read_non_finite(wf_cell cell, wf_number *number) {
    const char *start = cell.text, *end = start + cell.size;
    const size_t minus = match_minus(start, end);
    start += minus ? minus : start < end && *start == '+';
    if (spells(start, end, "nan"))
        *number = (wf_number){.kind = WF_NUMBER_NAN};
    else if (spells(start, end, "inf") || spells(start, end, "infinity"))
        *number = (wf_number){.kind = WF_NUMBER_INFINITY, .negative = minus != 0};
    else
        return false;
    return true;
}

/* ---- Decimal and thousands marks ------------------------------------------------------------- */

static bool is_numeral_with(wf_cell numeral, char decimal, char thousands) {
    wf_number number;
    return read_numeral(numeral, decimal, thousands, &number) != WF_CELL_WORD;
}

bool wf_is_number_with(wf_cell cell, char decimal, char thousands) {
    parts found;
    wf_number number;
    return read_non_finite(cell, &number) ||
           (take_apart(cell, &found) &&
            (!found.numeral.size || is_numeral_with(found.numeral, decimal, thousands)));
}

char wf_find_thousands_mark(wf_cell cell, char decimal) {
    parts found;
    return take_apart(cell, &found) ? numeral_thousands_mark(found.numeral, decimal) : '\0';
}

char wf_shown_decimal_mark(wf_cell cell) {
    parts found;
    if ((!wf_cell_has(cell, '.') && !wf_cell_has(cell, ',')) || !take_apart(cell, &found) ||
        found.unit.kind == WF_UNIT_WORD || !found.numeral.size ||
        !wf_is_digit(found.numeral.text[found.numeral.size - 1]))
        return 0;
    const bool fits_point = numeral_thousands_mark(found.numeral, '.');
    if (fits_point == (numeral_thousands_mark(found.numeral, ',') != 0)) return 0;
    size_t points = 0;
    for (size_t i = 0; i < found.numeral.size; i++) points += found.numeral.text[i] == '.';
    if (points == 3 && !wf_cell_has(found.numeral, ',')) return 0; /* 192.168.100.200 */
    return fits_point ? '.' : ',';
}

/* Reads a numeral with `mark` as its decimal mark, if the notation allows that. */
static wf_cell_kind read_with_mark(const wf_notation *notation, wf_cell numeral, char mark,
                                   wf_cell_value *value) {
    const wf_mark_use use = mark == '.' ? notation->point : notation->comma;
    if (use == WF_MARK_NEVER) return WF_CELL_WORD;
    const wf_cell_kind kind = read_numeral(numeral, mark, notation->thousands, &value->number);
    if (use != WF_MARK_DOUBTED || kind != WF_CELL_NUMBER || !wf_cell_has(numeral, mark))
        return kind;
    if (is_numeral_with(numeral, mark == '.' ? ',' : '.', mark) && !wf_cell_has(numeral, 'e') &&
        !wf_cell_has(numeral, 'E'))
        return WF_CELL_UNCLEAR;
    value->grouping = WF_REFUTES_GROUPING;
    return kind;
}

/* Reads a numeral that must hold a thousands mark, when the options state none. */
static wf_cell_kind read_grouped(const wf_notation *notation, wf_cell numeral,
                                 wf_cell_value *value) {
    const char decimal = notation->comma == WF_MARK_DECIMAL ? ',' : '.';
    const char mark = numeral_thousands_mark(numeral, decimal);
    if (!mark || (mark == ' ' && !notation->spaces_may_group && wf_cell_has(numeral, ' ')))
        return WF_CELL_UNCLEAR;
    if (mark == '.' || mark == ',') {
        const bool is_proof =
            wf_cell_has(numeral, decimal) ||
            memchr(numeral.text, mark, numeral.size) != memrchr(numeral.text, mark, numeral.size);
        if (!is_proof && (wf_cell_has(numeral, 'e') || wf_cell_has(numeral, 'E')))
            return WF_CELL_UNCLEAR;
        value->grouping =
            is_proof || notation->decimal_is_stated ? WF_PROVES_GROUPING : WF_ASSUMES_GROUPING;
    }
    return read_numeral(numeral, decimal, mark, &value->number);
}

static wf_cell_kind read_in_notation(const wf_notation *notation, wf_cell numeral,
                                     wf_cell_value *value) {
    wf_cell_kind kind = read_with_mark(notation, numeral, '.', value);
    if (kind == WF_CELL_WORD) kind = read_with_mark(notation, numeral, ',', value);
    if (kind != WF_CELL_WORD && kind != WF_CELL_UNCLEAR) return kind;
    if (!wf_is_digit(numeral.text[numeral.size - 1])) return kind;
    kind = notation->infers_thousands ? read_grouped(notation, numeral, value) : WF_CELL_UNCLEAR;
    return kind != WF_CELL_UNCLEAR || numeral_thousands_mark(numeral, '.') ||
                   numeral_thousands_mark(numeral, ',')
               ? kind
               : WF_CELL_WORD;
}

/* ---- Cells ----------------------------------------------------------------------------------- */

/* Recognises most words, dates and times from their first bytes. It leaves open what could be nan,
 * null, NA or inf, or start with a currency, which has up to three letters. */
static bool starts_as_word(wf_cell cell) {
    const char *at = cell.text, *end = at + cell.size;
    if (wf_is_letter(*at)) {
        const int first = *at | 0x20, second = cell.size > 1 ? at[1] | 0x20 : 0;
        if (first == 'n' ? second == 'a' || second == 'u' || second == '/'
                         : first == 'i' && second == 'n')
            return false;
        if (wf_is_letter(end[-1]) || (*at >= 'a' && *at != 'k' && *at != 'z')) return true;
        while (at < end && wf_is_letter(*at)) at++;
        return at - cell.text > 3 || (at == cell.text + 1 && wf_is_digit(*at));
    }
    while (at < end && wf_is_digit(*at)) at++;
    return at > cell.text && at + 1 < end &&
           (*at == ':' || *at == '/' || (*at == '-' && wf_is_digit(at[1])));
}

bool wf_is_plain_word(const wf_notation *notation, wf_cell cell) {
    return cell.size && !notation->missing_count && starts_as_word(cell);
}

static wf_cell_kind classify(const wf_notation *notation, wf_cell cell, wf_cell_value *value) {
    parts found;
    if (!cell.size || starts_as_word(cell)) return WF_CELL_WORD;
    if (!take_apart(cell, &found))
        return read_non_finite(cell, &value->number) ? WF_CELL_NUMBER : WF_CELL_WORD;
    value->unit = found.unit;
    value->number = (wf_number){.kind = WF_NUMBER_INTEGER};
    if (!found.numeral.size) return WF_CELL_NUMBER;
    const wf_cell_kind kind = read_in_notation(notation, found.numeral, value);
    value->number.negative = found.negative;
    if (kind == WF_CELL_NUMBER && value->number.exponent < 0 && notation->infers_thousands &&
        !notation->decimal_is_stated) {
        const bool may_be_group =
            (found.unit.kind == WF_UNIT_CURRENCY || notation->doubts_fractions) &&
            value->number.exponent == -3 &&
            (is_numeral_with(found.numeral, '.', ',') && is_numeral_with(found.numeral, ',', '.'));
        value->grouping |= may_be_group ? WF_ASSUMES_FRACTION : WF_PROVES_FRACTION;
    }
    return kind;
}

static bool is_missing_marker(const wf_notation *notation, wf_cell cell) {
    const char *end = cell.text + cell.size;
    for (size_t i = 0; i < notation->missing_count; i++)
        if (strlen(notation->missing[i]) == cell.size &&
            memcmp(notation->missing[i], cell.text, cell.size) == 0)
            return true;
    return cell.size == 0 || spells(cell.text, end, "na") || spells(cell.text, end, "n/a") ||
           spells(cell.text, end, "null");
}

wf_cell_kind wf_read_cell(const wf_notation *notation, wf_cell cell, wf_cell_value *value) {
    *value = (wf_cell_value){0};
    cell = wf_trim(cell);
    wf_cell_kind kind =
        is_missing_marker(notation, cell) ? WF_CELL_MISSING : classify(notation, cell, value);
    if (kind == WF_CELL_NUMBER && wf_is_missing_number(notation, &value->number))
        kind = WF_CELL_MISSING;
    if (kind != WF_CELL_NUMBER) value->number = (wf_number){.kind = WF_NUMBER_MISSING};
    return kind;
}

bool wf_is_date(wf_cell cell) {
    size_t digits = 0, marks = 0, letters = 0;
    for (const char *at = cell.text; at < cell.text + cell.size; at++) {
        digits += wf_is_digit(*at);
        letters += wf_is_letter(*at);
        marks += *at == '-' || *at == '/' || *at == '.' || *at == ':';
    }
    return digits >= 3 && wf_is_digit(cell.text[0]) && letters <= 3 &&
           (marks >= 2 || wf_cell_has(cell, ':') ||
            (marks && digits >= 6 && !wf_cell_has(cell, '.')));
}

/* Gives each value one form, so that -9999 matches -9999.00. */
static wf_number in_lowest_terms(wf_number number) {
    if (number.kind == WF_NUMBER_INFINITY || number.kind == WF_NUMBER_NAN) return number;
    if (!number.low && !number.high) return (wf_number){.kind = WF_NUMBER_DECIMAL};
    magnitude value = (magnitude)number.high << 64 | number.low;
    for (; value >> 64 ? value % 10 == 0 : (uint64_t)value % 10 == 0; value /= 10)
        number.exponent++;
    return (wf_number){(uint64_t)value, (uint64_t)(value >> 64), number.exponent, WF_NUMBER_DECIMAL,
                       number.negative};
}

bool wf_set_missing_numbers(wf_notation *notation) {
    notation->missing_numbers = calloc(notation->missing_count + 1, sizeof(wf_number));
    if (!notation->missing_numbers) return false;
    for (size_t i = 0; i < notation->missing_count; i++) {
        const wf_cell cell = {notation->missing[i], strlen(notation->missing[i]), false};
        const wf_notation points = {.point = WF_MARK_DECIMAL};
        wf_cell_value value = {0};
        const bool is_number = (classify(notation, cell, &value) == WF_CELL_NUMBER &&
                                value.grouping != WF_ASSUMES_GROUPING) ||
                               classify(&points, cell, &value) == WF_CELL_NUMBER;
        if (is_number && !value.unit.kind)
            notation->missing_numbers[notation->missing_number_count++] =
                in_lowest_terms(value.number);
    }
    return true;
}

bool wf_is_missing_number(const wf_notation *notation, const wf_number *number) {
    if (notation->missing_number_count == 0) return false;
    const wf_number lowest = in_lowest_terms(*number);
    for (size_t i = 0; i < notation->missing_number_count; i++)
        if (memcmp(&lowest, &notation->missing_numbers[i], sizeof lowest) == 0) return true;
    return false;
}

bool wf_read_markers(const char *const *texts, size_t count, wf_markers *markers) {
    wf_notation notation = {.point = WF_MARK_DECIMAL, .missing = texts, .missing_count = count};
    if (!wf_set_missing_numbers(&notation)) return false;
    *markers = (wf_markers){notation.missing_numbers, notation.missing_number_count, NULL};
    for (size_t i = count; i-- > 0;)
        if (strpbrk(texts[i], "0123456789") &&
            !wf_is_number_with((wf_cell){texts[i], strlen(texts[i]), false}, '.', 0))
            markers->unreadable = texts[i];
    return true;
}

bool wf_is_missing_text(const wf_csv_options *options, wf_text text) {
    const wf_notation notation = {.missing = options->missing,
                                  .missing_count = options->missing_count};
    return is_missing_marker(&notation, (wf_cell){text.bytes, text.size, false});
}

bool wf_read_number(wf_text text, char decimal_mark, wf_number *number, wf_unit *unit) {
    const wf_cell cell = {text.bytes, text.size, false};
    const char shown = wf_shown_decimal_mark(cell);
    const bool has_comma = (shown ? shown : decimal_mark) == ',';
    const wf_notation notation = {.point = has_comma ? WF_MARK_NEVER : WF_MARK_DECIMAL,
                                  .comma = has_comma ? WF_MARK_DECIMAL : WF_MARK_NEVER,
                                  .infers_thousands = true,
                                  .spaces_may_group = true};
    wf_cell_value value;
    const wf_cell_kind kind = wf_read_cell(&notation, cell, &value);
    *number = value.number;
    *unit = value.unit;
    return kind == WF_CELL_NUMBER && !(has_comma && (value.grouping & WF_ASSUMES_GROUPING));
}
