/* Work on a GPU whose results stay there, so that the call only queues it, unless it must learn of
 * an error; and the results that a framework's Reader makes, there or on the host. */
#include "native.h"

#include <string.h>

#include "core/ops.h"
#include "core/status.h"
#include "core/types.h"
#include "runtime/runtime.h"
#include "workspaces.h"

/* ---- Whether a call must wait ---------------------------------------------------------------- */

__extension__ typedef __int128 wide;

typedef struct range {
    wide least, greatest;
} range;

/* For an integer type of up to 64 bits. */
static range range_of(wf_type type) {
    const wide values = (wide)1 << 8 * wf_types[type].bytes;
    if (type == WF_BOOL) return (range){0, 1};
    return wf_types[type].kind == WF_TYPE_SIGNED ? (range){-values / 2, values / 2 - 1}
                                                 : (range){0, values - 1};
}

/* A product or a sum that reaches 2^100 stays there: it fits no type that a framework has. */
static wide saturated(wide value) {
    const wide limit = (wide)1 << 100;
    return value > limit ? limit : value < -limit ? -limit : value;
}

static wide times(wide a, wide b) {
    wide product;
    if (!__builtin_mul_overflow(a, b, &product)) return saturated(product);
    return (a < 0) == (b < 0) ? (wide)1 << 100 : -((wide)1 << 100);
}

/* Both ranges hold 0. */
static range product_of(range a, range b) {
    const wide negative[] = {times(a.least, b.greatest), times(a.greatest, b.least)};
    const wide positive[] = {times(a.least, b.least), times(a.greatest, b.greatest)};
    return (range){negative[negative[1] < negative[0]], positive[positive[1] > positive[0]]};
}

/* What one call can add to a result that is an integer. */
static range range_of_result(const py_call *call, wf_formula formula) {
    const range count = {0, py_group_size(call)};
    if (formula.kind == WF_KIND_COUNT || formula.kind == WF_KIND_INDEX) return count;
    const range x = range_of(call->views[PY_X]->type);
    if (formula.kind == WF_KIND_EXTREME) return x;
    const range y = call->views[PY_Y] ? range_of(call->views[PY_Y]->type) : x;
    range total = count;
    for (int i = 0; i < wf_power_of_x(formula.moment); i++) total = product_of(total, x);
    for (int i = 0; i < wf_power_of_y(formula.moment); i++) total = product_of(total, y);
    if (wf_is_square(formula.moment)) total.least = 0;
    return total;
}

static bool may_have_bad_key(const py_call *call) {
    if (!call->views[PY_KEYS]) return false;
    const range keys = range_of(call->views[PY_KEYS]->type);
    return keys.least < 0 || keys.greatest >= call->groups;
}

/* Whether the values in the data could make a kernel record an error. */
static bool may_fail(const py_calls *list, const wf_statistic *statistic) {
    const wf_formula formula = wf_ops[statistic->op].formula;
    const py_call *first = list->calls[0];
    if (first->views[PY_OFFSETS] || may_have_bad_key(first) ||
        (wf_is_ordering(formula) && !statistic->if_empty && py_may_be_empty(first)))
        return true;
    if (wf_type_is_floating(statistic->result_type)) return false;
    range total = {0, 0};
    for (Py_ssize_t i = 0; i < list->count; i++) {
        const range more = range_of_result(list->calls[i], formula);
        total =
            (range){saturated(total.least + more.least), saturated(total.greatest + more.greatest)};
    }
    const range held = range_of(statistic->result_type);
    return total.least < held.least || total.greatest > held.greatest;
}

static bool must_wait(const py_calls *list, const py_results *wanted) {
    for (uint32_t i = 0; list->calls[0]->is_checked && i < wanted->count; i++)
        if (may_fail(list, &wanted->statistics[i])) return true;
    return false;
}

/* ---- Queueing -------------------------------------------------------------------------------- */

