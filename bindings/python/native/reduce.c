/* Hands checked calls to the library: to reduce them, or to add them to an accumulator.
 * However many statistics are wanted, the data is read once. */
#include "native.h"

#include <string.h>

#include "api/initial.h"
#include "core/types.h"

/* ---- Lists of calls -------------------------------------------------------------------------- */

static uint32_t output_rank(const py_call *call) {
    uint64_t shape[WF_MAX_RANK];
    return py_output_shape(call, shape);
}

static bool are_one_list(const py_calls *list) {
    const py_call *first = list->calls[0];
    for (Py_ssize_t i = 0; i < list->count; i++) {
        const py_call *call = list->calls[i];
        if ((i && call->first != (const PyObject *)first) || call->placement || output_rank(call) ||
            !call->views[PY_Y] != !first->views[PY_Y] ||
            !call->views[PY_MASK] != !first->views[PY_MASK])
            return false;
    }
    return true;
}

/* The package has made a mistake. */
static bool fail_for_misuse(void) {
    PyErr_BadArgument();
    return false;
}

bool py_open_calls(PyObject *calls, py_calls *list) {
    *list = (py_calls){.count = PyList_Size(calls), .calls = list->few, .is_readable = true};
    if (list->count < 1) return fail_for_misuse();
    if (list->count > 2) list->calls = PyMem_Calloc((size_t)list->count, sizeof(void *));
    if (!list->calls) {
        PyErr_NoMemory();
        return false;
    }
    for (Py_ssize_t i = 0; i < list->count; i++) {
        PyObject *call = PyList_GetItem(calls, i);
        if (!Py_IS_TYPE(call, py_call_type)) return fail_for_misuse();
        list->calls[i] = (const py_call *)call;
        list->is_readable &= list->calls[i]->is_readable;
    }
    if (list->count == 1 || !list->is_readable || !are_one_list(list)) return true;
    list->arrays = PyMem_Calloc(PY_OFFSETS * (size_t)list->count, sizeof *list->arrays);
    if (!list->arrays) {
        PyErr_NoMemory();
        return false;
    }
    for (int which = 0; which < PY_OFFSETS; which++)
        for (Py_ssize_t i = 0; i < list->count; i++)
            list->arrays[which * list->count + i] = list->calls[i]->arrays[which];
    return true;
}

void py_close_calls(py_calls *list) {
    if (list->calls != list->few) PyMem_Free(list->calls);
    if (list->arrays) PyMem_Free(list->arrays);
}

/* Whether the library can read them all in place, and each gives outputs of this shape. */
static bool have_outputs(const py_calls *list, uint32_t rank, const uint64_t *shape) {
    if (!list->is_readable) return false;
    for (Py_ssize_t i = 0; i < list->count; i++) {
        uint64_t own[WF_MAX_RANK];
        if (py_output_shape(list->calls[i], own) != rank) return false;
        for (uint32_t d = 0; d < rank; d++)
            if (own[d] != shape[d]) return false;
    }
    return true;
}

static wf_status add_arrays(wf_accumulator *state, const wf_array *x, const wf_array *y,
                            Py_ssize_t count, wf_workspace *workspace, const wf_options *options) {
    return workspace ? wf_accumulator_add_async(state, x, y, (uint64_t)count, workspace, options)
                     : wf_accumulator_add_arrays(state, x, y, (uint64_t)count, options);
}

static wf_status add_call(wf_accumulator *state, const py_call *call, wf_workspace *workspace) {
    const wf_array *x = py_operand(call, PY_X), *y = py_operand(call, PY_Y);
    const wf_array *offsets = py_operand(call, PY_OFFSETS);
    const wf_array *keys = py_operand(call, PY_KEYS);
    if (keys) return wf_accumulator_add_by_key(state, x, y, call->array_axes, keys, &call->options);
    if (offsets) return wf_accumulator_add_segments(state, x, y, offsets, &call->options);
    if (output_rank(call))
        return wf_accumulator_add_axes(state, x, y, call->array_axes, &call->options);
    return add_arrays(state, x, y, 1, workspace, &call->options);
}

