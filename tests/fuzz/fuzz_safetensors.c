#include <string.h>

#include "core/buffer.h"
#include "fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || data[0] != '{') {
        read_both_ways(data, size, 0);
        return 0;
    }
    /* A header, a NUL and the elements, so that a mutation needn't get the length right. */
    const uint64_t length = strnlen((const char *)data, size);
    wf_buffer file = {0};
    wf_buffer_add(&file, &length, sizeof length);
    wf_buffer_add(&file, data, length);
    if (length < size) wf_buffer_add(&file, data + length + 1, size - length - 1);
    read_both_ways((const uint8_t *)file.bytes, file.size, 0);
    wf_buffer_free(&file);
    return 0;
}
