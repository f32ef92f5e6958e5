/* warpfold._native, the part of the package that is in C. warpfold/_native.pyi describes each of
 * its functions and types.
 *
 * view.c, dlpack.c and location.c find where an array's elements are. call.c, arguments.c and
 * layout.c check a reduction's arguments. reduce.c and queue.c hand the checked call to the
 * library. keys.c has both steps for keys. function.c takes the usual call through all of those. */
#ifndef WARPFOLD_PYTHON_NATIVE_H
#define WARPFOLD_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "exact/aggregate.h"
#include "os/pool.h"
#include "warpfold.h"

/* ---- module.c -------------------------------------------------------------------------------- */

/* The Python objects that the C code uses. They last as long as the process. */
typedef struct py_imports {
    PyObject *ndarray, *empty, *array, *numpy_bool, *numpy_floating, *axis_error;
    /* From the package, by way of set_hooks. */
    PyObject *element_types; /* a dict from a wf_type to its ElementType */
    PyObject *readers;       /* a dict from an array's class to its Reader */
    PyObject *framework_of;  /* these two are for an array that has none */
    PyObject *view_at;
    PyObject *flatten;        /* copies an array, broadcast to a shape, into a vector */
    PyObject *map_of;         /* create_map, with a cache */
    PyObject *check_readable; /* raises for a number whose framework is tracking it */
} py_imports;
extern py_imports py;

#define PY_MAP_CAPSULE "warpfold.map"
#define PY_FASTCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL
/* ISO C has no cast from a function to void *, which a slot needs. */
#define PY_DEALLOC_SLOT(function)                                                                  \
    { Py_tp_dealloc, __extension__(void *)(function) }

/* Raises the exception for a failure, with this thread's message, and returns NULL. */
PyObject *py_raise(wf_status status);
/* Takes back the GIL after a call of the library, and gives None or raises. */
PyObject *py_finish(PyThreadState *thread, wf_status status);
/* Raises TypeError unless a function has had from `least` to `most` arguments. */
bool py_has_arguments(Py_ssize_t count, Py_ssize_t least, Py_ssize_t most);
/* The ElementType of a wf_type. */
PyObject *py_element_type(wf_type type);
PyObject *py_integers(const int64_t *values, int count);
/* A converter for PyArg_ParseTuple's O&, from an integer. */
int py_to_pointer(PyObject *object, void *pointer);

/* ---- view.c ---------------------------------------------------------------------------------- */

/* NumPy's and PyTorch's limit, which is above the library's WF_MAX_RANK. */
enum { PY_MAX_RANK = 64 };

/* An array of any framework, as an address and strides. */
typedef struct py_view {
    PyObject ob_base;
    char *data;
    wf_type type;
    int rank;
    int64_t *shape, *strides; /* into `storage`; strides are in bytes */
    PyObject *owner;          /* keeps the memory alive */
    PyObject *device;         /* the GPU's id, or NULL for the host */
    bool is_swapped;          /* whether its byte order is not the machine's */
    bool is_copy;             /* whether its producer made it for us, so only `owner` holds it */
    int64_t storage[];
} py_view;

extern PyType_Spec py_view_spec;
extern PyTypeObject *py_view_type;

/* Its data, shape and strides are left to fill. `extra` more bytes follow the strides. */
py_view *py_view_create(wf_type type, int rank, size_t extra, PyObject *owner);
void py_view_set_row_major(py_view *view);
/* Both give NULL with no exception for what they can't view: an array of a type that the buffer
 * protocol or the library lacks, or anything but nested lists of floats and ints. */
py_view *py_view_array(PyObject *array);
py_view *py_view_list(PyObject *list);
/* One number, at every place in a shape. NULL with no exception unless it is a float, or an integer
 * that fits 64 bits. */
py_view *py_view_repeated(PyObject *number, int rank, const int64_t *shape);
/* `view` in the shape of `like`, by NumPy's rules. `name` is the argument's, for the error. */
py_view *py_view_broadcast(py_view *view, const py_view *like, const char *name);
bool py_view_is_empty(const py_view *view);
/* Whether its elements are aligned and in the machine's byte order. */
bool py_view_is_native(const py_view *view);
/* One of rank 1, as the library takes it. */
wf_array py_vector_of(const py_view *view);
/* A converter for O&, from a NumPy array to where it starts. */
int py_to_address(PyObject *array, void *address);

