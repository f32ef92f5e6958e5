/* Writes a file so that it always holds either its old contents or all of the new. */
#ifndef WF_IO_REPLACE_H
#define WF_IO_REPLACE_H

#include <stddef.h>
#include <sys/uio.h>

#include "io/detect.h"
#include "io/error.h"

/* Writes the pieces end to end. Follows symbolic links, and keeps an existing file's permissions. A
 * failure changes nothing. */
bool wf_replace(const char *path, const struct iovec *pieces, size_t count, wf_error *error);

/* Finds, before the work that makes the contents, what would surely make wf_replace fail. Also
 * fails if a file is there that is neither empty nor of the format that `what` is: its name was
 * probably given by mistake. */
bool wf_check_overwrite(const char *path, wf_file_format format, const char *what, wf_error *error);

#endif
