#include "data_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/detect.h"
#include "io/input.h"

static const char *standard_name = "standard input";

void name_standard_input(const char *name) {
    standard_name = name;
}

const char *name_of(const char *path) {
    return strcmp(path, "-") == 0 ? standard_name : path;
}

label label_of(operand one) {
    label out;
    const char *file = name_of(one.file->path), *name = entry_name(one);
    if (name)
        snprintf(out.text, sizeof out.text, "%s (%s)", file, name);
    else if (entry_number(one))
        snprintf(out.text, sizeof out.text, "%s (column %u)", file, entry_number(one));
    else
        snprintf(out.text, sizeof out.text, "%s", file);
    return out;
}

/* ---- Opening and closing --------------------------------------------------------------------- */

/* No bytes are a table of no rows, but what is left of a binary file is an error. */
static bool is_text(const data_file *file) {
    const wf_file_format format = wf_detect_format(file->source.head, file->source.head_size);
    if (!file->is_empty) return format == WF_FORMAT_TEXT || file->chosen->dialect.encoding;
    const char *name = name_of(file->path);
    return !strstr(name, ".npy") && !strstr(name, ".npz") && !strstr(name, ".safetensors");
}

/* Names that differ only in letter case lie together, and equal ones are in the file's order. */
static int compare_columns(const void *a, const void *b, void *table) {
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    const int order =
        strcasecmp(wf_csv_column_name(table, first), wf_csv_column_name(table, second));
    return order ? order : (first > second) - (first < second);
}

static bool sort_names(data_file *file, wf_error *error) {
    const uint32_t count = wf_csv_column_count(file->table);
    if (!wf_csv_has_header(file->table)) return true;
    file->by_name = calloc(count, sizeof *file->by_name);
    if (!file->by_name) return wf_refuse(error, "out of memory");
    for (uint32_t i = 0; i < count; i++) file->by_name[i] = i;
    qsort_r(file->by_name, count, sizeof *file->by_name, compare_columns, file->table);
    return true;
}

static bool open_contents(data_file *file, uint32_t threads, wf_error *error) {
    const settings *chosen = file->chosen;
    wf_input_kind kind;
    if (!wf_input_open(&file->source, file->path, name_of(file->path), chosen->element_type, &kind,
                       error))
        return false;
    file->is_empty = file->source.head_size == 0;
    file->owns_source = kind != WF_INPUT_ARCHIVE;
    if (kind == WF_INPUT_ARCHIVE) {
        file->archive = wf_archive_adopt(&file->source, chosen->element_type, error);
        return file->archive != NULL;
    }
    if (kind == WF_INPUT_ARRAY)
        return !chosen->element_type || chosen->is_raw ||
               wf_check_raw(&file->source, chosen->element_type, error);
    if (!is_text(file)) return true;
    wf_csv_options dialect = chosen->dialect;
    dialect.threads = threads;
    return wf_csv_open(&file->source, &dialect, &file->table, error) && sort_names(file, error);
}

outcome open_data_file(data_file *file, const char *path, const settings *chosen,
                       uint32_t threads) {
    *file = (data_file){.path = path, .chosen = chosen};
    wf_error error;
    if (open_contents(file, threads, &error)) return DONE;
    return complain(FAILED, "%s: %s", name_of(path), error.text);
}

outcome rewind_data_file(data_file *file, uint32_t threads) {
    if (!file->is_spent) return DONE;
    struct stat status;
    if (strcmp(file->path, "-") == 0 || stat(file->path, &status) || !S_ISREG(status.st_mode))
        return complain(FAILED,
                        "%s: this would have to be read once for each array; choose one with "
                        "--column, or save this to a file first",
                        name_of(file->path));
    close_data_file(file);
    return open_data_file(file, file->path, file->chosen, threads);
}

static void note_skipped_rows(const data_file *file) {
    const wf_csv_skipped *skipped = wf_csv_skipped_rows(file->table);
    const char *name = name_of(file->path);
    if (skipped->preamble_end)
        print_message("%s: note: the lines down to %" PRIu64 " are above the header, and left out",
                      name, skipped->preamble_end);
    if (skipped->units_line)
        print_message("%s: note: line %" PRIu64 " is a row of units, and left out", name,
                      skipped->units_line);
    if (skipped->commented_rows && file->chosen->dialect.comments == WF_SYMBOL_DETECT)
        print_message("%s: note: rows left out as comments, since they start with #: %" PRIu64,
                      name, skipped->commented_rows);
    if (skipped->totals)
        print_message("%s: note: rows left out as totals: %" PRIu64
                      ", from \"%s\" on line %" PRIu64,
                      name, skipped->totals, skipped->labels->text, skipped->labels->line);
}

outcome finish_data_file(data_file *file) {
    if (file->table) note_skipped_rows(file);
    wf_error error;
    if (!file->archive || wf_archive_finish(file->archive, &error)) return DONE;
    return complain(FAILED, "%s: %s", name_of(file->path), error.text);
}

