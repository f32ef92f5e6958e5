#include "core/status.h"
#include "ladder/rungs.h"

/* The caller's structs may be of another release. Their own `size` is no guide to the step between
 * them: in a copy, it is still that of the library that made them. */
typedef struct result_list {
    const char *start;
    uint32_t count, step;
} result_list;

static const wf_rung_result *result_at(result_list results, uint32_t index) {
    return (const void *)(results.start + (size_t)index * results.step);
}

static const wf_rung_result *find(result_list results, uint32_t number, uint64_t count) {
    for (uint32_t i = 0; i < results.count; i++) {
        const wf_rung_result *each = result_at(results, i);
        if (each->number == number && each->count == count) return each;
    }
    return NULL;
}

wf_status wf_ladder_crossover(const wf_rung_result *results, uint32_t result_count,
                              uint32_t result_size, uint32_t cpu_rung, int32_t with_upload,
                              uint64_t *count) {
    if (!count) return wf_fail(WF_ERROR_ARGUMENT, "the place for the count is NULL");
    if (result_count && !results) return wf_fail(WF_ERROR_ARGUMENT, "the results are NULL");
    if (result_size < WF_END_OF(wf_rung_result, download_seconds) ||
        result_size % _Alignof(wf_rung_result))
        return wf_fail(WF_ERROR_ARGUMENT, "result_size is %u: give sizeof(wf_rung_result)",
                       result_size);
    if (cpu_rung != WF_RUNG_CPU_LOOP && cpu_rung != WF_RUNG_EXACT_CPU)
        return wf_fail(WF_ERROR_ARGUMENT, "the CPU's rungs are 2 and 7, not %u", cpu_rung);

    const result_list all = {(const char *)results, result_count, result_size};
    uint64_t from = 0;
    for (uint32_t i = 0; i < result_count; i++) {
        const wf_rung_result *gpu = result_at(all, i);
        if (gpu->number == WF_RUNG_CPU_LOOP || gpu->number == WF_RUNG_EXACT_CPU) continue;
        const wf_rung_result *cpu = find(all, cpu_rung, gpu->count);
        if (!cpu) continue; /* the sweep was cancelled here */
        const double upload = with_upload ? gpu->upload_seconds : 0;
        if (upload + gpu->compute_seconds + gpu->download_seconds >= cpu->compute_seconds)
            from = 0;
        else if (!from)
            from = gpu->count;
    }
    *count = from;
    return WF_OK;
}
