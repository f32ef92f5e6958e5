/* Plans a reduction by key. The plan depends on types, shapes and strides alone, so that a caller
 * can size the scratch beforehand, and a graph can replay the launches on other keys. */
#include "gpu/keyed_plan.h"

#include "core/integers.h"
#include "core/types.h"
#include "gpu/workspace.h"

enum { WORD_BYTES = sizeof(int32_t), TABLE_WARPS = WF_TABLE_THREADS / WF_WARP };

typedef struct problem {
    const wf_device_info *device;
    const wf_keyed *keyed;
    const wf_output *outputs;
    uint32_t count;
} problem;

/* Returns the offset of so many more bytes of scratch, which start on a cache line. */
static uint64_t reserve(wf_keyed_plan *plan, uint64_t bytes) {
    const uint64_t offset = plan->bytes;
    plan->bytes += wf_divide_up(bytes, WF_BODY_ALIGNMENT) * WF_BODY_ALIGNMENT;
    return offset;
}

static uint32_t bit_length(uint64_t x) {
    return x ? 64 - (uint32_t)wf_leading_zeros(x) : 0;
}

/* The greatest power of two that is not above x, or 0. */
static uint32_t power_below(uint64_t x) {
    return x ? 1u << (bit_length(x) - 1) : 0;
}

/* The operands' and the keys' bytes, as if none were broadcast. */
static uint64_t input_bytes(const wf_keyed *keyed) {
    uint64_t bytes = 0;
    for (int o = 0; o < WF_OPERANDS; o++) bytes += wf_type_size(keyed->task.operand[o].type);
    const uint64_t most = UINT64_C(1) << 48; /* a broadcast array may be longer than any memory */
    return wf_smaller(keyed->task.count, most) * bytes +
           wf_smaller(keyed->along.extent, most) * wf_type_size(keyed->keys.type);
}

/* Below this, launches cost more than elements do. */
static uint64_t short_input(const problem *asked) {
    return (uint64_t)asked->device->multiprocessors << 13;
}

/* ---- Cells ----------------------------------------------------------------------------------- */

/* A type's finite values are multiples of 2^low, and are below 2^top. */
typedef struct range {
    int low, top;
} range;

/* Kernels widen narrow types, and are quickest where the zeros that this appends have their place.
 * Only the typed kernels for integers keep them whole. */
static range range_of(const wf_task *task, int operand, bool is_typed) {
    enum { APPENDED_LOW = -64, LEAST_INTEGER_BITS = 32 };
    const wf_type_row *row = &wf_types[task->map ? task->map_type : task->operand[operand].type];
    if (!row->precision)
        return (range){is_typed ? 0 : APPENDED_LOW,
                       (int)wf_larger(UINT64_C(8) * row->bytes, LEAST_INTEGER_BITS)};
    const int top = 1 << (row->exponent_bits - 1), low = 3 - top - (int)row->precision;
    return (range){low < APPENDED_LOW ? low : APPENDED_LOW, top};
}

static int round_down_to_digit(int exponent) {
    return exponent - (exponent % WF_DIGIT_BITS + WF_DIGIT_BITS) % WF_DIGIT_BITS;
}

static uint32_t digits_for(int bits) {
    return (uint32_t)wf_divide_up((uint64_t)bits, WF_DIGIT_BITS);
}

static bool needs_count(const problem *asked) {
    for (uint32_t o = 0; o < asked->count; o++)
        if (asked->outputs[o].spec.formula.kind != WF_KIND_MOMENT) return true;
    return !asked->count;
}

/* Gives the fields their words, once the moments have their lengths. */
static wf_cell_layout place_fields(const problem *asked, wf_cell_layout cell) {
    uint32_t next = 2 * cell.extreme_words;
    cell.flags = next++;
    const uint32_t lengths[] = {needs_count(asked) ? WF_COUNT_DIGITS : 0,
                                asked->count ? 0 : WF_SPECIAL_KINDS * WF_COUNT_DIGITS,
                                cell.sum_digits, cell.product_digits};
    uint32_t *const fields[] = {&cell.count, &cell.specials, &cell.sum, &cell.products};
    for (size_t f = 0; f < sizeof lengths / sizeof *lengths; f++) {
        *fields[f] = lengths[f] ? next : 0;
        next += lengths[f];
    }
    cell.words = next;
    return cell;
}

/* The bits that a moment has above its largest term: see kernels/keyed/cells.cuh. With 23 or more,
 * a square's 106 bits end in the fifth digit from their first, as ordinary.cuh there expects. */
