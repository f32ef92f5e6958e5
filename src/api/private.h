/* What libwarpfold exports to its own MPI and Fortran libraries alone. None of it is API: any
 * release may change it, so a caller first checks that wf_version() is the one that it was built
 * with. */
#ifndef WF_API_PRIVATE_H
#define WF_API_PRIVATE_H

#include "state/wire.h"

/* Sets the message of wf_last_error(), which the arguments may include. This one never changes. */
WF_API void wf_private_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message and gives `status`. A macro, so that analysers see which value comes back. */
#define wf_private_fail(status, ...) (wf_private_set_message(__VA_ARGS__), (wf_status)(status))

/* Checks a caller's options, of any version, and copies them. */
WF_API wf_status wf_private_read_options(const wf_options *given, wf_options *options);

/* Appends the accumulator's state. */
WF_API wf_status wf_private_pack(const wf_accumulator *accumulator, wf_stream *stream,
                                 wf_wire *wire);
/* Replaces its state with the next one, which has its operations and outputs. */
WF_API wf_status wf_private_unpack(wf_accumulator *accumulator, wf_stream *stream, wf_decoder *in);

/* The two halves of wf_reduce, with checked options. The first appends the state of the arrays,
 * and only checks `result`. The second rounds such a state. */
WF_API wf_status wf_private_pack_arrays(wf_op op, const wf_array *x, const wf_array *y,
                                        const void *result, const wf_options *options,
                                        wf_wire *wire);
WF_API wf_status wf_private_round(wf_op op, wf_decoder in, void *result, wf_type result_type,
                                  const wf_options *options);

/* As wf_wire_merge. */
WF_API wf_status wf_private_merge(wf_decoder lower, wf_wire *higher);

#endif
