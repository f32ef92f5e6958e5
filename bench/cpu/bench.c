/* wf_sum on the CPU beside an ordinary vector sum, as Markdown tables.
 *
 *     bench_cpu [MIB [THREADS]]        WARPFOLD_CPU caps the instruction set of both
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/types.h"
#include "cpu/chunks.h"
#include "os/machine.h"
#include "os/memory.h"
#include "os/pool.h"
#include "os/threads.h"
#include "peer.h"
#include "reference.h"
#include "runtime/runtime.h"
#include "samples/random.h"
#include "samples/samples.h"

enum {
    /* Random data repeats at this distance, far beyond what a branch predictor can learn. */
    PERIOD_BYTES = 4 << 20,
    ROUNDS = 7,
    /* One more kind of data: normal, with one element in a hundred a NaN. */
    WITH_NANS = WF_SAMPLE_KINDS
};

typedef struct trial {
    wf_chunks chunks;
    char *data;
    size_t bytes;
    peer_sum *peer;
    wf_options options;
    wf_type type;
    bool peer_prefetches;
} trial;

typedef struct timing {
    double ours, peers; /* seconds a call */
} timing;

static _Thread_local volatile double sink;

static _Noreturn void stop(const char *what, const char *why) {
    fprintf(stderr, "bench_cpu: %s: %s\n", what, why);
    exit(1);
}

static void run_ours(trial *run) {
    double result;
    if (wf_sum(run->data, run->bytes / wf_type_size(run->type), run->type, &result, WF_F64,
               &run->options) != WF_OK)
        stop("wf_sum", wf_last_error());
}

static void peer_work(void *context, uint32_t worker) {
    trial *run = context;
    for (wf_chunk chunk = {.worker = worker}; wf_chunks_claim(&run->chunks, &chunk);)
        sink = run->peer(run->data + chunk.first, chunk.count, run->type, run->peer_prefetches);
}

/* The peer borrows the library's threads and their sharing of the work, so only kernels differ. */
static void run_peer(trial *run) {
    wf_chunks_plan(&run->chunks, run->bytes, 1, 1, run->options.threads);
    if (run->chunks.threads == 1)
        sink = run->peer(run->data, run->bytes, run->type, run->peer_prefetches);
    else
        wf_pool_run(run->chunks.threads, peer_work, run);
}

static double seconds_a_call(void (*call)(trial *), trial *run) {
    const size_t calls = (32 << 20) / (run->bytes + 4096) + 1;
    const double start = wf_clock_seconds();
    for (size_t i = 0; i < calls; i++) call(run);
    return (wf_clock_seconds() - start) / (double)calls;
}

static int compare(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *seconds) {
    qsort(seconds, ROUNDS, sizeof *seconds, compare);
    return seconds[ROUNDS / 2];
}

static void fill_and_check(trial *run, int kind) {
    const size_t period = run->bytes < PERIOD_BYTES ? run->bytes : PERIOD_BYTES;
    const uint64_t count = period / wf_type_size(run->type);
    wf_sample_fill(run->data, count, run->type,
                   kind == WITH_NANS ? WF_SAMPLE_NORMAL : (wf_sample_kind)kind, 1);
    wf_random random = {2};
    for (uint64_t i = 0; kind == WITH_NANS && i < count / 100; i++)
        wf_sample_store(run->data, wf_random_below(&random, count), run->type, NAN);
    for (size_t at = period; at < run->bytes; at += period)
        memcpy(run->data + at, run->data, period);
    if (!sum_is_exact(run->data, count, run->bytes / period, run->type, &run->options))
        stop(wf_type_name(run->type), "the sum is wrong");
}

