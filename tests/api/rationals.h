/* The true results of numbers, in GMP's rationals. It shares no arithmetic with src/exact. */
#ifndef WF_TESTS_API_RATIONALS_H
#define WF_TESTS_API_RATIONALS_H

#include "state/saved.h"
#include "support/test.h"

typedef struct rational_truth {
    uint64_t count, positions;
    bool floating, has_special[WF_SPECIAL_KINDS];
    mpq_t sum, products;
    wf_number extreme[2];
    uint64_t index[2];
} rational_truth;

/* The true results of these numbers, which rational_truth_clear frees. `y` is for WF_DOT, and
 * otherwise NULL. */
void rational_truth_init(rational_truth *known, const wf_number *x, const wf_number *y,
                         uint64_t count, bool skip_nan);
void rational_truth_clear(rational_truth *known);

/* Every operation that it keeps is right, in every result type and as digits. */
void assert_results_are(const wf_accumulator *accumulator, const rational_truth *known,
                        uint64_t ddof);
/* The same for a new accumulator of these numbers, before and after saving and loading it. */
void assert_numbers(uint32_t operations, const wf_number *x, const wf_number *y, uint64_t count);

/* From text such as "-1.50e3", "7", "nan", "-inf" or "" (missing), with no trimming. */
wf_number spelled(const char *text);
wf_number binary(double value);
double nearest_double(const wf_number *number);

/* Styles range from a column of prices to every kind with any exponent. */
enum { PRICES, INTEGERS, LONG_INTEGERS, REPRS, TIES, WILD, ANYTHING, STYLES };
wf_number random_number(wf_random *random, int style);

wf_accumulator *accumulator_of(uint32_t operations, const wf_number *x, const wf_number *y,
                               uint64_t count);

typedef struct saved_bytes {
    uint64_t size;
    uint8_t bytes[WF_MAX_HEADER_BYTES + WF_MAX_DECIMAL_RECORD_BYTES];
} saved_bytes;

saved_bytes bytes_of(const wf_accumulator *accumulator);
void assert_saves(const wf_accumulator *accumulator, const saved_bytes *expected);
/* Saves it, destroys it, and loads it. */
wf_accumulator *reloaded(wf_accumulator *accumulator);

#endif
