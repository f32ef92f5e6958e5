/* A mistake on one rank is a status on all, which changes nothing and leaves them in step. */
#include <string.h>

#include "ranks.h"

static const double one = 1;

static wf_status sum_ones(double *total, MPI_Comm comm) {
    return wf_mpi_sum(&one, 1, WF_F64, total, WF_F64, comm, NULL);
}

static void assert_refused(wf_status status, wf_status expected, const char *cause) {
    assert_int_equal(status, expected);
    assert_string_equal(strstr(wf_last_error(), cause) ? cause : wf_last_error(), cause);
    double total = 0;
    assert_done(sum_ones(&total, MPI_COMM_WORLD));
    assert_true(total == RANKS);
}

static void ranks_that_disagree_all_learn_it(void **state) {
    (void)state;
    MPI_Comm world = MPI_COMM_WORLD;
    wf_accumulator *sum = make_accumulator(WF_KEEP(WF_SUM)), *wide = NULL, *tall = NULL;
    wf_accumulator *mean = make_accumulator(WF_KEEP(WF_MEAN));
    assert_int_equal(wf_accumulator_add(sum, &one, 1, WF_F64, NULL), WF_OK);
    wf_accumulator_create_shaped(WF_KEEP(WF_SUM), 2, (uint64_t[]){2, 100}, NULL, &wide);
    wf_accumulator_create_shaped(WF_KEEP(WF_SUM), 2, (uint64_t[]){100, 2}, NULL, &tall);
    for (int odd_one = 0; odd_one < RANKS; odd_one += 3) {
        const bool odd = world_rank == odd_one;
        const wf_options options = {.size = sizeof options, .ddof = odd};
        const wf_array x = wf_vector(&one, 1, WF_F64);
        double total = -1;
        wf_status statuses[8], *next = statuses;
        *next++ = wf_mpi_allreduce(odd ? &mean : &sum, 1, world, NULL);
        *next++ = wf_mpi_allreduce(&sum, !odd, world, NULL);
        *next++ = wf_mpi_allreduce(odd ? &wide : &sum, 1, world, NULL);
        *next++ = wf_mpi_allreduce(odd ? &wide : &tall, 1, world, NULL);
        *next++ = wf_mpi_reduce(&sum, 1, odd, world, NULL);
        *next++ = odd ? sum_ones(&total, world) : wf_mpi_allreduce(&sum, 1, world, NULL);
        *next++ = wf_mpi_sum(&one, 1, WF_F64, &total, odd ? WF_F32 : WF_F64, world, NULL);
        *next++ = wf_mpi_allreduce_array(WF_VAR, &x, NULL, &total, WF_F64, world, &options);
        while (next > statuses) assert_refused(*--next, WF_ERROR_ARGUMENT, "disagree");
        assert_true(total == -1 && result_of(sum, WF_SUM) == 1);
    }
    wf_accumulator_destroy(sum);
    wf_accumulator_destroy(mean);
    wf_accumulator_destroy(wide);
    wf_accumulator_destroy(tall);
}

static void a_difference_in_any_bit_of_a_set_is_found(void **state) {
    (void)state;
    wf_accumulator *sum = make_accumulator(WF_KEEP(WF_SUM));
    const uint32_t common = wf_accumulator_operations(sum) | UNUSED_OPS;
    for (int bit = WF_OP_END; bit < 32; bit++) {
        const uint32_t own = world_rank == bit % RANKS ? common ^ WF_KEEP(bit) : common;
        force_operations(sum, own);
        assert_refused(wf_mpi_allreduce(&sum, 1, MPI_COMM_WORLD, NULL), WF_ERROR_ARGUMENT,
                       "disagree");
        assert_int_equal(wf_accumulator_operations(sum), own);
    }
    wf_accumulator_destroy(sum);
}

static wf_status reduce_one(wf_op op, const wf_options *options) {
    const wf_array x = wf_vector(&one, 1, WF_F64);
    double result;
    return wf_mpi_allreduce_array(op, &x, takes_y(op) ? &x : NULL, &result, WF_F64, MPI_COMM_WORLD,
                                  options);
}

