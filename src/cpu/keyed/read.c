/* Reads the items of a block into a table of bins: makes their elements into doubles, finds each
 * one's bin, and calls the kernels. */
#include <math.h>
#include <string.h>

#include "cpu/kernels/exceptions.h"
#include "cpu/keyed/keyed.h"

/* The buffers, after those of the gathered operands. */
enum { BINS = WF_OPERANDS, POSITIONS, DOUBLES, WEIGHTS, KEYS };

typedef struct reader {
    const wf_keyed_pass *pass;
    const wf_keyed_layout *layout;
    const wf_keyed_block *block;
    wf_keyed_table *table;
    wf_fast_scratch *scratch;
    wf_scatter_kernel *scatter; /* or that for rows */
    wf_staging staging;
    wf_halves *halves; /* where values go instead of the bins, or NULL */
} reader;

/* ---- Values ---------------------------------------------------------------------------------- */

/* Doubles hold every type but the 64-bit integers, which stay as they are for their extremes. */
void wf_plan_keyed_pass(wf_keyed_pass *pass, uint32_t keeps) {
    const wf_task *task = &pass->layout->task;
    const wf_type own = wf_value_type(task, WF_X);
    const bool stays = wf_types[own].bytes == 8 && !(keeps & WF_FAST_PRODUCTS);
    const wf_task staged = {.operand = {{.type = stays ? own : WF_F64}},
                            .origin = task->origin,
                            .rank = 1,
                            .dimension = {{.index_stride = pass->layout->index_stride}}};
    wf_fast_plan_for(&staged, keeps & WF_FAST_ANY_EXTREME, &pass->plan);
    pass->plan.keeps = keeps;
    pass->plan.is_masked = true; /* as with a mask, the lowest key has no position */
}

/* Adds 64-bit integers that doubles may not hold, as their top 53 bits and then the rest. Their
 * products are lost. */
static void add_long_integers(const reader *self, wf_binned values) {
    enum { REST = (1 << 11) - 1 };
    const size_t count = values.rows * values.width;
    wf_fast_plan plan = self->pass->plan;
    wf_widen_kernel *widen = wf_cpu_kernels_for(self->layout->tier, plan.type)->widen;
    uint64_t *parts = wf_keyed_buffer(self->scratch, WEIGHTS);
    uint64_t *doubles = wf_keyed_buffer(self->scratch, DOUBLES);
    for (size_t i = 0; i < count; i++) parts[i] = values.bits[i] & ~(uint64_t)REST;
    widen(parts, count, WF_F64, doubles);
    self->scatter(&plan, &values, &self->table->bins);
    self->table->has_rounded = true;
    plan.keeps &= WF_FAST_SUM;
    if (!plan.keeps) return;
    for (size_t i = 0; i < count; i++) parts[i] = values.bits[i] & REST;
    widen(parts, count, WF_F64, doubles);
    for (size_t i = 0; i < values.rows; i++) parts[i] = 0;
    values.weight = parts;
    self->scatter(&plan, &values, &self->table->bins);
}

static void scale(const double *from, size_t count, double *restrict to) {
    for (size_t i = 0; i < count; i++) to[i] = fabs(from[i]) < WF_SMALLEST_SCALED ? 0 : from[i];
    for (size_t i = 0; i < count; i++) to[i] *= WF_SCALE;
}

