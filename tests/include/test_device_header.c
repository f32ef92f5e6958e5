/* warpfold_device.cuh against the oracle, in kernels that wf_module_compile builds. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "os/files.h"
#include "support/scratch.h"
#include "support/test.h"

#define ON_BOTH(test) ON_DEVICE(test, "emu"), ON_DEVICE(test, "cuda")

extern const wf_file wf_files_cells[];

typedef struct summed_type {
    wf_type type;
    const char *define;
    size_t cell_bytes;
    int precision, least, most; /* values are multiples of 2^least, and below 2^most */
    int unit, spacing; /* the exponent of a cell's lowest digit, and the step to the next */
    double largest;
} summed_type;

static const summed_type floats = {WF_F32, "SUMMED=float", 64, 24, -149, 128, -154, 37, FLT_MAX};
static const summed_type doubles = {WF_F64, "SUMMED=double", 272, 53,     -1074,
                                    1024,   -1082,           64,  DBL_MAX};
static const summed_type *const both_types[] = {&floats, &doubles};

static const struct {
    wf_type type;
    int precision, least, most;
    const char *kernel;
} roundings[] = {{WF_F64, 53, -1074, 1024, "wf_round_kernel<planes, double>"},
                 {WF_F32, 24, -149, 128, "wf_round_kernel<planes, float>"},
                 {WF_F16, 11, -24, 16, "wf_round_kernel<planes, wf_f16_bits>"},
                 {WF_BF16, 8, -133, 128, "wf_round_kernel<planes, wf_bf16_bits>"}};

#define TO_PLANES "scatter<planes, SUMMED>"
#define TO_STRUCTS "scatter<cell *, SUMMED>"
#define ROUND_STRUCTS "wf_round_kernel<const cell *, double>"

static wf_device *device;
static wf_random generator;

/* ---- Problems: values, and the cell that each goes to ---------------------------------------- */

typedef struct addition {
    int32_t key;
    double value;
} addition;

typedef struct problem {
    const summed_type *summed;
    wf_buffer additions; /* in the order of their keys, until they are shuffled */
    int32_t cells;       /* those that are finished, and so the key of the next value */
} problem;

static addition *additions_of(const problem *made, int32_t *count) {
    assert_false(made->additions.failed);
    *count = (int32_t)(made->additions.size / sizeof(addition));
    return (addition *)made->additions.bytes;
}

static void add(problem *made, double value) {
    const addition one = {made->cells, made->summed == &floats ? (float)value : value};
    wf_buffer_add(&made->additions, &one, sizeof one);
}

/* Adds sign * 2^exponent, if one or two values can make it. */
static void add_power(problem *made, double sign, int exponent) {
    if (exponent == made->summed->most) {
        add(made, ldexp(sign, exponent - 1));
        add(made, ldexp(sign, exponent - 1));
    } else if (exponent >= made->summed->least && exponent < made->summed->most) {
        add(made, ldexp(sign, exponent));
    }
}

static double random_sign(void) {
    return wf_random_bits(&generator) & 1 ? 1 : -1;
}

/* It has a full significand, unless it is subnormal. */
static double random_value(const summed_type *summed, int lowest, int highest) {
    const uint64_t bits =
        (wf_random_bits(&generator) | UINT64_C(1) << 63) >> (64 - summed->precision);
    const int exponent = wf_random_between(&generator, lowest, highest);
    return random_sign() * ldexp((double)bits, exponent + 1 - summed->precision);
}

static void add_random_cells(problem *made) {
    const summed_type *summed = made->summed;
    for (int i = 0; i < 150; i++, made->cells++) {
        const int lowest = wf_random_between(&generator, summed->least, summed->most - 1);
        const int highest = lowest + (int)wf_random_below(&generator, i % 2 ? 4 : 200);
        for (int n = i % 30; n > 0; n--)
            add(made, random_value(summed, lowest, highest < summed->most ? highest : lowest));
        for (int n = i % 7; n > 0; n--) {
            const double cancelled = random_value(summed, summed->least, summed->most - 1);
            add(made, cancelled);
            add(made, -cancelled);
        }
    }
}

/* For each result type: ties after an odd and an even value, and sums that miss one by a bit at any
 * depth; at any exponent, and at the ends of the subnormal and the finite values. */
