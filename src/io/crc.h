/* The CRC-32 of zip members. That of no bytes is 0. */
#ifndef WF_IO_CRC_H
#define WF_IO_CRC_H

#include "io/source.h"

/* Of the bytes that gave `crc`, followed by these. */
uint32_t wf_crc(uint32_t crc, const void *bytes, size_t size);
uint32_t wf_crc_join(uint32_t first, uint32_t second, uint64_t second_size);
/* Of a seekable source's bytes before position `end`. */
bool wf_crc_of_source(const wf_source *source, uint64_t end, uint32_t *crc, wf_error *error);
bool wf_crc_check(uint32_t found, uint32_t promised, wf_error *error);

#endif
