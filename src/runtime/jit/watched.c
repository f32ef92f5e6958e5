#include "runtime/jit/watched.h"

#include <ctype.h>
#include <string.h>

#include "core/status.h"

#define CAN_WATCH "wf_compiler_can_watch"

const char wf_watch_probe[] = "#if __GNUC__ >= 11 && !defined(__clang__)\n"
                              "typedef int " CAN_WATCH ";\n"
                              "#endif\n";

/* From cmake/Kernels.cmake, which explains them. */
static const char *const watch_flags[] = {WF_WATCH_FLAGS, NULL};

/* malloc, free, and each plain form of new and delete. */
static const char *const heap_flags[] = {
    "-DWF_EMU_WATCH_HEAP", "-Wl,--wrap=malloc,--wrap=free,--wrap=_Znwm,--wrap=_Znam",
    "-Wl,--wrap=_ZdlPv,--wrap=_ZdaPv,--wrap=_ZdlPvm,--wrap=_ZdaPvm", NULL};

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* `line` follows another, so the character before it can be read. */
static bool has_volatile(const char *line, const char *end) {
    static const char word[] = "volatile";
    const size_t length = sizeof word - 1;
    for (const char *at = line; (at = memmem(at, (size_t)(end - at), word, length)); at += length)
        if (!is_name_character(at[-1]) && !is_name_character(at[length])) return true;
    return false;
}

/* A marker is `# LINE "FILE" FLAGS`, in which the flag 3 means a system header. */
static bool marks_users_text(const char *line, const char *end, const char *our_folder) {
    const char *open = memchr(line, '"', (size_t)(end - line));
    if (!open) return true;
    const char *close = memrchr(line, '"', (size_t)(end - line));
    return !memchr(close, '3', (size_t)(end - close)) &&
           strncmp(open + 1, our_folder, strlen(our_folder)) != 0;
}

static bool user_wrote_volatile(const char *text, const char *our_folder) {
    bool users = false;
    for (const char *line = text, *end; *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        if (line[0] == '#' && line[1] == ' ')
            users = marks_users_text(line, end, our_folder);
        else if (users && has_volatile(line, end))
            return true;
    }
    return false;
}

wf_status wf_watch_add_flags(const char *preprocessed, const char *our_folder, bool check,
                             wf_strings *flags) {
    if (!check && !user_wrote_volatile(preprocessed, our_folder)) return WF_OK;
    if (!strstr(preprocessed, CAN_WATCH))
        return wf_fail(WF_ERROR_UNAVAILABLE, "%s needs g++ 11 or later: install it, or set CXX%s",
                       check ? "the checker" : "emulating volatile",
                       check ? "" : "; between a warp's lanes, use __syncwarp() instead");
    bool for_debugger = false;
    for (size_t i = 0; i < flags->count; i++) for_debugger |= strcmp(flags->items[i], "-O0") == 0;
    /* Given straight to the compiler proper, since the driver would link the real sanitizer. */
    wf_strings_add(flags, "-Wp,-fsanitize=thread");
    wf_strings_add_all(flags, "", watch_flags);
    if (check) wf_strings_add_all(flags, "", heap_flags);
    if (for_debugger) wf_strings_add(flags, "-O0");
    wf_strings_add(flags, "-DWF_EMU_WATCH=%s", check ? "WF_EMU_CHECK" : "WF_EMU_LOCKSTEP");
    return wf_strings_status(flags);
}
