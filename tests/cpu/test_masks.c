/* A masked task against the oracle, which is given only the elements that are kept. */
#include <math.h>

#include "core/types.h"
#include "cpu/tasks.h"

enum { LONGEST = 4500 };

static uint64_t x[LONGEST], y[LONGEST];
static uint32_t flags[2 * LONGEST];

/* Only the top bit is set, which a mask narrowed by truncation would lose. */
static void keep(wf_type type, size_t place, bool is_kept) {
    wf_sample_store_bits(flags, place, type, (uint64_t)is_kept << (8 * wf_type_size(type) - 1));
}

static void check_masked(wf_type type, size_t count, wf_type mask_type, size_t step, bool skip,
                         bool (*is_kept)(size_t)) {
    const wf_array first = {x, type, 1, {count}, {1}}, second = {y, type, 1, {count}, {1}},
                   mask = {flags, mask_type, 1, {count}, {(int64_t)step}};
    for (size_t i = 0; i < count; i++) keep(mask_type, i * step, is_kept(i));
    for (int dot = 0; dot < 2; dot++) {
        truth known;
        truth_init(&known);
        for (size_t i = 0; i < count; i++) {
            const wf_array a = {(char *)x + i * wf_type_size(type), type, 1, {1}, {1}},
                           b = {(char *)y + i * wf_type_size(type), type, 1, {1}, {1}};
            const wf_placement placement = {.origin = i};
            const wf_options options = {
                .size = sizeof options, .flags = skip ? WF_SKIP_NAN : 0, .placement = &placement};
            if (is_kept(i)) truth_add(&known, &a, dot ? &b : NULL, &options);
        }
        wf_task task = task_of(&first, dot ? &second : NULL, NULL);
        add_mask(&task, &mask);
        task.skip_nan = skip;
        const uint32_t all = task.parts;
        for (task.parts = dot ? all : 0; task.parts <= all; task.parts++) {
            if (task.parts & ~all) continue;
            const wf_aggregate aggregate = cpu_aggregate(&task, 1);
            assert_aggregate(&aggregate, task.parts, &known);
        }
        truth_clear(&known);
    }
}

static bool none(size_t i) {
    (void)i;
    return false;
}

static bool scattered(size_t i) {
    return i * i % 7 > 1;
}

static bool in_stretches(size_t i) {
    return i / 2100 % 2;
}

static void masks_of_either_width_and_any_stride(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        wf_sample_fill(x, LONGEST, type, WF_SAMPLE_WIDE, 1);
        wf_sample_fill(y, LONGEST, type, WF_SAMPLE_NORMAL, 2);
        for (int variant = 0; variant < 4; variant++) {
            const wf_type mask_type = variant & 1 ? WF_I32 : WF_U8;
            const size_t step = 1 + variant / 2;
            check_masked(type, 7, mask_type, step, false, scattered);
            check_masked(type, 301, mask_type, step, false, scattered);
            check_masked(type, 301, mask_type, step, false, none);
        }
        check_masked(type, LONGEST, type % 2 ? WF_I8 : WF_U32, 1, false, in_stretches);
    }
}

/* Element 2 is the first that is kept, and elements 0, 1 and 6 are not. */
static void special_values_count_only_where_they_are_kept(void **state) {
    use_tier(state);
    static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0};
    for (wf_type type = 0; (type = next_floating_type(type));)
        for (size_t i = 0; i < COUNT_OF(specials); i++)
            for (size_t place = 1; place < 4; place++) {
                wf_sample_fill(x, 100, type, WF_SAMPLE_LOGNORMAL, 3);
                wf_sample_fill(y, 100, type, WF_SAMPLE_NORMAL, 4);
                wf_sample_store(x, 0, type, specials[i]);
                wf_sample_store(x, place, type, specials[i]);
                wf_sample_store(y, 6, type, specials[i]);
                check_masked(type, 100, WF_U8, 1, false, scattered);
                check_masked(type, 100, WF_U8, 1, true, scattered);
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_TIER(masks_of_either_width_and_any_stride),
        ON_EVERY_TIER(special_values_count_only_where_they_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
