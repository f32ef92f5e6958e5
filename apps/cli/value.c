#include "value.h"

#include <string.h>

bool is_floating(wf_type type) {
    return type == WF_F16 || type == WF_BF16 || type == WF_F32 || type == WF_F64;
}

wf_type default_result_type(bool integer_data) {
    return integer_data ? WF_I256 : WF_F64;
}

value load_value(wf_type type, const void *bytes) {
    value result = {.type = is_floating(type) ? type : WF_I256};
    const size_t size = wf_type_size(type);
    if (!is_floating(type) && ((const int8_t *)bytes)[size - 1] < 0)
        memset(result.words, 0xff, sizeof result.words);
    memcpy(result.words, bytes, size);
    return result;
}

value value_of_double(double number) {
    value result = {.type = WF_F64};
    memcpy(result.words, &number, sizeof number);
    return result;
}

double value_to_double(const value *result) {
    return wf_widen_to_double(result->type, result->words);
}

bool same_bits(const value *a, const value *b) {
    return a->type == b->type && memcmp(a->words, b->words, sizeof a->words) == 0;
}

spelling spell(const value *result) {
    return wf_digits_of(result->type, result->words);
}

const char *text_of(const value *result, spelling *room) {
    if (result->digits) return result->digits;
    *room = spell(result);
    return room->text;
}

void print_json_value(FILE *to, const value *result) {
    spelling room;
    const char *text = text_of(result, &room);
    if (text[*text == '-'] > '9')
        fprintf(to, "\"%s\"", text);
    else
        fputs_unlocked(text, to);
}
