/* Several statistics for each group from one call, against the oracle. */
#include <stdlib.h>
#include <string.h>

#include "api/problems.h"
#include "support/scratch.h"

enum { GUARD = 32, UNTOUCHED = 0x5a };

typedef struct request {
    uint32_t count;
    wf_statistic statistic[WF_MAX_STATISTICS];
    oracle_result if_empty[WF_MAX_STATISTICS];
    char *host[WF_MAX_STATISTICS]; /* the results, between two guards */
} request;

/* Every subset of the parts is about as likely, and an operation may come more than once. */
static uint32_t random_operations(wf_random *random, bool has_dot) {
    const uint32_t parts = has_dot ? WF_PART_DOT : (uint32_t)wf_random_bits(random) & ~WF_PART_DOT;
    uint32_t operations = 0;
    for (wf_op op = 1; op < WF_OP_END; op++)
        if (!(wf_parts_for(WF_KEEP(op)) & ~parts)) operations |= WF_KEEP(op);
    return operations;
}

static void make_request(request *made, wf_random *random, const problem *asked, bool has_dot) {
    const uint32_t operations = random_operations(random, has_dot);
    made->count = (uint32_t)wf_random_between(random, 1, one_in(random, 3) ? WF_MAX_STATISTICS : 4);
    for (uint32_t i = 0; i < made->count; i++) {
        wf_op op = WF_DOT;
        if (i || !has_dot) do
                op = wf_random_between(random, 1, WF_OP_END - 1);
            while (!(operations & WF_KEEP(op)));
        wf_type type = random_result_type(random, op, has_integers(asked));
        if (!wf_type_is_floating(type) && !one_in(random, made->count)) type = WF_I256;
        wf_sample_fill(&made->if_empty[i], sizeof made->if_empty[i], WF_U8, WF_SAMPLE_ANY,
                       wf_random_bits(random));
        const uint64_t bytes = asked->plan.output.outputs * wf_type_size(type) + 2 * GUARD;
        made->host[i] = malloc(bytes);
        assert_non_null(made->host[i]);
        char *place = memset(made->host[i], UNTOUCHED, bytes);
        if (asked->plan.is_resident || one_in(random, 2))
            place = upload(asked->plan.device, place, bytes);
        made->statistic[i] =
            (wf_statistic){op, type, place + GUARD, one_in(random, 20) ? NULL : &made->if_empty[i]};
    }
}

static wf_status call(const problem *asked, const request *wanted, wf_workspace *workspace) {
    const wf_array *x = &asked->given[WF_X], *y = given_y(asked), *offsets = &asked->given[OFFSETS];
    const wf_statistic *list = wanted->statistic;
    const wf_options *options = &asked->options;
    const uint32_t count = wanted->count, axes = asked->axes;
    if (!workspace)
        return asked->plan.has_segments
                   ? wf_reduce_segments_many(list, count, x, y, offsets, options)
                   : wf_reduce_axes_many(list, count, x, y, axes, options);
    assert_ok(asked->plan.has_segments
                  ? wf_reduce_segments_many_async(list, count, x, y, offsets, workspace, options)
                  : wf_reduce_axes_many_async(list, count, x, y, axes, workspace, options));
    return wf_workspace_check(workspace, NULL);
}

static void collect(const problem *asked, const request *wanted) {
    char guard[GUARD];
    memset(guard, UNTOUCHED, GUARD);
    for (uint32_t i = 0; i < wanted->count; i++) {
        const wf_statistic *each = &wanted->statistic[i];
        const uint64_t bytes =
            asked->plan.output.outputs * wf_type_size(each->result_type) + 2 * GUARD;
        char *place = (char *)each->results - GUARD;
        if (place != wanted->host[i]) {
            download(asked->plan.device, wanted->host[i], place, bytes);
            free_upload(asked->plan.device, place);
        }
        assert_memory_equal(wanted->host[i], guard, GUARD);
        assert_memory_equal(wanted->host[i] + bytes - GUARD, guard, GUARD);
    }
}

/* The oracle has no maps, so a mapped group is compared with wf_reduce of that group alone. */
static wf_status expect(const problem *asked, uint64_t output, const truth *known,
                        const wf_statistic *each, oracle_result *expected) {
    slice group;
    take_slice(&group, asked, output);
    const wf_status status =
        asked->options.map
            ? wf_reduce(each->op, &group.x, group.y, expected, each->result_type, &group.options)
            : truth_round(known, each->op, asked->options.ddof, each->result_type, expected);
    if (status != WF_ERROR_EMPTY || !each->if_empty) return status;
    memcpy(expected, each->if_empty, sizeof *expected);
    return WF_OK;
}

