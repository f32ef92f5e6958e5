/* A reduction's arguments that are not arrays: its keywords, its axes and its placement. */
#include "native.h"

#include <math.h>
#include <string.h>

/* ---- Keywords -------------------------------------------------------------------------------- */

static const char *const keyword_texts[PY_KEYWORDS] = {
    "where", "y", "map", "scalars", "segments", "by", "groups", "threads", "device", "check"};
static PyObject *keyword_names[PY_KEYWORDS];

bool py_intern_keywords(void) {
    for (int k = 0; k < PY_KEYWORDS; k++) {
        keyword_names[k] = PyUnicode_InternFromString(keyword_texts[k]);
        if (!keyword_names[k]) return false;
    }
    return true;
}

/* PY_KEYWORDS if it is none of them. */
static int keyword_named(PyObject *name) {
    for (int k = 0; k < PY_KEYWORDS; k++)
        if (name == keyword_names[k]) return k;
    int k = 0;
    while (k < PY_KEYWORDS && PyUnicode_CompareWithASCIIString(name, keyword_texts[k])) k++;
    return k;
}

bool py_read_keywords(PyObject *options, PyObject *values[PY_KEYWORDS]) {
    PyObject *name, *value;
    for (Py_ssize_t at = 0; PyDict_Next(options, &at, &name, &value);) {
        const int k = keyword_named(name);
        if (k == PY_KEYWORDS) {
            const bool is_skip = !PyUnicode_CompareWithASCIIString(name, "skip_nan") ||
                                 !PyUnicode_CompareWithASCIIString(name, "skipna");
            PyErr_Format(PyExc_TypeError, "unexpected keyword argument %R%s", name,
                         is_skip ? ": use the nan form, such as nansum" : "");
            return false;
        }
        if (value != Py_None) values[k] = value;
    }
    return true;
}

long long py_natural_number(PyObject *integer) {
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (value == -1) PyErr_Clear();
    return value;
}

int py_to_ddof(PyObject *ddof, void *whole) {
    long long value = py_natural_number(ddof);
    if (value < 0 &&
        (PyFloat_Check(ddof) || PyObject_TypeCheck(ddof, (PyTypeObject *)py.numpy_floating))) {
        const double real = PyFloat_AsDouble(ddof);
        if (real >= 0 && real < 0x1p63 && real == floor(real)) value = (long long)real;
    }
    if (value < 0)
        PyErr_Format(PyExc_ValueError, "ddof is a whole number from 0 to 2**63 - 1, not %R", ddof);
    *(uint64_t *)whole = (uint64_t)value;
    return value >= 0;
}

static PyObject *check_ddof(PyObject *Py_UNUSED(module), PyObject *ddof) {
    uint64_t whole;
    return py_to_ddof(ddof, &whole) ? Py_NewRef(Py_None) : NULL;
}

static bool read_threads(PyObject *threads, wf_options *options) {
    const long long value = py_natural_number(threads);
    options->threads = (uint32_t)value;
    if (value >= 1 && value <= INT32_MAX) return true;
    PyErr_Format(PyExc_ValueError, "threads is a whole number from 1 to 2**31 - 1, not %R",
                 threads);
    return false;
}

static bool read_device(PyObject *device, wf_options *options) {
    PyObject *text = PyObject_Str(device);
    const char *id = NULL;
    if (text && PyArg_Parse(text, "s", &id) && strcmp(id, "auto") != 0) {
        PyThreadState *thread = PyEval_SaveThread();
        Py_XDECREF(py_finish(thread, wf_device_open(id, &options->device)));
    }
    Py_XDECREF(text);
    return !PyErr_Occurred();
}

static bool read_map(PyObject *text, py_call *call) {
    if (!PyUnicode_Check(text)) {
        PyObject *name = PyType_GetName(Py_TYPE(text));
        if (name)
            PyErr_Format(PyExc_TypeError, "map is a string such as \"abs(x)\", not a %U", name);
        Py_XDECREF(name);
        return false;
    }
    call->map = PyObject_CallFunctionObjArgs(py.map_of, text, NULL);
    call->options.map = call->map ? PyCapsule_GetPointer(call->map, PY_MAP_CAPSULE) : NULL;
    return call->options.map;
}

static double read_scalar(PyObject *number) {
    if (!PyFloat_Check(number) && !PyLong_Check(number)) {
        PyObject *none = PyObject_CallFunctionObjArgs(py.check_readable, number, NULL);
        if (!none) return 0;
        Py_DECREF(none);
    }
    return PyFloat_AsDouble(number);
}

static bool read_scalars(PyObject *scalars, py_call *call) {
    PyObject *iterator = PyObject_GetIter(scalars), *item;
    if (!iterator) {
        if (PyErr_ExceptionMatches(PyExc_TypeError)) {
            PyErr_Clear();
            PyErr_Format(PyExc_TypeError, "scalars is a list of the map's p0, p1, ..., not %R",
                         scalars);
        }
        return false;
    }
    Py_ssize_t count = 0;
    for (; !PyErr_Occurred() && (item = PyIter_Next(iterator)); count++) {
        if (count < WF_MAX_SCALARS) call->scalars[count] = read_scalar(item);
        Py_DECREF(item);
    }
    Py_DECREF(iterator);
    if (PyErr_Occurred()) return false;
    if (count && !call->map)
        PyErr_SetString(PyExc_ValueError, "scalars are only for a map");
    else if (count > WF_MAX_SCALARS)
        PyErr_Format(PyExc_ValueError, "there are %zd scalars, and the limit is %d", count,
                     WF_MAX_SCALARS);
    call->options.scalar_count = (uint32_t)count;
    return !PyErr_Occurred();
}

