/* Running one test function on several devices:
 *
 *     static void sums_are_exact(void **state) {
 *         wf_device *device = device_under_test(state);
 *     }
 *     const struct CMUnitTest tests[] = {ON_EVERY_DEVICE(sums_are_exact)};
 */
#ifndef WF_TESTS_SUPPORT_DEVICES_H
#define WF_TESTS_SUPPORT_DEVICES_H

#include "support/framework.h"
#include "warpfold.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Entries for a cmocka test list. `id` is a string literal. */
#define ON_DEVICE(test, id)                                                                        \
    { #test " on " id, test, NULL, NULL, (void *)(id) }
#define ON_EMULATORS(test)                                                                         \
    ON_DEVICE(test, "emu"), ON_DEVICE(test, "emu:t4"), ON_DEVICE(test, "emu:h100")
#define ON_GPUS(test) ON_EMULATORS(test), ON_DEVICE(test, "cuda")
#define ON_EVERY_DEVICE(test) ON_DEVICE(test, "cpu"), ON_GPUS(test)

/* Opens a device. A missing GPU skips the test, or fails it if WARPFOLD_REQUIRE_GPU is 1. A build
 * without the emulator skips it too. */
wf_device *open_or_skip(const char *id);
/* The same for the device that the test's entry names; its id is (const char *)*state. If
 * WARPFOLD_TEST_DEVICE is set, tests on other devices are skipped. */
wf_device *device_under_test(void **state);

/* A copy of host data in the device's memory (for the CPU, on the heap), aligned to 256 bytes. */
void *upload(wf_device *device, const void *data, uint64_t bytes);
void download(wf_device *device, void *to, const void *from, uint64_t bytes);
void free_upload(wf_device *device, void *pointer);

#ifdef __cplusplus
}
#endif

#endif
