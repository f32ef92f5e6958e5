#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/reader.h"
#include "opening.h"
#include "support/framework.h"

/* Enough u32 elements to be mapped, and few enough to fit a pipe that nobody reads yet. */
enum { MAPPED_COUNT = 1 << 18, PIPED_COUNT = 960, HEADER_BYTES = 128 };

static wf_error error;

typedef struct input {
    int read_end, write_end;
    char path[32];
} input;

static input create_input(bool piped) {
    int ends[2];
    if (piped) {
        assert_int_equal(pipe(ends), 0);
    } else {
        ends[0] = memfd_create("input", 0);
        ends[1] = dup(ends[0]);
    }
    input made = {.read_end = ends[0], .write_end = ends[1]};
    (void)snprintf(made.path, sizeof made.path, "/proc/self/fd/%d", made.read_end);
    return made;
}

static void append(const input *to, const void *bytes, size_t size) {
    assert_int_equal(write(to->write_end, bytes, size), size);
}

static void append_header(const input *to, const char *type, uint32_t count, int bytes) {
    char header[2 * HEADER_BYTES] = "\x93NUMPY\x01";
    char dictionary[HEADER_BYTES];
    (void)snprintf(dictionary, sizeof dictionary,
                   "{'descr': '%s', 'fortran_order': False, 'shape': (%u,)}", type, count);
    header[8] = (char)(bytes - 10);
    (void)snprintf(header + 10, sizeof header - 10, "%-*s", bytes - 10, dictionary);
    append(to, header, (size_t)bytes);
}

/* The elements are 0, 1, 2 and so on, so that a chunk out of place shows. */
static void append_counting(const input *to, uint32_t count, bool big_endian) {
    static uint32_t values[MAPPED_COUNT];
    for (uint32_t i = 0; i < count; i++) values[i] = big_endian ? __builtin_bswap32(i) : i;
    append(to, values, count * sizeof *values);
}

static wf_reader *open_input(const input *from, wf_type stated_type, wf_reader_options options) {
    wf_reader *reader = open_array(from->path, stated_type, &options, &error);
    assert_non_null(reader);
    return reader;
}

static void close_input(const input *from, wf_reader *reader) {
    wf_reader_close(reader);
    (void)close(from->read_end);
    (void)close(from->write_end);
}

/* A pipe's writer must be there while it is opened and gone at its end, so a pipe is read as
 * standard input. */
static wf_reader *finish_and_open(input *from, wf_reader_options options) {
    (void)close(from->write_end);
    from->write_end = -1;
    assert_int_equal(dup2(from->read_end, STDIN_FILENO), STDIN_FILENO);
    (void)lseek(STDIN_FILENO, 0, SEEK_SET);
    return open_array("-", WF_U32, &options, &error);
}

static void assert_counts_to(wf_reader *reader, uint32_t count) {
    assert_non_null(reader);
    uint32_t next = 0;
    wf_chunk chunk;
    do {
        assert_true(wf_reader_next(reader, &chunk, &error));
        assert_int_equal((uintptr_t)chunk.data % sizeof next, 0);
        for (uint64_t i = 0; i < chunk.count; i++, next++)
            if (((const uint32_t *)chunk.data)[i] != next) fail_msg("element %u is wrong", next);
    } while (chunk.count);
    assert_int_equal(next, count);
}

static void touch(wf_chunk chunk) {
    for (uint64_t i = 0; i < chunk.count; i++) (void)((const volatile uint32_t *)chunk.data)[i];
}

static void assert_fails(wf_reader *reader, const char *cause) {
    wf_chunk chunk;
    while (reader && wf_reader_next(reader, &chunk, &error)) {
        assert_true(chunk.count > 0);
        touch(chunk);
    }
    if (!strstr(error.text, cause)) fail_msg("\"%s\" lacks \"%s\"", error.text, cause);
}

static void check_order(bool piped, uint32_t count, uint32_t chunk_elements) {
    static const struct {
        int header_bytes;
        bool big_endian;
    } forms[] = {
        {0, false}, {HEADER_BYTES, false}, {HEADER_BYTES, true}, {HEADER_BYTES + 1, false}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        for (uint32_t threads = 1; threads <= 64; threads *= 8) {
            input from = create_input(piped);
            if (forms[i].header_bytes)
                append_header(&from, forms[i].big_endian ? ">u4" : "<u4", count,
                              forms[i].header_bytes);
            append_counting(&from, count, forms[i].big_endian);
            wf_reader *reader = finish_and_open(
                &from, (wf_reader_options){.threads = threads, .chunk_elements = chunk_elements});
            assert_counts_to(reader, count);
            close_input(&from, reader);
        }
    }
}

