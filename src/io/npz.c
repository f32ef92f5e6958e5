/* NumPy's .npz files, which are zip archives of .npy files. The container follows PKWARE's APPNOTE.
 * Only the central directory, at the end of the file, is trusted for sizes and checksums, so data
 * descriptors need no reading. */
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "io/format.h"
#include "io/text.h"

enum {
    LOCAL_BYTES = 30,
    CENTRAL_BYTES = 46,
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    TAIL_BYTES = LOCATOR_BYTES + END_BYTES + UINT16_MAX, /* with the longest comment */
    ZIP64_EXTRA = 0x0001,
    UNICODE_EXTRA = 0x7075,
    ENCRYPTED = 1,
    STORED = 0,
    DEFLATED = 8,
};

typedef struct member {
    wf_column column; /* its offset is that of the member's own header */
    uint64_t size;    /* unpacked */
    uint64_t limit;   /* where the next thing in the file starts */
    uint32_t crc, name_crc;
    uint16_t method, flags;
} member;

typedef struct directory {
    uint64_t count, size, offset;
} directory;

static uint64_t field(const unsigned char *record, size_t offset, size_t size) {
    uint64_t value = 0;
    memcpy(&value, record + offset, size);
    return value;
}

static bool is_record(const unsigned char *record, const char *signature) {
    return memcmp(record, signature, 4) == 0;
}

static bool damaged(wf_error *error, const char *how) {
    return wf_refuse(error, "the zip archive is damaged: %s", how);
}

static bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

/* ---- Finding the directory ------------------------------------------------------------------- */

static bool read_end64(const wf_source *source, const unsigned char *locator, directory *found,
                       wf_error *error) {
    unsigned char end[END64_BYTES];
    const uint64_t offset = field(locator, 8, 8);
    if (!fits(offset, sizeof end, source->size - source->origin))
        return damaged(error, "its zip64 record lies outside it");
    if (!wf_source_read_at(source, end, sizeof end, source->origin + offset, error)) return false;
    *found = (directory){field(end, 32, 8), field(end, 40, 8), field(end, 48, 8)};
    return is_record(end, "PK\6\6") || damaged(error, "its zip64 record is missing");
}

static bool find_directory(const wf_source *source, directory *found, wf_error *error) {
    unsigned char tail[TAIL_BYTES];
    const size_t size = wf_smaller(sizeof tail, source->size - source->origin);
    if (!wf_source_read_at(source, tail, size, source->size - size, error)) return false;
    for (size_t after = size; after >= END_BYTES; after--) {
        const unsigned char *end = tail + after - END_BYTES;
        if (!is_record(end, "PK\5\6") || field(end, 20, 2) > size - after) continue;
        *found = (directory){field(end, 10, 2), field(end, 12, 4), field(end, 16, 4)};
        if (end - tail >= LOCATOR_BYTES && is_record(end - LOCATOR_BYTES, "PK\6\7"))
            return read_end64(source, end - LOCATOR_BYTES, found, error);
        return field(end, 4, 2) == 0 ||
               wf_refuse(error, "this is a part of a split zip archive; unpack it first");
    }
    return wf_refuse(error, "the zip archive is cut short: the directory at its end is missing");
}

/* ---- Its records ----------------------------------------------------------------------------- */

/* Gives the contents of a record's extra field, and their size, which is 0 if there is none. */
static const unsigned char *find_extra(const unsigned char *record, unsigned id, size_t *size) {
    const unsigned char *extra = record + CENTRAL_BYTES + field(record, 28, 2);
    for (size_t left = field(record, 30, 2); left >= 4; extra += 4 + *size, left -= 4 + *size) {
        *size = field(extra, 2, 2);
        if (*size > left - 4) break;
        if (field(extra, 0, 2) == id) return extra + 4;
    }
    *size = 0;
    return extra;
}

/* The zip64 field has those of these numbers that are all ones in the record, in this order. */
static bool widen(const unsigned char *record, member *entry, wf_error *error) {
    size_t size, used = 0;
    const unsigned char *extra = find_extra(record, ZIP64_EXTRA, &size);
    uint64_t *numbers[] = {&entry->size, &entry->column.stored_bytes, &entry->column.offset};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (*numbers[i] != UINT32_MAX || size == 0) continue;
        if (size - used < 8) return damaged(error, "a zip64 field is too short");
        *numbers[i] = field(extra, used, 8);
        used += 8;
    }
    return true;
}

