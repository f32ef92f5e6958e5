/* The reader of a file that is neither an archive nor a table. */
#ifndef WF_TESTS_FORMATS_OPENING_H
#define WF_TESTS_FORMATS_OPENING_H

#include "io/input.h"
#include "io/reader.h"

/* "-" is standard input. NULL on failure. */
static inline wf_reader *open_array(const char *path, const wf_reader_options *options,
                                    wf_error *error) {
    wf_source source;
    wf_input_kind kind;
    if (!wf_input_open(&source, path, path, options->stated_type, &kind, error)) return NULL;
    return wf_reader_adopt(&source, options, error);
}

#endif