/* The id of the GPU that is to work, if all the arrays are there. Otherwise NULL. */
static const char *gpu_of(const py_calls *list) {
    const py_call *first = list->calls[0];
    if (!first->location || !first->location->device) return NULL;
    for (Py_ssize_t i = 0; i < list->count; i++) {
        const py_call *call = list->calls[i];
        /* Calls with locations of their own may be on other streams. */
        if (call->location != first->location) return NULL;
        /* Other initial values need an accumulator with a shape, which is on the host. */
        if (i && first->views[PY_KEYS] && !call->starts_results) return NULL;
        for (int which = 0; which < PY_OPERANDS; which++)
            if (call->views[which] && !call->views[which]->device) return NULL;
    }
    const char *id = PyUnicode_AsUTF8AndSize(first->location->device, NULL);
    const wf_device *asked = first->options.device;
    return id && asked && strcmp(wf_device_properties(asked)->id, id) != 0 ? NULL : id;
}

/* An accumulator takes a launch for each statistic. That is repaid only by a long array, which its
 * kernel reads sooner than those for groups do. */
static bool takes_state(const py_calls *list, const py_results *wanted) {
    enum { LEAST_ELEMENTS = 1 << 22 };
    return py_needs_state(list, wanted) &&
           (list->count > 1 || py_group_size(list->calls[0]) >= LEAST_ELEMENTS);
}

static wf_status launch(const py_calls *list, const py_results *wanted, py_workspace *taken,
                        wf_stream *stream) {
    wf_workspace *workspace = py_workspace_handle(taken);
    const py_call *first = list->calls[0];
    const py_call *last = list->calls[list->count - 1];
    if (last->starts_results) return py_reduce_onto(first, last, wanted, workspace);
    if (!takes_state(list, wanted)) return py_reduce_call(first, wanted, workspace);
    wf_accumulator *state;
    wf_status status = py_workspace_empty_state(taken, py_operations_of(wanted), stream, &state);
    if (!status) status = py_add_calls(state, list, workspace);
    const wf_options settings = {.stream = stream, .ddof = first->options.ddof};
    return status ? status : py_round_state(state, wanted, workspace, &settings);
}

static wf_status run(const py_calls *list, const py_results *wanted, const char *gpu, bool waits) {
    const py_call *first = list->calls[0];
    wf_stream *stream = first->location->stream;
    wf_device *device;
    py_workspace *taken;
    wf_status status = wf_device_open(gpu, &device);
    if (!status && waits) status = wf_stream_check_waitable(device, stream);
    if (!status) status = py_workspace_take(device, stream, first->is_checked, &taken);
    if (status) return status;
    status = launch(list, wanted, taken, stream);
    if (waits) {
        /* Even after a failure, so that no error of this call is left for the next. */
        if (status) wf_hold_message();
        const wf_status recorded = wf_workspace_check(py_workspace_handle(taken), stream);
        if (status) wf_release_message();
        if (!status) status = recorded;
    }
    return py_workspace_give_back(taken, stream, status);
}

static bool run_without_gil(const py_calls *list, const py_results *wanted, const char *gpu,
                            bool waits) {
    PyThreadState *thread = PyEval_SaveThread();
    const wf_status status = run(list, wanted, gpu, waits);
    PyEval_RestoreThread(thread);
    if (status) py_raise(status);
    return !status;
}

/* ---- Scratch --------------------------------------------------------------------------------- */

/* For calls with keys, which are on that GPU. */
static bool size_scratch(const py_calls *list, const py_results *wanted, const char *gpu,
                         uint64_t *least, uint64_t *best, bool *is_captured) {
    py_results asked = *wanted;
    asked.adds_to_results |= list->count > 1;
    wf_stream_identity user = {0};
    wf_device *device;
    wf_status status = wf_device_open(gpu, &device);
    if (!status) status = py_find_scratch(list->calls[0], &asked, device, least, best);
    if (!status && *best)
        status = wf_stream_identify(device, list->calls[0]->location->stream, &user);
    *is_captured = user.is_captured;
    if (status) py_raise(status);
    return !status;
}

