/* The body of every public function. The usual call ends here, since Python code would cost a small
 * one more than the work does. Any other goes on to warpfold/_reduce.py, with what is known so far.
 */
#include "native.h"

enum { NAME, X, AXIS, DTYPE, OUT, KEEPDIMS, OPTIONS, DDOF, INITIAL, Y, ARGUMENTS };
/* The fields of a Request, in warpfold/_results.py. */
enum { STATISTICS, HAS_EXTREMES };

/* From warpfold/_reduce.py, for good. */
static PyObject *functions, *request_for, *complete;
static struct { PyObject *by, *groups, *shape, *dtype; } names;

static PyObject *set_function_hooks(PyObject *Py_UNUSED(module), PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "O!OO", &PyDict_Type, &functions, &request_for, &complete) ||
        !(names.by = PyUnicode_InternFromString("by")) ||
        !(names.groups = PyUnicode_InternFromString("groups")) ||
        !(names.shape = PyUnicode_InternFromString("shape")) ||
        !(names.dtype = PyUnicode_InternFromString("dtype")))
        return NULL;
    Py_INCREF(arguments);
    Py_RETURN_NONE;
}

/* A tuple, or NULL with no exception unless the library's results are final. */
static PyObject *run(const py_call *call, PyObject *request) {
    py_results wanted;
    if (!py_read_statistics(PyTuple_GetItem(request, STATISTICS), &wanted)) return NULL;
    /* In a framework's arrays, `stats` leaves the results of an empty group unmarked. */
    if (PyTuple_GetItem(request, HAS_EXTREMES) != Py_False && py_may_be_empty(call) &&
        !(call->location && wanted.count > 1))
        return NULL;
    const py_calls list = {.count = 1, .calls = &call, .is_readable = call->is_readable};
    if (call->location) return py_reduce_by_reader(&list, &wanted);
    return py_are_numpy_types(&wanted) ? py_reduce_list(&list, &wanted) : NULL;
}

static PyObject *request_of(const py_call *call, PyObject *name, PyObject *dtype) {
    PyObject *types = py_types_of(call);
    return types ? PyObject_CallFunctionObjArgs(request_for, name, types, dtype, NULL) : NULL;
}

static PyObject *results_of(const py_call *call, PyObject *name, PyObject *dtype) {
    PyObject *request = request_of(call, name, dtype);
    PyObject *results = request ? run(call, request) : NULL;
    Py_XDECREF(request);
    return results;
}

/* ---- Sums by key that are added in place ----------------------------------------------------- */

/* NULL, perhaps with no exception, unless the call can write it as it reads its own arrays. */
static py_view *view_out(const py_call *call, PyObject *out) {
    py_location *location = call->location;
    if (location && py_reader_of(out) && py_reader_of(out) == py_reader_of(location->like)) {
        const bool is_on_gpu = location->device;
        py_view *view = py_location_view(location, out);
        /* Any other owner stands for what may be a copy. */
        if (view && (view->owner != out || is_on_gpu != (view->device != NULL))) Py_CLEAR(view);
        return view;
    }
    if (location || !Py_IS_TYPE(out, (PyTypeObject *)py.ndarray)) return NULL;
    Py_buffer buffer;
    if (PyObject_GetBuffer(out, &buffer, PyBUF_STRIDES | PyBUF_WRITABLE)) {
        PyErr_Clear();
        return NULL;
    }
    PyBuffer_Release(&buffer);
    return py_view_array(out);
}

static bool add_onto(const py_call *call, PyObject *request, const py_view *out) {
    py_results wanted;
    if (!py_read_statistics(PyTuple_GetItem(request, STATISTICS), &wanted) ||
        wanted.statistics[0].op != WF_SUM)
        return false;
    wanted.statistics[0].results = out->data;
    wanted.adds_to_results = true;
    PyObject *reader = py_reader_of(out->owner);
    if (reader && !py_reader_mark_written(reader, out->owner)) return false;
    const py_calls list = {.count = 1, .calls = &call, .is_readable = true};
    return out->device ? py_queue_by_reader(&list, &wanted) : py_reduce_into(&list, &wanted);
}

