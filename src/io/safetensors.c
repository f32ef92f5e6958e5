/* A .safetensors file is the length of a JSON header, the header, and the tensors' elements. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/format.h"

enum { LENGTH_BYTES = 8 };

/* jansson's tree is up to 100 times the size of its text, so it is given one value at a time. */
enum { MAX_VALUE_BYTES = 64 << 10 }; /* of anything but a string; a tensor needs under 2 KiB */

typedef struct tensor {
    wf_column column; /* its offset is that of the elements */
    uint64_t *shape;
    uint32_t rank;
    wf_type type;
} tensor;

typedef struct parser {
    const char *next, *end;
    uint64_t data_offset;
    wf_data_file *file;
    wf_error *error;
} parser;

/* ---- A tensor -------------------------------------------------------------------------------- */

/* A dtype is our own name for the type in capitals, after "F8_" for a float of one byte. */
static bool is_dtype_of(const char *dtype, const wf_type_row *row) {
    if (row->kind == WF_TYPE_FLOATING && row->bytes == 1) {
        if (strncmp(dtype, "F8_", strlen("F8_")) != 0) return false;
        dtype += strlen("F8_");
    }
    const char *name = row->name;
    for (; *name && *dtype == toupper((unsigned char)*name); name++) dtype++;
    return !*name && !*dtype;
}

/* 0 if its elements can't be read. */
static wf_type type_of(const char *dtype) {
    for (wf_type type = 1; type < WF_TYPE_END; type++)
        if (wf_type_is_element(wf_type_stored(type)) && is_dtype_of(dtype, &wf_types[type]))
            return type;
    return 0;
}

