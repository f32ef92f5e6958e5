/* Accumulators, as capsules: making, combining and saving them. reduce.c adds arrays to them and
 * rounds their results. The caller keeps two threads from using one at a time. */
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

static bool read_shape(PyObject *tuple, uint64_t shape[WF_MAX_RANK], uint32_t *rank) {
    const Py_ssize_t length = PyTuple_Size(tuple);
    if (length > WF_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "there are %zd dimensions, and the limit is %d", length,
                     WF_MAX_RANK);
    for (*rank = 0; *rank < length && !PyErr_Occurred(); ++*rank)
        shape[*rank] = (uint64_t)PyLong_AsLongLong(PyTuple_GetItem(tuple, *rank));
    return !PyErr_Occurred();
}

static PyObject *create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    uint32_t operations, rank;
    uint64_t shape[WF_MAX_RANK];
    PyObject *extents;
    if (!PyArg_ParseTuple(arguments, "IO", &operations, &extents) ||
        !read_shape(extents, shape, &rank))
        return NULL;
    wf_accumulator *state = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const wf_status status =
        rank ? wf_accumulator_create_shaped(operations, rank, shape, NULL, &state)
             : wf_accumulator_create(operations, NULL, &state);
    return wrap(thread, status, state);
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
    wf_accumulator *state;
    if (!py_to_state(capsule, &state)) return NULL;
    uint64_t shape[WF_MAX_RANK];
    const uint32_t rank = wf_accumulator_shape(state, shape);
    return Py_BuildValue("INNK", wf_accumulator_operations(state),
                         py_integers((const int64_t *)shape, (int)rank),
                         PyBool_FromLong(wf_accumulator_is_integer(state)),
                         (unsigned long long)wf_accumulator_word_count(state));
}

static PyObject *reset(PyObject *Py_UNUSED(module), PyObject *capsule) {
    wf_accumulator *state;
    if (!py_to_state(capsule, &state)) return NULL;
    py_section section;
    if (!py_section_begin(&section, state, NULL)) return NULL;
    return py_section_finish(&section, wf_accumulator_reset(state, NULL));
}

static PyObject *add_numbers(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state;
    const wf_number *x, *y = NULL;
    unsigned long long count;
    PyObject *second, *model, *place;
    wf_placement placement = {0};
    if (!PyArg_ParseTuple(arguments, "O&O&OKO!O", py_to_state, &state, py_to_address, &x, &second,
                          &count, py_call_type, &model, &place) ||
        (second != Py_None && !py_to_address(second, &y)) ||
        (place != Py_None && !PyArg_ParseTuple(place, "KK", &placement.origin, placement.strides)))
        return NULL;
    wf_options options = ((py_call *)model)->options;
    options.mask = NULL;
    options.placement = place == Py_None ? NULL : &placement;
    py_section section;
    if (!py_section_begin(&section, state, NULL)) return NULL;
    return py_section_finish(&section, wf_accumulator_add_numbers(state, x, y, count, &options));
}

typedef wf_status combiner(wf_accumulator *, const wf_accumulator *, const wf_options *);

static PyObject *combine(combiner *function, PyObject *arguments) {
    wf_accumulator *state, *other;
    if (!PyArg_ParseTuple(arguments, "O&O&", py_to_state, &state, py_to_state, &other)) return NULL;
    py_section section;
    if (!py_section_begin(&section, state, other)) return NULL;
    return py_section_finish(&section, function(state, other, NULL));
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

/* A copy of an accumulator whose groups lie along that axis, in one that has more of them. */
static wf_status copy_groups(const wf_shaped *from, uint32_t axis, wf_shaped *to) {
    uint64_t inner = 1;
    for (uint32_t d = axis + 1; d < to->shape.rank; d++) inner *= to->shape.extent[d];
    const uint64_t narrow = from->shape.extent[axis] * inner, wide = to->shape.extent[axis] * inner;
    wf_state state, empty;
    wf_state_start(&state, from->header);
    wf_state_start(&empty, from->header);
    if (from->header.fields & WF_FIELD_INDICES) empty.positions = wf_shaped_positions(from);
    wf_cells *cells = NULL;
    wf_status status = to->shape.outputs ? wf_shaped_stage(to, to->shape.outputs, &cells) : WF_OK;
    for (uint64_t i = 0; i < to->shape.outputs && !status; i++) {
        const bool is_old = i % wide < narrow;
        if (is_old) wf_shaped_get(from, i / wide * narrow + i % wide, &state);
        status = wf_shaped_put(to, cells, i, is_old ? &state : &empty);
    }
    return wf_shaped_replace(to, from->header, cells, status);
}

static PyObject *with_groups(PyObject *Py_UNUSED(module), PyObject *arguments) {
    wf_accumulator *state, *made = NULL;
    uint32_t axis;
    unsigned long long groups;
    if (!PyArg_ParseTuple(arguments, "O&IK", py_to_state, &state, &axis, &groups)) return NULL;
    uint64_t shape[WF_MAX_RANK];
    const uint32_t rank = wf_accumulator_shape(state, shape);
    if (axis >= rank || groups < shape[axis])
        return PyErr_Format(PyExc_ValueError, "an accumulator can only gain groups");
    shape[axis] = groups;
    PyThreadState *thread = PyEval_SaveThread();
    wf_status status =
        wf_accumulator_create_shaped(wf_accumulator_operations(state), rank, shape, NULL, &made);
    if (!status) status = copy_groups(&state->shaped, axis, &made->shaped);
    if (status) wf_accumulator_destroy(made);
    return wrap(thread, status, made);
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
    if (!PyArg_ParseTuple(arguments, "O&O&K", py_to_state, &state, py_to_address, &words, &count))
        return NULL;
    py_section section;
    if (!py_section_begin(&section, outwards ? NULL : state, state)) return NULL;
    return py_section_finish(&section, outwards ? wf_accumulator_export(state, words, count, NULL)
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
    {"reset", reset, METH_O, NULL},
    {"add_numbers", add_numbers, METH_VARARGS, NULL},
    {"merge", merge, METH_VARARGS, NULL},
    {"append", append, METH_VARARGS, NULL},
    {"subtract", subtract, METH_VARARGS, NULL},
    {"with_groups", with_groups, METH_VARARGS, NULL},
    {"spell", spell, METH_VARARGS, NULL},
    {"export_words", export_words, METH_VARARGS, NULL},
    {"import_words", import_words, METH_VARARGS, NULL},
    {"save", save, METH_O, NULL},
    {"load", load, METH_O, NULL},
    {0},
};