/* Stages the values from `position` on in the staging's task, and adds them. */
static void add_values(const reader *self, uint64_t position, wf_binned values) {
    const wf_fast_plan *plan = &self->pass->plan;
    const size_t count = values.rows * values.width;
    const void *data[WF_OPERANDS] = {0};
    double *doubles = (double *)wf_keyed_buffer(self->scratch, DOUBLES);
    if (!wf_stage(&self->staging, position, count, &self->scratch->staging, data))
        self->table->has_rounded = true;
    const wf_task *task = &self->layout->task;
    if (task->map && task->map_type != WF_F64) {
        wf_cpu_kernels_for(self->layout->tier, task->map_type)
            ->widen(data[WF_X], count, WF_F64, doubles);
        data[WF_X] = doubles;
    }
    values.bits = data[WF_X];
    values.x = data[WF_X];
    values.mask = data[WF_MASK];
    values.skip_nan = wf_may_skip_nans(task);
    if (self->halves) {
        values.y = values.x;
        wf_cpu_kernels_for(self->layout->tier, WF_F64)
            ->scatter_halves(&values, self->halves, self->table->bins.count);
        return;
    }
    bool is_long = false;
    if (self->pass->is_scaled) {
        scale(values.x, count, doubles);
        values.x = doubles;
    } else if (plan->type != WF_F64 && (plan->keeps & WF_FAST_ANY_MOMENT)) {
        wf_cpu_kernels_for(self->layout->tier, plan->type)
            ->widen(values.bits, count, WF_F64, doubles);
        is_long = wf_take_exceptions(doubles) || !wf_exceptions_work();
        values.x = doubles;
    }
    values.y = plan->keeps & WF_FAST_PRODUCTS ? data[WF_Y] : values.x;
    if (is_long)
        add_long_integers(self, values);
    else
        self->scatter(plan, &values, &self->table->bins);
    self->table->exceptions |= wf_take_exceptions(self->table);
}

/* ---- Elements in the order of the layout ----------------------------------------------------- */

/* Notes the bins that some keys will change. Returns false if one is out of range. */
static bool check_keys(const reader *self, const uint64_t *keys, size_t count) {
    wf_keyed_table *table = self->table;
    const uint64_t width = self->layout->width;
    if (!self->block->checks_keys) return true;
    const wf_bounds bounds = wf_cpu_kernels_for(self->layout->tier, WF_U64)->bounds(keys, count);
    table->has_bad_key |= bounds.bits[WF_GREATEST] >= self->layout->groups;
    if (table->has_bad_key) return false;
    table->lowest = wf_smaller(table->lowest, bounds.bits[WF_LEAST] * width);
    table->end = wf_larger(table->end, (bounds.bits[WF_GREATEST] + 1) * width);
    return true;
}

static inline __attribute__((always_inline)) void spread_rows(const uint64_t *rows, size_t count,
                                                              uint64_t width, uint64_t start,
                                                              uint64_t *restrict to) {
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column < width; column++)
            to[row * width + column] = start + rows[row] * width + column;
}

/* The bins of whole rows. A short loop over the columns is quick only if its length is constant. */
static void find_bins(const uint64_t *keys, size_t rows, uint64_t width, uint64_t start,
                      uint64_t *bins) {
    switch (width) {
    case 1: spread_rows(keys, rows, 1, start, bins); break;
    case 2: spread_rows(keys, rows, 2, start, bins); break;
    case 3: spread_rows(keys, rows, 3, start, bins); break;
    case 4: spread_rows(keys, rows, 4, start, bins); break;
    default: spread_rows(keys, rows, width, start, bins); break;
    }
}

static void look_ahead(const reader *self, uint64_t row, size_t rows, wf_binned *values) {
    const wf_keyed_layout *layout = self->layout;
    const wf_operand x = layout->task.operand[WF_X];
    const size_t bytes = wf_types[x.type].bytes, key_bytes = wf_types[layout->keys.type].bytes;
    values->ahead[0] = values->ahead[1] = (const char *)self->scratch;
    if (row + 2 * rows > layout->slabs * layout->length) return;
    if (layout->task.rank == 1 && layout->task.dimension[0].stride[WF_X] == 1) {
        values->ahead[0] = (const char *)x.data + (row + rows) * layout->width * bytes;
        values->ahead_bytes[0] = bytes;
    }
    if (layout->keys.stride == 1) {
        values->ahead[1] =
            (const char *)layout->keys.data + (row + rows) % layout->length * key_bytes;
        values->ahead_bytes[1] = key_bytes / layout->width;
    }
}

