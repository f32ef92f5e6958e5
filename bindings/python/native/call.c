/* Calls: the one place where a reduction's arrays and arguments are gathered and checked, whatever
 * device, framework or accumulator they are for. What the library itself checks is left to it. */
#include "native.h"

#include <string.h>
#include <structmember.h>

#include "core/types.h"

PyTypeObject *py_call_type;

/* ---- Operands -------------------------------------------------------------------------------- */

bool py_view_operand(py_call *call, int which, PyObject *operand, PyObject *x) {
    py_view *view = NULL;
    if (Py_IS_TYPE(operand, (PyTypeObject *)py.ndarray))
        view = py_view_array(operand);
    else if (Py_IS_TYPE(operand, py_view_type))
        view = (py_view *)Py_NewRef(operand);
    else if (which != PY_MASK) /* A mask's numbers must become bools. */
        view = py_view_list(operand);
    if (!view && !PyErr_Occurred()) {
        if (!call->location) call->location = py_location_create(x);
        if (call->location) view = py_location_view(call->location, operand);
    }
    if (!view && which == PY_KEYS) py_explain_keys();
    call->views[which] = view;
    return view;
}

static bool view_operands(py_call *call, PyObject *x, PyObject *const values[PY_KEYWORDS]) {
    PyObject *where = values[PY_KEY_WHERE] == Py_True ? NULL : values[PY_KEY_WHERE];
    PyObject *const operands[PY_OPERANDS] = {x, values[PY_KEY_Y], where, values[PY_KEY_SEGMENTS],
                                             values[PY_KEY_BY]};
    for (int which = 0; which < PY_OPERANDS; which++)
        if (operands[which] && !py_view_operand(call, which, operands[which], x)) return false;
    if (call->location) call->options.stream = call->location->stream;
    return true;
}

bool py_replace_view(py_call *call, int which, py_view *view) {
    if (!view) return false;
    Py_DECREF(call->views[which]);
    call->views[which] = view;
    return true;
}

static bool broadcast(py_call *call, int which, const char *name) {
    return py_replace_view(call, which,
                           py_view_broadcast(call->views[which], call->views[PY_X], name));
}

/* The message has a %R for the shape of each view that is not NULL. */
static bool fail_for_shapes(const char *message, const py_view *first, const py_view *second) {
    PyObject *one = py_integers(first->shape, first->rank);
    PyObject *other = one && second ? py_integers(second->shape, second->rank) : NULL;
    if (!PyErr_Occurred()) PyErr_Format(PyExc_ValueError, message, one, other);
    Py_XDECREF(one);
    Py_XDECREF(other);
    return false;
}

/* The message has a %S for the view's type. */
static bool fail_for_type(const char *message, const py_view *view) {
    PyObject *type = py_element_type(view->type);
    if (type) PyErr_Format(PyExc_TypeError, message, type);
    Py_XDECREF(type);
    return false;
}

static bool check_y(py_call *call) {
    if (call->map) return broadcast(call, PY_Y, "y");
    const py_view *x = call->views[PY_X], *y = call->views[PY_Y];
    bool is_same = x->rank == y->rank;
    for (int d = 0; is_same && d < x->rank; d++) is_same = x->shape[d] == y->shape[d];
    return is_same || fail_for_shapes("the shapes %R and %R differ", x, y);
}

static bool check_mask(py_call *call) {
    if (!broadcast(call, PY_MASK, "where")) return false;
    const py_view *mask = call->views[PY_MASK];
    return mask->type == WF_BOOL || fail_for_type("where is an array of bools, not of %S", mask);
}

/* Offsets on the host become consecutive int64s. */
static bool check_offsets(py_call *call) {
    py_view *offsets = call->views[PY_OFFSETS];
    if (offsets->rank != 1 || !offsets->shape[0]) {
        PyErr_SetString(PyExc_ValueError,
                        "the offsets of n segments are a vector of n + 1 integers");
        return false;
    }
    const enum wf_type_kind kind = wf_types[offsets->type].kind;
    if (kind != WF_TYPE_SIGNED && kind != WF_TYPE_UNSIGNED)
        return fail_for_type("segments are integers, not %S", offsets);
    if (call->views[PY_X]->rank != 1 || !call->axes)
        return fail_for_shapes("segments are along a vector, but the data has the shape %R",
                               call->views[PY_X], NULL);
    if (offsets->device || (offsets->type == WF_I64 && offsets->strides[0] == sizeof(int64_t) &&
                            py_view_is_native(offsets)))
        return true;
    PyObject *copy = PyObject_CallFunction(py.array, "Os", offsets, "int64");
    const bool is_copied = copy && py_replace_view(call, PY_OFFSETS, py_view_array(copy));
    Py_XDECREF(copy);
    return is_copied;
}

/* ---- Making calls ---------------------------------------------------------------------------- */

