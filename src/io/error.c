#include "io/error.h"

#include <stdarg.h>
#include <stdio.h>

void wf_format_explain(wf_format_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}
