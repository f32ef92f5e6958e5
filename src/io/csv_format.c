/* Tables in text as a row of the table of readers: tells text from binary data, and adapts the
 * reader in csv/ to the callbacks that every table has. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/format.h"
#include "io/text.h"

/* ---- Telling text from binary data ----------------------------------------------------------- */

enum { TELLING_BYTES = 64 }; /* so many random bytes nearly always hold a control */

/* How many bytes of each sort some text has. */
typedef struct byte_counts {
    size_t controls, invalid; /* controls that aren't white space; bytes that aren't UTF-8 */
    size_t digits, letters, separators, line_ends;
} byte_counts;

static byte_counts count_bytes(const unsigned char *head, size_t size) {
    byte_counts found = {0};
    for (size_t i = 0; i < size;) {
        uint32_t code;
        const unsigned char byte = head[i];
        const size_t length = wf_decode_utf8(head + i, size - i, &code);
        found.controls += byte < '\t' || (byte > '\r' && byte < ' ');
        found.invalid += length == 0;
        found.digits += byte >= '0' && byte <= '9';
        found.letters += byte >= 'A' && (byte | 0x20) != 'e';
        found.separators += byte && strchr(" \t,;", byte);
        found.line_ends += byte == '\n' || byte == '\r';
        i += length ? length : 1;
    }
    return found;
}

/* Of random bytes, a tenth are controls and nearly half aren't UTF-8. */
static bool looks_like_text(const unsigned char *head, size_t size) {
    const byte_counts found = count_bytes(head, size);
    /* Words in a code page such as Cyrillic or Shift JIS aren't UTF-8 at all. */
    if (found.line_ends && !found.controls && size >= TELLING_BYTES) return true;
    return found.controls <= (found.line_ends ? 1 + size / 64 : 0) && found.controls <= size / 12 &&
           found.invalid <= size / (found.line_ends && found.digits && !found.controls ? 1 : 3);
}

/* The pixels of a dull image are all printable too, but don't make lines of numbers. */
static bool is_surely_text(const unsigned char *head, size_t size, size_t element_bytes) {
    const byte_counts found = count_bytes(head, size);
    if (found.controls || (found.invalid && size < TELLING_BYTES)) return false;
    if (found.digits && (found.line_ends || (found.separators && !found.letters))) return true;
    return element_bytes > 1 && size >= TELLING_BYTES && found.separators && !found.invalid;
}

static bool is_surely_utf16(const unsigned char *head, size_t size) {
    unsigned char narrow[WF_SOURCE_HEAD_BYTES / 2];
    const size_t low = head[0] == 0xfe; /* which byte of a unit */
    size_t count = 0;
    for (size_t at = 2; at + 2 <= size && count < sizeof narrow; at += 2)
        narrow[count++] = head[at + !low] || head[at + low] > '~' ? 'x' : head[at + low];
    return is_surely_text(narrow, count, 1);
}

static bool has_utf16_mark(const unsigned char *head, size_t size) {
    return wf_match_signature(head, size, "\xff\xfe", 2) ||
           wf_match_signature(head, size, "\xfe\xff", 2);
}

static wf_match probe(const unsigned char *head, size_t size) {
    if (has_utf16_mark(head, size)) return WF_HAS_SIGNATURE;
    return looks_like_text(head, size) ? WF_LOOKS_ALIKE : WF_NO_MATCH;
}

