/* Seeded properties: no shuffle, split or tree of merges changes a bit. */
#include <math.h>
#include <string.h>

#include "api/calls.h"

enum { MOST_PIECES = 7, LONGEST = 1500, MOST_WORDS = 209 };

/* Arrays of any types, end to end. For WF_DOT, each has a partner. */
typedef struct trial {
    wf_random random;
    wf_device *devices[2];
    uint32_t operations, flags;
    int pieces;
    wf_array x[MOST_PIECES], y[MOST_PIECES];
    uint64_t memory[2][MOST_PIECES][LONGEST];
} trial;

static wf_array random_piece(trial *run, void *memory, uint64_t count, wf_type last_type) {
    wf_random *random = &run->random;
    const wf_type type = wf_random_between(random, WF_I8, last_type);
    wf_sample_fill(memory, count, type, wf_random_below(random, WF_SAMPLE_KINDS),
                   wf_random_bits(random));
    const double edges[] = {NAN, INFINITY, -INFINITY, -0.0};
    const uint64_t edge = run->flags ? 0 : wf_random_below(random, 30);
    if (edge < COUNT_OF(edges))
        wf_sample_store(memory, wf_random_below(random, count), type, edges[edge]);
    return wf_vector(memory, count, type);
}

static trial *start_trial(wf_device *device, uint32_t operations, uint64_t seed) {
    static trial run;
    run.random = (wf_random){seed};
    run.devices[0] = open_or_skip("cpu");
    run.devices[1] = device;
    run.operations = operations;
    run.flags = seed % 3 ? 0 : WF_SKIP_NAN;
    run.pieces = wf_random_between(&run.random, 1, MOST_PIECES);
    const wf_type last_type = seed % 4 ? WF_F64 : WF_U64;
    for (int i = 0; i < run.pieces; i++) {
        const uint64_t count = wf_random_below(&run.random, i % 2 ? 5 : LONGEST);
        run.x[i] = random_piece(&run, run.memory[0][i], count, last_type);
        run.y[i] = random_piece(&run, run.memory[1][i], count, last_type);
    }
    return &run;
}

static bool is_dot(const trial *run) {
    return run->operations & WF_KEEP(WF_DOT);
}

static wf_device *any_device(trial *run) {
    return run->devices[wf_random_below(&run->random, 2)];
}

/* The whole, from one call on the CPU, checked against MPFR. */
static snapshot reference(const trial *run) {
    const wf_options options = {.size = sizeof options, .flags = run->flags};
    truth known;
    truth_init(&known);
    for (int i = 0; i < run->pieces; i++)
        truth_add(&known, &run->x[i], is_dot(run) ? &run->y[i] : NULL, &options);
    wf_accumulator *whole = new_accumulator(run->operations, NULL);
    assert_ok(wf_accumulator_add_arrays(whole, run->x, is_dot(run) ? run->y : NULL, run->pieces,
                                        &options));
    assert_accumulated(whole, &known);
    const snapshot expected = take_snapshot(whole);
    wf_accumulator_destroy(whole);
    truth_clear(&known);
    return expected;
}

static wf_array part_of(wf_array piece, uint64_t first, uint64_t end) {
    return wf_vector((const char *)piece.data + first * wf_type_size(piece.type), end - first,
                     piece.type);
}

/* One piece, split in two, each half added by any device. */
static wf_accumulator *leaf(trial *run, int piece) {
    wf_accumulator *accumulator = new_accumulator(run->operations, any_device(run));
    const uint64_t count = run->x[piece].shape[0];
    const uint64_t cuts[] = {0, wf_random_below(&run->random, count + 1), count};
    for (int i = 0; i < 2; i++) {
        const wf_array x = part_of(run->x[piece], cuts[i], cuts[i + 1]);
        const wf_array y = part_of(run->y[piece], cuts[i], cuts[i + 1]);
        wf_options options = options_for(any_device(run));
        options.flags = run->flags;
        assert_ok(wf_accumulator_add_arrays(accumulator, &x, is_dot(run) ? &y : NULL, 1, &options));
    }
    return accumulator;
}

static wf_accumulator *reload(trial *run, wf_accumulator *accumulator) {
    const snapshot saved = take_snapshot(accumulator);
    const wf_options options = options_for(any_device(run));
    wf_accumulator_destroy(accumulator);
    assert_ok(wf_accumulator_load(saved.bytes, saved.size, &options, &accumulator));
    return accumulator;
}

static void merge_as_words(wf_accumulator *left, const wf_accumulator *right) {
    const uint64_t count = wf_accumulator_word_count(left);
    int64_t sums[MOST_WORDS], words[MOST_WORDS];
    assert_ok(wf_accumulator_export(left, sums, count, NULL));
    assert_ok(wf_accumulator_export(right, words, count, NULL));
    for (uint32_t i = 0; i < count; i++) sums[i] += words[i];
    assert_ok(wf_accumulator_import(left, sums, count, NULL));
}

static wf_accumulator *tree(trial *run, int first, int end) {
    if (end - first == 1) return leaf(run, first);
    const int middle = wf_random_between(&run->random, first + 1, end - 1);
    wf_accumulator *left = tree(run, first, middle), *right = tree(run, middle, end);
    if (wf_random_below(&run->random, 2)) right = reload(run, right);
    if (!(run->operations & WF_KEEP(WF_MIN)) && wf_random_below(&run->random, 2))
        merge_as_words(left, right);
    else
        assert_ok(wf_accumulator_merge(left, right, NULL));
    wf_accumulator_destroy(right);
    return wf_random_below(&run->random, 3) ? left : reload(run, left);
}