static void add_ties(problem *made) {
    for (size_t r = 0; r < COUNT_OF(roundings); r++) {
        const int precision = roundings[r].precision, least = roundings[r].least;
        const int most = roundings[r].most;
        for (int i = 0; i < 240; i++, made->cells++) {
            const double sign = random_sign();
            int top = wf_random_between(&generator, made->summed->least, made->summed->most);
            if (i % 4 == 0) top = wf_random_between(&generator, least, most);
            if (i % 8 == 1) top = least + wf_random_between(&generator, -2, precision);
            if (i % 16 == 2) top = most;
            const int half = (top - precision > least - 1 ? top - precision : least - 1);
            add_power(made, sign, top);
            if (i % 5 < 2) add_power(made, sign, half + 1);
            if (top > half) add_power(made, i % 5 == 4 ? sign : -sign, half - (i % 5 == 3));
            if (i % 3) add_power(made, random_sign(), half - wf_random_between(&generator, 1, 40));
            if (i % 3 != 1 && i % 2)
                add_power(made, random_sign(), half - wf_random_between(&generator, 41, 250));
        }
    }
}

/* Runs of digits at either end of their range, which one more unit carries through. */
static void add_carries(problem *made) {
    const summed_type *summed = made->summed;
    for (int bottom = summed->unit; bottom < summed->most; bottom += 64) {
        for (int i = 0; i < 12; i++, made->cells++) {
            const double sign = i % 2 ? 1 : -1;
            for (int k = 0; k <= i / 4; k++) {
                add_power(made, sign, bottom + 64 * k + 63);
                if (sign > 0) add_power(made, -1, bottom + 64 * k);
            }
            if (i % 4 < 2) add_power(made, sign, bottom);
        }
        /* The least sum that has a digit here, and its neighbours. */
        for (int i = 0; i < 4; i++, made->cells++) {
            add_power(made, i % 2 ? 1 : -1, bottom - 1);
            add_power(made, i / 2 ? 1 : -1, bottom - 100);
        }
    }
}

/* Enough of the largest value to carry into the last word, with or without as many to cancel it. */
static void add_overflows(problem *made) {
    const int times = 100;
    for (int n = 0; n < times; n++) add(made, -made->summed->largest);
    made->cells++;
    for (int n = 0; n < 2 * times; n++) add(made, (n < times ? 1 : -1) * made->summed->largest);
    add_power(made, 1, made->summed->least);
    made->cells++;
}

/* Many values of one sign, for each place in a digit. With floats, that makes a digit wrap around,
 * and then another that was nearly full. */
static void add_runs(problem *made) {
    const summed_type *summed = made->summed;
    for (int i = 0; i < 200; i++, made->cells++) {
        const int exponent = wf_random_between(&generator, summed->least, summed->most - 1);
        const double value = random_value(summed, exponent, exponent);
        for (int n = 0; n < 40; n++) add(made, value);
    }
    const int high = summed->unit + 3 * summed->spacing + 59;
    for (int sign = -1; sign <= 1; sign += 2, made->cells++) {
        for (int n = 0; n < 16; n++) add(made, sign * ldexp(1 - 0x1p-24, high));
        for (int n = 0; n < 16; n++) add(made, sign * ldexp(1, high - 24) * (n > 0));
        for (int n = 0; n < 9000; n++) add(made, sign * ldexp(1, high - summed->spacing));
    }
}

static void add_special_values(problem *made) {
    const double values[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, -1, made->summed->largest};
    for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(values); i++, made->cells++) {
        add(made, values[i / COUNT_OF(values)]);
        add(made, values[i % COUNT_OF(values)]);
    }
}

static problem hard_problem(const summed_type *summed) {
    problem made = {.summed = summed};
    generator = (wf_random){17};
    add_random_cells(&made);
    add_ties(&made);
    add_carries(&made);
    add_runs(&made);
    add_overflows(&made);
    add_special_values(&made);
    return made;
}

static void shuffle(problem *made) {
    int32_t count;
    addition *all = additions_of(made, &count);
    for (int32_t i = count - 1; i > 0; i--) {
        const int other = wf_random_between(&generator, 0, i);
        const addition kept = all[i];
        all[i] = all[other];
        all[other] = kept;
    }
}

/* ---- Running the kernels --------------------------------------------------------------------- */

/* As wf_planes. A kernel that takes a pointer to structs reads only the first field. */
typedef struct cell_array {
    void *memory;
    uint64_t count;
} cell_array;

