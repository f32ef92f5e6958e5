/* What a watched build's instrumentation calls. The compiler is asked for ThreadSanitizer's calls
 * before each access and a coverage call in each basic block; these stand in for both runtimes, and
 * pass everything to the emulator. They are local symbols, so each file has its own. */
#ifndef WF_EMULATOR_DEVICE_HOOKS_H
#define WF_EMULATOR_DEVICE_HOOKS_H

#include "language.h"

/* In assembly, since before version 12 GCC would make this function call itself. */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        "__sanitizer_cov_trace_pc:\n"
#ifdef __x86_64__
        "jmp *wf_emu_tracer(%rip)\n"
#else
        "adrp x16, wf_emu_tracer\n"
        "ldr x16, [x16, :lo12:wf_emu_tracer]\n"
        "br x16\n"
#endif
        "wf_emu_trace_nothing: ret\n"
        ".data\n"
        ".balign 8\n"
        "wf_emu_tracer: .quad wf_emu_trace_nothing\n"
        ".popsection");
extern "C" __attribute__((visibility("hidden"))) void (*wf_emu_tracer)();

/* Tells the loader that reports may need this binary's lines. */
extern "C" {
__attribute__((weak, visibility("default"))) char wf_emu_is_watched = 1;
}

/* NULL until the first launch: a whole program's host code is instrumented too. */
static wf_emu_observer *wf_emu_watcher;

template <typename T> WF_EMU_UNWATCHED static void wf_emu_cover(wf_emu_span *span, T *variable) {
    uintptr_t start = uintptr_t(variable), end = uintptr_t(variable + 1);
    if (span->start == 0 || start < span->start) span->start = start;
    if (end > span->end) span->end = end;
}

WF_EMU_UNWATCHED static void wf_emu_start_watching(wf_emu_block *block, const char *shared,
                                                   size_t bytes) {
    wf_emu_watcher = block->services->observe;
    wf_emu_tracer = block->services->trace;
    block->watch = WF_EMU_WATCH;
    block->static_shared = {uintptr_t(shared), uintptr_t(shared) + bytes};
    block->built_ins = {0, 0};
    wf_emu_cover(&block->built_ins, &threadIdx);
    wf_emu_cover(&block->built_ins, &blockIdx);
    wf_emu_cover(&block->built_ins, &blockDim);
    wf_emu_cover(&block->built_ins, &gridDim);
    wf_emu_cover(&block->built_ins, &wf_emu_here);
}

#define WF_EMU_IN_HOOK WF_EMU_UNWATCHED static inline __attribute__((always_inline))

/* Inlined, so the return address is the hook's. */
WF_EMU_IN_HOOK void wf_emu_notice(const volatile void *address, size_t bytes, unsigned kind) {
    if (!wf_emu_watcher) return;
    const wf_emu_block *block =
        wf_emu_watcher(uintptr_t(address), bytes, kind, __builtin_return_address(0));
    if (block) wf_emu_resume(block);
}

template <typename T> WF_EMU_IN_HOOK T *wf_emu_atomic(T *address, unsigned kind = WF_EMU_WRITE) {
    wf_emu_notice(address, sizeof(T), kind | WF_EMU_ATOMIC);
    return address;
}

WF_EMU_IN_HOOK void *wf_emu_heap(void *address, size_t bytes, unsigned kind) {
    wf_emu_notice(address, bytes, kind);
    return address;
}

/* The hooks, as lists of one forwarding expression each. Every memory order becomes the strongest.
 */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): these are a declarator's parts */
