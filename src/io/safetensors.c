/* A .safetensors file is the length of a JSON header, the header, and the tensors' elements. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "io/entry.h"

/* jansson's tree is up to 100 times the size of its text, so it is given one value at a time. */
enum { MAX_VALUE_BYTES = 64 << 10 }; /* of anything but a string; a tensor needs under 2 KiB */

typedef struct parser {
    const char *next, *end;
    uint64_t data_offset;
    wf_entries *entries;
    wf_error *error;
} parser;

/* ---- A tensor -------------------------------------------------------------------------------- */

static const struct {
    const char *name;
    wf_type type;
} types[] = {
    {"BOOL", WF_U8}, {"I8", WF_I8},     {"I16", WF_I16}, {"I32", WF_I32}, {"I64", WF_I64},
    {"U8", WF_U8},   {"U16", WF_U16},   {"U32", WF_U32}, {"U64", WF_U64}, {"F16", WF_F16},
    {"F32", WF_F32}, {"BF16", WF_BF16}, {"F64", WF_F64},
};

static bool refuse_tensor(const wf_entry *entry, const char *fault, wf_error *error) {
    return wf_refuse(error, "the .safetensors header is damaged: '%.200s' %s", entry->member.name,
                     fault);
}

static bool are_counts(const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0) return false;
    }
    return json_is_array(list);
}

static uint64_t count_at(const json_t *list, size_t index) {
    return (uint64_t)json_integer_value(json_array_get(list, index));
}

static bool describe(const wf_entry *entry, wf_array_info *info, wf_error *error) {
    const wf_tensor_facts *tensor = &entry->tensor;
    *info = (wf_array_info){.type = tensor->type, .boolean = tensor->boolean, .rank = tensor->rank};
    memcpy(info->shape, entry->shape, tensor->rank * sizeof *entry->shape);
    return wf_set_count(info, error);
}

static bool set_elements(wf_entry *entry, const char *type, const json_t *shape, wf_error *error) {
    wf_tensor_facts *tensor = &entry->tensor;
    *tensor = (wf_tensor_facts){.boolean = strcmp(type, "BOOL") == 0,
                                .rank = (uint32_t)json_array_size(shape)};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i].name) == 0) tensor->type = types[i].type;
    if (!tensor->type || tensor->rank > WF_MAX_FILE_RANK) {
        wf_error reason;
        if (tensor->type)
            wf_error_set(&reason, WF_BAD_INPUT, "the array has more than %d dimensions",
                         WF_MAX_FILE_RANK);
        else
            wf_error_set(&reason, WF_BAD_INPUT,
                         "the array holds %.40s elements, which can't be read", type);
        entry->member.other_numbers = true;
        return wf_entry_set_unusable(entry, reason.text, error);
    }

    entry->shape = calloc(tensor->rank + 1, sizeof *entry->shape);
    if (!entry->shape) return wf_refuse(error, "out of memory");
    for (uint32_t axis = 0; axis < tensor->rank; axis++) entry->shape[axis] = count_at(shape, axis);
    wf_array_info info;
    return (describe(entry, &info, error) &&
            info.count * wf_type_size(info.type) == entry->member.stored_bytes) ||
           refuse_tensor(entry, "has a shape and a dtype that don't fit its data_offsets", error);
}

static bool add_tensor(parser *in, const json_t *name, const json_t *tensor) {
    wf_entry *entry =
        wf_entries_add(in->entries, json_string_value(name), json_string_length(name), in->error);
    if (!entry) return false;
    const char *type = json_string_value(json_object_get(tensor, "dtype"));
    const json_t *shape = json_object_get(tensor, "shape");
    const json_t *offsets = json_object_get(tensor, "data_offsets");
    if (!type) return refuse_tensor(entry, "has no dtype", in->error);
    if (!are_counts(shape)) return refuse_tensor(entry, "has no valid shape", in->error);
    if (!are_counts(offsets) || json_array_size(offsets) != 2 ||
        count_at(offsets, 0) > count_at(offsets, 1))
        return refuse_tensor(entry, "has no valid data_offsets", in->error);
    /* Every term is below 2^63, so neither the tensor's start nor its end can wrap. */
    entry->offset = in->data_offset + count_at(offsets, 0);
    entry->member.stored_bytes = count_at(offsets, 1) - count_at(offsets, 0);
    return set_elements(entry, type, shape, in->error);
}

/* ---- The header's outer objects -------------------------------------------------------------- */

/* The next byte that isn't a space, or -1. */
static int peek(parser *in) {
    while (in->next < in->end && *in->next && strchr(" \t\r\n", *in->next)) in->next++;
    return in->next < in->end ? (unsigned char)*in->next : -1;
}