static wf_module *compile(void **state, const summed_type *summed, uint32_t flags) {
    device = device_under_test(state);
    need_compiler(*state);
    const wf_compile_options options = {
        .size = sizeof options,
        .flags = strcmp(*state, "emu") == 0 ? flags : 0,
        .name = "cells.cu",
        /* Users have macros of such names. */
        .defines = (const char *[]){summed->define, "T=float", "N=256", NULL},
        .instances =
            (const char *[]){TO_PLANES, TO_STRUCTS, "scatter<planes, int>",
                             "scatter<planes, float>", ROUND_STRUCTS, roundings[0].kernel,
                             roundings[1].kernel, roundings[2].kernel, roundings[3].kernel, NULL},
        .nvrtc_options = (const char *[]){"--use_fast_math", "--fmad=true", NULL}};
    wf_module *module = NULL;
    assert_ok(wf_module_compile(device, wf_files_cells->text, &options, &module));
    return module;
}

static void launch(wf_module *module, const char *name, uint32_t blocks, uint32_t threads,
                   void **arguments) {
    wf_kernel *kernel = NULL;
    const wf_launch shape = {.size = sizeof shape, .grid = {blocks}, .block = {threads}};
    assert_ok(wf_module_kernel(module, name, &kernel));
    assert_ok(wf_kernel_launch(kernel, &shape, arguments));
}

/* Gives new cells, to which the named kernel has added the problem's values as `type`. */
static cell_array scatter(wf_module *module, const char *name, const problem *made, wf_type type) {
    int32_t count;
    const addition *all = additions_of(made, &count);
    int32_t *keys = calloc((size_t)count, sizeof *keys);
    void *values = calloc((size_t)count, sizeof(double));
    void *zeros = calloc((size_t)made->cells, made->summed->cell_bytes);
    assert_true(keys && values && zeros);
    for (int32_t i = 0; i < count; i++) {
        keys[i] = all[i].key;
        wf_sample_store(values, (uint64_t)i, type, all[i].value);
    }
    cell_array cells = {upload(device, zeros, (size_t)made->cells * made->summed->cell_bytes),
                        (uint64_t)made->cells};
    void *their_keys = upload(device, keys, (size_t)count * sizeof *keys);
    void *their_values = upload(device, values, (size_t)count * wf_type_size(type));
    launch(module, name, 3, 64, (void *[]){&cells, &their_keys, &their_values, &count});
    download(device, keys, their_keys, sizeof *keys); /* which waits for the kernel */
    free_upload(device, their_keys);
    free_upload(device, their_values);
    free(keys);
    free(values);
    free(zeros);
    return cells;
}

/* The caller frees the results. */
static char *round_cells(wf_module *module, const char *name, cell_array cells, wf_type type) {
    const size_t bytes = cells.count * wf_type_size(type);
    char *results = malloc(bytes);
    assert_non_null(results);
    void *theirs = upload(device, memset(results, 0x55, bytes), bytes);
    launch(module, name, 2, 32, (void *[]){&cells, &cells.count, &theirs});
    download(device, results, theirs, bytes);
    free_upload(device, theirs);
    return results;
}

/* The problem is not shuffled, and each of its values counts `times` times. */
static void assert_rounds(wf_module *module, const char *name, cell_array cells, wf_type type,
                          const problem *made, uint64_t times) {
    char *results = round_cells(module, name, cells, type);
    int32_t count;
    const addition *next = additions_of(made, &count), *end = next + count;
    for (int32_t key = 0; key < made->cells; key++) {
        oracle sum;
        oracle_init(&sum);
        for (; next < end && next->key == key; next++)
            oracle_add_repeated(&sum, &next->value, 1, WF_F64, times);
        const bool is_right =
            result_matches(results + (size_t)key * wf_type_size(type), type, &sum);
        oracle_clear(&sum);
        if (!is_right) fail_msg("cell %d, with %s and %s", key, made->summed->define, name);
    }
    free(results);
}

/* Frees `other`. */
static void assert_same_bytes(cell_array cells, cell_array other, const summed_type *summed) {
    const size_t bytes = cells.count * summed->cell_bytes;
    char *both = malloc(2 * bytes);
    assert_non_null(both);
    download(device, both, cells.memory, bytes);
    download(device, both + bytes, other.memory, bytes);
    assert_true(memcmp(both, both + bytes, bytes) == 0);
    free(both);
    free_upload(device, other.memory);
}

static void clean_up(wf_module *module, problem *made, cell_array cells) {
    free_upload(device, cells.memory);
    wf_buffer_free(&made->additions);
    wf_module_destroy(module);
}

/* ---- Tests ----------------------------------------------------------------------------------- */

