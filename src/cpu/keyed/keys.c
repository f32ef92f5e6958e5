/* Keys: reading and checking them, sets of them, and sorting positions by them. */
#include <stdlib.h>

#include "cpu/keyed/keyed.h"
#include "os/memory.h"

/* Long loops look for an interrupt after this many keys. */
enum { KEYS_BETWEEN_POLLS = 256 * WF_KEYS_AT_ONCE };

static bool goes_on(uint64_t done, uint64_t count) {
    return done < count && (!done || done % KEYS_BETWEEN_POLLS || !wf_interrupted());
}

/* ---- Reading and checking -------------------------------------------------------------------- */

const uint64_t *wf_read_keys(const wf_keys *keys, wf_tier tier, uint64_t first, size_t count,
                             uint64_t *buffer) {
    const wf_cpu_kernels *kernels = wf_cpu_kernels_for(tier, keys->type);
    const int64_t bytes = wf_types[keys->type].bytes;
    const void *from = (const char *)keys->data + (int64_t)first * keys->stride * bytes;
    if (bytes == 8) {
        if (keys->stride == 1) return from;
        kernels->gather(from, keys->stride, count, 0, buffer);
        return buffer;
    }
    uint32_t gathered[WF_KEYS_AT_ONCE];
    if (keys->stride != 1) kernels->gather(from, keys->stride, count, 0, gathered);
    kernels->widen(keys->stride == 1 ? from : gathered, count, WF_I64, buffer);
    for (size_t i = 0; i < count && keys->is_bool; i++) buffer[i] = buffer[i] != 0;
    return buffer;
}

typedef struct checking {
    wf_chunks chunks;
    const wf_keys *keys;
    uint64_t groups;
    wf_tier tier;
    _Atomic uint64_t first_bad;
} checking;

static void check_chunks(void *context, uint32_t worker) {
    checking *job = context;
    wf_bounds_kernel *bounds = wf_cpu_kernels_for(job->tier, WF_U64)->bounds;
    uint64_t buffer[WF_KEYS_AT_ONCE];
    for (wf_chunk chunk = {.worker = worker}; wf_chunks_claim(&job->chunks, &chunk);) {
        const uint64_t end = chunk.first + chunk.count;
        for (uint64_t at = chunk.first; at < end && at < job->first_bad; at += WF_KEYS_AT_ONCE) {
            const size_t count = wf_smaller(end - at, WF_KEYS_AT_ONCE);
            const uint64_t *keys = wf_read_keys(job->keys, job->tier, at, count, buffer);
            if (bounds(keys, count).bits[WF_GREATEST] < job->groups) continue;
            uint64_t bad = at, known = job->first_bad;
            while (keys[bad - at] < job->groups) bad++;
            while (bad < known && !atomic_compare_exchange_weak(&job->first_bad, &known, bad))
                continue;
        }
    }
}

wf_status wf_check_keys(const wf_keys *keys, uint64_t length, uint64_t groups, wf_tier tier,
                        uint32_t threads) {
    checking job = {.keys = keys, .groups = groups, .tier = tier, .first_bad = UINT64_MAX};
    wf_chunks_plan(&job.chunks, length, sizeof(uint32_t), 1, threads);
    wf_pool_run(job.chunks.threads, check_chunks, &job);
    const wf_status status = wf_interrupt_status();
    if (status || job.first_bad == UINT64_MAX) return status;
    return wf_fail_for_key(wf_key_at(keys, job.first_bad),
                           wf_types[keys->type].kind == WF_TYPE_SIGNED, job.first_bad, groups);
}

/* ---- Sets ------------------------------------------------------------------------------------ */

bool wf_key_set_start(wf_key_set *set, uint64_t groups) {
    const uint64_t words = wf_divide_up(groups, 64);
    *set = (wf_key_set){calloc(words, sizeof *set->word), words, 0};
    return set->word;
}

void wf_key_set_finish(wf_key_set *set) {
    for (uint64_t i = 0; i < set->words; i++) {
        if (!set->word[i].members) continue;
        set->word[i].below = set->count;
        set->count += (uint64_t)__builtin_popcountll(set->word[i].members);
    }
}

void *wf_renumber_keys(wf_keyed_layout *layout) {
    const uint64_t length = layout->length;
    wf_key_set set;
    if (!wf_key_set_start(&set, layout->groups)) return NULL;
    uint64_t *ranks = malloc(2 * length * sizeof *ranks), *group_of = ranks ? ranks + length : NULL;
    for (uint64_t at = 0; ranks && goes_on(at, length); at += WF_KEYS_AT_ONCE) {
        const size_t count = wf_smaller(length - at, WF_KEYS_AT_ONCE);
        const uint64_t *keys = wf_read_keys(&layout->keys, layout->tier, at, count, ranks + at);
        for (size_t i = 0; i < count; i++) {
            ranks[at + i] = keys[i];
            wf_key_set_insert(&set, keys[i]);
        }
    }
    wf_key_set_finish(&set);
    for (uint64_t i = 0; ranks && !(i % KEYS_BETWEEN_POLLS == 0 && wf_interrupted()) && i < length;
         i++) {
        const uint64_t key = ranks[i];
        ranks[i] = wf_key_rank(&set, key);
        group_of[ranks[i]] = key;
    }
    free(set.word);
    if (!ranks || wf_interrupted()) {
        free(ranks);
        return NULL;
    }
    layout->budget -= 2 * length * sizeof *ranks;
    layout->keys = (wf_keys){ranks, WF_U64, false, 1};
    layout->groups = set.count;
    layout->group_of = group_of;
    layout->is_in_order = false;
    return ranks;
}

