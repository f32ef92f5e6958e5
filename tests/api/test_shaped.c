/* Each output of a shaped accumulator is a plain accumulator of its own groups. */
#include <stdlib.h>
#include <string.h>

#include "api/problems.h"

enum { MOST_PIECES = 5 };

typedef struct trial {
    wf_random random;
    uint64_t seed;
    uint32_t operations;
    wf_shape shape;
    bool is_placed;
    int count;
    problem pieces[MOST_PIECES];
    wf_placement placements[MOST_PIECES];
} trial;

static wf_accumulator *new_shaped(const trial *t, uint32_t operations) {
    wf_accumulator *made = NULL;
    assert_ok(
        wf_accumulator_create_shaped(operations, t->shape.rank, t->shape.extent, NULL, &made));
    return made;
}

static wf_accumulator *add_piece(wf_accumulator *sum, const problem *piece) {
    const wf_array *x = &piece->given[WF_X], *y = given_y(piece);
    assert_ok(piece->plan.has_segments
                  ? wf_accumulator_add_segments(sum, x, y, &piece->given[OFFSETS], &piece->options)
                  : wf_accumulator_add_axes(sum, x, y, piece->axes, &piece->options));
    return sum;
}

/* Of pieces 0 to count - 1, in turn. */
static wf_accumulator *add_pieces(const trial *t, int count) {
    wf_accumulator *sum = new_shaped(t, t->operations);
    for (int i = 0; i < count; i++) add_piece(sum, &t->pieces[i]);
    return sum;
}

static void *save(const wf_accumulator *accumulator, uint64_t *size) {
    assert_ok(wf_accumulator_save(accumulator, NULL, 0, size, NULL));
    void *bytes = malloc(*size);
    assert_non_null(bytes);
    assert_ok(wf_accumulator_save(accumulator, bytes, *size, size, NULL));
    return bytes;
}

/* Destroys both. */
static void assert_same(wf_accumulator *one, wf_accumulator *other) {
    uint64_t size, other_size;
    void *bytes = save(one, &size), *other_bytes = save(other, &other_size);
    assert_int_equal(size, other_size);
    assert_memory_equal(bytes, other_bytes, size);
    free(bytes);
    free(other_bytes);
    wf_accumulator_destroy(one);
    wf_accumulator_destroy(other);
}

static wf_accumulator *reload(wf_accumulator *accumulator) {
    uint64_t size;
    void *bytes = save(accumulator, &size);
    wf_accumulator_destroy(accumulator);
    assert_ok(wf_accumulator_load(bytes, size, NULL, &accumulator));
    free(bytes);
    return accumulator;
}

static void start(trial *t, wf_device *device, uint64_t seed, uint32_t allowed) {
    *t = (trial){.random = {seed}, .seed = seed};
    wf_random *random = &t->random;
    recipe plan = random_recipe(random, device, false, one_in(random, 30) ? 4000 : 150);
    plan.has_y = one_in(random, 6);
    plan.type = one_in(random, 4) ? some_type(next_integer_type, wf_random_bits(random)) : 0;
    t->operations =
        one_in(random, 3) ? allowed : allowed & wf_random_bits(random) & wf_random_bits(random);
    t->operations = (plan.has_y ? WF_KEEP(WF_DOT) : t->operations) | WF_KEEP(WF_COUNT);
    t->shape = plan.output;
    t->is_placed = one_in(random, 3);
    t->count = wf_random_between(random, 1, MOST_PIECES);
    for (int i = 0; i < t->count; i++) {
        plan.has_segments = t->shape.rank == 1 && one_in(random, 2);
        plan.has_mask = one_in(random, 4);
        make_problem(&t->pieces[i], random, plan);
        t->placements[i].origin = wf_random_below(random, 1000);
        for (int d = 0; d < WF_MAX_RANK; d++)
            t->placements[i].strides[d] = wf_random_below(random, 50);
        if (t->is_placed) t->pieces[i].options.placement = &t->placements[i];
    }
}

static void finish(trial *t) {
    for (int i = 0; i < t->count; i++) free_problem(&t->pieces[i]);
}

static wf_accumulator *output_alone(const trial *t, uint64_t output) {
    wf_accumulator *plain = new_accumulator(t->operations, NULL);
    for (int i = 0; i < t->count; i++) {
        slice group;
        take_slice(&group, &t->pieces[i], output);
        assert_ok(wf_accumulator_add_arrays(plain, &group.x, group.y, 1, &group.options));
    }
    return plain;
}

/* The first output that fails alone gives its status to the call, which then writes nothing. */
static void check_operation(trial *t, const wf_accumulator *shaped, wf_accumulator *const *plain,
                            wf_op op) {
    const wf_type type = random_result_type(&t->random, op, wf_accumulator_is_integer(shaped));
    const uint64_t size = wf_type_size(type), bytes = (t->shape.outputs + 1) * size;
    const wf_options *options = &t->pieces[0].options;
    char *results = calloc(2, bytes), *expected = results + bytes;
    assert_non_null(results);
    wf_status status = WF_OK;
    for (uint64_t i = 0; i < t->shape.outputs && !status; i++)
        status = wf_accumulator_result(plain[i], op, expected + i * size, type, options);
    if (status) memset(expected, 0, bytes);
    assert_int_equal(wf_accumulator_result(shaped, op, results, type, options), status);
    if (memcmp(results, expected, bytes) != 0) {
        for (int i = 0; i < t->count; i++) print_problem(&t->pieces[i]);
        fail_msg("seed %llu: %s as %s", (unsigned long long)t->seed, wf_op_name(op),
                 wf_type_name(type));
    }
    free(results);
}

