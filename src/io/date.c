/* Reads dates. A text is first cut into its fields and its time, and then the fields get their
 * meanings. strptime needs the format in advance, and knows the month names of one locale. */
#include "io/date.h"

#include <string.h>

#include "io/csv/syntax.h"

enum { MOST_FIELDS = 3, MOST_DIGITS = 14, WORD_BYTES = 12, SHORTEST_NAME = 3 };
enum { SECOND = 1000000000 };

/* ---- Words ----------------------------------------------------------------------------------- */

/* English, German, French, Spanish, Italian, Portuguese and Dutch, each name after a space. */
static const char *const month_names[] = {
    " january januar jänner janvier enero gennaio janeiro januari",
    " february februar février fevrier febrero febbraio fevereiro februari",
    " march märz maerz mrz mars marzo março marco maart mrt",
    " april avril abril aprile",
    " may mai mayo maggio maio mei",
    " june juni juin junio giugno junho",
    " july juli juillet julio luglio julho",
    " august août aout agosto augustus",
    " september septembre septiembre settembre setembro",
    " october oktober octobre octubre ottobre outubro",
    " november novembre noviembre novembro",
    " december dezember décembre decembre diciembre dicembre dezembro"};

/* These say nothing about the date. */
static const char weekdays[] = " monday tuesday wednesday thursday friday saturday sunday";
static const char fillers[] = " st nd rd th er of de at t 年 月 日 년 월 일 ";

/* A word in lower case, after a space, so that it matches only the start of a name in a list. */
typedef struct word {
    char text[WORD_BYTES + 3];
    size_t size;
} word;

typedef struct scanner {
    const char *at, *end;
} scanner;

static char peek(const scanner *text) {
    return text->at < text->end ? *text->at : '\0';
}

static bool is_in_word(char byte) {
    return wf_is_letter(byte) || (byte & 0x80);
}

/* In UTF-8, the capitals from À to Þ are 0xc3 and a byte that is 0x20 below the small letter's. */
static char lower_after(char previous, char byte) {
    return previous == '\xc3' && (unsigned char)byte < 0x9f ? (char)(byte | 0x20)
                                                            : wf_to_lower(byte);
}

/* A longer word is cut to a size that no name has. */
static word take_word(scanner *text) {
    word found = {" ", 0};
    for (; is_in_word(peek(text)); text->at++) {
        if (found.size == WORD_BYTES) continue;
        found.text[found.size + 1] = lower_after(found.text[found.size], *text->at);
        found.size++;
    }
    return found;
}

/* 0 unless the word starts the names of just one month. */
static uint32_t month_of(const word *name) {
    uint32_t month = 0;
    for (uint32_t i = 0; i < 12 && name->size >= SHORTEST_NAME; i++) {
        if (!strstr(month_names[i], name->text)) continue;
        if (month) return 0;
        month = i + 1;
    }
    return month;
}

static bool is_among(const char *list, word each) {
    each.text[each.size + 1] = ' ';
    return strstr(list, each.text);
}

static bool is_filler(word each) {
    return (each.size >= SHORTEST_NAME && strstr(weekdays, each.text)) || is_among(fillers, each);
}

/* ---- Fields and times ------------------------------------------------------------------------ */

typedef struct field {
    uint64_t value;
    int digits; /* 0 for a month's name */
} field;

typedef struct pieces {
    field fields[MOST_FIELDS];
    int count;
    bool has_time, has_dash;
    int64_t nanoseconds, time_unit;
} pieces;

/* The value wraps past 19 digits, which no caller accepts. */
static field take_number(scanner *text) {
    field found = {0};
    for (; wf_is_digit(peek(text)); text->at++, found.digits++)
        found.value = found.value * 10 + (uint64_t)(*text->at - '0');
    return found;
}

static inline bool take_mark(scanner *text, const char *marks) {
    bool is_there = false;
    for (; *marks; marks++) is_there |= *marks == peek(text);
    text->at += is_there;
    return is_there;
}

