/* Data files of every format, behind one table of readers.
 *
 * An open file is a list of columns: a table's columns, an archive's named arrays, or the one array
 * of an .npy or raw file. A format is a wf_file_format, defined in a file of its own and listed in
 * WF_FILE_FORMATS below. No other code knows one format from another. */
#ifndef WF_IO_FORMAT_H
#define WF_IO_FORMAT_H

#include "core/buffer.h"
#include "io/csv/csv.h"
#include "io/reader.h"

/* The formats, in the order in which they are probed. A .safetensors file starts with a length that
 * can look like any short signature, so only those of six bytes or more come before it. */
#define WF_FILE_FORMATS(X) X(state) X(npy) X(safetensors) X(npz) X(csv) X(raw)

typedef struct wf_file_format wf_file_format;
#define WF_DECLARE_FORMAT(name) extern const wf_file_format wf_##name##_format;
WF_FILE_FORMATS(WF_DECLARE_FORMAT)

/* ---- Open files ------------------------------------------------------------------------------ */

/* Zero is the default of every field. */
typedef struct wf_open_options {
    wf_type stated_type; /* --dtype: of raw elements, or of an .npy file's opaque bytes */
    bool is_raw;         /* --raw: raw elements may start like a file of another format */
    bool wants_states;   /* the file must hold saved states, rather than data */
    wf_csv_options text;
    wf_progress *progress; /* counts the bytes that are read */
    wf_notes notes;
} wf_open_options;

/* It owns both texts. They may hold the file's own bytes, so escape them before showing them. */
typedef struct wf_column {
    char *name;         /* either every column of a file has one, or none has */
    char *unusable;     /* why it can't be read, or NULL */
    bool holds_numbers; /* as far as is known before reading it; an unusable one may too */
    bool holds_dates;   /* likewise */
    uint64_t offset, stored_bytes; /* where an archive's member lies in the file */
} wf_column;

/* Starts as {0}, and must not move while it is open. */
typedef struct wf_data_file {
    const char *path; /* "-" is standard input */
    const char *name; /* what messages call it */
    const wf_open_options *options;
    const wf_file_format *format;
    void *state; /* the format's own */
    wf_source source;
    bool owns_source;   /* until a reader takes it over */
    bool is_empty;      /* it has no bytes */
    bool is_consumed;   /* a table or a single array has been read, which can be done only once */
    char decimal_mark;  /* of text: '.' or ','; else 0 */
    bool mark_is_known; /* some cell or option shows it, so it is no mere default */
    bool header_is_guessed; /* nothing shows that the names are not a row of data */
    char *columns;          /* each is the format's own struct, which starts with a wf_column */
    uint32_t column_count, column_capacity;
    uint32_t *by_name; /* the columns' indices in the order of their names, if they have names */
} wf_data_file;

/* Finds the format and lists the columns, of which there is at least one. Gzip is inflated. The
 * arguments must outlive the file. Close it even after a failure. Errors of these functions start
 * with the file's name. */
bool wf_data_file_open(wf_data_file *file, const char *path, const char *name,
                       const wf_open_options *options, wf_error *error);
/* After the last column that is wanted has been read, checks that the file was whole, and makes
 * notes of what was left out. */
bool wf_data_file_finish(wf_data_file *file, wf_error *error);
void wf_data_file_close(wf_data_file *file);

/* Columns count from 0, in the order of their bytes in the file. */
wf_column *wf_column_at(const wf_data_file *file, uint32_t index);
/* What users call a table's column: its place from 1. An array has none, and nor has a column that
 * is alone and has no name: they give 0. */
uint32_t wf_column_number(const wf_data_file *file, uint32_t index);
/* Returns how many columns have this name, up to two, and gives their indices. In a table, letter
 * case may differ if no column has exactly that name. In an archive, only the last one counts. */
uint32_t wf_find_columns(const wf_data_file *file, const char *name, uint32_t found[2]);

typedef struct wf_label {
    char text[WF_ERROR_BYTES / 2 + 256];
} wf_label;

/* What messages call a column: "a.npz (weights)", "b.csv (column 2)" or "c.npy". */
wf_label wf_column_label(const wf_data_file *file, uint32_t index);

/* Opens a column of a file that is not a table; NULL on failure. A reader of an archive must be
 * closed before the file is. Any number may be open at once, but the members of a .safetensors pipe
 * must be read one after another, in order. The reader's own errors name no file. */
