#include "columns.h"

#include <stdlib.h>

outcome take_findings(const pick *each, int role, const wf_csv_column *found) {
    const data_file *file = each->operands[role].file;
    series *into = each->into;
    into->missing += found->missing;
    const bool skips_words = file->chosen->dialect.skip_words;
    if (skips_words) into->skipped_words += found->words;
    wf_error error;
    const bool is_sound = wf_csv_check_column(file->table, found, &error);
    if (role == X) {
        into->is_wanted |= wf_csv_holds_numbers(found) || (is_sound && found->numbers);
        into->unit = found->unit;
        into->has_plain_numbers = found->numbers && !found->unit.kind;
        bool is_known;
        const uint8_t mark =
            wf_csv_decimal_mark(file->table, &is_known) == '.' ? DECIMAL_POINT : DECIMAL_COMMA;
        if (is_known)
            into->known_marks = mark;
        else if (!is_integer_state(&into->state))
            into->assumed_marks = mark;
    }
    if (is_sound) return DONE;
    into->has_bad_cell = true;
    return set_fault(into, "%s: %s", name_of(file->path), error.text);
}

outcome reduce_columns(const method *how, const pick *picks, uint32_t count) {
    data_file *file = picks->operands[X].file;
    wf_csv_column *columns = calloc(count, sizeof *columns);
    if (!columns) return lack_of_memory();
    for (uint32_t i = 0; i < count; i++)
        columns[i] = (wf_csv_column){.index = picks[i].operands[X].entry,
                                     .required = picks[i].required[X],
                                     .accumulator = picks[i].into->state.awake};
    wf_options on_cpu = how->work;
    on_cpu.device = NULL;
    uint64_t rows;
    wf_error error;
    outcome status = DONE;
    if (!wf_csv_reduce(file->table, columns, count, &on_cpu, &rows, &error))
        status = complain(FAILED, "%s: %s", name_of(file->path), error.text);
    for (uint32_t i = 0; i < count && !status; i++)
        status = take_findings(&picks[i], X, &columns[i]);
    free(columns);
    return status;
}
