/* Lets a pipe be read in any order. */
#ifndef WF_IO_SPOOL_H
#define WF_IO_SPOOL_H

#include "io/source.h"

/* Copies the rest of the source to a nameless temporary file, and puts that in its place. The
 * source stays open after a failure. */
bool wf_spool(wf_source *source, wf_error *error);

#endif
