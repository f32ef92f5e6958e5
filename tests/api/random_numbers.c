/* The parts of rationals.h that make numbers and accumulators. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/rationals.h"

static void set_magnitude(wf_number *number, wf_u128 magnitude) {
    number->low = (uint64_t)magnitude;
    number->high = (uint64_t)(magnitude >> 64);
}

wf_number spelled(const char *text) {
    if (!*text) return (wf_number){0};
    wf_number number = {.negative = *text == '-'};
    text += number.negative;
    number.kind = *text == 'n'          ? WF_NUMBER_NAN
                  : *text == 'i'        ? WF_NUMBER_INFINITY
                  : strpbrk(text, ".e") ? WF_NUMBER_DECIMAL
                                        : WF_NUMBER_INTEGER;
    wf_u128 magnitude = 0;
    for (bool is_fraction = false; *text && *text <= '9'; text++) {
        number.exponent -= is_fraction;
        is_fraction |= *text == '.';
        if (*text != '.') magnitude = 10 * magnitude + (*text - '0');
    }
    if (*text == 'e') number.exponent += (int32_t)strtol(text + 1, NULL, 10);
    set_magnitude(&number, magnitude);
    return number;
}

wf_number binary(double value) {
    const oracle_element parts = oracle_decode(&value, WF_F64);
    return (wf_number){parts.magnitude, 0, parts.exponent,
                       parts.is_nan        ? WF_NUMBER_NAN
                       : parts.is_infinite ? WF_NUMBER_INFINITY
                                           : WF_NUMBER_BINARY,
                       parts.negative};
}

static wf_number random_tie(wf_random *random) {
    static const char *const spellings[] = {
        "0",   "-0",  "0.0",  "-0.0", "-0e9",
        "3",   "3.0", "3.00", "-3",   "-30e-1",
        "-3.", "1.5", "",     "3e0",  "3.0000000000000000000000000000000000000"};
    if (wf_random_below(random, 8))
        return spelled(spellings[wf_random_below(random, COUNT_OF(spellings))]);
    return binary(3.0 * wf_random_between(random, -1, 1));
}

static wf_number random_oddity(wf_random *random) {
    static const char *const spellings[] = {"nan", "-nan", "inf", "-inf"};
    if (!wf_random_below(random, 6)) return spelled(spellings[wf_random_below(random, 4)]);
    return binary(ldexp(wf_random_unit(random) - 0.5, wf_random_between(random, -1080, 1024)));
}

wf_number random_number(wf_random *random, int style) {
    if (!wf_random_below(random, 20)) return (wf_number){0};
    if (style == ANYTHING) style = wf_random_between(random, 0, ANYTHING);
    if (style == ANYTHING) return random_oddity(random);
    if (style == TIES) return random_tie(random);
    const bool is_whole = style == INTEGERS || style == LONG_INTEGERS;
    wf_number number = {.low = wf_random_bits(random),
                        .kind = is_whole ? WF_NUMBER_INTEGER : WF_NUMBER_DECIMAL,
                        .negative = wf_random_bits(random) & 1};
    if (style == PRICES || style == INTEGERS) number.low >>= wf_random_between(random, 40, 63);
    if (style == PRICES) number.exponent = wf_random_between(random, -2, 0);
    if (style == REPRS) number.exponent = wf_random_between(random, -22, -15);
    if (style != WILD && style != LONG_INTEGERS) return number;
    const wf_u128 wide = (wf_u128)wf_random_below(random, UINT64_C(5421010862427522170)) << 64;
    set_magnitude(&number, (wide | number.low) >> wf_random_below(random, 127));
    const int most = wf_random_below(random, 3) ? WF_NUMBER_MAX_EXPONENT : 30;
    number.exponent = wf_random_between(random, is_whole ? 0 : -most, most);
    return number;
}

wf_accumulator *accumulator_of(uint32_t operations, const wf_number *x, const wf_number *y,
                               uint64_t count) {
    wf_accumulator *accumulator = NULL;
    assert_ok(wf_accumulator_create(operations, NULL, &accumulator));
    assert_ok(wf_accumulator_add_numbers(accumulator, x, y, count, NULL));
    return accumulator;
}

saved_bytes bytes_of(const wf_accumulator *accumulator) {
    saved_bytes file = {0};
    assert_ok(wf_accumulator_save(accumulator, file.bytes, sizeof file.bytes, &file.size, NULL));
    return file;
}

void assert_saves(const wf_accumulator *accumulator, const saved_bytes *expected) {
    const saved_bytes file = bytes_of(accumulator);
    assert_int_equal(file.size, expected->size);
    assert_memory_equal(file.bytes, expected->bytes, file.size);
}

wf_accumulator *reloaded(wf_accumulator *accumulator) {
    const saved_bytes file = bytes_of(accumulator);
    wf_accumulator_destroy(accumulator);
    wf_accumulator *loaded = NULL;
    assert_ok(wf_accumulator_load(file.bytes, file.size, NULL, &loaded));
    assert_saves(loaded, &file);
    return loaded;
}
