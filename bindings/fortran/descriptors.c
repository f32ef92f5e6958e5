/* Turns Fortran's arguments into warpfold's views and options, and warpfold's results and failures
 * into Fortran's. Both the serial and the MPI library have a copy. */
#include "descriptors.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* ---- stat= and errmsg= ----------------------------------------------------------------------- */

/* ERROR STOP, in warpfold.f90. */
void wf_fortran_stop(const char *text, int length);

void wf_fortran_finish(wf_status status, int *stat, wf_descriptor errmsg) {
    if (stat) *stat = status;
    if (!status) return;
    const char *message = wf_last_error();
    if (!stat) wf_fortran_stop(message, (int)strlen(message));
    if (!errmsg) return;
    memset(errmsg->base_addr, ' ', errmsg->elem_len);
    memcpy(errmsg->base_addr, message, strnlen(message, errmsg->elem_len));
}

/* ---- Types and shapes ------------------------------------------------------------------------ */

/* gfortran gives an empty array, such as one with the bounds 5:2, a negative extent. */
static uint64_t extent_of(const CFI_dim_t *dim) {
    return dim->extent > 0 ? (uint64_t)dim->extent : 0;
}

/* Refuses an assumed-size array, and so also an empty one that gfortran describes in the same way:
 * to take the first for empty would give a wrong number. */
static wf_status check_size(wf_descriptor array, const char *name) {
    if (!array->rank || array->dim[array->rank - 1].extent != -1) return WF_OK;
    return wf_fortran_refuse("%s has no known size: it is an assumed-size array (pass a section), "
                             "or its last bounds are n:n-2 (use n:n-1 for an empty range)",
                             name);
}

/* The library's type for the array's Fortran kind. It checks that the size is known too. */
static wf_status type_of(wf_descriptor array, const char *name, wf_type *type) {
    const wf_status status = check_size(array, name);
    if (status) return status;
    switch (array->type) {
    case CFI_type_int8_t: *type = WF_I8; return WF_OK;
    case CFI_type_int16_t: *type = WF_I16; return WF_OK;
    case CFI_type_int32_t: *type = WF_I32; return WF_OK;
    case CFI_type_int64_t: *type = WF_I64; return WF_OK;
    case CFI_type_float: *type = WF_F32; return WF_OK;
    case CFI_type_double: *type = WF_F64; return WF_OK;
    default:
        return wf_fortran_refuse("%s must be real32, real64 or an integer of up to 64 bits", name);
    }
}

bool wf_fortran_is_integer(wf_type type) {
    wf_type_info info = {.size = sizeof info};
    return wf_type_describe(type, &info) == WF_OK && info.kind == WF_TYPE_SIGNED;
}

/* Views the array as elements of `type`, which may be narrower than its own. */
static wf_status view_as(wf_descriptor array, const char *name, wf_type type, wf_array *view) {
    if (array->rank > WF_MAX_RANK)
        return wf_fortran_refuse("%s has rank %d, and the limit is %d", name, array->rank,
                                 WF_MAX_RANK);
    *view = (wf_array){.data = array->base_addr, .type = type, .rank = (uint32_t)array->rank};
    const CFI_index_t size = wf_type_size(type);
    for (int d = 0; d < array->rank; d++) {
        const CFI_dim_t *dim = &array->dim[array->rank - 1 - d];
        if (dim->extent > 1 && dim->sm % size)
            return wf_fortran_refuse("the elements of %s are not aligned", name);
        view->shape[d] = extent_of(dim);
        view->strides[d] = dim->sm / size;
    }
    return WF_OK;
}

wf_status wf_fortran_view(wf_descriptor array, const char *name, wf_array *view) {
    wf_type type;
    const wf_status status = type_of(array, name, &type);
    return status ? status : view_as(array, name, type, view);
}