static bool is_utf8(const unsigned char *text, size_t length) {
    uint32_t code;
    for (size_t i = 0, step; i < length; i += step) {
        step = wf_decode_utf8(text + i, length - i, &code);
        if (step == 0) return false;
    }
    return true;
}

/* Replaces the buffer's contents with the name, which is in UTF-8 or in the IBM PC's code page. The
 * flag for UTF-8 is no guide: zip on Linux and macOS writes UTF-8 without it. */
static bool decode_name(const unsigned char *name, size_t length, wf_buffer *decoded,
                        wf_error *error) {
    wf_buffer_cut(decoded, 0);
    if (is_utf8(name, length)) {
        wf_buffer_add(decoded, name, length);
        return !decoded->failed || wf_out_of_memory(error);
    }
    size_t space = length * WF_MAX_UTF8_GROWTH;
    char *from = (char *)name, *to = wf_buffer_extend(decoded, space);
    if (!to) return wf_out_of_memory(error);
    iconv_t converter = iconv_open("UTF-8", "CP437");
    if (converter == (iconv_t)-1) return wf_refuse(error, "cannot read a name in CP437: %m");
    (void)iconv(converter, &from, &length, &to, &space); /* every byte is a character */
    (void)iconv_close(converter);
    wf_buffer_cut(decoded, decoded->size - space);
    return true;
}

/* Whether it is the name of a folder, or of a file that macOS adds unasked. */
static bool is_clutter(const char *name) {
    static const char resources[] = "__MACOSX/";
    const char *base = name;
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == '\\') base = at + 1;
    return (base > name && !*base) || strcmp(base, ".DS_Store") == 0 ||
           strncmp(name, resources, strlen(resources)) == 0;
}

static bool add_member(const unsigned char *record, wf_buffer *name, wf_data_file *file,
                       wf_error *error) {
    const size_t length = field(record, 28, 2);
    const uint32_t name_crc = wf_crc(0, record + CENTRAL_BYTES, length);
    size_t size;
    const unsigned char *unicode = find_extra(record, UNICODE_EXTRA, &size);
    const bool has_unicode = size > 5 && unicode[0] == 1 && field(unicode, 1, 4) == name_crc;
    if (!decode_name(has_unicode ? unicode + 5 : record + CENTRAL_BYTES,
                     has_unicode ? size - 5 : length, name, error))
        return false;
    if (is_clutter(wf_buffer_text(name))) return true;

    member *entry = wf_add_column(file, wf_buffer_text(name), name->size, error);
    if (!entry) return false;
    entry->column.offset = field(record, 42, 4);
    entry->column.stored_bytes = field(record, 20, 4);
    entry->size = field(record, 24, 4);
    entry->crc = (uint32_t)field(record, 16, 4);
    entry->name_crc = name_crc;
    entry->method = (uint16_t)field(record, 10, 2);
    entry->flags = (uint16_t)field(record, 8, 2);
    return widen(record, entry, error);
}

static bool add_members(const unsigned char *record, const directory *list, wf_buffer *name,
                        wf_data_file *file, wf_error *error) {
    uint64_t count = 0;
    for (size_t left = list->size, size; left > 0; record += size, left -= size, count++) {
        if (left < CENTRAL_BYTES || !is_record(record, "PK\1\2"))
            return damaged(error, "its directory holds something other than members");
        size = CENTRAL_BYTES + field(record, 28, 2) + field(record, 30, 2) + field(record, 32, 2);
        if (size > left) return damaged(error, "its directory ends inside a record");
        if (!add_member(record, name, file, error)) return false;
    }
    /* Writers that lack zip64 let the count wrap, or stop it at its largest. */
    return (uint16_t)count == (uint16_t)list->count ||
           (list->count == UINT16_MAX && count > UINT16_MAX) ||
           damaged(error, "its directory has the wrong number of members");
}

/* Sorts the members, checks that none overlap, and makes their offsets the file's. */
static bool place_members(wf_data_file *file, uint64_t limit, wf_error *error) {
    const wf_source *source = &file->source;
    wf_sort_columns(file);
    for (uint32_t i = file->column_count; i-- > 0;) {
        member *entry = (member *)wf_column_at(file, i);
        if (!fits(entry->column.offset, LOCAL_BYTES, limit) ||
            !fits(entry->column.offset + LOCAL_BYTES, entry->column.stored_bytes, limit))
            return damaged(error, "its members overlap, or lie outside it");
        entry->limit = source->origin + limit;
        limit = entry->column.offset;
        entry->column.offset += source->origin;
    }
    return true;
}

