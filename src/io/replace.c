#include "io/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/source.h"
#include "os/files.h"

enum { MAX_LINKS = 40 /* Linux's own limit */, MAX_ATTEMPTS = 1000 };

typedef struct target {
    wf_path file, folder;
    bool exists;
    struct stat status;
} target;

static wf_path folder_of(const wf_path *file) {
    wf_path folder = *file;
    char *slash = strrchr(folder.text, '/');
    if (!slash) return (wf_path){"."};
    slash[1] = 0;
    return folder;
}

/* realpath won't do: a link may name a file that is yet to be made. */
static bool follow_links(const char *path, target *found) {
    errno = ENAMETOOLONG;
    if (snprintf(found->file.text, PATH_MAX, "%s", path) >= PATH_MAX) return false;
    for (int i = 0; i < MAX_LINKS; i++) {
        found->folder = folder_of(&found->file);
        wf_path link = {""};
        if (readlink(found->file.text, link.text, PATH_MAX - 1) < 0)
            return found->file.text[0] && (errno == EINVAL || errno == ENOENT);
        found->file = link.text[0] == '/' ? link : wf_path_join(found->folder.text, link.text);
    }
    errno = ELOOP;
    return false;
}

static bool find_target(const char *path, target *found, wf_error *error) {
    found->exists = stat(path, &found->status) == 0;
    if (found->exists && !S_ISREG(found->status.st_mode))
        return wf_refuse(error, "cannot write: this is not a regular file");
    if (!follow_links(path, found) || (found->exists && eaccess(found->file.text, W_OK) != 0))
        return wf_refuse(error, "cannot write: %m");
    return eaccess(found->folder.text, W_OK | X_OK) == 0 ||
           wf_refuse(error, "cannot write in its folder: %m");
}

static bool check_replaceable(const char *path, wf_error *error) {
    target found;
    return find_target(path, &found, error);
}

/* Unlike mkstemp, this lets the umask decide a new file's permissions. */
static int create_beside(const target *found, wf_path *temporary) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        char name[48];
        snprintf(name, sizeof name, ".warpfold-%d-%d.tmp", (int)getpid(), attempt);
        *temporary = wf_path_join(found->folder.text, name);
        const int file = open(temporary->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              found->exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
        if (file >= 0 || errno != EEXIST) return file;
    }
    return -1;
}

/* Only root can give a file away. If the group can't be kept either, the new group gets no more
 * than everyone had. */
static bool inherit_permissions(int file, const struct stat *old) {
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (fchown(file, old->st_uid, old->st_gid) != 0 && fchown(file, (uid_t)-1, old->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    return fchmod(file, mode) == 0;
}

static bool write_pieces(int file, const struct iovec *pieces, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!wf_descriptor_write(file, pieces[i].iov_base, pieces[i].iov_len)) return false;
    return true;
}

static bool write_and_rename(const target *found, const struct iovec *pieces, size_t count,
                             wf_error *error) {
    wf_path temporary;
    const int file = create_beside(found, &temporary);
    if (file < 0) return wf_refuse(error, "cannot write in its folder: %m");
    bool done = ((!found->exists || inherit_permissions(file, &found->status)) &&
                 write_pieces(file, pieces, count) && fsync(file) == 0) ||
                wf_refuse(error, "cannot write: %m");
    if (close(file) != 0 && done) done = wf_refuse(error, "cannot write: %m");
    if (done && rename(temporary.text, found->file.text) != 0)
        done = wf_refuse(error, "cannot replace: %m");
    if (!done) (void)unlink(temporary.text);
    return done;
}

/* The file has been replaced by now, so a folder that can't be synchronised is no failure. */
static void synchronise_folder(const target *found) {
    const int folder = open(found->folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    (void)fsync(folder);
    (void)close(folder);
}

bool wf_replace(const char *path, const struct iovec *pieces, size_t count, wf_error *error) {
    target found;
    if (!find_target(path, &found, error)) return false;
    /* Ctrl-C waits until the temporary file is gone. */
    sigset_t all, earlier;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_BLOCK, &all, &earlier);
    const bool done = write_and_rename(&found, pieces, count, error);
    (void)pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (done) synchronise_folder(&found);
    return done;
}

bool wf_check_overwrite(const char *path, wf_file_format format, const char *what,
                        wf_error *error) {
    if (!check_replaceable(path, error)) return false;
    wf_source source;
    if (access(path, F_OK) != 0) return true;
    if (!wf_source_open_plain(&source, path, error)) return false;
    const wf_file_identity *identity = wf_identify(source.head, source.head_size);
    wf_source_close(&source);
    return identity->format == format || identity->format == WF_FORMAT_EMPTY ||
           wf_refuse(error,
                     "this is %s, which %s must not overwrite; remove it first, or give "
                     "another name",
                     identity->name ? identity->name : "some other file, perhaps of raw elements",
                     what);
}
