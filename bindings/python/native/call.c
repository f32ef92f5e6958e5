/* Calls: the one place where a reduction's arrays and keywords are parsed and checked, whatever
 * device, framework or accumulator they are for. What the library itself checks is left to it. */
#include "native.h"

#include <math.h>
#include <string.h>
#include <structmember.h>

#include "core/types.h"

PyTypeObject *py_call_type;

/* ---- Keywords -------------------------------------------------------------------------------- */

/* Those of warpfold.Options. Python reads `check`. */
enum { WHERE, Y, MAP, SCALARS, SEGMENTS, THREADS, DEVICE, CHECK, KEYWORDS };
static const char *const keyword_texts[KEYWORDS] = {"where",    "y",       "map",    "scalars",
                                                    "segments", "threads", "device", "check"};
static PyObject *keyword_names[KEYWORDS], *view_name, *stream_name;

bool py_intern_keywords(void) {
    for (int k = 0; k < KEYWORDS; k++) {
        keyword_names[k] = PyUnicode_InternFromString(keyword_texts[k]);
        if (!keyword_names[k]) return false;
    }
    view_name = PyUnicode_InternFromString("view");
    stream_name = view_name ? PyUnicode_InternFromString("stream") : NULL;
    return stream_name;
}

/* KEYWORDS if it is none of them. */
static int keyword_named(PyObject *name) {
    for (int k = 0; k < KEYWORDS; k++)
        if (name == keyword_names[k]) return k;
    int k = 0;
    while (k < KEYWORDS && PyUnicode_CompareWithASCIIString(name, keyword_texts[k])) k++;
    return k;
}

