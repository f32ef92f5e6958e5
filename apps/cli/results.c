#include "results.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/integers.h"

#define SHOWN_BY_STATS (WF_KEEP_STATS & ~WF_KEEP(WF_SUMSQ) & ~WF_KEEP(WF_NORM2))

enum {
    ALIGNMENT = 16,            /* of each operation's values, as malloc's */
    MOST_BYTES_AN_OUTPUT = 512 /* above 32 for each operation */
};

static wf_type first_type(wf_op operation, const settings *chosen, data_kind kind) {
    if (WF_KEEP(operation) & (WF_KEEP(WF_COUNT) | INDEX_OPERATIONS)) return WF_I64;
    if (chosen->as_decimal && (WF_KEEP(operation) & SPELLABLE_OPERATIONS)) return SPELLED_OUT;
    if (chosen->result_type) return chosen->result_type;
    if (kind == FLOATING_DATA || !(WF_KEEP(operation) & SPELLABLE_OPERATIONS)) return WF_F64;
    return kind == UNSIGNED_DATA && chosen->output ? WF_U64 : WF_I64;
}

wf_array_info outputs_of(const results *found) {
    wf_array_info outputs = {.rank = found->rank, .count = found->count};
    for (uint32_t axis = 0; axis < found->rank; axis++) outputs.shape[axis] = found->shape[axis];
    return outputs;
}

outcome lack_memory_for(const results *found) {
    const wf_array_info outputs = outputs_of(found);
    return complain(FAILED, "out of memory for a result of shape %s",
                    wf_spell_shape(&outputs).text);
}

size_t size_of_result(wf_type type) {
    return wf_type_size(type == SPELLED_OUT ? WF_I256 : type);
}

static size_t room_for(wf_type type, uint64_t count) {
    return wf_divide_up(count * size_of_result(type), ALIGNMENT) * ALIGNMENT;
}

/* Past the last operation, this is the size of all the values. */
static size_t offset_of(const results *found, wf_op operation) {
    size_t offset = 0;
    for (wf_op each = WF_SUM; each < operation; each++)
        if (found->types[each]) offset += room_for(found->types[each], found->count);
    return offset;
}

char *values_of(const results *found, wf_op operation) {
    return found->values + offset_of(found, operation);
}

/* Faulting in small pages takes longer than summing short rows does. */
static void prefer_huge_pages(char *data, size_t bytes) {
    const size_t page = 2 << 20, lead = -(uintptr_t)data % page;
    if (bytes >= lead + page)
        (void)madvise(data + lead, (bytes - lead) / page * page, MADV_HUGEPAGE);
}

static outcome take_shape(results *found, const wf_box *outputs) {
    found->count = 1;
    if (outputs->rank == 0) return DONE;
    found->shape = calloc(outputs->rank, sizeof *found->shape);
    if (!found->shape) return lack_of_memory();
    found->rank = (uint8_t)outputs->rank;
    bool overflowed = false;
    for (uint32_t axis = 0; axis < outputs->rank; axis++) {
        found->shape[axis] = outputs->extent[axis];
        overflowed |= __builtin_mul_overflow(found->count, outputs->extent[axis], &found->count);
    }
    if (!overflowed && found->count <= PTRDIFF_MAX / MOST_BYTES_AN_OUTPUT) return DONE;
    return lack_memory_for(found);
}

outcome start_results(results *found, const settings *chosen, uint32_t operations,
                      const wf_box *outputs, data_kind kind) {
    found->chosen = chosen;
    if (take_shape(found, outputs)) return FAILED;
    const uint32_t shown =
        chosen->operation ? WF_KEEP(chosen->operation) : operations & SHOWN_BY_STATS;
    for (wf_op each = WF_SUM; each <= WF_ARGMAX; each++)
        if (shown & WF_KEEP(each)) found->types[each] = (uint8_t)first_type(each, chosen, kind);
    const size_t bytes = offset_of(found, WF_ARGMAX + 1);
    found->values = calloc(bytes + 1, 1);
    if (!found->values) return lack_memory_for(found);
    prefer_huge_pages(found->values, bytes);
    return DONE;
}

outcome widen_results(results *found, wf_op operation) {
    const wf_type type = found->types[operation];
    const wf_type wider = type == WF_I64 ? WF_I128 : type == WF_I128 ? WF_I256 : SPELLED_OUT;
    const size_t later = offset_of(found, operation + 1), all = offset_of(found, WF_ARGMAX + 1);
    const size_t growth = room_for(wider, found->count) - room_for(type, found->count);
    char *values = realloc(found->values, all + growth + 1);
    if (!values) return lack_memory_for(found);
    memmove(values + later + growth, values + later, all - later);
    found->values = values;
    found->types[operation] = (uint8_t)wider;
    if (wider == SPELLED_OUT) return DONE;

    char *own = values_of(found, operation);
    const size_t from = wf_type_size(type), to = wf_type_size(wider);
    for (uint64_t i = found->count; i-- > 0;)
        memcpy(own + i * to, load_value(type, own + i * from).words, to);
    return DONE;
}

outcome keep_text(results *found, const char *text, char *place) {
    if (!found->texts) found->texts = calloc(1, sizeof *found->texts);
    if (!found->texts) return lack_memory_for(found);
    memcpy(place, &found->texts->size, sizeof found->texts->size);
    wf_buffer_add(found->texts, text, strlen(text) + 1);
    return found->texts->failed ? lack_memory_for(found) : DONE;
}

void free_results(results *found) {
    if (found->texts) wf_buffer_free(found->texts);
    free(found->texts);
    free(found->values);
    free(found->shape);
}

static bool is_empty(const results *found, uint64_t output) {
    return found->types[WF_COUNT] && !((const uint64_t *)values_of(found, WF_COUNT))[output];
}

value result_at(const results *found, wf_op operation, uint64_t output) {
    const wf_type type = found->types[operation];
    if (!type || (WF_KEEP(operation) & EXTREME_OPERATIONS && is_empty(found, output)))
        return (value){0};
    const char *own = values_of(found, operation) + output * size_of_result(type);
    if (type != SPELLED_OUT) return load_value(type, own);
    size_t place;
    memcpy(&place, own, sizeof place);
    return (value){.type = WF_I256, .digits = found->texts->bytes + place};
}
