#include "outcome.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/buffer.h"
#include "support/framework.h"

void open_bytes(wf_source *source, const void *bytes, size_t size) {
    const int descriptor = memfd_create("table", 0);
    assert_int_equal(write(descriptor, bytes, size), size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    wf_error error;
    assert_true(wf_source_open(source, path, NULL, &error));
    close(descriptor);
}

static void describe(wf_buffer *text, const wf_csv_column *column, bool with_argmax) {
    double sum;
    uint64_t argmax;
    assert_int_equal(wf_accumulator_result(column->accumulator, WF_SUM, &sum, WF_F64, NULL), WF_OK);
    wf_buffer_print(text, "=%.15g", sum);
    const uint64_t left_out = column->missing + column->words;
    if (left_out) wf_buffer_print(text, "-%" PRIu64, left_out);
    if (with_argmax &&
        wf_accumulator_result(column->accumulator, WF_ARGMAX, &argmax, WF_U64, NULL) == WF_OK)
        wf_buffer_print(text, "@%" PRIu64, argmax);
}

const char *outcome_of(wf_source *source, const wf_csv_options *options, bool with_argmax) {
    static wf_buffer text;
    wf_buffer_cut(&text, 0);
    wf_error error;
    wf_csv *table = NULL;
    bool ok = wf_csv_open(source, options, &table, &error);
    const uint32_t count = ok ? wf_csv_column_count(table) : 0;
    wf_csv_column *columns = calloc(count + 1, sizeof *columns);
    assert_non_null(columns);
    for (uint32_t c = 0; c < count; c++) {
        columns[c] = (wf_csv_column){.index = c, .required = count == 1};
        assert_int_equal(wf_accumulator_create(WF_KEEP_STATS, NULL, &columns[c].accumulator),
                         WF_OK);
    }
    uint64_t rows = 0;
    ok = ok && wf_csv_reduce(table, columns, count, NULL, &rows, &error);
    if (!ok) wf_buffer_print(&text, "!%s", error.text);
    for (uint32_t c = 0; ok && c < count; c++) {
        assert_int_equal(columns[c].numbers + columns[c].missing + columns[c].words, rows);
        wf_buffer_print(&text, "%s%s", c ? " " : "", wf_csv_column_name(table, c));
        if (!wf_csv_check_column(table, &columns[c], &error))
            wf_buffer_print(&text, "?%ld", strtol(error.text + strlen("line "), NULL, 10));
        else
            describe(&text, &columns[c], with_argmax);
    }
    for (uint32_t c = 0; c < count; c++) wf_accumulator_destroy(columns[c].accumulator);
    free(columns);
    wf_csv_close(table);
    return wf_buffer_text(&text);
}

static bool agrees(const void *bytes, size_t size, wf_csv_options options, const char *outcome) {
    for (options.threads = 1; options.threads <= 3; options.threads++) {
        options.chunk_bytes = (options.threads - 1) * (1 + size / 64);
        wf_source source;
        open_bytes(&source, bytes, size);
        const char *found = outcome_of(&source, &options, strchr(outcome, '@'));
        wf_source_close(&source);
        if (*outcome == '!' ? *found == '!' && strstr(found, outcome + 1) : !strcmp(found, outcome))
            continue;
        print_error("%.200s\nin chunks of %zu gives: %s\nnot: %s\n", (const char *)bytes,
                    options.chunk_bytes, found, outcome);
        return false;
    }
    return true;
}

void check_bytes(const void *bytes, size_t size, wf_csv_options options, const char *outcome) {
    assert_true(agrees(bytes, size, options, outcome));
}

void check_examples(const example *examples, size_t count) {
    size_t right = 0;
    for (const example *each = examples; each < examples + count; each++)
        right += agrees(each->text, strlen(each->text), each->options, each->outcome);
    assert_int_equal(right, count);
}
