#include "io/entry.h"

#include <stdlib.h>
#include <string.h>

static char *copy_name(const char *name, size_t length) {
    static const char replacement[] = "\uFFFD";
    size_t size = length + 1;
    for (size_t i = 0; i < length; i++) size += name[i] ? 0 : strlen(replacement) - 1;
    char *copy = malloc(size), *next = copy;
    if (!copy) return NULL;
    for (size_t i = 0; i < length; i++) {
        if (name[i])
            *next++ = name[i];
        else
            next = stpcpy(next, replacement);
    }
    *next = '\0';
    return copy;
}

static bool make_room(wf_entries *entries, wf_error *error) {
    if (entries->count == WF_MAX_MEMBERS)
        return wf_refuse(error, "the file has more than %d members, which is the limit",
                         WF_MAX_MEMBERS);
    if (entries->count < entries->capacity) return true;
    const uint32_t capacity = 2 * entries->capacity + 16;
    wf_entry *items = realloc(entries->items, capacity * sizeof *items);
    if (!items) return wf_refuse(error, "out of memory");
    *entries = (wf_entries){items, entries->count, capacity};
    return true;
}

wf_entry *wf_entries_add(wf_entries *entries, const char *name, size_t length, wf_error *error) {
    if (!make_room(entries, error)) return NULL;
    wf_entry *entry = &entries->items[entries->count++];
    *entry = (wf_entry){.member.name = copy_name(name, length)};
    if (entry->member.name) return entry;
    wf_error_set(error, WF_BAD_INPUT, "out of memory");
    return NULL;
}

/* An empty tensor comes before the one that starts where it does. */
static int compare_places(const void *first, const void *second) {
    const wf_entry *a = first, *b = second;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    if (a->member.stored_bytes != b->member.stored_bytes)
        return a->member.stored_bytes < b->member.stored_bytes ? -1 : 1;
    return strcmp(a->member.name, b->member.name);
}

void wf_entries_sort(wf_entries *entries) {
    if (entries->count) qsort(entries->items, entries->count, sizeof(wf_entry), compare_places);
}

void wf_entries_free(wf_entries *entries) {
    for (uint32_t i = 0; i < entries->count; i++) {
        free((char *)entries->items[i].member.name);
        free((char *)entries->items[i].member.unusable);
        free(entries->items[i].shape);
    }
    free(entries->items);
}

bool wf_entry_set_unusable(wf_entry *entry, const char *reason, wf_error *error) {
    free((char *)entry->member.unusable);
    entry->member.unusable = strdup(reason);
    return entry->member.unusable || wf_refuse(error, "out of memory");
}
