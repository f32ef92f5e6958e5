/* Bytes in, chunks out: reads an .npy or raw file of any size in bounded memory, loading the next
 * chunks while the caller works on one. */
#ifndef WF_IO_READER_H
#define WF_IO_READER_H

#include <stddef.h>

#include "io/array.h"
#include "io/error.h"
#include "io/mapping.h"
#include "io/source.h"

/* Mapped pages count as the process's memory: these leave 64 MiB of the promised 256. */
enum { WF_WINDOW_BYTES = 32 << 20, WF_MOST_WINDOWS = 6 };

/* Memory of the caller's choosing. Both functions may be called from several threads at once. */
typedef struct wf_chunk_allocator {
    void *(*allocate)(void *context, size_t bytes, wf_error *error);
    void (*release)(void *context, void *memory);
    void *context;
} wf_chunk_allocator;

extern const wf_chunk_allocator wf_heap_allocator;

/* Zero is the default of every field. */
typedef struct wf_reader_options {
    wf_type stated_type; /* of a raw file, or of an .npy file of opaque bytes */
    uint32_t threads;    /* how many will use each chunk, which sets how many load them */
    uint32_t companions; /* the other readers that share the limit on memory with this one */
    uint32_t chunk_elements;
    bool is_mask; /* only zero and nonzero matter, so booleans come as they are stored */
    const wf_chunk_allocator *allocator; /* without one, chunks may be the mapped file itself */
} wf_reader_options;

/* Aligned elements in the host's byte order, valid until the next call on the reader. */
typedef struct wf_chunk {
    const void *data;
    uint64_t count;
} wf_chunk;

typedef struct wf_reader wf_reader;

/* Takes an unread source over, and closes it even on failure, which gives NULL. */
wf_reader *wf_reader_adopt(wf_source *source, const wf_reader_options *options, wf_error *error);
/* Likewise, for a source of nothing but the elements that `info` describes. */
wf_reader *wf_reader_adopt_elements(wf_source *source, const wf_array_info *info,
                                    const wf_reader_options *options, wf_error *error);
const wf_array_info *wf_reader_info(const wf_reader *reader);
/* An empty chunk marks the end. Only then are the earlier chunks known to have been the file's
 * contents: after a failure, discard what came of them, and close the reader. */
bool wf_reader_next(wf_reader *reader, wf_chunk *chunk, wf_error *error);

/* In place of wf_reader_next, for an array whose count is known: reads `count` elements from number
 * `first` on, in the file's order. A reader that can seek serves any number of threads at once; one
 * that can't fails unless it is asked for its elements in order. */
bool wf_reader_can_seek(const wf_reader *reader);
bool wf_reader_read(wf_reader *reader, uint64_t first, uint64_t count, void *to, wf_error *error);
/* Lets an unread reader of a compressed file seek, by unpacking it to a temporary one. It leaves
 * any other reader as it is. */
bool wf_reader_unpack(wf_reader *reader, wf_error *error);
/* Whether the elements can be used where they are mapped, with no checksum to work out. */
bool wf_reader_is_plain(const wf_reader *reader);
/* As wf_reader_read, but gives a window, which the caller checks after use and closes. NULL if
 * the elements must be read instead. */
wf_mapping *wf_reader_map(const wf_reader *reader, uint64_t first, uint64_t count);
bool wf_reader_check_window(const wf_reader *reader, const wf_mapping *window, wf_error *error);
/* After the last such read, makes the checks that wf_reader_next makes at the end. */
bool wf_reader_finish(wf_reader *reader, wf_error *error);
/* Makes a read that waits for a pipe fail, now or later. For any thread. */
void wf_reader_interrupt(const wf_reader *reader);

/* NULL is allowed. */
void wf_reader_close(wf_reader *reader);

#endif
