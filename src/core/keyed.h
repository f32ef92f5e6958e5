/* A reduction by key, as back ends get it.
 *
 * The elements are an array of outer x length x inner. There is a key for each *position* along the
 * middle, and the outputs are an array of outer x groups x inner: element (o, p, c) belongs to
 * output (o, key p, c). A vector has an outer and an inner extent of 1. */
#ifndef WF_CORE_KEYED_H
#define WF_CORE_KEYED_H

#include <inttypes.h>

#include "core/groups.h"
#include "core/status.h"

typedef struct wf_keys {
    const void *data;
    wf_type type;   /* any integer type */
    bool is_bool;   /* it is WF_U8, and a nonzero byte means 1 */
    int64_t stride; /* in elements */
} wf_keys;

typedef struct wf_keyed {
    /* Every element, in row-major order over those three. Dimensions are joined where they can be,
     * but never reordered or reversed, and have no index strides. The count may be 0: then there is
     * one dimension, and neither the operands nor the keys are to be read. */
    wf_task task;
    /* The three extents; of the index strides, only that of `along` is set. Position p has the
     * index task.origin + p * along.index_stride. The strides hold only if `is_regular`. */
    wf_dimension outer, along, inner;
    bool is_regular; /* each of the three has one stride in each operand */
    wf_keys keys;    /* not yet checked */
    uint64_t groups;
    uint64_t outputs; /* outer * groups * inner, at least 1 */
    /* There is one output, a sum of at most 8 bytes, and each result counts as one more element of
     * its group, to which no map, mask or skipping applies. */
    bool adds_to_results;
} wf_keyed;

/* A negative one reads as more than any count of groups. */
static inline uint64_t wf_key_at(const wf_keys *keys, uint64_t position) {
    const int64_t i = (int64_t)position * keys->stride;
    switch (keys->type) {
    case WF_I8: return (uint64_t)(int64_t)((const int8_t *)keys->data)[i];
    case WF_I16: return (uint64_t)(int64_t)((const int16_t *)keys->data)[i];
    case WF_I32: return (uint64_t)(int64_t)((const int32_t *)keys->data)[i];
    case WF_U16: return ((const uint16_t *)keys->data)[i];
    case WF_U32: return ((const uint32_t *)keys->data)[i];
    case WF_U8:
        return keys->is_bool ? ((const uint8_t *)keys->data)[i] != 0
                             : ((const uint8_t *)keys->data)[i];
    default: return ((const uint64_t *)keys->data)[i];
    }
}

/* The error for the first key that is out of range, which is as wf_key_at gives it. */
static inline wf_status wf_fail_for_key(uint64_t key, bool is_signed, uint64_t position,
                                        uint64_t groups) {
    const bool negative = is_signed && key >> 63;
    return wf_fail(WF_ERROR_ARGUMENT,
                   "the key at position %" PRIu64 " is %s%" PRIu64
                   ", but keys run from 0 to %" PRIu64,
                   position, negative ? "-" : "", negative ? -key : key, groups - 1);
}

#endif
