#include "emulator/checker/place.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/registry.h"
#include "os/process.h"
#include "runtime/jit/jit.h"

typedef struct kept_file {
    struct kept_file *next;
    int descriptor;
    char path[];
} kept_file;

static kept_file *kept; /* under the registry's lock */

static int has_path(struct dl_phdr_info *binary, size_t size, void *path) {
    (void)size;
    return strcmp(binary->dlpi_name, path) == 0;
}

static void close_unloaded(void) {
    for (kept_file **link = &kept, *file; (file = *link);) {
        if (dl_iterate_phdr(has_path, file->path)) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        close(file->descriptor);
        free(file);
    }
}

void wf_emu_keep_lines(const char *path) {
    kept_file *file = malloc(sizeof *file + strlen(path) + 1);
    if (!file) return;
    memcpy(file->path, path, strlen(path) + 1);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    wf_emu_lock();
    close_unloaded();
    file->next = kept;
    kept = file;
    wf_emu_unlock();
}

/* A path by which another process can read the binary that was loaded under `name`. */
static wf_path readable_path(const char *name) {
    wf_path path;
    if (name[0])
        (void)snprintf(path.text, sizeof path.text, "%s", name);
    else
        (void)snprintf(path.text, sizeof path.text, "/proc/%d/exe", (int)getpid());
    wf_emu_lock();
    const kept_file *file = kept;
    while (file && strcmp(file->path, name) != 0) file = file->next;
    if (file)
        (void)snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", (int)getpid(),
                       file->descriptor);
    wf_emu_unlock();
    return path;
}

static bool is_users(const char *line) {
    return !strstr(line, "/emulator/device/") && !strstr(line, "/include/c++/");
}

/* addr2line lists the line and then those that it was inlined into. NULL if it knows none. */
static const char *choose_line(char *lines) {
    const char *chosen = NULL;
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        if (line[0] == '?' || strstr(line, "addr2line: ") || (chosen && is_users(chosen))) continue;
        char *remark = strstr(line, " (discriminator");
        if (remark) *remark = '\0';
        chosen = line;
    }
    const char *folder_end = chosen ? strrchr(chosen, '/') : NULL;
    return folder_end ? folder_end + 1 : chosen;
}

void wf_emu_name_place(const void *place, char name[WF_EMU_PLACE_BYTES]) {
    Dl_info symbol;
    struct link_map *map;
    if (!dladdr1(place, &symbol, (void **)&map, RTLD_DL_LINKMAP)) {
        (void)snprintf(name, WF_EMU_PLACE_BYTES, "%p", place);
        return;
    }
    /* The byte before a return address is in the call. */
    char offset[24];
    (void)snprintf(offset, sizeof offset, "%#zx", (size_t)((uintptr_t)place - 1 - map->l_addr));
    wf_path program, binary = readable_path(map->l_name);
    const char *arguments[] = {program.text, "-i", "-e", binary.text, offset, NULL}, *line = NULL;
    wf_buffer lines = {0};
    int code;
    if (wf_program_find("addr2line", &program) && !wf_program_run(arguments, &lines, &code) &&
        lines.size > 0)
        line = choose_line(lines.bytes);
    if (line)
        (void)snprintf(name, WF_EMU_PLACE_BYTES, "%s", line);
    else
        (void)snprintf(name, WF_EMU_PLACE_BYTES, "%.120s+%s (binutils' addr2line gave no line)",
                       symbol.dli_fname, offset);
    wf_buffer_free(&lines);
}
