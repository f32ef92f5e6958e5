#include "io/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/box.h"
#include "io/crc.h"
#include "io/decode.h"
#include "io/detect.h"
#include "io/input.h"
#include "io/npy.h"
#include "io/prefetch.h"
#include "io/spool.h"

enum {
    /* 16 of these leave room for a GPU's driver within the promised 256 MiB. */
    BUFFER_BYTES = 4 << 20,
    MIN_MAPPED_BYTES = 256 << 10, /* less is quicker to copy */
    PIPE_SLOTS = 3,
};

typedef struct slot {
    wf_chunk chunk;
    wf_mapping *window;
    void *buffer;
    uint32_t crc; /* of the chunk as it is stored, if the source has one */
    bool last, failed;
    wf_error error;
} slot;

struct wf_reader {
    wf_source source;
    wf_array_info info;
    wf_chunk_allocator allocator;
    uint64_t data_offset;
    uint64_t data_bytes; /* WF_UNKNOWN_COUNT if the count is */
    size_t element_bytes, chunk_bytes;
    bool mapped;
    uint32_t crc; /* of the source, up to the end of the current chunk */
    wf_prefetch *prefetch;
    const slot *current;
    slot slots[WF_MAX_SLOTS];
};

/* ---- What the file holds --------------------------------------------------------------------- */

/* Judges the number of bytes after the header, or at least one more than there should be. */
static bool check_length(const wf_reader *reader, uint64_t bytes, wf_error *error) {
    if (reader->info.count == WF_UNKNOWN_COUNT)
        return bytes % reader->element_bytes == 0 ||
               wf_refuse(error, "%" PRIu64 " bytes are not a whole number of %zu-byte %s elements",
                         bytes, reader->element_bytes, wf_type_name(reader->info.type));
    if (bytes < reader->data_bytes)
        return wf_refuse(error,
                         "the file is cut short: it has %" PRIu64 " of the %" PRIu64
                         " bytes of data that its header promises",
                         bytes, reader->data_bytes);
    return bytes == reader->data_bytes || wf_refuse(error,
                                                    "the file has trailing bytes after the %" PRIu64
                                                    " bytes of data that its header promises; for "
                                                    "several arrays in one file, use numpy.savez",
                                                    reader->data_bytes);
}

static bool describe(wf_reader *reader, wf_type stated_type, wf_error *error) {
    wf_source *source = &reader->source;
    const wf_file_identity *identity = wf_identify(source->head, source->head_size);
    if (identity->format == WF_FORMAT_NPY)
        return wf_npy_read_header(source, stated_type, &reader->info, error);
    if (!stated_type || identity->format == WF_FORMAT_STATE) return wf_refuse_format(source, error);
    reader->info = (wf_array_info){
        .type = stated_type, .rank = 1, .shape = {WF_UNKNOWN_COUNT}, .count = WF_UNKNOWN_COUNT};
    return true;
}

static bool locate_data(wf_reader *reader, wf_error *error) {
    const wf_source *source = &reader->source;
    wf_array_info *info = &reader->info;
    reader->element_bytes = wf_type_size(info->type);
    reader->data_offset = source->position;
    reader->data_bytes =
        info->count == WF_UNKNOWN_COUNT ? WF_UNKNOWN_COUNT : info->count * reader->element_bytes;
    if (!source->seekable) return true;

    uint64_t bytes = source->size - wf_smaller(source->position, source->size);
    if (!check_length(reader, bytes, error)) return false;
    if (info->count == WF_UNKNOWN_COUNT)
        info->count = info->shape[0] = bytes / reader->element_bytes;
    reader->data_bytes = bytes;
    return !source->has_crc || wf_crc_of_source(source, reader->data_offset, &reader->crc, error);
}

/* ---- Loading a chunk, on any thread ---------------------------------------------------------- */

static bool provide_buffer(const wf_reader *reader, slot *into) {
    if (!into->buffer)
        into->buffer = reader->allocator.allocate(
            reader->allocator.context, wf_smaller(reader->chunk_bytes, reader->data_bytes),
            &into->error);
    return into->buffer != NULL;
}

