/* The ranks together give what one process gives for all the data. */
#include <math.h>
#include <pthread.h>

#include "ranks.h"

enum { ROWS = 24, COLUMNS = 150, COUNT = ROWS * COLUMNS };

static double data[COUNT];

/* Ties for both extremes, in places that a split by columns puts out of rank order. */
static int fill(void **state) {
    (void)state;
    wf_sample_fill(data, COUNT, WF_F64, WF_SAMPLE_WIDE, 7);
    data[3 * COLUMNS + 149] = data[4 * COLUMNS] = data[COUNT - 1] = 0x1p60;
    data[2 * COLUMNS + 140] = data[5 * COLUMNS + 1] = data[COUNT - 2] = -0x1p60;
    return 0;
}

static wf_array tile(shard rows, shard columns) {
    return (wf_array){data + rows.first * COLUMNS + columns.first,
                      WF_F64,
                      2,
                      {rows.count, columns.count},
                      {COLUMNS, 1}};
}

static wf_accumulator *holding(uint32_t operations, shard part) {
    wf_accumulator *made = make_accumulator(operations);
    assert_int_equal(wf_accumulator_add(made, data + part.first, part.count, WF_F64, NULL), WF_OK);
    return made;
}

static void one_call_gives_every_operation(void **state) {
    (void)state;
    const wf_options options = {.size = sizeof options, .ddof = 1};
    for (const team *on = teams; on < teams + COUNT_OF(teams); on++)
        for (wf_op op = 1; op < WF_OP_END; op++) {
            const shard own = shard_of(on, COUNT);
            const wf_array x = wf_vector(data + own.first, own.count, WF_F64);
            const wf_array all = wf_vector(data, COUNT, WF_F64);
            uint64_t actual = 0, expected = 1;
            assert_done(wf_mpi_allreduce_array(op, &x, takes_y(op) ? &x : NULL, &actual, WF_F64,
                                               on->comm, &options));
            assert_int_equal(
                wf_reduce(op, &all, takes_y(op) ? &all : NULL, &expected, WF_F64, &options), WF_OK);
            assert_int_equal(actual, expected);
        }
}

static void sums_cancel_and_mix_types_across_ranks(void **state) {
    (void)state;
    const double values[RANKS] = {1e308, 1e308, 0x1p-40, -1e308, -1e308, 0, INFINITY};
    const int8_t three = 3;
    double total = 0;
    assert_done(
        world_rank < 5
            ? wf_mpi_sum(&values[world_rank], 1, WF_F64, &total, WF_F64, MPI_COMM_WORLD, NULL)
            : wf_mpi_sum(&three, 1, WF_I8, &total, WF_F64, MPI_COMM_WORLD, NULL));
    assert_true(total == 6 + 0x1p-40);
    assert_done(wf_mpi_sum(&values[world_rank], 1, WF_F64, &total, WF_F64, MPI_COMM_WORLD, NULL));
    assert_true(total == INFINITY);
}

/* Each rank's sum has a few bytes, and their merge has hundreds. */
static void packets_grow_while_they_merge(void **state) {
    (void)state;
    const double values[RANKS] = {-0x1p-1074, 0x1p1000, 0x1p-500, 1, 0x1p500, -0x1p1000, -0x1p500};
    for (int length = 1; length <= 40; length += 39) {
        MPI_Comm fresh;
        MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
        wf_accumulator *list[40];
        for (int i = 0; i < length; i++) {
            list[i] = make_accumulator(keep_unary());
            assert_done(wf_accumulator_add(list[i], &values[world_rank], 1, WF_F64, NULL));
        }
        watch.collectives = 0;
        assert_done(wf_mpi_allreduce(list, length, fresh, NULL));
        assert_true(watch.collectives > 1);
        for (int i = 0; i < length; i++) {
            wf_accumulator *expected = make_accumulator(keep_unary());
            assert_done(wf_accumulator_add(expected, values, RANKS, WF_F64, NULL));
            assert_same_and_destroy(list[i], expected);
        }
        MPI_Comm_free(&fresh);
    }
}

