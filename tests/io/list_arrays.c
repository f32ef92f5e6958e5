/* Prints what the readers make of a file, for the Python tests: a line for each array, with its
 * name, type, shape and the CRC of its elements, then the count of progress.
 *
 * Usage: list_arrays FILE [bf16] [u8] [backwards] [pieces] [cut] [last] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "io/format.h"

enum { PIECE_ELEMENTS = 1000, CHUNK_ELEMENTS = 1 << 14 };

static char **arguments;
static wf_error error;

static bool asks(const char *word) {
    for (char **each = arguments + 2; *each; each++)
        if (strcmp(*each, word) == 0) return true;
    return false;
}

static bool read_chunks(wf_reader *reader, size_t element_bytes, uLong *crc) {
    wf_chunk chunk;
    while (wf_reader_next(reader, &chunk, &error)) {
        if (chunk.count == 0) return true;
        if ((uintptr_t)chunk.data % element_bytes) return wf_refuse(&error, "a chunk is unaligned");
        *crc = crc32_z(*crc, chunk.data, chunk.count * element_bytes);
    }
    return false;
}

/* As the walk by tiles does. */
static bool read_pieces(wf_reader *reader, size_t element_bytes, uLong *crc) {
    const uint64_t total = wf_reader_info(reader)->count;
    uint64_t piece[PIECE_ELEMENTS];
    for (uint64_t first = 0; first < total; first += PIECE_ELEMENTS) {
        const uint64_t count = wf_smaller(PIECE_ELEMENTS, total - first);
        if (!wf_reader_read(reader, first, count, piece, &error)) return false;
        *crc = crc32_z(*crc, (const Bytef *)piece, count * element_bytes);
    }
    return wf_reader_finish(reader, &error);
}

static bool list_array(const char *name, wf_reader *reader) {
    if (!reader) return false;
    const wf_array_info *info = wf_reader_info(reader);
    uLong crc = 0;
    const bool done =
        (!asks("cut") || truncate(arguments[1], 5000) == 0) &&
        (asks("pieces") ? read_pieces : read_chunks)(reader, wf_type_size(info->type), &crc);
    printf("%s\t%s\t%s\t%lu\n", name, wf_type_name(info->type), wf_format_shape(info).text, crc);
    wf_reader_close(reader);
    return done;
}

static bool list_columns(wf_data_file *file) {
    const wf_reader_options options = {.threads = 2, .chunk_elements = CHUNK_ELEMENTS};
    if (wf_is_table(file)) return wf_refuse(&error, "this is %s", file->format->name);
    const uint32_t count = file->column_count;
    for (uint32_t i = asks("last") ? count - 1 : 0; i < count; i++) {
        uint32_t index[2] = {asks("backwards") ? count - 1 - i : i};
        const wf_column *column = wf_column_at(file, *index);
        if (column->unusable)
            printf("%s\t%s\n", column->name, column->unusable);
        else if ((column->name && wf_find_columns(file, column->name, index) != 1) ||
                 !list_array(column->name ? column->name : "",
                             wf_data_file_read_array(file, *index, &options, &error)))
            return false;
    }
    return wf_data_file_finish(file, &error);
}

int main(int count, char **words) {
    if (count < 2) return 2;
    arguments = words;
    wf_progress progress = {0};
    wf_open_options options = {.is_raw = true, .progress = &progress};
    options.stated_type = asks("bf16") ? WF_BF16 : asks("u8") ? WF_U8 : 0;
    wf_data_file file;
    const bool done =
        wf_data_file_open(&file, words[1], words[1], &options, &error) && list_columns(&file);
    wf_data_file_close(&file);
    if (!done) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    const wf_progress_snapshot now = wf_progress_now(&progress);
    printf("%" PRIu64 "\t%" PRIu64 "\n", now.consumed, now.expected);
    return 0;
}
