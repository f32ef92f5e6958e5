/* CUDA's device language, for a C++17 compiler: what every emulated source starts with. This file
 * has the functions that touch memory or other threads. Everything has internal linkage, and none
 * of it needs the C++ runtime. */
#ifndef WF_EMULATOR_DEVICE_PRELUDE_H
#define WF_EMULATOR_DEVICE_PRELUDE_H

#define WF_EMULATED 1

/* Kernels are included inside a namespace, where these can't be read for the first time. */
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>

#include "intrinsics.h"
#include "language.h"

/* ---- What a kernel has of the C library. printf and malloc are the host's own. ---- */

/* A cycle is a nanosecond. A __host__ __device__ function may call this outside any kernel. */
static inline long long clock64() {
    if (wf_emu_here != &wf_emu_no_block) return wf_emu_here->services->nanoseconds();
    timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* assert.h may be read again at any time, so it is the function behind the macro that changes. */
extern "C" {
__attribute__((noreturn)) static inline void wf_emu_assert_fail(const char *condition,
                                                                const char *file, unsigned line,
                                                                const char *function) noexcept {
    if (wf_emu_here == &wf_emu_no_block) {
        fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, condition);
        abort();
    }
    fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
            file, line, function, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y,
            threadIdx.z, condition);
    wf_emu_raise(WF_EMU_ASSERT);
}
}
#define __assert_fail wf_emu_assert_fail

/* ---- Loads and stores with cache hints, which here only check their alignment ---- */

template <typename T> WF_EMU_INLINE T *wf_emu_aligned(T *address) {
    /* The compiler may otherwise assume that a pointer is aligned for its type. */
    uintptr_t bits = reinterpret_cast<uintptr_t>(address);
    __asm__("" : "+r"(bits));
    if (bits % alignof(T) != 0) wf_emu_raise(WF_EMU_MISALIGNED);
    return address;
}

template <typename T> WF_EMU_INLINE T __ldg(const T *address) {
    return *wf_emu_aligned(address);
}

template <typename T> WF_EMU_INLINE T __ldca(const T *address) {
    return __ldg(address);
}

template <typename T> WF_EMU_INLINE T __ldcs(const T *address) {
    return __ldg(address);
}

template <typename T> WF_EMU_INLINE T __ldlu(const T *address) {
    return __ldg(address);
}

/* This and the next are how a block reads what another has written, so they load every time. */
template <typename T> WF_EMU_INLINE T __ldcg(const T *address) {
    __asm__ volatile("" ::: "memory");
    return __ldg(address);
}

template <typename T> WF_EMU_INLINE T __ldcv(const T *address) {
    return __ldcg(address);
}

template <typename T> WF_EMU_INLINE void __stwb(T *address, wf_emu_as<T> value) {
    *wf_emu_aligned(address) = value;
}

template <typename T> WF_EMU_INLINE void __stcg(T *address, wf_emu_as<T> value) {
    __stwb(address, value);
}

template <typename T> WF_EMU_INLINE void __stcs(T *address, wf_emu_as<T> value) {
    __stwb(address, value);
}

template <typename T> WF_EMU_INLINE void __stwt(T *address, wf_emu_as<T> value) {
    __stwb(address, value);
}

/* ---- Atomics and fences ----
 *
 * Each returns the old value, and takes only the types that CUDA's does. They order memory more
 * strongly than a GPU's, which don't order it at all. */

template <typename T, typename... Allowed>
using wf_emu_one_of = std::enable_if_t<(std::is_same_v<T, Allowed> || ...), T>;

/* int, unsigned, unsigned long long, and any others listed. */
template <typename T, typename... Others>
using wf_emu_word = wf_emu_one_of<T, int, unsigned, unsigned long long, Others...>;

template <typename T, typename Function> WF_EMU_INLINE T wf_emu_update(T *address, Function next) {
    T old, wanted;
    __atomic_load(wf_emu_aligned(address), &old, __ATOMIC_RELAXED);
    do {
        wanted = next(old);
    } while (!__atomic_compare_exchange(address, &old, &wanted, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED));
    return old;
}

template <typename T> WF_EMU_INLINE T atomicAdd(T *address, wf_emu_word<T, float, double> value) {
    if constexpr (std::is_integral_v<T>)
        return __atomic_fetch_add(wf_emu_aligned(address), value, __ATOMIC_SEQ_CST);
    else
        return wf_emu_update(address, [=](T old) { return old + value; });
}

template <typename T> WF_EMU_INLINE T atomicSub(T *address, wf_emu_one_of<T, int, unsigned> value) {
    return __atomic_fetch_sub(wf_emu_aligned(address), value, __ATOMIC_SEQ_CST);
}

