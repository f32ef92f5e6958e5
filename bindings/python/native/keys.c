/* Calls with keys: checking `by` and `groups`, and adding onto values that are already there. */
#include "native.h"

#include "core/types.h"

/* Without `groups`, a larger key is more likely an identifier than the number of a group, and its
 * results would take gigabytes. There may always be as many groups as keys. */
#define MOST_FOUND_GROUPS (UINT64_C(1) << 28)

#define HOW_TO_NUMBER "numpy.unique(labels, return_inverse=True) numbers labels from 0"

/* ---- The keys -------------------------------------------------------------------------------- */

void py_explain_keys(void) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) return;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_Format(PyExc_TypeError, "by is an array of integers, and " HOW_TO_NUMBER " (%S)", cause);
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
}

static bool check_type(const py_view *keys) {
    if (!wf_type_is_floating(keys->type) || py_view_is_empty(keys)) return true;
    PyObject *type = py_element_type(keys->type);
    if (type)
        PyErr_Format(PyExc_TypeError, "by is an array of integers, not of %S: " HOW_TO_NUMBER,
                     type);
    Py_XDECREF(type);
    return false;
}

/* Whether they have x's extents along the axes, and either lack the others or have 1 there. */
static bool lie_along_axes(const py_view *keys, const py_call *call) {
    const py_view *x = call->views[PY_X];
    const bool has_all = keys->rank == x->rank;
    if (!has_all && keys->rank != __builtin_popcountll(call->axes)) return false;
    for (int d = 0, own = 0; d < x->rank; d++) {
        const bool is_along = py_is_reduced(call, d);
        if ((is_along || has_all) && keys->shape[own++] != (is_along ? x->shape[d] : 1))
            return false;
    }
    return true;
}

static bool fail_for_shape(const py_view *keys, const py_call *call, bool has_axis) {
    PyErr_Clear();
    const py_view *x = call->views[PY_X];
    int64_t along[PY_MAX_RANK];
    int rank = 0;
    for (int d = 0; d < x->rank; d++)
        if (py_is_reduced(call, d)) along[rank++] = x->shape[d];
    const bool suits_rows = keys->rank == 1 && x->rank > 1 && keys->shape[0] == x->shape[0];
    PyObject *own = py_integers(keys->shape, keys->rank);
    PyObject *wanted = own ? py_integers(along, rank) : NULL;
    PyErr_Format(PyExc_ValueError, "by has the shape %R, but the data has %R%s%s", own, wanted,
                 has_axis ? " along the axes that are reduced" : "",
                 suits_rows ? ": for a key to each row, pass axis=0" : "");
    Py_XDECREF(own);
    Py_XDECREF(wanted);
    return false;
}

/* A vector of the elements in row-major order. NULL with no exception unless one stride will do. */
static py_view *as_vector(py_view *keys) {
    if (keys->rank == 1 && !py_view_is_empty(keys)) return (py_view *)Py_NewRef((PyObject *)keys);
    const bool is_empty = py_view_is_empty(keys);
    int64_t count = !is_empty, stride = 0;
    for (int d = keys->rank; !is_empty && d--;) {
        if (keys->shape[d] == 1) continue;
        if (count == 1) stride = keys->strides[d];
        if ((uint64_t)keys->strides[d] != (uint64_t)stride * (uint64_t)count) return NULL;
        count *= keys->shape[d];
    }
    /* NumPy takes an empty list for floats. */
    py_view *vector = py_view_create(is_empty ? WF_U8 : keys->type, 1, 0, (PyObject *)keys);
    if (!vector) return NULL;
    vector->data = keys->data;
    vector->device = Py_XNewRef(keys->device);
    vector->is_swapped = keys->is_swapped;
    vector->shape[0] = count;
    vector->strides[0] = stride;
    return vector;
}

/* Python copies them, on their own device. `keys` is the view of `by`, broadcast. */
static bool copy_keys(py_call *call, PyObject *by, py_view *keys) {
    PyObject *shape = py_integers(keys->shape, keys->rank);
    PyObject *source = keys->device ? by : (PyObject *)keys;
    PyObject *copy = shape ? PyObject_CallFunctionObjArgs(py.flatten, source, shape, NULL) : NULL;
    Py_CLEAR(call->views[PY_KEYS]);
    const bool is_copied = copy && py_view_operand(call, PY_KEYS, copy, copy);
    Py_XDECREF(shape);
    Py_XDECREF(copy);
    return is_copied;
}

