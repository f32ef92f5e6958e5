/* Adding arrays to an accumulator, blocking and asynchronously. */
#include "api/accumulator.h"
#include "api/dispatch.h"
#include "core/integers.h"
#include "core/status.h"
#include "gpu/batch.h"

typedef struct array_list {
    wf_request request;
    const wf_array *x, *y;
    uint64_t length;
} array_list;

static wf_status start_list(array_list *list, const wf_accumulator *accumulator,
                            const wf_options *options) {
    if (wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT, "the accumulator has an output shape: add to it with "
                                          "wf_accumulator_add_axes or wf_accumulator_add_segments");
    if (list->length && !list->x) return wf_fail(WF_ERROR_ARGUMENT, "the list of arrays is NULL");
    if (list->length > 1 && options->placement)
        return wf_fail(WF_ERROR_ARGUMENT, "a placement is for a single array, not a list");
    return wf_request_start(&list->request, accumulator->state.operations, options);
}

/* Checks array i, and brings all of the state but its aggregate up to date. */
static wf_status take(const array_list *list, uint64_t i, wf_state *state, wf_input *input) {
    const wf_array *masks = list->request.options->mask;
    const wf_status status =
        wf_request_input(&list->request, &list->x[i], list->y ? &list->y[i] : NULL,
                         masks ? &masks[i] : NULL, state->positions, input);
    if (status) return status;
    state->positions = wf_larger(state->positions, input->end);
    state->is_placed |= list->request.options->placement != NULL;
    state->floating |= !input->is_integer;
    return WF_OK;
}

static wf_status name_array(wf_status status, const array_list *list, uint64_t i) {
    if (list->length == 1) return status;
    return wf_fail(status, "array %llu of the list: %s", (unsigned long long)i, wf_last_error());
}

wf_status wf_accumulator_add_arrays(wf_accumulator *accumulator, const wf_array *x,
                                    const wf_array *y, uint64_t arrays, const wf_options *options) {
    wf_options settings;
    array_list list = {.x = x, .y = y, .length = arrays};
    wf_state state;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (!status) status = start_list(&list, accumulator, &settings);
    if (!status) status = wf_accumulator_read(accumulator, settings.stream, &state);
    if (status) return status;
    for (uint64_t i = 0; i < arrays; i++) {
        wf_input input;
        status = take(&list, i, &state, &input);
        if (!status) status = wf_dispatch(&input, &settings, &state.aggregate);
        if (status) return name_array(status, &list, i);
    }
    return wf_accumulator_write(accumulator, settings.stream, &state);
}

wf_status wf_accumulator_add(wf_accumulator *accumulator, const void *data, uint64_t count,
                             wf_type type, const wf_options *options) {
    const wf_array x = wf_vector(data, count, type);
    return wf_accumulator_add_arrays(accumulator, &x, NULL, 1, options);
}

/* Nothing is queued until every array has passed. Also gives the set of their types. */
static wf_status check_list(const array_list *list, wf_state *state, uint32_t *types) {
    for (uint64_t i = 0; i < list->length; i++) {
        wf_input input;
        wf_status status = take(list, i, state, &input);
        if (!status) status = wf_check_operands_addressable(input.reach, list->request.options);
        if (status) return name_array(status, list, i);
        *types |= 1U << list->x[i].type;
    }
    return WF_OK;
}

static wf_status queue_types(const array_list *list, wf_state state, uint32_t types,
                             wf_batch *batch) {
    wf_status status = WF_OK;
    for (uint64_t i = 0; i < list->length && !status; i++) {
        wf_input input;
        status = take(list, i, &state, &input);
        if (!status && input.task.count && types >> list->x[i].type & 1)
            status = wf_batch_add(batch, &input.task);
    }
    return status;
}

wf_status wf_accumulator_add_async(wf_accumulator *accumulator, const wf_array *x,
                                   const wf_array *y, uint64_t arrays, wf_workspace *workspace,
                                   const wf_options *options) {
    wf_options settings;
    array_list list = {.x = x, .y = y, .length = arrays};
    wf_status status = wf_check_resident(accumulator, workspace, options, &settings);
    if (!status) status = start_list(&list, accumulator, &settings);
    if (status) return status;
    wf_state after = accumulator->state;
    uint32_t types = 0;
    status = check_list(&list, &after, &types);
    wf_batch batch;
    wf_batch_start(&batch, workspace, accumulator->resident, true, settings.stream);
    /* One type at a time, so that a list of mixed types still takes few launches. */
    for (; types && !status; types &= types - 1)
        status = queue_types(&list, accumulator->state, types & -types, &batch);
    if (!status) status = wf_batch_finish(&batch);
    if (!status) accumulator->state = after;
    return status;
}
