#include "io/prefetch.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct slot {
    wf_prefetch *owner;
    uint64_t index; /* the chunk that it loads next */
    sem_t vacant;   /* the caller has finished with its previous chunk */
    sem_t turn;     /* the chunk before has been loaded */
    sem_t ready;
    pthread_t thread;
    bool has_thread;
} slot;

struct wf_prefetch {
    wf_load_chunk *load;
    void *context;
    uint32_t slot_count;
    bool in_order;
    atomic_bool stopping;
    uint64_t taken;
    slot slots[WF_MAX_SLOTS];
};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

static bool load_next(slot *self) {
    wf_prefetch *prefetch = self->owner;
    wait_for(&self->vacant);
    if (prefetch->in_order) wait_for(&self->turn);
    if (prefetch->stopping) return false;

    uint32_t number = (uint32_t)(self - prefetch->slots);
    bool more = prefetch->load(prefetch->context, number, self->index);
    self->index += prefetch->slot_count;
    if (more && prefetch->in_order)
        (void)sem_post(&prefetch->slots[(number + 1) % prefetch->slot_count].turn);
    (void)sem_post(&self->ready);
    return more;
}

static void *keep_loading(void *self) {
    while (load_next(self)) {
    }
    return NULL;
}

/* A slot whose thread can't be started is loaded by the caller. */
static void start_threads(wf_prefetch *prefetch) {
    for (slot *each = prefetch->slots; each < prefetch->slots + prefetch->slot_count; each++)
        each->has_thread = pthread_create(&each->thread, NULL, keep_loading, each) == 0;
}

wf_prefetch *wf_prefetch_create(uint32_t slots, bool in_order, wf_load_chunk *load, void *context) {
    wf_prefetch *prefetch = malloc(sizeof *prefetch);
    if (!prefetch) return NULL;
    *prefetch =
        (wf_prefetch){.load = load, .context = context, .slot_count = slots, .in_order = in_order};
    for (uint32_t i = 0; i < slots; i++) {
        slot *each = &prefetch->slots[i];
        each->owner = prefetch;
        each->index = i;
        (void)sem_init(&each->vacant, 0, 1);
        (void)sem_init(&each->turn, 0, i == 0);
        (void)sem_init(&each->ready, 0, 0);
    }
    return prefetch;
}

uint32_t wf_prefetch_next(wf_prefetch *prefetch) {
    uint64_t index = prefetch->taken++;
    if (index > 0) (void)sem_post(&prefetch->slots[(index - 1) % prefetch->slot_count].vacant);
    uint32_t number = (uint32_t)(index % prefetch->slot_count);
    slot *next = &prefetch->slots[number];
    if (!next->has_thread && load_next(next) && index == 0) start_threads(prefetch);
    wait_for(&next->ready);
    return number;
}

void wf_prefetch_destroy(wf_prefetch *prefetch) {
    if (!prefetch) return;
    slot *end = prefetch->slots + prefetch->slot_count;
    prefetch->stopping = true;
    for (slot *each = prefetch->slots; each < end; each++) {
        (void)sem_post(&each->vacant);
        (void)sem_post(&each->turn);
    }
    for (slot *each = prefetch->slots; each < end; each++)
        if (each->has_thread) (void)pthread_join(each->thread, NULL);
    for (slot *each = prefetch->slots; each < end; each++) {
        (void)sem_destroy(&each->vacant);
        (void)sem_destroy(&each->turn);
        (void)sem_destroy(&each->ready);
    }
    free(prefetch);
}
