/* Why a file can't be read. */
#ifndef WF_IO_ERROR_H
#define WF_IO_ERROR_H

#include <stdbool.h>

/* The text is the cause alone, without the file's name. It may quote the file's own bytes, so
 * escape it before showing it. */
typedef struct wf_format_error {
    char text[512];
} wf_format_error;

void wf_format_explain(wf_format_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sets the text and gives false. A macro, so that analysers see which value comes back. */
#define wf_refuse(error, ...) (wf_format_explain(error, __VA_ARGS__), false)

#endif
