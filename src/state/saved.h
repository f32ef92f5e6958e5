/* States as bytes: records, and the saved format around them. docs/state-format.md defines both. */
#ifndef WF_STATE_SAVED_H
#define WF_STATE_SAVED_H

#include <string.h>

#include "state/shaped.h"

/* ---- Fields ---------------------------------------------------------------------------------- */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a field is the low bytes of a word");

/* Little-endian fields of up to 8 bytes. */
static inline void wf_store_field(uint8_t *bytes, uint64_t value, int size) {
    memcpy(bytes, &value, (size_t)size);
}

static inline uint64_t wf_fetch_field(const uint8_t *bytes, int size) {
    uint64_t value = 0;
    if (size == sizeof value)
        memcpy(&value, bytes, sizeof value);
    else
        for (int i = 0; i < size; i++) value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

/* Bytes that are being read. After the first error, everything reads as zero. */
typedef struct wf_decoder {
    const uint8_t *next, *end;
    const char *error;
} wf_decoder;

uint64_t wf_decoder_field(wf_decoder *in, int size);

/* ---- Records (record.c) ---------------------------------------------------------------------- */

/* A moment of arrays takes at most 276 bytes, or 540 with degree 2, and an extreme 22. With a scale
 * of -450, a moment has 63 bits and 1622 + 1074 + 1045 for each factor, and an extreme 127 + 2090;
 * a length, an exponent, a kind and an index add 16 bytes. The count and the positions take 19
 * bytes, each set of special counts 27, and writing may spill 15 more. */
#define WF_PLUS_DEGREE(moment, a, b) +(a) + (b) /* NOLINT(bugprone-macro-parentheses) */
enum {
    WF_ALL_DEGREES = 0 WF_MOMENT_TABLE(WF_PLUS_DEGREE),
    WF_RECORD_COUNTS_BYTES = 19 + 27 * WF_VARIABLE_SETS + 15,
    WF_MAX_RECORD_BYTES = WF_RECORD_COUNTS_BYTES + 276 * WF_ALL_DEGREES + 2 * 22,
    WF_MAX_DECIMAL_RECORD_BYTES = WF_RECORD_COUNTS_BYTES + 484 * WF_ALL_DEGREES + 2 * 294
};

/* The highest scale, up to 0, at which a state can be written: in units of 10^scale, none of its
 * numbers has a five in its denominator. */
int wf_record_scale(const wf_state *state);
/* Returns the record's size. `bytes` has the most that a record of the state's kind can take. */
size_t wf_record_write(const wf_state *state, int scale, uint8_t *bytes);
/* Reads into a state that has been started. Only a decimal one takes a scale, or numbers beyond a
 * superaccumulator's range. The result may still be impossible, or not canonical. */
void wf_record_read(wf_decoder *in, int scale, wf_state *state);

/* The record of no elements is this many zeros, and no record is shorter. */
size_t wf_empty_record_size(wf_state_header header);

/* ---- Saved states (saved.c) ------------------------------------------------------------------ */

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

/* Those of the two flags above that a header has. */
uint32_t wf_saved_flags(const wf_state_header *header);

/* As wf_accumulator_save. */
wf_status wf_state_save(const wf_state *state, void *bytes, uint64_t capacity, uint64_t *size);
wf_status wf_shaped_save(const wf_shaped *shaped, void *bytes, uint64_t capacity, uint64_t *size,
                         uint32_t threads);

/* The elements go to `shaped`, which the caller frees, if its rank is not 0; and else to `state`.
 * The other is left empty. */
wf_status wf_state_load(const void *bytes, uint64_t size, wf_state *state, wf_shaped *shaped);

#endif
