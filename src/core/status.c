/* Each thread's message, the library's version, and structs that state their size. */
#include "core/status.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/pool.h"
#include "os/threads.h"

/* No struct of ours will be this large, so a greater size was never initialised. */
enum { LARGEST_STRUCT = 4096 };

/* A message that fits here needs no allocation. A longer one, such as a compiler's log, is on the
 * heap until the thread's next failure or its end, and its start is here in case that fails. */
static _Thread_local char message[WF_MESSAGE_BYTES];
static _Thread_local bool is_long;
static _Thread_local unsigned holds;
static wf_thread_key long_message;
static bool has_key;

static void make_key(void) {
    has_key = wf_thread_key_create(&long_message);
}

/* Takes `text`, which may be NULL. */
static void replace_long_message(char *text) {
    static wf_once once = WF_ONCE_INIT;
    wf_call_once(&once, make_key);
    char *old = has_key ? wf_thread_key_get(long_message) : NULL;
    is_long = has_key && wf_thread_key_set(long_message, text) && text;
    if (!is_long) free(text);
    free(old);
}

const char *wf_last_error(void) {
    const char *text = is_long ? wf_thread_key_get(long_message) : NULL;
    return text ? text : message;
}

void wf_set_message(const char *format, ...) {
    if (holds) return;
    char start[WF_MESSAGE_BYTES] = "";
    char *whole = NULL;
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    if (vsnprintf(start, sizeof start, format, arguments) >= (int)sizeof start &&
        vasprintf(&whole, format, again) < 0)
        whole = NULL;
    va_end(again);
    va_end(arguments);
    memcpy(message, start, sizeof message);
    if (whole || is_long) replace_long_message(whole);
}

void wf_hold_message(void) {
    holds++;
}

void wf_release_message(void) {
    holds--;
}

wf_status wf_interrupt_status(void) {
    return wf_interrupted() ? wf_fail(WF_ERROR_SYSTEM, "the call was interrupted") : WF_OK;
}

/* ---- Versions ---- */

const char *wf_version(void) {
    return WF_VERSION_TEXT;
}

static uint32_t stated_size(const void *theirs) {
    uint32_t size;
    memcpy(&size, theirs, sizeof size);
    return size;
}

wf_status wf_check_sized(const void *theirs, size_t oldest_size, const char *struct_name) {
    if (!theirs) return wf_fail(WF_ERROR_ARGUMENT, "the %s is NULL", struct_name);
    const uint32_t size = stated_size(theirs);
    if (size >= oldest_size && size <= LARGEST_STRUCT) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "%s.size is %u: set it to sizeof(%s)", struct_name, size,
                   struct_name);
}

void wf_write_sized(void *theirs, const void *ours, size_t our_size) {
    const uint32_t size = stated_size(theirs);
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
}

wf_status wf_read_sized(void *ours, size_t our_size, const void *theirs, size_t oldest_size,
                        const char *struct_name) {
    memset(ours, 0, our_size);
    if (!theirs) return WF_OK;
    const wf_status status = wf_check_sized(theirs, oldest_size, struct_name);
    if (status) return status;
    const uint32_t size = stated_size(theirs);
    for (size_t i = our_size; i < size; i++)
        if (((const unsigned char *)theirs)[i])
            return wf_fail(WF_ERROR_ARGUMENT, "%s has a field set that warpfold %s does not know",
                           struct_name, wf_version());
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return WF_OK;
}
