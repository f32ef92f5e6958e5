#include "fuzz/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/archive.h"
#include "io/crc.h"
#include "io/input.h"

enum { PIPE_BYTES = 1 << 20 };

typedef struct reading {
    wf_reader_options options;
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

static bool read_archive(wf_archive *archive, reading *into) {
    bool sound = archive != NULL;
    for (uint32_t i = 0; sound && i < wf_archive_count(archive); i++) {
        const wf_member *member = wf_archive_member(archive, i);
        into->digest = wf_crc(into->digest, member->name, strlen(member->name));
        uint32_t found;
        require(wf_archive_find(archive, member->name, &found) && (found == i || member->unusable),
                "a usable member is found by its name");
        if (!member->unusable)
            sound = read_array(wf_archive_read(archive, i, &into->options, &into->error), into);
    }
    sound = sound && wf_archive_finish(archive, &into->error);
    wf_archive_close(archive);
    return sound;
}

static bool read_input(reading *into) {
    wf_source source;
    wf_input_kind kind;
    const wf_type stated_type = into->options.stated_type;
    if (!wf_input_open(&source, "-", "-", stated_type, &kind, &into->error)) return false;
    if (kind == WF_INPUT_ARCHIVE)
        return read_archive(wf_archive_adopt(&source, stated_type, &into->error), into);
    return read_array(wf_reader_adopt(&source, &into->options, &into->error), into);
}

void read_both_ways(const uint8_t *data, size_t size, wf_type stated_type) {
    reading ways[2];
    bool sound[2];
    for (int piped = 0; piped < 2; piped++) {
        feed_standard_input(data, size, piped);
        ways[piped] = (reading){.options = {.stated_type = stated_type, .chunk_elements = 4096}};
        sound[piped] = read_input(&ways[piped]);
        require(sound[piped] || ways[piped].error.text[0], "a refusal has a message");
    }
    require(sound[0] == sound[1], "a file and a pipe are both read or both refused");
    require(!sound[0] || ways[0].digest == ways[1].digest, "a file and a pipe give the same");
}
