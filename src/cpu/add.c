#include "cpu/add.h"

#include <string.h>

#include "cpu/numbers.h"

/* The lowest index of a used element with these bits; there is one, and none below `lowest`. */
static uint64_t locate(const wf_tile *tile, const wf_tiling *tiling, uint64_t bits,
                       uint64_t lowest) {
    wf_find_kernel *find = wf_cpu_kernels_for(tiling->tier, tile->type[WF_X])->find;
    const size_t bytes = wf_type_size(tile->type[WF_X]);
    const uint8_t *mask = tile->data[WF_MASK];
    uint64_t index = UINT64_MAX;
    for (size_t at = 0; at < tile->count && index > lowest;) {
        at += find((const char *)tile->data[WF_X] + at * bytes, tile->count - at, bits);
        if (at == tile->count) break;
        if (mask && !mask[at]) {
            at++;
            continue;
        }
        wf_cursor cursor;
        wf_cursor_seek(&cursor, tiling->task, tile->position + at);
        if (cursor.index < index) index = cursor.index;
        at += wf_cursor_run(&cursor, tiling->task); /* the rest of the run can't be lower */
    }
    return index;
}

static bool has_indices(const wf_task *task) {
    for (uint32_t i = 0; i < task->rank; i++)
        if (task->dimension[i].index_stride) return true;
    return false;
}

/* Searches the tile for the element only if it would win at the tile's lowest index. */
static void offer(const wf_tile *tile, const wf_tiling *tiling, uint64_t bits, int which,
                  wf_extreme *kept) {
    const uint64_t lowest = wf_lowest_index(tiling->task, &tile->start, tile->count);
    wf_extreme element = wf_number_extreme(wf_number_from_bits(bits, tile->type[WF_X]), lowest);
    wf_extreme at_best = *kept;
    wf_extreme_merge(&at_best, &element, which);
    if (memcmp(&at_best, kept, sizeof at_best) == 0) return;
    if (has_indices(tiling->task)) element.index = locate(tile, tiling, bits, lowest);
    wf_extreme_merge(kept, &element, which);
}

static void add_extremes(const wf_tile *tile, const wf_tiling *tiling, wf_bounds bounds,
                         wf_aggregate *aggregate) {
    const uint64_t nan = UINT64_MAX; /* in every floating type */
    const bool nan_wins = bounds.nans && !tiling->task->skip_nan;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (nan_wins || bounds.nans < tile->used)
            offer(tile, tiling, nan_wins ? nan : bounds.bits[which], which,
                  &aggregate->extreme[which]);
}

/* Returns the number of NaNs, or of pairs that hold one, which it leaves out of the aggregate. */
static size_t add_sums(const wf_tile *tile, const void *const data[WF_OPERANDS],
                       const wf_tiling *tiling, wf_aggregate *aggregate) {
    const wf_cpu_kernels *kernels = wf_cpu_kernels_for(tiling->tier, tile->type[WF_X]);
    const uint32_t parts = tiling->task->parts;
    if (tile->type[WF_X] != tile->type[WF_Y])
        return wf_add_number_pairs(data, tile->type, tile->count, aggregate);
    if (parts & WF_PART_DOT) return kernels->dot(data[WF_X], data[WF_Y], tile->count, aggregate);
    const int64_t before = aggregate->sum.special[WF_NAN];
    if (parts & WF_PART_SQUARES)
        kernels->squares(data[WF_X], tile->count, parts & WF_PART_SUM, aggregate);
    else
        kernels->sum(data[WF_X], tile->count, &aggregate->sum);
    const int64_t nans = aggregate->sum.special[WF_NAN] - before;
    aggregate->sum.special[WF_NAN] = before;
    return (size_t)nans;
}

static const void *select_operand(const wf_tile *tile, const wf_tiling *tiling, int operand,
                                  uint64_t filler, wf_tile_room *room) {
    if (!tile->data[WF_MASK]) return tile->data[operand];
    wf_cpu_kernels_for(tiling->tier, tile->type[operand])
        ->select(tile->data[operand], tile->data[WF_MASK], tile->count, filler,
                 room->selected[operand]);
    return room->selected[operand];
}

/* Copies of an element that is used stand in for those that aren't. */
static wf_bounds measure(const wf_tile *tile, const wf_tiling *tiling, wf_tile_room *room) {
    const wf_type type = tile->type[WF_X];
    const uint8_t *mask = tile->data[WF_MASK];
    uint64_t filler = 0;
    if (mask) {
        size_t first = 0;
        while (!mask[first]) first++;
        memcpy(&filler, (const char *)tile->data[WF_X] + first * wf_type_size(type),
               wf_type_size(type));
    }
    wf_bounds bounds = wf_cpu_kernels_for(tiling->tier, type)
                           ->bounds(select_operand(tile, tiling, WF_X, filler, room), tile->count);
    if (mask && wf_number_from_bits(filler, type).kind == WF_EXTREME_NAN)
        bounds.nans -= tile->count - tile->used;
    return bounds;
}

void wf_tile_add(const wf_tile *tile, const wf_tiling *tiling, wf_tile_room *room,
                 wf_aggregate *aggregate) {
    if (!tile->used) return;
    const wf_task *task = tiling->task;
    const bool has_sums = task->parts & ~WF_PART_EXTREMES;
    size_t nans = 0;
    if (has_sums) {
        const void *data[WF_OPERANDS] = {select_operand(tile, tiling, WF_X, 0, room)};
        if (task->parts & WF_PART_DOT) data[WF_Y] = select_operand(tile, tiling, WF_Y, 0, room);
        nans = add_sums(tile, data, tiling, aggregate);
    }
    if ((task->parts & WF_PART_EXTREMES) || (!has_sums && task->skip_nan)) {
        const wf_bounds bounds = measure(tile, tiling, room);
        if (task->parts & WF_PART_EXTREMES) add_extremes(tile, tiling, bounds, aggregate);
        nans = bounds.nans;
    }
    aggregate->count += (int64_t)(tile->used - (task->skip_nan ? nans : 0));
    if (has_sums && !task->skip_nan) aggregate->sum.special[WF_NAN] += (int64_t)nans;
}
