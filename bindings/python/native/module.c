/* The module itself: its exceptions, the library's tables, and helpers for the other files. */
#include "native.h"

#include <string.h>

#include "core/ops.h"
#include "map/map.h"

py_imports py;
static PyObject *device_error, *empty_error;

/* ---- Helpers --------------------------------------------------------------------------------- */

static PyObject *exception_for(wf_status status) {
    switch (status) {
    case WF_ERROR_ARGUMENT:
    case WF_ERROR_FORMAT: return PyExc_ValueError;
    case WF_ERROR_MEMORY: return PyExc_MemoryError;
    case WF_ERROR_OVERFLOW: return PyExc_OverflowError;
    case WF_ERROR_SYSTEM: return PyExc_OSError;
    case WF_ERROR_EMPTY: return empty_error;
    default: return device_error;
    }
}

PyObject *py_raise(wf_status status) {
    /* Unlike PyErr_SetString, this takes a message that was cut within a character. */
    return PyErr_Format(exception_for(status), "%s", wf_last_error());
}

PyObject *py_finish(PyThreadState *thread, wf_status status) {
    PyEval_RestoreThread(thread);
    return status ? py_raise(status) : Py_NewRef(Py_None);
}

bool py_has_arguments(Py_ssize_t count, Py_ssize_t least, Py_ssize_t most) {
    if (count >= least && count <= most) return true;
    PyErr_Format(PyExc_TypeError, "expected from %zd to %zd arguments", least, most);
    return false;
}

PyObject *py_element_type(wf_type type) {
    PyObject *code = PyLong_FromLong(type);
    PyObject *found = code ? PyObject_GetItem(py.element_types, code) : NULL;
    Py_XDECREF(code);
    return found;
}

PyObject *py_integers(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value)) Py_CLEAR(tuple);
    }
    return tuple;
}

int py_to_pointer(PyObject *object, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

/* ---- The library's tables -------------------------------------------------------------------- */

static const char *name_of_result(enum wf_result_kind result) {
    switch (result) {
    case WF_RESULT_COUNT: return "count";
    case WF_RESULT_SUM: return "sum";
    case WF_RESULT_FLOATING: return "floating";
    case WF_RESULT_ELEMENT: return "element";
    case WF_RESULT_INDEX: return "index";
    }
    return NULL;
}

/* warpfold/_decimals.py works each kind out for numbers that the library has no type for, so a new
 * kind needs code there too. */
static const char *name_of_formula(wf_op_kind kind) {
    switch (kind) {
    case WF_KIND_COUNT: return "count";
    case WF_KIND_MOMENT: return "moment";
    case WF_KIND_MEAN: return "mean";
    case WF_KIND_CENTRAL_MOMENT: return "central moment";
    case WF_KIND_EXTREME: return "extreme";
    case WF_KIND_INDEX: return "index";
    }
    return NULL;
}

static const char *name_of_kind(enum wf_type_kind kind) {
    switch (kind) {
    case WF_TYPE_SIGNED: return "int";
    case WF_TYPE_UNSIGNED: return "uint";
    case WF_TYPE_FLOATING: return "float";
    case WF_TYPE_BOOLEAN: return "bool";
    }
    return NULL;
}

static PyObject *describe_operation(wf_op op) {
    wf_op_info info = {.size = sizeof info};
    const wf_status status = wf_op_describe(op, &info);
    if (status) return py_raise(status);
    const wf_formula formula = wf_ops[op].formula;
    return Py_BuildValue("sisINs(ii)NN", info.name, op, name_of_result(info.result), info.operands,
                         PyBool_FromLong(info.is_in_stats), name_of_formula(formula.kind),
                         wf_power_of_x(formula.moment), wf_power_of_y(formula.moment),
                         PyBool_FromLong(formula.is_root),
                         PyBool_FromLong(formula.which == WF_GREATEST));
}

static PyObject *describe_type(wf_type type) {
    wf_type_info info = {.size = sizeof info};
    const wf_status status = wf_type_describe(type, &info);
    if (status) return py_raise(status);
    return Py_BuildValue("sisIIIN", info.name, type, name_of_kind(info.kind), info.bytes,
                         info.precision, info.exponent_bits, PyBool_FromLong(info.is_element));
}

/* Adds a list of the rows from 1 up to the first that has no name. */
static bool add_table(PyObject *module, const char *name, const char *(*name_of)(int32_t),
                      PyObject *(*describe)(int32_t)) {
    PyObject *rows = PyList_New(0);
    for (int32_t code = 1; rows && name_of(code); code++) {
        PyObject *row = describe(code);
        if (!row || PyList_Append(rows, row)) Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    const bool is_added = !PyModule_AddObjectRef(module, name, rows);
    Py_XDECREF(rows);
    return is_added;
}

/* ---- Maps ------------------------------------------------------------------------------------ */

static void destroy_map(PyObject *capsule) {
    wf_map_destroy(PyCapsule_GetPointer(capsule, PY_MAP_CAPSULE));
}

static PyObject *create_map(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text;
    if (!PyArg_ParseTuple(arguments, "s:map", &text)) return NULL;
    wf_map *map;
    const wf_status status = wf_map_create(text, &map);
    if (status) return py_raise(status);
    PyObject *capsule = PyCapsule_New(map, PY_MAP_CAPSULE, destroy_map);
    if (!capsule) wf_map_destroy(map);
    return capsule;
}

static PyObject *describe_operand(const wf_map_value *value) {
    float f32;
    double f64;
    switch (value->kind) {
    case WF_MAP_X: return PyUnicode_FromString("x");
    case WF_MAP_Y: return PyUnicode_FromString("y");
    case WF_MAP_SCALAR: return PyUnicode_FromFormat("p%u", value->index);
    case WF_MAP_RESULT: return PyLong_FromUnsignedLong(value->index);
    case WF_MAP_LITERAL: break;
    }
    memcpy(&f32, &value->f32, sizeof f32);
    memcpy(&f64, &value->f64, sizeof f64);
    return Py_BuildValue("dd", (double)f32, f64);
}

static PyObject *describe_step(const wf_map_step *step) {
#define CONSTANT_NAME(constant, ...) #constant,
    static const char *const names[] = {WF_MAP_OP_TABLE(CONSTANT_NAME)};
    PyObject *operands = PyTuple_New(wf_map_arity(step->op));
    for (int i = 0; operands && i < wf_map_arity(step->op); i++) {
        PyObject *operand = describe_operand(&step->operand[i]);
        if (!operand || PyTuple_SetItem(operands, i, operand)) Py_CLEAR(operands);
    }
    return Py_BuildValue("sIN", names[step->op] + strlen("WF_MAP_"), step->slot, operands);
}

static PyObject *steps_of(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const wf_map *map = PyCapsule_GetPointer(capsule, PY_MAP_CAPSULE);
    PyObject *steps = map ? PyTuple_New(map->step_count) : NULL;
    for (uint32_t i = 0; steps && i < map->step_count; i++) {
        PyObject *step = describe_step(&map->step[i]);
        if (!step || PyTuple_SetItem(steps, i, step)) Py_CLEAR(steps);
    }
    return steps;
}

/* ---- The module ------------------------------------------------------------------------------ */

static PyObject *set_hooks(PyObject *Py_UNUSED(module), PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "OO!OOOOO", &py.element_types, &PyDict_Type, &py.readers,
                          &py.framework_of, &py.view_at, &py.flatten, &py.map_of,
                          &py.check_readable))
        return NULL;
    Py_INCREF(arguments); /* It keeps them for good. */
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"create_map", create_map, METH_VARARGS, NULL},
    {"steps_of", steps_of, METH_O, NULL},
    {"set_hooks", set_hooks, METH_VARARGS, NULL},
    {0},
};

