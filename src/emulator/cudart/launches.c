/* The CUDA runtime's launches, their faults, and kernels' attributes. Each kernel is a module of
 * its own, loaded when it is first used. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/checker/checker.h"
#include "emulator/cudart/cudart.h"
#include "os/application.h"
#include "os/threads.h"

typedef struct wf_cuda_loaded {
    wf_emu_kernel kernel;
    wf_emu_module image;
    cu_function *function;
} wf_cuda_loaded;

/* The block that this CPU thread is in, if any. */
static _Thread_local wf_emu_block *running;

static void begin_block(wf_emu_block *block) {
    running = block;
    ((const wf_cuda_launch *)block->arguments)->begin_block(block);
}

static void run_thread(wf_emu_block *block) {
    ((const wf_cuda_launch *)block->arguments)->run_thread(block);
}

/* Only the sum over all of a program's kernels is known, which is no one kernel's to bear. */
static size_t no_static_shared(void) {
    return 0;
}

static cu_result load(wf_cuda_kernel *kernel) {
    wf_cuda_loaded *loaded = malloc(sizeof *loaded);
    if (!loaded) return CU_OUT_OF_MEMORY;
    loaded->kernel = (wf_emu_kernel){
        .name = kernel->name, .run_thread = run_thread, .max_threads = kernel->max_threads};
    loaded->image = (wf_emu_module){.magic = WF_EMU_MODULE_MAGIC,
                                    .kernel_count = 1,
                                    .kernels = &loaded->kernel,
                                    .begin_block = begin_block,
                                    .static_shared = no_static_shared};
    cu_module *module;
    cu_result error = wf_cudart_driver()->module_load(&module, &loaded->image);
    if (!error)
        error = wf_cudart_driver()->module_function(&loaded->function, module, kernel->name);
    if (error)
        free(loaded);
    else
        kernel->loaded = loaded;
    return error;
}

static cudaError_t function_of(wf_cuda_kernel *kernel, cu_function **function) {
    static wf_mutex mutex = WF_MUTEX_INIT;
    *function = NULL;
    if (!kernel) return wf_cuda_record(cudaErrorInvalidDeviceFunction);
    wf_mutex_lock(&mutex);
    const cu_result error = kernel->loaded ? CU_OK : load(kernel);
    if (kernel->loaded) *function = kernel->loaded->function;
    wf_mutex_unlock(&mutex);
    return wf_cuda_record(error);
}

/* ---- Faults ---- */

bool wf_cudart_checking;

/* A kernel's fault leaves its fiber for good, and this handler with it. The host's own returns. */
static void on_fault(wf_fault fault) {
    wf_emu_worker *worker = (wf_emu_worker *)running;
    if (!worker) return;
    switch (fault) {
    case WF_FAULT_DIVISION: wf_emu_fail(worker, CU_LAUNCH_FAILED, "divided an integer by zero");
    case WF_FAULT_INVALID_ADDRESS:
        wf_emu_fail(worker, CU_ILLEGAL_ADDRESS, "used a misaligned or invalid address");
    case WF_FAULT_UNMAPPED:
        wf_emu_fail(worker, CU_ILLEGAL_ADDRESS, "accessed memory outside any allocation");
    }
}

void wf_cudart_catch_signals(void) {
    wf_catch_faults(on_fault);
}

/* A program that checks no status would otherwise go on to print wrong numbers unwarned. */
static void print_any_fault(void) {
    const char *text;
    const cu_result fault = wf_cudart_driver()->stream_synchronize(NULL);
    if (!fault || wf_cudart_driver()->error_text(fault, &text)) return;
    fflush(stdout);
    fprintf(stderr, "warpfold: %s: %s\n", cudaGetErrorName((cudaError_t)fault), text);
    /* A GPU would have given the program no error for these, so it can't be expected to look. */
    if (wf_cudart_checking || strstr(text, WF_EMU_LOCKSTEP_ADVICE)) {
        fflush(NULL);
        _Exit(1);
    }
    if (fault == CU_ILLEGAL_ADDRESS)
        fputs("warpfold: to find the line, run it again with --check\n", stderr);
}

/* ---- Launches ---- */

static bool is_valid_shape(wf_emu_xyz grid, wf_emu_xyz block) {
    return wf_emu_volume(grid) > 0 && grid.x <= INT_MAX && grid.y <= WF_EMU_MAX_GRID_YZ &&
           grid.z <= WF_EMU_MAX_GRID_YZ && wf_emu_volume(block) > 0 &&
           wf_emu_volume(block) <= WF_EMU_MAX_THREADS && block.z <= WF_EMU_MAX_BLOCK_Z;
}

