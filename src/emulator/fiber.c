#include "emulator/fiber.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

enum { STACK_BYTES = 128 << 10, CACHE_LINE = 64 };

/* Linux 6.13's MADV_GUARD_INSTALL, a guard page that doesn't split its mapping. */
enum { INSTALL_GUARD = 102 };

/* Otherwise each guard costs two of the 65,530 mappings that a process may have by default. */
static atomic_int spare_guards = 8192;

/* What wf_emu_switch pops, as wf_emu_fiber_start expects it. */
typedef struct first_frame {
    void (*entry)(void *);
    void *argument;
#ifdef __x86_64__
    void *other_registers[4];
#else
    void *other_registers[17];
#endif
    void (*resume)(void);
} first_frame;

void wf_emu_fiber_start(void);

#ifdef WF_EMU_SANITIZED
static void announce_arrival(wf_emu_fiber *fiber) {
#ifdef __SANITIZE_ADDRESS__
    wf_emu_fiber *previous = fiber->previous;
    __sanitizer_finish_switch_fiber(fiber->sanitizer, &previous->bottom, &previous->size);
#else
    (void)fiber;
#endif
}

static void enter_sanitized(void *argument) {
    wf_emu_fiber *fiber = argument;
    announce_arrival(fiber);
    fiber->entry(fiber->argument);
}

void wf_emu_fiber_switch(wf_emu_fiber *from, wf_emu_fiber *to) {
    void *load = to->stack_pointer;
#ifdef __SANITIZE_ADDRESS__
    to->previous = from;
    __sanitizer_start_switch_fiber(&from->sanitizer, to->bottom, to->size);
#else
    from->sanitizer = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->sanitizer, 0);
#endif
    wf_emu_switch(&from->stack_pointer, load);
    announce_arrival(from);
}
#endif

static size_t guard_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void guard(wf_emu_fiber *fiber) {
    if (madvise(fiber->mapping, guard_bytes(), INSTALL_GUARD) == 0) return;
    fiber->spent_guard = true;
    if (atomic_fetch_sub(&spare_guards, 1) > 0) mprotect(fiber->mapping, guard_bytes(), PROT_NONE);
}

bool wf_emu_fiber_create(wf_emu_fiber *fiber, unsigned number, void (*entry)(void *),
                         void *argument) {
    size_t bytes = guard_bytes() + STACK_BYTES;
    char *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) return false;
    /* Neighbouring stacks merge into one mapping, and each uses only its top. */
    madvise(mapping, bytes, MADV_NOHUGEPAGE);
    *fiber = (wf_emu_fiber){.mapping = mapping, .top = mapping + bytes};
    guard(fiber);

#ifdef WF_EMU_SANITIZED
    fiber->bottom = mapping + guard_bytes();
    fiber->size = STACK_BYTES;
    fiber->entry = entry;
    fiber->argument = argument;
    entry = enter_sanitized;
    argument = fiber;
#endif
#ifdef __SANITIZE_THREAD__
    fiber->sanitizer = __tsan_create_fiber(0);
#endif

    /* Tops at the same offset in their pages would all compete for one set of the cache. */
    size_t stagger = (size_t)(number * 5 % 64) * CACHE_LINE;
    first_frame *frame = (first_frame *)(mapping + bytes - stagger) - 1;
    *frame = (first_frame){.entry = entry, .argument = argument, .resume = wf_emu_fiber_start};
    fiber->stack_pointer = frame;
    return true;
}

void wf_emu_fiber_destroy(wf_emu_fiber *fiber) {
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(fiber->mapping, guard_bytes() + STACK_BYTES);
#endif
#ifdef __SANITIZE_THREAD__
    __tsan_destroy_fiber(fiber->sanitizer);
#endif
    munmap(fiber->mapping, guard_bytes() + STACK_BYTES);
    if (fiber->spent_guard) atomic_fetch_add(&spare_guards, 1);
}
