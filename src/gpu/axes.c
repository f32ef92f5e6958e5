/* Plans the fast path along axes: which layout suits the strides, how many lanes read each group,
 * and whether blocks share groups. kernels/params.h explains the terms. */
#include "gpu/axes.h"

#include "core/integers.h"

enum { WORD_BYTES = 4, LINE_BYTES = 128, BLOCK_WARPS = WF_FAST_THREADS / WF_WARP };

/* ---- Choosing a layout ----------------------------------------------------------------------- */

static int operands_of(const wf_group_params *params) {
    return params->within.format[WF_Y].bytes ? 2 : 1;
}

static uint64_t longer_stride(const wf_kernel_dimension *along) {
    return wf_larger(wf_magnitude(along->bytes[WF_X]), wf_magnitude(along->bytes[WF_Y]));
}

/* Whether an element is nearer to the next group's than to the next of its own, as in columns. */
static bool lies_across(const wf_group_params *params) {
    return params->groups > 1 &&
           longer_stride(params->between.dimension) < longer_stride(params->within.shape.dimension);
}

/* The bits that are set in any stride of a shape from dimension `first` on: of operand `o`, less
 * that of `base` unless it is the same operand. */
static uint64_t stride_bits(const wf_kernel_shape *shape, uint32_t first, int o, int base) {
    uint64_t bits = 0;
    for (const wf_kernel_dimension *d = shape->dimension + first;
         d < shape->dimension + shape->rank; d++)
        if (d->extent > 1)
            bits |= (uint64_t)d->bytes[o] - (o == base ? 0 : (uint64_t)d->bytes[base]);
    return bits;
}

bool wf_gpu_is_ragged(const wf_group_params *params) {
    const wf_strided_input *within = &params->within;
    const uint64_t run = within->shape.dimension[0].extent * (uint64_t)within->format[WF_X].bytes;
    return (run | (uintptr_t)within->data[WF_X] | stride_bits(&within->shape, 1, WF_X, WF_X) |
            stride_bits(&params->between, 0, WF_X, WF_X)) %
           WF_VECTOR_BYTES;
}

bool wf_gpu_can_load_vectors(const wf_group_params *params) {
    const wf_strided_input *within = &params->within;
    const int64_t *step = within->shape.dimension[0].bytes;
    if (step[WF_X] != within->format[WF_X].bytes) return false;
    const uint64_t skews = ((uintptr_t)within->data[WF_Y] - (uintptr_t)within->data[WF_X]) |
                           stride_bits(&within->shape, 1, WF_Y, WF_X) |
                           stride_bits(&params->between, 0, WF_Y, WF_X);
    return operands_of(params) == 1 || (step[WF_Y] == step[WF_X] && skews % WF_VECTOR_BYTES == 0);
}

static bool suits_vectors(const wf_group_params *params) {
    /* In a shorter run, ragged ends cost more than vectors save. */
    const int32_t bytes = params->within.format[WF_X].bytes;
    const uint64_t least_ragged_run = bytes < WORD_BYTES ? 32 : bytes == WORD_BYTES ? 256 : 4096;
    const wf_strided_input *within = &params->within;
    const wf_kernel_dimension *run = within->shape.dimension;
    if (!wf_gpu_can_load_vectors(params)) return false;
    /* The padding of ragged runs would throw out the elements' positions. */
    return !wf_gpu_is_ragged(params) ||
           (run->extent >= least_ragged_run && (within->shape.rank == 1 || !params->wants_indices));
}

/* Whether an operand's neighbouring groups have their elements together in aligned words. */
static bool has_packed_words(const wf_group_params *params, int o) {
    const wf_strided_input *within = &params->within;
    const wf_kernel_dimension *across = params->between.dimension;
    const uint64_t bytes = (uint64_t)within->format[o].bytes;
    const uint64_t bits = across->extent * bytes | (uintptr_t)within->data[o] |
                          stride_bits(&within->shape, 0, o, o) |
                          stride_bits(&params->between, 1, o, o);
    return bytes < WORD_BYTES && across->bytes[o] == (int64_t)bytes && bits % WORD_BYTES == 0;
}

static bool suits(int layout, const wf_group_params *params) {
    const uint64_t count = params->within.count;
    if (params->within.data[WF_MASK])
        return layout == WF_LAYOUT_MASKED && params->within.format[WF_MASK].bytes == 1;
    if (layout == WF_LAYOUT_SHORT)
        return count && count <= WF_LONGEST_SHORT_GROUP && params->outputs == 1;
    if (layout == WF_LAYOUT_PACKED)
        return has_packed_words(params, WF_X) &&
               (!params->between.dimension[0].bytes[WF_Y] || has_packed_words(params, WF_Y));
    return layout == WF_LAYOUT_VECTORS ? suits_vectors(params) : layout == WF_LAYOUT_ELEMENTS;
}

