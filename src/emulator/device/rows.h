/* The rows of a module's table of kernels. It has only macros, so that text which is added to a
 * preprocessed source can include it again. */
#ifndef WF_EMULATOR_DEVICE_ROWS_H
#define WF_EMULATOR_DEVICE_ROWS_H

/* clang-format off */
#ifdef __clang__ /* which has no way to read a function's alignment */
#define WF_EMU_BOUNDED(kernel, threads) false
#else
#define WF_EMU_BOUNDED(kernel, threads) __builtin_has_attribute(kernel, aligned(threads))
#endif

/* What __launch_bounds__ said, if anything. */
#define WF_EMU_BOUND(kernel) \
    (WF_EMU_BOUNDED(kernel, 32) ? 32 : WF_EMU_BOUNDED(kernel, 64) ? 64 : \
     WF_EMU_BOUNDED(kernel, 128) ? 128 : WF_EMU_BOUNDED(kernel, 256) ? 256 : \
     WF_EMU_BOUNDED(kernel, 512) ? 512 : 1024)

#define WF_EMU_NAMED_KERNEL(name, kernel) \
    {name, wf_emu_run_thread<kernel>, WF_EMU_BOUND(kernel), wf_emu_parameters(kernel)}
#define WF_EMU_KERNEL(kernel) \
    {#kernel, wf_emu_run_thread<kernel>, WF_EMU_BOUND(kernel), wf_emu_parameters(kernel)}
/* clang-format on */

#endif
