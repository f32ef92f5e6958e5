/* A source gives bytes: from a file, a pipe or standard input, from a part of one, or out of
 * compressed ones. It notices a file that changes while it is read, and counts the progress. */
#ifndef WF_IO_SOURCE_H
#define WF_IO_SOURCE_H

#include <stdatomic.h>

#include "io/error.h"
#include "os/files.h"

/* ---- Progress -------------------------------------------------------------------------------- */

/* How much of some files has been read, in bytes as they are stored, so compressed ones for gzip.
 * Starts as {0}. Any thread may look at it while others read. */
typedef struct wf_progress {
    _Atomic uint64_t consumed;
    _Atomic uint64_t expected; /* the size of the files opened so far */
    atomic_bool has_pipe;      /* one of them is of unknown size */
} wf_progress;

typedef struct wf_progress_snapshot {
    uint64_t consumed; /* no more than `expected`, if that is known */
    uint64_t expected; /* 0 if there is a pipe */
} wf_progress_snapshot;

wf_progress_snapshot wf_progress_now(const wf_progress *progress);

/* Counts bytes as read, such as those of a part that is passed over. NULL is allowed. */
static inline void wf_progress_add(wf_progress *progress, uint64_t bytes) {
    if (progress) progress->consumed += bytes;
}

/* Takes back bytes that were counted but will be read again. */
static inline void wf_progress_take_back(wf_progress *progress, uint64_t bytes) {
    if (progress) progress->consumed -= bytes;
}

/* ---- Sources --------------------------------------------------------------------------------- */

enum { WF_SOURCE_HEAD_BYTES = 512 };

/* It may be moved by assignment, unless it has open slices. */
typedef struct wf_source {
    wf_descriptor descriptor;
    wf_descriptor interrupt; /* a wake-up that ends a wait for a pipe */
    bool seekable;           /* a regular file of known size; otherwise bytes come in order only */
    bool mappable;
    wf_progress *progress; /* where what is read is counted, or NULL */
    uint64_t origin;       /* in the file, of the first byte */
    uint64_t position;     /* in the file, of the next byte that wf_source_read gives */
    uint64_t size;         /* in the file, of the end, if seekable or a slice */
    int64_t modified;
    struct wf_source *whole;      /* what this is a slice of */
    struct wf_inflater *inflater; /* where the bytes come from, if not from the descriptor */
    bool has_crc; /* of a seekable slice's bytes, for whoever reads them all to check */
    uint32_t crc;
    bool ended, failed, busy;
    /* The first bytes, for telling the format. wf_source_read starts with them. */
    unsigned char head[WF_SOURCE_HEAD_BYTES];
    size_t head_size, head_used;
} wf_source;

/* "-" is standard input. After a failure there is nothing to close. */
bool wf_source_open(wf_source *source, const char *path, wf_progress *progress, wf_error *error);
void wf_source_close(wf_source *source);

/* A part of `whole`, which must outlive it, with an empty head. Slices of a pipe fail unless they
 * are read one after another, in the pipe's order. */
wf_source wf_source_slice(wf_source *whole, uint64_t offset, uint64_t bytes);
/* Fills the empty head of an unread source. */
bool wf_source_load_head(wf_source *source, wf_error *error);

/* These turn an unread source of compressed bytes into one of the bytes that they stand for, and
 * close it on failure. It then behaves as a pipe, whose end comes only once its checksums have been
 * found right. */
bool wf_inflate_gzip(wf_source *source, wf_error *error);
bool wf_inflate_zip_member(wf_source *source, uint64_t size, uint32_t crc, wf_error *error);

/* Lets a pipe be read in any order: copies the rest of it to a nameless temporary file, and puts
 * that in its place. The source stays open after a failure. */
bool wf_spool(wf_source *source, wf_error *error);
/* Such a file for the caller to write, or WF_NO_DESCRIPTOR; and a source that then reads it from
 * its start. That takes the descriptor over, even on failure. */
wf_descriptor wf_open_temporary(wf_error *error);
bool wf_source_of_temporary(wf_source *source, wf_descriptor written, wf_error *error);

/* Whether it comes in order only because a file that isn't a pipe is compressed. */
bool wf_source_is_packed_file(const wf_source *source);

/* Gives fewer than `bytes` only at the end. */
bool wf_source_read(wf_source *source, void *to, size_t bytes, size_t *got, wf_error *error);
/* Reads up to `position`, or to the end if that comes first, and discards the bytes. */
bool wf_source_skip_to(wf_source *source, uint64_t position, wf_error *error);
/* Makes a wf_source_read that waits for a pipe fail, now or later. For any thread. */
void wf_source_interrupt(const wf_source *source);

/* Reads all of a range that lies within `size`. For any number of threads at once. */
bool wf_source_read_at(const wf_source *source, void *to, size_t bytes, uint64_t offset,
                       wf_error *error);
/* Fails if the file has been cut or written to since it was opened. */
bool wf_source_check_unchanged(const wf_source *source, wf_error *error);

/* ---- Mapped windows -------------------------------------------------------------------------- */

/* A window on a file that survives the file being cut. Touching a page that is gone raises SIGBUS,
 * whose handler puts zeros in the window's place and marks it damaged. Threads that read a window
 * must therefore leave SIGBUS unblocked. */
typedef struct wf_mapping wf_mapping;

/* Maps `bytes` from any offset, and faults them in. NULL if that can't be done: read instead. */
wf_mapping *wf_mapping_open(const wf_source *source, uint64_t offset, size_t bytes);
const void *wf_mapping_data(const wf_mapping *window);
/* Whether anything read from it so far may have been zeros instead of the file. */
bool wf_mapping_is_damaged(const wf_mapping *window);
/* NULL is allowed. */
void wf_mapping_close(wf_mapping *window);

/* ---- The CRC-32 of zip members --------------------------------------------------------------- */

/* The CRC of the bytes that gave `crc`, followed by these. That of no bytes is 0. */
uint32_t wf_crc(uint32_t crc, const void *bytes, size_t size);
/* The CRC of two runs of bytes, end to end. */
uint32_t wf_crc_join(uint32_t first, uint32_t second, uint64_t second_size);
/* The CRC of a seekable source's bytes before position `end`. */
bool wf_crc_of_source(const wf_source *source, uint64_t end, uint32_t *crc, wf_error *error);
/* Fails unless the two are equal. */
bool wf_crc_check(uint32_t found, uint32_t promised, wf_error *error);

#endif
