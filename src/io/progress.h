/* How much of its input the process has read. Sources and mapped windows keep the count, in bytes
 * as they are stored, so compressed ones for gzip. Every function is for any thread. */
#ifndef WF_IO_PROGRESS_H
#define WF_IO_PROGRESS_H

#include <stdint.h>

typedef struct wf_progress {
    uint64_t consumed; /* no more than `expected`, if that is known */
    uint64_t expected; /* of all the files opened so far; 0 if one of them is a pipe */
} wf_progress;

wf_progress wf_progress_now(void);

/* Counts bytes as consumed, such as those of a part that is passed over. */
void wf_progress_add(uint64_t bytes);
/* Takes back bytes that were counted but will be read again. */
void wf_progress_take_back(uint64_t bytes);
void wf_progress_expect(uint64_t bytes);
void wf_progress_expect_pipe(void);

#endif
