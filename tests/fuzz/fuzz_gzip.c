#include <string.h>
#include <zlib.h>

#include "core/buffer.h"
#include "fuzz/support.h"
#include "io/source.h"

static void add_member(wf_buffer *file, const uint8_t *data, size_t size) {
    z_stream stream = {.next_in = (Bytef *)data, .avail_in = (uInt)size};
    require(deflateInit2(&stream, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) == Z_OK,
            "zlib starts");
    stream.avail_out = (uInt)(2 * size + 64);
    stream.next_out = (Bytef *)wf_buffer_extend(file, stream.avail_out);
    require(deflate(&stream, Z_FINISH) == Z_STREAM_END, "zlib compresses");
    wf_buffer_cut(file, file->size - stream.avail_out);
    (void)deflateEnd(&stream);
}

static bool inflates_to(const wf_buffer *file, size_t length, const uint8_t *data, size_t size) {
    feed_standard_input(file->bytes, length, size % 2);
    wf_source source;
    wf_error error;
    if (!wf_source_open(&source, "-", NULL, &error) || !wf_inflate_gzip(&source, &error))
        return false;
    unsigned char part[700];
    size_t got = 1, done = 0;
    bool same = true;
    for (; same && got > 0; done += got)
        same = wf_source_read(&source, part, 1 + size % sizeof part, &got, &error) &&
               got <= size - done && memcmp(part, data + done, got) == 0;
    wf_source_close(&source);
    return same && done == size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_both_ways(data, size, 0);
    if (size == 0) return 0;

    wf_buffer file = {0};
    const size_t split = size * data[size - 1] / UINT8_MAX;
    add_member(&file, data, split);
    add_member(&file, data + split, size - split);
    require(inflates_to(&file, file.size, data, size), "two members give what went into them");
    require(!inflates_to(&file, file.size - 1 - data[0] % 16, data, size), "a cut is noticed");
    wf_buffer_free(&file);
    return 0;
}