wf_reader *wf_data_file_read_array(wf_data_file *file, uint32_t index,
                                   const wf_reader_options *options, wf_error *error);

/* ---- The table of readers -------------------------------------------------------------------- */

typedef enum wf_match {
    WF_NO_MATCH,
    WF_LOOKS_ALIKE, /* a guess, which yields to any signature */
    WF_HAS_SIGNATURE
} wf_match;

/* A column of a table that is to be read. */
typedef struct wf_column_request {
    uint32_t index;
    bool required;               /* a cell that is no number fails the reading */
    wf_accumulator *accumulator; /* for reduce_rows: empty, and on the host */
} wf_column_request;

/* What reading a table's column found, besides its numbers. */
typedef struct wf_column_summary {
    uint64_t numbers, missing, skipped_words;
    bool is_mostly_words;
    bool is_numeric; /* it is meant as numbers, even if some cell is bad */
    wf_unit unit;
} wf_column_summary;

typedef struct wf_state_set wf_state_set;

/* A format has read_array, or the callbacks of a table, or states. Any other field may be left out.
 * Errors of the callbacks name no file, except for check_pairing's. */
struct wf_file_format {
    const char *name;    /* as in "this is an .npy file" */
    const char *suffix;  /* of a binary format's files. Under --dtype, only a file that is so named
                          * is read in this format. An empty one is not taken for an empty table. */
    bool is_never_raw;   /* a file that has its signature is never taken for raw elements */
    size_t column_bytes; /* the size of its own struct for a column, if it has one */

    /* `head` is the file's first bytes, from 1 to WF_SOURCE_HEAD_BYTES of them. */
    wf_match (*probe)(const unsigned char *head, size_t size);
    /* Whether raw elements of this size could well match the probe by chance. */
    bool (*could_be_raw)(const unsigned char *head, size_t size, size_t element_bytes);

    /* Prepares the unread file->source, and may set file->state. */
    bool (*open)(wf_data_file *file, wf_error *error);
    /* Calls wf_add_column for each. Without this, a file has one column, with no name. */
    bool (*list_columns)(wf_data_file *file, wf_error *error);
    /* Deals with an array whose name a later one has too. A format of named arrays needs this. */
    bool (*shadow)(wf_column *earlier, wf_error *error);
    bool (*finish)(wf_data_file *file, wf_error *error);
    /* Frees what the others made, even if they failed. */
    void (*close)(wf_data_file *file);

    /* Arrays: gives a reader of a usable column, whose wf_reader_next gives each next chunk. */
    wf_reader *(*read_array)(wf_data_file *file, const wf_column *column,
                             const wf_reader_options *options, wf_error *error);

    /* Tables: start_rows chooses the columns, once; an index may repeat. */
    bool (*start_rows)(wf_data_file *file, const wf_column_request *requests, uint32_t count,
                       wf_error *error);
    /* Gives the next chunk of rows: row r of request c goes to cells[c * capacity + r]. A chunk
     * of fewer than `capacity` rows is the last. */
    bool (*next_rows)(wf_data_file *file, wf_number *cells, size_t capacity, size_t *rows,
                      wf_error *error);
    /* An optional fast path in place of next_rows: adds every row to the requests' accumulators. */
    bool (*reduce_rows)(wf_data_file *file, const wf_options *options, wf_error *error);
    /* In place of either: gives every row to the sink, on the threads that the options allow. */
    bool (*scan_rows)(wf_data_file *file, const wf_row_sink *sink, wf_error *error);
    /* After the last row, fills in a request's summary. Fails, with the summary filled in all the
     * same, if the column is of no use. */
    bool (*summarise)(const wf_data_file *file, uint32_t request, wf_column_summary *summary,
                      wf_error *error);
    /* After two files of this format have been read side by side, fails if lines that were skipped
     * may have put their rows out of step. */
    bool (*check_pairing)(const wf_data_file *a, const wf_data_file *b, wf_error *error);

    /* Saved states. They last as long as the file is open. */
    const wf_state_set *(*states)(const wf_data_file *file);
};

static inline bool wf_is_table(const wf_data_file *file) {
    return file->format->next_rows;
}

static inline bool wf_is_single_array(const wf_data_file *file) {
    return !file->format->list_columns;
}

