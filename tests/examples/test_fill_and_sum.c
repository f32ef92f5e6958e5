/* The example, run as a user runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/process.h"
#include "runtime/jit/jit.h"
#include "support/scratch.h"
#include "support/test.h"

enum { WIDTH = 1000, HEIGHT = 600 };

/* `argument` may be NULL. */
static void assert_example(const char *argument, const char *id) {
    need_compiler(id);
    wf_path self;
    assert_non_null(realpath("/proc/self/exe", self.text));
    *strrchr(self.text, '/') = 0;
    const wf_path example = wf_path_join(self.text, "../../examples/fill_and_sum");
    wf_buffer output = {0};
    int code = 0;
    assert_ok(wf_program_run((const char *[]){example.text, argument, NULL}, &output, &code));
    if (code) fail_msg("exit %d: %s", code, wf_buffer_text(&output));

    static float image[HEIGHT][WIDTH];
    for (int y = -HEIGHT / 2; y < HEIGHT / 2; y++)
        for (int x = -WIDTH / 2; x < WIDTH / 2; x++)
            image[y + HEIGHT / 2][x + WIDTH / 2] = 100.0F / (float)(1 + x * x + y * y);
    char *rest;
    const double total = strtod(wf_buffer_text(&output), &rest);
    assert_sum(&total, WF_F64, image, (uint64_t)WIDTH * HEIGHT, WF_F32);
    assert_non_null(strstr(rest, id));
    wf_buffer_free(&output);
}

static void it_prints_the_exact_sum(void **state) {
    device_under_test(state);
    assert_example(*state, *state);
}

static void it_takes_a_gpu_if_there_is_one(void **state) {
    (void)state;
    wf_device *gpu;
    assert_example(NULL, wf_device_open("cuda", &gpu) == WF_OK ? "cuda" : "emu");
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        ON_DEVICE(it_prints_the_exact_sum, "emu"),
        ON_DEVICE(it_prints_the_exact_sum, "cuda"),
        cmocka_unit_test(it_takes_a_gpu_if_there_is_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
