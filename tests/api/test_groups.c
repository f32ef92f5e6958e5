/* Each result along axes or over segments is what wf_reduce gives for its group alone. */
#include <stdlib.h>
#include <string.h>

#include "api/problems.h"
#include "core/hostile_mode.h"
#include "support/scratch.h"

enum { GUARD = 32, UNTOUCHED = 0x5a };

typedef struct request {
    wf_op op;
    wf_type type;
    bool on_device;          /* the results are in its memory */
    wf_workspace *workspace; /* for an asynchronous call */
} request;

static wf_status call(const problem *asked, request how, void *results) {
    const wf_array *x = &asked->given[WF_X], *y = given_y(asked), *offsets = &asked->given[OFFSETS];
    const wf_options *options = &asked->options;
    if (!how.workspace)
        return asked->plan.has_segments
                   ? wf_reduce_segments(how.op, x, y, offsets, results, how.type, options)
                   : wf_reduce_axes(how.op, x, y, asked->axes, results, how.type, options);
    const wf_status status = asked->plan.has_segments
                                 ? wf_reduce_segments_async(how.op, x, y, offsets, results,
                                                            how.type, how.workspace, options)
                                 : wf_reduce_axes_async(how.op, x, y, asked->axes, results,
                                                        how.type, how.workspace, options);
    return status ? status : wf_workspace_check(how.workspace, NULL);
}

/* A failure must be one that some group has alone. */
static bool answers_match(const problem *asked, request how, wf_status status,
                          const char *results) {
    for (uint64_t output = 0; output < asked->plan.output.outputs; output++) {
        slice group;
        take_slice(&group, asked, output);
        oracle_result alone = {0};
        const wf_status expected =
            wf_reduce(how.op, &group.x, group.y, &alone, how.type, &group.options);
        assert_int_not_equal(expected, WF_ERROR_ARGUMENT);
        if (status && expected == status) return true;
        const char *result = results + output * wf_type_size(how.type);
        if (status || (!expected && bits_match(result, &alone, how.type))) continue;
        print_error("output %llu, whose own status is %d\n", (unsigned long long)output, expected);
        return false;
    }
    return !status;
}

/* Returns whether there were results to compare. */
static bool check(const problem *asked, request how, uint64_t seed) {
    wf_device *device = asked->plan.device;
    const uint64_t bytes = asked->plan.output.outputs * wf_type_size(how.type) + 2 * GUARD;
    char *results = malloc(bytes), guard[GUARD];
    assert_non_null(results);
    memset(results, UNTOUCHED, bytes);
    memset(guard, UNTOUCHED, GUARD);
    char *place = how.on_device ? upload(device, results, bytes) : results;
    const raw_mode usual = get_raw_mode();
    if (seed % 4 == 0) set_hostile_mode((int)(seed / 4 % ROUNDING_MODES));
    const wf_status status = call(asked, how, place + GUARD);
    set_raw_mode(usual);
    if (status && status != WF_ERROR_EMPTY && status != WF_ERROR_OVERFLOW)
        print_error("%s\n", wf_last_error());
    if (how.on_device) {
        download(device, results, place, bytes);
        free_upload(device, place);
    }
    if (!answers_match(asked, how, status, results + GUARD)) {
        print_problem(asked);
        fail_msg("seed %llu: %s as %s%s gave status %d", (unsigned long long)seed,
                 wf_op_name(how.op), wf_type_name(how.type), how.workspace ? ", queued," : "",
                 status);
    }
    assert_memory_equal(results, guard, GUARD);
    assert_memory_equal(results + bytes - GUARD, guard, GUARD);
    free(results);
    return !status && asked->plan.output.outputs;
}

typedef struct trial_set {
    bool has_segments;
    uint64_t elements;
    uint64_t trials, emulated_trials;
    const wf_map *map; /* which uses y and p0 */
} trial_set;

static bool run_trial(wf_device *device, wf_workspace *workspace, trial_set all, uint64_t seed) {
    wf_random random = {seed};
    recipe plan = random_recipe(&random, device, all.has_segments, all.elements);
    request how = {.op =
                       one_in(&random, 4) ? WF_SUM : wf_random_between(&random, 1, WF_OP_END - 1)};
    if (all.map && workspace) plan.type = WF_F32; /* a GPU compiles for each type and operation */
    if (all.map && (workspace || takes_y(how.op))) how.op = WF_MEAN;
    plan.has_y = all.map || takes_y(how.op);
    plan.is_resident = workspace && one_in(&random, 2);
    how.on_device = plan.is_resident || one_in(&random, 2);
    how.workspace = plan.is_resident ? workspace : NULL;
    problem asked;
    make_problem(&asked, &random, plan);
    const double scalar = wf_random_unit(&random);
    asked.options.map = all.map;
    asked.options.scalars = &scalar;
    asked.options.scalar_count = 1;
    how.type = random_result_type(&random, how.op, has_integers(&asked));
    const bool compared = check(&asked, how, seed);
    free_problem(&asked);
    return compared;
}

static void run_trials(void **state, trial_set all) {
    wf_device *device = device_under_test(state);
    wf_workspace *workspace = NULL;
    if (count_ways(device) == WAYS) assert_ok(wf_workspace_create(device, &workspace));
    const uint64_t trials = count_trials(*state, all.trials, all.emulated_trials);
    uint64_t compared = 0;
    /* A few trials may all overflow or be empty by chance, so others take their place. */
    for (uint64_t i = 0; i < trials || (compared < trials / 2 && i < trials + 8); i++)
        compared += run_trial(device, workspace, all, first_seed(*state) + all.elements * 1000 + i);
    assert_true(compared >= trials / 2);
    wf_workspace_destroy(workspace);
}

static void small_views_reduce_along_any_axes(void **state) {
    run_trials(state, (trial_set){false, 24, 1500, 250, NULL});
    run_trials(state, (trial_set){false, 700, 1000, 200, NULL});
}

static void large_views_reduce_along_any_axes(void **state) {
    run_trials(state, (trial_set){false, 12000, 100, 30, NULL});
    run_trials(state, (trial_set){false, 300000, 8, 2, NULL});
}

static void segments_of_any_lengths_reduce(void **state) {
    run_trials(state, (trial_set){true, 40, 600, 120, NULL});
    run_trials(state, (trial_set){true, 3000, 200, 60, NULL});
    run_trials(state, (trial_set){true, 200000, 6, 2, NULL});
}

static void run_mapped_trials(void **state, bool has_segments) {
    if (count_ways(device_under_test(state)) == WAYS) need_compiler(*state);
    wf_map *map = NULL;
    assert_ok(wf_map_create("where(x < y, x * p0 - y, sqrt(x))", &map));
    run_trials(state, (trial_set){has_segments, 900, 200, 40, map});
    wf_map_destroy(map);
}

static void axes_see_the_mapped_values(void **state) {
    run_mapped_trials(state, false);
}

/* The emulator is slow to compile kernels, so it shows maps on one layout only. */
static void segments_see_the_mapped_values(void **state) {
    run_mapped_trials(state, true);
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(small_views_reduce_along_any_axes),
        ON_EVERY_DEVICE(large_views_reduce_along_any_axes),
        ON_EVERY_DEVICE(segments_of_any_lengths_reduce),
        ON_EACH_KIND(axes_see_the_mapped_values),
        ON_DEVICE(segments_see_the_mapped_values, "cpu"),
        ON_DEVICE(segments_see_the_mapped_values, "cuda"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
