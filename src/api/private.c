/* What libwarpfold exports to its own MPI and Fortran libraries: accumulators and one-call
 * reductions in the wire format, and a way to set the message. */
#include "api/private.h"

#include <stdarg.h>
#include <stdio.h>

#include "api/accumulator.h"
#include "api/dispatch.h"
#include "core/status.h"

void wf_private_set_message(const char *format, ...) {
    char text[WF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    wf_set_message("%s", text);
}

wf_status wf_private_read_options(const wf_options *given, wf_options *options) {
    return wf_check_options(given, options);
}

wf_status wf_private_pack(const wf_accumulator *accumulator, wf_stream *stream, wf_wire *wire) {
    if (wf_is_shaped(accumulator)) {
        wf_wire_add_shaped(wire, &accumulator->shaped);
        return WF_OK;
    }
    wf_state state;
    const wf_status status = wf_accumulator_read(accumulator, stream, &state);
    if (!status) wf_wire_add(wire, &state, accumulator->device);
    return status;
}

wf_status wf_private_unpack(wf_accumulator *accumulator, wf_stream *stream, wf_decoder *in) {
    if (wf_is_shaped(accumulator)) return wf_wire_take_shaped(in, &accumulator->shaped);
    wf_state state;
    wf_wire_take(in, &state);
    return wf_accumulator_write(accumulator, stream, &state);
}

wf_status wf_private_pack_arrays(wf_op op, const wf_array *x, const wf_array *y, const void *result,
                                 const wf_options *options, wf_wire *wire) {
    wf_request request;
    wf_input input;
    wf_state_header header;
    wf_aggregate aggregate = {0};
    wf_status status = wf_check_op(op);
    if (!status) status = wf_header_for(WF_KEEP(op), &header);
    if (!status) status = wf_request_start(&request, WF_KEEP(op), options);
    if (!status) status = wf_request_input(&request, x, y, options->mask, 0, &input);
    if (!status) status = wf_check_host_result(result);
    if (!status) status = wf_dispatch(&input, options, &aggregate);
    if (status) return status;
    header.is_placed = options->placement;
    header.is_floating = !input.is_integer;
    wf_state state;
    wf_state_start(&state, header);
    wf_state_add_aggregate(&state, &aggregate);
    state.positions = input.end;
    wf_wire_add(wire, &state, false);
    return WF_OK;
}

wf_status wf_private_round(wf_op op, wf_decoder in, void *result, wf_type result_type,
                           const wf_options *options) {
    wf_state state;
    wf_result_spec spec;
    wf_wire_take(&in, &state);
    const wf_status status =
        wf_check_spec(op, result_type, !state.header.is_floating, options, &spec);
    return status ? status : wf_state_result(&state, &spec, result_type, result);
}

wf_status wf_private_merge(wf_decoder lower, wf_wire *higher) {
    return wf_wire_merge(lower, higher);
}