/* Prefetching helps the peer on some processors and hurts it on others, so it gets the better. */
static timing measure(trial *run, int kind) {
    fill_and_check(run, kind);
    double ours[ROUNDS], peers[2][ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        for (int prefetches = 0; prefetches < 2; prefetches++) {
            run->peer_prefetches = prefetches;
            peers[prefetches][i] = seconds_a_call(run_peer, run);
        }
        ours[i] = seconds_a_call(run_ours, run);
    }
    return (timing){median(ours), fmin(median(peers[0]), median(peers[1]))};
}

static void print_throughput(trial run) {
    printf("GB/s on %zu MiB, and in brackets the ratio to the ordinary sum:\n\n| Type |",
           run.bytes >> 20);
    for (int kind = 0; kind < WF_SAMPLE_KINDS; kind++)
        printf(" %s |", wf_sample_kind_name((wf_sample_kind)kind));
    printf(" 1%% NaN |\n|---|---|---|---|---|---|---|\n");
    for (run.type = WF_TYPE_END - 1; run.type; run.type--) {
        if (!wf_type_is_element(run.type)) continue;
        printf("| %s |", wf_type_name(run.type));
        for (int kind = 0; kind <= WITH_NANS; kind++) {
            /* The integer kernels run the same instructions whatever the data. */
            if (wf_type_is_floating(run.type) || kind == WF_SAMPLE_NORMAL) {
                const timing time = measure(&run, kind);
                printf(" %.1f (%.2f)", 1e-9 * (double)run.bytes / time.ours,
                       time.peers / time.ours);
            }
            printf(" |");
            fflush(stdout);
        }
        printf("\n");
    }
}

static void print_latency(trial run) {
    static const size_t counts[] = {128, 1024, 10240, 102400};
    printf("\nNanoseconds a call on normal data in the cache, and in brackets the ordinary "
           "sum's:\n\n| Elements |");
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) printf(" %zu |", counts[i]);
    printf("\n|---|---|---|---|---|\n");
    for (int is_double = 1; is_double >= 0; is_double--) {
        run.type = is_double ? WF_F64 : WF_F32;
        printf("| %s |", wf_type_name(run.type));
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            run.bytes = counts[i] * wf_type_size(run.type);
            const timing time = measure(&run, WF_SAMPLE_NORMAL);
            printf(" %.0f (%.0f) |", 1e9 * time.ours, 1e9 * time.peers);
        }
        printf("\n");
    }
}

static peer_sum *peer_for(wf_tier tier) {
#ifdef __x86_64__
    return tier == WF_TIER_AVX512 ? peer_avx512 : tier == WF_TIER_AVX2 ? peer_avx2 : peer_portable;
#else
    return tier == WF_TIER_NEON ? peer_neon : peer_portable;
#endif
}

static uint32_t read_count(const char *text) {
    char *end;
    const long long value = strtoll(text, &end, 10);
    if (*end || value < 1 || value > UINT32_MAX) stop(text, "usage: bench_cpu [MIB [THREADS]]");
    return (uint32_t)value;
}

int main(int argc, char **argv) {
    trial run = {.bytes = (size_t)(argc > 1 ? read_count(argv[1]) : 1024) << 20,
                 .options = {.size = sizeof run.options,
                             .threads = argc > 2 ? read_count(argv[2]) : wf_default_threads()}};
    if (run.bytes > PERIOD_BYTES) run.bytes -= run.bytes % PERIOD_BYTES;
    wf_tier tier;
    wf_device_info cpu = {.size = sizeof cpu};
    if (wf_tier_current(&tier) != WF_OK || wf_device_describe(0, &cpu) != WF_OK)
        stop("the CPU", wf_last_error());
    run.peer = peer_for(tier);
    run.data = wf_pages_allocate(run.bytes);
    if (!run.data) stop("the data", "out of memory");
    wf_pages_prefer_huge(run.data, run.bytes); /* as NumPy does */

    printf("%s, %s, %u thread(s); medians of %d.\n\n", cpu.name, wf_tier_name(tier),
           run.options.threads, ROUNDS);
    print_throughput(run);
    print_latency(run);
    return 0;
}
