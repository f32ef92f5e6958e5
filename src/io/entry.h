/* What an archive knows of its members, and how each format supplies it. */
#ifndef WF_IO_ENTRY_H
#define WF_IO_ENTRY_H

#include "io/archive.h"

typedef struct wf_zip_facts {
    uint64_t size;  /* unpacked */
    uint64_t limit; /* where the next thing in the file starts */
    uint32_t crc, name_crc;
    uint16_t method, flags;
} wf_zip_facts;

typedef struct wf_tensor_facts {
    wf_type type;
    bool boolean;
    uint32_t rank;
} wf_tensor_facts;

/* It owns its texts and its shape. */
typedef struct wf_entry {
    wf_member member;
    uint64_t offset; /* in the file: of a tensor's elements, or a zip member's own header */
    uint64_t *shape;
    union {
        wf_zip_facts zip;
        wf_tensor_facts tensor;
    };
} wf_entry;

typedef struct wf_entries {
    wf_entry *items;
    uint32_t count, capacity;
} wf_entries;

/* Adds one that is zero but for its name, in which a NUL becomes U+FFFD. It may move the others. */
wf_entry *wf_entries_add(wf_entries *entries, const char *name, size_t length, wf_error *error);
/* Puts them in the order of their offsets. */
void wf_entries_sort(wf_entries *entries);
void wf_entries_free(wf_entries *entries);
/* Fails only for want of memory. */
bool wf_entry_set_unusable(wf_entry *entry, const char *reason, wf_error *error);

/* Each list function takes an unread source, and gives sorted entries that don't overlap. */

/* The source must be seekable. */
bool wf_zip_list(wf_source *source, wf_entries *entries, wf_error *error);
/* Gives a member's unpacked bytes, with their head. After a failure there is nothing to close. */
bool wf_zip_open(wf_source *source, const wf_entry *entry, wf_source *contents, wf_error *error);
/* As wf_zip_list, and finds which members are arrays. */
bool wf_npz_list(wf_source *source, wf_type stated_type, wf_entries *entries, wf_error *error);
wf_reader *wf_npz_read(wf_source *source, const wf_entry *entry, const wf_reader_options *options,
                       wf_error *error);

bool wf_safetensors_list(wf_source *source, wf_entries *entries, wf_error *error);
wf_reader *wf_safetensors_read(wf_source *source, const wf_entry *entry,
                               const wf_reader_options *options, wf_error *error);
/* Checks that the source ends where its last tensor does. A pipe is read to its end. */
bool wf_safetensors_check_end(wf_source *source, const wf_entries *entries, wf_error *error);

#endif
