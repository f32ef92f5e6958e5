/* Prints results for --format csv: a header, and rows that a spreadsheet can open safely. */
#include "commands.h"

/* ---- Cells ----------------------------------------------------------------------------------- */

/* An apostrophe keeps a formula as text. Tabs and line breaks stay, within quotes, but other
 * controls are escaped as everywhere. Some spreadsheets split at semicolons. */
static void print_text(const char *text) {
    const bool needs_quotes = strpbrk(text, "\",;\t\r\n") || *text == '#';
    if (needs_quotes) putchar_unlocked('"');
    if (wf_is_formula(text)) putchar_unlocked('\'');
    while (*text) {
        if (*text == '"') putchar_unlocked('"');
        if ((*text >= ' ' && *text <= '~') || strchr("\t\r\n", *text))
            putchar_unlocked(*text++);
        else
            fputs_unlocked(wf_show_character(&text).text, stdout);
    }
    if (needs_quotes) putchar_unlocked('"');
}

static void print_lead(const char *text) {
    print_text(text ? text : "");
    putchar_unlocked(',');
}

/* One that doesn't exist is an empty cell. */
static void print_value(const char *digits, bool is_last) {
    if (digits) fputs_unlocked(digits, stdout);
    putchar_unlocked(is_last ? '\n' : ',');
}

/* ---- Tables ---------------------------------------------------------------------------------- */

static void print_key_titles(const wf_report *report) {
    for (size_t i = 0; i < report->keys.titles.count; i++) print_lead(report->keys.titles.items[i]);
}

static void print_keys(const wf_report *report, uint64_t group) {
    for (size_t i = 0; i < report->keys.titles.count; i++)
        print_lead(wf_group_key(&report->keys, group, i));
}

/* One operation by key: a row for each group, and a column for each of the table's. */
static void print_groups(const wf_report *report, wf_op operation) {
    print_key_titles(report);
    for (size_t i = 0; i < report->count; i++) {
        const char *title = wf_column_title(report->columns[i]);
        print_text(title ? title : wf_op_name(operation));
        print_value(NULL, i + 1 == report->count);
    }
    for (result_row row = {0}; next_result_row(report, &row);) {
        wf_digits scratch;
        if (row.column == 0) print_keys(report, row.group);
        print_value(
            wf_result_text(&report->columns[row.column]->results, operation, row.group, &scratch),
            row.column + 1 == report->count);
    }
}

/* The arrays of an archive may differ in rank, and the lower leave cells empty. */
static void print_index(const wf_result_set *results, uint64_t group, uint32_t rank) {
    uint64_t index[WF_MAX_FILE_RANK];
    locate_result(results, group, index);
    for (uint32_t axis = 0; axis < rank; axis++) {
        const wf_digits digits = wf_digits_of(WF_U64, axis < results->rank ? &index[axis] : &group);
        print_value(axis < results->rank ? digits.text : NULL, false);
    }
}

/* A row for each column and slice or group, with a column for each field. */
static void print_fields(const wf_report *report, const wf_stats_fields *fields) {
    bool has_names = false;
    uint32_t rank = 0;
    for (size_t i = 0; i < report->count; i++) {
        has_names |= wf_column_title(report->columns[i]) != NULL;
        if (!report->keys.titles.count)
            rank = (uint32_t)wf_larger(rank, report->columns[i]->results.rank);
    }
    print_key_titles(report);
    if (has_names) print_lead("name");
    if (rank == 1) print_lead("index");
    for (uint32_t axis = 0; rank > 1 && axis < rank; axis++) printf("index%u,", axis);
    for (int i = 0; i < fields->count; i++)
        print_value(wf_field_name(fields->items[i]), i + 1 == fields->count);

    for (result_row row = {0}; next_result_row(report, &row);) {
        const wf_report_column *column = report->columns[row.column];
        wf_digits scratch;
        print_keys(report, row.group);
        if (has_names) print_lead(wf_column_title(column));
        print_index(&column->results, row.group, rank);
        for (int i = 0; i < fields->count; i++)
            print_value(
                wf_field_text(report, &column->results, fields->items[i], row.group, &scratch),
                i + 1 == fields->count);
    }
}

void print_csv(const wf_report *report, wf_op operation) {
    const wf_stats_fields fields =
        operation ? (wf_stats_fields){1, {operation}} : wf_list_stats_fields();
    if (operation && report->keys.titles.count)
        print_groups(report, operation);
    else
        print_fields(report, &fields);
}
