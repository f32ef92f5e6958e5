/* One output's state as few bytes: a record of docs/state-format.md. */
#ifndef WF_STATE_RECORD_H
#define WF_STATE_RECORD_H

#include <stddef.h>

#include "state/decimal.h"

/* 46 bytes of counts and positions, 276 for the sum, 540 for the products and 22 for each extreme
 * come to 906, and writing may spill 7 more. */
enum { WF_MAX_RECORD_BYTES = 920 };

/* With a scale of -450, the sum has 1622 + 63 + 1074 + 1045 bits, the products twice that, and each
 * extreme up to 127 + 2090. With the other fields, that is below 2100 bytes. */
enum { WF_MAX_DECIMAL_RECORD_BYTES = 2112 };

/* After the first flaw, everything reads as zero. */
typedef struct wf_decoder {
    const uint8_t *next, *end;
    const char *flaw;
} wf_decoder;

/* Little-endian fields of up to 8 bytes. */
static inline void wf_store_field(uint8_t *bytes, uint64_t value, int size) {
    for (int i = 0; i < size; i++) bytes[i] = (uint8_t)(value >> 8 * i);
}

static inline uint64_t wf_fetch_field(const uint8_t *bytes, int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; i++) value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

uint64_t wf_decoder_field(wf_decoder *in, int size);

/* These touch only the positions and the parts of the aggregate that state->operations needs, whose
 * digits are unsettled. Writing overwrites the digits, and returns the record's size. */
size_t wf_record_write(wf_state *state, uint8_t bytes[WF_MAX_RECORD_BYTES]);
void wf_record_read(wf_decoder *in, wf_state *state);

/* The same for a gathered decimal, whose numbers are saved in units of 10^scale. Reading leaves the
 * state's digits alone, and takes only numbers that wf_decimal_flaw has room to check. */
size_t wf_decimal_record_write(const wf_decimal *decimal, const wf_state *outline, int scale,
                               uint8_t bytes[WF_MAX_DECIMAL_RECORD_BYTES]);
void wf_decimal_record_read(wf_decoder *in, int scale, wf_decimal *decimal, wf_state *state);

/* The record of no elements is this many zeros, and no record is shorter. */
size_t wf_empty_record_size(uint32_t operations);

#endif