/* ---- dlpack.c -------------------------------------------------------------------------------- */

/* These use a capsule with DLPack's C exchange table, and raise if they fail. `gpus` is a tuple of
 * the GPUs' ids, by their ordinals. */
py_view *py_exchange_view(PyObject *exchange, PyObject *array, PyObject *gpus, int *ordinal);
bool py_exchange_address(PyObject *exchange, PyObject *array, void **address);
bool py_exchange_stream(PyObject *exchange, int ordinal, wf_stream **stream);

/* ---- location.c ------------------------------------------------------------------------------ */

/* Where a call's arrays are. The first one on a GPU decides the stream and the framework. */
typedef struct py_location {
    PyObject ob_base;
    PyObject *framework,
        *like;        /* results are arrays of this framework or None, beside that array */
    PyObject *device; /* the GPU's id, or NULL for the host */
    wf_stream *stream;
    bool
        must_hold; /* whether some memory could be reused while work on the stream still reads it */
} py_location;

extern PyType_Spec py_location_spec;
extern PyTypeObject *py_location_type;

/* Once for the process. */
bool py_intern_attributes(void);
py_location *py_location_create(PyObject *first);
/* NULL with no exception unless it is a plain array. */
py_view *py_location_view(py_location *location, PyObject *array);

/* Borrows the Reader of an array's class, if there is one. It never raises. */
PyObject *py_reader_of(PyObject *array);
/* A new array of that ElementType, on a GPU or None. NULL with no exception if it is no plain one.
 */
PyObject *py_reader_allocate(PyObject *reader, PyObject *gpu, PyObject *type, PyObject *shape,
                             void **address);
/* Tells the framework that its array has been written. */
bool py_reader_mark_written(PyObject *reader, PyObject *array);

/* ---- call.c ---------------------------------------------------------------------------------- */

enum { PY_X, PY_Y, PY_MASK, PY_OFFSETS, PY_KEYS, PY_OPERANDS };

/* One array with all that goes with it, checked. */
typedef struct py_call {
    PyObject ob_base;
    /* As the caller gave it, except that y and the mask have been broadcast to x, and the keys are
     * a vector. */
    py_view *views[PY_OPERANDS]; /* NULL where there is none */
    uint64_t axes;               /* a bit for each that is reduced */
    int64_t groups;              /* of the keys */
    py_location *location;       /* NULL if view.c could view every operand alone */
    PyObject *placement, *map;   /* or NULL */
    PyObject *first;             /* the call whose settings it shares, or NULL */
    PyObject *initial;           /* the number, in a call that of_initial has made; else NULL */
    bool keepdims, skip_nan, is_checked;
    bool is_masked; /* whether it came as one of NumPy's masked arrays; Python sets this */
    /* Whether it gives the initial values of a sum by key, which the results' type holds exactly.
     */
    bool starts_results;

    /* As the library takes it. Unless it is readable, only the options are valid. */
    bool is_readable;
    wf_array arrays[PY_OPERANDS];
    uint32_t array_axes;
    wf_options options; /* which point into this struct */
    wf_placement array_placement;
    double scalars[WF_MAX_SCALARS];
} py_call;

extern PyType_Spec py_call_spec;
extern PyTypeObject *py_call_type;

/* What a call is made from. Those from `y` on may be NULL. */
typedef struct py_arguments {
    PyObject *x, *axis, *options, *skip_nan;
    PyObject *y; /* unless it is None, in place of any among the options */
    PyObject *ddof, *keepdims, *placement, *location;
} py_arguments;

/* A new call, or None if an operand is neither a plain array nor a plain list. */
PyObject *py_prepare(const py_arguments *given);
/* False with no exception if it is no plain array, so that Python must read it first. `x` is the
 * call's first array. */
bool py_view_operand(py_call *call, int which, PyObject *operand, PyObject *x);
/* Uses up the reference, which is NULL after an error. */
bool py_replace_view(py_call *call, int which, py_view *view);
/* Borrows the tuple that Python knows as `types`. */
PyObject *py_types_of(const py_call *call);

