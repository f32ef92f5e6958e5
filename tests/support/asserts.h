/* Asserts that say what went wrong: the library's message, or the bits that differ. */
#ifndef WF_TESTS_SUPPORT_ASSERTS_H
#define WF_TESTS_SUPPORT_ASSERTS_H

#include "support/framework.h"
#include "support/truth.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each prints the difference and returns false if there is one. Use them directly to add context:
 *     if (!total_matches(&total, &sum)) fail_msg("at offset %d", offset); */

/* `words`, unless NULL, must occur in wf_last_error(). */
bool status_matches(wf_status status, wf_status expected, const char *words);
bool bits_match(const void *result, const void *expected, wf_type result_type);
/* `result` is the oracle's sum rounded to `result_type`, which can hold it. */
bool result_matches(const void *result, wf_type result_type, const oracle *sum);
/* The same for the sum of one array. */
bool sum_matches(const void *result, wf_type result_type, const void *data, uint64_t count,
                 wf_type type);
/* The total, normalised or not, has just the oracle's value, NaNs and infinities. */
bool total_matches(const wf_superaccumulator *total, const oracle *sum);
/* The same for the sum of one array. */
bool total_matches_array(const wf_superaccumulator *total, const void *data, uint64_t count,
                         wf_type type);
/* A call's status and, if it succeeded, its result are those of truth_round. */
bool answer_matches(wf_status status, const void *result, wf_type result_type, const truth *known,
                    wf_op op, uint64_t ddof);
/* The count and the given parts, normalised or not, are exactly right. So are the indices, which a
 * placement of all zeros makes 0. */
bool aggregate_matches(const wf_aggregate *aggregate, uint32_t parts, const truth *known);

#define assert_ok(call) assert_true(status_matches(call, WF_OK, NULL))
#define assert_fails(call, status, words) assert_true(status_matches(call, status, words))
#define assert_bits(result, expected, type) assert_true(bits_match(result, expected, type))
#define assert_result(result, type, sum) assert_true(result_matches(result, type, sum))
#define assert_sum(result, result_type, data, count, type)                                         \
    assert_true(sum_matches(result, result_type, data, count, type))
#define assert_total(total, sum) assert_true(total_matches(total, sum))
#define assert_total_of(total, data, count, type)                                                  \
    assert_true(total_matches_array(total, data, count, type))
#define assert_answer(status, result, result_type, known, op, ddof)                                \
    assert_true(answer_matches(status, result, result_type, known, op, ddof))
#define assert_aggregate(aggregate, parts, known)                                                  \
    assert_true(aggregate_matches(aggregate, parts, known))

/* Skips the running test. `make test` lists the reasons at its end, so make one read on its own:
 * "no AVX-512 on this processor". */
void skip_because(const char *format, ...) __attribute__((format(printf, 1, 2)));

#ifdef __cplusplus
}
#endif

#endif
