/* Text from a file, as valid UTF-8. */
#ifndef WF_IO_CSV_ENCODING_H
#define WF_IO_CSV_ENCODING_H

#include "io/utf8.h"

#define WF_REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */

/* Copies the characters that fit, and a final NUL. Bytes that aren't UTF-8 are read as
 * Windows-1252. */
void wf_copy_as_utf8(char *to, size_t capacity, const char *text, size_t size);

#endif