template <typename T> WF_EMU_INLINE T atomicExch(T *address, wf_emu_word<T, float> value) {
    return wf_emu_update(address, [=](T) { return value; });
}

template <typename T>
WF_EMU_INLINE T atomicCAS(T *address, wf_emu_word<T, unsigned short> expected, wf_emu_as<T> value) {
    __atomic_compare_exchange_n(wf_emu_aligned(address), &expected, value, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return expected;
}

template <typename T> WF_EMU_INLINE T atomicMin(T *address, wf_emu_word<T, long long> value) {
    return wf_emu_update(address, [=](T old) { return value < old ? value : old; });
}

template <typename T> WF_EMU_INLINE T atomicMax(T *address, wf_emu_word<T, long long> value) {
    return wf_emu_update(address, [=](T old) { return value > old ? value : old; });
}

template <typename T> WF_EMU_INLINE T atomicAnd(T *address, wf_emu_word<T, long long> value) {
    return __atomic_fetch_and(wf_emu_aligned(address), value, __ATOMIC_SEQ_CST);
}

template <typename T> WF_EMU_INLINE T atomicOr(T *address, wf_emu_word<T, long long> value) {
    return __atomic_fetch_or(wf_emu_aligned(address), value, __ATOMIC_SEQ_CST);
}

template <typename T> WF_EMU_INLINE T atomicXor(T *address, wf_emu_word<T, long long> value) {
    return __atomic_fetch_xor(wf_emu_aligned(address), value, __ATOMIC_SEQ_CST);
}

WF_EMU_INLINE unsigned atomicInc(unsigned *address, unsigned limit) {
    return wf_emu_update(address, [=](unsigned old) { return old >= limit ? 0 : old + 1; });
}

WF_EMU_INLINE unsigned atomicDec(unsigned *address, unsigned limit) {
    return wf_emu_update(address,
                         [=](unsigned old) { return old == 0 || old > limit ? limit : old - 1; });
}

/* A block's threads share one CPU thread, so only the compiler can reorder them. */
WF_EMU_INLINE void __threadfence_block() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

WF_EMU_INLINE void __threadfence() {
#ifdef __SANITIZE_THREAD__ /* which has no fences of its own; entry.h makes this a full one */
    __threadfence_block();
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

WF_EMU_INLINE void __threadfence_system() {
    __threadfence();
}

/* ---- Barriers and warp operations: where one thread gives way to another ---- */

/* A switch is a jump, which leaves the CPU's stack of return addresses wrong; inlining these
 * spares a mispredicted return. */
#define WF_EMU_SWITCHES static inline __attribute__((always_inline))

/* Tells barriers apart by their source line, since the compiler may copy or merge their code. */
WF_EMU_SWITCHES uint64_t wf_emu_site(const char *file = __builtin_FILE(),
                                     unsigned line = __builtin_LINE()) {
    return uint64_t(uintptr_t(file)) << 24 ^ line;
}

WF_EMU_SWITCHES const wf_emu_block *wf_emu_barrier(bool vote, [[maybe_unused]] uint64_t site) {
    wf_emu_block *block = wf_emu_here;
#ifdef WF_EMU_WATCH
    block->thread->value = site;
#endif
    block->services->barrier(block, vote);
    wf_emu_resume(block);
    return block;
}

WF_EMU_SWITCHES void __syncthreads(uint64_t site = wf_emu_site()) {
    wf_emu_barrier(false, site);
}

WF_EMU_SWITCHES int __syncthreads_count(int predicate, uint64_t site = wf_emu_site()) {
    return int(wf_emu_barrier(predicate != 0, site)->votes);
}

WF_EMU_SWITCHES int __syncthreads_or(int predicate, uint64_t site = wf_emu_site()) {
    return __syncthreads_count(predicate, site) != 0;
}

WF_EMU_SWITCHES int __syncthreads_and(int predicate, uint64_t site = wf_emu_site()) {
    return __syncthreads_count(predicate == 0, site) == 0;
}

WF_EMU_SWITCHES void __nanosleep(unsigned /* nanoseconds */) {
    wf_emu_block *block = wf_emu_here;
    block->services->yield(block);
    wf_emu_resume(block);
}

WF_EMU_SWITCHES unsigned __activemask(unsigned line = __builtin_LINE()) {
    wf_emu_block *block = wf_emu_here;
    block->services->converge(block, line);
    wf_emu_resume(block);
    return unsigned(block->thread->value);
}

WF_EMU_SWITCHES uint64_t wf_emu_warp(wf_emu_warp_operation operation, unsigned mask,
                                     uint64_t value) {
    wf_emu_block *block = wf_emu_here;
    block->thread->value = value;
    block->services->warp(block, operation, mask);
    wf_emu_resume(block);
    return block->thread->value;
}

WF_EMU_SWITCHES void __syncwarp(unsigned mask = ~0U) {
    wf_emu_warp(WF_EMU_SYNC, mask, 0);
}

static inline unsigned wf_emu_lane() {
    return wf_emu_here->thread->lane;
}

/* ---- Votes ---- */

WF_EMU_SWITCHES unsigned __ballot_sync(unsigned mask, int predicate) {
    return unsigned(wf_emu_warp(WF_EMU_OR, mask, unsigned(predicate != 0) << wf_emu_lane()));
}

WF_EMU_SWITCHES int __any_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, predicate) != 0;
}