/* The array that the library gets as that operand, or NULL. */
static inline const wf_array *py_operand(const py_call *call, int which) {
    return call->views[which] ? &call->arrays[which] : NULL;
}

static inline bool py_is_reduced(const py_call *call, int d) {
    return call->axes >> d & 1;
}

static inline uint64_t py_all_axes(int rank) {
    return rank ? UINT64_MAX >> (64 - rank) : 0;
}

/* ---- arguments.c ----------------------------------------------------------------------------- */

/* The keywords of warpfold.Options. */
enum {
    PY_KEY_WHERE,
    PY_KEY_Y,
    PY_KEY_MAP,
    PY_KEY_SCALARS,
    PY_KEY_SEGMENTS,
    PY_KEY_BY,
    PY_KEY_GROUPS,
    PY_KEY_THREADS,
    PY_KEY_DEVICE,
    PY_KEY_CHECK,
    PY_KEYWORDS
};

/* Makes their names, once for the process. */
bool py_intern_keywords(void);
/* Borrows the values from a dict. One that is None stays NULL. */
bool py_read_keywords(PyObject *options, PyObject *values[PY_KEYWORDS]);
/* Reads those that are not arrays into the call. */
bool py_read_settings(PyObject *const values[PY_KEYWORDS], py_call *call);
/* The value of an integer from 0 to 2^63 - 1, or else a negative number. It never raises. */
long long py_natural_number(PyObject *integer);
bool py_read_flag(PyObject *value, bool *flag);
/* A converter for O&, from a caller's ddof to a uint64_t. */
int py_to_ddof(PyObject *ddof, void *whole);
bool py_read_axes(PyObject *axis, int rank, uint64_t *axes);
PyObject *py_axes_as_tuple(uint64_t axes);
/* `strides` gets one for each of the data's axes. */
bool py_read_placement(PyObject *placement, py_call *call, int64_t *strides);

/* ---- layout.c -------------------------------------------------------------------------------- */

/* Finds whether the library can read the operands in place. If not, Python converts them, which it
 * can do only on the host. */
bool py_fit_to_library(py_call *call, const int64_t *index_strides);
/* The shape of its results. The first returns its rank. */
int py_shape_of_results(const py_call *call, int64_t shape[PY_MAX_RANK]);
PyObject *py_result_shape(const py_call *call);
/* The shape of the outputs as the library counts them, for a readable call. Returns its rank. */
uint32_t py_output_shape(const py_call *call, uint64_t shape[WF_MAX_RANK]);
/* The same for any call. */
int py_any_output_shape(const py_call *call, int64_t shape[PY_MAX_RANK]);
/* The most elements that one result covers, and whether one could cover none. */
uint64_t py_group_size(const py_call *call);
bool py_may_be_empty(const py_call *call);

/* ---- reduce.c -------------------------------------------------------------------------------- */

/* Calls whose data counts as one. They can be read without the GIL. */
typedef struct py_calls {
    Py_ssize_t count;
    const py_call **calls;
    bool is_readable;
    /* If the library takes them as one list of arrays: every x, then every y, then every mask. */
    wf_array *arrays;
    const py_call *few[2]; /* where `calls` points, if they fit */
} py_calls;

/* From a list of at least one, which must outlast the result. Closing follows in any case. */
bool py_open_calls(PyObject *calls, py_calls *list);
void py_close_calls(py_calls *list);

/* The wanted results, and the memory that they go to. */
typedef struct py_results {
    uint32_t count;
    PyObject *wanted[WF_MAX_STATISTICS]; /* each a Statistic */
    wf_statistic statistics[WF_MAX_STATISTICS];
    uint64_t scalars[WF_MAX_STATISTICS]; /* for the results that become NumPy's scalars */
    /* Only for keys. */
    bool adds_to_results;
    void *scratch;
    uint64_t scratch_bytes;
} py_results;

bool py_read_statistics(PyObject *wanted, py_results *list);
/* Borrows the ElementType of one. */
PyObject *py_result_type(const py_results *list, uint32_t i);
bool py_are_numpy_types(const py_results *list);
/* The set that an accumulator must keep. */
uint32_t py_operations_of(const py_results *list);
/* Whether an accumulator suits the data: it is in several calls, or has several results for the
 * whole array. */
