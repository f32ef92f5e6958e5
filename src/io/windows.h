/* Reading a mapped array where there are no cores to spare for loading it: each thread maps a
 * window, works on it alone, and goes on to the next. */
#ifndef WF_IO_WINDOWS_H
#define WF_IO_WINDOWS_H

#include "io/reader.h"

/* `first` is the number of the chunk's first element in the file. */
typedef bool wf_take_window(void *context, uint32_t worker, wf_chunk chunk, uint64_t first,
                            wf_error *error);

bool wf_suits_windows(const wf_reader *reader, uint32_t threads);

/* In place of wf_reader_next. Workers are numbered below `threads`. After a failure, discard what
 * came of the windows. */
bool wf_share_windows(wf_reader *reader, uint32_t threads, wf_take_window *take, void *context,
                      wf_error *error);

#endif
