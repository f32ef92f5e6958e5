/* What may stand beside a number in its cell: a currency, a percent sign or a unit of measure. */
#ifndef WF_IO_CSV_UNITS_H
#define WF_IO_CSV_UNITS_H

#include "io/csv/syntax.h"

typedef enum wf_unit_kind {
    WF_UNIT_NONE,
    WF_UNIT_CURRENCY,
    WF_UNIT_PERCENT,
    WF_UNIT_MEASURE, /* one that is known, such as kg or m/s */
    WF_UNIT_WORD,    /* any other word, such as apples */
} wf_unit_kind;

/* Unused bytes are 0, so that two can be compared whole. Named states store it as it is. */
typedef struct wf_unit {
    char text[15];
    uint8_t kind;
} wf_unit;

static inline bool wf_same_unit(const wf_unit *a, const wf_unit *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* Gives the length of the longest currency that starts the text, and sets `unit`; or gives 0. */
size_t wf_take_currency(const char *at, const char *end, wf_unit *unit);

/* Whether all this text can be the unit after a number. */
bool wf_read_unit(const char *at, const char *end, wf_unit *unit);

/* So is kg, but a lone letter is as often a code, as in "34 F" and "12A", and "3 years" is as
 * often a category. */
bool wf_is_surely_measure(const wf_unit *unit);

/* Whether a trimmed cell names a unit, as in the row below a header: m/s, EUR, $000, [a word]. */
bool wf_names_unit(wf_cell cell);

#endif
