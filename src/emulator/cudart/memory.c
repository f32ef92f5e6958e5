/* The CUDA runtime's calls about memory. It keeps its own list of regions, since the driver knows
 * neither of symbols nor of registered host memory, and so checks copies itself. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cudart/cudart.h"
#include "os/threads.h"

enum { PITCH_STEP = 512 };

/* ---- Regions: what the runtime has allocated, and what the program has shown it ---- */

typedef enum origin {
    UNKNOWN = 0,
    DEVICE = 1,
    MANAGED = 2,
    PINNED = 4,
    REGISTERED = 8,
    SYMBOL = 16
} origin;

typedef struct region {
    uintptr_t start;
    size_t bytes;
    origin kind;
} region;

static wf_mutex mutex = WF_MUTEX_INIT;
static void *regions; /* a tsearch tree; none overlap */
static size_t device_bytes;

/* Regions that overlap are equal. */
static int compare(const void *left, const void *right) {
    const region *a = left, *b = right;
    if (a->start < b->start) return b->start - a->start < a->bytes ? 0 : -1;
    return a->start - b->start < b->bytes ? 0 : 1;
}

static region find(const void *start, size_t bytes) {
    const region wanted = {(uintptr_t)start, bytes, UNKNOWN};
    wf_mutex_lock(&mutex);
    region **node = tfind(&wanted, &regions, compare);
    const region found = node ? **node : (region){0};
    wf_mutex_unlock(&mutex);
    return found;
}

/* Adds a region. False if it overlaps another, or for want of memory. */
static bool remember(region known) {
    region *copy = malloc(sizeof *copy);
    if (!copy) return false;
    *copy = known;
    wf_mutex_lock(&mutex);
    region **node = tsearch(copy, &regions, compare);
    const bool added = node && *node == copy;
    if (added && known.kind & (DEVICE | MANAGED)) device_bytes += known.bytes;
    wf_mutex_unlock(&mutex);
    if (!added) free(copy);
    return added; /* NOLINT(clang-analyzer-unix.Malloc): the tree has it */
}

static void give_back(const region *known) {
    if (known->kind & (DEVICE | MANAGED)) wf_cudart_driver()->free(known->start);
    if (known->kind == PINNED) wf_cudart_driver()->free_host((void *)known->start);
}

static void discard(void *known) {
    give_back(known);
    free(known);
}

static cudaError_t release(void *pointer, unsigned kinds, cudaError_t if_unknown) {
    const cudaError_t error = cudaDeviceSynchronize();
    if (error || !pointer) return error;
    const region wanted = {(uintptr_t)pointer, 1, UNKNOWN};
    wf_mutex_lock(&mutex);
    region **node = tfind(&wanted, &regions, compare);
    region *found = node && (*node)->start == wanted.start && (*node)->kind & kinds ? *node : NULL;
    if (found) tdelete(found, &regions, compare);
    if (found && found->kind & (DEVICE | MANAGED)) device_bytes -= found->bytes;
    wf_mutex_unlock(&mutex);
    if (!found) return wf_cuda_record(if_unknown);
    discard(found);
    return cudaSuccess;
}

void wf_cudart_free_all(void) {
    wf_mutex_lock(&mutex);
    tdestroy(regions, discard);
    regions = NULL;
    device_bytes = 0;
    wf_mutex_unlock(&mutex);
}

static bool is_known(const void *start) {
    return find(start, 1).kind != UNKNOWN;
}

/* Whether one allocation or symbol holds the whole range. */
static bool is_in_one_region(const void *start, size_t bytes) {
    const region found = find(start, 1);
    return found.kind != UNKNOWN && bytes <= found.bytes - ((uintptr_t)start - found.start);
}

/* ---- Allocating and registering ---- */

static cudaError_t allocate(void **pointer, size_t bytes, origin kind, unsigned flags) {
    if (!pointer) return wf_cuda_record(cudaErrorInvalidValue);
    *pointer = NULL;
    if (bytes == 0) return cudaDeviceSynchronize();
    const wf_driver *driver = wf_cudart_driver();
    cu_pointer on_device = 0;
    void *on_host = NULL;
    const cu_result error = kind == PINNED ? driver->alloc_host(&on_host, bytes, flags)
                                           : driver->alloc(&on_device, bytes);
    if (error) return wf_cuda_record(error);
    const region made = {kind == PINNED ? (uintptr_t)on_host : on_device, bytes, kind};
    if (!remember(made)) {
        give_back(&made);
        return wf_cuda_record(cudaErrorMemoryAllocation);
    }
    *pointer = (void *)made.start;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    return allocate(pointer, bytes, DEVICE, 0);
}

