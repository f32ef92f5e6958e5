/* Reductions by key: describes them to the kernels, and launches those that the plan has chosen.
 * kernels/keyed/params.h explains the terms. */
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "gpu/gpu.h"
#include "gpu/groups.h"
#include "gpu/keyed_plan.h"
#include "os/pool.h"

typedef struct keyed_call {
    wf_workspace *workspace;
    const wf_device_info *device;
    const wf_keyed *keyed;
    wf_stream *stream;
    wf_keyed_plan plan;
    char *scratch;
    wf_group_params params;
    wf_keyed_params own;
} keyed_call;

/* ---- The parameters -------------------------------------------------------------------------- */

static void describe_keys(const wf_keyed *keyed, wf_keyed_params *own) {
    const wf_format format = wf_format_of(keyed->keys.type);
    own->keys = keyed->keys.data;
    own->key_step = keyed->keys.stride * format.bytes;
    own->key_format = format;
    own->key_is_bool = keyed->keys.is_bool;
    /* From there on, a signed key is negative. */
    const uint64_t negative = format.is_signed ? UINT64_C(1) << (8 * format.bytes - 1) : UINT64_MAX;
    own->key_limit = (uint32_t)wf_smaller(keyed->groups, negative);
    own->length = keyed->along.extent;
    own->index_stride = keyed->along.index_stride;
    own->outer = (uint32_t)keyed->outer.extent;
    own->groups = (uint32_t)keyed->groups;
    own->inner = (uint32_t)keyed->inner.extent;
    own->outputs = (uint32_t)keyed->outputs;
    own->is_vector = own->outer == 1 && own->inner == 1 && keyed->keys.stride == 1;
}

static bool suits_runs(const void *data, wf_type type) {
    const uint64_t bytes = wf_smaller((uint64_t)WF_KEYED_RUN * wf_type_size(type), WF_VECTOR_BYTES);
    return !((uintptr_t)data & (bytes - 1));
}

static void describe(keyed_call *call, const wf_output *outputs, uint32_t count) {
    const wf_keyed_plan *plan = &call->plan;
    wf_gpu_describe_task(call->workspace, &call->keyed->task, &call->params);
    wf_gpu_describe_outputs(outputs, count, &call->params);
    wf_gpu_describe_length(call->keyed->task.count, &call->params);
    call->params.indices_rise = false;
    call->own = (wf_keyed_params){
        .flags = &call->workspace->scratch->keyed_flags,
        .bad_key = &call->workspace->scratch->bad_key,
        .adds_to_results = call->keyed->adds_to_results,
        .cell = plan->cell,
        .cells = (int32_t *)(call->scratch + plan->at.cells),
        .cell_count = (uint32_t)call->keyed->outputs,
        .clears_cells = plan->is_small,
        .value_format = plan->value_format,
        .positions =
            plan->finds_positions ? (uint64_t *)(call->scratch + plan->at.positions) : NULL,
        .marks = plan->redo_cell.words ? (wf_marks *)(call->scratch + plan->at.marks) : NULL,
        .table = plan->table,
        .deal = plan->deal,
        .rows = plan->rows};
    describe_keys(call->keyed, &call->own);
    const wf_keys *keys = &call->keyed->keys;
    const wf_operand *operand = call->keyed->task.operand;
    call->own.keys_in_runs =
        call->own.is_vector && !keys->is_bool && suits_runs(keys->data, keys->type);
    call->own.values_in_runs = call->own.keys_in_runs && !operand[WF_MASK].data &&
                               suits_runs(operand[WF_X].data, operand[WF_X].type);
}

/* ---- Launching ------------------------------------------------------------------------------- */

/* A launch's kernel and shape. It has `blocks`, or with `is_persistent`, no more of them than the
 * device holds at once. */
typedef struct step {
    wf_keyed_kernel kernel;
    uint64_t blocks;
    uint32_t threads, shared_bytes;
    bool is_persistent;
    uint32_t slices;
} step;