static int headroom(const wf_keyed *keyed) {
    enum { LEAST = 23 };
    return (int)wf_larger(bit_length(keyed->along.extent - !!keyed->along.extent) + 2, LEAST);
}

/* A cell that holds any values of the types. */
static wf_cell_layout whole_cell(const problem *asked, bool is_typed, uint32_t extreme_words) {
    const wf_task *task = &asked->keyed->task;
    const range x = range_of(task, WF_X, is_typed),
                y = range_of(task, task->parts & WF_PART_DOT ? WF_Y : WF_X, is_typed);
    wf_cell_layout cell = {.extreme_words = extreme_words,
                           .highest_top = (x.top + y.top) / 2,
                           .sum_low = round_down_to_digit(x.low),
                           .products_low = round_down_to_digit(x.low + y.low)};
    if (task->parts & WF_PART_SUM)
        cell.sum_digits = digits_for(x.top + headroom(asked->keyed) - cell.sum_low);
    if (task->parts & (WF_PART_SQUARES | WF_PART_DOT))
        cell.product_digits =
            digits_for(x.top + y.top + headroom(asked->keyed) - cell.products_low);
    return place_fields(asked, cell);
}

/* Gives a cell a window, if that shortens it. With ten digits, a sum of doubles has the cell of a
 * whole sum of floats, and a table of 4,096 fits the larger GPUs. Beside products, the window has
 * room for a value's precision and about 70 or 110 exponents. */
static wf_cell_layout windowed(const problem *asked, wf_cell_layout whole) {
    enum { SUM_DIGITS = 10, NARROW_PRODUCT_DIGITS = 7, WIDE_PRODUCT_DIGITS = 11 };
    const wf_task *task = &asked->keyed->task;
    /* An aggregate must be exact, and the kernels take every integer to be within its cell. */
    if (!asked->count || !(task->map || wf_type_is_floating(task->operand[WF_X].type) ||
                           wf_type_is_floating(task->operand[WF_Y].type)))
        return whole;
    const int above = headroom(asked->keyed);
    const bool is_wide = whole.highest_top > 128;
    wf_cell_layout cell = whole;
    if (whole.products) {
        cell.product_digits = is_wide ? WIDE_PRODUCT_DIGITS : NARROW_PRODUCT_DIGITS;
        cell.span = ((int)cell.product_digits * WF_DIGIT_BITS - above) / 2;
    } else {
        cell.span = SUM_DIGITS * WF_DIGIT_BITS - above;
    }
    if (whole.sum) cell.sum_digits = digits_for(cell.span + above);
    cell = place_fields(asked, cell);
    return (is_wide || whole.products) && cell.words < whole.words ? cell : whole;
}

/* ---- Tables and parts ------------------------------------------------------------------------ */

/* Besides the spare ones. */
static uint32_t table_cells(const problem *asked, const wf_cell_layout *cell) {
    return (asked->device->max_shared_bytes_per_block / WORD_BYTES / cell->words / WF_WARP - 1) *
           WF_WARP;
}

/* The most outputs that a table has, when a sixteenth or less is kept for the hot cells. */
static uint32_t table_capacity(const problem *asked, const wf_cell_layout *cell) {
    const uint32_t cells = table_cells(asked, cell);
    return cells - TABLE_WARPS * power_below(cells / TABLE_WARPS / 16);
}

/* Cuts so many outputs into slices, and fills the room that a slice leaves with copies. Clearing
 * and emptying those is worth it only for a long input. */
static void plan_table(const problem *asked, uint64_t outputs, wf_keyed_plan *plan) {
    enum { ENOUGH_COPIES = 16, LEAST_CELLS = 1024 };
    const uint32_t cells = table_cells(asked, &plan->cell);
    plan->slices = (uint32_t)wf_divide_up(outputs, table_capacity(asked, &plan->cell));
    wf_table_plan *table = &plan->table;
    table->is_plain = plan->slices == 1 && asked->keyed->task.parts == WF_PART_SUM;
    table->keys = (uint32_t)wf_divide_up(outputs, plan->slices);
    const uint64_t room =
        asked->keyed->task.count < short_input(asked) ? wf_smaller(cells, LEAST_CELLS) : cells;
    const uint32_t copies = power_below(wf_smaller(room / table->keys, WF_WARP));
    table->copy_bits = bit_length(copies >= ENOUGH_COPIES ? copies / 2 : copies / 4);
    const uint32_t used = table->keys << table->copy_bits;
    table->hot_copies = copies >= ENOUGH_COPIES
                            ? 0
                            : power_below(wf_smaller((cells - used) / TABLE_WARPS, WF_WARP));
    table->cells =
        ((uint32_t)wf_divide_up(used + TABLE_WARPS * table->hot_copies, WF_WARP) + 1) * WF_WARP;
}