#define WF_EMU_HOOK(Result, name, parameters, expression) \
    WF_EMU_UNWATCHED __attribute__((used)) static Result wf_emu_hook_##name parameters \
        __asm__("__tsan_" #name); \
    static Result wf_emu_hook_##name parameters { return expression; }

#define WF_EMU_ACCESS_HOOK(name, bytes, kind) \
    WF_EMU_HOOK(void, name##bytes, (void *at), wf_emu_notice(at, bytes, kind))

#define WF_EMU_ACCESS_HOOKS(bytes) \
    WF_EMU_ACCESS_HOOK(read, bytes, WF_EMU_READ) \
    WF_EMU_ACCESS_HOOK(write, bytes, WF_EMU_WRITE) \
    WF_EMU_ACCESS_HOOK(volatile_read, bytes, WF_EMU_READ | WF_EMU_VOLATILE) \
    WF_EMU_ACCESS_HOOK(volatile_write, bytes, WF_EMU_WRITE | WF_EMU_VOLATILE)

#define WF_EMU_UPDATE_HOOK(bits, T, name, builtin) \
    WF_EMU_HOOK(T, atomic##bits##_##name, (T *at, T value), \
                builtin(wf_emu_atomic(at), value, __ATOMIC_SEQ_CST))

#define WF_EMU_SWAP_HOOK(bits, T, strength) \
    WF_EMU_HOOK(bool, atomic##bits##_compare_exchange_##strength, (T *at, T *old, T value), \
                __atomic_compare_exchange_n(wf_emu_atomic(at), old, value, false, \
                                            __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))

#define WF_EMU_ATOMIC_HOOKS(bits, T) \
    WF_EMU_HOOK(T, atomic##bits##_load, (T *at), \
                __atomic_load_n(wf_emu_atomic(at, WF_EMU_READ), __ATOMIC_SEQ_CST)) \
    WF_EMU_HOOK(void, atomic##bits##_store, (T *at, T value), \
                __atomic_store_n(wf_emu_atomic(at), value, __ATOMIC_SEQ_CST)) \
    WF_EMU_UPDATE_HOOK(bits, T, exchange, __atomic_exchange_n) \
    WF_EMU_UPDATE_HOOK(bits, T, fetch_add, __atomic_fetch_add) \
    WF_EMU_UPDATE_HOOK(bits, T, fetch_sub, __atomic_fetch_sub) \
    WF_EMU_UPDATE_HOOK(bits, T, fetch_and, __atomic_fetch_and) \
    WF_EMU_UPDATE_HOOK(bits, T, fetch_or, __atomic_fetch_or) \
    WF_EMU_UPDATE_HOOK(bits, T, fetch_xor, __atomic_fetch_xor) \
    WF_EMU_UPDATE_HOOK(bits, T, fetch_nand, __atomic_fetch_nand) \
    WF_EMU_SWAP_HOOK(bits, T, strong) \
    WF_EMU_SWAP_HOOK(bits, T, weak)

WF_EMU_ACCESS_HOOKS(1)
WF_EMU_ACCESS_HOOKS(2)
WF_EMU_ACCESS_HOOKS(4)
WF_EMU_ACCESS_HOOKS(8)
WF_EMU_ACCESS_HOOKS(16)
WF_EMU_ATOMIC_HOOKS(8, uint8_t)
WF_EMU_ATOMIC_HOOKS(16, uint16_t)
WF_EMU_ATOMIC_HOOKS(32, uint32_t)
WF_EMU_ATOMIC_HOOKS(64, uint64_t)
WF_EMU_HOOK(void, read_range, (void *at, size_t bytes), wf_emu_notice(at, bytes, WF_EMU_READ))
WF_EMU_HOOK(void, write_range, (void *at, size_t bytes), wf_emu_notice(at, bytes, WF_EMU_WRITE))
WF_EMU_HOOK(void, vptr_update, (void *at), wf_emu_notice(at, sizeof at, WF_EMU_WRITE))
WF_EMU_HOOK(void, atomic_thread_fence, (), __atomic_thread_fence(__ATOMIC_SEQ_CST))
WF_EMU_HOOK(void, atomic_signal_fence, (),
            (wf_emu_notice(nullptr, 0, WF_EMU_FENCE), __atomic_thread_fence(__ATOMIC_SEQ_CST)))
WF_EMU_HOOK(void, init, (), void())

/* The linker sends the heap's functions through these, so that a kernel may use what it allocates. */
#ifdef WF_EMU_WATCH_HEAP
#define WF_EMU_WRAP(Result, name, parameters, expression) \
    extern "C" Result __real_##name parameters; \
    extern "C" WF_EMU_UNWATCHED __attribute__((visibility("hidden"))) \
    Result __wrap_##name parameters { return expression; }

#define WF_EMU_ALLOCATOR(name) \
    WF_EMU_WRAP(void *, name, (size_t bytes), wf_emu_heap(__real_##name(bytes), bytes, WF_EMU_ALLOCATE))
#define WF_EMU_RELEASER(name) \
    WF_EMU_WRAP(void, name, (void *at), __real_##name(wf_emu_heap(at, 0, WF_EMU_RELEASE)))
#define WF_EMU_SIZED_RELEASER(name) \
    WF_EMU_WRAP(void, name, (void *at, size_t bytes), \
                __real_##name(wf_emu_heap(at, 0, WF_EMU_RELEASE), bytes))

WF_EMU_ALLOCATOR(malloc) WF_EMU_ALLOCATOR(_Znwm) WF_EMU_ALLOCATOR(_Znam)
WF_EMU_RELEASER(free) WF_EMU_RELEASER(_ZdlPv) WF_EMU_RELEASER(_ZdaPv)
WF_EMU_SIZED_RELEASER(_ZdlPvm) WF_EMU_SIZED_RELEASER(_ZdaPvm)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
