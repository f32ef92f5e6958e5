/* For f32 and f64: ordinary additions of doubles, which the processor's flag proves exact.
 *
 * A double holds the sum of values of up to 27 bits while the sums stay within 2^26 of the smallest
 * value, as they mostly do. So an f64 is first cut in two, by a mask, which rounds nothing. */
#ifndef WF_CPU_PLAIN_H
#define WF_CPU_PLAIN_H

#include <math.h>

#include "cpu/element.h"
#include "cpu/inexact.h"
#include "cpu/vector_functions.h"

enum {
    PLAIN_PARTS = ELEMENT_BITS == 64 ? 2 : 1,
    LOWER_PART_BITS = 27,
    /* Enough sums of each part to hide the latency of an addition. */
    PLAIN_CHAINS = 4,
    PLAIN_STEP = PLAIN_CHAINS * F64_LANES > LINE ? PLAIN_CHAINS *F64_LANES : LINE
};

typedef struct plain_sum {
    vector_f64 part[PLAIN_PARTS];
} plain_sum;

/* AMD's multipliers add too, and would otherwise be idle. A visible -1 would be optimised out. */
static inline vector_f64 hidden_minus_one(void) {
    vector_f64 minus_one = -1 - (vector_f64){0};
#if VECTOR_BYTES > 16
    __asm__("" : "+v"(minus_one));
#endif
    return minus_one;
}

SPECIALISED void plain_add(plain_sum *sum, vector_f64 value, vector_f64 minus_one) {
    if (PLAIN_PARTS == 1) {
        sum->part[0] += value;
        return;
    }
    const vector_f64 upper = (vector_f64)((vector_u64)value & UINT64_MAX << LOWER_PART_BITS);
    sum->part[0] += upper;
    sum->part[PLAIN_PARTS - 1] +=
        VECTOR_BYTES > 16 ? vector_multiply_add(upper, minus_one, value) : value - upper;
}

static inline double sum_of_lanes(vector_f64 vector) {
    double lanes[F64_LANES];
    memcpy(lanes, &vector, sizeof lanes);
    UNROLLED for (int half = F64_LANES / 2; half; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) lanes[i] += lanes[i + half];
    }
    return lanes[0];
}

/* Says whether the parts add up to the exact sum. `count` is a multiple of LINE. */
SPECIALISED bool sum_plainly(const element *data, size_t count, double parts[PLAIN_PARTS]) {
    wf_take_inexact(data);
    const vector_f64 minus_one = hidden_minus_one();
    plain_sum sums[PLAIN_CHAINS] = {0};
    size_t done = 0;
    for (; done + PLAIN_STEP <= count; done += PLAIN_STEP) {
        UNROLLED for (int i = 0; i < PLAIN_STEP; i += F64_LANES) {
            if (i % LINE == 0) prefetch_stream(data + done + i, PREFETCH_BYTES);
            plain_add(&sums[i / F64_LANES % PLAIN_CHAINS], vector_widen(data + done + i),
                      minus_one);
        }
    }
    for (; done < count; done += F64_LANES) plain_add(sums, vector_widen(data + done), minus_one);
    _Static_assert(PLAIN_CHAINS == 4, "the chains are joined by name");
    UNROLLED for (int p = 0; p < PLAIN_PARTS; p++) parts[p] =
        sum_of_lanes((sums[0].part[p] + sums[1].part[p]) + (sums[2].part[p] + sums[3].part[p]));
    /* An overflow is inexact, but NaNs and infinities that were there already are not. */
    return !wf_take_inexact(parts) && isfinite(parts[0]);
}

#endif
