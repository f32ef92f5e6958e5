/* The commands that print the results of one operation. */
#include "commands.h"
#include "output.h"
#include "reduction.h"
#include "settle.h"

outcome run_operation(const settings *chosen) {
    report all = {0};
    outcome status = check_output(chosen);
    if (!status) status = reduce_files(chosen, &all);
    if (!status) leave_out_the_rest(&all, chosen);
    if (!status) status = deliver(&all, chosen);
    free_report(&all);
    return status;
}
