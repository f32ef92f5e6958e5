/* Views with any strides, and pieces placed in a larger array. */
#include <math.h>

#include "api/calls.h"

enum { POOL_LENGTH = 6000 };

/* Few distinct values, so that every extreme is tied. */
static mirror tied_values(wf_device *device, wf_type type, wf_random *random) {
    static uint64_t values[POOL_LENGTH];
    const bool has_nans = wf_random_below(random, 4) == 0;
    for (uint64_t i = 0; i < POOL_LENGTH; i++) {
        const int value = wf_random_between(random, -6, 6);
        wf_sample_store(values, i, type, has_nans && value == 2 ? NAN : value);
    }
    return mirror_of(device, values, POOL_LENGTH, type);
}

static void choose_shape(wf_array *view, uint32_t rank, wf_random *random) {
    view->rank = rank;
    for (uint32_t d = 0; d < rank; d++)
        view->shape[d] = wf_random_between(random, 1, rank <= 2 ? 40 : rank <= 4 ? 6 : 2);
}

/* Lays the dimensions out in a random order; some are reversed, spaced out or broadcast. */
static void choose_strides(mirror *array, wf_random *random) {
    wf_array *view = &array->view;
    int64_t span = 1, first = wf_random_between(random, 0, 3), gaps = 1;
    uint32_t left = (1U << view->rank) - 1;
    while (left) {
        const uint64_t d = wf_random_below(random, view->rank);
        if (!(left >> d & 1)) continue;
        left ^= 1U << d;
        const int manner = wf_random_between(random, 0, 7);
        if (manner == 0 && gaps-- > 0) span *= 3;
        view->strides[d] = manner == 1 ? 0 : manner <= 3 ? -span : span;
        if (view->strides[d] < 0) first += span * (int64_t)(view->shape[d] - 1);
        if (view->strides[d]) span *= (int64_t)view->shape[d];
    }
    view->data = (const char *)array->host + first * wf_type_size(view->type);
}

/* A device may be asked to work on memory that is not its own. */
static void assert_reduces_on(wf_device *device, wf_array x, const mirror *source) {
    truth known;
    truth_init(&known);
    truth_add(&known, &source->view, NULL, NULL);
    wf_accumulator *accumulator = new_accumulator(keep_unary(), NULL);
    const wf_options options = options_for(device);
    assert_ok(wf_accumulator_add_arrays(accumulator, &x, NULL, 1, &options));
    assert_accumulated(accumulator, &known);
    wf_accumulator_destroy(accumulator);
    truth_clear(&known);
}

static void random_views_of_every_rank_count_indices_in_row_major_order(void **state) {
    wf_device *device = device_under_test(state);
    wf_random random = {1};
    for (uint32_t trial = 0; trial < 8 * (WF_MAX_RANK + 1); trial++) {
        const wf_options options = {.size = sizeof options, .flags = trial % 2 ? WF_SKIP_NAN : 0};
        mirror x = tied_values(device, some_element_type(wf_random_bits(&random)), &random);
        mirror y = tied_values(device, trial % 3 ? x.view.type : WF_F32, &random);
        wf_random again = random;
        choose_shape(&x.view, trial % (WF_MAX_RANK + 1), &random);
        choose_shape(&y.view, x.view.rank, &again);
        choose_strides(&x, &random);
        choose_strides(&y, &random);
        assert_all_reduce(&x, NULL, &options);
        assert_all_reduce(&x, &y, &options);
        assert_reduces_on(device, x.view, &x);
        assert_reduces_on(open_or_skip("cpu"), device_view(&x), &x);
        free_mirror(&x);
        free_mirror(&y);
    }
}

static void a_tie_in_fortran_order_goes_to_the_first_row(void **state) {
    const float columns[] = {0, 9, 0, 0, 9, 0};
    mirror x = mirror_of(device_under_test(state), columns, 6, WF_F32);
    x.view = (wf_array){x.host, WF_F32, 2, {2, 3}, {1, 2}};
    const wf_array view = device_view(&x);
    uint64_t index = 0;
    assert_ok(wf_reduce(WF_ARGMAX, &view, NULL, &index, WF_U64, NULL));
    assert_int_equal(index, 2);
    free_mirror(&x);
}