static void ranks_must_agree_on_the_operation_and_the_options_it_heeds(void **state) {
    (void)state;
    const bool odd = world_rank == 3;
    const double zero = 0, minus_zero = -0.0;
    const wf_options ddof = {.size = sizeof ddof, .ddof = odd};
    const wf_options values[] = {{.size = sizeof ddof, .if_empty = odd ? NULL : &zero},
                                 {.size = sizeof ddof, .if_empty = odd ? &minus_zero : &zero}};
    for (wf_op op = 1; op < WF_OP_END; op++) {
        const wf_op next = op % (WF_OP_END - 1) + 1;
        assert_refused(reduce_one(odd ? next : op, NULL), WF_ERROR_ARGUMENT, "disagree");
        wf_op_info info = {.size = sizeof info};
        assert_done(wf_op_describe(op, &info));
        assert_int_equal(reduce_one(op, &ddof), info.uses_ddof ? WF_ERROR_ARGUMENT : WF_OK);
        for (size_t i = 0; i < COUNT_OF(values); i++)
            assert_int_equal(reduce_one(op, &values[i]),
                             needs_an_element(op) ? WF_ERROR_ARGUMENT : WF_OK);
    }
}

static void the_lowest_failing_rank_tells_the_rest(void **state) {
    (void)state;
    MPI_Comm world = MPI_COMM_WORLD;
    const bool bad = world_rank == 4 || world_rank == 6;
    const wf_options options = {.size = bad ? 0 : sizeof options};
    const wf_array x = wf_vector(&one, 1, WF_F64);
    wf_accumulator *sum = make_accumulator(WF_KEEP(WF_SUM)), *missing = NULL;
    double total = -1;
    assert_refused(wf_mpi_sum(bad ? NULL : &one, 1, WF_F64, &total, WF_F64, world, NULL),
                   WF_ERROR_ARGUMENT, "rank 4: ");
    assert_refused(sum_ones(bad ? NULL : &total, world), WF_ERROR_ARGUMENT,
                   "rank 4: the place for the result is NULL");
    assert_refused(wf_mpi_allreduce_array(bad ? 99 : WF_SUM, &x, NULL, &total, WF_F64, world, NULL),
                   WF_ERROR_ARGUMENT, "rank 4: 99 is not an operation");
    assert_refused(wf_mpi_allreduce(bad ? &missing : &sum, 1, world, NULL), WF_ERROR_ARGUMENT,
                   "rank 4: accumulator 0 is NULL");
    assert_refused(wf_mpi_allreduce(bad ? NULL : &sum, 1, world, NULL), WF_ERROR_ARGUMENT,
                   "rank 4: the list");
    assert_refused(wf_mpi_allreduce(&sum, 1, world, &options), WF_ERROR_ARGUMENT,
                   "rank 4: wf_options.size");
    assert_refused(wf_mpi_reduce(&sum, 1, bad ? RANKS : 0, world, NULL), WF_ERROR_ARGUMENT,
                   "rank 4: the root is 7");
    assert_refused(bad ? wf_mpi_fail(WF_ERROR_SYSTEM, "no file %s", world)
                       : sum_ones(&total, world),
                   WF_ERROR_SYSTEM, "rank 4: no file %s");
    assert_refused(wf_mpi_fail(WF_OK, NULL, world), WF_ERROR_ARGUMENT, "positive status");
    assert_true(total == -1);
    wf_accumulator_destroy(sum);
}

static void a_rank_without_memory_tells_the_rest(void **state) {
    (void)state;
    MPI_Comm fresh;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    wf_accumulator *stats = NULL;
    assert_done(wf_accumulator_create_shaped(WF_KEEP_STATS, 1, &(uint64_t){500}, NULL, &stats));
    /* The first call can't make the communicator's buffers, and the third can't enlarge them. */
    for (int call = 0; call < 4; call++) {
        watch.refuses_memory = call % 2 == 0 && world_rank == 5;
        const wf_status status = wf_mpi_allreduce(&stats, call > 1, fresh, NULL);
        watch.refuses_memory = false;
        if (call % 2)
            assert_done(status);
        else
            assert_refused(status, WF_ERROR_MEMORY, "rank 5: out of host memory");
    }
    wf_accumulator_destroy(stats);
    MPI_Comm_free(&fresh);
}

static void what_one_rank_could_not_take_back_is_refused_by_all(void **state) {
    (void)state;
    wf_options options = wf_mpi_options();
    if (world_rank == 3) assert_done(wf_device_open("emu", &options.device));
    wf_accumulator *sum = NULL;
    assert_done(wf_accumulator_create(WF_KEEP(WF_SUM), &options, &sum));
    const wf_number tenth = {.low = 1, .exponent = -1, .kind = WF_NUMBER_DECIMAL};
    if (world_rank == 6) assert_done(wf_accumulator_add_numbers(sum, &tenth, NULL, 1, NULL));
    assert_refused(wf_mpi_allreduce(&sum, 1, MPI_COMM_WORLD, NULL), WF_ERROR_ARGUMENT,
                   "can't live on a GPU");
    wf_accumulator_destroy(sum);

    double total;
    void *result = &total;
    if (options.device) assert_done(wf_alloc(options.device, sizeof total, &result));
    assert_refused(sum_ones(result, MPI_COMM_WORLD), WF_ERROR_ARGUMENT, "rank 3: the result is in");
    if (options.device) assert_done(wf_free(options.device, result));
}

