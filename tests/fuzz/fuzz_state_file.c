/* Files of named states. Whatever loads must save as the same bytes. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/support.h"
#include "io/format.h"
#include "state/saved.h"

static void load_and_save(const uint8_t *data, size_t size) {
    wf_state_set set;
    wf_error error = {0};
    if (!wf_state_set_load(data, size, &set, &error)) {
        require(error.text[0] && set.count == 0, "a refusal has a cause, and leaves no states");
        return;
    }
    wf_buffer again = {0};
    require(wf_state_set_save(&set, &again, &error), "loaded states save");
    require(again.size == size && memcmp(again.bytes, data, size) == 0, "the bytes are canonical");
    wf_buffer_free(&again);
    free(set.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    load_and_save(data, size);
    if (size < WF_SAVED_FRAME_BYTES + WF_SAVED_CHECKSUM_BYTES) return 0;

    /* With a true size and checksum, mutations reach the entries. */
    uint8_t *framed = malloc(size);
    if (!framed) return 0;
    const uint64_t whole = size, checked = size - WF_SAVED_CHECKSUM_BYTES;
    memcpy(framed, data, size);
    memcpy(framed + WF_SAVED_SIZE_OFFSET, &whole, sizeof whole);
    const uint32_t checksum = wf_crc32(framed, checked);
    memcpy(framed + checked, &checksum, sizeof checksum);
    load_and_save(framed, size);
    free(framed);
    return 0;
}
