/* Evaluates a map's program in f32 or f64. It takes each step over a whole block of elements, so
 * that choosing the step costs little, and the blocks of all the intermediate values fit the L1
 * cache. */
#include "cpu/kernels/element.h"
#include "cpu/kernels/kernels.h"
#include "map/map.h"

#if !defined(__x86_64__)
#include <arm_neon.h>
#elif VECTOR_BYTES > 16
#include <immintrin.h>
#else
#include <emmintrin.h>
#endif

/* ---- Operations on vectors ------------------------------------------------------------------- */

#if ELEMENT_BITS == 32
typedef float real;
#define X86_SUFFIX _ps
#else
typedef double real;
#define X86_SUFFIX _pd
#endif
typedef VECTOR_OF(real) vector_real;

/* Every x86-64 has SSE2 and every AArch64 has NEON, so the portable tier may use them too. */
#if !defined(__x86_64__)
#define NATIVE(name) PASTE(v##name, q_f, ELEMENT_BITS)
#elif VECTOR_BYTES == 64
#define NATIVE(name) PASTE(_mm512_, name, X86_SUFFIX)
#elif VECTOR_BYTES == 32
#define NATIVE(name) PASTE(_mm256_, name, X86_SUFFIX)
#else
#define NATIVE(name) PASTE(_mm_, name, X86_SUFFIX)
#endif

/* Through the bits, because 0 + value would lose the sign of -0. */
static inline vector_real broadcast(real value) {
    element_bits bits;
    memcpy(&bits, &value, sizeof bits);
    return (vector_real)((vector_bits){0} | bits);
}

/* The lesser, by the reductions' rules, which NEON's instruction follows. That of x86 gives its
 * second operand for NaNs and for equals, and the or of both orders is then a NaN if either is, and
 * -0 if they are both zeros. */
static inline vector_real minimum(vector_real a, vector_real b) {
#ifdef __x86_64__
    return (vector_real)((vector_bits)NATIVE(min)(a, b) | (vector_bits)NATIVE(min)(b, a));
#else
    return NATIVE(min)(a, b);
#endif
}

static inline vector_real choose(vector_bits mask, vector_real a, vector_real b) {
    return (vector_real)((mask & (vector_bits)a) | (~mask & (vector_bits)b));
}

static inline vector_real one_where(vector_bits mask) {
    return (vector_real)(mask & (vector_bits)broadcast(1));
}

SPECIALISED vector_real operate(wf_map_op op, vector_real a, vector_real b, vector_real c) {
    switch (op) {
    case WF_MAP_COPY: break;
    case WF_MAP_NEGATE: return -a;
    case WF_MAP_ABS: return (vector_real)((vector_bits)a & (SIGN_BIT - 1));
    case WF_MAP_SQRT: return NATIVE(sqrt)(a);
    case WF_MAP_ADD: return a + b;
    case WF_MAP_SUBTRACT: return a - b;
    case WF_MAP_MULTIPLY: return a * b;
    case WF_MAP_DIVIDE: return a / b;
    case WF_MAP_LESS: return one_where((vector_bits)(a < b));
    case WF_MAP_LESS_EQUAL: return one_where((vector_bits)(a <= b));
    case WF_MAP_GREATER: return one_where((vector_bits)(a > b));
    case WF_MAP_GREATER_EQUAL: return one_where((vector_bits)(a >= b));
    case WF_MAP_EQUAL: return one_where((vector_bits)(a == b));
    case WF_MAP_NOT_EQUAL: return one_where((vector_bits)(a != b));
    case WF_MAP_MIN: return minimum(a, b);
    case WF_MAP_MAX: return -minimum(-a, -b);
    case WF_MAP_WHERE: return choose((vector_bits)(a != 0), b, c);
    }
    return a;
}

/* ---- Running the program --------------------------------------------------------------------- */

enum { BLOCK_BYTES = 1024, BLOCK = BLOCK_BYTES / sizeof(real), BLOCK_VECTORS = BLOCK / LANES };

/* The values of one block. */
typedef struct registers {
    vector_real slot[WF_MAP_SLOTS][BLOCK_VECTORS];
    vector_real converted[WF_OPERANDS][BLOCK_VECTORS];
    vector_real constant[WF_MAP_MAX_OPERANDS];
    const void *input[WF_OPERANDS]; /* whole vectors of the map's type */
    const double *scalars;
} registers;

/* An operand's vectors. A constant has one, and a stride of 0. */
typedef struct stream {
    const char *next;
    size_t stride;
} stream;

static inline real constant_value(const registers *m, const wf_map_value *value) {
    if (value->kind == WF_MAP_SCALAR) return (real)m->scalars[value->index];
    real literal;
    memcpy(&literal, &value->PASTE(f, ELEMENT_BITS, ), sizeof literal);
    return literal;
}