static void a_list_merges_everywhere_or_at_the_root(void **state) {
    (void)state;
    const uint32_t kept[] = {WF_KEEP(WF_SUM), KEEP_ADDITIVE, keep_unary(), WF_KEEP(WF_ARGMIN)};
    for (const team *on = teams; on < teams + COUNT_OF(teams); on++)
        for (uint64_t count = 0; count <= COUNT_OF(kept); count += 2)
            for (int to_all = 0; to_all < 2; to_all++) {
                const int root = on->ranks / 2;
                const shard own = shard_of(on, COUNT), all = {0, COUNT};
                wf_accumulator *list[COUNT_OF(kept)];
                for (uint64_t i = 0; i < count; i++) list[i] = holding(kept[i], own);
                assert_done(to_all ? wf_mpi_allreduce(list, count, on->comm, NULL)
                                   : wf_mpi_reduce(list, count, root, on->comm, NULL));
                for (uint64_t i = 0; i < count; i++)
                    assert_same_and_destroy(
                        list[i], holding(kept[i], to_all || on->rank == root ? all : own));
            }
}

static void placements_find_the_first_extreme_in_two_dimensions(void **state) {
    (void)state;
    /* Two by three tiles, and a rank that adds nothing. */
    const shard rows = {world_rank / 3 * 12, 12}, columns = {world_rank % 3 * 50, 50};
    const wf_placement place = {rows.first * COLUMNS + columns.first, {COLUMNS, 1}};
    const wf_options options = {.size = sizeof options, .placement = &place};
    wf_accumulator *stats = make_accumulator(keep_unary());
    if (world_rank < 6) {
        const wf_array x = tile(rows, columns);
        assert_int_equal(wf_accumulator_add_arrays(stats, &x, NULL, 1, &options), WF_OK);
    }
    assert_done(wf_mpi_allreduce(&stats, 1, MPI_COMM_WORLD, NULL));
    assert_true(result_of(stats, WF_ARGMAX) == 3 * COLUMNS + 149);
    assert_true(result_of(stats, WF_ARGMIN) == 2 * COLUMNS + 140);
    assert_true(result_of(stats, WF_COUNT) == COUNT);
    wf_accumulator_destroy(stats);
}

static wf_accumulator *by_column(uint32_t operations, shard rows) {
    const uint64_t columns = COLUMNS;
    const wf_array x = tile(rows, (shard){0, COLUMNS});
    wf_accumulator *made = NULL;
    assert_int_equal(wf_accumulator_create_shaped(operations, 1, &columns, NULL, &made), WF_OK);
    assert_int_equal(wf_accumulator_add_axes(made, &x, NULL, WF_AXIS(0), NULL), WF_OK);
    return made;
}

static void shaped_accumulators_merge(void **state) {
    (void)state;
    const uint32_t kept[] = {WF_KEEP(WF_SUM), keep_unary(),
                             WF_KEEP(WF_ARGMAX) | WF_KEEP(WF_ARGMIN)};
    for (const team *on = teams; on < teams + COUNT_OF(teams); on++)
        for (size_t i = 0; i < COUNT_OF(kept); i++) {
            const shard own = shard_of(on, ROWS), all = {0, ROWS};
            wf_accumulator *everywhere = by_column(kept[i], own),
                           *at_root = by_column(kept[i], own);
            assert_done(wf_mpi_allreduce(&everywhere, 1, on->comm, NULL));
            assert_done(wf_mpi_reduce(&at_root, 1, on->ranks - 1, on->comm, NULL));
            assert_same_and_destroy(everywhere, by_column(kept[i], all));
            assert_same_and_destroy(at_root,
                                    by_column(kept[i], on->rank == on->ranks - 1 ? all : own));
        }
}

