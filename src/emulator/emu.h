/* The emulator: a CUDA driver whose GPUs are this process's CPU threads. */
#ifndef WF_EMULATOR_EMU_H
#define WF_EMULATOR_EMU_H

#include <stdbool.h>

#include "runtime/driver.h"

/* Its devices' ordinals: a small GPU that is quick to emulate, and two that pose as real cards. */
enum { WF_EMU_SMALL, WF_EMU_T4, WF_EMU_H100, WF_EMU_DEVICES };

const wf_driver *wf_emu_driver(void);

/* ---- For tests ---- */

/* Makes the `nth` driver call from now (counting from 1) fail with `error` and do nothing; 0
 * cancels that. error_name, error_text, context_id, context_pop, exchange_capture_mode and
 * user_object_release are not counted and never fail. */
void wf_emu_fail_call(uint64_t nth, cu_result error);

/* The driver calls made so far, counted as above: all of them for NULL, or those of one field of
 * wf_driver, such as "alloc". */
uint64_t wf_emu_calls(const char *field);

/* Between these, calls meet the rules of a capture in CUDA's global mode on a blocking stream,
 * though work on it runs as ever. The second says whether the capture came to no harm. */
void wf_emu_begin_capture(wf_stream *stream);
bool wf_emu_end_capture(void);
/* Releases the user objects of every capture so far. */
void wf_emu_destroy_graphs(void);

/* The allocations, streams, events and modules that exist. */
uint64_t wf_emu_live_objects(void);

#endif
