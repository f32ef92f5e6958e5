/* The web server's parts (docs/web.md). http.c leads each request to a route and sends its answer.
 * Each connection has a thread of its own, so a route may block. */
#ifndef WF_WEB_SERVER_H
#define WF_WEB_SERVER_H

#include <microhttpd.h>
#include <stdatomic.h>

#include "io/json.h"
#include "options.h"
#include "os/files.h"

/* RFC 9110's names, which libmicrohttpd has from version 0.9.74. */
#ifndef MHD_HTTP_CONTENT_TOO_LARGE
#define MHD_HTTP_CONTENT_TOO_LARGE 413
#endif
#ifndef MHD_HTTP_UNPROCESSABLE_CONTENT
#define MHD_HTTP_UNPROCESSABLE_CONTENT 422
#endif

/* Rung 5 has a partial sum of 16 bytes for each thread, so this keeps those within 64 MiB. */
enum { MAX_SERVED_BLOCKS = 4096 };

typedef struct server {
    settings chosen;
    bool is_local; /* it listens on loopback */
} server;

/* One request and its answer. */
typedef struct exchange {
    const server *host;
    struct MHD_Connection *connection;
    wf_descriptor socket;
    const char *path;
    const struct route *route;
    void *work; /* the route's own state, or NULL */
    double started;
    uint64_t received; /* bytes of the body */

    unsigned status; /* 0 until there is an answer */
    const char *type;
    const char *extra_name; /* of one more header, or NULL */
    char extra_value[24];
    wf_buffer body;
    MHD_ContentReaderCallback stream; /* in place of the body; it is given the exchange */
} exchange;

/* A route's steps run in order until one of them answers. Only `finish` is required. */
typedef struct route {
    const char *method, *path; /* a path that ends in '*' is a prefix */
    void (*begin)(exchange *call);
    void (*take)(exchange *call, const char *bytes, size_t size); /* NULL if there is no body */
    void (*finish)(exchange *call);
    void (*release)(exchange *call); /* last, however the exchange ended */
} route;

/* The value of a request's header, or NULL if it has none. */
const char *header_of(const exchange *call, const char *name);
/* The body's length, if the request states one; else 0. */
uint64_t stated_length(const exchange *call);

/* Whether the request has taken longer than --max-seconds. */
bool is_overdue(const exchange *call);
/* Restarts the count of --idle-seconds, after the server has kept the client waiting. */
void restart_idle_clock(const exchange *call);

/* Adds one header to the answer, in place of any earlier one. */
void set_extra_header(exchange *call, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Starts the answer afresh, and returns a writer for its body. */
wf_json begin_answer(exchange *call, unsigned status);
/* Answers with {"error": message}, and returns false. */
bool refuse(exchange *call, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- Jobs: the uploads and ladders under way ------------------------------------------------- */

typedef enum job_kind { UPLOAD_JOB, LADDER_JOB } job_kind;

typedef struct job {
    struct job *next;
    job_kind kind;
    char id[33]; /* random, so that only its own client can cancel it */
    atomic_bool is_cancelled;
} job;

/* Counts the job as running, or refuses the request if too many of its kind are. */
bool enter_job(exchange *call, job *new_job, job_kind kind);
/* Does nothing if the job isn't running. */
void leave_job(job *ended);

/* ---- The routes ------------------------------------------------------------------------------ */

extern const route devices_route, limits_route, rungs_route, ladder_route, cancel_route,
    stats_route, chart_route, page_route;

/* Whether the path is that of one of the page's files. */
bool is_page_file(const char *path);
/* Says so on standard error if chart.js can't be read. */
void warn_if_chart_is_missing(void);

/* libmicrohttpd's two callbacks. `host` is the server, and *state the exchange. */
enum MHD_Result advance_request(void *host, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *bytes,
                                size_t *size, void **state);
void end_request(void *host, struct MHD_Connection *connection, void **state,
                 enum MHD_RequestTerminationCode cause);

#endif