/* Adds rows from the block's row `first` on, which fit the kernel. */
static void read_in_order(const reader *self, uint64_t first, size_t rows) {
    const wf_keyed_layout *layout = self->layout;
    const uint64_t length = layout->length, width = layout->width;
    uint64_t *bins = wf_keyed_buffer(self->scratch, BINS);
    uint64_t *positions = wf_keyed_buffer(self->scratch, POSITIONS);
    wf_binned values = {rows * width, 1, .bin = bins, .position = positions};
    const uint64_t *keys = NULL;
    uint64_t slab = first / length, position = first % length;
    for (size_t done = 0, count = 0; done < rows; done += count, slab++, position = 0) {
        /* After a whole slab, its keys are still there. */
        const bool has_keys = count == length;
        count = wf_smaller(rows - done, length - position);
        if (!has_keys)
            keys = wf_read_keys(&layout->keys, layout->tier, position, count,
                                wf_keyed_buffer(self->scratch, KEYS));
        if (!check_keys(self, keys, count)) return;
        if (width == 1 && self->block->slabs == 1)
            values.bin = keys;
        else
            find_bins(keys, count, width, slab * layout->groups * width, bins + done * width);
        if (!(self->pass->plan.keeps & WF_FAST_POSITIONS)) continue;
        uint64_t *to = positions + done * width;
        for (size_t i = 0; i < count && width == 1; i++) to[i] = position + i;
        for (size_t i = 0; i < count && width > 1; i++)
            for (size_t column = 0; column < width; column++) *to++ = position + i;
    }
    const uint64_t row = self->block->slab * length + first;
    look_ahead(self, row, rows, &values);
    add_values(self, row * width, values);
}

/* Adds the block's rows `first` to `end` - 1. With halves, it stops at any that is inexact. Returns
 * whether it has added them all. */
static bool read_rows(const reader *self, uint64_t first, uint64_t end) {
    const size_t most = WF_SCATTERED_ELEMENTS / self->layout->width;
    for (; first < end; first += most) {
        read_in_order(self, first, wf_smaller(end - first, most));
        if (self->table->has_bad_key || (self->halves && wf_take_exceptions(self->halves)))
            return false;
    }
    return true;
}

/* Adds those rows by way of plain sums, which take a third of the instructions, if they are exact.
 */
static bool read_in_halves(reader *self, uint64_t first, uint64_t end) {
    const wf_bins *bins = &self->table->bins;
    /* The slots are idle until the block has been read. */
    wf_halves *halves = (wf_halves *)self->scratch->slots.partial;
    _Static_assert((WF_MOST_SLOTS + WF_SPARE_BINS) * sizeof *halves <= sizeof(wf_partials),
                   "they fit");
    self->halves = memset(halves, 0, (bins->count + WF_SPARE_BINS) * sizeof *halves);
    const bool is_exact = read_rows(self, first, end);
    self->halves = NULL;
    if (!is_exact) return false;
    uint64_t *numbers = wf_keyed_buffer(self->scratch, BINS);
    double *terms = (double *)wf_keyed_buffer(self->scratch, DOUBLES);
    const uint64_t weight = 0;
    wf_binned values = {0, 1, terms, terms, .bin = numbers, .weight = &weight};
    for (size_t bin = 0; bin < bins->count; bin++) {
        bins->field[WF_BIN_COUNT][bin * bins->step] += halves[bin].count;
        for (int half = 0; half < 2 && halves[bin].count; half++) {
            numbers[values.rows] = bin;
            terms[values.rows++] = halves[bin].sum[half];
        }
        if (values.rows < WF_SCATTERED_ELEMENTS && bin + 1 < bins->count) continue;
        self->scatter(&self->pass->plan, &values, bins);
        values.rows = 0;
    }
    self->table->exceptions |= wf_take_exceptions(self->table);
    return true;
}

