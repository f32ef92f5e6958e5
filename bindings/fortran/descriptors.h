/* Fortran's arguments as warpfold's. Dimensions are reversed, so that warpfold's row-major order is
 * Fortran's array element order. An absent argument is NULL. */
#ifndef WF_BINDINGS_FORTRAN_DESCRIPTORS_H
#define WF_BINDINGS_FORTRAN_DESCRIPTORS_H

#include <ISO_Fortran_binding.h>
#include <stdbool.h>

#include "api/private.h"

typedef const CFI_cdesc_t *wf_argument;

/* gfortran gives an empty array, such as one with the bounds 5:2, a negative extent. */
static inline uint64_t wf_fortran_extent(const CFI_dim_t *dim) {
    return dim->extent > 0 ? (uint64_t)dim->extent : 0;
}

/* ---- stat= and errmsg= ----------------------------------------------------------------------- */

#define wf_fortran_refuse(...) wf_private_fail(WF_ERROR_ARGUMENT, __VA_ARGS__)

/* Ends a procedure, whose message is wf_last_error(). Without `stat`, a failure stops the program.
 */
void wf_fortran_finish(wf_status status, int *stat, wf_argument errmsg);

/* ---- Operands -------------------------------------------------------------------------------- */

wf_status wf_fortran_check_size(wf_argument array, const char *name);
/* Checks the size too. */
wf_status wf_fortran_type(wf_argument array, const char *name, wf_type *type);

typedef struct wf_integers {
    uint32_t count;
    int64_t item[16];
} wf_integers;

/* A scalar or a short list, of any integer kind. */
wf_status wf_fortran_integers(wf_argument list, const char *name, wf_integers *integers);
/* The same, for extents: none is negative, and there are at most WF_MAX_RANK. */
wf_status wf_fortran_extents(wf_argument list, const char *name, wf_integers *extents);

/* A contiguous array of type(wf_accumulator), or a scalar, is a list of pointers. */
typedef struct wf_list {
    wf_accumulator **item;
    uint64_t count;
} wf_list;

wf_list wf_fortran_list(wf_argument accumulators);
/* The same, but it fails unless the size is known and each has been created. */
wf_status wf_fortran_created_list(wf_argument accumulators, wf_list *list);

/* One thread, unless `threads` says otherwise. */
wf_status wf_fortran_options(const int *ddof, const int *threads, wf_options *options);

typedef struct wf_given {
    wf_argument x, y, mask, start, whole, skip_nan;
    const int *dim, *ddof, *threads;
} wf_given;

/* It points into itself. */
typedef struct wf_operands {
    wf_array x, second, mask;
    const wf_array *y;
    wf_placement placement;
    wf_options options;
    uint32_t axes; /* 0 without dim */
} wf_operands;

wf_status wf_fortran_operands(const wf_given *given, wf_operands *operands);

/* ---- Results --------------------------------------------------------------------------------- */

/* Where libwarpfold is to write the results of `op`, and how they then reach the caller. */
typedef struct wf_results {
    void *data;
    wf_type type;
    wf_argument result;
    uint64_t count;
    bool are_locations;
    wf_integers whole; /* not empty if the one location is wanted as subscripts */
    int64_t location;
    void *allocated;
} wf_results;

/* `shape` is that of the results, and `whole` that of the array in which a location lies, if known.
 * wf_fortran_deliver must follow, even after a failure. */
wf_status wf_fortran_expect(wf_op op, wf_argument result, const wf_integers *shape,
                            const wf_integers *whole, wf_results *results);
wf_status wf_fortran_deliver(wf_status status, wf_results *results);

#endif