/* The last group stays empty, and the others share the ties. */
static wf_accumulator *by_key(uint32_t operations, uint64_t groups, shard part, uint64_t step,
                              bool is_placed) {
    static int32_t keys[COUNT];
    for (uint64_t i = 0; i < COUNT; i++)
        keys[i] = (int32_t)(data[i] == 0x1p60 ? 1 : i * i % (groups - 1));
    const wf_array x = {data + part.first, WF_F64, 1, {part.count}, {(int64_t)step}};
    const wf_array by = {keys + part.first, WF_I32, 1, {part.count}, {(int64_t)step}};
    const wf_placement placement = {part.first, {step}};
    wf_options options = wf_mpi_options();
    options.placement = is_placed ? &placement : NULL;
    wf_accumulator *made = NULL;
    assert_int_equal(wf_accumulator_create_shaped(operations, 1, &groups, NULL, &made), WF_OK);
    assert_done(wf_accumulator_add_by_key(made, &x, NULL, WF_AXIS(0), &by, &options));
    return made;
}

/* The elements lie end to end, or else are dealt out in turn and placed. */
static void keyed_accumulators_merge(void **state) {
    (void)state;
    const uint32_t kept[] = {WF_KEEP(WF_SUM), keep_unary()};
    for (const team *on = teams; on < teams + COUNT_OF(teams); on++)
        for (size_t i = 0; i < 2 * COUNT_OF(kept); i++) {
            const uint64_t groups = i % 2 ? 4 : 700, ranks = (uint64_t)on->ranks,
                           rank = (uint64_t)on->rank;
            const shard all = {0, COUNT}, dealt = {rank, (COUNT - rank + ranks - 1) / ranks};
            wf_accumulator *list[] = {by_key(kept[i / 2], groups, shard_of(on, COUNT), 1, false),
                                      by_key(kept[i / 2], groups, dealt, ranks, true)};
            assert_done(wf_mpi_allreduce(list, 2, on->comm, NULL));
            assert_same_and_destroy(list[0], by_key(kept[i / 2], groups, all, 1, false));
            assert_same_and_destroy(list[1], by_key(kept[i / 2], groups, all, 1, true));
        }
}

/* Every bit of a set that no operation has yet crosses the ranks, in each kind of state. */
static void sets_of_operations_keep_all_32_bits(void **state) {
    (void)state;
    const wf_number tenth = {.low = 1, .exponent = -1, .kind = WF_NUMBER_DECIMAL};
    const uint32_t sum = WF_KEEP(WF_SUM) | WF_KEEP(WF_COUNT);
    const shard own = shard_of(&teams[2], COUNT), all = {0, COUNT};
    const shard own_rows = shard_of(&teams[2], ROWS), all_rows = {0, ROWS};
    wf_accumulator *list[] = {holding(sum, own), by_column(sum, own_rows), make_accumulator(sum)};
    assert_done(wf_accumulator_add_numbers(list[2], &tenth, NULL, 1, NULL));
    for (size_t i = 0; i < COUNT_OF(list); i++) force_operations(list[i], sum | UNUSED_OPS);
    assert_done(wf_mpi_allreduce(list, COUNT_OF(list), teams[2].comm, NULL));
    for (size_t i = 0; i < COUNT_OF(list); i++) {
        assert_int_equal(wf_accumulator_operations(list[i]), sum | UNUSED_OPS);
        force_operations(list[i], sum);
    }
    assert_same_and_destroy(list[0], holding(sum, all));
    assert_same_and_destroy(list[1], by_column(sum, all_rows));
    assert_true(result_of(list[2], WF_SUM) == 0.7);
    wf_accumulator_destroy(list[2]);
}

static void no_elements_anywhere_give_if_empty(void **state) {
    (void)state;
    const int64_t none = -1, own = world_rank, seven = 7;
    const wf_array x = wf_vector(&seven, world_rank == 5, WF_I64),
                   empty = wf_vector(NULL, 0, WF_I64);
    wf_options options = {.size = sizeof options, .if_empty = &none};
    int64_t result = 0;
    MPI_Comm world = MPI_COMM_WORLD;
    assert_done(wf_mpi_allreduce_array(WF_ARGMIN, &empty, NULL, &result, WF_I64, world, &options));
    assert_true(result == none);
    assert_done(wf_mpi_allreduce_array(WF_MAX, &x, NULL, &result, WF_I64, world, &options));
    assert_true(result == seven);
    /* The ranks may differ in the options that an operation ignores. */
    options.if_empty = &own;
    options.ddof = (uint64_t)own;
    assert_done(wf_mpi_allreduce_array(WF_SUM, &empty, NULL, &result, WF_I64, world, &options));
    assert_true(result == 0);
}

