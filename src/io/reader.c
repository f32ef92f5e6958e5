/* Reads an array's elements as chunks: mapped where that is possible, else copied, and always
 * checked against the length and the checksum that the file promises. */
#include "io/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "os/pool.h"
#include "os/threads.h"

enum {
    /* 16 of these leave memory for a GPU's driver within the promised 256 MiB. */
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
    char *cause; /* of the failure; NULL if there was no memory for it */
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

static void *allocate_from_heap(void *context, size_t bytes, wf_error *error) {
    (void)context;
    void *memory = malloc(bytes);
    if (!memory)
        wf_error_set(error, WF_BAD_INPUT, "out of memory for a buffer of %zu bytes", bytes);
    return memory;
}

static void release_to_heap(void *context, void *memory) {
    (void)context;
    free(memory);
}

const wf_chunk_allocator wf_heap_allocator = {allocate_from_heap, release_to_heap, NULL};

/* ---- Decoding stored elements ---------------------------------------------------------------- */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host is taken to be little-endian");

static void swap_16(uint16_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) words[i] = __builtin_bswap16(words[i]);
}

static void swap_32(uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) words[i] = __builtin_bswap32(words[i]);
}

static void swap_64(uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) words[i] = __builtin_bswap64(words[i]);
}

/* NumPy counts any nonzero byte as one True. */
static void normalise_booleans(uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) bytes[i] = bytes[i] != 0;
}

static bool needs_decoding(const wf_array_info *info) {
    return info->boolean || (info->big_endian && wf_type_size(info->type) > 1);
}

/* Works in place, on element-aligned data. */
static void decode(const wf_array_info *info, void *data, size_t count) {
    if (!needs_decoding(info)) return;
    switch (wf_type_size(info->type)) {
    case 1: normalise_booleans(data, count); break;
    case 2: swap_16(data, count); break;
    case 4: swap_32(data, count); break;
    case 8: swap_64(data, count); break;
    }
}

#define FITS_A_WORD(constant, name, bytes, ...) &&(bytes) <= 8
_Static_assert(1 WF_ELEMENT_TYPES(FITS_A_WORD), "byte swaps and masks know sizes of up to 8 bytes");

/* ---- What the file holds --------------------------------------------------------------------- */

/* `bytes` is how many follow the header. Where there are too many, any excess will do. */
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

static bool provide_buffer(const wf_reader *reader, slot *into, wf_error *error) {
    if (!into->buffer)
        into->buffer = reader->allocator.allocate(
            reader->allocator.context, wf_smaller(reader->chunk_bytes, reader->data_bytes), error);
    return into->buffer != NULL;
}

static bool load_from_file(const wf_reader *reader, slot *into, uint64_t start, size_t bytes,
                           wf_error *error) {
    uint64_t offset = reader->data_offset + start;
    into->chunk.count = bytes / reader->element_bytes;
    if (bytes == 0) return true;
    if (reader->mapped) into->window = wf_mapping_open(&reader->source, offset, bytes);
    return into->window || (provide_buffer(reader, into, error) &&
                            wf_source_read_at(&reader->source, into->buffer, bytes, offset, error));
}

static bool load_from_pipe(wf_reader *reader, slot *into, uint64_t start, size_t bytes,
                           wf_error *error) {
    size_t got = 0;
    if (bytes > 0 && !(provide_buffer(reader, into, error) &&
                       wf_source_read(&reader->source, into->buffer, bytes, &got, error)))
        return false;
    into->chunk.count = got / reader->element_bytes;

    size_t extra = 0;
    char byte;
    if (got < bytes)
        into->last = true;
    else if (into->last && !wf_source_read(&reader->source, &byte, 1, &extra, error))
        return false;
    return !into->last || check_length(reader, start + got + extra, error);
}

