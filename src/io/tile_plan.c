/* Cuts joined arrays into tiles that fit in memory and are quick to read, and puts them in order.
 */
#include <stdlib.h>

#include "io/walk.h"

/* A slot holds one tile: a buffer for each input, and scratch for changing a layout. Where layouts
 * differ or there is a pipe, these sizes are each buffer's, and come to at most 128 MiB. A pipe's
 * tile is a thin strip, so it must be larger for another input's runs to be as long. Otherwise a
 * slot has SLOT_BYTES in all. */
enum { MIXED_BYTES = 4 << 20, PIPE_BYTES = 16 << 20, SLOT_BYTES = 32 << 20 };
enum { MIXED_SLOTS = WF_MAX_TILE_SLOTS, PIPE_SLOTS = 2, PLAIN_SLOTS = 5 };

enum {
    WIDE_SLAB = 1 << 20, /* these two are the most slices in a slab */
    NARROW_SLAB = 8192,
    /* A step is a tile's extent along the axis. Adding one to a slice's exact state costs about as
     * much as reading this many elements. */
    LONG_STEP = 1024,
    /* The least step where a slab can't be narrowed. It is smaller than a slice's exact state, so
     * slices of up to this size are held whole instead. */
    SHORT_STEP_BYTES = 256,
    LONG_RUN_BYTES = 4096, /* enough to hide the cost of a read */
};

typedef struct layouts {
    bool has_layout[2]; /* by column_major */
    bool column_major;  /* the first pipe's layout, or else the first file's */
} layouts;

/* ---- The inputs ------------------------------------------------------------------------------ */

static layouts inspect_inputs(wf_tile_plan *plan, const wf_join *join) {
    layouts found = {.column_major = wf_is_column_major(wf_part_info(join->parts, 0))};
    for (const wf_part *part = join->parts; part < join->parts + join->part_count; part++) {
        for (uint32_t i = 0; i < join->input_count && part->start < part->end; i++) {
            const wf_array_info *info = wf_part_info(part, i);
            plan->widest[i] = wf_larger(plan->widest[i], wf_type_size(info->type));
            plan->widest_of_all = wf_larger(plan->widest_of_all, plan->widest[i]);
            found.has_layout[wf_is_column_major(info)] = true;
            if (plan->piped || wf_reader_can_seek(part->readers[i])) continue;
            plan->piped = true;
            found.column_major = wf_is_column_major(info);
        }
    }
    return found;
}

static bool have_same_types(const wf_join *join, const wf_part *a, const wf_part *b) {
    for (uint32_t i = 0; i < join->input_count; i++)
        if (wf_part_info(a, i)->type != wf_part_info(b, i)->type) return false;
    return true;
}

static void find_segments(wf_tile_plan *plan, const wf_join *join) {
    const wf_part *previous = NULL;
    for (const wf_part *part = join->parts; part < join->parts + join->part_count; part++) {
        if (part->start == part->end) continue;
        if (!previous || !have_same_types(join, previous, part))
            plan->segments[plan->segment_count++].start = part->start;
        plan->segments[plan->segment_count - 1].end = part->end;
        previous = part;
    }
}

static bool check_pipes(const wf_tile_plan *plan, const wf_join *join, bool column_major,
                        wf_input_error *error) {
    if (wf_box_count(&plan->tile) == join->whole.count) return true;
    for (error->part = 0; error->part < join->part_count; error->part++) {
        for (error->input = 0; error->input < join->input_count; error->input++) {
            const wf_reader *reader = join->parts[error->part].readers[error->input];
            const wf_array_info *info = wf_reader_info(reader);
            if (!wf_reader_can_seek(reader) && info->count > 0 &&
                wf_is_column_major(info) != column_major)
                return wf_refuse(&error->cause,
                                 "one pipe is in C order and another in Fortran order, and the "
                                 "arrays are too large to hold; save one of them to a file first");
        }
    }
    return true;
}

/* ---- The tiles' shape ------------------------------------------------------------------------ */

/* The length of the tile's runs in a layout, and the axis along which they end. */
static uint64_t measure_run(const wf_box *tile, const uint64_t *shape, bool column_major,
                            uint32_t *axis) {
    uint64_t length = 1;
    for (uint32_t place = 0; place < tile->rank; place++) {
        *axis = wf_axis_at(tile->rank, column_major, place);
        length *= tile->extent[*axis];
        if (tile->extent[*axis] < shape[*axis]) break;
    }
    return length;
}

/* Each run costs a read, so this keeps lengthening those of the layout in which they are shorter.
 * It grows them by halves, since strides that are powers of two collide in the cache. */
