/* Views: where an array's elements are. Here they are made from NumPy's arrays and from lists of
 * numbers. NumPy can read those of host memory. */
#include "native.h"

#include <string.h>
#include <structmember.h>

#include "core/types.h"

PyTypeObject *py_view_type;

py_view *py_view_create(wf_type type, int rank, size_t extra, PyObject *owner) {
    py_view *view = PyObject_Malloc(sizeof *view + 2 * sizeof(int64_t) * (size_t)rank + extra);
    if (!view) return (py_view *)PyErr_NoMemory();
    *view = (py_view){.type = type,
                      .rank = rank,
                      .shape = view->storage,
                      .strides = view->storage + rank,
                      .owner = Py_XNewRef(owner)};
    return (py_view *)PyObject_Init((PyObject *)view, py_view_type);
}

void py_view_set_row_major(py_view *view) {
    uint64_t bytes = wf_types[view->type].bytes;
    for (int d = view->rank; d--; bytes *= (uint64_t)view->shape[d])
        view->strides[d] = (int64_t)bytes;
}

bool py_view_is_empty(const py_view *view) {
    for (int d = 0; d < view->rank; d++)
        if (!view->shape[d]) return true;
    return false;
}

bool py_view_is_native(const py_view *view) {
    uint64_t bits = (uintptr_t)view->data;
    for (int d = 0; d < view->rank; d++)
        if (view->shape[d] > 1) bits |= (uint64_t)view->strides[d];
    return !view->is_swapped && !(bits & (wf_types[view->type].bytes - 1));
}

wf_array py_vector_of(const py_view *view) {
    wf_array vector = wf_vector(view->data, (uint64_t)view->shape[0], view->type);
    vector.strides[0] = view->strides[0] / (int64_t)wf_types[view->type].bytes;
    return vector;
}

py_view *py_view_broadcast(py_view *view, const py_view *like, const char *name) {
    const int added = like->rank - view->rank;
    bool fits = added >= 0, is_same = !added;
    for (int d = 0; fits && d < view->rank; d++) {
        is_same &= view->shape[d] == like->shape[added + d];
        fits = view->shape[d] == like->shape[added + d] || view->shape[d] == 1;
    }
    if (is_same) return (py_view *)Py_NewRef((PyObject *)view);
    if (!fits) {
        PyObject *from = py_integers(view->shape, view->rank);
        PyObject *to = from ? py_integers(like->shape, like->rank) : NULL;
        if (to)
            PyErr_Format(PyExc_ValueError, "%s has the shape %R: it can't broadcast to %R", name,
                         from, to);
        Py_XDECREF(from);
        Py_XDECREF(to);
        return NULL;
    }
    py_view *wide = py_view_create(view->type, like->rank, 0, (PyObject *)view);
    if (!wide) return NULL;
    wide->data = view->data;
    wide->device = Py_XNewRef(view->device);
    wide->is_swapped = view->is_swapped;
    for (int d = 0; d < like->rank; d++) {
        wide->shape[d] = like->shape[d];
        wide->strides[d] = d < added || view->shape[d - added] == 1 ? 0 : view->strides[d - added];
    }
    return wide;
}

/* ---- NumPy's arrays -------------------------------------------------------------------------- */

/* The type that a letter of Python's struct module names, at that size; or 0. */
static wf_type type_of_letter(char letter, uint32_t bytes) {
    static wf_type latest[128]; /* by letter, to spare a search of the table */
    wf_type *type = &latest[letter & 127];
    if (*type && wf_types[*type].bytes == bytes) return *type;
    if (strchr("efd", letter)) return *type = wf_type_of_kind(WF_TYPE_FLOATING, bytes);
    if (strchr("bhilq", letter)) return *type = wf_type_of_kind(WF_TYPE_SIGNED, bytes);
    if (strchr("BHILQ", letter)) return *type = wf_type_of_kind(WF_TYPE_UNSIGNED, bytes);
    return *type = letter == '?' ? wf_type_of_kind(WF_TYPE_BOOLEAN, bytes) : WF_NO_TYPE;
}

