/* Shares out the fast path by key. The outputs are cut into blocks, each with a table of bins.
 *
 * Narrow rows are read as they lie, so a block has whole slabs. Wide rows are sorted by key, and
 * then a block has so few keys that its bins stay in the cache.
 *
 * Threads claim blocks. A *heavy* block, which would hold up its thread, is put off and then
 * shared: each thread reads some of its rows into a table of its own, and the tables are merged. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/kernels/exceptions.h"
#include "cpu/keyed/keyed.h"
#include "os/memory.h"

enum {
    /* Narrower rows would leave vectors empty, and take longer to sort than to add. */
    WIDE_ROW = 8,
    /* The bins of a block that can be as small as we like. */
    BLOCK_BINS = WF_BATCH,
    /* About the elements that a thread claims at once. */
    CLAIMED_ELEMENTS = 1 << 15,
    /* A table of this size has pages of its own, which cost nothing until they are touched. */
    MAPPED_BYTES = 4 << 20
};

typedef struct schedule {
    const wf_keyed_pass *pass;
    wf_key_order order;
    wf_keyed_block first; /* no other is larger */
    uint64_t key_parts, column_parts, blocks;
    uint32_t fields;    /* a bit for each word that a bin has */
    size_t table_words; /* of the first block */
    uint32_t threads, most_tables;
    _Atomic uint64_t next_block;
    atomic_bool has_heavy, has_failed, has_bad_key;
} schedule;

/* ---- Tables ---------------------------------------------------------------------------------- */

static uint32_t fields_for(uint32_t keeps, bool is_sorted) {
    if (!is_sorted && (keeps & WF_FAST_ANY_PRODUCT)) keeps |= WF_FAST_SUM;
    uint32_t fields = 1u << WF_BIN_COUNT;
    for (int i = 0; i < 2; i++) {
        if (wf_keeps_sum(keeps, i))
            fields |= (1u << WF_BIN_HIGH | 1u << WF_BIN_LOW | 1u << WF_BIN_ERROR) << i;
        if (keeps & WF_FAST_LEAST << i)
            fields |= (1u << WF_BIN_RANK | (keeps & WF_FAST_POSITIONS ? 1u << WF_BIN_POSITION : 0))
                      << i;
    }
    return fields;
}

/* Rounded up so that a bin takes no more cache lines than it must. */
static size_t bin_words(uint32_t fields) {
    const size_t words = (size_t)__builtin_popcount(fields);
    return words <= 2 ? words : wf_divide_up(words, 4) * 4;
}

static uint64_t count_bins(const wf_keyed_block *block) {
    return block->slabs * block->keys * block->columns;
}

/* With the spare ones, in whole cache lines. */
static size_t padded_bins(const wf_keyed_block *block) {
    return wf_divide_up(count_bins(block), 8) * 8 + WF_SPARE_BINS;
}

static bool is_mapped(const schedule *job) {
    return job->table_words * sizeof(uint64_t) >= MAPPED_BYTES;
}

static uint64_t *allocate_table(const schedule *job) {
    const size_t bytes = job->table_words * sizeof(uint64_t);
    if (!is_mapped(job)) return aligned_alloc(64, bytes);
    uint64_t *words = wf_pages_allocate(bytes);
    if (words) wf_pages_prefer_huge(words, bytes);
    return words;
}

static void free_table(const schedule *job, uint64_t *words) {
    if (!is_mapped(job))
        free(words);
    else if (words)
        wf_pages_free(words, job->table_words * sizeof *words);
}

static void start_table(const schedule *job, const wf_keyed_block *block, uint64_t *words,
                        bool is_new, wf_keyed_table *table) {
    const size_t padded = padded_bins(block), each = bin_words(job->fields);
    if (!is_new || !is_mapped(job)) memset(words, 0, padded * each * sizeof *words);
    *table = (wf_keyed_table){{.step = block->order ? 1 : each, .count = count_bins(block)},
                              .lowest = block->checks_keys ? UINT64_MAX : 0,
                              .end = block->checks_keys ? 0 : UINT64_MAX,
                              .exceptions = wf_exceptions_work() ? 0 : WF_ALL_EXCEPTIONS};
    for (int field = 0; field < WF_BIN_FIELDS; field++) {
        if (!(job->fields >> field & 1)) continue;
        table->bins.field[field] = words;
        words += block->order ? padded : 1;
    }
}

