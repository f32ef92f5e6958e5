/* Reads a rectangular part of a file. */
#ifndef WF_IO_GATHER_H
#define WF_IO_GATHER_H

#include "io/box.h"
#include "io/reader.h"

/* Puts the box's elements in `to`, without gaps and in the file's layout, under the rules of
 * wf_reader_read: a pipe's box must be the run of elements that comes next. */
bool wf_gather_box(wf_reader *reader, const wf_box *box, void *to, wf_error *error);

#endif
