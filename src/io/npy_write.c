#include <stdio.h>
#include <string.h>

#include "core/integers.h"
#include "io/npy.h"
#include "io/replace.h"

enum { LEAD_BYTES = 10, ALIGNMENT = 64 };

bool wf_npy_write(const char *path, const wf_array_info *info, const void *data, wf_error *error) {
    char header[sizeof(wf_shape_text) + 3 * (size_t)ALIGNMENT] = "\x93NUMPY\x01";
    const uint32_t size = wf_type_size(info->type);
    const size_t used =
        LEAD_BYTES + (size_t)snprintf(header + LEAD_BYTES, sizeof header - LEAD_BYTES,
                                      "{'descr': '<%c%u', 'fortran_order': False, 'shape': %s, }",
                                      wf_type_name(info->type)[0], size, wf_spell_shape(info).text);
    const size_t length = wf_divide_up(used + 1, ALIGNMENT) * ALIGNMENT;
    memset(header + used, ' ', length - used);
    header[length - 1] = '\n';
    const uint16_t field = (uint16_t)(length - LEAD_BYTES);
    memcpy(header + LEAD_BYTES - sizeof field, &field, sizeof field);
    const struct iovec pieces[] = {{header, length}, {(void *)data, info->count * size}};
    return wf_replace(path, pieces, 2, error);
}
