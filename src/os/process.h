/* This process's settings, and running other programs. No shell is involved, so arguments arrive as
 * they are; a list of them ends with NULL. A failure leaves its cause in errno. */
#ifndef WF_OS_PROCESS_H
#define WF_OS_PROCESS_H

#include "os/files.h"

/* An environment variable that may name code to load or run. NULL if it is unset or empty, or if
 * the process has more privilege than the user who started it. */
const char *wf_trusted_setting(const char *name);

/* The number of the user whose rights the process has. */
unsigned wf_user_id(void);

/* Paths by which another process can read this program's file, and a file that this one has open,
 * even if they have been removed. */
wf_path wf_own_program_link(void);
wf_path wf_own_descriptor_link(wf_descriptor descriptor);

/* ---- Child processes ---- */

typedef int wf_process; /* 0 is none */

/* Looks for a program along PATH, unless `name` has a slash. */
bool wf_program_find(const char *name, wf_path *path);

/* Starts the program at `path`, with the default signal handling, and with these as its standard
 * input, output and error. An input of WF_NO_DESCRIPTOR is empty. If it is `detached`, a Ctrl-C at
 * the terminal doesn't reach it. */
bool wf_process_start(const char *path, const char *const *arguments,
                      const wf_descriptor streams[3], bool detached, wf_process *child);

/* A host that ignores SIGCHLD, or reaps every child, takes the exit code with it. The program has
 * ended all the same: judge it by what it made. */
enum { WF_EXIT_UNKNOWN = -1 };

typedef struct wf_exit {
    int code;           /* as a shell has it: after a signal, 128 plus its number */
    const char *signal; /* a description of the one that ended it, or NULL */
} wf_exit;

/* Waits for its end. Call it once for each child. */
wf_exit wf_process_wait(wf_process child);

void wf_process_kill(wf_process child);

#endif
