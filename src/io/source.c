/* Reads bytes from descriptors, in order or at any offset, through zlib, or by mapping them. */
#include "io/source.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/integers.h"
#include "os/application.h"
#include "os/memory.h"

enum { STEP_BYTES = 64 << 10 }; /* of the buffers on the stack */

static const char shrank[] = "the file shrank while it was being read";

wf_progress_snapshot wf_progress_now(const wf_progress *progress) {
    if (progress->has_pipe) return (wf_progress_snapshot){.consumed = progress->consumed};
    const uint64_t expected = progress->expected;
    return (wf_progress_snapshot){wf_smaller(progress->consumed, expected), expected};
}

/* ---- Checksums ------------------------------------------------------------------------------- */

/* libdeflate multiplies without carries, and so keeps up with memory, which zlib doesn't. */
uint32_t wf_crc(uint32_t crc, const void *bytes, size_t size) {
    return size ? libdeflate_crc32(crc, bytes, size) : crc;
}

uint32_t wf_crc_join(uint32_t first, uint32_t second, uint64_t second_size) {
    return (uint32_t)crc32_combine(first, second, (z_off_t)second_size);
}

bool wf_crc_of_source(const wf_source *source, uint64_t end, uint32_t *crc, wf_error *error) {
    wf_source again = *source;
    again.progress = NULL;
    unsigned char bytes[STEP_BYTES];
    *crc = 0;
    for (uint64_t at = source->origin; at < end; at += STEP_BYTES) {
        const size_t size = wf_smaller(STEP_BYTES, end - at);
        if (!wf_source_read_at(&again, bytes, size, at, error)) return false;
        *crc = wf_crc(*crc, bytes, size);
    }
    return true;
}

bool wf_crc_check(uint32_t found, uint32_t promised, wf_error *error) {
    return found == promised ||
           wf_refuse(error, "the data is damaged: its CRC isn't what the zip directory says");
}

/* ---- Inflating ------------------------------------------------------------------------------- */

enum {
    FIRST_INPUT_BYTES = 1 << 10, /* often only the head is wanted */
    MOST_INPUT_BYTES = 64 << 10,
    MOST_OUTPUT_BYTES = 256 << 10, /* so that the checksum finds them in the cache */
    RAW_WINDOW = -MAX_WBITS,
    GZIP_WINDOW = MAX_WBITS + 16,
    GZIP_FIRST_BYTE = 0x1f,
};

typedef struct wf_inflater {
    wf_source input;
    z_stream stream;
    bool is_gzip, finished;
    uint64_t size, promised_size; /* these four are for a zip member: zlib checks gzip itself */
    uint32_t crc, promised_crc;
    size_t step;
    unsigned char buffer[];
} wf_inflater;

static const char *name_of(const wf_inflater *inflater) {
    return inflater->is_gzip ? "gzip data" : "compressed data";
}

/* Leaves no input only at the end. */
static bool refill(wf_inflater *inflater, wf_error *error) {
    z_stream *stream = &inflater->stream;
    if (stream->avail_in > 0) return true;
    size_t got;
    if (!wf_source_read(&inflater->input, inflater->buffer, inflater->step, &got, error))
        return false;
    inflater->step = wf_smaller(2 * inflater->step, MOST_INPUT_BYTES);
    stream->next_in = inflater->buffer;
    stream->avail_in = (uInt)got;
    return true;
}

/* Another member may follow, or zeros, with which tapes and some servers pad. */
static bool end_gzip_member(wf_inflater *inflater, wf_error *error) {
    z_stream *stream = &inflater->stream;
    for (;; stream->next_in++, stream->avail_in--) {
        if (!refill(inflater, error)) return false;
        inflater->finished = stream->avail_in == 0;
        if (inflater->finished) return true;
        if (*stream->next_in != 0) break;
    }
    return (*stream->next_in == GZIP_FIRST_BYTE && inflateReset(stream) == Z_OK) ||
           wf_refuse(error, "the file has trailing bytes after its gzip data");
}

