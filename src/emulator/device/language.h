/* CUDA's vector types, qualifiers and built-in variables, in C++. */
#ifndef WF_EMULATOR_DEVICE_LANGUAGE_H
#define WF_EMULATOR_DEVICE_LANGUAGE_H

#include "interface.h"

/* ---- Vector types, with CUDA's sizes and alignments ---- */

/* clang-format off */
#define WF_EMU_VECTOR_ELEMENTS(X) \
    X(char, signed char) X(uchar, unsigned char) X(short, short) X(ushort, unsigned short) \
    X(int, int) X(uint, unsigned) X(long, long) X(ulong, unsigned long) \
    X(longlong, long long) X(ulonglong, unsigned long long) X(float, float) X(double, double)

#define WF_EMU_VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    static constexpr name##1 make_##name##1(T x) { return {x}; } \
    static constexpr name##2 make_##name##2(T x, T y) { return {x, y}; } \
    static constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    static constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
/* clang-format on */
WF_EMU_VECTOR_ELEMENTS(WF_EMU_VECTORS)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
    constexpr operator uint3() const {
        return {x, y, z};
    }
};

/* ---- Qualifiers ---- */

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

/* A CPU thread runs one block at a time, from start to end. */
#define __shared__ thread_local

/* A function's alignment is the one number that can be attached to it and read back. */
#define __launch_bounds__(...) __attribute__((aligned(wf_emu_launch_bound(__VA_ARGS__))))

static constexpr unsigned wf_emu_launch_bound(unsigned threads, unsigned /* blocks */ = 0,
                                              unsigned /* cluster */ = 0) {
    unsigned bound = WF_EMU_WARP_SIZE;
    while (bound < threads) bound *= 2;
    return bound;
}

/* For the emulator's own code, whose accesses are not the kernel's. */
#if !defined(WF_EMU_WATCH)
#define WF_EMU_UNWATCHED
#elif __has_attribute(no_sanitize_coverage)
#define WF_EMU_UNWATCHED __attribute__((no_sanitize("thread"), no_sanitize_coverage))
#else
#define WF_EMU_UNWATCHED __attribute__((no_sanitize("thread")))
#endif

/* For functions that access memory on a kernel's behalf, so that a report names the caller's line.
 */
#define WF_EMU_INLINE static inline __attribute__((always_inline))

/* ---- Built-in variables, and dynamic shared memory ---- */

static constexpr int warpSize = WF_EMU_WARP_SIZE;

/* These start as nonzero, which keeps them out of .tbss: entry.h takes that for shared memory. */
static thread_local uint3 threadIdx = {1, 1, 1}, blockIdx = {1, 1, 1};
static thread_local dim3 blockDim, gridDim;
static wf_emu_block wf_emu_no_block;
static thread_local wf_emu_block *wf_emu_here = &wf_emu_no_block;

/* Makes threadIdx the running thread's. */
WF_EMU_UNWATCHED static inline void wf_emu_resume(const wf_emu_block *block) {
    const wf_emu_xyz &index = block->thread->index;
    threadIdx = {index.x, index.y, index.z};
}

/* Stands for `extern __shared__`. Aligned to 16 bytes. */
static inline void *wf_emu_dynamic_shared() {
    return wf_emu_here->dynamic_shared;
}

/* What jit/translate.c makes of `extern __shared__`: a pointer that is set from this. */
struct wf_emu_any_pointer {
    void *address;
    template <typename T> operator T *() const {
        return static_cast<T *>(address);
    }
};

static inline wf_emu_any_pointer wf_emu_shared_pointer() {
    return {wf_emu_dynamic_shared()};
}

/* A list of such pointers that are outside any function, which the start of each block sets. */
struct wf_emu_shared_binding {
    void (*bind)();
    const wf_emu_shared_binding *next;
    wf_emu_shared_binding(const wf_emu_shared_binding **list, void (*bind)())
        : bind(bind), next(*list) {
        *list = this;
    }
};
static const wf_emu_shared_binding *wf_emu_shared_bindings;

/* ---- Helpers for the device functions ---- */

[[noreturn]] WF_EMU_INLINE void wf_emu_raise(wf_emu_fault fault) {
    wf_emu_here->services->fault(wf_emu_here, fault);
    __builtin_unreachable();
}

[[noreturn]] WF_EMU_INLINE void __trap() {
    wf_emu_raise(WF_EMU_TRAP);
}

template <typename To, typename From> static inline To wf_emu_bits(From value) {
    static_assert(sizeof(To) == sizeof(From));
    To result;
    __builtin_memcpy(&result, &value, sizeof result);
    return result;
}

/* As a parameter's type, takes no part in deduction, so that the argument is converted. */
template <typename T> struct wf_emu_identity { using type = T; };
template <typename T> using wf_emu_as = typename wf_emu_identity<T>::type;

#endif
