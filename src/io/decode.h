/* Turns elements as a file stores them into elements as the library takes them. */
#ifndef WF_IO_DECODE_H
#define WF_IO_DECODE_H

#include <stddef.h>

#include "io/array.h"

bool wf_needs_decoding(const wf_array_info *info);
/* Works in place, on element-aligned data. */
void wf_decode(const wf_array_info *info, void *data, size_t count);

#endif
