/* Calls the query engine as a program would. Every call is checked to print nothing. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "query/engine.h"
#include "support/framework.h"

#define FILES(...)                                                                                 \
    .files = (const char *[]){__VA_ARGS__},                                                        \
    .file_count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)

static char folder[] = "query-XXXXXX";
static wf_report report;
static wf_error error;
static wf_buffer heard; /* each note on a line, and the start and end of reading */

static int enter_folder(void **state) {
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int leave_folder(void **state) {
    (void)state;
    wf_report_free(&report);
    wf_buffer_free(&heard);
    if (chdir("..") != 0) return -1;
    wf_remove_tree(folder);
    return 0;
}

static void write_text(const char *path, const char *text) {
    assert_true(wf_replace(path, &(wf_byte_range){text, strlen(text)}, 1, &error));
}

static void write_matrix(const char *path, wf_type type, uint64_t rows, uint64_t columns,
                         const void *elements) {
    const wf_array_info info = {
        .type = type, .rank = 2, .shape = {rows, columns}, .count = rows * columns};
    assert_true(wf_npy_write(path, &info, elements, &error));
}

static void take_note(void *context, const char *text) {
    wf_buffer_print(context, "%s\n", text);
}

static void take_reading(const wf_query *query, bool is_reading) {
    take_note(query->notes.context, is_reading ? "(start)" : "(end)");
}

static bool call(bool (*function)(const wf_query *, wf_report *, wf_error *), wf_query query) {
    wf_report_free(&report);
    wf_buffer_cut(&heard, 0);
    query.notes = (wf_notes){take_note, &heard};
    assert_int_equal(fflush(NULL), 0);
    const int caught = memfd_create("printed", 0), output = dup(STDOUT_FILENO),
              messages = dup(STDERR_FILENO);
    assert_true(dup2(caught, STDOUT_FILENO) >= 0 && dup2(caught, STDERR_FILENO) >= 0);
    const bool done = function(&query, &report, &error);
    (void)fflush(NULL);
    assert_true(dup2(output, STDOUT_FILENO) >= 0 && dup2(messages, STDERR_FILENO) >= 0);
    assert_int_equal(lseek(caught, 0, SEEK_END), 0);
    assert_int_equal(close(caught) | close(output) | close(messages), 0);
    return done;
}

static void run(wf_query query) {
    if (!call(wf_query_run, query)) fail_msg("%s", error.text);
}

static void assert_refused(wf_query query, wf_error_status status, const char *message) {
    assert_false(call(wf_query_run, query));
    assert_int_equal(error.status, status);
    if (!strstr(error.text, message)) fail_msg("\"%s\" lacks \"%s\"", error.text, message);
}

/* An operation's results for a column, with spaces between them. One that doesn't exist is "-". */
static void assert_results(size_t column, wf_op operation, const char *expected) {
    const wf_result_set *results = &report.columns[column]->results;
    wf_buffer found = {0};
    for (uint64_t group = 0; group < results->count; group++) {
        wf_digits scratch;
        const char *text = wf_result_text(results, operation, group, &scratch);
        wf_buffer_print(&found, "%s%s", group ? " " : "", text ? text : "-");
    }
    assert_string_equal(wf_buffer_text(&found), expected);
    wf_buffer_free(&found);
}

/* ---- Results, notes and errors --------------------------------------------------------------- */

static void a_table_gives_results_and_notes_as_data(void **state) {
    (void)state;
    write_text("a.csv", "item,price,bad,units\nx,0.1,1,3\ny,0.2,2,\nz,0.4,oops,4\n");
    run((wf_query){FILES("a.csv"), .ddof = 1});
    assert_int_equal(report.count, 2);
    assert_string_equal(report.columns[0]->name, "price");
    assert_results(0, WF_SUM, "0.7");
    assert_results(1, WF_SUM, "7");
    assert_results(1, WF_VAR, "0.5");
    assert_results(1, WF_NORM2, "-");
    assert_true(!report.columns[0]->is_integer && report.columns[1]->is_integer);
    assert_int_equal(report.columns[1]->missing, 1);

    assert_int_equal(report.left_out_count, 2);
    assert_false(report.columns[2]->is_wanted);
    assert_non_null(strstr(report.columns[3]->problem, "line 4, column \"bad\""));
    assert_non_null(strstr(heard.bytes, "so \"bad\" is left out\n"));
    assert_non_null(strstr(heard.bytes, "a.csv: note: missing cells left out: 1 in \"units\"\n"));
}

static void an_error_says_whether_the_input_or_the_usage_is_wrong(void **state) {
    (void)state;
    write_text("a.csv", "x\n1\n");
    assert_refused((wf_query){WF_SUM, FILES("absent")}, WF_BAD_INPUT, "absent: cannot open");
    assert_refused((wf_query){WF_SUM, FILES("a.csv"), .has_axis = true, .axis = 3}, WF_BAD_INPUT,
                   "no axis 3");
    assert_refused((wf_query){.operation = WF_SUM}, WF_WRONG_USAGE, "needs a file");
    assert_refused((wf_query){WF_OP_END, FILES("a.csv")}, WF_WRONG_USAGE, "not an operation");
    assert_refused((wf_query){WF_DOT, FILES("a.csv")}, WF_WRONG_USAGE, "dot takes two files");
    assert_refused((wf_query){WF_SUM, FILES("-", "-")}, WF_WRONG_USAGE, "only once");
    assert_refused((wf_query){WF_MEAN, FILES("a.csv"), .as_decimal = true}, WF_WRONG_USAGE,
                   "is for sum, sumsq, dot, min and max; the digits of a mean");
    assert_refused((wf_query){WF_SUM, FILES("a.csv"), .device = "abacus"}, WF_WRONG_USAGE,
                   "abacus");
    assert_refused((wf_query){WF_SUM, FILES("a.csv"), .output = "a.csv"}, WF_WRONG_USAGE,
                   "would overwrite an input");
    assert_refused((wf_query){FILES("a.csv"), .output = "b.npy"}, WF_WRONG_USAGE,
                   "a single operation");
    assert_refused((wf_query){WF_SUM, FILES("a.csv"), .map = "x + $"}, WF_WRONG_USAGE, "bad map");
    assert_int_equal(report.map_mistake, 5);
}

static void each_query_counts_its_own_progress(void **state) {
    (void)state;
    write_text("a.csv", "1\n2\n");
    for (int i = 0; i < 2; i++) {
        wf_progress progress = {0};
        run((wf_query){WF_SUM, FILES("a.csv", "a.csv"), .progress = &progress,
                       .on_reading = take_reading});
        assert_string_equal(heard.bytes, "(start)\n(end)\n");
        assert_int_equal(progress.consumed, 8);
        assert_int_equal(progress.expected, 8);
    }
    assert_refused((wf_query){WF_SUM, FILES("absent"), .on_reading = take_reading}, WF_BAD_INPUT,
                   "absent");
    assert_string_equal(heard.bytes, "(start)\n(end)\n");
}

static void every_operation_of_the_table_runs_on_every_element_type(void **state) {
    (void)state;
    const uint64_t zeros[2] = {0};
    assert_true(wf_replace("zeros", &(wf_byte_range){zeros, sizeof zeros}, 1, &error));
    for (wf_op op = 1; op < WF_OP_END; op++)
        for (wf_type type = 0; (type = wf_next_element_type(type));) {
            run((wf_query){op, FILES("zeros", "zeros"), .element_type = type});
            const wf_result_set *results = &report.columns[0]->results;
            assert_int_equal(results->types[op],
                             wf_is_whole(op, !wf_type_is_floating(type)) ? WF_I64 : WF_F64);
        }
}

static void stats_lists_each_of_its_operations_once(void **state) {
    (void)state;
    const wf_stats_fields fields = wf_list_stats_fields();
    uint32_t listed = 0;
    for (int i = 0; i < fields.count; i++) listed ^= WF_KEEP(fields.items[i]);
    for (wf_op op = 1; op < WF_OP_END; op++)
        assert_int_equal((listed & WF_KEEP(op)) != 0, wf_ops[op].is_in_stats);
    assert_true(listed & WF_KEEP(WF_FIELD_DDOF));
    assert_string_equal(wf_field_name(fields.items[0]), "count");
}

/* ---- Groups ---------------------------------------------------------------------------------- */

static void an_empty_slice_has_no_extremes_and_leaves_the_others_alone(void **state) {
    (void)state;
    write_matrix("a.npy", WF_F64, 3, 2, (double[]){2, 1, NAN, NAN, NAN, -3});
    /* Straight from the data, from exact states, and as text. */
    for (int way = 0; way < 3; way++) {
        run((wf_query){FILES("a.npy"), .skip_nan = true, .has_axis = true, .axis = 1,
                       .save = way == 1 ? "a.state" : NULL, .as_decimal = way == 2});
        assert_results(0, WF_COUNT, "2 0 1");
        assert_results(0, WF_MEAN, "1.5 nan -3.0");
        assert_results(0, WF_MIN, "1.0 - -3.0");
        assert_results(0, WF_ARGMAX, "0 - 1");
    }
    assert_refused(
        (wf_query){WF_MIN, FILES("a.npy"), .skip_nan = true, .has_axis = true, .axis = 1},
        WF_BAD_INPUT, "a slice along the axis has no elements besides NaNs");
}

static void a_column_of_decimals_may_be_empty_too(void **state) {
    (void)state;
    write_text("a.csv", "x,m\n0.5,0\nnan,1\n");
    for (int as_decimal = 0; as_decimal < 2; as_decimal++) {
        run((wf_query){FILES("a.csv"), .columns = (const char *[]){"x"}, .column_count = 1,
                       .mask_column = "m", .skip_nan = true, .as_decimal = as_decimal});
        assert_results(0, WF_COUNT, "0");
        assert_results(0, WF_MAX, "-");
        assert_results(0, WF_ARGMIN, "-");
    }
}

static void only_the_statistic_that_overflows_is_widened(void **state) {
    (void)state;
    write_matrix("a.npy", WF_I64, 2, 2, (int64_t[]){-1, -2, INT64_MAX, INT64_MAX});
    run((wf_query){FILES("a.npy"), .has_axis = true, .axis = -1});
    assert_results(0, WF_SUM, "-3 18446744073709551614");
    assert_results(0, WF_MIN, "-2 9223372036854775807");
    assert_int_equal(report.columns[0]->results.types[WF_SUM], WF_I128);
    assert_int_equal(report.columns[0]->results.types[WF_MIN], WF_I64);
}

/* ---- Formats --------------------------------------------------------------------------------- */

static void a_format_of_tables_needs_no_fast_path(void **state) {
    (void)state;
    write_text("a.csv", "x,y\n1,0.1\n2,\n3,0.2\n");
    const wf_query query = {.operation = WF_SUM};
    const wf_job job = {.query = &query, .error = &error, .work.size = sizeof job.work};
    wf_data_file file;
    assert_true(wf_open(&job, &file, "a.csv"));
    wf_file_format plain = *file.format;
    plain.reduce_rows = NULL;
    plain.check_pairing = NULL;
    file.format = &plain;

    wf_report_column column = {0};
    assert_int_equal(wf_accumulator_create(WF_KEEP(WF_SUM), NULL, &column.state.accumulator),
                     WF_OK);
    assert_true(
        wf_reduce_rows(&job, &(wf_selection){.into = &column, .operands = {{&file, 1}}}, 1));
    double sum;
    assert_int_equal(wf_accumulator_result(column.state.accumulator, WF_SUM, &sum, WF_F64, NULL),
                     WF_OK);
    assert_true(sum == 0.3 && column.missing == 1 && column.is_wanted);
    wf_drop_state(&column.state);
    wf_data_file_close(&file);
}

/* ---- Files that it writes -------------------------------------------------------------------- */

static void saved_states_merge_as_their_files_join(void **state) {
    (void)state;
    write_text("a.csv", "x,y\n0.1,5\n");
    write_text("b.csv", "y,x\n7,0.2\n");
    run((wf_query){FILES("a.csv"), .save = "a.state"});
    run((wf_query){FILES("b.csv"), .save = "b.state"});
    assert_true(call(wf_query_merge, (wf_query){FILES("a.state", "b.state")}));
    assert_results(0, WF_SUM, "0.3");
    assert_results(1, WF_ARGMAX, "1");

    assert_refused((wf_query){FILES("a.state")}, WF_BAD_INPUT, "a saved state, not data");
    assert_false(call(wf_query_merge, (wf_query){FILES("a.csv")}));
    assert_non_null(strstr(error.text, "a.csv: this is text, not a saved state"));
}

static void results_are_written_in_a_type_that_numpy_has(void **state) {
    (void)state;
    write_matrix("a.npy", WF_U8, 2, 2, (uint8_t[]){255, 2, 3, 4});
    run((wf_query){WF_SUM, FILES("a.npy"), .has_axis = true, .axis = 1, .result_type = WF_BF16,
                   .output = "sums.npy"});
    assert_non_null(strstr(heard.bytes, "NumPy has no bf16"));
    run((wf_query){WF_MAX, FILES("sums.npy"), .element_type = WF_F32});
    assert_results(0, WF_MAX, "256.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_gives_results_and_notes_as_data),
        cmocka_unit_test(an_error_says_whether_the_input_or_the_usage_is_wrong),
        cmocka_unit_test(each_query_counts_its_own_progress),
        cmocka_unit_test(every_operation_of_the_table_runs_on_every_element_type),
        cmocka_unit_test(stats_lists_each_of_its_operations_once),
        cmocka_unit_test(an_empty_slice_has_no_extremes_and_leaves_the_others_alone),
        cmocka_unit_test(a_column_of_decimals_may_be_empty_too),
        cmocka_unit_test(only_the_statistic_that_overflows_is_widened),
        cmocka_unit_test(a_format_of_tables_needs_no_fast_path),
        cmocka_unit_test(saved_states_merge_as_their_files_join),
        cmocka_unit_test(results_are_written_in_a_type_that_numpy_has),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
