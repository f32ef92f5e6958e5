/* A state that keeps every moment at once. No set of operations needs that yet, so each moment is
 * compared with an accumulator that keeps it alone. */
#include <math.h>

#include "api/accumulator.h"
#include "api/rationals.h"
#include "state/cells.h"
#include "state/wire.h"

enum { PAIRS = 12, ALL_WORDS = 2 + 3 * 3 + 2 * 69 + 3 * 135, TRIALS = 300 };

static const wf_state_header every_moment = {.operations = WF_KEEP(WF_COUNT),
                                             .fields = WF_PART_MOMENTS};

typedef struct pairs {
    wf_number x[PAIRS], y[PAIRS];
    bool is_binary;
} pairs;

/* Any style has decimals, and STYLES stands for doubles. None is missing. */
static pairs random_pairs(uint64_t seed) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, 0};
    wf_random random = {seed};
    const int style = seed % 2 ? STYLES : wf_random_between(&random, 0, STYLES - 1);
    double values[2 * PAIRS];
    wf_sample_fill(values, COUNT_OF(values), WF_F64, seed / 2 % WF_SAMPLE_KINDS, seed);
    for (int i = 0; i < 3 && seed % 3 == 0; i++)
        values[wf_random_below(&random, COUNT_OF(values))] = specials[wf_random_below(&random, 4)];
    pairs made = {.is_binary = style == STYLES};
    for (int i = 0; i < 2 * PAIRS; i++) {
        wf_number *number = i % 2 ? &made.y[i / 2] : &made.x[i / 2];
        do *number = made.is_binary ? binary(values[i]) : random_number(&random, style);
        while (number->kind == WF_NUMBER_MISSING);
    }
    return made;
}

static wf_state state_of_pairs(const pairs *all, uint64_t first, uint64_t end) {
    wf_state state = {.header = every_moment};
    const wf_numbers numbers = {all->x + first, all->y + first, .count = end - first};
    assert_ok(wf_state_add_numbers(&state, &numbers));
    state.header.is_floating = true;
    state.header.is_decimal = !all->is_binary;
    return state;
}

/* Each moment, with its special counts, is that of the first `count` pairs. */
static void assert_moments(const wf_state *state, const pairs *all, uint64_t count) {
    assert_int_equal(state->count, count);
    assert_null(wf_state_validate(state));
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        const wf_op op = wf_is_square(m) ? WF_SUMSQ : wf_moment_degree(m) == 1 ? WF_SUM : WF_DOT;
        wf_accumulator *alone = accumulator_of(WF_KEEP(op), wf_power_of_x(m) ? all->x : all->y,
                                               op == WF_DOT ? all->y : NULL, count);
        const wf_moment own = wf_ops[op].formula.moment;
        wf_big ours = state->moment[m], theirs;
        wf_big_copy(&theirs, &alone->state.moment[own]);
        assert_int_equal(ours.negative, theirs.negative);
        assert_int_equal(wf_big_compare(&ours, &theirs), 0);
        assert_memory_equal(state->special[wf_variables_of(m)],
                            alone->state.special[wf_variables_of(own)], sizeof state->special[0]);
        wf_accumulator_destroy(alone);
    }
}

static void all_the_moments_merge_and_subtract(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        const pairs all = random_pairs(seed);
        const uint64_t split = seed % (PAIRS + 1);
        wf_state left = state_of_pairs(&all, 0, split);
        const wf_state right = state_of_pairs(&all, split, PAIRS);
        assert_ok(wf_state_combine(&left, &right, WF_COMBINE_MERGE));
        assert_moments(&left, &all, PAIRS);
        assert_ok(wf_state_combine(&left, &right, WF_COMBINE_SUBTRACT));
        assert_moments(&left, &all, split);
    }
}

static void all_the_moments_go_over_the_wire(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        const pairs all = random_pairs(seed);
        static uint8_t bytes[2][3 * WF_MAX_DECIMAL_RECORD_BYTES];
        wf_wire lower = {bytes[0], .capacity = sizeof bytes[0]};
        wf_wire higher = {bytes[1], .capacity = sizeof bytes[1]};
        wf_state first = state_of_pairs(&all, 0, 5), second = state_of_pairs(&all, 5, PAIRS);
        /* The label has a place for every operation that a set can hold. */
        first.header.operations = second.header.operations = UINT32_MAX;
        wf_wire_add(&lower, &first, false);
        wf_wire_add(&higher, &second, false);
        assert_ok(wf_wire_merge((wf_decoder){bytes[0], bytes[0] + lower.size, NULL}, &higher));
        wf_decoder in = {bytes[1], bytes[1] + higher.size, NULL};
        wf_wire_take(&in, &first);
        assert_ptr_equal(in.next, in.end);
        assert_int_equal(first.header.operations, UINT32_MAX);
        assert_moments(&first, &all, PAIRS);
    }
}

