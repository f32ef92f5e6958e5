/* The least and greatest elements of a tile, and the search for where one of them is. The search is
 * a pass of its own, since few tiles hold a new extreme. */
#include <math.h>

#include "cpu/kernels/element.h"
#include "cpu/kernels/kernels.h"

/* Whether the processor compares the elements as floats, for which the two zeros are equal. */
#define COMPARES_FLOATS ELEMENT_IS_NATIVE_FLOAT

/* Elements are compared by their keys. A NaN's key wins no comparison. */
typedef VECTOR_OF(native) vector_key;

#if COMPARES_FLOATS
#define HIGHEST_KEY ((native)INFINITY)
#define LOWEST_KEY (-HIGHEST_KEY)
#else
#define HIGHEST_KEY ((native)(ELEMENT_IS_SIGNED ? SIGN_BIT - 1 : (element_bits)-1))
#define LOWEST_KEY ((native)~HIGHEST_KEY)
#endif

enum {
    /* Independent running extremes, to hide the latency of a comparison. */
    STREAMS = 4,
    STEP = STREAMS * LANES
};

/* A true comparison is -1. */
static inline vector_signed nan_lanes(vector_bits bits) {
#if COMPARES_FLOATS
    const vector_key value = (vector_key)bits, same = value;
    return (vector_signed)(value != same);
#elif ELEMENT_IS_FLOATING
    return (vector_signed)(bits & MAGNITUDE_BITS) > (signed_bits)INFINITY_BITS;
#else
    (void)bits;
    return (vector_signed){0};
#endif
}

/* Turns bits into keys, and back: narrow floats order as integers once the negative ones'
 * magnitudes are inverted. */
static inline vector_bits flip(vector_bits bits) {
    if (COMPARES_FLOATS || !ELEMENT_IS_FLOATING) return bits;
    return bits ^ (vector_bits)((vector_signed)bits < 0) >> 1;
}

/* The elements' keys, with another in place of each NaN. */
static inline vector_key key_or(vector_bits bits, native instead_of_nan) {
    if (COMPARES_FLOATS) return (vector_key)bits;
    const vector_bits nan = (vector_bits)nan_lanes(bits);
    return (vector_key)((flip(bits) & ~nan) | (nan & (element_bits)instead_of_nan));
}

SPECIALISED vector_key better(int which, vector_key kept, vector_key other) {
    native lanes[LANES], others[LANES];
    memcpy(lanes, &kept, sizeof kept);
    memcpy(others, &other, sizeof other);
    ROLLED for (int i = 0; i < LANES; i++) {
        const bool wins = which == WF_LEAST ? others[i] < lanes[i] : others[i] > lanes[i];
        lanes[i] = (native)(wins ? others[i] : lanes[i]);
    }
    return (vector_key)vector_load(lanes);
}

/* The bits of the best element in any lane of any stream. */
SPECIALISED element_bits best_bits(int which, const vector_key *streams) {
    vector_key all = streams[0];
    UNROLLED for (int i = 1; i < STREAMS; i++) all = better(which, all, streams[i]);
    native lanes[LANES], best = all[0];
    memcpy(lanes, &all, sizeof all);
    for (int i = 0; i < LANES; i++)
        best = (native)((which == WF_LEAST ? lanes[i] < best : lanes[i] > best) ? lanes[i] : best);
    return flip((vector_bits)(vector_key){best})[0];
}

static inline bool any_lane(vector_signed mask) {
    uint64_t any = 0;
    for (int i = 0; i < F64_LANES; i++) any |= ((vector_u64)mask)[i];
    return any != 0;
}

static inline bool is_nan(element_bits bits) {
#if ELEMENT_IS_FLOATING
    return (bits & MAGNITUDE_BITS) > INFINITY_BITS;
#else
    (void)bits;
    return false;
#endif
}

