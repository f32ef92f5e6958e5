#include <stdlib.h>
#include <string.h>

#include "fuzz/support.h"
#include "state/saved.h"

typedef struct saved {
    uint8_t *bytes;
    uint64_t size;
} saved;

static saved save(const wf_accumulator *accumulator) {
    saved file = {0};
    require(wf_accumulator_save(accumulator, NULL, 0, &file.size, NULL) == WF_OK, "it has a size");
    file.bytes = malloc(file.size);
    require(wf_accumulator_save(accumulator, file.bytes, file.size, &file.size, NULL) == WF_OK,
            "it saves");
    return file;
}

static void require_saves(const wf_accumulator *accumulator, saved expected, const char *promise) {
    const saved file = save(accumulator);
    require(file.size == expected.size && memcmp(file.bytes, expected.bytes, file.size) == 0,
            promise);
    free(file.bytes);
}

/* NULL if it is refused. */
static wf_accumulator *load(saved file) {
    wf_accumulator *loaded = NULL;
    const wf_status status = wf_accumulator_load(file.bytes, file.size, NULL, &loaded);
    if (status)
        require(status == WF_ERROR_FORMAT && *wf_last_error(), "a refusal has a message");
    else
        require_saves(loaded, file, "what loads saves as the same bytes");
    return loaded;
}

/* `scratch` has an f64 for each output. */
static void ask_everything(const wf_accumulator *accumulator, void *scratch) {
    const wf_options options = {.size = sizeof options, .threads = 1, .ddof = 1};
    for (wf_op op = 1; op < WF_OP_END; op++) {
        if (!(wf_accumulator_operations(accumulator) & WF_KEEP(op))) continue;
        const wf_status status = wf_accumulator_result(accumulator, op, scratch, WF_F64, &options);
        require(!status || (status == WF_ERROR_EMPTY && wf_is_ordering(wf_ops[op].formula)),
                "a result can be rounded");
        char digits[WF_DIGITS_BYTES];
        const wf_status spelled =
            wf_accumulator_result_digits(accumulator, op, digits, sizeof digits, NULL);
        require(spelled != WF_ERROR_OVERFLOW, "WF_DIGITS_BYTES is enough");
        int64_t word;
        if (!spelled && !wf_accumulator_result(accumulator, op, &word, WF_I64, NULL))
            require(word == strtoll(digits, NULL, 10), "the digits are those of the integer");
    }
}

static void merge_with_itself(wf_accumulator *accumulator, saved file, void *scratch) {
    wf_accumulator *twin = load(file);
    const wf_status status = wf_accumulator_append(accumulator, twin, NULL);
    require(!status || status == WF_ERROR_OVERFLOW, "a state joins itself");
    if (!status) ask_everything(accumulator, scratch);
    const bool is_additive = wf_accumulator_operations(twin) < WF_KEEP(WF_MIN);
    if (status || is_additive) {
        require(status || !wf_accumulator_subtract(accumulator, twin, NULL), "it subtracts");
        require_saves(accumulator, file, "a failure or a subtraction leaves what was there");
    }
    wf_accumulator_destroy(twin);
}

/* These take a state to the limits of its scale and its range. */
static void add_far_numbers(wf_accumulator *accumulator, void *scratch) {
    const wf_number x[] = {
        {1, 0, -WF_NUMBER_MAX_EXPONENT, WF_NUMBER_DECIMAL, 1},
        {UINT64_MAX, UINT64_MAX >> 2, WF_NUMBER_MAX_EXPONENT, WF_NUMBER_INTEGER, 0},
        {1, 0, -1074, WF_NUMBER_BINARY, 0}};
    const bool is_dot = wf_accumulator_operations(accumulator) & WF_KEEP(WF_DOT);
    if (wf_accumulator_add_numbers(accumulator, x, is_dot ? x : NULL, 3, NULL)) return;
    ask_everything(accumulator, scratch);
    const saved file = save(accumulator);
    wf_accumulator *again = load(file);
    require(again, "what was saved loads");
    wf_accumulator_destroy(again);
    free(file.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const saved file = {memcpy(malloc(size + !size), data, size), size};
    wf_accumulator_destroy(load(file));
    if (size >= WF_SAVED_FRAME_BYTES + WF_SAVED_CHECKSUM_BYTES) {
        const size_t checked = size - WF_SAVED_CHECKSUM_BYTES;
        wf_store_field(file.bytes + WF_SAVED_SIZE_OFFSET, size, 8);
        wf_store_field(file.bytes + checked, wf_crc32(file.bytes, checked),
                       WF_SAVED_CHECKSUM_BYTES);
    }
    wf_accumulator *loaded = load(file);
    if (loaded) {
        void *scratch = calloc(size + 1, sizeof(double)); /* every output has a byte */
        ask_everything(loaded, scratch);
        merge_with_itself(loaded, file, scratch);
        add_far_numbers(loaded, scratch);
        free(scratch);
    }
    wf_accumulator_destroy(loaded);
    free(file.bytes);
    return 0;
}