static void sums_round_once_and_have_the_same_bytes_in_any_order(void **state) {
    for (size_t t = 0; t < COUNT_OF(both_types); t++) {
        const summed_type *summed = both_types[t];
        wf_module *module = compile(state, summed, 0);
        problem made = hard_problem(summed);
        const cell_array cells = scatter(module, TO_PLANES, &made, summed->type);
        for (size_t r = 0; r < COUNT_OF(roundings); r++)
            assert_rounds(module, roundings[r].kernel, cells, roundings[r].type, &made, 1);

        const cell_array structs = scatter(module, TO_STRUCTS, &made, summed->type);
        assert_rounds(module, ROUND_STRUCTS, structs, WF_F64, &made, 1);
        free_upload(device, structs.memory);

        for (int round = 0; round < 2; round++) {
            assert_same_bytes(cells, scatter(module, "scatter_in_blocks", &made, summed->type),
                              summed);
            shuffle(&made);
            assert_same_bytes(cells, scatter(module, TO_PLANES, &made, summed->type), summed);
        }
        clean_up(module, &made, cells);
    }
}

static void a_cell_of_doubles_takes_floats_and_any_cell_takes_ints(void **state) {
    wf_module *module = compile(state, &doubles, 0);
    problem made = hard_problem(&floats);
    made.summed = &doubles;
    cell_array cells = scatter(module, "scatter<planes, float>", &made, WF_F32);
    assert_rounds(module, roundings[0].kernel, cells, WF_F64, &made, 1);
    clean_up(module, &made, cells);

    for (size_t t = 0; t < COUNT_OF(both_types); t++) {
        module = compile(state, both_types[t], 0);
        made = (problem){.summed = &doubles}; /* so that no value is rounded to a float */
        const double ints[] = {INT32_MIN, INT32_MAX, -1, 0, 16777217};
        for (size_t i = 0; i < COUNT_OF(ints); i++, made.cells++)
            for (int n = 0; n < 3; n++) add(&made, ints[i]);
        made.summed = both_types[t];
        cells = scatter(module, "scatter<planes, int>", &made, WF_I32);
        assert_rounds(module, roundings[0].kernel, cells, WF_F64, &made, 1);
        clean_up(module, &made, cells);
    }
}

static void the_last_word_holds_2_to_the_63_of_any_value_and_never_wraps_unseen(void **state) {
    wf_module *module = compile(state, &floats, 0);
    problem made = {.summed = &floats};
    for (int sign = -1; sign <= 1; sign += 2, made.cells++) add(&made, sign * FLT_MAX);
    cell_array cells = scatter(module, TO_STRUCTS, &made, WF_F32);
    launch(module, "double_up", 2, 1, (void *[]){&cells, &(int){63}});
    assert_rounds(module, ROUND_STRUCTS, cells, WF_F64, &made, UINT64_C(1) << 63);

    launch(module, "double_up", 2, 1, (void *[]){&cells, &(int){17}});
    double *lost = (double *)round_cells(module, ROUND_STRUCTS, cells, WF_F64);
    assert_true(isnan(lost[0]) && isnan(lost[1]));
    free(lost);
    clean_up(module, &made, cells);
}

static void the_checker_finds_no_fault_in_shared_or_global_cells(void **state) {
    wf_module *module = compile(state, &floats, WF_COMPILE_CHECK);
    problem made = {.summed = &floats};
    add_carries(&made);
    add_special_values(&made);
    const cell_array cells = scatter(module, "scatter_in_blocks", &made, WF_F32);
    assert_rounds(module, roundings[1].kernel, cells, WF_F32, &made, 1);
    clean_up(module, &made, cells);
}

static void a_cell_of_floats_refuses_a_double(void **state) {
    device = device_under_test(state);
    need_compiler(*state);
    wf_module *module = NULL;
    const char *source = "#include \"warpfold_device.cuh\"\n"
                         "__global__ void k(wf_cell<float> *sum) { wf_atomic_add(sum, 0.1); }";
    assert_fails(wf_module_compile(device, source, NULL, &module), WF_ERROR_COMPILE,
                 "cast the value");
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        ON_BOTH(sums_round_once_and_have_the_same_bytes_in_any_order),
        ON_BOTH(a_cell_of_doubles_takes_floats_and_any_cell_takes_ints),
        ON_BOTH(the_last_word_holds_2_to_the_63_of_any_value_and_never_wraps_unseen),
        ON_DEVICE(the_checker_finds_no_fault_in_shared_or_global_cells, "emu"),
        ON_BOTH(a_cell_of_floats_refuses_a_double)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
