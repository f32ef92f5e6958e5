/* The compact states of groups, against accumulators that are given each group's numbers alone. */
#include <stdlib.h>

#include "api/accumulator.h"
#include "query/groups.h"
#include "samples/random.h"
#include "support/framework.h"

enum { ROWS = 600, GROUPS = 40, WORKERS = 3, KEY_BYTES = 64, SAVED_BYTES = 8192 };

typedef enum style { CENTS, FULL_WORDS, NEAR_LIMITS, ANY_DECIMALS, BINARY, SPECIAL, STYLES } style;

static wf_number draw(wf_random *random, style kind) {
    const uint64_t bits = wf_random_bits(random), choice = wf_random_bits(random);
    wf_number made = {.low = bits, .kind = WF_NUMBER_DECIMAL, .negative = choice & 1};
    const int32_t spread = (int32_t)(choice >> 8 & 0xffff);
    switch (kind) {
    case CENTS: /* with many ties and zeros */
        made.low %= 12;
        made.exponent = -(spread % 3);
        made.kind = made.exponent ? WF_NUMBER_DECIMAL : WF_NUMBER_INTEGER;
        break;
    case FULL_WORDS: made.low >>= spread % 8 != 0; break;
    case NEAR_LIMITS:
        made.low >>= 1 + spread / 32 % 4;
        made.exponent = spread / 128 % 2 ? spread % 2 : spread % 29;
        break;
    case ANY_DECIMALS:
        made.high = spread % 2 ? choice >> 2 : 0;
        made.exponent = spread % 901 - 450;
        break;
    case BINARY:
        made.low >>= 11;
        made.exponent = spread % 16 ? spread / 16 % 80 : spread / 16 % 2046 - 1074;
        made.kind = WF_NUMBER_BINARY;
        break;
    default:
        made.low %= 3;
        if (spread % 8 == 0) made.kind = spread % 3 ? WF_NUMBER_INFINITY : WF_NUMBER_NAN;
        if (spread % 8 == 1) made = (wf_number){0};
    }
    return made;
}

typedef struct sample {
    wf_number x[ROWS], y[ROWS];
    uint32_t group[ROWS];
    char key_bytes[GROUPS][KEY_BYTES + WF_TEXT_SLACK];
    wf_text keys[ROWS];
} sample;

/* Key g is g + 1 letters, so keys of every length near the longest short one start one another. */
static void fill(sample *data, wf_random *random, style kind) {
    memset(data->key_bytes, 'k', sizeof data->key_bytes);
    for (uint32_t row = 0; row < ROWS; row++) {
        const uint32_t group = data->group[row] =
            row < GROUPS ? row : wf_random_bits(random) % GROUPS;
        data->keys[row] = (wf_text){data->key_bytes[group], group + 1};
        data->x[row] = draw(random, kind);
        data->y[row] = draw(random, kind);
    }
}

static wf_groups *group_all(const sample *data, uint32_t operations, bool skip_nan) {
    const wf_state_layout layout = wf_layout_for(operations, skip_nan);
    wf_groups *groups = wf_groups_create(&layout, WORKERS, GROUPS);
    assert_non_null(groups);
    wf_error error;
    for (uint32_t worker = 0; worker < WORKERS; worker++) {
        uint16_t list[ROWS / WORKERS];
        for (uint32_t i = 0; i < ROWS / WORKERS; i++) list[i] = (uint16_t)(i * WORKERS + worker);
        const wf_row_values values = {data->x, wf_needs_y(operations) ? data->y : NULL, 0};
        const wf_keyed_rows rows = {ROWS / WORKERS, list, data->keys, &values, 1, 0};
        assert_true(wf_groups_add(groups, worker, &rows, &error));
    }
    uint64_t count;
    assert_true(wf_groups_finish(groups, NULL, &count, &error));
    assert_int_equal(count, GROUPS);
    return groups;
}

/* Equal values save equal bytes. */
static void check_group(const sample *data, const wf_groups *groups, uint32_t number,
                        uint32_t operations, bool skip_nan) {
    wf_number own[ROWS];
    const size_t group = wf_groups_key(groups, number).size - 1;
    for (uint32_t row = 0; row < ROWS; row++)
        own[row] = data->group[row] == group ? data->x[row] : (wf_number){0};
    wf_accumulator *truth;
    const wf_options options = {.size = sizeof options, .flags = skip_nan ? WF_SKIP_NAN : 0};
    assert_int_equal(wf_accumulator_create(operations, NULL, &truth), WF_OK);
    assert_int_equal(wf_accumulator_add_numbers(truth, own, wf_needs_y(operations) ? data->y : NULL,
                                                ROWS, &options),
                     WF_OK);
    char expected[SAVED_BYTES], found[SAVED_BYTES];
    uint64_t expected_size, found_size;
    assert_int_equal(wf_accumulator_save(truth, expected, SAVED_BYTES, &expected_size, NULL),
                     WF_OK);

    wf_state state;
    wf_groups_state(groups, number, 0, &state);
    state.header.is_floating = truth->state.header.is_floating;
    state.positions = ROWS;
    assert_int_equal(wf_accumulator_write(truth, NULL, &state), WF_OK);
    assert_int_equal(wf_accumulator_save(truth, found, SAVED_BYTES, &found_size, NULL), WF_OK);
    assert_int_equal(found_size, expected_size);
    assert_memory_equal(found, expected, expected_size);
    wf_accumulator_destroy(truth);
}

static void each_group_has_the_state_of_its_numbers_alone(void **state) {
    (void)state;
    static sample data;
    const uint32_t sets[] = {WF_KEEP_STATS, WF_KEEP(WF_SUM), WF_KEEP(WF_DOT), WF_KEEP(WF_NORM2),
                             WF_KEEP(WF_ARGMAX)};
    wf_random random = {1};
    for (int trial = 0; trial < 6 * STYLES; trial++) {
        fill(&data, &random, (style)(trial % STYLES));
        for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
            const bool skip_nan = trial / STYLES % 2;
            wf_groups *groups = group_all(&data, sets[i], skip_nan);
            for (uint32_t g = 0; g < GROUPS; g++) check_group(&data, groups, g, sets[i], skip_nan);
            wf_groups_destroy(groups);
        }
    }
}

static void the_state_of_a_sum_takes_32_bytes(void **state) {
    (void)state;
    assert_int_equal(wf_layout_for(WF_KEEP(WF_MEAN), false).bytes, 32);
    assert_int_equal(wf_layout_for(WF_KEEP_STATS, false).bytes, 128);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_group_has_the_state_of_its_numbers_alone),
        cmocka_unit_test(the_state_of_a_sum_takes_32_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
