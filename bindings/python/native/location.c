/* Locations: where a call's arrays are, and so whose stream it uses and whose arrays it gives.
 *
 * PyTorch's and CuPy's usual arrays have a Reader, and are handled here with no Python code, which
 * would cost more than a small kernel's launch. Any other array, and anything that a reader finds
 * odd or wrong, goes to warpfold/_frameworks.py, so that the errors are all worded there. */
#include "native.h"

#include <structmember.h>

#include "core/types.h"

PyTypeObject *py_location_type;

/* The fields of a Reader, in warpfold/_frameworks.py. */
enum {
    FRAMEWORK,
    GPUS,
    ALLOCATOR,
    EXCHANGE,
    NEEDS_PYTHON,
    MARK_WRITTEN,
    CURRENT_STREAM,
    TYPE_CODE
};

static struct { PyObject *data, *ptr, *device_id, *shape, *strides, *dtype; } names;

bool py_intern_attributes(void) {
    return (names.data = PyUnicode_InternFromString("data")) &&
           (names.ptr = PyUnicode_InternFromString("ptr")) &&
           (names.device_id = PyUnicode_InternFromString("device_id")) &&
           (names.shape = PyUnicode_InternFromString("shape")) &&
           (names.strides = PyUnicode_InternFromString("strides")) &&
           (names.dtype = PyUnicode_InternFromString("dtype"));
}

PyObject *py_reader_of(PyObject *array) {
    return PyDict_GetItem(py.readers, (PyObject *)Py_TYPE(array));
}

static PyObject *field_of(PyObject *reader, int field) {
    return PyTuple_GetItem(reader, field);
}

static PyObject *call_field(PyObject *reader, int field, PyObject *argument) {
    return PyObject_CallFunctionObjArgs(field_of(reader, field), argument, NULL);
}

static bool has_exchange(PyObject *reader) {
    return field_of(reader, EXCHANGE) != Py_None;
}