/* ---- Sorting --------------------------------------------------------------------------------- */

/* A counting sort. Each *slice* of the positions counts its keys, and then deals out its positions.
 */
typedef struct sorting {
    const wf_keyed_layout *layout;
    const wf_key_set *set;
    wf_key_order *order;
    uint64_t first, count, ranks, slices;
    uint64_t *next; /* for each slice and rank: a count, and then the next entry */
    _Atomic uint64_t next_slice;
} sorting;

/* Keeps the ranks of the keys that are in the set, and where those keys were. */
static size_t keep_members(const wf_key_set *set, const uint64_t *keys, size_t count,
                           uint64_t *ranks, uint16_t *places) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        places[kept] = (uint16_t)i;
        kept += set->word[keys[i] / 64].members >> keys[i] % 64 & 1;
    }
    for (size_t i = 0; i < kept; i++) ranks[i] = wf_key_rank(set, keys[places[i]]);
    return kept;
}

static void sort_slice(const sorting *job, uint64_t slice) {
    const uint64_t each = wf_divide_up(job->count, job->slices);
    const uint64_t skipped = wf_smaller(slice * each, job->count);
    const uint64_t length = wf_smaller(each, job->count - skipped);
    const wf_key_order order = *job->order;
    const bool is_filtered = job->set && job->set->count < job->layout->groups;
    uint64_t *next = job->next + slice * job->ranks, buffer[WF_KEYS_AT_ONCE];
    uint16_t places[WF_KEYS_AT_ONCE];
    for (uint64_t done = 0; goes_on(done, length); done += WF_KEYS_AT_ONCE) {
        const uint64_t at = job->first + skipped + done;
        size_t count = wf_smaller(length - done, WF_KEYS_AT_ONCE);
        const uint64_t *ranks =
            wf_read_keys(&job->layout->keys, job->layout->tier, at, count, buffer);
        if (is_filtered) {
            count = keep_members(job->set, ranks, count, buffer, places);
            ranks = buffer;
        }
        for (size_t i = 0; i < count && !order.positions; i++) next[ranks[i]]++;
        for (size_t i = 0; i < count && order.positions; i++) {
            const uint64_t entry = next[ranks[i]]++, position = at + (is_filtered ? places[i] : i);
            if (order.is_wide)
                ((uint64_t *)order.positions)[entry] = position;
            else
                ((uint32_t *)order.positions)[entry] = (uint32_t)position;
        }
    }
}

static void sort_slices(void *context, uint32_t worker) {
    (void)worker;
    sorting *job = context;
    for (uint64_t slice; (slice = job->next_slice++) < job->slices;) sort_slice(job, slice);
}

/* Turns the counts into first entries. */
static void find_starts(const sorting *job) {
    uint64_t entries = 0;
    for (uint64_t rank = 0; rank < job->ranks; rank++) {
        job->order->start[rank] = entries;
        for (uint64_t slice = 0; slice < job->slices; slice++) {
            uint64_t *next = &job->next[slice * job->ranks + rank];
            const uint64_t count = *next;
            *next = entries;
            entries += count;
        }
    }
    job->order->start[job->ranks] = job->order->entries = entries;
}

bool wf_sort_by_key(const wf_keyed_layout *layout, const wf_key_set *set, uint64_t first,
                    uint64_t count, uint32_t threads, wf_key_order *order) {
    sorting job = {layout, set, order, first, count, .ranks = set ? set->count : layout->groups};
    *order = (wf_key_order){.is_wide = layout->length > UINT32_MAX};
    const uint64_t bytes = order->is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
    /* One thread adds up the counts, so there are no more of them than positions. */
    const uint64_t spare =
        layout->budget - wf_smaller(count * bytes + 8 * job.ranks, layout->budget);
    const uint64_t counts = wf_smaller(count / 2, spare / sizeof *job.next);
    job.slices = wf_larger(wf_smaller(wf_useful_threads(count, 8, threads), counts / job.ranks), 1);
    job.next = calloc(job.slices * job.ranks, sizeof *job.next);
    order->start = malloc((job.ranks + 1) * sizeof *order->start);
    if (job.next && order->start) {
        wf_pool_run((uint32_t)job.slices, sort_slices, &job);
        find_starts(&job);
        if (!wf_interrupted()) order->positions = malloc(order->entries * bytes + 1);
    }
    if (order->positions) {
        wf_pages_prefer_huge(order->positions, order->entries * bytes);
        job.next_slice = 0;
        wf_pool_run((uint32_t)job.slices, sort_slices, &job);
    }
    free(job.next);
    if (order->positions && !wf_interrupted()) return true;
    wf_key_order_free(order);
    return false;
}

void wf_key_order_free(wf_key_order *order) {
    free(order->start);
    free(order->positions);
    *order = (wf_key_order){0};
}
