/* Turns a source file's kernels into the table that the emulator loads. */
#ifndef WF_EMULATOR_DEVICE_ENTRY_H
#define WF_EMULATOR_DEVICE_ENTRY_H

#include <string.h>
#include <type_traits>
#include <utility>

#include "language.h"
#include "rows.h"

/* A watched build leaves a gap at each end of shared memory, for an overrun to land in. */
#ifdef WF_EMU_WATCH
#include "hooks.h"
#define WF_EMU_SHARED_GAP ".zero 1024\n"
#else
#define WF_EMU_SHARED_GAP ""
#endif

/* This file's part of .tbss holds its __shared__ variables and nothing else. The compiler puts
 * them in subsection 0, after the first label and before the second. Those of templates and inline
 * functions with external linkage have sections of their own, so a file that is linked alone has
 * its sections sorted by name, and ends with one that sorts last. */
#ifdef WF_EMU_LINKED_ALONE
#define WF_EMU_SHARED_LAST ".section \".tbss.~\", \"awT\", %nobits\n"
#else
#define WF_EMU_SHARED_LAST ".subsection 1\n"
#endif
__asm__(".pushsection .tbss, \"awT\", %nobits\n" WF_EMU_SHARED_GAP
        "wf_emu_shared_start:\n" WF_EMU_SHARED_LAST "wf_emu_shared_end:\n" WF_EMU_SHARED_GAP
        ".popsection");
extern "C" __attribute__((visibility("hidden"))) __thread char wf_emu_shared_start[],
    wf_emu_shared_end[];

static inline size_t wf_emu_static_shared() {
    /* Otherwise GCC may subtract the two offsets, with an instruction that the linker rejects. */
    uintptr_t start = uintptr_t(wf_emu_shared_start), end = uintptr_t(wf_emu_shared_end);
    __asm__("" : "+r"(start), "+r"(end));
    return end - start;
}

static inline void wf_emu_begin_block(wf_emu_block *block) {
    wf_emu_here = block;
    blockIdx = {block->index.x, block->index.y, block->index.z};
    blockDim = {block->size.x, block->size.y, block->size.z};
    gridDim = {block->grid_size.x, block->grid_size.y, block->grid_size.z};
    memset(wf_emu_shared_start, WF_EMU_POISON, wf_emu_static_shared());
    for (const auto *each = wf_emu_shared_bindings; each; each = each->next) each->bind();
#ifdef WF_EMU_WATCH
    wf_emu_start_watching(block, wf_emu_shared_start, wf_emu_static_shared());
#endif
}

/* The driver copies an argument's bytes, wherever they lie. A reference, which CUDA doesn't have,
 * spares each thread that copy. */
template <typename T> WF_EMU_UNWATCHED static inline T wf_emu_argument(const void *bytes) {
    if constexpr (std::is_reference_v<T>) {
        return *static_cast<std::remove_reference_t<T> *>(bytes);
    } else {
        alignas(
            T) char copy[sizeof(T)]; /* NOLINT(bugprone-sizeof-expression): T may be a pointer */
        memcpy(copy, bytes, sizeof copy);
        return *reinterpret_cast<T *>(copy);
    }
}

template <typename... Parameters, size_t... index>
WF_EMU_UNWATCHED static inline void wf_emu_call(void (*kernel)(Parameters...),
                                                [[maybe_unused]] void **arguments,
                                                std::index_sequence<index...> /* indices */) {
    kernel(wf_emu_argument<Parameters>(arguments[index])...);
}

template <typename... Parameters>
static constexpr unsigned wf_emu_parameters(void (* /* kernel */)(Parameters...)) {
    return sizeof...(Parameters);
}

template <auto kernel> static void wf_emu_run_thread(wf_emu_block *block) {
    wf_emu_resume(block);
    wf_emu_call(kernel, block->arguments, std::make_index_sequence<wf_emu_parameters(kernel)>());
}

template <size_t count>
static constexpr wf_emu_module wf_emu_module_of(const wf_emu_kernel (&kernels)[count]) {
    return {WF_EMU_MODULE_MAGIC,  count, kernels, wf_emu_begin_block,
            wf_emu_static_shared, 0,     nullptr};
}

/* A const variable is in read-only memory, so the host is given a copy. */
template <auto *address> static wf_emu_variable wf_emu_variable_of(const char *name) {
    using type = std::remove_pointer_t<decltype(address)>;
    void *bytes = const_cast<void *>(static_cast<const volatile void *>(address));
    if constexpr (std::is_const_v<type>) {
        alignas(type) static char copy[sizeof(type)];
        bytes = memcpy(copy, bytes, sizeof copy);
    }
    return {name, bytes, sizeof(type)};
}

#endif
