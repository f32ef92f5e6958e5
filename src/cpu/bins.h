/* For the floating templates: sums of finite elements too far apart for any window, in an integer
 * counter of significands for each exponent, after Neal's large superaccumulator. */
#ifndef WF_CPU_BINS_H
#define WF_CPU_BINS_H

#include "cpu/screen.h"

enum {
    BINS = SPECIAL_FIELD + 1, /* one for each exponent field */
    /* For fewer elements, clearing and emptying the bins costs more than they save. */
    BINS_WORTHWHILE = BINS / 4,
    /* Vectors unpack a batch of elements, which are then added a burst at a time. */
    BATCH = 256,
    BURST = 8,
    /* A whole tile: the next one is measured in one quick pass, which would wait for memory. */
    BIN_PREFETCH_BYTES = 16 << 10
};

/* Element i is significand[i] * 2^(TYPE_BOTTOM + place[i]). */
typedef struct batch {
    _Alignas(LINE_BYTES) signed_bits significand[BATCH];
    element_bits place[BATCH];
} batch;

/* Here and below, `count` is a multiple of LINE. Returns how many elements fitted the batch. */
static inline size_t unpack(const element *data, size_t count, batch *unpacked) {
    if (count > BATCH) count = BATCH;
    for (size_t i = 0; i < count; i += LANES) {
        const vector_bits bits = (vector_bits)vector_load(data + i),
                          magnitude = bits & MAGNITUDE_BITS;
        const vector_bits field = magnitude >> (int)FRACTION_BITS;
        /* A true comparison is -1. Subnormals have the same last place as field 1. */
        const vector_bits place = field + (vector_bits)((vector_signed)field > 0);
        /* That leaves a normal value a field of 1, which is its hidden bit. */
        const vector_bits size = magnitude - (place << (int)FRACTION_BITS);
        const vector_bits negative = (vector_bits)((vector_signed)bits < 0);
        const vector_bits significand = (size ^ negative) - negative;
        memcpy(unpacked->significand + i, &significand, sizeof significand);
        memcpy(unpacked->place + i, &place, sizeof place);
    }
    return count;
}

/* Adds the 2^64 that a bin has just lost or gained by wrapping, which flipped its sign. */
__attribute__((cold, noinline)) static void carry_from_bin(const int64_t *bins, size_t place,
                                                           wf_superaccumulator *total) {
    wf_superaccumulator_add(total, bins[place] < 0 ? 1 : -1, TYPE_BOTTOM + (int)place + 64);
}

SPECIALISED void add_burst(int64_t *bins, const batch *unpacked, size_t first,
                           wf_superaccumulator *total) {
    /* Loading the places first gives every store its address before the next bin is loaded. */
    size_t place[BURST];
    UNROLLED for (int i = 0; i < BURST; i++) place[i] = unpacked->place[first + i];
    UNROLLED for (int i = 0; i < BURST; i++) {
        int64_t *bin = &bins[place[i]];
        /* A chunk of a narrower type has at most 2^22 significands below 2^24, which can't wrap. */
        if (__builtin_add_overflow(*bin, (int64_t)unpacked->significand[first + i], bin) &&
            ELEMENT_BITS == 64)
            carry_from_bin(bins, place[i], total);
    }
}

static inline void add_to_bins(int64_t *bins, const element *data, size_t count,
                               wf_superaccumulator *total) {
    batch unpacked;
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t length = unpack(data + done, count - done, &unpacked);
        for (size_t i = 0; i < length; i += BURST) {
            prefetch(data + done + i, BIN_PREFETCH_BYTES);
            add_burst(bins, &unpacked, i, total);
        }
    }
}

static inline void add_without_bins(const element *data, size_t count, wf_superaccumulator *total) {
    batch unpacked;
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t length = unpack(data + done, count - done, &unpacked);
        for (size_t i = 0; i < length; i++)
            wf_superaccumulator_add(total, unpacked.significand[i],
                                    TYPE_BOTTOM + (int)unpacked.place[i]);
    }
}

static inline void add_bins_to_total(const int64_t *bins, wf_superaccumulator *total) {
    enum { GROUP = 32 }; /* so many bins, each weighing twice the last, sum below 2^95 */
    for (int first = 0; first < BINS; first += GROUP) {
        __int128 sum = 0;
        for (int i = GROUP - 1; i >= 0; i--) sum = 2 * sum + bins[first + i];
        wf_superaccumulator_add(total, (int64_t)(sum & INT64_MAX), TYPE_BOTTOM + first);
        wf_superaccumulator_add(total, (int64_t)(sum >> 63), TYPE_BOTTOM + first + 63);
    }
}

#endif
