#include "io/mapping.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/progress.h"

enum {
    MAX_WINDOWS = 64,
    FAULT_AROUND_BYTES = 64 << 10, /* what Linux maps for one fault, by default */
};

struct wf_mapping {
    char *_Atomic start; /* set last and cleared first, so that the handler sees whole entries */
    atomic_size_t length;
    size_t lead; /* from the page boundary to the first byte asked for */
    atomic_bool claimed, damaged;
};

static wf_mapping windows[MAX_WINDOWS];
static struct sigaction earlier_action;
static bool guarded;

static bool replace_with_zeros(uintptr_t address) {
    for (wf_mapping *window = windows; window < windows + MAX_WINDOWS; window++) {
        char *start = window->start;
        size_t length = window->length;
        if (!start || address - (uintptr_t)start >= length || start != window->start) continue;
        window->damaged = true;
        /* On Linux mmap is a bare system call, and so safe in a handler. */
        return mmap(start, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
               MAP_FAILED;
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *details, void *context) {
    (void)context;
    int saved_errno = errno;
    if (details->si_code != BUS_ADRERR || !replace_with_zeros((uintptr_t)details->si_addr)) {
        (void)sigaction(number, &earlier_action, NULL);
        (void)raise(number);
    }
    errno = saved_errno;
}

static void install_guard(void) {
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    guarded = sigaction(SIGBUS, &action, &earlier_action) == 0;
}

static bool guard_is_ready(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sigset_t blocked;
    return pthread_once(&once, install_guard) == 0 && guarded &&
           pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGBUS);
}

static wf_mapping *claim_window(void) {
    for (wf_mapping *window = windows; window < windows + MAX_WINDOWS; window++)
        if (!atomic_exchange(&window->claimed, true)) return window;
    return NULL;
}

/* MAP_POPULATE would hold the address space's lock throughout, and so stall the other windows. */
static void fault_in(const volatile char *start, size_t length) {
    for (size_t at = 0; at < length; at += FAULT_AROUND_BYTES) (void)start[at];
}

wf_mapping *wf_mapping_open(int descriptor, uint64_t offset, size_t bytes) {
    wf_mapping *window = guard_is_ready() ? claim_window() : NULL;
    if (!window) return NULL;
    size_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    size_t length = lead + bytes;
    char *start = mmap(NULL, length, PROT_READ, MAP_SHARED, descriptor, (off_t)(offset - lead));
    if (start == MAP_FAILED) {
        window->claimed = false;
        return NULL;
    }
    window->lead = lead;
    window->length = length;
    window->damaged = false;
    window->start = start;
    /* A file that isn't cached yet is then read ahead in huge pages, which map far faster. */
    (void)madvise(start, length, MADV_HUGEPAGE);
    (void)madvise(start, length, MADV_SEQUENTIAL);
    fault_in(start, length);
    wf_progress_add(bytes);
    return window;
}

const void *wf_mapping_data(const wf_mapping *window) {
    return window->start + window->lead;
}

bool wf_mapping_is_damaged(const wf_mapping *window) {
    return window->damaged;
}

void wf_mapping_close(wf_mapping *window) {
    if (!window) return;
    (void)munmap(atomic_exchange(&window->start, NULL), window->length);
    window->claimed = false;
}
