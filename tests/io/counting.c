#include "counting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "opening.h"
#include "support/framework.h"

enum { HEADER_BYTES = 256 };

static unsigned short seed[3] = {1, 2, 3};

uint32_t below(uint64_t limit) {
    return (uint32_t)((uint64_t)nrand48(seed) * limit >> 31);
}

wf_array_info random_shape(void) {
    wf_array_info whole = {.rank = below(13), .count = 1};
    for (uint32_t axis = 0; axis < whole.rank; axis++) {
        const uint64_t extent = whole.rank > 6 ? 2 - !below(8) : 1 + below(90 / whole.rank);
        whole.shape[axis] = extent * whole.count <= MAX_COUNT ? extent : 1;
        whole.count *= whole.shape[axis];
    }
    return whole;
}

uint64_t index_of(const wf_box *box, const uint64_t *shape, bool column_major, uint64_t position) {
    uint64_t at[WF_MAX_FILE_RANK] = {0}, index = 0;
    for (uint32_t place = 0; place < box->rank; place++) {
        const uint32_t axis = column_major ? place : box->rank - 1 - place;
        at[axis] = box->start[axis] + position % box->extent[axis];
        position /= box->extent[axis];
    }
    for (uint32_t axis = 0; axis < box->rank; axis++) index = index * shape[axis] + at[axis];
    return index;
}

static void write_counting(int file, const wf_array_info *whole, uint64_t first, size_t size,
                           bool packed) {
    static char bytes[HEADER_BYTES + MAX_COUNT * sizeof(uint64_t)] = "\x93NUMPY\x01\x00\xf6";
    const bool column_major = below(2);
    char dictionary[HEADER_BYTES - 10];
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '<u%zu', 'fortran_order': %s, 'shape': %.99s}", size,
             column_major ? "True" : "False", wf_format_shape(whole).text);
    snprintf(bytes + 10, HEADER_BYTES, "%-*s", HEADER_BYTES - 10, dictionary);
    wf_box box = {.rank = whole->rank};
    memcpy(box.extent, whole->shape, sizeof box.extent);
    for (uint64_t i = 0; i < whole->count; i++) {
        const uint64_t index = first + index_of(&box, whole->shape, column_major, i);
        memcpy(bytes + HEADER_BYTES + i * size, &index, size);
    }
    const size_t length = HEADER_BYTES + whole->count * size;
    if (!packed) {
        assert_int_equal(write(file, bytes, length), length);
        return;
    }
    gzFile stream = gzdopen(dup(file), "w0");
    assert_int_equal(gzwrite(stream, bytes, (unsigned)length), length);
    assert_int_equal(gzclose(stream), Z_OK);
}

wf_reader *open_counting(const wf_array_info *whole, uint64_t first, wf_type type, supply form) {
    int ends[2];
    if (form == IN_PIPE) {
        assert_int_equal(pipe(ends), 0);
    } else {
        ends[0] = memfd_create("input", 0);
        ends[1] = dup(ends[0]);
    }
    write_counting(ends[1], whole, first, wf_type_size(type), form == IN_GZIP_FILE);
    (void)lseek(ends[0], 0, SEEK_SET);
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    (void)close(ends[0]);
    (void)close(ends[1]);
    wf_error error;
    const wf_reader_options options = {.chunk_elements = 1 + below(whole->count)};
    wf_reader *reader = open_array("-", 0, &options, &error);
    assert_non_null(reader);
    return reader;
}

uint64_t element(const void *data, wf_type type, uint64_t offset) {
    uint64_t found = 0;
    memcpy(&found, (const char *)data + offset * wf_type_size(type), wf_type_size(type));
    return found;
}