/* The more parts there are, the shorter are a tile's runs. So with many, one block takes a whole
 * multiprocessor's shared memory; otherwise two blocks cover each other's barriers. */
static void plan_dealers(const problem *asked, wf_keyed_plan *plan) {
    enum { MANY_PARTS = 100, RESERVED_BYTES = 1024 };
    wf_deal_plan *deal = &plan->deal;
    const uint32_t blocks = deal->parts > MANY_PARTS ? 1 : 2;
    const uint32_t fixed = (2 * deal->parts + 1) * WORD_BYTES;
    const uint32_t each = plan->value_bytes + WORD_BYTES;
    const uint32_t room =
        asked->device->max_shared_bytes_per_block / blocks - RESERVED_BYTES - fixed;
    plan->deal_threads = WF_TABLE_THREADS / blocks;
    deal->tile = power_below(room / each);
    plan->deal_bytes = deal->tile * each + fixed;
}

/* Deals the elements, if the outputs go into few enough parts and the scratch holds pieces that are
 * worth emptying every table for. The dealt arrays are never larger than the input. */
static bool plan_parts(const problem *asked, uint64_t offered, wf_keyed_plan *plan) {
    enum { MOST_SLICES = 8, SLACK = 4 * WF_BODY_ALIGNMENT, ALIGNED = WF_KEYED_TILE };
    const wf_keyed *keyed = asked->keyed;
    const uint32_t capacity = table_capacity(asked, &plan->cell);
    const uint32_t bits = (uint32_t)wf_larger(bit_length(capacity) - 1,
                                              bit_length((keyed->outputs - 1) / WF_MOST_PARTS));
    if (bits > WF_MOST_PART_BITS || 1u << bits > MOST_SLICES * capacity) return false;
    const uint32_t parts = (uint32_t)((keyed->outputs - 1) >> bits) + 1;
    const uint64_t fixed = (2 * (uint64_t)parts + 2) * WORD_BYTES + SLACK;
    const uint64_t each = plan->value_bytes + sizeof(uint16_t);
    const uint64_t left = offered > plan->bytes ? offered - plan->bytes : 0;
    const uint64_t room = wf_smaller(left, input_bytes(keyed));
    const uint64_t longest =
        room > fixed ? wf_smaller((room - fixed) / each / ALIGNED * ALIGNED, WF_LONGEST_PIECE) : 0;
    if (!longest || !keyed->task.count) return false;
    const uint64_t pieces = wf_divide_up(keyed->task.count, longest);
    const uint64_t piece = wf_divide_up(keyed->task.count, pieces * ALIGNED) * ALIGNED;
    if (piece < short_input(asked) || piece < keyed->outputs) return false;
    plan->deal = (wf_deal_plan){.parts = parts, .part_bits = bits, .capacity = (uint32_t)piece};
    const uint64_t end = plan->bytes + fixed + piece * each;
    plan->at.starts = reserve(plan, ((uint64_t)parts + 2) * WORD_BYTES);
    plan->at.cursors = reserve(plan, (uint64_t)parts * WORD_BYTES);
    plan->at.values = reserve(plan, piece * plan->value_bytes);
    plan->at.keys = reserve(plan, piece * sizeof(uint16_t));
    plan->bytes = end;
    plan_dealers(asked, plan);
    plan_table(asked, 1u << bits, plan);
    return true;
}

/* ---- The routes through cells ---------------------------------------------------------------- */

static void choose_cell_kernels(const wf_task *task, wf_keyed_plan *plan) {
    const wf_operand *mask = &task->operand[WF_MASK];
    const int64_t *stride = task->dimension[0].stride;
    const wf_type x = task->operand[WF_X].type;
    const bool is_typed = task->rank == 1 && stride[WF_X] == 1 && !task->map &&
                          !task->operand[WF_Y].type &&
                          (!mask->type || (wf_type_size(mask->type) == 1 && stride[WF_MASK] == 1));
    plan->type = is_typed ? x : WF_NO_TYPE;
    wf_type held = task->map ? task->map_type : WF_F64;
    if (is_typed && wf_type_size(x) < sizeof(double))
        held = wf_type_is_floating(x) ? WF_F32 : x == WF_U32 ? WF_U32 : WF_I32;
    plan->value_format = wf_format_of(held);
    plan->value_bytes = wf_type_size(held) * (task->parts & WF_PART_DOT ? 2 : 1);
}

