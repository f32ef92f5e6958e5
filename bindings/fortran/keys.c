/* The procedures of the module warpfold that reduce by key. Fortran's keys count from 1, or from
 * first_key, and the library's from 0, so it gets a copy, in the narrowest type that will do. */
#include "descriptors.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Keys ------------------------------------------------------------------------------------ */

/* A reduction's operands, with their keys as the library takes them. */
typedef struct keyed {
    wf_operands in;
    wf_array keys;
    void *copy; /* their memory, or NULL */
    uint64_t groups;
} keyed;

static int64_t integer_at(const wf_array *keys, int64_t i) {
    switch (keys->type) {
    case WF_I8: return ((const int8_t *)keys->data)[i];
    case WF_I16: return ((const int16_t *)keys->data)[i];
    case WF_I32: return ((const int32_t *)keys->data)[i];
    default: return ((const int64_t *)keys->data)[i];
    }
}

static void set_key(void *keys, wf_type type, uint64_t position, uint64_t key) {
    switch (type) {
    case WF_U16: ((uint16_t *)keys)[position] = (uint16_t)key; break;
    case WF_U32: ((uint32_t *)keys)[position] = (uint32_t)key; break;
    default: ((uint64_t *)keys)[position] = key; break;
    }
}

/* In elements, where a row along the last axis starts. */
static int64_t start_of_row(const wf_array *array, uint64_t row) {
    int64_t start = 0;
    for (uint32_t d = array->rank - 1; d-- > 0; row /= array->shape[d])
        start += (int64_t)(row % array->shape[d]) * array->strides[d];
    return start;
}

static uint64_t count_of(const wf_array *array) {
    uint64_t count = 1;
    for (uint32_t d = 0; d < array->rank; d++) count *= array->shape[d];
    return count;
}

static wf_status renumber(const wf_array *given, int64_t first, keyed *call) {
    const uint64_t count = count_of(given), groups = call->groups;
    const wf_type type = groups <= 1 << 16 ? WF_U16 : groups <= UINT32_MAX ? WF_U32 : WF_U64;
    void *copy = call->copy = calloc(count + 1, wf_type_size(type));
    call->keys = wf_vector(copy, count, type);
    if (!copy) return wf_private_fail(WF_ERROR_MEMORY, "out of host memory for the keys");
    const uint64_t length = given->shape[given->rank - 1];
    const int64_t stride = given->strides[given->rank - 1];
    for (uint64_t position = 0; position < count;) {
        const int64_t start = start_of_row(given, position / length);
        for (uint64_t i = 0; i < length; i++, position++) {
            const int64_t key = integer_at(given, start + (int64_t)i * stride);
            if (key < first || (uint64_t)key - (uint64_t)first >= groups)
                return wf_fortran_refuse("the key at position %" PRIu64 " is %" PRId64
                                         ", but keys run from %" PRId64 " to %" PRId64,
                                         position + 1, key, first, first + (int64_t)groups - 1);
            set_key(copy, type, position, (uint64_t)key - (uint64_t)first);
        }
    }
    return WF_OK;
}

static wf_status view_keys(wf_descriptor keys, const int *dim, const wf_array *x, wf_array *view) {
    const wf_status status = wf_fortran_view(keys, "keys", view);
    if (status) return status;
    if (!wf_fortran_is_integer(view->type)) return wf_fortran_refuse("keys must be integers");
    if (!dim) return wf_fortran_check_conforms(view, "without dim, keys", x);
    const uint64_t length = x->shape[x->rank - (uint32_t)*dim];
    if (view->rank == 1 && view->shape[0] == length) return WF_OK;
    return wf_fortran_refuse("keys must be a vector of %" PRIu64 ", the extent of x along dim",
                             length);
}

