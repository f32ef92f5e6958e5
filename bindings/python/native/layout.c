/* A checked call as the library takes it: its arrays in no more dimensions than that allows, and
 * the shape of its results. */
#include "native.h"

#include "core/types.h"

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

/* Appends a set of axes, all reduced or none, in as few as their strides allow. */
static void join_axes(const py_call *call, uint64_t chosen, const int64_t *index_strides,
                      layout *to) {
    const py_view *x = call->views[PY_X];
    const int start = to->rank;
    for (int d = 0; d < x->rank; d++) {
        if (!(chosen >> d & 1) || x->shape[d] == 1) continue;
        int64_t extent;
        if (to->rank > start && step_as_one(call, index_strides, to->axis[to->rank - 1], d) &&
            !__builtin_mul_overflow(to->extent[to->rank - 1], x->shape[d], &extent))
            to->rank--;
        else
            extent = x->shape[d];
        to->reduced |= (uint64_t)py_is_reduced(call, d) << to->rank;
        to->axis[to->rank] = d;
        to->extent[to->rank++] = extent;
    }
}

/* The groups take the place of the first reduced axis, so the others stay on their sides of it. */
static void join_around_keys(const py_call *call, const int64_t *index_strides, layout *to) {
    const int first = __builtin_ctzll(call->axes);
    const uint64_t before = py_all_axes(first);
    join_axes(call, before, NULL, to);
    join_axes(call, call->axes, index_strides, to);
    if (!to->reduced) {
        to->reduced = UINT64_C(1) << to->rank;
        to->axis[to->rank] = first;
        to->extent[to->rank++] = 1;
    }
    join_axes(call, ~(before | call->axes), NULL, to);
}

static void lay_out(const py_call *call, const int64_t *index_strides, layout *to) {
    const py_view *x = call->views[PY_X];
    to->rank = 0;
    to->reduced = 0;
    if (x->rank > WF_MAX_RANK && call->views[PY_KEYS]) {
        join_around_keys(call, index_strides, to);
        return;
    }
    if (x->rank > WF_MAX_RANK) {
        join_axes(call, ~call->axes, NULL, to);
        join_axes(call, call->axes, index_strides, to);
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
        if (which >= PY_OFFSETS) {
            *array = py_vector_of(view);
            continue;
        }
        array->data = view->data;
        array->type = view->type;
        array->rank = (uint32_t)axes->rank;
        for (int d = 0; d < axes->rank; d++) {
            array->shape[d] = (uint64_t)axes->extent[d];
            array->strides[d] = view->strides[axes->axis[d]] / (int64_t)wf_types[view->type].bytes;
        }
    }
    for (int d = 0; index_strides && d < axes->rank; d++)
        call->array_placement.strides[d] = (uint64_t)index_strides[axes->axis[d]];
    call->array_axes = (uint32_t)axes->reduced;
    call->options.mask = py_operand(call, PY_MASK);
    call->options.placement = index_strides ? &call->array_placement : NULL;
}

bool py_fit_to_library(py_call *call, const int64_t *index_strides) {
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

static bool is_axis_of_groups(const py_call *call, uint64_t axes, int d) {
    return call->views[PY_KEYS] && d == __builtin_ctzll(axes);
}

uint32_t py_output_shape(const py_call *call, uint64_t shape[WF_MAX_RANK]) {
    const wf_array *x = &call->arrays[PY_X];
    uint32_t rank = 0;
    if (call->views[PY_OFFSETS]) shape[rank++] = call->arrays[PY_OFFSETS].shape[0] - 1;
    for (uint32_t d = 0; d < x->rank; d++) {
        if (is_axis_of_groups(call, call->array_axes, (int)d))
            shape[rank++] = (uint64_t)call->groups;
        else if (!(call->array_axes & WF_AXIS(d)))
            shape[rank++] = x->shape[d];
    }
    return rank;
}

static int result_shape(const py_call *call, bool keepdims, int64_t shape[PY_MAX_RANK]) {
    const py_view *x = call->views[PY_X], *offsets = call->views[PY_OFFSETS];
    int rank = 0;
    if (offsets) shape[rank++] = offsets->shape[0] - 1;
    for (int d = 0; d < x->rank && !offsets; d++) {
        if (is_axis_of_groups(call, call->axes, d))
            shape[rank++] = call->groups;
        else if (!py_is_reduced(call, d) || keepdims)
            shape[rank++] = py_is_reduced(call, d) ? 1 : x->shape[d];
    }
    return rank;
}

int py_shape_of_results(const py_call *call, int64_t shape[PY_MAX_RANK]) {
    return result_shape(call, call->keepdims, shape);
}

PyObject *py_result_shape(const py_call *call) {
    int64_t shape[PY_MAX_RANK];
    return py_integers(shape, py_shape_of_results(call, shape));
}

int py_any_output_shape(const py_call *call, int64_t shape[PY_MAX_RANK]) {
    return call->is_readable ? (int)py_output_shape(call, (uint64_t *)shape)
                             : result_shape(call, false, shape);
}

uint64_t py_group_size(const py_call *call) {
    const py_view *x = call->views[PY_X];
    uint64_t size = 1;
    for (int d = 0; d < x->rank; d++)
        if (py_is_reduced(call, d)) size *= (uint64_t)x->shape[d];
    return size;
}

bool py_may_be_empty(const py_call *call) {
    const py_view *x = call->views[PY_X], *y = call->views[PY_Y];
    const bool may_hold_nan =
        call->map || wf_type_is_floating(x->type) || (y && wf_type_is_floating(y->type));
    return (call->skip_nan && may_hold_nan) || call->views[PY_MASK] || call->views[PY_OFFSETS] ||
           call->views[PY_KEYS] || !py_group_size(call);
}
