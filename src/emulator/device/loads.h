/* Loads and stores with cache hints, which here only check their alignment. */
#ifndef WF_EMULATOR_DEVICE_LOADS_H
#define WF_EMULATOR_DEVICE_LOADS_H

#include "language.h"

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

#endif
