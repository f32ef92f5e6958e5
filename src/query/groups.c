/* The hash tables of keys.
 *
 * Each worker has a small table of its own, which takes the first keys that it meets, and so nearly
 * always the common ones. Rows with other keys go to tables that all the workers share, one for
 * each range of hashes. So few keys need no lock, and many keys are each stored once, however many
 * threads there are. The workers' tables join the shared ones at the end. */
#include "query/groups.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "os/threads.h"

enum {
    SHARDS = 64, /* at most; a power of two */
    SHARDS_A_WORKER = 4,
    MOST_OWN_GROUPS = 1 << 14,
    OWN_STATE_BYTES = 4 << 20, /* limits them too, where there are many columns */
    FIRST_SLOTS = 16,
    SPARSE_SLOTS = 1 << 14, /* a smaller table is at most an eighth full: probes seldom branch */
    KEY_WORDS = 3,
    SHORT_KEY_BYTES = 8 * KEY_WORDS,
    BATCHES_PASSED = 15 /* by a worker whose own table serves few rows, before it tries again */
};

/* ---- Keys ------------------------------------------------------------------------------------ */

/* A short key is its bytes and then zeros, which no other key with as many parts can equal. A long
 * one is where its bytes are, their size, and a word that no UTF-8 has. */
typedef union key {
    uint64_t word[KEY_WORDS];
    struct {
        union {
            const char *bytes; /* outside a table */
            size_t offset;     /* in a table's long_keys */
        };
        size_t size;
    };
} key;

#define LONG_KEY UINT64_MAX

_Static_assert((int)SHORT_KEY_BYTES <= (int)WF_TEXT_SLACK, "a short key is loaded whole");

static inline bool is_long(const key *each) {
    return each->word[KEY_WORDS - 1] == LONG_KEY;
}

