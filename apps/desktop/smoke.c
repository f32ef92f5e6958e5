/* The host's side of the simulation: it compiles and launches smoke.cu, and reduces the results. */
#include "smoke.h"

#include <stdbool.h>
#include <stddef.h>

#define EDDIES 12
#define TEXT_OF(value) #value
#define DEFINITION(name, value) name "=" TEXT_OF(value)

static const uint64_t image_bytes = SMOKE_PIXELS * sizeof(uint32_t);

const char *const smoke_defines[] = {
    DEFINITION("WIDTH", SMOKE_WIDTH),   DEFINITION("HEIGHT", SMOKE_HEIGHT),
    DEFINITION("SOURCE", SMOKE_SOURCE), DEFINITION("RATE", SMOKE_RATE),
    DEFINITION("EDDIES", EDDIES),       NULL};

static wf_status compile(smoke *plume) {
    const wf_compile_options options = {
        .size = sizeof options, .name = wf_files_smoke->name, .defines = smoke_defines};
    wf_status status =
        wf_module_compile(plume->mover, wf_files_smoke->text, &options, &plume->module);
    if (!status) status = wf_module_kernel(plume->module, "stir", &plume->stir);
    if (!status) status = wf_module_kernel(plume->module, "drift", &plume->drift);
    if (!status) status = wf_module_kernel(plume->module, "soften", &plume->soften);
    if (!status) status = wf_module_kernel(plume->module, "shade", &plume->shade);
    return status;
}

/* For the CPU the particles are in pinned memory, which both it and the kernels can address. */
static bool is_shared(const smoke *plume) {
    return plume->mover != plume->measurer;
}

static wf_status allocate(smoke *plume) {
    wf_status (*const for_particles)(wf_device *, uint64_t, void **) =
        is_shared(plume) ? wf_alloc_pinned : wf_alloc;
    const uint64_t bytes = sizeof(float) * SMOKE_AXES * plume->particles;
    wf_status status = for_particles(plume->mover, bytes, &plume->places);
    if (!status) status = for_particles(plume->mover, bytes, &plume->velocities);
    if (!status) status = wf_alloc(plume->mover, image_bytes, &plume->density);
    if (!status) status = wf_alloc(plume->mover, image_bytes, &plume->softened);
    if (!status) status = wf_alloc(plume->mover, image_bytes, &plume->picture);
    return status;
}

wf_status smoke_open(smoke *plume, wf_device *device, uint32_t particles) {
    *plume = (smoke){.mover = device, .measurer = device};
    wf_device_info info = {.size = sizeof info};
    wf_status status = wf_device_get_info(device, &info);
    if (!status && info.kind == WF_DEVICE_CPU) status = wf_device_open("emu", &plume->mover);
    if (status) return status;

    const bool on_gpu = info.kind == WF_DEVICE_CUDA;
    plume->particles = particles ? particles
                       : on_gpu  ? SMOKE_GPU_PARTICLES
                                 : SMOKE_EMULATOR_PARTICLES;
    /* An emulated block's threads take turns on one core, so one a block walks memory in order. */
    plume->blocks = on_gpu ? 8 * info.multiprocessors : 16;
    plume->threads = on_gpu ? 256 : 1;
    status = compile(plume);
    return status ? status : allocate(plume);
}

/* Nothing can be done about a failure here: a lost device has been reported already. */
void smoke_close(smoke *plume) {
    if (plume->module) {
        wf_status (*const free_particles)(wf_device *, void *) =
            is_shared(plume) ? wf_free_pinned : wf_free;
        (void)wf_stream_synchronize(plume->mover, NULL);
        (void)free_particles(plume->mover, plume->places);
        (void)free_particles(plume->mover, plume->velocities);
        (void)wf_free(plume->mover, plume->density);
        (void)wf_free(plume->mover, plume->softened);
        (void)wf_free(plume->mover, plume->picture);
        wf_module_destroy(plume->module);
    }
    *plume = (smoke){0};
}

static wf_status move_and_draw(smoke *plume, uint32_t *picture) {
    const wf_launch eddies = {.size = sizeof eddies, .grid = {1}, .block = {EDDIES}};
    const wf_launch all = {.size = sizeof all, .grid = {plume->blocks}, .block = {plume->threads}};
    void *to_drift[] = {&plume->places, &plume->velocities, &plume->particles, &plume->frame,
                        &plume->density};
    void *to_soften[] = {&plume->density, &plume->particles, &plume->softened};
    void *to_shade[] = {&plume->softened, &plume->particles, &plume->picture};
    wf_status status = wf_fill_async(plume->mover, plume->density, 0, image_bytes, NULL);
    if (!status) status = wf_kernel_launch(plume->stir, &eddies, (void *[]){&plume->frame});
    if (!status) status = wf_kernel_launch(plume->drift, &all, to_drift);
    if (!status) status = wf_kernel_launch(plume->soften, &all, to_soften);
    if (!status) status = wf_kernel_launch(plume->shade, &all, to_shade);
    if (status) return status;
    return wf_copy(plume->mover, WF_FROM_DEVICE, picture, plume->picture, image_bytes, NULL);
}

static wf_status measure(const smoke *plume, smoke_figures *figures) {
    const wf_options options = {.size = sizeof options, .device = plume->measurer};
    const wf_array velocities =
        wf_vector(plume->velocities, (uint64_t)SMOKE_AXES * plume->particles, WF_F32);
    const wf_array places = {.data = plume->places,
                             .type = WF_F32,
                             .rank = 2,
                             .shape = {SMOKE_AXES, plume->particles},
                             .strides = {plume->particles, 1}};
    const wf_statistic wanted[] = {{WF_MEAN, WF_F64, figures->centre, NULL},
                                   {WF_MIN, WF_F64, figures->low, NULL},
                                   {WF_MAX, WF_F64, figures->high, NULL}};
    double squares = 0;
    wf_status status = wf_reduce(WF_SUMSQ, &velocities, NULL, &squares, WF_F64, &options);
    figures->energy = squares / 2; /* exact */
    return status ? status
                  : wf_reduce_axes_many(wanted, sizeof wanted / sizeof *wanted, &places, NULL,
                                        WF_AXIS(1), &options);
}

wf_status smoke_step(smoke *plume, smoke_figures *figures, uint32_t *picture) {
    const wf_status status = move_and_draw(plume, picture);
    plume->frame++;
    return status ? status : measure(plume, figures);
}
