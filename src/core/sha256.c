/* SHA-256, for the keys and checksums of the cache of compiled code. */
#include "core/sha256.h"

#include <string.h>

/* The first 32 fraction bits of the cube roots of the first 64 primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

wf_sha256 wf_sha256_start(void) {
    /* Likewise, of the square roots of the first 8. */
    return (wf_sha256){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

static uint32_t rotate(uint32_t word, int bits) {
    return word >> bits | word << (32 - bits);
}

static void expand(const uint8_t *block, uint32_t *schedule) {
    for (int i = 0; i < 16; i++, block += 4)
        schedule[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
    for (int i = 16; i < 64; i++) {
        const uint32_t far = schedule[i - 15], near = schedule[i - 2];
        schedule[i] = schedule[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) +
                      schedule[i - 7] + (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
    }
}

static void compress(wf_sha256 *hash) {
    uint32_t schedule[64], words[8];
    expand(hash->block, schedule);
    memcpy(words, hash->state, sizeof words);
#pragma GCC unroll 8
    for (int i = 0; i < 64; i++) {
        const uint32_t a = words[0], e = words[4];
        const uint32_t choice = (e & words[5]) ^ (~e & words[6]);
        const uint32_t majority = (a & words[1]) ^ (a & words[2]) ^ (words[1] & words[2]);
        const uint32_t carried = words[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                                 choice + round_constants[i] + schedule[i];
#pragma GCC unroll 7
        for (int j = 7; j > 0; j--) words[j] = words[j - 1];
        words[4] += carried;
        words[0] = carried + (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + majority;
    }
    for (int i = 0; i < 8; i++) hash->state[i] += words[i];
}

void wf_sha256_add(wf_sha256 *hash, const void *bytes, size_t size) {
    for (const uint8_t *next = bytes; size;) {
        const size_t used = hash->size % sizeof hash->block, vacant = sizeof hash->block - used;
        const size_t taken = size < vacant ? size : vacant;
        memcpy(hash->block + used, next, taken);
        hash->size += taken;
        next += taken;
        size -= taken;
        if (taken == vacant) compress(hash);
    }
}

void wf_sha256_add_text(wf_sha256 *hash, const char *text) {
    if (!text) text = "";
    wf_sha256_add(hash, text, strlen(text) + 1);
}

void wf_sha256_add_list(wf_sha256 *hash, const char *const *texts) {
    uint64_t count = 0;
    while (texts && texts[count]) count++;
    wf_sha256_add(hash, &count, sizeof count);
    for (uint64_t i = 0; i < count; i++) wf_sha256_add_text(hash, texts[i]);
}

wf_digest wf_sha256_finish(wf_sha256 hash) {
    const uint64_t bits = hash.size * 8;
    wf_sha256_add(&hash, &(uint8_t){0x80}, 1);
    while ((hash.size + sizeof bits) % sizeof hash.block) wf_sha256_add(&hash, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        wf_sha256_add(&hash, &(uint8_t){(uint8_t)(bits >> shift)}, 1);
    wf_digest digest;
    for (int i = 0; i < 32; i++) digest.bytes[i] = (uint8_t)(hash.state[i / 4] >> (24 - i % 4 * 8));
    return digest;
}
