/* Where the sum kernel's threads keep their sums: a table in shared memory, with a column of 8-byte
 * cells for each thread. Each warp's part is contiguous, so a lane keeps to its own banks whichever
 * row it picks, and the distance between rows doesn't depend on the block's size.
 *
 * integer.cuh, single.cuh and double.cuh each fill a column in their own way. Row r counts units of
 * 2^(LOW_EXPONENT + r * ROW_BITS). Each defines those constants, its tuning policy, and:
 *
 *     start_sum()                  an empty thread_sum
 *     add_vectors(sum, vectors, n) adds the elements of n vectors, which it may overwrite
 *     normalise(sum)               carries, so that ADDITIONS_BETWEEN_CARRIES more elements fit
 *     store_rows(sum)              writes to the column whatever is still in registers
 *     row_value(column, row)       a cell, as a whole number of its row's units
 */
#ifndef WF_GPU_KERNELS_SUM_TABLE_CUH
#define WF_GPU_KERNELS_SUM_TABLE_CUH

#include "gpu/kernels/common/element.cuh"

/* Row r of a column is column[r * ROW_STRIDE]. */
enum { ROW_STRIDE = WF_WARP };

/* The column of this lane in the given warp. */
DEVICE void *table_column(unsigned warp, int rows) {
    return (int64_t *)dynamic_shared() + warp * rows * ROW_STRIDE + lane_index();
}

/* This thread's column, cleared. */
DEVICE void *table_start(int rows) {
    int64_t *column = (int64_t *)table_column(warp_index(), rows);
#pragma unroll
    for (int row = 0; row < rows; row++) column[row * ROW_STRIDE] = 0;
    return column;
}

#endif