static inline uint64_t word_at(const char *bytes, size_t index) {
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

static inline key key_of(wf_text text) {
    static const uint64_t masks[2 * KEY_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (text.size > SHORT_KEY_BYTES) {
        key made = {.word[KEY_WORDS - 1] = LONG_KEY};
        made.bytes = text.bytes;
        made.size = text.size;
        return made;
    }
    const char *mask = (const char *)masks + SHORT_KEY_BYTES - text.size;
    return (key){{word_at(text.bytes, 0) & word_at(mask, 0),
                  word_at(text.bytes, 1) & word_at(mask, 1),
                  word_at(text.bytes, 2) & word_at(mask, 2)}};
}

static inline uint64_t mix(uint64_t a, uint64_t b) {
    const wf_u128 product = (wf_u128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The constants are arbitrary odd ones. The seed differs between runs, so that no file is always
 * slow. */
static inline uint64_t hash_words(const uint64_t *word, uint64_t seed) {
    return mix(mix(word[0] ^ seed, word[1] ^ seed ^ UINT64_C(0xa0761d6478bd642f)) ^ word[2],
               UINT64_C(0x9e3779b97f4a7c15));
}

/* The last block of a long key overlaps the one before it. */
static inline uint64_t hash_of(const key *each, uint64_t seed) {
    if (!is_long(each)) return hash_words(each->word, seed);
    uint64_t hash = each->size;
    for (size_t at = 0; at < each->size; at += SHORT_KEY_BYTES) {
        key block;
        memcpy(&block, each->bytes + wf_smaller(at, each->size - SHORT_KEY_BYTES), sizeof block);
        hash = hash_words(block.word, seed ^ hash);
    }
    return hash;
}

/* ---- One table ------------------------------------------------------------------------------- */

/* A slot is free, and 0, or has the low half of a key's hash and its group's number plus 1. */
typedef struct slot {
    uint32_t hash, group;
} slot;

/* With linear probing, at most half full. Starts as {0}. */
typedef struct table {
    slot *slots;
    key *keys; /* by group */
    uint32_t slot_count, count;
    wf_buffer long_keys;
    wf_group_states *states; /* by column */
    uint32_t column_count;
} table;

#define NO_GROUP UINT32_MAX

static key key_at(const table *in, uint32_t group) {
    key found = in->keys[group];
    if (is_long(&found)) found.bytes = in->long_keys.bytes + found.offset;
    return found;
}

static inline bool is_key_of(const table *in, uint32_t group, const key *sought) {
    const key *own = &in->keys[group];
    if (own->word[1] != sought->word[1] || own->word[2] != sought->word[2]) return false;
    return is_long(own) ? memcmp(in->long_keys.bytes + own->offset, sought->bytes, own->size) == 0
                        : own->word[0] == sought->word[0];
}

/* The key's slot, or else the free one where it would go. */
static inline slot *find_slot(const table *in, const key *sought, uint32_t hash) {
    for (uint32_t at = hash;; at++) {
        slot *each = &in->slots[at & (in->slot_count - 1)];
        if (!each->group || (each->hash == hash && is_key_of(in, each->group - 1, sought)))
            return each;
    }
}

static bool grow(table *in) {
    const uint32_t count = in->slot_count ? 2 * in->slot_count : FIRST_SLOTS;
    key *keys = count
                    ? wf_enlarge_array(in->keys, in->count * sizeof *keys, count / 2 * sizeof *keys)
                    : NULL;
    if (!keys) return false;
    in->keys = keys;
    slot *slots = wf_enlarge_array(NULL, 0, count * sizeof *slots);
    if (!slots) return false;
    memset(slots, 0, count * sizeof *slots);
    for (const slot *old = in->slots; old && old < in->slots + in->slot_count; old++) {
        if (!old->group) continue;
        uint32_t at = old->hash;
        while (slots[at & (count - 1)].group) at++;
        slots[at & (count - 1)] = *old;
    }
    free(in->slots);
    in->slots = slots;
    in->slot_count = count;
    return true;
}

/* Adds a key that isn't there. NO_GROUP if out of memory. */
static uint32_t insert(table *in, key added, uint32_t hash) {
    if (in->count == in->slot_count / (in->slot_count < SPARSE_SLOTS ? 8 : 2) && !grow(in))
        return NO_GROUP;
    slot *free_slot = find_slot(in, &added, hash);
    if (is_long(&added)) {
        wf_buffer_add(&in->long_keys, added.bytes, added.size);
        if (in->long_keys.failed) return NO_GROUP;
        added.offset = in->long_keys.size - added.size;
    }
    in->keys[in->count] = added;
    *free_slot = (slot){hash, ++in->count};
    return in->count - 1;
}

static inline uint32_t find(const table *in, const key *sought, uint32_t hash) {
    return in->count ? find_slot(in, sought, hash)->group - 1 : NO_GROUP;
}

static uint32_t find_or_insert(table *in, const key *sought, uint32_t hash) {
    const uint32_t group = find(in, sought, hash);
    return group != NO_GROUP ? group : insert(in, *sought, hash);
}

/* NULL if out of memory. */
static wf_group_states *states_of(table *in, uint32_t column) {
    if (column >= in->column_count) {
        const uint32_t count = column + 1 + column / 2;
        wf_group_states *states = realloc(in->states, count * sizeof *states);
        if (!states) return NULL;
        memset(states + in->column_count, 0, (count - in->column_count) * sizeof *states);
        in->states = states;
        in->column_count = count;
    }
    return &in->states[column];
}

static void free_table(table *each) {
    for (uint32_t i = 0; i < each->column_count; i++) wf_free_group_states(&each->states[i]);
    free(each->states);
    free(each->slots);
    free(each->keys);
    wf_buffer_free(&each->long_keys);
}

/* ---- Adding rows ----------------------------------------------------------------------------- */

typedef struct worker {
    table own;
    uint32_t batches_to_pass;
    key keys[WF_MAX_BATCH_ROWS]; /* these two are by row */
    uint64_t hashes[WF_MAX_BATCH_ROWS];
    uint16_t others[WF_MAX_BATCH_ROWS], by_shard[WF_MAX_BATCH_ROWS]; /* rows that it doesn't take */
    wf_row_groups found;
} worker;

typedef struct shard {
    wf_mutex lock;
    atomic_bool is_busy; /* only a hint that the lock is taken */
    table table;
    char padding[64]; /* keeps the next lock out of this one's cache lines */
} shard;

struct wf_groups {
    wf_state_layout layout;
    uint64_t most, seed;
    uint32_t worker_count, shard_count;
    worker **workers; /* each is made when it is first needed */
    shard shards[SHARDS];
    atomic_uint_fast64_t shared_count;
    uint32_t first[SHARDS]; /* at the end: the number of each shard's first group */
};

static uint32_t shard_of(const wf_groups *groups, uint64_t hash) {
    return (uint32_t)((hash >> 32) * groups->shard_count >> 32);
}

wf_groups *wf_groups_create(const wf_state_layout *layout, uint32_t workers, uint64_t most) {
    wf_groups *groups = calloc(1, sizeof *groups);
    if (groups) groups->workers = calloc(workers, sizeof(worker *));
    if (!groups || !groups->workers) {
        free(groups);
        return NULL;
    }
    groups->layout = *layout;
    groups->most = most;
    groups->seed = mix((uintptr_t)groups, UINT64_C(0xe7037ed1a0b428db));
    groups->worker_count = workers;
    groups->shard_count = (uint32_t)wf_smaller(SHARDS, (uint64_t)SHARDS_A_WORKER * workers);
    for (int i = 0; i < SHARDS; i++) wf_mutex_init(&groups->shards[i].lock);
    return groups;
}

void wf_groups_destroy(wf_groups *groups) {
    if (!groups) return;
    for (uint32_t i = 0; i < groups->worker_count; i++) {
        if (groups->workers[i]) free_table(&groups->workers[i]->own);
        free(groups->workers[i]);
    }
    for (int i = 0; i < SHARDS; i++) free_table(&groups->shards[i].table);
    free(groups->workers);
    free(groups);
}

static bool check_count(const wf_groups *groups, uint64_t count, wf_error *error) {
    return count <= groups->most ||
           wf_refuse(error,
                     "--by makes more than %" PRIu64 " groups, which is the limit; choose fewer or "
                     "coarser keys, or raise it with --groups",
                     groups->most);
}

static bool add_values(const wf_groups *groups, table *in, wf_row_groups *found,
                       const wf_keyed_rows *rows) {
    found->group_count = in->count;
    for (uint32_t i = 0; i < rows->value_count && found->count; i++) {
        wf_group_states *states = states_of(in, rows->values[i].column);
        if (!states || !wf_add_to_states(&groups->layout, states, found, &rows->values[i]))
            return false;
    }
    return true;
}

/* Adds the rows whose keys the worker's table has or has room for, and lists the others. */
static bool add_to_own(const wf_groups *groups, worker *self, const wf_keyed_rows *rows,
                       size_t *others) {
    const uint64_t room =
        wf_smaller(MOST_OWN_GROUPS,
                   OWN_STATE_BYTES / ((uint64_t)groups->layout.bytes * rows->value_count + 1) + 1);
    wf_row_groups *found = &self->found;
    size_t taken = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const uint16_t row = rows->rows[i];
        const uint32_t hash = (uint32_t)self->hashes[row];
        uint32_t group = find(&self->own, &self->keys[row], hash);
        if (group == NO_GROUP && self->own.count >= room) {
            self->others[i - taken] = row;
            continue;
        }
        if (group == NO_GROUP) group = insert(&self->own, self->keys[row], hash);
        if (group == NO_GROUP) return false;
        found->rows[taken] = row;
        found->groups[taken++] = group;
    }
    found->count = taken;
    *others = rows->count - taken;
    if (taken < rows->count / 8) self->batches_to_pass = BATCHES_PASSED;
    return add_values(groups, &self->own, found, rows);
}

/* The group that probably has a key of this hash, or else NO_GROUP. */
static inline uint32_t guess_group(const table *in, uint32_t hash) {
    for (uint32_t at = hash;; at++) {
        const slot *each = &in->slots[at & (in->slot_count - 1)];
        if (!each->group || each->hash == hash) return each->group - 1;
    }
}

/* A row's slot is asked for well before it is read, and then its key, so that the cache misses of
 * many rows overlap. The caller has the shard's lock. */
static bool add_to_shard(wf_groups *groups, table *in, worker *self, const uint16_t *list,
                         size_t count, const wf_keyed_rows *rows) {
    enum { AHEAD = 16 };
    const uint32_t before = in->count;
    wf_row_groups *found = &self->found;
    if (!in->slots && !grow(in)) return false;
    for (size_t i = 0; i < count + AHEAD; i++) {
        if (i < count) __builtin_prefetch(&in->slots[self->hashes[list[i]] & (in->slot_count - 1)]);
        if (i >= AHEAD)
            found->groups[i - AHEAD] = guess_group(in, (uint32_t)self->hashes[list[i - AHEAD]]);
    }
    for (size_t i = 0; i < count + AHEAD; i++) {
        if (i < count && found->groups[i] != NO_GROUP) {
            __builtin_prefetch(&in->keys[found->groups[i]]);
            __builtin_prefetch(&in->keys[found->groups[i]].word[KEY_WORDS - 1]);
        }
        if (i < AHEAD) continue;
        const uint16_t row = found->rows[i - AHEAD] = list[i - AHEAD];
        uint32_t *group = &found->groups[i - AHEAD];
        if (*group != NO_GROUP && is_key_of(in, *group, &self->keys[row])) continue;
        *group = find_or_insert(in, &self->keys[row], (uint32_t)self->hashes[row]);
        if (*group == NO_GROUP) return false;
    }
    found->count = count;
    if (in->count > before) atomic_fetch_add(&groups->shared_count, in->count - before);
    return add_values(groups, in, found, rows);
}

/* A shard that another worker has is left until last. */
static bool add_to_shared(wf_groups *groups, uint32_t number, const uint16_t *list, size_t count,
                          const wf_keyed_rows *rows) {
    worker *self = groups->workers[number];
    uint16_t start[SHARDS + 1] = {0};
    for (size_t i = 0; i < count; i++) start[shard_of(groups, self->hashes[list[i]])]++;
    for (int s = 1; s <= SHARDS; s++) start[s] += start[s - 1];
    for (size_t i = count; i-- > 0;)
        self->by_shard[--start[shard_of(groups, self->hashes[list[i]])]] = list[i];
    bool done = true;
    uint64_t left = 0;
    for (uint32_t s = 0; s < groups->shard_count; s++)
        left |= (uint64_t)(start[s] < start[s + 1]) << s;
    for (uint32_t step = 0; left && done; step++) {
        const uint32_t s = (step + number * SHARDS_A_WORKER) % groups->shard_count;
        shard *each = &groups->shards[s];
        if (!(left >> s & 1) || (step < groups->shard_count &&
                                 atomic_load_explicit(&each->is_busy, memory_order_relaxed)))
            continue;
        left ^= UINT64_C(1) << s;
        wf_mutex_lock(&each->lock);
        atomic_store_explicit(&each->is_busy, true, memory_order_relaxed);
        done = add_to_shard(groups, &each->table, self, self->by_shard + start[s],
                            start[s + 1] - start[s], rows);
        atomic_store_explicit(&each->is_busy, false, memory_order_relaxed);
        wf_mutex_unlock(&each->lock);
    }
    return done;
}

bool wf_groups_add(wf_groups *groups, uint32_t number, const wf_keyed_rows *rows, wf_error *error) {
    if (rows->count == 0) return true;
    if (!groups->workers[number]) groups->workers[number] = calloc(1, sizeof(worker));
    worker *self = groups->workers[number];
    if (!self) return wf_out_of_memory(error);
    for (size_t i = 0; i < rows->count; i++) {
        self->keys[rows->rows[i]] = key_of(rows->keys[rows->rows[i]]);
    }
    for (size_t i = 0; i < rows->count; i++)
        self->hashes[rows->rows[i]] = hash_of(&self->keys[rows->rows[i]], groups->seed);
    self->found.origin = rows->origin;
    const bool passes = self->batches_to_pass > 0;
    self->batches_to_pass -= passes;
    size_t others = rows->count;
    if ((!passes && !add_to_own(groups, self, rows, &others)) ||
        (others &&
         !add_to_shared(groups, number, passes ? rows->rows : self->others, others, rows)))
        return wf_out_of_memory(error);
    return check_count(groups, wf_larger(self->own.count, atomic_load(&groups->shared_count)),
                       error);
}

/* ---- The end --------------------------------------------------------------------------------- */

static bool take_in(wf_groups *groups, const table *from) {
    for (uint32_t i = 0; i < from->count; i++) {
        const key each = key_at(from, i);
        const uint64_t hash = hash_of(&each, groups->seed);
        table *to = &groups->shards[shard_of(groups, hash)].table;
        const uint32_t group = find_or_insert(to, &each, (uint32_t)hash);
        if (group == NO_GROUP) return false;
        for (uint32_t c = 0; c < from->column_count; c++) {
            wf_group_states *states = states_of(to, c);
            if (!states ||
                !wf_merge_group_state(&groups->layout, states, group, &from->states[c], i))
                return false;
        }
    }
    return true;
}

static bool take_in_workers(wf_groups *groups, const wf_groups *from) {
    for (uint32_t i = 0; i < from->worker_count; i++)
        if (from->workers[i] && !take_in(groups, &from->workers[i]->own)) return false;
    return true;
}

bool wf_groups_finish(wf_groups *groups, const wf_groups *other, uint64_t *count, wf_error *error) {
    bool done = take_in_workers(groups, groups) && (!other || take_in_workers(groups, other));
    for (int s = 0; s < SHARDS && other && done; s++)
        done = take_in(groups, &other->shards[s].table);
    if (!done) return wf_out_of_memory(error);
    *count = 0;
    for (int s = 0; s < SHARDS; s++) {
        groups->first[s] = (uint32_t)*count;
        *count += groups->shards[s].table.count;
    }
    return check_count(groups, *count, error);
}

/* Gives the table that has a group, and changes its number to the one there. */
static const table *locate(const wf_groups *groups, uint32_t *group) {
    uint32_t s = 0;
    for (uint32_t step = SHARDS / 2; step; step /= 2)
        s += groups->first[s + step] <= *group ? step : 0;
    *group -= groups->first[s];
    return &groups->shards[s].table;
}

void wf_groups_prefetch_key(const wf_groups *groups, uint32_t group) {
    const table *in = locate(groups, &group);
    __builtin_prefetch(&in->keys[group]);
    __builtin_prefetch(&in->keys[group].word[KEY_WORDS - 1]);
}

wf_text wf_groups_key(const wf_groups *groups, uint32_t group) {
    const table *in = locate(groups, &group);
    const key *own = &in->keys[group];
    if (is_long(own)) return (wf_text){in->long_keys.bytes + own->offset, own->size};
    size_t size = 0;
    for (size_t i = 0; i < KEY_WORDS; i++)
        if (own->word[i]) size = 8 * i + wf_divide_up((uint64_t)wf_bit_length(own->word[i]), 8);
    return (wf_text){(const char *)own, size};
}

void wf_groups_state(const wf_groups *groups, uint32_t group, uint32_t column, wf_state *state) {
    static const wf_group_states none;
    const table *in = locate(groups, &group);
    wf_read_group_state(&groups->layout, column < in->column_count ? &in->states[column] : &none,
                        group, state);
}

void wf_groups_prefetch_state(const wf_groups *groups, uint32_t group, uint32_t column) {
    const table *in = locate(groups, &group);
    if (column < in->column_count)
        wf_prefetch_group_state(&groups->layout, &in->states[column], group);
}