static wf_status launch(keyed_call *call, step next) {
    const wf_task *task = &call->keyed->task;
    const wf_group_key key = {.family = call->plan.rows_family,
                              .type = call->plan.type,
                              .operands = task->operand[WF_Y].type ? 2 : 1,
                              .map = task->map,
                              .map_type = task->map_type};
    wf_kernel *kernel;
    uint32_t resident = 0;
    wf_status status = wf_gpu_keyed_kernel(call->workspace->device, next.kernel, key, &kernel);
    if (!status && next.is_persistent && next.blocks > call->device->multiprocessors) {
        status = wf_kernel_occupancy(kernel, next.threads, next.shared_bytes, &resident);
        next.blocks = wf_smaller(next.blocks, (uint64_t)resident * call->device->multiprocessors);
    }
    if (status) return status;
    const wf_launch shape = {.size = sizeof shape,
                             .shared_bytes = next.shared_bytes,
                             .grid = {(uint32_t)wf_larger(next.blocks, 1), next.slices},
                             .block = {next.threads},
                             .stream = call->stream};
    void *arguments[] = {&call->params, &call->own};
    return wf_kernel_launch(kernel, &shape, arguments);
}

/* For a kernel whose threads each take so many of `items` at a time. */
static step over(wf_keyed_kernel kernel, uint64_t items, uint32_t threads, uint32_t each) {
    return (step){.kernel = kernel,
                  .blocks = wf_divide_up(items, (uint64_t)threads * each),
                  .threads = threads,
                  .is_persistent = true};
}

/* ---- The routes through cells ---------------------------------------------------------------- */

/* A block empties its whole table for each part, so a short input gets fewer blocks. */
static wf_status launch_tables(keyed_call *call) {
    enum { LEAST_SHARE = 4096 };
    const wf_keyed_plan *plan = &call->plan;
    const uint64_t useful = wf_divide_up(call->own.count, wf_larger(plan->table.keys, LEAST_SHARE));
    return launch(call,
                  (step){.kernel = WF_KEYED_TABLE,
                         .blocks = wf_smaller(useful, call->device->multiprocessors / plan->slices),
                         .threads = WF_TABLE_THREADS,
                         .shared_bytes = plan->table.cells * plan->cell.words * sizeof(int32_t),
                         .slices = plan->slices});
}

static wf_status add_in_parts(keyed_call *call) {
    const wf_keyed_plan *plan = &call->plan;
    wf_deal_plan *deal = &call->own.deal;
    deal->starts = (uint32_t *)(call->scratch + plan->at.starts);
    deal->is_dealt = deal->starts + deal->parts + 1;
    deal->cursors = (uint32_t *)(call->scratch + plan->at.cursors);
    deal->values = call->scratch + plan->at.values;
    deal->keys = (uint16_t *)(call->scratch + plan->at.keys);
    const step dealing = {.kernel = WF_KEYED_DEAL,
                          .blocks = wf_divide_up(call->own.count, deal->tile),
                          .threads = plan->deal_threads,
                          .shared_bytes = plan->deal_bytes,
                          .is_persistent = true};
    wf_status status = launch(
        call, over(WF_KEYED_COUNT_PARTS, call->own.count, WF_TABLE_THREADS, WF_STRIDED_ITEMS));
    if (!status) status = launch(call, dealing);
    return status ? status : launch_tables(call);
}

static wf_status add_piece(keyed_call *call) {
    if (call->plan.route == WF_ROUTE_PARTS) return add_in_parts(call);
    if (call->plan.route == WF_ROUTE_TABLES) return launch_tables(call);
    return launch(call, over(WF_KEYED_DIRECT, call->own.count, WF_KEYED_THREADS, WF_STRIDED_ITEMS));
}

static wf_status find_positions(keyed_call *call) {
    step finding = over(WF_KEYED_POSITIONS, call->own.count, WF_TABLE_THREADS, WF_STRIDED_ITEMS);
    const uint64_t bytes = 2 * call->keyed->outputs * (uint64_t)call->plan.value_format.bytes;
    call->own.caches_extremes = bytes <= call->device->max_shared_bytes_per_block;
    if (call->own.caches_extremes) finding.shared_bytes = (uint32_t)bytes;
    return launch(call, finding);
}

