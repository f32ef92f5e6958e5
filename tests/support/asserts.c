#include "support/asserts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool status_matches(wf_status status, wf_status expected, const char *words) {
    const char *message = status == WF_OK ? "" : wf_last_error();
    if (status == expected && (!words || strstr(message, words))) return true;
    print_error("got status %d \"%s\", expected status %d \"%s\"\n", status, message, expected,
                words ? words : "");
    return false;
}

static void print_bits(const char *label, const unsigned char *bytes, wf_type type) {
    print_error("%8s %s 0x", label, wf_type_name(type));
    for (uint32_t i = wf_type_size(type); i-- > 0;) print_error("%02x", bytes[i]);
    print_error("\n");
}

bool bits_match(const void *result, const void *expected, wf_type result_type) {
    assert_true(wf_type_size(result_type) > 0);
    if (memcmp(result, expected, wf_type_size(result_type)) == 0) return true;
    print_bits("got", result, result_type);
    print_bits("expected", expected, result_type);
    return false;
}

static void print_exact(const char *label, const oracle *sum) {
    char text[700];
    mpfr_snprintf(text, sizeof text, "%Ra", sum->finite);
    print_error("%8s %s with %" PRId64 " NaN, %" PRId64 " +inf, %" PRId64 " -inf\n", label, text,
                sum->nans, sum->positive_infinities, sum->negative_infinities);
}

bool result_matches(const void *result, wf_type result_type, const oracle *sum) {
    oracle_result expected;
    if (!oracle_round(sum, result_type, &expected))
        print_error("expected an overflow of %s\n", wf_type_name(result_type));
    else if (bits_match(result, &expected, result_type))
        return true;
    print_exact("exactly", sum);
    return false;
}

bool total_matches(const wf_superaccumulator *total, const oracle *sum) {
    oracle got;
    oracle_init(&got);
    oracle_add_total(&got, total);
    const bool same = mpfr_equal_p(got.finite, sum->finite) && got.nans == sum->nans &&
                      got.positive_infinities == sum->positive_infinities &&
                      got.negative_infinities == sum->negative_infinities;
    if (!same) {
        print_exact("got", &got);
        print_exact("expected", sum);
    }
    oracle_clear(&got);
    return same;
}

/* Frees the array's sum, and names the array if the comparison failed. */
static bool conclude(bool same, oracle *sum, uint64_t count, wf_type type) {
    if (!same) print_error("in a sum of %" PRIu64 " %s\n", count, wf_type_name(type));
    oracle_clear(sum);
    return same;
}

bool sum_matches(const void *result, wf_type result_type, const void *data, uint64_t count,
                 wf_type type) {
    oracle sum;
    oracle_init(&sum);
    oracle_add(&sum, data, count, type);
    return conclude(result_matches(result, result_type, &sum), &sum, count, type);
}

bool total_matches_array(const wf_superaccumulator *total, const void *data, uint64_t count,
                         wf_type type) {
    oracle sum;
    oracle_init(&sum);
    oracle_add(&sum, data, count, type);
    return conclude(total_matches(total, &sum), &sum, count, type);
}

void skip_because(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("skipped: ");
    vprint_message(format, arguments);
    print_message("\n");
    va_end(arguments);
    skip();
}
