/* A worker is a process that runs the query on one upload. Being a process, it can be limited and
 * killed, and it takes its memory with it. It is this program, started again with WORKER_WORD.
 *
 * Its standard input is a worker_request, the request's texts, and then the file. Its standard
 * output is records: each is a byte that is a worker_record, and a text that ends with a NUL. Its
 * exit status is a wf_error_status, or TOO_LARGE. */
#ifndef WF_WEB_WORKER_H
#define WF_WEB_WORKER_H

#include "os/process.h"
#include "server.h"

#define WORKER_WORD "--upload-worker"
enum { TOO_LARGE = WF_WRONG_USAGE + 1 };

typedef struct worker_request {
    uint64_t max_bytes; /* of the file, once it is unpacked */
    /* Of the texts that follow, which each end with a NUL. The first is the file's name. Each of
     * the others is an option's value, after a byte that is its option_id. */
    uint64_t text_bytes;
} worker_request;

typedef enum worker_record {
    RECORD_NOTE = 1, /* any number of these */
    RECORD_TITLES,   /* only for a table: a JSON array of the names of all its columns */
    RECORD_ERROR,    /* after a failure; else one of each of the rest */
    RECORD_COLUMNS,  /* a JSON array of the columns' stats */
    RECORD_LEFT_OUT, /* a JSON array of the columns that have a problem */
    RECORD_BY,       /* a JSON array of the titles of the keys, which is empty without --by */
    RECORD_GROUPS,   /* a JSON array of each group's keys */
    RECORD_CSV       /* the results and the problems, as a table */
} worker_record;

/* The worker's `main`. */
int run_worker(void);

/* ---- The server's side ----------------------------------------------------------------------- */

/* Starts as {0}. */
typedef struct worker {
    wf_process process;          /* 0 unless it has yet to be waited for */
    wf_descriptor input, output; /* WF_NO_DESCRIPTOR once closed */
    wf_buffer records;
    int status; /* once it has ended */
} worker;

/* These give false after refusing the request. A worker that has ended ignores what it is fed.
 * `options` are the request's texts after the name. */
bool start_worker(exchange *call, worker *child, const char *name, const wf_buffer *options);
bool feed_worker(exchange *call, worker *child, const char *bytes, size_t size);
/* Ends its input, and waits for its records. */
bool finish_worker(exchange *call, worker *child);

/* The text of the first record of that kind after `earlier`, which may be NULL. NULL if there is
 * none. */
const char *next_record(const worker *child, worker_record kind, const char *earlier);

/* Kills it, if need be. */
void free_worker(worker *child);

#endif
