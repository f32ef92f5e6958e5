#include "api/keyed_problems.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/types.h"

enum { X, Y, MASK, OPERANDS };

/* A problem's arrays, in row-major order and in host memory. */
typedef struct arrays {
    const keyed_problem *asked;
    uint64_t count, outputs;
    uint64_t *keys;
    wf_type type[OPERANDS];
    char *operand[OPERANDS];
    char *old; /* the results that a call adds to, in the type of x; else NULL */
} arrays;

static void *allocate(uint64_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    assert_non_null(memory);
    return memory;
}

keyed_problem problem_for(wf_device *device, shape_kind shape, wf_random *random) {
    static const wf_type key_types[] = {WF_I32, WF_I64, WF_U32, WF_U64,
                                        WF_U16, WF_I16, WF_U8,  WF_I8};
    wf_device_info info = {.size = sizeof info};
    assert_ok(wf_device_get_info(device, &info));
    /* A GPU's planner deals and sorts only inputs of half this length or more. */
    const uint64_t count = ((uint64_t)(info.multiprocessors ? info.multiprocessors : 4) << 14) +
                           wf_random_below(random, 999);
    const uint64_t table =
        info.max_shared_bytes_per_block ? info.max_shared_bytes_per_block / 64 : 999;
    keyed_problem asked = {.outer = 1, .inner = 1, .floating = WF_F64};
    asked.seed = wf_random_below(random, 1000000);
    asked.keys = (key_kind)wf_random_below(random, KEY_KINDS);
    const uint64_t groups[SHAPE_KINDS] = {
        1 + asked.seed % 20, table / 2,  2 * table, count / 5, 9000, table, 30,
        count / 300,         table / 100};
    asked.groups = groups[shape];
    if (shape == NARROW_ROWS) asked.inner = 2 + asked.seed % 14;
    if (shape == SLABS) asked.inner = 1 + asked.seed % 3;
    if (shape >= SLABS) asked.outer = shape == SLABS ? 400 : 1 + asked.seed % 2;
    if (shape == WIDE_ROWS) asked.inner = (uint64_t[]){16, 37, 128, 300}[asked.seed / 2 % 4];
    if (shape == WIDE_ROWS_IN_LONG_GROUPS) asked.inner = (uint64_t[]){260, 311}[asked.seed / 2 % 2];
    asked.length = (shape == SPARSE ? 3001 : count) / asked.outer / asked.inner;
    const uint64_t choices = asked.groups <= 128 ? 8 : asked.groups <= 1 << 15 ? 6 : 4;
    asked.key_type = key_types[wf_random_below(random, asked.seed % 3 ? 2 : choices)];
    if (asked.groups == 2) asked.key_type = WF_BOOL;
    return asked;
}

/* ---- The data -------------------------------------------------------------------------------- */

static uint64_t make_key(const keyed_problem *asked, uint64_t position, wf_random *random) {
    /* The one key that is out of order starts a GPU's tile. */
    if (asked->keys == NEARLY_SORTED_KEYS && position == asked->length / 512 * 256) return 0;
    if (asked->keys >= SORTED_KEYS) return position * asked->groups / asked->length;
    if (asked->keys == UNIFORM_KEYS) return wf_random_below(random, asked->groups);
    const uint64_t rank = (uint64_t)(pow(wf_random_unit(random), 12) * (double)asked->groups);
    return (rank + asked->groups / 3) % asked->groups;
}

static double make_value(int kind, wf_type type, uint64_t key, wf_random *random) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0, -NAN};
    const int top = (1 << (wf_types[type].exponent_bits - 1)) - 2;
    const int precision = (int)wf_types[type].precision;
    const double ordinary = 2 * wf_random_unit(random) - 0.9;
    const uint64_t dice = wf_random_bits(random);
    switch (kind) {
    case SPECIALS: return dice % 64 ? ordinary : specials[dice / 64 % COUNT_OF(specials)];
    case OUTLIERS: return dice % 4096 ? ordinary : ldexp(ordinary, dice >> 63 ? top : -top);
    case OWN_SCALES: return ldexp(ordinary, (int)(key * 37 % (uint64_t)(2 * top)) - top);
    case NEAR_TIES:
        return ldexp(dice >> 63 ? 1 : -1, dice % 8 < 3 ? 0 : dice % 8 < 7 ? -precision : -top);
    case NEARLY_CONSTANT: return 0.1 + (dice % 512 ? 0 : ldexp(0.1, 2 - precision));
    default: return ordinary;
    }
}

