/* Reduces the columns of a table that have no second operand and no mask. */
#ifndef WF_CLI_COLUMNS_H
#define WF_CLI_COLUMNS_H

#include "pick.h"

/* The picks are all of one table. */
outcome reduce_columns(const method *how, const pick *picks, uint32_t count);
/* Records in a series what was found in one of its operands. */
outcome take_findings(const pick *each, int role, const wf_csv_column *found);

#endif