static wf_box balanced_tile(const wf_array_info *whole, wf_box tile, uint64_t most) {
    for (;;) {
        uint32_t last = 0, first = 0;
        const uint64_t row_run = measure_run(&tile, whole->shape, false, &last);
        const uint64_t column_run = measure_run(&tile, whole->shape, true, &first);
        const uint32_t axis = row_run <= column_run ? last : first;
        const uint64_t extent = tile.extent[axis];
        const uint64_t limit =
            wf_smaller(whole->shape[axis], most / (wf_box_count(&tile) / extent));
        if (limit == extent) return tile;
        tile.extent[axis] = wf_smaller(limit, extent + extent / 2 + 1);
    }
}

/* How many slices a slab has. In order of preference: whole slices, which need no state, if they
 * leave no gaps in the file; whole rows, if a tile holds many; whole slices, if their runs are
 * long; or else as many as leaves the steps long. */
static uint64_t choose_width(const wf_tile_plan *plan, uint32_t axis, bool column_major,
                             uint64_t most, uint64_t widest_slab) {
    uint64_t strides[WF_MAX_FILE_RANK];
    wf_dense_strides(plan->whole->rank, plan->whole->shape, column_major, strides);
    const uint64_t length = plan->whole->shape[axis], row = strides[axis];
    const uint64_t fitting = most / length;
    if (plan->piped) return wf_larger(row, wf_smaller(fitting, widest_slab));
    if (fitting >= row) return wf_smaller(fitting, widest_slab);
    const uint64_t stepping = wf_smaller(most / wf_smaller(length, LONG_STEP), NARROW_SLAB);
    if (row <= stepping) return row;
    if (fitting * plan->widest[0] >= LONG_RUN_BYTES) return wf_smaller(fitting, widest_slab);
    return wf_larger(stepping, 1);
}

static wf_box slab_tile(const wf_tile_plan *plan, const wf_walk_options *options, bool column_major,
                        bool mixed_layouts, uint64_t most) {
    const uint32_t axis = options->axis;
    const uint64_t length = plan->whole->shape[axis];
    const bool narrow = options->slabs == WF_NARROW_SLABS || (axis == 0 && plan->segment_count > 1);
    const uint64_t widest_slab = narrow ? NARROW_SLAB : WIDE_SLAB;
    wf_array_info slices = *plan->whole;
    slices.shape[axis] = 1;
    slices.count /= length;

    if (mixed_layouts && options->slabs != WF_ONE_SLAB) {
        wf_box seed = wf_box_of_run(&slices, false, 0, 1);
        seed.extent[axis] = wf_smaller(wf_smaller(length, LONG_STEP), most);
        return balanced_tile(plan->whole, seed, wf_smaller(most, widest_slab * seed.extent[axis]));
    }
    const uint64_t width = options->slabs == WF_ONE_SLAB
                               ? slices.count
                               : choose_width(plan, axis, column_major, most, widest_slab);
    wf_box tile = wf_box_of_run(&slices, column_major, 0, width);
    const uint64_t least = options->tile_elements ? 1 : SHORT_STEP_BYTES / plan->widest_of_all;
    tile.extent[axis] = wf_smaller(length, wf_larger(most / wf_box_count(&tile), least));
    return tile;
}

/* Sets the number of slots too. */
static uint64_t choose_size(wf_tile_plan *plan, const wf_join *join, const wf_walk_options *options,
                            layouts found, bool mixed_layouts) {
    if (plan->piped) {
        plan->slots = PIPE_SLOTS;
        return PIPE_BYTES / plan->widest_of_all;
    }
    if (mixed_layouts) {
        plan->slots = (uint32_t)wf_smaller(2 + (uint64_t)options->threads, MIXED_SLOTS);
        return MIXED_BYTES / plan->widest_of_all;
    }
    plan->slots = (uint32_t)wf_smaller(2 + options->threads / 2, PLAIN_SLOTS);
    const bool joined = join->part_count > 1;
    const bool needs_scratch = found.column_major && (joined || join->whole.rank > WF_MAX_RANK);
    size_t bytes = plan->widest[0] + (needs_scratch ? plan->widest_of_all : 0);
    for (uint32_t i = 1; i < join->input_count; i++) bytes += plan->widest[i];
    /* A slot of a join may have windows as well as buffers, and a GPU's driver needs memory. */
    return SLOT_BYTES / bytes / (joined || options->allocator ? 2 : 1);
}

/* ---- Their order ----------------------------------------------------------------------------- */

