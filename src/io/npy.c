/* NumPy's .npy files, in versions 1 to 3: a signature, a header that is a Python dictionary of the
 * type, layout and shape, and then the elements. This reads and writes them. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/format.h"

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    MAX_HEADER_BYTES = 1 << 20, /* an array of numbers needs under 2 KiB */
    QUOTED_BYTES = 40,          /* how much of the file's text a message repeats */
};

typedef struct span {
    const char *start, *end;
} span;

typedef struct parser {
    span rest;
    wf_type stated_type;
    wf_npy_header *header;
    wf_error *error;
} parser;

/* ---- Python literals ------------------------------------------------------------------------- */

static bool equals(span text, const char *word) {
    size_t length = strlen(word);
    return (size_t)(text.end - text.start) == length && memcmp(text.start, word, length) == 0;
}

static int quoted_length(span text) {
    return text.end - text.start < QUOTED_BYTES ? (int)(text.end - text.start) : QUOTED_BYTES;
}

static void skip_space(span *text) {
    while (text->start < text->end && isspace((unsigned char)*text->start)) text->start++;
}

static bool take(span *text, const char *word) {
    skip_space(text);
    size_t length = strlen(word);
    if ((size_t)(text->end - text->start) < length || memcmp(text->start, word, length) != 0)
        return false;
    text->start += length;
    return true;
}

static bool expected(parser *in, const char *what) {
    skip_space(&in->rest);
    if (in->rest.start == in->rest.end)
        return wf_refuse(in->error, "the .npy header is damaged: expected %s at its end", what);
    return wf_refuse(in->error, "the .npy header is damaged: expected %s at \"%.*s\"", what,
                     quoted_length(in->rest), in->rest.start);
}

static bool parse_string(parser *in, span *value) {
    span text = in->rest;
    (void)take(&text, "u"); /* Python 2 marks Unicode strings */
    if (!take(&text, "'") && !take(&text, "\"")) return expected(in, "a quoted string");
    const char *close = memchr(text.start, text.start[-1], (size_t)(text.end - text.start));
    if (!close) return expected(in, "a string with a closing quote");
    *value = (span){text.start, close};
    in->rest.start = close + 1;
    return true;
}

static bool parse_extent(parser *in, uint64_t *extent) {
    span *text = &in->rest;
    skip_space(text);
    const char *first = text->start;
    for (*extent = 0; text->start < text->end && isdigit((unsigned char)*text->start);
         text->start++)
        if (__builtin_mul_overflow(*extent, 10, extent) ||
            __builtin_add_overflow(*extent, *text->start - '0', extent))
            return wf_refuse(in->error, "the array's shape is too large: an extent overflows");
    if (text->start == first) return expected(in, "a whole number");
    (void)take(text, "L"); /* Python 2 marks long integers */
    return true;
}

/* ---- The three keys -------------------------------------------------------------------------- */

/* The types that NumPy has. It writes each as its kind's letter and its size, as in "f4", but
 * 'descr' may be any other name that numpy.dtype takes. C's long has the 64 bits that NumPy gives
 * it on Linux: with any other, the file's length would be wrong. */
static const struct numpy_type {
    enum wf_type_kind kind;
    uint32_t bytes;
    const char *other_names; /* with a space after each */
} numpy_types[] = {
    {WF_TYPE_BOOLEAN, 1, "? bool "},
    {WF_TYPE_SIGNED, 1, "b int8 byte "},
    {WF_TYPE_SIGNED, 2, "h int16 short "},
    {WF_TYPE_SIGNED, 4, "i int32 intc "},
    {WF_TYPE_SIGNED, 8, "q l p int64 longlong long intp int "},
    {WF_TYPE_UNSIGNED, 1, "B uint8 ubyte "},
    {WF_TYPE_UNSIGNED, 2, "H uint16 ushort "},
    {WF_TYPE_UNSIGNED, 4, "I uint32 uintc "},
    {WF_TYPE_UNSIGNED, 8, "Q L P uint64 ulonglong ulong uintp uint "},
    {WF_TYPE_FLOATING, 2, "e float16 half "},
    {WF_TYPE_FLOATING, 4, "f float32 single "},
    {WF_TYPE_FLOATING, 8, "d float64 double float "},
};
enum { NUMPY_TYPES = sizeof numpy_types / sizeof *numpy_types };

static char letter_of(enum wf_type_kind kind) {
    switch (kind) {
    case WF_TYPE_SIGNED: return 'i';
    case WF_TYPE_UNSIGNED: return 'u';
    case WF_TYPE_FLOATING: return 'f';
    case WF_TYPE_BOOLEAN: break;
    }
    return 'b';
}

