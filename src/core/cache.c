/* An entry is a file named after its key. It holds the contents, then a hash of both. */
#include "core/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/private_folder.h"

#define ENTRY_SUFFIX ".wfcache"

enum { KEY_DIGITS = 2 * sizeof(wf_digest) };

/* The linker's name for the header of the file that this code is in. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

wf_sha256 wf_cache_key(void) {
    wf_sha256 key = wf_sha256_start();
    wf_sha256_add_text(&key, wf_version());
    wf_sha256_add(&key, &__ehdr_start.e_machine, sizeof __ehdr_start.e_machine);
    /* The notes hold the build id. */
    const uintptr_t start = (uintptr_t)&__ehdr_start;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(start + __ehdr_start.e_phoff);
    uintptr_t bias = 0;
    for (int i = 0; i < __ehdr_start.e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && !segments[i].p_offset)
            bias = start - segments[i].p_vaddr;
    for (int i = 0; i < __ehdr_start.e_phnum; i++)
        if (segments[i].p_type == PT_NOTE)
            wf_sha256_add(&key, (const void *)(bias + segments[i].p_vaddr), segments[i].p_filesz);
    return key;
}

static wf_path entry_path(const wf_path *folder, const wf_digest *key) {
    char name[KEY_DIGITS + sizeof ENTRY_SUFFIX];
    for (size_t i = 0; i < sizeof key->bytes; i++) snprintf(name + 2 * i, 3, "%02x", key->bytes[i]);
    memcpy(name + KEY_DIGITS, ENTRY_SUFFIX, sizeof ENTRY_SUFFIX);
    return wf_path_join(folder->text, name);
}

static wf_digest seal_of(const wf_digest *key, const char *bytes, size_t size) {
    wf_sha256 hash = wf_sha256_start();
    wf_sha256_add(&hash, key, sizeof *key);
    wf_sha256_add(&hash, bytes, size);
    return wf_sha256_finish(hash);
}

static bool unseal(const wf_digest *key, wf_buffer *entry) {
    if (entry->size < sizeof(wf_digest)) return false;
    const size_t size = entry->size - sizeof(wf_digest);
    const wf_digest seal = seal_of(key, entry->bytes, size);
    if (memcmp(&seal, entry->bytes + size, sizeof seal) != 0) return false;
    wf_buffer_cut(entry, size);
    return true;
}

bool wf_cache_read(const wf_digest *key, wf_buffer *contents) {
    wf_path path;
    if (!wf_cache_folder(&path)) return false;
    path = entry_path(&path, key);
    struct stat facts;
    const bool found = !lstat(path.text, &facts) && wf_is_ours_alone(&facts) &&
                       facts.st_size <= WF_CACHE_BYTES && wf_file_read(path.text, contents) &&
                       unseal(key, contents);
    if (found)
        utimensat(AT_FDCWD, path.text, NULL, 0); /* the time of its last use */
    else
        wf_buffer_free(contents);
    return found;
}

typedef struct entry {
    char name[KEY_DIGITS + sizeof ENTRY_SUFFIX];
    struct timespec used;
    off_t size;
} entry;

static int newest_first(const void *left, const void *right) {
    const struct timespec a = ((const entry *)left)->used, b = ((const entry *)right)->used;
    if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? 1 : -1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

/* Lists an entry, or removes what a killed process left. The folder may hold the user's own files
 * too, so only our names count. */
static void review(const wf_path *folder, const char *name, wf_buffer *entries) {
    const wf_path path = wf_path_join(folder->text, name);
    struct stat facts;
    if (lstat(path.text, &facts)) return;
    if (strspn(name, "0123456789abcdef") == KEY_DIGITS &&
        !strcmp(name + KEY_DIGITS, ENTRY_SUFFIX)) {
        entry found = {.used = facts.st_mtim, .size = facts.st_blocks * 512};
        if (found.size < facts.st_size) found.size = facts.st_size;
        memcpy(found.name, name, sizeof found.name);
        wf_buffer_add(entries, &found, sizeof found);
    } else if (wf_is_abandoned_scratch(name, &facts)) {
        wf_remove_tree(path.text);
    }
}

static void trim(const wf_path *folder) {
    DIR *listing = opendir(folder->text);
    if (!listing) return;
    wf_buffer found = {0};
    for (const struct dirent *item; (item = readdir(listing));)
        review(folder, item->d_name, &found);
    closedir(listing);
    entry *entries = (entry *)found.bytes;
    const size_t count = found.size / sizeof *entries;
    if (count) qsort(entries, count, sizeof *entries, newest_first);
    off_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += entries[i].size;
        if (total > WF_CACHE_BYTES) unlink(wf_path_join(folder->text, entries[i].name).text);
    }
    wf_buffer_free(&found);
}

void wf_cache_write(const wf_digest *key, const wf_buffer *contents) {
    wf_path folder, scratch;
    if (!wf_cache_folder(&folder) || !wf_scratch_folder_in(folder.text, &scratch)) return;
    const wf_digest seal = seal_of(key, contents->bytes, contents->size);
    wf_buffer sealed = {0};
    wf_buffer_add(&sealed, contents->bytes, contents->size);
    wf_buffer_add(&sealed, &seal, sizeof seal);
    /* There is no fsync: the seal shows up an entry that a power cut has damaged. */
    const wf_path draft = entry_path(&scratch, key);
    if (!sealed.failed && wf_file_write(draft.text, sealed.bytes, sealed.size))
        rename(draft.text, entry_path(&folder, key).text);
    wf_buffer_free(&sealed);
    wf_remove_tree(scratch.text);
    trim(&folder);
}