static uint64_t cells_bytes(const wf_cell_layout *cell, uint64_t count) {
    return count * cell->words * WORD_BYTES;
}

static uint64_t marks_bytes(const wf_keyed *keyed) {
    return wf_divide_up(keyed->outputs, WF_WARP) * sizeof(wf_marks);
}

static void plan_cells(const problem *asked, uint64_t offered, wf_keyed_plan *plan) {
    /* Each slice reads the whole input, and dealing costs about as much as three readings. */
    enum { MOST_SLICES = 3, LEAST_FOR_EACH_CELL = 4 };
    const wf_keyed *keyed = asked->keyed;
    const wf_task *task = &keyed->task;
    *plan = (wf_keyed_plan){.finds_positions = task->wants_indices};
    choose_cell_kernels(task, plan);
    const wf_cell_layout whole = whole_cell(
        asked, plan->type,
        task->parts & WF_PART_EXTREMES ? (uint32_t)plan->value_format.bytes / WORD_BYTES : 0);
    const uint64_t positions = plan->finds_positions ? 2 * keyed->outputs * sizeof(uint64_t) : 0;
    const uint64_t small = WF_SMALL_CELLS_BYTES - 2 * WF_BODY_ALIGNMENT;
    const bool is_short = task->count < short_input(asked);
    const bool fits_small = cells_bytes(&whole, keyed->outputs) + positions <= small;
    plan->cell = keyed->outputs <= table_capacity(asked, &whole) || (is_short && fits_small)
                     ? whole
                     : windowed(asked, whole);
    if (plan->cell.span) {
        plan->redo_cell = whole_cell(asked, false, 0);
        plan->at.marks = reserve(plan, marks_bytes(keyed));
    }
    plan->at.redo = plan->at.positions = reserve(plan, positions);
    plan->at.cells = reserve(plan, cells_bytes(&plan->cell, keyed->outputs));
    plan->at.zeroed = plan->bytes;
    if (keyed->outputs <= MOST_SLICES * (uint64_t)table_capacity(asked, &plan->cell) &&
        task->count >= LEAST_FOR_EACH_CELL * keyed->outputs) {
        plan->route = WF_ROUTE_TABLES;
        plan_table(asked, keyed->outputs, plan);
    } else if (plan_parts(asked, offered, plan)) {
        plan->route = WF_ROUTE_PARTS;
    }
    plan->is_small =
        asked->count && fits_small && !plan->cell.span && plan->route != WF_ROUTE_PARTS;
    if (plan->is_small) plan->bytes = 0;
}

/* ---- The route for rows ---------------------------------------------------------------------- */

void wf_shape_rows(uint64_t columns, uint32_t width, wf_rows_plan *rows) {
    const uint64_t lanes = wf_divide_up(columns, width);
    rows->width = width;
    rows->subwarps = lanes >= WF_WARP ? WF_WARP : 1u << bit_length(lanes - 1);
    rows->tiles = (uint32_t)wf_divide_up(lanes, rows->subwarps);
}

/* Lanes read neighbouring columns, so those must be many and near. A table that holds all the
 * outputs needs no sorting, and a short call is quicker with fewer launches. */
static bool suits_rows(const problem *asked, const wf_keyed_plan *through_cells) {
    enum { FEWEST_COLUMNS = 16, ELEMENTS_FOR_EACH_CELL = 4 };
    const wf_keyed *keyed = asked->keyed;
    return asked->count && keyed->task.count && keyed->is_regular &&
           keyed->inner.extent >= FEWEST_COLUMNS && keyed->along.extent <= WF_LONGEST_PIECE &&
           (keyed->along.extent == 1 ||
            wf_magnitude(keyed->inner.stride[WF_X]) <= wf_magnitude(keyed->along.stride[WF_X]) ||
            !keyed->along.stride[WF_X]) &&
           (through_cells->route != WF_ROUTE_TABLES || through_cells->slices > 1) &&
           keyed->task.count / ELEMENTS_FOR_EACH_CELL + keyed->outputs >= short_input(asked) / 4;
}

