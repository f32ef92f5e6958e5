#include "fuzz/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/format.h"

enum { PIPE_BYTES = 1 << 20 };

typedef struct reading {
    wf_open_options opening;
    uint32_t digest; /* of the names, shapes and elements */
    wf_error error;
} reading;

void require(bool holds, const char *promise) {
    if (holds) return;
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}

void feed_standard_input(const void *data, size_t size, bool piped) {
    int ends[2];
    if (piped) {
        require(pipe2(ends, O_NONBLOCK) == 0, "a pipe can be made");
        (void)fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
    } else {
        ends[0] = memfd_create("input", 0);
        ends[1] = dup(ends[0]);
    }
    require(write(ends[1], data, size) == (ssize_t)size, "the input can be written");
    (void)lseek(ends[0], 0, SEEK_SET);
    require(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO, "standard input can be replaced");
    (void)close(ends[0]);
    (void)close(ends[1]);
}

static bool read_array(wf_reader *reader, reading *into) {
    if (!reader) return false;
    const wf_array_info *info = wf_reader_info(reader);
    const bool is_raw = info->count == WF_UNKNOWN_COUNT;
    uint64_t count = 0;
    wf_chunk chunk;
    bool sound;
    while ((sound = wf_reader_next(reader, &chunk, &into->error)) && chunk.count) {
        require((uintptr_t)chunk.data % wf_type_size(info->type) == 0, "elements are aligned");
        into->digest = wf_crc(into->digest, chunk.data, chunk.count * wf_type_size(info->type));
        count += chunk.count;
    }
    require(!sound || is_raw || count == info->count, "an array has as many elements as it says");
    into->digest = wf_crc(into->digest, is_raw ? &count : info->shape, info->rank * sizeof count);
    wf_reader_close(reader);
    return sound;
}

static bool read_columns(wf_data_file *file, reading *into) {
    const wf_reader_options options = {.chunk_elements = 4096};
    for (uint32_t i = 0; i < file->column_count; i++) {
        const wf_column *column = wf_column_at(file, i);
        if (column->name) {
            into->digest = wf_crc(into->digest, column->name, strlen(column->name));
            uint32_t found[2];
            require(wf_find_columns(file, column->name, found) == 1 &&
                        (*found == i || column->unusable),
                    "a usable member is found by its name");
        }
        if (!column->unusable &&
            !read_array(wf_data_file_read_array(file, i, &options, &into->error), into))
            return false;
    }
    return wf_data_file_finish(file, &into->error);
}

/* Tables have a target of their own. */
static bool read_input(reading *into) {
    wf_data_file file;
    const bool sound = wf_data_file_open(&file, "-", "-", &into->opening, &into->error) &&
                       (wf_is_table(&file) || read_columns(&file, into));
    wf_data_file_close(&file);
    return sound;
}

void read_both_ways(const uint8_t *data, size_t size, wf_type stated_type) {
    reading ways[2];
    bool sound[2];
    for (int piped = 0; piped < 2; piped++) {
        feed_standard_input(data, size, piped);
        ways[piped] = (reading){.opening = {.stated_type = stated_type, .is_raw = true}};
        sound[piped] = read_input(&ways[piped]);
        require(sound[piped] || ways[piped].error.text[0], "a refusal has a message");
    }
    require(sound[0] == sound[1], "a file and a pipe are both read or both refused");
    require(!sound[0] || ways[0].digest == ways[1].digest, "a file and a pipe give the same");
}
