/* A map's text: what it means, and what is said of mistakes. */
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/hostile_mode.h"
#include "map/expression.h"
#include "map/map.h"

static char long_text[3 * WF_MAX_MAP_BYTES];

/* `before` so many times, `middle`, then `after` as many times. */
static const char *repeat(const char *before, const char *middle, const char *after, int times) {
    char *end = long_text;
    for (int i = 0; i < times; i++) end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (int i = 0; i < times; i++) end = stpcpy(end, after);
    return long_text;
}

static void check_value(const char *text, wf_type type, double x, double value) {
    double element, got, wanted;
    wf_sample_store(&element, 0, type, x);
    wf_sample_store(&wanted, 0, type, value);
    const inputs given = {&element, &element, type, type, 1, {0}};
    run_on_cpu(text, &given, &got);
    check_values(text, &given, &got, &wanted);
}

static void check_refused(const char *text, int column, const char *words) {
    wf_map *map = NULL;
    char place[32];
    snprintf(place, sizeof place, "at column %d%c", column, column > 1 ? ',' : ':');
    const wf_status status = wf_map_create(text, &map);
    assert_fails(status, WF_ERROR_ARGUMENT, place);
    assert_fails(status, WF_ERROR_ARGUMENT, words);
    assert_null(map);
    assert_in_range(strlen(wf_last_error()), 1, 200);
    for (const char *at = wf_last_error(); *at; at++) assert_in_range(*at, ' ', '~');
}

static void operators_bind_as_in_c(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double value;
    } cases[] = {{"x - 1 - 1", 3},
                 {"40 / x / 2", 4},
                 {"1 + 2 * x", 11},
                 {"(1 + 2) * x", 15},
                 {"-x + 1", -4},
                 {"2 * -x", -10},
                 {"x--1", 6},
                 {"-(-(-x))", -5},
                 {"x > 3 > 2", 0},
                 {"0 == x < 1", 1},
                 {"x < 3 + 4", 1},
                 {"2 != 1 == 1", 1},
                 {"-0", -0.0},
                 {"0 - 0", 0},
                 {"min(0, -0)", -0.0},
                 {"max(-0, 0)", 0},
                 {"min(x, 0/0)", NAN},
                 {"where(0/0, 1, 2)", 1},
                 {"where(-0, 1, 2)", 2},
                 {"010", 10},
                 {" \t\nabs (\r-x ) ", 5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (wf_type type = WF_F32; type <= WF_F64; type++)
            check_value(cases[i].text, type, 5, cases[i].value);
}

static void literals_are_rounded_straight_from_decimal(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double f32, f64;
    } cases[] = {{"1.00000005960464477540", 0x1.000002p0, 0x1.000001p0},
                 {"1.000000059604644775390625", 1, 0x1.000001p0},
                 {"9007199254740993", 0x1p53, 0x1p53},
                 {"9007199254740993.0000000000000000000001", 0x1p53, 0x1p53 + 2},
                 {"1e-45", 0x1p-149, 1e-45},
                 {"2.5e-324", 0, 0x1p-1074},
                 {"1E+39", INFINITY, 1e39},
                 {"1e99999999999999999999", INFINITY, INFINITY},
                 {".1e-99999999999999999999", 0, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_value(cases[i].text, WF_F32, 0, cases[i].f32);
        check_value(cases[i].text, WF_F64, 0, cases[i].f64);
    }
}

static const char literals[] = "0.1 + 0.7 + 1e-40 + 1e-310 + 1e39";

static void check_same_source(wf_map *map, const char *text) {
    wf_map *other = NULL;
    assert_ok(wf_map_create(text, &other));
    for (wf_type type = WF_F32; type <= WF_F64; type++)
        assert_string_equal(wf_map_source(map, type), wf_map_source(other, type));
    wf_map_destroy(other);
    wf_map_destroy(map);
}

static void the_callers_mode_is_ignored_and_kept(void **state) {
    (void)state;
    const int directions[ROUNDING_MODES] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (int i = 0; i < ROUNDING_MODES; i++) {
        wf_map *map = NULL;
        fesetround(directions[i]);
        const raw_mode before = set_hostile_mode(i);
        const wf_status status = wf_map_create(literals, &map);
        const raw_mode after = get_raw_mode();
        fesetenv(FE_DFL_ENV);
        assert_ok(status);
        assert_int_equal(after, before);
        check_same_source(map, literals);
    }
}

static void the_locale_is_ignored(void **state) {
    (void)state;
    if (!setlocale(LC_ALL, "de_DE.UTF-8")) skip_because("no de_DE.UTF-8 locale");
    wf_map *map = NULL;
    const wf_status status = wf_map_create(literals, &map);
    setlocale(LC_ALL, "C");
    assert_ok(status);
    check_same_source(map, literals);
}

static void spelling_does_not_reach_the_source(void **state) {
    (void)state;
    wf_map *map = NULL;
    assert_ok(wf_map_create("( (--x)\n* 0012.50e0 )", &map));
    check_same_source(map, "x*12.5");
}

static void a_map_knows_its_inputs(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int uses_y, scalars;
    } cases[] = {{"1", 0, 0},
                 {"y", 1, 0},
                 {"p0", 0, 1},
                 {"p10 * x + p2", 0, 11},
                 {"where(x, p15, y)", 1, 16}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        wf_map *map = NULL;
        assert_ok(wf_map_create(cases[i].text, &map));
        assert_int_equal(wf_map_uses_y(map), cases[i].uses_y);
        assert_int_equal(wf_map_scalar_count(map), cases[i].scalars);
        wf_map_destroy(map);
    }
}