static char *make_operand(const arrays *all, wf_type type, wf_random *random) {
    const keyed_problem *asked = all->asked;
    const size_t size = wf_type_size(type);
    char *data = allocate(all->count, size);
    const bool is_sample = asked->data < WF_SAMPLE_KINDS;
    wf_sample_fill(data, all->count, wf_type_stored(type),
                   is_sample ? (wf_sample_kind)asked->data : WF_SAMPLE_ANY, wf_random_bits(random));
    for (uint64_t i = 0; i < all->count && asked->data == NEARLY_ALL_ZEROS; i++)
        if (i % 100003 != 300) memset(data + i * size, 0, size);
    if (is_sample || asked->data == NEARLY_ALL_ZEROS || !wf_type_is_floating(type)) return data;
    for (uint64_t i = 0; i < all->count; i++) {
        const uint64_t position = i / asked->inner % asked->length;
        if (asked->data != CANCELLING || position % 3 == 0) {
            wf_sample_store(data, i, type,
                            make_value(asked->data, type, all->keys[position], random));
        } else if (position % 3 == 2) {
            memcpy(data + i * size, data + (i - asked->inner) * size, size);
            data[i * size + size - 1] ^= (char)0x80;
        }
    }
    return data;
}

static arrays make_arrays(const keyed_problem *asked) {
    wf_random random = {asked->seed};
    arrays all = {.asked = asked,
                  .count = asked->outer * asked->length * asked->inner,
                  .outputs = asked->outer * asked->groups * asked->inner,
                  .keys = allocate(asked->length, sizeof(uint64_t)),
                  .type = {asked->type, asked->y_type, asked->has_mask ? WF_U8 : 0}};
    for (uint64_t p = 0; p < asked->length; p++)
        all.keys[p] =
            asked->data == CANCELLING && p % 3 == 2 ? all.keys[p - 1] : make_key(asked, p, &random);
    for (int o = X; o <= Y; o++)
        if (all.type[o]) all.operand[o] = make_operand(&all, all.type[o], &random);
    if (asked->has_mask) {
        all.operand[MASK] = allocate(all.count, 1);
        for (uint64_t i = 0; i < all.count; i++)
            all.operand[MASK][i] = (char)wf_random_below(&random, 4);
    }
    if (asked->options.flags & WF_ADD_TO_RESULTS) {
        all.old = allocate(all.outputs, wf_type_size(asked->type));
        wf_sample_fill(all.old, all.outputs, asked->type,
                       asked->data == CANCELLING ? WF_SAMPLE_ANY : WF_SAMPLE_NORMAL, asked->seed);
    }
    return all;
}

/* ---- The true results ------------------------------------------------------------------------ */

static uint32_t list_statistics(const arrays *all, bool has_indices, wf_statistic *statistics) {
    static const int64_t if_empty = 77;
    const keyed_problem *asked = all->asked;
    const bool is_integer = !asked->options.map && !wf_type_is_floating(asked->type) &&
                            !wf_type_is_floating(asked->y_type);
    uint32_t count = 0;
    for (wf_op op = 1; wf_op_name(op); op++) {
        wf_op_info info = {.size = sizeof info};
        assert_ok(wf_op_describe(op, &info));
        if (!(asked->operations & WF_KEEP(op)) || (info.result == WF_RESULT_INDEX && !has_indices))
            continue;
        wf_type type = asked->floating;
        if (is_integer && info.result == WF_RESULT_SUM) type = WF_I256;
        if (is_integer && info.result == WF_RESULT_ELEMENT) type = wf_type_stored(asked->type);
        if (info.result == WF_RESULT_COUNT || info.result == WF_RESULT_INDEX) type = WF_I64;
        if (all->old) type = asked->type;
        statistics[count++] = (wf_statistic){op, type, NULL, &if_empty};
    }
    return count;
}

static uint64_t output_of(const arrays *all, uint64_t element) {
    const keyed_problem *asked = all->asked;
    const uint64_t row = element / asked->inner;
    return (row / asked->length * asked->groups + all->keys[row % asked->length]) * asked->inner +
           element % asked->inner;
}

