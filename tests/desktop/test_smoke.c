/* The simulation: its figures against the oracle, and the same bits on every device. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/emu.h"
#include "runtime/cuda/nvrtc.h"
#include "smoke.h"
#include "support/scratch.h"
#include "support/test.h"

enum {
    PARTICLES = 3001,
    LATE_FRAME = 8 * SMOKE_RATE - 3, /* nearly all have been born, and the first are about to die */
};

typedef struct frame {
    smoke_figures figures;
    uint32_t picture[SMOKE_PIXELS];
    float places[SMOKE_AXES * PARTICLES], velocities[SMOKE_AXES * PARTICLES];
} frame;

static frame seen, other;

static smoke open_on(const char *id, uint32_t particles) {
    wf_device *device = open_or_skip(id);
    need_compiler(id);
    smoke plume;
    assert_ok(smoke_open(&plume, device, particles));
    return plume;
}

static void step(smoke *plume, frame *out) {
    assert_ok(smoke_step(plume, &out->figures, out->picture));
    const uint64_t bytes = sizeof(float) * SMOKE_AXES * plume->particles;
    download(plume->measurer, out->places, plume->places, bytes);
    download(plume->measurer, out->velocities, plume->velocities, bytes);
}

static void assert_figure(double figure, wf_op op, const float *data, uint64_t count) {
    truth known;
    truth_init(&known);
    truth_add_vector(&known, data, count, WF_F32);
    assert_true(isfinite(figure));
    assert_answer(WF_OK, &figure, WF_F64, &known, op, 0);
    truth_clear(&known);
}

static void the_figures_are_exact(void **state) {
    const uint32_t counts[] = {1, PARTICLES};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const uint32_t count = counts[i];
        smoke plume = open_on(*state, count);
        for (int round = 0; round < 6; round++) {
            step(&plume, &seen);
            assert_true(seen.figures.energy > 0);
            assert_figure(2 * seen.figures.energy, WF_SUMSQ, seen.velocities, SMOKE_AXES * count);
            for (int axis = 0; axis < SMOKE_AXES; axis++) {
                const float *row = seen.places + axis * count;
                assert_figure(seen.figures.centre[axis], WF_MEAN, row, count);
                assert_figure(seen.figures.low[axis], WF_MIN, row, count);
                assert_figure(seen.figures.high[axis], WF_MAX, row, count);
            }
            if (round == 0) plume.frame = LATE_FRAME;
        }
        smoke_close(&plume);
    }
}

/* The reference is the emulator with a launch of another shape. A real GPU is followed through a
 * whole life of the particles. */
static void every_bit_is_the_same(void **state) {
    const bool real = strcmp(*state, "cuda") == 0;
    smoke plume = open_on(*state, PARTICLES), reference = open_on("emu", PARTICLES);
    reference.blocks = 3;
    reference.threads = 2;
    for (int round = 0; round < (real ? LATE_FRAME + 30 : 6); round++) {
        step(&plume, &seen);
        step(&reference, &other);
        assert_memory_equal(&seen, &other, sizeof seen);
        if (round == 0 && !real) plume.frame = reference.frame = LATE_FRAME;
    }
    smoke_close(&plume);
    smoke_close(&reference);
}

static void the_smoke_rises_and_is_drawn_where_it_is(void **state) {
    smoke plume = open_on(*state, PARTICLES);
    double top = SMOKE_SOURCE;
    for (int round = 0; round < 30; round++) {
        step(&plume, &seen);
        assert_true(seen.figures.high[1] > top);
        top = seen.figures.high[1];
    }
    double lit_low = 1, lit_high = 0;
    for (int i = 0; i < SMOKE_PIXELS; i++) {
        if (!seen.picture[i]) continue;
        const int row = i / SMOKE_WIDTH, column = i % SMOKE_WIDTH;
        assert_in_range(column, SMOKE_WIDTH / 2 - 20, SMOKE_WIDTH / 2 + 20);
        lit_low = fmin(lit_low, 1 - (row + 0.5) / SMOKE_HEIGHT);
        lit_high = fmax(lit_high, 1 - (row + 0.5) / SMOKE_HEIGHT);
    }
    const double blur = 5.0 / SMOKE_HEIGHT;
    assert_true(fabs(lit_low - seen.figures.low[1]) < blur && fabs(lit_high - top) < blur);
    smoke_close(&plume);
}

/* What makes the bits the same, checked without a GPU: one that NVRTC doesn't know gets PTX. */
static void a_gpus_code_has_only_correctly_rounded_operations(void **state) {
    (void)state;
    need_compiler("cuda");
    const wf_compile_request request = {.source = wf_files_smoke->text,
                                        .options = {.name = "smoke.cu", .defines = smoke_defines}};
    wf_code code = {0};
    assert_ok(wf_compile_for_gpu(&request, (wf_gpu_target){990, INT_MAX}, &code));
    assert_non_null(strstr(code.image, "sqrt.rn.f32"));
    const char *const loose[] = {".approx", ".full",   ".ftz",   "fma.",
                                 "add.f32", "sub.f32", "mul.f32"};
    for (size_t i = 0; i < COUNT_OF(loose); i++)
        if (strstr(code.image, loose[i])) fail_msg("the PTX has %s", loose[i]);
    wf_buffer_free(&code.bytes);
    wf_buffer_free(&code.symbols);
}

static wf_status open_and_step(smoke *plume, wf_device *device) {
    const wf_status status = smoke_open(plume, device, 10);
    return status ? status : smoke_step(plume, &seen.figures, seen.picture);
}

static void a_failed_driver_call_leaks_nothing(void **state) {
    wf_device *device = device_under_test(state);
    need_compiler(*state);
    smoke plume;
    assert_ok(open_and_step(&plume, device));
    smoke_close(&plume);
    const uint64_t objects = wf_emu_live_objects();
    int failures = 0;
    for (uint64_t call = 1; call <= 40; call++) {
        wf_emu_fail_call(call, CU_OUT_OF_MEMORY);
        failures += open_and_step(&plume, device) != WF_OK;
        wf_emu_fail_call(0, 0);
        smoke_close(&plume);
        assert_int_equal(wf_emu_live_objects(), objects);
    }
    assert_true(failures >= 10);
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(the_figures_are_exact),
        ON_EVERY_DEVICE(every_bit_is_the_same),
        ON_DEVICE(the_smoke_rises_and_is_drawn_where_it_is, "emu"),
        cmocka_unit_test(a_gpus_code_has_only_correctly_rounded_operations),
        ON_DEVICE(a_failed_driver_call_leaks_nothing, "cpu"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
