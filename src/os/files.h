/* Whole files and folders. A function that gives false leaves the cause in errno. */
#ifndef WF_OS_FILES_H
#define WF_OS_FILES_H

#include <limits.h>

#include "core/buffer.h"
#include "core/sha256.h"

/* A text file in memory. A table of them ends with a row of NULLs. */
typedef struct wf_file {
    const char *name, *text;
} wf_file;

typedef struct wf_path {
    char text[PATH_MAX];
} wf_path;

/* `folder`/`name`. One that is too long comes back empty, which names no file. */
wf_path wf_path_join(const char *folder, const char *name);

/* Both add to `contents`. The first takes only a regular file. */
bool wf_file_read(const char *path, wf_buffer *contents);
bool wf_descriptor_read(int descriptor, wf_buffer *contents);

bool wf_descriptor_write(int descriptor, const void *contents, size_t size);
/* Makes or replaces the file, and makes any missing folder above it, for this user alone. */
bool wf_file_write(const char *path, const void *bytes, size_t size);
bool wf_folder_make(const char *path);
/* Removes a file, or a folder with all that it holds. It follows no link. */
void wf_remove_tree(const char *path);

/* Adds to `hash` what changes when the file is replaced: its real path, size and time. */
void wf_file_identify(const char *path, wf_sha256 *hash);

#endif