wf_status py_add_calls(wf_accumulator *state, const py_calls *list, wf_workspace *workspace) {
    const Py_ssize_t count = list->count;
    if (list->arrays) {
        /* Only the last is sure to have the stream, which the first array on a GPU decides. */
        const py_call *last = list->calls[count - 1];
        wf_options options = last->options;
        if (options.mask) options.mask = list->arrays + PY_MASK * count;
        const wf_array *y = last->views[PY_Y] ? list->arrays + PY_Y * count : NULL;
        return add_arrays(state, list->arrays, y, count, workspace, &options);
    }
    wf_status status = WF_OK;
    for (Py_ssize_t i = 0; i < count && !status; i++)
        status = add_call(state, list->calls[i], workspace);
    return status;
}

/* ---- Statistics ------------------------------------------------------------------------------ */

/* The fields of a Statistic, in warpfold/_results.py. */
enum { OP, TYPE, IF_EMPTY, DTYPE, CELL, CELL_ADDRESS, RESULT, IS_NUMPY };

static PyObject *field_of(const py_results *list, uint32_t i, int field) {
    return PyTuple_GetItem(list->wanted[i], field);
}

bool py_read_statistics(PyObject *wanted, py_results *list) {
    const Py_ssize_t count = PyTuple_Size(wanted);
    if (count < 1 || count > WF_MAX_STATISTICS) return fail_for_misuse();
    list->count = (uint32_t)count;
    list->adds_to_results = false;
    list->scratch = NULL;
    list->scratch_bytes = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        list->wanted[i] = PyTuple_GetItem(wanted, i);
        PyObject *if_empty = field_of(list, i, IF_EMPTY);
        if (!if_empty) return false;
        list->statistics[i] =
            (wf_statistic){.op = (wf_op)PyLong_AsLong(field_of(list, i, OP)),
                           .result_type = (wf_type)PyLong_AsLong(field_of(list, i, TYPE)),
                           .if_empty = if_empty == Py_None ? NULL : PyBytes_AsString(if_empty)};
    }
    return !PyErr_Occurred();
}

PyObject *py_result_type(const py_results *list, uint32_t i) {
    return field_of(list, i, RESULT);
}

bool py_are_numpy_types(const py_results *list) {
    for (uint32_t i = 0; i < list->count; i++)
        if (field_of(list, i, IS_NUMPY) != Py_True) return false;
    return true;
}

uint32_t py_operations_of(const py_results *list) {
    uint32_t operations = 0;
    for (uint32_t i = 0; i < list->count; i++) operations |= WF_KEEP(list->statistics[i].op);
    return operations;
}

/* A tuple with a new NumPy array for each result, but with a gap where it is to be a scalar. */
static PyObject *allocate_results(py_results *list, PyObject *shape) {
    PyObject *results = shape ? PyTuple_New(list->count) : NULL;
    for (uint32_t i = 0; results && i < list->count; i++) {
        wf_statistic *each = &list->statistics[i];
        each->results = &list->scalars[i];
        if (!PyTuple_Size(shape) && field_of(list, i, CELL) != Py_None) continue;
        PyObject *array =
            PyObject_CallFunctionObjArgs(py.empty, shape, field_of(list, i, DTYPE), NULL);
        if (!array || PyTuple_SetItem(results, i, array) || !py_to_address(array, &each->results))
            Py_CLEAR(results);
    }
    Py_XDECREF(shape);
    return results;
}

/* Fills those gaps if the work is done, and else drops the tuple. An item of a vector is the
 * cheapest way to make a NumPy scalar. Threads share the vector, but the GIL is held from the write
 * to the read. */