static bool is_logical(wf_descriptor array) {
#ifdef CFI_type_Logical
    return (array->type & CFI_type_mask) == CFI_type_Logical;
#else
    return array->type == CFI_type_Bool || array->type == CFI_type_other;
#endif
}

wf_status wf_fortran_check_conforms(const wf_array *array, const char *name, const wf_array *x) {
    if (array->rank == x->rank && memcmp(array->shape, x->shape, sizeof x->shape) == 0)
        return WF_OK;
    return wf_fortran_refuse("%s must have the shape of x", name);
}

wf_status wf_fortran_flag(wf_descriptor flag, const char *name, bool *is_true) {
    *is_true = false;
    if (flag && (flag->rank || !is_logical(flag)))
        return wf_fortran_refuse("%s must be a logical scalar", name);
    *is_true = flag && *(const char *)flag->base_addr;
    return WF_OK;
}

wf_integers wf_fortran_shape_of(const uint64_t *extents, uint32_t rank, uint32_t omitted) {
    wf_integers shape = {0};
    for (uint32_t axis = rank; axis-- > 0;)
        if (!(omitted & WF_AXIS(axis))) shape.item[shape.count++] = (int64_t)extents[axis];
    return shape;
}

/* The first byte of a logical of any kind says whether it is true. */
static wf_status view_mask(wf_descriptor mask, const wf_array *x, wf_array *view) {
    if (!is_logical(mask)) return wf_fortran_refuse("mask must be logical");
    wf_status status = check_size(mask, "mask");
    if (!status) status = view_as(mask, "mask", mask->elem_len == 4 ? WF_I32 : WF_U8, view);
    if (status) return status;
    return mask->rank ? wf_fortran_check_conforms(view, "mask", x) : wf_broadcast(view, x);
}

/* ---- Lists of integers and of accumulators --------------------------------------------------- */

/* Reads a signed integer of 1 to 8 bytes. The library is for little-endian processors only. */
static int64_t load_integer(const void *from, size_t bytes) {
    const uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
    uint64_t bits = 0;
    memcpy(&bits, from, bytes);
    return (int64_t)((bits ^ sign) - sign);
}

wf_status wf_fortran_integers(wf_descriptor list, const char *name, wf_integers *integers) {
    *integers = (wf_integers){0};
    if (!list) return WF_OK;
    const uint64_t count = list->rank ? extent_of(list->dim) : 1;
    const size_t most = sizeof integers->item / sizeof *integers->item;
    wf_type type;
    if (type_of(list, name, &type) || !wf_fortran_is_integer(type) || list->rank > 1 ||
        count > most)
        return wf_fortran_refuse("%s must be an integer, or a list of at most %zu", name, most);
    const CFI_index_t step = list->rank ? list->dim[0].sm : 0;
    for (CFI_index_t i = 0; i < (CFI_index_t)count; i++)
        integers->item[integers->count++] =
            load_integer((char *)list->base_addr + i * step, list->elem_len);
    return WF_OK;
}

wf_status wf_fortran_extents(wf_descriptor list, const char *name, wf_integers *extents) {
    const wf_status status = wf_fortran_integers(list, name, extents);
    if (status) return status;
    if (extents->count > WF_MAX_RANK)
        return wf_fortran_refuse("%s has more than %d extents", name, WF_MAX_RANK);
    for (uint32_t d = 0; d < extents->count; d++)
        if (extents->item[d] < 0) return wf_fortran_refuse("%s has a negative extent", name);
    return WF_OK;
}

wf_accumulator_list wf_fortran_list(wf_descriptor accumulators) {
    wf_accumulator_list list = {(wf_accumulator **)accumulators->base_addr, 1};
    for (int d = 0; d < accumulators->rank; d++) list.count *= extent_of(&accumulators->dim[d]);
    return list;
}

wf_status wf_fortran_check_created(const wf_accumulator *accumulator) {
    return accumulator ? WF_OK : wf_fortran_refuse("the accumulator has not been created");
}

