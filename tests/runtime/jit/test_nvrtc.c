/* Compiling for a GPU, which needs none. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/nvrtc.h"
#include "runtime/device.h"
#include "runtime/jit/sources.h"
#include "support/scratch.h"
#include "support/test.h"

enum { KNOWN_GPU = 90, UNKNOWN_GPU = 990 };

static wf_module module = {.name = "module.cu"};

static wf_status compile(wf_compile_request request, int architecture) {
    wf_buffer_free(&module.code.bytes);
    wf_buffer_free(&module.code.symbols);
    request.options.name = module.name;
    return wf_compile_for_gpu(&request, (wf_gpu_target){architecture, INT_MAX}, &module.code);
}

static void assert_symbol(wf_symbol_kind kind, const char *name, const char *part) {
    const char *symbol = "";
    assert_ok(wf_module_symbol(&module, kind, name, &symbol));
    assert_non_null(strstr(symbol, part));
}

/* The second round comes from the cache. */
static void a_source_becomes_machine_code_with_its_names(void **state) {
    (void)state;
    need_compiler("cuda");
    const wf_compile_request request = {.source = wf_files_test_module->text,
                                        .options.instances =
                                            (const char *[]){MODULE_INSTANCE, NULL}};
    for (int round = 0; round < 2; round++) {
        assert_ok(compile(request, KNOWN_GPU));
        assert_int_equal(count_files(scratch_path("cache").text, NULL), 1);
        assert_memory_equal(module.code.image, ELFMAG, SELFMAG);
        assert_symbol(WF_SYMBOL_KERNEL, "number", "number");
        assert_symbol(WF_SYMBOL_KERNEL, "add", "_Z3addPi");
        assert_symbol(WF_SYMBOL_KERNEL, "outer::inner::nested", "6nestedEPi");
        assert_symbol(WF_SYMBOL_KERNEL, "unnamed", "7unnamedEPi");
        assert_symbol(WF_SYMBOL_KERNEL, MODULE_INSTANCE, "_Z5scaleIiLi5EEvPT_");
        const char *symbol,
            *variables[] = {"weights", "spare", "both", "boxed", "fixed", "pointer", "unmangled"};
        for (size_t i = 0; i < COUNT_OF(variables); i++)
            assert_symbol(WF_SYMBOL_VARIABLE, variables[i], variables[i]);
        assert_symbol(WF_SYMBOL_VARIABLE, "outer::inner::depth", "_ZN5outer5inner5depthE");
        assert_fails(wf_module_symbol(&module, WF_SYMBOL_KERNEL, "twice", &symbol),
                     WF_ERROR_ARGUMENT, "overloads");
    }
}

static void an_unknown_gpu_gets_ptx_that_is_fused_only_on_request(void **state) {
    (void)state;
    need_compiler("cuda");
    wf_compile_request request = {.source =
                                      "__global__ void k(T *x) { x[0] = x[1] * x[2] + x[3]; }",
                                  .options.defines = (const char *[]){"T=float", NULL}};
    assert_ok(compile(request, UNKNOWN_GPU));
    assert_non_null(strstr(module.code.image, "mul.rn.f32"));
    assert_null(strstr(module.code.image, "fma.rn.f32"));
    request.options.nvrtc_options = (const char *[]){"--fmad=true", NULL};
    assert_ok(compile(request, UNKNOWN_GPU));
    assert_non_null(strstr(module.code.image, "fma.rn.f32"));
    assert_fails(compile(request, 20), WF_ERROR_UNAVAILABLE, "compute capability 2.0");
}

static void only_ndebug_itself_removes_assertions(void **state) {
    (void)state;
    need_compiler("cuda");
    wf_compile_request request = {.source = "__global__ void k(int x) { assert(x); }",
                                  .options.defines = (const char *[]){"NDEBUG_LEVEL=1", NULL}};
    assert_ok(compile(request, UNKNOWN_GPU));
    assert_non_null(strstr(module.code.image, "__assertfail"));
    request.options.defines = (const char *[]){"NDEBUG=1", NULL};
    assert_ok(compile(request, UNKNOWN_GPU));
    assert_null(strstr(module.code.image, "__assertfail"));
}

static void the_sum_compiles_from_embedded_headers(void **state) {
    (void)state;
    need_compiler("cuda");
    const char *sources[] = {SUM_SOURCE(4, 24, 8), SUM_SOURCE(8, 53, 11), SUM_SOURCE(2, 8, 8),
                             SUM_SOURCE(1, 0, 0)};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        assert_ok(compile((wf_compile_request){.source = sources[i], .headers = wf_files_kernels},
                          KNOWN_GPU));
        assert_symbol(WF_SYMBOL_KERNEL, "wf_sum_kernel", "wf_sum_kernel");
    }
}

static void errors_come_with_the_users_own_lines(void **state) {
    (void)state;
    need_compiler("cuda");
    wf_compile_request request = {
        .source = "\xef\xbb\xbf#include \"mine.h\"\r\n\r\nint a = \\\r\nwrong;"};
    const wf_path folder = scratch_path("my headers");
    write_scratch_file("my headers/mine.h", "");
    assert_fails(compile(request, KNOWN_GPU), WF_ERROR_COMPILE, "mine.h");
    request.options.include_folders = (const char *[]){folder.text, NULL};
    assert_fails(compile(request, KNOWN_GPU), WF_ERROR_COMPILE, "module.cu(4): error");
    request.options.nvrtc_options = (const char *[]){"--no-such-option", NULL};
    assert_fails(compile(request, KNOWN_GPU), WF_ERROR_COMPILE, "--no-such-option");
    request.options.nvrtc_options = (const char *[]){"-I.", NULL};
    assert_fails(compile(request, KNOWN_GPU), WF_ERROR_ARGUMENT, "include_folders");
}

/* Last, since it changes WARPFOLD_NVRTC. */
static void a_missing_nvrtc_is_explained(void **state) {
    (void)state;
    const wf_compile_request request = {.source = ""};
    unsetenv("WARPFOLD_NVRTC");
    assert_fails(wf_compile_for_gpu(&request, (wf_gpu_target){KNOWN_GPU, 11}, &(wf_code){0}),
                 WF_ERROR_UNAVAILABLE, "comes with the CUDA toolkit");
    setenv("WARPFOLD_NVRTC", scratch_path("absent.so").text, 1);
    assert_fails(compile(request, KNOWN_GPU), WF_ERROR_UNAVAILABLE, "absent.so");
    setenv("WARPFOLD_NVRTC", "libold_nvrtc.so", 1);
    assert_fails(compile(request, KNOWN_GPU), WF_ERROR_UNAVAILABLE, "older than NVRTC 12.1");
    setenv("WARPFOLD_NVRTC", "libm.so.6", 1);
    assert_fails(compile(request, KNOWN_GPU), WF_ERROR_UNAVAILABLE, "lacks nvrtc");
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_becomes_machine_code_with_its_names),
        cmocka_unit_test(an_unknown_gpu_gets_ptx_that_is_fused_only_on_request),
        cmocka_unit_test(only_ndebug_itself_removes_assertions),
        cmocka_unit_test(the_sum_compiles_from_embedded_headers),
        cmocka_unit_test(errors_come_with_the_users_own_lines),
        cmocka_unit_test(a_missing_nvrtc_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
