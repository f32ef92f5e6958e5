/* Extremes and their indices, in consecutive elements and in views of every layout. */
#include <math.h>

#include "core/types.h"
#include "cpu/kernels/kernels.h"
#include "cpu/tasks.h"

enum { MOST_ELEMENTS = 1 << 18 };

static _Alignas(64) char x[8 * MOST_ELEMENTS], y[8 * MOST_ELEMENTS];

static uint64_t draw(uint64_t limit) {
    static wf_random random;
    return wf_random_below(&random, limit);
}

static void fill(size_t count, wf_type type, double value) {
    for (size_t i = 0; i < count; i++) wf_sample_store(x, i, type, value);
}

/* Puts the winner at each position in turn, and again further on, against a plain background. */
static void check_every_position(wf_type type, double background, double winner, int which) {
    const size_t size = wf_type_size(type), count = 1300 / size + 1;
    const wf_array view = {x, type, 1, {count}, {1}};
    wf_task task = task_of(&view, NULL, NULL);
    task.parts = WF_PART_EXTREMES;
    fill(count, type, background);
    for (size_t at = 0; at < count; at++) {
        const size_t again = at + draw(count - at);
        wf_sample_store(x, at, type, winner);
        wf_sample_store(x, again, type, winner);
        assert_int_equal(cpu_aggregate(&task, 1).extreme[which].index, at);
        if (at % 97 == 0 || at == count - 1) check_statistics(x, count, type);
        wf_sample_store(x, at, type, background);
        wf_sample_store(x, again, type, background);
    }
}

static void the_first_extreme_wins_in_every_position(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        check_every_position(type, 5, -INFINITY, WF_LEAST);
        check_every_position(type, -5, INFINITY, WF_GREATEST);
        check_every_position(type, 5, 4, WF_LEAST);
    }
}

static void negative_zero_is_below_zero(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = next_floating_type(type));) {
        check_every_position(type, 0, -0.0, WF_LEAST);
        check_every_position(type, -0.0, 0, WF_GREATEST);
    }
}

static void the_first_nan_is_both_extremes(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = next_floating_type(type));) {
        check_every_position(type, -INFINITY, NAN, WF_LEAST);
        check_every_position(type, INFINITY, -NAN, WF_GREATEST);
    }
}

static void one_number_is_found_among_nans_at_every_length(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = next_floating_type(type));)
        for (size_t count = 1; count <= 600 / wf_type_size(type); count++) {
            fill(count, type, NAN);
            wf_sample_store(x, draw(count), type, count % 2 ? -3 : INFINITY);
            check_statistics(x, count, type);
        }
}

static void sorted_data_has_a_new_extreme_in_every_tile(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = wf_next_element_type(type));)
        for (int direction = -1; direction <= 1; direction += 2) {
            const size_t count = 3 * WF_TILE_BYTES / wf_type_size(type) - 1;
            for (size_t i = 0; i < count; i++)
                wf_sample_store(x, i, type, 60 + direction * 60.0 * (double)i / (double)count);
            check_statistics(x, count, type);
        }
}

/* Gives a shaped view strides in a random order, with gaps, reversals and repeats. */
static void lay_out(wf_array *view, const char *buffer) {
    int64_t step = 1, first = 0;
    const uint32_t turn = draw(2) ? 0 : (uint32_t)draw(view->rank);
    for (uint32_t n = view->rank; n-- > 0;) {
        const uint32_t i = (n + turn) % view->rank;
        static const int factors[] = {1, 1, 1, 1, 1, -1, 2, 0};
        view->strides[i] = step * factors[draw(COUNT_OF(factors))];
        const int64_t reach = view->strides[i] * (int64_t)(view->shape[i] - 1);
        if (reach < 0) first -= reach;
        step += (reach < 0 ? -reach : reach) + (int64_t)draw(2);
    }
    assert_in_range(step, 1, MOST_ELEMENTS);
    view->data = buffer + first * wf_type_size(view->type);
}

static wf_array random_shape(wf_type type) {
    static const uint64_t runs[] = {1, 2, 3, 17, 130, 300, 1100};
    wf_array view = {.type = type, .rank = 1 + (uint32_t)draw(draw(4) ? 3 : WF_MAX_RANK)};
    uint64_t count = view.shape[view.rank - 1] = runs[draw(COUNT_OF(runs))];
    for (uint32_t i = view.rank - 1; i-- > 0;) {
        const uint64_t most = 5000 / count;
        count *= view.shape[i] = 1 + draw(view.rank > 3 && most > 3 ? 3 : most);
    }
    return view;
}

/* Few values, some of them rare, so that most extremes are tied, in the same tile or another. */
static void fill_with_ties(void *data, wf_type type) {
    for (size_t i = 0; i < MOST_ELEMENTS; i++) {
        const uint64_t lot = draw(3000);
        const double value = lot < 8 ? 9 : lot < 200 ? 0 : (double)(1 + lot % 3);
        wf_sample_store(data, i, type, lot == 8 && wf_type_is_floating(type) ? NAN : value);
    }
}

static void ties_go_to_the_lowest_index_in_any_layout(void **state) {
    use_tier(state);
    static const wf_type types[] = {WF_U8, WF_BF16, WF_I32, WF_F64};
    fill_with_ties(y, WF_F32);
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        fill_with_ties(x, types[t]);
        for (int trial = 0; trial < 60; trial++) {
            wf_array first = random_shape(types[t]), second = first;
            second.type = WF_F32;
            lay_out(&first, x);
            lay_out(&second, y);
            wf_placement placement = {.origin = draw(1000)};
            for (uint32_t i = 0; i < first.rank; i++)
                placement.strides[i] = draw((uint64_t)1 << draw(12));
            check_views(&first, NULL, trial % 4 ? &placement : NULL, 1);
            if (trial % 2) check_views(&first, &second, NULL, 1);
        }
    }
}

static void fortran_order_finds_the_first_index_on_any_thread(void **state) {
    use_tier(state);
    fill_with_ties(x, WF_F64);
    for (uint64_t rows = 3; rows <= 3000; rows *= 1000) {
        const uint64_t columns = 140000 / rows;
        const wf_array view = {x, WF_F64, 2, {columns, rows}, {(int64_t)rows, 1}};
        const wf_placement placement = {0, {1, columns}};
        check_views(&view, NULL, &placement, 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_TIER(the_first_extreme_wins_in_every_position),
        ON_EVERY_TIER(negative_zero_is_below_zero),
        ON_EVERY_TIER(the_first_nan_is_both_extremes),
        ON_EVERY_TIER(one_number_is_found_among_nans_at_every_length),
        ON_EVERY_TIER(sorted_data_has_a_new_extreme_in_every_tile),
        ON_EVERY_TIER(ties_go_to_the_lowest_index_in_any_layout),
        ON_EVERY_TIER(fortran_order_finds_the_first_index_on_any_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