static bool import_name(const char *module, const char *name, PyObject **object) {
    PyObject *imported = PyImport_ImportModule(module);
    *object = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return *object;
}

static bool import_numpy(void) {
    return import_name("numpy", "ndarray", &py.ndarray) &&
           import_name("numpy", "empty", &py.empty) && import_name("numpy", "array", &py.array) &&
           import_name("numpy", "bool_", &py.numpy_bool) &&
           import_name("numpy", "floating", &py.numpy_floating) &&
           import_name("numpy.exceptions", "AxisError", &py.axis_error);
}

static bool add_classes(PyObject *module) {
    device_error = PyErr_NewExceptionWithDoc("warpfold.DeviceError",
                                             "A device or its compiler is missing, or has failed.",
                                             PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "DeviceError", device_error)) return false;
    empty_error = PyErr_NewExceptionWithDoc("warpfold.EmptyError",
                                            "There is no minimum or maximum of no elements.",
                                            PyExc_ValueError, NULL);
    if (PyModule_AddObjectRef(module, "EmptyError", empty_error)) return false;
    py_view_type = (PyTypeObject *)PyType_FromSpec(&py_view_spec);
    if (PyModule_AddObjectRef(module, "View", (PyObject *)py_view_type)) return false;
    py_location_type = (PyTypeObject *)PyType_FromSpec(&py_location_spec);
    if (PyModule_AddObjectRef(module, "Location", (PyObject *)py_location_type)) return false;
    py_call_type = (PyTypeObject *)PyType_FromSpec(&py_call_spec);
    return !PyModule_AddObjectRef(module, "Call", (PyObject *)py_call_type);
}

static bool fill(PyObject *module) {
    PyMethodDef *const groups[] = {
        py_accumulator_methods, py_aggregate_methods, py_argument_methods, py_arrow_methods,
        py_call_methods,        py_device_methods,    py_dlpack_methods,   py_fork_methods,
        py_function_methods,    py_key_methods,       py_location_methods, py_queue_methods,
        py_reduce_methods,      py_view_methods};
    for (size_t i = 0; i < sizeof groups / sizeof(void *); i++)
        if (PyModule_AddFunctions(module, groups[i])) return false;
    return import_numpy() && add_classes(module) &&
           add_table(module, "OPERATIONS", wf_op_name, describe_operation) &&
           add_table(module, "TYPES", wf_type_name, describe_type) &&
           !PyModule_AddStringConstant(module, "VERSION", wf_version()) &&
           !PyModule_AddIntConstant(module, "MAX_RANK", WF_MAX_RANK) &&
           !PyModule_AddIntConstant(module, "KEEP_STATS", WF_KEEP_STATS) &&
           !PyModule_AddIntConstant(module, "AGGREGATE_WORDS", PY_AGGREGATE_WORDS) &&
           py_intern_keywords() && py_intern_attributes() && py_watch_forks();
}

PyMODINIT_FUNC PyInit__native(void) {
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "warpfold._native",
                                            .m_size = -1, .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module)) Py_CLEAR(module);
    return module;
}
