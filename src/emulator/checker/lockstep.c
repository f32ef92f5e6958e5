/* Runs a warp's volatile accesses in lockstep. A thread pauses before each; once none can run, the
 * lanes that came by the same path take a step together. Any GPU that has lockstep keeps those
 * lanes together, so a step orders memory among them. Lanes on different paths get no order, and
 * if they depend on one, races.c stops the launch. */
#include "emulator/checker/races.h"
#include "emulator/checker/watch.h"

void wf_emu_pause(wf_emu_worker *worker) {
    wf_emu_races_settle(worker);
    unsigned number = wf_emu_number(worker, wf_emu_running(worker));
    worker->watch->paused[number / WF_EMU_WARP_SIZE] |= 1U << number % WF_EMU_WARP_SIZE;
    wf_emu_wait(worker);
}

/* Those of `lanes` that are where the first is. */
static uint32_t companions(const wf_emu_trail *trails, uint32_t lanes) {
    const wf_emu_trail *leader = &trails[__builtin_ctz(lanes)];
    uint32_t group = 0;
    for (; lanes; lanes &= lanes - 1) {
        const wf_emu_trail *trail = &trails[__builtin_ctz(lanes)];
        if (trail->path == leader->path && trail->latest.place == leader->latest.place)
            group |= lanes & -lanes;
    }
    return group;
}

static void take_step(wf_emu_worker *worker, unsigned warp, uint32_t lanes) {
    wf_emu_watch *watch = worker->watch;
    unsigned first = warp * WF_EMU_WARP_SIZE;
    /* CUDA no longer promises lockstep, so for the checker a step orders nothing. */
    if (!watch->checking) {
        wf_emu_races_join(worker, first, lanes);
        watch->step[watch->steps].warp = warp;
        watch->step[watch->steps++].lanes = lanes;
    }
    uint64_t time = wf_emu_races_tick(watch->races);
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
        wf_emu_trail *trail = &watch->trails[first + (unsigned)__builtin_ctz(rest)];
        trail->step_time = time;
        trail->deferred = false;
    }
    watch->paused[warp] &= ~lanes;
    wf_emu_make_ready(worker, &worker->warps[warp], lanes);
}

/* A write lets reads go first, once: a thread that polls it is then seen to spin. */
static void step_warp(wf_emu_worker *worker, unsigned warp, bool reads_wait) {
    wf_emu_trail *trails = &worker->watch->trails[warp * WF_EMU_WARP_SIZE];
    for (uint32_t rest = worker->watch->paused[warp], group; rest; rest &= ~group) {
        group = companions(trails, rest);
        wf_emu_trail *leader = &trails[__builtin_ctz(group)];
        if (reads_wait && leader->latest.kind & WF_EMU_WRITE && !leader->deferred)
            leader->deferred = true;
        else
            take_step(worker, warp, group);
    }
}

/* Only now has every lane of the last round's steps made its access. */
static void complete_steps(wf_emu_watch *watch) {
    for (unsigned i = 0; i < watch->steps; i++) {
        unsigned first = watch->step[i].warp * WF_EMU_WARP_SIZE;
        uint32_t lanes = watch->step[i].lanes;
        uint64_t time = watch->trails[first + (unsigned)__builtin_ctz(lanes)].step_time;
        wf_emu_races_share(watch->races, first, lanes, time);
    }
    watch->steps = 0;
}

bool wf_emu_step(wf_emu_worker *worker) {
    wf_emu_watch *watch = worker->watch;
    unsigned warps = (worker->threads + WF_EMU_WARP_SIZE - 1) / WF_EMU_WARP_SIZE;
    bool reads_wait = false, spinning = false;
    for (unsigned warp = 0; warp < warps; warp++) {
        for (uint32_t rest = watch->paused[warp]; rest; rest &= rest - 1) {
            const wf_emu_trail *trail =
                &watch->trails[warp * WF_EMU_WARP_SIZE + (unsigned)__builtin_ctz(rest)];
            reads_wait |= !(trail->latest.kind & WF_EMU_WRITE);
            spinning |= trail->spinning;
        }
    }
    if (spinning) wf_emu_idle(worker);
    complete_steps(watch);
    for (unsigned warp = warps; warp-- > 0;) step_warp(worker, warp, reads_wait);
    return worker->ready != NULL;
}