void close_data_file(data_file *file) {
    wf_csv_close(file->table);
    free(file->by_name);
    wf_archive_close(file->archive);
    if (file->owns_source) wf_source_close(&file->source);
    *file = (data_file){.path = file->path, .chosen = file->chosen};
}

outcome open_reader(operand one, const wf_reader_options *options, wf_reader **reader) {
    data_file *file = one.file;
    wf_error error;
    if (file->archive) {
        *reader = wf_archive_read(file->archive, one.entry, options, &error);
    } else {
        *reader = wf_reader_adopt(&file->source, options, &error);
        file->owns_source = false;
        file->is_spent = true;
    }
    return *reader ? DONE : complain(FAILED, "%s: %s", label_of(one).text, error.text);
}

/* ---- Entries --------------------------------------------------------------------------------- */

uint32_t entry_count(const data_file *file) {
    if (file->table) return wf_csv_column_count(file->table);
    return file->archive ? wf_archive_count(file->archive) : 1;
}

static bool has_names(const data_file *file) {
    return file->archive || (file->table && wf_csv_has_header(file->table));
}

static const char *name_at(const data_file *file, uint32_t entry) {
    if (!has_names(file)) return NULL;
    return file->table ? wf_csv_column_name(file->table, entry)
                       : wf_archive_member(file->archive, entry)->name;
}

const char *entry_name(operand one) {
    return name_at(one.file, one.entry);
}

uint32_t entry_number(operand one) {
    return one.file->table && (has_names(one.file) || entry_count(one.file) > 1) ? one.entry + 1
                                                                                 : 0;
}

/* Gives how many entries, up to two, have that name, and those. Where no column has it exactly,
 * letter case may differ. */
static uint32_t match_name(const data_file *file, const char *name, uint32_t entries[2]) {
    if (file->archive) return wf_archive_find(file->archive, name, entries);
    if (!file->by_name) return 0;
    uint32_t low = 0, exact = 0, alike = 0, others[2] = {0};
    for (uint32_t high = entry_count(file); low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (strcasecmp(name_at(file, file->by_name[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < entry_count(file) && exact < 2; low++) {
        const uint32_t entry = file->by_name[low];
        if (strcasecmp(name_at(file, entry), name) != 0) break;
        if (strcmp(name_at(file, entry), name) == 0) entries[exact++] = entry;
        if (alike < 2) others[alike++] = entry;
    }
    if (!exact) memcpy(entries, others, sizeof others);
    return exact ? exact : alike;
}

static bool match_number(const data_file *file, const char *word, uint32_t *entry) {
    const unsigned long long number = strtoull(word, NULL, 10);
    *entry = (uint32_t)(number - 1);
    return wf_is_digits(word) && number >= 1 && number <= entry_count(file);
}

bool match_entry(const data_file *file, const char *word, bool may_be_number, uint32_t *entry) {
    uint32_t found[2];
    if (!match_name(file, word, found) || strcmp(name_at(file, found[0]), word) != 0)
        return may_be_number && match_number(file, word, entry);
    *entry = found[0];
    return true;
}

static const char *noun(const data_file *file) {
    return file->table ? "column" : "array";
}

static wf_listing list_entries(const data_file *file) {
    wf_listing names = {0};
    const uint32_t count = entry_count(file);
    if (!has_names(file))
        wf_listing_add(&names, "no header was found, and %s %u",
                       count > 1 ? "the columns are numbered from 1 to" : "the only column is",
                       count);
    for (uint32_t i = 0; has_names(file) && i < count; i++)
        wf_listing_add(&names, "%s\"%s\"", i ? "" : "it has ", name_at(file, i));
    return names;
}

static outcome refuse_absent(const data_file *file, const char *word) {
    wf_suggestion guess = {.typed = word};
    for (uint32_t i = 0; has_names(file) && !wf_is_digits(word) && i < entry_count(file); i++)
        wf_suggest(&guess, name_at(file, i));
    if (guess.best)
        return complain(FAILED, "%s: there is no %s \"%s\"; did you mean \"%s\"?",
                        name_of(file->path), noun(file), word, guess.best);
    return complain(FAILED, "%s: there is no %s \"%s\"; %s", name_of(file->path), noun(file), word,
                    list_entries(file).text);
}

outcome find_entry(const data_file *file, const char *word, uint32_t *entry) {
    uint32_t found[2], other;
    const uint32_t count = match_name(file, word, found);
    if (count == 0) return match_number(file, word, entry) ? DONE : refuse_absent(file, word);
    *entry = found[0];
    if (count > 1)
        return complain(FAILED, "%s: columns %u and %u are both called \"%s\"; choose by number",
                        name_of(file->path), found[0] + 1, found[1] + 1, word);
    if (match_number(file, word, &other) && other != *entry)
        print_message("%s: note: %s is taken as the name of %s %u, not as a number",
                      name_of(file->path), word, noun(file), *entry + 1);
    return DONE;
}

outcome ask_for_entry(const data_file *file, const char *option_name) {
    return complain(FAILED, "%s: choose one %s with %s; %s", name_of(file->path), noun(file),
                    option_name, list_entries(file).text);
}
