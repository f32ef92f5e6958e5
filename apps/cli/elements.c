#include "elements.h"

#include <string.h>

#include "core/types.h"
#include "cpu/reduce.h"

static wf_number of_element(uint64_t bits, wf_type type) {
    const wf_cpu_number element = wf_number_from_bits(bits, type);
    const uint16_t kind = !wf_type_is_floating(type)          ? WF_NUMBER_INTEGER
                          : element.kind == WF_EXTREME_FINITE ? WF_NUMBER_BINARY
                          : element.kind == WF_EXTREME_NAN    ? WF_NUMBER_NAN
                                                              : WF_NUMBER_INFINITY;
    return (wf_number){.low = element.magnitude,
                       .exponent = element.exponent,
                       .kind = kind,
                       .negative = element.negative != 0};
}

void numbers_of(const wf_array *elements, wf_number *numbers) {
    const size_t size = wf_type_size(elements->type);
    for (uint64_t i = 0; i < elements->shape[0]; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)elements->data + i * size, size);
        numbers[i] = of_element(bits, elements->type);
    }
}
