/* A process that reads one upload with the code of `warpfold stats`. Being a process, it can be
 * limited and killed, and it takes its memory with it. It is this program, started again. */
#ifndef WF_WEB_WORKER_H
#define WF_WEB_WORKER_H

#include <sys/types.h>

#include "server.h"

/* Its words are: PROGRAM WORKER_WORD MAX_BYTES NAME stats - OPTION... It prints a JSON array of
 * series, and messages as the CLI does. */
#define WORKER_WORD "--upload-worker"
enum { TOO_LARGE = 3 /* one more outcome */ };

outcome run_worker(int argc, char **argv);

enum { WORKER_OUTPUTS = 2 };

/* Starts as {0}. */
typedef struct worker {
    pid_t process;                      /* 0 unless it has yet to be reaped */
    int input, outputs[WORKER_OUTPUTS]; /* -1 once closed */
    wf_buffer printed, messages;
    outcome result;
} worker;

/* These give false after refusing the request. A worker that has ended ignores what it is fed. */
bool start_worker(exchange *call, worker *child, const char *name, const wf_strings *options);
bool feed_worker(exchange *call, worker *child, const char *bytes, size_t size);
/* Ends its input, and waits for its result. */
bool finish_worker(exchange *call, worker *child);

/* Kills it, if need be. */
void free_worker(worker *child);

#endif