static bool read_directory(wf_data_file *file, wf_error *error) {
    const wf_source *source = &file->source;
    directory list;
    if (!find_directory(source, &list, error)) return false;
    if (list.count > WF_MAX_COLUMNS)
        return wf_refuse(error, "the zip archive claims %" PRIu64 " members; the limit is %d",
                         list.count, WF_MAX_COLUMNS);
    if (list.size > WF_MAX_INDEX_BYTES)
        return wf_refuse(error, "the zip directory claims %" PRIu64 " bytes; the limit is %d",
                         list.size, WF_MAX_INDEX_BYTES);
    if (!fits(list.offset, list.size, source->size - source->origin))
        return damaged(error, "its directory lies outside it");
    unsigned char *records = malloc(list.size + 1);
    if (!records) return wf_out_of_memory(error);
    wf_buffer name = {0};
    const bool done =
        wf_source_read_at(source, records, list.size, source->origin + list.offset, error) &&
        add_members(records, &list, &name, file, error);
    wf_buffer_free(&name);
    free(records);
    return done && place_members(file, list.offset, error);
}

/* ---- A member -------------------------------------------------------------------------------- */

static bool check_method(const member *entry, wf_error *error) {
    static const char *const names[] = {
        [9] = "Deflate64", [12] = "bzip2", [14] = "LZMA", [93] = "Zstandard", [95] = "xz"};
    if (entry->flags & ENCRYPTED) return wf_refuse(error, "it is encrypted; unzip it first");
    if (entry->method == STORED || entry->method == DEFLATED) return true;
    const char *name = entry->method < sizeof names / sizeof *names ? names[entry->method] : NULL;
    return wf_refuse(error, "it is compressed with %s (method %u), not deflate; unzip it first",
                     name ? name : "something unusual", entry->method);
}

static bool find_contents(wf_source *source, const member *entry, uint64_t *start,
                          wf_error *error) {
    unsigned char header[LOCAL_BYTES];
    if (!wf_source_read_at(source, header, sizeof header, entry->column.offset, error))
        return false;
    const wf_source name =
        wf_source_slice(source, entry->column.offset + LOCAL_BYTES, field(header, 26, 2));
    *start = name.size + field(header, 28, 2);
    if (!is_record(header, "PK\3\4") || !fits(*start, entry->column.stored_bytes, entry->limit))
        return damaged(error, "a member isn't where the directory says");
    uint32_t name_crc;
    return wf_crc_of_source(&name, name.size, &name_crc, error) &&
           (name_crc == entry->name_crc || damaged(error, "a member has two names"));
}

/* Gives a member's unpacked bytes, with their head. After a failure there is nothing to close. */
static bool open_member(wf_source *source, const member *entry, wf_source *contents,
                        wf_error *error) {
    uint64_t start;
    if (!check_method(entry, error) || !find_contents(source, entry, &start, error)) return false;
    *contents = wf_source_slice(source, start, entry->column.stored_bytes);
    if (entry->method == DEFLATED)
        return wf_inflate_zip_member(contents, entry->size, entry->crc, error);
    if (entry->size != entry->column.stored_bytes)
        return damaged(error, "a stored member has two sizes");
    contents->has_crc = true;
    contents->crc = entry->crc;
    return wf_source_load_head(contents, error);
}

/* ---- The members as arrays ------------------------------------------------------------------- */

static const char not_npy[] = "it is not an .npy file";

/* Other formats that are zip archives, by a member that gives each away. */
static const struct {
    const char *pattern, *message;
} zip_formats[] = {
    {"xl/workbook.*", "this is an Excel workbook; export the sheet as CSV"},
    {"content.xml",
     "this is an OpenDocument file, such as an .ods workbook; export the sheet as CSV"},
    {"*/data.pkl", "this is a PyTorch checkpoint, which is a pickle in a zip archive; convert it "
                   "with: safetensors.torch.save_file(torch.load(FILE), OUTPUT)"},
    {"model.weights.h5", "this is a Keras model; save its weights with numpy.savez"},
};

