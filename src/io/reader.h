/* A reader turns a source's bytes into chunks of an array's elements. It takes bounded memory for a
 * file of any size, and other threads load the next chunks while the caller works on one. */
#ifndef WF_IO_READER_H
#define WF_IO_READER_H

#include "io/array.h"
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
    uint32_t threads;       /* how many will use each chunk, which sets how many load them */
    uint32_t other_readers; /* how many share the limit on memory with this one */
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

/* Takes over a source whose remaining bytes are the elements that `info` describes. It closes the
 * source even on failure, which gives NULL. */
wf_reader *wf_reader_open(wf_source *source, const wf_array_info *info,
                          const wf_reader_options *options, wf_error *error);
const wf_array_info *wf_reader_info(const wf_reader *reader);
/* Where it counts what it reads, or NULL. */
wf_progress *wf_reader_progress(const wf_reader *reader);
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
/* Likewise, for a pipe too. */
bool wf_reader_spool(wf_reader *reader, wf_error *error);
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

/* ---- Sharing a mapped array among threads ---------------------------------------------------- */

/* Where there are no cores to spare for loading an array, each thread maps a window, works on it
 * alone, and goes on to the next. */

/* `first` is the number of the chunk's first element in the file. */
typedef bool wf_take_window(void *context, uint32_t worker, wf_chunk chunk, uint64_t first,
                            wf_error *error);

/* Whether this way is possible, and faster than wf_reader_next. */
bool wf_suits_windows(const wf_reader *reader, uint32_t threads);

/* In place of wf_reader_next. Workers are numbered below `threads`. After a failure, discard what
 * came of the windows. */
bool wf_share_windows(wf_reader *reader, uint32_t threads, wf_take_window *take, void *context,
                      wf_error *error);

/* ---- Prefetching ----------------------------------------------------------------------------- */

/* Loads numbered chunks ahead of the one in use, for readers and for walks. Chunk n goes to slot n
 * modulo the number of slots, and each slot has a thread. The caller loads the first chunk itself,
 * so an input of one chunk starts no thread. */

enum { WF_MAX_SLOTS = 16 };

typedef struct wf_prefetch wf_prefetch;

/* Loads chunk `index` into `slot`, and says whether another may follow. Unless loading is in
 * order, it is also called for a few chunks past the last. */
typedef bool wf_load_chunk(void *context, uint32_t slot, uint64_t index);

/* `in_order` makes each load wait for the one before, as a pipe needs. NULL if out of memory. */
wf_prefetch *wf_prefetch_create(uint32_t slots, bool in_order, wf_load_chunk *load, void *context);
/* Gives up the previous slot, waits for the next chunk and returns its slot. Not to be called again
 * after the last chunk. */
uint32_t wf_prefetch_next(wf_prefetch *prefetch);
/* Waits for the loads that have begun. NULL is allowed. */
void wf_prefetch_destroy(wf_prefetch *prefetch);

#endif