wf_status wf_fortran_created_list(wf_descriptor accumulators, wf_accumulator_list *list) {
    *list = wf_fortran_list(accumulators);
    for (uint64_t i = 0; i < list->count; i++)
        if (!list->item[i]) return wf_fortran_refuse("an accumulator has not been created");
    return check_size(accumulators, "accumulators");
}

/* ---- Operands and options -------------------------------------------------------------------- */

/* Turns start= and whole= into a placement. With dim=, a location is a subscript along that
 * dimension alone. */
static wf_status find_placement(const wf_operand_arguments *given, const wf_array *x,
                                wf_placement *placement) {
    wf_integers start, whole;
    wf_status status = wf_fortran_integers(given->start, "start", &start);
    if (!status) status = wf_fortran_extents(given->whole, "whole", &whole);
    if (status) return status;
    if (start.count != x->rank || whole.count != x->rank)
        return wf_fortran_refuse("start and whole must both have %u elements, the rank of x",
                                 x->rank);
    *placement = (wf_placement){0};
    for (uint32_t d = 0; d < x->rank; d++)
        if (!x->shape[d]) return WF_OK;
    int64_t stride = 1;
    for (uint32_t d = 0; d < x->rank; d++) {
        const uint32_t axis = x->rank - 1 - d;
        const int64_t first = start.item[d], extent = (int64_t)x->shape[axis];
        if (first < 1 || first - 1 > whole.item[d] - extent)
            return wf_fortran_refuse("in dimension %u, %" PRId64 " elements from start %" PRId64
                                     " lie outside the whole, which is 1 to %" PRId64,
                                     d + 1, extent, first, whole.item[d]);
        if (given->dim && *given->dim != (int)d + 1) continue;
        placement->origin += (uint64_t)(first - 1) * (uint64_t)stride;
        placement->strides[axis] = (uint64_t)stride;
        if (__builtin_mul_overflow(stride, whole.item[d], &stride))
            return wf_fortran_refuse("the whole has 2^63 elements or more");
    }
    return WF_OK;
}

wf_status wf_fortran_options(const int *ddof, const int *threads, wf_options *options) {
    if (ddof && *ddof < 0) return wf_fortran_refuse("ddof is negative");
    if (threads && *threads < 1) return wf_fortran_refuse("threads must be at least 1");
    *options = (wf_options){.size = sizeof *options,
                            .threads = threads ? (uint32_t)*threads : 1,
                            .ddof = ddof ? (uint64_t)*ddof : 0};
    return WF_OK;
}

wf_status wf_fortran_operands(const wf_operand_arguments *given, wf_operands *operands) {
    wf_options *options = &operands->options;
    const wf_array *x = &operands->x;
    wf_status status = wf_fortran_options(given->ddof, given->threads, options);
    if (!status) status = wf_fortran_view(given->x, "x", &operands->x);
    if (status) return status;
    if (given->dim && (*given->dim < 1 || *given->dim > (int)x->rank))
        return wf_fortran_refuse("dim is %d, but x has rank %u", *given->dim, x->rank);
    operands->axes = given->dim ? WF_AXIS(x->rank - (uint32_t)*given->dim) : 0;
    bool skip_nan;
    status = wf_fortran_flag(given->skip_nan, "skip_nan", &skip_nan);
    if (status) return status;
    if (skip_nan) options->flags = WF_SKIP_NAN;

    operands->y = given->y ? &operands->second : NULL;
    options->mask = given->mask ? &operands->mask : NULL;
    options->placement = given->start || given->whole ? &operands->placement : NULL;
    if (given->y) status = wf_fortran_view(given->y, "y", &operands->second);
    if (given->y && !status) status = wf_fortran_check_conforms(operands->y, "y", x);
    if (options->mask && !status) status = view_mask(given->mask, x, &operands->mask);
    if (options->placement && !status) status = find_placement(given, x, &operands->placement);
    return status;
}

