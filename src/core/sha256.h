/* SHA-256, as FIPS 180-4 defines it. */
#ifndef WF_CORE_SHA256_H
#define WF_CORE_SHA256_H

#include <stddef.h>
#include <stdint.h>

typedef struct wf_digest {
    uint8_t bytes[32];
} wf_digest;

typedef struct wf_sha256 {
    uint32_t state[8];
    uint64_t size;
    uint8_t block[64];
} wf_sha256;

wf_sha256 wf_sha256_start(void);
void wf_sha256_add(wf_sha256 *hash, const void *bytes, size_t size);
/* These mark where a text or a list ends, so that "ab", "c" differs from "a", "bc". A list ends
 * with NULL. NULL itself counts as an empty text or list. */
void wf_sha256_add_text(wf_sha256 *hash, const char *text);
void wf_sha256_add_list(wf_sha256 *hash, const char *const *texts);
wf_digest wf_sha256_finish(wf_sha256 hash);

#endif
