/* A result, and its spelling. */
#ifndef WF_CLI_VALUE_H
#define WF_CLI_VALUE_H

#include <stdbool.h>
#include <stdio.h>

#include "io/text.h"

enum { VALUE_WORDS = 4 };

/* The library writes into `words`; what the type leaves over stays zero. */
typedef struct value {
    wf_type type; /* a floating type, or WF_I256 */
    uint64_t words[VALUE_WORDS];
    const char *digits; /* in their place, for a value that is spelled out; else NULL */
} value;

typedef wf_digits spelling;

bool is_floating(wf_type type);
/* The type of a result for which none was asked. */
wf_type default_result_type(bool integer_data);

/* From a result of a floating type, or of a signed one of 64 bits or more. */
value load_value(wf_type type, const void *bytes);
value value_of_double(double number);
/* Exact, for a floating value. */
double value_to_double(const value *result);
bool same_bits(const value *a, const value *b);

/* An integer's digits, or what Python's repr gives for a float. */
spelling spell(const value *result);
/* The same, for a value that may have `digits`. The text is those, or else in `room`. */
const char *text_of(const value *result, spelling *room);
/* Infinities and NaN become strings. */
void print_json_value(FILE *to, const value *result);

#endif
