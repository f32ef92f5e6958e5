/* The ladder's options: their defaults and their limits. */
#include <inttypes.h>

#include "core/status.h"
#include "ladder/rungs.h"

enum { KNOWN_FLAGS = WF_LADDER_RANGE | WF_LADDER_PINNED | WF_LADDER_KEEP_CACHE };

static wf_status settle_work(wf_ladder_options *options) {
    if (!options->count) options->count = WF_LADDER_COUNT;
    if (!options->type) options->type = WF_I32;
    if (!options->threads) options->threads = WF_LADDER_THREADS;
    if (!options->blocks) options->blocks = WF_LADDER_BLOCKS;
    if (!(options->flags & WF_LADDER_RANGE)) {
        if (options->low || options->high)
            return wf_fail(WF_ERROR_ARGUMENT, "low and high need the flag WF_LADDER_RANGE");
        options->high = WF_LADDER_HIGH;
    }

    if (options->flags & ~KNOWN_FLAGS)
        return wf_fail(WF_ERROR_ARGUMENT, "0x%x is not a set of ladder flags", options->flags);
    if (options->type != WF_I32 && options->type != WF_F32)
        return wf_fail(WF_ERROR_ARGUMENT, "the ladder sums only i32 or f32 values");
    if (options->threads > WF_LADDER_MAX_THREADS)
        return wf_fail(WF_ERROR_ARGUMENT, "a block has at most %d threads, not %u",
                       WF_LADDER_MAX_THREADS, options->threads);
    if (options->blocks > WF_LADDER_MAX_BLOCKS)
        return wf_fail(WF_ERROR_ARGUMENT, "the ladder launches at most %d blocks, not %u",
                       WF_LADDER_MAX_BLOCKS, options->blocks);
    if (options->low > options->high)
        return wf_fail(WF_ERROR_ARGUMENT, "the range from %d to %d is empty", options->low,
                       options->high);
    if (options->runs > WF_LADDER_MAX_RUNS)
        return wf_fail(WF_ERROR_ARGUMENT, "a rung runs at most %d times, not %u",
                       WF_LADDER_MAX_RUNS, options->runs);
    return WF_OK;
}

static bool is_one_of(uint32_t rungs, uint32_t allowed) {
    return __builtin_popcount(rungs) == 1 && (rungs & allowed);
}

static wf_status settle_rungs(wf_ladder_options *options, bool on_cpu) {
    uint32_t rungs = options->rungs;
    if (rungs & ~WF_ALL_RUNGS)
        return wf_fail(WF_ERROR_ARGUMENT, "0x%x is not a set of rungs made with WF_RUNG", rungs);
    switch (options->sweep) {
    case WF_SWEEP_NONE:
        if (!rungs) rungs = on_cpu ? WF_CPU_RUNGS : WF_ALL_RUNGS;
        break;
    case WF_SWEEP_SIZE:
        if (!rungs) rungs = WF_RUNG(WF_RUNG_EXACT_GPU);
        if (!is_one_of(rungs & WF_GPU_RUNGS, WF_GPU_RUNGS))
            return wf_fail(WF_ERROR_ARGUMENT, "a size sweep takes one GPU rung: 1, 3 to 6, or 8");
        rungs |= WF_CPU_RUNGS;
        break;
    case WF_SWEEP_THREADS:
        if (!rungs) rungs = WF_RUNG(WF_RUNG_COALESCED);
        if (!is_one_of(rungs, WF_BLOCK_RUNGS))
            return wf_fail(WF_ERROR_ARGUMENT, "a thread sweep takes one rung, from 3 to 6");
        options->threads = WF_LADDER_MAX_THREADS;
        break;
    default: return wf_fail(WF_ERROR_ARGUMENT, "%d is not a kind of sweep", options->sweep);
    }
    if (on_cpu && (rungs & WF_GPU_RUNGS))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the CPU has only rungs 2 and 7; other rungs and sweeps need cuda or emu");
    options->rungs = rungs;
    return WF_OK;
}

static wf_status settle_device(wf_ladder_session *session) {
    wf_device **device = &session->options.device;
    wf_status status = WF_OK;
    if (!*device && wf_device_open("cuda", device) != WF_OK) status = wf_device_open("emu", device);
    session->device.size = sizeof session->device;
    return status ? status : wf_device_get_info(*device, &session->device);
}

/* The system would grant more memory than it has, and kill the process that filled it. */
static wf_status settle_host(wf_ladder_session *session) {
    wf_device *cpu;
    wf_device_info host = {.size = sizeof host};
    wf_status status = wf_device_open("cpu", &cpu);
    if (!status) status = wf_device_get_info(cpu, &host);
    if (status) return status;
    session->cpu_threads = host.cores;
    const uint64_t copies = session->device.kind == WF_DEVICE_EMULATOR ? 2 : 1;
    const uint64_t room = host.memory_bytes ? host.memory_bytes : INT64_MAX;
    if (session->options.count < room / copies / WF_LADDER_VALUE_BYTES) return WF_OK;
    return wf_fail(WF_ERROR_MEMORY, "%" PRIu64 " values don't fit in memory; choose a smaller size",
                   session->options.count);
}

wf_status wf_ladder_read_options(wf_ladder_session *session, const wf_ladder_options *options) {
    wf_ladder_options *ours = &session->options;
    wf_status status = wf_read_sized(ours, sizeof *ours, options,
                                     WF_END_OF(wf_ladder_options, user), "wf_ladder_options");
    if (status) return status;
    if (!ours->on_result) return wf_fail(WF_ERROR_ARGUMENT, "the ladder's on_result is NULL");
    status = settle_work(ours);
    if (!status) status = settle_device(session);
    if (!status) status = settle_rungs(ours, session->device.kind == WF_DEVICE_CPU);
    return status ? status : settle_host(session);
}
