/* What a barrier costs each thread on the emulator. A launch is one block, so it uses one core. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "emulator/emu.h"

extern const wf_image wf_image_bench_barriers;

enum { RUNS = 41, ARRIVALS_PER_RUN = 1 << 19, MOST_THREADS = 1024 };

static const wf_driver *driver;

static void require(cu_result error) {
    if (error == CU_OK) return;
    fprintf(stderr, "bench_emu: the emulator gave error %d\n", error);
    exit(1);
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double time_launch(cu_function *kernel, cu_pointer buffer, unsigned threads) {
    unsigned rounds = ARRIVALS_PER_RUN / 2 / threads, results[MOST_THREADS];
    require(driver->fill(buffer, 0, sizeof results, NULL));
    double start = nanoseconds();
    require(driver->launch(kernel, 1, 1, 1, threads, 1, 1, 0, NULL, (void *[]){&buffer, &rounds},
                           NULL));
    require(driver->stream_synchronize(NULL));
    double elapsed = nanoseconds() - start;
    require(driver->copy_from(results, buffer, sizeof results, NULL));
    for (unsigned i = 0; i < threads; i++) {
        if (results[i] == (i + rounds) % threads + rounds) continue;
        fprintf(stderr, "bench_emu: thread %u of %u has the wrong value\n", i, threads);
        exit(1);
    }
    return elapsed / ARRIVALS_PER_RUN;
}

int main(void) {
    cu_context *context;
    cu_module *module;
    cu_function *kernel;
    cu_pointer buffer;
    driver = wf_emu_driver();
    require(driver->init(0));
    require(driver->context_retain(&context, WF_EMU_SMALL));
    require(driver->context_push(context));
    require(driver->module_load(&module, wf_image_bench_barriers.emulator));
    require(driver->module_function(&kernel, module, "pass_along"));
    require(driver->alloc(&buffer, MOST_THREADS * sizeof(unsigned)));
    wf_device_info cpu = {.size = sizeof cpu};
    wf_device_describe(0, &cpu);
    printf("%s, one core; medians of %d.\n\n| Threads | ns a thread a barrier |\n|---|---|\n",
           cpu.name, RUNS);
    for (unsigned threads = 32; threads <= MOST_THREADS; threads *= 2) {
        double times[RUNS];
        for (int run = 0; run < RUNS; run++) times[run] = time_launch(kernel, buffer, threads);
        qsort(times, RUNS, sizeof *times, ascending);
        printf("| %u | %.1f |\n", threads, times[RUNS / 2]);
    }
    return 0;
}
