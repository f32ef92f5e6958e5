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

    /* What the text shows of an unknown order. */
    bool rules_out[WF_READINGS];
    bool has_short_year;    /* it is three numbers, none of four digits */
    bool may_be_year_first; /* and that order makes a date too */
    uint8_t first, last;    /* of those numbers */
} wf_date;

/* False if the text is no date, or none in a stated order. */
bool wf_read_date(wf_text text, wf_date_order order, wf_date *date);

/* Takes the order from a format such as DMY, MM/DD/YYYY or %d.%m.%y %H:%M. */
bool wf_read_date_format(const char *format, wf_date_order *order);

/* -1, 0 or 1, going by the fields down to `part`. */
int wf_compare_dates(const wf_date *a, const wf_date *b, int reading, wf_date_part part);

/* Writes 2026, 2026-01 or 2026-01-31, in up to WF_DATE_BYTES with no NUL. */
enum { WF_DATE_BYTES = 10 };
wf_text wf_spell_date(const wf_date *date, int reading, wf_date_part part, char *to);

#endif