static bool make_vector(py_call *call, PyObject *by, bool has_axis) {
    py_view *given = call->views[PY_KEYS];
    if (has_axis && !lie_along_axes(given, call)) return fail_for_shape(given, call, true);
    py_view *keys = has_axis ? (py_view *)Py_NewRef((PyObject *)given)
                             : py_view_broadcast(given, call->views[PY_X], "by");
    if (!keys)
        return PyErr_ExceptionMatches(PyExc_ValueError) && fail_for_shape(given, call, false);
    const bool is_in_place = keys->device || py_view_is_native(keys) || py_view_is_empty(keys);
    py_view *vector = is_in_place ? as_vector(keys) : NULL;
    const bool is_made = vector ? py_replace_view(call, PY_KEYS, vector)
                                : !PyErr_Occurred() && copy_keys(call, by, keys);
    Py_DECREF(keys);
    return is_made;
}

/* The library's keys lie along an axis, so a single number becomes a vector. */
static bool give_an_axis(py_call *call) {
    for (int which = 0; which < PY_OFFSETS; which++)
        if (call->views[which]) {
            const py_view like = {.rank = 1, .shape = &(int64_t){1}};
            if (!py_replace_view(call, which, py_view_broadcast(call->views[which], &like, "x")))
                return false;
        }
    call->axes = 1;
    return true;
}

/* ---- The groups ------------------------------------------------------------------------------ */

static bool read_groups(PyObject *groups, py_call *call) {
    const long long value = PyBool_Check(groups) ? -1 : py_natural_number(groups);
    call->groups = value;
    if (value < 0)
        PyErr_Format(PyExc_ValueError, "groups is a whole number from 0 to 2**63 - 1, not %R",
                     groups);
    return value >= 0;
}

/* One more than the largest key. It waits, if they are on a GPU. */
static bool find_groups(py_call *call) {
    const py_view *keys = call->views[PY_KEYS];
    const uint64_t count = (uint64_t)keys->shape[0];
    if (!count) return true;
    const wf_array array = py_vector_of(keys);
    const wf_options options = {
        .size = sizeof options, .threads = call->options.threads, .stream = call->options.stream};
    const bool is_signed = wf_types[keys->type].kind == WF_TYPE_SIGNED;
    uint64_t largest = 0;
    py_section section;
    if (!py_section_begin(&section, NULL, NULL) ||
        !py_section_end(&section, wf_reduce(WF_MAX, &array, NULL, &largest,
                                            is_signed ? WF_I64 : WF_U64, &options)))
        return false;
    if (is_signed && largest >> 63) largest = 0; /* The reduction will name the first key. */
    if (largest < MOST_FOUND_GROUPS || largest < count) {
        call->groups = (int64_t)largest + 1;
        return true;
    }
    PyErr_Format(PyExc_ValueError,
                 "the largest key is %llu, which would make over 2**28 groups: " HOW_TO_NUMBER
                 ", or groups= asks for so many",
                 (unsigned long long)largest);
    return false;
}

bool py_check_keys(py_call *call, PyObject *by, PyObject *groups, bool has_axis) {
    const char *mistake = !by                       ? "groups is only for by"
                          : call->views[PY_OFFSETS] ? "by and segments can't be used together"
                          : has_axis && !call->axes ? "keys need at least one axis to lie along"
                                                    : NULL;
    if (mistake) PyErr_SetString(PyExc_ValueError, mistake);
    return !mistake && check_type(call->views[PY_KEYS]) && (call->axes || give_an_axis(call)) &&
           make_vector(call, by, has_axis) &&
           (groups ? read_groups(groups, call) : find_groups(call));
}

