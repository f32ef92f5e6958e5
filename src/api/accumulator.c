/* The public accumulator: its life, its results and its state. adding.c, numbers.c, shaped.c and
 * combining.c put data in. */
#include "api/accumulator.h"

#include <stdlib.h>
#include <string.h>

#include "api/dispatch.h"
#include "api/result.h"
#include "core/status.h"
#include "gpu/gpu.h"
#include "state/saved.h"
#include "state/shaped.h"

wf_status wf_check_accumulator(const wf_accumulator *accumulator, const wf_options *given,
                               wf_options *options) {
    if (!accumulator) return wf_fail(WF_ERROR_ARGUMENT, "the accumulator is NULL");
    return wf_check_options(given, options);
}

wf_status wf_check_resident(const wf_accumulator *accumulator, const wf_workspace *workspace,
                            const wf_options *given, wf_options *options) {
    if (!accumulator) return wf_fail(WF_ERROR_ARGUMENT, "the accumulator is NULL");
    if (wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT, "an accumulator with an output shape lives on the host, "
                                          "and has no asynchronous calls");
    const wf_status status = wf_check_async_options(given, workspace, options);
    if (status || accumulator->device == options->device) return status;
    return wf_fail(WF_ERROR_ARGUMENT, "the accumulator is on %s, but the workspace is on %s",
                   accumulator->device ? wf_device_properties(accumulator->device)->id : "the host",
                   wf_device_properties(options->device)->id);
}

wf_status wf_accumulator_read(const wf_accumulator *accumulator, wf_stream *stream,
                              wf_state *state) {
    *state = accumulator->state;
    if (!accumulator->device) return WF_OK;
    const wf_status status = wf_copy(accumulator->device, WF_FROM_DEVICE, &state->aggregate,
                                     accumulator->resident, sizeof state->aggregate, stream);
    if (!status) wf_aggregate_carry(&state->aggregate);
    return status;
}

wf_status wf_accumulator_write(wf_accumulator *accumulator, wf_stream *stream,
                               const wf_state *state) {
    const wf_status status = accumulator->device
                                 ? wf_copy(accumulator->device, WF_TO_DEVICE, accumulator->resident,
                                           &state->aggregate, sizeof state->aggregate, stream)
                                 : WF_OK;
    if (status) return status;
    accumulator->state = *state;
    accumulator->uses_aggregate = true;
    return WF_OK;
}

/* Checks the common arguments, and copies the state out. */
static wf_status open_state(const wf_accumulator *accumulator, const wf_options *given,
                            wf_options *options, wf_state *state) {
    const wf_status status = wf_check_accumulator(accumulator, given, options);
    return status ? status : wf_accumulator_read(accumulator, options->stream, state);
}

static wf_status check_creation(wf_accumulator **accumulator, const wf_options *given,
                                wf_options *options) {
    if (!accumulator) return wf_fail(WF_ERROR_ARGUMENT, "the place for the accumulator is NULL");
    return wf_check_options(given, options);
}

/* Takes over the records, even if it fails. */
static wf_status make(const wf_state *state, wf_records records, const wf_options *options,
                      wf_accumulator **accumulator) {
    wf_accumulator *made = calloc(1, sizeof *made);
    if (!made) {
        wf_records_free(&records);
        return wf_fail(WF_ERROR_MEMORY, "out of host memory for an accumulator");
    }
    made->records = records;
    wf_status status = WF_OK;
    if (wf_is_gpu(options->device) && !wf_is_shaped(made)) {
        made->device = options->device;
        status = wf_alloc(made->device, sizeof *made->resident, (void **)&made->resident);
    }
    if (!status) status = wf_accumulator_write(made, options->stream, state);
    if (status)
        wf_accumulator_destroy(made);
    else
        *accumulator = made;
    return status;
}

wf_status wf_accumulator_create(uint32_t operations, const wf_options *options,
                                wf_accumulator **accumulator) {
    wf_state state;
    wf_options settings;
    wf_status status = wf_state_start(&state, operations);
    if (!status) status = check_creation(accumulator, options, &settings);
    if (!status) status = make(&state, (wf_records){0}, &settings, accumulator);
    if (!status) (*accumulator)->uses_aggregate = (*accumulator)->device;
    return status;
}

static wf_status take_shape(uint32_t rank, const uint64_t *extents, wf_shape *shape) {
    if (rank > WF_MAX_RANK)
        return wf_fail(WF_ERROR_ARGUMENT, "the output has rank %u, and the limit is %d", rank,
                       WF_MAX_RANK);
    if (rank && !extents) return wf_fail(WF_ERROR_ARGUMENT, "the output's shape is NULL");
    shape->rank = rank;
    for (uint32_t d = 0; d < rank; d++) shape->extent[d] = extents[d];
    return wf_check_output_shape(shape);
}

wf_status wf_accumulator_create_shaped(uint32_t operations, uint32_t rank, const uint64_t *shape,
                                       const wf_options *options, wf_accumulator **accumulator) {
    wf_state state;
    wf_options settings;
    wf_records records = {0};
    wf_status status = wf_state_start(&state, operations);
    if (!status) status = take_shape(rank, shape, &records.shape);
    if (!status) status = check_creation(accumulator, options, &settings);
    if (status) return status;
    settings.device = NULL;
    return make(&state, records, &settings, accumulator);
}

wf_status wf_accumulator_load(const void *bytes, uint64_t size, const wf_options *options,
                              wf_accumulator **accumulator) {
    wf_state state;
    wf_options settings;
    wf_records records;
    wf_packed_decimal *decimal = NULL;
    wf_status status = check_creation(accumulator, options, &settings);
    if (!status) status = wf_state_load(&state, &records, &decimal, bytes, size);
    if (!status && decimal && wf_is_gpu(settings.device)) status = wf_fail_for_decimal_on_gpu();
    if (!status) status = make(&state, records, &settings, accumulator);
    if (status) {
        free(decimal);
        return status;
    }
    (*accumulator)->decimal = decimal;
    (*accumulator)->is_decimal = decimal;
    (*accumulator)->has_loaded = true;
    return WF_OK;
}