static wf_group_key generic_kernel(const wf_task *task, const wf_group_params *params) {
    return (wf_group_key){.family = wf_family_for(params->parts, params->outputs),
                          .layout = WF_LAYOUT_ELEMENTS,
                          .operands = (uint32_t)operands_of(params),
                          .map = task->map,
                          .map_type = task->map_type};
}

/* The most specialised kernel that can do the work. One with a map is compiled to suit. */
static wf_group_key choose_kernel(const wf_task *task, const wf_group_params *params) {
    static const int layouts[] = {WF_LAYOUT_MASKED, WF_LAYOUT_SHORT, WF_LAYOUT_VECTORS,
                                  WF_LAYOUT_PACKED, WF_LAYOUT_ELEMENTS};
    const wf_group_key generic = generic_kernel(task, params);
    wf_group_key typed = generic;
    typed.type = task->operand[WF_X].type;
    if (generic.operands > 1 && task->operand[WF_Y].type != typed.type) return generic;
    const int families[] = {wf_gpu_typed_family(task, params), generic.family};
    for (size_t f = 0; f < 2; f++)
        for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
            typed.family = families[f];
            typed.layout = layouts[i];
            if ((task->map || wf_gpu_has_group_kernel(typed)) && suits(typed.layout, params))
                return typed;
        }
    return generic;
}

/* ---- Describing the units -------------------------------------------------------------------- */

static void widen_span(const wf_kernel_shape *shape, int o, uint64_t *first, uint64_t *bytes) {
    for (const wf_kernel_dimension *d = shape->dimension; d < shape->dimension + shape->rank; d++) {
        const uint64_t reach = (d->extent - 1) * wf_magnitude(d->bytes[o]);
        *bytes += reach;
        if (d->bytes[o] < 0) *first -= reach;
    }
}

static void describe_vectors(const wf_group_params *params, wf_axes_plan *plan) {
    const wf_strided_input *within = &params->within;
    const uint64_t per_vector = WF_VECTOR_BYTES / (uint64_t)within->format[WF_X].bytes;
    const uint64_t run = within->shape.dimension[0].extent;
    plan->is_ragged = wf_gpu_is_ragged(params);
    plan->run_units = wf_divide_up(run + (plan->is_ragged ? per_vector - 1 : 0), per_vector);
    plan->padding = (uint32_t)(plan->run_units * per_vector - run);
    for (int o = 0; o < operands_of(params); o++) {
        uint64_t first = (uintptr_t)within->data[o], bytes = (uint64_t)within->format[o].bytes;
        widen_span(&within->shape, o, &first, &bytes);
        widen_span(&params->between, o, &first, &bytes);
        plan->unit_bytes[o] = WF_VECTOR_BYTES;
        plan->first_address[o] = first;
        plan->vector_starts[o] = bytes < WF_VECTOR_BYTES ? 0 : bytes - WF_VECTOR_BYTES + 1;
    }
}

static void describe_planes(int layout, const wf_group_params *params, wf_axes_plan *plan) {
    const wf_kernel_shape *shape = &params->within.shape;
    plan->run_units = shape->dimension[0].extent;
    for (int o = 0; o < WF_OPERANDS; o++) plan->unit_bytes[o] = shape->dimension[0].bytes[o];
    if (layout == WF_LAYOUT_VECTORS) describe_vectors(params, plan);
    plan->has_runs = shape->rank > 1 && plan->run_units < WF_LONGEST_RUN;
    plan->whole_run = (int32_t)wf_smaller(plan->run_units, WF_LONGEST_RUN);
    const uint64_t runs = plan->has_runs ? shape->dimension[1].extent : 1;
    plan->plane_units = (int64_t)(runs * plan->run_units);
    plan->plane_elements = runs * shape->dimension[0].extent;
    plan->y_is_shared = !params->between.dimension[0].bytes[WF_Y];
}

/* Once the lanes are known: the steps from one of a lane's units to its next. */
static void describe_steps(const wf_group_params *params, wf_axes_plan *plan) {
    const int64_t run = (int64_t)plan->run_units, lanes = plan->lanes;
    const int64_t runs = plan->has_runs ? lanes / run : 0, units = lanes - runs * run;
    plan->step_units = (int32_t)units;
    plan->wrap_units = plan->has_runs ? (int32_t)run : 0;
    for (int o = 0; o < WF_OPERANDS; o++) {
        const int64_t next_run = plan->has_runs ? params->within.shape.dimension[1].bytes[o] : 0;
        plan->step[o] = runs * next_run + units * plan->unit_bytes[o];
        plan->wrap[o] = next_run - plan->wrap_units * plan->unit_bytes[o];
    }
}

/* ---- Dealing the groups out ------------------------------------------------------------------ */

