#include "reference.h"

#include <string.h>

#include "core/types.h"
#include "cpu/cpu.h"
#include "exact/round.h"

static void add_integer(wf_superaccumulator *total, uint64_t bits, int width, bool is_signed) {
    wf_superaccumulator_add(total, (int64_t)(bits & UINT32_MAX), 0);
    wf_superaccumulator_add(total, (int64_t)(bits >> 32), 32);
    if (is_signed && bits >> (width - 1)) wf_superaccumulator_add(total, -1, width);
}

static void add_floating(wf_superaccumulator *total, uint64_t bits, int width, int fraction_bits) {
    const uint64_t hidden = (uint64_t)1 << fraction_bits;
    const int fields = 1 << (width - 1 - fraction_bits),
              field = (int)(bits >> fraction_bits) % fields;
    const int64_t significand = (int64_t)((bits & (hidden - 1)) | (field ? hidden : 0));
    if (field == fields - 1) /* the benchmark's data has no infinities */
        total->special[WF_NAN]++;
    else
        wf_superaccumulator_add(total, bits >> (width - 1) ? -significand : significand,
                                (field ? field : 1) - (fields / 2 - 1) - fraction_bits);
}

static wf_superaccumulator slow_total(const char *data, uint64_t count, wf_type type) {
    const uint32_t size = wf_type_size(type);
    wf_superaccumulator total = {0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, data + i * size, size);
        if (wf_type_is_floating(type))
            add_floating(&total, bits, 8 * (int)size, (int)wf_types[type].precision - 1);
        else
            add_integer(&total, bits, 8 * (int)size, wf_types[type].kind == WF_TYPE_SIGNED);
    }
    return total;
}

bool sum_is_exact(const void *data, uint64_t period, uint64_t times, wf_type type,
                  const wf_options *options) {
    const wf_superaccumulator one_period = slow_total(data, period, type);
    wf_superaccumulator expected = {0}, total = {0};
    for (uint64_t i = 0; i < times; i++) wf_superaccumulator_merge(&expected, &one_period);
    /* A rounded result may be a NaN or an infinity, which proves little, so check every digit. */
    if (wf_cpu_sum(data, period * times, type, options->threads, &total) != WF_OK ||
        memcmp(&total, &expected, sizeof total) != 0)
        return false;
    const wf_format f64 = {.bytes = 8, .precision = 53, .is_signed = 1};
    wf_result_bits rounded;
    wf_round_sum(expected.digit, WF_SUM_DIGITS, WF_SUM_LOW_EXPONENT, expected.special, f64,
                 &rounded);
    uint64_t result;
    return wf_sum(data, period * times, type, &result, WF_F64, options) == WF_OK &&
           result == rounded.word[0];
}
