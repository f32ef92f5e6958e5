#include "gpu/variant.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "core/types.h"
#include "gpu/kernels/aggregate_job.h"
#include "map/map.h"

#define DECLARE_IMAGES(constant, name, ...)                                                        \
    extern const wf_image wf_image_aggregate_##name##_1, wf_image_aggregate_##name##_2;
WF_ELEMENT_TYPES(DECLARE_IMAGES)
DECLARE_IMAGES(0, strided, 0)

#define IMAGES(constant, name, ...)                                                                \
    [constant] = {&wf_image_aggregate_##name##_1, &wf_image_aggregate_##name##_2},
static const wf_image *const images[WF_TYPE_END][2] = {IMAGES(0, strided, 0)
                                                           WF_ELEMENT_TYPES(IMAGES)};

extern const wf_file wf_files_kernels[];

wf_status wf_mapped_kernel(wf_device *device, const wf_map *map, wf_type map_type,
                           const char *definitions, const char *file, const char *name,
                           wf_kernel **kernel) {
    char *source;
    if (asprintf(&source, "%s#define MAP_BITS %u\n%s\n#include \"gpu/kernels/%s\"\n", definitions,
                 8 * wf_type_size(map_type), wf_map_source(map, map_type), file) < 0)
        return wf_fail(WF_ERROR_MEMORY, "out of host memory for a map's kernel");
    const wf_status status = wf_source_kernel(device, source, wf_files_kernels, name, kernel);
    free(source);
    return status;
}

static wf_status compile(wf_device *device, wf_variant variant, wf_kernel **kernel) {
    char definitions[128];
    if (variant.type) {
        const char *name = wf_type_name(variant.type);
        snprintf(definitions, sizeof definitions,
                 "#define OPERANDS %u\n#define ELEMENT_KIND KIND_%.*s\n#define ELEMENT_BITS %u\n",
                 variant.operands, (int)strcspn(name, "0123456789"), name,
                 8 * wf_type_size(variant.type));
    } else {
        snprintf(definitions, sizeof definitions, "#define OPERANDS %u\n#define STRIDED 1\n",
                 variant.operands);
    }
    return wf_mapped_kernel(device, variant.map, variant.map_type, definitions, "aggregate.cu",
                            "wf_aggregate_kernel", kernel);
}

wf_status wf_variant_fit(wf_device *device, wf_variant variant, wf_fit *fit) {
    wf_kernel *kernel;
    const wf_status status =
        variant.map ? compile(device, variant, &kernel)
                    : wf_image_kernel(device, images[variant.type][variant.operands - 1],
                                      "wf_aggregate_kernel", &kernel);
    return status ? status
                  : wf_fit_kernel(device, kernel, WF_AGGREGATE_THREADS, WF_AGGREGATE_TABLE_BYTES,
                                  WF_MAX_AGGREGATE_BLOCKS, fit);
}
