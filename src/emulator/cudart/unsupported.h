/* The parts of CUDA that the emulator lacks, so that a compile error can say so. */
#ifndef WF_EMULATOR_CUDART_UNSUPPORTED_H
#define WF_EMULATOR_CUDART_UNSUPPORTED_H

#include "os/files.h"

/* Headers that hold only an #error. */
extern const wf_file wf_unsupported_headers[];

/* If the compiler's log in wf_last_error() misses a name or a header of CUDA's, adds a line that
 * says so. */
void wf_explain_unsupported(void);

#endif
