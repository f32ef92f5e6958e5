/* From a bounded double-double to a result, where only one is possible. */
#ifndef WF_GPU_KERNELS_GROUPS_VERDICT_CUH
#define WF_GPU_KERNELS_GROUPS_VERDICT_CUH

#include "exact/double_double.h"
#include "gpu/kernels/number.cuh"
#include "gpu/kernels/result.cuh"

/* For whole numbers. What doesn't fit is left for the exact kernel to report. */
DEVICE bool fit_whole(wf_dd a, wf_format format, wf_result_bits *bits) {
    if (a.low != a.high || fabs(a.head) >= 0x1p94 || fabs(a.low) >= 0x1p62) return false;
    int64_t upper = (int64_t)(a.head * 0x1p-32);
    const int64_t lower = (int64_t)fma((double)upper, -0x1p32, a.head) + (int64_t)a.low;
    upper += lower >> 32;
    const uint64_t word = (uint64_t)upper << 32 | (uint32_t)lower, sign = upper >> 63;
    *bits = wf_result_bits{{word, (uint64_t)(upper >> 32), sign, sign}};
    if (format.bytes > 8) return true;
    if (bits->word[1] != sign || (sign && !format.is_signed)) return false;
    return (word ^ sign) >> (8 * format.bytes - 1) >> !format.is_signed == 0;
}

DEVICE bool decide(wf_dd a, wf_format format, wf_result_bits *bits) {
    if (!wf_dd_is_bounded(a)) return false;
    return format.precision ? wf_dd_round(a, format, &bits->word[0]) : fit_whole(a, format, bits);
}

#endif
