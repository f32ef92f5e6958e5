/* Finds an NVRTC that suits the driver, in each place where toolkits and Python's wheels put one,
 * and fills its table of functions. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "os/process.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/driver.h"

enum {
    OLDEST_MAJOR = CU_OLDEST_VERSION / 1000,
    OLDEST_MINOR = CU_OLDEST_VERSION % 1000 / 10,
    NEWEST_MAJOR = 13
};

#define SYMBOL_ROW(field, symbol, result, parameters) {#symbol, offsetof(wf_nvrtc, field)},
static const struct {
    const char *name;
    size_t offset;
} symbols[] = {WF_NVRTC_FUNCTIONS(SYMBOL_ROW)};

static bool is_too_old(wf_library *handle) {
    rtc_result (*version)(int *, int *) =
        (rtc_result(*)(int *, int *))wf_library_symbol(handle, "nvrtcVersion");
    int major = 0, minor = 0;
    return version && !version(&major, &minor) && 1000 * major + 10 * minor < CU_OLDEST_VERSION;
}

/* Opens the latest libnvrtc, up to version `newest`, that isn't too old. `folder` is empty for the
 * dynamic linker's own search. */
static wf_library *open_newest(const char *folder, wf_library *(*opener)(const char *name),
                               int newest) {
    wf_library *handle = NULL;
    for (int major = newest; major >= OLDEST_MAJOR && !handle; major--) {
        char name[32];
        snprintf(name, sizeof name, "libnvrtc.so.%d", major);
        handle = opener(*folder ? wf_path_join(folder, name).text : name);
        if (!handle || !is_too_old(handle)) continue;
        wf_library_close(handle);
        handle = NULL;
    }
    return handle;
}

static wf_library *open_in_toolkit(const char *root, int newest) {
    if (!root) return NULL;
    wf_library *handle = open_newest(wf_path_join(root, "lib64").text, wf_library_open, newest);
    return handle ? handle : open_newest(wf_path_join(root, "lib").text, wf_library_open, newest);
}

/* nvcc's folder is ROOT/bin. A link to it may be in another prefix, and either may have NVRTC. */
static wf_library *open_beside_nvcc(int newest) {
    wf_path nvcc[2];
    const char *chosen = wf_trusted_setting("CUDACXX");
    if (!wf_program_find(chosen ? chosen : "nvcc", &nvcc[0]) ||
        !wf_path_resolve(nvcc[0].text, &nvcc[1]))
        return NULL;
    wf_library *handle = NULL;
    for (int i = 1; i >= 0 && !handle; i--) {
        *strrchr(nvcc[i].text, '/') = '\0';
        handle = open_in_toolkit(wf_path_join(nvcc[i].text, "..").text, newest);
    }
    return handle;
}

typedef struct package_folder {
    _Atomic(struct package_folder *) next;
    char path[];
} package_folder;

static _Atomic(package_folder *) package_folders;

wf_status wf_nvrtc_add_package_folder(const char *path) {
    const size_t bytes = strlen(path) + 1;
    package_folder *added = calloc(1, sizeof *added + bytes);
    if (!added) return wf_fail(WF_ERROR_MEMORY, "out of host memory for a folder's name");
    memcpy(added->path, path, bytes);
    _Atomic(package_folder *) *link = &package_folders;
    for (package_folder *found = NULL; !atomic_compare_exchange_strong(link, &found, added);
         found = NULL)
        link = &found->next;
    return WF_OK;
}

/* Until CUDA 12 each of NVIDIA's wheels has a folder of its own. From 13 they share one. */
static wf_library *open_in_wheels(int newest) {
    wf_library *handle = NULL;
    for (const package_folder *each = package_folders; each && !handle; each = each->next)
        for (int major = newest; major >= OLDEST_MAJOR && !handle; major--) {
            char wheel[32] = "nvidia/cuda_nvrtc/lib";
            if (major >= 13) snprintf(wheel, sizeof wheel, "nvidia/cu%d/lib", major);
            const wf_path folder = wf_path_join(each->path, wheel);
            if (*folder.text) handle = open_newest(folder.text, wf_library_open, major);
        }
    return handle;
}

static wf_status open_library(int driver_major, wf_library **handle) {
    const char *chosen = wf_trusted_setting("WARPFOLD_NVRTC");
    if (chosen) {
        *handle = wf_library_open(chosen);
        if (!*handle)
            return wf_fail(
                WF_ERROR_UNAVAILABLE,
                "compiling for a GPU needs NVRTC, and WARPFOLD_NVRTC can't be loaded: %s",
                wf_library_error());
        if (!is_too_old(*handle)) return WF_OK;
        return wf_fail(WF_ERROR_UNAVAILABLE, "WARPFOLD_NVRTC (%s) is older than NVRTC %d.%d",
                       chosen, OLDEST_MAJOR, OLDEST_MINOR);
    }
    const int newest = driver_major < NEWEST_MAJOR ? driver_major : NEWEST_MAJOR;
    *handle = open_newest("", wf_library_open_if_loaded, newest); /* PyTorch's, say */
    if (!*handle) *handle = open_in_toolkit(wf_trusted_setting("CUDA_HOME"), newest);
    if (!*handle) *handle = open_in_toolkit(wf_trusted_setting("CUDA_PATH"), newest);
    if (!*handle) *handle = open_newest("", wf_library_open, newest);
    if (!*handle) *handle = open_in_wheels(newest);
    if (!*handle) *handle = open_beside_nvcc(newest);
    if (!*handle) *handle = open_in_toolkit("/usr/local/cuda", newest);
    wf_library_error(); /* leaves no error of ours for the caller to find */
    if (*handle) return WF_OK;
    return wf_fail(
        WF_ERROR_UNAVAILABLE,
        "compiling for a GPU needs NVRTC, which comes with the CUDA toolkit, not the driver: no "
        "libnvrtc of version %d.%d or later that suits this CUDA %d driver is in CUDA_HOME, "
        "CUDA_PATH, the library path, %snvcc's toolkit or /usr/local/cuda; install one, or set "
        "WARPFOLD_NVRTC to its path",
        OLDEST_MAJOR, OLDEST_MINOR, driver_major, package_folders ? "pip's nvidia wheels, " : "");
}

/* Loads libnvrtc-builtins from beside NVRTC, which opens it by its bare name; that fails off the
 * library path unless it is loaded. */
static void load_builtins(const char *library, const int *version) {
    const char *slash = strrchr(library, '/');
    if (!slash) return;
    wf_path path;
    snprintf(path.text, sizeof path.text, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - library),
             library, version[0], version[1]);
    if (!wf_library_open(path.text))
        wf_library_error(); /* if it is needed, NVRTC's log will say so */
}

wf_status wf_nvrtc_load(int driver_major, wf_nvrtc *nvrtc, wf_sha256 *key) {
    wf_library *handle = NULL;
    const wf_status status = open_library(driver_major, &handle);
    if (status) return status;
    const char *path = wf_library_path(handle);
    if (!path) path = "NVRTC";
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *function = wf_library_symbol(handle, symbols[i].name);
        if (!function)
            return wf_fail(WF_ERROR_UNAVAILABLE, "%s lacks %s: NVRTC %d.%d or later is needed",
                           path, symbols[i].name, OLDEST_MAJOR, OLDEST_MINOR);
        memcpy((char *)nvrtc + symbols[i].offset, (const void *)&function, sizeof function);
    }
    int version[2] = {0};
    nvrtc->version(&version[0], &version[1]);
    load_builtins(path, version);
    wf_sha256_add(key, version, sizeof version);
    wf_cache_key_add_file(key, path);
    return WF_OK;
}
