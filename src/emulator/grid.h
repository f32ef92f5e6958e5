/* Runs a launch's blocks across the CPU's cores. */
#ifndef WF_EMULATOR_GRID_H
#define WF_EMULATOR_GRID_H

#include <stdatomic.h>

#include "emulator/device/interface.h"
#include "runtime/driver.h"

enum { WF_EMU_MAX_SHARED = 227 << 10, WF_EMU_MESSAGE_BYTES = 768 };

typedef struct wf_emu_grid {
    const wf_emu_module *module;
    const wf_emu_kernel *kernel;
    wf_emu_xyz size, block_size;
    unsigned shared_bytes;
    void **arguments;

    /* These start as zeros. */
    _Atomic uint64_t next_block;
    atomic_int spare_places;       /* for resident blocks */
    struct wf_emu_helper *helpers; /* under the registry's lock */
    _Atomic cu_result fault;       /* the first; the thread that sets it writes the message */
    char message[WF_EMU_MESSAGE_BYTES];
} wf_emu_grid;

/* Runs blocks in order, at most `resident` at once, until all have ended or one has set `fault`.
 * Fails, having run none, only if there is no memory for their stacks. */
cu_result wf_emu_grid_run(wf_emu_grid *grid, uint32_t resident);

/* Starts one more CPU thread on the blocks not yet begun, if the GPU would have room for one. */
void wf_emu_grid_widen(wf_emu_grid *grid);

static inline uint64_t wf_emu_volume(wf_emu_xyz size) {
    return (uint64_t)size.x * size.y * size.z;
}

/* The coordinates of the `number`th point, with x varying fastest. */
static inline wf_emu_xyz wf_emu_coordinates(uint64_t number, wf_emu_xyz size) {
    uint64_t row = number / size.x;
    return (wf_emu_xyz){(unsigned)(number % size.x), (unsigned)(row % size.y),
                        (unsigned)(row / size.y)};
}

#endif