static bool load_from_file(const wf_reader *reader, slot *into, uint64_t start, size_t bytes) {
    uint64_t offset = reader->data_offset + start;
    into->chunk.count = bytes / reader->element_bytes;
    if (bytes == 0) return true;
    if (reader->mapped) into->window = wf_mapping_open(reader->source.descriptor, offset, bytes);
    return into->window ||
           (provide_buffer(reader, into) &&
            wf_source_read_at(&reader->source, into->buffer, bytes, offset, &into->error));
}

static bool load_from_pipe(wf_reader *reader, slot *into, uint64_t start, size_t bytes) {
    size_t got = 0;
    if (bytes > 0 && !(provide_buffer(reader, into) &&
                       wf_source_read(&reader->source, into->buffer, bytes, &got, &into->error)))
        return false;
    into->chunk.count = got / reader->element_bytes;

    size_t extra = 0;
    char byte;
    if (got < bytes)
        into->last = true;
    else if (into->last && !wf_source_read(&reader->source, &byte, 1, &extra, &into->error))
        return false;
    return !into->last || check_length(reader, start + got + extra, &into->error);
}

static bool load_chunk(void *context, uint32_t number, uint64_t index) {
    wf_reader *reader = context;
    slot *into = &reader->slots[number];
    wf_mapping_close(into->window);
    into->window = NULL;

    uint64_t start = wf_smaller(index * reader->chunk_bytes, reader->data_bytes);
    size_t bytes = wf_smaller(reader->chunk_bytes, reader->data_bytes - start);
    into->last = start + bytes == reader->data_bytes;
    into->failed = reader->source.seekable ? !load_from_file(reader, into, start, bytes)
                                           : !load_from_pipe(reader, into, start, bytes);
    if (into->failed) return false;
    into->chunk.data = into->window ? wf_mapping_data(into->window) : into->buffer;
    if (reader->source.has_crc) into->crc = wf_crc(0, into->chunk.data, bytes);
    wf_decode(&reader->info, into->buffer, into->chunk.count);
    return !into->last;
}

/* ---- The reader ------------------------------------------------------------------------------ */

/* One thread maps several times faster than another adds, but copies more slowly. */
static uint32_t choose_slots(const wf_reader *reader, uint32_t threads) {
    if (!reader->source.seekable) return PIPE_SLOTS;
    if (reader->mapped) return (uint32_t)wf_smaller(2 + threads / 2, WF_MOST_WINDOWS);
    return (uint32_t)wf_smaller(2 + (uint64_t)threads, WF_MAX_SLOTS);
}

static bool prepare_loading(wf_reader *reader, const wf_reader_options *options, wf_error *error) {
    if (options->is_mask) reader->info.boolean = false;
    reader->allocator = options->allocator ? *options->allocator : wf_heap_allocator;
    reader->mapped = reader->source.mappable && !options->allocator &&
                     !wf_needs_decoding(&reader->info) && reader->data_bytes >= MIN_MAPPED_BYTES &&
                     reader->data_offset % reader->element_bytes == 0;
    /* Halving, rather than dividing, keeps the companions' chunks ending at the same elements. */
    reader->chunk_bytes =
        (size_t)(reader->mapped ? WF_WINDOW_BYTES : BUFFER_BYTES) >> options->companions;
    if (options->chunk_elements)
        reader->chunk_bytes = options->chunk_elements * reader->element_bytes;
    reader->prefetch = wf_prefetch_create(choose_slots(reader, options->threads),
                                          !reader->source.seekable, load_chunk, reader);
    return reader->prefetch || wf_refuse(error, "out of memory");
}

wf_reader *wf_reader_adopt_elements(wf_source *source, const wf_array_info *info,
                                    const wf_reader_options *options, wf_error *error) {
    wf_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        wf_source_close(source);
        wf_error_set(error, WF_BAD_INPUT, "out of memory");
        return NULL;
    }
    reader->source = *source;
    if (info) reader->info = *info;
    if ((info || describe(reader, options->stated_type, error)) && locate_data(reader, error) &&
        prepare_loading(reader, options, error))
        return reader;
    wf_reader_close(reader);
    return NULL;
}

wf_reader *wf_reader_adopt(wf_source *source, const wf_reader_options *options, wf_error *error) {
    return wf_reader_adopt_elements(source, NULL, options, error);
}