bool py_read_flag(PyObject *value, bool *flag) {
    const int truth = PyObject_IsTrue(value);
    *flag = truth > 0;
    return truth >= 0;
}

bool py_read_settings(PyObject *const values[PY_KEYWORDS], py_call *call) {
    call->is_checked = true;
    return (!values[PY_KEY_CHECK] || py_read_flag(values[PY_KEY_CHECK], &call->is_checked)) &&
           (!values[PY_KEY_THREADS] || read_threads(values[PY_KEY_THREADS], &call->options)) &&
           (!values[PY_KEY_DEVICE] || read_device(values[PY_KEY_DEVICE], &call->options)) &&
           (!values[PY_KEY_MAP] || read_map(values[PY_KEY_MAP], call)) &&
           (!values[PY_KEY_SCALARS] || read_scalars(values[PY_KEY_SCALARS], call));
}

/* ---- Axes and placements --------------------------------------------------------------------- */

/* Adds one axis to a set. As in NumPy, a single number has the axis 0 or -1, if that is alone. */
static bool add_axis(PyObject *axis, int rank, bool is_alone, uint64_t *axes) {
    if (PyBool_Check(axis) || Py_IS_TYPE(axis, (PyTypeObject *)py.numpy_bool)) {
        PyErr_SetString(PyExc_TypeError, "an axis is an integer, not a bool");
        return false;
    }
    const Py_ssize_t d = PyNumber_AsSsize_t(axis, PyExc_OverflowError);
    if (d == -1 && PyErr_Occurred()) return false;
    if (!rank && is_alone && (d == 0 || d == -1)) return true;
    if (d < -rank || d >= rank) {
        PyObject *error = PyObject_CallFunction(py.axis_error, "ni", d, rank);
        if (error) PyErr_SetObject(py.axis_error, error);
        Py_XDECREF(error);
        return false;
    }
    const uint64_t bit = UINT64_C(1) << (d < 0 ? d + rank : d);
    if (*axes & bit) {
        PyErr_SetString(PyExc_ValueError, "repeated axis");
        return false;
    }
    *axes |= bit;
    return true;
}

bool py_read_axes(PyObject *axis, int rank, uint64_t *axes) {
    *axes = axis == Py_None ? py_all_axes(rank) : 0;
    if (axis == Py_None) return true;
    if (PyList_Check(axis)) {
        PyErr_SetString(PyExc_TypeError, "several axes are a tuple, not a list");
        return false;
    }
    if (!PyTuple_Check(axis)) return add_axis(axis, rank, true, axes);
    for (Py_ssize_t i = 0; i < PyTuple_Size(axis); i++)
        if (!add_axis(PyTuple_GetItem(axis, i), rank, false, axes)) return false;
    return true;
}

PyObject *py_axes_as_tuple(uint64_t axes) {
    int64_t list[PY_MAX_RANK];
    int count = 0;
    for (; axes; axes &= axes - 1) list[count++] = __builtin_ctzll(axes);
    return py_integers(list, count);
}

static PyObject *axes_of(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *axis;
    int rank;
    uint64_t axes;
    if (!PyArg_ParseTuple(arguments, "Oi", &axis, &rank)) return NULL;
    if (rank < 0 || rank > PY_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "there are %d dimensions, and the limit is %d", rank,
                            PY_MAX_RANK);
    return py_read_axes(axis, rank, &axes) ? py_axes_as_tuple(axes) : NULL;
}

bool py_read_placement(PyObject *placement, py_call *call, int64_t *strides) {
    if (!PyTuple_Check(placement) || PyTuple_Size(placement) != 2) {
        PyErr_Format(PyExc_TypeError, "placement is a Placement(origin, strides), not %R",
                     placement);
        return false;
    }
    const int rank = call->views[PY_X]->rank;
    const long long origin = PyLong_AsLongLong(PyTuple_GetItem(placement, 0));
    PyObject *given = PyErr_Occurred() ? NULL : PySequence_Tuple(PyTuple_GetItem(placement, 1));
    if (!given) return false;
    bool is_valid = origin >= 0 && PyTuple_Size(given) == rank;
    for (int d = 0; is_valid && d < rank; d++) {
        strides[d] = PyLong_AsLongLong(PyTuple_GetItem(given, d));
        is_valid = strides[d] >= 0;
    }
    Py_DECREF(given);
    if (is_valid)
        call->placement = Py_BuildValue("LN", origin, py_integers(strides, rank));
    else if (!PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError,
                        "a placement has an origin and a stride for each axis, none negative");
    call->array_placement.origin = (uint64_t)origin;
    return call->placement;
}

PyMethodDef py_argument_methods[] = {
    {"check_ddof", check_ddof, METH_O, NULL},
    {"axes_of", axes_of, METH_VARARGS, NULL},
    {0},
};
