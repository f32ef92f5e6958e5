#include "ladder/rungs.h"

#include "core/status.h"

/* From sources.S. */
extern const char wf_ladder_source_add_up[], wf_ladder_source_one_thread[],
    wf_ladder_source_cpu_loop[], wf_ladder_source_chunks[], wf_ladder_source_coalesced[],
    wf_ladder_source_many_blocks[], wf_ladder_source_shared_memory[], wf_ladder_source_exact_cpu[],
    wf_ladder_source_exact_gpu[];

static const wf_rung rungs[WF_RUNG_COUNT] = {
    {"one GPU thread", "A single GPU thread reads every value, and waits for memory on its own.",
     wf_ladder_source_one_thread, wf_ladder_launch, "one_thread"},
    {"CPU loop", "A single CPU thread runs a plain loop, with caches that fetch ahead of it.",
     wf_ladder_source_cpu_loop, wf_ladder_cpu_loop, NULL},
    {"chunks", "One block shares the work, each thread taking its own contiguous chunk.",
     wf_ladder_source_chunks, wf_ladder_launch, "chunks"},
    {"coalesced", "Neighbouring threads read neighbouring values, so a warp's loads merge.",
     wf_ladder_source_coalesced, wf_ladder_launch, "coalesced"},
    {"many blocks", "Many blocks stride over the array, so many multiprocessors work at once.",
     wf_ladder_source_many_blocks, wf_ladder_launch, "many_blocks"},
    {"shared memory", "Each block adds up in shared memory after a barrier, leaving one sum.",
     wf_ladder_source_shared_memory, wf_ladder_launch, "shared_memory"},
    {"warpfold CPU", "Every CPU core adds exactly, with vector instructions.",
     wf_ladder_source_exact_cpu, wf_ladder_exact_cpu, NULL},
    {"warpfold GPU", "One launch fills the GPU, loads 16 bytes at a time and adds exactly.",
     wf_ladder_source_exact_gpu, wf_ladder_exact_gpu, NULL},
};

const wf_rung *wf_ladder_rung(uint32_t number) {
    return &rungs[number - 1];
}

wf_status wf_ladder_describe(uint32_t number, wf_rung_info *info) {
    const wf_status status =
        wf_check_sized(info, WF_END_OF(wf_rung_info, common_source), "wf_rung_info");
    if (status) return status;
    if (number < 1 || number > WF_RUNG_COUNT)
        return wf_fail(WF_ERROR_ARGUMENT, "there is no rung %u; they run from 1 to %d", number,
                       WF_RUNG_COUNT);
    const wf_rung *rung = wf_ladder_rung(number);
    const wf_rung_info facts = {.on_gpu = (WF_RUNG(number) & WF_GPU_RUNGS) != 0,
                                .name = rung->name,
                                .idea = rung->idea,
                                .source = rung->source,
                                .common_source = rung->kernel ? wf_ladder_source_add_up : ""};
    wf_write_sized(info, &facts, sizeof facts);
    return WF_OK;
}
