/* Starting, merging and subtracting states. */
#include <math.h>

#include "exact/states.h"

static void only_sets_of_operations_start_a_state(void **state) {
    (void)state;
    wf_state_header started;
    const uint32_t wrong[] = {0, 1, WF_KEEP(WF_OP_END), WF_KEEP(WF_DOT) | WF_KEEP(WF_SUM)};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(wf_header_for(wrong[i], &started), WF_ERROR_ARGUMENT, "operation");
    assert_ok(wf_header_for(WF_KEEP(WF_DOT), &started));
    assert_int_equal(started.operations, WF_KEEP(WF_DOT) | WF_KEEP(WF_COUNT));
}

static void a_merge_at_any_split_is_the_whole(void **state) {
    (void)state;
    const float values[] = {3, -0.0F, 7, 0, 7, -0.0F, 1e-40F, NAN, INFINITY, NAN};
    for (uint64_t count = 0; count <= COUNT_OF(values); count++)
        for (uint64_t split = 0; split <= count; split++)
            for (wf_op op = 1; op < WF_OP_END; op++) {
                if (takes_y(op)) continue;
                wf_state left = state_of(WF_KEEP(op), values, split, WF_F32);
                const wf_state right =
                    state_of(keep_unary(), values + split, count - split, WF_F32);
                const wf_state whole = state_of(WF_KEEP(op), values, count, WF_F32);
                assert_ok(wf_state_combine(&left, &right, WF_COMBINE_MERGE));
                assert_same_state(&left, &whole);
            }
}

static wf_state placed_at(uint64_t index, int8_t value) {
    wf_state piece = state_of(keep_unary(), &value, 1, WF_I8);
    piece.header.is_placed = true;
    piece.positions = index + 1;
    piece.extreme[WF_LEAST].index = piece.extreme[WF_GREATEST].index = index;
    return piece;
}

static void placed_states_keep_their_indices_and_the_furthest_end(void **state) {
    (void)state;
    const wf_state pieces[] = {placed_at(90, 5), placed_at(40, 5), placed_at(7, 1)};
    for (size_t first = 0; first < COUNT_OF(pieces); first++) {
        wf_state all = state_of(keep_unary(), NULL, 0, WF_I8);
        for (size_t i = 0; i < COUNT_OF(pieces); i++)
            assert_ok(
                wf_state_combine(&all, &pieces[(first + i) % COUNT_OF(pieces)], WF_COMBINE_MERGE));
        assert_true(all.header.is_placed);
        assert_int_equal(all.extreme[WF_GREATEST].index, 40);
        const wf_state next = state_of(keep_unary(), (int8_t[]){2, 0}, 2, WF_I8);
        assert_ok(wf_state_combine(&all, &next, WF_COMBINE_MERGE));
        assert_int_equal(all.extreme[WF_LEAST].index, 92);
        assert_int_equal(all.positions, 93);
    }
}

static void a_merge_that_overflows_or_lacks_an_operation_changes_nothing(void **state) {
    (void)state;
    wf_state doubled = state_of(keep_unary(), (double[]){-0x1.fffffffffffffp1023}, 1, WF_F64);
    for (int i = 0; i < 62; i++) assert_ok(wf_state_combine(&doubled, &doubled, WF_COMBINE_MERGE));
    assert_int_equal(doubled.count, INT64_C(1) << 62);
    const wf_state before = doubled, sums = state_of(WF_KEEP(WF_SUM), NULL, 0, WF_F32);
    assert_fails(wf_state_combine(&doubled, &doubled, WF_COMBINE_MERGE), WF_ERROR_OVERFLOW,
                 "count");
    assert_fails(wf_state_combine(&doubled, &sums, WF_COMBINE_MERGE), WF_ERROR_ARGUMENT,
                 "does not keep");
    assert_same_state(&doubled, &before);

    wf_state far = placed_at(UINT64_MAX - 1, 1);
    const wf_state one = state_of(keep_unary(), (int8_t[]){2}, 1, WF_I8);
    assert_fails(wf_state_combine(&far, &one, WF_COMBINE_MERGE), WF_ERROR_OVERFLOW, "positions");
    assert_int_equal(far.count, 1);
}

static void subtracting_undoes_adding_but_stays_floating(void **state) {
    (void)state;
    const wf_state integers = state_of(KEEP_ADDITIVE, (int64_t[]){INT64_MIN, 5}, 2, WF_I64);
    const wf_state floats =
        state_of(keep_unary(), (double[]){NAN, 1e308, -INFINITY, 0x1p-1074}, 4, WF_F64);
    wf_state both = integers, expected = integers;
    assert_ok(wf_state_combine(&both, &floats, WF_COMBINE_MERGE));
    assert_ok(wf_state_combine(&both, &floats, WF_COMBINE_SUBTRACT));
    expected.header.is_floating = true;
    assert_same_state(&both, &expected);
    assert_ok(wf_state_combine(&both, &both, WF_COMBINE_SUBTRACT));
    expected = state_of(KEEP_ADDITIVE, NULL, 0, WF_F64);
    assert_same_state(&both, &expected);
}

static void subtracting_what_cannot_have_been_added_is_refused(void **state) {
    (void)state;
    static const struct {
        double values[4];
        uint64_t count;
        const char *words;
    } cases[] = {{{1, 2, 3, 0}, 4, "negative count"}, {{NAN}, 1, "NaNs"},
                 {{4}, 1, "negative sum of squares"}, {{-3}, 1, "negative variance"},
                 {{1, 2, 2}, 3, "can't add up"},      {{2, 2}, 2, "varies"}};
    const wf_state before = state_of(KEEP_ADDITIVE, (double[]){1, 2, 3}, 3, WF_F64);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wf_state rest = before;
        const wf_state other = state_of(KEEP_ADDITIVE, cases[i].values, cases[i].count, WF_F64);
        assert_fails(wf_state_combine(&rest, &other, WF_COMBINE_SUBTRACT), WF_ERROR_ARGUMENT,
                     cases[i].words);
        assert_same_state(&rest, &before);
    }
    wf_state extremes = state_of(WF_KEEP(WF_ARGMAX), NULL, 0, WF_I8);
    assert_fails(wf_state_combine(&extremes, &extremes, WF_COMBINE_SUBTRACT), WF_ERROR_ARGUMENT,
                 "maximum");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_sets_of_operations_start_a_state),
        cmocka_unit_test(a_merge_at_any_split_is_the_whole),
        cmocka_unit_test(placed_states_keep_their_indices_and_the_furthest_end),
        cmocka_unit_test(a_merge_that_overflows_or_lacks_an_operation_changes_nothing),
        cmocka_unit_test(subtracting_undoes_adding_but_stays_floating),
        cmocka_unit_test(subtracting_what_cannot_have_been_added_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