/* Gives each statistic newly allocated results. An old result is its segment's last element. */
static void find_truth(const arrays *all, wf_statistic *statistics, uint32_t count) {
    const uint64_t extra = all->old != NULL, total = all->count + extra * all->outputs;
    uint64_t *offsets = allocate(all->outputs + 1, sizeof *offsets);
    uint64_t *sources = allocate(total, sizeof *sources);
    for (uint64_t i = 0; i < all->count; i++) offsets[output_of(all, i)]++;
    for (uint64_t g = 0, end = 0; g <= all->outputs; g++) {
        end += g < all->outputs ? offsets[g] + extra : 0;
        offsets[g] = end;
        if (extra && g < all->outputs) sources[--offsets[g]] = all->count + g;
    }
    for (uint64_t i = all->count; i--;) sources[--offsets[output_of(all, i)]] = i;
    wf_array sorted[OPERANDS];
    char *gathered[OPERANDS];
    for (int o = 0; o < OPERANDS; o++) {
        const size_t size = wf_type_size(all->type[o]);
        char *to = gathered[o] = size ? allocate(total, size) : NULL;
        for (uint64_t i = 0; i < total && size; i++)
            memcpy(to + i * size,
                   sources[i] < all->count ? all->operand[o] + sources[i] * size
                   : o == X                ? all->old + (sources[i] - all->count) * size
                                           : "\1",
                   size);
        sorted[o] = wf_vector(to, total, all->type[o]);
    }
    wf_statistic sought[WF_MAX_STATISTICS];
    static const int64_t no_index = -1;
    for (uint32_t s = 0; s < count; s++) {
        statistics[s].results = allocate(all->outputs, wf_type_size(statistics[s].result_type));
        if (statistics[s].op == WF_ARGMIN || statistics[s].op == WF_ARGMAX)
            statistics[s].if_empty = &no_index;
        sought[s] = statistics[s];
    }
    wf_options options = all->asked->options;
    options.size = sizeof options;
    options.flags &= WF_SKIP_NAN;
    options.mask = all->type[MASK] ? &sorted[MASK] : NULL;
    const wf_array ends = wf_vector(offsets, all->outputs + 1, WF_U64);
    assert_ok(wf_reduce_segments_many(sought, count, &sorted[X], all->type[Y] ? &sorted[Y] : NULL,
                                      &ends, &options));
    for (uint32_t s = 0; s < count; s++) {
        int64_t *index = statistics[s].results;
        for (uint64_t g = 0; g < all->outputs && statistics[s].if_empty == &no_index; g++)
            if (index[g] >= 0)
                index[g] = (int64_t)(sources[offsets[g] + (uint64_t)index[g]] / all->asked->inner %
                                     all->asked->length);
    }
    for (int o = 0; o < OPERANDS; o++) free(gathered[o]);
    free(offsets);
    free(sources);
}

/* ---- The call -------------------------------------------------------------------------------- */

/* Position p of the device's array is position order[p] of the host's. */
static wf_array upload_operand(wf_device *device, const arrays *all, int o, const uint64_t *order) {
    const keyed_problem *asked = all->asked;
    const size_t size = wf_type_size(all->type[o]);
    const uint64_t step = 1 + asked->is_strided, inner = asked->inner;
    if (!size) return (wf_array){0};
    char *host = allocate(all->count * step, size);
    for (uint64_t row = 0; row < asked->outer * asked->length; row++) {
        const uint64_t from = row - row % asked->length + order[row % asked->length];
        for (uint64_t c = 0; c < inner; c++)
            memcpy(host + (row * inner + c) * step * size,
                   all->operand[o] + (from * inner + c) * size, size);
    }
    const wf_array array = {
        upload(device, host, all->count * step * size),
        all->type[o],
        3,
        {asked->outer, asked->length, inner},
        {(int64_t)(asked->length * inner * step), (int64_t)(inner * step), (int64_t)step}};
    free(host);
    return array;
}

static wf_array upload_keys(wf_device *device, const arrays *all, const uint64_t *order) {
    const keyed_problem *asked = all->asked;
    const size_t size = wf_type_size(asked->key_type);
    const uint64_t step = 1 + asked->is_strided;
    char *host = allocate(asked->length * step, size);
    memset(host, 0xff, asked->length * step * size);
    for (uint64_t p = 0; p < asked->length; p++)
        wf_sample_store_bits(host, p * step, wf_type_stored(asked->key_type),
                             all->keys[order[p]] * (asked->key_type == WF_BOOL ? 1 + p % 255 : 1));
    const wf_array keys = {upload(device, host, asked->length * step * size),
                           asked->key_type,
                           1,
                           {asked->length},
                           {(int64_t)step}};
    free(host);
    return keys;
}

