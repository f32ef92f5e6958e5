/* Merging states in the wire format gives what merging accumulators does. */
#include <string.h>

#include "api/private.h"
#include "api/rationals.h"

enum { LIST = 3, MOST = 12, CAPACITY = 3 * LIST * WF_MAX_DECIMAL_RECORD_BYTES, UNTOUCHED = 0xa5 };

static const uint32_t kept[] = {WF_KEEP(WF_SUM), WF_KEEP(WF_COUNT),  KEEP_ADDITIVE,
                                WF_KEEP_STATS,   WF_KEEP(WF_ARGMAX), WF_KEEP(WF_MIN)};

/* Of any numbers or of an array, and perhaps empty. */
static wf_accumulator *random_accumulator(wf_random *random, uint32_t operations) {
    const uint64_t count = wf_random_below(random, MOST);
    const int style = wf_random_between(random, 0, 2 * STYLES - 1);
    if (style < STYLES) {
        wf_number numbers[MOST];
        for (uint64_t i = 0; i < count; i++) numbers[i] = random_number(random, style);
        return accumulator_of(operations, numbers, NULL, count);
    }
    wf_accumulator *made = NULL;
    uint64_t data[MOST];
    const wf_type type = style % 2 ? WF_F64 : WF_I64;
    wf_sample_fill(data, count, type, WF_SAMPLE_ANY, wf_random_bits(random));
    assert_ok(wf_accumulator_create(operations, NULL, &made));
    assert_ok(wf_accumulator_add(made, data, count, type, NULL));
    return made;
}

static wf_wire packed(wf_accumulator *const *list, uint8_t *buffer, uint64_t capacity) {
    wf_wire wire = {.bytes = memset(buffer, UNTOUCHED, CAPACITY), .capacity = capacity};
    for (int i = 0; i < LIST; i++) assert_ok(wf_private_pack(list[i], NULL, &wire));
    return wire;
}

static wf_decoder whole(wf_wire wire) {
    return (wf_decoder){wire.bytes, wire.bytes + wire.size, NULL};
}

static wf_wire merged(wf_decoder lower, wf_accumulator *const *higher, uint64_t capacity) {
    static uint8_t buffer[CAPACITY + 1];
    wf_wire wire = packed(higher, buffer + 1, capacity); /* not aligned */
    if (wire.needed <= capacity) assert_ok(wf_private_merge(lower, &wire));
    if (capacity < CAPACITY) assert_int_equal(wire.bytes[capacity], UNTOUCHED);
    return wire;
}

static void lists_merge_in_just_the_capacity_that_they_ask_for(void **state) {
    (void)state;
    wf_random random = {1};
    for (int round = 0; round < 600; round++) {
        wf_accumulator *lower[LIST], *higher[LIST];
        for (int i = 0; i < LIST; i++) {
            const uint32_t operations = kept[wf_random_below(&random, COUNT_OF(kept))];
            lower[i] = random_accumulator(&random, operations);
            higher[i] = random_accumulator(&random, operations);
        }
        static uint8_t buffer[CAPACITY];
        const wf_decoder first = whole(packed(lower, buffer, CAPACITY));
        const uint64_t needed = merged(first, higher, CAPACITY).needed;
        assert_true(merged(first, higher, needed - 1).needed > needed - 1);
        const wf_wire both = merged(first, higher, needed);
        assert_int_equal(both.needed, needed);
        wf_decoder in = whole(both);
        for (int i = 0; i < LIST; i++) {
            assert_ok(wf_accumulator_merge(lower[i], higher[i], NULL));
            assert_ok(wf_private_unpack(higher[i], NULL, &in));
            const saved_bytes expected = bytes_of(lower[i]);
            assert_saves(higher[i], &expected);
            wf_accumulator_destroy(lower[i]);
            wf_accumulator_destroy(higher[i]);
        }
        assert_ptr_equal(in.next, in.end);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_merge_in_just_the_capacity_that_they_ask_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
