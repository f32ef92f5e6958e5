/* Makes sense of addresses: tells global memory from the rest, says what a stray access was nearest
 * to, and finds the source line of a place in a kernel. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/checker/checker.h"
#include "os/process.h"

/* ---- Bounds ---- */

/* Further than this from a region, an access is not put down to overrunning it. */
enum { NEAR = 1 << 20, NEAR_SHARED = 1 << 10, NULL_PAGE = 1 << 16 };

enum { BUFFERS = WF_EMU_MEMORY | WF_EMU_OTHER_MEMORY };

static wf_emu_span span_of(const wf_emu_object *object) {
    return (wf_emu_span){(uintptr_t)object->start, (uintptr_t)object->start + object->bytes};
}

/* The region of global memory that the access starts in, or an empty one. The binary that holds a
 * kernel holds its __device__ and __constant__ variables and its strings; and of its thread-local
 * variables, those that start as nonzero are the emulator's own. */
static wf_emu_span global_span(const wf_emu_access *access) {
    wf_emu_object object;
    if (wf_emu_find(access->address, BUFFERS, &object)) return span_of(&object);
    wf_emu_span segment;
    wf_binary_find_segment(access->place, access->address, &segment.start, &segment.end);
    return segment;
}

static bool is_near(wf_emu_span span, uintptr_t address, uintptr_t reach) {
    return address + reach >= span.start && address < span.end + reach;
}

static void relate(char *text, size_t capacity, uintptr_t address, wf_emu_span span,
                   const char *what) {
    (void)snprintf(text, capacity, "%s %s of %zu bytes, at offset %td",
                   address < span.start ? "before the start of" : "past the end of", what,
                   (size_t)(span.end - span.start), (ptrdiff_t)(address - span.start));
}

/* Writes where a stray address is, in words. */
static void explain(const wf_emu_worker *worker, uintptr_t address, char *text, size_t capacity) {
    wf_emu_span dynamic = wf_emu_dynamic_span(worker), fixed = worker->block.static_shared;
    wf_emu_span area = {(uintptr_t)worker->shared, dynamic.end};
    wf_emu_object object;
    if (address < NULL_PAGE)
        (void)snprintf(text, capacity, "through a null pointer");
    else if (wf_emu_find(address, WF_EMU_FREED_MEMORY, &object))
        (void)snprintf(text, capacity, "in a buffer of %zu bytes that has been freed",
                       object.bytes);
    else if (is_near(area, address, 4 * (uintptr_t)NEAR_SHARED))
        relate(text, capacity, address, dynamic, "dynamic shared memory");
    else if (is_near(fixed, address, NEAR_SHARED))
        relate(text, capacity, address, fixed, "static shared memory");
    else if (wf_emu_find_nearest(address, BUFFERS, &object) &&
             is_near(span_of(&object), address, object.bytes < NEAR ? object.bytes + 4096 : NEAR))
        relate(text, capacity, address, span_of(&object),
               object.kind == WF_EMU_HOST_MEMORY ? "a pinned buffer" : "a device buffer");
    else
        (void)snprintf(text, capacity,
                       "outside every device buffer: %#zx is a host pointer, or far out of bounds",
                       (size_t)address);
}

static _Noreturn void fail_bounds(wf_emu_worker *worker, const wf_emu_access *access) {
    char line[WF_EMU_LINE_BYTES], where[160], cause[WF_EMU_MESSAGE_BYTES];
    wf_emu_source_line(access->place, line);
    explain(worker, access->address, where, sizeof where);
    (void)snprintf(cause, sizeof cause, "%s %zu byte%s at %s, %s", wf_emu_verb(access->kind),
                   access->bytes, access->bytes == 1 ? "" : "s", line, where);
    wf_emu_fail(worker, CU_ILLEGAL_ADDRESS, cause);
}

void wf_emu_check_bounds(wf_emu_worker *worker, const wf_emu_access *access) {
    wf_emu_watch *watch = worker->watch;
    for (unsigned i = 0; i < WF_EMU_KNOWN_SPANS; i++)
        if (wf_emu_holds(watch->known[i], access)) return;
    wf_emu_span span = global_span(access);
    if (!wf_emu_holds(span, access)) fail_bounds(worker, access);
    watch->known[watch->next_known++ % WF_EMU_KNOWN_SPANS] = span;
}

void wf_emu_track_heap(wf_emu_worker *worker, const wf_emu_access *access) {
    wf_emu_object object = {(char *)access->address, access->bytes, WF_EMU_OTHER_MEMORY, 0};
    if (access->kind == WF_EMU_RELEASE) {
        wf_emu_unregister(access->address, WF_EMU_OTHER_MEMORY, &object);
        memset(worker->watch->known, 0, sizeof worker->watch->known);
    } else if (object.start && object.bytes > 0 && !wf_emu_register(object)) {
        wf_emu_fail(worker, CU_OUT_OF_MEMORY, "left no memory to check it with");
    }
}

/* ---- Source lines ---- */

/* A loaded library whose file has been removed, but is still open. */
typedef struct open_file {
    struct open_file *next;
    wf_descriptor descriptor;
    char path[];
} open_file;

static open_file *open_files; /* under the registry's lock */

static void close_unloaded(void) {
    for (open_file **link = &open_files, *file; (file = *link);) {
        if (wf_library_is_loaded(file->path)) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        wf_descriptor_close(file->descriptor);
        free(file);
    }
}

void wf_emu_keep_lines(const char *path) {
    open_file *file = malloc(sizeof *file + strlen(path) + 1);
    if (!file) return;
    memcpy(file->path, path, strlen(path) + 1);
    file->descriptor = wf_file_open(path);
    wf_emu_lock();
    close_unloaded();
    file->next = open_files;
    open_files = file;
    wf_emu_unlock();
}

/* A path by which another process can read the binary that was loaded under `name`. */
static wf_path readable_path(const char *name) {
    wf_path path = wf_own_program_link();
    if (name[0]) (void)snprintf(path.text, sizeof path.text, "%s", name);
    wf_emu_lock();
    const open_file *file = open_files;
    while (file && strcmp(file->path, name) != 0) file = file->next;
    if (file) path = wf_own_descriptor_link(file->descriptor);
    wf_emu_unlock();
    return path;
}

static bool is_users(const char *line) {
    return !strstr(line, "/emulator/device/") && !strstr(line, "/include/c++/");
}

/* addr2line lists the line and then those that it was inlined into. This gives the first that is
 * the user's, without its folder; or NULL if none is known. */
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

void wf_emu_source_line(const void *place, char name[WF_EMU_LINE_BYTES]) {
    wf_binary_address found;
    if (!wf_binary_find(place, &found)) {
        (void)snprintf(name, WF_EMU_LINE_BYTES, "%p", place);
        return;
    }
    /* The byte before a return address is in the call. */
    char offset[24];
    (void)snprintf(offset, sizeof offset, "%#zx", (size_t)(found.offset - 1));
    wf_path program, binary = readable_path(found.path);
    const char *arguments[] = {program.text, "-i", "-e", binary.text, offset, NULL}, *line = NULL;
    wf_buffer lines = {0};
    int code;
    if (wf_program_find("addr2line", &program) && !wf_program_run(arguments, &lines, &code) &&
        lines.size > 0)
        line = choose_line(lines.bytes);
    if (line)
        (void)snprintf(name, WF_EMU_LINE_BYTES, "%s", line);
    else
        (void)snprintf(name, WF_EMU_LINE_BYTES, "%.120s+%s (binutils' addr2line gave no line)",
                       found.name, offset);
    wf_buffer_free(&lines);
}
