/* Where NVRTC is looked for. Each case puts a stand-in somewhere, whose missing functions then show
 * that it was found. A library stays loaded, so each runs in a child. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/child.h"
#include "runtime/cuda/nvrtc.h"
#include "support/scratch.h"
#include "support/test.h"

typedef struct layout {
    int major;
    const char *library;
    const char *packages;      /* a folder of Python's */
    const char *nvcc, *linked; /* the compiler, and a link to it */
    const char *variable, *value;
} layout;

static wf_path stand_in(void) {
    struct link_map *library = NULL;
    void *handle = dlopen("libnew_nvrtc.so", RTLD_NOW);
    assert_true(handle && !dlinfo(handle, RTLD_DI_LINKMAP, &library));
    wf_path path;
    assert_true(library && realpath(library->l_name, path.text));
    assert_int_equal(dlclose(handle), 0);
    return path;
}

static void link_in_scratch(const char *name, const char *target) {
    assert_int_equal(unlink(write_scratch_file(name, "").text), 0);
    assert_int_equal(symlink(target, scratch_path(name).text), 0);
}

static void search(void *context) {
    const layout *places = context;
    link_in_scratch(places->library, stand_in().text);
    setenv("PATH", "", 1);
    if (places->packages) {
        assert_ok(wf_nvrtc_add_package_folder(scratch_path("no packages").text));
        assert_ok(wf_nvrtc_add_package_folder(scratch_path(places->packages).text));
    }
    if (places->nvcc) assert_int_equal(chmod(write_scratch_file(places->nvcc, "").text, 0700), 0);
    if (places->linked) link_in_scratch(places->linked, scratch_path(places->nvcc).text);
    if (places->variable) setenv(places->variable, scratch_path(places->value).text, 1);
    wf_nvrtc nvrtc;
    wf_sha256 key = wf_sha256_start();
    assert_fails(wf_nvrtc_load(places->major, &nvrtc, &key), WF_ERROR_UNAVAILABLE, " lacks nvrtc");
}

static void assert_found(layout places) {
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", places.major);
    if (dlopen(name, RTLD_NOW))
        skip_because("the library path has an NVRTC of that version, which comes first");
    assert_true(passes_in_child(search, &places));
}

static void a_wheel_for_cuda_12(void **state) {
    (void)state;
    assert_found((layout){12, "a/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", .packages = "a"});
}

static void beside_nvcc_on_the_path(void **state) {
    (void)state;
    assert_found((layout){12, "c/lib64/libnvrtc.so.12", .nvcc = "c/bin/nvcc", .variable = "PATH",
                          .value = "c/bin"});
}

static void beside_the_nvcc_that_a_link_names(void **state) {
    (void)state;
    assert_found((layout){12, "d/lib/libnvrtc.so.12", .nvcc = "d/bin/nvcc", .linked = "e/bin/nvcc",
                          .variable = "PATH", .value = "e/bin"});
}

static void beside_cudacxx(void **state) {
    (void)state;
    assert_found((layout){12, "f/lib64/libnvrtc.so.12", .nvcc = "f/bin/nvcc-12",
                          .variable = "CUDACXX", .value = "f/bin/nvcc-12"});
}

/* Last, since asking for it may load the toolkit's. */
static void a_wheel_for_cuda_13(void **state) {
    (void)state;
    assert_found((layout){13, "b/nvidia/cu13/lib/libnvrtc.so.13", .packages = "b"});
}

int main(void) {
    use_scratch_folder();
    const char *const earlier[] = {"WARPFOLD_NVRTC", "CUDA_HOME", "CUDA_PATH", "CUDACXX"};
    for (size_t i = 0; i < COUNT_OF(earlier); i++) unsetenv(earlier[i]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wheel_for_cuda_12),
        cmocka_unit_test(beside_nvcc_on_the_path),
        cmocka_unit_test(beside_the_nvcc_that_a_link_names),
        cmocka_unit_test(beside_cudacxx),
        cmocka_unit_test(a_wheel_for_cuda_13),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