static PyObject *finish_results(const py_results *list, PyObject *results, bool is_done) {
    for (uint32_t i = 0; is_done && i < list->count; i++) {
        const wf_statistic *each = &list->statistics[i];
        if (each->results != &list->scalars[i]) continue;
        memcpy(PyLong_AsVoidPtr(field_of(list, i, CELL_ADDRESS)), each->results,
               wf_types[each->result_type].bytes);
        PyObject *scalar = PySequence_GetItem(field_of(list, i, CELL), 0);
        is_done = scalar && !PyTuple_SetItem(results, i, scalar);
    }
    if (!is_done) Py_CLEAR(results);
    return results;
}

/* ---- The library's functions ----------------------------------------------------------------- */

wf_status py_round_state(const wf_accumulator *state, const py_results *wanted,
                         wf_workspace *workspace, const wf_options *settings) {
    wf_options options = {.size = sizeof options,
                          .threads = settings->threads,
                          .stream = settings->stream,
                          .ddof = settings->ddof};
    wf_status status = WF_OK;
    for (uint32_t i = 0; i < wanted->count && !status; i++) {
        const wf_statistic *each = &wanted->statistics[i];
        options.if_empty = each->if_empty;
        status = workspace ? wf_accumulator_result_async(state, each->op, each->results,
                                                         each->result_type, workspace, &options)
                           : wf_accumulator_result(state, each->op, each->results,
                                                   each->result_type, &options);
    }
    return status;
}

wf_status py_reduce_call(const py_call *call, const py_results *wanted, wf_workspace *workspace) {
    if (call->views[PY_KEYS]) return py_reduce_by_key(call, wanted, workspace);
    const wf_statistic *statistics = wanted->statistics;
    const uint32_t count = wanted->count;
    const wf_array *x = py_operand(call, PY_X), *y = py_operand(call, PY_Y);
    const wf_array *offsets = py_operand(call, PY_OFFSETS);
    const uint32_t axes = call->array_axes;
    wf_options options = call->options;
    if (offsets && workspace)
        return wf_reduce_segments_many_async(statistics, count, x, y, offsets, workspace, &options);
    if (offsets) return wf_reduce_segments_many(statistics, count, x, y, offsets, &options);
    if (output_rank(call) || count > 1)
        return workspace
                   ? wf_reduce_axes_many_async(statistics, count, x, y, axes, workspace, &options)
                   : wf_reduce_axes_many(statistics, count, x, y, axes, &options);
    const wf_statistic only = statistics[0];
    options.if_empty = only.if_empty;
    return workspace
               ? wf_reduce_async(only.op, x, y, only.results, only.result_type, workspace, &options)
               : wf_reduce(only.op, x, y, only.results, only.result_type, &options);
}

/* The library doesn't say which of several statistics overflowed. Alone, that one names itself. */
static wf_status explain_overflow(const py_call *call, const py_results *wanted) {
    for (uint32_t i = 0; i < wanted->count; i++) {
        if (wf_type_is_floating(wanted->statistics[i].result_type)) continue;
        const py_results alone = {.count = 1, .statistics = {wanted->statistics[i]}};
        const wf_status status = py_reduce_call(call, &alone, NULL);
        if (status) return status;
    }
    return WF_ERROR_OVERFLOW;
}

bool py_needs_state(const py_calls *list, const py_results *wanted) {
    return list->count > 1 || (wanted->count > 1 && !output_rank(list->calls[0]));
}

static wf_status reduce_with_initial(const py_call *call, const py_view *initial,
                                     const wf_statistic *statistic) {
    const wf_array *offsets = py_operand(call, PY_OFFSETS);
    return wf_reduce_with_initial(statistic, py_operand(call, PY_X), py_operand(call, PY_Y),
                                  (wf_grouping){offsets != NULL, call->array_axes, offsets},
                                  (wf_operand){initial->data, initial->type}, &call->options);
}