static void a_mistake_has_its_column_and_cause(void **state) {
    (void)state;
    check_refused("", 1, "expected a number, a name or '(', but the map ends");
    check_refused("x +", 4, "after 'x +': expected a number");
    check_refused("+x", 1, "but found '+'");
    check_refused("x; }", 2, "expected an operator or the end, but found ';'");
    check_refused("2 x", 3, "but found 'x'");
    check_refused("x(1)", 2, "but found '('");
    check_refused("x)", 2, "but found ')'");
    check_refused("()", 2, "but found ')'");
    check_refused("1,5", 2, "but found ','");
    check_refused("2*(x + (y)", 11, "')' to close column 3");
    check_refused("abs x", 5, "expected '('");
    check_refused("abs(x, y)", 6, "')' (abs takes 1 argument)");
    check_refused("where(x, y)", 11, "',' (where takes 3 arguments)");
    check_refused("min(x,)", 7, "but found ')'");
    check_refused("x**2", 2, "found '**'; write a power as a product");
    check_refused("x = 1", 3, "==");
    check_refused("x ? 1 : 2", 3, "where(c, a, b)");
    check_refused("x * .", 5, "but found '.'");
    const char *const numbers[] = {"1e", "1e+", "1.2.3", "0x10", "1.0f", "2x", "1_000"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        check_refused(numbers[i], 1, "not a decimal number");
    wf_map *map = NULL;
    assert_fails(wf_map_create(NULL, &map), WF_ERROR_ARGUMENT, "NULL");
    assert_fails(wf_map_create("x", NULL), WF_ERROR_ARGUMENT, "NULL");
    wf_map_destroy(NULL);
}

static void a_near_name_is_suggested(void **state) {
    (void)state;
    check_refused("1 + sqtr(x)", 5, "unknown name 'sqtr'; did you mean 'sqrt'?");
    check_refused("fabs(x)", 1, "did you mean 'abs'?");
    check_refused("Maximum(x, y)", 1, "did you mean 'max'?");
    check_refused("were(x, 1, 2)", 1, "did you mean 'where'?");
    check_refused("X", 1, "did you mean 'x'?");
    const char *const far[] = {"launch(x)", "sin(x)", "p16", "p01", "p", "nan"};
    for (size_t i = 0; i < COUNT_OF(far); i++) check_refused(far[i], 1, "x, y, p0 to p15");
}

static void a_message_is_one_short_printable_line(void **state) {
    (void)state;
    check_refused("x\n\033[2J", 3, "the byte 0x1b");
    check_refused("x \xe2\x88\x92 y", 3, "the byte 0xe2");
    check_refused("x %s%n", 3, "found '%'");
    check_refused(repeat("a", "", "", 1000), 1, "aaa...'");
    check_refused(repeat("\033", "", "", 5000), 4097, "at most 4096 bytes");
}

static void the_limits_are_exact(void **state) {
    (void)state;
    check_value(repeat("(", "x", ")", 256), WF_F64, 5, 5);
    check_refused(repeat("(", "x", ")", 257), 257, "more than 256 deep");
    check_value(repeat("min(9,1+", "x", ")", 256), WF_F64, -300, -44);
    check_refused(repeat("abs(", "x", ")", 257), 257 * 4, "more than 256 deep");
    check_value(repeat("(x)+", "x", "", 1000), WF_F64, 1, 1001);
    check_value(repeat("x+", "-x", "", 2047), WF_F64, 1, 2046);
    check_refused(repeat("x+", "x", "", 2048), 4097, "at most 4096 bytes");
    check_value(repeat("-", "x", "", 4095), WF_F64, 5, -5);
    check_value(repeat("-", "x", "", 4094), WF_F64, 5, 5);
}

/* In a balanced tree, the most results wait at once. */
static char *write_balanced(char *to, int depth) {
    if (!depth) return stpcpy(to, "-x");
    to = stpcpy(to, "where(");
    for (int i = 0; i < 3; i++) to = stpcpy(write_balanced(to, depth - 1), i < 2 ? "," : ")");
    return to;
}

static void *use_large_maps(void *unused) {
    check_value(repeat("x*x==x*x<x*x+x*-(", "x", ")", 227), WF_F64, 1, 0);
    check_value(repeat("x*x-(", "x", ")", 256), WF_F32, 3, 3);
    check_value(repeat("x-", "x", "", 2047), WF_F32, 1, -2046);
    write_balanced(long_text, 5);
    check_value(long_text, WF_F64, 2, -2);
    return unused;
}

static void the_largest_maps_fit_a_small_stack(void **state) {
    (void)state;
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    assert_int_equal(pthread_attr_setstacksize(&small, 128 << 10), 0);
    use_large_maps(NULL); /* a wrong value can be reported only on this thread */
    assert_int_equal(pthread_create(&thread, &small, use_large_maps, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&small);
}

static void damaged_text_is_refused_or_parsed(void **state) {
    (void)state;
    wf_random random = {1};
    static expression sample;
    static const char letters[] = "xyp01.e+-*/()<>=!, ";
    int refused = 0;
    for (int i = 0; i < 5000; i++) {
        random_expression(&sample, &random, i % 12);
        sample.text[wf_random_below(&random, strlen(sample.text))] =
            letters[wf_random_below(&random, sizeof letters)];
        wf_map *map = NULL;
        const wf_status status = wf_map_create(sample.text, &map);
        refused += status != WF_OK;
        if (status)
            assert_fails(status, WF_ERROR_ARGUMENT, "at column ");
        else
            assert_int_equal(map->step[map->step_count - 1].slot, 0);
        wf_map_destroy(map);
    }
    assert_in_range(refused, 2500, 4900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_c),
        cmocka_unit_test(literals_are_rounded_straight_from_decimal),
        cmocka_unit_test(the_callers_mode_is_ignored_and_kept),
        cmocka_unit_test(the_locale_is_ignored),
        cmocka_unit_test(spelling_does_not_reach_the_source),
        cmocka_unit_test(a_map_knows_its_inputs),
        cmocka_unit_test(a_mistake_has_its_column_and_cause),
        cmocka_unit_test(a_near_name_is_suggested),
        cmocka_unit_test(a_message_is_one_short_printable_line),
        cmocka_unit_test(the_limits_are_exact),
        cmocka_unit_test(the_largest_maps_fit_a_small_stack),
        cmocka_unit_test(damaged_text_is_refused_or_parsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
