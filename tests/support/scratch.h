/* A folder for one test program's files, which keeps it away from the user's cache. */
#ifndef WF_TESTS_SUPPORT_SCRATCH_H
#define WF_TESTS_SUPPORT_SCRATCH_H

#include "core/buffer.h"

/* Makes the folder, until the program ends, and points WARPFOLD_CACHE and TMPDIR into it. */
void use_scratch_folder(void);
wf_path scratch_path(const char *name);
wf_path write_scratch_file(const char *name, const char *text);

/* How many files and folders the folder at `path` holds. `last`, unless NULL, gets one's path. */
int count_files(const char *path, wf_path *last);

/* Skips the test unless source can be compiled for the device with this id. */
void need_compiler(const char *id);

#endif
