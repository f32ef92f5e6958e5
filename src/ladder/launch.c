/* The host's side of the teaching kernels. */
#include "core/integers.h"
#include "ladder/rungs.h"
#include "runtime/runtime.h"

extern const wf_image wf_image_ladder_i32, wf_image_ladder_f32;

/* A kernel can't be interrupted, and a GPU that drives a display kills one that runs for seconds.
 * So a launch is given only so many values. The cuts depend on nothing but the shape, which keeps
 * f32 results the same on every device. */
enum { MOST_PER_THREAD = 1 << 19, MOST_PER_BLOCK = 1 << 24, MOST_PER_LAUNCH = 1 << 28 };

static uint64_t values_per_launch(const wf_ladder_pass *pass) {
    const uint64_t per_block =
        wf_smaller((uint64_t)pass->threads * MOST_PER_THREAD, MOST_PER_BLOCK);
    return wf_smaller(per_block * pass->blocks, MOST_PER_LAUNCH);
}

static wf_status compute(wf_ladder_session *session, wf_kernel *kernel, wf_ladder_pass *pass) {
    const wf_launch launch = {.size = sizeof launch,
                              .grid = {pass->blocks},
                              .block = {pass->threads},
                              .stream = session->stream};
    wf_status status = WF_OK;
    for (uint64_t done = 0; !status && done < session->count;) {
        char *values = (char *)session->device_values + done * WF_LADDER_VALUE_BYTES;
        uint32_t count = (uint32_t)wf_smaller(values_per_launch(pass), session->count - done);
        void *arguments[] = {&values, &count, &session->device_partials};
        status = wf_ladder_start_clock(session);
        if (!status) status = wf_kernel_launch(kernel, &launch, arguments);
        if (!status) status = wf_ladder_stop_clock(session, &pass->seconds);
        done += count;
        if (!status)
            status =
                wf_ladder_tell_progress(session, pass->number, done, session->count, pass->seconds);
    }
    return status;
}

/* In the kernel's own type, as the textbook does. */
static void add_partials(const wf_ladder_session *session, uint64_t count, wf_ladder_sum *sum) {
    if (wf_ladder_is_floating(session)) {
        const float *partials = session->host_partials;
        float total = 0;
        for (uint64_t i = 0; i < count; i++) total += partials[i];
        sum->real = total;
    } else {
        const __int128 *partials = session->host_partials;
        for (uint64_t i = 0; i < count; i++) sum->whole += partials[i];
    }
}

wf_status wf_ladder_launch(wf_ladder_session *session, wf_ladder_pass *pass) {
    wf_device *device = session->options.device;
    const bool floating = wf_ladder_is_floating(session);
    const uint64_t partials =
        (uint64_t)pass->blocks * (pass->number == WF_RUNG_SHARED ? 1 : pass->threads);
    const uint64_t bytes = partials * (floating ? sizeof(float) : sizeof(__int128));
    wf_kernel *kernel;
    wf_status status =
        wf_image_kernel(device, floating ? &wf_image_ladder_f32 : &wf_image_ladder_i32,
                        wf_ladder_rung(pass->number)->kernel, &kernel);
    if (!status)
        status = wf_fill_async(device, session->device_partials, 0, bytes, session->stream);
    if (!status) status = compute(session, kernel, pass);
    if (status) return status;

    const double start = wf_ladder_now();
    status = wf_copy(device, WF_FROM_DEVICE, session->host_partials, session->device_partials,
                     bytes, session->stream);
    if (!status) add_partials(session, partials, &pass->sum);
    pass->download_seconds = wf_ladder_now() - start;
    return status;
}
