/* NumPy's .npy files: their headers, in versions 1 to 3, and writing them. */
#ifndef WF_IO_NPY_H
#define WF_IO_NPY_H

#include "io/array.h"
#include "io/source.h"

/* Parses the header's dictionary, which need not end in a NUL. `stated_type` is the type that the
 * user gave, or 0: it lets two opaque bytes be bf16, which is how NumPy saves that type. */
bool wf_npy_parse(const char *text, size_t length, wf_type stated_type, wf_array_info *info,
                  wf_error *error);

/* Reads a header from its magic on, leaving `source` at the first element. */
bool wf_npy_read_header(wf_source *source, wf_type stated_type, wf_array_info *info,
                        wf_error *error);

/* Replaces the file atomically with row-major elements in the host's byte order. The type is not
 * bf16, which NumPy lacks. */
bool wf_npy_write(const char *path, const wf_array_info *info, const void *data, wf_error *error);

#endif
