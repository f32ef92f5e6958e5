/* The order in which a reduction by key reads its elements, and the gathering of sorted rows. */
#include <string.h>

#include "cpu/keyed/keyed.h"
#include "cpu/reduce.h"

/* ---- Layouts --------------------------------------------------------------------------------- */

/* The step between x's neighbours along a dimension; the greatest if there are none. */
static uint64_t spacing(const wf_dimension *dimension) {
    return dimension->extent > 1 && dimension->stride[WF_X] ? wf_magnitude(dimension->stride[WF_X])
                                                            : UINT64_MAX;
}

/* The input's size, and all but a few of the 64 bytes that each group may take. */
static uint64_t find_budget(const wf_keyed *keyed) {
    uint64_t bytes = 0;
    for (int o = 0; o < WF_OPERANDS; o++)
        if (keyed->task.operand[o].data) bytes += wf_types[keyed->task.operand[o].type].bytes;
    /* Broadcast operands can make the count larger than any memory. */
    const uint64_t most = (uint64_t)1 << 48;
    return wf_smaller(keyed->task.count, most) * bytes +
           wf_smaller(keyed->along.extent, most) * wf_types[keyed->keys.type].bytes +
           48 * keyed->groups;
}

void wf_lay_out_keyed(const wf_keyed *keyed, wf_tier tier, wf_keyed_layout *layout) {
    /* A shorter column would not repay a slab of its own. */
    enum { LONG_COLUMN = 64 };
    wf_dimension outer = keyed->outer, inner = keyed->inner;
    outer.index_stride = keyed->groups * inner.extent;
    inner.index_stride = 1;
    *layout = (wf_keyed_layout){.task = keyed->task,
                                .keys = keyed->keys,
                                .tier = tier,
                                .length = keyed->along.extent,
                                .groups = keyed->groups,
                                .index_stride = keyed->along.index_stride,
                                .slab = {{.extent = 1}, outer},
                                .along = keyed->along,
                                .across = inner,
                                .is_regular = keyed->is_regular,
                                .is_in_order = true,
                                .budget = find_budget(keyed)};
    layout->along.index_stride = inner.extent;
    const uint64_t along = spacing(&keyed->along);
    if (keyed->is_regular && spacing(&outer) < wf_smaller(along, spacing(&inner))) {
        layout->slab[1] = inner;
        layout->across = outer;
        layout->is_in_order = false;
    } else if (keyed->is_regular && inner.extent > 1 && along < spacing(&inner) &&
               inner.stride[WF_X] && layout->length >= LONG_COLUMN) {
        layout->slab[0] = outer;
        layout->slab[1] = inner;
        layout->across = (wf_dimension){.extent = 1};
        layout->is_in_order = false;
    }
    layout->slabs = layout->slab[0].extent * layout->slab[1].extent;
    layout->width = layout->across.extent;
    if (layout->is_in_order) return;
    layout->task.rank = 0;
    wf_task_append(&layout->task, &layout->slab[0]);
    wf_task_append(&layout->task, &layout->slab[1]);
    wf_task_append(&layout->task, &layout->along);
    wf_task_append(&layout->task, &layout->across);
}

void wf_place_outputs(const wf_keyed_layout *layout, uint64_t first, size_t count,
                      uint64_t *restrict places) {
    const uint64_t width = layout->width, groups = layout->groups, *group_of = layout->group_of;
    const uint64_t key_step = layout->along.index_stride, step = layout->across.index_stride;
    uint64_t column = first % width, key = first / width % groups;
    for (uint64_t slab = first / width / groups, done = 0; done < count; slab++, key = 0) {
        const uint64_t start = slab / layout->slab[1].extent * layout->slab[0].index_stride +
                               slab % layout->slab[1].extent * layout->slab[1].index_stride;
        for (; key < groups && done < count; key++, column = 0) {
            const uint64_t row = start + (group_of ? group_of[key] : key) * key_step;
            for (; column < width && done < count; column++) places[done++] = row + column * step;
        }
    }
}

/* ---- Gathering ------------------------------------------------------------------------------- */

