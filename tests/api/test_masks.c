/* Masks and broadcasting on whole arrays. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/problems.h"

static wf_status ask(const problem *asked, wf_op op, wf_type type, wf_workspace *workspace,
                     oracle_result *result) {
    const wf_array *x = &asked->given[WF_X];
    if (!workspace) return wf_reduce(op, x, given_y(asked), result, type, &asked->options);
    void *place = upload(asked->plan.device, result, sizeof *result);
    assert_ok(wf_reduce_async(op, x, given_y(asked), place, type, workspace, &asked->options));
    const wf_status status = wf_workspace_check(workspace, NULL);
    download(asked->plan.device, result, place, sizeof *result);
    free_upload(asked->plan.device, place);
    return status;
}

static void run_trial(wf_device *device, wf_workspace *workspace, uint64_t seed) {
    wf_random random = {seed};
    const recipe plan = {.device = device,
                         .output.outputs = 1,
                         .group_size = one_in(&random, 20) ? 20000 : 1 << seed % 11,
                         .has_y = one_in(&random, 4),
                         .has_mask = true,
                         .is_resident = workspace && one_in(&random, 2)};
    problem asked;
    make_problem(&asked, &random, plan);
    truth known;
    truth_of_group(&known, &asked, 0);
    const uint32_t operations = plan.has_y ? WF_KEEP(WF_DOT) : keep_unary();
    for (wf_op op = 1; op < WF_OP_END; op++) {
        if (!(operations & WF_KEEP(op)) || (!plan.has_y && !one_in(&random, 3))) continue;
        const wf_type type = random_result_type(&random, op, !known.floating);
        oracle_result result = {0};
        const wf_status status =
            ask(&asked, op, type, plan.is_resident ? workspace : NULL, &result);
        if (answer_matches(status, &result, type, &known, op, asked.options.ddof)) continue;
        print_problem(&asked);
        fail_msg("seed %llu: %s as %s", (unsigned long long)seed, wf_op_name(op),
                 wf_type_name(type));
    }
    wf_accumulator *all = new_accumulator(operations, NULL);
    assert_ok(
        wf_accumulator_add_arrays(all, &asked.given[WF_X], given_y(&asked), 1, &asked.options));
    assert_accumulated(all, &known);
    wf_accumulator_destroy(all);
    truth_clear(&known);
    free_problem(&asked);
}

static void a_mask_gives_what_the_kept_elements_give(void **state) {
    wf_device *device = device_under_test(state);
    wf_workspace *workspace = NULL;
    if (count_ways(device) == WAYS) assert_ok(wf_workspace_create(device, &workspace));
    for (uint64_t i = 0; i < count_trials(*state, 250, 40); i++)
        run_trial(device, workspace, first_seed(*state) + i);
    wf_workspace_destroy(workspace);
}

static void each_array_of_a_list_has_its_own_mask(void **state) {
    wf_device *device = device_under_test(state);
    mirror values = mirror_of(device, (float[]){9, 2, NAN, 4, 8}, 5, WF_F32);
    mirror flags = mirror_of(device, (int32_t[]){0, -1, 0, 256, 0}, 5, WF_I32);
    const wf_array x[] = {wf_vector(values.data, 2, WF_F32),
                          wf_vector((float *)values.data + 2, 3, WF_F32)};
    const wf_array masks[] = {wf_vector(flags.data, 2, WF_I32),
                              wf_vector((int32_t *)flags.data + 2, 3, WF_I32)};
    const wf_options options = {.size = sizeof options, .mask = masks};
    truth known;
    truth_init(&known);
    truth_add(&known, &(wf_array){(float[]){NAN, 2, NAN, 4, NAN}, WF_F32, 1, {5}, {1}}, NULL,
              &(wf_options){.size = sizeof options, .flags = WF_SKIP_NAN});
    wf_accumulator *stats = new_accumulator(keep_unary(), device);
    assert_ok(wf_accumulator_add_arrays(stats, x, NULL, 2, &options));
    assert_accumulated(stats, &known);
    if (count_ways(device) == WAYS) {
        wf_workspace *workspace = NULL;
        assert_ok(wf_workspace_create(device, &workspace));
        assert_ok(wf_accumulator_reset(stats, NULL));
        assert_ok(wf_accumulator_add_async(stats, x, NULL, 2, workspace, &options));
        assert_accumulated(stats, &known);
        wf_workspace_destroy(workspace);
    }
    wf_accumulator_destroy(stats);
    truth_clear(&known);
    free_mirror(&values);
    free_mirror(&flags);
}

enum { LEVELS = 3, ROWS = 21, COLUMNS = 38, HALO = 2, SURFACE = ROWS * COLUMNS };
enum {
    PITCH = COLUMNS + 2 * HALO,
    LAYER = (ROWS + 2 * HALO) * PITCH,
    CORNER = HALO * PITCH + HALO
};

/* The halo and the land hold NaNs, so reading any of them would show. */
static void an_ocean_is_weighted_by_area_without_its_halo_or_land(void **state) {
    wf_device *device = device_under_test(state);
    static double heat[LEVELS * LAYER];
    static int32_t is_sea[SURFACE];
    mirror areas = random_mirror(device, ROWS, WF_F32, WF_SAMPLE_LOGNORMAL, 1);
    wf_random random = {2};
    truth known[LEVELS + 1]; /* of each level, and of them all */
    for (int i = 0; i <= LEVELS; i++) truth_init(&known[i]);
    for (int i = 0; i < LEVELS * LAYER; i++) heat[i] = NAN;
    for (int i = 0; i < SURFACE; i++) {
        is_sea[i] = -!one_in(&random, 3);
        for (int level = 0; level < LEVELS && is_sea[i]; level++) {
            double *cell = &heat[level * LAYER + CORNER + i / COLUMNS * PITCH + i % COLUMNS];
            *cell = (wf_random_unit(&random) - 0.5) * 1e9;
            const wf_array x = wf_vector(cell, 1, WF_F64);
            const wf_array y = wf_vector((float *)areas.host + i / COLUMNS, 1, WF_F32);
            truth_add(&known[level], &x, &y, NULL);
            truth_add(&known[LEVELS], &x, &y, NULL);
        }
    }
    double *field = upload(device, heat, sizeof heat), totals[LEVELS + 1];
    void *sea = upload(device, is_sea, sizeof is_sea);
    const wf_array interior = {
        field + CORNER, WF_F64, 3, {LEVELS, ROWS, COLUMNS}, {LAYER, PITCH, 1}};
    wf_array area = {areas.data, WF_F32, 2, {ROWS, 1}, {1, 1}};
    wf_array mask = {sea, WF_I32, 2, {ROWS, COLUMNS}, {COLUMNS, 1}};
    assert_ok(wf_broadcast(&area, &interior));
    assert_ok(wf_broadcast(&mask, &interior));
    const wf_options options = {.size = sizeof options, .mask = &mask};
    assert_ok(wf_reduce(WF_DOT, &interior, &area, &totals[LEVELS], WF_F64, &options));
    assert_ok(wf_reduce_axes(WF_DOT, &interior, &area, WF_AXIS(1) | WF_AXIS(2), totals, WF_F64,
                             &options));
    for (int i = 0; i <= LEVELS; i++) {
        assert_answer(WF_OK, &totals[i], WF_F64, &known[i], WF_DOT, 0);
        truth_clear(&known[i]);
    }
    free_upload(device, field);
    free_upload(device, sea);
    free_mirror(&areas);
}

