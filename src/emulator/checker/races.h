/* Finds two threads' accesses to one byte, at least one a write, that nothing orders. It sees all
 * of shared memory, and volatile accesses to global memory. */
#ifndef WF_EMULATOR_CHECKER_RACES_H
#define WF_EMULATOR_CHECKER_RACES_H

#include "emulator/checker/watch.h"

/* Ends the message of a race between a warp's volatile accesses. */
#define WF_EMU_LOCKSTEP_ADVICE                                                                     \
    "volatile does not keep a warp's lanes in lockstep: put __syncwarp() between them"

typedef struct wf_emu_races wf_emu_races;

/* NULL for want of memory, which the second accepts. */
wf_emu_races *wf_emu_races_create(void);
void wf_emu_races_destroy(wf_emu_races *races);

/* A time later than all before it. */
uint64_t wf_emu_races_tick(wf_emu_races *races);

/* Orders everything so far before everything to come. */
void wf_emu_races_forget(wf_emu_races *races);

/* The same among some lanes of the warp whose lane 0 is thread `first`. */
void wf_emu_races_join(wf_emu_worker *worker, unsigned first, uint32_t lanes);

/* Orders what those lanes themselves did up to `time` before all that they do from now. */
void wf_emu_races_share(wf_emu_races *races, unsigned first, uint32_t lanes, uint64_t time);

/* Until the next barrier, volatile accesses here are signals between threads, and act as atomics.
 */
void wf_emu_races_mark_flag(wf_emu_worker *worker, const wf_emu_access *access);

/* The running thread is about to make this access. Ends the launch if it races. */
void wf_emu_races_record(wf_emu_worker *worker, const wf_emu_access *access, uint64_t time);

/* Unordered writes of the same value do no harm, so a write is judged once it has been made. Call
 * this before another thread runs. */
void wf_emu_races_settle(wf_emu_worker *worker);

#endif
