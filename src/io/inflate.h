/* Turns a source of compressed bytes into one of the bytes that they stand for. That behaves as a
 * pipe, and its end comes only once its checksums have been found right. */
#ifndef WF_IO_INFLATE_H
#define WF_IO_INFLATE_H

#include "io/source.h"

/* Both take an unread source, and close it on failure. */
bool wf_inflate_gzip(wf_source *source, wf_error *error);
bool wf_inflate_zip_member(wf_source *source, uint64_t size, uint32_t crc, wf_error *error);

/* For wf_source's own functions. */
typedef struct wf_inflater wf_inflater;
bool wf_inflater_read(wf_inflater *inflater, void *to, size_t bytes, size_t *got, wf_error *error);
const wf_source *wf_inflater_input(const wf_inflater *inflater);
void wf_inflater_close(wf_inflater *inflater);

#endif
