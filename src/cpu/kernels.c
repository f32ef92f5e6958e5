#include "cpu/kernels.h"

#include "core/types.h"

#define KERNELS(X, suffix)                                                                         \
    X(sum, suffix)                                                                                 \
    X(squares, suffix)                                                                             \
    X(dot, suffix) X(bounds, suffix) X(find, suffix) X(widen, suffix) X(select, suffix)

#define PROTOTYPE(kernel, suffix) wf_##kernel##_kernel wf_##kernel##_##suffix;
#define DECLARATION(type, name, tier, tier_name) KERNELS(PROTOTYPE, name##_##tier_name)
#define DECLARATIONS(type, name, ...) WF_EACH_TIER(DECLARATION, type, name)
WF_ELEMENT_TYPES(DECLARATIONS)

#define FIELD(kernel, suffix) .kernel = wf_##kernel##_##suffix,
#define ROW(type, name, tier, tier_name) [tier][type] = {KERNELS(FIELD, name##_##tier_name)},
#define ROWS(type, name, ...) WF_EACH_TIER(ROW, type, name)
static const wf_cpu_kernels table[WF_TIERS][WF_TYPE_END] = {WF_ELEMENT_TYPES(ROWS)};

const wf_cpu_kernels *wf_cpu_kernels_for(wf_tier tier, wf_type type) {
    return &table[tier][type];
}
