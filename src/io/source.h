/* Bytes from a file, a pipe or standard input, from a part of one, or out of compressed ones. */
#ifndef WF_IO_SOURCE_H
#define WF_IO_SOURCE_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "io/error.h"

enum { WF_SOURCE_HEAD_BYTES = 512 };

/* It may be moved by assignment, unless it has open slices. */
typedef struct wf_source {
    int descriptor;
    int interrupt; /* an eventfd that ends a wait for a pipe */
    bool seekable; /* a regular file of known size; otherwise bytes come in order only */
    bool mappable;
    bool uncounted;    /* what is read isn't progress */
    uint64_t origin;   /* in the file, of the first byte */
    uint64_t position; /* in the file, of the next byte that wf_source_read gives */
    uint64_t size;     /* in the file, of the end, if seekable or a slice */
    struct timespec modified;
    struct wf_source *whole;      /* what this is a slice of */
    struct wf_inflater *inflater; /* where the bytes come from, if not from the descriptor */
    bool has_crc; /* of a seekable slice's bytes, for whoever reads them all to check */
    uint32_t crc;
    bool ended, failed, busy;
    /* The first bytes, for telling the format. wf_source_read starts with them. */
    unsigned char head[WF_SOURCE_HEAD_BYTES];
    size_t head_size, head_used;
} wf_source;

/* "-" is standard input. After a failure of any of these there is nothing to close. The first
 * inflates gzip, which then behaves as a pipe; the others give the bytes as they are. */
bool wf_source_open(wf_source *source, const char *path, wf_error *error);
bool wf_source_open_plain(wf_source *source, const char *path, wf_error *error);
bool wf_source_adopt_descriptor(wf_source *source, int descriptor, wf_error *error);
void wf_source_close(wf_source *source);

/* A part of `whole`, which must outlive it, with an empty head. Slices of a pipe fail unless they
 * are read one after another, in the pipe's order. */
wf_source wf_source_slice(wf_source *whole, uint64_t offset, uint64_t bytes);
/* Fills the empty head of an unread source. */
bool wf_source_load_head(wf_source *source, wf_error *error);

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

#endif