static bool check_zip_member(wf_inflater *inflater, const void *fresh, size_t bytes, bool at_end,
                             wf_error *error) {
    inflater->size += bytes;
    inflater->crc = wf_crc(inflater->crc, fresh, bytes);
    inflater->finished = at_end;
    if (at_end ? inflater->size != inflater->promised_size
               : inflater->size > inflater->promised_size)
        return wf_refuse(error, "the data is damaged: its size isn't what the zip directory says");
    return !at_end || wf_crc_check(inflater->crc, inflater->promised_crc, error);
}

static bool inflate_some(wf_inflater *inflater, unsigned char *to, size_t space, size_t *got,
                         wf_error *error) {
    z_stream *stream = &inflater->stream;
    if (!refill(inflater, error)) return false;
    stream->next_out = to;
    stream->avail_out = (uInt)wf_smaller(space, MOST_OUTPUT_BYTES);
    const int status = inflate(stream, Z_NO_FLUSH);
    *got = (size_t)(stream->next_out - to);
    if (status == Z_MEM_ERROR) return wf_out_of_memory(error);
    if (status == Z_BUF_ERROR) return wf_refuse(error, "the %s is cut short", name_of(inflater));
    if (status != Z_OK && status != Z_STREAM_END)
        return wf_refuse(error, "the %s is damaged: %s", name_of(inflater),
                         stream->msg ? stream->msg : zError(status));
    if (!inflater->is_gzip)
        return check_zip_member(inflater, to, *got, status == Z_STREAM_END, error);
    return status == Z_OK || end_gzip_member(inflater, error);
}

static bool read_inflated(wf_inflater *inflater, void *to, size_t bytes, size_t *got,
                          wf_error *error) {
    bool sound = true;
    for (*got = 0; sound && *got < bytes && !inflater->finished;) {
        size_t step = 0;
        sound = inflate_some(inflater, (unsigned char *)to + *got, bytes - *got, &step, error);
        *got += step;
    }
    /* A change to the file is the better explanation of any damage. */
    if (!sound || inflater->finished) sound &= wf_source_check_unchanged(&inflater->input, error);
    return sound;
}

static bool start_inflating(wf_source *source, bool is_gzip, uint64_t size, uint32_t crc,
                            wf_error *error) {
    wf_inflater *inflater = malloc(sizeof *inflater + MOST_INPUT_BYTES);
    if (!inflater) {
        wf_source_close(source);
        return wf_out_of_memory(error);
    }
    *inflater = (wf_inflater){.input = *source,
                              .is_gzip = is_gzip,
                              .promised_size = size,
                              .promised_crc = crc,
                              .step = FIRST_INPUT_BYTES};
    *source = (wf_source){.descriptor = WF_NO_DESCRIPTOR,
                          .interrupt = WF_NO_DESCRIPTOR,
                          .progress = inflater->input.progress,
                          .inflater = inflater};
    if (inflateInit2(&inflater->stream, is_gzip ? GZIP_WINDOW : RAW_WINDOW) != Z_OK)
        (void)wf_out_of_memory(error);
    else if (wf_source_load_head(source, error))
        return true;
    wf_source_close(source);
    return false;
}

bool wf_inflate_gzip(wf_source *source, wf_error *error) {
    return start_inflating(source, true, 0, 0, error);
}

bool wf_inflate_zip_member(wf_source *source, uint64_t size, uint32_t crc, wf_error *error) {
    return start_inflating(source, false, size, crc, error);
}

/* ---- Opening and closing --------------------------------------------------------------------- */

static bool inspect(wf_source *source, wf_error *error) {
    wf_file_info file;
    if (!wf_descriptor_describe(source->descriptor, &file)) return wf_refuse(error, "%m");
    if (file.kind == WF_FOLDER) return wf_refuse(error, "this is a directory, not a file");
    wf_descriptor_expect_bulk_read(source->descriptor);

    /* Standard input may start in mid-file, and files in /proc claim to be empty. */
    const int64_t start =
        file.kind == WF_REGULAR_FILE ? wf_descriptor_position(source->descriptor) : -1;
    if (start >= 0 && (uint64_t)start < file.size) {
        source->seekable = true;
        source->mappable = !wf_descriptor_is_sparse_in_memory(source->descriptor);
        source->origin = source->position = (uint64_t)start;
        source->size = file.size;
        source->modified = file.modified;
        if (source->progress) source->progress->expected += source->size - source->origin;
        return true;
    }
    if (source->progress) source->progress->has_pipe = true;
    source->interrupt = wf_wakeup_open();
    return source->interrupt != WF_NO_DESCRIPTOR || wf_refuse(error, "%m");
}