static bool check_operands(py_call *call, PyObject *const values[PY_KEYWORDS], PyObject *axis,
                           PyObject *placement) {
    PyObject *by = values[PY_KEY_BY], *groups = values[PY_KEY_GROUPS];
    int64_t strides[PY_MAX_RANK];
    const bool is_placed = placement != Py_None;
    return (!call->views[PY_Y] || check_y(call)) && (!call->views[PY_MASK] || check_mask(call)) &&
           py_read_axes(axis, call->views[PY_X]->rank, &call->axes) &&
           (!(by || groups) || py_check_keys(call, by, groups, axis != Py_None)) &&
           (!call->views[PY_OFFSETS] || check_offsets(call)) &&
           (!is_placed || py_read_placement(placement, call, strides)) &&
           py_fit_to_library(call, is_placed ? strides : NULL);
}

/* The call if it is complete. Otherwise NULL if something has raised, and None if not. */
static PyObject *finish_call(py_call *call, bool is_complete) {
    if (is_complete) return (PyObject *)call;
    Py_DECREF(call);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyObject *py_prepare(const py_arguments *given) {
    PyObject *values[PY_KEYWORDS] = {0};
    if (!py_read_keywords(given->options, values)) return NULL;
    if (given->y && given->y != Py_None) values[PY_KEY_Y] = given->y;
    py_call *call = (py_call *)PyType_GenericAlloc(py_call_type, 0);
    if (!call) return NULL;
    if (given->location && Py_IS_TYPE(given->location, py_location_type))
        call->location = (py_location *)Py_NewRef(given->location);
    return finish_call(call,
                       view_operands(call, given->x, values) && py_read_settings(values, call) &&
                           py_read_flag(given->skip_nan, &call->skip_nan) &&
                           (!given->ddof || py_to_ddof(given->ddof, &call->options.ddof)) &&
                           (!given->keepdims || py_read_flag(given->keepdims, &call->keepdims)) &&
                           check_operands(call, values, given->axis,
                                          given->placement ? given->placement : Py_None));
}

static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                         Py_ssize_t count) {
    enum { X, AXIS, OPTIONS, SKIP_NAN, DDOF, KEEPDIMS, PLACEMENT, LOCATION, MOST };
    PyObject *given[MOST] = {0};
    if (!py_has_arguments(count, DDOF, MOST)) return NULL;
    for (Py_ssize_t i = 0; i < count; i++) given[i] = arguments[i];
    return py_prepare(&(py_arguments){.x = given[X],
                                      .axis = given[AXIS],
                                      .options = given[OPTIONS],
                                      .skip_nan = given[SKIP_NAN],
                                      .ddof = given[DDOF],
                                      .keepdims = given[KEEPDIMS],
                                      .placement = given[PLACEMENT],
                                      .location = given[LOCATION]});
}

static PyObject *with_arrays(PyObject *self, PyObject *arguments) {
    const py_call *model = (py_call *)self;
    PyObject *x, *axis, *others, *placement = Py_None, *values[PY_KEYWORDS] = {0};
    if (!PyArg_ParseTuple(arguments, "OOO!|O", &x, &axis, &PyDict_Type, &others, &placement) ||
        !py_read_keywords(others, values))
        return NULL;
    py_call *call = (py_call *)PyType_GenericAlloc(py_call_type, 0);
    if (!call) return NULL;
    call->first = Py_NewRef(self);
    call->location = (py_location *)Py_XNewRef((PyObject *)model->location);
    call->map = Py_XNewRef(model->map);
    call->skip_nan = model->skip_nan;
    call->is_checked = model->is_checked;
    call->options = model->options;
    call->options.mask = NULL;
    call->options.placement = NULL;
    memcpy(call->scalars, model->scalars, sizeof call->scalars);
    if (view_operands(call, x, values) && check_operands(call, values, axis, placement))
        return (PyObject *)call;
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_TypeError, "expected plain arrays");
    return finish_call(call, false);
}

static PyObject *of_initial(PyObject *self, PyObject *number) {
    const py_call *model = (py_call *)self;
    py_call *call = (py_call *)PyType_GenericAlloc(py_call_type, 0);
    if (!call) return NULL;
    int64_t shape[PY_MAX_RANK];
    call->views[PY_X] = py_view_repeated(number, py_any_output_shape(model, shape), shape);
    call->initial = Py_NewRef(number);
    call->skip_nan = model->skip_nan;
    return finish_call(call, call->views[PY_X] && py_fit_to_library(call, NULL));
}

static PyObject *of_initial_array(PyObject *self, PyObject *arguments) {
    const py_call *model = (py_call *)self;
    PyObject *array;
    int skip_nan, starts_results;
    if (!PyArg_ParseTuple(arguments, "Opp", &array, &skip_nan, &starts_results)) return NULL;
    py_call *call = (py_call *)PyType_GenericAlloc(py_call_type, 0);
    if (!call) return NULL;
    call->location = (py_location *)Py_XNewRef((PyObject *)model->location);
    call->skip_nan = skip_nan;
    call->starts_results = starts_results;
    call->options.threads = model->options.threads;
    /* It reduces just the axes that keepdims has left with a length of 1. */
    call->axes = model->keepdims ? model->axes & (model->axes - 1) : 0;
    int64_t shape[PY_MAX_RANK];
    const py_view results = {.rank = py_shape_of_results(model, shape), .shape = shape};
    return finish_call(
        call, view_operands(call, array, (PyObject *[PY_KEYWORDS]){0}) &&
                  py_replace_view(call, PY_X,
                                  py_view_broadcast(call->views[PY_X], &results, "initial")) &&
                  py_fit_to_library(call, NULL));
}

