/* The public accumulator: its life, combining it with others, its results, and its words and saved
 * bytes. The work is done in src/state; this file finds where the state lives. add.c,
 * add_groups.c and add_keyed.c put the data in. */
#include "api/accumulator.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/dispatch.h"
#include "core/status.h"
#include "exact/finish.h"
#include "gpu/gpu.h"
#include "state/saved.h"

/* ---- Checking, reading and writing ----------------------------------------------------------- */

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

static const wf_state_header *header_of(const wf_accumulator *accumulator) {
    return wf_is_shaped(accumulator) ? &accumulator->shaped.header : &accumulator->state.header;
}

wf_status wf_accumulator_read(const wf_accumulator *accumulator, wf_stream *stream,
                              wf_state *state) {
    wf_state_copy(state, &accumulator->state);
    if (!accumulator->device) return WF_OK;
    wf_aggregate aggregate;
    const wf_status status = wf_copy(accumulator->device, WF_FROM_DEVICE, &aggregate,
                                     accumulator->resident, sizeof aggregate, stream);
    if (!status) wf_state_add_aggregate(state, &aggregate);
    return status;
}

wf_status wf_accumulator_write(wf_accumulator *accumulator, wf_stream *stream,
                               const wf_state *state) {
    if (!accumulator->device) {
        wf_state_copy(&accumulator->state, state);
        return WF_OK;
    }
    wf_aggregate aggregate;
    wf_state_to_aggregate(state, &aggregate);
    const wf_status status = wf_copy(accumulator->device, WF_TO_DEVICE, accumulator->resident,
                                     &aggregate, sizeof aggregate, stream);
    if (status) return status;
    wf_state_start(&accumulator->state, state->header);
    accumulator->state.positions = state->positions;
    return WF_OK;
}

/* ---- Creating and destroying ----------------------------------------------------------------- */

static wf_status check_creation(wf_accumulator **accumulator, const wf_options *given,
                                wf_options *options) {
    if (!accumulator) return wf_fail(WF_ERROR_ARGUMENT, "the place for the accumulator is NULL");
    return wf_check_options(given, options);
}

size_t wf_accumulator_max_bytes(void) {
    return offsetof(wf_accumulator, state) + wf_state_size(wf_fields_for(WF_KEEP_STATS));
}

/* Takes over the memory of `shaped`, even if it fails. A NULL device, or the CPU, is the host. */
static wf_status make(const wf_state *state, wf_shaped *shaped, wf_device *device,
                      wf_stream *stream, wf_accumulator **accumulator) {
    wf_accumulator *made =
        malloc(offsetof(wf_accumulator, state) + wf_state_size(state->header.fields));
    if (!made) {
        wf_shaped_free(shaped);
        return wf_fail(WF_ERROR_MEMORY, "out of host memory for an accumulator");
    }
    memset(made, 0, offsetof(wf_accumulator, state));
    made->shaped = *shaped;
    wf_status status = WF_OK;
    if (wf_is_gpu(device) && !wf_is_shaped(made)) {
        made->device = device;
        status = state->header.is_decimal
                     ? wf_fail_for_decimal_on_gpu()
                     : wf_alloc(device, sizeof *made->resident, (void **)&made->resident);
    }
    if (!status) status = wf_accumulator_write(made, stream, state);
    if (status)
        wf_accumulator_destroy(made);
    else
        *accumulator = made;
    return status;
}

wf_status wf_accumulator_create(uint32_t operations, const wf_options *options,
                                wf_accumulator **accumulator) {
    wf_state_header header;
    wf_options settings;
    wf_status status = wf_header_for(operations, &header);
    if (!status) status = check_creation(accumulator, options, &settings);
    if (status) return status;
    wf_state empty;
    wf_state_start(&empty, header);
    return make(&empty, &(wf_shaped){0}, settings.device, settings.stream, accumulator);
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
    wf_state_header header;
    wf_options settings;
    wf_shape outputs = {0};
    wf_status status = wf_header_for(operations, &header);
    if (!status) status = take_shape(rank, shape, &outputs);
    if (!status) status = check_creation(accumulator, options, &settings);
    if (status) return status;
    wf_state empty;
    wf_state_start(&empty, header);
    wf_shaped shaped = wf_shaped_empty(header, outputs);
    return make(&empty, &shaped, NULL, NULL, accumulator);
}

void wf_accumulator_destroy(wf_accumulator *accumulator) {
    if (!accumulator) return;
    wf_hold_message();
    if (accumulator->resident) wf_free(accumulator->device, accumulator->resident);
    wf_release_message();
    wf_shaped_free(&accumulator->shaped);
    free(accumulator);
}

wf_status wf_accumulator_reset(wf_accumulator *accumulator, const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status && accumulator->device)
        status = wf_fill_async(accumulator->device, accumulator->resident, 0, sizeof(wf_aggregate),
                               settings.stream);
    if (status) return status;
    const wf_state_header header = accumulator->state.header;
    wf_state_start(&accumulator->state,
                   (wf_state_header){.operations = header.operations, .fields = header.fields});
    wf_shaped_reset(&accumulator->shaped);
    accumulator->has_loaded = false;
    return WF_OK;
}