bool wf_npy_has_type(wf_type type) {
    for (const struct numpy_type *each = numpy_types; each < numpy_types + NUMPY_TYPES; each++)
        if (wf_type_of_kind(each->kind, each->bytes) == type) return true;
    return false;
}

static bool is_among(span word, const char *names) {
    const size_t length = (size_t)(word.end - word.start);
    for (const char *end; (end = strchr(names, ' ')); names = end + 1)
        if ((size_t)(end - names) == length && memcmp(names, word.start, length) == 0) return true;
    return false;
}

/* 0 if the code names none of NumPy's types. */
static wf_type type_named(span code) {
    for (const struct numpy_type *each = numpy_types; each < numpy_types + NUMPY_TYPES; each++) {
        const char usual[] = {letter_of(each->kind), (char)('0' + each->bytes), '\0'};
        if (equals(code, usual) || is_among(code, each->other_names))
            return wf_type_of_kind(each->kind, each->bytes);
    }
    return 0;
}

static const struct {
    const char *prefix, *what;
} refused_codes[] = {
    {"O", "Python objects"}, {"c", "complex numbers"},    {"S", "strings"},
    {"U", "strings"},        {"M", "dates (datetime64)"}, {"m", "durations (timedelta64)"},
    {"f12", "long doubles"}, {"f16", "long doubles"},     {"V", "opaque bytes"},
};

static bool refuse_type(parser *in, span description, span code) {
    in->header->has_other_type = true;
    in->header->has_other_numbers =
        equals(code, "V2") || (code.start < code.end && (*code.start == 'c' || *code.start == 'f'));
    if (equals(code, "V2"))
        return wf_refuse(in->error, "the array holds opaque pairs of bytes; if they are bfloat16, "
                                    "give --dtype bf16");
    const char *what = "an unknown type";
    for (size_t i = 0; i < sizeof refused_codes / sizeof *refused_codes; i++) {
        span rest = code;
        if (take(&rest, refused_codes[i].prefix)) what = refused_codes[i].what;
    }
    return wf_refuse(in->error,
                     "the array holds %s ('%.*s'); only booleans, and integers and floats of up "
                     "to 64 bits, can be read",
                     what, quoted_length(description), description.start);
}

static bool parse_type(parser *in) {
    in->header->has_other_type = take(&in->rest, "[") || take(&in->rest, "(");
    if (in->header->has_other_type)
        return wf_refuse(in->error, "the array is structured (it has fields); save one field as "
                                    "an array of its own");
    span description = in->rest;
    if (!parse_string(in, &description)) return false;

    wf_array_info *info = &in->header->info;
    span code = description;
    info->big_endian = take(&code, ">");
    if (!info->big_endian) (void)(take(&code, "<") || take(&code, "|") || take(&code, "="));
    wf_set_stored_type(info, type_named(code));
    if (equals(code, "V2") && in->stated_type == WF_BF16) info->type = WF_BF16;

    return info->type || refuse_type(in, description, code);
}

static bool parse_layout(parser *in) {
    in->header->info.column_major = take(&in->rest, "True");
    return in->header->info.column_major || take(&in->rest, "False") ||
           expected(in, "True or False");
}

static bool parse_shape(parser *in) {
    wf_array_info *info = &in->header->info;
    if (!take(&in->rest, "(")) return expected(in, "a shape in parentheses");
    while (!take(&in->rest, ")")) {
        if (info->rank == WF_MAX_FILE_RANK)
            return wf_refuse(in->error, "the array has more than %d dimensions", WF_MAX_FILE_RANK);
        if (!parse_extent(in, &info->shape[info->rank++])) return false;
        if (!take(&in->rest, ",")) return take(&in->rest, ")") || expected(in, "',' or ')'");
    }
    return true;
}

static const struct {
    const char *name;
    bool (*parse)(parser *in);
} keys[] = {{"descr", parse_type}, {"fortran_order", parse_layout}, {"shape", parse_shape}};
enum { KEY_COUNT = sizeof keys / sizeof *keys };

static bool parse_entry(parser *in, bool seen[KEY_COUNT]) {
    span name = in->rest;
    if (!parse_string(in, &name)) return false;
    if (!take(&in->rest, ":")) return expected(in, "':'");
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (!equals(name, keys[i].name)) continue;
        if (seen[i]) return wf_refuse(in->error, "the .npy header has '%s' twice", keys[i].name);
        seen[i] = true;
        return keys[i].parse(in);
    }
    return wf_refuse(in->error, "the .npy header has an unknown key, '%.*s'", quoted_length(name),
                     name.start);
}

