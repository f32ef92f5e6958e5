#include "gpu/batch.h"

#include "core/integers.h"
#include "gpu/describe.h"

_Static_assert(offsetof(wf_aggregate, extreme) == WF_AGGREGATE_WORDS * sizeof(int64_t),
               "an aggregate starts with its additive words");

void wf_batch_start(wf_batch *batch, wf_workspace *workspace, wf_aggregate *aggregate, bool adds,
                    wf_stream *stream) {
    batch->workspace = workspace;
    batch->stream = stream;
    batch->job = (wf_aggregate_job){
        .scratch = &workspace->scratch->aggregate, .aggregate = aggregate, .adds = adds};
    batch->list.pieces = 0;
}

static wf_status launch(wf_batch *batch, uint64_t count, uint64_t tiles, void *source) {
    wf_fit fit;
    wf_launch shape = {
        .size = sizeof shape, .shared_bytes = WF_AGGREGATE_TABLE_BYTES, .stream = batch->stream};
    batch->job.tiles = tiles;
    void *arguments[] = {&batch->job, source};
    wf_status status = wf_variant_fit(batch->workspace->device, batch->variant, &fit);
    if (!status) status = wf_fit_shape(&fit, count, tiles, &shape);
    if (!status) status = wf_kernel_launch(fit.kernel, &shape, arguments);
    batch->job.adds = true;
    return status;
}

static wf_status launch_list(wf_batch *batch) {
    wf_packed_source *list = &batch->list;
    if (!list->pieces) return WF_OK;
    const wf_piece *totals = &list->piece[list->pieces];
    const wf_status status = launch(batch, totals->first_element, totals->first_tile, list);
    list->pieces = 0;
    return status;
}

static void begin_launch(wf_batch *batch, const wf_task *task, wf_variant variant) {
    batch->variant = variant;
    batch->job.parts = task->parts;
    batch->job.skip_nan = task->skip_nan;
    batch->job.indices_rise = wf_indices_rise(task);
    batch->job.origin = task->origin;
    wf_describe_scalars(task, &batch->job.scalars);
}

static wf_status launch_strided(wf_batch *batch, const wf_task *task) {
    wf_strided_source source;
    wf_describe_source(task, &source);
    const uint64_t tile = (uint64_t)WF_STRIDED_VALUES * WF_WARP;
    return launch(batch, task->count, wf_divide_up(task->count, tile), &source);
}

static bool is_packed(const wf_task *task) {
    const wf_operand *x = &task->operand[WF_X], *y = &task->operand[WF_Y];
    if (!wf_task_is_contiguous(task)) return false;
    return !y->data ||
           (y->type == x->type && ((uintptr_t)x->data - (uintptr_t)y->data) % WF_VECTOR_BYTES == 0);
}

static bool continues_list(const wf_batch *batch, const wf_task *task, wf_variant variant) {
    const wf_packed_source *list = &batch->list;
    return list->pieces && list->pieces < WF_MAX_PIECES && variant.type == batch->variant.type &&
           task->is_bool[WF_X] == list->is_bool[WF_X] &&
           task->is_bool[WF_Y] == list->is_bool[WF_Y] &&
           task->dimension[0].index_stride == list->index_stride &&
           task->origin ==
               batch->job.origin + list->piece[list->pieces].first_element * list->index_stride;
}

static void append(wf_packed_source *list, const wf_task *task, uint32_t operands) {
    const uint64_t bytes = wf_type_size(task->operand[WF_X].type);
    const uint64_t skew = (uintptr_t)task->operand[WF_X].data % WF_BODY_ALIGNMENT / bytes;
    const uint64_t tile = WF_PACKED_VALUES(bytes, operands) * WF_WARP;
    wf_piece *piece = &list->piece[list->pieces++];
    for (int o = WF_X; o <= WF_Y; o++) piece->data[o] = task->operand[o].data;
    piece[1] = (wf_piece){.first_element = piece->first_element + task->count,
                          .first_tile = piece->first_tile + wf_divide_up(skew + task->count, tile)};
}

wf_status wf_batch_add(wf_batch *batch, const wf_task *task) {
    const wf_variant variant = {is_packed(task) ? task->operand[WF_X].type : 0,
                                task->operand[WF_Y].data ? 2 : 1, task->map, task->map_type};
    if (!continues_list(batch, task, variant)) {
        const wf_status status = launch_list(batch);
        if (status) return status;
        begin_launch(batch, task, variant);
        if (!variant.type) return launch_strided(batch, task);
        batch->list.index_stride = task->dimension[0].index_stride;
        for (int o = WF_X; o <= WF_Y; o++) batch->list.is_bool[o] = task->is_bool[o];
        batch->list.piece[0] = (wf_piece){0};
    }
    append(&batch->list, task, variant.operands);
    return WF_OK;
}

wf_status wf_batch_finish(wf_batch *batch) {
    const wf_status status = launch_list(batch);
    if (status || batch->job.adds) return status;
    return wf_fill_async(batch->workspace->device, batch->job.aggregate, 0, sizeof(wf_aggregate),
                         batch->stream);
}