/* Clears an error that Python's way will meet again, but not one such as KeyboardInterrupt. */
static void leave_to_python(void) {
    if (PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
}

/* ---- CuPy, which has no exchange table, but whose attributes are quick ----------------------- */

/* Both use up the reference, which is NULL after an error. */
static bool take_pointer(PyObject *number, void *pointer) {
    const bool is_read = number && py_to_pointer(number, pointer);
    Py_XDECREF(number);
    return is_read;
}

static bool take_int(PyObject *number, int *value) {
    if (number) *value = (int)PyLong_AsLong(number);
    Py_XDECREF(number);
    return number && !PyErr_Occurred();
}

static bool read_memory(PyObject *array, void *address, int *ordinal) {
    PyObject *memory = PyObject_GetAttr(array, names.data);
    const bool is_read = memory && take_pointer(PyObject_GetAttr(memory, names.ptr), address) &&
                         take_int(PyObject_GetAttr(memory, names.device_id), ordinal);
    Py_XDECREF(memory);
    return is_read;
}

static bool read_type(PyObject *reader, PyObject *array, wf_type *type) {
    PyObject *dtype = PyObject_GetAttr(array, names.dtype);
    const bool is_read = dtype && take_int(call_field(reader, TYPE_CODE, dtype), type);
    Py_XDECREF(dtype);
    return is_read && wf_is_type(*type);
}

static py_view *view_of_tuples(PyObject *array, wf_type type, PyObject *shape, PyObject *strides) {
    const Py_ssize_t rank = PyTuple_Size(shape);
    if (rank < 0 || rank > PY_MAX_RANK || PyTuple_Size(strides) != rank) return NULL;
    py_view *view = py_view_create(type, (int)rank, 0, array);
    bool are_whole_elements = true;
    for (int d = 0; view && d < rank; d++) {
        view->shape[d] = PyLong_AsLongLong(PyTuple_GetItem(shape, d));
        view->strides[d] = PyLong_AsLongLong(PyTuple_GetItem(strides, d));
        are_whole_elements &= !(view->strides[d] & (wf_types[type].bytes - 1));
    }
    if (!are_whole_elements || PyErr_Occurred()) Py_CLEAR(view);
    return view;
}

static py_view *view_attributes(PyObject *reader, PyObject *array, int *ordinal) {
    char *data;
    wf_type type;
    if (!read_memory(array, &data, ordinal) || !read_type(reader, array, &type)) return NULL;
    PyObject *gpu = PyTuple_GetItem(field_of(reader, GPUS), *ordinal);
    PyObject *shape = gpu ? PyObject_GetAttr(array, names.shape) : NULL;
    PyObject *strides = shape ? PyObject_GetAttr(array, names.strides) : NULL;
    py_view *view = strides ? view_of_tuples(array, type, shape, strides) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    if (!view) return NULL;
    view->data = data;
    view->device = Py_NewRef(gpu);
    return view;
}

static bool find_stream(PyObject *reader, int ordinal, wf_stream **stream) {
    if (has_exchange(reader))
        return py_exchange_stream(field_of(reader, EXCHANGE), ordinal, stream);
    PyObject *number = PyLong_FromLong(ordinal);
    PyObject *current = number ? call_field(reader, CURRENT_STREAM, number) : NULL;
    const bool is_found = current && take_pointer(PyObject_GetAttr(current, names.ptr), stream);
    Py_XDECREF(number);
    Py_XDECREF(current);
    return is_found;
}

/* ---- Operands -------------------------------------------------------------------------------- */

/* A view of a tensor that has no memory starts at its offset from address 0. Real memory seldom has
 * so low an address, so other tensors are spared the question. */
static bool lacks_memory(const py_view *view, PyObject *array) {
    if ((uintptr_t)view->data >> 40 || py_view_is_empty(view)) return false;
    PyObject *offset = PyObject_CallMethod(array, "storage_offset", NULL);
    const bool lacks = !offset || PyLong_AsUnsignedLongLong(offset) * wf_type_size(view->type) ==
                                      (uintptr_t)view->data;
    Py_XDECREF(offset);
    return lacks;
}

static py_view *view_exchanged(PyObject *reader, PyObject *array, int *ordinal) {
    PyObject *needs_python = call_field(reader, NEEDS_PYTHON, array);
    const bool is_plain = needs_python == Py_False;
    Py_XDECREF(needs_python);
    if (!is_plain) return NULL;
    py_view *view =
        py_exchange_view(field_of(reader, EXCHANGE), array, field_of(reader, GPUS), ordinal);
    if (!view || !lacks_memory(view, array)) return view;
    Py_DECREF((PyObject *)view);
    return NULL;
}

/* Whether work on the location's stream may read the array with no further ordering. */
static bool join(py_location *location, PyObject *reader, const py_view *view, int ordinal) {
    PyObject *framework = field_of(reader, FRAMEWORK);
    if (location->device)
        return framework == location->framework &&
               !PyUnicode_Compare(view->device, location->device);
    if (!find_stream(reader, ordinal, &location->stream)) return false;
    PyObject *earlier[] = {location->framework, location->like};
    location->framework = Py_NewRef(framework);
    location->like = Py_NewRef(view->owner);
    location->device = Py_NewRef(view->device);
    Py_XDECREF(earlier[0]);
    Py_XDECREF(earlier[1]);
    return true;
}

static py_view *view_by_reader(py_location *location, PyObject *reader, PyObject *array) {
    int ordinal = 0;
    py_view *view = has_exchange(reader) ? view_exchanged(reader, array, &ordinal)
                                         : view_attributes(reader, array, &ordinal);
    if (view && (view->data || py_view_is_empty(view)) &&
        (!view->device || join(location, reader, view, ordinal)))
        return view;
    Py_XDECREF((PyObject *)view);
    leave_to_python();
    return NULL;
}

py_view *py_location_view(py_location *location, PyObject *array) {
    PyObject *reader = py_reader_of(array);
    py_view *view = reader ? view_by_reader(location, reader, array) : NULL;
    if (view || PyErr_Occurred()) return view;
    PyObject *found = PyObject_CallFunctionObjArgs(py.view_at, location, array, NULL);
    if (found && !Py_IS_TYPE(found, py_view_type)) Py_CLEAR(found);
    return (py_view *)found;
}

/* ---- Results --------------------------------------------------------------------------------- */

static bool find_address(PyObject *reader, PyObject *array, void **address) {
    int ordinal;
    if (!has_exchange(reader)) return read_memory(array, address, &ordinal);
    return py_exchange_address(field_of(reader, EXCHANGE), array, address);
}

PyObject *py_reader_allocate(PyObject *reader, PyObject *gpu, PyObject *type, PyObject *shape,
                             void **address) {
    PyObject *make =
        PyObject_CallFunctionObjArgs(field_of(reader, ALLOCATOR), gpu, type, shape, NULL);
    PyObject *array = make ? PyObject_CallNoArgs(make) : NULL;
    Py_XDECREF(make);
    if (!array || (py_reader_of(array) && find_address(reader, array, address))) return array;
    /* A mode of PyTorch's may have made a tensor of its own class, with no memory. */
    Py_DECREF(array);
    leave_to_python();
    return NULL;
}

bool py_reader_mark_written(PyObject *reader, PyObject *array) {
    if (field_of(reader, MARK_WRITTEN) == Py_None) return true;
    PyObject *none = call_field(reader, MARK_WRITTEN, array);
    Py_XDECREF(none);
    return none;
}

/* ---- The Python type ------------------------------------------------------------------------- */

py_location *py_location_create(PyObject *first) {
    PyObject *reader = py_reader_of(first);
    PyObject *framework = reader ? Py_NewRef(field_of(reader, FRAMEWORK))
                                 : PyObject_CallFunctionObjArgs(py.framework_of, first, NULL);
    py_location *location =
        framework ? (py_location *)PyType_GenericAlloc(py_location_type, 0) : NULL;
    if (!location) {
        Py_XDECREF(framework);
        return NULL;
    }
    location->framework = framework;
    location->like = Py_NewRef(first);
    return location;
}

static PyObject *locate(PyObject *Py_UNUSED(module), PyObject *first) {
    return (PyObject *)py_location_create(first);
}

static void destroy_location(PyObject *self) {
    py_location *location = (py_location *)self;
    Py_XDECREF(location->framework);
    Py_XDECREF(location->like);
    Py_XDECREF(location->device);
    PyObject_Free(location);
    Py_DECREF(py_location_type);
}

_Static_assert(sizeof(void *) == sizeof(unsigned long long), "a stream is a T_ULONGLONG");

static PyMemberDef members[] = {
    {"framework", T_OBJECT, offsetof(py_location, framework), 0, NULL},
    {"like", T_OBJECT, offsetof(py_location, like), 0, NULL},
    {"device", T_OBJECT, offsetof(py_location, device), 0, NULL},
    {"stream", T_ULONGLONG, offsetof(py_location, stream), 0, NULL},
    {"must_hold", T_BOOL, offsetof(py_location, must_hold), 0, NULL},
    {0},
};

PyType_Spec py_location_spec = {
    .name = "warpfold._native.Location",
    .basicsize = sizeof(py_location),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){PY_DEALLOC_SLOT(destroy_location), {Py_tp_members, members}, {0}}};

PyMethodDef py_location_methods[] = {
    {"locate", locate, METH_O, NULL},
    {0},
};