WF_EMU_SWITCHES int __all_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, predicate == 0) == 0;
}

/* ---- Shuffles. `+value` widens a narrow integer, as CUDA's overloads do. ---- */

template <typename T> WF_EMU_SWITCHES T wf_emu_shuffle(unsigned mask, T value, unsigned source) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8);
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    wf_emu_here->thread->source = source % WF_EMU_WARP_SIZE;
    bits = wf_emu_warp(WF_EMU_SHUFFLE, mask, bits);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T>
WF_EMU_SWITCHES auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
    unsigned last = unsigned(width) - 1;
    return wf_emu_shuffle(mask, +value, (wf_emu_lane() & ~last) | (unsigned(source) & last));
}

template <typename T>
WF_EMU_SWITCHES auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    unsigned lane = wf_emu_lane(), last = unsigned(width) - 1, step = delta % WF_EMU_WARP_SIZE;
    return wf_emu_shuffle(mask, +value, (lane & last) >= step ? lane - step : lane);
}

template <typename T>
WF_EMU_SWITCHES auto __shfl_down_sync(unsigned mask, T value, unsigned delta,
                                      int width = warpSize) {
    unsigned lane = wf_emu_lane(), last = unsigned(width) - 1, step = delta % WF_EMU_WARP_SIZE;
    return wf_emu_shuffle(mask, +value, (lane & last) + step <= last ? lane + step : lane);
}

/* A lane may read an earlier group of `width` lanes, but not a later one. */
template <typename T>
WF_EMU_SWITCHES auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
    unsigned lane = wf_emu_lane(), source = lane ^ (unsigned(flip) % WF_EMU_WARP_SIZE);
    return wf_emu_shuffle(mask, +value, source <= (lane | (unsigned(width) - 1)) ? source : lane);
}

/* ---- Reductions of int or unsigned ---- */

template <typename T>
WF_EMU_SWITCHES T wf_emu_reduce(wf_emu_warp_operation operation, unsigned mask, T value) {
    static_assert(sizeof(T) == 4 && T(1) / 2 == 0, "warp reductions take 32-bit integers");
    /* Flipping the sign bit orders signed values as unsigned ones. */
    unsigned flip = T(-1) < T(1) && operation != WF_EMU_ADD ? 1U << 31 : 0;
    return T(unsigned(wf_emu_warp(operation, mask, unsigned(value) ^ flip)) ^ flip);
}

template <typename T> WF_EMU_SWITCHES auto __reduce_add_sync(unsigned mask, T value) {
    return wf_emu_reduce(WF_EMU_ADD, mask, +value);
}

template <typename T> WF_EMU_SWITCHES auto __reduce_min_sync(unsigned mask, T value) {
    return wf_emu_reduce(WF_EMU_MIN, mask, +value);
}

template <typename T> WF_EMU_SWITCHES auto __reduce_max_sync(unsigned mask, T value) {
    return wf_emu_reduce(WF_EMU_MAX, mask, +value);
}

WF_EMU_SWITCHES unsigned __reduce_and_sync(unsigned mask, unsigned value) {
    return wf_emu_reduce(WF_EMU_AND, mask, value);
}

WF_EMU_SWITCHES unsigned __reduce_or_sync(unsigned mask, unsigned value) {
    return wf_emu_reduce(WF_EMU_OR, mask, value);
}

WF_EMU_SWITCHES unsigned __reduce_xor_sync(unsigned mask, unsigned value) {
    return wf_emu_reduce(WF_EMU_XOR, mask, value);
}

/* The standard headers spell the attribute __noinline__ too: this must follow them. */
#define __noinline__ __attribute__((noinline))

#endif
