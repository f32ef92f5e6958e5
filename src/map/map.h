/* A map as back ends get it: a straight-line program, and the same program as CUDA source. */
#ifndef WF_MAP_MAP_H
#define WF_MAP_MAP_H

#include <stdbool.h>

#include "core/buffer.h"
#include "warpfold.h"

typedef enum wf_map_op {
    /* Of one operand. A copy is only for a map that computes nothing, such as "x". */
    WF_MAP_COPY,
    WF_MAP_NEGATE,
    WF_MAP_ABS,
    WF_MAP_SQRT,
    /* Of two. */
    WF_MAP_ADD,
    WF_MAP_SUBTRACT,
    WF_MAP_MULTIPLY,
    WF_MAP_DIVIDE,
    WF_MAP_LESS,
    WF_MAP_LESS_EQUAL,
    WF_MAP_GREATER,
    WF_MAP_GREATER_EQUAL,
    WF_MAP_EQUAL,
    WF_MAP_NOT_EQUAL,
    WF_MAP_MIN,
    WF_MAP_MAX,
    /* Of three. */
    WF_MAP_WHERE
} wf_map_op;

enum {
    WF_MAP_MAX_OPERANDS = 3,
    /* Operands are computed largest first, so one result waits only while at most half of a tree is
     * computed, and two while at most a third is. A tree of n operations then needs no more than
     * 1 + 2 log3(n) slots, and each operation takes a byte of text: 1 + 2 log3(4096) < 17. */
    WF_MAP_SLOTS = 16
};

static inline int wf_map_arity(wf_map_op op) {
    return op < WF_MAP_ADD ? 1 : op < WF_MAP_WHERE ? 2 : 3;
}

typedef enum wf_map_kind {
    WF_MAP_X,
    WF_MAP_Y,
    WF_MAP_SCALAR,
    WF_MAP_LITERAL,
    WF_MAP_RESULT /* of an operation */
} wf_map_kind;

typedef struct wf_map_value {
    wf_map_kind kind;
    uint32_t index; /* of a scalar or a result */
    uint32_t f32;   /* a literal's bits in each type */
    uint64_t f64;
} wf_map_value;

/* Results are named by their slots. A step may write to a slot that it reads. */
typedef struct wf_map_step {
    wf_map_op op;
    uint32_t slot;
    wf_map_value operand[WF_MAP_MAX_OPERANDS];
} wf_map_step;

struct wf_map {
    bool uses_x, uses_y;
    uint32_t scalar_count;
    wf_buffer f32_source, f64_source;
    uint32_t step_count; /* at least 1; the last step gives the map's value, in slot 0 */
    wf_map_step step[];
};

/* CUDA source, which the map owns, that needs no header and defines
 *     static __device__ __forceinline__ T map_value(T x, T y, const T *p)
 * where T is float for WF_F32 and double for WF_F64. Its other names start with map_. It must be
 * compiled without fused multiply-add or fast-math options. Maps that differ only in their spelling
 * have the same source. Which NaN it gives is unspecified. */
const char *wf_map_source(const wf_map *map, wf_type map_type);

#endif