PyObject *py_groups_in(PyObject *shape, PyObject *axis, bool keepdims) {
    const Py_ssize_t length = PyTuple_Check(shape) ? PyTuple_Size(shape) : 0;
    const Py_ssize_t rank =
        length + (!keepdims && PyTuple_Check(axis) ? PyTuple_Size(axis) - 1 : 0);
    uint64_t axes = 0;
    if (length && rank <= PY_MAX_RANK && !py_read_axes(axis, (int)rank, &axes)) {
        PyErr_Clear(); /* The call will say what is wrong. */
        return NULL;
    }
    return axes ? PyTuple_GetItem(shape, __builtin_ctzll(axes)) : NULL;
}

static PyObject *groups_in(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                           Py_ssize_t count) {
    if (!py_has_arguments(count, 2, 2)) return NULL;
    PyObject *groups = py_groups_in(arguments[0], arguments[1], false);
    return Py_NewRef(groups ? groups : Py_None);
}

/* ---- The library's functions ----------------------------------------------------------------- */

wf_status py_reduce_by_key(const py_call *call, const py_results *wanted, wf_workspace *workspace) {
    const wf_array *x = py_operand(call, PY_X), *y = py_operand(call, PY_Y);
    const wf_array *keys = py_operand(call, PY_KEYS);
    const uint64_t groups = (uint64_t)call->groups;
    wf_options options = call->options;
    options.flags |= wanted->adds_to_results ? WF_ADD_TO_RESULTS : 0;
    options.scratch = wanted->scratch;
    options.scratch_bytes = wanted->scratch_bytes;
    return workspace
               ? wf_reduce_by_key_many_async(wanted->statistics, wanted->count, x, y,
                                             call->array_axes, keys, groups, workspace, &options)
               : wf_reduce_by_key_many(wanted->statistics, wanted->count, x, y, call->array_axes,
                                       keys, groups, &options);
}

wf_status py_reduce_onto(const py_call *call, const py_call *initial, const py_results *wanted,
                         wf_workspace *workspace) {
    py_results onto = *wanted;
    onto.adds_to_results = true;
    const wf_status status = py_reduce_call(initial, wanted, workspace);
    return status ? status : py_reduce_by_key(call, &onto, workspace);
}

wf_status py_find_scratch(const py_call *call, const py_results *wanted, wf_device *device,
                          uint64_t *least, uint64_t *best) {
    wf_options options = call->options;
    options.device = device;
    options.flags |= wanted->adds_to_results ? WF_ADD_TO_RESULTS : 0;
    return wf_scratch_by_key(wanted->statistics, wanted->count, py_operand(call, PY_X),
                             py_operand(call, PY_Y), call->array_axes, py_operand(call, PY_KEYS),
                             (uint64_t)call->groups, &options, least, best);
}

/* ---- Adding in place ------------------------------------------------------------------------- */

typedef struct extent {
    uintptr_t start, end;
} extent;

static extent extent_of(const py_view *view) {
    extent found = {(uintptr_t)view->data, (uintptr_t)view->data + wf_types[view->type].bytes};
    for (int d = 0; d < view->rank; d++)
        *(view->strides[d] < 0 ? &found.start : &found.end) +=
            (uintptr_t)view->strides[d] * (uintptr_t)(view->shape[d] - 1);
    return found;
}

static bool overlaps_an_operand(const py_view *out, const py_call *call) {
    const extent written = extent_of(out);
    for (int which = 0; which < PY_OPERANDS; which++) {
        if (!call->views[which] || py_view_is_empty(call->views[which])) continue;
        const extent read = extent_of(call->views[which]);
        if (read.start < written.end && written.start < read.end) return true;
    }
    return false;
}

bool py_can_add_in_place(const py_view *out, const py_call *call) {
    int64_t shape[PY_MAX_RANK];
    /* An integer's overflow would lose the old values. */
    if (!wf_type_is_floating(out->type) || !py_view_is_native(out) || py_view_is_empty(out) ||
        out->rank != py_shape_of_results(call, shape))
        return false;
    uint64_t bytes = wf_types[out->type].bytes;
    for (int d = out->rank; d--; bytes *= (uint64_t)shape[d])
        if (out->shape[d] != shape[d] || (shape[d] > 1 && (uint64_t)out->strides[d] != bytes))
            return false;
    return !overlaps_an_operand(out, call);
}

PyMethodDef py_key_methods[] = {
    {"groups_in", PY_FASTCALL(groups_in), NULL},
    {0},
};
