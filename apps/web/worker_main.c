/* The worker's own side: confines itself, runs stats on its standard input, and writes the results
 * as JSON and as CSV. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/format.h"
#include "os/application.h"
#include "os/pool.h"
#include "worker.h"

enum { MAX_COLUMNS = 16384, MAX_THREADS = 4 };
enum { MAX_GROUP_RESULTS = 65536 }; /* the groups times the columns */
enum { MEMORY_BYTES = 512 << 20, STACK_BYTES = 8 << 20 };

/* It allocates nothing, and is safe in a signal handler. */
static bool send_record(worker_record kind, const char *text) {
    const char tag = (char)kind;
    return wf_descriptor_write(WF_STANDARD_OUTPUT, &tag, 1) &&
           wf_descriptor_write(WF_STANDARD_OUTPUT, text, strlen(text) + 1);
}

static void send_note(void *context, const char *text) {
    (void)context;
    (void)send_record(RECORD_NOTE, text);
}

/* ---- Limits ---------------------------------------------------------------------------------- */

static char overflow_message[128];

static void end_for_overflow(int number) {
    (void)number;
    _Exit(send_record(RECORD_ERROR, overflow_message) ? TOO_LARGE : WF_BAD_INPUT);
}

/* The limit on a file's size is for an archive that can't be read in order, which is copied to a
 * temporary file after any gzip is undone. */
