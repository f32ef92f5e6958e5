#include "state/records.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/integers.h"
#include "core/status.h"

enum { SIZE_BITS = 10 };
_Static_assert(WF_MAX_RECORD_BYTES < 1 << SIZE_BITS, "a place holds any record's size");

/* The records of consecutive outputs, in the order in which they came. */
typedef struct wf_record_page {
    pthread_mutex_t lock;
    wf_buffer buffer;
    uint32_t place[WF_PAGE_OUTPUTS]; /* a record's start, above its size */
} page;

static uint64_t count_pages(const wf_records *records) {
    return wf_divide_up(records->shape.outputs, WF_PAGE_OUTPUTS);
}

wf_status wf_records_fail_for_memory(const wf_records *records) {
    return wf_fail(WF_ERROR_MEMORY, "out of host memory for the states of %" PRIu64 " outputs",
                   records->shape.outputs);
}

static void free_pages(const wf_records *records, page *pages) {
    for (uint64_t i = 0; pages && i < count_pages(records); i++) {
        pthread_mutex_destroy(&pages[i].lock);
        wf_buffer_free(&pages[i].buffer);
    }
    free(pages);
}

static void retire(wf_records *records, page *pages) {
    if (!records->is_reused) {
        free_pages(records, pages);
    } else if (pages) {
        records->spare[1] = records->spare[0];
        records->spare[0] = pages;
    }
}

void wf_records_reset(wf_records *records) {
    records->is_reused = true;
    retire(records, records->pages);
    records->pages = NULL;
}

void wf_records_free(wf_records *records) {
    free_pages(records, records->pages);
    for (int i = 0; i < 2; i++) free_pages(records, records->spare[i]);
    *records = (wf_records){.shape = records->shape};
}

wf_status wf_records_start(wf_records *records, wf_records *changed) {
    const uint64_t count = count_pages(records);
    *changed = (wf_records){.shape = records->shape, .pages = records->spare[0]};
    records->spare[0] = records->spare[1];
    records->spare[1] = NULL;
    if (changed->pages || !count) {
        for (uint64_t i = 0; i < count; i++) wf_buffer_cut(&changed->pages[i].buffer, 0);
        return WF_OK;
    }
    changed->pages = calloc(count, sizeof(page));
    if (!changed->pages) return wf_records_fail_for_memory(records);
    for (uint64_t i = 0; i < count; i++) pthread_mutex_init(&changed->pages[i].lock, NULL);
    return WF_OK;
}

wf_status wf_records_commit(wf_records *records, wf_records *changed, wf_status status) {
    if (status) {
        free_pages(records, changed->pages); /* a buffer that has failed stays so */
        return status;
    }
    retire(records, records->pages);
    records->pages = changed->pages;
    return WF_OK;
}

bool wf_records_put_bytes(wf_records *records, uint64_t output, const uint8_t *bytes, size_t size) {
    page *home = &records->pages[output / WF_PAGE_OUTPUTS];
    pthread_mutex_lock(&home->lock);
    home->place[output % WF_PAGE_OUTPUTS] = (uint32_t)(home->buffer.size << SIZE_BITS | size);
    wf_buffer_add(&home->buffer, bytes, size);
    const bool failed = home->buffer.failed;
    pthread_mutex_unlock(&home->lock);
    return !failed;
}

bool wf_records_put(wf_records *records, uint64_t output, wf_state *state) {
    uint8_t bytes[WF_MAX_RECORD_BYTES];
    return wf_records_put_bytes(records, output, bytes, wf_record_write(state, bytes));
}

static wf_decoder find(const wf_records *records, uint64_t output) {
    static const uint8_t zeros[16]; /* an empty record has a byte for each of at most 9 fields */
    if (!records->pages) return (wf_decoder){zeros, zeros + sizeof zeros, NULL};
    const page *home = &records->pages[output / WF_PAGE_OUTPUTS];
    const uint32_t place = home->place[output % WF_PAGE_OUTPUTS];
    const uint8_t *start = (const uint8_t *)home->buffer.bytes + (place >> SIZE_BITS);
    return (wf_decoder){start, start + place % (1 << SIZE_BITS), NULL};
}

void wf_records_get(const wf_records *records, uint64_t output, wf_state *state) {
    wf_decoder in = find(records, output);
    wf_record_read(&in, state);
}

uint64_t wf_records_size(const wf_records *records, uint32_t operations) {
    if (!records->pages) return records->shape.outputs * wf_empty_record_size(operations);
    uint64_t size = 0;
    for (uint64_t i = 0; i < count_pages(records); i++) size += records->pages[i].buffer.size;
    return size;
}

void wf_records_copy(const wf_records *records, uint32_t operations, uint8_t *bytes) {
    if (!records->pages) {
        memset(bytes, 0, wf_records_size(records, operations));
        return;
    }
    for (uint64_t output = 0; output < records->shape.outputs; output++) {
        const wf_decoder record = find(records, output);
        const size_t size = (size_t)(record.end - record.next);
        memcpy(bytes, record.next, size);
        bytes += size;
    }
}
