/* The table of kernels, made from the table of types, and the check that the exception flags work.
 * Unlike the templates, this is compiled once. */
#include "core/types.h"
#include "cpu/kernels/exceptions.h"
#include "cpu/kernels/kernels.h"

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
/* clang-format off */
#define OF_EVERY_TYPE(X, name, bytes, ...) \
    X(sum, name, __VA_ARGS__) X(squares, name, __VA_ARGS__) X(dot, name, __VA_ARGS__) \
    X(bounds, name, __VA_ARGS__) X(find, name, __VA_ARGS__) X(widen, name, __VA_ARGS__) \
    X(select, bytes, __VA_ARGS__) X(gather, bytes, __VA_ARGS__) \
    X(search_rows, bytes, __VA_ARGS__) X(search_columns, bytes, __VA_ARGS__) \
    X(offer_columns, bytes, __VA_ARGS__) X(decode_keys, bytes, __VA_ARGS__)
/* clang-format on */
#define OF_WF_TYPE_FLOATING(X, name, bytes, ...)                                                   \
    X(sum_rows, name, __VA_ARGS__)                                                                 \
    X(sum_columns, name, __VA_ARGS__) X(sum_listed_rows, name, __VA_ARGS__)
#define OF_WF_TYPE_SIGNED(X, name, bytes, ...)                                                     \
    X(add_rows, bytes, __VA_ARGS__) X(add_columns, bytes, __VA_ARGS__)
#define OF_WF_TYPE_UNSIGNED OF_WF_TYPE_SIGNED
#define OF_DOUBLES(X, ...)                                                                         \
    X(map, f64, __VA_ARGS__)                                                                       \
    X(flush, f64, __VA_ARGS__)                                                                     \
    X(merge, f64, __VA_ARGS__)                                                                     \
    X(finish, f64, __VA_ARGS__)                                                                    \
    X(scatter, f64, __VA_ARGS__)                                                                   \
    X(scatter_rows, f64, __VA_ARGS__)                                                              \
    X(collect, f64, __VA_ARGS__) X(scatter_halves, f64, __VA_ARGS__)

/* Each gives X(kernel, type or size, the tier's name, the tier, the type). */
#define TYPE_ON_TIER(tier, tier_name, X, type, name, bytes, of_kind)                               \
    OF_EVERY_TYPE(X, name, bytes, tier_name, tier, type)                                           \
    of_kind(X, name, bytes, tier_name, tier, type)
#define FLOATS_ON_TIER(tier, tier_name, X)                                                         \
    X(map, f32, tier_name, tier, WF_F32) OF_DOUBLES(X, tier_name, tier, WF_F64)

#define PROTOTYPE(kernel, name, tier_name, ...)                                                    \
    wf_##kernel##_kernel wf_##kernel##_##name##_##tier_name;
#define PROTOTYPES(type, name, bytes, kind, ...)                                                   \
    EACH_TIER(TYPE_ON_TIER, PROTOTYPE, type, name, bytes, OF_##kind)
/* NOLINTNEXTLINE(readability-redundant-declaration): types of one size share a kernel */
WF_ELEMENT_TYPES(PROTOTYPES)
EACH_TIER(FLOATS_ON_TIER, PROTOTYPE)

#define CELL(kernel, name, tier_name, tier, type)                                                  \
    [tier][type].kernel = wf_##kernel##_##name##_##tier_name,
#define CELLS(type, name, bytes, kind, ...)                                                        \
    EACH_TIER(TYPE_ON_TIER, CELL, type, name, bytes, OF_##kind)
static const wf_cpu_kernels table[WF_TIERS][WF_TYPE_END] = {WF_ELEMENT_TYPES(CELLS)
                                                                EACH_TIER(FLOATS_ON_TIER, CELL)};

const wf_cpu_kernels *wf_cpu_kernels_for(wf_tier tier, wf_type type) {
    return &table[tier][type];
}

/* ---- The exception flags --------------------------------------------------------------------- */

atomic_int wf_exceptions_status;

static uint32_t raised_by(double a, double b) {
    double numbers[] = {a, b};
    wf_take_exceptions(numbers);
    numbers[0] *= numbers[1];
    return wf_take_exceptions(numbers);
}

bool wf_exceptions_work(void) {
    int found = atomic_load_explicit(&wf_exceptions_status, memory_order_relaxed);
    if (found == WF_EXCEPTIONS_UNTRIED) {
        const bool work = raised_by(0.1, 0.1) == WF_INEXACT && !raised_by(3, 3) &&
                          raised_by(1e-300, 1e-300) == (WF_UNDERFLOW | WF_INEXACT) &&
                          raised_by(1e300, 1e300) == (WF_OVERFLOW | WF_INEXACT);
        found = work ? WF_EXCEPTIONS_WORK : WF_EXCEPTIONS_ARE_DEAD;
        atomic_store_explicit(&wf_exceptions_status, found, memory_order_relaxed);
    }
    return found == WF_EXCEPTIONS_WORK;
}
