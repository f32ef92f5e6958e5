/* From an output's state to its results, through the fast path's rounding test. Besides what
 * common/fragment.cuh lists, a compilation defines FAMILY. */
#ifndef WF_GPU_KERNELS_KEYED_RESULTS_CUH
#define WF_GPU_KERNELS_KEYED_RESULTS_CUH

#include "gpu/kernels/fast/results.cuh"
#include "gpu/kernels/keyed/keys.cuh"

/* A result's value before the call adds to it. */
DEVICE wf_dd old_result(uint64_t bits, wf_format format) {
    if (!format.precision)
        return wf_dd_from_integer(extend_integer(bits, format), format.is_signed);
    if (format.bytes == 8) return wf_dd_exactly(wf_from_bits(bits));
    return wf_dd_exactly(widen_float((uint32_t)bits, format.bytes, wf_exponent_bits(format)));
}

DEVICE void add_old_result(totals *mine, wf_dd old) {
#if HAS_ONE_MOMENT && VALUE_BITS == 32
    add_outwards(&mine->low, &mine->high, old.head, old.head);
#else
    mine->specials |= special_bit(old.head);
    wf_dd_add_to(&mine->sum, MAY_SCALE && mine->is_scaled ? scaled_down(old) : old);
#endif
}

/* Writes an output's results. Returns a bit for each statistic that is undecided; a result that the
 * call adds to then keeps its old value. An extreme is never undecided, though it may be an error,
 * and a family that has none passes those by. */
DEVICE uint32_t try_results(state *mine, const wf_group_params *params,
                            const wf_keyed_params *keyed, uint32_t output) {
    const wf_format format = params->output[0].spec.format;
    wf_result_bits old = {};
    if (keyed->adds_to_results) {
        old.word[0] = load_integer(result_of(params->output, output), format.bytes);
        add_old_result(&mine->sums, old_result(old.word[0], format));
    }
    uint32_t undecided = 0;
#pragma unroll 1
    for (uint32_t o = 0; o < (HAS_MOMENTS && !HAS_ONE_MOMENT ? params->outputs : 1); o++) {
        const bool is_extreme = !HAS_ONE_MOMENT && wf_is_ordering(params->output[o].spec.formula);
        if ((is_extreme && EXTREMES == 0) || write_result(mine, params, o, output)) continue;
        if (!is_extreme)
            undecided |= 1u << o;
        else
            record_error(&params->errors, mine->best[0].index == NO_INDEX
                                              ? params->errors.empty
                                              : params->errors.overflow);
    }
    if (undecided && keyed->adds_to_results)
        store_result(result_of(params->output, output), &old, format.bytes);
    return undecided;
}

#endif