SPECIALISED vector_signed matches(const element *data, bool wants_nan, element_bits bits) {
    const vector_bits loaded = (vector_bits)vector_load(data);
    return wants_nan ? nan_lanes(loaded) : (vector_signed)(loaded == bits);
}

SPECIALISED size_t search(const element *data, size_t count, bool wants_nan, element_bits bits) {
    enum { STRIDE = 16 * LANES };
    size_t at = 0;
    for (; at + STRIDE <= count; at += STRIDE) {
        vector_signed found = {0};
        UNROLLED for (int i = 0; i < STRIDE; i += LANES) found |=
            matches(data + at + i, wants_nan, bits);
        if (any_lane(found)) break;
    }
    while (at + LANES <= count && !any_lane(matches(data + at, wants_nan, bits))) at += LANES;
    while (at < count && !(wants_nan ? is_nan(data[at]) : data[at] == bits)) at++;
    return at;
}

__attribute__((noinline)) size_t KERNEL(find)(const void *data, size_t count, uint64_t bits) {
    if (is_nan((element_bits)bits)) return search(data, count, true, 0);
    return search(data, count, false, (element_bits)bits);
}

/* Here `count` is at least STEP. The last step may overlap the one before, which can't change an
 * extreme, but counts NaNs twice. */
static wf_bounds measure(const element *data, size_t count) {
    vector_key least[STREAMS], greatest[STREAMS];
    UNROLLED for (int i = 0; i < STREAMS; i++) {
        least[i] = (vector_key){0} + HIGHEST_KEY;
        greatest[i] = (vector_key){0} + LOWEST_KEY;
    }
    vector_signed nans = {0};
    for (size_t done = 0; done < count; done += STEP) {
        const element *step = data + (done + STEP <= count ? done : count - STEP);
        UNROLLED for (int i = 0; i < STEP; i += LINE) prefetch(step + i, PREFETCH_BYTES);
        UNROLLED for (int i = 0; i < STREAMS; i++) {
            const vector_bits bits = (vector_bits)vector_load(step + i * LANES);
            least[i] = better(WF_LEAST, least[i], key_or(bits, HIGHEST_KEY));
            greatest[i] = better(WF_GREATEST, greatest[i], key_or(bits, LOWEST_KEY));
            nans -= nan_lanes(bits);
        }
    }
    wf_bounds bounds = {{best_bits(WF_LEAST, least), best_bits(WF_GREATEST, greatest)}, 0};
    for (int i = 0; i < LANES; i++) bounds.nans += (size_t)nans[i];
    return bounds;
}

static size_t count_nans(const element *data, size_t count) {
    size_t nans = 0;
    ROLLED for (size_t i = 0; i < count; i++) nans += is_nan(data[i]);
    return nans;
}

static wf_bounds measure_any_length(const element *data, size_t count) {
    if (count >= STEP) {
        wf_bounds bounds = measure(data, count);
        const size_t rest = count % STEP;
        if (bounds.nans && rest) bounds.nans -= count_nans(data + count - STEP, STEP - rest);
        return bounds;
    }
    element padded[STEP];
    for (size_t i = 0; i < STEP; i++) padded[i] = data[0];
    memcpy(padded, data, count * sizeof(element));
    wf_bounds bounds = measure(padded, STEP);
    if (is_nan(data[0])) bounds.nans -= STEP - count;
    return bounds;
}

wf_bounds KERNEL(bounds)(const void *data, size_t count) {
    wf_bounds bounds = measure_any_length(data, count);
    if (!COMPARES_FLOATS) return bounds;
    if (bounds.bits[WF_LEAST] == 0 && KERNEL(find)(data, count, SIGN_BIT) < count)
        bounds.bits[WF_LEAST] = SIGN_BIT;
    if (bounds.bits[WF_GREATEST] == SIGN_BIT && KERNEL(find)(data, count, 0) < count)
        bounds.bits[WF_GREATEST] = 0;
    return bounds;
}
