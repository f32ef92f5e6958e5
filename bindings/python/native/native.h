/* warpfold._native, the part of the package that is in C. warpfold/_native.pyi describes each of
 * its functions and types.
 *
 * view.c finds where an array's elements are, call.c checks a reduction's arguments, and reduce.c
 * hands the checked call to the library. */
#ifndef WARPFOLD_PYTHON_NATIVE_H
#define WARPFOLD_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "os/pool.h"
#include "warpfold.h"

/* ---- module.c -------------------------------------------------------------------------------- */

/* The Python objects that the C code uses. They last as long as the process. */
typedef struct py_imports {
    PyObject *ndarray, *empty, *array, *numpy_bool, *numpy_floating, *axis_error;
    /* From the package, by way of set_hooks. */
    PyObject *element_types; /* a dict from a wf_type to its ElementType */
    PyObject *location;      /* the class that views what view.c can't view alone */
    PyObject *map_of;        /* create_map, with a cache */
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
/* A converter for O&, from a NumPy array to where it starts. */
int py_to_address(PyObject *array, void *address);

/* ---- call.c ---------------------------------------------------------------------------------- */

enum { PY_X, PY_Y, PY_MASK, PY_OFFSETS, PY_OPERANDS };

/* One array with all that goes with it, checked. */
typedef struct py_call {
    PyObject ob_base;
    /* As the caller gave it, except that y and the mask have been broadcast to x. */
    py_view *views[PY_OPERANDS]; /* NULL where there is none */
    uint64_t axes;               /* a bit for each that is reduced */
    PyObject *location;          /* NULL if view.c could view every operand alone */
    PyObject *placement, *map;   /* or NULL */
    PyObject *first;             /* the call whose settings it shares, or NULL */
    bool keepdims, skip_nan;
    bool is_masked; /* whether it came as one of NumPy's masked arrays; Python sets this */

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

/* The array that the library gets as that operand, or NULL. */
static inline const wf_array *py_operand(const py_call *call, int which) {
    return call->views[which] ? &call->arrays[which] : NULL;
}

/* The shape of its results. */
PyObject *py_result_shape(const py_call *call);
/* The shape of the outputs as the library counts them, for a readable call. Returns its rank. */
uint32_t py_output_shape(const py_call *call, uint64_t shape[WF_MAX_RANK]);
/* A converter for O&, from a caller's ddof to a uint64_t. */
int py_to_ddof(PyObject *ddof, void *whole);
/* Makes the names of the keywords, once for the process. */
bool py_intern_keywords(void);

/* ---- accumulator.c --------------------------------------------------------------------------- */

/* A converter for O&, from a capsule to a wf_accumulator pointer. */
int py_to_state(PyObject *capsule, void *state);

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

extern PyMethodDef py_accumulator_methods[], py_arrow_methods[], py_call_methods[],
    py_device_methods[], py_fork_methods[], py_reduce_methods[], py_view_methods[];

#endif