static bool refuse_tensor(const wf_column *column, const char *problem, wf_error *error) {
    return wf_refuse(error, "the .safetensors header is damaged: '%.200s' %s", column->name,
                     problem);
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

static bool describe(const tensor *each, wf_array_info *info, wf_error *error) {
    *info = (wf_array_info){.rank = each->rank};
    wf_set_stored_type(info, each->type);
    memcpy(info->shape, each->shape, each->rank * sizeof *each->shape);
    return wf_set_count(info, error);
}

static bool set_elements(tensor *each, const char *dtype, const json_t *shape, wf_error *error) {
    each->type = type_of(dtype);
    each->rank = (uint32_t)json_array_size(shape);
    if (!each->type || each->rank > WF_MAX_FILE_RANK) {
        char reason[128];
        if (each->type)
            snprintf(reason, sizeof reason, "the array has more than %d dimensions",
                     WF_MAX_FILE_RANK);
        else
            snprintf(reason, sizeof reason, "the array holds %.40s elements, which can't be read",
                     dtype);
        return wf_set_unusable(&each->column, reason, true, error);
    }

    each->shape = calloc(each->rank + 1, sizeof *each->shape);
    if (!each->shape) return wf_out_of_memory(error);
    for (uint32_t axis = 0; axis < each->rank; axis++) each->shape[axis] = count_at(shape, axis);
    wf_array_info info;
    return (describe(each, &info, error) &&
            info.count * wf_type_size(info.type) == each->column.stored_bytes) ||
           refuse_tensor(&each->column, "has a shape and a dtype that don't fit its data_offsets",
                         error);
}

static bool add_tensor(parser *in, const json_t *name, const json_t *fields) {
    wf_column *column =
        wf_add_column(in->file, json_string_value(name), json_string_length(name), in->error);
    if (!column) return false;
    const char *type = json_string_value(json_object_get(fields, "dtype"));
    const json_t *shape = json_object_get(fields, "shape");
    const json_t *offsets = json_object_get(fields, "data_offsets");
    if (!type) return refuse_tensor(column, "has no dtype", in->error);
    if (!are_counts(shape)) return refuse_tensor(column, "has no valid shape", in->error);
    if (!are_counts(offsets) || json_array_size(offsets) != 2 ||
        count_at(offsets, 0) > count_at(offsets, 1))
        return refuse_tensor(column, "has no valid data_offsets", in->error);
    /* Every term is below 2^63, so neither the tensor's start nor its end can wrap. */
    column->offset = in->data_offset + count_at(offsets, 0);
    column->stored_bytes = count_at(offsets, 1) - count_at(offsets, 0);
    return set_elements((tensor *)column, type, shape, in->error);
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
    json_error_t problem;
    json_t *value = json_loadb(in->next, wf_smaller(most, (size_t)(in->end - in->next)),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES |
                                   JSON_ALLOW_NUL,
                               &problem);
    if (value)
        in->next += problem.position;
    else if ((size_t)problem.position >= most)
        wf_error_set(in->error, WF_BAD_INPUT,
                     "an entry of the .safetensors header is over %zu bytes, which is the limit",
                     most);
    else
        wf_error_set(in->error, WF_BAD_INPUT, "the .safetensors header is not valid JSON: %s",
                     problem.text);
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
static bool check_offsets(const wf_data_file *file, uint64_t next, wf_error *error) {
    for (uint32_t i = 0; i < file->column_count; i++) {
        const wf_column *column = wf_column_at(file, i);
        if (column->offset != next)
            return refuse_tensor(
                column, column->offset < next ? "overlaps another tensor" : "has a gap before it",
                error);
        next += column->stored_bytes;
    }
    return true;
}

/* Checks that the source ends where its last tensor does. A pipe is read to its end. */
static bool check_end(wf_data_file *file, wf_error *error) {
    wf_source *source = &file->source;
    const wf_column *last = wf_column_at(file, file->column_count - 1);
    const uint64_t end = last->offset + last->stored_bytes;
    if (!source->seekable && !wf_source_skip_to(source, end + 1, error)) return false;
    const uint64_t size = source->seekable ? source->size : source->position;
    if (size < end)
        return wf_refuse(error,
                         "the file is cut short: it has %" PRIu64 " of the %" PRIu64
                         " bytes that its header promises",
                         size - source->origin, end - source->origin);
    return size == end || wf_refuse(error, "the file has trailing bytes after its last tensor");
}

static bool list_tensors(wf_data_file *file, wf_error *error) {
    wf_source *source = &file->source;
    uint64_t length;
    if (!read_part(source, &length, sizeof length, error)) return false;
    if (length > WF_MAX_INDEX_BYTES)
        return wf_refuse(error, "the .safetensors header claims %" PRIu64 " bytes; the limit is %d",
                         length, WF_MAX_INDEX_BYTES);
    char *text = malloc(length + 1);
    if (!text) return wf_out_of_memory(error);
    parser in = {text, text + length, source->position + length, file, error};
    const bool done = read_part(source, text, length, error) && parse_object(&in, true) &&
                      (peek(&in) < 0 || expected(&in, "nothing more"));
    free(text);
    if (!done) return false;
    wf_sort_columns(file);
    return check_offsets(file, source->position, error) &&
           (!source->seekable || file->column_count == 0 || check_end(file, error));
}

static bool refuse_repeated(wf_column *earlier, wf_error *error) {
    return wf_refuse(error, "the .safetensors header names '%.200s' twice", earlier->name);
}

static wf_reader *read_array(wf_data_file *file, const wf_column *column,
                             const wf_reader_options *options, wf_error *error) {
    wf_array_info info;
    if (!describe((const tensor *)column, &info, error)) return NULL;
    wf_source elements = wf_source_slice(&file->source, column->offset, column->stored_bytes);
    return wf_reader_open(&elements, &info, options, error);
}

static void free_shapes(wf_data_file *file) {
    for (uint32_t i = 0; i < file->column_count; i++)
        free(((tensor *)wf_column_at(file, i))->shape);
}

/* The header's length, whose high half is 0, and then a JSON object. */
static wf_match probe(const unsigned char *head, size_t size) {
    if (size <= LENGTH_BYTES || memcmp(head + LENGTH_BYTES / 2, "\0\0\0\0", 4) != 0)
        return WF_NO_MATCH;
    size_t at = LENGTH_BYTES;
    while (at < size && head[at] && strchr(" \t\r\n", head[at])) at++;
    const bool is_object = at < size ? head[at] == '{' : size == WF_SOURCE_HEAD_BYTES;
    return is_object ? WF_HAS_SIGNATURE : WF_NO_MATCH;
}

/* A real header has at least its two braces, and no control characters but white space. */
static bool could_be_raw(const unsigned char *head, size_t size, size_t element_bytes) {
    (void)element_bytes;
    uint64_t length;
    memcpy(&length, head, sizeof length);
    for (size_t at = LENGTH_BYTES; at < size && at - LENGTH_BYTES < length; at++)
        if (head[at] < ' ' && !isspace(head[at])) return true;
    return length < 2;
}

const wf_file_format wf_safetensors_format = {.name = "a .safetensors file",
                                              .suffix = ".safetensors",
                                              .column_bytes = sizeof(tensor),
                                              .probe = probe,
                                              .could_be_raw = could_be_raw,
                                              .list_columns = list_tensors,
                                              .shadow = refuse_repeated,
                                              .finish = check_end,
                                              .close = free_shapes,
                                              .read_array = read_array};
