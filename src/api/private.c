#include "api/private.h"

#include <stdarg.h>
#include <stdio.h>

#include "api/accumulator.h"
#include "api/dispatch.h"
#include "api/result.h"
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
    wf_state state;
    const wf_status status = wf_accumulator_read(accumulator, stream, &state);
    if (status) return status;
    if (wf_is_shaped(accumulator)) {
        wf_wire_add_records(wire, &state, &accumulator->records);
    } else if (accumulator->is_decimal) {
        wf_decimal decimal;
        wf_accumulator_gather(accumulator, &state, &decimal);
        wf_wire_add_decimal(wire, &decimal, &state);
    } else {
        wf_wire_add(wire, &state, accumulator->device);
    }
    return WF_OK;
}

static wf_status unpack_decimal(wf_accumulator *accumulator, wf_decoder *in, int scale,
                                wf_state *state) {
    wf_decimal decimal;
    wf_decimal_record_read(in, scale, &decimal, state);
    const wf_status status = wf_decimal_reserve(&accumulator->decimal, &decimal);
    if (!status) wf_accumulator_pack(accumulator, &decimal);
    return status;
}

wf_status wf_private_unpack(wf_accumulator *accumulator, wf_stream *stream, wf_decoder *in) {
    wf_state state = {0};
    const wf_wire_label label = wf_wire_open(in, &state);
    wf_status status = WF_OK;
    if (wf_is_shaped(accumulator)) {
        status = wf_wire_take_records(in, state.operations, &accumulator->records);
    } else if (label.flags & WF_WIRE_DECIMAL) {
        status = unpack_decimal(accumulator, in, label.scale, &state);
    } else {
        wf_record_read(in, &state);
        wf_state_settle(&state);
    }
    return status ? status : wf_accumulator_write(accumulator, stream, &state);
}

wf_status wf_private_pack_arrays(wf_op op, const wf_array *x, const wf_array *y, const void *result,
                                 const wf_options *options, wf_wire *wire) {
    wf_request request;
    wf_input input;
    wf_state state;
    wf_status status = wf_check_op(op);
    if (!status) status = wf_state_start(&state, WF_KEEP(op));
    if (!status) status = wf_request_start(&request, WF_KEEP(op), options);
    if (!status) status = wf_request_input(&request, x, y, options->mask, 0, &input);
    if (!status) status = wf_check_host_result(result);
    if (!status) status = wf_dispatch(&input, options, &state.aggregate);
    if (status) return status;
    state.positions = input.end;
    state.is_placed = options->placement;
    state.floating = !input.is_integer;
    wf_wire_add(wire, &state, false);
    return WF_OK;
}

wf_status wf_private_round(wf_op op, wf_decoder in, void *result, wf_type result_type,
                           const wf_options *options) {
    wf_state state;
    wf_result_spec spec;
    wf_wire_open(&in, &state);
    wf_record_read(&in, &state);
    const wf_status status = wf_check_question(op, result_type, !state.floating, options, &spec);
    return status ? status : wf_write_result(&state.aggregate, spec, result_type, result);
}

wf_status wf_private_merge(wf_decoder lower, wf_wire *higher) {
    return wf_wire_merge(lower, higher);
}
