#include "io/crc.h"

#include <libdeflate.h>
#include <zlib.h>

#include "core/integers.h"

enum { STEP_BYTES = 64 << 10 };

/* libdeflate multiplies without carries, and so keeps up with memory, which zlib doesn't. */
uint32_t wf_crc(uint32_t crc, const void *bytes, size_t size) {
    return size ? libdeflate_crc32(crc, bytes, size) : crc;
}

uint32_t wf_crc_join(uint32_t first, uint32_t second, uint64_t second_size) {
    return (uint32_t)crc32_combine(first, second, (z_off_t)second_size);
}

bool wf_crc_of_source(const wf_source *source, uint64_t end, uint32_t *crc, wf_error *error) {
    wf_source again = *source;
    again.uncounted = true;
    unsigned char bytes[STEP_BYTES];
    *crc = 0;
    for (uint64_t at = source->origin; at < end; at += STEP_BYTES) {
        const size_t size = wf_smaller(STEP_BYTES, end - at);
        if (!wf_source_read_at(&again, bytes, size, at, error)) return false;
        *crc = wf_crc(*crc, bytes, size);
    }
    return true;
}

bool wf_crc_check(uint32_t found, uint32_t promised, wf_error *error) {
    return found == promised ||
           wf_refuse(error, "the data is damaged: its CRC isn't what the zip directory says");
}
