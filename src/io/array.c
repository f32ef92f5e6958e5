/* Arithmetic on shapes and boxes, copies between layouts, and views of blocks for the library. */
#include "io/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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

wf_shape_text wf_format_shape(const wf_array_info *info) {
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

/* ---- Boxes ----------------------------------------------------------------------------------- */

wf_box wf_whole_box(uint32_t rank, const uint64_t *shape) {
    wf_box box = {.rank = rank};
    memcpy(box.extent, shape, rank * sizeof *shape);
    return box;
}

wf_box wf_box_without(const wf_box *box, uint32_t axis) {
    wf_box rest = {0};
    for (uint32_t each = 0; each < box->rank; each++) {
        if (each == axis) continue;
        rest.start[rest.rank] = box->start[each];
        rest.extent[rest.rank++] = box->extent[each];
    }
    return rest;
}

uint64_t wf_box_count(const wf_box *box) {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < box->rank; axis++) count *= box->extent[axis];
    return count;
}

void wf_dense_strides(uint32_t rank, const uint64_t *extents, bool column_major,
                      uint64_t *strides) {
    uint64_t stride = 1;
    for (uint32_t place = 0; place < rank; place++) {
        uint32_t axis = wf_axis_at(rank, column_major, place);
        strides[axis] = stride;
        stride *= extents[axis];
    }
}

wf_box wf_box_of_run(const wf_array_info *whole, bool column_major, uint64_t first, uint64_t most) {
    wf_box box = {.rank = whole->rank};
    for (uint32_t place = 0; place < box.rank; place++) {
        uint32_t axis = wf_axis_at(box.rank, column_major, place);
        uint64_t length = whole->shape[axis];
        box.start[axis] = first % length;
        box.extent[axis] = wf_smaller(length - box.start[axis], most);
        first /= length;
        /* Past an axis that is taken only in part, a second step would leave a gap. */
        most = box.extent[axis] == length ? most / length : 1;
    }
    return box;
}

uint32_t wf_box_loops(const wf_box *box, bool column_major, const uint64_t *strides, wf_loop *loops,
                      uint64_t *origin) {
    uint32_t depth = 0;
    *origin = 0;
    for (uint32_t place = 0; place < box->rank; place++) {
        uint32_t axis = wf_axis_at(box->rank, column_major, place);
        *origin += box->start[axis] * strides[axis];
        if (box->extent[axis] == 1) continue;
        if (depth > 0 && loops[depth - 1].extent * loops[depth - 1].stride == strides[axis])
            loops[depth - 1].extent *= box->extent[axis];
        else
            loops[depth++] = (wf_loop){box->extent[axis], strides[axis]};
    }
    return depth;
}

bool wf_box_is_run(const wf_box *box, const uint64_t *shape, bool column_major, uint64_t *first) {
    uint64_t strides[WF_MAX_FILE_RANK];
    wf_loop loops[WF_MAX_FILE_RANK];
    wf_dense_strides(box->rank, shape, column_major, strides);
    const uint32_t depth = wf_box_loops(box, column_major, strides, loops, first);
    return depth == 0 || (depth == 1 && loops[0].stride == 1);
}

/* Returns the end of what it took. */
static const char *scatter(const wf_loop *loops, uint32_t depth, size_t size, const char *from,
                           char *to) {
    if (depth == 0 || (depth == 1 && loops[0].stride == 1)) {
        const size_t bytes = depth ? loops[0].extent * size : size;
        memcpy(to, from, bytes);
        return from + bytes;
    }
    for (uint64_t i = 0; i < loops[depth - 1].extent; i++)
        from = scatter(loops, depth - 1, size, from, to + i * loops[depth - 1].stride * size);
    return from;
}

void wf_box_scatter(const wf_box *box, const uint64_t *shape, size_t element_bytes,
                    const void *from, void *whole) {
    uint64_t strides[WF_MAX_FILE_RANK], first;
    wf_loop loops[WF_MAX_FILE_RANK];
    wf_dense_strides(box->rank, shape, false, strides);
    const uint32_t depth = wf_box_loops(box, false, strides, loops, &first);
    (void)scatter(loops, depth, element_bytes, from, (char *)whole + first * element_bytes);
}

/* ---- Changing the layout --------------------------------------------------------------------- */

/* Two patches of 8-byte elements fill half of a 32 KiB cache. */
enum { PATCH_ELEMENTS = 1024 };

typedef struct transposition {
    uint32_t rank;
    size_t size; /* of an element */
    uint64_t extent[WF_MAX_FILE_RANK];
    uint64_t from_stride[WF_MAX_FILE_RANK], to_stride[WF_MAX_FILE_RANK];
} transposition;