static cu_result run_grid(cu_function *function, const wf_cuda_launch *launch) {
    const wf_emu_xyz grid = launch->grid, block = launch->block;
    if (!is_valid_shape(grid, block)) return cudaErrorInvalidConfiguration;
    if (launch->shared_bytes > UINT_MAX) return CU_INVALID_VALUE;
    /* Blocks that run on this CPU thread overwrite its thread_local variables with poison. */
    char *saved = malloc(launch->local_bytes + 1);
    if (!saved) return CU_OUT_OF_MEMORY;
    memcpy(saved, launch->locals, launch->local_bytes);
    const cu_result error = wf_cudart_driver()->launch(
        function, grid.x, grid.y, grid.z, block.x, block.y, block.z, (unsigned)launch->shared_bytes,
        launch->stream, (void **)launch, NULL);
    running = NULL;
    memcpy(launch->locals, saved, launch->local_bytes);
    free(saved);
    if (!error) print_any_fault();
    return error;
}

void wf_cuda_submit(wf_cuda_kernel *kernel, const wf_cuda_launch *launch) {
    /* nvcc refuses to compile these two. */
    if (!launch) {
        fprintf(stderr, "warpfold: the kernel %s was called without <<<grid, block>>>\n",
                kernel->name);
        wf_cuda_record(cudaErrorMissingConfiguration);
        return;
    }
    if (!kernel)
        fputs("warpfold: a function that is not __global__ was used as a kernel\n", stderr);
    cu_function *function;
    if (!function_of(kernel, &function)) wf_cuda_record(run_grid(function, launch));
}

/* ---- Attributes and occupancy ---- */

cudaError_t wf_cuda_get_attributes(struct cudaFuncAttributes *attributes, wf_cuda_kernel *kernel) {
    cu_function *function;
    const cudaError_t error = function_of(kernel, &function);
    if (error || !kernel) return error;
    if (!attributes) return wf_cuda_record(cudaErrorInvalidValue);
    const wf_emu_model *model = &wf_emu_models[wf_cudart_device];
    const int version = 10 * model->major + model->minor;
    *attributes = (struct cudaFuncAttributes){.maxThreadsPerBlock = (int)kernel->max_threads,
                                              .ptxVersion = version,
                                              .binaryVersion = version};
    return wf_cuda_record(wf_cudart_driver()->function_attribute(
        &attributes->maxDynamicSharedSizeBytes, CU_FUNCTION_MAX_DYNAMIC_SHARED, function));
}

cudaError_t wf_cuda_set_attribute(wf_cuda_kernel *kernel, enum cudaFuncAttribute attribute,
                                  int value) {
    cu_function *function;
    const cudaError_t error = function_of(kernel, &function);
    if (error || attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return error;
    return wf_cuda_record(wf_cudart_driver()->function_set_attribute(function, attribute, value));
}

cudaError_t wf_cuda_occupancy(int *blocks, wf_cuda_kernel *kernel, int threads,
                              size_t shared_bytes) {
    cu_function *function;
    const cudaError_t error = function_of(kernel, &function);
    if (error) return error;
    return wf_cuda_record(wf_cudart_driver()->occupancy(blocks, function, threads, shared_bytes));
}

/* The largest block that keeps the most threads resident. */
cudaError_t wf_cuda_best_block(int *blocks, int *threads, wf_cuda_kernel *kernel,
                               size_t shared_bytes, int most_threads) {
    if (!kernel) return wf_cuda_record(cudaErrorInvalidDeviceFunction);
    if (!blocks || !threads || most_threads < 0) return wf_cuda_record(cudaErrorInvalidValue);
    if (most_threads == 0 || most_threads > (int)kernel->max_threads)
        most_threads = (int)kernel->max_threads;
    int best = 0;
    *blocks = *threads = 0;
    for (int size = most_threads; size > 0; size = (size - 1) & -WF_EMU_WARP_SIZE) {
        int resident = 0;
        const cudaError_t error = wf_cuda_occupancy(&resident, kernel, size, shared_bytes);
        if (error) return error;
        if (resident * size <= best) continue;
        best = resident * size;
        *threads = size;
        *blocks = resident * wf_emu_models[wf_cudart_device].multiprocessors;
    }
    return cudaSuccess;
}
