#include "support/scratch.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/process.h"
#include "runtime/cuda/nvrtc.h"
#include "support/asserts.h"

static wf_path folder;
static pid_t owner;

static void remove_folder(void) {
    if (getpid() == owner) wf_remove_tree(folder.text);
}

void use_scratch_folder(void) {
    const char *temporary = getenv("TMPDIR");
    folder = wf_path_join(temporary && *temporary ? temporary : "/tmp", "warpfold-test-XXXXXX");
    owner = getpid();
    if (!mkdtemp(folder.text) || atexit(remove_folder)) {
        perror(folder.text);
        exit(EXIT_FAILURE);
    }
    setenv("WARPFOLD_CACHE", scratch_path("cache").text, 1);
    setenv("TMPDIR", folder.text, 1);
}

wf_path scratch_path(const char *name) {
    return wf_path_join(folder.text, name);
}

wf_path write_scratch_file(const char *name, const char *text) {
    const wf_path path = scratch_path(name);
    assert_true(wf_file_write(path.text, text, strlen(text)));
    return path;
}

int count_files(const char *path, wf_path *last) {
    int count = 0;
    DIR *listing = opendir(path);
    if (!listing) return 0;
    for (const struct dirent *item; (item = readdir(listing));) {
        if (item->d_name[0] == '.') continue;
        if (last) *last = wf_path_join(path, item->d_name);
        count++;
    }
    closedir(listing);
    return count;
}

static void need_nvrtc(void) {
    wf_nvrtc nvrtc;
    wf_sha256 key = wf_sha256_start();
    if (wf_nvrtc_load(INT_MAX, &nvrtc, &key) == WF_OK) return;
    const char *required = getenv("WARPFOLD_REQUIRE_GPU");
    if (required && strcmp(required, "1") == 0) fail_msg("%s", wf_last_error());
    skip_because("no NVRTC");
}

static void need_host_compiler(void) {
#ifdef UNDER_EMULATOR
    skip_because("no C++ compiler for this processor under qemu");
#else
    wf_path path;
    if (!getenv("CXX") && !wf_program_find("g++", &path) && !wf_program_find("c++", &path))
        skip_because("no C++ compiler");
#endif
}

void need_compiler(const char *id) {
    if (strncmp(id, "cuda", strlen("cuda")) == 0)
        need_nvrtc();
    else
        need_host_compiler();
}
