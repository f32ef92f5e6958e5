#include "io/archive.h"

#include <stdlib.h>
#include <string.h>

#include "io/detect.h"
#include "io/entry.h"
#include "io/progress.h"
#include "io/spool.h"

struct wf_archive {
    wf_source source;
    bool is_zip;
    wf_type stated_type;
    wf_entries entries;
    uint32_t *by_name; /* the members' numbers; among those of one name, the last comes first */
};

static int compare_names(const void *first, const void *second, void *context) {
    const wf_entry *items = context;
    const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const int order = strcmp(items[a].member.name, items[b].member.name);
    return order ? order : (a < b) - (a > b);
}

/* Adding to a zip archive leaves the old member in it, and NumPy then reads the new one. */
static bool index_names(wf_archive *archive, wf_error *error) {
    wf_entry *items = archive->entries.items;
    const uint32_t count = archive->entries.count;
    if (count == 0) return wf_refuse(error, "the file holds no arrays");
    archive->by_name = malloc(count * sizeof *archive->by_name);
    if (!archive->by_name) return wf_refuse(error, "out of memory");
    for (uint32_t i = 0; i < count; i++) archive->by_name[i] = i;
    qsort_r(archive->by_name, count, sizeof *archive->by_name, compare_names, items);
    for (uint32_t i = 1; i < count; i++) {
        wf_entry *entry = &items[archive->by_name[i]];
        if (strcmp(entry->member.name, items[archive->by_name[i - 1]].member.name) != 0) continue;
        if (!archive->is_zip)
            return wf_refuse(error, "the .safetensors header names '%.200s' twice",
                             entry->member.name);
        if (!wf_entry_set_unusable(entry, "a later member has the same name", error)) return false;
    }
    return true;
}

/* A zip archive's directory is at its end, and only that says which members count. */
static bool list_zip(wf_archive *archive, wf_error *error) {
    wf_source *source = &archive->source;
    if (!source->seekable && !wf_spool(source, error)) return false;
    source->uncounted = true;
    if (!wf_npz_list(source, archive->stated_type, &archive->entries, error)) return false;
    source->uncounted = false;

    uint64_t done = source->head_size;
    for (uint32_t i = 0; i < archive->entries.count; i++)
        done += archive->entries.items[i].member.stored_bytes;
    if (done < source->size - source->origin) wf_progress_add(source->size - source->origin - done);
    return true;
}

wf_archive *wf_archive_adopt(wf_source *source, wf_type stated_type, wf_error *error) {
    wf_archive *archive = malloc(sizeof *archive);
    if (!archive) {
        wf_source_close(source);
        wf_error_set(error, WF_BAD_INPUT, "out of memory");
        return NULL;
    }
    *archive =
        (wf_archive){.source = *source,
                     .is_zip = wf_detect_format(source->head, source->head_size) == WF_FORMAT_ZIP,
                     .stated_type = stated_type};
    const bool listed = archive->is_zip
                            ? list_zip(archive, error)
                            : wf_safetensors_list(&archive->source, &archive->entries, error);
    if (wf_source_check_unchanged(&archive->source, error) && listed && index_names(archive, error))
        return archive;
    wf_archive_close(archive);
    return NULL;
}

uint32_t wf_archive_count(const wf_archive *archive) {
    return archive->entries.count;
}

const wf_member *wf_archive_member(const wf_archive *archive, uint32_t index) {
    return &archive->entries.items[index].member;
}

bool wf_archive_find(const wf_archive *archive, const char *name, uint32_t *index) {
    uint32_t low = 0;
    for (uint32_t high = archive->entries.count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (strcmp(wf_archive_member(archive, archive->by_name[middle])->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == archive->entries.count ||
        strcmp(wf_archive_member(archive, archive->by_name[low])->name, name) != 0)
        return false;
    *index = archive->by_name[low];
    return true;
}

wf_reader *wf_archive_read(wf_archive *archive, uint32_t index, const wf_reader_options *options,
                           wf_error *error) {
    const wf_entry *entry = &archive->entries.items[index];
    if (entry->member.unusable) {
        wf_error_set(error, WF_BAD_INPUT, "%s", entry->member.unusable);
        return NULL;
    }
    wf_reader_options reading = *options;
    reading.stated_type = archive->stated_type;
    wf_reader *reader = (archive->is_zip ? wf_npz_read : wf_safetensors_read)(
        &archive->source, entry, &reading, error);
    /* A change to the file is the better explanation of any damage. */
    if (!reader) (void)wf_source_check_unchanged(&archive->source, error);
    return reader;
}

bool wf_archive_finish(wf_archive *archive, wf_error *error) {
    return wf_source_check_unchanged(&archive->source, error) &&
           (archive->is_zip ||
            wf_safetensors_check_end(&archive->source, &archive->entries, error));
}

void wf_archive_close(wf_archive *archive) {
    if (!archive) return;
    wf_entries_free(&archive->entries);
    free(archive->by_name);
    wf_source_close(&archive->source);
    free(archive);
}
