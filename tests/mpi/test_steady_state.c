/* What a time step costs once the first has passed. */
#include "ranks.h"

enum { COUNT = 1 << 19, FIELDS = 20 };

static double data[COUNT];

static void take_step(wf_accumulator **fields) {
    const wf_options options = wf_mpi_options(), defaults = {.size = sizeof defaults};
    const wf_array x = wf_vector(data, 10000, WF_F64);
    double result;
    assert_done(wf_mpi_sum(data, COUNT, WF_F64, &result, WF_F64, MPI_COMM_WORLD, NULL));
    assert_done(wf_mpi_sum(data, COUNT, WF_F64, &result, WF_F64, MPI_COMM_WORLD, &defaults));
    assert_done(wf_mpi_allreduce_array(WF_DOT, &x, &x, &result, WF_F64, MPI_COMM_WORLD, NULL));
    for (int i = 0; i < FIELDS; i++) {
        assert_int_equal(wf_accumulator_reset(fields[i], &options), WF_OK);
        assert_int_equal(wf_accumulator_add(fields[i], data, i ? 100 : COUNT, WF_F64, &options),
                         WF_OK);
    }
    assert_done(wf_mpi_allreduce(fields, FIELDS, MPI_COMM_WORLD, NULL));
    assert_done(wf_mpi_reduce(fields, FIELDS, 2, MPI_COMM_WORLD, NULL));
}

static void a_call_is_one_collective_with_no_allocation_or_thread(void **state) {
    (void)state;
    wf_sample_fill(data, COUNT / 8, WF_F64, WF_SAMPLE_WIDE, (uint64_t)world_rank);
    wf_accumulator *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        fields[i] = make_accumulator(i % 2 ? KEEP_ADDITIVE : WF_KEEP(WF_SUM));
    watch.allocations = 0;
    take_step(fields);
    assert_true(watch.allocations > 0);
    watch.allocations = watch.collectives = 0;
    for (int step = 0; step < 4; step++) take_step(fields);
    assert_int_equal(watch.allocations, 0);
    assert_int_equal(watch.collectives, 4 * 5);
    assert_int_equal(watch.threads, 0);
    for (int i = 0; i < FIELDS; i++) wf_accumulator_destroy(fields[i]);
}

/* Rows are outputs. */
static wf_accumulator *make_shaped(uint32_t operations, uint64_t rows) {
    wf_accumulator *made = NULL;
    assert_done(wf_accumulator_create_shaped(operations, 1, &rows, NULL, &made));
    return made;
}

enum { FEW_ROWS = 24, MANY_ROWS = 700, KINDS = 5 };

/* Each step has other data. It makes three calls. */
static void take_mixed_step(wf_accumulator **list, int step) {
    const wf_options options = wf_mpi_options();
    const double *own = data + 100 * step;
    const wf_array x = wf_vector(own, 1000, WF_F64);
    const wf_number price = {.low = 1999 + step, .exponent = -2, .kind = WF_NUMBER_DECIMAL};
    static int64_t indices[MANY_ROWS];
    assert_done(wf_mpi_allreduce_array(WF_ARGMIN, &x, NULL, indices, WF_I64, MPI_COMM_WORLD, NULL));
    for (int i = 0; i < KINDS; i++) {
        uint64_t rows;
        assert_done(wf_accumulator_reset(list[i], &options));
        if (wf_accumulator_shape(list[i], &rows)) {
            const wf_array table = {own, WF_F64, 2, {rows, 40}, {40, 1}};
            assert_done(wf_accumulator_add_axes(list[i], &table, NULL, WF_AXIS(1), &options));
        } else {
            assert_done(i ? wf_accumulator_add_arrays(list[i], &x, NULL, 1, &options)
                          : wf_accumulator_add_numbers(list[i], &price, NULL, 1, &options));
        }
    }
    assert_done(wf_mpi_allreduce(list, KINDS - 1, MPI_COMM_WORLD, NULL));
    assert_done(wf_mpi_reduce(&list[KINDS - 1], 1, 3, MPI_COMM_WORLD, NULL));
    for (int i = 3; i < KINDS; i++)
        assert_done(wf_accumulator_result(list[i], WF_ARGMAX, indices, WF_I64, &options));
}

static void extremes_decimals_and_shapes_allocate_nothing_either(void **state) {
    (void)state;
    wf_sample_fill(data, COUNT / 8, WF_F64, WF_SAMPLE_NORMAL, (uint64_t)world_rank);
    wf_accumulator *list[KINDS] = {make_accumulator(WF_KEEP_STATS), make_accumulator(WF_KEEP_STATS),
                                   make_shaped(WF_KEEP(WF_VAR), FEW_ROWS),
                                   make_shaped(WF_KEEP_STATS, FEW_ROWS),
                                   make_shaped(WF_KEEP_STATS, MANY_ROWS)};
    watch.allocations = 0;
    for (int step = 0; step < 2; step++) take_mixed_step(list, step);
    assert_true(watch.allocations > 0);
    watch.allocations = watch.collectives = 0;
    for (int step = 2; step < 6; step++) take_mixed_step(list, step);
    assert_int_equal(watch.allocations, 0);
    /* The last call is too large to pad the others to, so it takes two. */
    assert_int_equal(watch.collectives, 4 * (3 + 1));
    assert_int_equal(watch.threads, 0);
    for (int i = 0; i < KINDS; i++) wf_accumulator_destroy(list[i]);
}

static void a_first_call_on_ordinary_data_is_one_small_collective(void **state) {
    (void)state;
    wf_sample_fill(data, 10000, WF_F64, WF_SAMPLE_NORMAL, (uint64_t)world_rank);
    const wf_array x = wf_vector(data, 10000, WF_F64);
    MPI_Comm fresh;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    for (wf_op op = 1; op < WF_OP_END; op++) {
        double result;
        watch.collectives = 0;
        assert_done(
            wf_mpi_allreduce_array(op, &x, takes_y(op) ? &x : NULL, &result, WF_F64, fresh, NULL));
        assert_int_equal(watch.collectives, 1);
        assert_int_equal(watch.bytes, 128);
    }
    MPI_Comm_free(&fresh);
}

int run_steady_state(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_one_collective_with_no_allocation_or_thread),
        cmocka_unit_test(extremes_decimals_and_shapes_allocate_nothing_either),
        cmocka_unit_test(a_first_call_on_ordinary_data_is_one_small_collective),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
