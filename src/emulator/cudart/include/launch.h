/* What translate.c makes of kernels and launches. As with nvcc, a launch leaves its shape aside and
 * calls the kernel as a host function, which captures its parameters and starts the grid. */
#ifndef WF_EMULATOR_CUDART_INCLUDE_LAUNCH_H
#define WF_EMULATOR_CUDART_INCLUDE_LAUNCH_H

#include <exception>

#include "emulator/cudart/include/calls.h"
#include "emulator/device/entry.h"

/* Lives until its launch's statement ends. They nest, since an argument may launch too. */
struct wf_cuda_call {
    wf_cuda_launch launch = {};
    wf_cuda_kernel *kernel = nullptr; /* the one that has answered */
    bool only_asks = false;
    wf_cuda_call *outer;

    wf_cuda_call(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr)
        : outer(innermost()) {
        launch.grid = {grid.x, grid.y, grid.z};
        launch.block = {block.x, block.y, block.z};
        launch.shared_bytes = shared_bytes;
        launch.stream = stream;
        innermost() = this;
    }
    wf_cuda_call(const wf_cuda_call &) = delete;
    wf_cuda_call &operator=(const wf_cuda_call &) = delete;
    ~wf_cuda_call() {
        if (!kernel && !std::uncaught_exceptions()) wf_cuda_submit(nullptr, &launch);
        innermost() = outer;
    }

    static wf_cuda_call *&innermost() {
        static thread_local wf_cuda_call *call;
        return call;
    }

    static wf_cuda_call *unanswered() {
        wf_cuda_call *call = innermost();
        while (call && call->kernel) call = call->outer;
        return call;
    }
};

static constexpr unsigned wf_cuda_bound(unsigned threads = WF_EMU_MAX_THREADS,
                                        unsigned /* blocks */ = 0, unsigned /* cluster */ = 0) {
    return threads < WF_EMU_MAX_THREADS ? threads : unsigned(WF_EMU_MAX_THREADS);
}

/* A kernel's first act. False if it is to return at once. */
static inline bool wf_cuda_enter(wf_cuda_kernel *kernel) {
    wf_cuda_call *call = wf_cuda_call::unanswered();
    if (!call) wf_cuda_submit(kernel, nullptr);
    if (call && call->only_asks) call->kernel = kernel;
    return call && !call->only_asks;
}

/* A thread has its own copy of the parameters' bytes, and runs no constructor or destructor. */
template <typename Body> WF_EMU_UNWATCHED static void wf_cuda_run_thread(wf_emu_block *block) {
    alignas(Body) char copy[sizeof(Body)];
    __builtin_memcpy(copy, reinterpret_cast<wf_cuda_launch *>(block->arguments)->body, sizeof copy);
    wf_emu_resume(block);
    (*reinterpret_cast<Body *>(copy))();
}

template <typename Body> static void wf_cuda_run(wf_cuda_kernel &kernel, const Body &body) {
    wf_cuda_call *call = wf_cuda_call::unanswered();
    wf_cuda_launch &launch = call->launch;
    call->kernel = &kernel;
    launch.body = &body;
    launch.begin_block = wf_emu_begin_block;
    launch.run_thread = wf_cuda_run_thread<Body>;
    launch.locals = wf_emu_shared_start;
    launch.local_bytes = wf_emu_static_shared();
    wf_cuda_submit(&kernel, &launch);
    wf_emu_here = &wf_emu_no_block;
}

/* Asks a kernel for its record. It answers before it reads any parameter, so none is passed. */
template <typename Function> static wf_cuda_kernel *wf_cuda_identify(Function *function) {
    wf_cuda_call call(1, 1);
    call.only_asks = true;
    void (*plain)() = nullptr;
    __asm__("" : "=r"(plain) : "0"(function)); /* hides the mismatch from the optimiser */
    if (plain) plain();
    return call.kernel;
}

#endif
