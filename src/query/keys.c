/* The keys of --keys. They are read twice: first all of them, to check each and to find the number
 * of groups, and then in runs beside the data. So keys from a pipe, a compressed file or text go to
 * a temporary file. */
#include <inttypes.h>
#include <stdlib.h>

#include "query/engine.h"

enum { RUN_KEYS = 1 << 16 };

struct wf_key_file {
    wf_open_options opening;
    wf_data_file file;
    wf_column_ref column;
    wf_reader *reader;
    wf_buffer run, scratch;
};

static bool provide(wf_buffer *buffer, size_t bytes, wf_error *error) {
    return buffer->size > bytes || wf_buffer_extend(buffer, bytes + 1 - buffer->size) ||
           wf_out_of_memory(error);
}

bool wf_read_key_run(const wf_keys *keys, uint64_t first, uint64_t count, wf_array *view,
                     wf_error *error) {
    struct wf_key_file *from = keys->file;
    const wf_array_info *info = keys->info;
    const size_t size = wf_type_size(info->type);
    const bool is_transposed = wf_is_column_major(info);
    if (!provide(&from->run, count * size, error) ||
        !provide(&from->scratch, is_transposed ? count * size : 0, error))
        return false;
    *view = wf_vector(from->run.bytes, count, info->type);
    bool done = is_transposed || count == 0 ||
                wf_reader_read(from->reader, first, count, from->run.bytes, error);
    for (uint64_t at = 0; is_transposed && done && at < count;) {
        const wf_box box = wf_box_of_run(info, false, first + at, count - at);
        done = wf_gather_box(from->reader, &box, from->scratch.bytes, error);
        if (done)
            wf_box_transpose(&box, size, from->scratch.bytes, from->run.bytes + at * size, false);
        at += wf_box_count(&box);
    }
    return done || wf_blame(error, keys->label.text);
}

/* ---- Checking them --------------------------------------------------------------------------- */

/* A negative key comes out as at least 2^63, and so above any limit. */
static inline __attribute__((always_inline)) uint64_t key_at(const char *keys, size_t size,
                                                             bool is_signed, uint64_t i) {
    uint64_t bits = 0;
    memcpy(&bits, keys + i * size, size);
    const uint64_t sign = (uint64_t)is_signed << (8 * size - 1);
    return (bits ^ sign) - sign;
}

static inline __attribute__((always_inline)) uint64_t largest_of_size(const wf_array *run,
                                                                      size_t size) {
    const bool is_signed = wf_types[run->type].kind == WF_TYPE_SIGNED;
    uint64_t largest = 0;
    for (uint64_t i = 0; i < run->shape[0]; i++)
        largest = wf_larger(largest, key_at(run->data, size, is_signed, i));
    return largest;
}

static uint64_t largest_of(const wf_array *run) {
    switch (wf_type_size(run->type)) {
    case 1: return largest_of_size(run, 1);
    case 2: return largest_of_size(run, 2);
    case 4: return largest_of_size(run, 4);
    default: return largest_of_size(run, 8);
    }
}

static bool refuse_key(const wf_job *job, const wf_keys *keys, const wf_array *run, uint64_t first,
                       uint64_t limit) {
    const size_t size = wf_type_size(run->type);
    uint64_t i = 0;
    while (key_at(run->data, size, wf_types[run->type].kind == WF_TYPE_SIGNED, i) < limit) i++;
    const wf_digits key = wf_digits_of(run->type, (const char *)run->data + i * size);
    char cause[128] = "is negative";
    if (job->query->groups)
        snprintf(cause, sizeof cause, "is not from 0 to %" PRIu64 ", as --groups %" PRIu64 " says",
                 limit - 1, limit);
    else if (key.text[0] != '-')
        snprintf(cause, sizeof cause,
                 "makes more than %" PRIu64
                 " groups; if that is meant, give their number with --groups",
                 limit);
    return wf_refuse(job->error, "%s: the key %s at position %" PRIu64 " %s", keys->label.text,
                     key.text, first + i, cause);
}

static bool check_keys(const wf_job *job, wf_keys *keys) {
    const uint64_t limit = job->query->groups ? job->query->groups : WF_MOST_GROUPS;
    keys->groups = job->query->groups;
    for (uint64_t first = 0; first < keys->info->count; first += RUN_KEYS) {
        wf_array run;
        if (!wf_read_key_run(keys, first, wf_smaller(RUN_KEYS, keys->info->count - first), &run,
                             job->error))
            return false;
        const uint64_t largest = largest_of(&run);
        if (largest >= limit) return refuse_key(job, keys, &run, first, limit);
        keys->groups = wf_larger(keys->groups, largest + 1);
    }
    return wf_reader_finish(keys->file->reader, job->error) ||
           wf_blame(job->error, keys->label.text);
}