/* ---- For the formats' own files -------------------------------------------------------------- */

enum {
    WF_MAX_COLUMNS = 500000,
    WF_MAX_INDEX_BYTES = 32 << 20, /* of a zip's directory, or a .safetensors header */
};

static inline wf_match wf_match_signature(const unsigned char *head, size_t size, const char *magic,
                                          size_t length) {
    return size >= length && memcmp(head, magic, length) == 0 ? WF_HAS_SIGNATURE : WF_NO_MATCH;
}

/* Adds a column that holds numbers and is otherwise zero, and returns the format's struct for it,
 * or NULL. The others may move. `name` may be NULL; a NUL within it becomes U+FFFD. */
void *wf_add_column(wf_data_file *file, const char *name, size_t length, wf_error *error);
/* Puts the columns in the order of their offsets. */
void wf_sort_columns(wf_data_file *file);
/* Fails only for want of memory. */
bool wf_set_unusable(wf_column *column, const char *reason, bool holds_numbers, wf_error *error);
/* Hands the source of a single array over to the caller, who is to close it. */
wf_source *wf_take_source(wf_data_file *file);

/* Opens file->source, and sets file->format. Fails for a format that can't be read here. */
bool wf_detect_format(wf_data_file *file, wf_error *error);
/* The format that a file which starts like this has, or NULL. */
const wf_file_format *wf_identify(const unsigned char *head, size_t size);

/* ---- Writing files --------------------------------------------------------------------------- */

/* Finds, before the work that makes the contents, what would surely keep a file from being written.
 * Also fails if a file is there that is neither empty nor of this format, since its name was
 * probably given by mistake. `what` is the new file, as in "an .npy file". */
bool wf_check_overwrite(const char *path, const wf_file_format *format, const char *what,
                        wf_error *error);
/* wf_file_replace, with a message for each failure. */
bool wf_replace(const char *path, const wf_byte_range *pieces, size_t count, wf_error *error);

/* ---- NumPy's .npy files ---------------------------------------------------------------------- */

/* What a header says, or after a failure, why it was refused. */
typedef struct wf_npy_header {
    wf_array_info info;
    bool has_other_type;    /* it is sound, but its elements are of a type that can't be read */
    bool has_other_numbers; /* and they are complex, long doubles, or perhaps bfloat16 */
} wf_npy_header;

/* Parses the header's dictionary, which need not end in a NUL. `stated_type` is the type that the
 * user gave, or 0: it lets two opaque bytes be bf16, which is how NumPy saves that type. */
bool wf_npy_parse(const char *text, size_t length, wf_type stated_type, wf_npy_header *header,
                  wf_error *error);
/* Reads a header from its magic on, leaving `source` at the first element. */
bool wf_npy_read_header(wf_source *source, wf_type stated_type, wf_npy_header *header,
                        wf_error *error);
/* Takes an unread source over, and closes it even on failure, which gives NULL. */
wf_reader *wf_npy_read(wf_source *source, wf_type stated_type, const wf_reader_options *options,
                       wf_error *error);

/* Whether NumPy has this type. */
bool wf_npy_has_type(wf_type type);
/* Replaces the file atomically with row-major elements of such a type. */
bool wf_npy_write(const char *path, const wf_array_info *info, const void *data, wf_error *error);

/* ---- Files of saved states ------------------------------------------------------------------- */

/* It owns nothing. The state of an array file has neither a name nor a number. */
typedef struct wf_named_state {
    const char *name;  /* NULL if it has none */
    uint32_t number;   /* of its column in a table, from 1; else 0 */
    const void *bytes; /* of wf_accumulator_save, which only wf_accumulator_load can judge */
    size_t size;
    wf_unit unit; /* of a column's numbers, or zeros */
} wf_named_state;

struct wf_state_set {
    wf_named_state *items;
    size_t count; /* at least 1 */
};

/* The items point into `bytes`, and the caller frees their list. A failure leaves the set empty. */
bool wf_state_set_load(const void *bytes, size_t size, wf_state_set *set, wf_error *error);

/* Fills an empty buffer with the bytes of a file. */
bool wf_state_set_save(const wf_state_set *set, wf_buffer *bytes, wf_error *error);
/* Replaces the file atomically. */
bool wf_state_file_write(const char *path, const wf_state_set *set, wf_error *error);

#endif