/* kernels/fast/totals.cuh has the reasons for the first family's conditions. */
static void choose_rows_kernel(const problem *asked, wf_keyed_plan *plan) {
    const wf_task *task = &asked->keyed->task;
    const wf_result_spec *spec = &asked->outputs[0].spec;
    const wf_type x = task->operand[WF_X].type;
    const bool is_plain = wf_type_is_floating(x) && !task->map && !task->operand[WF_Y].type &&
                          !task->operand[WF_MASK].type;
    const bool is_lone_sum = asked->count == 1 && task->parts == WF_PART_SUM &&
                             !spec->formula.is_root && (x == WF_F64 || wf_is_narrow(spec));
    plan->type = is_plain ? x : WF_NO_TYPE;
    plan->rows_family = plan->type && is_lone_sum   ? WF_FAMILY_SUMS
                        : task->parts & WF_PART_DOT ? WF_FAMILY_MOMENTS
                                                    : WF_FAMILY_STATS;
    enum { INTERVAL_WORDS = 3 };
    plan->slot_words = plan->rows_family == WF_FAMILY_STATS                 ? WF_STATS_SLOT_WORDS
                       : plan->rows_family == WF_FAMILY_SUMS && x != WF_F64 ? INTERVAL_WORDS
                                                                            : WF_FAST_SLOT_WORDS;
}

/* Stretches are short enough to keep the device busy, unless their slots would then take more than
 * half the input's size, or more than 32 bits can count. */
static void plan_rows(const problem *asked, wf_keyed_plan *plan) {
    enum { SHORTEST_STRETCH = 32, GOOD_STRETCH = 512, WARPS_FOR_EACH_MULTIPROCESSOR = 48 };
    const wf_keyed *keyed = asked->keyed;
    const uint64_t length = keyed->along.extent;
    *plan = (wf_keyed_plan){.route = WF_ROUTE_ROWS, .redo_cell = whole_cell(asked, false, 0)};
    choose_rows_kernel(asked, plan);
    /* The operands' addresses may yet bring the width down to 1, which needs no more room. */
    wf_rows_plan *rows = &plan->rows;
    const uint32_t width =
        plan->rows_family == WF_FAMILY_SUMS ? WF_ROW_WIDTH(wf_type_size(plan->type)) : 1;
    wf_shape_rows(keyed->inner.extent, width, rows);
    const uint64_t tiles = keyed->outer.extent * rows->tiles;
    const uint64_t stretch_bytes =
        2 * tiles * width * (rows->subwarps * plan->slot_words * sizeof(int64_t) + WORD_BYTES);
    const uint64_t warps = (uint64_t)asked->device->multiprocessors * WARPS_FOR_EACH_MULTIPROCESSOR;
    const uint64_t most = wf_smaller(input_bytes(keyed) / 2, UINT32_MAX) / stretch_bytes;
    uint64_t stretch = GOOD_STRETCH;
    while (stretch > SHORTEST_STRETCH && length / stretch * tiles < warps) stretch /= 2;
    while (stretch < length && wf_divide_up(length, stretch) > most) stretch *= 2;
    rows->stretch = (uint32_t)stretch;
    rows->stretches = stretch < length ? (uint32_t)wf_divide_up(length, stretch) : 0;
    const uint64_t tickets = 2 * tiles * width * rows->stretches;
    plan->at.marks = reserve(plan, marks_bytes(keyed));
    plan->at.redo = plan->at.counts = reserve(plan, keyed->groups * WORD_BYTES);
    plan->at.tickets = reserve(plan, tickets * WORD_BYTES);
    plan->at.zeroed = plan->bytes;
    plan->at.ends = reserve(plan, keyed->groups * WORD_BYTES);
    plan->at.order = reserve(plan, length * WORD_BYTES);
    plan->at.slots = reserve(plan, tickets * rows->subwarps * plan->slot_words * sizeof(int64_t));
    /* With a cell for every 64 outputs or fewer, the redo never takes more than 64 rounds. */
    const uint64_t redo_cells = wf_divide_up(keyed->outputs, 64);
    plan->bytes = wf_larger(plan->bytes, plan->at.redo + cells_bytes(&plan->redo_cell, redo_cells));
}

void wf_plan_keyed(const wf_device_info *device, const wf_keyed *keyed, const wf_output *outputs,
                   uint32_t count, uint64_t offered, wf_keyed_plan *plan) {
    const problem asked = {device, keyed, outputs, count};
    plan_cells(&asked, offered, plan);
    if (!suits_rows(&asked, plan)) return;
    wf_keyed_plan rows;
    plan_rows(&asked, &rows);
    if (rows.bytes <= offered || rows.bytes < plan->bytes) *plan = rows;
}
