/* Tells global memory from the rest, and says what a stray access was nearest to. */
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "emulator/checker/watch.h"
#include "emulator/registry.h"

/* Further than this from a region, an access is not put down to overrunning it. */
enum { NEAR = 1 << 20, NEAR_SHARED = 1 << 10, NULL_PAGE = 1 << 16 };

enum { BUFFERS = WF_EMU_MEMORY | WF_EMU_LENT_MEMORY };

typedef struct search {
    const wf_emu_access *access;
    wf_emu_span found;
} search;

/* The binary that holds a kernel holds its __device__ and __constant__ variables, and its strings.
 */
static int search_binary(struct dl_phdr_info *binary, size_t size, void *context) {
    (void)size;
    search *wanted = context;
    const wf_emu_access code = {.address = (uintptr_t)wanted->access->place, .bytes = 1};
    wf_emu_span data = {0};
    bool holds_code = false;
    for (unsigned i = 0; i < binary->dlpi_phnum; i++) {
        /* Thread-local variables that start as nonzero are the emulator's own. */
        uintptr_t locals = (uintptr_t)binary->dlpi_tls_data;
        wf_emu_span ours = {locals, locals + binary->dlpi_phdr[i].p_filesz};
        if (binary->dlpi_phdr[i].p_type == PT_TLS && locals && wf_emu_holds(ours, wanted->access))
            data = ours;
        if (binary->dlpi_phdr[i].p_type != PT_LOAD) continue;
        uintptr_t start = binary->dlpi_addr + binary->dlpi_phdr[i].p_vaddr;
        wf_emu_span segment = {start, start + binary->dlpi_phdr[i].p_memsz};
        holds_code |= wf_emu_holds(segment, &code);
        if (wf_emu_holds(segment, wanted->access)) data = segment;
    }
    if (holds_code) wanted->found = data;
    return holds_code;
}

static wf_emu_span span_of(const wf_emu_object *object) {
    return (wf_emu_span){(uintptr_t)object->start, (uintptr_t)object->start + object->bytes};
}

static wf_emu_span global_span(const wf_emu_access *access) {
    wf_emu_object object;
    if (wf_emu_find(access->address, BUFFERS, &object)) return span_of(&object);
    search wanted = {.access = access};
    dl_iterate_phdr(search_binary, &wanted);
    return wanted.found;
}

static bool is_near(wf_emu_span span, uintptr_t address, uintptr_t reach) {
    return address + reach >= span.start && address < span.end + reach;
}

static void relate(char *text, size_t room, uintptr_t address, wf_emu_span span, const char *what) {
    (void)snprintf(text, room, "%s %s of %zu bytes, at offset %td",
                   address < span.start ? "before the start of" : "past the end of", what,
                   (size_t)(span.end - span.start), (ptrdiff_t)(address - span.start));
}

static void explain(const wf_emu_worker *worker, uintptr_t address, char *text, size_t room) {
    wf_emu_span dynamic = wf_emu_dynamic_span(worker), fixed = worker->block.static_shared;
    wf_emu_span area = {(uintptr_t)worker->shared, dynamic.end};
    wf_emu_object object;
    if (address < NULL_PAGE)
        (void)snprintf(text, room, "through a null pointer");
    else if (wf_emu_find(address, WF_EMU_FREED_MEMORY, &object))
        (void)snprintf(text, room, "in a buffer of %zu bytes that has been freed", object.bytes);
    else if (is_near(area, address, 4 * (uintptr_t)NEAR_SHARED))
        relate(text, room, address, dynamic, "dynamic shared memory");
    else if (is_near(fixed, address, NEAR_SHARED))
        relate(text, room, address, fixed, "static shared memory");
    else if (wf_emu_find_nearest(address, BUFFERS, &object) &&
             is_near(span_of(&object), address, object.bytes < NEAR ? object.bytes + 4096 : NEAR))
        relate(text, room, address, span_of(&object),
               object.kind == WF_EMU_HOST_MEMORY ? "a pinned buffer" : "a device buffer");
    else
        (void)snprintf(text, room,
                       "outside every device buffer: %#zx is a host pointer, or far out of bounds",
                       (size_t)address);
}

static _Noreturn void fail_bounds(wf_emu_worker *worker, const wf_emu_access *access) {
    char place[WF_EMU_PLACE_BYTES], where[160], cause[WF_EMU_MESSAGE_BYTES];
    wf_emu_name_place(access->place, place);
    explain(worker, access->address, where, sizeof where);
    (void)snprintf(cause, sizeof cause, "%s %zu byte%s at %s, %s", wf_emu_verb(access->kind),
                   access->bytes, access->bytes == 1 ? "" : "s", place, where);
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
    wf_emu_object object = {(char *)access->address, access->bytes, WF_EMU_LENT_MEMORY, 0};
    if (access->kind == WF_EMU_RELEASE) {
        wf_emu_unregister(access->address, WF_EMU_LENT_MEMORY, &object);
        memset(worker->watch->known, 0, sizeof worker->watch->known);
    } else if (object.start && object.bytes > 0 && !wf_emu_register(object)) {
        wf_emu_fail(worker, CU_OUT_OF_MEMORY, "left no memory to check it with");
    }
}