/* What matters of a kernel in that. */
typedef struct capacity {
    uint64_t blocks, warps; /* that the device holds at once */
    uint64_t units;         /* that a lane loads in a round */
    uint64_t width;         /* the groups that it reads at once */
    uint64_t slot_words;
} capacity;

/* The least power of two that is not below `count`, but at most 32. */
static uint32_t lanes_for(uint64_t count) {
    uint32_t lanes = 1;
    while (lanes < WF_WARP && lanes < count) lanes *= 2;
    return lanes;
}

/* How many lanes read along each group. Merging a subwarp costs about as much as a round, so short
 * groups get fewer, while there are enough to keep the device busy and each load fills a line. */
static uint32_t lanes_along(const capacity *kernel, const wf_group_params *params,
                            const wf_axes_plan *plan, uint64_t planes) {
    enum { GOOD_ROUNDS = 8, GOOD_WAVES = 4, FEWEST_LANES = LINE_BYTES / WF_VECTOR_BYTES };
    const wf_kernel_dimension *along = params->within.shape.dimension;
    uint32_t lanes = WF_WARP;
    while (lanes > FEWEST_LANES &&
           planes * (uint64_t)plan->plane_units < kernel->units * GOOD_ROUNDS * lanes &&
           params->groups / kernel->warps * (lanes / 2) >= (uint64_t)GOOD_WAVES * WF_WARP)
        lanes /= 2;
    /* The rest of a short run's line may belong to the next groups. */
    if (plan->has_runs && params->groups > 1 && along->extent * longer_stride(along) < LINE_BYTES &&
        longer_stride(params->between.dimension) < longer_stride(along + 1))
        return (uint32_t)wf_smaller(lanes, lanes_for(plan->run_units));
    return lanes;
}

/* Neighbouring lanes go whichever way has the shorter stride: along a group, or across groups. */
static void form_subwarps(const capacity *kernel, const wf_group_params *params,
                          wf_axes_plan *plan) {
    const uint64_t planes = plan->plane_elements ? params->within.count / plan->plane_elements : 1;
    plan->interleaved = kernel->width > 1 || lies_across(params);
    const uint32_t lanes =
        plan->interleaved ? WF_WARP / lanes_for(params->between.dimension[0].extent / kernel->width)
                          : lanes_along(kernel, params, plan, planes);
    const uint64_t for_one_round = wf_divide_up((uint64_t)plan->plane_units, kernel->units);
    plan->lanes = (uint32_t)wf_smaller(lanes, lanes_for(for_one_round));
    plan->lane_bits = (uint32_t)__builtin_ctz(plan->lanes);
    plan->subwarps = WF_WARP / plan->lanes;
    plan->tiles = wf_divide_up(params->groups, plan->subwarps * kernel->width);
    plan->plane_rounds = wf_larger(wf_divide_up(for_one_round, plan->lanes), 1);
    plan->rounds = plan->plane_rounds * planes;
}

/* The time that `items` of so many rounds take, in rounds, where `takers` go at once. A partial
 * wave has more of the memory's bandwidth for each item, until the memory's latency limits it. */
static uint64_t time_for(uint64_t items, uint64_t takers, uint64_t rounds) {
    /* In thousandths, since the caller's floating-point mode may trap. */
    enum { WAVE = 1000, LEAST_WAVE = 600 };
    const uint64_t part =
        items % takers ? wf_larger(items % takers * WAVE / takers, LEAST_WAVE) : 0;
    return (items / takers * WAVE + part) * rounds;
}

/* Has blocks share the tiles, and splits those between blocks, if that is quicker. */
static void split_tiles(const capacity *kernel, const wf_partials *partials, wf_axes_plan *plan) {
    /* The costs of merging are in rounds. */
    enum { MOST_WAVES = 4, BLOCK_MERGE = 1, TREE_LEVEL = 3 };
    if (plan->rounds <= 2 || plan->tiles >= kernel->warps * MOST_WAVES) return;
    const uint64_t slots = wf_smaller(partials->slot_words / (kernel->slot_words * plan->subwarps),
                                      partials->ticket_count);
    const uint64_t most =
        wf_smaller(slots / (plan->tiles * kernel->width), wf_divide_up(plan->rounds, BLOCK_WARPS));
    uint64_t best = time_for(plan->tiles, kernel->warps, plan->rounds);
    for (uint64_t waves = 0; waves <= MOST_WAVES; waves++) {
        const uint64_t wanted = wf_smaller(waves * kernel->blocks / plan->tiles, most);
        const uint64_t share = wf_divide_up(plan->rounds, wf_larger(wanted, 1) * BLOCK_WARPS);
        const uint64_t splits =
            wf_divide_up(wf_divide_up(plan->rounds, wf_larger(share, 1)), BLOCK_WARPS);
        const uint64_t levels =
            (splits > 1) + (uint64_t)(splits > (uint64_t)WF_CHILDREN_PER_LANE * plan->lanes);
        const uint64_t time = time_for(plan->tiles * splits, kernel->blocks,
                                       share + BLOCK_MERGE + levels * TREE_LEVEL);
        if (time >= best) continue;
        best = time;
        plan->splits = (uint32_t)splits;
        plan->share_rounds = share;
    }
}

