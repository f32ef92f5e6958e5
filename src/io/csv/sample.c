#include "io/csv/sample.h"

#include <stdlib.h>
#include <string.h>

#include "core/integers.h"

enum {
    FIRST_BYTES = 1 << 17,
    MOST_BYTES = 2 * WF_CSV_MAX_ROW_BYTES, /* for the longest header and a row */
    ENOUGH_ROWS = 32,
};

static uint32_t count_rows(wf_syntax syntax, wf_text_cursor cursor) {
    wf_syntax_start(&syntax, ',');
    uint32_t count = 0;
    while (cursor.at < cursor.end && count < ENOUGH_ROWS) {
        if (wf_skip_idle_line(&syntax, &cursor)) continue;
        if (!wf_take_row(&syntax, &cursor, NULL, 0)) break;
        count++;
    }
    return count;
}

static bool has_worded_comment(wf_syntax syntax, wf_text_cursor text) {
    wf_syntax_start(&syntax, WF_NO_SEPARATOR);
    for (const char *at = text.at; at < text.end; at = wf_pass_line_end(wf_find_line_end(at)))
        if (wf_is_comment(&syntax, at)) return true;
    return false;
}

bool wf_sample_read(wf_sample *sample, wf_text_stream *stream, wf_text_chunk *chunk, uint64_t line,
                    wf_error *error) {
    for (size_t size = FIRST_BYTES;; size *= 2) {
        if (!wf_text_fill(stream, chunk, size, error)) return false;
        const char *end = chunk->text + chunk->size;
        if (!chunk->is_last) end = wf_find_last_line(chunk->text, end - 1);
        sample->text = (wf_text_cursor){chunk->text, end, line};
        if (chunk->is_last || size >= MOST_BYTES ||
            count_rows(sample->syntax, sample->text) == ENOUGH_ROWS)
            break;
    }
    sample->syntax.has_banners |= has_worded_comment(sample->syntax, sample->text);
    return true;
}

static uint32_t trim_cells(wf_sample *sample, size_t width) {
    const uint32_t count = (uint32_t)wf_smaller(width, WF_CSV_MAX_COLUMNS);
    for (uint32_t i = 0; i < count; i++) sample->cells[i] = wf_trim(sample->cells[i]);
    return count;
}

uint32_t wf_sample_cells(wf_sample *sample, wf_text_cursor start) {
    return trim_cells(sample,
                      wf_take_row(&sample->syntax, &start, sample->cells, WF_CSV_MAX_COLUMNS));
}

wf_cell_kind wf_sample_cell_kind(const wf_sample *sample, uint32_t column) {
    wf_cell_value value;
    const wf_cell_kind kind = wf_read_cell(&sample->notation, sample->cells[column], &value);
    if (kind == WF_CELL_MISSING) return kind;
    return kind == WF_CELL_WORD || value.unit.kind == WF_UNIT_WORD ? WF_CELL_WORD : WF_CELL_NUMBER;
}

bool wf_is_ruled_line(const char *line) {
    const size_t length = strspn(line, "-=+|: \t");
    return wf_is_line_end(line[length]) &&
           (memmem(line, length, "---", 3) || memmem(line, length, "===", 3));
}

static void describe(wf_sample *sample, wf_sample_row *row) {
    const uint32_t count = trim_cells(sample, row->width);
    for (uint32_t i = 0; i < count; i++) {
        const wf_cell_kind kind = wf_sample_cell_kind(sample, i);
        if (sample->cells[i].size) row->filled = i + 1;
        row->words += kind == WF_CELL_WORD;
        row->numbers += kind == WF_CELL_NUMBER;
        if (kind == WF_CELL_NUMBER) row->number_bytes += (uint32_t)sample->cells[i].size;
    }
    if (row->width > count) row->filled = row->width;
    row->is_spaced = sample->syntax.separator != WF_BLANKS && count > 1 && sample->cells[1].size &&
                     sample->cells[1].text[-1] == ' ';
}

