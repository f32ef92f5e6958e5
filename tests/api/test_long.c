/* Arrays that are longer than a chunk of a copy, and longer than 32 bits can count. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/ways.h"
#include "emulator/emu.h"

/* Of no power-of-two size, so that an index cut to 32 bits finds other values. */
enum { PERIOD = 3 << 20, REPEATS = 1366 };
static const uint64_t long_bytes = (uint64_t)PERIOD * REPEATS; /* 2^32 + 2^21 */

/* One period of random bytes, mapped many times over, so that it needs little memory. */
static uint8_t *repeated;
static int period_file;

static void map_periods(uint8_t *start) {
    for (uint64_t at = 0; at < long_bytes; at += PERIOD)
        assert_true(mmap(start + at, PERIOD, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                         period_file, 0) != MAP_FAILED);
}

static int map_repeated(void **state) {
    (void)state;
    period_file = memfd_create("period", MFD_CLOEXEC);
    assert_true(period_file >= 0);
    assert_int_equal(ftruncate(period_file, PERIOD), 0);
    repeated = mmap(NULL, long_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(repeated != MAP_FAILED);
    map_periods(repeated);
    wf_sample_fill(repeated, PERIOD, WF_U8, WF_SAMPLE_ANY, 1);
    return 0;
}

static int unmap_repeated(void **state) {
    (void)state;
    close(period_file);
    return munmap(repeated, long_bytes);
}

static uint64_t sum_of_first(uint64_t count) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < PERIOD; i++)
        sum += repeated[i] * (count / PERIOD + (i < count % PERIOD));
    return sum;
}

static void assert_sum_of_first(wf_device *device, const void *data, uint64_t count) {
    oracle_result result = {0};
    assert_ok(sum_by(BLOCKING, device, data, count, WF_U8, &result, WF_U64));
    assert_int_equal(result.word[0], sum_of_first(count));
}

static void more_than_2_to_the_32_host_elements(void **state) {
    assert_sum_of_first(device_under_test(state), repeated, long_bytes - 5);
}

static void more_than_2_to_the_32_device_elements(void **state) {
    wf_device *device = device_under_test(state);
    void *data = NULL;
    if (wf_alloc(device, long_bytes, &data) == WF_ERROR_MEMORY)
        skip_because("the GPU lacks 4 GiB of free memory");
    assert_ok(wf_copy(device, WF_TO_DEVICE, data, repeated, long_bytes, NULL));
    assert_sum_of_first(device, data, long_bytes - 5);
    assert_sum_of_first(open_or_skip("cpu"), data, long_bytes - 5);
    assert_ok(wf_free(device, data));
}

/* The emulator's memory is the process's, so the period can be mapped over an allocation. */
static void sum_emulated_periods(wf_device *home, wf_device *worker) {
    void *data = NULL;
    assert_ok(wf_alloc(home, long_bytes, &data));
    map_periods(data);
    assert_sum_of_first(worker, data, long_bytes - 5);
    assert_ok(wf_free(home, data));
}

/* Uploads are cut up by the same code, but the emulator is slower to sum the chunks. */
static void more_than_2_to_the_32_elements_are_copied_in_chunks(void **state) {
    sum_emulated_periods(device_under_test(state), open_or_skip("cpu"));
}

static void uploaded_rows_lie_more_than_2_to_the_32_bytes_apart(void **state) {
    enum { LENGTH = 1001 };
    const int64_t far = (int64_t)long_bytes - LENGTH;
    const wf_array rows = {repeated, WF_U8, 2, {2, LENGTH}, {far, 1}};
    const wf_options options = {.size = sizeof options, .device = device_under_test(state)};
    uint64_t sum = 0;
    assert_ok(wf_reduce(WF_SUM, &rows, NULL, &sum, WF_U64, &options));
    assert_int_equal(sum, sum_of_first(LENGTH) + sum_of_first(long_bytes) - sum_of_first(far));
}

/* A count that is cut to 32 bits shows as a wrong answer, which needs no sanitizer to see. */
static wf_device *device_for_a_long_launch(void **state) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    if (strncmp(*state, "emu", 3) == 0)
        skip_because("launches of 2^32 elements are emulated only in builds without sanitizers");
#endif
    return device_under_test(state);
}

static void more_than_2_to_the_32_elements_in_one_launch(void **state) {
    wf_device *device = device_for_a_long_launch(state);
    sum_emulated_periods(device, device);
}

/* Zeros that were never written need no memory, on the host or the emulator. */
static void an_argmax_lies_beyond_2_to_the_32(void **state) {
    wf_device *device = device_for_a_long_launch(state);
    const bool on_host = count_ways(device) < WAYS;
    const uint64_t place = (UINT64_C(1) << 32) + 12345;
    uint8_t *data = NULL;
    if (on_host) {
        data = mmap(NULL, long_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        assert_true(data != MAP_FAILED);
        madvise(data, long_bytes, MADV_HUGEPAGE); /* for fewer page faults, if it is granted */
        memset(data + place, 7, 2);
    } else {
        if (wf_alloc(device, long_bytes, (void **)&data) == WF_ERROR_MEMORY)
            skip_because("the GPU lacks 4 GiB of free memory");
        const bool is_emulated = strncmp(*state, "emu", 3) == 0;
        if (is_emulated) madvise(data, long_bytes, MADV_HUGEPAGE);
        assert_ok(
            wf_fill_async(device, data, 0, is_emulated ? WF_EMU_POISONED_BYTES : long_bytes, NULL));
        assert_ok(wf_fill_async(device, data + place, 7, 2, NULL));
    }
    const wf_array x = wf_vector(data, long_bytes, WF_U8);
    uint64_t index = 0;
    assert_ok(wf_reduce(WF_ARGMAX, &x, NULL, &index, WF_U64, NULL));
    assert_int_equal(index, place);
    assert_true(on_host ? munmap(data, long_bytes) == 0 : wf_free(device, data) == WF_OK);
}

/* The chunks' size is a power of two, and these lengths reach several times it. */
static void copies_in_chunks_end_anywhere(void **state) {
    wf_device *gpu = device_under_test(state);
    enum { LONGEST = 1 << 26 };
    void *data = upload(gpu, repeated, LONGEST + 1);
    for (uint64_t power = 1 << 20; power <= LONGEST; power *= 2)
        for (uint64_t count = power - 1; count <= power + 1; count++) {
            assert_sum_of_first(gpu, repeated, count);
            assert_sum_of_first(open_or_skip("cpu"), data, count);
        }
    free_upload(gpu, data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(more_than_2_to_the_32_host_elements, "cpu"),
        ON_DEVICE(more_than_2_to_the_32_elements_are_copied_in_chunks, "emu"),
        ON_DEVICE(uploaded_rows_lie_more_than_2_to_the_32_bytes_apart, "emu"),
        ON_DEVICE(more_than_2_to_the_32_host_elements, "cuda"),
        ON_DEVICE(more_than_2_to_the_32_device_elements, "cuda"),
        ON_DEVICE(more_than_2_to_the_32_elements_in_one_launch, "emu:t4"),
        ON_DEVICE(an_argmax_lies_beyond_2_to_the_32, "cpu"),
        ON_DEVICE(an_argmax_lies_beyond_2_to_the_32, "emu:t4"),
        ON_DEVICE(an_argmax_lies_beyond_2_to_the_32, "cuda"),
        ON_DEVICE(copies_in_chunks_end_anywhere, "emu"),
        ON_DEVICE(copies_in_chunks_end_anywhere, "cuda"),
    };
    return cmocka_run_group_tests(tests, map_repeated, unmap_repeated);
}
