/* Small files in which each element is its own row-major index, so that one out of place shows. */
#ifndef WF_TESTS_COUNTING_H
#define WF_TESTS_COUNTING_H

#include "io/reader.h"

/* Few enough u64 elements to fit a pipe that nobody reads yet. */
enum { MAX_COUNT = 4096 };

typedef enum supply { IN_FILE, IN_PIPE, IN_GZIP_FILE } supply;

uint32_t below(uint64_t limit);
wf_array_info random_shape(void);
/* The row-major index of the box's element number `position`. */
uint64_t index_of(const wf_box *box, const uint64_t *shape, bool column_major, uint64_t position);
/* In a random layout, counting from `first`. */
wf_reader *open_counting(const wf_array_info *whole, uint64_t first, wf_type type, supply form);
uint64_t element(const void *data, wf_type type, uint64_t offset);

#endif