static void choose_order(wf_tile_plan *plan, const wf_walk_options *options, bool column_major) {
    const uint32_t rank = plan->whole->rank;
    uint32_t *next = plan->order;
    if (options->slabs) *next++ = options->axis;
    for (uint32_t place = 0; place < rank; place++) {
        const uint32_t axis = wf_axis_at(rank, column_major, place);
        if (!options->slabs || axis != options->axis) *next++ = axis;
    }
}

static uint64_t tiles_within(const wf_tile_plan *plan, const wf_segment *segment) {
    return wf_divide_up(segment->end - segment->start, plan->tile.extent[0]);
}

static uint64_t tiles_along(const wf_tile_plan *plan, uint32_t axis) {
    if (axis > 0) return wf_divide_up(plan->whole->shape[axis], plan->tile.extent[axis]);
    uint64_t count = 0;
    for (uint32_t i = 0; i < plan->segment_count; i++)
        count += tiles_within(plan, &plan->segments[i]);
    return count;
}

wf_box wf_tile_plan_locate(const wf_tile_plan *plan, uint64_t index) {
    wf_box box = plan->tile;
    for (uint32_t place = 0; place < box.rank; place++) {
        const uint32_t axis = plan->order[place];
        const uint64_t steps = wf_larger(tiles_along(plan, axis), 1);
        uint64_t step = index % steps;
        index /= steps;
        const wf_segment all = {0, plan->whole->shape[axis]};
        const wf_segment *within = axis > 0 ? &all : plan->segments;
        while (axis == 0 && step >= tiles_within(plan, within))
            step -= tiles_within(plan, within++);
        box.start[axis] = within->start + step * box.extent[axis];
        box.extent[axis] = wf_smaller(box.extent[axis], within->end - box.start[axis]);
    }
    return box;
}

/* Returns the layout that the tiles follow. */
static bool lay_tiles(wf_tile_plan *plan, const wf_join *join, const wf_walk_options *options) {
    const wf_array_info *whole = &join->whole;
    plan->piped = false;
    const layouts found = inspect_inputs(plan, join);
    const bool mixed_layouts = found.has_layout[0] && found.has_layout[1] && !plan->piped;
    uint64_t most = choose_size(plan, join, options, found, mixed_layouts);
    if (options->tile_elements) most = options->tile_elements;

    if (options->slabs)
        plan->tile = slab_tile(plan, options, found.column_major, mixed_layouts, most);
    else if (mixed_layouts)
        plan->tile = balanced_tile(whole, wf_box_of_run(whole, false, 0, 1), most);
    else
        plan->tile = wf_box_of_run(whole, found.column_major, 0, most);
    choose_order(plan, options, found.column_major);
    plan->count = 1;
    for (uint32_t axis = 0; axis < whole->rank; axis++) plan->count *= tiles_along(plan, axis);
    return found.column_major;
}

/* Whether the tiles might come out of a pipe's order, or need too many states at once. */
static bool needs_seeking(const wf_tile_plan *plan, const wf_join *join,
                          const wf_walk_options *options, bool column_major) {
    if (join->mask_spans && plan->segment_count > 1) return true;
    const wf_box *tile = &plan->tile;
    const uint32_t axis = options->axis;
    if (!options->slabs || tile->extent[axis] == plan->whole->shape[axis]) return false;
    if (options->slabs == WF_ONE_SLAB)
        return axis != wf_axis_at(tile->rank, column_major, tile->rank - 1);
    return wf_box_count(tile) / tile->extent[axis] > NARROW_SLAB;
}

static bool unpack_files(const wf_join *join, wf_input_error *error) {
    for (error->part = 0; error->part < join->part_count; error->part++)
        for (error->input = 0; error->input < join->input_count; error->input++)
            if (!wf_reader_unpack(join->parts[error->part].readers[error->input], &error->cause))
                return false;
    return true;
}

bool wf_tile_plan_make(wf_tile_plan *plan, const wf_join *join, const wf_walk_options *options,
                       wf_input_error *error) {
    *plan = (wf_tile_plan){.whole = &join->whole, .widest = {1}, .widest_of_all = 1, .slots = 1};
    if (join->whole.count == 0) return true;
    plan->segments = calloc(join->part_count, sizeof *plan->segments);
    if (!plan->segments) return wf_refuse(&error->cause, "out of memory");
    find_segments(plan, join);
    const bool column_major = lay_tiles(plan, join, options);
    if (!plan->piped || (check_pipes(plan, join, column_major, error) &&
                         !needs_seeking(plan, join, options, column_major)))
        return true;
    return unpack_files(join, error) &&
           check_pipes(plan, join, lay_tiles(plan, join, options), error);
}

void wf_tile_plan_free(wf_tile_plan *plan) {
    free(plan->segments);
}
