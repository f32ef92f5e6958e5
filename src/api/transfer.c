/* Moves data to the device that works on it. A reduction with one output goes in chunks, through
 * buffers of a fixed size; one with many outputs copies each array whole. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/dispatch.h"
#include "core/integers.h"
#include "core/status.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "gpu/workspace.h"

/* ---- In chunks ------------------------------------------------------------------------------- */

typedef struct chunker {
    const wf_route *route;
    wf_aggregate *aggregate;
    bool moves[WF_OPERANDS];
    uint64_t share;       /* the bytes of the buffers that each moving operand has */
    char *host, *staging; /* for what leaves a GPU, and for what goes to one */
} chunker;

static wf_status run(const wf_task *task, const wf_route *route, wf_aggregate *aggregate) {
    if (!route->worker) return wf_cpu_reduce(task, route->threads, aggregate);
    return wf_gpu_reduce(route->workspace, task, wf_route_stream(route, route->worker), aggregate);
}

static uint64_t span_along(const wf_task *task, int operand, uint32_t d) {
    return (task->dimension[d].extent - 1) * wf_magnitude(task->dimension[d].stride[operand]) *
           wf_type_size(task->operand[operand].type);
}

/* The bytes that an operand spans, and how many of them are below its first element. */
static uint64_t span_of(const wf_task *task, int operand, uint64_t *below) {
    uint64_t bytes = wf_type_size(task->operand[operand].type);
    *below = 0;
    for (uint32_t d = 0; d < task->rank; d++) {
        bytes += span_along(task, operand, d);
        if (task->dimension[d].stride[operand] < 0) *below += span_along(task, operand, d);
    }
    return bytes;
}

/* Copies all that an operand spans, so that its strides stay as they are. */
static wf_status move_operand(const chunker *how, wf_task *task, int operand, uint64_t offset) {
    const wf_route *route = how->route;
    wf_device *home = route->home[operand];
    uint64_t below;
    const uint64_t bytes = span_of(task, operand, &below);
    const char *at = (const char *)task->operand[operand].data - below;
    wf_status status = WF_OK;
    if (home) {
        status = wf_copy(home, WF_FROM_DEVICE, how->host + offset, at, bytes,
                         wf_route_stream(route, home));
        at = how->host + offset;
    }
    if (!status && route->worker) {
        status = wf_copy_async(route->worker, WF_TO_DEVICE, how->staging + offset, at, bytes,
                               wf_route_stream(route, route->worker));
        at = how->staging + offset;
    }
    task->operand[operand].data = at + below;
    return status;
}

static wf_status move_and_run(const chunker *how, wf_task task) {
    wf_status status = wf_interrupt_status();
    uint64_t offset = 0;
    for (int o = 0; o < WF_OPERANDS && !status; o++) {
        if (!how->moves[o]) continue;
        status = move_operand(how, &task, o, offset);
        offset += how->share;
    }
    wf_simplify(&task);
    return status ? status : run(&task, how->route, how->aggregate);
}

/* The dimension that is most to blame for an operand not fitting; the rank if all fit. */
static uint32_t dimension_to_split(const chunker *how, const wf_task *task) {
    for (int o = 0; o < WF_OPERANDS; o++) {
        uint64_t below;
        if (!how->moves[o] || span_of(task, o, &below) <= how->share) continue;
        uint32_t widest = 0;
        for (uint32_t d = 1; d < task->rank; d++)
            if (span_along(task, o, d) > span_along(task, o, widest)) widest = d;
        return widest;
    }
    return task->rank;
}

/* Halves the task until each piece fits the buffers. Each level halves a count that is below 2^63,
 * which bounds the depth. */
static wf_status split(const chunker *how, const wf_task *task) {
    const uint32_t d = dimension_to_split(how, task);
    if (d == task->rank) return move_and_run(how, *task);
    const uint64_t extent = task->dimension[d].extent, across = task->count / extent;
    wf_task half = *task;
    half.dimension[d].extent = extent / 2;
    half.count = across * (extent / 2);
    const wf_status status = split(how, &half);
    if (status) return status;
    wf_advance(&half, &task->dimension[d], extent / 2);
    half.dimension[d].extent = extent - extent / 2;
    half.count = task->count - half.count;
    return split(how, &half);
}

wf_status wf_reduce_on_route(const wf_task *task, const wf_route *route, wf_aggregate *aggregate) {
    chunker how = {.route = route, .aggregate = aggregate};
    uint32_t moving = 0;
    bool downloads = false;
    for (int o = 0; o < WF_OPERANDS; o++) {
        how.moves[o] = task->operand[o].data && route->home[o] != route->worker;
        moving += how.moves[o];
        downloads |= how.moves[o] && route->home[o];
    }
    if (!moving) return run(task, route, aggregate);
    how.share = (uint64_t)WF_STAGING_BYTES / moving / WF_BODY_ALIGNMENT * WF_BODY_ALIGNMENT;
    wf_status status = route->worker ? wf_workspace_staging(route->workspace, &how.staging) : WF_OK;
    if (status) return status;
    how.host = downloads ? malloc(WF_STAGING_BYTES) : NULL;
    if (downloads && !how.host)
        return wf_fail(WF_ERROR_MEMORY, "out of host memory for a download buffer");
    status = split(&how, task);
    free(how.host);
    return status;
}

/* ---- Whole copies ---------------------------------------------------------------------------- */

wf_status wf_copies_allocate(wf_copies *copies, wf_device *device, uint64_t bytes, void **memory) {
    const wf_status status = device ? wf_alloc(device, bytes, memory) : WF_OK;
    if (status) return status;
    if (!device) *memory = malloc(bytes);
    if (!*memory)
        return wf_fail(WF_ERROR_MEMORY, "out of host memory for a copy of %" PRIu64 " bytes",
                       bytes);
    copies->device[copies->count] = device;
    copies->memory[copies->count++] = *memory;
    return WF_OK;
}

wf_status wf_copies_transfer(wf_copies *copies, void *to, wf_device *to_device, const void *from,
                             wf_device *from_device, uint64_t bytes) {
    wf_status status = WF_OK;
    if (from_device) {
        void *host = to;
        if (to_device) status = wf_copies_allocate(copies, NULL, bytes, &host);
        if (!status)
            status = wf_copy(from_device, WF_FROM_DEVICE, host, from, bytes,
                             wf_route_stream(copies->route, from_device));
        from = host;
    }
    if (status || !to_device) return status;
    return wf_copy(to_device, WF_TO_DEVICE, to, from, bytes,
                   wf_route_stream(copies->route, to_device));
}

wf_status wf_copies_fetch(wf_copies *copies, wf_span span, wf_device *home, wf_device *device,
                          const void **data) {
    if (home == device || !span.bytes) return WF_OK;
    void *memory;
    const wf_status status = wf_copies_allocate(copies, device, span.bytes, &memory);
    if (status) return status;
    *data = (const char *)memory + ((const char *)*data - span.start);
    return wf_copies_transfer(copies, memory, device, span.start, home, span.bytes);
}

void wf_copies_free(wf_copies *copies) {
    wf_hold_message();
    for (uint32_t i = 0; i < copies->count; i++)
        if (copies->device[i])
            wf_free(copies->device[i], copies->memory[i]);
        else
            free(copies->memory[i]);
    wf_release_message();
}
