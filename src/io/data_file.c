/* An open data file of any format: it drives the format's callbacks, and keeps the list of columns
 * with an index of their names. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "io/format.h"

/* ---- The list of columns --------------------------------------------------------------------- */

static size_t column_bytes(const wf_data_file *file) {
    return wf_larger(file->format->column_bytes, sizeof(wf_column));
}

wf_column *wf_column_at(const wf_data_file *file, uint32_t index) {
    return (wf_column *)(file->columns + index * column_bytes(file));
}

static char *copy_name(const char *name, size_t length) {
    static const char replacement[] = "\uFFFD";
    size_t size = length + 1;
    for (size_t i = 0; i < length; i++) size += name[i] ? 0 : strlen(replacement) - 1;
    char *copy = malloc(size), *next = copy;
    if (!copy) return NULL;
    for (size_t i = 0; i < length; i++) {
        if (name[i])
            *next++ = name[i];
        else
            next = stpcpy(next, replacement);
    }
    *next = '\0';
    return copy;
}

static bool reserve_column(wf_data_file *file, wf_error *error) {
    if (file->column_count == WF_MAX_COLUMNS)
        return wf_refuse(error, "the file has more than %d members, which is the limit",
                         WF_MAX_COLUMNS);
    if (file->column_count < file->column_capacity) return true;
    const uint32_t capacity = 2 * file->column_capacity + 16;
    char *columns = realloc(file->columns, capacity * column_bytes(file));
    if (!columns) return wf_out_of_memory(error);
    file->columns = columns;
    file->column_capacity = capacity;
    return true;
}

void *wf_add_column(wf_data_file *file, const char *name, size_t length, wf_error *error) {
    if (!reserve_column(file, error)) return NULL;
    wf_column *column = memset(wf_column_at(file, file->column_count++), 0, column_bytes(file));
    column->holds_numbers = true;
    column->name = name ? copy_name(name, length) : NULL;
    return column->name || !name || wf_out_of_memory(error) ? column : NULL;
}

/* An empty array comes before the one that starts where it does. */
static int compare_offsets(const void *first, const void *second) {
    const wf_column *a = first, *b = second;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    if (a->stored_bytes != b->stored_bytes) return a->stored_bytes < b->stored_bytes ? -1 : 1;
    return strcmp(a->name, b->name);
}

void wf_sort_columns(wf_data_file *file) {
    if (file->column_count)
        qsort(file->columns, file->column_count, column_bytes(file), compare_offsets);
}

bool wf_set_unusable(wf_column *column, const char *reason, bool holds_numbers, wf_error *error) {
    free(column->unusable);
    column->unusable = strdup(reason);
    column->holds_numbers = holds_numbers;
    return column->unusable || wf_out_of_memory(error);
}

uint32_t wf_column_number(const wf_data_file *file, uint32_t index) {
    return wf_is_table(file) && (file->by_name || file->column_count > 1) ? index + 1 : 0;
}

wf_label wf_column_label(const wf_data_file *file, uint32_t index) {
    wf_label out;
    const char *name = wf_column_at(file, index)->name;
    const uint32_t number = wf_column_number(file, index);
    if (name)
        snprintf(out.text, sizeof out.text, "%s (%s)", file->name, name);
    else if (number)
        snprintf(out.text, sizeof out.text, "%s (column %u)", file->name, number);
    else
        snprintf(out.text, sizeof out.text, "%s", file->name);
    return out;
}

/* ---- Finding columns by name ----------------------------------------------------------------- */

static const char *name_at(const wf_data_file *file, uint32_t index) {
    return wf_column_at(file, index)->name;
}

/* In a table's index, names that differ only in letter case lie together. */
static int compare_names(const wf_data_file *file, const char *a, const char *b) {
    return wf_is_table(file) ? strcasecmp(a, b) : strcmp(a, b);
}

/* Among equal names, a table's first column comes first, and an archive's last. */
static int compare_columns(const void *first, const void *second, void *context) {
    const wf_data_file *file = context;
    const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const int order = compare_names(file, name_at(file, a), name_at(file, b));
    const int place = (a > b) - (a < b);
    return order ? order : wf_is_table(file) ? place : -place;
}

