/* Sorts groups by key. Each key is first written as bytes that are in the wanted order, and of
 * which none starts another. Those are sorted eight at a time by radix, which for a million keys is
 * several times as quick as qsort. */
#include <stdlib.h>

#include "query/groups.h"

enum { FEW_ITEMS = 64, DEEPEST_BYTES = 256 };

/* Takes the next part from the front of a key. */
static wf_text take_part(wf_text *key) {
    const wf_text part = {key->bytes, strnlen(key->bytes, key->size)};
    const size_t used = part.size + (part.size < key->size);
    *key = (wf_text){key->bytes + used, key->size - used};
    return part;
}

/* ---- Bytes that sort ------------------------------------------------------------------------- */

static size_t sign_bytes(wf_text part) {
    return part.size > 1 && (part.bytes[0] == '-' || part.bytes[0] == '+');
}

static bool is_whole_or_empty(wf_text part) {
    for (size_t i = sign_bytes(part); i < part.size; i++)
        if (part.bytes[i] < '0' || part.bytes[i] > '9') return false;
    return true;
}

/* The sign, the number of significant digits and those digits; for a negative number, the last two
 * are complemented. A row has fewer than 2^24 bytes. */
static void add_number(wf_buffer *bytes, wf_text part) {
    size_t start = sign_bytes(part);
    while (start < part.size && part.bytes[start] == '0') start++;
    const size_t digits = part.size - start;
    const bool negative = digits && part.bytes[0] == '-';
    const unsigned char flip = negative ? 0xff : 0;
    unsigned char *to = (unsigned char *)wf_buffer_extend(bytes, 4 + digits);
    if (!to) return;
    *to++ = !part.size ? 0 : negative ? 1 : 2;
    for (int shift = 16; shift >= 0; shift -= 8) *to++ = (unsigned char)(digits >> shift) ^ flip;
    for (size_t i = start; i < part.size; i++) *to++ = (unsigned char)part.bytes[i] ^ flip;
}

/* Adds each part and a NUL. `is_whole` may be NULL. The text after a number sets 007 before 7. */
static void add_key(wf_buffer *bytes, wf_text key, size_t parts, const bool *is_whole) {
    for (size_t i = 0; i < parts; i++) {
        const wf_text part = take_part(&key);
        if (is_whole && is_whole[i]) add_number(bytes, part);
        char *to = wf_buffer_extend(bytes, part.size + 1);
        if (to) *(char *)mempcpy(to, part.bytes, part.size) = '\0';
    }
}

/* ---- Sorting --------------------------------------------------------------------------------- */

typedef struct item {
    uint64_t word; /* eight of its bytes, the first on top */
    size_t offset;
    uint32_t group;
} item;

/* Two different keys differ before either ends. */
static int compare_items(const void *a, const void *b, void *bytes) {
    const item *first = a, *second = b;
    if (first->word != second->word) return first->word < second->word ? -1 : 1;
    const unsigned char *x = (unsigned char *)bytes + first->offset,
                        *y = (unsigned char *)bytes + second->offset;
    if (x == y) return 0;
    for (; *x == *y; y++) x++;
    return *x - *y;
}

static void sort_by_words(item *items, item *spare, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) varying |= items[i].word ^ items[0].word;
    item *from = items, *to = spare;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(varying >> shift & 0xff)) continue;
        size_t next[257] = {0};
        for (size_t i = 0; i < count; i++) next[(from[i].word >> shift & 0xff) + 1]++;
        for (int byte = 1; byte < 256; byte++) next[byte] += next[byte - 1];
        for (size_t i = 0; i < count; i++) to[next[from[i].word >> shift & 0xff]++] = from[i];
        item *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items) memcpy(items, from, count * sizeof *items);
}

/* The items' first `depth` bytes are equal, so each has more. */
static void sort_items(item *items, item *spare, size_t count, char *bytes, size_t depth) {
    for (size_t i = 0; i < count; i++) {
        memcpy(&items[i].word, bytes + items[i].offset + depth, sizeof items[i].word);
        items[i].word = __builtin_bswap64(items[i].word);
    }
    if (count <= FEW_ITEMS || depth >= DEEPEST_BYTES) {
        qsort_r(items, count, sizeof *items, compare_items, bytes);
        return;
    }
    sort_by_words(items, spare, count);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && items[end].word == items[start].word) end++;
        if (end - start > 1)
            sort_items(items + start, spare, end - start, bytes, depth + sizeof items->word);
    }
}

static bool find_order(const wf_groups *groups, uint32_t count, size_t parts, uint32_t *order) {
    item *items = calloc(2 * (size_t)count + 1, sizeof *items);
    bool *is_whole = malloc(parts + 1);
    wf_buffer bytes = {.failed = !items || !is_whole};
    if (is_whole) memset(is_whole, true, parts);
    for (uint32_t g = 0; g < count && is_whole && memchr(is_whole, true, parts); g++) {
        wf_text key = wf_groups_key(groups, g);
        for (size_t i = 0; i < parts; i++) is_whole[i] &= is_whole_or_empty(take_part(&key));
    }
    for (uint32_t g = 0; g < count && items && !bytes.failed; g++) {
        items[g] = (item){.offset = bytes.size, .group = g};
        add_key(&bytes, wf_groups_key(groups, g), parts, is_whole);
    }
    wf_buffer_add(&bytes, &(uint64_t){0},
                  sizeof(uint64_t)); /* the last key's word may reach here */
    const bool done = items && !bytes.failed;
    if (done) sort_items(items, items + count, count, bytes.bytes, 0);
    for (uint32_t i = 0; i < count && done; i++) order[i] = items[i].group;
    wf_buffer_free(&bytes);
    free(is_whole);
    free(items);
    return done;
}

/* The texts may move as they grow, so the pointers come last. */
static bool list_keys(const wf_groups *groups, const uint32_t *order, wf_group_keys *keys) {
    enum { AHEAD = 16 };
    const size_t parts = keys->titles.count;
    wf_buffer text = {0};
    for (uint64_t g = 0; g < keys->count; g++) {
        if (g + AHEAD < keys->count) wf_groups_prefetch_key(groups, order[g + AHEAD]);
        add_key(&text, wf_groups_key(groups, order[g]), parts, NULL);
    }
    keys->text = text.bytes;
    keys->first = calloc(keys->count + 1, sizeof *keys->first);
    if (text.failed || !keys->first) return false;
    const char *next = keys->text;
    for (uint64_t g = 0; g < keys->count && next; g++) {
        keys->first[g] = next;
        for (size_t i = 0; i < parts; i++) next += strlen(next) + 1;
    }
    return true;
}

uint32_t *wf_sort_groups(const wf_groups *groups, wf_group_keys *keys) {
    uint32_t *order = calloc(keys->count + 1, sizeof *order);
    if (order && find_order(groups, (uint32_t)keys->count, keys->titles.count, order) &&
        list_keys(groups, order, keys))
        return order;
    free(order);
    return NULL;
}
