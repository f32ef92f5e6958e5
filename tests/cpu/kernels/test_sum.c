/* What holds for every element type: lengths, addresses, carries and threads. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/types.h"
#include "cpu/chunks.h"
#include "cpu/cpu.h"
#include "cpu/tiers.h"
#include "support/guarded.h"

enum { LINE_BYTES = 64, BUFFER_BYTES = 2 * WF_LARGEST_CHUNK_BYTES + LINE_BYTES };

static _Alignas(LINE_BYTES) char buffer[BUFFER_BYTES];

static void every_short_length_at_every_alignment(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        const size_t size = wf_type_size(type);
        wf_sample_fill(buffer, 512, type, WF_SAMPLE_WIDE, 1);
        for (size_t offset = 0; offset < LINE_BYTES; offset += size) {
            oracle sum;
            oracle_init(&sum);
            for (size_t count = 0; count <= 200; count++) {
                const wf_superaccumulator total = cpu_total(buffer + offset, count, type, 0);
                assert_total(&total, &sum);
                oracle_add(&sum, buffer + offset + count * size, 1, type);
            }
            oracle_clear(&sum);
        }
    }
}

/* Each tile, piece and flush interval is a power of two of bytes in this range. */
static void check_tile_edges(wf_type type, wf_sample_kind kind) {
    const size_t size = wf_type_size(type), largest = kind == WF_SAMPLE_ANY ? 256 << 10 : 32 << 10;
    const char *data = buffer + size;
    wf_sample_fill(buffer, (largest + 2 * LINE_BYTES) / size, type, kind, 2);
    oracle sum;
    oracle_init(&sum);
    size_t added = 0;
    for (size_t edge = 256; edge <= largest; edge *= 2) {
        const size_t lengths[] = {edge - LINE_BYTES, edge - size, edge, edge + size,
                                  edge + LINE_BYTES};
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            oracle_add(&sum, data + added, (lengths[i] - added) / size, type);
            added = lengths[i];
            const wf_superaccumulator total = cpu_total(data, added / size, type, 1);
            if (!total_matches(&total, &sum))
                fail_msg("%zu bytes of %s %s", added, wf_sample_kind_name(kind),
                         wf_type_name(type));
        }
    }
    oracle_clear(&sum);
}

static void every_kind_of_data_around_every_tile_edge(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = wf_next_element_type(type));)
        for (int kind = 0; kind < WF_SAMPLE_KINDS; kind++)
            check_tile_edges(type, (wf_sample_kind)kind);
}

static void nothing_outside_the_buffer_is_read(void **state) {
    use_tier(state);
    const size_t bytes = 64 << 10;
    char *start = map_guarded(bytes), *end = start + bytes;
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        const size_t size = wf_type_size(type);
        wf_sample_fill(start, bytes / size, type, WF_SAMPLE_ANY, 3);
        for (size_t count = 0; count <= 140; count++) {
            check_sum(start, count, type);
            check_sum(end - count * size, count, type);
        }
        check_sum(start + size, bytes / size - 1, type);
    }
    unmap_guarded(start, bytes);
}

static void repeat_start(size_t period, size_t bytes) {
    for (size_t done = period; done < bytes; done *= 2)
        memcpy(buffer + done, buffer, done < bytes - done ? done : bytes - done);
}

/* Checks the start of a buffer that repeats, which spares the oracle most of the work. */
static void check_repeating(size_t period, size_t bytes, wf_type type, uint32_t threads) {
    const size_t size = wf_type_size(type);
    oracle sum;
    oracle_init(&sum);
    oracle_add_repeated(&sum, buffer, period / size, type, bytes / period);
    oracle_add(&sum, buffer, bytes % period / size, type);
    const wf_superaccumulator total = cpu_total(buffer, bytes / size, type, threads);
    if (!total_matches(&total, &sum))
        fail_msg("%zu bytes of %s on %u threads", bytes, wf_type_name(type), threads);
    oracle_clear(&sum);
}

static void the_largest_integers_never_wrap(void **state) {
    use_tier(state);
    for (wf_type type = 0; (type = next_integer_type(type));) {
        const size_t size = wf_type_size(type), bytes = WF_LARGEST_CHUNK_BYTES + size;
        const uint64_t sign = (uint64_t)1 << (8 * size - 1),
                       extremes[] = {UINT64_MAX, sign, sign - 1};
        for (size_t i = 0; i < COUNT_OF(extremes); i++) {
            wf_sample_store_bits(buffer, 0, type, extremes[i]);
            repeat_start(size, bytes);
            check_repeating(size, bytes, type, 1);
        }
    }
}