static void wrong_masks_and_broadcasts_are_refused(void **state) {
    (void)state;
    const int32_t values[6] = {0};
    const wf_array x = {values, WF_I32, 2, {2, 3}, {3, 1}};
    wf_array mask = wf_vector(values, 2, WF_I32);
    const wf_options options = {.size = sizeof options, .mask = &mask};
    double sum;
    assert_fails(wf_reduce(WF_SUM, &x, NULL, &sum, WF_F64, &options), WF_ERROR_ARGUMENT, "mask");
    assert_fails(wf_broadcast(&mask, &x), WF_ERROR_ARGUMENT, "2 elements to the 3 of axis 1");
    assert_int_equal(mask.rank, 1);
    assert_fails(wf_broadcast(NULL, &x), WF_ERROR_ARGUMENT, "NULL");
    wf_array matrix = x;
    assert_fails(wf_broadcast(&matrix, &mask), WF_ERROR_ARGUMENT, "rank 2 to rank 1");
    mask = (wf_array){values, WF_F32, 2, {2, 3}, {3, 1}};
    assert_fails(wf_reduce(WF_SUM, &x, NULL, &sum, WF_F64, &options), WF_ERROR_ARGUMENT, "not f32");
    mask = (wf_array){NULL, WF_U8, 2, {2, 3}, {3, 1}};
    assert_fails(wf_reduce(WF_SUM, &x, NULL, &sum, WF_F64, &options), WF_ERROR_ARGUMENT,
                 "mask is NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(a_mask_gives_what_the_kept_elements_give),
        ON_EACH_KIND(each_array_of_a_list_has_its_own_mask),
        ON_EACH_KIND(an_ocean_is_weighted_by_area_without_its_halo_or_land),
        cmocka_unit_test(wrong_masks_and_broadcasts_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
