#include "gpu/fit.h"

#include <inttypes.h>

#include "core/integers.h"
#include "core/status.h"
#include "gpu/kernels/job.h"

/* With fewer warps, a block is slow to merge its table's rows. */
enum { FEWEST_WARPS = 4 };

wf_status wf_fit_kernel(wf_device *device, wf_kernel *kernel, uint32_t threads,
                        uint32_t shared_bytes, uint32_t most_blocks, wf_fit *fit) {
    const wf_device_info *facts = wf_device_properties(device);
    uint32_t resident;
    const wf_status status = wf_kernel_occupancy(kernel, threads, shared_bytes, &resident);
    if (status) return status;
    if (!resident)
        return wf_fail(WF_ERROR_DEVICE, "%s has no room for a block of %u threads and %u bytes",
                       facts->id, threads, shared_bytes);
    const uint64_t blocks = wf_smaller((uint64_t)resident * facts->multiprocessors, most_blocks);
    *fit = (wf_fit){kernel, facts->multiprocessors, threads, (uint32_t)blocks};
    return WF_OK;
}

wf_status wf_fit_shape(const wf_fit *fit, uint64_t count, uint64_t tiles, wf_launch *launch) {
    /* A quarter of the limit: tiles are not dealt out quite evenly, and products of 64-bit integers
     * need a bit more. No real GPU has this much memory. */
    const uint64_t most = (uint64_t)fit->blocks * fit->threads * (WF_MAX_ELEMENTS_PER_THREAD / 4);
    if (count > most)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "%" PRIu64 " elements are more than this device takes at once (%" PRIu64 ")",
                       count, most);
    /* A short array is spread over the multiprocessors in small blocks. */
    const uint64_t spread = wf_larger(wf_divide_up(tiles, fit->multiprocessors), FEWEST_WARPS);
    const uint64_t warps = wf_smaller(spread, fit->threads / WF_WARP);
    launch->block[0] = (uint32_t)warps * WF_WARP;
    launch->grid[0] = (uint32_t)wf_smaller(wf_divide_up(wf_larger(tiles, 1), warps), fit->blocks);
    return WF_OK;
}