/* Merges some bins of the tables, from `first` on, and gives them to the judge. */
static bool judge_bins(const schedule *job, const wf_keyed_block *block,
                       const wf_keyed_table *tables, uint32_t table_count, uint64_t first,
                       wf_fast_scratch *scratch) {
    const wf_keyed_pass *pass = job->pass;
    const wf_keyed_layout *layout = pass->layout;
    const wf_cpu_kernels *kernels = wf_cpu_kernels_for(layout->tier, WF_F64);
    const size_t count = wf_smaller(count_bins(block) - first, WF_BATCH);
    wf_slots *slots = &scratch->slots;
    uint32_t exceptions = 0;
    size_t slot = 0;
    wf_take_exceptions(slots);
    for (const wf_keyed_table *table = tables; table < tables + table_count; table++) {
        const bool is_last_chance = !slot && table + 1 == tables + table_count;
        if (!is_last_chance && (table->end <= first || table->lowest >= first + count)) continue;
        /* Underflows lose a few multiples of 2^-1075 from a product, and nothing from a sum. */
        const double lost[2] = {pass->is_scaled ? WF_SMALLEST_SCALED * WF_SCALE : 0,
                                table->has_rounded                 ? NAN
                                : table->exceptions & WF_UNDERFLOW ? 0x1p-1000
                                                                   : 0};
        kernels->collect(pass->plan.keeps, &table->bins, first, count, lost, slots, slot);
        if (slot) kernels->merge(pass->plan.keeps, slots, slots, slot, count, 0);
        exceptions |= table->exceptions;
        slot = WF_BATCH;
    }
    slots->has_overflowed = (exceptions | wf_take_exceptions(slots)) & WF_OVERFLOW;
    const uint64_t start =
        (block->slab * layout->groups + block->key) * layout->width + block->column;
    return pass->judge(pass, start + first, count, scratch);
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

static wf_keyed_block block_at(const schedule *job, uint64_t number) {
    const wf_keyed_layout *layout = job->pass->layout;
    wf_keyed_block block = job->first;
    block.column = number % job->column_parts * block.columns;
    block.key = number / job->column_parts % job->key_parts * block.keys;
    block.slab = number / job->column_parts / job->key_parts * block.slabs;
    block.columns = wf_smaller(block.columns, layout->width - block.column);
    block.keys = wf_smaller(block.keys, layout->groups - block.key);
    block.slabs = wf_smaller(block.slabs, layout->slabs - block.slab);
    const uint64_t *start = job->order.start;
    block.items =
        block.slabs * (start ? start[block.key + block.keys] - start[block.key] : layout->length);
    return block;
}

static uint64_t work_of(const wf_keyed_block *block) {
    return block->items * block->columns + count_bins(block);
}

static bool is_heavy(const schedule *job, const wf_keyed_block *block) {
    const uint64_t elements = block->items * block->columns;
    return job->threads > 1 && elements >= CLAIMED_ELEMENTS &&
           elements > job->pass->layout->task.count / job->threads / 2;
}

/* Returns false if a key is out of range, or the call was interrupted. */
static bool read_items(schedule *job, const wf_keyed_block *block, uint64_t first, uint64_t end,
                       wf_keyed_table *table, wf_fast_scratch *scratch) {
    const uint64_t most = 8 * (uint64_t)CLAIMED_ELEMENTS / block->columns;
    for (; first < end; first += most) {
        wf_read_block(job->pass, block, first, wf_smaller(first + most, end), table, scratch);
        if (table->has_bad_key) job->has_bad_key = true;
        if (job->has_bad_key || (first + most < end && wf_interrupted())) return false;
    }
    return true;
}

/* Claims blocks *first to *end - 1, unless none is left. */
static bool claim_blocks(schedule *job, uint64_t *first, uint64_t *end) {
    *first = job->next_block;
    do {
        *end = *first;
        for (uint64_t work = 0; *end < job->blocks && work < CLAIMED_ELEMENTS; ++*end) {
            const wf_keyed_block block = block_at(job, *end);
            work += work_of(&block);
        }
    } while (!atomic_compare_exchange_weak(&job->next_block, first, *end));
    return *first < *end && !job->has_failed && !wf_interrupted();
}

static bool reduce_alone(schedule *job, const wf_keyed_block *block, uint64_t **words,
                         wf_fast_scratch *scratch) {
    const bool is_new = !*words;
    if (is_new) *words = allocate_table(job);
    if (!*words) return false;
    wf_keyed_table table;
    start_table(job, block, *words, is_new, &table);
    if (!read_items(job, block, 0, block->items, &table, scratch)) return false;
    for (uint64_t first = 0; first < table.bins.count; first += WF_BATCH)
        if ((first && wf_interrupted()) || !judge_bins(job, block, &table, 1, first, scratch))
            return false;
    return true;
}

static void reduce_light_blocks(void *context, uint32_t worker) {
    schedule *job = context;
    wf_fast_scratch *scratch = wf_fast_scratch_take(worker);
    uint64_t *words = NULL;
    if (!scratch && !worker) job->has_failed = true;
    for (uint64_t number, end; scratch && claim_blocks(job, &number, &end);)
        for (; number < end && !job->has_failed; number++) {
            const wf_keyed_block block = block_at(job, number);
            if (is_heavy(job, &block))
                job->has_heavy = true;
            else if (!reduce_alone(job, &block, &words, scratch))
                job->has_failed = true;
        }
    free_table(job, words);
    wf_fast_scratch_release(scratch);
}

/* ---- Heavy blocks ---------------------------------------------------------------------------- */

typedef struct sharing {
    schedule *job;
    wf_keyed_block block;
    wf_keyed_table *tables;
    uint64_t claimed_items;
    _Atomic uint32_t table_count;
    _Atomic uint64_t next; /* item, and then bin */
} sharing;

/* Items are claimed in order, as the bins need. A thread that gets no memory claims none. */
static void read_share(void *context, uint32_t worker) {
    sharing *share = context;
    schedule *job = share->job;
    const uint64_t items = share->block.items, claimed = share->claimed_items;
    wf_fast_scratch *scratch = share->next < items ? wf_fast_scratch_take(worker) : NULL;
    uint64_t *words = scratch ? allocate_table(job) : NULL;
    if (words) {
        wf_keyed_table table;
        start_table(job, &share->block, words, true, &table);
        for (uint64_t first; (first = atomic_fetch_add(&share->next, claimed)) < items;)
            if (wf_interrupted() ||
                !read_items(job, &share->block, first, wf_smaller(first + claimed, items), &table,
                            scratch))
                break;
        share->tables[share->table_count++] = table;
    }
    wf_fast_scratch_release(scratch);
}

static void judge_share(void *context, uint32_t worker) {
    sharing *share = context;
    schedule *job = share->job;
    const uint64_t bins = count_bins(&share->block);
    /* Whole pages of the results go to one thread, where there are enough. */
    const uint64_t claimed =
        WF_BATCH * wf_larger(wf_smaller(bins / WF_BATCH / job->threads / 4, 64), 1);
    wf_fast_scratch *scratch = wf_fast_scratch_take(worker);
    if (!scratch && !worker) job->has_failed = true;
    for (uint64_t first;
         scratch && !wf_interrupted() && (first = atomic_fetch_add(&share->next, claimed)) < bins;)
        for (uint64_t bin = first; bin < wf_smaller(first + claimed, bins); bin += WF_BATCH)
            if (!judge_bins(job, &share->block, share->tables, share->table_count, bin, scratch))
                job->has_failed = true;
    wf_fast_scratch_release(scratch);
}

static void free_share(void *context, uint32_t worker) {
    (void)worker;
    sharing *share = context;
    for (uint64_t i; (i = share->next++) < share->table_count;)
        free_table(share->job, share->tables[i].bins.field[WF_BIN_COUNT]);
}

static void reduce_together(schedule *job, const wf_keyed_block *block) {
    const uint64_t bins = count_bins(block), elements = block->items * block->columns;
    /* A table repays clearing and merging only if it gets as many elements as it has bins. */
    const uint32_t readers = (uint32_t)wf_larger(
        wf_smaller(wf_useful_threads(elements, 8, job->most_tables), elements / bins), 1);
    sharing share = {job, *block, .tables = malloc(readers * sizeof *share.tables)};
    /* With sorted keys, a long share touches few of a table's pages. */
    share.claimed_items = wf_divide_up(
        is_mapped(job) ? wf_divide_up(elements, readers)
                       : wf_smaller(elements / readers / 2, 4 * (uint64_t)CLAIMED_ELEMENTS),
        block->columns);
    if (share.tables) wf_pool_run(readers, read_share, &share);
    if (!share.table_count || job->has_bad_key || wf_interrupted()) job->has_failed = true;
    share.next = 0;
    if (!job->has_failed)
        wf_pool_run(wf_useful_threads(bins, 16 * (uint64_t)share.table_count, job->threads),
                    judge_share, &share);
    share.next = 0;
    wf_pool_run(is_mapped(job) ? readers : 1, free_share, &share);
    free(share.tables);
}

/* ---- The pass -------------------------------------------------------------------------------- */

/* How many tables of that size fit the budget. Bins larger than a sum's may take twice as much. */
static uint64_t fitting_tables(const wf_keyed_layout *layout, uint32_t fields, uint64_t bins) {
    const size_t words = bin_words(fields);
    return layout->budget * (words > 4 ? 2 : 1) / (bins * words * sizeof(uint64_t));
}

/* Narrow rows are sorted too if so few tables fit that most threads would be idle. */
static bool should_sort(const wf_keyed_pass *pass, uint32_t threads) {
    const wf_keyed_layout *layout = pass->layout;
    if (layout->width == 1 || layout->width >= WIDE_ROW) return layout->width > 1;
    const uint32_t fields = fields_for(pass->plan.keeps, false);
    return 3 * fitting_tables(layout, fields, layout->groups * layout->width) < threads;
}

/* Returns whether rows are to be sorted. */
static bool plan_blocks(schedule *job, uint32_t threads) {
    const wf_keyed_layout *layout = job->pass->layout;
    const uint32_t keeps = job->pass->plan.keeps;
    const uint64_t width = layout->width, slab_bins = layout->groups * width;
    job->threads = wf_useful_threads(layout->task.count + layout->slabs * slab_bins, 8, threads);
    const bool is_sorted = should_sort(job->pass, job->threads);
    job->fields = fields_for(keeps, is_sorted);
    wf_keyed_block *block = &job->first;
    block->columns = wf_smaller(width, BLOCK_BINS);
    block->keys =
        is_sorted ? wf_smaller(BLOCK_BINS / block->columns, layout->groups) : layout->groups;
    block->slabs = wf_smaller(BLOCK_BINS / slab_bins, CLAIMED_ELEMENTS / (layout->length * width));
    block->slabs = wf_smaller(wf_larger(block->slabs, 1), layout->slabs);
    block->order = is_sorted ? &job->order : NULL;
    block->checks_keys = !is_sorted && layout->slabs == 1;
    job->column_parts = wf_divide_up(width, block->columns);
    job->key_parts = wf_divide_up(layout->groups, block->keys);
    job->blocks = job->column_parts * job->key_parts * wf_divide_up(layout->slabs, block->slabs);
    job->table_words = padded_bins(block) * bin_words(job->fields);
    const uint64_t fitting = fitting_tables(layout, job->fields, padded_bins(block));
    job->most_tables = (uint32_t)wf_larger(wf_smaller(job->threads, fitting), 1);
    return is_sorted;
}

wf_status wf_run_keyed_pass(const wf_keyed_pass *pass, uint32_t threads) {
    const wf_keyed_layout *layout = pass->layout;
    schedule job = {.pass = pass};
    const bool is_sorted = plan_blocks(&job, threads);
    const wf_status status =
        pass->has_checked_keys || job.first.checks_keys
            ? WF_OK
            : wf_check_keys(&layout->keys, layout->length, layout->groups, layout->tier, threads);
    if (status) return status;
    if (is_sorted && !wf_sort_by_key(layout, NULL, 0, layout->length, job.threads, &job.order))
        return wf_keyed_failure();
    wf_pool_run((uint32_t)wf_smaller(job.most_tables, job.blocks), reduce_light_blocks, &job);
    for (uint64_t i = 0; job.has_heavy && i < job.blocks && !job.has_failed; i++) {
        const wf_keyed_block block = block_at(&job, i);
        if (is_heavy(&job, &block)) reduce_together(&job, &block);
    }
    wf_key_order_free(&job.order);
    if (job.has_bad_key) {
        const wf_status named =
            wf_check_keys(&layout->keys, layout->length, layout->groups, layout->tier, threads);
        return named ? named : wf_fail(WF_ERROR_ARGUMENT, "the keys changed during the call");
    }
    return job.has_failed ? wf_keyed_failure() : wf_interrupt_status();
}
