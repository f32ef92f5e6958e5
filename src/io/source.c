#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/integers.h"
#include "io/detect.h"
#include "io/inflate.h"
#include "io/progress.h"

enum {
    STAT_BLOCK_BYTES = 512,
    PIPE_BYTES = 1 << 20, /* the most that Linux grants by default */
    SKIP_BYTES = 64 << 10,
};

static const char shrank[] = "the file shrank while it was being read";

/* Mapping a hole of a tmpfs file fills it with real memory, which reading it doesn't. */
static bool is_sparse_in_memory(int descriptor, const struct stat *status) {
    struct statfs system;
    return status->st_blocks * STAT_BLOCK_BYTES < status->st_size &&
           fstatfs(descriptor, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

static bool inspect(wf_source *source, wf_error *error) {
    struct stat status;
    if (fstat(source->descriptor, &status) != 0) return wf_refuse(error, "%m");
    if (S_ISDIR(status.st_mode)) return wf_refuse(error, "this is a directory, not a file");

    /* Standard input may start in mid-file, and files in /proc claim to be empty. */
    off_t start = S_ISREG(status.st_mode) ? lseek(source->descriptor, 0, SEEK_CUR) : -1;
    if (start >= 0 && start < status.st_size) {
        source->seekable = true;
        source->mappable = !is_sparse_in_memory(source->descriptor, &status);
        source->origin = source->position = (uint64_t)start;
        source->size = (uint64_t)status.st_size;
        source->modified = status.st_mtim;
        (void)posix_fadvise(source->descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
        wf_progress_expect(source->size - source->origin);
        return true;
    }
    if (S_ISFIFO(status.st_mode)) (void)fcntl(source->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    wf_progress_expect_pipe();
    source->interrupt = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return source->interrupt >= 0 || wf_refuse(error, "%m");
}

static bool wait_for_bytes(const wf_source *source, wf_error *error) {
    struct pollfd events[] = {{.fd = source->descriptor, .events = POLLIN},
                              {.fd = source->interrupt, .events = POLLIN}};
    while (poll(events, 2, -1) < 0)
        if (errno != EINTR) return wf_refuse(error, "cannot read: %m");
    return events[1].revents == 0 || wf_refuse(error, "reading was stopped");
}

static bool read_pipe(const wf_source *source, unsigned char *to, size_t bytes, size_t *got,
                      wf_error *error) {
    for (*got = 0; *got < bytes;) {
        if (!wait_for_bytes(source, error)) return false;
        ssize_t step = read(source->descriptor, to + *got, bytes - *got);
        if (step == 0) break;
        if (step < 0 && errno != EINTR && errno != EAGAIN)
            return wf_refuse(error, "cannot read: %m");
        if (step < 0) continue;
        *got += (size_t)step;
        wf_progress_add((uint64_t)step);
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
        source->failed = !wf_inflater_read(source->inflater, to, bytes, got, error);
    else
        source->failed = !read_pipe(source, to, bytes, got, error);
    source->ended = *got < bytes; /* a terminal would wait for more */
    return !source->failed;
}

bool wf_source_load_head(wf_source *source, wf_error *error) {
    return read_fresh(source, source->position, source->head, sizeof source->head,
                      &source->head_size, error);
}

bool wf_source_adopt_descriptor(wf_source *source, int descriptor, wf_error *error) {
    *source = (wf_source){.descriptor = descriptor, .interrupt = -1};
    if (!inspect(source, error) || !wf_source_load_head(source, error)) {
        wf_source_close(source);
        return false;
    }
    /* Whoever shares the descriptor can tell from its position that reading has begun. */
    if (source->seekable) (void)lseek(descriptor, (off_t)source->head_size, SEEK_CUR);
    return true;
}

bool wf_source_open_plain(wf_source *source, const char *path, wf_error *error) {
    const int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0) return wf_refuse(error, "cannot open: %m");
    return wf_source_adopt_descriptor(source, descriptor, error);
}

bool wf_source_open(wf_source *source, const char *path, wf_error *error) {
    return wf_source_open_plain(source, path, error) &&
           (wf_detect_format(source->head, source->head_size) != WF_FORMAT_GZIP ||
            wf_inflate_gzip(source, error));
}

wf_source wf_source_slice(wf_source *whole, uint64_t offset, uint64_t bytes) {
    return (wf_source){.descriptor = whole->descriptor,
                       .interrupt = -1,
                       .seekable = whole->seekable,
                       .mappable = whole->mappable,
                       .uncounted = whole->uncounted,
                       .origin = offset,
                       .position = offset,
                       .size = offset + bytes,
                       .whole = whole};
}

/* The source that owns the descriptors. */
static const wf_source *root_of(const wf_source *source) {
    while (source->whole || source->inflater)
        source = source->whole ? source->whole : wf_inflater_input(source->inflater);
    return source;
}

bool wf_source_is_packed_file(const wf_source *source) {
    return !source->seekable && root_of(source)->seekable;
}

void wf_source_close(wf_source *source) {
    if (source->inflater) {
        wf_inflater_close(source->inflater);
    } else if (source->whole) {
        /* An interruption ends with its slice, so that the next can be read. */
        eventfd_t count;
        if (root_of(source)->interrupt >= 0) (void)eventfd_read(root_of(source)->interrupt, &count);
    } else {
        (void)close(source->descriptor);
        if (source->interrupt >= 0) (void)close(source->interrupt);
    }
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
    unsigned char bytes[SKIP_BYTES];
    for (size_t got = 1; got > 0 && source->position < position;)
        if (!wf_source_read(source, bytes, wf_smaller(SKIP_BYTES, position - source->position),
                            &got, error))
            return false;
    return true;
}

void wf_source_interrupt(const wf_source *source) {
    source = root_of(source);
    if (source->interrupt >= 0) (void)eventfd_write(source->interrupt, 1);
}

bool wf_source_read_at(const wf_source *source, void *to, size_t bytes, uint64_t offset,
                       wf_error *error) {
    for (size_t got = 0; got < bytes;) {
        ssize_t step =
            pread(source->descriptor, (char *)to + got, bytes - got, (off_t)(offset + got));
        if (step == 0) return wf_refuse(error, shrank);
        if (step > 0)
            got += (size_t)step;
        else if (errno != EINTR)
            return wf_refuse(error, "cannot read: %m");
    }
    if (!source->uncounted) wf_progress_add(bytes);
    return true;
}

bool wf_source_check_unchanged(const wf_source *source, wf_error *error) {
    source = root_of(source);
    if (!source->seekable) return true;
    struct stat now;
    if (fstat(source->descriptor, &now) != 0) return wf_refuse(error, "cannot read: %m");
    if ((uint64_t)now.st_size < source->size) return wf_refuse(error, shrank);
    if ((uint64_t)now.st_size > source->size || now.st_mtim.tv_sec != source->modified.tv_sec ||
        now.st_mtim.tv_nsec != source->modified.tv_nsec)
        return wf_refuse(error, "the file changed while it was being read");
    return true;
}
