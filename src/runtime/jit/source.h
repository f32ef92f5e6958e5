/* What both compilers need to know of a user's source text. */
#ifndef WF_RUNTIME_JIT_SOURCE_H
#define WF_RUNTIME_JIT_SOURCE_H

#include "os/files.h"

/* Adds `text` as a C string literal. */
void wf_source_quote(wf_buffer *to, const char *text);

/* Adds `source`, less any byte-order mark, so that messages give its own lines under `name`. */
void wf_source_add(wf_buffer *to, const char *name, const char *source);

/* Adds a #define for each "NAME" or "NAME=VALUE" of a list, or NULL. Unlike -D, these can follow a
 * prelude, which a macro named T would break. */
void wf_source_define(wf_buffer *to, const char *const *defines);

/* Adds a table of files, or NULL, to a cache key. */
void wf_source_hash_files(wf_sha256 *key, const wf_file *files);

/* Fills an empty buffer from the disk cache, or else by `compile`. The key is `hash` and every file
 * that `source` could include from `folders` (NULL, or a list that ends with it), directly or not.
 * If those can't be told, as when a macro names one, the cache is left out. */
wf_status wf_source_build(wf_sha256 hash, const char *source, const char *const *folders,
                          wf_status (*compile)(void *context, wf_buffer *product), void *context,
                          wf_buffer *product);

#endif
