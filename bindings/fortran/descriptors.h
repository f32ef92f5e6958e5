/* What the C sides of the modules warpfold and warpfold_mpi share. Arrays arrive as Fortran 2018's
 * C descriptors, and an absent argument as NULL. Dimensions are reversed, so that warpfold's
 * row-major order is Fortran's array element order. `name` is always an argument's, for messages.
 */
#ifndef WF_BINDINGS_FORTRAN_DESCRIPTORS_H
#define WF_BINDINGS_FORTRAN_DESCRIPTORS_H

#include <ISO_Fortran_binding.h>
#include <stdbool.h>

#include "api/private.h"

typedef const CFI_cdesc_t *wf_descriptor;

/* ---- stat= and errmsg= ----------------------------------------------------------------------- */

#define wf_fortran_refuse(...) wf_private_fail(WF_ERROR_ARGUMENT, __VA_ARGS__)

/* Ends a procedure, whose message is wf_last_error(). Without `stat`, a failure stops the program.
 */
void wf_fortran_finish(wf_status status, int *stat, wf_descriptor errmsg);

/* ---- Operands -------------------------------------------------------------------------------- */

/* A shape, subscripts, or operations, of which a set has up to 32. */
typedef struct wf_integers {
    uint32_t count;
    int64_t item[32];
} wf_integers;

/* The extents of a view, in Fortran's order, without the axes in `omitted`. */
wf_integers wf_fortran_shape_of(const uint64_t *extents, uint32_t rank, uint32_t omitted);

/* Views an array of reals or integers. */
wf_status wf_fortran_view(wf_descriptor array, const char *name, wf_array *view);
bool wf_fortran_is_integer(wf_type type);
wf_status wf_fortran_check_conforms(const wf_array *array, const char *name, const wf_array *x);

/* Reads a logical scalar of any kind. An absent one is false. */
wf_status wf_fortran_flag(wf_descriptor flag, const char *name, bool *is_true);

/* Reads a scalar or a short list, of any integer kind. An absent one is empty. */
wf_status wf_fortran_integers(wf_descriptor list, const char *name, wf_integers *integers);
/* The same, for extents: none is negative, and there are at most WF_MAX_RANK. */
wf_status wf_fortran_extents(wf_descriptor list, const char *name, wf_integers *extents);

/* A contiguous array of type(wf_accumulator), or a scalar, is a list of pointers. */
typedef struct wf_accumulator_list {
    wf_accumulator **item;
    uint64_t count;
} wf_accumulator_list;

wf_status wf_fortran_check_created(const wf_accumulator *accumulator);
/* Views the accumulators, whether or not they have been created. */
wf_accumulator_list wf_fortran_list(wf_descriptor accumulators);
/* The same, but it fails unless the size is known and each has been created. */
wf_status wf_fortran_created_list(wf_descriptor accumulators, wf_accumulator_list *list);

/* Validates both, and makes options of them: one thread, unless `threads` says otherwise. */
wf_status wf_fortran_options(const int *ddof, const int *threads, wf_options *options);

/* The arguments that describe a reduction's input, as Fortran passed them. */
typedef struct wf_operand_arguments {
    wf_descriptor x, y, mask, start, whole, skip_nan;
    const int *dim, *ddof, *threads;
} wf_operand_arguments;

/* The same, as the library takes them. It points into itself, so it can't be copied. */
typedef struct wf_operands {
    wf_array x, second, mask;
    const wf_array *y;
    wf_placement placement;
    wf_options options;
    uint32_t axes; /* 0 without dim */
} wf_operands;

/* Validates and converts the arguments. */
wf_status wf_fortran_operands(const wf_operand_arguments *given, wf_operands *operands);

/* ---- Results --------------------------------------------------------------------------------- */

/* The set of operations whose results are locations. */
uint32_t wf_fortran_index_operations(void);

/* Where libwarpfold is to write the results of `op`, and how they then reach the caller. */
typedef struct wf_results {
    void *data;
    wf_type type, variable_type; /* which differ for locations */
    wf_descriptor result;
    uint64_t count;
    bool are_locations;
    wf_integers whole; /* not empty if the one location is wanted as subscripts */
    int64_t location;
    void *allocated; /* `data`, if the library can't write straight to the result */
} wf_results;

/* Validates the variable `result`, and chooses where the library writes. `shape` is that of the
 * results, and `whole` that of the array in which a location lies, if known.
 * wf_fortran_store_results must follow, even after a failure. */
wf_status wf_fortran_prepare_results(wf_op op, wf_descriptor result, const wf_integers *shape,
                                     const wf_integers *whole, wf_results *results);
/* Puts the variable's values where the library writes, for a sum that adds onto them. */
wf_status wf_fortran_load_results(wf_results *results);
/* Moves the results to the variable if `status` is WF_OK, and frees any memory. */
wf_status wf_fortran_store_results(wf_status status, wf_results *results);

#endif