/* Closes the descriptor on failure. */
static bool adopt_descriptor(wf_source *source, wf_descriptor descriptor, wf_progress *progress,
                             wf_error *error) {
    *source =
        (wf_source){.descriptor = descriptor, .interrupt = WF_NO_DESCRIPTOR, .progress = progress};
    if (!inspect(source, error) || !wf_source_load_head(source, error)) {
        wf_source_close(source);
        return false;
    }
    /* Whoever shares the descriptor can tell from its position that reading has begun. */
    if (source->seekable) (void)wf_descriptor_seek(descriptor, source->origin + source->head_size);
    return true;
}

bool wf_source_open(wf_source *source, const char *path, wf_progress *progress, wf_error *error) {
    const wf_descriptor descriptor =
        strcmp(path, "-") == 0 ? wf_descriptor_duplicate(WF_STANDARD_INPUT) : wf_file_open(path);
    if (descriptor == WF_NO_DESCRIPTOR) return wf_refuse(error, "cannot open: %m");
    return adopt_descriptor(source, descriptor, progress, error);
}

wf_source wf_source_slice(wf_source *whole, uint64_t offset, uint64_t bytes) {
    return (wf_source){.descriptor = whole->descriptor,
                       .interrupt = WF_NO_DESCRIPTOR,
                       .seekable = whole->seekable,
                       .mappable = whole->mappable,
                       .progress = whole->progress,
                       .origin = offset,
                       .position = offset,
                       .size = offset + bytes,
                       .whole = whole};
}

/* The source that owns the descriptors. */
static const wf_source *root_of(const wf_source *source) {
    while (source->whole || source->inflater)
        source = source->whole ? source->whole : &source->inflater->input;
    return source;
}

bool wf_source_is_packed_file(const wf_source *source) {
    return !source->seekable && root_of(source)->seekable;
}

void wf_source_close(wf_source *source) {
    if (source->inflater) {
        (void)inflateEnd(&source->inflater->stream);
        wf_source_close(&source->inflater->input);
        free(source->inflater);
    } else if (source->whole) {
        /* An interruption ends with its slice, so that the next can be read. */
        const wf_descriptor interrupt = root_of(source)->interrupt;
        if (interrupt != WF_NO_DESCRIPTOR) wf_wakeup_clear(interrupt);
    } else {
        wf_descriptor_close(source->descriptor);
        wf_descriptor_close(source->interrupt);
    }
}

/* ---- Reading in order ------------------------------------------------------------------------ */

static bool wait_for_bytes(const wf_source *source, wf_error *error) {
    wf_polled events[] = {{.descriptor = source->descriptor, .wanted = WF_READABLE},
                          {.descriptor = source->interrupt, .wanted = WF_READABLE}};
    if (wf_poll(events, 2, WF_FOREVER) < 0) return wf_refuse(error, "cannot read: %m");
    return !events[1].is_ready || wf_refuse(error, "reading was stopped");
}

static bool read_pipe(const wf_source *source, unsigned char *to, size_t bytes, size_t *got,
                      wf_error *error) {
    for (*got = 0; *got < bytes;) {
        if (!wait_for_bytes(source, error)) return false;
        const int64_t step = wf_descriptor_read(source->descriptor, to + *got, bytes - *got);
        if (step == 0) break;
        if (step < 0 && errno != EAGAIN) return wf_refuse(error, "cannot read: %m");
        if (step < 0) continue;
        *got += (size_t)step;
        wf_progress_add(source->progress, (uint64_t)step);
    }
    return true;
}