static bool load_chunk(void *context, uint32_t number, uint64_t index) {
    wf_reader *reader = context;
    slot *into = &reader->slots[number];
    wf_mapping_close(into->window);
    into->window = NULL;

    uint64_t start = wf_smaller(index * reader->chunk_bytes, reader->data_bytes);
    size_t bytes = wf_smaller(reader->chunk_bytes, reader->data_bytes - start);
    into->last = start + bytes == reader->data_bytes;
    wf_error error;
    into->failed = reader->source.seekable ? !load_from_file(reader, into, start, bytes, &error)
                                           : !load_from_pipe(reader, into, start, bytes, &error);
    if (into->failed) {
        into->cause = strdup(error.text);
        return false;
    }
    into->chunk.data = into->window ? wf_mapping_data(into->window) : into->buffer;
    if (reader->source.has_crc) into->crc = wf_crc(0, into->chunk.data, bytes);
    decode(&reader->info, into->buffer, into->chunk.count);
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
                     !needs_decoding(&reader->info) && reader->data_bytes >= MIN_MAPPED_BYTES &&
                     reader->data_offset % reader->element_bytes == 0;
    /* Halving, rather than dividing, keeps all the readers' chunks ending at the same elements. */
    reader->chunk_bytes =
        (size_t)(reader->mapped ? WF_WINDOW_BYTES : BUFFER_BYTES) >> options->other_readers;
    if (options->chunk_elements)
        reader->chunk_bytes = options->chunk_elements * reader->element_bytes;
    reader->prefetch = wf_prefetch_create(choose_slots(reader, options->threads),
                                          !reader->source.seekable, load_chunk, reader);
    return reader->prefetch || wf_out_of_memory(error);
}

wf_reader *wf_reader_open(wf_source *source, const wf_array_info *info,
                          const wf_reader_options *options, wf_error *error) {
    wf_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        wf_source_close(source);
        (void)wf_out_of_memory(error);
        return NULL;
    }
    reader->source = *source;
    reader->info = *info;
    if (locate_data(reader, error) && prepare_loading(reader, options, error)) return reader;
    wf_reader_close(reader);
    return NULL;
}

const wf_array_info *wf_reader_info(const wf_reader *reader) {
    return &reader->info;
}

wf_progress *wf_reader_progress(const wf_reader *reader) {
    return reader->source.progress;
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
        const char *cause = reader->current->cause;
        if (reader->current->failed) return wf_refuse(error, "%s", cause ? cause : "out of memory");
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

bool wf_reader_spool(wf_reader *reader, wf_error *error) {
    return reader->source.seekable ||
           (wf_spool(&reader->source, error) && locate_data(reader, error));
}

bool wf_reader_unpack(wf_reader *reader, wf_error *error) {
    return !wf_source_is_packed_file(&reader->source) || wf_reader_spool(reader, error);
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
    if (done) decode(&reader->info, to, count);
    return done;
}

wf_mapping *wf_reader_map(const wf_reader *reader, uint64_t first, uint64_t count) {
    const size_t bytes = count * reader->element_bytes;
    if (!reader->mapped || bytes < MIN_MAPPED_BYTES) return NULL;
    return wf_mapping_open(&reader->source, reader->data_offset + first * reader->element_bytes,
                           bytes);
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
        free(each->cause);
        if (each->buffer) reader->allocator.release(reader->allocator.context, each->buffer);
    }
    wf_source_close(&reader->source);
    free(reader);
}

/* ---- Sharing a mapped array among threads ---------------------------------------------------- */

typedef struct sharing {
    wf_reader *reader;
    wf_take_window *take;
    void *context;
    _Atomic uint64_t next; /* element */
    atomic_bool failed;
    wf_error *error; /* for the first to fail */
} sharing;

bool wf_suits_windows(const wf_reader *reader, uint32_t threads) {
    const wf_array_info *info = wf_reader_info(reader);
    /* With fewer windows than this, a thread would wait long for the last. */
    const uint64_t least = (uint64_t)2 * threads * WF_WINDOW_BYTES;
    return threads > 1 && threads <= WF_MOST_WINDOWS && reader->mapped && !reader->source.has_crc &&
           info->count * wf_type_size(info->type) >= least;
}

static bool take_one(const sharing *job, uint32_t worker, uint64_t first, uint64_t count,
                     wf_error *error) {
    wf_mapping *window = wf_reader_map(job->reader, first, count);
    if (window) {
        const wf_chunk chunk = {wf_mapping_data(window), count};
        const bool done = job->take(job->context, worker, chunk, first, error) &&
                          wf_reader_check_window(job->reader, window, error);
        wf_mapping_close(window);
        return done;
    }
    void *copy = malloc(count * wf_type_size(wf_reader_info(job->reader)->type));
    if (!copy) return wf_out_of_memory(error);
    const bool done = wf_reader_read(job->reader, first, count, copy, error) &&
                      job->take(job->context, worker, (wf_chunk){copy, count}, first, error);
    free(copy);
    return done;
}