static bool take(parser *in, char mark) {
    const bool found = peek(in) == mark;
    in->next += found;
    return found;
}

static bool expected(const parser *in, const char *what) {
    return wf_refuse(in->error, "the .safetensors header is not valid JSON: expected %s", what);
}

static json_t *parse_value(parser *in) {
    const size_t most = peek(in) == '"' ? SIZE_MAX : MAX_VALUE_BYTES;
    json_error_t fault;
    json_t *value = json_loadb(
        in->next, wf_smaller(most, (size_t)(in->end - in->next)),
        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    if (value)
        in->next += fault.position;
    else if ((size_t)fault.position >= most)
        wf_error_set(in->error, WF_BAD_INPUT,
                     "an entry of the .safetensors header is over %zu bytes, which is the limit",
                     most);
    else
        wf_error_set(in->error, WF_BAD_INPUT, "the .safetensors header is not valid JSON: %s",
                     fault.text);
    return value;
}

static bool parse_object(parser *in, bool has_tensors);

static bool parse_named_value(parser *in, const json_t *name, bool has_tensors) {
    const bool is_tensor = has_tensors && strcmp(json_string_value(name), "__metadata__") != 0;
    if (has_tensors && !is_tensor && peek(in) == '{') return parse_object(in, false);
    json_t *value = parse_value(in);
    const bool done = value && (!is_tensor || add_tensor(in, name, value));
    json_decref(value);
    return done;
}

static bool parse_object(parser *in, bool has_tensors) {
    if (!take(in, '{')) return expected(in, "'{'");
    if (take(in, '}')) return true;
    do {
        if (peek(in) != '"') return expected(in, "a name");
        json_t *name = parse_value(in);
        const bool done = name && (take(in, ':') || expected(in, "':'")) &&
                          parse_named_value(in, name, has_tensors);
        json_decref(name);
        if (!done) return false;
    } while (take(in, ','));
    return take(in, '}') || expected(in, "',' or '}'");
}

/* ---- The file -------------------------------------------------------------------------------- */

static bool read_part(wf_source *source, void *to, size_t bytes, wf_error *error) {
    size_t got;
    return wf_source_read(source, to, bytes, &got, error) &&
           (got == bytes ||
            wf_refuse(error, "the file is cut short inside its .safetensors header"));
}

/* The format lets no byte belong to two tensors, or to none. */
static bool check_places(const wf_entries *entries, uint64_t next, wf_error *error) {
    for (uint32_t i = 0; i < entries->count; i++) {
        const wf_entry *entry = &entries->items[i];
        if (entry->offset != next)
            return refuse_tensor(
                entry, entry->offset < next ? "overlaps another tensor" : "has a gap before it",
                error);
        next += entry->member.stored_bytes;
    }
    return true;
}

bool wf_safetensors_list(wf_source *source, wf_entries *entries, wf_error *error) {
    uint64_t length;
    if (!read_part(source, &length, sizeof length, error)) return false;
    if (length > WF_MAX_INDEX_BYTES)
        return wf_refuse(error, "the .safetensors header claims %" PRIu64 " bytes; the limit is %d",
                         length, WF_MAX_INDEX_BYTES);
    char *text = malloc(length + 1);
    if (!text) return wf_refuse(error, "out of memory");
    parser in = {text, text + length, source->position + length, entries, error};
    const bool done = read_part(source, text, length, error) && parse_object(&in, true) &&
                      (peek(&in) < 0 || expected(&in, "nothing more"));
    free(text);
    if (!done) return false;
    wf_entries_sort(entries);
    return check_places(entries, source->position, error) &&
           (!source->seekable || entries->count == 0 ||
            wf_safetensors_check_end(source, entries, error));
}

wf_reader *wf_safetensors_read(wf_source *source, const wf_entry *entry,
                               const wf_reader_options *options, wf_error *error) {
    wf_array_info info;
    if (!describe(entry, &info, error)) return NULL;
    wf_source elements = wf_source_slice(source, entry->offset, entry->member.stored_bytes);
    return wf_reader_adopt_elements(&elements, &info, options, error);
}

bool wf_safetensors_check_end(wf_source *source, const wf_entries *entries, wf_error *error) {
    const wf_entry *last = &entries->items[entries->count - 1];
    const uint64_t end = last->offset + last->member.stored_bytes;
    if (!source->seekable && !wf_source_skip_to(source, end + 1, error)) return false;
    const uint64_t size = source->seekable ? source->size : source->position;
    if (size < end)
        return wf_refuse(error,
                         "the file is cut short: it has %" PRIu64 " of the %" PRIu64
                         " bytes that its header promises",
                         size - source->origin, end - source->origin);
    return size == end || wf_refuse(error, "the file has trailing bytes after its last tensor");
}
