/* Chooses the exact kernel for groups, lays out its shared memory, and sizes its grid. The kernel
 * deals the groups out itself, since only it knows how many are marked. */
#include "gpu/exact_groups.h"

#include "core/integers.h"
#include "core/types.h"
#include "gpu/axes.h"

/* ---- The plan -------------------------------------------------------------------------------- */

static bool loads_vectors(const wf_group_params *params) {
    /* Below this length, a row's ragged ends cost more than vectors save. */
    enum { LEAST_RAGGED_ROW = 64 };
    return wf_gpu_can_load_vectors(params) &&
           (params->offsets || params->within.count >= LEAST_RAGGED_ROW ||
            !wf_gpu_is_ragged(params));
}

static wf_exact_key key_for(const wf_task *task) {
    /* A typed kernel starts its loads afresh in each run of the innermost dimension. */
    enum { LEAST_RUN = 512 };
    const wf_type x = task->operand[WF_X].type, y = task->operand[WF_Y].type;
    const wf_exact_key generic = {
        .operands = y ? 2 : 1, .map = task->map, .map_type = task->map_type};
    if (task->map || task->operand[WF_MASK].data || (y && y != x)) return generic;
    if (task->rank > 1 &&
        (task->dimension[task->rank - 1].extent < LEAST_RUN || task->parts & WF_PART_EXTREMES))
        return generic;
    const wf_exact_key typed = {.type = x, .operands = generic.operands};
    return wf_gpu_has_exact_kernel(typed) ? typed : generic;
}

static wf_exact_params lay_out_words(const wf_task *task, const wf_group_params *params) {
    /* For any type but f64. As a double, such a value's last bit weighs from 2^(-149 - 52) to
     * 2^(127 - 52). The kernel allows 64 bits for its magnitude and 63 for the count, which reach
     * 2^202, in the 14th digit. Products have twice those exponents. */
    enum { NARROW_LOW_EXPONENT = -224, NARROW_DIGITS = 14 };
    const bool is_wide =
        task->map ? task->map_type == WF_F64
                  : task->operand[WF_X].type == WF_F64 || task->operand[WF_Y].type == WF_F64;
    wf_exact_params exact = {.low_exponent = is_wide ? WF_SUM_LOW_EXPONENT : NARROW_LOW_EXPONENT};
    if (params->parts & WF_PART_SUM && !(params->parts & WF_PART_DOT))
        exact.sum_digits = is_wide ? WF_SUM_DIGITS : NARROW_DIGITS;
    if (params->parts & (WF_PART_SQUARES | WF_PART_DOT))
        exact.product_digits = is_wide ? WF_PRODUCT_DIGITS : 2 * NARROW_DIGITS;
    uint32_t scratch = 0;
    for (uint32_t o = 0; o < params->outputs; o++)
        if (params->output[o].spec.formula.kind != WF_KIND_MOMENT) scratch = WF_QUOTIENT_SCRATCH;
    exact.thread_words = (WF_SPECIAL_KINDS + exact.sum_digits + exact.product_digits + scratch) | 1;
    exact.aggregate_words =
        params->parts & ~WF_PART_SUM ? WF_WHOLE_AGGREGATE_WORDS : WF_SHORT_AGGREGATE_WORDS;
    return exact;
}

wf_status wf_gpu_plan_exact(wf_device *device, const wf_groups *groups,
                            const wf_group_params *params, wf_exact_plan *plan) {
    const wf_task *task = &groups->task;
    const wf_exact_key key = key_for(task);
    const wf_kernel_dimension *along = params->within.shape.dimension,
                              *across = params->between.dimension;
    *plan = (wf_exact_plan){.loads_vectors = key.type && loads_vectors(params),
                            .params = lay_out_words(task, params)};
    plan->params.are_columns = !plan->loads_vectors && across->extent > 1 &&
                               wf_magnitude(across->bytes[WF_X]) < wf_magnitude(along->bytes[WF_X]);
    const wf_result_spec *spec = &params->output[0].spec;
    plan->params.is_lone_moment = params->outputs == 1 && spec->formula.kind == WF_KIND_MOMENT &&
                                  !spec->formula.is_root && spec->format.precision;
    const bool is_short = key.type && plan->params.is_lone_moment && !params->offsets &&
                          !params->takes_all && task->count <= WF_LONGEST_SHORT_REDO;
    const uint32_t bytes = key.operands * wf_type_size(task->operand[WF_X].type);
    plan->threads = is_short ? WF_SHORT_EXACT_THREADS(bytes) : WF_EXACT_THREADS;
    return wf_gpu_exact_kernel(device, key, is_short, &plan->kernel);
}