static void tabulate_short_groups(const wf_group_params *params, wf_axes_plan *plan) {
    const wf_kernel_shape *shape = &params->within.shape;
    plan->has_two_fragments = params->within.count > WF_SHORT_ITEMS;
    const uint32_t length = WF_SHORT_ITEMS << plan->has_two_fragments;
    for (uint32_t i = 0; i < params->within.count; i++) {
        int64_t offset[WF_MASK] = {0};
        for (uint32_t d = 0, rest = i; d < shape->rank; d++) {
            const wf_kernel_dimension *along = &shape->dimension[d];
            const uint32_t steps = rest % (uint32_t)along->extent;
            rest /= (uint32_t)along->extent;
            for (int o = 0; o < WF_MASK; o++) offset[o] += steps * along->bytes[o];
            plan->short_index[i] += steps * along->index_stride;
        }
        for (uint32_t load = i; load < WF_SHORT_LOADS; load += length) {
            plan->short_included |= 1u << load;
            for (int o = 0; o < WF_MASK; o++) plan->short_offset[o][load] = offset[o];
        }
    }
    plan->tiles = wf_divide_up(params->groups, (uint64_t)WF_WARP * (WF_SHORT_LOADS / length));
}

/* Few items are spread over the multiprocessors, in smaller blocks. */
static void shape_grid(const wf_gpu_plan *kernel, wf_axes_plan *plan, wf_launch *launch) {
    plan->items = plan->tiles * wf_larger(plan->splits, 1);
    const uint64_t warps =
        plan->splits ? BLOCK_WARPS
                     : wf_smaller(wf_divide_up(plan->items, kernel->multiprocessors), BLOCK_WARPS);
    const uint64_t takers_in_block = plan->splits ? 1 : warps;
    launch->block[0] = (uint32_t)warps * WF_WARP;
    launch->grid[0] =
        (uint32_t)wf_smaller(wf_divide_up(plan->items, takers_in_block), kernel->blocks);
    plan->takers = launch->grid[0] * (uint32_t)takers_in_block;
}

static wf_status make_plan(const wf_workspace *workspace, wf_group_key key,
                           const wf_group_params *params, wf_gpu_plan *found, wf_axes_plan *plan) {
    const wf_status status = wf_gpu_plan_groups(workspace->device, key, found);
    if (status) return status;
    *plan = (wf_axes_plan){0};
    if (key.layout == WF_LAYOUT_SHORT) {
        tabulate_short_groups(params, plan);
        return WF_OK;
    }
    const uint64_t bytes = key.type ? wf_types[key.type].bytes : sizeof(double);
    const capacity kernel = {
        .blocks = found->blocks,
        .warps = (uint64_t)found->blocks * BLOCK_WARPS,
        .units = key.layout == WF_LAYOUT_VECTORS ? WF_ROUND_VECTORS : WF_GROUP_ITEMS(bytes),
        .width = key.layout == WF_LAYOUT_PACKED ? WORD_BYTES / bytes : 1,
        .slot_words = key.family == WF_FAMILY_STATS ? WF_STATS_SLOT_WORDS : WF_FAST_SLOT_WORDS};
    describe_planes(key.layout, params, plan);
    form_subwarps(&kernel, params, plan);
    describe_steps(params, plan);
    split_tiles(&kernel, &workspace->partials, plan);
    plan->is_one_run = params->within.shape.rank == 1 && !plan->splits && plan->rounds <= INT32_MAX;
    return WF_OK;
}

static bool has_long_steps(const wf_axes_plan *plan) {
    for (int o = 0; o < WF_OPERANDS; o++)
        if (plan->step[o] != (int32_t)plan->step[o]) return true;
    return false;
}

wf_status wf_gpu_launch_axes(const wf_workspace *workspace, const wf_task *task,
                             wf_group_params *params, wf_stream *stream) {
    wf_gpu_plan found;
    wf_axes_plan plan;
    wf_status status = make_plan(workspace, choose_kernel(task, params), params, &found, &plan);
    if (!status && has_long_steps(&plan))
        status = make_plan(workspace, generic_kernel(task, params), params, &found, &plan);
    if (status) return status;
    wf_launch launch = {.size = sizeof launch, .stream = stream};
    shape_grid(&found, &plan, &launch);
    params->slots = workspace->partials.slots;
    params->tickets = workspace->partials.tickets;
    void *arguments[] = {params, &plan};
    return wf_kernel_launch(found.kernel, &launch, arguments);
}