static bool index_names(wf_data_file *file, wf_error *error) {
    const uint32_t count = file->column_count;
    if (!name_at(file, 0)) return true;
    uint32_t *sorted = file->by_name = malloc(count * sizeof *sorted);
    if (!sorted) return wf_out_of_memory(error);
    for (uint32_t i = 0; i < count; i++) sorted[i] = i;
    qsort_r(sorted, count, sizeof *sorted, compare_columns, file);
    for (uint32_t i = 1; i < count && file->format->shadow; i++)
        if (strcmp(name_at(file, sorted[i]), name_at(file, sorted[i - 1])) == 0 &&
            !file->format->shadow(wf_column_at(file, sorted[i]), error))
            return false;
    return true;
}

uint32_t wf_find_columns(const wf_data_file *file, const char *name, uint32_t found[2]) {
    if (!file->by_name) return 0;
    uint32_t low = 0;
    for (uint32_t high = file->column_count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (compare_names(file, name_at(file, file->by_name[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const uint32_t most = wf_is_table(file) ? 2 : 1;
    uint32_t exact = 0, alike = 0, others[2] = {0};
    for (; low < file->column_count && exact < most; low++) {
        const uint32_t index = file->by_name[low];
        if (compare_names(file, name_at(file, index), name) != 0) break;
        if (strcmp(name_at(file, index), name) == 0) found[exact++] = index;
        if (alike < most) others[alike++] = index;
    }
    if (!exact) memcpy(found, others, sizeof others);
    return exact ? exact : alike;
}

/* ---- Opening, reading and closing ------------------------------------------------------------ */

static bool is_archive(const wf_data_file *file) {
    return file->format->list_columns && file->format->read_array;
}

static bool list_columns(wf_data_file *file, wf_error *error) {
    const wf_file_format *format = file->format;
    const bool listed = (!format->open || format->open(file, error)) &&
                        (format->list_columns ? format->list_columns(file, error)
                                              : wf_add_column(file, NULL, 0, error) != NULL);
    /* A change to the file is the better explanation of any damage. */
    if ((is_archive(file) && !wf_source_check_unchanged(&file->source, error)) || !listed)
        return false;
    return file->column_count > 0 ? index_names(file, error)
                                  : wf_refuse(error, "the file holds no arrays");
}

bool wf_data_file_open(wf_data_file *file, const char *path, const char *name,
                       const wf_open_options *options, wf_error *error) {
    *file = (wf_data_file){.path = path, .name = name, .options = options};
    return (wf_detect_format(file, error) && list_columns(file, error)) || wf_blame(error, name);
}

wf_source *wf_take_source(wf_data_file *file) {
    file->owns_source = false;
    file->is_consumed = true;
    return &file->source;
}

wf_reader *wf_data_file_read_array(wf_data_file *file, uint32_t index,
                                   const wf_reader_options *options, wf_error *error) {
    const wf_column *column = wf_column_at(file, index);
    if (column->unusable) {
        wf_error_set(error, WF_BAD_INPUT, "%s", column->unusable);
    } else {
        wf_reader *reader = file->format->read_array(file, column, options, error);
        if (reader) return reader;
        if (is_archive(file)) (void)wf_source_check_unchanged(&file->source, error);
    }
    (void)wf_blame(error, wf_column_label(file, index).text);
    return NULL;
}

bool wf_data_file_finish(wf_data_file *file, wf_error *error) {
    return ((!is_archive(file) || wf_source_check_unchanged(&file->source, error)) &&
            (!file->format->finish || file->format->finish(file, error))) ||
           wf_blame(error, file->name);
}

void wf_data_file_close(wf_data_file *file) {
    if (file->format) {
        if (file->format->close) file->format->close(file);
        for (uint32_t i = 0; i < file->column_count; i++) {
            free(wf_column_at(file, i)->name);
            free(wf_column_at(file, i)->unusable);
        }
    }
    free(file->columns);
    free(file->by_name);
    if (file->owns_source) wf_source_close(&file->source);
    *file = (wf_data_file){0};
}
