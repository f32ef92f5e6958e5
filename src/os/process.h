/* Running another program. No shell is involved, so arguments arrive as they are. */
#ifndef WF_OS_PROCESS_H
#define WF_OS_PROCESS_H

#include "os/files.h"

/* Looks along PATH, unless `name` has a slash. */
bool wf_program_find(const char *name, wf_path *path);

/* A host that ignores SIGCHLD, or reaps every child, takes the exit code with it. The program has
 * ended all the same: judge it by what it made. */
enum { WF_EXIT_UNKNOWN = -1 };

/* Runs the program at arguments[0] with no input and waits for it. `arguments` ends with NULL. Its
 * output and errors are added to `output`. A signal gives the exit code 128 plus its number. */
wf_status wf_program_run(const char *const *arguments, wf_buffer *output, int *exit_code);

#endif
