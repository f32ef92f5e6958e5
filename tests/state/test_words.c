/* States as integers that add up. */
#include <float.h>
#include <math.h>

#include "exact/states.h"

enum { MOST_WORDS = 209, SUM_WORDS = 74, FIRST_DIGIT = 5 };

static void a_state_has_only_the_words_that_it_needs(void **state) {
    (void)state;
    static const uint32_t counts[WF_OP_END] = {
        [WF_SUM] = 74,  [WF_COUNT] = 2,   [WF_MEAN] = 74,   [WF_VAR] = 209,
        [WF_STD] = 209, [WF_SUMSQ] = 140, [WF_NORM2] = 140, [WF_DOT] = 140};
    for (wf_op op = 1; op < WF_OP_END; op++) {
        /* These counts are part of the format. A later operation need not have one here. */
        if (!counts[op] && !needs_an_element(op)) continue;
        const uint32_t fields = wf_fields_for(WF_KEEP(op));
        const int64_t words[1] = {0};
        const char *cause = counts[op] ? "words, not" : "maximum";
        assert_int_equal(wf_word_count(fields), counts[op]);
        assert_fails(wf_check_words(fields, 1, words, counts[op] + 1), WF_ERROR_ARGUMENT, cause);
        assert_fails(wf_check_words(fields, 1, words, 0), WF_ERROR_ARGUMENT, cause);
        assert_fails(wf_check_words(fields, 1, NULL, counts[op]), WF_ERROR_ARGUMENT, NULL);
    }
}

static void adding_words_merges_states_of_any_types(void **state) {
    (void)state;
    for (wf_op op = 1; op < WF_OP_END; op++) {
        if (needs_an_element(op)) continue;
        wf_state merged = state_of(WF_KEEP(op), NULL, 0, WF_I8), imported = merged;
        const uint32_t count = wf_word_count(merged.header.fields);
        int64_t sums[MOST_WORDS] = {0}, words[MOST_WORDS];
        for (wf_type type = 0; (type = wf_next_element_type(type));) {
            uint64_t data[20];
            wf_sample_fill(data, COUNT_OF(data), type, WF_SAMPLE_ANY, op);
            if (type == WF_F64 && !takes_y(op)) wf_sample_store(data, 3, type, -INFINITY);
            const wf_state piece = state_of(WF_KEEP(op), data, COUNT_OF(data), type);
            wf_state_export(&piece, words);
            for (uint32_t i = 0; i < count; i++) sums[i] += words[i];
            assert_ok(wf_state_combine(&merged, &piece, WF_COMBINE_MERGE));
            assert_ok(wf_state_import(&imported, sums));
            assert_same_state(&imported, &merged);
        }
    }
}

static void the_words_of_2_to_the_31_states_less_one_add_up(void **state) {
    (void)state;
    const double values[] = {-0x1p-1074, -DBL_MAX}; /* nearly every digit of the sum is all ones */
    wf_state many = state_of(KEEP_ADDITIVE, values, 2, WF_F64);
    int64_t words[MOST_WORDS];
    wf_state_export(&many, words);
    for (int i = 0; i < MOST_WORDS; i++)
        assert_false(__builtin_mul_overflow(words[i], INT32_MAX, &words[i]));
    assert_ok(wf_state_import(&many, words));
    truth known;
    truth_init(&known);
    truth_add_vector(&known, values, 2, WF_F64);
    known.count *= INT32_MAX;
    mpfr_mul_ui(known.sum.finite, known.sum.finite, INT32_MAX, MPFR_RNDN);
    mpfr_mul_ui(known.products.finite, known.products.finite, INT32_MAX, MPFR_RNDN);
    const wf_aggregate aggregate = aggregate_in(&many);
    assert_aggregate(&aggregate, WF_PART_SUM | WF_PART_SQUARES, &known);
    assert_state_is(&many, &known);
    truth_clear(&known);
}

static void impossible_words_are_refused_and_change_nothing(void **state) {
    (void)state;
    static const struct {
        int at;
        int64_t word;
        const char *cause;
    } cases[] = {{0, INT64_MIN, "negative count"},
                 {0, 0, "can't add up"},
                 {1, -1, "floating"},
                 {2, -1, "negative count"},
                 {3, 1, "among integers"},
                 {4, INT64_MAX, "more NaNs"},
                 {FIRST_DIGIT, -1, "out of range"},
                 {FIRST_DIGIT, INT64_MAX, "out of range"},
                 {FIRST_DIGIT + 33, 1, "can't add up"}, /* a fraction */
                 {FIRST_DIGIT + 34, 6, "negative variance"},
                 {SUM_WORDS - 1, 1, "out of range"},
                 {SUM_WORDS - 1, -1, "can't add up"},
                 {MOST_WORDS - 1, -1, "negative sum of squares"},
                 {MOST_WORDS - 1, INT64_MIN, "out of range"}};
    const wf_state before = state_of(KEEP_ADDITIVE, (int8_t[]){2, 3}, 2, WF_I8);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wf_accumulator *after = NULL;
        int64_t words[MOST_WORDS];
        saved file = save(&before), again = {0};
        assert_ok(wf_accumulator_load(file.bytes, file.size, NULL, &after));
        wf_state_export(&before, words);
        words[cases[i].at] = cases[i].word;
        assert_fails(wf_accumulator_import(after, words, MOST_WORDS, NULL), WF_ERROR_ARGUMENT,
                     cases[i].cause);
        assert_ok(wf_accumulator_save(after, again.bytes, sizeof again.bytes, &again.size, NULL));
        assert_int_equal(again.size, file.size);
        assert_memory_equal(again.bytes, file.bytes, file.size);
        wf_accumulator_destroy(after);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_state_has_only_the_words_that_it_needs),
        cmocka_unit_test(adding_words_merges_states_of_any_types),
        cmocka_unit_test(the_words_of_2_to_the_31_states_less_one_add_up),
        cmocka_unit_test(impossible_words_are_refused_and_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
