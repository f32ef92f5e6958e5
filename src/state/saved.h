/* What the writer and the reader of saved states share. docs/state-format.md is the definition. */
#ifndef WF_STATE_SAVED_H
#define WF_STATE_SAVED_H

#include "state/records.h"

/* Like PNG's, it shows a transfer that drops the high bit or changes line ends. */
#define WF_SAVED_MAGIC "\x89WFS\r\n\x1a\n"

enum {
    WF_SAVED_VERSION = 1,
    WF_SAVED_MAGIC_BYTES = 8,
    WF_SAVED_SIZE_OFFSET = 12,
    WF_SAVED_FRAME_BYTES = 20, /* the magic, the version and the size: the same in any version */
    WF_SAVED_CHECKSUM_BYTES = 4,
    WF_SAVED_HEADER_BYTES = 30, /* before the extents */
    WF_MAX_HEADER_BYTES = WF_SAVED_HEADER_BYTES + 8 * WF_MAX_RANK
};

enum { WF_SAVED_FLOATING = 1, WF_SAVED_PLACED = 2 };

/* CRC-32 as zlib and PNG have it. */
uint32_t wf_crc32(const uint8_t *bytes, size_t size);

/* Returns the header's size. `total` is that of the whole saved state. */
size_t wf_saved_header(const wf_state *state, const wf_shape *shape, int scale, uint64_t total,
                       uint8_t bytes[WF_MAX_HEADER_BYTES]);

/* As the public functions. With a rank of 0 the state is everything; with more, it is what the
 * records have in common. The caller frees the records that were loaded, and the decimal
 * part, which is NULL unless the aggregate can't hold the state. */
wf_status wf_state_save(const wf_state *state, const wf_records *records, void *bytes,
                        uint64_t capacity, uint64_t *size);
wf_status wf_state_load(wf_state *state, wf_records *records, wf_packed_decimal **decimal,
                        const void *bytes, uint64_t size);
/* Saves a gathered decimal. */
wf_status wf_decimal_save(wf_decimal *decimal, const wf_state *outline, void *bytes,
                          uint64_t capacity, uint64_t *size);

#endif
