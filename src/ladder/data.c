/* The ladder's values, and their true sum by integer arithmetic that no rung shares. */
#include "core/integers.h"
#include "ladder/rungs.h"

enum { VALUES_BETWEEN_REPORTS = 1 << 22 };

/* An f32 value is a whole number of these units: it is drawn as one, and rounding it to 24 bits
 * only clears low bits. It is at most 2^31 * 2^24 units, so 12 * 2^64 of them fit in 124 bits. */
static const double unit = 0x1p-24;
enum { UNITS_IN_ONE = 1 << 24 };

/* From 0 to choices - 1, by hashing the index (SplitMix64), so that a shorter array is the start of
 * a longer one. */
static int64_t draw(uint64_t index, uint64_t choices) {
    uint64_t hash = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return (int64_t)((unsigned __int128)(hash ^ hash >> 31) * choices >> 64);
}

static void make_values(wf_ladder_session *session, uint64_t end) {
    const bool floating = wf_ladder_is_floating(session);
    const int64_t scale = floating ? UNITS_IN_ONE : 1;
    const int64_t low = session->options.low * scale;
    const uint64_t choices = (uint64_t)(session->options.high * scale - low) + 1;
    float *reals = session->values;
    int32_t *wholes = session->values;
    __int128 total = session->exact_units;
    for (uint64_t i = session->count; i < end; i++) {
        const int64_t units = low + draw(i, choices);
        if (floating) {
            reals[i] = (float)units * (float)unit;
            total += (int64_t)(float)units;
        } else {
            wholes[i] = (int32_t)units;
            total += units;
        }
    }
    session->exact_units = total;
    session->count = end;
}

wf_status wf_ladder_extend(wf_ladder_session *session, uint64_t count) {
    const uint64_t first = session->count;
    const double start = wf_ladder_now();
    wf_status status = WF_OK;
    while (!status && session->count < count) {
        make_values(session, wf_smaller(session->count + VALUES_BETWEEN_REPORTS, count));
        status = wf_ladder_tell_progress(session, 0, session->count - first, count - first,
                                         wf_ladder_now() - start);
    }
    return status;
}

wf_ladder_sum wf_ladder_exact(const wf_ladder_session *session) {
    const __int128 units = WF_LADDER_WEIGHT * session->exact_units;
    wf_ladder_sum sum = {0};
    if (wf_ladder_is_floating(session))
        sum.real = (double)units * unit;
    else
        sum.whole = units;
    return sum;
}