/* Newer systems put a narrow no-break space before AM and PM. */
static void pass_spaces(scanner *text) {
    while (take_mark(text, " ")) continue;
    if (text->end - text->at >= 3 && memcmp(text->at, "\xe2\x80\xaf", 3) == 0) text->at += 3;
    if (text->end - text->at >= 2 && memcmp(text->at, "\xc2\xa0", 2) == 0) text->at += 2;
}

/* Zones are capitals, as in CET and PT. Any other word could be some language's PM. */
static bool is_zone(const char *letters, word name) {
    if (is_among(" z utc gmt h hrs uhr uur ", name)) return true;
    for (size_t i = 0; i < name.size; i++)
        if (letters[i] < 'A' || letters[i] > 'Z') return false;
    const char last = name.text[name.size];
    return (name.size >= SHORTEST_NAME ? last != 'm' : last == 't') && !month_of(&name);
}

/* Passes Z, UTC, +01:00, GMT+1, (CET), [Europe/Paris] and so on. */
static void pass_zone(scanner *text) {
    for (const char *start = NULL; start != text->at && peek(text);) {
        start = text->at;
        pass_spaces(text);
        scanner ahead = *text;
        const word name = wf_is_letter(peek(text)) ? take_word(&ahead) : (word){0};
        if (name.size && is_zone(text->at, name)) *text = ahead;
        if (take_mark(text, "+-"))
            while (take_mark(text, "0123456789:")) continue;
        if (take_mark(text, "(["))
            while (peek(text) && !take_mark(text, ")]")) text->at++;
    }
}

/* Takes any PM, p, p.m. or p. m., or the like for AM. False if the hour doesn't go with it. */
static bool take_half_of_day(scanner *text, field *hour) {
    pass_spaces(text);
    scanner ahead = *text;
    const bool is_morning = take_mark(&ahead, "aA");
    if (!is_morning && !take_mark(&ahead, "pP")) return true;
    scanner whole = ahead;
    if (take_mark(&whole, ".")) pass_spaces(&whole);
    if (take_mark(&whole, "mM")) ahead = whole;
    if (is_in_word(peek(&ahead))) return true;
    (void)take_mark(&ahead, ".");
    *text = ahead;
    if (hour->value > 12) return !is_morning;
    hour->value = hour->value % 12 + (is_morning ? 0 : 12);
    return true;
}

/* Takes what follows the hour: minutes, any seconds, any AM or PM, and any zone. */
static bool take_time(scanner *text, field hour, pieces *found) {
    const field minute = take_mark(text, ":.") ? take_number(text) : (field){0};
    const bool has_seconds = take_mark(text, ":.");
    const field second = has_seconds ? take_number(text) : (field){0, 2};
    int64_t fraction = 0;
    found->time_unit = (int64_t)SECOND * (has_seconds ? 1 : 60);
    if (take_mark(text, ".,:"))
        for (int64_t unit = SECOND / 10; wf_is_digit(peek(text)); unit /= 10) {
            fraction += unit * (*text->at++ - '0');
            if (unit) found->time_unit = unit;
        }
    if (!take_half_of_day(text, &hour)) return false;
    pass_zone(text);
    if (found->has_time || hour.digits > 2 || minute.digits != 2 || second.digits != 2 ||
        hour.value > 24 || minute.value > 59 || second.value > 60)
        return false;
    found->has_time = true;
    found->nanoseconds =
        (int64_t)((hour.value * 60 + minute.value) * 60 + second.value) * SECOND + fraction;
    return true;
}

/* A time with no marks: 1015 or 101500. */
static bool take_compact_time(scanner *text, field time, pieces *found) {
    if (found->has_time || (time.digits != 4 && time.digits != 6)) return false;
    const int64_t all = (int64_t)time.value * (time.digits == 4 ? 100 : 1);
    found->has_time = true;
    found->nanoseconds = ((all / 10000 * 60 + all / 100 % 100) * 60 + all % 100) * SECOND;
    found->time_unit = (int64_t)SECOND * (time.digits == 4 ? 60 : 1);
    pass_zone(text);
    return all / 10000 <= 24 && all / 100 % 100 < 60 && all % 100 <= 60;
}

