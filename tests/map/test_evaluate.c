/* The CPU's map kernels, element by element. */
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/tiers.h"
#include "map/expression.h"

enum { ROOM = 1 << 20 };

/* Each array ends where a page that can't be touched begins. */
static char *ends[3];
static double wanted[ROOM / sizeof(double)];

static int make_guarded_arrays(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        char *start =
            mmap(NULL, ROOM + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED || mprotect(start, ROOM, PROT_READ | PROT_WRITE)) return -1;
        ends[i] = start + ROOM;
    }
    return 0;
}

static void *guarded(int which, size_t count, wf_type type) {
    return ends[which] - count * wf_type_size(type);
}

static void check_random_map(wf_random *random, int operations, wf_type x_type, wf_type y_type,
                             size_t count) {
    void *x = guarded(0, count, x_type), *y = guarded(1, count, y_type);
    inputs given = {x, y, x_type, y_type, count, {0}};
    fill_awkwardly(x, count, x_type, random);
    fill_awkwardly(y, count, y_type, random);
    random_scalars(given.scalars, map_type_of(&given), random);
    static expression map;
    random_expression(&map, random, operations);
    void *got = guarded(2, count, map_type_of(&given));
    run_on_cpu(map.text, &given, got);
    evaluate(&map, &given, wanted);
    check_values(map.text, &given, got, wanted);
}

static void random_maps_match_scalar_arithmetic(void **state) {
    use_tier(state);
    wf_random random = {1};
    for (int i = 0; i < 1500; i++) {
        const wf_type type = i % 2 ? WF_F32 : WF_F64;
        const int operations = wf_random_between(&random, 0, i % 10 < 2 ? 100 : 6);
        check_random_map(&random, operations, type, type, 300);
    }
}

static void any_two_types_mix(void **state) {
    use_tier(state);
    wf_random random = {2};
    for (wf_type x_type = 0; (x_type = wf_next_element_type(x_type));)
        for (wf_type y_type = 0; (y_type = wf_next_element_type(y_type));)
            for (int operations = 0; operations < 4; operations++)
                check_random_map(&random, operations, x_type, y_type, 555);
}

static void no_length_reaches_past_an_array(void **state) {
    use_tier(state);
    wf_random random = {3};
    for (size_t count = 0; count < 540; count++) {
        check_random_map(&random, 3, WF_F32, count % 3 ? WF_F32 : WF_BF16, count);
        check_random_map(&random, 3, some_element_type(wf_random_bits(&random)), WF_F64, count);
    }
}

static void check_conversion(const void *x, size_t count, wf_type type) {
    for (wf_type y_type = WF_F32; y_type <= WF_F64; y_type++) {
        const inputs given = {x, ends[1] - ROOM, type, y_type, count, {0}};
        for (size_t i = 0; i < count; i++)
            wf_sample_store(wanted, i, map_type_of(&given), element_value(x, i, type));
        void *got = guarded(2, count, map_type_of(&given));
        run_on_cpu("x", &given, got);
        check_values("x", &given, got, wanted);
    }
}

static void every_16_bit_float_converts_exactly(void **state) {
    use_tier(state);
    static uint16_t patterns[1 << 16];
    for (size_t i = 0; i < COUNT_OF(patterns); i++) patterns[i] = (uint16_t)i;
    check_conversion(patterns, COUNT_OF(patterns), WF_F16);
    check_conversion(patterns, COUNT_OF(patterns), WF_BF16);
}

static void long_integers_are_rounded_once(void **state) {
    use_tier(state);
    static uint64_t values[2 * 11 * 4 * 3];
    size_t count = 0;
    /* Around the ties above each power of two from 2^53 on, towards even and odd neighbours. */
    for (int power = 53; power < 64; power++)
        for (uint64_t halves = 0; halves < 4; halves++)
            for (int nudge = -1; nudge <= 1; nudge++) {
                const uint64_t value = (UINT64_C(1) << power) + (halves << (power - 53)) + nudge;
                values[count++] = value;
                values[count++] = -value;
            }
    check_conversion(values, count, WF_I64);
    check_conversion(values, count, WF_U64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_TIER(random_maps_match_scalar_arithmetic),
        ON_EVERY_TIER(any_two_types_mix),
        ON_EVERY_TIER(no_length_reaches_past_an_array),
        ON_EVERY_TIER(every_16_bit_float_converts_exactly),
        ON_EVERY_TIER(long_integers_are_rounded_once),
    };
    return cmocka_run_group_tests(tests, make_guarded_arrays, NULL);
}