static void reduce_on(wf_device *device, const keyed_problem *asked, const wf_array *operand,
                      const wf_array *keys, const wf_statistic *statistics, uint32_t count,
                      scratch_offer offer) {
    wf_options options = asked->options;
    options.size = sizeof options;
    options.device = device;
    options.mask = asked->has_mask ? &operand[MASK] : NULL;
    const wf_array *y = asked->y_type ? &operand[Y] : NULL;
    wf_device_info info = {.size = sizeof info};
    assert_ok(wf_device_get_info(device, &info));
    if (offer == OWN_SCRATCH || info.kind == WF_DEVICE_CPU) {
        assert_ok(wf_reduce_by_key_many(statistics, count, operand, y, WF_AXIS(1), keys,
                                        asked->groups, &options));
        return;
    }
    uint64_t least, best;
    wf_workspace *workspace;
    assert_ok(wf_scratch_by_key(statistics, count, operand, y, WF_AXIS(1), keys, asked->groups,
                                &options, &least, &best));
    options.scratch_bytes = offer == LEAST_SCRATCH  ? least
                            : offer == BEST_SCRATCH ? best
                                                    : least + (best - least) * 2 / 3;
    assert_ok(wf_alloc(device, options.scratch_bytes, &options.scratch));
    if (options.scratch)
        assert_ok(wf_fill_async(device, options.scratch, 0x5a, options.scratch_bytes, NULL));
    assert_ok(wf_workspace_create(device, &workspace));
    assert_ok(wf_reduce_by_key_many_async(statistics, count, operand, y, WF_AXIS(1), keys,
                                          asked->groups, workspace, &options));
    assert_ok(wf_workspace_check(workspace, NULL));
    wf_workspace_destroy(workspace);
    assert_ok(wf_free(device, options.scratch));
}

static void assert_same_results(wf_device *device, const arrays *all, const wf_statistic *got,
                                const wf_statistic *wanted) {
    const keyed_problem *asked = all->asked;
    const size_t size = wf_type_size(got->result_type);
    char *host = allocate(all->outputs, size);
    download(device, host, got->results, all->outputs * size);
    for (uint64_t g = 0; g < all->outputs; g++) {
        const char *truth_at = (const char *)wanted->results + g * size;
        if (memcmp(host + g * size, truth_at, size) == 0) continue;
        bits_match(host + g * size, truth_at, got->result_type);
        fail_msg(
            "%s, output %d of %d x %d x %d from %d keys: %s, data %d, keys %d, flags %u, seed %d",
            wf_op_name(got->op), (int)g, (int)asked->outer, (int)asked->groups, (int)asked->inner,
            (int)asked->length, wf_type_name(asked->type), asked->data, (int)asked->keys,
            asked->options.flags, (int)asked->seed);
    }
    free(host);
}

void assert_keyed(wf_device *device, const keyed_problem *asked, scratch_offer offer,
                  bool shuffles) {
    arrays all = make_arrays(asked);
    wf_statistic wanted[WF_MAX_STATISTICS], got[WF_MAX_STATISTICS];
    const uint32_t count = list_statistics(&all, !shuffles, wanted);
    find_truth(&all, wanted, count);

    wf_random random = {~asked->seed};
    uint64_t *order = allocate(asked->length, sizeof *order);
    for (uint64_t p = 0; p < asked->length; p++) {
        const uint64_t other = shuffles ? wf_random_below(&random, p + 1) : p;
        order[p] = order[other];
        order[other] = p;
    }
    wf_array operand[OPERANDS];
    for (int o = 0; o < OPERANDS; o++) operand[o] = upload_operand(device, &all, o, order);
    const wf_array keys = upload_keys(device, &all, order);
    for (uint32_t s = 0; s < count; s++) {
        const uint64_t bytes = all.outputs * wf_type_size(wanted[s].result_type);
        char *poison = allocate(bytes, 1);
        memset(poison, 0x33, bytes);
        got[s] = wanted[s];
        got[s].results = upload(device, all.old ? all.old : poison, bytes);
        free(poison);
    }
    reduce_on(device, asked, operand, &keys, got, count, offer);
    for (uint32_t s = 0; s < count; s++) {
        assert_same_results(device, &all, &got[s], &wanted[s]);
        free_upload(device, got[s].results);
        free(wanted[s].results);
    }
    for (int o = 0; o < OPERANDS; o++) {
        if (all.type[o]) free_upload(device, (void *)operand[o].data);
        free(all.operand[o]);
    }
    free_upload(device, (void *)keys.data);
    free(order);
    free(all.keys);
    free(all.old);
}
