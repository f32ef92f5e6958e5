#include "cpu/tiles.h"

#include "core/types.h"
#include "cpu/chunks.h"
#include "cpu/map.h"
#include "cpu/numbers.h"

/* Copying a shorter run costs less than starting and finishing the kernels for it. */
enum { SHORTEST_RUN_BYTES = 1024 };

static uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static bool is_unsigned(wf_type type) {
    return type >= WF_U8 && type <= WF_U64;
}

/* The size of the narrowest floating or signed type that holds all of a type's values. */
static uint32_t bytes_to_hold(wf_type type, bool floating) {
    const bool doubles = floating ? !wf_type_is_floating(type) : is_unsigned(type);
    return wf_type_size(type) * (doubles ? 2 : 1);
}

/* The narrowest type that holds the values of both, or 0. */
static wf_type common_type(wf_type x, wf_type y) {
    const bool floating = wf_type_is_floating(x) || wf_type_is_floating(y);
    if (x == y || (!floating && is_unsigned(x) == is_unsigned(y)))
        return wf_type_size(x) > wf_type_size(y) ? x : y;
    const uint32_t bytes = larger(bytes_to_hold(x, floating), bytes_to_hold(y, floating));
    if (bytes > 8) return 0;
    if (floating) return bytes == 8 ? WF_F64 : WF_F32;
    return bytes == 8 ? WF_I64 : bytes == 4 ? WF_I32 : WF_I16;
}

static bool is_in_place(const wf_tiling *tiling, int operand) {
    const wf_task *task = tiling->task;
    return !tiling->joins_runs && task->dimension[task->rank - 1].stride[operand] == 1;
}

void wf_tiling_plan(wf_tiling *tiling, const wf_task *task, wf_tier tier) {
    const wf_type x = task->operand[WF_X].type, y = task->operand[WF_Y].type;
    const wf_type common = task->map                   ? task->map_type
                           : task->parts & WF_PART_DOT ? common_type(x, y)
                                                       : x;
    const uint64_t run = task->dimension[task->rank - 1].extent;
    const wf_operand *mask = &task->operand[WF_MASK];
    *tiling =
        (wf_tiling){.task = task,
                    .tier = tier,
                    .type = {common ? common : x, common ? common : y},
                    .widest_bytes = common ? wf_type_size(common) : 8,
                    .joins_runs = task->rank > 1 && run < SHORTEST_RUN_BYTES / wf_type_size(x),
                    .needs_room = task->map || !common || mask->data};
    if (mask->data) tiling->widest_bytes = larger(tiling->widest_bytes, wf_type_size(mask->type));
    for (int i = WF_X; i <= WF_Y && task->operand[i].data; i++) {
        tiling->widest_bytes = larger(tiling->widest_bytes, wf_type_size(task->operand[i].type));
        tiling->needs_room |=
            !is_in_place(tiling, i) || task->is_bool[i] || task->operand[i].type != tiling->type[i];
    }
    /* The sum alone is one pass, so nothing needs to stay in the cache. */
    const bool streams = task->parts == WF_PART_SUM && !tiling->needs_room;
    tiling->longest = (streams ? WF_LARGEST_CHUNK_BYTES : WF_TILE_BYTES) / tiling->widest_bytes;
}

/* An operand's elements, in place or else gathered into `room`. */
static const void *fetch(const wf_tile *tile, const wf_tiling *tiling, int operand, void *room) {
    const wf_operand *source = &tiling->task->operand[operand];
    if (is_in_place(tiling, operand))
        return (const char *)source->data +
               tile->start.offset[operand] * (int64_t)wf_type_size(source->type);
    wf_gather(tiling->task, operand, &tile->start, tile->count, room);
    return room;
}

/* As fetch, for x or y. Bools come as 0 or 1. */
static const void *fetch_values(const wf_tile *tile, const wf_tiling *tiling, int operand,
                                void *room) {
    const uint8_t *bytes = fetch(tile, tiling, operand, room);
    if (!tiling->task->is_bool[operand]) return bytes;
    uint8_t *ones = room;
    const size_t count = tile->count;
    for (size_t i = 0; i < count; i++) ones[i] = bytes[i] != 0;
    return ones;
}

