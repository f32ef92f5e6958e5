/* The procedures of the module warpfold, whose interfaces are in warpfold.f90. Those that take keys
 * are in keys.c. */
#include "descriptors.h"

static wf_status reduce(wf_op op, const wf_operand_arguments *given, wf_descriptor result) {
    wf_operands in;
    wf_status status = wf_fortran_operands(given, &in);
    if (status) return status;
    const wf_integers shape =
        wf_fortran_shape_of(in.x.shape, in.x.rank, in.axes ? in.axes : UINT32_MAX);
    const wf_integers whole = wf_fortran_shape_of(in.x.shape, in.x.rank, 0);
    wf_results out;
    status = wf_fortran_prepare_results(op, result, &shape, &whole, &out);
    if (!status)
        status = shape.count
                     ? wf_reduce_axes(op, &in.x, in.y, in.axes, out.data, out.type, &in.options)
                     : wf_reduce(op, &in.x, in.y, out.data, out.type, &in.options);
    return wf_fortran_store_results(status, &out);
}

WF_API void wf_fortran_reduce(wf_op op, wf_descriptor x, wf_descriptor result, const int *dim,
                              wf_descriptor mask, wf_descriptor y, wf_descriptor skip_nan,
                              const int *ddof, const int *threads, int *stat,
                              wf_descriptor errmsg) {
    const wf_operand_arguments given = {.x = x,
                                        .y = y,
                                        .mask = mask,
                                        .skip_nan = skip_nan,
                                        .dim = dim,
                                        .ddof = ddof,
                                        .threads = threads};
    wf_fortran_finish(reduce(op, &given, result), stat, errmsg);
}

WF_API void wf_fortran_sum(wf_descriptor x, wf_descriptor result, const int *dim,
                           wf_descriptor mask, wf_descriptor skip_nan, const int *threads,
                           int *stat, wf_descriptor errmsg) {
    wf_fortran_reduce(WF_SUM, x, result, dim, mask, NULL, skip_nan, NULL, threads, stat, errmsg);
}

static wf_status create(wf_accumulator **accumulator, wf_descriptor ops, wf_descriptor shape) {
    if (*accumulator) return wf_fortran_refuse("the accumulator has already been created");
    wf_integers list, extents;
    wf_status status = wf_fortran_integers(ops, "ops", &list);
    if (!status) status = wf_fortran_extents(shape, "shape", &extents);
    if (status) return status;
    if (!list.count) return wf_fortran_refuse("ops is empty");
    uint32_t operations = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.item[i] != (wf_op)list.item[i] || !wf_op_name((wf_op)list.item[i]))
            return wf_fortran_refuse("ops(%u) is not an operation", i + 1);
        operations |= WF_KEEP(list.item[i]);
    }
    uint64_t reversed[WF_MAX_RANK] = {0};
    for (uint32_t d = 0; d < extents.count; d++)
        reversed[extents.count - 1 - d] = (uint64_t)extents.item[d];
    return wf_accumulator_create_shaped(operations, extents.count, reversed, NULL, accumulator);
}

WF_API void wf_fortran_create(wf_accumulator **accumulator, wf_descriptor ops, wf_descriptor shape,
                              int *stat, wf_descriptor errmsg) {
    wf_fortran_finish(create(accumulator, ops, shape), stat, errmsg);
}

WF_API void wf_fortran_destroy(wf_descriptor accumulators) {
    const wf_accumulator_list list = wf_fortran_list(accumulators);
    for (uint64_t i = 0; i < list.count; i++) {
        wf_accumulator_destroy(list.item[i]);
        list.item[i] = NULL;
    }
}

WF_API void wf_fortran_reset(wf_descriptor accumulators, int *stat, wf_descriptor errmsg) {
    wf_accumulator_list list;
    wf_status status = wf_fortran_created_list(accumulators, &list);
    for (uint64_t i = 0; i < list.count && !status; i++)
        status = wf_accumulator_reset(list.item[i], NULL);
    wf_fortran_finish(status, stat, errmsg);
}

static wf_status add(wf_accumulator *accumulator, const wf_operand_arguments *given) {
    wf_operands in;
    wf_status status = wf_fortran_check_created(accumulator);
    if (!status) status = wf_fortran_operands(given, &in);
    if (status) return status;
    if (!in.axes && wf_accumulator_shape(accumulator, NULL))
        return wf_fortran_refuse("the accumulator has a shape, so adding to it needs dim=");
    return in.axes ? wf_accumulator_add_axes(accumulator, &in.x, in.y, in.axes, &in.options)
                   : wf_accumulator_add_arrays(accumulator, &in.x, in.y, 1, &in.options);
}

WF_API void wf_fortran_add(wf_accumulator **accumulator, wf_descriptor x, const int *dim,
                           wf_descriptor mask, wf_descriptor y, wf_descriptor start,
                           wf_descriptor whole, wf_descriptor skip_nan, const int *threads,
                           int *stat, wf_descriptor errmsg) {
    const wf_operand_arguments given = {x, y, mask, start, whole, skip_nan, dim, NULL, threads};
    wf_fortran_finish(add(*accumulator, &given), stat, errmsg);
}

WF_API void wf_fortran_merge(wf_accumulator **accumulator, wf_accumulator *const *other, int *stat,
                             wf_descriptor errmsg) {
    const wf_options options = {.size = sizeof options, .threads = 1};
    wf_status status = wf_fortran_check_created(*accumulator);
    if (!status) status = wf_fortran_check_created(*other);
    if (!status) status = wf_accumulator_merge(*accumulator, *other, &options);
    wf_fortran_finish(status, stat, errmsg);
}

WF_API void wf_fortran_result(wf_accumulator *const *accumulator, wf_op op, wf_descriptor result,
                              wf_descriptor whole, const int *ddof, int *stat,
                              wf_descriptor errmsg) {
    uint64_t extents[WF_MAX_RANK];
    const uint32_t rank = wf_accumulator_shape(*accumulator, extents);
    const wf_integers shape = wf_fortran_shape_of(extents, rank, 0);
    wf_integers whole_shape;
    wf_options options;
    wf_results out = {0};
    wf_status status = wf_fortran_check_created(*accumulator);
    if (!status) status = wf_fortran_options(ddof, NULL, &options);
    if (!status) status = wf_fortran_extents(whole, "whole", &whole_shape);
    if (!status) status = wf_fortran_prepare_results(op, result, &shape, &whole_shape, &out);
    if (!status) status = wf_accumulator_result(*accumulator, op, out.data, out.type, &options);
    wf_fortran_finish(wf_fortran_store_results(status, &out), stat, errmsg);
}