/* ---- Results --------------------------------------------------------------------------------- */

/* The table is read once, since describing an operation is slow beside a small call; threads that
 * race to do it find the same set. */
uint32_t wf_fortran_index_operations(void) {
    static _Atomic uint32_t known;
    uint32_t set = known;
    if (!set) {
        wf_op_info info = {.size = sizeof info};
        for (wf_op each = 1; wf_op_name(each) && wf_op_describe(each, &info) == WF_OK; each++)
            if (info.result == WF_RESULT_INDEX) set |= WF_KEEP(each);
        known = set;
    }
    return set;
}

static wf_status check_shape(wf_descriptor result, const wf_integers *shape) {
    if (result->rank != (int)shape->count)
        return wf_fortran_refuse("result has rank %d, and must have rank %u", result->rank,
                                 shape->count);
    for (int d = 0; d < result->rank; d++) {
        const uint64_t extent = extent_of(&result->dim[d]);
        if (extent != (uint64_t)shape->item[d])
            return wf_fortran_refuse("dimension %d of result has the extent %" PRIu64
                                     ", and must have %" PRId64,
                                     d + 1, extent, shape->item[d]);
    }
    return WF_OK;
}

static bool is_contiguous(wf_descriptor array) {
    CFI_index_t step = (CFI_index_t)array->elem_len;
    for (int d = 0; d < array->rank; step *= array->dim[d++].extent)
        if (array->dim[d].sm != step) return false;
    return true;
}

/* For one location that goes to a vector: a subscript for each dimension of `whole`. */
static wf_status prepare_subscripts(wf_descriptor result, const wf_integers *whole,
                                    wf_results *results) {
    results->whole = *whole;
    if (!whole->count && result->dim[0].extent != 1)
        return wf_fortran_refuse("a location as subscripts needs whole=, the array's shape");
    if (!whole->count) results->whole = (wf_integers){1, {INT64_MAX}};
    return check_shape(result, &(wf_integers){1, {results->whole.count}});
}

static wf_status allocate_results(wf_results *results) {
    results->data = results->allocated = calloc(results->count, wf_type_size(results->type));
    if (results->data) return WF_OK;
    return wf_private_fail(WF_ERROR_MEMORY, "out of host memory for the results");
}

wf_status wf_fortran_prepare_results(wf_op op, wf_descriptor result, const wf_integers *shape,
                                     const wf_integers *whole, wf_results *results) {
    *results = (wf_results){.data = result->base_addr, .result = result, .count = 1};
    wf_status status = type_of(result, "result", &results->type);
    if (status) return status;
    results->variable_type = results->type;
    results->are_locations = wf_op_name(op) && wf_fortran_index_operations() & WF_KEEP(op);
    if (results->are_locations && !wf_fortran_is_integer(results->type))
        return wf_fortran_refuse("the result of %s must be an integer", wf_op_name(op));
    status = results->are_locations && !shape->count && result->rank == 1
                 ? prepare_subscripts(result, whole, results)
                 : check_shape(result, shape);
    if (status) return status;
    for (uint32_t d = 0; d < shape->count; d++) results->count *= (uint64_t)shape->item[d];
    if (results->are_locations) {
        results->type = WF_I64;
        results->data = &results->location;
    }
    if (results->count <= 1 || (!results->are_locations && is_contiguous(result))) return WF_OK;
    return allocate_results(results);
}

/* The one at that position in array element order. */
static char *element_at(wf_descriptor array, uint64_t position) {
    char *element = array->base_addr;
    CFI_index_t rest = (CFI_index_t)position;
    for (int d = 0; d < array->rank; rest /= array->dim[d++].extent)
        element += rest % array->dim[d].extent * array->dim[d].sm;
    return element;
}