/* A failure must be one that some statistic of some group has alone. */
static bool answers_match(const problem *asked, const request *wanted, wf_status status) {
    bool is_explained = false, are_right = true;
    for (uint64_t output = 0; output < asked->plan.output.outputs && are_right; output++) {
        truth known;
        truth_of_group(&known, asked, output);
        for (uint32_t i = 0; i < wanted->count && are_right; i++) {
            const wf_statistic *each = &wanted->statistic[i];
            const char *result = wanted->host[i] + GUARD + output * wf_type_size(each->result_type);
            oracle_result expected = {0};
            const wf_status own = expect(asked, output, &known, each, &expected);
            is_explained |= own == status;
            are_right = status || (!own && bits_match(result, &expected, each->result_type));
            if (!are_right)
                print_error("output %llu: %s as %s\n", (unsigned long long)output,
                            wf_op_name(each->op), wf_type_name(each->result_type));
        }
        truth_clear(&known);
    }
    return status ? is_explained : are_right;
}

/* Returns whether there were results to compare. */
static bool run_trial(wf_device *device, wf_workspace *workspace, uint64_t elements,
                      const wf_map *map, uint64_t seed) {
    wf_random random = {seed};
    const bool is_compiled = map && workspace; /* a GPU compiles for each type and set of parts */
    recipe plan = random_recipe(&random, device, !is_compiled && one_in(&random, 2), elements);
    const bool has_dot = !map && one_in(&random, 6);
    plan.has_y = map || has_dot;
    plan.is_resident = workspace && one_in(&random, 2);
    if (is_compiled) plan.type = WF_F32;
    problem asked;
    request wanted;
    make_problem(&asked, &random, plan);
    asked.options.map = map;
    asked.options.if_empty = &(oracle_result){0}; /* these calls ignore it */
    make_request(&wanted, &random, &asked, has_dot);
    const wf_status status = call(&asked, &wanted, plan.is_resident ? workspace : NULL);
    collect(&asked, &wanted);
    asked.options.if_empty = NULL;
    if (!answers_match(&asked, &wanted, status)) {
        print_problem(&asked);
        fail_msg("seed %llu gave status %d", (unsigned long long)seed, status);
    }
    for (uint32_t i = 0; i < wanted.count; i++) free(wanted.host[i]);
    free_problem(&asked);
    return !status && plan.output.outputs;
}

static void run_trials(void **state, uint64_t elements, const wf_map *map, uint64_t trials) {
    wf_device *device = device_under_test(state);
    wf_workspace *workspace = NULL;
    if (count_ways(device) == WAYS) assert_ok(wf_workspace_create(device, &workspace));
    uint64_t compared = 0;
    for (uint64_t i = 0; i < trials; i++)
        compared +=
            run_trial(device, workspace, elements, map, first_seed(*state) + elements * 1000 + i);
    assert_true(compared >= trials / 3);
    wf_workspace_destroy(workspace);
}

static void any_list_of_statistics_is_each_of_them_alone(void **state) {
    run_trials(state, 24, NULL, count_trials(*state, 600, 120));
    run_trials(state, 700, NULL, count_trials(*state, 200, 60));
    run_trials(state, 20000, NULL, count_trials(*state, 10, 4));
}

static void statistics_see_the_mapped_values(void **state) {
    if (count_ways(device_under_test(state)) == WAYS) need_compiler(*state);
    wf_map *map = NULL;
    assert_ok(wf_map_create("where(x < y, x * 3 - y, sqrt(x))", &map));
    run_trials(state, 500, map, count_trials(*state, 100, 3));
    wf_map_destroy(map);
}

static const int8_t values[6] = {100, 100, 1, 2, 3, 4};
static const wf_array matrix = {values, WF_I8, 2, {3, 2}, {2, 1}};

