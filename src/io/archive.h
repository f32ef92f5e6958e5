/* Files of several named arrays: .npz and .safetensors. */
#ifndef WF_IO_ARCHIVE_H
#define WF_IO_ARCHIVE_H

#include "io/reader.h"

enum {
    WF_MAX_MEMBERS = 500000,
    WF_MAX_INDEX_BYTES = 32 << 20, /* of a zip's directory, or a .safetensors header */
};

/* Both texts may hold the file's own bytes, so escape them before showing them. */
typedef struct wf_member {
    const char *name;      /* without ".npy"; no two usable members share one */
    const char *unusable;  /* why it isn't an array that can be read, or NULL */
    bool other_numbers;    /* it is unusable, but holds numbers */
    uint64_t stored_bytes; /* for wf_progress_add, if it won't be read */
} wf_member;

typedef struct wf_archive wf_archive;

/* Takes an unread source over, and closes it even on failure, which gives NULL. `stated_type` is
 * as for an .npy file. There is at least one member, though perhaps no usable one. */
wf_archive *wf_archive_adopt(wf_source *source, wf_type stated_type, wf_error *error);

/* Members are numbered from 0, in the order of their bytes in the file. */
uint32_t wf_archive_count(const wf_archive *archive);
const wf_member *wf_archive_member(const wf_archive *archive, uint32_t index);
bool wf_archive_find(const wf_archive *archive, const char *name, uint32_t *index);

/* The archive must outlive the reader. Any number may be open at once, but those of a .safetensors
 * pipe must be read one after another, by rising number. An unusable member fails with its reason.
 * No error of this call or of the reader names the member. */
wf_reader *wf_archive_read(wf_archive *archive, uint32_t index, const wf_reader_options *options,
                           wf_error *error);

/* After the last member that is wanted has been read, checks that the file was whole. */
bool wf_archive_finish(wf_archive *archive, wf_error *error);
/* NULL is allowed. */
void wf_archive_close(wf_archive *archive);

#endif