static bool read_slice_of_pipe(wf_source *whole, uint64_t offset, void *to, size_t bytes,
                               size_t *got, wf_error *error) {
    static const char out_of_order[] =
        "the arrays of a pipe or a gzip file can be read only one at a time, in the order in which "
        "they are stored; save it to a plain file first";
    if (__atomic_exchange_n(&whole->busy, true, __ATOMIC_ACQUIRE))
        return wf_refuse(error, out_of_order);
    const bool done = (whole->position <= offset || wf_refuse(error, out_of_order)) &&
                      wf_source_skip_to(whole, offset, error) &&
                      wf_source_read(whole, to, bytes, got, error);
    __atomic_store_n(&whole->busy, false, __ATOMIC_RELEASE);
    return done;
}

/* Reads what follows the head, from `offset` in the file. */
static bool read_fresh(wf_source *source, uint64_t offset, void *to, size_t bytes, size_t *got,
                       wf_error *error) {
    *got = 0;
    if (source->failed) return wf_refuse(error, "reading was stopped");
    if (source->seekable || source->whole) bytes = wf_smaller(bytes, source->size - offset);
    if (bytes == 0 || source->ended) return true;
    if (source->seekable) {
        *got = bytes;
        return wf_source_read_at(source, to, bytes, offset, error);
    }
    if (source->whole)
        source->failed = !read_slice_of_pipe(source->whole, offset, to, bytes, got, error);
    else if (source->inflater)
        source->failed = !read_inflated(source->inflater, to, bytes, got, error);
    else
        source->failed = !read_pipe(source, to, bytes, got, error);
    source->ended = *got < bytes; /* a terminal would wait for more */
    return !source->failed;
}

bool wf_source_load_head(wf_source *source, wf_error *error) {
    return read_fresh(source, source->position, source->head, sizeof source->head,
                      &source->head_size, error);
}

bool wf_source_read(wf_source *source, void *to, size_t bytes, size_t *got, wf_error *error) {
    const size_t kept = wf_smaller(source->head_size - source->head_used, bytes);
    memcpy(to, source->head + source->head_used, kept);
    source->head_used += kept;

    size_t fresh;
    if (!read_fresh(source, source->position + kept, (char *)to + kept, bytes - kept, &fresh,
                    error))
        return false;
    *got = kept + fresh;
    source->position += *got;
    return true;
}

bool wf_source_skip_to(wf_source *source, uint64_t position, wf_error *error) {
    unsigned char bytes[STEP_BYTES];
    for (size_t got = 1; got > 0 && source->position < position;)
        if (!wf_source_read(source, bytes, wf_smaller(STEP_BYTES, position - source->position),
                            &got, error))
            return false;
    return true;
}

void wf_source_interrupt(const wf_source *source) {
    source = root_of(source);
    if (source->interrupt != WF_NO_DESCRIPTOR) wf_wakeup_set(source->interrupt);
}

/* ---- Reading in any order -------------------------------------------------------------------- */

bool wf_source_read_at(const wf_source *source, void *to, size_t bytes, uint64_t offset,
                       wf_error *error) {
    for (size_t got = 0; got < bytes;) {
        const int64_t step =
            wf_descriptor_read_at(source->descriptor, (char *)to + got, bytes - got, offset + got);
        if (step == 0) return wf_refuse(error, shrank);
        if (step < 0) return wf_refuse(error, "cannot read: %m");
        got += (size_t)step;
    }
    wf_progress_add(source->progress, bytes);
    return true;
}

bool wf_source_check_unchanged(const wf_source *source, wf_error *error) {
    source = root_of(source);
    if (!source->seekable) return true;
    wf_file_info now;
    if (!wf_descriptor_describe(source->descriptor, &now))
        return wf_refuse(error, "cannot read: %m");
    if (now.size < source->size) return wf_refuse(error, shrank);
    return (now.size == source->size && now.modified == source->modified) ||
           wf_refuse(error, "the file changed while it was being read");
}

static bool refuse_copy(const char *folder, wf_error *error) {
    return wf_refuse(error,
                     "this must be read out of order, and copying it to %s for that failed: %m; "
                     "set TMPDIR to a folder with room",
                     folder);
}

