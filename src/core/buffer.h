/* Bytes and lists of strings that grow. Both start as {0}. Running out of memory sets `failed` and
 * makes later additions do nothing, so one check after the last is enough. */
#ifndef WF_CORE_BUFFER_H
#define WF_CORE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#include "os/files.h"
#include "warpfold.h"

typedef struct wf_buffer {
    char *bytes; /* once there are any, a zero follows them */
    size_t size, capacity;
    bool failed;
} wf_buffer;

void wf_buffer_add(wf_buffer *buffer, const void *bytes, size_t size);
void wf_buffer_print(wf_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds `size` bytes for the caller to fill, and gives their address, or NULL. */
char *wf_buffer_extend(wf_buffer *buffer, size_t size);
/* These add all that is left to read: of a regular file, and of any descriptor. False leaves the
 * cause in errno. */
bool wf_buffer_read_file(wf_buffer *buffer, const char *path);
bool wf_buffer_read_all(wf_buffer *buffer, wf_descriptor descriptor);
/* Keeps only the first `size` bytes. */
void wf_buffer_cut(wf_buffer *buffer, size_t size);
/* Its bytes as a string, which is never NULL. */
const char *wf_buffer_text(const wf_buffer *buffer);
/* WF_ERROR_MEMORY if it has failed. */
wf_status wf_buffer_status(const wf_buffer *buffer);
/* Frees its bytes, and leaves it empty and usable. */
void wf_buffer_free(wf_buffer *buffer);

typedef struct wf_strings {
    const char **items; /* once there are any, a NULL follows them */
    size_t count;
    bool failed;
} wf_strings;

void wf_strings_add(wf_strings *strings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds each of `items`, which is NULL or ends with one, after `prefix`. */
void wf_strings_add_all(wf_strings *strings, const char *prefix, const char *const *items);
/* How many of them equal `text`. */
size_t wf_strings_count(const wf_strings *strings, const char *text);
wf_status wf_strings_status(const wf_strings *strings);
void wf_strings_free(wf_strings *strings);

#endif
