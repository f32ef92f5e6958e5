/* A state as integers that merge by addition. docs/state-format.md lists them. */
#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "core/status.h"
#include "state/possible.h"

/* A settled digit is below 2^32, so this many of them, and a carry, add up to less than 2^63. */
#define MAX_ADDENDS INT64_C(0x7fffffff)

/* Consecutive words of a state. */
typedef struct run {
    size_t offset;
    uint32_t count;
    bool are_digits;
} run;

typedef struct layout {
    run runs[5];
    uint32_t run_count, word_count;
} layout;

static void add_run(layout *words, size_t offset, uint32_t count, bool are_digits) {
    words->runs[words->run_count++] = (run){offset, count, are_digits};
    words->word_count += count;
}

static layout layout_of(const wf_state *state) {
    const uint32_t parts = wf_parts_for(state->operations);
    layout words = {0};
    if (parts & WF_PART_EXTREMES) return words;
    add_run(&words, offsetof(wf_state, aggregate.count), 1, false);
    add_run(&words, offsetof(wf_state, floating), 1, false);
    if (parts) add_run(&words, offsetof(wf_state, aggregate.sum.special), WF_SPECIAL_KINDS, false);
    if (parts & WF_PART_SUM)
        add_run(&words, offsetof(wf_state, aggregate.sum.digit), WF_SUM_DIGITS, true);
    if (parts & (WF_PART_SQUARES | WF_PART_DOT))
        add_run(&words, offsetof(wf_state, aggregate.product), WF_PRODUCT_DIGITS, true);
    return words;
}

uint32_t wf_state_word_count(const wf_state *state) {
    return layout_of(state).word_count;
}

wf_status wf_check_words(const wf_state *state, uint64_t outputs, const int64_t *words,
                         uint64_t count) {
    const uint64_t each = wf_state_word_count(state);
    if (!each)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "a minimum or maximum can't be added up as words: save the state instead");
    if (count != each * outputs)
        return wf_fail(WF_ERROR_ARGUMENT, "the accumulator has %" PRIu64 " words, not %" PRIu64,
                       each * outputs, count);
    return words || !count ? WF_OK : wf_fail(WF_ERROR_ARGUMENT, "the pointer to the words is NULL");
}

wf_status wf_state_export(const wf_state *state, int64_t *words, uint64_t count) {
    const layout all = layout_of(state);
    const wf_status status = wf_check_words(state, 1, words, count);
    if (status) return status;
    wf_state plain = *state;
    plain.floating = state->floating != 0;
    for (const run *part = all.runs; part < all.runs + all.run_count; words += part++->count)
        memcpy(words, (const char *)&plain + part->offset, part->count * sizeof *words);
    return WF_OK;
}

/* The last digit of a settled number is its sign: 0 or -1. */
static bool are_sums_of_digits(const int64_t *words, uint32_t count) {
    for (uint32_t i = 0; i + 1 < count; i++)
        if (words[i] < 0 || words[i] > MAX_ADDENDS * WF_DIGIT_MASK) return false;
    return words[count - 1] <= 0 && words[count - 1] >= -MAX_ADDENDS;
}

static wf_status refuse(const char *flaw) {
    return wf_fail(WF_ERROR_ARGUMENT, "the words are not a sum of exported states: they hold %s",
                   flaw);
}

wf_status wf_state_import(wf_state *state, const int64_t *words, uint64_t count) {
    const layout all = layout_of(state);
    const wf_status status = wf_check_words(state, 1, words, count);
    if (status) return status;
    wf_state read = {.operations = state->operations};
    for (const run *part = all.runs; part < all.runs + all.run_count; words += part++->count) {
        if (part->are_digits && !are_sums_of_digits(words, part->count))
            return refuse("a digit out of range");
        memcpy((char *)&read + part->offset, words, part->count * sizeof *words);
    }
    if (read.floating < 0) return refuse("a negative count of floating states");
    read.floating = read.floating != 0;
    read.positions = (uint64_t)read.aggregate.count;
    wf_aggregate_carry(&read.aggregate);
    const char *flaw = wf_state_flaw(&read);
    if (flaw) return refuse(flaw);
    *state = read;
    return WF_OK;
}