/* A tie goes to the later row, which is less likely a title, or to a wider one with no words. */
static void find_common_width(wf_sample *sample) {
    const bool has_numbers = sample->first_numeric < sample->row_count;
    uint32_t most = 0;
    sample->width = 1;
    sample->filled = 1;
    for (uint32_t i = sample->row_count; i-- > 0;) {
        const uint32_t width = sample->rows[i].width;
        if (most && width == sample->width) continue;
        uint32_t count = 0, filled = 1;
        for (const wf_sample_row *row = sample->rows; row <= sample->rows + i; row++) {
            if (row->width != width || (has_numbers && !row->numbers)) continue;
            count++;
            filled = (uint32_t)wf_larger(filled, row->filled);
        }
        const bool wins_tie = count && width > sample->width && !sample->rows[i].words;
        if (count + wins_tie <= most) continue;
        most = count;
        sample->width = width;
        sample->filled = filled;
    }
}

void wf_sample_drop_rows(wf_sample *sample, uint32_t count) {
    sample->text = sample->rows[count].start;
    wf_sample_split(sample, sample->syntax.separator);
}

void wf_sample_split(wf_sample *sample, char separator) {
    wf_syntax_start(&sample->syntax, separator);
    sample->row_count = sample->first_numeric = 0;
    wf_text_cursor cursor = sample->text;
    for (bool gap = false; cursor.at < cursor.end && sample->row_count < WF_SAMPLE_ROWS;) {
        if (wf_skip_idle_line(&sample->syntax, &cursor)) {
            gap = true;
            continue;
        }
        wf_sample_row row = {.start = cursor, .follows_gap = gap};
        row.width =
            (uint32_t)wf_take_row(&sample->syntax, &cursor, sample->cells, WF_CSV_MAX_COLUMNS);
        if (!row.width || cursor.at - row.start.at > WF_CSV_MAX_ROW_BYTES) break;
        const bool is_above_numbers = sample->first_numeric == sample->row_count;
        if (is_above_numbers && wf_is_ruled_line(row.start.at)) continue;
        describe(sample, &row);
        sample->rows[sample->row_count++] = row;
        sample->first_numeric += is_above_numbers && !row.numbers;
        gap = false;
    }
    find_common_width(sample);
}

/* `traits` starts at zero, and `counts` too: for each column, its numbers, dates and other words.
 */
static void count_kinds(wf_sample *sample, uint32_t first_row, uint32_t end_row, uint32_t columns,
                        uint16_t (*counts)[3], uint8_t *traits) {
    for (uint32_t r = first_row; r < end_row; r++) {
        const uint32_t width = wf_sample_cells(sample, sample->rows[r].start);
        for (uint32_t i = 0; i < width && i < columns; i++) {
            wf_cell_value value;
            const wf_cell_kind kind = wf_read_cell(&sample->notation, sample->cells[i], &value);
            if (kind == WF_CELL_MISSING) continue;
            const bool is_word = kind == WF_CELL_WORD || value.unit.kind == WF_UNIT_WORD;
            counts[i][!is_word ? 0 : wf_is_date(sample->cells[i]) ? 1 : 2]++;
            if (kind != WF_CELL_WORD && value.unit.kind) traits[i] |= WF_UNIT_COLUMN;
        }
    }
}

uint8_t *wf_sample_traits(wf_sample *sample, uint32_t first_row, uint32_t end_row,
                          uint32_t columns) {
    uint8_t *traits = calloc(columns + 1, 1);
    uint16_t(*counts)[3] = calloc(columns + 1, sizeof *counts);
    if (traits && counts) count_kinds(sample, first_row, end_row, columns, counts, traits);
    for (uint32_t i = 0; traits && counts && i < columns; i++) {
        const uint16_t numbers = counts[i][0], dates = counts[i][1], words = counts[i][2];
        if (numbers && numbers >= dates + words)
            traits[i] |= WF_NUMBER_COLUMN;
        else if (dates + words)
            traits[i] |= dates >= words ? WF_DATE_COLUMN : WF_TEXT_COLUMN;
    }
    if (!counts) free(traits);
    free(counts);
    return counts ? traits : NULL;
}
