/* Saved states as files: one state as the library saves it, or those of a table's columns in a
 * container. docs/state-format.md defines both. */
#ifndef WF_IO_STATE_FILE_H
#define WF_IO_STATE_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "core/buffer.h"
#include "io/csv/csv.h"
#include "io/error.h"

#define WF_STATE_SET_MAGIC "\x89WFT\r\n\x1a\n"

/* It owns nothing. The state of an array file has neither a name nor a number. */
typedef struct wf_named_state {
    const char *name;  /* NULL if it has none */
    uint32_t number;   /* of its column in a table, from 1; else 0 */
    const void *bytes; /* of wf_accumulator_save, which only wf_accumulator_load can judge */
    size_t size;
    wf_unit unit; /* of a column's numbers, or zeros */
} wf_named_state;

typedef struct wf_state_set {
    wf_named_state *items;
    size_t count; /* at least 1 */
} wf_state_set;

/* Fills an empty buffer, which the caller frees even after a failure. "-" is standard input. */
bool wf_state_file_read(const char *path, wf_buffer *contents, wf_error *error);
/* The items point into `bytes`, and the caller frees their list. A failure leaves the set empty. */
bool wf_state_set_load(const void *bytes, size_t size, wf_state_set *set, wf_error *error);

/* The buffer starts empty. */
bool wf_state_set_save(const wf_state_set *set, wf_buffer *bytes, wf_error *error);
/* Replaces the file atomically. */
bool wf_state_file_write(const char *path, const wf_state_set *set, wf_error *error);

#endif
