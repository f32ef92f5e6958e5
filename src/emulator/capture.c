/* What the capture of a CUDA graph forbids, and the user objects that a graph holds. No work is
 * recorded here: tests pretend to make a graph. */
#include <stdlib.h>

#include "emulator/calls.h"

struct cu_user_object {
    void *data;
    void (*destroy)(void *data);
    atomic_uint references;
};

/* A graph's hold on a user object. */
typedef struct hold {
    struct hold *next;
    cu_user_object *object;
    unsigned references;
} hold;

/* One stands for all the graphs that have been captured. */
static struct cu_graph { _Atomic(hold *) holds; } graphs;

static _Atomic(wf_stream *) captured;
static _Atomic uint64_t capture_id;
static atomic_bool spoilt;
static _Thread_local int thread_mode;

void wf_emu_begin_capture(wf_stream *stream) {
    spoilt = false;
    capture_id++;
    captured = stream;
}

bool wf_emu_end_capture(void) {
    captured = NULL;
    return !spoilt;
}

static cu_result spoil(cu_result error) {
    spoilt = true;
    return error;
}

cu_result wf_emu_check_capture(wf_emu_call call) {
    if (!captured || thread_mode == CU_CAPTURE_RELAXED) return CU_OK;
    switch (call) {
    case WF_CALL_alloc:
    case WF_CALL_free:
    case WF_CALL_alloc_host:
    case WF_CALL_free_host:
    case WF_CALL_stream_synchronize:
    case WF_CALL_event_synchronize:
    case WF_CALL_module_unload: return spoil(CU_CAPTURE_UNSUPPORTED);
    default: return CU_OK;
    }
}

cu_result wf_emu_check_captured_stream(wf_emu_call call, const wf_stream *stream) {
    if (!captured) return CU_OK;
    const bool asks = call == WF_CALL_stream_is_capturing || call == WF_CALL_stream_capture_info;
    if (!stream) return asks ? CU_CAPTURE_IMPLICIT : spoil(CU_CAPTURE_IMPLICIT);
    const bool waits = call == WF_CALL_stream_synchronize;
    return waits && stream == captured ? spoil(CU_CAPTURE_UNSUPPORTED) : CU_OK;
}

cu_result wf_emu_stream_is_capturing(wf_stream *stream, int *capture_status) {
    cu_device device;
    const cu_result error = wf_emu_enter_stream(WF_CALL_stream_is_capturing, stream, &device);
    if (!error) *capture_status = stream && stream == captured;
    return error;
}

cu_result wf_emu_stream_capture_info(wf_stream *stream, int *capture_status, uint64_t *id,
                                     cu_graph **graph, cu_graph_node *const **dependencies,
                                     size_t *dependency_count) {
    cu_device device;
    const cu_result error = wf_emu_enter_stream(WF_CALL_stream_capture_info, stream, &device);
    if (error) return error;
    *capture_status = stream && stream == captured;
    if (!*capture_status) return CU_OK;
    if (id) *id = capture_id;
    if (graph) *graph = &graphs;
    if (dependencies) *dependencies = NULL;
    if (dependency_count) *dependency_count = 0;
    return CU_OK;
}

cu_result wf_emu_context_synchronize(void) {
    cu_device device;
    const cu_result error = wf_emu_enter_context(WF_CALL_context_synchronize, &device);
    return error || !captured ? error : spoil(CU_CAPTURE_UNSUPPORTED);
}

cu_result wf_emu_user_object_create(cu_user_object **object, void *data,
                                    void (*destroy)(void *data), unsigned references,
                                    unsigned flags) {
    const cu_result error = wf_emu_enter(WF_CALL_user_object_create);
    if (error) return error;
    if (!object || !destroy || !references || flags != CU_DESTRUCTOR_UNSYNCHRONIZED)
        return CU_INVALID_VALUE;
    *object = malloc(sizeof **object);
    if (!*object) return CU_OUT_OF_MEMORY;
    **object = (cu_user_object){data, destroy, references};
    return CU_OK;
}

cu_result wf_emu_user_object_release(cu_user_object *object, unsigned references) {
    if (atomic_fetch_sub(&object->references, references) > references) return CU_OK;
    object->destroy(object->data);
    free(object);
    return CU_OK;
}

cu_result wf_emu_graph_retain_user_object(cu_graph *graph, cu_user_object *object,
                                          unsigned references, unsigned flags) {
    const cu_result error = wf_emu_enter(WF_CALL_graph_retain_user_object);
    if (error) return error;
    if (graph != &graphs || !object || !references || flags) return CU_INVALID_VALUE;
    hold *added = malloc(sizeof *added);
    if (!added) return CU_OUT_OF_MEMORY;
    object->references += references;
    *added = (hold){graph->holds, object, references};
    while (!atomic_compare_exchange_weak(&graph->holds, &added->next, added)) continue;
    return CU_OK;
}

void wf_emu_destroy_graphs(void) {
    for (hold *each = atomic_exchange(&graphs.holds, NULL), *next; each; each = next) {
        next = each->next;
        wf_emu_user_object_release(each->object, each->references);
        free(each);
    }
}

cu_result wf_emu_exchange_capture_mode(int *mode) {
    const int before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CU_OK;
}
