/* Plain sums of rows that lie anywhere. For narrow floats they are mostly exact, which the
 * exception flags then show. */
#include "cpu/kernels/element.h"
#include "cpu/kernels/kernels.h"
#include "cpu/simd/functions.h"

/* `count` is a constant. */
SPECIALISED void add_listed_rows(const char *const *rows, size_t count, size_t ahead, size_t width,
                                 bool is_first, double *sums) {
    const size_t bytes = sizeof(element);
    size_t column = 0;
    for (; column + LINE <= width; column += LINE) {
        for (size_t row = 0; row < count; row++) prefetch(rows[row + ahead], column * bytes);
        IN_PAIRS for (size_t at = column; at < column + LINE; at += F64_LANES) {
            vector_f64 sum = vector_widen(rows[0] + at * bytes);
            for (size_t row = 1; row < count; row++) sum += vector_widen(rows[row] + at * bytes);
            vector_store(sums + at,
                         (vector_u64)(is_first ? sum : sum + vector_widen_f64(sums + at)));
        }
    }
    for (size_t row = 0; row < count; row++) {
        prefetch(rows[row + ahead], width * bytes - 1);
        if (column < width) prefetch(rows[row + ahead], column * bytes);
    }
    for (; column < width; column += F64_LANES) {
        vector_f64 sum = is_first ? (vector_f64){0} : vector_widen_f64(sums + column);
        for (size_t row = 0; row < count; row++) {
            const char *from = rows[row] + column * bytes;
            if (column + F64_LANES <= width) {
                sum += vector_widen(from);
            } else {
                const vector_u64 rest = vector_load_some(from, (width - column) * bytes);
                sum += vector_widen(&rest);
            }
        }
        vector_store(sums + column, (vector_u64)sum);
    }
}

void KERNEL(sum_listed_rows)(const char *const *rows, size_t count, size_t ahead, size_t width,
                             double *sums) {
    enum { AT_ONCE = 4 };
    size_t row = 0;
    for (; row + AT_ONCE <= count; row += AT_ONCE)
        add_listed_rows(rows + row, AT_ONCE, ahead, width, !row, sums);
    for (; row < count; row++) add_listed_rows(rows + row, 1, ahead, width, !row, sums);
}
