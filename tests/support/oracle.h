/* The true sum, in MPFR. It shares no arithmetic with src/exact. */
#ifndef WF_TESTS_SUPPORT_ORACLE_H
#define WF_TESTS_SUPPORT_ORACLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h> /* before MPFR, which then declares mpfr_fprintf */

#include <mpfr.h>

#include "exact/aggregate.h"
#include "warpfold.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct oracle {
    mpfr_t finite; /* the exact sum of the finite elements */
    int64_t nans, positive_infinities, negative_infinities;
} oracle;

/* A result of any type: little-endian, with zeros after the type's own bytes. */
typedef struct oracle_result {
    uint64_t word[4];
} oracle_result;

/* An element of any type; a finite one is +-magnitude * 2^exponent. */
typedef struct oracle_element {
    uint64_t magnitude;
    int exponent;
    bool negative, is_nan, is_infinite;
} oracle_element;

/* What kind of type it is, by the oracle's own account. */
enum wf_type_kind oracle_type_kind(wf_type type);

oracle_element oracle_decode(const void *element, wf_type type);

/* Starts an empty sum, which oracle_clear frees. */
void oracle_init(oracle *sum);
void oracle_clear(oracle *sum);

/* Adds host data of any element type and alignment, whatever the floating-point mode. */
void oracle_add(oracle *sum, const void *data, uint64_t count, wf_type type);
/* The same, as if the array came `times` times over. */
void oracle_add_repeated(oracle *sum, const void *data, uint64_t count, wf_type type,
                         uint64_t times);
/* Adds value * 2^exponent. */
void oracle_add_scaled(oracle *sum, int64_t value, int exponent);
/* The same for a wider value, `times` times over. */
void oracle_add_term(oracle *sum, __int128 value, int exponent, uint64_t times);
/* Adds the value of a superaccumulator, which need not be normalised. */
void oracle_add_total(oracle *sum, const wf_superaccumulator *total);

/* Rounds once, by the library's rules. Returns false if an integer type can't hold the sum. */
bool oracle_round(const oracle *sum, wf_type result_type, oracle_result *result);

/* The rounded sum of one array. */
bool oracle_sum(const void *data, uint64_t count, wf_type type, wf_type result_type,
                oracle_result *result);

#ifdef __cplusplus
}
#endif

#endif