static void any_number_of_threads_around_every_chunk_edge(void **state) {
    use_tier(state);
    static const wf_type types[] = {WF_I8, WF_U64, WF_BF16, WF_F32, WF_F64};
    static const uint32_t threads[] = {0, 1, 2, 3, 7, UINT32_MAX};
    static const size_t edges[] = {2 * WF_BYTES_PER_THREAD,
                                   3 * WF_BYTES_PER_THREAD + WF_CHUNK_UNIT_BYTES};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const size_t size = wf_type_size(types[i]), period = 1009 * size;
        wf_sample_fill(buffer, period / size, types[i],
                       types[i] == WF_F64 ? WF_SAMPLE_ANY : WF_SAMPLE_NORMAL, 4);
        if (wf_type_is_floating(types[i])) wf_sample_store_bits(buffer, 5, types[i], UINT64_MAX);
        repeat_start(period, BUFFER_BYTES);
        for (size_t j = 0; j < COUNT_OF(threads); j++)
            for (size_t k = 0; k < COUNT_OF(edges); k++)
                for (size_t bytes = edges[k] - size; bytes <= edges[k] + size; bytes += size)
                    check_repeating(period, bytes, types[i], threads[j]);
        check_repeating(period, WF_LARGEST_CHUNK_BYTES, types[i], 1);
        check_repeating(period, WF_LARGEST_CHUNK_BYTES + size, types[i], 1);
        check_repeating(period, BUFFER_BYTES, types[i], 5);
    }
}

static void sums_add_to_what_the_total_holds(void **state) {
    use_tier(state);
    wf_superaccumulator total = {0};
    oracle sum;
    oracle_init(&sum);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        const size_t period = 512 * wf_type_size(type),
                     times = type % 2 ? 1 : 2 * WF_BYTES_PER_THREAD / period;
        wf_sample_fill(buffer, 512, type, WF_SAMPLE_ANY, 5);
        repeat_start(period, period * times);
        assert_ok(wf_cpu_sum(buffer, 512 * times, type, 2, &total));
        oracle_add_repeated(&sum, buffer, 512, type, times);
        assert_total(&total, &sum);
    }
    oracle_clear(&sum);
}

static void an_unknown_tier_fails_and_leaves_the_total_alone(void **state) {
    (void)state;
    const int32_t one = 1;
    const wf_superaccumulator empty = {0};
    wf_superaccumulator total = empty;
    setenv("WARPFOLD_CPU", "sse9", 1);
    assert_fails(wf_cpu_sum(&one, 1, WF_I32, 1, &total), WF_ERROR_ARGUMENT, "sse9");
    assert_memory_equal(&total, &empty, sizeof total);
}

/* One small file is mapped again and again, so this needs little memory. */
static void more_than_2_to_the_32_elements(void **state) {
    (void)state;
    unsetenv("WARPFOLD_CPU");
    const size_t period = 2 << 20, times = ((size_t)1 << 32) / period + 1;
    wf_sample_fill(buffer, period, WF_U8, WF_SAMPLE_ANY, 6);
    const int file = memfd_create("period", 0);
    assert_int_equal(write(file, buffer, period), period);
    char *data =
        mmap(NULL, period * times, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(data != MAP_FAILED);
    for (size_t i = 0; i < times; i++)
        assert_true(mmap(data + i * period, period, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) !=
                    MAP_FAILED);
    oracle sum;
    oracle_init(&sum);
    oracle_add_repeated(&sum, buffer, period, WF_U8, times);
    const wf_superaccumulator total = cpu_total(data, period * times, WF_U8, 0);
    assert_total(&total, &sum);
    oracle_clear(&sum);
    munmap(data, period * times);
    close(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_TIER(every_short_length_at_every_alignment),
        ON_EVERY_TIER(every_kind_of_data_around_every_tile_edge),
        ON_EVERY_TIER(nothing_outside_the_buffer_is_read),
        ON_EVERY_TIER(the_largest_integers_never_wrap),
        ON_EVERY_TIER(any_number_of_threads_around_every_chunk_edge),
        ON_EVERY_TIER(sums_add_to_what_the_total_holds),
        cmocka_unit_test(an_unknown_tier_fails_and_leaves_the_total_alone),
        cmocka_unit_test(more_than_2_to_the_32_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
