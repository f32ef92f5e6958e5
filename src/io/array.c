#include "io/array.h"

#include <inttypes.h>
#include <stdio.h>

bool wf_is_column_major(const wf_array_info *info) {
    uint32_t long_axes = 0;
    for (uint32_t axis = 0; axis < info->rank; axis++) long_axes += info->shape[axis] > 1;
    return info->column_major && long_axes > 1 && info->count > 0;
}

bool wf_shapes_agree(const wf_array_info *a, const wf_array_info *b) {
    if (a->rank != b->rank) return false;
    if (a->count == WF_UNKNOWN_COUNT || b->count == WF_UNKNOWN_COUNT) return true;
    for (uint32_t axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] != b->shape[axis]) return false;
    return true;
}

wf_shape_text wf_spell_shape(const wf_array_info *info) {
    if (info->count == WF_UNKNOWN_COUNT) return (wf_shape_text){"(n,)"};
    wf_shape_text out = {"("};
    size_t used = 1;
    for (uint32_t axis = 0; axis < info->rank; axis++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRIu64,
                                 axis ? ", " : "", info->shape[axis]);
    snprintf(out.text + used, sizeof out.text - used, "%s", info->rank == 1 ? ",)" : ")");
    return out;
}

/* As in NumPy, the nonzero extents must fit together even if another is zero. */
bool wf_set_count(wf_array_info *info, wf_error *error) {
    int64_t bytes = wf_type_size(info->type);
    info->count = 1;
    for (uint32_t axis = 0; axis < info->rank; axis++) {
        uint64_t extent = info->shape[axis];
        if (extent && __builtin_mul_overflow(bytes, extent, &bytes))
            return wf_refuse(error, "the array's shape is too large: its size overflows");
        info->count *= extent;
    }
    return true;
}
