/* Opens a path once, since it may be a pipe, and tells which reader it is for. */
#ifndef WF_IO_INPUT_H
#define WF_IO_INPUT_H

#include "io/source.h"
#include "warpfold.h"

typedef enum wf_input_kind {
    WF_INPUT_ARRAY,   /* .npy, or raw elements: for wf_reader_adopt */
    WF_INPUT_ARCHIVE, /* .npz or .safetensors: for wf_archive_adopt */
    WF_INPUT_OTHER,   /* text, perhaps, or empty; wf_reader_adopt refuses it, and says why */
} wf_input_kind;

/* "-" is standard input. Gzip is inflated, and a format that is known but can't be read is refused.
 * `stated_type` is the type that the user gave, or 0. Raw elements can start with any bytes, so
 * with a type, a file is taken for gzip or an archive only if `name` ends accordingly too.
 * After a failure there is nothing to close. */
bool wf_input_open(wf_source *source, const char *path, const char *name, wf_type stated_type,
                   wf_input_kind *kind, wf_error *error);

/* For an unread array with a stated type: fails if it is plainly a file of some other format. */
bool wf_check_raw(const wf_source *source, wf_type type, wf_error *error);

/* Says what an unread source is, if not an .npy file, and what to do about it. Gives false. */
bool wf_refuse_format(const wf_source *source, wf_error *error);

#endif