/* `shape` is that of the results or of the accumulator, which `name` says. It gives the groups. */
static wf_status read_call(const wf_operand_arguments *given, wf_descriptor keys,
                           const int *first_key, const wf_integers *shape, const char *name,
                           keyed *call) {
    call->copy = NULL;
    wf_status status = wf_fortran_operands(given, &call->in);
    if (status) return status;
    const wf_array *x = &call->in.x;
    if (!x->rank) return wf_fortran_refuse("with keys, x must be an array");
    const uint32_t rank = given->dim ? x->rank : 1, along = given->dim ? (uint32_t)*given->dim : 1;
    if (shape->count != rank)
        return wf_fortran_refuse("%s has rank %u, and must have rank %u", name, shape->count, rank);
    for (uint32_t d = 1; d <= rank; d++)
        if (d != along && (uint64_t)shape->item[d - 1] != x->shape[rank - d])
            return wf_fortran_refuse("dimension %u of %s must have the extent of x, %" PRIu64, d,
                                     name, x->shape[rank - d]);
    call->groups = (uint64_t)shape->item[along - 1];
    if (!given->dim) call->in.axes = WF_AXIS(x->rank) - 1;
    wf_array view;
    status = view_keys(keys, given->dim, x, &view);
    return status ? status : renumber(&view, first_key ? *first_key : 1, call);
}

static wf_status finish_call(keyed *call, wf_status status) {
    free(call->copy);
    return status;
}

/* ---- Reductions ------------------------------------------------------------------------------ */

/* The value for a group with no elements, as the library is to write it. `bits` holds it. */
static wf_status read_if_empty(wf_descriptor if_empty, const wf_results *results, int64_t *bits,
                               wf_options *options) {
    if (!if_empty) return WF_OK;
    wf_array view;
    const wf_status status = wf_fortran_view(if_empty, "if_empty", &view);
    if (status) return status;
    if (view.rank || wf_reduce(WF_MAX, &view, NULL, bits, results->variable_type, NULL))
        return wf_fortran_refuse("if_empty must be a scalar that result can hold");
    if (results->are_locations) /* They count from 1 once they are stored. */
        *bits = (int64_t)((uint64_t)integer_at(&view, 0) - 1);
    options->if_empty = bits;
    return WF_OK;
}

static wf_status reduce(wf_op op, const wf_operand_arguments *given, wf_descriptor keys,
                        const int *first_key, wf_descriptor add, wf_descriptor if_empty,
                        wf_descriptor result) {
    wf_array variable;
    bool adds;
    wf_status status = wf_fortran_view(result, "result", &variable);
    if (!status) status = wf_fortran_flag(add, "add", &adds);
    if (status) return status;
    const wf_integers shape = wf_fortran_shape_of(variable.shape, variable.rank, 0);
    keyed call;
    wf_operands *in = &call.in;
    wf_results out = {0};
    int64_t bits;
    status = read_call(given, keys, first_key, &shape, "result", &call);
    if (!status) status = wf_fortran_prepare_results(op, result, &shape, &shape, &out);
    if (!status) status = read_if_empty(if_empty, &out, &bits, &in->options);
    if (!status && adds) {
        in->options.flags |= WF_ADD_TO_RESULTS;
        status = wf_fortran_load_results(&out);
    }
    if (!status)
        status = wf_reduce_by_key(op, &in->x, in->y, in->axes, &call.keys, call.groups, out.data,
                                  out.type, &in->options);
    return finish_call(&call, wf_fortran_store_results(status, &out));
}

WF_API void wf_fortran_reduce_by_key(wf_op op, wf_descriptor x, wf_descriptor keys,
                                     wf_descriptor result, const int *dim, wf_descriptor mask,
                                     wf_descriptor y, const int *first_key, wf_descriptor if_empty,
                                     wf_descriptor skip_nan, const int *ddof, const int *threads,
                                     int *stat, wf_descriptor errmsg) {
    const wf_operand_arguments given = {x, y, mask, NULL, NULL, skip_nan, dim, ddof, threads};
    wf_fortran_finish(reduce(op, &given, keys, first_key, NULL, if_empty, result), stat, errmsg);
}

WF_API void wf_fortran_sum_by_key(wf_descriptor x, wf_descriptor keys, wf_descriptor result,
                                  const int *dim, wf_descriptor mask, const int *first_key,
                                  wf_descriptor add, wf_descriptor skip_nan, const int *threads,
                                  int *stat, wf_descriptor errmsg) {
    const wf_operand_arguments given = {x, NULL, mask, NULL, NULL, skip_nan, dim, NULL, threads};
    wf_fortran_finish(reduce(WF_SUM, &given, keys, first_key, add, NULL, result), stat, errmsg);
}

/* ---- Accumulators ---------------------------------------------------------------------------- */

static wf_array row_of(const wf_array *array, uint64_t row) {
    const uint32_t last = array->rank - 1;
    const int64_t bytes = start_of_row(array, row) * (int64_t)wf_type_size(array->type);
    wf_array vector = wf_vector((const char *)array->data + bytes, array->shape[last], array->type);
    vector.strides[0] = array->strides[last];
    return vector;
}