/* ---- The launch ------------------------------------------------------------------------------ */

uint32_t wf_gpu_count_chunks(const wf_group_params *params, uint64_t warps, uint64_t slots) {
    enum {
        /* With this many chunks for each warp, it matters little that some get one more. */
        ROUNDS = 8,
        /* A chunk starts with a search, and may end in a merge. */
        GOOD_CHUNK = 1 << 15
    };
    const uint64_t length = params->within.count + params->groups * WF_SEGMENT_COST;
    const uint64_t wanted =
        wf_larger(length / GOOD_CHUNK, wf_smaller(wf_divide_up(length, WF_LEAST_CHUNK), warps));
    const uint64_t chunks = wf_smaller(wanted, wf_smaller(slots / 2, warps * ROUNDS));
    return (uint32_t)(chunks > warps ? chunks / warps * warps : chunks);
}

/* Each multiprocessor gets one block, as large as its shared memory allows. But nearly every launch
 * finds nothing to do, so a small call's has only the warps that all its groups could use. */
static void shape_launch(const wf_device_info *info, uint32_t threads,
                         const wf_group_params *params, wf_launch *launch) {
    enum { ELEMENTS_PER_WARP = 2048, FEWEST_WARPS = 2 };
    const uint64_t warp_bytes =
        sizeof(int64_t) * (WF_WARP * params->exact.thread_words + WF_EXACT_QUEUE_WORDS);
    const uint64_t most =
        wf_smaller(threads / WF_WARP, info->max_shared_bytes_per_block / warp_bytes);
    const uint64_t elements = params->within.count * (params->offsets ? 1 : params->groups);
    const uint64_t useful = elements / ELEMENTS_PER_WARP + wf_divide_up(params->groups, WF_WARP);
    const uint64_t spread = wf_larger(wf_divide_up(useful, info->multiprocessors), FEWEST_WARPS);
    const uint64_t warps = wf_larger(wf_smaller(wf_smaller(spread, useful), most), 1);
    launch->block[0] = (uint32_t)warps * WF_WARP;
    launch->grid[0] = (uint32_t)wf_smaller(wf_divide_up(useful, warps), info->multiprocessors);
    launch->shared_bytes = (uint32_t)(warps * warp_bytes);
}

wf_status wf_gpu_launch_exact(wf_workspace *workspace, const wf_exact_plan *plan,
                              wf_group_params *params, wf_stream *stream) {
    const wf_partials *partials = &workspace->partials;
    wf_exact_params *exact = &params->exact;
    *exact = plan->params;
    params->in_vectors = plan->loads_vectors;
    params->slots = partials->slots;
    params->tickets = partials->tickets;
    params->slot_words =
        WF_EXACT_HEADER_WORDS + WF_SPECIAL_KINDS + exact->sum_digits + exact->product_digits;
    exact->slots =
        (uint32_t)wf_smaller(partials->slot_words / params->slot_words, partials->ticket_count);
    wf_launch shape = {.size = sizeof shape, .stream = stream};
    shape_launch(wf_device_properties(workspace->device), plan->threads, params, &shape);
    if (params->offsets)
        params->chunks = wf_gpu_count_chunks(
            params, (uint64_t)shape.grid[0] * shape.block[0] / WF_WARP, exact->slots);
    void *arguments[] = {params};
    return wf_kernel_launch(plan->kernel, &shape, arguments);
}