static wf_status for_each_piece(keyed_call *call, uint64_t longest,
                                wf_status (*take)(keyed_call *)) {
    const uint64_t count = call->keyed->task.count;
    wf_status status = WF_OK;
    for (call->own.first = 0; call->own.first < count && !status; call->own.first += longest) {
        call->own.count = (uint32_t)wf_smaller(count - call->own.first, longest);
        status = take(call);
    }
    return status;
}

static wf_status fill_cells(keyed_call *call) {
    const wf_keyed_plan *plan = &call->plan;
    const step sampling = {.kernel = WF_KEYED_WINDOW, .threads = WF_TABLE_THREADS};
    wf_status status = plan->cell.span ? launch(call, sampling) : WF_OK;
    if (!status)
        status = for_each_piece(call, plan->deal.parts ? plan->deal.capacity : WF_LONGEST_PIECE,
                                add_piece);
    if (status || !plan->finds_positions) return status;
    return for_each_piece(call, WF_LONGEST_PIECE, find_positions);
}

/* The kernels that read cells have no map, and are told that its values are floating instead. */
static wf_status read_cells(keyed_call *call, step reading) {
    wf_format *format = &call->params.within.format[WF_X];
    const wf_format own = *format;
    if (call->keyed->task.map) *format = wf_format_of(WF_F64);
    const wf_status status = launch(call, reading);
    *format = own;
    return status;
}

static wf_status reduce_through_cells(keyed_call *call) {
    const wf_status status = fill_cells(call);
    return status
               ? status
               : read_cells(call, over(WF_KEYED_ROUND, call->keyed->outputs, WF_KEYED_THREADS, 1));
}

/* ---- The route for rows ---------------------------------------------------------------------- */

static void describe_rows(keyed_call *call) {
    const wf_keyed *keyed = call->keyed;
    const wf_keyed_offsets *at = &call->plan.at;
    wf_rows_plan *rows = &call->own.rows;
    for (int o = 0; o < WF_OPERANDS; o++) {
        const int64_t bytes = call->params.within.format[o].bytes;
        rows->outer[o] = keyed->outer.stride[o] * bytes;
        rows->along[o] = keyed->along.stride[o] * bytes;
        rows->inner[o] = keyed->inner.stride[o] * bytes;
    }
    const uint64_t bytes = (uint64_t)call->params.within.format[WF_X].bytes;
    const uint64_t starts = (uintptr_t)keyed->task.operand[WF_X].data |
                            keyed->inner.extent * bytes | (uint64_t)rows->outer[WF_X] |
                            (uint64_t)rows->along[WF_X];
    if (keyed->inner.stride[WF_X] != 1 || starts & (rows->width * bytes - 1))
        wf_shape_rows(keyed->inner.extent, 1, rows);
    rows->counts = (uint32_t *)(call->scratch + at->counts);
    rows->ends = (uint32_t *)(call->scratch + at->ends);
    rows->order = (uint32_t *)(call->scratch + at->order);
    call->params.tickets = (uint32_t *)(call->scratch + at->tickets);
    call->params.slots = (int64_t *)(call->scratch + at->slots);
    call->params.slot_words = call->plan.slot_words;
}

static wf_status sort_rows(keyed_call *call) {
    wf_keyed_params *own = &call->own;
    own->outer = own->inner = 1;
    own->is_vector = call->keyed->keys.stride == 1;
    own->count = (uint32_t)own->length;
    step tallying = {WF_KEYED_COUNT_ROWS, wf_divide_up(own->count, WF_SORT_TILE), WF_KEYED_THREADS,
                     .is_persistent = false};
    const step allotting = {WF_KEYED_ALLOT_ROWS, wf_divide_up(own->groups, WF_KEYED_THREADS),
                            WF_KEYED_THREADS, .is_persistent = false};
    wf_status status = launch(call, tallying);
    if (!status) status = launch(call, allotting);
    tallying.kernel = WF_KEYED_ORDER_ROWS;
    if (!status) status = launch(call, tallying);
    describe_keys(call->keyed, own);
    return status;
}