static inline stream open_operand(registers *m, const wf_map_step *step, int position) {
    const wf_map_value *value = &step->operand[position];
    switch (value->kind) {
    case WF_MAP_X: return (stream){m->input[WF_X], VECTOR_BYTES};
    case WF_MAP_Y: return (stream){m->input[WF_Y], VECTOR_BYTES};
    case WF_MAP_RESULT: return (stream){(const char *)m->slot[value->index], VECTOR_BYTES};
    case WF_MAP_SCALAR:
    case WF_MAP_LITERAL: break;
    }
    m->constant[position] = broadcast(constant_value(m, value));
    return (stream){(const char *)&m->constant[position], 0};
}

static inline vector_real next_vector(stream *from) {
    const vector_real vector = (vector_real)vector_load(from->next);
    from->next += from->stride;
    return vector;
}

SPECIALISED void run_loop(wf_map_op op, stream a, stream b, stream c, size_t lines, char *to) {
    for (size_t line = 0; line < lines; line++) {
        UNROLLED for (int i = 0; i < LINE / LANES; i++, to += VECTOR_BYTES) {
            const vector_real result =
                operate(op, next_vector(&a), next_vector(&b), next_vector(&c));
            memcpy(to, &result, sizeof result);
        }
    }
}

#define OPERATION(op)                                                                              \
    case op: run_loop(op, a, b, c, lines, to); break;

static void run_step(registers *m, const wf_map_step *step, size_t lines, void *to) {
    const int arity = wf_map_arity(step->op);
    const stream a = open_operand(m, step, 0);
    const stream b = arity > 1 ? open_operand(m, step, 1) : a;
    const stream c = arity > 2 ? open_operand(m, step, 2) : a;
    switch (step->op) {
        OPERATION(WF_MAP_COPY)
        OPERATION(WF_MAP_NEGATE)
        OPERATION(WF_MAP_ABS)
        OPERATION(WF_MAP_SQRT)
        OPERATION(WF_MAP_ADD)
        OPERATION(WF_MAP_SUBTRACT)
        OPERATION(WF_MAP_MULTIPLY)
        OPERATION(WF_MAP_DIVIDE)
        OPERATION(WF_MAP_LESS)
        OPERATION(WF_MAP_LESS_EQUAL)
        OPERATION(WF_MAP_GREATER)
        OPERATION(WF_MAP_GREATER_EQUAL)
        OPERATION(WF_MAP_EQUAL)
        OPERATION(WF_MAP_NOT_EQUAL)
        OPERATION(WF_MAP_MIN)
        OPERATION(WF_MAP_MAX)
        OPERATION(WF_MAP_WHERE)
    }
}

/* Steps read whole cache lines, so a block that ends within one is copied and padded. */
static void load_input(registers *m, int which, wf_type type, const void *run, size_t first,
                       size_t count) {
    const size_t bytes = wf_type_size(type);
    const char *from = (const char *)run + first * bytes;
    for (size_t i = 0; i < count * bytes; i += LINE_BYTES) prefetch(from + i, PREFETCH_BYTES);
    m->input[which] = from;
    if (type == WF_ELEMENT_TYPE && count % LINE == 0) return;
    real *copy = (real *)m->converted[which];
    if (count % LINE) memset(copy + count - count % LINE, 0, LINE_BYTES);
    wf_cpu_kernels_for(WF_TIER, type)->widen(from, count, WF_ELEMENT_TYPE, copy);
    m->input[which] = copy;
}

static void run_block(registers *m, const wf_map *map, size_t count, void *values) {
    const size_t lines = (count + LINE - 1) / LINE;
    const wf_map_step *last = &map->step[map->step_count - 1];
    for (const wf_map_step *step = map->step; step < last; step++)
        run_step(m, step, lines, m->slot[step->slot]);
    run_step(m, last, lines, count % LINE ? m->slot[0] : values);
    if (count % LINE) memcpy(values, m->slot[0], count * sizeof(real));
}

void KERNEL(map)(const wf_task *task, const void *x, const void *y, size_t count, void *values) {
    registers m;
    m.scalars = task->scalars;
    m.input[WF_X] = m.input[WF_Y] = m.slot; /* any address will do for one that no step reads */
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t length = count - first < BLOCK ? count - first : BLOCK;
        if (task->map->uses_x) load_input(&m, WF_X, task->operand[WF_X].type, x, first, length);
        if (task->map->uses_y) load_input(&m, WF_Y, task->operand[WF_Y].type, y, first, length);
        run_block(&m, task->map, length, (real *)values + first);
    }
}
