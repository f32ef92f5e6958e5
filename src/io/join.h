/* Arrays that are joined along axis 0, each with the companions that are read beside it. */
#ifndef WF_IO_JOIN_H
#define WF_IO_JOIN_H

#include "io/block.h"
#include "io/reader.h"

typedef struct wf_part {
    wf_reader *readers[WF_MAX_INPUTS];
    uint64_t start, end; /* along the join's axis 0 */
} wf_part;

/* The parts have one rank, of at least 1, and differ in shape only along axis 0. */
typedef struct wf_join {
    wf_part *parts;
    uint32_t part_count, input_count;
    bool last_spans;     /* the last input is one reader for all the parts, of the whole's shape */
    wf_array_info whole; /* only its rank, shape and count matter */
} wf_join;

static inline const wf_array_info *wf_part_info(const wf_part *part, uint32_t input) {
    return wf_reader_info(part->readers[input]);
}

#endif
