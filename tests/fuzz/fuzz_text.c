/* Reads a table three ways, which must agree: in one chunk, in tiny chunks, and row by row. An
 * input that starts with a NUL has options in its next three bytes. */
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/integers.h"
#include "fuzz/support.h"
#include "io/csv/csv.h"
#include "io/format.h"

enum { MOST_COLUMNS = 6, OPTION_BYTES = 4, PULLED_ROWS = 5 };

typedef struct reading {
    wf_csv *table;
    wf_csv_column columns[MOST_COLUMNS];
    uint32_t count;
    uint64_t rows;
    wf_error error;
} reading;

static wf_csv_options take_options(const uint8_t *bytes) {
    static const char *const missing[] = {"-9999", "?", ""};
    return (wf_csv_options){.separator = "\0,;\t |\0"[bytes[0] & 7],
                            .decimal = "\0.,"[bytes[0] >> 3 & 3],
                            .thousands = "\0,.' _n"[bytes[0] >> 5],
                            .header = (wf_header_rule)(bytes[1] % 3),
                            .comments = (wf_symbol_rule)((bytes[2] >> 3) % 3),
                            .quotes = (wf_symbol_rule)((bytes[2] >> 3) / 3 % 3),
                            .totals = (wf_totals_rule)((bytes[2] >> 3) / 9 % 3),
                            .encoding = bytes[1] & 32 ? "CP1252" : NULL,
                            .skip_lines = bytes[1] >> 6,
                            .missing = missing,
                            .missing_count = bytes[2] & 3,
                            .skip_words = bytes[2] & 4};
}

static bool pull(reading *reading) {
    wf_number cells[MOST_COLUMNS * PULLED_ROWS];
    for (size_t rows = PULLED_ROWS; rows == PULLED_ROWS; reading->rows += rows) {
        if (!wf_csv_read(reading->table, reading->columns, reading->count, cells, PULLED_ROWS,
                         &rows, &reading->error))
            return false;
        for (uint32_t c = 0; c < reading->count; c++)
            require(wf_accumulator_add_numbers(reading->columns[c].accumulator,
                                               cells + c * PULLED_ROWS, NULL, rows, NULL) == WF_OK,
                    "every cell is a valid number");
    }
    return true;
}

static void record(wf_buffer *outcome, const wf_csv_column *column, const reading *reading) {
    const uint64_t findings[] = {column->numbers, column->missing, column->words,
                                 wf_csv_holds_numbers(column)};
    require(findings[0] + findings[1] + findings[2] == reading->rows, "each row is counted once");
    wf_buffer_add(outcome, findings, sizeof findings);
    wf_error message;
    if (!wf_csv_check_column(reading->table, column, &message)) {
        wf_buffer_print(outcome, "%s", message.text);
        return;
    }
    uint64_t size = 0;
    (void)wf_accumulator_save(column->accumulator, NULL, 0, &size, NULL);
    require(wf_accumulator_save(column->accumulator, wf_buffer_extend(outcome, size), size, &size,
                                NULL) == WF_OK,
            "a column's state can be saved");
}

static wf_buffer read_table(const uint8_t *data, size_t size, const wf_csv_options *options,
                            bool is_pulled) {
    feed_standard_input(data, size, false);
    wf_source source;
    reading reading = {0};
    const bool is_open = wf_source_open(&source, "-", NULL, &reading.error);
    bool ok = is_open && wf_csv_open(&source, options, &reading.table, &reading.error);
    const uint32_t width = ok ? wf_csv_column_count(reading.table) : 0;
    for (; reading.count < width && reading.count < MOST_COLUMNS; reading.count++) {
        wf_csv_column *column = &reading.columns[reading.count];
        *column = (wf_csv_column){.index = reading.count, .required = reading.count == 4};
        require(wf_accumulator_create(WF_KEEP_STATS, NULL, &column->accumulator) == WF_OK,
                "there is memory for an accumulator");
    }
    ok = ok && (is_pulled ? pull(&reading)
                          : wf_csv_reduce(reading.table, reading.columns, reading.count, NULL,
                                          &reading.rows, &reading.error));
    wf_buffer outcome = {0};
    wf_buffer_print(&outcome, "%s", ok ? "read" : reading.error.text);
    for (uint32_t c = 0; c < reading.count; c++) {
        if (ok) record(&outcome, &reading.columns[c], &reading);
        wf_accumulator_destroy(reading.columns[c].accumulator);
    }
    wf_csv_close(reading.table);
    if (is_open) wf_source_close(&source);
    return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const size_t head_size = wf_smaller(size, WF_SOURCE_HEAD_BYTES);
    const wf_file_format *format = wf_identify(data, head_size);
    if (format && format->could_be_raw) (void)format->could_be_raw(data, head_size, 1);
    wf_csv_options options = {0};
    if (size >= OPTION_BYTES && data[0] == 0) {
        options = take_options(data + 1);
        data += OPTION_BYTES;
        size -= OPTION_BYTES;
    }
    /* Damage in compressed data would come before or after a word, depending on the chunks. */
    if (size && data[0] == 0x1f) return 0;

    options.threads = 1;
    wf_buffer whole = read_table(data, size, &options, false);
    for (int is_pulled = 0; is_pulled < 2; is_pulled++) {
        options.threads = 2;
        options.chunk_bytes = is_pulled ? 1 : 1 + size % 7 + size / 16;
        wf_buffer other = read_table(data, size, &options, is_pulled);
        require(other.size == whole.size && memcmp(other.bytes, whole.bytes, whole.size) == 0,
                "the outcome doesn't depend on chunks or threads");
        wf_buffer_free(&other);
    }
    wf_buffer_free(&whole);
    return 0;
}
