/* The states of an array of outputs, each kept as its record. Records vary in length, so a set is
 * written once: a change makes a new set, and a failed change leaves the old one whole. */
#ifndef WF_STATE_RECORDS_H
#define WF_STATE_RECORDS_H

#include "state/outputs.h"
#include "state/record.h"

typedef struct wf_records {
    wf_shape shape;
    struct wf_record_page *pages; /* NULL while every output is empty */
    /* Records that are reused, as in each step of a simulation, keep the memory of their former
     * sets, and so stop allocating. There are two sets at most. */
    bool is_reused;
    struct wf_record_page *spare[2];
} wf_records;

/* Empty every output. The first marks them as reused, and the second frees all their memory. */
void wf_records_reset(wf_records *records);
void wf_records_free(wf_records *records);

/* Starts a change: `changed` gets room for a set in which each output is then put once. */
wf_status wf_records_start(wf_records *records, wf_records *changed);
/* Ends a change whose outcome is `status`, which it returns: `changed` replaces the records, or
 * else is dropped. */
wf_status wf_records_commit(wf_records *records, wf_records *changed, wf_status status);

/* From any number of threads at once. They return false if memory runs out. */
bool wf_records_put_bytes(wf_records *records, uint64_t output, const uint8_t *bytes, size_t size);
bool wf_records_put(wf_records *records, uint64_t output, wf_state *state);
wf_status wf_records_fail_for_memory(const wf_records *records);

/* As wf_record_read. */
void wf_records_get(const wf_records *records, uint64_t output, wf_state *state);

/* All the records, end to end in the order of the outputs. */
uint64_t wf_records_size(const wf_records *records, uint32_t operations);
void wf_records_copy(const wf_records *records, uint32_t operations, uint8_t *bytes);

#endif