static wf_status reduce_and_wait(const py_calls *list, const py_results *wanted) {
    const py_call *first = list->calls[0];
    const py_call *last = list->calls[list->count - 1];
    if (last->starts_results) return py_reduce_onto(first, last, wanted, NULL);
    if (list->count == 2 && last->initial && wanted->count == 1 && output_rank(first) &&
        !first->views[PY_KEYS])
        return reduce_with_initial(first, last->views[PY_X], wanted->statistics);
    if (!py_needs_state(list, wanted)) {
        const wf_status status = py_reduce_call(first, wanted, NULL);
        return status == WF_ERROR_OVERFLOW && wanted->count > 1 ? explain_overflow(first, wanted)
                                                                : status;
    }
    const uint32_t operations = py_operations_of(wanted);
    uint64_t shape[WF_MAX_RANK];
    const uint32_t rank = py_output_shape(first, shape);
    wf_accumulator *state = NULL;
    wf_status status = rank ? wf_accumulator_create_shaped(operations, rank, shape, NULL, &state)
                            : wf_accumulator_create(operations, NULL, &state);
    if (!status) status = py_add_calls(state, list, NULL);
    if (!status) status = py_round_state(state, wanted, NULL, &first->options);
    wf_accumulator_destroy(state);
    return status;
}

/* ---- Python's functions ---------------------------------------------------------------------- */

bool py_reduce_into(const py_calls *list, const py_results *wanted) {
    py_section section;
    return py_section_begin(&section, NULL, NULL) &&
           py_section_end(&section, reduce_and_wait(list, wanted));
}

PyObject *py_reduce_list(const py_calls *list, py_results *wanted) {
    const py_call *first = list->calls[0];
    uint64_t shape[WF_MAX_RANK];
    if (!list->is_readable || !have_outputs(list, py_output_shape(first, shape), shape))
        return NULL;
    PyObject *results = allocate_results(wanted, py_result_shape(first));
    return results ? finish_results(wanted, results, py_reduce_into(list, wanted)) : NULL;
}

static PyObject *reduce(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    py_results wanted;
    if (!py_has_arguments(count, 2, 2) || !py_read_statistics(arguments[1], &wanted)) return NULL;
    py_calls list;
    PyObject *results = py_open_calls(arguments[0], &list) ? py_reduce_list(&list, &wanted) : NULL;
    py_close_calls(&list);
    return results || PyErr_Occurred() ? results : Py_NewRef(Py_None);
}

static PyObject *add_list(wf_accumulator *state, const py_calls *list) {
    uint64_t shape[WF_MAX_RANK];
    const uint32_t rank = wf_accumulator_shape(state, shape);
    if (!have_outputs(list, rank, shape) || (list->count > 1 && !list->arrays)) Py_RETURN_FALSE;
    py_section section;
    const bool is_done = py_section_begin(&section, state, NULL) &&
                         py_section_end(&section, py_add_calls(state, list, NULL));
    return is_done ? Py_NewRef(Py_True) : NULL;
}

static PyObject *add(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
    wf_accumulator *state;
    if (!py_has_arguments(count, 2, 2) || !py_to_state(arguments[0], &state)) return NULL;
    py_calls list;
    PyObject *is_added = py_open_calls(arguments[1], &list) ? add_list(state, &list) : NULL;
    py_close_calls(&list);
    return is_added;
}

static PyObject *results_of(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    PyObject *statistics;
    wf_options options = {0};
    py_results wanted;
    if (!PyArg_ParseTuple(arguments, "O&OO&|I", py_to_state, &state, &statistics, py_to_ddof,
                          &options.ddof, &options.threads) ||
        !py_read_statistics(statistics, &wanted))
        return NULL;
    uint64_t shape[WF_MAX_RANK];
    const uint32_t rank = wf_accumulator_shape(state, shape);
    PyObject *results = allocate_results(&wanted, py_integers((const int64_t *)shape, (int)rank));
    if (!results) return NULL;
    py_section section;
    return finish_results(
        &wanted, results,
        py_section_begin(&section, NULL, state) &&
            py_section_end(&section, py_round_state(state, &wanted, NULL, &options)));
}

PyMethodDef py_reduce_methods[] = {
    {"reduce", PY_FASTCALL(reduce), NULL},
    {"add", PY_FASTCALL(add), NULL},
    {"results", results_of, METH_VARARGS, NULL},
    {0},
};