static inline void copy_line(const transposition *work, uint32_t axis, size_t size,
                             const char *from, char *to) {
    const size_t from_step = work->from_stride[axis] * size, to_step = work->to_stride[axis] * size;
    for (uint64_t i = 0, count = work->extent[axis]; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* Goes over the axes from `axis` on, with `inner` as the innermost loop. */
static void copy_patch(const transposition *work, uint32_t axis, uint32_t inner, const char *from,
                       char *to) {
    while (axis < work->rank && (axis == inner || work->extent[axis] == 1)) axis++;
    if (axis < work->rank) {
        for (uint64_t i = 0; i < work->extent[axis]; i++)
            copy_patch(work, axis + 1, inner, from + i * work->from_stride[axis] * work->size,
                       to + i * work->to_stride[axis] * work->size);
        return;
    }
    switch (work->size) { /* a constant size makes each copy one move */
    case 1: copy_line(work, inner, 1, from, to); break;
    case 2: copy_line(work, inner, 2, from, to); break;
    case 4: copy_line(work, inner, 4, from, to); break;
    case 8: copy_line(work, inner, 8, from, to); break;
    default: copy_line(work, inner, work->size, from, to); break;
    }
}

/* Halves the longest axis until both sides of the copy fit the cache. */
static void copy_halves(transposition *work, uint64_t count, const char *from, char *to) {
    uint32_t longest = 0;
    for (uint32_t axis = 1; axis < work->rank; axis++)
        if (work->extent[axis] > work->extent[longest]) longest = axis;
    if (count <= PATCH_ELEMENTS) {
        copy_patch(work, 0, longest, from, to);
        return;
    }
    const uint64_t extent = work->extent[longest], half = extent / 2;
    work->extent[longest] = half;
    copy_halves(work, count / extent * half, from, to);
    work->extent[longest] = extent - half;
    copy_halves(work, count / extent * (extent - half),
                from + half * work->from_stride[longest] * work->size,
                to + half * work->to_stride[longest] * work->size);
    work->extent[longest] = extent;
}

void wf_box_transpose(const wf_box *box, size_t element_bytes, const void *from, void *to,
                      bool column_major) {
    transposition work = {.rank = box->rank, .size = element_bytes, .extent = {1}};
    memcpy(work.extent, box->extent, box->rank * sizeof *box->extent);
    wf_dense_strides(box->rank, box->extent, !column_major, work.from_stride);
    wf_dense_strides(box->rank, box->extent, column_major, work.to_stride);
    copy_halves(&work, wf_box_count(box), from, to);
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

void wf_block_vectors(const wf_block *block, wf_array *views) {
    for (uint32_t i = 0; i < block->input_count; i++)
        views[i] = wf_vector(block->data[i], block->count, block->type[i]);
}

bool wf_block_piece(const wf_block *block, uint64_t number, wf_array *views,
                    wf_placement *placement) {
    uint64_t index_strides[WF_MAX_FILE_RANK];
    wf_loop loops[WF_MAX_FILE_RANK];
    *placement = (wf_placement){0};
    wf_dense_strides(block->box.rank, block->shape, false, index_strides);
    const uint32_t depth =
        wf_box_loops(&block->box, block->column_major, index_strides, loops, &placement->origin);

    wf_array view = {.rank = (uint32_t)wf_smaller(depth, WF_MAX_RANK)};
    uint64_t count = 1;
    for (uint32_t level = 0; level < view.rank; level++) {
        const uint32_t axis = view.rank - 1 - level;
        view.shape[axis] = loops[level].extent;
        view.strides[axis] = (int64_t)count;
        placement->strides[axis] = loops[level].stride;
        count *= loops[level].extent;
    }
    if (number * count >= block->count) return false;

    uint64_t rest = number;
    for (uint32_t level = view.rank; level < depth; level++) {
        placement->origin += rest % loops[level].extent * loops[level].stride;
        rest /= loops[level].extent;
    }
    for (uint32_t i = 0; i < block->input_count; i++) {
        views[i] = view;
        views[i].type = block->type[i];
        views[i].data = (const char *)block->data[i] + number * count * wf_type_size(views[i].type);
    }
    return true;
}

uint32_t wf_block_slices(const wf_block *block, uint32_t axis, wf_array *views) {
    wf_box box = block->box;
    if (box.rank > WF_MAX_RANK) {
        box = (wf_box){.rank = 3, .extent = {1, 1, 1}};
        for (uint32_t each = 0; each < block->box.rank; each++)
            box.extent[(each >= axis) + (each > axis)] *= block->box.extent[each];
        axis = 1;
    }
    uint64_t strides[WF_MAX_RANK];
    wf_dense_strides(box.rank, box.extent, block->column_major, strides);
    for (uint32_t i = 0; i < block->input_count; i++) {
        views[i] = (wf_array){.data = block->data[i], .type = block->type[i], .rank = box.rank};
        for (uint32_t each = 0; each < box.rank; each++) {
            views[i].shape[each] = box.extent[each];
            views[i].strides[each] = (int64_t)strides[each];
        }
    }
    return axis;
}