static bool refuse_other_zip(const wf_data_file *file, wf_error *error) {
    for (size_t k = 0; k < sizeof zip_formats / sizeof *zip_formats; k++)
        for (uint32_t i = 0; i < file->column_count; i++)
            if (wf_name_matches(zip_formats[k].pattern, wf_column_at(file, i)->name))
                return wf_refuse(error, "%s", zip_formats[k].message);
    return wf_refuse(error,
                     "this zip archive holds no .npy files, but '%.200s'%s; unzip it, as in: "
                     "unzip -p FILE MEMBER | warpfold stats -",
                     wf_column_at(file, 0)->name, file->column_count > 1 ? " and more" : "");
}

static bool strip_suffix(char *name) {
    char *dot = strrchr(name, '.');
    if (!dot || strcasecmp(dot, wf_npy_format.suffix) != 0) return false;
    *dot = '\0';
    return true;
}

static bool is_npy(const wf_source *contents) {
    return wf_npy_format.probe(contents->head, contents->head_size);
}

/* What macOS keeps beside a file, under its name with "._" before it. */
static bool is_apple_double(const wf_source *contents) {
    return contents->head_size >= 4 && memcmp(contents->head, "\0\5\26\7", 4) == 0;
}

/* Finds whether a member is an array, and whether its type can be read. One that is damaged or
 * encrypted stays usable, so that it fails rather than is left out. */
static bool examine(wf_data_file *file, member *entry, bool *is_array, wf_error *error) {
    *is_array = strip_suffix(entry->column.name);
    wf_source contents;
    wf_error reason;
    wf_npy_header header = {0};
    if (open_member(&file->source, entry, &contents, &reason)) {
        *is_array = is_npy(&contents) || (*is_array && !is_apple_double(&contents));
        if (is_npy(&contents))
            (void)wf_npy_read_header(&contents, file->options->stated_type, &header, &reason);
        wf_source_close(&contents);
    }
    if (!*is_array) return wf_set_unusable(&entry->column, not_npy, false, error);
    return !header.has_other_type ||
           wf_set_unusable(&entry->column, reason.text, header.has_other_numbers, error);
}

static bool examine_members(wf_data_file *file, wf_error *error) {
    bool has_arrays = false;
    for (uint32_t i = 0; i < file->column_count; i++) {
        bool is_array;
        if (!examine(file, (member *)wf_column_at(file, i), &is_array, error)) return false;
        has_arrays |= is_array;
    }
    return has_arrays || file->column_count == 0 || refuse_other_zip(file, error);
}

/* ---- The format ------------------------------------------------------------------------------ */

/* The second signature is that of an empty archive. */
static wf_match probe(const unsigned char *head, size_t size) {
    const wf_match match = wf_match_signature(head, size, "PK\3\4", 4);
    return match ? match : wf_match_signature(head, size, "PK\5\6", 4);
}

static bool make_seekable(wf_data_file *file, wf_error *error) {
    return file->source.seekable || wf_spool(&file->source, error);
}

/* Listing reads the start of every member, which will be read again. So it counts no progress as it
 * goes, and then counts all the bytes that lie outside the members. */
static bool list_members(wf_data_file *file, wf_error *error) {
    wf_source *source = &file->source;
    source->progress = NULL;
    if (!read_directory(file, error) || !examine_members(file, error)) return false;
    source->progress = file->options->progress;

    const uint64_t size = source->size - source->origin;
    uint64_t counted = source->head_size;
    for (uint32_t i = 0; i < file->column_count; i++)
        counted += wf_column_at(file, i)->stored_bytes;
    if (counted < size) wf_progress_add(source->progress, size - counted);
    return true;
}

/* Adding to a zip archive leaves the old member in it, and NumPy then reads the new one. */
static bool shadow(wf_column *earlier, wf_error *error) {
    return wf_set_unusable(earlier, "a later member has the same name",
                           earlier->unusable && earlier->holds_numbers, error);
}

static wf_reader *read_array(wf_data_file *file, const wf_column *column,
                             const wf_reader_options *options, wf_error *error) {
    wf_source contents;
    if (!open_member(&file->source, (const member *)column, &contents, error)) return NULL;
    if (is_npy(&contents))
        return wf_npy_read(&contents, file->options->stated_type, options, error);
    wf_source_close(&contents);
    wf_error_set(error, WF_BAD_INPUT, not_npy);
    return NULL;
}

const wf_file_format wf_npz_format = {.name = "a zip archive, such as an .npz",
                                      .suffix = ".npz",
                                      .column_bytes = sizeof(member),
                                      .probe = probe,
                                      .open = make_seekable,
                                      .list_columns = list_members,
                                      .shadow = shadow,
                                      .read_array = read_array};