static const void *fetch_widened(const wf_tile *tile, const wf_tiling *tiling, int operand,
                                 wf_tile_room *room) {
    const wf_cpu_kernels *kernels =
        wf_cpu_kernels_for(tiling->tier, tiling->task->operand[operand].type);
    kernels->widen(fetch_values(tile, tiling, operand, room->scratch), tile->count,
                   tiling->type[operand], room->operand[operand]);
    return room->operand[operand];
}

static void fetch_mask(wf_tile *tile, const wf_tiling *tiling, wf_tile_room *room) {
    const size_t count = tile->count;
    uint8_t *narrowed = (uint8_t *)room->operand[WF_MASK];
    const uint8_t *mask = narrowed;
    if (wf_type_size(tiling->task->operand[WF_MASK].type) == 1) {
        mask = fetch(tile, tiling, WF_MASK, narrowed);
    } else {
        const uint32_t *words = fetch(tile, tiling, WF_MASK, room->scratch);
        for (size_t i = 0; i < count; i++) narrowed[i] = words[i] != 0;
    }
    uint16_t used = 0;
    _Static_assert(WF_TILE_BYTES <= UINT16_MAX, "a tile's count must fit");
    for (size_t i = 0; i < count; i++) used += mask[i] != 0;
    tile->used = used;
    if (used < count) tile->data[WF_MASK] = mask;
}

/* Doubles hold every narrower type, and the integers up to 2^53 in magnitude. */
static bool fits_doubles(const wf_tile *tile, const wf_tiling *tiling, int operand) {
    const wf_type type = tile->type[operand];
    if (type != WF_I64 && type != WF_U64) return true;
    const wf_bounds bounds =
        wf_cpu_kernels_for(tiling->tier, type)->bounds(tile->data[operand], tile->count);
    const uint64_t limit = (uint64_t)1 << 53;
    return wf_number_from_bits(bounds.bits[WF_LEAST], type).magnitude <= limit &&
           wf_number_from_bits(bounds.bits[WF_GREATEST], type).magnitude <= limit;
}

/* If x takes the scratch, it frees its own place in the room for y. */
static void convert_to_doubles(wf_tile *tile, const wf_tiling *tiling, wf_tile_room *room) {
    for (int i = WF_X; i <= WF_Y; i++) {
        if (tile->type[i] == WF_F64) continue;
        char *doubles =
            i == WF_X || tile->data[WF_X] != room->scratch ? room->scratch : room->operand[WF_X];
        wf_cpu_kernels_for(tiling->tier, tile->type[i])
            ->widen(tile->data[i], tile->count, WF_F64, doubles);
        tile->data[i] = doubles;
        tile->type[i] = WF_F64;
    }
}

void wf_tile_make(wf_tile *tile, const wf_tiling *tiling, uint64_t position, size_t most,
                  wf_tile_room *room) {
    const wf_task *task = tiling->task;
    wf_cursor_seek(&tile->start, task, position);
    const uint64_t run = wf_cursor_run(&tile->start, task);
    tile->position = position;
    tile->count = most < tiling->longest ? most : tiling->longest;
    if (!tiling->joins_runs && run < tile->count) tile->count = run;
    tile->used = tile->count;
    tile->data[WF_MASK] = NULL;
    if (task->operand[WF_MASK].data) fetch_mask(tile, tiling, room);
    for (int i = WF_X; i <= WF_Y; i++) {
        tile->type[i] = tiling->type[i];
        if (!task->operand[i].data)
            tile->data[i] = NULL;
        else if (task->map || task->operand[i].type == tiling->type[i])
            tile->data[i] = fetch_values(tile, tiling, i, room ? room->operand[i] : NULL);
        else
            tile->data[i] = fetch_widened(tile, tiling, i, room);
    }
    if (tile->type[WF_X] != tile->type[WF_Y] && fits_doubles(tile, tiling, WF_X) &&
        fits_doubles(tile, tiling, WF_Y))
        convert_to_doubles(tile, tiling, room);
    if (!task->map) return;
    wf_map_kernel_for(tiling->tier, task->map_type)(task, tile->data[WF_X], tile->data[WF_Y],
                                                    tile->count, room->scratch);
    tile->data[WF_X] = room->scratch;
}