/* ---- The Python type ------------------------------------------------------------------------- */

static void destroy_call(PyObject *self) {
    py_call *call = (py_call *)self;
    for (int which = 0; which < PY_OPERANDS; which++) Py_XDECREF((PyObject *)call->views[which]);
    Py_XDECREF((PyObject *)call->location);
    Py_XDECREF(call->initial);
    Py_XDECREF(call->placement);
    Py_XDECREF(call->map);
    Py_XDECREF(call->first);
    PyObject_Free(call);
    Py_DECREF(py_call_type);
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return py_result_shape((py_call *)self);
}

static PyObject *get_output_shape(PyObject *self, void *Py_UNUSED(closure)) {
    int64_t shape[PY_MAX_RANK];
    return py_integers(shape, py_any_output_shape((py_call *)self, shape));
}

static PyObject *get_axes(PyObject *self, void *Py_UNUSED(closure)) {
    return py_axes_as_tuple(((py_call *)self)->axes);
}

static PyObject *get_group_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromUnsignedLongLong(py_group_size((py_call *)self));
}

PyObject *py_types_of(const py_call *call) {
    const py_view *x = call->views[PY_X], *y = call->views[PY_Y];
    const int64_t types[] = {call->map != NULL, x->type, y ? y->type : x->type};
    /* Each tuple is made once, so that a cache finds it by its address. */
    static PyObject *made[2][WF_TYPE_END][WF_TYPE_END];
    PyObject **tuple = &made[types[0]][types[1]][types[2]];
    if (!*tuple) *tuple = py_integers(types, sizeof types / sizeof *types);
    return *tuple;
}

static PyObject *get_types(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_XNewRef(py_types_of((py_call *)self));
}

static PyObject *get_is_whole(PyObject *self, void *Py_UNUSED(closure)) {
    const py_call *call = (py_call *)self;
    return PyBool_FromLong(!call->views[PY_OFFSETS] && !call->views[PY_KEYS] &&
                           call->axes == py_all_axes(call->views[PY_X]->rank));
}

static PyObject *get_may_be_empty(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(py_may_be_empty((py_call *)self));
}

static PyGetSetDef getters[] = {
    {.name = "shape", .get = get_shape},
    {.name = "output_shape", .get = get_output_shape},
    {.name = "axes", .get = get_axes},
    {.name = "group_size", .get = get_group_size},
    {.name = "types", .get = get_types},
    {.name = "is_whole", .get = get_is_whole},
    {.name = "may_be_empty", .get = get_may_be_empty},
    {0},
};

static PyMemberDef members[] = {
    {"x", T_OBJECT, offsetof(py_call, views[PY_X]), READONLY, NULL},
    {"y", T_OBJECT, offsetof(py_call, views[PY_Y]), READONLY, NULL},
    {"mask", T_OBJECT, offsetof(py_call, views[PY_MASK]), READONLY, NULL},
    {"offsets", T_OBJECT, offsetof(py_call, views[PY_OFFSETS]), READONLY, NULL},
    {"keys", T_OBJECT, offsetof(py_call, views[PY_KEYS]), READONLY, NULL},
    {"groups", T_LONGLONG, offsetof(py_call, groups), READONLY, NULL},
    {"location", T_OBJECT, offsetof(py_call, location), READONLY, NULL},
    {"placement", T_OBJECT, offsetof(py_call, placement), READONLY, NULL},
    {"map", T_OBJECT, offsetof(py_call, map), READONLY, NULL},
    {"initial", T_OBJECT, offsetof(py_call, initial), READONLY, NULL},
    {"is_checked", T_BOOL, offsetof(py_call, is_checked), READONLY, NULL},
    {"skip_nan", T_BOOL, offsetof(py_call, skip_nan), READONLY, NULL},
    {"ddof", T_ULONGLONG, offsetof(py_call, options.ddof), READONLY, NULL},
    {"threads", T_UINT, offsetof(py_call, options.threads), READONLY, NULL},
    {"is_masked", T_BOOL, offsetof(py_call, is_masked), 0, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"of_initial", of_initial, METH_O, NULL},
    {"of_initial_array", of_initial_array, METH_VARARGS, NULL},
    {"with_arrays", with_arrays, METH_VARARGS, NULL},
    {0},
};

PyType_Spec py_call_spec = {.name = "warpfold._native.Call",
                            .basicsize = sizeof(py_call),
                            .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                            .slots = (PyType_Slot[]){PY_DEALLOC_SLOT(destroy_call),
                                                     {Py_tp_getset, getters},
                                                     {Py_tp_members, members},
                                                     {Py_tp_methods, methods},
                                                     {0}}};

PyMethodDef py_call_methods[] = {
    {"prepare", PY_FASTCALL(prepare), NULL},
    {0},
};
