#include "io/decode.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host is taken to be little-endian");

static void swap_16(uint16_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) words[i] = __builtin_bswap16(words[i]);
}

static void swap_32(uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) words[i] = __builtin_bswap32(words[i]);
}

static void swap_64(uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) words[i] = __builtin_bswap64(words[i]);
}

/* NumPy counts any nonzero byte as one True. */
static void normalise_booleans(uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) bytes[i] = bytes[i] != 0;
}

bool wf_needs_decoding(const wf_array_info *info) {
    return info->boolean || (info->big_endian && wf_type_size(info->type) > 1);
}

void wf_decode(const wf_array_info *info, void *data, size_t count) {
    if (!wf_needs_decoding(info)) return;
    switch (wf_type_size(info->type)) {
    case 1: normalise_booleans(data, count); break;
    case 2: swap_16(data, count); break;
    case 4: swap_32(data, count); break;
    default: swap_64(data, count); break;
    }
}
