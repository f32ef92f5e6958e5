/* For kernels that check themselves: their first parameter gets the line of a failed check. */
#ifndef WF_TESTS_RUNTIME_EMU_CHECK_CUH
#define WF_TESTS_RUNTIME_EMU_CHECK_CUH

struct outcome {
    unsigned failed_line, checks;
};

#define CHECK(condition) record(result, condition, __LINE__)

static __device__ void record(outcome *result, bool holds, unsigned line) {
    atomicAdd(&result->checks, 1);
    if (!holds) atomicCAS(&result->failed_line, 0, line);
}

#endif