py_view *py_view_array(PyObject *array) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO)) {
        if (PyErr_ExceptionMatches(PyExc_ValueError)) PyErr_Clear(); /* Its type has no format. */
        return NULL;
    }
    /* A format is a letter, perhaps after a byte order. The library is little-endian. */
    const char *format = buffer.format, *letter = format + (format[0] && format[1]);
    const bool is_number = *letter && !letter[1] && (letter == format || strchr("<>=^", *format));
    const wf_type type = is_number ? type_of_letter(*letter, (uint32_t)buffer.itemsize) : 0;
    py_view *view =
        type && buffer.ndim <= PY_MAX_RANK ? py_view_create(type, buffer.ndim, 0, array) : NULL;
    if (view) {
        view->data = buffer.buf;
        view->is_swapped = *format == '>';
        for (int d = 0; d < view->rank; d++) {
            view->shape[d] = buffer.shape[d];
            view->strides[d] = buffer.strides[d];
        }
    }
    PyBuffer_Release(&buffer);
    return view;
}

static PyObject *view_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *array;
    wf_type type;
    if (!PyArg_ParseTuple(arguments, "Oi", &array, &type)) return NULL;
    py_view *view = py_view_array(array);
    if (view && wf_type_size(type) == wf_types[view->type].bytes) {
        view->type = type;
        return (PyObject *)view;
    }
    Py_XDECREF((PyObject *)view);
    if (PyErr_Occurred()) return NULL;
    return PyErr_Format(PyExc_TypeError, "the array's elements are not of the type %d", type);
}

int py_to_address(PyObject *array, void *address) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES)) return 0;
    *(void **)address = buffer.buf;
    PyBuffer_Release(&buffer);
    return 1;
}

/* ---- Lists, which are packed as numpy.asarray packs them, but sooner ------------------------- */

/* -1 for what is not a plain list or tuple. Packing runs no Python code, so none changes. */
static Py_ssize_t length_of(PyObject *list) {
    if (PyList_CheckExact(list)) return PyList_Size(list);
    return PyTuple_CheckExact(list) ? PyTuple_Size(list) : -1;
}

static PyObject *item_of(PyObject *list, Py_ssize_t index) {
    return PyList_CheckExact(list) ? PyList_GetItem(list, index) : PyTuple_GetItem(list, index);
}

/* False for a number that the type, WF_I64 or WF_F64, doesn't hold exactly. */
static bool pack_number(PyObject *number, wf_type type, int64_t *to) {
    double floating;
    if (PyFloat_CheckExact(number)) {
        if (type != WF_F64) return false;
        floating = PyFloat_AsDouble(number);
    } else {
        int overflow = 1;
        if (PyLong_CheckExact(number)) *to = PyLong_AsLongLongAndOverflow(number, &overflow);
        if (overflow || type != WF_F64) return !overflow;
        const int64_t exact_limit = INT64_C(1) << wf_types[WF_F64].precision;
        if (*to > exact_limit || *to < -exact_limit) return false;
        floating = (double)*to;
    }
    memcpy(to, &floating, sizeof floating);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): it is at most WF_MAX_RANK deep. */
static bool pack(const py_view *view, PyObject *list, int depth, int64_t **next) {
    if (depth == view->rank) return pack_number(list, view->type, (*next)++);
    const Py_ssize_t length = length_of(list);
    if (length != view->shape[depth]) return false;
    const bool is_last = depth + 1 == view->rank;
    for (Py_ssize_t i = 0; i < length; i++) {
        PyObject *item = item_of(list, i);
        if (!(is_last ? pack_number(item, view->type, (*next)++)
                      : pack(view, item, depth + 1, next)))
            return false;
    }
    return true;
}

py_view *py_view_list(PyObject *list) {
    int64_t shape[WF_MAX_RANK];
    int rank = 0;
    Py_ssize_t bytes = sizeof(int64_t);
    PyObject *first = list;
    for (; rank < WF_MAX_RANK && length_of(first) > 0; first = item_of(first, 0)) {
        shape[rank++] = length_of(first);
        if (__builtin_mul_overflow(bytes, length_of(first), &bytes)) return NULL;
    }
    if (!PyFloat_CheckExact(first) && !PyLong_CheckExact(first)) return NULL;
    py_view *view =
        py_view_create(PyLong_CheckExact(first) ? WF_I64 : WF_F64, rank, (size_t)bytes, NULL);
    if (!view) return NULL;
    for (int d = 0; d < rank; d++) view->shape[d] = shape[d];
    py_view_set_row_major(view);
    view->data = (char *)(view->strides + rank);
    for (;; view->type = WF_F64) {
        int64_t *next = view->strides + rank;
        if (pack(view, list, 0, &next)) return view;
        if (view->type == WF_F64) break;
    }
    Py_DECREF(view);
    return NULL;
}