uint32_t wf_accumulator_operations(const wf_accumulator *accumulator) {
    return accumulator ? header_of(accumulator)->operations : 0;
}

uint32_t wf_accumulator_shape(const wf_accumulator *accumulator, uint64_t *shape) {
    if (!accumulator) return 0;
    const wf_shape *own = &accumulator->shaped.shape;
    if (shape) memcpy(shape, own->extent, own->rank * sizeof *shape);
    return own->rank;
}

int32_t wf_accumulator_is_integer(const wf_accumulator *accumulator) {
    return accumulator && !header_of(accumulator)->is_floating;
}

/* ---- Merging, appending and subtracting ------------------------------------------------------ */

static wf_status combine_states(wf_accumulator *accumulator, const wf_accumulator *other,
                                wf_combination how, wf_stream *stream) {
    if (accumulator->device && other->state.header.is_decimal) return wf_fail_for_decimal_on_gpu();
    /* If they are on two GPUs, the stream is the first one's. */
    const bool shares_stream = !accumulator->device || accumulator->device == other->device;
    wf_state state, operand;
    wf_status status = wf_accumulator_read(accumulator, stream, &state);
    if (!status) status = wf_accumulator_read(other, shares_stream ? stream : NULL, &operand);
    if (status) return status;
    status = wf_state_combine(&state, &operand, how);
    const bool has_loaded = accumulator->has_loaded || other->has_loaded;
    if (status && how == WF_COMBINE_SUBTRACT && has_loaded && !accumulator->device) {
        /* What is left may be too large for arrays to give, but not for decimals. */
        state.header.is_decimal = true;
        status = wf_state_combine(&state, &operand, how);
    }
    if (!status) status = wf_accumulator_write(accumulator, stream, &state);
    if (!status) accumulator->has_loaded = has_loaded;
    return status;
}

static wf_status combine(wf_accumulator *accumulator, const wf_accumulator *other,
                         const wf_options *options, wf_combination how) {
    if (!other) return wf_fail(WF_ERROR_ARGUMENT, "the other accumulator is NULL");
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status)
        status = wf_shape_match(&accumulator->shaped.shape, &other->shaped.shape, "the other");
    if (status) return status;
    return wf_is_shaped(accumulator)
               ? wf_shaped_combine(&accumulator->shaped, &other->shaped, how, settings.threads)
               : combine_states(accumulator, other, how, settings.stream);
}

wf_status wf_accumulator_merge(wf_accumulator *accumulator, const wf_accumulator *other,
                               const wf_options *options) {
    return combine(accumulator, other, options, WF_COMBINE_MERGE);
}

wf_status wf_accumulator_append(wf_accumulator *accumulator, const wf_accumulator *other,
                                const wf_options *options) {
    return combine(accumulator, other, options, WF_COMBINE_APPEND);
}

wf_status wf_accumulator_subtract(wf_accumulator *accumulator, const wf_accumulator *other,
                                  const wf_options *options) {
    return combine(accumulator, other, options, WF_COMBINE_SUBTRACT);
}

/* ---- Results --------------------------------------------------------------------------------- */

static wf_status check_kept(const wf_accumulator *accumulator, wf_op op) {
    const wf_status status = wf_check_op(op);
    if (status || header_of(accumulator)->operations & WF_KEEP(op)) return status;
    return wf_fail(WF_ERROR_ARGUMENT, "the accumulator does not keep the %s", wf_op_name(op));
}

static wf_status check_result(const wf_accumulator *accumulator, wf_op op, wf_type result_type,
                              const wf_options *options, wf_result_spec *spec) {
    const wf_status status = check_kept(accumulator, op);
    if (status) return status;
    return wf_check_spec(op, result_type, !header_of(accumulator)->is_floating, options, spec);
}

wf_status wf_accumulator_result(const wf_accumulator *accumulator, wf_op op, void *result,
                                wf_type result_type, const wf_options *options) {
    wf_options settings;
    wf_result_spec spec;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status) status = check_result(accumulator, op, result_type, &settings, &spec);
    if (status || (wf_is_shaped(accumulator) && !accumulator->shaped.shape.outputs)) return status;
    status = wf_check_host_result(result);
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_shaped_finish(&accumulator->shaped, &spec, result_type, result, settings.threads);
    wf_state state;
    status = wf_accumulator_read(accumulator, settings.stream, &state);
    return status ? status : wf_state_result(&state, &spec, result_type, result);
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

static wf_status spell(const wf_state *state, wf_op op, char text[WF_SPELLING_BYTES]) {
    return wf_outcome_status(wf_state_spell(state, wf_ops[op].formula, text), op, WF_I256);
}

wf_status wf_accumulator_spell(const wf_accumulator *accumulator, wf_op op, uint64_t output,
                               char text[WF_SPELLING_BYTES]) {
    const wf_status status = check_kept(accumulator, op);
    if (status) return status;
    if (!wf_is_shaped(accumulator)) return spell(&accumulator->state, op, text);
    wf_state state;
    wf_state_start(&state, accumulator->shaped.header);
    wf_shaped_get(&accumulator->shaped, output, &state);
    return spell(&state, op, text);
}

