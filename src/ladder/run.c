/* Climbs the ladder once, or once for each point of a sweep. */
#include <string.h>

#include "core/integers.h"
#include "ladder/rungs.h"

enum { FIRST_SWEPT_COUNT = 1024, VALUES_PER_COPY = 1 << 26 };

/* In pieces, between which it can be cancelled. */
static wf_status upload(wf_ladder_session *session, wf_ladder_pass *pass) {
    wf_status status = wf_stream_synchronize(session->options.device, session->stream);
    for (uint64_t done = 0; !status && done < session->count;) {
        const uint64_t count = wf_smaller(VALUES_PER_COPY, session->count - done);
        const uint64_t offset = done * WF_LADDER_VALUE_BYTES;
        const double start = wf_ladder_now();
        status = wf_copy(session->options.device, WF_TO_DEVICE,
                         (char *)session->device_values + offset, (char *)session->values + offset,
                         count * WF_LADDER_VALUE_BYTES, session->stream);
        pass->seconds += wf_ladder_now() - start;
        done += count;
        if (!status)
            status = wf_ladder_tell_progress(session, 0, done, session->count, pass->seconds);
    }
    return status;
}

static wf_status prepare_values(wf_ladder_session *session, uint64_t count) {
    wf_status status = wf_ladder_extend(session, count);
    if (status || !session->device_values) return status;
    wf_ladder_pass pass = {0};
    uint32_t runs;
    status = wf_ladder_measure(session, upload, &pass, &runs);
    session->upload_seconds = pass.seconds;
    return status;
}

static wf_ladder_pass shape_pass(const wf_ladder_session *session, uint32_t number,
                                 uint32_t threads) {
    uint32_t blocks = 0;
    switch (number) {
    case WF_RUNG_ONE_THREAD: threads = blocks = 1; break;
    case WF_RUNG_CPU_LOOP: threads = 1; break;
    case WF_RUNG_CHUNKS:
    case WF_RUNG_COALESCED: blocks = 1; break;
    case WF_RUNG_EXACT_CPU: threads = session->cpu_threads; break;
    case WF_RUNG_EXACT_GPU: threads = 0; break;
    default: blocks = session->options.blocks;
    }
    return (wf_ladder_pass){.number = number, .threads = threads, .blocks = blocks};
}

static wf_status run_rung(wf_ladder_session *session, uint32_t number, uint32_t threads) {
    wf_ladder_pass pass = shape_pass(session, number, threads);
    uint32_t runs;
    const wf_status status = wf_ladder_measure(session, wf_ladder_rung(number)->run, &pass, &runs);
    if (status) return status;

    const bool on_gpu = WF_RUNG(number) & WF_GPU_RUNGS;
    const wf_ladder_sum exact = wf_ladder_exact(session);
    wf_rung_result result = {.size = sizeof result,
                             .number = number,
                             .count = session->count,
                             .threads = pass.threads,
                             .blocks = pass.blocks,
                             .runs = runs,
                             .emulated = on_gpu && session->device.kind == WF_DEVICE_EMULATOR,
                             .type = session->options.type,
                             .result_type = wf_ladder_result_type(session),
                             .error = wf_ladder_is_floating(session)
                                          ? pass.sum.real - exact.real
                                          : (double)(pass.sum.whole - exact.whole),
                             .upload_seconds = on_gpu ? session->upload_seconds : 0,
                             .compute_seconds = pass.seconds,
                             .download_seconds = pass.download_seconds};
    memcpy(result.result, &pass.sum, wf_type_size(result.result_type));
    memcpy(result.exact, &exact, wf_type_size(result.result_type));
    return wf_ladder_tell_result(session, &result);
}

static wf_status run_size(wf_ladder_session *session, uint64_t count) {
    const wf_ladder_options *options = &session->options;
    wf_status status = prepare_values(session, count);
    uint32_t threads = options->sweep == WF_SWEEP_THREADS ? 1 : options->threads;
    for (; threads <= options->threads; threads *= 2)
        for (uint32_t number = 1; !status && number <= WF_RUNG_COUNT; number++)
            if (options->rungs & WF_RUNG(number)) status = run_rung(session, number, threads);
    return status;
}

static wf_status run_sizes(wf_ladder_session *session) {
    const uint64_t last = session->options.count;
    wf_status status = WF_OK;
    if (session->options.sweep == WF_SWEEP_SIZE)
        for (uint64_t count = FIRST_SWEPT_COUNT; !status && count < last; count *= 2)
            status = run_size(session, count);
    return status ? status : run_size(session, last);
}

wf_status wf_ladder_run(const wf_ladder_options *options) {
    wf_ladder_session session = {0};
    wf_status status = wf_ladder_read_options(&session, options);
    if (status) return status;
    session.callers_mode = wf_float_mode_enter_default();
    status = wf_ladder_open(&session);
    if (!status) status = run_sizes(&session);
    wf_ladder_close(&session);
    wf_float_mode_restore(session.callers_mode);
    return status == WF_LADDER_CANCELLED ? WF_OK : status;
}