static void all_the_moments_add_up_as_words(void **state) {
    (void)state;
    assert_int_equal(wf_word_count(WF_PART_MOMENTS), ALL_WORDS);
    for (uint64_t seed = 1; seed < TRIALS; seed += 2) {
        const pairs all = random_pairs(seed);
        int64_t words[ALL_WORDS], more[ALL_WORDS];
        wf_state first = state_of_pairs(&all, 0, 7), second = state_of_pairs(&all, 7, PAIRS);
        wf_state_export(&first, words);
        wf_state_export(&second, more);
        for (int i = 0; i < ALL_WORDS; i++) words[i] += more[i];
        assert_ok(wf_state_import(&first, words));
        assert_moments(&first, &all, PAIRS);
    }
}

static void each_output_of_a_shaped_state_has_all_the_moments(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed < TRIALS; seed += 2) {
        const pairs all = random_pairs(seed);
        wf_shaped halves[2];
        for (int half = 0; half < 2; half++) {
            halves[half] = wf_shaped_empty(every_moment, (wf_shape){1, {3}, 3});
            halves[half].header.is_floating = true;
            assert_ok(wf_shaped_stage_empty(&halves[half], PAIRS, &halves[half].cells));
        }
        for (int i = 0; i < PAIRS; i++) {
            wf_element x, y;
            assert_ok(wf_element_of_number(&all.x[i], 'x', 0, &x));
            assert_ok(wf_element_of_number(&all.y[i], 'y', 0, &y));
            wf_cells *cells = halves[i % 2].cells;
            uint64_t one[WF_MAX_CELL_WORDS], *cell = cells->words + halves[0].cell_words;
            wf_cell_of_element(every_moment.fields, one, &x, &y);
            assert_true(wf_cell_merge(cells, every_moment.fields, cell, cell, one, true));
        }
        assert_ok(wf_shaped_combine(&halves[0], &halves[1], WF_COMBINE_MERGE, 1));
        static uint8_t bytes[3 * WF_MAX_WIRE_BYTES];
        wf_wire wire = {bytes, .capacity = sizeof bytes};
        wf_wire_add_shaped(&wire, &halves[0]);
        assert_ok(wf_wire_take_shaped(&(wf_decoder){bytes, bytes + wire.size, NULL}, &halves[1]));
        wf_state output = {.header = halves[1].header};
        for (uint64_t i = 0; i < 3; i++) {
            wf_shaped_get(&halves[1], i, &output);
            assert_moments(&output, &all, i == 1 ? PAIRS : 0);
        }
        for (int half = 0; half < 2; half++) wf_shaped_free(&halves[half]);
    }
}

static pairs small_pairs(void) {
    return (pairs){{binary(1), binary(2), binary(6)}, {binary(5), binary(-1), binary(2)}, true};
}

static void every_moment_is_validated(void **state) {
    (void)state;
    const pairs all = small_pairs();
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        wf_state wrong = state_of_pairs(&all, 0, 3);
        wrong.moment[m].two += 3000;
        assert_string_equal(wf_state_validate(&wrong), "a sum that its elements can't add up to");
        wrong.moment[m].two -= 3010;
        if (wf_is_square(m)) assert_string_equal(wf_state_validate(&wrong), "a negative variance");
        wrong.special[wf_variables_of(m)][WF_NAN] = 4;
        assert_string_equal(wf_state_validate(&wrong), "more NaNs and infinities than elements");
    }
}

static void a_central_moment_of_the_products_is_the_covariance(void **state) {
    (void)state;
    const pairs all = small_pairs();
    const wf_state held = state_of_pairs(&all, 0, 3);
    const wf_result_spec spec = {
        {.kind = WF_KIND_CENTRAL_MOMENT, .moment = WF_MOMENT_XY}, wf_format_of(WF_F64), .ddof = 1};
    double covariance = 0;
    assert_ok(wf_state_result(&held, &spec, WF_F64, &covariance));
    assert_true(covariance == -1.5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_the_moments_merge_and_subtract),
        cmocka_unit_test(all_the_moments_go_over_the_wire),
        cmocka_unit_test(all_the_moments_add_up_as_words),
        cmocka_unit_test(each_output_of_a_shaped_state_has_all_the_moments),
        cmocka_unit_test(every_moment_is_validated),
        cmocka_unit_test(a_central_moment_of_the_products_is_the_covariance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
