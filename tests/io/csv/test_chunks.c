#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/buffer.h"
#include "outcome.h"
#include "support/framework.h"

static wf_buffer text;

static void repeat(const char *piece, size_t times) {
    for (size_t i = 0; i < times; i++) wf_buffer_add(&text, piece, strlen(piece));
}

static void check(const char *outcome) {
    check_bytes(text.bytes, text.size, (wf_csv_options){0}, outcome);
    wf_buffer_free(&text);
}

static void indices_and_lines_run_on_across_chunks(void **state) {
    (void)state;
    repeat("note,x,y\r\n", 1);
    repeat("\"1,2\r\n4,5,6\",0.1,1\r\n\r\n# \"\r\n", 20000);
    repeat("a,7,oops\r\nb,NA,worse\r\n", 1);
    repeat("c,7,1\r\n", 20000);
    check("note?2 x=142007-1@20000 y?80002");
}

static void the_earliest_error_is_the_one_reported(void **state) {
    (void)state;
    repeat("1\n", 300000);
    repeat("first\n", 1);
    repeat("later\n", 100000);
    check("!line 300001, column 1: \"first\"");
}

static void add_utf16(const uint16_t *units, bool is_big) {
    for (; *units; units++) {
        const uint16_t unit = is_big ? __builtin_bswap16(*units) : *units;
        wf_buffer_add(&text, &unit, sizeof unit);
    }
}

static void utf16_is_read_in_both_orders(void **state) {
    (void)state;
    for (int is_big = 0; is_big < 2; is_big++) {
        add_utf16(u"\ufeff\U0001f427\xd800\tb\r\n", is_big);
        for (int i = 0; i < 20000; i++) add_utf16(u"\U0001f427\t\u22121\r\n", is_big);
        check("\xf0\x9f\x90\xa7\xef\xbf\xbd?2 b=-20000");
        add_utf16(u"\ufeff1\n2", is_big);
        wf_buffer_cut(&text, text.size - 1);
        check("!ends in the middle of a character");
    }
    check_bytes("\xff\xfe\0\0"
                "7\0\0\0",
                8, (wf_csv_options){0}, "1=7");
}

static void limits_are_refused_by_name(void **state) {
    (void)state;
    repeat("1,", WF_CSV_MAX_COLUMNS);
    repeat("1\n", 1);
    check("!the table has 16385 columns, and the limit is 16384");

    static const char *const starts[] = {"", "x,y\n1,2\n\""};
    for (int i = 0; i < 2; i++) {
        repeat(starts[i], 1);
        repeat("abcdefghijklmnop", WF_CSV_MAX_ROW_BYTES / 16 + 1);
        check(i ? "!line 3: this row is longer than the limit of 4 MiB" : "!line 1: this row is");
    }
}

static void an_error_does_not_wait_for_the_end_of_a_pipe(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    repeat("1\n", 1000);
    assert_int_equal(write(ends[1], text.bytes, text.size), text.size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    wf_source source;
    wf_error error;
    assert_true(wf_source_open(&source, path, NULL, &error));
    if (fcntl(ends[1], F_GETPIPE_SZ) < 1 << 20) skip();
    repeat("oops\n", 1);
    repeat("1\n", 150000);
    assert_int_equal(write(ends[1], text.bytes, text.size), text.size);
    assert_non_null(strstr(outcome_of(&source, &(wf_csv_options){.threads = 4}, false), "2001"));
    wf_source_close(&source);
    close(ends[0]);
    close(ends[1]);
    wf_buffer_free(&text);
}

static void cells_can_be_pulled_in_order(void **state) {
    (void)state;
    static const char rows[] = "x,note,y\n1,a,10\n2,\"b\nc\",\n3,d,30\n4,e,oops\n";
    wf_source source;
    open_bytes(&source, rows, sizeof rows - 1);
    wf_csv *table;
    wf_error error;
    assert_true(wf_csv_open(&source, &(wf_csv_options){.chunk_bytes = 3}, &table, &error));
    wf_csv_column columns[] = {{.index = 2, .required = true}, {.index = 0}, {.index = 0}};
    wf_number cells[3][3];
    size_t count;
    assert_true(wf_csv_read(table, columns, 3, (wf_number *)cells, 3, &count, &error));
    assert_int_equal(count, 3);
    assert_int_equal(cells[0][1].kind, WF_NUMBER_MISSING);
    assert_int_equal(cells[0][2].low, 30);
    for (size_t r = 0; r < count; r++) {
        assert_int_equal(cells[1][r].low, r + 1);
        assert_int_equal(cells[2][r].low, r + 1);
    }
    assert_int_equal(columns[0].numbers, 2);
    assert_int_equal(columns[0].missing, 1);
    assert_false(wf_csv_read(table, columns, 3, (wf_number *)cells, 3, &count, &error));
    assert_non_null(strstr(error.text, "line 6, column \"y\": \"oops\""));
    wf_csv_close(table);
    wf_source_close(&source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indices_and_lines_run_on_across_chunks),
        cmocka_unit_test(the_earliest_error_is_the_one_reported),
        cmocka_unit_test(utf16_is_read_in_both_orders),
        cmocka_unit_test(limits_are_refused_by_name),
        cmocka_unit_test(an_error_does_not_wait_for_the_end_of_a_pipe),
        cmocka_unit_test(cells_can_be_pulled_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
