/* What a cell says: a number, nothing, or a word. */
#ifndef WF_IO_CSV_CELL_H
#define WF_IO_CSV_CELL_H

#include "io/csv/numeral.h"
#include "io/csv/units.h"

/* Whether a point or a comma is a decimal mark. A doubted one is, except where it could also be a
 * thousands mark, as in 1.234. */
typedef enum wf_mark_use { WF_MARK_NEVER, WF_MARK_DOUBTED, WF_MARK_DECIMAL } wf_mark_use;

typedef struct wf_notation {
    wf_mark_use point, comma;
    char thousands;         /* as stated, or 0 */
    bool infers_thousands;  /* none was stated, so cells may show it */
    bool decimal_is_stated; /* so 1,234 needs no proof */
    bool decimal_is_known;  /* it is stated, or some cell shows it */
    bool doubts_fractions;  /* so "52,000" needs proof, as money does */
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
    unsigned grouping;
} wf_cell_value;

/* Without the spaces around it, no-break spaces included. */
wf_cell wf_trim(wf_cell cell);

/* Anything but a number gives WF_NUMBER_MISSING, though an unclear one has its unit. */
wf_cell_kind wf_read_cell(const wf_notation *notation, wf_cell cell, wf_cell_value *value);

/* A quick test that is true only of words, and of most. */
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

/* Once the marks are set. Fails for lack of memory. The caller frees `missing_numbers`. */
bool wf_set_missing_numbers(wf_notation *notation);
bool wf_is_missing_number(const wf_notation *notation, const wf_number *number);

#endif
