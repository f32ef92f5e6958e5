/* The compilations of the aggregate kernel: embedded ones for each type, and generated ones for
 * maps.
 */
#ifndef WF_GPU_VARIANT_H
#define WF_GPU_VARIANT_H

#include "gpu/fit.h"

typedef struct wf_variant {
    wf_type type; /* of contiguous arrays; 0 for the strided kernel, which takes any */
    uint32_t operands;
    const wf_map *map;
    wf_type map_type;
} wf_variant;

/* Loads or compiles it on first use. */
wf_status wf_variant_fit(wf_device *device, wf_variant variant, wf_fit *fit);

/* Compiles one of kernels/ with a map fused in, after some lines of definitions. */
wf_status wf_mapped_kernel(wf_device *device, const wf_map *map, wf_type map_type,
                           const char *definitions, const char *file, const char *name,
                           wf_kernel **kernel);

#endif
