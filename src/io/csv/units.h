/* What may stand beside a number in its cell: a currency, a percent sign or a unit of measure. */
#ifndef WF_IO_CSV_UNITS_H
#define WF_IO_CSV_UNITS_H

#include "io/csv/csv.h"
#include "io/csv/syntax.h"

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
