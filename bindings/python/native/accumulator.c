/* Accumulators, as capsules. The caller keeps two threads from using one at a time. */
#include "native.h"

#include "api/accumulator.h"

#define CAPSULE "warpfold.accumulator"

int py_to_state(PyObject *capsule, void *state) {
    *(void **)state = PyCapsule_GetPointer(capsule, CAPSULE);
    return *(void **)state != NULL;
}

static void destroy(PyObject *capsule) {
    wf_accumulator_destroy(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* As py_finish, for a call that made `state`. */
static PyObject *wrap(PyThreadState *thread, wf_status status, wf_accumulator *state) {
    PyEval_RestoreThread(thread);
    if (status) return py_raise(status);
    PyObject *capsule = PyCapsule_New(state, CAPSULE, destroy);
    if (!capsule) wf_accumulator_destroy(state);
    return capsule;
}

static PyObject *create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    uint32_t operations, rank;
    uint64_t shape[WF_MAX_RANK];
    PyObject *extents;
    py_settings settings = {.options.size = sizeof(wf_options)};
    if (!PyArg_ParseTuple(arguments, "IO|O&", &operations, &extents, py_to_settings, &settings) ||
        !py_read_extents(extents, shape, &rank))
        return NULL;
    wf_accumulator *state = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const wf_status status =
        rank ? wf_accumulator_create_shaped(operations, rank, shape, &settings.options, &state)
             : wf_accumulator_create(operations, &settings.options, &state);
    return wrap(thread, status, state);
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
    wf_accumulator *state;
    if (!py_to_state(capsule, &state)) return NULL;
    uint64_t shape[WF_MAX_RANK];
    const uint32_t rank = wf_accumulator_shape(state, shape);
    return Py_BuildValue("INNK", wf_accumulator_operations(state),
                         py_integers((const int64_t *)shape, (int32_t)rank),
                         PyBool_FromLong(wf_accumulator_is_integer(state)),
                         (unsigned long long)wf_accumulator_word_count(state));
}

static PyObject *reset(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    py_settings settings = {.options.size = sizeof(wf_options)};
    if (!PyArg_ParseTuple(arguments, "O&|O&", py_to_state, &state, py_to_settings, &settings))
        return NULL;
    py_call call;
    if (!py_call_begin(&call, state, NULL)) return NULL;
    return py_call_finish(&call, wf_accumulator_reset(state, &settings.options));
}

wf_status py_add(wf_accumulator *state, const py_operands *of, const wf_options *options) {
    if (of->offsets) return wf_accumulator_add_segments(state, &of->x, of->y, of->offsets, options);
    if (of->has_axes) return wf_accumulator_add_axes(state, &of->x, of->y, of->axes, options);
    return wf_accumulator_add_arrays(state, &of->x, of->y, 1, options);
}

static PyObject *add(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    py_operands operands;
    py_settings settings;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", py_to_state, &state, py_to_operands, &operands,
                          py_to_settings, &settings))
        return NULL;
    settings.options.mask = operands.mask;
    py_call call;
    if (!py_call_begin(&call, state, NULL)) return NULL;
    return py_call_finish(&call, py_add(state, &operands, &settings.options));
}

static PyObject *add_list(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    PyObject *list;
    py_settings settings;
    wf_workspace *workspace = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O!O&|O&", py_to_state, &state, &PyList_Type, &list,
                          py_to_settings, &settings, py_to_pointer, &workspace))
        return NULL;
    const Py_ssize_t count = PyList_Size(list);
    wf_array *x = PyMem_Calloc(3 * (size_t)count, sizeof *x);
    if (!x) return PyErr_NoMemory();
    wf_array *y = x + count, *masks = y + count;
    py_operands each = {0};
    for (Py_ssize_t i = 0; i < count && py_to_operands(PyList_GetItem(list, i), &each); i++) {
        x[i] = each.x;
        if (each.y) y[i] = *each.y;
        if (each.mask) masks[i] = *each.mask;
    }
    PyObject *result = NULL;
    py_call call;
    if (!PyErr_Occurred() && py_call_begin(&call, state, NULL)) {
        wf_options *options = &settings.options;
        if (!each.y) y = NULL;
        if (each.mask) options->mask = masks;
        result = py_call_finish(
            &call, workspace
                       ? wf_accumulator_add_async(state, x, y, (uint64_t)count, workspace, options)
                       : wf_accumulator_add_arrays(state, x, y, (uint64_t)count, options));
    }
    PyMem_Free(x);
    return result;
}