static wf_status reduce_rows(keyed_call *call) {
    describe_rows(call);
    const wf_status status = sort_rows(call);
    if (status) return status;
    const wf_rows_plan *rows = &call->own.rows;
    const uint64_t splits = call->keyed->outer.extent * rows->tiles * rows->stretches;
    const uint64_t lanes = wf_larger(call->keyed->outputs / rows->width, splits * WF_WARP);
    return launch(call, over(rows->width > 1 ? WF_KEYED_WIDE_ROWS : WF_KEYED_ROWS, lanes,
                             WF_KEYED_THREADS, 1));
}

/* ---- Whole calls ----------------------------------------------------------------------------- */

static wf_status redo_marked(keyed_call *call) {
    const wf_keyed_plan *plan = &call->plan;
    const uint64_t cells = (plan->bytes - plan->at.redo) / sizeof(int32_t) / plan->redo_cell.words;
    call->own.cell = plan->redo_cell;
    call->own.cells = (int32_t *)(call->scratch + plan->at.redo);
    call->own.cell_count = (uint32_t)wf_smaller(cells, WF_LONGEST_PIECE);
    return launch(call, over(WF_KEYED_REDO, call->keyed->task.count + call->keyed->outputs,
                             WF_KEYED_THREADS, WF_STRIDED_ITEMS));
}

static wf_status check_limit(const wf_keyed *keyed) {
    if (keyed->outputs <= WF_MOST_KEYED_OUTPUTS) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT,
                   "a GPU gives up to %" PRIu64 " results by key, but this call has %" PRIu64,
                   WF_MOST_KEYED_OUTPUTS, keyed->outputs);
}

static wf_status check_scratch(const wf_keyed_plan *plan, wf_scratch scratch) {
    if (plan->bytes > scratch.bytes)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "this reduction by key needs at least %" PRIu64
                       " bytes of scratch, but the options give it %" PRIu64,
                       plan->bytes, scratch.bytes);
    if (plan->is_small || (uintptr_t)scratch.memory % WF_VECTOR_BYTES == 0) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "the scratch at %p is not aligned to %d bytes",
                   (void *)scratch.memory, WF_VECTOR_BYTES);
}

static wf_status clear_scratch(const keyed_call *call) {
    if (call->plan.is_small) return WF_OK;
    return wf_fill_async(call->workspace->device, call->scratch, 0, call->plan.at.zeroed,
                         call->stream);
}

wf_status wf_gpu_keyed_scratch(wf_device *device, const wf_keyed *keyed, const wf_output *outputs,
                               uint32_t count, wf_scratch_size *size) {
    const wf_status status = check_limit(keyed);
    if (status) return status;
    wf_keyed_plan plan;
    wf_plan_keyed(wf_device_properties(device), keyed, outputs, count, UINT64_MAX, &plan);
    size->best = plan.bytes;
    if (plan.bytes) wf_plan_keyed(wf_device_properties(device), keyed, outputs, count, 0, &plan);
    size->least = wf_smaller(plan.bytes, size->best);
    return WF_OK;
}

wf_status wf_gpu_round_keyed(wf_workspace *workspace, const wf_keyed *keyed,
                             const wf_output *outputs, uint32_t count, wf_scratch scratch,
                             wf_stream *stream) {
    keyed_call call;
    call.workspace = workspace;
    call.device = wf_device_properties(workspace->device);
    call.keyed = keyed;
    call.stream = stream;
    wf_status status = check_limit(keyed);
    if (status) return status;
    wf_plan_keyed(call.device, keyed, outputs, count, scratch.bytes, &call.plan);
    status = check_scratch(&call.plan, scratch);
    if (!status) status = wf_workspace_partials(workspace, stream);
    if (status) return status;
    call.scratch = call.plan.is_small ? workspace->partials.cells : scratch.memory;
    describe(&call, outputs, count);
    status = clear_scratch(&call);
    if (!status)
        status =
            call.plan.route == WF_ROUTE_ROWS ? reduce_rows(&call) : reduce_through_cells(&call);
    if (!status && call.own.marks) status = redo_marked(&call);
    if (!status) return WF_OK;
    /* The next call must not find what this one's first kernels leave. */
    wf_hold_message();
    wf_fill_async(workspace->device, call.own.flags, 0, sizeof *call.own.flags, stream);
    wf_fill_async(workspace->device, workspace->partials.cells, 0, WF_SMALL_CELLS_BYTES, stream);
    wf_release_message();
    return status;
}

