/* The table of kernels, made from the table of types, and the check that the inexact flag works.
 * Unlike the templates, this is compiled once. */
#include "core/types.h"
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/window.h"

/* ---- The table ------------------------------------------------------------------------------- */

/* The build compiles the templates for the same tiers. */
#ifdef WF_PORTABLE_ONLY
#define EACH_TIER(X, ...) X(WF_TIER_PORTABLE, portable, __VA_ARGS__)
#elif defined(__x86_64__)
#define EACH_TIER(X, ...)                                                                          \
    X(WF_TIER_PORTABLE, portable, __VA_ARGS__)                                                     \
    X(WF_TIER_AVX2, avx2, __VA_ARGS__) X(WF_TIER_AVX512, avx512, __VA_ARGS__)
#else
#define EACH_TIER(X, ...)                                                                          \
    X(WF_TIER_PORTABLE, portable, __VA_ARGS__) X(WF_TIER_NEON, neon, __VA_ARGS__)
#endif

/* Lists of kernels: X(kernel, the type or size that it is compiled for, the rest...) */
#define OF_EVERY_TYPE(X, name, bytes, ...)                                                         \
    X(sum, name, __VA_ARGS__)                                                                      \
    X(squares, name, __VA_ARGS__)                                                                  \
    X(dot, name, __VA_ARGS__)                                                                      \
    X(bounds, name, __VA_ARGS__)                                                                   \
    X(find, name, __VA_ARGS__) X(widen, name, __VA_ARGS__) X(select, bytes, __VA_ARGS__)
#define OF_NATIVE_FLOATS(X, name, ...)                                                             \
    X(map, name, __VA_ARGS__)                                                                      \
    X(sum_rows, name, __VA_ARGS__)                                                                 \
    X(sum_columns, name, __VA_ARGS__)                                                              \
    X(search_rows, name, __VA_ARGS__) X(search_columns, name, __VA_ARGS__)
#define OF_DOUBLES(X, ...)                                                                         \
    X(mark_used, f64, __VA_ARGS__)                                                                 \
    X(flush, f64, __VA_ARGS__) X(merge, f64, __VA_ARGS__) X(finish, f64, __VA_ARGS__)

/* Each gives X(kernel, type or size, the tier's name, the tier, the type). */
#define TYPE_ON_TIER(tier, tier_name, X, type, name, bytes)                                        \
    OF_EVERY_TYPE(X, name, bytes, tier_name, tier, type)
#define FLOATS_ON_TIER(tier, tier_name, X)                                                         \
    OF_NATIVE_FLOATS(X, f32, tier_name, tier, WF_F32)                                              \
    OF_NATIVE_FLOATS(X, f64, tier_name, tier, WF_F64) OF_DOUBLES(X, tier_name, tier, WF_F64)

#define PROTOTYPE(kernel, name, tier_name, ...)                                                    \
    wf_##kernel##_kernel wf_##kernel##_##name##_##tier_name;
#define PROTOTYPES(type, name, bytes, ...) EACH_TIER(TYPE_ON_TIER, PROTOTYPE, type, name, bytes)
/* NOLINTNEXTLINE(readability-redundant-declaration): types of one size share a kernel */
WF_ELEMENT_TYPES(PROTOTYPES)
EACH_TIER(FLOATS_ON_TIER, PROTOTYPE)

#define CELL(kernel, name, tier_name, tier, type)                                                  \
    [tier][type].kernel = wf_##kernel##_##name##_##tier_name,
#define CELLS(type, name, bytes, ...) EACH_TIER(TYPE_ON_TIER, CELL, type, name, bytes)
static const wf_cpu_kernels table[WF_TIERS][WF_TYPE_END] = {WF_ELEMENT_TYPES(CELLS)
                                                                EACH_TIER(FLOATS_ON_TIER, CELL)};

const wf_cpu_kernels *wf_cpu_kernels_for(wf_tier tier, wf_type type) {
    return &table[tier][type];
}

/* ---- The inexact flag ------------------------------------------------------------------------ */

atomic_int wf_inexact_status;

static bool is_flagged(double a, double b) {
    double numbers[] = {a, b};
    wf_take_inexact(numbers);
    numbers[0] += numbers[1];
    return wf_take_inexact(numbers);
}

bool wf_inexact_works(void) {
    int found = atomic_load_explicit(&wf_inexact_status, memory_order_relaxed);
    if (found == WF_INEXACT_UNTRIED) {
        found = is_flagged(1, 0x1p-60) && !is_flagged(1, 1) ? WF_INEXACT_WORKS : WF_INEXACT_IS_DEAD;
        atomic_store_explicit(&wf_inexact_status, found, memory_order_relaxed);
    }
    return found == WF_INEXACT_WORKS;
}