/* Halves take so many rows at a time that each bin gets a few dozen. Each time that they fail, they
 * are left alone for longer. */
static void read_unsorted(reader *self, uint64_t first, uint64_t end) {
    enum { ELEMENTS_PER_BIN = 32, FEWEST_ELEMENTS = 8192, LONGEST_PAUSE = 256 };
    const wf_fast_plan *plan = &self->pass->plan;
    wf_keyed_table *table = self->table;
    const uint64_t width = self->layout->width, repaying = ELEMENTS_PER_BIN * table->bins.count;
    const uint64_t rows = wf_larger(repaying, FEWEST_ELEMENTS) / width;
    if (plan->keeps == WF_FAST_SUM && plan->type == WF_F64 && !self->pass->is_scaled &&
        table->bins.count <= WF_MOST_SLOTS && wf_exceptions_work()) {
        for (; first < end && 2 * (end - first) * width >= repaying; first += rows) {
            const uint64_t stop = wf_smaller(first + rows, end);
            if (table->pause_left) {
                table->pause_left--;
            } else if (read_in_halves(self, first, stop)) {
                table->pause /= 2;
                continue;
            } else {
                table->pause_left = table->pause;
                table->pause = (uint32_t)wf_smaller(2 * table->pause + 1, LONGEST_PAUSE);
            }
            if (!read_rows(self, first, stop)) return;
        }
    }
    read_rows(self, first, end);
}

/* ---- Sorted rows ----------------------------------------------------------------------------- */

/* The key that has an entry, which is not below `key`. */
static uint64_t key_of_entry(const wf_key_order *order, uint64_t key, uint64_t entry) {
    while (order->start[key + 1] <= entry) key++;
    return key;
}

static uint64_t first_bin(const reader *self, uint64_t slab, uint64_t key) {
    const wf_keyed_block *block = self->block;
    return ((slab - block->slab) * block->keys + key - block->key) * block->columns;
}

/* Adds rows that fit the kernel. The first has that key. */
static void read_sorted(reader *self, const wf_sorted_rows *rows, uint64_t key) {
    uint64_t *bins = wf_keyed_buffer(self->scratch, BINS);
    uint64_t *positions = wf_keyed_buffer(self->scratch, POSITIONS);
    for (size_t i = 0; i < rows->rows; i++) {
        key = key_of_entry(rows->order, key, rows->entry + i);
        bins[i] = first_bin(self, rows->slab, key);
        positions[i] = wf_position_at(rows->order, rows->entry + i);
    }
    wf_gather_rows(self->layout, rows, self->scratch, &self->staging.joined);
    add_values(self, 0, (wf_binned){rows->rows, rows->columns, .bin = bins, .position = positions});
}

static bool suits_plain_sums(const wf_keyed_pass *pass) {
    const wf_task *task = &pass->layout->task;
    const wf_type type = task->operand[WF_X].type;
    return pass->plan.keeps == WF_FAST_SUM && wf_type_is_floating(type) && type != WF_F64 &&
           !task->map && !wf_may_leave_out(task) && pass->layout->is_regular &&
           pass->layout->across.stride[WF_X] == 1 && wf_exceptions_work();
}

/* Sums each key's rows in place, in plain doubles, and adds those sums to the bins if they are all
 * exact. It takes some of the rows, sets their count, and says whether it has added them. */
