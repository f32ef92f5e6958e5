/* The true value of every operation, in MPFR. It shares no arithmetic or formulas with src/.
 *
 *     truth expected;
 *     truth_init(&expected);
 *     truth_add(&expected, &x, NULL, &options);
 *     assert_aggregate(&aggregate, WF_PART_SUM | WF_PART_SQUARES, &expected);
 *     assert_answer(status, &result, WF_F64, &expected, WF_VAR, 1);
 *     truth_clear(&expected);
 */
#ifndef WF_TESTS_SUPPORT_TRUTH_H
#define WF_TESTS_SUPPORT_TRUTH_H

#include "exact/aggregate.h"
#include "support/framework.h"
#include "support/oracle.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct truth {
    uint64_t count, positions;
    bool floating;
    oracle sum;      /* of x */
    oracle products; /* x times x, or x times y */
    /* WF_LEAST and WF_GREATEST, once the count isn't 0. */
    mpfr_t extreme[2];
    uint64_t index[2];
} truth;

/* Starts with no elements; truth_clear frees it. */
void truth_init(truth *known);
void truth_clear(truth *known);

/* Adds a view of host data; `y` is for an operation that takes it, and otherwise NULL. Of the
 * options, which may be NULL, it heeds WF_SKIP_NAN and the placement. */
void truth_add(truth *known, const wf_array *x, const wf_array *y, const wf_options *options);
/* The same for consecutive elements, with no options. */
void truth_add_vector(truth *known, const void *data, uint64_t count, wf_type type);

/* What a test may expect of an operation, by the oracle's own account. */
enum wf_result_kind truth_result_kind(wf_op op);
bool takes_y(wf_op op);
/* Whether it has no value for no elements. */
bool needs_an_element(wf_op op);
/* Whether its result is an integer, given whether the data is all integers. */
bool gives_integer(wf_op op, bool is_integer_data);

/* Whether the operation on this data may have that result type. */
bool truth_allows(const truth *known, wf_op op, wf_type result_type);
/* Rounds once, by the library's rules: WF_OK, WF_ERROR_OVERFLOW or WF_ERROR_EMPTY. */
wf_status truth_round(const truth *known, wf_op op, uint64_t ddof, wf_type result_type,
                      oracle_result *result);

#ifdef __cplusplus
}
#endif

#endif
