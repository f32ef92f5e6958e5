#include "fuzz/support.h"
#include "io/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_both_ways(data, size, size % 2 ? WF_BF16 : 0);

    /* The dictionary alone, so that a mutation needn't get its length right. */
    wf_npy_header header;
    const wf_array_info *info = &header.info;
    wf_error error;
    if (wf_npy_parse((const char *)data, size, WF_BF16, &header, &error))
        require(info->rank <= WF_MAX_FILE_RANK &&
                    info->count <= INT64_MAX / wf_type_size(info->type),
                "an array's size fits");
    return 0;
}