static bool read_plainly(const reader *self, wf_sorted_rows *rows, uint64_t key) {
    /* In more rows, some addition would too often round. */
    enum { MOST_ROWS = 128, MOST_AHEAD = 32, BYTES_AHEAD = 4096 };
    const wf_keyed_layout *layout = self->layout;
    const wf_key_order *order = rows->order;
    const wf_type type = layout->task.operand[WF_X].type;
    const size_t bytes = wf_types[type].bytes, most_sums = WF_ROW_ELEMENTS / rows->columns;
    const size_t ahead =
        wf_smaller(wf_larger(BYTES_AHEAD / (rows->columns * bytes), 4), MOST_AHEAD);
    const size_t most = wf_smaller(rows->rows, MOST_ROWS);
    const char *address[MOST_ROWS + MOST_AHEAD], *start = wf_column_address(layout, WF_X, rows);
    for (size_t i = 0; i < most + ahead; i++)
        address[i] = start + (int64_t)wf_position_at(
                                 order, wf_smaller(rows->entry + i, order->entries - 1)) *
                                 layout->along.stride[WF_X] * (int64_t)bytes;
    uint64_t *bins = wf_keyed_buffer(self->scratch, BINS);
    uint64_t *weights = wf_keyed_buffer(self->scratch, WEIGHTS);
    double *sums = (double *)wf_keyed_buffer(self->scratch, DOUBLES);
    wf_binned values = {0, rows->columns, sums, sums, .bin = bins, .weight = weights};
    wf_sum_listed_rows_kernel *sum = wf_cpu_kernels_for(layout->tier, type)->sum_listed_rows;
    wf_take_exceptions(sums);
    for (rows->rows = 0; rows->rows < most && values.rows < most_sums; values.rows++) {
        const uint64_t entry = rows->entry + rows->rows;
        key = key_of_entry(order, key, entry);
        const size_t count = wf_smaller(order->start[key + 1] - entry, most - rows->rows);
        sum(address + rows->rows, count, ahead, rows->columns, sums + values.rows * rows->columns);
        bins[values.rows] = first_bin(self, rows->slab, key);
        weights[values.rows] = count;
        rows->rows += count;
    }
    if (wf_take_exceptions(sums)) return false;
    /* Sums of narrow floats can neither overflow nor underflow. */
    self->scatter(&self->pass->plan, &values, &self->table->bins);
    return true;
}

/* Adds the rows of one slab, from an entry up to `end`. */
static void read_entries(reader *self, uint64_t slab, uint64_t entry, uint64_t end) {
    const wf_keyed_block *block = self->block;
    const bool tries_plainly = suits_plain_sums(self->pass);
    wf_sorted_rows rows = {block->order, slab, entry, block->column, 0, block->columns};
    uint64_t careful_end = tries_plainly ? entry : end;
    for (uint64_t key = block->key; rows.entry < end; rows.entry += rows.rows) {
        key = key_of_entry(block->order, key, rows.entry);
        if (rows.entry == careful_end) {
            rows.rows = end - rows.entry;
            const bool is_added = read_plainly(self, &rows, key);
            careful_end += rows.rows;
            if (is_added) continue;
        }
        rows.rows = wf_smaller(careful_end - rows.entry, WF_ROW_ELEMENTS / rows.columns);
        read_sorted(self, &rows, key);
    }
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

void wf_read_block(const wf_keyed_pass *pass, const wf_keyed_block *block, uint64_t first,
                   uint64_t end, wf_keyed_table *table, wf_fast_scratch *scratch) {
    const wf_keyed_layout *layout = pass->layout;
    const wf_cpu_kernels *kernels = wf_cpu_kernels_for(layout->tier, WF_F64);
    reader self = {pass,
                   layout,
                   block,
                   table,
                   scratch,
                   block->order ? kernels->scatter_rows : kernels->scatter,
                   .staging = {layout->task,
                               layout->tier,
                               pass->plan.type,
                               false,
                               {true, pass->plan.keeps & WF_FAST_PRODUCTS}}};
    if (!block->order) {
        read_unsorted(&self, first, end);
        return;
    }
    const uint64_t each = block->items / block->slabs, start = block->order->start[block->key];
    for (uint64_t slab = first / each; slab * each < end; slab++)
        read_entries(&self, block->slab + slab, start + wf_larger(first, slab * each) - slab * each,
                     start + wf_smaller(end - slab * each, each));
}