static bool could_be_raw(const unsigned char *head, size_t size, size_t element_bytes) {
    return has_utf16_mark(head, size) ? !is_surely_utf16(head, size)
                                      : !is_surely_text(head, size, element_bytes);
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct reading {
    wf_csv *table;
    wf_csv_column *requests;
    uint32_t request_count;
} reading;

static const wf_csv *table_of(const wf_data_file *file) {
    return ((const reading *)file->state)->table;
}

static bool open_table(wf_data_file *file, wf_error *error) {
    reading *text = file->state = calloc(1, sizeof *text);
    if (!text) return wf_out_of_memory(error);
    if (!wf_csv_open(&file->source, &file->options->text, &text->table, error)) return false;
    file->decimal_mark = wf_csv_decimal_mark(text->table, &file->mark_is_known);
    file->header_is_guessed = wf_csv_header_is_guessed(text->table);
    return true;
}

static bool list_columns(wf_data_file *file, wf_error *error) {
    const wf_csv *table = table_of(file);
    for (uint32_t i = 0; i < wf_csv_column_count(table); i++) {
        const char *name = wf_csv_has_header(table) ? wf_csv_column_name(table, i) : NULL;
        wf_column *column = wf_add_column(file, name, name ? strlen(name) : 0, error);
        if (!column) return false;
        column->holds_numbers = wf_csv_starts_with_numbers(table, i);
        column->holds_dates = wf_csv_starts_with_dates(table, i);
    }
    return true;
}

static bool start_rows(wf_data_file *file, const wf_column_request *requests, uint32_t count,
                       wf_error *error) {
    reading *text = file->state;
    text->requests = calloc(count + 1, sizeof *text->requests);
    if (!text->requests) return wf_out_of_memory(error);
    text->request_count = count;
    for (uint32_t i = 0; i < count; i++)
        text->requests[i] = (wf_csv_column){.index = requests[i].index,
                                            .required = requests[i].required,
                                            .accumulator = requests[i].accumulator};
    return true;
}

static bool next_rows(wf_data_file *file, wf_number *cells, size_t capacity, size_t *rows,
                      wf_error *error) {
    reading *text = file->state;
    return wf_csv_read(text->table, text->requests, text->request_count, cells, capacity, rows,
                       error);
}

static bool reduce_rows(wf_data_file *file, const wf_options *options, wf_error *error) {
    reading *text = file->state;
    uint64_t rows;
    return wf_csv_reduce(text->table, text->requests, text->request_count, options, &rows, error);
}

static bool scan_rows(wf_data_file *file, const wf_row_sink *sink, wf_error *error) {
    reading *text = file->state;
    return wf_csv_scan(text->table, text->requests, text->request_count, sink, error);
}

static bool summarise(const wf_data_file *file, uint32_t request, wf_column_summary *summary,
                      wf_error *error) {
    const reading *text = file->state;
    const wf_csv_column *found = &text->requests[request];
    const bool is_usable = wf_csv_check_column(text->table, found, error);
    *summary = (wf_column_summary){
        .numbers = found->numbers,
        .missing = found->missing,
        .skipped_words = file->options->text.skip_words ? found->words : 0,
        .is_mostly_words = found->words - found->unclear > found->numbers + found->unclear,
        .is_numeric = wf_csv_holds_numbers(found) || (is_usable && found->numbers),
        .unit = found->unit};
    return is_usable;
}

/* A blank line is skipped, but in a single column it is also how an empty cell is written. Where
 * the files could have as many rows that way too, their rows might be paired wrongly. */
static bool check_pairing(const wf_data_file *a, const wf_data_file *b, wf_error *error) {
    const wf_csv_skipped *own = wf_csv_skipped_rows(table_of(a));
    const wf_csv_skipped *other = wf_csv_skipped_rows(table_of(b));
    if (own->row_hash && other->row_hash && own->row_hash != other->row_hash)
        return wf_refuse(error,
                         "%s and %s have comments or totals at different rows, so the others "
                         "might be paired wrongly; remove those rows, or keep them with "
                         "--comment none or --totals count",
                         a->name, b->name);
    if (own->blank_hash == other->blank_hash || own->inner_blank_lines == 0 ||
        own->inner_blank_lines > other->blank_lines || other->inner_blank_lines > own->blank_lines)
        return true;
    return wf_refuse(error,
                     "%s: line %" PRIu64 ": this file and %s have blank lines at different "
                     "rows; if they are empty cells use --missing '', or else remove them",
                     a->name, own->first_blank_line, b->name);
}

static bool note_skipped_rows(wf_data_file *file, wf_error *error) {
    (void)error;
    const wf_csv_skipped *skipped = wf_csv_skipped_rows(table_of(file));
    const char *name = file->name;
    const wf_notes *notes = &file->options->notes;
    if (skipped->preamble_end)
        wf_note(notes, "%s: note: the lines down to %" PRIu64 " are above the header, and left out",
                name, skipped->preamble_end);
    if (skipped->units_line)
        wf_note(notes, "%s: note: line %" PRIu64 " is a row of units, and left out", name,
                skipped->units_line);
    if (skipped->commented_rows && file->options->text.comments == WF_SYMBOL_DETECT)
        wf_note(notes, "%s: note: rows left out as comments, since they start with #: %" PRIu64,
                name, skipped->commented_rows);
    if (skipped->totals)
        wf_note(notes,
                "%s: note: rows left out as totals: %" PRIu64 ", from \"%s\" on line %" PRIu64,
                name, skipped->totals, skipped->labels->text, skipped->labels->line);
    return true;
}

static void close_table(wf_data_file *file) {
    reading *text = file->state;
    if (!text) return;
    wf_csv_close(text->table);
    free(text->requests);
    free(text);
}

const wf_file_format wf_csv_format = {.name = "text",
                                      .probe = probe,
                                      .could_be_raw = could_be_raw,
                                      .open = open_table,
                                      .list_columns = list_columns,
                                      .finish = note_skipped_rows,
                                      .close = close_table,
                                      .start_rows = start_rows,
                                      .next_rows = next_rows,
                                      .reduce_rows = reduce_rows,
                                      .scan_rows = scan_rows,
                                      .summarise = summarise,
                                      .check_pairing = check_pairing};