static PyObject *add_numbers(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    const wf_number *x, *y;
    unsigned long long count;
    py_settings settings;
    if (!PyArg_ParseTuple(arguments, "O&O&O&KO&", py_to_state, &state, py_to_pointer, &x,
                          py_to_pointer, &y, &count, py_to_settings, &settings))
        return NULL;
    py_call call;
    if (!py_call_begin(&call, state, NULL)) return NULL;
    return py_call_finish(&call, wf_accumulator_add_numbers(state, x, y, count, &settings.options));
}

typedef wf_status combiner(wf_accumulator *, const wf_accumulator *, const wf_options *);

static PyObject *combine(combiner *function, PyObject *arguments) {
    wf_accumulator *state, *other;
    if (!PyArg_ParseTuple(arguments, "O&O&", py_to_state, &state, py_to_state, &other)) return NULL;
    py_call call;
    if (!py_call_begin(&call, state, other)) return NULL;
    return py_call_finish(&call, function(state, other, NULL));
}

static PyObject *merge(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return combine(wf_accumulator_merge, arguments);
}

static PyObject *append(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return combine(wf_accumulator_append, arguments);
}

static PyObject *subtract(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return combine(wf_accumulator_subtract, arguments);
}

static PyObject *result(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    wf_op op;
    void *to;
    wf_type type;
    py_settings settings;
    wf_workspace *workspace = NULL;
    if (!PyArg_ParseTuple(arguments, "O&iO&iO&|O&", py_to_state, &state, &op, py_to_pointer, &to,
                          &type, py_to_settings, &settings, py_to_pointer, &workspace))
        return NULL;
    const wf_options *options = &settings.options;
    py_call call;
    if (!py_call_begin(&call, NULL, state)) return NULL;
    return py_call_finish(
        &call, workspace ? wf_accumulator_result_async(state, op, to, type, workspace, options)
                         : wf_accumulator_result(state, op, to, type, options));
}

static PyObject *spell(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    wf_op op;
    unsigned long long output;
    if (!PyArg_ParseTuple(arguments, "O&iK", py_to_state, &state, &op, &output)) return NULL;
    char text[WF_SPELLING_BYTES];
    const wf_status status = wf_accumulator_spell(state, op, output, text);
    return status ? py_raise(status) : PyUnicode_FromString(text);
}

static PyObject *move_words(bool outwards, PyObject *arguments) {
    wf_accumulator *state;
    int64_t *words;
    unsigned long long count;
    if (!PyArg_ParseTuple(arguments, "O&O&K", py_to_state, &state, py_to_pointer, &words, &count))
        return NULL;
    py_call call;
    if (!py_call_begin(&call, outwards ? NULL : state, state)) return NULL;
    return py_call_finish(&call, outwards ? wf_accumulator_export(state, words, count, NULL)
                                          : wf_accumulator_import(state, words, count, NULL));
}

static PyObject *export_words(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return move_words(true, arguments);
}

static PyObject *import_words(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return move_words(false, arguments);
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *capsule) {
    wf_accumulator *state;
    if (!py_to_state(capsule, &state)) return NULL;
    uint64_t size;
    wf_status status = wf_accumulator_save(state, NULL, 0, &size, NULL);
    if (status) return py_raise(status);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!bytes) return NULL;
    char *to = PyBytes_AsString(bytes);
    PyThreadState *thread = PyEval_SaveThread();
    status = wf_accumulator_save(state, to, size, &size, NULL);
    PyEval_RestoreThread(thread);
    if (!status) return bytes;
    Py_DECREF(bytes);
    return py_raise(status);
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *saved) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(saved, &bytes, &size)) return NULL;
    wf_accumulator *state = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const wf_status status = wf_accumulator_load(bytes, (uint64_t)size, NULL, &state);
    return wrap(thread, status, state);
}

PyMethodDef py_accumulator_methods[] = {
    {"create", create, METH_VARARGS, NULL},
    {"describe", describe, METH_O, NULL},
    {"reset", reset, METH_VARARGS, NULL},
    {"add", add, METH_VARARGS, NULL},
    {"add_list", add_list, METH_VARARGS, NULL},
    {"add_numbers", add_numbers, METH_VARARGS, NULL},
    {"merge", merge, METH_VARARGS, NULL},
    {"append", append, METH_VARARGS, NULL},
    {"subtract", subtract, METH_VARARGS, NULL},
    {"result", result, METH_VARARGS, NULL},
    {"spell", spell, METH_VARARGS, NULL},
    {"export_words", export_words, METH_VARARGS, NULL},
    {"import_words", import_words, METH_VARARGS, NULL},
    {"save", save, METH_O, NULL},
    {"load", load, METH_O, NULL},
    {0},
};