static void an_extent_of_zero_empties_a_view(void **state) {
    mirror x = random_mirror(device_under_test(state), 8, WF_F32, WF_SAMPLE_NORMAL, 1);
    for (uint32_t d = 0; d < 3; d++) {
        x.view = (wf_array){x.host, WF_F32, 3, {1000, 1000, 1000}, {-5, 77, 1}};
        x.view.shape[d] = 0;
        assert_all_reduce(&x, NULL, NULL);
        assert_all_reduce(&x, &x, NULL);
    }
    free_mirror(&x);
}

enum { ROWS = 60, COLUMNS = 100, TILE_ROWS = 20, TILE_COLUMNS = 25, TILES = 12 };

static void add_tile(wf_accumulator *accumulator, const mirror *whole, uint64_t tile) {
    const uint64_t across = COLUMNS / TILE_COLUMNS;
    const wf_placement placement = {
        tile / across * TILE_ROWS * COLUMNS + tile % across * TILE_COLUMNS, {COLUMNS, 1}};
    const wf_options options = {.size = sizeof options, .placement = &placement};
    const wf_type type = whole->view.type;
    const wf_array view = {(const char *)whole->data + placement.origin * wf_type_size(type),
                           type,
                           2,
                           {TILE_ROWS, TILE_COLUMNS},
                           {COLUMNS, 1}};
    assert_ok(wf_accumulator_add_arrays(accumulator, &view, NULL, 1, &options));
}

static void placed_tiles_join_in_any_order(void **state) {
    wf_device *device = device_under_test(state);
    wf_random random = {2};
    const uint64_t steps[] = {1, 5, 7, 11}; /* each visits all the tiles */
    for (int trial = 0; trial < 16; trial++) {
        mirror whole = tied_values(device, some_element_type(trial), &random);
        wf_accumulator *all = new_accumulator(keep_unary(), trial % 2 ? device : NULL);
        for (uint64_t i = 0; i < TILES; i++) {
            const uint64_t tile = (trial + i * steps[trial / 4]) % TILES;
            wf_accumulator *one = new_accumulator(keep_unary(), i % 2 ? device : NULL);
            add_tile(i % 3 ? one : all, &whole, tile);
            assert_ok(wf_accumulator_merge(all, one, NULL));
            wf_accumulator_destroy(one);
        }
        truth known;
        truth_init(&known);
        truth_add_vector(&known, whole.host, ROWS * COLUMNS, whole.view.type);
        assert_accumulated(all, &known);

        const snapshot saved = take_snapshot(all);
        wf_accumulator_destroy(all);
        assert_ok(wf_accumulator_load(saved.bytes, saved.size, NULL, &all));
        assert_ok(wf_accumulator_add(all, (int8_t[]){-99, 99}, 2, WF_I8, NULL));
        truth_add_vector(&known, (int8_t[]){-99, 99}, 2, WF_I8);
        assert_accumulated(all, &known);
        truth_clear(&known);
        wf_accumulator_destroy(all);
        free_mirror(&whole);
    }
}

static void a_placement_may_transpose_and_reach_past_2_to_the_32(void **state) {
    wf_random random = {3};
    mirror x = tied_values(device_under_test(state), WF_F32, &random);
    x.view = (wf_array){x.host, WF_F32, 2, {ROWS, COLUMNS}, {COLUMNS, 1}};
    const wf_placement placement = {UINT64_C(1) << 62, {3, UINT64_C(1) << 40}};
    assert_all_reduce(&x, NULL, &(wf_options){.size = sizeof(wf_options), .placement = &placement});
    free_mirror(&x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(random_views_of_every_rank_count_indices_in_row_major_order),
        ON_EACH_KIND(a_tie_in_fortran_order_goes_to_the_first_row),
        ON_EACH_KIND(an_extent_of_zero_empties_a_view),
        ON_EACH_KIND(placed_tiles_join_in_any_order),
        ON_EACH_KIND(a_placement_may_transpose_and_reach_past_2_to_the_32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