static void work(void *context, uint32_t worker) {
    sharing *job = context;
    const wf_array_info *info = wf_reader_info(job->reader);
    const uint64_t step = WF_WINDOW_BYTES / wf_type_size(info->type);
    wf_error error;
    for (uint64_t first;
         !job->failed && (first = atomic_fetch_add(&job->next, step)) < info->count;)
        if (!take_one(job, worker, first, wf_smaller(step, info->count - first), &error) &&
            !atomic_exchange(&job->failed, true))
            *job->error = error;
}

bool wf_share_windows(wf_reader *reader, uint32_t threads, wf_take_window *take, void *context,
                      wf_error *error) {
    sharing job = {.reader = reader, .take = take, .context = context, .error = error};
    wf_pool_run(threads, work, &job);
    return !job.failed && wf_reader_finish(reader, error);
}

/* ---- Prefetching ----------------------------------------------------------------------------- */

/* What fills one slot. */
typedef struct loader {
    wf_prefetch *owner;
    uint64_t index;      /* the chunk that it loads next */
    wf_semaphore vacant; /* the caller has finished with its previous chunk */
    wf_semaphore turn;   /* the chunk before has been loaded */
    wf_semaphore ready;
    wf_thread thread;
    bool has_thread;
} loader;

struct wf_prefetch {
    wf_load_chunk *load;
    void *context;
    uint32_t slot_count;
    bool in_order;
    atomic_bool stopping;
    uint64_t taken;
    loader loaders[WF_MAX_SLOTS];
};

static bool load_next(loader *self) {
    wf_prefetch *prefetch = self->owner;
    wf_semaphore_wait(&self->vacant);
    if (prefetch->in_order) wf_semaphore_wait(&self->turn);
    if (prefetch->stopping) return false;

    uint32_t number = (uint32_t)(self - prefetch->loaders);
    bool more = prefetch->load(prefetch->context, number, self->index);
    self->index += prefetch->slot_count;
    if (more && prefetch->in_order)
        wf_semaphore_post(&prefetch->loaders[(number + 1) % prefetch->slot_count].turn);
    wf_semaphore_post(&self->ready);
    return more;
}

static void *keep_loading(void *self) {
    while (load_next(self)) {
    }
    return NULL;
}

/* A slot whose thread can't be started is loaded by the caller. */
static void start_threads(wf_prefetch *prefetch) {
    for (loader *each = prefetch->loaders; each < prefetch->loaders + prefetch->slot_count; each++)
        each->has_thread = wf_thread_start(&each->thread, keep_loading, each);
}

wf_prefetch *wf_prefetch_create(uint32_t slots, bool in_order, wf_load_chunk *load, void *context) {
    wf_prefetch *prefetch = malloc(sizeof *prefetch);
    if (!prefetch) return NULL;
    *prefetch =
        (wf_prefetch){.load = load, .context = context, .slot_count = slots, .in_order = in_order};
    for (uint32_t i = 0; i < slots; i++) {
        loader *each = &prefetch->loaders[i];
        each->owner = prefetch;
        each->index = i;
        wf_semaphore_init(&each->vacant, 1);
        wf_semaphore_init(&each->turn, i == 0);
        wf_semaphore_init(&each->ready, 0);
    }
    return prefetch;
}

uint32_t wf_prefetch_next(wf_prefetch *prefetch) {
    uint64_t index = prefetch->taken++;
    if (index > 0) wf_semaphore_post(&prefetch->loaders[(index - 1) % prefetch->slot_count].vacant);
    uint32_t number = (uint32_t)(index % prefetch->slot_count);
    loader *next = &prefetch->loaders[number];
    if (!next->has_thread && load_next(next) && index == 0) start_threads(prefetch);
    wf_semaphore_wait(&next->ready);
    return number;
}

void wf_prefetch_destroy(wf_prefetch *prefetch) {
    if (!prefetch) return;
    loader *end = prefetch->loaders + prefetch->slot_count;
    prefetch->stopping = true;
    for (loader *each = prefetch->loaders; each < end; each++) {
        wf_semaphore_post(&each->vacant);
        wf_semaphore_post(&each->turn);
    }
    for (loader *each = prefetch->loaders; each < end; each++)
        if (each->has_thread) wf_thread_join(each->thread);
    for (loader *each = prefetch->loaders; each < end; each++) {
        wf_semaphore_destroy(&each->vacant);
        wf_semaphore_destroy(&each->turn);
        wf_semaphore_destroy(&each->ready);
    }
    free(prefetch);
}
