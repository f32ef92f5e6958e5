/* What one call of wf_ladder_run holds: the data, the device's resources and the caller's hooks. */
#ifndef WF_LADDER_SESSION_H
#define WF_LADDER_SESSION_H

#include <stdbool.h>

#include "os/machine.h"
#include "warpfold_ladder.h"

enum { WF_LADDER_VALUE_BYTES = 4, WF_LADDER_MAX_RUNS = 31 };

/* Unwinds a cancelled run as a failure would. Callers never see it. */
enum { WF_LADDER_CANCELLED = -1 };

/* `whole` for i32 values, `real` for f32 values. */
typedef union wf_ladder_sum {
    __int128 whole;
    double real;
} wf_ladder_sum;

typedef struct wf_ladder_session {
    wf_ladder_options options; /* with the defaults filled in */
    wf_device_info device;
    uint32_t cpu_threads;
    wf_float_mode callers_mode;

    void *values;
    uint64_t count;       /* the values made so far, which are those that a rung sums */
    __int128 exact_units; /* their sum; see data.c for the unit */
    double upload_seconds;

    /* The rest is NULL unless a GPU rung was chosen. */
    wf_stream *stream;
    wf_event *start, *end;
    wf_workspace *workspace;
    void *device_values, *device_partials, *host_partials;
    void *filler; /* read to evict the values from a real GPU's cache */
    uint64_t filler_bytes;
} wf_ladder_session;

/* Checks the caller's options and fills in `options`, `device` and `cpu_threads`. */
wf_status wf_ladder_read_options(wf_ladder_session *session, const wf_ladder_options *options);

/* Allocates the rest. Close the session even if this fails. */
wf_status wf_ladder_open(wf_ladder_session *session);
void wf_ladder_close(wf_ladder_session *session);

/* Makes further values, up to `count` in all. */
wf_status wf_ladder_extend(wf_ladder_session *session, uint64_t count);
wf_ladder_sum wf_ladder_exact(const wf_ladder_session *session);

/* Both call the caller's hook in the caller's floating-point mode, and may give
 * WF_LADDER_CANCELLED. `done` values of `count` have taken `seconds`. */
wf_status wf_ladder_tell_progress(wf_ladder_session *session, uint32_t rung, uint64_t done,
                                  uint64_t count, double seconds);
wf_status wf_ladder_tell_result(wf_ladder_session *session, const wf_rung_result *result);

static inline bool wf_ladder_is_floating(const wf_ladder_session *session) {
    return session->options.type == WF_F32;
}

static inline wf_type wf_ladder_result_type(const wf_ladder_session *session) {
    return wf_ladder_is_floating(session) ? WF_F64 : WF_I128;
}

#endif
