#include "io/block.h"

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