static void confine(uint64_t max_bytes) {
    snprintf(overflow_message, sizeof overflow_message,
             "the file unpacks to more than %" PRIu64 " bytes (set by --max-bytes)", max_bytes);
    wf_signal_catch(WF_SIGNAL_FILE_TOO_LARGE, end_for_overflow);
    wf_limit_lower(WF_LIMIT_FILE_BYTES, max_bytes);
    wf_limit_lower(WF_LIMIT_CORE_BYTES, 0);
    /* Stacks count as data, and by default each is as large as `ulimit -s`. */
    wf_set_thread_stack_bytes(STACK_BYTES);
    /* A sanitizer's shadow memory would count. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    wf_limit_lower(WF_LIMIT_DATA_BYTES, MEMORY_BYTES);
#endif
}

/* ---- The results as JSON --------------------------------------------------------------------- */

/* One that was left out for having no numbers is only mentioned in a note. */
static bool has_problem(const wf_report_column *column) {
    return column->is_wanted && column->problem;
}

static bool is_grouped(const wf_report *report) {
    return report->keys.titles.count > 0;
}

/* Numbers are strings, since JavaScript would round them. */
static void write_statistics(wf_json *json, const wf_report *report, const wf_stats_fields *fields,
                             const wf_report_column *column, uint64_t group) {
    for (int k = 0; k < fields->count; k++) {
        wf_digits scratch;
        wf_json_string(json, wf_field_name(fields->items[k]),
                       wf_field_text(report, &column->results, fields->items[k], group, &scratch));
    }
}

static void write_columns(wf_buffer *to, const wf_report *report) {
    const wf_stats_fields fields = wf_list_stats_fields();
    wf_json json = wf_json_to_buffer(to);
    wf_json_begin_array(&json, NULL);
    for (size_t i = 0; i < report->count; i++) {
        const wf_report_column *column = report->columns[i];
        wf_json_begin_object(&json, NULL);
        wf_json_string(&json, "name", wf_column_title(column));
        wf_json_string(&json, "type", column->is_integer ? "integer" : "float");
        wf_json_quoted_unsigned(&json, "missing", column->missing);
        wf_json_quoted_unsigned(&json, "skipped_words", column->skipped_words);
        if (is_grouped(report)) {
            wf_json_begin_array(&json, "groups");
            for (uint64_t group = 0; group < report->keys.count; group++) {
                wf_json_begin_object(&json, NULL);
                write_statistics(&json, report, &fields, column, group);
                wf_json_end_object(&json);
            }
            wf_json_end_array(&json);
        } else {
            write_statistics(&json, report, &fields, column, 0);
        }
        wf_json_end_object(&json);
    }
    wf_json_end_array(&json);
}

/* Without memory for them, the answer lists none. */
static void send_titles(const wf_data_file *table) {
    wf_buffer text = {0};
    wf_json json = wf_json_to_buffer(&text);
    wf_json_begin_array(&json, NULL);
    for (uint32_t i = 0; i < table->column_count; i++) {
        const char *name = wf_column_at(table, i)->name;
        if (name)
            wf_json_string(&json, NULL, name);
        else
            wf_json_quoted_unsigned(&json, NULL, i + 1);
    }
    wf_json_end_array(&json);
    if (!text.failed) (void)send_record(RECORD_TITLES, text.bytes);
    wf_buffer_free(&text);
}

static void write_by(wf_buffer *to, const wf_report *report) {
    wf_json json = wf_json_to_buffer(to);
    wf_json_begin_array(&json, NULL);
    for (size_t k = 0; k < report->keys.titles.count; k++)
        wf_json_string(&json, NULL, report->keys.titles.items[k]);
    wf_json_end_array(&json);
}

static void write_groups(wf_buffer *to, const wf_report *report) {
    wf_json json = wf_json_to_buffer(to);
    wf_json_begin_array(&json, NULL);
    for (uint64_t group = 0; group < report->keys.count; group++) {
        wf_json_begin_array(&json, NULL);
        for (size_t k = 0; k < report->keys.titles.count; k++)
            wf_json_string(&json, NULL, wf_group_key(&report->keys, group, k));
        wf_json_end_array(&json);
    }
    wf_json_end_array(&json);
}

static void write_left_out(wf_buffer *to, const wf_report *report) {
    wf_json json = wf_json_to_buffer(to);
    wf_json_begin_array(&json, NULL);
    for (size_t i = report->count; i < report->count + report->left_out_count; i++) {
        if (!has_problem(report->columns[i])) continue;
        wf_json_begin_object(&json, NULL);
        wf_json_string(&json, "name", wf_column_title(report->columns[i]));
        wf_json_string(&json, "error", report->columns[i]->problem);
        wf_json_end_object(&json);
    }
    wf_json_end_array(&json);
}

/* ---- The results as CSV that is safe to open in a spreadsheet -------------------------------- */

/* Always in quotes, since a spreadsheet may split at semicolons or tabs as well. Bytes that aren't
 * UTF-8 become U+FFFD. */
static void write_text(wf_buffer *to, const char *text) {
    wf_buffer_print(to, "\"%s", wf_is_formula(text) ? "'" : "");
    while (*text) {
        uint32_t code;
        const size_t length = wf_decode_utf8(text, SIZE_MAX, &code);
        if (*text == '"') wf_buffer_add(to, text, 1);
        wf_buffer_add(to, length ? text : "\uFFFD", length ? length : strlen("\uFFFD"));
        text += length ? length : 1;
    }
    wf_buffer_print(to, "\"");
}

/* A column with a problem has only its name and that. Missing cells are not counted by group. */
static void write_row(wf_buffer *to, const wf_report *report, const wf_stats_fields *fields,
                      const wf_report_column *column, uint64_t group, bool with_error) {
    for (size_t k = 0; k < report->keys.titles.count; k++) {
        if (!column->problem) write_text(to, wf_group_key(&report->keys, group, k));
        wf_buffer_print(to, ",");
    }
    const char *title = wf_column_title(column);
    write_text(to, title ? title : "");
    for (int k = 0; k < fields->count; k++) {
        wf_digits scratch;
        const char *text = column->problem ? NULL
                                           : wf_field_text(report, &column->results,
                                                           fields->items[k], group, &scratch);
        wf_buffer_print(to, ",%s", text ? text : "");
    }
    if (!is_grouped(report))
        wf_buffer_print(to, ",%s",
                        column->problem ? "" : wf_digits_of(WF_U64, &column->missing).text);
    if (with_error) wf_buffer_print(to, ",");
    if (column->problem) write_text(to, column->problem);
    wf_buffer_print(to, "\r\n");
}

/* If any column has a problem, a last field says what it is. */
static void write_csv(wf_buffer *to, const wf_report *report) {
    const wf_stats_fields fields = wf_list_stats_fields();
    const size_t all = report->count + report->left_out_count;
    bool with_error = false;
    for (size_t i = report->count; i < all; i++) with_error |= has_problem(report->columns[i]);
    for (size_t k = 0; k < report->keys.titles.count; k++) {
        write_text(to, report->keys.titles.items[k]);
        wf_buffer_print(to, ",");
    }
    wf_buffer_print(to, "name");
    for (int k = 0; k < fields.count; k++)
        wf_buffer_print(to, ",%s", wf_field_name(fields.items[k]));
    wf_buffer_print(to, "%s%s\r\n", is_grouped(report) ? "" : ",missing",
                    with_error ? ",error" : "");
    const uint64_t groups = is_grouped(report) ? report->keys.count : 1;
    for (uint64_t group = 0; group < groups; group++)
        for (size_t i = 0; i < report->count; i++)
            write_row(to, report, &fields, report->columns[i], group, with_error);
    for (size_t i = report->count; i < all; i++)
        if (has_problem(report->columns[i]))
            write_row(to, report, &fields, report->columns[i], 0, with_error);
}

static bool send_written(worker_record kind, void (*write)(wf_buffer *, const wf_report *),
                         const wf_report *report, wf_error *error) {
    wf_buffer text = {0};
    write(&text, report);
    const bool done = text.failed ? wf_out_of_memory(error)
                                  : send_record(kind, text.bytes) ||
                                        wf_refuse(error, "cannot send the results: %m");
    wf_buffer_free(&text);
    return done;
}

/* ---- The request ----------------------------------------------------------------------------- */

static bool receive(void *to, size_t size) {
    for (int64_t got; size > 0; size -= (size_t)got, to = (char *)to + got)
        if ((got = wf_descriptor_read(WF_STANDARD_INPUT, to, size)) <= 0) return false;
    return true;
}

/* Confines the process, and makes the settings, which point into `texts`. */
static bool receive_request(wf_buffer *texts, settings *chosen) {
    worker_request request;
    if (!receive(&request, sizeof request)) return false;
    confine(request.max_bytes);
    if (request.text_bytes > MEMORY_BYTES || !wf_buffer_extend(texts, request.text_bytes) ||
        !receive(texts->bytes, texts->size))
        return false;
    chosen->query.input_name = texts->bytes;
    for (const char *at = texts->bytes + strlen(texts->bytes) + 1; at < texts->bytes + texts->size;
         at += strlen(at + 1) + 2) {
        const unsigned char id = (unsigned char)*at;
        if (id >= OPTION_COUNT || !option_table[id].set(chosen, at + 1)) return false;
    }
    return true;
}

/* Returns the exit status, and sets the error unless that is 0. */
static int answer(const settings *chosen, wf_report *report, wf_error *error) {
    wf_query query = query_of(chosen);
    query.files = (const char *const[]){"-"};
    query.file_count = 1;
    query.threads = (uint32_t)wf_smaller(wf_default_threads(), MAX_THREADS);
    query.notes.take = send_note;
    query.on_table = send_titles;
    if (query.by_count) query.groups = MAX_GROUP_RESULTS;
    if (!wf_query_run(&query, report, error)) {
        /* A request can't follow this advice. */
        char *advice = strstr(error->text, ", or raise it with --groups");
        if (advice) *advice = '\0';
        return (int)error->status;
    }

    const size_t columns = report->count + report->left_out_count;
    if (columns > MAX_COLUMNS) {
        (void)wf_refuse(error,
                        "%s: this has %zu arrays, and the server shows at most %d; choose some "
                        "with --column",
                        query.input_name, columns, MAX_COLUMNS);
        return TOO_LARGE;
    }
    if (report->keys.count * report->count > MAX_GROUP_RESULTS) {
        (void)wf_refuse(
            error,
            "%s: %" PRIu64 " groups of %zu columns are more than the %d results that "
            "the server shows; choose a column with --column, or some rows with --where",
            query.input_name, report->keys.count, report->count, MAX_GROUP_RESULTS);
        return TOO_LARGE;
    }
    const bool sent = send_written(RECORD_COLUMNS, write_columns, report, error) &&
                      send_written(RECORD_LEFT_OUT, write_left_out, report, error) &&
                      send_written(RECORD_BY, write_by, report, error) &&
                      send_written(RECORD_GROUPS, write_groups, report, error) &&
                      send_written(RECORD_CSV, write_csv, report, error);
    return sent ? WF_NO_ERROR : (int)error->status;
}

int run_worker(void) {
    wf_end_with_parent();
    wf_buffer texts = {0};
    settings chosen = {0};
    wf_report report = {0};
    wf_error error;
    int status;
    if (!wf_is_terminal(WF_STANDARD_INPUT) && receive_request(&texts, &chosen)) {
        status = answer(&chosen, &report, &error);
        if (status) (void)send_record(RECORD_ERROR, error.text);
    } else {
        status = (int)complain(WRONG_USAGE, "%s is for the server's use", WORKER_WORD);
    }
    wf_report_free(&report);
    free_settings(&chosen);
    wf_buffer_free(&texts);
    return status;
}
