/* The JSON writer. It writes as it goes and keeps nothing, so output of any size takes no memory.
 * jansson, which parses JSON for us, can't do that, nor hold a 256-bit integer, a NaN or text that
 * isn't UTF-8.
 *
 *     wf_json json = wf_json_to_file(stdout);
 *     wf_json_begin_object(&json, NULL);
 *     wf_json_string(&json, "name", "price");
 *     wf_json_double(&json, "sum", 4);
 *     wf_json_end_object(&json);                  {"name": "price", "sum": 4.0}
 *
 * Each value takes a key, which is NULL unless the value is a member of an object. A newline
 * follows each outermost value. Nothing here fails: check ferror, or the buffer's `failed`, at the
 * end. */
#ifndef WF_IO_JSON_H
#define WF_IO_JSON_H

#include "core/buffer.h"
#include "io/text.h"

typedef struct wf_json {
    FILE *file;
    wf_buffer *buffer; /* if there is no file */
    bool is_compact;   /* no spaces, and escapes such as \n in place of \u000a */

    /* The writer's own. */
    uint32_t depth;
    bool needs_comma, has_rows;
} wf_json;

/* For people to read as well: a space follows each comma and colon. */
static inline wf_json wf_json_to_file(FILE *file) {
    return (wf_json){.file = file};
}

/* Compact, and added to what the buffer holds. */
static inline wf_json wf_json_to_buffer(wf_buffer *buffer) {
    return (wf_json){.buffer = buffer, .is_compact = true};
}

void wf_json_begin_object(wf_json *json, const char *key);
void wf_json_end_object(wf_json *json);
void wf_json_begin_array(wf_json *json, const char *key);
/* Begins an outermost array whose elements each have an indented line. */
void wf_json_begin_rows(wf_json *json);
/* Ends either kind. */
void wf_json_end_array(wf_json *json);

void wf_json_null(wf_json *json, const char *key);
void wf_json_bool(wf_json *json, const char *key, bool value);

/* Numbers are spelled as wf_digits_of spells them. NaN and the infinities, which JSON lacks, become
 * the strings "nan", "inf" and "-inf". */
void wf_json_value(wf_json *json, const char *key, wf_type type, const void *bytes);
void wf_json_double(wf_json *json, const char *key, double value);
void wf_json_unsigned(wf_json *json, const char *key, uint64_t value);
/* A number that is spelled already. NULL gives null. */
void wf_json_number(wf_json *json, const char *key, const char *digits);
/* As a string, for JavaScript, which would round a number above 2^53. */
void wf_json_quoted_unsigned(wf_json *json, const char *key, uint64_t value);

/* NULL gives null. Here and in keys, bytes that aren't UTF-8 become U+FFFD, and characters that act
 * on terminals are escaped. */
void wf_json_string(wf_json *json, const char *key, const char *text);
/* A string that holds what wf_print_text would print, for a message that quotes a user's bytes. */
void wf_json_message(wf_json *json, const char *key, const char *text);

/* Copies a whole value that is JSON already. */
void wf_json_raw(wf_json *json, const char *key, const char *text, size_t size);

#endif
