#include "state/outputs.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "os/pool.h"

bool wf_shape_count(wf_shape *shape) {
    bool overflowed = false;
    shape->outputs = 1;
    for (uint32_t d = 0; d < shape->rank; d++) {
        overflowed |= __builtin_mul_overflow(shape->outputs, shape->extent[d], &shape->outputs);
        if (!shape->extent[d]) return true;
    }
    return !overflowed && !(shape->outputs >> 52);
}

typedef struct spelling {
    char text[WF_MAX_RANK * sizeof ", 18446744073709551615"];
} spelling;

static spelling spell(const wf_shape *shape) {
    spelling spelled = {""};
    char *next = spelled.text;
    for (uint32_t d = 0; d < shape->rank; d++)
        next += sprintf(next, "%s%" PRIu64, d ? ", " : "", shape->extent[d]);
    return spelled;
}

wf_status wf_shape_match(const wf_shape *accumulator, const wf_shape *other, const char *what) {
    if (accumulator->rank == other->rank &&
        memcmp(accumulator->extent, other->extent, other->rank * sizeof *other->extent) == 0)
        return WF_OK;
    const spelling ours = spell(accumulator), theirs = spell(other);
    return wf_fail(WF_ERROR_ARGUMENT, "the shapes differ: the accumulator has (%s), and %s (%s)",
                   ours.text, what, theirs.text);
}

typedef struct sweep {
    wf_status (*step)(void *context, uint64_t output);
    void *context;
    uint64_t outputs;
    _Atomic uint64_t next;
    pthread_mutex_t lock; /* over the rest */
    wf_status status;
    uint64_t failed_output;
    char message[WF_MESSAGE_BYTES];
} sweep;

/* Pages are claimed in order, and a claimed one is finished, so no earlier failure is missed. */
static void note_failure(sweep *all, uint64_t output, wf_status status) {
    atomic_store(&all->next, all->outputs);
    pthread_mutex_lock(&all->lock);
    if (!all->status || output < all->failed_output) {
        all->status = status;
        all->failed_output = output;
        snprintf(all->message, sizeof all->message, "%s", wf_last_error());
    }
    pthread_mutex_unlock(&all->lock);
}

static void sweep_pages(void *context, uint32_t worker) {
    (void)worker;
    sweep *all = context;
    for (uint64_t first; (first = atomic_fetch_add(&all->next, WF_PAGE_OUTPUTS)) < all->outputs;)
        for (uint64_t i = first; i < wf_smaller(first + WF_PAGE_OUTPUTS, all->outputs); i++) {
            wf_status status = i == first ? wf_interrupt_status() : WF_OK;
            if (!status) status = all->step(all->context, i);
            if (!status) continue;
            note_failure(all, i, status);
            return;
        }
}

wf_status wf_for_each_output(uint64_t outputs, uint32_t threads,
                             wf_status (*step)(void *context, uint64_t output), void *context) {
    sweep all = {
        .step = step, .context = context, .outputs = outputs, .lock = PTHREAD_MUTEX_INITIALIZER};
    const uint64_t useful = wf_smaller(outputs / WF_PAGE_OUTPUTS / 2 + 1, WF_MAX_THREADS);
    if (!threads) threads = useful > 1 ? wf_default_threads() : 1;
    wf_pool_run((uint32_t)wf_smaller(threads, useful), sweep_pages, &all);
    if (!all.status) return WF_OK;
    return wf_fail(all.status, "output %" PRIu64 ": %s", all.failed_output, all.message);
}
