/* Fills the driver table from NVIDIA's libcuda.so.1, checks its version and starts it; and keeps
 * track of forks, after which it can't be used. */
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "os/threads.h"
#include "runtime/device.h"

static const char library_name[] = "libcuda.so.1";

#define SYMBOL_ROW(field, symbol, parameters) {#symbol, offsetof(wf_driver, field)},
static const struct {
    const char *name;
    size_t offset;
} symbols[] = {WF_DRIVER_FUNCTIONS(SYMBOL_ROW)};

typedef struct cuda_library {
    wf_driver table;
    const char *missing; /* the first symbol that it lacks */
} cuda_library;

static cuda_library library; /* constant once `loaded` is set */
static atomic_bool loaded;
static atomic_bool started;
static atomic_ullong loads_searched; /* the dynamic linker's count when libcuda was last absent */
static wf_fork_state fork_state;     /* written only while the process has one thread */

/* Held across fork, so it must never be held while waiting for a driver or loading a library. */
static wf_mutex lock = WF_MUTEX_INIT;

static void before_fork(void) {
    wf_mutex_lock(&lock);
}

static void after_fork_in_parent(void) {
    wf_mutex_unlock(&lock);
}

static void after_fork_in_child(void) {
    fork_state = atomic_load(&started) ? WF_FORKED_AFTER_CUDA : WF_FORKED;
    wf_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    wf_on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
}

wf_fork_state wf_cuda_fork_state(void) {
    return fork_state;
}

wf_status wf_cuda_fork_failure(const char *subject) {
    return wf_fail(WF_ERROR_UNAVAILABLE,
                   "%s: CUDA can't be used after a fork from a process that had started it; start "
                   "the child with exec or spawn, fork before using the GPU, or use the CPU on "
                   "host memory",
                   subject);
}

void wf_cuda_note_started(void) {
    /* Reading first keeps the cache line shared between threads. */
    if (!atomic_load_explicit(&started, memory_order_relaxed)) atomic_store(&started, true);
}

/* Fills the table, unless `handle` is NULL. It is never closed: the table lasts as long as the
 * process. */
static bool load(wf_library *handle) {
    if (!handle) return false;
    cuda_library found = {0};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *function = wf_library_symbol(handle, symbols[i].name);
        memcpy((char *)&found.table + symbols[i].offset, (const void *)&function, sizeof function);
        if (!function && !found.missing) found.missing = symbols[i].name;
    }
    wf_mutex_lock(&lock);
    if (!atomic_load(&loaded)) {
        library = found;
        atomic_store(&loaded, true);
    }
    wf_mutex_unlock(&lock);
    return true;
}

/* Our lock keeps a fork from happening inside wf_library_load_count. */
static unsigned long long load_count(void) {
    wf_mutex_lock(&lock);
    const unsigned long long count = wf_library_load_count();
    wf_mutex_unlock(&lock);
    return count;
}

/* Whether something else has loaded libcuda. Asking searches the disk, so it is done only after
 * something new has loaded. */
static bool find_resident(void) {
    unsigned long long count = load_count();
    if (count == atomic_load(&loads_searched)) return false;
    if (load(wf_library_open_if_loaded(library_name))) return true;
    wf_library_error(); /* leaves no error of ours for the caller to find */
    atomic_store(&loads_searched, count);
    return false;
}

const wf_driver *wf_cuda_resident(void) {
    if (!atomic_load(&loaded) && !find_resident()) return NULL;
    const wf_driver *table = &library.table;
    return table->pointer_attributes && table->error_name && table->error_text ? table : NULL;
}

/* Machine code runs on any driver of its toolkit's major version that has the features it uses. PTX
 * needs the minor version too, but only some GPUs need it, so loading the kernels reports that. */
static wf_status check_version(const wf_driver *driver) {
    const int needed = (int)wf_larger(WF_CUDA_TOOLKIT_MAJOR * UINT64_C(1000), CU_OLDEST_VERSION);
    int version = 0;
    cu_result result = driver->version(&version);
    if (result) return wf_driver_failure(driver, "cuda", result, "reading the driver's version");
    if (version >= needed) return WF_OK;
    return wf_fail(WF_ERROR_UNAVAILABLE,
                   "cuda: the NVIDIA driver is too old: it supports CUDA %d.%d, and this build of "
                   "warpfold needs %d.%d; update it%s",
                   version / 1000, version % 1000 / 10, needed / 1000, needed % 1000 / 10,
                   version >= CU_OLDEST_VERSION ? ", or rebuild with an older toolkit" : "");
}

/* A version says more than a missing symbol does, and needs no initialisation. */
static wf_status check_library(void) {
    const wf_driver *table = &library.table;
    const bool can_tell = table->version && table->error_name && table->error_text;
    const wf_status status = can_tell ? check_version(table) : WF_OK;
    if (status || !library.missing) return status;
    return wf_fail(WF_ERROR_UNAVAILABLE,
                   "cuda: the NVIDIA driver is too old: %s lacks %s; update it", library_name,
                   library.missing);
}

static wf_status initialise(const wf_driver *driver) {
    cu_result result = driver->init(0);
    /* This is how the driver refuses the child of a process that had initialised it. */
    if (result == CU_NOT_INITIALIZED && fork_state != WF_NOT_FORKED)
        return wf_cuda_fork_failure("cuda");
    if (result) {
        /* Whatever the error, no GPU can be used: a missing kernel module is "unknown", say. */
        wf_set_driver_message(driver, "cuda", result, "starting the driver");
        return WF_ERROR_UNAVAILABLE;
    }
    wf_cuda_note_started();
    return WF_OK;
}

wf_status wf_cuda_start(const wf_driver **driver) {
    if (fork_state == WF_FORKED_AFTER_CUDA) return wf_cuda_fork_failure("cuda");
    if (!atomic_load(&loaded) && !load(wf_library_open(library_name)))
        return wf_fail(WF_ERROR_UNAVAILABLE, "cuda: no NVIDIA driver was found (%s)",
                       wf_library_error());
    wf_status status = check_library();
    if (!status) status = initialise(&library.table);
    if (!status) *driver = &library.table;
    return status;
}
