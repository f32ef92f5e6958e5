/* The reader of a file that is neither an archive nor a table. */
#ifndef WF_TESTS_IO_OPENING_H
#define WF_TESTS_IO_OPENING_H

#include "io/format.h"

/* "-" is standard input. `stated_type` may be 0. NULL on failure. */
static inline wf_reader *open_array(const char *path, wf_type stated_type,
                                    const wf_reader_options *options, wf_error *error) {
    const wf_open_options opening = {.stated_type = stated_type, .is_raw = true};
    wf_data_file file;
    wf_reader *reader = wf_data_file_open(&file, path, path, &opening, error)
                            ? wf_data_file_read_array(&file, 0, options, error)
                            : NULL;
    wf_data_file_close(&file);
    return reader;
}

#endif
