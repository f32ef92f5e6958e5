/* What a file says about the array that it holds. */
#ifndef WF_IO_ARRAY_H
#define WF_IO_ARRAY_H

#include <stdbool.h>
#include <stdint.h>

#include "io/error.h"
#include "warpfold.h"

enum { WF_MAX_FILE_RANK = 64 }; /* NumPy's own limit */

/* The count and only extent of raw elements that come through a pipe. */
#define WF_UNKNOWN_COUNT UINT64_MAX

typedef struct wf_array_info {
    wf_type type;
    bool big_endian;    /* as stored; chunks come in the host's order */
    bool boolean;       /* stored as bytes of any value; chunks are WF_U8, 0 or 1 */
    bool column_major;  /* chunks come in the file's order, so the first index moves fastest */
    bool not_numeric;   /* a header was refused for its type of element, not as damaged */
    bool other_numbers; /* and that type is complex, a long double, or perhaps bfloat16 */
    uint32_t rank;
    uint64_t shape[WF_MAX_FILE_RANK];
    uint64_t count;
} wf_array_info;

/* An extent has at most 20 digits, and 2 characters before it. */
typedef struct wf_shape_text {
    char text[22 * WF_MAX_FILE_RANK + 4];
} wf_shape_text;

/* Sets the count from the shape and the type, unless the size in bytes overflows. */
bool wf_set_count(wf_array_info *info, wf_error *error);
/* Whether the stored order differs from row-major order, which a vector's never does. */
bool wf_is_column_major(const wf_array_info *info);
/* An unknown count agrees with any shape of one dimension. */
bool wf_shapes_agree(const wf_array_info *a, const wf_array_info *b);
/* As NumPy prints it: "(2, 3)". */
wf_shape_text wf_spell_shape(const wf_array_info *info);

#endif