static wf_status check_digits(const wf_accumulator *accumulator, wf_op op, const char *text) {
    const wf_status status = check_kept(accumulator, op);
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the accumulator has an output shape, and digits are for a single result");
    if (!wf_is_whole(op, !accumulator->state.header.is_floating))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the %s is floating, and digits are for an integer result", wf_op_name(op));
    return wf_check_host_result(text);
}

wf_status wf_accumulator_result_digits(const wf_accumulator *accumulator, wf_op op, char *text,
                                       uint64_t capacity, const wf_options *options) {
    wf_options settings;
    wf_state state;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status) status = check_digits(accumulator, op, text);
    if (!status) status = wf_accumulator_read(accumulator, settings.stream, &state);
    if (status) return status;
    char spelled[WF_SPELLING_BYTES];
    const bool is_empty = wf_is_ordering(wf_ops[op].formula) && !state.count;
    const char *digits = is_empty && settings.if_empty ? settings.if_empty : spelled;
    if (digits == spelled) status = spell(&state, op, spelled);
    if (status) return status;
    const size_t size = strlen(digits) + 1;
    if (size > capacity)
        return wf_fail(WF_ERROR_OVERFLOW,
                       "overflow: the %s needs %zu bytes, but there is room for %" PRIu64,
                       wf_op_name(op), size, capacity);
    memcpy(text, digits, size);
    return WF_OK;
}

bool wf_accumulator_sum_equals(const wf_accumulator *accumulator, const wf_number *number) {
    wf_element element;
    if (number->kind >= WF_NUMBER_INFINITY || wf_element_of_number(number, 'x', 0, &element))
        return false;
    wf_big difference, sum;
    wf_element_to_big(&element, &difference);
    wf_big_negate(&difference);
    if (wf_has_moment(accumulator->state.header.fields, WF_MOMENT_X)) {
        /* The programs that write totals leave NaNs out, but no finite total has an infinity. */
        if (wf_specials_seen(accumulator->state.special[WF_AMONG_X]) & ~(1u << WF_NAN))
            return false;
        wf_big_copy(&sum, &accumulator->state.moment[WF_MOMENT_X]);
        wf_big_add(&difference, &sum);
    }
    return difference.count == 0;
}

/* ---- Words and saved bytes ------------------------------------------------------------------- */

static uint64_t count_outputs(const wf_accumulator *accumulator) {
    return wf_is_shaped(accumulator) ? accumulator->shaped.shape.outputs : 1;
}

uint64_t wf_accumulator_word_count(const wf_accumulator *accumulator) {
    if (!accumulator) return 0;
    return count_outputs(accumulator) * wf_word_count(header_of(accumulator)->fields);
}

static wf_status check_words(const wf_accumulator *accumulator, const int64_t *words,
                             uint64_t count) {
    return wf_check_words(header_of(accumulator)->fields, count_outputs(accumulator), words, count);
}

wf_status wf_accumulator_export(const wf_accumulator *accumulator, int64_t *words, uint64_t count,
                                const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status && header_of(accumulator)->is_decimal)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "a state of decimal numbers has no words to export: save or merge it");
    if (!status) status = check_words(accumulator, words, count);
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_shaped_export(&accumulator->shaped, words, settings.threads);
    wf_state state;
    status = wf_accumulator_read(accumulator, settings.stream, &state);
    if (!status) wf_state_export(&state, words);
    return status;
}

wf_status wf_accumulator_import(wf_accumulator *accumulator, const int64_t *words, uint64_t count,
                                const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status) status = check_words(accumulator, words, count);
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_shaped_import(&accumulator->shaped, words, settings.threads);
    wf_state state;
    wf_state_start(&state, accumulator->state.header);
    status = wf_state_import(&state, words);
    if (!status) status = wf_accumulator_write(accumulator, settings.stream, &state);
    if (!status) accumulator->has_loaded = false;
    return status;
}

wf_status wf_accumulator_save(const wf_accumulator *accumulator, void *bytes, uint64_t capacity,
                              uint64_t *size, const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (status) return status;
    if (wf_is_shaped(accumulator))
        return wf_shaped_save(&accumulator->shaped, bytes, capacity, size, settings.threads);
    wf_state state;
    status = wf_accumulator_read(accumulator, settings.stream, &state);
    return status ? status : wf_state_save(&state, bytes, capacity, size);
}

wf_status wf_accumulator_load(const void *bytes, uint64_t size, const wf_options *options,
                              wf_accumulator **accumulator) {
    wf_options settings;
    wf_state state;
    wf_shaped shaped;
    wf_status status = check_creation(accumulator, options, &settings);
    if (!status) status = wf_state_load(bytes, size, &state, &shaped);
    if (!status) status = make(&state, &shaped, settings.device, settings.stream, accumulator);
    if (!status) (*accumulator)->has_loaded = true;
    return status;
}
