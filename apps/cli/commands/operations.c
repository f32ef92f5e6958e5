/* Runs a query for any command that reduces files, and prints the results of a single operation. */
#include <ctype.h>

#include "commands.h"

/* ---- Running a query ------------------------------------------------------------------------- */

enum { SHOWN_BEFORE = 48, SHOWN_BYTES = 72 };

/* Shows the part of a map around byte `at`. All that comes before a mistake is ASCII, and
 * so one column wide once any kind of space is made a plain one. */
static void point_at(const char *text, size_t at) {
    const size_t length = strlen(text);
    if (at > length) return;
    const size_t first = at > SHOWN_BEFORE && length > SHOWN_BYTES ? at - SHOWN_BEFORE : 0;
    char shown[SHOWN_BYTES + 1];
    snprintf(shown, sizeof shown, "%.*s", SHOWN_BYTES, text + first);
    for (char *each = shown; *each; each++)
        if (isspace((unsigned char)*each)) *each = ' ';

    const char *margin = first ? "  ..." : "  ";
    fputs(margin, stderr);
    wf_print_text(stderr, shown);
    fprintf(stderr, "%s\n%*s^\n", length - first > SHOWN_BYTES ? "..." : "",
            (int)(strlen(margin) + at - first), "");
}

static void print_note(void *context, const char *text) {
    (void)context;
    print_message("%s", text);
}

outcome run_query(const settings *chosen, bool (*run)(const wf_query *, wf_report *, wf_error *),
                  void (*print)(const settings *chosen, const wf_report *report)) {
    wf_progress progress = {0};
    wf_query query = query_of(chosen);
    query.notes.take = print_note;
    query.progress = &progress;
    query.on_reading = show_progress;

    wf_report report;
    wf_error error;
    outcome status = DONE;
    if (run(&query, &report, &error)) {
        print(chosen, &report);
    } else {
        status = complain(error.status, "%s", error.text);
        if (report.map_mistake) point_at(query.map, report.map_mistake - 1);
    }
    wf_report_free(&report);
    return status;
}

/* ---- Rows of results ------------------------------------------------------------------------- */

bool next_result_row(const wf_report *report, result_row *row) {
    if (report->keys.titles.count) {
        row->column = (row->column + row->has_started) % report->count;
        row->group += row->has_started && row->column == 0;
    } else {
        row->group += row->has_started;
        for (; row->column + 1 < report->count &&
               row->group == report->columns[row->column]->results.count;
             row->column++)
            row->group = 0;
    }
    row->has_started = true;
    return row->group < report->columns[row->column]->results.count && !ferror_unlocked(stdout);
}

void locate_result(const wf_result_set *results, uint64_t group, uint64_t *index) {
    for (uint32_t axis = results->rank; axis-- > 0; group /= results->shape[axis])
        index[axis] = group % results->shape[axis];
}

void write_keys(wf_json *json, const wf_report *report, uint64_t group) {
    const wf_strings *titles = &report->keys.titles;
    if (!titles->count) return;
    wf_json_begin_object(json, "keys");
    for (size_t i = 0; i < titles->count; i++)
        wf_json_string(json, titles->items[i], wf_group_key(&report->keys, group, i));
    wf_json_end_object(json);
}

/* ---- One operation's results ----------------------------------------------------------------- */

static void print_lead(const char *text) {
    wf_print_text(stdout, text);
    putchar_unlocked('\t');
}

static void print_lines(const wf_report *report, wf_op operation, bool is_titled) {
    for (result_row row = {0}; next_result_row(report, &row);) {
        const wf_report_column *column = report->columns[row.column];
        wf_digits scratch;
        for (size_t i = 0; i < report->keys.titles.count; i++)
            print_lead(wf_group_key(&report->keys, row.group, i));
        if (is_titled && wf_column_title(column)) print_lead(wf_column_title(column));
        fputs_unlocked(wf_result_text(&column->results, operation, row.group, &scratch), stdout);
        putchar_unlocked('\n');
    }
}

static void write_groups(const wf_report *report, wf_op operation) {
    wf_json json = wf_json_to_file(stdout);
    wf_json_begin_rows(&json);
    for (result_row row = {0}; next_result_row(report, &row);) {
        const wf_report_column *column = report->columns[row.column];
        wf_digits scratch;
        wf_json_begin_object(&json, NULL);
        write_keys(&json, report, row.group);
        wf_json_string(&json, "name", wf_column_title(column));
        wf_json_number(&json, wf_op_name(operation),
                       wf_result_text(&column->results, operation, row.group, &scratch));
        wf_json_end_object(&json);
    }
    wf_json_end_array(&json);
}

/* Writes the results from *next on, as arrays nested from `axis` inwards. */
static void write_nested(wf_json *json, const char *key, const wf_result_set *results,
                         wf_op operation, uint32_t axis, uint64_t *next) {
    if (axis == results->rank) {
        wf_digits scratch;
        wf_json_number(json, key, wf_result_text(results, operation, (*next)++, &scratch));
        return;
    }
    wf_json_begin_array(json, key);
    for (uint64_t i = 0; i < results->shape[axis] && !ferror_unlocked(stdout); i++)
        write_nested(json, NULL, results, operation, axis + 1, next);
    wf_json_end_array(json);
}

static void write_columns(const wf_report *report, wf_op operation, bool is_titled) {
    wf_json json = wf_json_to_file(stdout);
    if (is_titled) wf_json_begin_object(&json, NULL);
    if (report->is_vector) wf_json_begin_array(&json, NULL);
    for (size_t i = 0; i < report->count; i++) {
        const wf_report_column *column = report->columns[i];
        write_nested(&json, is_titled ? wf_column_title(column) : NULL, &column->results, operation,
                     0, &(uint64_t){0});
    }
    if (is_titled) wf_json_end_object(&json);
    if (report->is_vector) wf_json_end_array(&json);
}

/* Several columns are named, unless they make a vector. With -o the query has written them. */
static void print_results(const settings *chosen, const wf_report *report) {
    const wf_op operation = chosen->query.operation;
    const bool is_titled = report->count > 1 && !report->is_vector;
    if (chosen->query.output) return;
    if (chosen->csv)
        print_csv(report, operation);
    else if (!chosen->json)
        print_lines(report, operation, is_titled);
    else if (report->keys.titles.count)
        write_groups(report, operation);
    else
        write_columns(report, operation, is_titled);
}

outcome run_operation(const settings *chosen) {
    return run_query(chosen, wf_query_run, print_results);
}