/* False with no exception for what is left to Python, which adds onto a copy. */
static bool add_in_place(const py_call *call, PyObject *name, PyObject *out) {
    py_view *view = call->views[PY_KEYS] && call->is_readable ? view_out(call, out) : NULL;
    PyObject *dtype =
        view && py_can_add_in_place(view, call) ? PyObject_GetAttr(out, names.dtype) : NULL;
    PyObject *request = dtype ? request_of(call, name, dtype) : NULL;
    const bool is_added = request && add_onto(call, request, view);
    Py_XDECREF(request);
    Py_XDECREF(dtype);
    Py_XDECREF((PyObject *)view);
    return is_added;
}

/* ---- The function ---------------------------------------------------------------------------- */

/* An array for the results, or of their initial values, says how many groups there are. */
static bool take_groups(PyObject *const *given) {
    PyObject *array = given[OUT] != Py_None ? given[OUT] : given[INITIAL];
    if (array == Py_None) return true;
    PyObject *by = PyDict_GetItem(given[OPTIONS], names.by);
    PyObject *groups = PyDict_GetItem(given[OPTIONS], names.groups);
    if (!by || by == Py_None || (groups && groups != Py_None)) return true;
    bool keepdims;
    if (!py_read_flag(given[KEEPDIMS], &keepdims)) return false;
    PyObject *shape = PyObject_GetAttr(array, names.shape);
    if (!shape) PyErr_Clear();
    groups = shape ? py_groups_in(shape, given[AXIS], keepdims) : NULL;
    /* Initial values may be broadcast over the groups. */
    const bool is_known = groups && py_natural_number(groups) >= 0 &&
                          (array == given[OUT] || py_natural_number(groups) != 1);
    const bool is_done = !is_known || !PyDict_SetItem(given[OPTIONS], names.groups, groups);
    Py_XDECREF(shape);
    return is_done;
}

static PyObject *finish(PyObject *call, PyObject *const *given) {
    if (call != Py_None && given[OUT] != Py_None && given[OUT] == given[INITIAL] &&
        given[DTYPE] == Py_None && add_in_place((py_call *)call, given[NAME], given[OUT]))
        return Py_NewRef(given[OUT]);
    const bool is_usual = call != Py_None && given[OUT] == Py_None && given[INITIAL] == Py_None;
    PyObject *results = is_usual ? results_of((py_call *)call, given[NAME], given[DTYPE]) : NULL;
    if (!results) {
        if (PyErr_Occurred()) return NULL;
        return PyObject_CallFunctionObjArgs(
            complete, call, given[NAME], given[X], given[AXIS], given[DTYPE], given[OUT],
            given[KEEPDIMS], given[OPTIONS], given[DDOF], given[INITIAL], given[Y], NULL);
    }
    if (PyTuple_Size(results) > 1) return results;
    PyObject *only = Py_XNewRef(PyTuple_GetItem(results, 0));
    Py_DECREF(results);
    return only;
}

static PyObject *run_function(PyObject *Py_UNUSED(module), PyObject *const *given,
                              Py_ssize_t count) {
    if (!py_has_arguments(count, ARGUMENTS, ARGUMENTS)) return NULL;
    PyObject *function = PyDict_GetItem(functions, given[NAME]);
    if (!function) return PyErr_Format(PyExc_KeyError, "no function is named %R", given[NAME]);
    if (!take_groups(given)) return NULL;
    const py_arguments arguments = {.x = given[X],
                                    .y = given[Y],
                                    .axis = given[AXIS],
                                    .options = given[OPTIONS],
                                    .skip_nan = PyTuple_GetItem(function, 1),
                                    .ddof = given[DDOF],
                                    .keepdims = given[KEEPDIMS]};
    PyObject *call = arguments.skip_nan ? py_prepare(&arguments) : NULL;
    PyObject *result = call ? finish(call, given) : NULL;
    Py_XDECREF(call);
    return result;
}

PyMethodDef py_function_methods[] = {
    {"run_function", PY_FASTCALL(run_function), NULL},
    {"set_function_hooks", set_function_hooks, METH_VARARGS, NULL},
    {0},
};
