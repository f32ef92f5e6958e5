/* Adding numbers as text spells them to an accumulator. */
#include "state/numbers.h"

#include <stdlib.h>
#include <string.h>

#include "api/accumulator.h"
#include "api/request.h"
#include "core/integers.h"
#include "core/status.h"

static wf_status check_call(const wf_accumulator *accumulator, const wf_numbers *numbers,
                            const wf_options *options) {
    if (accumulator->device) return wf_fail_for_decimal_on_gpu();
    if (wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT, "an accumulator with an output shape takes no numbers");
    if (options->mask)
        return wf_fail(WF_ERROR_ARGUMENT, "numbers take no mask: mark those to leave out as "
                                          "WF_NUMBER_MISSING");
    if (numbers->count && !numbers->x) return wf_fail(WF_ERROR_ARGUMENT, "the numbers are NULL");
    if (numbers->count > PTRDIFF_MAX / sizeof(wf_number))
        return wf_fail(WF_ERROR_ARGUMENT, "the numbers would not fit in the address space");
    const bool is_dot = numbers->parts & WF_PART_DOT;
    if (is_dot && options->map) return wf_fail(WF_ERROR_ARGUMENT, "dot takes no map");
    if (!numbers->count) return WF_OK;
    return wf_check_second(is_dot || (options->map && wf_map_uses_y(options->map)), numbers->y,
                           options->map);
}

/* Also clears `is_used` for those that are missing. */
static wf_status round_numbers(const wf_number *numbers, char name, uint64_t count, uint64_t *bits,
                               uint8_t *is_used, bool *is_any_missing) {
    for (uint64_t i = 0; i < count; i++) {
        wf_element element;
        const wf_status status = wf_element_of_number(&numbers[i], name, i, &element);
        if (status) return status;
        bits[i] = wf_element_round(&element);
        if (element.kind != WF_EXTREME_NONE) continue;
        is_used[i] = false;
        *is_any_missing = true;
    }
    return WF_OK;
}

static wf_status add_mapped(wf_accumulator *accumulator, const wf_numbers *numbers,
                            wf_options options) {
    const uint64_t count = numbers->count, arrays = wf_map_uses_y(options.map) ? 2 : 1;
    uint64_t *bits = malloc(count * (arrays * sizeof *bits + 1) + 1);
    if (!bits) return wf_fail(WF_ERROR_MEMORY, "out of host memory for the numbers of a map");
    uint8_t *is_used = memset(bits + arrays * count, true, count);
    bool is_any_missing = false;
    wf_status status = round_numbers(numbers->x, 'x', count, bits, is_used, &is_any_missing);
    if (!status && arrays == 2)
        status = round_numbers(numbers->y, 'y', count, bits + count, is_used, &is_any_missing);
    const wf_array x = wf_vector(bits, count, WF_F64), y = wf_vector(bits + count, count, WF_F64);
    const wf_array mask = wf_vector(is_used, count, WF_U8);
    options.mask = is_any_missing ? &mask : NULL;
    options.device = NULL;
    options.stream = NULL;
    options.threads = 1;
    if (!status)
        status = wf_accumulator_add_arrays(accumulator, &x, arrays == 2 ? &y : NULL, 1, &options);
    free(bits);
    return status;
}

/* Gives the numbers their indices, and the state's positions after them. */
static wf_status place(wf_numbers *numbers, const wf_placement *placement, uint64_t *positions) {
    numbers->origin = placement ? placement->origin : *positions;
    numbers->index_stride = placement ? placement->strides[0] : 1;
    if (!numbers->count) return WF_OK;
    uint64_t last;
    if (__builtin_mul_overflow(numbers->count - 1, numbers->index_stride, &last) ||
        __builtin_add_overflow(last, numbers->origin, &last) || last >= INT64_MAX)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the indices of the data reach 2^63");
    *positions = wf_larger(*positions, last + 1);
    return WF_OK;
}

static wf_status add_exactly(wf_accumulator *accumulator, wf_numbers *numbers,
                             const wf_placement *placement) {
    wf_state *state = &accumulator->state;
    if (numbers->count > (uint64_t)(INT64_MAX - state->aggregate.count))
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the count of elements reaches 2^63");
    uint64_t positions = state->positions;
    wf_decimal decimal;
    wf_number_counts counts;
    wf_accumulator_unpack(accumulator, &decimal);
    wf_status status = place(numbers, placement, &positions);
    if (!status) status = wf_aggregate_numbers(numbers, &decimal, &counts);
    if (!status) status = wf_decimal_reserve(&accumulator->decimal, &decimal);
    if (status) return status;
    wf_accumulator_pack(accumulator, &decimal);
    state->positions = positions;
    state->is_placed |= placement != NULL;
    state->floating |= counts.floating;
    state->aggregate.count += counts.used;
    for (int i = 0; i < WF_SPECIAL_KINDS; i++) state->aggregate.sum.special[i] += counts.special[i];
    return WF_OK;
}

wf_status wf_accumulator_add_numbers(wf_accumulator *accumulator, const wf_number *x,
                                     const wf_number *y, uint64_t count,
                                     const wf_options *options) {
    wf_options settings;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (status) return status;
    wf_numbers numbers = {.x = x,
                          .y = y,
                          .count = count,
                          .parts = wf_parts_for(accumulator->state.operations),
                          .skip_nan = settings.flags & WF_SKIP_NAN,
                          .wants_indices = wf_needs_indices(accumulator->state.operations)};
    status = check_call(accumulator, &numbers, &settings);
    if (status) return status;
    return settings.map ? add_mapped(accumulator, &numbers, settings)
                        : add_exactly(accumulator, &numbers, settings.placement);
}
