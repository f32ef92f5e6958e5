/* The generated CUDA source, element by element. Many maps share a module, to compile only once. */
#include <math.h>
#include <string.h>

#include "map/expression.h"
#include "map/map.h"
#include "runtime/cuda/nvrtc.h"
#include "support/scratch.h"

enum { COUNT = 1024, RANDOM_MAPS = 80 };

/* What a compiler might be tempted to fuse or to simplify, losing a bit, a NaN or a zero's sign. */
static const char *const temptations[] = {"x*y + x",
                                          "x*x - 1",
                                          "x / 3",
                                          "x / 4",
                                          "1 / sqrt(x)",
                                          "sqrt(x*x)",
                                          "x + 0",
                                          "0 - x",
                                          "x - x",
                                          "x / x",
                                          "0 * x",
                                          "-(x - y)",
                                          "0 - abs(x)",
                                          "0 - (x < y)",
                                          "0 - x*x",
                                          "-abs(x) + 0",
                                          "(x < y) * -0",
                                          "x == x",
                                          "min(x, y)",
                                          "max(x, y)",
                                          "min(x, 0)",
                                          "max(x, -0)",
                                          "max(0, x)",
                                          "min(0/0, x)",
                                          "where(x, y, 1)",
                                          "where(x < y, x, y)",
                                          "where(x >= 0, x, -x)",
                                          "where(x == 0, 0, x)",
                                          "where(x > 0, x, 0)",
                                          "where(x > 0, x, 0 - x)",
                                          "x * (x > y)",
                                          "x + 1e999 * y",
                                          "1e-40 * 1e-3 + x"};

enum { MAPS = COUNT_OF(temptations) + RANDOM_MAPS };
static expression random_maps[RANDOM_MAPS];

static void choose_maps(wf_random *random) {
    for (int i = 0; i < RANDOM_MAPS; i++)
        random_expression(&random_maps[i], random, i < 4 ? 50 : i % 6);
}

static const char *text_of(int i) {
    return i < RANDOM_MAPS ? random_maps[i].text : temptations[i - RANDOM_MAPS];
}

static wf_buffer write_module(wf_type type) {
    wf_buffer source = {0};
    for (int i = 0; i < MAPS; i++) {
        wf_map *map = NULL;
        assert_ok(wf_map_create(text_of(i), &map));
        wf_buffer_print(&source, "namespace map%d {\n%s}\n", i, wf_map_source(map, type));
        wf_map_destroy(map);
    }
    wf_buffer_print(&source,
                    "typedef %s T;\n"
                    "__global__ void apply(const T *x, const T *y, const T *p, T *values) {\n"
                    "    const int i = blockIdx.x * blockDim.x + threadIdx.x;\n",
                    type == WF_F32 ? "float" : "double");
    for (int i = 0; i < MAPS; i++)
        wf_buffer_print(&source, "values[%d + i] = map%d::map_value(x[i], y[i], p);\n", i * COUNT,
                        i);
    wf_buffer_print(&source, "}\n");
    return source;
}

static void run_maps(wf_device *device, const inputs *given, void *values) {
    const wf_type type = given->x_type;
    const size_t size = wf_type_size(type);
    double scalars[WF_MAX_SCALARS];
    for (int i = 0; i < WF_MAX_SCALARS; i++) wf_sample_store(scalars, i, type, given->scalars[i]);
    void *arrays[] = {upload(device, given->x, COUNT * size),
                      upload(device, given->y, COUNT * size),
                      upload(device, scalars, WF_MAX_SCALARS * size),
                      upload(device, values, MAPS * COUNT * size)};
    wf_buffer source = write_module(type);
    wf_module *module = NULL;
    assert_ok(wf_module_compile(device, wf_buffer_text(&source), NULL, &module));
    wf_buffer_free(&source);
    wf_kernel *kernel = NULL;
    assert_ok(wf_module_kernel(module, "apply", &kernel));
    const wf_launch launch = {.size = sizeof launch, .grid = {COUNT / 64}, .block = {64}};
    void *arguments[] = {&arrays[0], &arrays[1], &arrays[2], &arrays[3]};
    assert_ok(wf_kernel_launch(kernel, &launch, arguments));
    download(device, values, arrays[3], MAPS * COUNT * size);
    wf_module_destroy(module);
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free_upload(device, arrays[i]);
}

/* The first elements are every pair of these. */
static void pair_specials(void *x, void *y, wf_type type) {
    const double specials[] = {0,         -0.0, 1,    -1,       INFINITY,
                               -INFINITY, NAN,  -NAN, 0x1p-149, -0x1p-1074};
    const size_t count = COUNT_OF(specials);
    for (size_t i = 0; i < count * count; i++) {
        wf_sample_store(x, i, type, specials[i / count]);
        wf_sample_store(y, i, type, specials[i % count]);
    }
}

static void a_kernel_gives_the_cpus_bits(void **state) {
    wf_device *device = device_under_test(state);
    need_compiler(*state);
    wf_random random = {1};
    static double x[COUNT], y[COUNT], got[MAPS * COUNT], wanted[COUNT];
    for (wf_type type = WF_F32; type <= WF_F64; type++) {
        choose_maps(&random);
        inputs given = {x, y, type, type, COUNT, {0}};
        fill_awkwardly(x, COUNT, type, &random);
        fill_awkwardly(y, COUNT, type, &random);
        pair_specials(x, y, type);
        random_scalars(given.scalars, type, &random);
        run_maps(device, &given, got);
        for (int i = 0; i < MAPS; i++) {
            if (i < RANDOM_MAPS)
                evaluate(&random_maps[i], &given, wanted);
            else
                run_on_cpu(text_of(i), &given, wanted);
            check_values(text_of(i), &given, (char *)got + i * COUNT * wf_type_size(type), wanted);
        }
    }
}

/* NVRTC gives PTX for a GPU that it doesn't know, and so shows the instructions. */
static void nvrtc_neither_fuses_approximates_nor_flushes(void **state) {
    (void)state;
    need_compiler("cuda");
    wf_random random = {2};
    choose_maps(&random);
    for (wf_type type = WF_F32; type <= WF_F64; type++) {
        wf_buffer source = write_module(type);
        const wf_compile_request request = {.source = wf_buffer_text(&source),
                                            .options.name = "maps.cu"};
        wf_code code = {0};
        assert_ok(wf_compile_for_gpu(&request, (wf_gpu_target){990, INT_MAX}, &code));
        assert_non_null(strstr(code.image, "div.rn."));
        assert_non_null(strstr(code.image, "sqrt.rn."));
        const char *const inexact[] = {"fma.", ".approx", "div.full", ".ftz", "rsqrt", "mul.f"};
        for (size_t i = 0; i < COUNT_OF(inexact); i++)
            if (strstr(code.image, inexact[i])) fail_msg("the code has %s", inexact[i]);
        wf_buffer_free(&code.bytes);
        wf_buffer_free(&code.symbols);
        wf_buffer_free(&source);
    }
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        ON_DEVICE(a_kernel_gives_the_cpus_bits, "emu"),
        ON_DEVICE(a_kernel_gives_the_cpus_bits, "cuda"),
        cmocka_unit_test(nvrtc_neither_fuses_approximates_nor_flushes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