/* A saved record is all of an output's state, with the bits that no rounded result shows. */
static void check_records(const trial *t, const wf_accumulator *shaped,
                          wf_accumulator *const *plain) {
    enum { HEADER = 30, CHECKSUM = 4 };
    uint64_t size, at = HEADER + 8 * t->shape.rank;
    char *bytes = save(shaped, &size);
    for (uint64_t i = 0; i < t->shape.outputs; i++) {
        const snapshot alone = take_snapshot(plain[i]);
        const uint64_t length = alone.size - HEADER - CHECKSUM;
        if (at + length > size || memcmp(bytes + at, alone.bytes + HEADER, length) != 0)
            fail_msg("seed %llu: output %llu", (unsigned long long)t->seed, (unsigned long long)i);
        at += length;
        assert_int_equal(wf_accumulator_is_integer(shaped), wf_accumulator_is_integer(plain[i]));
    }
    assert_int_equal(at + CHECKSUM, size);
    free(bytes);
}

static void check_outputs(trial *t, const wf_accumulator *shaped) {
    wf_accumulator **plain = calloc(t->shape.outputs + 1, sizeof(wf_accumulator *));
    assert_non_null(plain);
    for (uint64_t i = 0; i < t->shape.outputs; i++) plain[i] = output_alone(t, i);
    for (wf_op op = 1; op < WF_OP_END; op++)
        if (t->operations & WF_KEEP(op)) check_operation(t, shaped, plain, op);
    check_records(t, shaped, plain);
    for (uint64_t i = 0; i < t->shape.outputs; i++) wf_accumulator_destroy(plain[i]);
    free(plain);
}

static void each_output_is_an_accumulator_of_its_groups(void **state) {
    wf_device *device = device_under_test(state);
    for (uint64_t i = 0; i < count_trials(*state, 300, 40); i++) {
        trial t;
        start(&t, device, first_seed(*state) + i, keep_unary());
        wf_accumulator *shaped = add_pieces(&t, t.count);
        check_outputs(&t, shaped);
        assert_ok(wf_accumulator_reset(shaped, NULL));
        assert_same(reload(shaped), new_shaped(&t, t.operations));
        finish(&t);
    }
}

/* Placed pieces go in any order, and the others in theirs. A right side may keep more. */
static wf_accumulator *merge_tree(trial *t, int first, int end, uint32_t operations) {
    if (end - first == 1) return add_piece(new_shaped(t, operations), &t->pieces[first]);
    const int middle = wf_random_between(&t->random, first + 1, end - 1);
    const bool swaps = t->is_placed && one_in(&t->random, 2);
    const bool keeps_more = !(operations & WF_KEEP(WF_DOT)) && one_in(&t->random, 3);
    wf_accumulator *left = merge_tree(t, swaps ? middle : first, swaps ? end : middle, operations);
    wf_accumulator *right = merge_tree(t, swaps ? first : middle, swaps ? middle : end,
                                       keeps_more ? keep_unary() : operations);
    if (one_in(&t->random, 2)) right = reload(right);
    const bool appends = !t->is_placed && one_in(&t->random, 2);
    assert_ok((appends ? wf_accumulator_append : wf_accumulator_merge)(left, right, NULL));
    wf_accumulator_destroy(right);
    return one_in(&t->random, 2) ? reload(left) : left;
}

static void pieces_merge_in_any_tree_through_saved_bytes(void **state) {
    wf_device *device = device_under_test(state);
    for (uint64_t i = 0; i < count_trials(*state, 300, 10); i++) {
        trial t;
        start(&t, device, first_seed(*state) + 1000000 + i, keep_unary());
        assert_same(merge_tree(&t, 0, t.count, t.operations), add_pieces(&t, t.count));
        finish(&t);
    }
}

static wf_accumulator *add_up_words(const trial *t) {
    wf_accumulator *sum = add_pieces(t, 1);
    const uint64_t count = wf_accumulator_word_count(sum);
    int64_t *words = calloc(2 * count + 1, sizeof *words), *totals = words + count;
    assert_non_null(words);
    for (int i = 0; i < t->count; i++) {
        wf_accumulator *piece = add_piece(new_shaped(t, t->operations), &t->pieces[i]);
        assert_ok(wf_accumulator_export(piece, words, count, NULL));
        for (uint64_t word = 0; word < count; word++) totals[word] += words[word];
        wf_accumulator_destroy(piece);
    }
    assert_ok(wf_accumulator_import(sum, totals, count, NULL));
    free(words);
    return sum;
}

static void words_add_up_and_pieces_subtract(void **state) {
    wf_device *device = device_under_test(state);
    for (uint64_t i = 0; i < count_trials(*state, 100, 5); i++) {
        trial t;
        start(&t, device, first_seed(*state) + 2000000 + i, KEEP_ADDITIVE);
        /* With no outputs there is no word to say that the data was floating. */
        if (t.shape.outputs) assert_same(add_up_words(&t), add_pieces(&t, t.count));
        wf_accumulator *all = add_pieces(&t, t.count), *some = add_pieces(&t, t.count - 1);
        assert_ok(wf_accumulator_merge(all, some, NULL));
        assert_ok(wf_accumulator_merge(all, all, NULL));
        wf_accumulator *once = add_pieces(&t, t.count);
        assert_ok(wf_accumulator_subtract(all, once, NULL));
        for (int times = 0; times < 2; times++) assert_ok(wf_accumulator_subtract(all, some, NULL));
        assert_same(all, once);
        wf_accumulator_destroy(some);
        finish(&t);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(each_output_is_an_accumulator_of_its_groups),
        ON_EACH_KIND(pieces_merge_in_any_tree_through_saved_bytes),
        ON_DEVICE(words_add_up_and_pieces_subtract, "cpu"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
