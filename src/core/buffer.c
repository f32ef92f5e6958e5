/* Growing buffers of bytes, and lists of strings. */
#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"

static wf_status status_of(bool failed) {
    return failed ? wf_fail(WF_ERROR_MEMORY, "out of host memory") : WF_OK;
}

char *wf_buffer_extend(wf_buffer *buffer, size_t size) {
    if (size > SIZE_MAX / 4 - buffer->size) buffer->failed = true;
    if (buffer->failed) return NULL;
    const size_t total = buffer->size + size;
    if (!buffer->bytes || total >= buffer->capacity) {
        const size_t capacity = total + buffer->size + 64;
        char *larger = realloc(buffer->bytes, capacity);
        buffer->failed = !larger;
        if (!larger) return NULL;
        buffer->bytes = larger;
        buffer->capacity = capacity;
    }
    buffer->size = total;
    buffer->bytes[total] = 0;
    return buffer->bytes + total - size;
}

void wf_buffer_add(wf_buffer *buffer, const void *bytes, size_t size) {
    char *added = wf_buffer_extend(buffer, size);
    if (added && size) memcpy(added, bytes, size);
}

void wf_buffer_print(wf_buffer *buffer, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    wf_buffer_add(buffer, text, (size_t)length);
    free(text);
}

bool wf_buffer_read_all(wf_buffer *buffer, wf_descriptor descriptor) {
    char piece[8192];
    for (;;) {
        const int64_t size = wf_descriptor_read(descriptor, piece, sizeof piece);
        if (size < 0) return false;
        wf_buffer_add(buffer, piece, (size_t)size);
        if (size == 0 || buffer->failed) return !buffer->failed;
    }
}

bool wf_buffer_read_file(wf_buffer *buffer, const char *path) {
    const wf_descriptor file = wf_file_open_regular(path);
    const bool done = file != WF_NO_DESCRIPTOR && wf_buffer_read_all(buffer, file);
    wf_descriptor_close(file);
    return done;
}

void wf_buffer_cut(wf_buffer *buffer, size_t size) {
    if (size >= buffer->size) return;
    buffer->size = size;
    buffer->bytes[size] = 0;
}

const char *wf_buffer_text(const wf_buffer *buffer) {
    return buffer->bytes ? buffer->bytes : "";
}

wf_status wf_buffer_status(const wf_buffer *buffer) {
    return status_of(buffer->failed);
}

void wf_buffer_free(wf_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (wf_buffer){0};
}

void wf_strings_add(wf_strings *strings, const char *format, ...) {
    if (strings->failed) return;
    const char **items = realloc(strings->items, (strings->count + 2) * sizeof *items);
    strings->failed = !items;
    if (!items) return;
    strings->items = items;
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    strings->failed = vasprintf(&text, format, arguments) < 0;
    va_end(arguments);
    if (!strings->failed) items[strings->count++] = text;
    items[strings->count] = NULL;
}

void wf_strings_add_all(wf_strings *strings, const char *prefix, const char *const *items) {
    for (; items && *items; items++) wf_strings_add(strings, "%s%s", prefix, *items);
}

size_t wf_strings_count(const wf_strings *strings, const char *text) {
    size_t count = 0;
    for (size_t i = 0; i < strings->count; i++) count += strcmp(strings->items[i], text) == 0;
    return count;
}

wf_status wf_strings_status(const wf_strings *strings) {
    return status_of(strings->failed);
}

void wf_strings_free(wf_strings *strings) {
    for (size_t i = 0; i < strings->count; i++) free((void *)strings->items[i]);
    free((void *)strings->items);
    *strings = (wf_strings){0};
}