static bool take_digits(scanner *text, pieces *found) {
    const field number = take_number(text);
    const bool is_whole = found->count == MOST_FIELDS || found->fields[0].digits == 8;
    if (number.digits > MOST_DIGITS) return false;
    /* In a server's log, a colon also comes between the year and the hour. */
    if (number.digits <= 2 && (peek(text) == ':' || (is_whole && peek(text) == '.')))
        return take_time(text, number, found);
    if (is_whole) return take_compact_time(text, number, found);
    if (number.digits < MOST_DIGITS) {
        found->fields[found->count++] = number;
        return true;
    }
    found->fields[found->count++] = (field){number.value / 1000000, 8};
    return take_compact_time(text, (field){number.value % 1000000, 6}, found);
}

/* Takes the usual start, three numbers with one mark between them, sooner than the rest would. */
static void take_plain_date(scanner *text, pieces *found) {
    scanner ahead = *text;
    const field first = take_number(&ahead);
    const char mark = peek(&ahead);
    if (!first.digits || (mark != '-' && mark != '/' && mark != '.')) return;
    ahead.at++;
    const field second = take_number(&ahead);
    if (!second.digits || peek(&ahead) != mark) return;
    ahead.at++;
    const field third = take_number(&ahead);
    if (!third.digits) return;
    found->fields[0] = first;
    found->fields[1] = second;
    found->fields[2] = third;
    found->count = MOST_FIELDS;
    text->at = ahead.at + (peek(&ahead) == 'T' || peek(&ahead) == ' ');
}

static bool cut(wf_text whole, pieces *found) {
    scanner text = {whole.bytes, whole.bytes + whole.size};
    take_plain_date(&text, found);
    while (text.at < text.end) {
        if (wf_is_digit(*text.at)) {
            if (!take_digits(&text, found)) return false;
        } else if (is_in_word(*text.at)) {
            const word name = take_word(&text);
            if (is_filler(name)) continue;
            const uint32_t month = month_of(&name);
            if (!month || found->count == MOST_FIELDS) return false;
            found->fields[found->count++] = (field){month, 0};
        } else {
            found->has_dash |= *text.at == '-';
            if (text.at == whole.bytes || !take_mark(&text, "-/ .,:_")) return false;
        }
    }
    return true;
}

/* ---- The fields' meanings -------------------------------------------------------------------- */

/* As in POSIX, two digits stand for 1969 to 2068. 0 if the field is no year. */
static uint32_t year_of(field year) {
    if (year.digits == 2) return (uint32_t)year.value + (year.value < 69 ? 2000 : 1900);
    return year.digits == 4 ? (uint32_t)year.value : 0;
}

static bool is_month(field month) {
    return month.digits <= 2 && month.value >= 1 && month.value <= 12;
}

static bool is_date(field year, field month, field day) {
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const uint32_t y = year_of(year);
    const bool is_leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0);
    return y && is_month(month) && day.digits >= 1 && day.digits <= 2 && day.value >= 1 &&
           day.value <= lengths[month.value - 1] + (uint64_t)(month.value == 2 && is_leap);
}

static void set_date(wf_date *date, wf_date_part finest, field year, field month, field day) {
    date->finest = finest;
    date->year = (uint16_t)year_of(year);
    memset(date->month, (int)month.value, sizeof date->month);
    memset(date->day, (int)day.value, sizeof date->day);
}

static bool try_date(wf_date *date, field year, field month, field day) {
    set_date(date, WF_DAY, year, month, day);
    return is_date(year, month, day);
}

static void weigh(wf_date *date, wf_date_doubt doubt, bool has_other_meaning) {
    *(has_other_meaning ? &date->doubt : &date->settles) = doubt;
}