/* An array of bytes, or None if the calls need none. NULL with no exception for what is left to
 * Python: making do with less, and holding it for a graph. */
static PyObject *allocate_scratch(const py_calls *list, py_results *wanted, PyObject *reader,
                                  const char *gpu) {
    uint64_t least, best = 0;
    bool is_captured;
    if (list->calls[0]->views[PY_KEYS] &&
        !size_scratch(list, wanted, gpu, &least, &best, &is_captured))
        return NULL;
    if (!best) Py_RETURN_NONE;
    if (is_captured) return NULL;
    wanted->scratch_bytes = best;
    PyObject *shape = py_integers(&(int64_t){(int64_t)best}, 1);
    PyObject *type = shape ? py_element_type(WF_U8) : NULL;
    PyObject *scratch = type ? py_reader_allocate(reader, list->calls[0]->location->device, type,
                                                  shape, &wanted->scratch)
                             : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(type);
    if (!scratch && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return scratch;
}

/* The framework reuses the scratch only after the work on its stream. */
static bool run_with_scratch(const py_calls *list, py_results *wanted, PyObject *reader,
                             const char *gpu) {
    PyObject *scratch = allocate_scratch(list, wanted, reader, gpu);
    const bool is_queued = scratch && run_without_gil(list, wanted, gpu, must_wait(list, wanted));
    Py_XDECREF(scratch);
    return is_queued;
}

/* ---- Results that a Reader makes ------------------------------------------------------------- */

/* These give a tuple, or NULL with no exception for what they leave to Python. */
static PyObject *allocate(const py_call *call, py_results *wanted, PyObject *reader,
                          PyObject *gpu) {
    for (uint32_t i = 0; i < wanted->count; i++) /* No framework has Python's integers. */
        if (wf_types[wanted->statistics[i].result_type].bytes > sizeof(uint64_t)) return NULL;
    PyObject *shape = py_result_shape(call);
    PyObject *results = shape ? PyTuple_New(wanted->count) : NULL;
    for (uint32_t i = 0; results && i < wanted->count; i++) {
        PyObject *array = py_reader_allocate(reader, gpu, py_result_type(wanted, i), shape,
                                             &wanted->statistics[i].results);
        if (!array || PyTuple_SetItem(results, i, array)) Py_CLEAR(results);
    }
    Py_XDECREF(shape);
    return results;
}

static PyObject *on_gpu(const py_calls *list, py_results *wanted, PyObject *reader) {
    const py_location *location = list->calls[0]->location;
    const char *gpu = location->must_hold ? NULL : gpu_of(list);
    PyObject *results = gpu ? allocate(list->calls[0], wanted, reader, location->device) : NULL;
    if (results && !run_with_scratch(list, wanted, reader, gpu)) Py_CLEAR(results);
    return results;
}

/* So many results are better as NumPy's first: unlike PyTorch, it asks for huge pages from 4 MiB
 * on. */
static bool are_many(const py_call *call) {
    uint64_t shape[WF_MAX_RANK], count = 1;
    for (uint32_t d = py_output_shape(call, shape); d--;) count *= shape[d];
    return count >= (4 << 20) / sizeof(double);
}

static PyObject *on_host(const py_calls *list, py_results *wanted, PyObject *reader) {
    if (list->count > 1 || !list->is_readable || are_many(list->calls[0])) return NULL;
    PyObject *results = allocate(list->calls[0], wanted, reader, Py_None);
    if (results && !py_reduce_into(list, wanted)) Py_CLEAR(results);
    return results;
}

PyObject *py_reduce_by_reader(const py_calls *list, py_results *wanted) {
    const py_location *location = list->calls[0]->location;
    PyObject *reader = location ? Py_XNewRef(py_reader_of(location->like)) : NULL;
    if (!reader) return NULL;
    PyObject *results = (location->device ? on_gpu : on_host)(list, wanted, reader);
    Py_DECREF(reader);
    return results;
}

bool py_queue_by_reader(const py_calls *list, py_results *wanted) {
    const py_location *location = list->calls[0]->location;
    const char *gpu = location->must_hold ? NULL : gpu_of(list);
    PyObject *reader = gpu ? Py_XNewRef(py_reader_of(location->like)) : NULL;
    const bool is_queued = reader && run_with_scratch(list, wanted, reader, gpu);
    Py_XDECREF(reader);
    return is_queued;
}

/* ---- Python's functions ---------------------------------------------------------------------- */

static PyObject *can_queue(PyObject *Py_UNUSED(module), PyObject *calls) {
    py_calls list;
    const bool can = py_open_calls(calls, &list) && gpu_of(&list);
    py_close_calls(&list);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(can);
}

static PyObject *queue_list(const py_calls *list, const py_results *wanted) {
    const char *gpu = gpu_of(list);
    if (!gpu) return PyErr_Format(PyExc_ValueError, "these calls can't be queued");
    const bool waits = must_wait(list, wanted);
    return run_without_gil(list, wanted, gpu, waits) ? PyBool_FromLong(waits) : NULL;
}

static PyObject *queue(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    py_results wanted;
    if (!py_has_arguments(count, 4, 4) || !py_read_statistics(arguments[1], &wanted)) return NULL;
    if (Py_IS_TYPE(arguments[3], py_view_type)) {
        const py_view *scratch = (py_view *)arguments[3];
        wanted.scratch = scratch->data;
        wanted.scratch_bytes = (uint64_t)scratch->shape[0];
    }
    for (uint32_t i = 0; i < wanted.count; i++) {
        PyObject *address = PyList_GetItem(arguments[2], i);
        if (!address || !py_to_pointer(address, &wanted.statistics[i].results)) return NULL;
    }
    py_calls list;
    PyObject *has_waited = py_open_calls(arguments[0], &list) ? queue_list(&list, &wanted) : NULL;
    py_close_calls(&list);
    return has_waited;
}

static PyObject *scratch_for(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                             Py_ssize_t count) {
    py_results wanted;
    if (!py_has_arguments(count, 2, 2) || !py_read_statistics(arguments[1], &wanted)) return NULL;
    py_calls list;
    uint64_t least = 0, best = 0;
    bool is_captured = false;
    const char *gpu = py_open_calls(arguments[0], &list) ? gpu_of(&list) : NULL;
    if (gpu && list.calls[0]->views[PY_KEYS])
        size_scratch(&list, &wanted, gpu, &least, &best, &is_captured);
    py_close_calls(&list);
    if (PyErr_Occurred()) return NULL;
    return Py_BuildValue("KKN", (unsigned long long)least, (unsigned long long)best,
                         PyBool_FromLong(is_captured));
}

static PyObject *reduce_by_reader(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                  Py_ssize_t count) {
    py_results wanted;
    if (!py_has_arguments(count, 2, 2) || !py_read_statistics(arguments[1], &wanted)) return NULL;
    py_calls list;
    PyObject *results =
        py_open_calls(arguments[0], &list) ? py_reduce_by_reader(&list, &wanted) : NULL;
    py_close_calls(&list);
    return results || PyErr_Occurred() ? results : Py_NewRef(Py_None);
}

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyThreadState *thread = PyEval_SaveThread();
    return py_finish(thread, py_workspaces_check());
}

static PyObject *count_workspaces(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyThreadState *thread = PyEval_SaveThread();
    const uint64_t count = py_workspace_count();
    PyEval_RestoreThread(thread);
    return PyLong_FromUnsignedLongLong(count);
}

PyMethodDef py_queue_methods[] = {
    {"reduce_by_reader", PY_FASTCALL(reduce_by_reader), NULL},
    {"can_queue", can_queue, METH_O, NULL},
    {"scratch_for", PY_FASTCALL(scratch_for), NULL},
    {"queue", PY_FASTCALL(queue), NULL},
    {"check", check, METH_NOARGS, NULL},
    {"count_workspaces", count_workspaces, METH_NOARGS, NULL},
    {0},
};
