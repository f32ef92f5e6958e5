/* What the tests that call the emulator's driver table directly have in common. */
#ifndef WF_TESTS_RUNTIME_EMU_HARNESS_H
#define WF_TESTS_RUNTIME_EMU_HARNESS_H

#include "emulator/emu.h"
#include "support/framework.h"

extern const wf_image wf_image_emu_threads, wf_image_emu_intrinsics, wf_image_emu_faults;
extern const wf_image wf_image_emu_times2, wf_image_emu_times3;

#define assert_driver(call) assert_int_equal(call, CU_OK)

extern const wf_driver *driver;

/* Makes this device's context the thread's only one. */
void use_device(cu_device device);

/* A group's setup: initialises the driver, and uses the small device. */
int start_driver(void **state);

/* Loads the image into the current context, where it stays. */
cu_function *load_kernel(const wf_image *image, const char *name);

cu_result launch(cu_function *kernel, unsigned blocks, unsigned threads, unsigned shared_bytes,
                 void **arguments);

#endif
