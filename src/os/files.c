#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

wf_path wf_path_join(const char *folder, const char *name) {
    wf_path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= (int)sizeof path.text)
        path.text[0] = 0;
    return path;
}

bool wf_descriptor_read(int descriptor, wf_buffer *contents) {
    char piece[8192];
    for (;;) {
        const ssize_t size = read(descriptor, piece, sizeof piece);
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) return false;
        wf_buffer_add(contents, piece, (size_t)size);
        if (size == 0 || contents->failed) return !contents->failed;
    }
}

bool wf_file_read(const char *path, wf_buffer *contents) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe's open would wait */
    if (file < 0) return false;
    struct stat facts;
    errno = EINVAL;
    const bool done =
        !fstat(file, &facts) && S_ISREG(facts.st_mode) && wf_descriptor_read(file, contents);
    close(file);
    return done;
}

static void make_folders_above(const char *path) {
    wf_path above;
    snprintf(above.text, sizeof above.text, "%s", path);
    for (char *slash = strchr(above.text, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(above.text, S_IRWXU); /* a failure that matters shows in what follows */
        *slash = '/';
    }
}

bool wf_folder_make(const char *path) {
    if (mkdir(path, S_IRWXU) == 0 || errno == EEXIST) return true;
    make_folders_above(path);
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

bool wf_descriptor_write(int descriptor, const void *contents, size_t size) {
    const char *bytes = contents;
    while (size) {
        const ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return false;
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

bool wf_file_write(const char *path, const void *bytes, size_t size) {
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW;
    int file = open(path, flags, S_IRUSR | S_IWUSR);
    if (file < 0 && errno == ENOENT) {
        make_folders_above(path);
        file = open(path, flags, S_IRUSR | S_IWUSR);
    }
    if (file < 0) return false;
    const bool written = wf_descriptor_write(file, bytes, size);
    return close(file) == 0 && written;
}

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    remove(path);
    return 0;
}

void wf_remove_tree(const char *path) {
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void wf_file_identify(const char *path, wf_sha256 *hash) {
    wf_path real;
    struct stat facts = {0};
    wf_sha256_add_text(hash, realpath(path, real.text) && !stat(path, &facts) ? real.text : path);
    const int64_t numbers[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
    wf_sha256_add(hash, numbers, sizeof numbers);
}