static void wrong_lists_are_refused(void **state) {
    (void)state;
    static double results[3];
    const wf_statistic good = {WF_SUM, WF_F64, results, NULL};
    const struct {
        wf_statistic second;
        const char *words;
    } cases[] = {{{0, WF_F64, results, NULL}, "not an operation"},
                 {{WF_OP_END, WF_F64, results, NULL}, "not an operation"},
                 {{WF_DOT, WF_F64, results, NULL}, "dot goes with no other"},
                 {{WF_MEAN, WF_I64, results, NULL}, "mean is floating"},
                 {{WF_MIN, WF_BOOL, results, NULL}, "not a result type"},
                 {{WF_MIN, WF_F64, NULL, NULL}, "NULL"},
                 {{WF_MIN, WF_F64, (char *)results + 1, NULL}, "aligned"}};
    const wf_array vector = wf_vector(values, 6, WF_I8);
    const wf_array ends = wf_vector((int32_t[]){0, 1, 3, 6}, 4, WF_I32);
    wf_statistic list[WF_MAX_STATISTICS + 1] = {good};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        list[1] = cases[i].second;
        assert_fails(wf_reduce_axes_many(list, 2, &matrix, NULL, WF_AXIS(1), NULL),
                     WF_ERROR_ARGUMENT, cases[i].words);
        assert_fails(wf_reduce_segments_many(list, 2, &vector, NULL, &ends, NULL),
                     WF_ERROR_ARGUMENT, cases[i].words);
    }
    for (size_t i = 0; i < COUNT_OF(list); i++) list[i] = good;
    assert_fails(wf_reduce_axes_many(NULL, 1, &matrix, NULL, 2, NULL), WF_ERROR_ARGUMENT, "NULL");
    assert_fails(wf_reduce_axes_many(list, 0, &matrix, NULL, 2, NULL), WF_ERROR_ARGUMENT,
                 "from 1 to 16");
    assert_fails(wf_reduce_axes_many(list, COUNT_OF(list), &matrix, NULL, 2, NULL),
                 WF_ERROR_ARGUMENT, "not 17");
    assert_fails(wf_reduce_axes_many_async(list, 1, &matrix, NULL, 2, NULL, NULL),
                 WF_ERROR_ARGUMENT, "workspace");
    assert_fails(wf_reduce_segments_many_async(list, 1, &vector, NULL, &ends, NULL, NULL),
                 WF_ERROR_ARGUMENT, "workspace");
    assert_true(results[0] == 0);
}

static void a_queued_list_needs_every_result_on_the_device(void **state) {
    wf_device *device = device_under_test(state);
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(device, &workspace));
    mirror x = mirror_of(device, values, 6, WF_I8);
    double on_host[6] = {0};
    void *on_device = upload(device, on_host, sizeof on_host);
    const wf_statistic list[] = {{WF_SUM, WF_F64, on_device, NULL},
                                 {WF_MAX, WF_F64, on_host, NULL}};
    const wf_array data = device_view(&x);
    assert_fails(wf_reduce_axes_many_async(list, 2, &data, NULL, 0, workspace, NULL),
                 WF_ERROR_ARGUMENT, "pageable");
    download(device, on_host, on_device, sizeof on_host);
    assert_true(on_host[0] == 0);
    free_upload(device, on_device);
    free_mirror(&x);
    wf_workspace_destroy(workspace);
}

static void a_failure_names_its_statistic(void **state) {
    const wf_options options = options_for(device_under_test(state));
    double means[3];
    int8_t narrow[2][3];
    const wf_statistic list[] = {{WF_MEAN, WF_F64, means, NULL},
                                 {WF_SUM, WF_I8, narrow[0], NULL},
                                 {WF_ARGMAX, WF_I8, narrow[1], NULL}};
    assert_fails(wf_reduce_axes_many(list, 2, &matrix, NULL, WF_AXIS(1), &options),
                 WF_ERROR_OVERFLOW, "the sum does not fit in i8");
    const wf_array vector = wf_vector(values + 2, 4, WF_I8);
    const wf_array ends = wf_vector((int32_t[]){0, 1, 1, 4}, 4, WF_I32);
    assert_fails(wf_reduce_segments_many(list, 3, &vector, NULL, &ends, &options), WF_ERROR_EMPTY,
                 "no argmax");
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(any_list_of_statistics_is_each_of_them_alone),
        ON_EACH_KIND(statistics_see_the_mapped_values),
        cmocka_unit_test(wrong_lists_are_refused),
        ON_EACH_GPU(a_queued_list_needs_every_result_on_the_device),
        ON_EACH_KIND(a_failure_names_its_statistic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
