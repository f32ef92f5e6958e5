/* Exit statuses, and what goes to standard error: messages, and a bar of progress. */
#ifndef WF_CLI_MESSAGE_H
#define WF_CLI_MESSAGE_H

#include <stdio.h>

#include "query/query.h"

/* An exit status. Whoever returns a failure has printed its message. */
typedef enum outcome {
    DONE = WF_NO_ERROR,
    FAILED = WF_BAD_INPUT,
    WRONG_USAGE = WF_WRONG_USAGE
} outcome;

/* Writes one line to standard error, after "warpfold: ". The arguments may hold any bytes. */
void print_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the message and gives `status`. A macro, so that analysers see which value comes back. */
#define complain(status, ...) (print_message(__VA_ARGS__), (outcome)(status))

static inline outcome lack_of_memory(void) {
    return complain(FAILED, "out of memory");
}

/* Reports the library's failure, if it is one. */
static inline outcome check(wf_status status) {
    return status == WF_OK ? DONE : complain(FAILED, "%s", wf_last_error());
}

/* For a query's `on_reading`, on the main thread. While the files are read, it shows the query's
 * progress as a bar, if standard error is a terminal and they take more than a moment. From its
 * first call on, a signal that ends the program erases the bar first, and waits while a file is
 * being replaced. */
void show_progress(const wf_query *query, bool is_reading);

#endif
