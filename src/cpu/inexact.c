#include "cpu/inexact.h"

atomic_int wf_inexact_finding;

static bool is_flagged(double a, double b) {
    double numbers[] = {a, b};
    wf_take_inexact(numbers);
    numbers[0] += numbers[1];
    return wf_take_inexact(numbers);
}

bool wf_inexact_works(void) {
    int found = atomic_load_explicit(&wf_inexact_finding, memory_order_relaxed);
    if (found == WF_INEXACT_UNTRIED) {
        found = is_flagged(1, 0x1p-60) && !is_flagged(1, 1) ? WF_INEXACT_WORKS : WF_INEXACT_IS_DEAD;
        atomic_store_explicit(&wf_inexact_finding, found, memory_order_relaxed);
    }
    return found == WF_INEXACT_WORKS;
}
