/* An open file of any kind, as a list of entries: a table's columns, an archive's arrays, or the
 * one array of an .npy or raw file. */
#ifndef WF_CLI_DATA_FILE_H
#define WF_CLI_DATA_FILE_H

#include <limits.h>

#include "io/archive.h"
#include "options.h"

/* Starts as {0}, and must not move while it is open. */
typedef struct data_file {
    const char *path;
    const settings *chosen;
    wf_source source;
    bool owns_source; /* until a reader takes it */
    bool is_empty;
    bool is_spent; /* an array or a table can be read only once */
    wf_csv *table;
    uint32_t *by_name; /* its columns in the order of their names, if it has a header */
    wf_archive *archive;
} data_file;

typedef struct operand {
    data_file *file; /* NULL if there is no such operand */
    uint32_t entry;
} operand;

typedef struct label {
    char text[PATH_MAX + 256];
} label;

/* What messages call a file, and an operand. */
const char *name_of(const char *path);
/* Standard input then stands for a file of this name, in messages and as a hint of its format. */
void name_standard_input(const char *name);
label label_of(operand one);

/* Close it even after a failure. */
outcome open_data_file(data_file *file, const char *path, const settings *chosen, uint32_t threads);
/* Opens it again if it is spent. */
outcome rewind_data_file(data_file *file, uint32_t threads);
/* After the last entry has been read, checks that an archive was whole, and notes the rows of a
 * table that were left out. */
outcome finish_data_file(data_file *file);
void close_data_file(data_file *file);

static inline bool is_array_file(const data_file *file) {
    return !file->table && !file->archive;
}

uint32_t entry_count(const data_file *file);
/* NULL for an array file, and in a table with no header. */
const char *entry_name(operand one);
/* The place of a column from 1; 0 for an array, or a column that is alone and has no name. */
uint32_t entry_number(operand one);

/* `word` is a name or, failing that, a number from 1. These two are for tables and archives.
 * The first matches a name exactly, since t and T may be different quantities. */
bool match_entry(const data_file *file, const char *word, bool may_be_number, uint32_t *entry);
/* Complains of a word that is absent or ambiguous. */
outcome find_entry(const data_file *file, const char *word, uint32_t *entry);
/* Says that one of the file's entries must be chosen with `option_name`, and lists them. */
outcome ask_for_entry(const data_file *file, const char *option_name);

/* For an operand that is not in a table. */
outcome open_reader(operand one, const wf_reader_options *options, wf_reader **reader);

#endif