bool py_needs_state(const py_calls *list, const py_results *wanted);

/* These three need no GIL. With a workspace, they only queue the work. */
wf_status py_reduce_call(const py_call *call, const py_results *wanted, wf_workspace *workspace);
wf_status py_add_calls(wf_accumulator *state, const py_calls *list, wf_workspace *workspace);
wf_status py_round_state(const wf_accumulator *state, const py_results *wanted,
                         wf_workspace *workspace, const wf_options *settings);

/* Waits for a tuple of NumPy's arrays or scalars. NULL with no exception if the library can't read
 * the calls in place. */
PyObject *py_reduce_list(const py_calls *list, py_results *wanted);

/* Waits for results in the host's memory that `wanted` names. The calls give outputs of one shape.
 */
bool py_reduce_into(const py_calls *list, const py_results *wanted);

/* ---- keys.c ---------------------------------------------------------------------------------- */

/* For a call that has its axes, and a view of any `by`. Either keyword may be NULL, but not both.
 */
bool py_check_keys(py_call *call, PyObject *by, PyObject *groups, bool has_axis);
/* Rewords a TypeError that was raised for the keys. */
void py_explain_keys(void);
/* Borrows the number of groups that results of this shape have, if any. It never raises. */
PyObject *py_groups_in(PyObject *shape, PyObject *axis, bool keepdims);
/* Whether the library can add the call's sums onto that array, where it lies. */
bool py_can_add_in_place(const py_view *out, const py_call *call);

/* These three need no GIL. The second first stores the values of a call that starts the results. */
wf_status py_reduce_by_key(const py_call *call, const py_results *wanted, wf_workspace *workspace);
wf_status py_reduce_onto(const py_call *call, const py_call *initial, const py_results *wanted,
                         wf_workspace *workspace);
wf_status py_find_scratch(const py_call *call, const py_results *wanted, wf_device *device,
                          uint64_t *least, uint64_t *best);

/* ---- queue.c --------------------------------------------------------------------------------- */

/* A tuple of arrays of the location's framework. NULL with no exception unless a Reader is enough
 * for that. */
PyObject *py_reduce_by_reader(const py_calls *list, py_results *wanted);
/* Queues work whose results have their memory. False with no exception likewise. */
bool py_queue_by_reader(const py_calls *list, py_results *wanted);

/* ---- accumulator.c --------------------------------------------------------------------------- */

/* A converter for O&, from a capsule to a wf_accumulator pointer. */
int py_to_state(PyObject *capsule, void *state);

/* ---- aggregates.c ---------------------------------------------------------------------------- */

enum { PY_AGGREGATE_WORDS = sizeof(wf_aggregate) / sizeof(int64_t) };

/* ---- interrupt.c ----------------------------------------------------------------------------- */

/* A stretch of work without the GIL, which may be long or may change an accumulator. */
typedef struct py_section {
    wf_interrupt interrupt; /* first, so that its address is the section's */
    PyThreadState *thread;
    const wf_accumulator *changed, *read;
    const struct py_section *outer;
    int64_t next_pause; /* in milliseconds */
    bool holds_fork_lock;
} py_section;

/* Once for the process. */
bool py_watch_forks(void);
/* Releases the GIL, or else raises. Either accumulator may be NULL. */
bool py_section_begin(py_section *section, const wf_accumulator *changed,
                      const wf_accumulator *read);
/* Takes it back. False if a signal's handler has raised, or `status` is a failure, which raises. */
bool py_section_end(py_section *section, wf_status status);
/* The same, but gives None or NULL. */
PyObject *py_section_finish(py_section *section, wf_status status);

extern PyMethodDef py_accumulator_methods[], py_aggregate_methods[], py_argument_methods[],
    py_arrow_methods[], py_call_methods[], py_device_methods[], py_dlpack_methods[],
    py_fork_methods[], py_function_methods[], py_key_methods[], py_location_methods[],
    py_queue_methods[], py_reduce_methods[], py_view_methods[];

#endif