static void chunks_come_in_order_at_every_edge(void **state) {
    (void)state;
    static const uint32_t counts[] = {0, 1, 31, 32, 33, 64, 96, 128, PIPED_COUNT - 1, PIPED_COUNT};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        check_order(false, counts[i], 32);
        check_order(true, counts[i], 32);
    }
    check_order(false, MAPPED_COUNT, 4096);
    check_order(false, MAPPED_COUNT - 1, 5001);
    check_order(false, MAPPED_COUNT, 0);
}

static void a_wrong_length_is_refused_in_files_and_pipes(void **state) {
    (void)state;
    static const struct {
        uint32_t promised, written, extra_bytes;
        const char *cause;
    } cases[] = {{640, 639, 3, "cut short"},
                 {640, 320, 0, "cut short"},
                 {640, 0, 0, "cut short"},
                 {640, 640, 1, "trailing"},
                 {0, 640, 2, "whole number"}};
    for (size_t i = 0; i < 2 * (sizeof cases / sizeof *cases); i++) {
        input from = create_input(i % 2);
        if (cases[i / 2].promised) append_header(&from, "<u4", cases[i / 2].promised, HEADER_BYTES);
        append_counting(&from, cases[i / 2].written, false);
        append(&from, "xyz", cases[i / 2].extra_bytes);
        wf_reader *reader =
            finish_and_open(&from, (wf_reader_options){.threads = 2, .chunk_elements = 32});
        assert_fails(reader, cases[i / 2].cause);
        close_input(&from, reader);
    }
}

static void a_file_that_changes_size_is_an_error_not_a_signal(void **state) {
    (void)state;
    const off_t whole = HEADER_BYTES + (off_t)MAPPED_COUNT * 4;
    const off_t sizes[] = {0, 5000, whole / 2, whole - 1, whole + 4};
    for (size_t i = 0; i < 2 * (sizeof sizes / sizeof *sizes); i++) {
        input from = create_input(false);
        append_header(&from, i % 2 ? ">u4" : "<u4", MAPPED_COUNT, HEADER_BYTES);
        append_counting(&from, MAPPED_COUNT, i % 2);
        wf_reader *reader = open_input(&from, 0, (wf_reader_options){.chunk_elements = 8192});
        wf_chunk chunk;
        assert_true(wf_reader_next(reader, &chunk, &error));
        assert_int_equal(ftruncate(from.write_end, sizes[i / 2]), 0);
        touch(chunk);
        assert_fails(reader, sizes[i / 2] < whole ? "shrank" : "changed");
        close_input(&from, reader);
    }
}

static void closing_does_not_wait_for_a_silent_pipe(void **state) {
    (void)state;
    input from = create_input(true);
    append_counting(&from, 300, false);
    wf_reader *reader =
        open_input(&from, WF_U32, (wf_reader_options){.threads = 1, .chunk_elements = 256});
    assert_true(wf_reader_info(reader)->count == WF_UNKNOWN_COUNT);
    wf_chunk chunk;
    assert_true(wf_reader_next(reader, &chunk, &error));
    assert_int_equal(chunk.count, 256);
    (void)usleep(20000);
    close_input(&from, reader);
}

static atomic_int allowance, outstanding;

static void *allocate_counted(void *context, size_t bytes, wf_error *failure) {
    (void)context;
    if (allowance-- <= 0) {
        wf_error_set(failure, WF_BAD_INPUT, "no more buffers");
        return NULL;
    }
    outstanding++;
    return malloc(bytes);
}

static void release_counted(void *context, void *memory) {
    (void)context;
    outstanding--;
    free(memory);
}

static void the_callers_buffers_are_used_and_all_returned(void **state) {
    (void)state;
    const wf_chunk_allocator allocator = {allocate_counted, release_counted, NULL};
    for (int allowed = 0; allowed <= 3; allowed++) {
        allowance = allowed;
        input from = create_input(false);
        append_counting(&from, MAPPED_COUNT, false);
        wf_reader *reader = open_input(
            &from, WF_U32,
            (wf_reader_options){.threads = 1, .chunk_elements = 4096, .allocator = &allocator});
        if (allowed < 3)
            assert_fails(reader, "no more buffers");
        else
            assert_counts_to(reader, MAPPED_COUNT);
        close_input(&from, reader);
        assert_int_equal(outstanding, 0);
    }
}

int main(void) {
    (void)alarm(60); /* a deadlock fails rather than hangs */
    const struct CMUnitTest tests[] = {
        /* First, since cmocka removes the reader's SIGBUS handler after the test that installs it.
         */
        cmocka_unit_test(a_file_that_changes_size_is_an_error_not_a_signal),
        cmocka_unit_test(chunks_come_in_order_at_every_edge),
        cmocka_unit_test(a_wrong_length_is_refused_in_files_and_pipes),
        cmocka_unit_test(closing_does_not_wait_for_a_silent_pipe),
        cmocka_unit_test(the_callers_buffers_are_used_and_all_returned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
