/* Tells a file's format from its first bytes; its name plays no part. */
#ifndef WF_IO_DETECT_H
#define WF_IO_DETECT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum wf_file_format {
    WF_FORMAT_UNKNOWN,
    WF_FORMAT_EMPTY,
    WF_FORMAT_NPY,
    WF_FORMAT_STATE,
    WF_FORMAT_ZIP,
    WF_FORMAT_SAFETENSORS,
    WF_FORMAT_GZIP,
    WF_FORMAT_TEXT,
    WF_FORMAT_FOREIGN, /* one that is known, but can't be read */
} wf_file_format;

typedef struct wf_file_identity {
    wf_file_format format;
    const char *name;   /* as in "this is a gzip file"; NULL if unknown or empty */
    const char *advice; /* for someone who wanted one array of it */
} wf_file_identity;

const wf_file_identity *wf_identify(const unsigned char *head, size_t size);

static inline wf_file_format wf_detect_format(const unsigned char *head, size_t size) {
    return wf_identify(head, size)->format;
}

/* Whether raw elements of this size could well start like this by chance, whatever wf_identify
 * makes of them: so with a signature of two bytes, but not with lines of text. */
bool wf_could_be_raw(const unsigned char *head, size_t size, size_t element_bytes);

#endif
