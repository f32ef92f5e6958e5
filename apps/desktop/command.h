/* The command line of warpfold-desktop, and of warpfold-smoke, which is the same with no window. */
#ifndef WF_DESKTOP_COMMAND_H
#define WF_DESKTOP_COMMAND_H

#include <stdlib.h>

#include "warpfold.h"

/* Shows the window until it is closed, and returns the exit status. 0 particles is each device's
 * default. */
typedef int window_runner(wf_device *device, uint32_t particles);
/* In window.c, the only file that uses GTK. */
window_runner run_window;

/* Does what the arguments ask, and returns the exit status. `show` is NULL in the program that has
 * no window. */
int run_command(int count, char **arguments, window_runner *show);

extern const char *program_name;

/* Prints a line that starts with the program's name, and returns `status`. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