static void decimals_on_some_ranks_merge(void **state) {
    (void)state;
    const wf_number tenth = {.low = 1, .exponent = -1, .kind = WF_NUMBER_DECIMAL};
    wf_accumulator *sum = make_accumulator(WF_KEEP(WF_SUM));
    assert_int_equal(wf_accumulator_add_numbers(sum, &tenth, NULL, world_rank % 2, NULL), WF_OK);
    assert_done(wf_mpi_allreduce(&sum, 1, MPI_COMM_WORLD, NULL));
    assert_true(result_of(sum, WF_SUM) == 0.3);
    wf_accumulator_destroy(sum);
}

static void accumulators_on_a_device_merge(void **state) {
    (void)state;
    wf_options options = wf_mpi_options();
    if (world_rank == 3) assert_int_equal(wf_device_open("emu", &options.device), WF_OK);
    const uint32_t kept[] = {WF_KEEP(WF_SUM), keep_unary()};
    wf_accumulator *list[2] = {NULL};
    for (int i = 0; i < 2; i++) {
        wf_accumulator *own = holding(kept[i], shard_of(&teams[2], COUNT));
        assert_int_equal(wf_accumulator_create(kept[i], &options, &list[i]), WF_OK);
        assert_int_equal(wf_accumulator_merge(list[i], own, NULL), WF_OK);
        wf_accumulator_destroy(own);
    }
    assert_done(wf_mpi_allreduce(list, 2, teams[2].comm, NULL));
    for (int i = 0; i < 2; i++)
        assert_same_and_destroy(list[i], holding(kept[i], (shard){0, COUNT}));
}

typedef struct caller {
    pthread_t thread;
    MPI_Comm comm;
    wf_op op;
    uint64_t results[8];
} caller;

static void *call_repeatedly(void *context) {
    caller *own = context;
    const shard part = shard_of(&teams[2], COUNT);
    const wf_array x = wf_vector(data + part.first, part.count, WF_F64);
    for (size_t i = 0; i < COUNT_OF(own->results); i++)
        if (wf_mpi_allreduce_array(own->op, &x, NULL, &own->results[i], WF_F64, own->comm, NULL))
            own->results[i] = UINT64_MAX;
    return NULL;
}

static void threads_call_at_once_on_their_own_communicators(void **state) {
    (void)state;
    int level;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE) skip();
    caller both[] = {{.op = WF_VAR}, {.op = WF_ARGMAX}};
    for (int i = 0; i < 2; i++) MPI_Comm_dup(teams[2].comm, &both[i].comm);
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&both[i].thread, NULL, call_repeatedly, &both[i]), 0);
    for (int i = 0; i < 2; i++) pthread_join(both[i].thread, NULL);
    for (caller *each = both; each < both + 2; each++) {
        const wf_array all = wf_vector(data, COUNT, WF_F64);
        uint64_t expected;
        assert_done(wf_reduce(each->op, &all, NULL, &expected, WF_F64, NULL));
        for (size_t i = 0; i < COUNT_OF(each->results); i++)
            assert_int_equal(each->results[i], expected);
        MPI_Comm_free(&each->comm);
    }
}

int run_merging(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_call_gives_every_operation),
        cmocka_unit_test(sums_cancel_and_mix_types_across_ranks),
        cmocka_unit_test(packets_grow_while_they_merge),
        cmocka_unit_test(a_list_merges_everywhere_or_at_the_root),
        cmocka_unit_test(placements_find_the_first_extreme_in_two_dimensions),
        cmocka_unit_test(shaped_accumulators_merge),
        cmocka_unit_test(keyed_accumulators_merge),
        cmocka_unit_test(sets_of_operations_keep_all_32_bits),
        cmocka_unit_test(no_elements_anywhere_give_if_empty),
        cmocka_unit_test(decimals_on_some_ranks_merge),
        cmocka_unit_test(accumulators_on_a_device_merge),
        cmocka_unit_test(threads_call_at_once_on_their_own_communicators),
    };
    return cmocka_run_group_tests(tests, fill, NULL);
}
