/* Aggregates in a framework's own arrays of int64. Adding such arrays merges them, so its
 * all-reduce can join the shards of a norm, and on a GPU no step waits.
 *
 * Each digit is below 2^33 in magnitude, so 2^29 of them can be added. */
#include "native.h"

#include "api/accumulator.h"
#include "workspaces.h"

/* An empty accumulator beside an array. */
typedef struct lent_state {
    wf_accumulator *state;
    wf_device *gpu; /* NULL for the host */
    py_workspace *taken;
    wf_options options;
} lent_state;

/* `give_back` follows in any case. */
static wf_status take(const py_call *beside, const char *gpu, wf_op op, lent_state *lent) {
    wf_stream *stream = beside->options.stream;
    *lent = (lent_state){.options = {.size = sizeof(wf_options), .stream = stream}};
    if (!gpu) return wf_accumulator_create(WF_KEEP(op), NULL, &lent->state);
    wf_status status = wf_device_open(gpu, &lent->gpu);
    if (!status) status = py_workspace_take(lent->gpu, stream, true, &lent->taken);
    if (status) return status;
    return py_workspace_empty_state(lent->taken, WF_KEEP(op), stream, &lent->state);
}

static wf_status give_back(const lent_state *lent, wf_status status) {
    if (lent->taken) return py_workspace_give_back(lent->taken, lent->options.stream, status);
    wf_accumulator_destroy(lent->state);
    return status;
}

static wf_status copy(const lent_state *lent, void *to, const void *from) {
    return wf_copy_async(lent->gpu, WF_WITHIN_DEVICE, to, from, sizeof(wf_aggregate),
                         lent->options.stream);
}

static wf_status store(const py_calls *list, const lent_state *lent, wf_aggregate *aggregate) {
    const wf_status status =
        py_add_calls(lent->state, list, lent->gpu ? py_workspace_handle(lent->taken) : NULL);
    if (status) return status;
    if (lent->gpu) return copy(lent, aggregate, lent->state->resident);
    wf_state_to_aggregate(&lent->state->state, aggregate);
    return WF_OK;
}

static wf_status finish(const wf_aggregate *aggregate, const lent_state *lent, wf_op op,
                        const py_view *result) {
    wf_accumulator *state = lent->state;
    state->state.header.is_floating = true;
    if (!lent->gpu) {
        wf_state_add_aggregate(&state->state, aggregate);
        return wf_accumulator_result(state, op, result->data, result->type, NULL);
    }
    const wf_status status = copy(lent, state->resident, aggregate);
    return status ? status
                  : wf_accumulator_result_async(state, op, result->data, result->type,
                                                py_workspace_handle(lent->taken), &lent->options);
}

/* ---- Python's functions ---------------------------------------------------------------------- */

static const char *gpu_of(const py_call *call) {
    PyObject *device = call->views[PY_X]->device;
    return device ? PyUnicode_AsUTF8AndSize(device, NULL) : NULL;
}

/* Whether the first call's array is an aggregate, and the other's data lies beside it. */
static bool check_aggregate(const py_call *words, const py_call *other) {
    const py_view *view = words->views[PY_X];
    if (view->type == WF_I64 && view->rank == 1 && view->shape[0] == PY_AGGREGATE_WORDS &&
        view->strides[0] == sizeof(int64_t) && !view->device == !other->views[PY_X]->device &&
        other->is_readable)
        return true;
    PyErr_BadArgument();
    return false;
}

static PyObject *store_list(const py_calls *list, wf_op op, const py_call *words) {
    for (Py_ssize_t i = 0; i < list->count; i++)
        if (!check_aggregate(words, list->calls[i])) return NULL;
    const char *gpu = gpu_of(words);
    lent_state lent;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = take(words, gpu, op, &lent);
    if (!status) status = store(list, &lent, (wf_aggregate *)words->views[PY_X]->data);
    return py_finish(thread, give_back(&lent, status));
}

static PyObject *store_aggregate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *calls;
    wf_op op;
    const py_call *words;
    if (!PyArg_ParseTuple(arguments, "OiO!", &calls, &op, py_call_type, &words)) return NULL;
    py_calls list;
    PyObject *none = py_open_calls(calls, &list) ? store_list(&list, op, words) : NULL;
    py_close_calls(&list);
    return none;
}

static PyObject *round_aggregate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const py_call *words, *result;
    wf_op op;
    if (!PyArg_ParseTuple(arguments, "O!iO!", py_call_type, &words, &op, py_call_type, &result) ||
        !check_aggregate(words, result))
        return NULL;
    const char *gpu = gpu_of(words);
    lent_state lent;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status = take(words, gpu, op, &lent);
    if (!status)
        status = finish((wf_aggregate *)words->views[PY_X]->data, &lent, op, result->views[PY_X]);
    return py_finish(thread, give_back(&lent, status));
}

PyMethodDef py_aggregate_methods[] = {
    {"store_aggregate", store_aggregate, METH_VARARGS, NULL},
    {"round_aggregate", round_aggregate, METH_VARARGS, NULL},
    {0},
};
