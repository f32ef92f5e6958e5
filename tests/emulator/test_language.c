/* The device language. Where there is a GPU the same kernels run on it, which holds the emulator to
 * the hardware's answers. */
#include <float.h>
#include <math.h>

#include "harness.h"
#include "runtime/runtime.h"
#include "support/asserts.h"
#include "support/devices.h"

static void run(wf_device *device, const wf_image *image, const char *name, wf_launch shape,
                void **arguments) {
    wf_kernel *kernel;
    shape.size = sizeof shape;
    assert_ok(wf_image_kernel(device, image, name, &kernel));
    assert_ok(wf_kernel_launch(kernel, &shape, arguments));
}

/* Runs a kernel of check.cuh, which may take a 1 and then a pointer to zeros. */
static void check(void **state, const wf_image *image, const char *name, wf_launch shape) {
    wf_device *device = device_under_test(state);
    unsigned words[16] = {0}, one = 1;
    unsigned *outcome = upload(device, words, sizeof words), *scratch = outcome + 4;
    run(device, image, name, shape, (void *[]){&outcome, &one, &scratch});
    download(device, words, outcome, sizeof words);
    free_upload(device, outcome);
    if (words[0] != 0) fail_msg("%s, %u threads wide: line %u", name, shape.block[0], words[0]);
    assert_int_not_equal(words[1], 0);
}

static void check_every_shape(void **state, const char *name) {
    static const uint32_t shapes[][3] = {{1, 1, 1},  {31, 1, 1}, {32, 1, 1},  {33, 1, 1},
                                         {96, 1, 1}, {5, 7, 3},  {1024, 1, 1}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        wf_launch shape = {.grid = {3}, .block = {shapes[i][0], shapes[i][1], shapes[i][2]}};
        check(state, &wf_image_emu_threads, name, shape);
    }
}

static void check_one_thread(void **state, const char *name) {
    check(state, &wf_image_emu_intrinsics, name, (wf_launch){.grid = {1}, .block = {1}});
}

static void every_thread_of_a_3d_grid_runs_once(void **state) {
    wf_device *device = device_under_test(state);
    enum { THREADS = 4 * 3 * 2 * 5 * 7 * 3 };
    unsigned visits[THREADS] = {0};
    void *memory = upload(device, visits, sizeof visits);
    run(device, &wf_image_emu_threads, "coordinates",
        (wf_launch){.grid = {4, 3, 2}, .block = {5, 7, 3}}, (void *[]){&memory});
    download(device, visits, memory, sizeof visits);
    free_upload(device, memory);
    for (int i = 0; i < THREADS; i++) assert_int_equal(visits[i], 1);
}

static void barriers_order_shared_memory_and_count_votes(void **state) {
    check_every_shape(state, "barriers");
}

static void nothing_waits_for_an_exited_thread(void **state) {
    check_every_shape(state, "early_exits");
}

static void shuffles_keep_to_their_width(void **state) {
    check_every_shape(state, "shuffles");
}

static void warps_vote_and_reduce(void **state) {
    check_every_shape(state, "votes");
    check_every_shape(state, "reductions");
}

static void divergent_lanes_meet_by_mask(void **state) {
    check_every_shape(state, "divergence");
}

static void the_active_mask_follows_branches(void **state) {
    check_every_shape(state, "active_masks");
}

static void locals_survive_barriers(void **state) {
    check_every_shape(state, "registers");
}

static void a_sleeping_thread_lets_others_run(void **state) {
    check(state, &wf_image_emu_threads, "spinning", (wf_launch){.grid = {3}, .block = {8}});
}

static void intrinsics_give_cudas_answers(void **state) {
    const char *names[] = {"bits", "products", "extremes", "conversions", "vectors", "atomics"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) check_one_thread(state, names[i]);
}

static void atomics_lose_nothing_across_blocks(void **state) {
    check(state, &wf_image_emu_intrinsics, "contend", (wf_launch){.grid = {128}, .block = {64}});
}

static void check_sum(double sum, double a, double factor, double b, mpfr_rnd_t mode, bool single) {
    MPFR_DECL_INIT(exact, 2200); /* doubles span 2,098 bits */
    mpfr_set_d(exact, single ? (float)a : a, mode);
    MPFR_DECL_INIT(other, 53);
    mpfr_set_d(other, single ? (float)b : b, mode);
    mpfr_mul_d(exact, exact, factor, mode);
    mpfr_add(exact, exact, other, mode);
    double wanted = single ? mpfr_get_flt(exact, mode) : mpfr_get_d(exact, mode);
    if (isnan(wanted) ? isnan(sum) : sum == wanted && !signbit(sum) == !signbit(wanted)) return;
    fail_msg("%a * %a + %a by %s is %a, not %a", a, factor, b, mpfr_print_rnd_mode(mode), wanted,
             sum);
}

static void directed_sums_round_as_ieee_754_says(void **state) {
    static const double sizes[] = {0,       DBL_TRUE_MIN, DBL_MIN, FLT_TRUE_MIN, FLT_MIN,  0x1p-53,
                                   0x1p-24, 0.1,          1,       1 - 0x1p-53,  3,        0x1p103,
                                   FLT_MAX, 0x1p970,      0x3p970, DBL_MAX,      INFINITY, NAN};
    static const mpfr_rnd_t modes[] = {MPFR_RNDU, MPFR_RNDD, MPFR_RNDZ};
    enum { COUNT = 2 * sizeof sizes / sizeof *sizes };
    static double values[COUNT], sums[COUNT][COUNT][9];
    for (int i = 0; i < COUNT; i++) values[i] = i % 2 ? -sizes[i / 2] : sizes[i / 2];

    wf_device *device = device_under_test(state);
    void *input = upload(device, values, sizeof values),
         *output = upload(device, sums, sizeof sums);
    run(device, &wf_image_emu_intrinsics, "directed_sums",
        (wf_launch){.grid = {COUNT}, .block = {COUNT}}, (void *[]){&output, &input});
    download(device, sums, output, sizeof sums);
    free_upload(device, input);
    free_upload(device, output);
    for (int a = 0; a < COUNT; a++)
        for (int b = 0; b < COUNT; b++)
            for (int i = 0; i < 9; i++)
                check_sum(sums[a][b][i], values[a], i < 6 ? 1 : 0.1, values[b], modes[i % 3],
                          i / 3 == 1);
}

#define ON_BOTH(test) ON_DEVICE(test, "emu"), ON_DEVICE(test, "cuda")

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(every_thread_of_a_3d_grid_runs_once),
        ON_BOTH(barriers_order_shared_memory_and_count_votes),
        ON_BOTH(shuffles_keep_to_their_width),
        ON_BOTH(warps_vote_and_reduce),
        ON_BOTH(divergent_lanes_meet_by_mask),
        ON_BOTH(a_sleeping_thread_lets_others_run),
        ON_BOTH(intrinsics_give_cudas_answers),
        ON_BOTH(atomics_lose_nothing_across_blocks),
        ON_BOTH(directed_sums_round_as_ieee_754_says),
        /* A GPU promises none of these: it may diverge at will, and may lack the registers. */
        ON_DEVICE(nothing_waits_for_an_exited_thread, "emu"),
        ON_DEVICE(the_active_mask_follows_branches, "emu"),
        ON_DEVICE(locals_survive_barriers, "emu"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
