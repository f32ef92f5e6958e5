/* Rung 2: the loop that anyone would write, on one CPU thread. */
#include "core/integers.h"
#include "ladder/rungs.h"

/* The loop can be cancelled between slices. A slice's sum is below 2^24 * 2^35, so it can't wrap.
 */
enum { SLICE = 1 << 24 };

static int64_t add_integers(const int32_t *values, uint64_t count) {
    int64_t total = 0;
    for (uint64_t i = 0; i < count; i++) total += WF_LADDER_WEIGHT * (int64_t)values[i];
    return total;
}

static float add_floats(float total, const float *values, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) total += WF_LADDER_WEIGHT * values[i];
    return total;
}

wf_status wf_ladder_cpu_loop(wf_ladder_session *session, wf_ladder_pass *pass) {
    wf_ladder_sum *sum = &pass->sum;
    wf_status status = WF_OK;
    for (uint64_t done = 0; !status && done < session->count;) {
        const uint64_t count = wf_smaller(SLICE, session->count - done);
        const double start = wf_ladder_now();
        if (wf_ladder_is_floating(session))
            sum->real = add_floats((float)sum->real, (const float *)session->values + done, count);
        else
            sum->whole += add_integers((const int32_t *)session->values + done, count);
        pass->seconds += wf_ladder_now() - start;
        done += count;
        status =
            wf_ladder_tell_progress(session, pass->number, done, session->count, pass->seconds);
    }
    return status;
}