void wf_accumulator_destroy(wf_accumulator *accumulator) {
    if (!accumulator) return;
    wf_hold_message();
    if (accumulator->resident) wf_free(accumulator->device, accumulator->resident);
    wf_release_message();
    wf_records_free(&accumulator->records);
    free(accumulator->decimal);
    free(accumulator);
}

wf_status wf_accumulator_reset(wf_accumulator *accumulator, const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status && accumulator->device)
        status = wf_fill_async(accumulator->device, accumulator->resident, 0, sizeof(wf_aggregate),
                               settings.stream);
    if (status) return status;
    wf_records_reset(&accumulator->records);
    wf_state_empty(&accumulator->state, accumulator->uses_aggregate);
    accumulator->is_decimal = accumulator->has_loaded = false;
    accumulator->uses_aggregate = accumulator->device;
    return WF_OK;
}

uint32_t wf_accumulator_operations(const wf_accumulator *accumulator) {
    return accumulator ? accumulator->state.operations : 0;
}

uint32_t wf_accumulator_shape(const wf_accumulator *accumulator, uint64_t *shape) {
    if (!accumulator) return 0;
    const wf_shape *own = &accumulator->records.shape;
    if (shape) memcpy(shape, own->extent, own->rank * sizeof *shape);
    return own->rank;
}

int32_t wf_accumulator_is_integer(const wf_accumulator *accumulator) {
    return accumulator && !accumulator->state.floating;
}

wf_status wf_check_kept(const wf_accumulator *accumulator, wf_op op) {
    const wf_status status = wf_check_op(op);
    if (status || accumulator->state.operations & WF_KEEP(op)) return status;
    return wf_fail(WF_ERROR_ARGUMENT, "the accumulator does not keep the %s", wf_op_name(op));
}

static wf_status check_result(const wf_accumulator *accumulator, wf_op op, wf_type result_type,
                              const wf_options *options, wf_result_spec *spec) {
    const wf_status status = wf_check_kept(accumulator, op);
    if (status) return status;
    return wf_check_question(op, result_type, !accumulator->state.floating, options, spec);
}

wf_status wf_accumulator_result(const wf_accumulator *accumulator, wf_op op, void *result,
                                wf_type result_type, const wf_options *options) {
    wf_options settings;
    wf_state state;
    wf_result_spec spec;
    wf_status status = open_state(accumulator, options, &settings, &state);
    if (!status) status = check_result(accumulator, op, result_type, &settings, &spec);
    if (!status && wf_is_shaped(accumulator))
        return wf_shaped_result(accumulator, spec, result_type, settings.threads, result);
    if (!status) status = wf_check_host_result(result);
    if (!status && accumulator->is_decimal)
        return wf_write_decimal_result(accumulator, &state, spec, result_type, result);
    return status ? status : wf_write_result(&state.aggregate, spec, result_type, result);
}

wf_status wf_accumulator_result_async(const wf_accumulator *accumulator, wf_op op, void *result,
                                      wf_type result_type, wf_workspace *workspace,
                                      const wf_options *options) {
    wf_options settings;
    wf_result_spec spec;
    wf_status status = wf_check_resident(accumulator, workspace, options, &settings);
    if (!status) status = check_result(accumulator, op, result_type, &settings, &spec);
    if (!status) status = wf_check_device_result(result, result_type, 1, &settings);
    if (status) return status;
    return wf_gpu_answer(workspace, accumulator->resident, spec, result, settings.stream);
}

uint64_t wf_accumulator_word_count(const wf_accumulator *accumulator) {
    if (!accumulator) return 0;
    const uint64_t outputs = wf_is_shaped(accumulator) ? accumulator->records.shape.outputs : 1;
    return outputs * wf_state_word_count(&accumulator->state);
}

wf_status wf_accumulator_export(const wf_accumulator *accumulator, int64_t *words, uint64_t count,
                                const wf_options *options) {
    wf_options settings;
    wf_state state;
    const wf_status status = open_state(accumulator, options, &settings, &state);
    if (!status && wf_is_shaped(accumulator))
        return wf_shaped_export(&state, &accumulator->records, words, count, settings.threads);
    if (!status && accumulator->is_decimal)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "a state of decimal numbers has no words to export: save or merge it");
    return status ? status : wf_state_export(&state, words, count);
}

wf_status wf_accumulator_import(wf_accumulator *accumulator, const int64_t *words, uint64_t count,
                                const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_shaped_import(&accumulator->state, &accumulator->records, words, count,
                                settings.threads);
    wf_state state = accumulator->state;
    status = wf_state_import(&state, words, count);
    if (!status) status = wf_accumulator_write(accumulator, settings.stream, &state);
    if (!status) accumulator->is_decimal = accumulator->has_loaded = false;
    return status;
}

wf_status wf_accumulator_save(const wf_accumulator *accumulator, void *bytes, uint64_t capacity,
                              uint64_t *size, const wf_options *options) {
    wf_options settings;
    wf_state state;
    const wf_status status = open_state(accumulator, options, &settings, &state);
    if (status) return status;
    if (!accumulator->is_decimal)
        return wf_state_save(&state, &accumulator->records, bytes, capacity, size);
    wf_decimal decimal;
    wf_accumulator_gather(accumulator, &state, &decimal);
    return wf_decimal_save(&decimal, &state, bytes, capacity, size);
}