static void swap_bytes(void *first, void *second, size_t size) {
    wf_array held;
    memcpy(&held, first, size);
    memmove(first, second, size);
    memcpy(second, &held, size);
}

static void swap_elements(const wf_array *piece, uint64_t i, uint64_t j) {
    const size_t size = wf_type_size(piece->type);
    swap_bytes((char *)piece->data + i * size, (char *)piece->data + j * size, size);
}

static void shuffle(trial *run) {
    for (int piece = 0; piece < run->pieces; piece++) {
        for (uint64_t i = 0; i < run->x[piece].shape[0]; i++) {
            const uint64_t j = wf_random_below(&run->random, i + 1);
            swap_elements(&run->x[piece], i, j);
            swap_elements(&run->y[piece], i, j);
        }
        const int other = wf_random_between(&run->random, 0, piece);
        swap_bytes(&run->x[piece], &run->x[other], sizeof(wf_array));
        swap_bytes(&run->y[piece], &run->y[other], sizeof(wf_array));
    }
}

static void assert_trees_agree(wf_device *device, uint32_t operations, bool shuffled) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        trial *run = start_trial(device, operations, seed + operations);
        const snapshot expected = reference(run);
        for (int attempt = 0; attempt < 2; attempt++) {
            if (shuffled) shuffle(run);
            wf_accumulator *root = tree(run, 0, run->pieces);
            assert_saves_as(root, &expected);
            wf_accumulator_destroy(root);
        }
    }
}

static void any_tree_over_the_same_sequence_saves_the_same_bytes(void **state) {
    assert_trees_agree(device_under_test(state), keep_unary(), false);
}

static void shuffling_changes_nothing_but_indices(void **state) {
    wf_device *device = device_under_test(state);
    assert_trees_agree(device, keep_unary() & ~(WF_KEEP(WF_ARGMIN) | WF_KEEP(WF_ARGMAX)), true);
    assert_trees_agree(device, KEEP_ADDITIVE, true);
    assert_trees_agree(device, WF_KEEP(WF_DOT), true);
}

static void subtracting_a_piece_leaves_the_rest(void **state) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        trial *run = start_trial(device_under_test(state),
                                 seed % 2 ? KEEP_ADDITIVE : WF_KEEP(WF_DOT), seed / 2);
        wf_accumulator *rest = tree(run, 0, run->pieces), *first = leaf(run, 0);
        assert_ok(wf_accumulator_subtract(rest, first, NULL));
        run->x[0].shape[0] = run->y[0].shape[0] = 0; /* its type still counts */
        const snapshot expected = reference(run);
        assert_saves_as(rest, &expected);
        wf_accumulator_destroy(first);
        wf_accumulator_destroy(rest);
    }
}

static void the_same_values_in_any_floating_type_save_the_same_bytes(void **state) {
    const wf_options options = options_for(device_under_test(state));
    const double values[] = {1.5, -0.0, 0x1p-20, -96, 1.5};
    snapshot expected = {0};
    for (wf_type type = 0; (type = next_floating_type(type));) {
        uint64_t data[COUNT_OF(values)];
        for (size_t i = 0; i < COUNT_OF(values); i++) wf_sample_store(data, i, type, values[i]);
        wf_accumulator *accumulator = new_accumulator(keep_unary(), options.device);
        assert_ok(wf_accumulator_add(accumulator, data, COUNT_OF(values), type, &options));
        if (type == WF_F16) expected = take_snapshot(accumulator);
        assert_saves_as(accumulator, &expected);
        wf_accumulator_destroy(accumulator);
    }
}

static void appending_overlapping_placements_leaves_a_state_that_loads(void **state) {
    (void)state;
    const double pair[] = {2, 1};
    const wf_array row = {pair, WF_F64, 2, {1, 2}, {2, 1}};
    const wf_placement placement = {0, {2, 1}};
    const wf_options placed = {.size = sizeof placed, .placement = &placement};
    for (uint32_t rank = 0; rank <= 1; rank++) {
        const uint32_t axes = rank ? WF_AXIS(1) : WF_AXIS(0) | WF_AXIS(1);
        wf_accumulator *whole, *piece, *loaded;
        assert_ok(wf_accumulator_create_shaped(WF_KEEP(WF_ARGMIN), rank, row.shape, NULL, &whole));
        assert_ok(wf_accumulator_create_shaped(WF_KEEP(WF_ARGMIN), rank, row.shape, NULL, &piece));
        for (int i = 0; i < 2; i++)
            assert_ok(wf_accumulator_add_axes(piece, &row, NULL, axes, &placed));
        assert_ok(wf_accumulator_append(whole, piece, NULL));
        char bytes[256];
        uint64_t size, index;
        assert_ok(wf_accumulator_save(whole, bytes, sizeof bytes, &size, NULL));
        assert_ok(wf_accumulator_load(bytes, size, NULL, &loaded));
        assert_ok(wf_accumulator_result(loaded, WF_ARGMIN, &index, WF_U64, NULL));
        assert_int_equal(index, 1);
        wf_accumulator_destroy(whole);
        wf_accumulator_destroy(piece);
        wf_accumulator_destroy(loaded);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(appending_overlapping_placements_leaves_a_state_that_loads),
        ON_EACH_KIND(any_tree_over_the_same_sequence_saves_the_same_bytes),
        ON_EACH_KIND(shuffling_changes_nothing_but_indices),
        ON_EACH_KIND(subtracting_a_piece_leaves_the_rest),
        ON_EACH_KIND(the_same_values_in_any_floating_type_save_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
