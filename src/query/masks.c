/* Makes masks for the library, which takes integers of 1 or 4 bytes: from a file of any element
 * type, and from the values that mark an element as missing (--missing). */
#include "query/engine.h"

static void test_8(const uint8_t *from, uint8_t bits, uint8_t *restrict to, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = (from[i] & bits) != 0;
}

static void test_16(const uint16_t *from, uint16_t bits, uint8_t *restrict to, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = (from[i] & bits) != 0;
}

static void test_32(const uint32_t *from, uint32_t bits, uint8_t *restrict to, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = (from[i] & bits) != 0;
}

/* By halves, since baseline x86-64 has no vector comparison of 64 bits. */
static void test_64(const uint64_t *from, uint64_t bits, uint8_t *restrict to, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = ((uint32_t)from[i] | (uint32_t)((from[i] & bits) >> 32)) != 0;
}

bool wf_narrow_mask(wf_block *block, wf_buffer *scratch) {
    const uint32_t last = block->input_count - 1, size = wf_type_size(block->type[last]);
    const bool floating = wf_type_is_floating(block->type[last]);
    if (!floating && (size == 1 || size == 4)) return true;
    block->type[last] = WF_U8;
    if (block->count == 0) return true;
    if (scratch->size < block->count && !wf_buffer_extend(scratch, block->count - scratch->size))
        return false;

    const void *from = block->data[last];
    uint8_t *to = (uint8_t *)scratch->bytes;
    switch (size) { /* a float's sign doesn't count */
    case 1: test_8(from, UINT8_MAX >> floating, to, block->count); break;
    case 2: test_16(from, UINT16_MAX >> floating, to, block->count); break;
    case 4: test_32(from, UINT32_MAX >> floating, to, block->count); break;
    case 8: test_64(from, UINT64_MAX >> floating, to, block->count); break;
    }
    block->data[last] = to;
    return true;
}

/* ---- Markers of missing elements ------------------------------------------------------------- */

/* The elements whose bits, of those that `relevant` has, are from `low` to `low + span`. */
typedef struct pattern {
    uint64_t relevant, low, span;
} pattern;

/* Returns whether any element could match. */
static bool find_integer_pattern(const wf_number *marker, wf_type type, pattern *found) {
    const unsigned bits = 8 * wf_type_size(type);
    const bool is_signed = wf_types[type].kind == WF_TYPE_SIGNED;
    if (marker->kind >= WF_NUMBER_INFINITY || marker->high || marker->exponent < 0) return false;
    uint64_t magnitude = marker->low;
    for (int32_t i = 0; i < marker->exponent; i++)
        if (__builtin_mul_overflow(magnitude, 10, &magnitude)) return false;
    const uint64_t all = UINT64_MAX >> (64 - bits);
    const uint64_t most = is_signed ? all / 2 + marker->negative : marker->negative ? 0 : all;
    *found = (pattern){all, (marker->negative ? -magnitude : magnitude) & all, 0};
    return magnitude <= most;
}

static bool round_to(const wf_number *number, wf_type type, uint64_t *bits) {
    wf_accumulator *one = NULL;
    *bits = 0;
    const bool done = !wf_accumulator_create(WF_KEEP(WF_MAX), NULL, &one) &&
                      !wf_accumulator_add_numbers(one, number, NULL, 1, NULL) &&
                      !wf_accumulator_result(one, WF_MAX, bits, type, NULL);
    wf_accumulator_destroy(one);
    return done;
}

/* Sets *exists to whether any element could match. */
static bool find_floating_pattern(const wf_number *marker, wf_type type, pattern *found,
                                  bool *exists) {
    const uint64_t all = UINT64_MAX >> (64 - 8 * wf_type_size(type)), magnitudes = all / 2;
    uint64_t bits, infinity;
    if (!round_to(marker, type, &bits) ||
        !round_to(&(wf_number){.kind = WF_NUMBER_INFINITY}, type, &infinity))
        return false;
    const bool is_finite = marker->kind < WF_NUMBER_INFINITY;
    const bool is_zero = is_finite && !marker->low && !marker->high;
    *exists = !is_finite || is_zero || ((bits & magnitudes) && (bits & magnitudes) != infinity);
    *found = marker->kind == WF_NUMBER_NAN
                 ? (pattern){magnitudes, infinity + 1, magnitudes - infinity - 1}
                 : (pattern){is_zero ? magnitudes : all, bits, 0};
    return true;
}

static inline __attribute__((always_inline)) void clear_matches(const char *elements, size_t size,
                                                                size_t count, pattern marked,
                                                                uint8_t *restrict present) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, elements + i * size, size);
        present[i] &=
            size == 8 ? (bits & marked.relevant) - marked.low > marked.span
                      : (uint32_t)((bits & marked.relevant) - marked.low) > (uint32_t)marked.span;
    }
}

bool wf_clear_marked(const wf_markers *markers, const void *elements, wf_type type, size_t count,
                     uint8_t *present) {
    for (const wf_number *each = markers->numbers; each < markers->numbers + markers->count;
         each++) {
        pattern marked;
        bool exists;
        if (!wf_type_is_floating(type))
            exists = find_integer_pattern(each, type, &marked);
        else if (!find_floating_pattern(each, type, &marked, &exists))
            return false;
        if (!exists) continue;
        switch (wf_type_size(type)) {
        case 1: clear_matches(elements, 1, count, marked, present); break;
        case 2: clear_matches(elements, 2, count, marked, present); break;
        case 4: clear_matches(elements, 4, count, marked, present); break;
        case 8: clear_matches(elements, 8, count, marked, present); break;
        }
    }
    return true;
}

bool wf_mask_marked(wf_block *block, uint32_t operands, const wf_markers *markers,
                    wf_buffer *scratch, uint64_t *missing) {
    const size_t count = block->count;
    if (scratch->size <= count && !wf_buffer_extend(scratch, count + 1 - scratch->size))
        return false;
    uint8_t *restrict present = memset(scratch->bytes, 1, count);
    for (uint32_t i = 0; i < operands; i++)
        if (!wf_clear_marked(markers, block->data[i], block->type[i], count, present)) return false;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) kept += present[i];
    *missing += count - kept;

    const pattern zero = {UINT64_MAX, 0, 0};
    if (block->input_count > operands && wf_type_size(block->type[operands]) == 1)
        clear_matches(block->data[operands], 1, count, zero, present);
    else if (block->input_count > operands)
        clear_matches(block->data[operands], 4, count, zero, present);
    block->input_count = operands + 1;
    block->type[operands] = WF_U8;
    block->data[operands] = present;
    return true;
}