/* CUDA doesn't promise zeros, but its fresh pages have them and many programs count on that. */
cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags) {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return wf_cuda_record(cudaErrorInvalidValue);
    const cudaError_t error = allocate(pointer, bytes, MANAGED, 0);
    if (!error && pointer && *pointer)
        memset(*pointer, 0, bytes < WF_EMU_POISONED_BYTES ? bytes : WF_EMU_POISONED_BYTES);
    return error;
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    if (!pitch) return wf_cuda_record(cudaErrorInvalidValue);
    size_t bytes;
    *pitch = wf_emu_round_up(width, PITCH_STEP);
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
        return wf_cuda_record(cudaErrorMemoryAllocation);
    return cudaMalloc(pointer, bytes);
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    return allocate(pointer, bytes, PINNED, flags);
}

cudaError_t cudaFree(void *pointer) {
    return release(pointer, DEVICE | MANAGED, cudaErrorInvalidValue);
}

cudaError_t cudaFreeHost(void *pointer) {
    return release(pointer, PINNED, cudaErrorInvalidValue);
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags) {
    if (!pointer || !bytes || flags > 0xf) return wf_cuda_record(cudaErrorInvalidValue);
    if (find(pointer, bytes).kind) return wf_cuda_record(cudaErrorHostMemoryAlreadyRegistered);
    bool added = remember((region){(uintptr_t)pointer, bytes, REGISTERED});
    if (added && wf_cudart_checking)
        added = wf_emu_register((wf_emu_object){pointer, bytes, WF_EMU_OTHER_MEMORY, 0});
    return wf_cuda_record(added ? cudaSuccess : cudaErrorMemoryAllocation);
}

cudaError_t cudaHostUnregister(void *pointer) {
    wf_emu_unregister((uintptr_t)pointer, WF_EMU_OTHER_MEMORY, &(wf_emu_object){0});
    return release(pointer, REGISTERED, cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned flags) {
    if (!on_device || flags || !(find(on_host, 1).kind & (PINNED | REGISTERED)))
        return wf_cuda_record(cudaErrorInvalidValue);
    *on_device = on_host;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *pointer) {
    if (!attributes) return wf_cuda_record(cudaErrorInvalidValue);
    const origin kind = find(pointer, 1).kind;
    *attributes = (struct cudaPointerAttributes){
        .type = kind == UNKNOWN            ? cudaMemoryTypeUnregistered
                : kind == MANAGED          ? cudaMemoryTypeManaged
                : kind & (DEVICE | SYMBOL) ? cudaMemoryTypeDevice
                                           : cudaMemoryTypeHost,
        .devicePointer = kind == UNKNOWN ? NULL : (void *)pointer,
        .hostPointer = kind & (DEVICE | SYMBOL) ? NULL : (void *)pointer};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    const size_t memory = wf_emu_models[wf_cudart_device].memory;
    if (total) *total = memory;
    wf_mutex_lock(&mutex);
    if (available) *available = memory - device_bytes;
    wf_mutex_unlock(&mutex);
    return cudaDeviceSynchronize();
}

cudaError_t wf_cuda_symbol(const void *variable, size_t size, size_t offset, size_t bytes) {
    if (!is_known(variable)) {
        /* The usual mistake, &variable, makes a temporary, which is in no loaded file. */
        wf_binary_address found;
        if (!wf_binary_find(variable, &found)) return wf_cuda_record(cudaErrorInvalidSymbol);
        remember((region){(uintptr_t)variable, size, SYMBOL});
    }
    return wf_cuda_record(offset <= size && bytes <= size - offset ? cudaSuccess
                                                                   : cudaErrorInvalidValue);
}

/* ---- Copies and fills ---- */

/* Whether `height` rows, at least one, lie within their allocation. Ordinary host memory has no
 * known end. */
static bool is_valid(const void *start, size_t pitch, size_t width, size_t height, bool on_device) {
    size_t bytes;
    if (!start || __builtin_mul_overflow(pitch, height - 1, &bytes) ||
        __builtin_add_overflow(bytes, width, &bytes))
        return false;
    return is_in_one_region(start, bytes) || (!on_device && !is_known(start));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    const cudaError_t error = cudaStreamSynchronize(stream);
    if (error) return error;
    if (kind > cudaMemcpyDefault) return wf_cuda_record(cudaErrorInvalidMemcpyDirection);
    if (width == 0 || height == 0) return cudaSuccess;
    if (width > to_pitch || width > from_pitch) return wf_cuda_record(cudaErrorInvalidPitchValue);
    const bool within = kind == cudaMemcpyDeviceToDevice;
    if (!is_valid(to, to_pitch, width, height, within || kind == cudaMemcpyHostToDevice) ||
        !is_valid(from, from_pitch, width, height, within || kind == cudaMemcpyDeviceToHost))
        return wf_cuda_record(cudaErrorInvalidValue);
    for (size_t row = 0; row < height; row++)
        memmove((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    const cudaError_t error = cudaStreamSynchronize(stream);
    if (error || width == 0 || height == 0) return error;
    if (width > pitch || !is_valid(to, pitch, width, height, true))
        return wf_cuda_record(cudaErrorInvalidValue);
    for (size_t row = 0; row < height; row++) memset((char *)to + row * pitch, value, width);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}