/* ---- Aggregates ------------------------------------------------------------------------------ */

/* Brings the aggregates of the launch's outputs to `words`. The first export reports a bad key. */
static wf_status download_aggregates(keyed_call *call, int64_t *words) {
    wf_device *device = call->workspace->device;
    const uint64_t bytes = sizeof *words * call->own.count * call->params.exact.aggregate_words;
    const step exporting = {WF_KEYED_EXPORT, wf_divide_up(call->own.count, WF_KEYED_THREADS),
                            WF_KEYED_THREADS, .is_persistent = false};
    wf_status status = wf_interrupt_status();
    if (!status) status = wf_fill_async(device, call->params.aggregates, 0, bytes, call->stream);
    if (!status) status = read_cells(call, exporting);
    if (!status) status = wf_workspace_check(call->workspace, call->stream);
    return status ? status
                  : wf_copy(device, WF_FROM_DEVICE, words, call->params.aggregates, bytes,
                            call->stream);
}

/* The aggregates come through the staging buffer, as many at a time as it holds. */
static wf_status export_cells(keyed_call *call, wf_aggregate_sink sink) {
    const wf_keyed *keyed = call->keyed;
    const uint32_t length =
        keyed->task.parts & ~WF_PART_SUM ? WF_WHOLE_AGGREGATE_WORDS : WF_SHORT_AGGREGATE_WORDS;
    const uint64_t at_once =
        wf_smaller(WF_STAGING_BYTES / sizeof(int64_t) / length, keyed->outputs);
    char *staging;
    wf_status status = wf_workspace_staging(call->workspace, &staging);
    call->params.aggregates = (int64_t *)staging;
    call->params.exact.aggregate_words = length;
    int64_t *words = malloc(at_once * length * sizeof *words);
    bool has_memory = words;
    wf_aggregate aggregate = {0};
    for (uint64_t first = 0; first < keyed->outputs && has_memory && !status; first += at_once) {
        call->own.first = first;
        call->own.count = (uint32_t)wf_smaller(at_once, keyed->outputs - first);
        status = download_aggregates(call, words);
        for (uint64_t i = 0; i < call->own.count && has_memory && !status; i++) {
            if (!words[i * length]) continue; /* the count comes first */
            memcpy(&aggregate, words + i * length, length * sizeof *words);
            has_memory = sink.take(sink.context, first + i, keyed->along.extent, &aggregate);
        }
    }
    free(words);
    return has_memory ? status
                      : wf_fail(WF_ERROR_MEMORY, "out of host memory for the outputs' states");
}

wf_status wf_gpu_aggregate_keyed(wf_workspace *workspace, const wf_keyed *keyed, wf_stream *stream,
                                 wf_aggregate_sink sink) {
    /* The host's part of this is slow enough that dealing in longer pieces would gain little. */
    enum { MOST_DEALT_BYTES = 256 << 20 };
    keyed_call call = {workspace, wf_device_properties(workspace->device), keyed, stream,
                       .scratch = NULL};
    wf_status status = check_limit(keyed);
    if (status) return status;
    wf_plan_keyed(call.device, keyed, NULL, 0, 0, &call.plan);
    wf_plan_keyed(call.device, keyed, NULL, 0, call.plan.bytes + MOST_DEALT_BYTES, &call.plan);
    status = wf_alloc(workspace->device, call.plan.bytes, (void **)&call.scratch);
    if (status) return status;
    describe(&call, NULL, 0);
    status = clear_scratch(&call);
    if (!status) status = fill_cells(&call);
    if (!status) status = export_cells(&call, sink);
    wf_hold_message();
    wf_free(workspace->device, call.scratch);
    wf_release_message();
    return status;
}
