/* When and how a user's source is instrumented for the emulator to watch (emulator/checker/). */
#ifndef WF_RUNTIME_JIT_WATCHED_H
#define WF_RUNTIME_JIT_WATCHED_H

#include "core/buffer.h"

/* Goes at the start of a unit, so that its preprocessed text tells what the compiler can do. */
extern const char wf_watch_probe[];

/* Adds the flags that a unit needs: the checker's if `check`, those of lockstep if the user's part
 * of it has `volatile`, else none. Headers under `our_folder` are not the user's. */
wf_status wf_watch_add_flags(const char *preprocessed, const char *our_folder, bool check,
                             wf_strings *flags);

#endif
