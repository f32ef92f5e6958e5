/* Reads text as a table, and tells what came of it in a line that a test can compare. */
#ifndef WF_TESTS_FORMATS_TEXT_OUTCOME_H
#define WF_TESTS_FORMATS_TEXT_OUTCOME_H

#include "io/csv/csv.h"

/* A source that holds these bytes. */
void open_bytes(wf_source *source, const void *bytes, size_t size);

/* For each column "NAME=SUM", with "-N" for N missing cells and "@I" for the argmax if asked for,
 * or "NAME?LINE" if it is of no use; or else "!" and the error. Valid until the next call. */
const char *outcome_of(wf_source *source, const wf_csv_options *options, bool with_argmax);

typedef struct example {
    const char *text;
    const char *outcome; /* after "!", a part of the message is enough */
    wf_csv_options options;
} example;

/* Checks each in one chunk on one thread, and in tiny chunks on several. */
void check_bytes(const void *bytes, size_t size, wf_csv_options options, const char *outcome);
void check_examples(const example *examples, size_t count);

#define CHECK_EXAMPLES(examples) check_examples(examples, sizeof(examples) / sizeof *(examples))

#endif
