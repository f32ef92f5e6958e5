#include "emulator/registry.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/emu.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static wf_emu_object *objects; /* sorted by address */
static size_t capacity;
static atomic_size_t count, memory_count, freed_count;

static void take_mutex(void) {
    pthread_mutex_lock(&mutex);
}

void wf_emu_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static void hold_across_forks(void) {
    pthread_atfork(take_mutex, wf_emu_unlock, wf_emu_unlock);
}

void wf_emu_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hold_across_forks);
    take_mutex();
}

/* How many objects start at or below `address`. */
static size_t rank(uintptr_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)objects[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static wf_emu_object *holder(uintptr_t address, unsigned kinds) {
    size_t below = rank(address);
    if (below == 0) return NULL;
    wf_emu_object *object = &objects[below - 1];
    return object->kind & kinds && address - (uintptr_t)object->start < object->bytes ? object
                                                                                      : NULL;
}

static bool make_room(void) {
    if (count < capacity) return true;
    size_t wanted = 2 * capacity + 16;
    wf_emu_object *larger = realloc(objects, wanted * sizeof *objects);
    if (!larger) return false;
    objects = larger;
    capacity = wanted;
    return true;
}

bool wf_emu_register(wf_emu_object object) {
    wf_emu_lock();
    bool fits = make_room();
    if (fits) {
        size_t at = rank((uintptr_t)object.start);
        memmove(objects + at + 1, objects + at, (count - at) * sizeof *objects);
        objects[at] = object;
        count++;
        if (object.kind & WF_EMU_MEMORY) memory_count++;
        if (object.kind == WF_EMU_FREED_MEMORY) freed_count++;
    }
    wf_emu_unlock();
    return fits;
}

bool wf_emu_find(uintptr_t address, unsigned kinds, wf_emu_object *object) {
    /* Every sum of host memory asks, and mostly the emulator isn't in use. */
    if (kinds == WF_EMU_MEMORY && memory_count == 0) return false;
    wf_emu_lock();
    const wf_emu_object *found = holder(address, kinds);
    if (found) *object = *found;
    wf_emu_unlock();
    return found != NULL;
}

bool wf_emu_find_nearest(uintptr_t address, unsigned kinds, wf_emu_object *object) {
    uintptr_t least = UINTPTR_MAX;
    wf_emu_lock();
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = (uintptr_t)objects[i].start, end = start + objects[i].bytes;
        uintptr_t distance = address < start ? start - address : address < end ? 0 : address - end;
        if (!(objects[i].kind & kinds) || distance >= least) continue;
        least = distance;
        *object = objects[i];
    }
    wf_emu_unlock();
    return least != UINTPTR_MAX;
}

bool wf_emu_unregister(uintptr_t address, unsigned kind, wf_emu_object *object) {
    wf_emu_lock();
    wf_emu_object *found = holder(address, kind);
    bool exists = found && (uintptr_t)found->start == address;
    if (exists) {
        *object = *found;
        count--;
        memmove(found, found + 1, (size_t)(objects + count - found) * sizeof *objects);
        if (kind & WF_EMU_MEMORY) memory_count--;
        if (kind == WF_EMU_FREED_MEMORY) freed_count--;
    }
    wf_emu_unlock();
    return exists;
}

void *wf_emu_handle_create(size_t bytes, unsigned kind, cu_device device) {
    char *handle = calloc(1, bytes);
    if (handle && wf_emu_register((wf_emu_object){handle, bytes, kind, device})) return handle;
    free(handle);
    return NULL;
}

cu_result wf_emu_handle_destroy(void *handle, unsigned kind) {
    wf_emu_object object;
    if (!wf_emu_unregister((uintptr_t)handle, kind, &object)) return CU_INVALID_HANDLE;
    free(handle);
    return CU_OK;
}

uint64_t wf_emu_live_objects(void) {
    return count - freed_count;
}