/* ---- Opening them ---------------------------------------------------------------------------- */

static bool copy_rows(const wf_job *job, const wf_keys *keys, wf_descriptor to,
                      wf_array_info *info) {
    struct wf_key_file *from = keys->file;
    wf_data_file *table = &from->file;
    wf_error *error = job->error;
    if (!provide(&from->run, RUN_KEYS * sizeof(int64_t), error) ||
        !provide(&from->scratch, RUN_KEYS * sizeof(wf_number), error) ||
        !wf_start_rows(job, table,
                       &(wf_column_request){.index = from->column.index, .required = true}, 1))
        return false;
    wf_number *cells = (void *)from->scratch.bytes;
    int64_t *run = (void *)from->run.bytes;
    for (size_t rows = RUN_KEYS; rows == RUN_KEYS; info->count += rows) {
        if (!table->format->next_rows(table, cells, RUN_KEYS, &rows, error))
            return wf_blame(error, table->name);
        for (size_t i = 0; i < rows; i++) {
            const wf_number *each = &cells[i];
            if (each->kind != WF_NUMBER_INTEGER || each->high || each->exponent ||
                each->low > INT64_MAX)
                return wf_refuse(error, "%s: the key at position %" PRIu64 " is %s",
                                 keys->label.text, info->count + i,
                                 each->kind ? "not an integer of 64 bits" : "missing");
            run[i] = each->negative ? -(int64_t)each->low : (int64_t)each->low;
        }
        if (!wf_descriptor_write(to, run, rows * sizeof *run))
            return wf_refuse(error, "%s: cannot write a temporary copy: %m", table->name);
    }
    info->shape[0] = info->count;
    return true;
}

static wf_reader *read_table(const wf_job *job, const wf_keys *keys,
                             const wf_reader_options *reading) {
    wf_array_info info = {.type = WF_I64, .rank = 1};
    wf_source source;
    const wf_descriptor copy = wf_open_temporary(job->error);
    if (copy == WF_NO_DESCRIPTOR) return NULL;
    if (!copy_rows(job, keys, copy, &info)) {
        wf_descriptor_close(copy);
        return NULL;
    }
    return wf_source_of_temporary(&source, copy, job->error)
               ? wf_reader_open(&source, &info, reading, job->error)
               : NULL;
}

static bool find_column(const wf_job *job, wf_column_ref *column) {
    const wf_data_file *file = column->file;
    const char *name = job->query->keys_column;
    if (!name) return file->column_count == 1 || wf_ask_for_column(job, file, "--keys-column");
    if (!wf_is_single_array(file)) return wf_find_column(job, column, name);
    return wf_refuse(job->error, "%s: there is no column \"%s\", since this is a single array",
                     file->name, name);
}

bool wf_open_keys(const wf_job *job, wf_keys *keys) {
    const wf_query *query = job->query;
    struct wf_key_file *from = keys->file = calloc(1, sizeof *from);
    if (!from) return wf_out_of_memory(job->error);
    /* --dtype and --raw are about the data. */
    from->opening = (wf_open_options){.text = job->opening.text, .notes = query->notes};
    from->column.file = &from->file;
    const char *path = query->keys ? query->keys : query->files[0];
    if (!wf_data_file_open(&from->file, path, wf_name_of(query, path), &from->opening,
                           job->error) ||
        !find_column(job, &from->column))
        return false;
    keys->label = wf_label_of(from->column);
    keys->own_column = query->keys ? -1 : (int64_t)from->column.index;
    const wf_reader_options reading = {.allocator = &wf_heap_allocator};
    from->reader =
        wf_is_table(&from->file)
            ? read_table(job, keys, &reading)
            : wf_data_file_read_array(&from->file, from->column.index, &reading, job->error);
    if (!from->reader) return false;
    keys->info = wf_reader_info(from->reader);
    if (wf_type_is_floating(keys->info->type))
        return wf_refuse(job->error, "%s: keys are integers, but these are %s", keys->label.text,
                         wf_type_name(keys->info->type));
    return (wf_reader_spool(from->reader, job->error) || wf_blame(job->error, keys->label.text)) &&
           check_keys(job, keys) &&
           (!wf_is_table(&from->file) || wf_data_file_finish(&from->file, job->error));
}

void wf_close_keys(wf_keys *keys) {
    struct wf_key_file *from = keys->file;
    if (!from) return;
    wf_reader_close(from->reader);
    wf_data_file_close(&from->file);
    wf_buffer_free(&from->run);
    wf_buffer_free(&from->scratch);
    free(from);
}
