/* Compiled code, kept between runs in wf_cache_folder. Without one, nothing is kept. */
#ifndef WF_CORE_CACHE_H
#define WF_CORE_CACHE_H

#include "os/files.h"

/* Past this size, the entries that were used longest ago are removed. */
enum { WF_CACHE_BYTES = 256 << 20 };

/* The start of every key: it identifies this build of the library. */
wf_sha256 wf_cache_key(void);

/* Fills an empty buffer. False if the entry is absent or damaged. */
bool wf_cache_read(const wf_digest *key, wf_buffer *contents);
/* Other processes see the whole entry or none of it. A failure only loses the entry. */
void wf_cache_write(const wf_digest *key, const wf_buffer *contents);

#endif