static bool read_three(field a, field b, field c, wf_date_order order, wf_date *date) {
    if (a.digits == 0) return try_date(date, c, a, b);
    if (a.digits == 4 || (order == WF_YEAR_FIRST && c.digits < 4)) return try_date(date, a, b, c);
    if (order == WF_UNKNOWN_ORDER) {
        weigh(date, b.digits ? WF_YEAR_MAY_LEAD : WF_YEAR_MAY_LEAD_NAME, is_date(a, b, c));
        date->first = (uint8_t)a.value;
        date->last = (uint8_t)c.value;
    }
    if (b.digits == 0 || order == WF_DAY_FIRST) return try_date(date, c, b, a);
    if (order != WF_UNKNOWN_ORDER) return order == WF_MONTH_FIRST && try_date(date, c, a, b);

    date->rules_out[WF_DAY_FIRST] = !is_date(c, b, a);
    date->rules_out[WF_MONTH_FIRST] = !is_date(c, a, b);
    date->has_short_year = c.digits == 2;
    if (date->rules_out[WF_DAY_FIRST]) return try_date(date, c, a, b);
    set_date(date, WF_DAY, c, b, a);
    if (date->rules_out[WF_MONTH_FIRST]) return true;
    date->month[WF_MONTH_FIRST] = (uint8_t)a.value;
    date->day[WF_MONTH_FIRST] = (uint8_t)b.value;
    return true;
}

/* Spreadsheets write a month as Jan-26. With a space, 26 is more likely the day. */
static bool read_two(field a, field b, bool has_dash, wf_date_format format, wf_date *date) {
    const bool year_leads = a.digits == 4 || (format.month_order == WF_YEAR_FIRST && b.digits < 4);
    const field year = year_leads ? a : b, month = year_leads ? b : a, leap_year = {2000, 4};
    set_date(date, WF_MONTH, year, month, (field){0});
    if (!date->year || !is_month(month)) return false;
    if (year.digits == 4 || format.month_order != WF_UNKNOWN_ORDER) return true;
    if (format.order != WF_DAY_FIRST) weigh(date, WF_YEAR_MAY_BE_DAY, is_date(leap_year, a, b));
    return a.digits == 0 && has_dash;
}

/* Six digits are a year and a month, or a day whose year has two digits. */
static bool read_six(uint64_t n, wf_date_format format, wf_date *date) {
    const field high = {n / 10000, 2}, middle = {n / 100 % 100, 2}, low = {n % 100, 2};
    const bool has_order = format.order != WF_UNKNOWN_ORDER;
    const bool may_be_short = format.year_digits != 4 && format.month_order == WF_UNKNOWN_ORDER;
    if (format.month_order == WF_MONTH_FIRST &&
        read_two(high, (field){n % 10000, 4}, false, format, date) && wf_has_likely_year(date))
        return true;
    if ((has_order && format.year_digits == 2) ||
        !read_two((field){n / 100, 4}, low, false, format, date) || !wf_has_likely_year(date))
        return has_order && may_be_short && read_three(high, middle, low, format.order, date);
    if (may_be_short)
        weigh(date, WF_YEAR_MAY_BE_SHORT,
              format.order != WF_MONTH_FIRST && is_date(high, middle, low));
    return true;
}

/* A year, or fields with no marks between them. Unless the order is stated the year comes first,
 * and must be a likely one, since the number may well be something else. */
static bool read_one(field all, wf_date_format format, wf_date *date) {
    const uint64_t n = all.value;
    if (all.digits == 4) {
        set_date(date, WF_YEAR, all, (field){0}, (field){0});
        return date->year && format.month_order == WF_UNKNOWN_ORDER;
    }
    if (all.digits != 8) return all.digits == 6 && read_six(n, format, date);
    if (format.order < WF_YEAR_FIRST &&
        read_three((field){n / 1000000, 2}, (field){n / 10000 % 100, 2}, (field){n % 10000, 4},
                   format.order, date) &&
        date->year >= 1800)
        return true;
    return try_date(date, (field){n / 10000, 4}, (field){n / 100 % 100, 2}, (field){n % 100, 2}) &&
           wf_has_likely_year(date);
}

