/* Warp operations. Lanes wait until all that their mask names have come or exited; then the last
 * works out every lane's result, so that none can overwrite an operand that another still needs. */
#include "emulator/block.h"
#include "emulator/checker/watch.h"

static const uint64_t undefined = UINT64_C(0x0101010101010101) * WF_EMU_POISON;

static wf_emu_task *first_lane(const wf_emu_warp *warp, uint32_t lanes) {
    return &warp->lanes[__builtin_ctz(lanes)];
}

static uint64_t combine(wf_emu_warp_operation operation, uint64_t a, uint64_t b) {
    switch (operation) {
    case WF_EMU_ADD: return a + b;
    case WF_EMU_MIN: return a < b ? a : b;
    case WF_EMU_MAX: return a > b ? a : b;
    case WF_EMU_AND: return a & b;
    case WF_EMU_OR: return a | b;
    default: return a ^ b;
    }
}

static void broadcast(const wf_emu_warp *warp, uint32_t group, uint64_t value) {
    for (; group; group &= group - 1) first_lane(warp, group)->thread.value = value;
}

static void reduce(const wf_emu_warp *warp, uint32_t group, wf_emu_warp_operation operation) {
    uint64_t result = first_lane(warp, group)->thread.value;
    for (uint32_t rest = group & (group - 1); rest; rest &= rest - 1)
        result = combine(operation, result, first_lane(warp, rest)->thread.value);
    broadcast(warp, group, result);
}

static void shuffle(const wf_emu_warp *warp, uint32_t group) {
    uint64_t values[WF_EMU_WARP_SIZE];
    for (unsigned lane = 0; lane < WF_EMU_WARP_SIZE; lane++)
        values[lane] = group >> lane & 1 ? warp->lanes[lane].thread.value : undefined;
    for (; group; group &= group - 1) {
        wf_emu_thread *thread = &first_lane(warp, group)->thread;
        thread->value = values[thread->source];
    }
}

/* A lane of the group may be waiting in an earlier operation, with other partners. */
static bool all_agree(const wf_emu_task *task, uint32_t group) {
    for (uint32_t rest = group; rest; rest &= rest - 1) {
        const wf_emu_task *other = first_lane(task->warp, rest);
        if ((other->mask & task->warp->live) != group || other->operation != task->operation)
            return false;
    }
    return true;
}

/* To the front, so that a warp runs as far ahead of the others as it may: its stacks stay in the
 * cache, and a missing barrier shows. */
void wf_emu_make_ready(wf_emu_worker *worker, const wf_emu_warp *warp, uint32_t group) {
    wf_emu_task *rest = worker->ready, **link = &worker->ready;
    for (; group; group &= group - 1) {
        *link = first_lane(warp, group);
        link = &(*link)->next;
    }
    *link = rest;
}

static bool all_present(const wf_emu_task *task) {
    return (task->mask & task->warp->live & ~task->warp->waiting) == 0;
}

static __attribute__((noinline)) void finish(wf_emu_worker *worker, const wf_emu_task *task) {
    wf_emu_warp *warp = task->warp;
    uint32_t group = task->mask & warp->live;
    if (!all_agree(task, group)) return;
    if (task->operation == WF_EMU_SHUFFLE)
        shuffle(warp, group);
    else if (task->operation != WF_EMU_SYNC)
        reduce(warp, group, task->operation);
    warp->waiting &= ~group;
    if (worker->block.watch) wf_emu_watch_meet(worker, task, group);
    wf_emu_make_ready(worker, warp, group);
}

void wf_emu_warp_operate(wf_emu_block *block, wf_emu_warp_operation operation, unsigned mask) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_task *self = wf_emu_running(worker);
    uint32_t lane = 1U << self->thread.lane;
    if (!(mask & lane))
        wf_emu_fail_in_service(worker, self, CU_LAUNCH_FAILED,
                               "is not in the mask of its own warp operation");
    self->mask = mask;
    self->operation = operation;
    self->warp->waiting |= lane;
    if (all_present(self)) finish(worker, self);
    wf_emu_wait(worker);
}

void wf_emu_warp_leave(wf_emu_worker *worker) {
    wf_emu_task *self = wf_emu_running(worker);
    wf_emu_warp *warp = self->warp;
    warp->live &= ~(1U << self->thread.lane);
    for (uint32_t rest = warp->waiting; rest; rest &= (rest - 1) & warp->waiting) {
        const wf_emu_task *task = first_lane(warp, rest);
        if (all_present(task)) finish(worker, task);
    }
}

void wf_emu_warp_converge(wf_emu_block *block, unsigned place) {
    wf_emu_worker *worker = (wf_emu_worker *)block;
    wf_emu_task *self = wf_emu_running(worker);
    wf_emu_warp *warp = self->warp;
    uint32_t lane = 1U << self->thread.lane, group = 0;
    self->thread.value = place;
    warp->converging |= lane;
    wf_emu_give_way(worker);
    /* The first to be resumed answers for all that have come meanwhile. */
    if (!(warp->converging & lane)) return;
    for (uint32_t rest = warp->converging; rest; rest &= rest - 1) {
        const wf_emu_thread *other = &first_lane(warp, rest)->thread;
        if (other->value == place) group |= 1U << other->lane;
    }
    warp->converging &= ~group;
    broadcast(warp, group, group);
}