/* Borrows the values from a dict. One that is None stays NULL. */
static bool read_keywords(PyObject *options, PyObject *values[KEYWORDS]) {
    PyObject *name, *value;
    for (Py_ssize_t at = 0; PyDict_Next(options, &at, &name, &value);) {
        const int k = keyword_named(name);
        if (k == KEYWORDS) {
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

/* The value of an integer from 0 to 2^63 - 1, or else a negative number. It never raises. */
static long long natural_number(PyObject *integer) {
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (value == -1) PyErr_Clear();
    return value;
}

int py_to_ddof(PyObject *ddof, void *whole) {
    long long value = natural_number(ddof);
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
    const long long value = natural_number(threads);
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
        if (count < WF_MAX_SCALARS) call->scalars[count] = PyFloat_AsDouble(item);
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

/* The keywords that are not arrays. */
static bool read_settings(PyObject *const values[KEYWORDS], py_call *call) {
    return (!values[THREADS] || read_threads(values[THREADS], &call->options)) &&
           (!values[DEVICE] || read_device(values[DEVICE], &call->options)) &&
           (!values[MAP] || read_map(values[MAP], call)) &&
           (!values[SCALARS] || read_scalars(values[SCALARS], call));
}

/* ---- Axes and placements --------------------------------------------------------------------- */

static bool is_reduced(const py_call *call, int d) {
    return call->axes >> d & 1;
}

static uint64_t all_axes(int rank) {
    return rank ? UINT64_MAX >> (64 - rank) : 0;
}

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

static bool read_axes(PyObject *axis, int rank, uint64_t *axes) {
    *axes = axis == Py_None ? all_axes(rank) : 0;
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

static PyObject *axes_as_tuple(uint64_t axes) {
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
    return read_axes(axis, rank, &axes) ? axes_as_tuple(axes) : NULL;
}

/* `strides` gets one for each of the data's axes. */
static bool read_placement(PyObject *placement, py_call *call, int64_t *strides) {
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

/* ---- Operands -------------------------------------------------------------------------------- */

/* False with no exception if it is no plain array, so that Python must read it first. */
static bool view_operand(py_call *call, int which, PyObject *operand, PyObject *x) {
    py_view *view = NULL;
    if (Py_IS_TYPE(operand, (PyTypeObject *)py.ndarray))
        view = py_view_array(operand);
    else if (Py_IS_TYPE(operand, py_view_type))
        view = (py_view *)Py_NewRef(operand);
    else if (which != PY_MASK) /* A mask's numbers must become bools. */
        view = py_view_list(operand);
    if (!view && !PyErr_Occurred()) {
        if (!call->location) call->location = PyObject_CallFunctionObjArgs(py.location, x, NULL);
        if (!call->location) return false;
        PyObject *found = PyObject_CallMethodObjArgs(call->location, view_name, operand, NULL);
        if (found && !Py_IS_TYPE(found, py_view_type)) Py_CLEAR(found);
        view = (py_view *)found;
    }
    call->views[which] = view;
    return view;
}

static bool view_operands(py_call *call, PyObject *x, PyObject *const values[KEYWORDS]) {
    PyObject *where = values[WHERE] == Py_True ? NULL : values[WHERE];
    PyObject *const operands[PY_OPERANDS] = {x, values[Y], where, values[SEGMENTS]};
    for (int which = 0; which < PY_OPERANDS; which++)
        if (operands[which] && !view_operand(call, which, operands[which], x)) return false;
    if (!call->location) return true;
    PyObject *stream = PyObject_GetAttr(call->location, stream_name);
    const bool has_stream = stream && py_to_pointer(stream, &call->options.stream);
    Py_XDECREF(stream);
    return has_stream;
}

static bool replace_view(py_call *call, int which, py_view *view) {
    if (!view) return false;
    Py_DECREF(call->views[which]);
    call->views[which] = view;
    return true;
}

static bool broadcast(py_call *call, int which, const char *name) {
    return replace_view(call, which,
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
    const bool is_copied = copy && replace_view(call, PY_OFFSETS, py_view_array(copy));
    Py_XDECREF(copy);
    return is_copied;
}

/* ---- The call as the library takes it -------------------------------------------------------- */

/* The library's axes. Each steps as one of the caller's does, and may cover several. */
typedef struct layout {
    int rank;
    uint64_t reduced;
    int axis[PY_MAX_RANK];
    int64_t extent[PY_MAX_RANK];
} layout;

/* Whether a step along `outer` is a whole run along `inner`, in every operand and any indices. */
static bool step_as_one(const py_call *call, const int64_t *index_strides, int outer, int inner) {
    const py_view *x = call->views[PY_X];
    const int64_t *all[] = {x->strides, call->views[PY_Y] ? call->views[PY_Y]->strides : NULL,
                            call->views[PY_MASK] ? call->views[PY_MASK]->strides : NULL,
                            index_strides};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i] &&
            (uint64_t)all[i][outer] != (uint64_t)all[i][inner] * (uint64_t)x->shape[inner])
            return py_view_is_empty(x);
    return true;
}

/* Appends the reduced axes, or else the others, in as few as their strides allow. */
static void join_axes(const py_call *call, bool reduced, const int64_t *index_strides, layout *to) {
    const py_view *x = call->views[PY_X];
    const int start = to->rank;
    for (int d = 0; d < x->rank; d++) {
        if (is_reduced(call, d) != reduced || x->shape[d] == 1) continue;
        int64_t extent;
        if (to->rank > start && step_as_one(call, index_strides, to->axis[to->rank - 1], d) &&
            !__builtin_mul_overflow(to->extent[to->rank - 1], x->shape[d], &extent))
            to->rank--;
        else
            extent = x->shape[d];
        to->reduced |= (uint64_t)reduced << to->rank;
        to->axis[to->rank] = d;
        to->extent[to->rank++] = extent;
    }
}

static void lay_out(const py_call *call, const int64_t *index_strides, layout *to) {
    const py_view *x = call->views[PY_X];
    to->rank = 0;
    to->reduced = 0;
    if (x->rank > WF_MAX_RANK) {
        join_axes(call, false, NULL, to);
        join_axes(call, true, index_strides, to);
        return;
    }
    to->reduced = call->axes;
    for (; to->rank < x->rank; to->rank++) {
        to->axis[to->rank] = to->rank;
        to->extent[to->rank] = x->shape[to->rank];
    }
}

static void fill_arrays(py_call *call, const layout *axes, const int64_t *index_strides) {
    for (int which = 0; which < PY_OPERANDS; which++) {
        const py_view *view = call->views[which];
        if (!view) continue;
        wf_array *array = &call->arrays[which];
        array->data = view->data;
        array->type = view->type;
        array->rank = (uint32_t)axes->rank;
        for (int d = 0; d < axes->rank; d++) {
            array->shape[d] = (uint64_t)(which == PY_OFFSETS ? view->shape[d] : axes->extent[d]);
            array->strides[d] = view->strides[axes->axis[d]] / (int64_t)wf_types[view->type].bytes;
        }
    }
    for (int d = 0; index_strides && d < axes->rank; d++)
        call->array_placement.strides[d] = (uint64_t)index_strides[axes->axis[d]];
    call->array_axes = (uint32_t)axes->reduced;
    call->options.mask = py_operand(call, PY_MASK);
    call->options.placement = index_strides ? &call->array_placement : NULL;
}

/* Finds whether the library can read the operands in place. If not, Python converts them, which it
 * can do only on the host. */
static bool fit_to_library(py_call *call, const int64_t *index_strides) {
    call->options.size = sizeof call->options;
    call->options.flags = call->skip_nan ? WF_SKIP_NAN : 0;
    call->options.scalars = call->scalars;
    layout axes;
    lay_out(call, index_strides, &axes);
    bool has_gpu = false;
    call->is_readable = axes.rank <= WF_MAX_RANK;
    for (int which = 0; which < PY_OPERANDS; which++) {
        const py_view *view = call->views[which];
        if (!view) continue;
        call->is_readable &= py_view_is_native(view) || py_view_is_empty(view);
        has_gpu |= view->device != NULL;
    }
    if (call->is_readable)
        fill_arrays(call, &axes, index_strides);
    else if (has_gpu)
        PyErr_Format(PyExc_ValueError,
                     "with data on a GPU, arrays must be aligned, in native byte order, and in at "
                     "most %d dimensions once neighbouring ones are joined",
                     WF_MAX_RANK);
    return call->is_readable || !has_gpu;
}

uint32_t py_output_shape(const py_call *call, uint64_t shape[WF_MAX_RANK]) {
    const wf_array *x = &call->arrays[PY_X];
    uint32_t rank = 0;
    if (call->views[PY_OFFSETS]) shape[rank++] = call->arrays[PY_OFFSETS].shape[0] - 1;
    for (uint32_t d = 0; d < x->rank; d++)
        if (!(call->array_axes & WF_AXIS(d))) shape[rank++] = x->shape[d];
    return rank;
}

static int result_shape(const py_call *call, bool keepdims, int64_t shape[PY_MAX_RANK]) {
    const py_view *x = call->views[PY_X], *offsets = call->views[PY_OFFSETS];
    int rank = 0;
    if (offsets) shape[rank++] = offsets->shape[0] - 1;
    for (int d = 0; d < x->rank && !offsets; d++)
        if (!is_reduced(call, d) || keepdims) shape[rank++] = is_reduced(call, d) ? 1 : x->shape[d];
    return rank;
}

PyObject *py_result_shape(const py_call *call) {
    int64_t shape[PY_MAX_RANK];
    return py_integers(shape, result_shape(call, call->keepdims, shape));
}

/* As py_output_shape, for any call. */
static int output_shape(const py_call *call, int64_t shape[PY_MAX_RANK]) {
    return call->is_readable ? (int)py_output_shape(call, (uint64_t *)shape)
                             : result_shape(call, false, shape);
}

/* ---- Making calls ---------------------------------------------------------------------------- */

static bool check_operands(py_call *call, PyObject *axis, PyObject *placement) {
    int64_t strides[PY_MAX_RANK];
    const bool is_placed = placement != Py_None;
    return (!call->views[PY_Y] || check_y(call)) && (!call->views[PY_MASK] || check_mask(call)) &&
           read_axes(axis, call->views[PY_X]->rank, &call->axes) &&
           (!call->views[PY_OFFSETS] || check_offsets(call)) &&
           (!is_placed || read_placement(placement, call, strides)) &&
           fit_to_library(call, is_placed ? strides : NULL);
}

static bool read_flag(PyObject *value, bool *flag) {
    const int truth = PyObject_IsTrue(value);
    *flag = truth > 0;
    return truth >= 0;
}

/* The call if it is complete. Otherwise NULL if something has raised, and None if not. */
static PyObject *finish_call(py_call *call, bool is_complete) {
    if (is_complete) return (PyObject *)call;
    Py_DECREF(call);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                         Py_ssize_t count) {
    enum { X, AXIS, OPTIONS, SKIP_NAN, DDOF, KEEPDIMS, PLACEMENT, LOCATION };
    PyObject *values[KEYWORDS] = {0};
    if (!py_has_arguments(count, DDOF, LOCATION + 1) || !read_keywords(arguments[OPTIONS], values))
        return NULL;
    py_call *call = (py_call *)PyType_GenericAlloc(py_call_type, 0);
    if (!call) return NULL;
    if (count > LOCATION) call->location = Py_NewRef(arguments[LOCATION]);
    return finish_call(call,
                       view_operands(call, arguments[X], values) && read_settings(values, call) &&
                           read_flag(arguments[SKIP_NAN], &call->skip_nan) &&
                           (count <= DDOF || py_to_ddof(arguments[DDOF], &call->options.ddof)) &&
                           (count <= KEEPDIMS || read_flag(arguments[KEEPDIMS], &call->keepdims)) &&
                           check_operands(call, arguments[AXIS],
                                          count > PLACEMENT ? arguments[PLACEMENT] : Py_None));
}

static PyObject *with_arrays(PyObject *self, PyObject *arguments) {
    const py_call *model = (py_call *)self;
    PyObject *x, *axis, *others, *placement = Py_None, *values[KEYWORDS] = {0};
    if (!PyArg_ParseTuple(arguments, "OOO!|O", &x, &axis, &PyDict_Type, &others, &placement) ||
        !read_keywords(others, values))
        return NULL;
    py_call *call = (py_call *)PyType_GenericAlloc(py_call_type, 0);
    if (!call) return NULL;
    call->first = Py_NewRef(self);
    call->location = Py_XNewRef(model->location);
    call->map = Py_XNewRef(model->map);
    call->skip_nan = model->skip_nan;
    call->options = model->options;
    call->options.mask = NULL;
    call->options.placement = NULL;
    memcpy(call->scalars, model->scalars, sizeof call->scalars);
    if (view_operands(call, x, values) && check_operands(call, axis, placement))
        return (PyObject *)call;
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_TypeError, "expected plain arrays");
    return finish_call(call, false);
}

static PyObject *of_initial(PyObject *self, PyObject *number) {
    const py_call *model = (py_call *)self;
    py_call *call = (py_call *)PyType_GenericAlloc(py_call_type, 0);
    if (!call) return NULL;
    int64_t shape[PY_MAX_RANK];
    call->views[PY_X] = py_view_repeated(number, output_shape(model, shape), shape);
    call->skip_nan = model->skip_nan;
    return finish_call(call, call->views[PY_X] && fit_to_library(call, NULL));
}

/* ---- The Python type ------------------------------------------------------------------------- */

static void destroy_call(PyObject *self) {
    py_call *call = (py_call *)self;
    for (int which = 0; which < PY_OPERANDS; which++) Py_XDECREF((PyObject *)call->views[which]);
    Py_XDECREF(call->location);
    Py_XDECREF(call->placement);
    Py_XDECREF(call->map);
    Py_XDECREF(call->first);
    PyObject_Free(call);
    Py_DECREF(py_call_type);
}

static uint64_t group_size(const py_call *call) {
    const py_view *x = call->views[PY_X];
    uint64_t size = 1;
    for (int d = 0; d < x->rank; d++)
        if (is_reduced(call, d)) size *= (uint64_t)x->shape[d];
    return size;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return py_result_shape((py_call *)self);
}

static PyObject *get_output_shape(PyObject *self, void *Py_UNUSED(closure)) {
    int64_t shape[PY_MAX_RANK];
    return py_integers(shape, output_shape((py_call *)self, shape));
}

static PyObject *get_axes(PyObject *self, void *Py_UNUSED(closure)) {
    return axes_as_tuple(((py_call *)self)->axes);
}

static PyObject *get_group_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromUnsignedLongLong(group_size((py_call *)self));
}

static PyObject *get_types(PyObject *self, void *Py_UNUSED(closure)) {
    const py_call *call = (py_call *)self;
    const py_view *x = call->views[PY_X], *y = call->views[PY_Y];
    const int64_t types[] = {call->map != NULL, x->type, y ? y->type : x->type};
    /* Each tuple is made once, so that a cache finds it by its address. */
    static PyObject *made[2][WF_TYPE_END][WF_TYPE_END];
    PyObject **tuple = &made[types[0]][types[1]][types[2]];
    if (!*tuple) *tuple = py_integers(types, sizeof types / sizeof *types);
    return Py_XNewRef(*tuple);
}

static PyObject *get_is_whole(PyObject *self, void *Py_UNUSED(closure)) {
    const py_call *call = (py_call *)self;
    return PyBool_FromLong(!call->views[PY_OFFSETS] &&
                           call->axes == all_axes(call->views[PY_X]->rank));
}

static PyObject *get_is_on_gpu(PyObject *self, void *Py_UNUSED(closure)) {
    const py_call *call = (py_call *)self;
    for (int which = 0; which < PY_OPERANDS; which++)
        if (call->views[which] && !call->views[which]->device) Py_RETURN_FALSE;
    Py_RETURN_TRUE;
}

static PyObject *get_may_be_empty(PyObject *self, void *Py_UNUSED(closure)) {
    const py_call *call = (py_call *)self;
    const py_view *x = call->views[PY_X], *y = call->views[PY_Y];
    const bool may_hold_nan =
        call->map || wf_type_is_floating(x->type) || (y && wf_type_is_floating(y->type));
    return PyBool_FromLong((call->skip_nan && may_hold_nan) || call->views[PY_MASK] ||
                           call->views[PY_OFFSETS] || !group_size(call));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(((py_call *)self)->options.device);
}

static PyGetSetDef getters[] = {
    {.name = "shape", .get = get_shape},         {.name = "output_shape", .get = get_output_shape},
    {.name = "axes", .get = get_axes},           {.name = "group_size", .get = get_group_size},
    {.name = "types", .get = get_types},         {.name = "is_whole", .get = get_is_whole},
    {.name = "is_on_gpu", .get = get_is_on_gpu}, {.name = "may_be_empty", .get = get_may_be_empty},
    {.name = "device", .get = get_device},       {0},
};

static PyMemberDef members[] = {
    {"x", T_OBJECT, offsetof(py_call, views[PY_X]), READONLY, NULL},
    {"y", T_OBJECT, offsetof(py_call, views[PY_Y]), READONLY, NULL},
    {"mask", T_OBJECT, offsetof(py_call, views[PY_MASK]), READONLY, NULL},
    {"offsets", T_OBJECT, offsetof(py_call, views[PY_OFFSETS]), READONLY, NULL},
    {"location", T_OBJECT, offsetof(py_call, location), READONLY, NULL},
    {"placement", T_OBJECT, offsetof(py_call, placement), READONLY, NULL},
    {"map", T_OBJECT, offsetof(py_call, map), READONLY, NULL},
    {"skip_nan", T_BOOL, offsetof(py_call, skip_nan), READONLY, NULL},
    {"ddof", T_ULONGLONG, offsetof(py_call, options.ddof), READONLY, NULL},
    {"threads", T_UINT, offsetof(py_call, options.threads), READONLY, NULL},
    {"is_masked", T_BOOL, offsetof(py_call, is_masked), 0, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"of_initial", of_initial, METH_O, NULL},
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
    {"check_ddof", check_ddof, METH_O, NULL},
    {"axes_of", axes_of, METH_VARARGS, NULL},
    {0},
};
