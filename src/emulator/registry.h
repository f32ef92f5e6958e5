/* Every object that the emulator has handed out, by address, so that it can refuse the rest. */
#ifndef WF_EMULATOR_REGISTRY_H
#define WF_EMULATOR_REGISTRY_H

#include <stdbool.h>

#include "runtime/driver.h"

enum {
    WF_EMU_DEVICE_MEMORY = 1,
    WF_EMU_HOST_MEMORY = 2,
    WF_EMU_STREAM = 4,
    WF_EMU_EVENT = 8,
    WF_EMU_MODULE = 16,
    WF_EMU_VARIABLE = 32,     /* a module's: device memory that can't be freed */
    WF_EMU_FREED_MEMORY = 64, /* not counted as live */
    WF_EMU_LENT_MEMORY = 128, /* for the checker: a kernel's heap, or registered host memory */
    WF_EMU_MEMORY = WF_EMU_DEVICE_MEMORY | WF_EMU_HOST_MEMORY | WF_EMU_VARIABLE
};

typedef struct wf_emu_object {
    char *start;
    size_t bytes;
    unsigned kind;
    cu_device device;
} wf_emu_object;

/* False for want of memory. */
bool wf_emu_register(wf_emu_object object);

/* Finds the object that holds `address`, if it is of one of these kinds. */
bool wf_emu_find(uintptr_t address, unsigned kinds, wf_emu_object *object);

/* The same for the object that is nearest to it. */
bool wf_emu_find_nearest(uintptr_t address, unsigned kinds, wf_emu_object *object);

/* Forgets the object of this kind that starts at `address`, if there is one. */
bool wf_emu_unregister(uintptr_t address, unsigned kind, wf_emu_object *object);

/* A registered block of zeros on the heap, or NULL; and its end, which checks the handle. */
void *wf_emu_handle_create(size_t bytes, unsigned kind, cu_device device);
cu_result wf_emu_handle_destroy(void *handle, unsigned kind);

/* The emulator's one lock, which a forked child finds free. Never held while a kernel runs. */
void wf_emu_lock(void);
void wf_emu_unlock(void);

#endif