wf_status wf_fortran_load_results(wf_results *results) {
    /* An integer's overflow must not lose the old values. */
    const bool needs_copy = results->count && wf_fortran_is_integer(results->type);
    const wf_status status = needs_copy && !results->allocated ? allocate_results(results) : WF_OK;
    const size_t bytes = results->result->elem_len;
    for (uint64_t i = 0; results->allocated && i < results->count; i++)
        memcpy((char *)results->allocated + i * bytes, element_at(results->result, i), bytes);
    return status;
}

/* Copies consecutive items to an array of any strides. Each element takes the first bytes of its
 * item: the low ones, if that is a wider integer. */
static void scatter(const void *items, size_t item_bytes, uint64_t count, wf_descriptor to) {
    for (uint64_t i = 0; i < count; i++)
        memcpy(element_at(to, i), (const char *)items + i * item_bytes, to->elem_len);
}

/* Stores indices, which count from 0, as locations, which count from 1. */
static wf_status store_locations(int64_t *indices, uint64_t count, wf_descriptor to) {
    const int64_t largest = INT64_MAX >> (64 - 8 * to->elem_len);
    for (uint64_t i = 0; i < count; i++) {
        if (indices[i]++ < largest) continue;
        return wf_private_fail(WF_ERROR_OVERFLOW,
                               "overflow: the location %" PRId64 " does not fit in result",
                               indices[i]);
    }
    scatter(indices, sizeof *indices, count, to);
    return WF_OK;
}

static wf_status store_subscripts(const wf_results *results) {
    const wf_integers *whole = &results->whole;
    int64_t indices[WF_MAX_RANK], rest = results->location;
    uint32_t d = 0;
    for (; d < whole->count && whole->item[d]; rest /= whole->item[d++])
        indices[d] = rest % whole->item[d];
    if (rest || d < whole->count) return wf_fortran_refuse("the location lies outside the whole");
    return store_locations(indices, whole->count, results->result);
}

wf_status wf_fortran_store_results(wf_status status, wf_results *results) {
    if (!status && results->whole.count)
        status = store_subscripts(results);
    else if (!status && results->are_locations)
        status = store_locations(results->data, results->count, results->result);
    else if (!status && results->allocated)
        scatter(results->data, results->result->elem_len, results->count, results->result);
    free(results->allocated);
    return status;
}

/* ---- Pointers to components ------------------------------------------------------------------ */

/* A pointer to a component of an array of records has a span, the distance between its elements,
 * that exceeds their size. Where gfortran sees that a pointer is such, it passes a copy. Where it
 * doesn't, as with a dummy argument or a module's variable, it starts a section as if there were no
 * span, in another component. A section's descriptor looks like the whole pointer's, and a C
 * descriptor has no span, so this reads gfortran's own and refuses both. */

/* gfortran's own descriptor, as it has been since gfortran 8, up to the bounds. */
typedef struct gfortran_descriptor {
    void *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
} gfortran_descriptor;

typedef const gfortran_descriptor *native;

/* Refuses the arrays that gfortran may have misplaced. The modules call it as an external
 * procedure, whose name Fortran ends with an underscore. */
wf_status wf_fortran_check_spans_(native x, native result, native mask, native y, native start,
                                  native whole, native ops, native shape, native keys) {
    static const char *const names[] = {"x",     "result", "mask",  "y",   "start",
                                        "whole", "ops",    "shape", "keys"};
    const native arrays[] = {x, result, mask, y, start, whole, ops, shape, keys};
    for (size_t i = 0; WF_IS_GFORTRAN && i < sizeof names / sizeof *names; i++) {
        const native array = arrays[i];
        if (!array || !array->rank || array->span <= (ptrdiff_t)array->element_bytes) continue;
        return wf_fortran_refuse(
            "%s is a pointer to a component of an array of records, whose sections gfortran "
            "misplaces: pass the component itself, as in c(2:4)%%a%s",
            names[i], array == result ? "" : ", or put the argument in parentheses");
    }
    return WF_OK;
}