static void a_long_message_arrives_whole(void **state) {
    (void)state;
    char message[1000] = "";
    for (size_t i = 0; i + 1 < sizeof message; i++) message[i] = (char)('a' + i % 26);
    MPI_Comm fresh;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    double total;
    assert_refused(world_rank == 2 ? wf_mpi_fail(77, message, fresh) : sum_ones(&total, fresh), 77,
                   message);
    MPI_Comm_free(&fresh);
}

static void an_error_that_mpi_returns_is_a_status(void **state) {
    (void)state;
    double total = -1;
    watch.breaks_mpi = true;
    const wf_status status = sum_ones(&total, MPI_COMM_WORLD);
    watch.breaks_mpi = false;
    assert_refused(status, WF_ERROR_SYSTEM, "MPI failed: ");
    assert_true(total == -1);
}

static void a_call_too_large_for_mpi_is_refused(void **state) {
    (void)state;
    wf_accumulator *vast = NULL; /* which takes no memory while it is empty */
    const uint64_t outputs = UINT64_C(1) << 32;
    assert_done(wf_accumulator_create_shaped(WF_KEEP(WF_SUM), 1, &outputs, NULL, &vast));
    assert_refused(wf_mpi_allreduce(&vast, 1, MPI_COMM_WORLD, NULL), WF_ERROR_ARGUMENT, "1.75 GiB");
    wf_accumulator_destroy(vast);
}

static void a_forgotten_placement_is_refused(void **state) {
    (void)state;
    const wf_placement place = {(uint64_t)world_rank, {1}};
    const wf_array x = wf_vector(&one, 1, WF_F64);
    for (int forgetful = 0; forgetful < RANKS; forgetful++) {
        const wf_options options = {.size = sizeof options,
                                    .placement = world_rank == forgetful ? NULL : &place};
        int64_t index;
        assert_refused(
            wf_mpi_allreduce_array(WF_ARGMAX, &x, NULL, &index, WF_I64, MPI_COMM_WORLD, &options),
            WF_ERROR_ARGUMENT, "some ranks placed");
    }
}

static void results_that_do_not_exist_fail_everywhere(void **state) {
    (void)state;
    const int8_t hundred = 100;
    const wf_array none = wf_vector(NULL, 0, WF_I8);
    int8_t result = 0;
    assert_refused(wf_mpi_sum(&hundred, 1, WF_I8, &result, WF_I8, MPI_COMM_WORLD, NULL),
                   WF_ERROR_OVERFLOW, "does not fit");
    assert_refused(
        wf_mpi_allreduce_array(WF_MIN, &none, NULL, &result, WF_I8, MPI_COMM_WORLD, NULL),
        WF_ERROR_EMPTY, "no elements");
}

static void unusable_communicators_are_refused(void **state) {
    (void)state;
    double total;
    assert_refused(sum_ones(&total, MPI_COMM_NULL), WF_ERROR_ARGUMENT, "null");
    MPI_Comm between;
    MPI_Intercomm_create(teams[1].comm, 0, MPI_COMM_WORLD, world_rank % 2 ? 6 : 5, 0, &between);
    assert_refused(sum_ones(&total, between), WF_ERROR_ARGUMENT, "intercommunicator");
    MPI_Comm_free(&between);
}

int run_mistakes(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_disagree_all_learn_it),
        cmocka_unit_test(a_difference_in_any_bit_of_a_set_is_found),
        cmocka_unit_test(ranks_must_agree_on_the_operation_and_the_options_it_heeds),
        cmocka_unit_test(the_lowest_failing_rank_tells_the_rest),
        cmocka_unit_test(a_rank_without_memory_tells_the_rest),
        cmocka_unit_test(what_one_rank_could_not_take_back_is_refused_by_all),
        cmocka_unit_test(a_long_message_arrives_whole),
        cmocka_unit_test(an_error_that_mpi_returns_is_a_status),
        cmocka_unit_test(a_call_too_large_for_mpi_is_refused),
        cmocka_unit_test(a_forgotten_placement_is_refused),
        cmocka_unit_test(results_that_do_not_exist_fail_everywhere),
        cmocka_unit_test(unusable_communicators_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
