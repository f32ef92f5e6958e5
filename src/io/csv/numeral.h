/* A numeral: the digits of a number with their marks and exponent, and no sign or unit. */
#ifndef WF_IO_CSV_NUMERAL_H
#define WF_IO_CSV_NUMERAL_H

#include "io/csv/syntax.h"
#include "warpfold.h"

typedef enum wf_cell_kind {
    WF_CELL_NUMBER,
    WF_CELL_MISSING,
    WF_CELL_WORD,
    WF_CELL_UNCLEAR,      /* a number, but with other marks than the notation's */
    WF_CELL_OUT_OF_RANGE, /* a number whose exponent is past the limit */
    WF_CELL_TOO_LONG,     /* an integer that could only be held rounded */
} wf_cell_kind;

/* The length of the space or the minus sign that starts the text, in any of its forms, or 0. */
size_t wf_match_space(const char *at, const char *end);
size_t wf_match_minus(const char *at, const char *end);

/* Where a numeral that starts here would end, in any notation. `at` itself if there is none. */
const char *wf_find_numeral_end(const char *at, const char *end);

/* `thousands` may be 0. Gives WF_CELL_WORD unless it is a numeral with these marks. */
wf_cell_kind wf_read_numeral(wf_cell numeral, char decimal, char thousands, wf_number *number);

/* The first thousands mark with which it is a numeral, or 0. */
char wf_numeral_thousands_mark(wf_cell numeral, char decimal);

#endif