bool wf_read_date(wf_text text, wf_date_format format, wf_date *date) {
    pieces found = {0};
    *date = (wf_date){0};
    if (!cut(text, &found)) return false;
    const field *each = found.fields;
    const bool is_read =
        found.count == 3   ? read_three(each[0], each[1], each[2], format.order, date)
        : found.count == 2 ? read_two(each[0], each[1], found.has_dash, format, date)
                           : found.count == 1 && read_one(each[0], format, date);
    if (!is_read || !found.has_time) return is_read;
    const bool has_day = date->finest == WF_DAY;
    date->finest = WF_TIME;
    date->nanoseconds = found.nanoseconds;
    date->time_unit = found.time_unit;
    return has_day;
}

/* ---- Formats, order and spelling ------------------------------------------------------------- */

static int count_year_digits(const char *text) {
    if (strchr(text, '%')) return strstr(text, "%y") || strstr(text, "%D") ? 2 : 4;
    return strcasestr(text, "yyyy") ? 4 : strcasestr(text, "yy") ? 2 : 0;
}

bool wf_read_date_format(const char *text, wf_date_format *format) {
    static const char *const names[] = {"dmy", "mdy", "ymd"};
    /* After a %, M is the minute. */
    static const char codes[] = "deYymbBFD", *const meanings[] = {"d", "d", "y",   "y",  "m",
                                                                  "m", "m", "ymd", "mdy"};
    const bool has_codes = strchr(text, '%');
    char seen[MOST_FIELDS + 1] = "";
    size_t count = 0;
    for (const char *at = text; *at && count < MOST_FIELDS; at++) {
        const char letter[] = {wf_to_lower(*at), '\0'}, *letters = letter;
        if (has_codes) {
            const bool is_code =
                at > text && (at[-1] == '%' || (at[-1] == '-' && at - text > 1 && at[-2] == '%'));
            const char *code = is_code ? strchr(codes, *at) : NULL;
            letters = code ? meanings[code - codes] : "";
        }
        for (; wf_is_letter(*letters) && count < MOST_FIELDS; letters++)
            if (!strchr(seen, *letters)) seen[count++] = *letters;
    }
    *format = WF_NO_DATE_FORMAT;
    format->year_digits = count_year_digits(text);
    if (strcmp(seen, "my") == 0) format->month_order = WF_MONTH_FIRST;
    if (strcmp(seen, "ym") == 0) format->month_order = WF_YEAR_FIRST;
    for (wf_date_order order = WF_DAY_FIRST; order < WF_UNKNOWN_ORDER; order++)
        if (strcmp(seen, names[order]) == 0) format->order = order;
    return format->order != WF_UNKNOWN_ORDER || format->month_order != WF_UNKNOWN_ORDER;
}

static int32_t day_number(const wf_date *date, int reading, wf_date_part part) {
    return date->year * 512 + (part >= WF_MONTH ? date->month[reading] * 32 : 0) +
           (part >= WF_DAY ? date->day[reading] : 0);
}

int wf_compare_dates(const wf_date *a, const wf_date *b, int reading, wf_date_part part) {
    int64_t gap = day_number(a, reading, part) - day_number(b, reading, part);
    if (gap == 0 && part == WF_TIME)
        gap = a->nanoseconds / b->time_unit - b->nanoseconds / b->time_unit;
    return (gap > 0) - (gap < 0);
}

wf_text wf_spell_date(const wf_date *date, int reading, wf_date_part part, char *to) {
    const int year = date->year, month = date->month[reading], day = date->day[reading];
    const char text[WF_DATE_BYTES] = {'0' + year / 1000,
                                      '0' + year / 100 % 10,
                                      '0' + year / 10 % 10,
                                      '0' + year % 10,
                                      '-',
                                      '0' + month / 10,
                                      '0' + month % 10,
                                      '-',
                                      '0' + day / 10,
                                      '0' + day % 10};
    return (wf_text){memcpy(to, text, sizeof text), part == WF_YEAR    ? 4
                                                    : part == WF_MONTH ? 7
                                                                       : 10};
}