const char *wf_column_address(const wf_keyed_layout *layout, int operand,
                              const wf_sorted_rows *rows) {
    const wf_operand source = layout->task.operand[operand];
    const wf_dimension *slab = layout->slab;
    const int64_t offset = (int64_t)(rows->slab / slab[1].extent) * slab[0].stride[operand] +
                           (int64_t)(rows->slab % slab[1].extent) * slab[1].stride[operand] +
                           (int64_t)rows->column * layout->across.stride[operand];
    return (const char *)source.data + offset * (int64_t)wf_types[source.type].bytes;
}

/* Copies `size` bytes of each row, and prefetches the row that is `ahead` entries on. */
static inline __attribute__((always_inline)) void copy_rows(const char *from, int64_t step,
                                                            const wf_sorted_rows *rows, size_t size,
                                                            size_t ahead, char *restrict to) {
    enum { LINE = 64 };
    const wf_key_order order = *rows->order;
    for (uint64_t entry = rows->entry, end = entry + rows->rows; entry < end; entry++, to += size) {
        if (entry + ahead < order.entries) {
            const char *later = from + (int64_t)wf_position_at(&order, entry + ahead) * step;
            for (size_t at = 0; at < size; at += LINE) __builtin_prefetch(later + at);
            if (size > sizeof(uint64_t)) __builtin_prefetch(later + size - 1);
        }
        memcpy(to, from + (int64_t)wf_position_at(&order, entry) * step, size);
    }
}

static void gather_operand(const wf_keyed_layout *layout, int operand, const wf_sorted_rows *rows,
                           char *to) {
    enum { ELEMENTS_AHEAD = 32, BYTES_AHEAD = 4096 };
    const wf_type type = layout->task.operand[operand].type;
    const size_t bytes = wf_types[type].bytes, size = rows->columns * bytes;
    if (!layout->is_regular) {
        for (size_t i = 0; i < rows->rows; i++) {
            const uint64_t row =
                rows->slab * layout->length + wf_position_at(rows->order, rows->entry + i);
            wf_cursor cursor;
            wf_cursor_seek(&cursor, &layout->task, row * layout->width + rows->column);
            wf_gather(&layout->task, layout->tier, operand, &cursor, rows->columns, to + i * size);
        }
        return;
    }
    const char *from = wf_column_address(layout, operand, rows);
    const int64_t step = layout->along.stride[operand] * (int64_t)bytes;
    const int64_t stride = layout->across.stride[operand];
    if (rows->columns > 1 && stride != 1) {
        wf_gather_kernel *gather = wf_cpu_kernels_for(layout->tier, type)->gather;
        for (size_t i = 0; i < rows->rows; i++)
            gather(from + (int64_t)wf_position_at(rows->order, rows->entry + i) * step, stride,
                   rows->columns, 0, to + i * size);
        return;
    }
    switch (size) {
    case 1: copy_rows(from, step, rows, 1, ELEMENTS_AHEAD, to); break;
    case 2: copy_rows(from, step, rows, 2, ELEMENTS_AHEAD, to); break;
    case 4: copy_rows(from, step, rows, 4, ELEMENTS_AHEAD, to); break;
    case 8: copy_rows(from, step, rows, 8, ELEMENTS_AHEAD, to); break;
    default:
        copy_rows(from, step, rows, size,
                  wf_smaller(wf_divide_up(BYTES_AHEAD, size), ELEMENTS_AHEAD), to);
    }
}

void wf_gather_rows(const wf_keyed_layout *layout, const wf_sorted_rows *rows,
                    wf_fast_scratch *scratch, wf_task *task) {
    task->rank = 1;
    task->count = rows->rows * rows->columns;
    task->dimension[0] = (wf_dimension){.extent = task->count};
    for (int o = 0; o < WF_OPERANDS; o++) {
        if (!layout->task.operand[o].data) continue;
        char *buffer = (char *)wf_keyed_buffer(scratch, o);
        gather_operand(layout, o, rows, buffer);
        task->operand[o].data = buffer;
        task->dimension[0].stride[o] = 1;
    }
}