/* The library needs locations that rise evenly from key to key, as those of a tile do only within a
 * row. */
static wf_status add_rows(wf_accumulator *accumulator, const keyed *call) {
    const wf_operands *in = &call->in;
    wf_array indices = in->x;
    for (uint32_t d = 0; d < indices.rank; d++)
        indices.strides[d] = (int64_t)in->placement.strides[d];
    const uint64_t length = in->x.shape[in->x.rank - 1], rows = call->keys.shape[0] / length;
    const wf_array keys = {
        call->keys.data, call->keys.type, 2, {rows, length}, {(int64_t)length, 1}};
    wf_accumulator *added = NULL;
    wf_status status = wf_accumulator_create_shaped(wf_accumulator_operations(accumulator), 1,
                                                    &call->groups, NULL, &added);
    for (uint64_t row = 0; row < rows && !status; row++) {
        const wf_array x = row_of(&in->x, row), own_keys = row_of(&keys, row);
        const wf_array y = in->y ? row_of(in->y, row) : x;
        const wf_array mask = in->options.mask ? row_of(in->options.mask, row) : x;
        const wf_placement placement = {
            in->placement.origin + (uint64_t)start_of_row(&indices, row), {1}};
        wf_options options = in->options;
        options.mask = options.mask ? &mask : NULL;
        options.placement = &placement;
        status = wf_accumulator_add_by_key(added, &x, in->y ? &y : NULL, WF_AXIS(0), &own_keys,
                                           &options);
    }
    if (!status) status = wf_accumulator_merge(accumulator, added, &in->options);
    wf_accumulator_destroy(added);
    return status;
}

static wf_status add_call(wf_accumulator *accumulator, keyed *call) {
    wf_operands *in = &call->in;
    const bool is_tile = in->options.placement && in->axes & (in->axes - 1) && call->keys.shape[0];
    if (is_tile && wf_accumulator_operations(accumulator) & wf_fortran_index_operations())
        return add_rows(accumulator, call);
    if (is_tile) in->options.placement = NULL;
    return wf_accumulator_add_by_key(accumulator, &in->x, in->y, in->axes, &call->keys,
                                     &in->options);
}

static wf_integers shape_of_state(const wf_accumulator *accumulator) {
    uint64_t extents[WF_MAX_RANK];
    const uint32_t rank = wf_accumulator_shape(accumulator, extents);
    return wf_fortran_shape_of(extents, rank, 0);
}

WF_API void wf_fortran_add_by_key(wf_accumulator **accumulator, wf_descriptor x, wf_descriptor keys,
                                  const int *dim, wf_descriptor mask, wf_descriptor y,
                                  const int *first_key, wf_descriptor start, wf_descriptor whole,
                                  wf_descriptor skip_nan, const int *threads, int *stat,
                                  wf_descriptor errmsg) {
    const wf_operand_arguments given = {x, y, mask, start, whole, skip_nan, dim, NULL, threads};
    wf_status status = wf_fortran_check_created(*accumulator);
    if (!status) {
        const wf_integers shape = shape_of_state(*accumulator);
        keyed call;
        status = read_call(&given, keys, first_key, &shape, "the accumulator", &call);
        status = finish_call(&call, status ? status : add_call(*accumulator, &call));
    }
    wf_fortran_finish(status, stat, errmsg);
}

WF_API void wf_fortran_result_by_key(wf_accumulator *const *accumulator, wf_op op,
                                     wf_descriptor result, wf_descriptor if_empty, const int *ddof,
                                     int *stat, wf_descriptor errmsg) {
    const wf_integers shape = shape_of_state(*accumulator), whole = {0};
    wf_options options;
    wf_results out = {0};
    int64_t bits;
    wf_status status = wf_fortran_check_created(*accumulator);
    if (!status) status = wf_fortran_options(ddof, NULL, &options);
    if (!status) status = wf_fortran_prepare_results(op, result, &shape, &whole, &out);
    if (!status) status = read_if_empty(if_empty, &out, &bits, &options);
    if (!status) status = wf_accumulator_result(*accumulator, op, out.data, out.type, &options);
    wf_fortran_finish(wf_fortran_store_results(status, &out), stat, errmsg);
}
