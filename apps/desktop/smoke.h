/* The smoke simulation: smoke.cu moves and draws the particles, and warpfold measures them. */
#ifndef WF_DESKTOP_SMOKE_H
#define WF_DESKTOP_SMOKE_H

#include "os/files.h"
#include "warpfold.h"

/* Macros, since the kernels are compiled with them too. */
#define SMOKE_WIDTH 480
#define SMOKE_HEIGHT 600
#define SMOKE_SOURCE 0.09F /* the y at which particles are born */
#define SMOKE_RATE 60      /* frames in a simulated second */

enum {
    SMOKE_PIXELS = SMOKE_WIDTH * SMOKE_HEIGHT,
    SMOKE_GPU_PARTICLES = 1000000,
    SMOKE_EMULATOR_PARTICLES = 100000,
    SMOKE_MAX_PARTICLES = 1 << 24, /* an f32 holds every index */
    SMOKE_AXES = 3,
};

/* Lengths are in picture heights: x from the middle, y up from the bottom edge, z the depth. */
typedef struct smoke_figures {
    double energy; /* kinetic, with a mass of 1 for each particle */
    double centre[SMOKE_AXES], low[SMOKE_AXES], high[SMOKE_AXES];
} smoke_figures;

typedef struct smoke {
    wf_device *mover;    /* runs the kernels: the chosen device, or for the CPU the emulator */
    wf_device *measurer; /* the chosen device */
    uint32_t particles, frame, blocks, threads;
    wf_module *module;
    wf_kernel *stir, *drift, *soften, *shade;
    void *places, *velocities; /* f32 [SMOKE_AXES][particles] */
    void *density, *softened, *picture;
} smoke;

/* The text of smoke.cu, which the build embeds, and what it is compiled with, ending with NULL. */
extern const wf_file wf_files_smoke[];
extern const char *const smoke_defines[];

/* Compiles the kernels, which may take seconds. With 0 particles, it takes as many as suit the
 * device. Call smoke_close afterwards even if it fails, once wf_last_error() has been read. */
wf_status smoke_open(smoke *plume, wf_device *device, uint32_t particles);
/* A zeroed one may be closed too. */
void smoke_close(smoke *plume);

/* Makes the next frame. `picture` gets SMOKE_PIXELS of 0x00RRGGBB, the top row first. */
wf_status smoke_step(smoke *plume, smoke_figures *figures, uint32_t *picture);

#endif