const wf_array_info *wf_reader_info(const wf_reader *reader) {
    return &reader->info;
}

/* A cut within a mapped page raises no signal, so the end needs a check of its own. */
static bool check_contents(const wf_reader *reader, wf_error *error) {
    const wf_source *source = &reader->source;
    return wf_source_check_unchanged(source, error) &&
           (!source->has_crc || wf_crc_check(reader->crc, source->crc, error));
}

bool wf_reader_next(wf_reader *reader, wf_chunk *chunk, wf_error *error) {
    const slot *used = reader->current;
    if (used && !wf_reader_check_window(reader, used->window, error)) return false;

    *chunk = (wf_chunk){0};
    if (!used || !used->last) {
        reader->current = &reader->slots[wf_prefetch_next(reader->prefetch)];
        if (reader->current->failed) return wf_refuse(error, "%s", reader->current->error.text);
        *chunk = reader->current->chunk;
        if (reader->source.has_crc)
            reader->crc = wf_crc_join(reader->crc, reader->current->crc,
                                      chunk->count * reader->element_bytes);
    }
    return chunk->count > 0 || check_contents(reader, error);
}

bool wf_reader_can_seek(const wf_reader *reader) {
    return reader->source.seekable;
}

bool wf_reader_is_plain(const wf_reader *reader) {
    return reader->mapped && !reader->source.has_crc;
}

bool wf_reader_unpack(wf_reader *reader, wf_error *error) {
    return !wf_source_is_packed_file(&reader->source) ||
           (wf_spool(&reader->source, error) && locate_data(reader, error));
}

bool wf_reader_read(wf_reader *reader, uint64_t first, uint64_t count, void *to, wf_error *error) {
    wf_source *source = &reader->source;
    const uint64_t start = first * reader->element_bytes;
    size_t bytes = count * reader->element_bytes, got = 0;
    if (!source->seekable && source->position != reader->data_offset + start)
        return wf_refuse(error, "this would have to be read out of order, which a pipe can't be; "
                                "save it to a file first");
    const bool done = source->seekable
                          ? wf_source_read_at(source, to, bytes, reader->data_offset + start, error)
                          : wf_source_read(source, to, bytes, &got, error) &&
                                (got == bytes || check_length(reader, start + got, error));
    if (done) wf_decode(&reader->info, to, count);
    return done;
}

wf_mapping *wf_reader_map(const wf_reader *reader, uint64_t first, uint64_t count) {
    const size_t bytes = count * reader->element_bytes;
    if (!reader->mapped || bytes < MIN_MAPPED_BYTES) return NULL;
    return wf_mapping_open(reader->source.descriptor,
                           reader->data_offset + first * reader->element_bytes, bytes);
}

bool wf_reader_check_window(const wf_reader *reader, const wf_mapping *window, wf_error *error) {
    if (!window || !wf_mapping_is_damaged(window)) return true;
    return wf_source_check_unchanged(&reader->source, error) &&
           wf_refuse(error, "cannot read: input/output error");
}

bool wf_reader_finish(wf_reader *reader, wf_error *error) {
    wf_source *source = &reader->source;
    /* Tiles come in any order, so their checksum takes a pass of its own. */
    if (source->has_crc && !wf_crc_of_source(source, source->size, &reader->crc, error))
        return false;
    if (source->seekable) return check_contents(reader, error);
    size_t extra;
    char byte;
    return wf_source_read(source, &byte, 1, &extra, error) &&
           check_length(reader, reader->data_bytes + extra, error) && check_contents(reader, error);
}

void wf_reader_interrupt(const wf_reader *reader) {
    wf_source_interrupt(&reader->source);
}

void wf_reader_close(wf_reader *reader) {
    if (!reader) return;
    wf_source_interrupt(&reader->source);
    wf_prefetch_destroy(reader->prefetch);
    for (slot *each = reader->slots; each < reader->slots + WF_MAX_SLOTS; each++) {
        wf_mapping_close(each->window);
        if (each->buffer) reader->allocator.release(reader->allocator.context, each->buffer);
    }
    wf_source_close(&reader->source);
    free(reader);
}