static bool copy(wf_source *source, wf_descriptor descriptor, const char *folder, wf_error *error) {
    unsigned char bytes[STEP_BYTES];
    size_t got;
    do {
        if (!wf_source_read(source, bytes, sizeof bytes, &got, error)) return false;
        if (!wf_descriptor_write(descriptor, bytes, got)) return refuse_copy(folder, error);
    } while (got == sizeof bytes);
    return wf_descriptor_seek(descriptor, 0) || refuse_copy(folder, error);
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    if (folder && *folder) return folder;
    return wf_path_allows("/var/tmp", WF_MAY_WRITE) ? "/var/tmp" : "/tmp"; /* often memory */
}

wf_descriptor wf_open_temporary(wf_error *error) {
    const char *folder = temporary_folder();
    const wf_descriptor descriptor = wf_file_open_temporary(folder);
    if (descriptor == WF_NO_DESCRIPTOR) (void)refuse_copy(folder, error);
    return descriptor;
}

bool wf_source_of_temporary(wf_source *source, wf_descriptor written, wf_error *error) {
    if (wf_descriptor_seek(written, 0)) return adopt_descriptor(source, written, NULL, error);
    (void)refuse_copy(temporary_folder(), error);
    wf_descriptor_close(written);
    return false;
}

bool wf_spool(wf_source *source, wf_error *error) {
    const wf_descriptor descriptor = wf_open_temporary(error);
    if (descriptor == WF_NO_DESCRIPTOR) return false;
    if (!copy(source, descriptor, temporary_folder(), error)) {
        wf_descriptor_close(descriptor);
        return false;
    }
    wf_source file;
    if (!adopt_descriptor(&file, descriptor, source->progress, error)) return false;
    wf_source_close(source);
    *source = file;
    return true;
}

/* ---- Mapped windows -------------------------------------------------------------------------- */

enum {
    MAX_WINDOWS = 64,
    FAULT_AROUND_BYTES = 64 << 10, /* what Linux maps for one fault, by default */
};

struct wf_mapping {
    char *_Atomic start; /* set last and cleared first, so that the handler sees whole entries */
    atomic_size_t length;
    size_t lead; /* from the page boundary to the first byte asked for */
    atomic_bool claimed, damaged;
};

static wf_mapping windows[MAX_WINDOWS];

/* Runs in the handler of SIGBUS. */
static bool replace_with_zeros(uintptr_t address) {
    for (wf_mapping *window = windows; window < windows + MAX_WINDOWS; window++) {
        char *start = window->start;
        size_t length = window->length;
        if (!start || address - (uintptr_t)start >= length || start != window->start) continue;
        window->damaged = true;
        return wf_pages_replace_with_zeros(start, length);
    }
    return false;
}

static wf_mapping *claim_window(void) {
    for (wf_mapping *window = windows; window < windows + MAX_WINDOWS; window++)
        if (!atomic_exchange(&window->claimed, true)) return window;
    return NULL;
}

/* MAP_POPULATE would hold the address space's lock throughout, and so stall the other windows. */
static void fault_in(const volatile char *start, size_t length) {
    for (size_t at = 0; at < length; at += FAULT_AROUND_BYTES) (void)start[at];
}

wf_mapping *wf_mapping_open(const wf_source *source, uint64_t offset, size_t bytes) {
    wf_mapping *window = wf_catch_lost_pages(replace_with_zeros) ? claim_window() : NULL;
    if (!window) return NULL;
    size_t lead = offset % wf_page_bytes();
    size_t length = lead + bytes;
    char *start = wf_file_map(source->descriptor, offset - lead, length);
    if (!start) {
        window->claimed = false;
        return NULL;
    }
    window->lead = lead;
    window->length = length;
    window->damaged = false;
    window->start = start;
    fault_in(start, length);
    wf_progress_add(source->progress, bytes);
    return window;
}

const void *wf_mapping_data(const wf_mapping *window) {
    return window->start + window->lead;
}

bool wf_mapping_is_damaged(const wf_mapping *window) {
    return window->damaged;
}

void wf_mapping_close(wf_mapping *window) {
    if (!window) return;
    wf_pages_free(atomic_exchange(&window->start, NULL), window->length);
    window->claimed = false;
}