py_view *py_view_repeated(PyObject *number, int rank, const int64_t *shape) {
    py_view *view = py_view_create(WF_F64, rank, sizeof(int64_t), NULL);
    if (!view) return NULL;
    int64_t *element = view->strides + rank;
    view->data = (char *)element;
    for (int d = 0; d < rank; d++) {
        view->shape[d] = shape[d];
        view->strides[d] = 0;
    }
    if (!PyFloat_CheckExact(number)) view->type = WF_I64;
    if (pack_number(number, view->type, element)) return view;
    view->type = WF_U64;
    *element = (int64_t)PyLong_AsUnsignedLongLong(number);
    if (!PyErr_Occurred()) return view;
    PyErr_Clear();
    Py_DECREF(view);
    return NULL;
}

static PyObject *view_list(PyObject *Py_UNUSED(module), PyObject *list) {
    py_view *view = py_view_list(list);
    return view || PyErr_Occurred() ? (PyObject *)view : Py_NewRef(Py_None);
}

/* ---- The Python type ------------------------------------------------------------------------- */

static void destroy_view(PyObject *self) {
    py_view *view = (py_view *)self;
    Py_XDECREF(view->owner);
    Py_XDECREF(view->device);
    PyObject_Free(view);
    Py_DECREF(py_view_type);
}

static PyObject *get_address(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(((py_view *)self)->data);
}

static PyObject *get_type(PyObject *self, void *Py_UNUSED(closure)) {
    return py_element_type(((py_view *)self)->type);
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return py_integers(((py_view *)self)->shape, ((py_view *)self)->rank);
}

/* NumPy's letter for a type's kind. A type that NumPy lacks passes for unsigned integers. */
static char numpy_kind(wf_type type) {
    const wf_type_row *row = &wf_types[type];
    switch (row->kind) {
    case WF_TYPE_SIGNED: return 'i';
    case WF_TYPE_BOOLEAN: return 'b';
    case WF_TYPE_FLOATING:
        return row->bytes > 1 && wf_type_of_kind(row->kind, row->bytes) == type ? 'f' : 'u';
    case WF_TYPE_UNSIGNED: break;
    }
    return 'u';
}

static PyObject *get_array_interface(PyObject *self, void *Py_UNUSED(closure)) {
    py_view *view = (py_view *)self;
    if (view->device)
        return PyErr_Format(PyExc_ValueError, "the host can't read an array on %S", view->device);
    /* NumPy takes no NULL, even for no elements. */
    void *data = py_view_is_empty(view) ? (void *)view->storage : view->data;
    if (!data) return PyErr_Format(PyExc_ValueError, "the array is NULL, but its count is not 0");
    PyObject *type = PyUnicode_FromFormat("%c%c%u", view->is_swapped ? '>' : '<',
                                          numpy_kind(view->type), wf_types[view->type].bytes);
    return Py_BuildValue("{si s(NO) sN sN sN}", "version", 3, "data", PyLong_FromVoidPtr(data),
                         Py_True, "typestr", type, "shape", py_integers(view->shape, view->rank),
                         "strides", py_integers(view->strides, view->rank));
}

static PyGetSetDef getters[] = {
    {.name = "address", .get = get_address},
    {.name = "type", .get = get_type},
    {.name = "shape", .get = get_shape},
    {.name = "__array_interface__", .get = get_array_interface},
    {0},
};

static PyMemberDef members[] = {
    {"owner", T_OBJECT, offsetof(py_view, owner), 0, NULL},
    {"device", T_OBJECT, offsetof(py_view, device), READONLY, NULL},
    {"is_copy", T_BOOL, offsetof(py_view, is_copy), READONLY, NULL},
    {0},
};

PyType_Spec py_view_spec = {
    .name = "warpfold._native.View",
    .basicsize = sizeof(py_view),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){
        PY_DEALLOC_SLOT(destroy_view), {Py_tp_getset, getters}, {Py_tp_members, members}, {0}}};

PyMethodDef py_view_methods[] = {
    {"view_array", view_array, METH_VARARGS, NULL},
    {"view_list", view_list, METH_O, NULL},
    {0},
};
