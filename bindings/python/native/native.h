/* warpfold._native: the C API with Python's types. warpfold/_native.pyi describes each function. */
#ifndef WARPFOLD_PYTHON_NATIVE_H
#define WARPFOLD_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "os/pool.h"
#include "warpfold.h"

/* Options, with what they point to. They last no longer than the tuple that they came from. */
typedef struct py_settings {
    wf_options options;
    wf_placement placement;
    double scalars[WF_MAX_SCALARS];
} py_settings;

/* One array with all that goes with it. */
typedef struct py_operands {
    wf_array x;
    const wf_array *y, *mask, *offsets; /* NULL, or into `storage` */
    bool has_axes;
    uint32_t axes;
    wf_array storage[3];
} py_operands;

#define PY_MAP_CAPSULE "warpfold.map"

/* Converters for PyArg_ParseTuple's O&. */
int py_to_pointer(PyObject *object, void *pointer);
int py_to_settings(PyObject *object, void *settings);
int py_to_operands(PyObject *object, void *operands);
int py_to_state(PyObject *capsule, void *state);

/* Where a NumPy array starts. */
bool py_address_of(PyObject *array, void **address);
bool py_read_scalars(PyObject *tuple, py_settings *to);
/* Reads a tuple of at most WF_MAX_RANK integers. */
bool py_read_extents(PyObject *tuple, uint64_t *extents, uint32_t *rank);
PyObject *py_integers(const int64_t *values, int32_t count);
/* Completes a view that has its type, from what take_dlpack gave. False if its rank is too high. */
bool py_view_dlpack(PyObject *owner, wf_array *array);

/* Each picks the library's function for the operands. Neither needs the GIL. */
wf_status py_reduce(wf_op op, const py_operands *of, void *to, wf_type type,
                    const wf_options *options);
wf_status py_add(wf_accumulator *state, const py_operands *of, const wf_options *options);

/* Raises the exception for a failure, with this thread's message, and returns NULL. */
PyObject *py_raise(wf_status status);
/* Takes back the GIL after a call of the library, and gives None or raises. */
PyObject *py_finish(PyThreadState *thread, wf_status status);

/* A call of the library that may be long, or that changes an accumulator. */
typedef struct py_call {
    wf_interrupt interrupt; /* first, so that its address is the call's */
    PyThreadState *thread;
    const wf_accumulator *changed, *read;
    const struct py_call *outer;
    int64_t next_pause;
    bool is_in_gate;
} py_call;

/* Once for the process. */
bool py_call_prepare(void);
/* Releases the GIL, or else raises. Either accumulator may be NULL. */
bool py_call_begin(py_call *call, const wf_accumulator *changed, const wf_accumulator *read);
/* Takes it back. False if a signal's handler has raised, whatever the library then returned. */
bool py_call_end(py_call *call);
/* The same, and gives None or raises. */
PyObject *py_call_finish(py_call *call, wf_status status);

extern PyMethodDef py_accumulator_methods[], py_arrow_methods[], py_call_methods[],
    py_device_methods[], py_dlpack_methods[], py_list_methods[], py_quick_methods[],
    py_reduce_methods[];

#endif
