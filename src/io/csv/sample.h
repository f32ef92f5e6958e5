/* The first rows of a table, from which its dialect and layout are found. */
#ifndef WF_IO_CSV_SAMPLE_H
#define WF_IO_CSV_SAMPLE_H

#include "io/csv/cell.h"
#include "io/csv/csv.h"
#include "io/csv/stream.h"

enum { WF_SAMPLE_ROWS = 1000 };

/* Here a number is anything that is one in some notation, unless it ends in a word that is no known
 * unit: "2020 sales" is more likely a name. */
typedef struct wf_sample_row {
    wf_text_cursor start;
    uint32_t width;  /* with any empty cells at its end */
    uint32_t filled; /* without them */
    uint32_t numbers, words, number_bytes;
    bool follows_gap; /* a blank line or a comment is above it */
    bool is_spaced;   /* a space follows its first separator, as in prose */
} wf_sample_row;

typedef struct wf_sample {
    wf_text_cursor text; /* whole lines */
    wf_syntax syntax;
    wf_notation notation;
    wf_sample_row rows[WF_SAMPLE_ROWS]; /* without idle lines, or ruled lines above the numbers */
    uint32_t row_count;
    uint32_t first_numeric; /* the first row with a number, or row_count */
    uint32_t width, filled; /* the commonest among rows with numbers, and the most of it filled */
    wf_cell cells[WF_CSV_MAX_COLUMNS];
} wf_sample;

/* Reads enough of the stream into `chunk`, where the sample's text then lies. The caller has set
 * the notation, and its part of the syntax. */
bool wf_sample_read(wf_sample *sample, wf_text_stream *stream, wf_text_chunk *chunk, uint64_t line,
                    wf_error *error);
/* Finds the rows afresh. They stop before any that can't be read. */
void wf_sample_split(wf_sample *sample, char separator);
/* Makes the sample start after so many of its rows, which must not be all. */
void wf_sample_drop_rows(wf_sample *sample, uint32_t count);
/* Puts the trimmed cells of the row at `start` into `cells`, and gives how many are there. */
uint32_t wf_sample_cells(wf_sample *sample, wf_text_cursor start);
/* WF_CELL_NUMBER, WF_CELL_MISSING or WF_CELL_WORD, for one of those. */
wf_cell_kind wf_sample_cell_kind(const wf_sample *sample, uint32_t column);

/* What most cells of a column are, and whether some number has a unit. */
enum { WF_NUMBER_COLUMN = 1, WF_DATE_COLUMN = 2, WF_TEXT_COLUMN = 4, WF_UNIT_COLUMN = 8 };

/* Gives those for each column, going by a range of rows, or NULL for lack of memory. The caller
 * frees them. */
uint8_t *wf_sample_traits(wf_sample *sample, uint32_t first_row, uint32_t end_row,
                          uint32_t columns);

/* Such as "-----  -----" or "|---|---:|". */
bool wf_is_ruled_line(const char *line);

#endif