static bool parse_dictionary(parser *in) {
    bool seen[KEY_COUNT] = {false};
    if (!take(&in->rest, "{")) return expected(in, "'{'");
    while (!take(&in->rest, "}")) {
        if (!parse_entry(in, seen)) return false;
        if (take(&in->rest, "}")) break;
        if (!take(&in->rest, ",")) return expected(in, "',' or '}'");
    }
    skip_space(&in->rest);
    if (in->rest.start != in->rest.end) return expected(in, "nothing more");
    for (size_t i = 0; i < KEY_COUNT; i++)
        if (!seen[i]) return wf_refuse(in->error, "the .npy header lacks '%s'", keys[i].name);
    return true;
}

bool wf_npy_parse(const char *text, size_t length, wf_type stated_type, wf_npy_header *header,
                  wf_error *error) {
    *header = (wf_npy_header){0};
    parser in = {{text, text + length}, stated_type, header, error};
    return parse_dictionary(&in) && wf_set_count(&header->info, error);
}

/* ---- The bytes around the dictionary --------------------------------------------------------- */

static bool read_part(wf_source *source, void *to, size_t bytes, wf_error *error) {
    size_t got;
    return wf_source_read(source, to, bytes, &got, error) &&
           (got == bytes || wf_refuse(error, "the file is cut short inside its .npy header"));
}

static bool read_length(wf_source *source, size_t *length, wf_error *error) {
    unsigned char start[MAGIC_BYTES + 2];
    if (!read_part(source, start, sizeof start, error)) return false;
    int major = start[MAGIC_BYTES];
    int minor = start[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return wf_refuse(error, ".npy version %d.%d is unknown; 1.0, 2.0 and 3.0 can be read",
                         major, minor);

    unsigned char field[4] = {0};
    if (!read_part(source, field, major == 1 ? 2 : 4, error)) return false;
    *length = field[0] | (size_t)field[1] << 8 | (size_t)field[2] << 16 | (size_t)field[3] << 24;
    return *length <= MAX_HEADER_BYTES ||
           wf_refuse(error, "the .npy header claims %zu bytes; the limit is %d", *length,
                     MAX_HEADER_BYTES);
}

bool wf_npy_read_header(wf_source *source, wf_type stated_type, wf_npy_header *header,
                        wf_error *error) {
    size_t length;
    if (!read_length(source, &length, error)) return false;
    char *text = malloc(length + 1);
    if (!text) return wf_out_of_memory(error);
    bool done = read_part(source, text, length, error) &&
                wf_npy_parse(text, length, stated_type, header, error);
    free(text);
    return done;
}

wf_reader *wf_npy_read(wf_source *source, wf_type stated_type, const wf_reader_options *options,
                       wf_error *error) {
    wf_npy_header header;
    if (wf_npy_read_header(source, stated_type, &header, error))
        return wf_reader_open(source, &header.info, options, error);
    wf_source_close(source);
    return NULL;
}

static wf_match probe(const unsigned char *head, size_t size) {
    return wf_match_signature(head, size, MAGIC, MAGIC_BYTES);
}

static wf_reader *read_array(wf_data_file *file, const wf_column *column,
                             const wf_reader_options *options, wf_error *error) {
    (void)column;
    return wf_npy_read(wf_take_source(file), file->options->stated_type, options, error);
}

const wf_file_format wf_npy_format = {.name = "an .npy file",
                                      .suffix = ".npy",
                                      .is_never_raw = true,
                                      .probe = probe,
                                      .read_array = read_array};

/* ---- Writing --------------------------------------------------------------------------------- */

/* The header is padded to a multiple of ALIGNMENT. Its lead is the magic, version and length. */
enum { LEAD_BYTES = 10, ALIGNMENT = 64 };

bool wf_npy_write(const char *path, const wf_array_info *info, const void *data, wf_error *error) {
    char header[sizeof(wf_shape_text) + 3 * (size_t)ALIGNMENT] = MAGIC "\x01";
    const uint32_t size = wf_type_size(info->type);
    const size_t used =
        LEAD_BYTES + (size_t)snprintf(header + LEAD_BYTES, sizeof header - LEAD_BYTES,
                                      "{'descr': '<%c%u', 'fortran_order': False, 'shape': %s, }",
                                      letter_of(wf_types[info->type].kind), size,
                                      wf_format_shape(info).text);
    const size_t length = wf_divide_up(used + 1, ALIGNMENT) * ALIGNMENT;
    memset(header + used, ' ', length - used);
    header[length - 1] = '\n';
    const uint16_t field = (uint16_t)(length - LEAD_BYTES);
    memcpy(header + LEAD_BYTES - sizeof field, &field, sizeof field);
    const wf_byte_range pieces[] = {{header, length}, {data, info->count * size}};
    return wf_replace(path, pieces, 2, error);
}
