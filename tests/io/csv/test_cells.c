#include <stdio.h>
#include <string.h>

#include "io/csv/cell.h"
#include "samples/random.h"
#include "support/framework.h"

static const wf_notation points = {.point = WF_MARK_DECIMAL};

static wf_cell_kind read_text(const char *text, wf_number *number) {
    wf_cell_value value;
    const wf_cell_kind kind = wf_read_cell(&points, (wf_cell){text, strlen(text), false}, &value);
    *number = value.number;
    return kind;
}

static void assert_reads(const char *text, const char *digits, int exponent, int kind) {
    unsigned __int128 value = 0;
    for (const char *at = digits + (*digits == '-'); *at; at++) value = value * 10 + (*at - '0');
    const wf_number expected = {(uint64_t)value, (uint64_t)(value >> 64), exponent, (uint16_t)kind,
                                *digits == '-'};
    wf_number number;
    assert_int_equal(read_text(text, &number), WF_CELL_NUMBER);
    if (memcmp(&number, &expected, sizeof number) != 0) fail_msg("%s is misread", text);
}

static void a_cell_is_the_decimal_that_it_spells(void **state) {
    (void)state;
    assert_reads("+007", "7", 0, WF_NUMBER_INTEGER);
    assert_reads("2.", "2", 0, WF_NUMBER_DECIMAL);
    assert_reads("-.50", "-50", -2, WF_NUMBER_DECIMAL);
    assert_reads("-0.0", "-0", 0, WF_NUMBER_DECIMAL);
    assert_reads("1e3", "1", 3, WF_NUMBER_DECIMAL);
    assert_reads("1.5D-03", "15", -4, WF_NUMBER_DECIMAL);
    assert_reads("1E+0400", "1", 400, WF_NUMBER_DECIMAL);
    assert_reads("-Infinity", "-0", 0, WF_NUMBER_INFINITY);
    assert_reads("-NaN", "0", 0, WF_NUMBER_NAN);
}

#define TEN "1234567890"
#define DIGITS_37 TEN TEN TEN "1234567"
#define NINES_38 "99999999999999999999999999999999999999"

static void digits_past_the_38th_round_to_even(void **state) {
    (void)state;
    assert_reads(DIGITS_37 "2.5", DIGITS_37 "2", 0, WF_NUMBER_DECIMAL);
    assert_reads(DIGITS_37 "3.5", DIGITS_37 "4", 0, WF_NUMBER_DECIMAL);
    assert_reads(DIGITS_37 "2.50001", DIGITS_37 "3", 0, WF_NUMBER_DECIMAL);
    assert_reads(DIGITS_37 "2.50100", DIGITS_37 "3", 0, WF_NUMBER_DECIMAL);
    assert_reads(DIGITS_37 "2.50000", DIGITS_37 "2", 0, WF_NUMBER_DECIMAL);
    assert_reads("0.000" DIGITS_37 "3499", DIGITS_37 "3", -41, WF_NUMBER_DECIMAL);
    assert_reads(NINES_38, NINES_38, 0, WF_NUMBER_INTEGER);
    assert_reads(NINES_38 ".5", "10000000000000000000000000000000000000", 1, WF_NUMBER_DECIMAL);
}

static void an_integer_is_never_rounded(void **state) {
    (void)state;
    wf_number number;
    assert_reads(NINES_38 "00", NINES_38, 2, WF_NUMBER_INTEGER);
    assert_int_equal(read_text(NINES_38 "1", &number), WF_CELL_TOO_LONG);
    assert_int_equal(read_text(NINES_38 "001", &number), WF_CELL_TOO_LONG);
}

static void near_numbers_are_not_numbers(void **state) {
    (void)state;
    static const char *const words[] = {
        "-",    ".",     "e5", "1e",     "1e+",  "1d3",      "--1",        "1-2", "0x1",  "1.2.3",
        "nan1", "12:30", "(5", "5)",     "(-5)", "-5-",      "- 5",        "5+",  "12,-", "$",
        "$5%",  "$$5",   "5½", "12 Jan", "5 PM", "1. Platz", "12 High St", "A4"};
    wf_number number;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (read_text(words[i], &number) != WF_CELL_WORD) fail_msg("%s is no word", words[i]);
    assert_int_equal(read_text("1e-401", &number), WF_CELL_OUT_OF_RANGE);
    assert_int_equal(read_text("1e99999999999999999999", &number), WF_CELL_OUT_OF_RANGE);
    char tiny[500];
    snprintf(tiny, sizeof tiny, "0.%0460d", 1);
    assert_int_equal(read_text(tiny, &number), WF_CELL_OUT_OF_RANGE);
}

static void the_fast_way_agrees_with_the_general_one(void **state) {
    (void)state;
    static const char alphabet[] = "000000001234567891234567899999..e-+/:\xb9";
    wf_random random = {1};
    int taken = 0;
    for (int trial = 0; trial < 200000; trial++) {
        char text[40 + WF_TEXT_PADDING];
        memset(text, '\n', sizeof text);
        const size_t size = 1 + wf_random_below(&random, 40);
        const size_t zeros = trial % 4 ? 0 : wf_random_below(&random, size);
        for (size_t i = 0; i < size; i++)
            text[i] = i < zeros ? '0' : alphabet[wf_random_below(&random, sizeof alphabet - 1)];
        wf_number fast;
        wf_cell_value general;
        if (wf_take_plain(text, '.', &fast) != text + size) continue;
        taken++;
        assert_int_equal(wf_read_cell(&points, (wf_cell){text, size, false}, &general),
                         WF_CELL_NUMBER);
        if (!fast.low) fast.exponent = 0;
        if (memcmp(&fast, &general.number, sizeof fast) != 0)
            fail_msg("%.*s differs", (int)size, text);
    }
    assert_true(taken > 20000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_is_the_decimal_that_it_spells),
        cmocka_unit_test(digits_past_the_38th_round_to_even),
        cmocka_unit_test(an_integer_is_never_rounded),
        cmocka_unit_test(near_numbers_are_not_numbers),
        cmocka_unit_test(the_fast_way_agrees_with_the_general_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
