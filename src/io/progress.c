#include "io/progress.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "core/integers.h"

static _Atomic uint64_t consumed, expected;
static atomic_bool has_pipe;

wf_progress wf_progress_now(void) {
    if (has_pipe) return (wf_progress){.consumed = consumed};
    const uint64_t total = expected;
    return (wf_progress){wf_smaller(consumed, total), total};
}

void wf_progress_add(uint64_t bytes) {
    consumed += bytes;
}

void wf_progress_take_back(uint64_t bytes) {
    consumed -= bytes;
}

void wf_progress_expect(uint64_t bytes) {
    expected += bytes;
}

void wf_progress_expect_pipe(void) {
    has_pipe = true;
}
