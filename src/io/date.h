/* Dates as exports spell them, with or without a time. docs/groups.md lists the spellings. */
#ifndef WF_IO_DATE_H
#define WF_IO_DATE_H

#include "io/rows.h"

/* The order of the fields in a date such as 01/02/03. */
typedef enum wf_date_order {
    WF_DAY_FIRST,
    WF_MONTH_FIRST,
    WF_YEAR_FIRST,
    WF_UNKNOWN_ORDER
} wf_date_order;

/* What --date-format states. A format with no day, such as MM/YY, has only a month_order. */
typedef struct wf_date_format {
    wf_date_order order, month_order;
    int year_digits; /* 2 or 4, or 0 if it doesn't say */
} wf_date_format;

#define WF_NO_DATE_FORMAT ((wf_date_format){WF_UNKNOWN_ORDER, WF_UNKNOWN_ORDER, 0})

/* A spelling that is read in its usual way, but may have another meaning. */
typedef enum wf_date_doubt {
    WF_NO_DOUBT,
    WF_YEAR_MAY_LEAD,      /* 26/01/05 */
    WF_YEAR_MAY_LEAD_NAME, /* 26-Jan-05 */
    WF_YEAR_MAY_BE_DAY,    /* Jan-05 */
    WF_YEAR_MAY_BE_SHORT,  /* 201001 */
    WF_DATE_DOUBTS
} wf_date_doubt;

/* An unknown order is one of the first two, and a text is read in both. */
enum { WF_READINGS = 2 };

/* Each includes those before it. */
typedef enum wf_date_part { WF_NO_DATE, WF_YEAR, WF_MONTH, WF_DAY, WF_TIME } wf_date_part;

typedef struct wf_date {
    wf_date_part finest; /* that the text has; finer fields are 0 */
    uint16_t year;
    /* By order. Where only one order makes a date, both have that one. */
    uint8_t month[WF_READINGS], day[WF_READINGS];
    int64_t nanoseconds; /* as written, whatever the time zone */
    int64_t time_unit;   /* the nanoseconds of the time's last digit */

    /* What the text shows of an unknown format. */
    bool rules_out[WF_READINGS];
    wf_date_doubt doubt;   /* that it raises */
    wf_date_doubt settles; /* it has that spelling, but only the usual meaning is a date */
    bool has_short_year;   /* it is three numbers, none of four digits */
    uint8_t first, last;   /* its outer numbers, where the year may lead */
} wf_date;

/* Whether a number that can be read as this date may well be meant as one. 9999 stands for never.
 */
static inline bool wf_has_likely_year(const wf_date *date) {
    return date->year >= 1800 && (date->year <= 2200 || date->year == 9999);
}

/* False if the text is no date, or none in a stated order. */
bool wf_read_date(wf_text text, wf_date_format format, wf_date *date);

/* Reads a format such as DMY, YYYYMM, MM/DD/YYYY or %d.%m.%y %H:%M. */
bool wf_read_date_format(const char *text, wf_date_format *format);

/* -1, 0 or 1, going by the fields down to `part`, and in a time by those that b has. */
int wf_compare_dates(const wf_date *a, const wf_date *b, int reading, wf_date_part part);

/* Writes 2026, 2026-01 or 2026-01-31, in up to WF_DATE_BYTES with no NUL. */
enum { WF_DATE_BYTES = 10 };
wf_text wf_spell_date(const wf_date *date, int reading, wf_date_part part, char *to);

#endif
