/* The zip container, after PKWARE's APPNOTE. Only the central directory is trusted for sizes and
 * checksums, so data descriptors need no reading. */
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/integers.h"
#include "io/crc.h"
#include "io/entry.h"
#include "io/inflate.h"
#include "io/utf8.h"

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
static bool widen(const unsigned char *record, wf_entry *entry, wf_error *error) {
    size_t size, used = 0;
    const unsigned char *extra = find_extra(record, ZIP64_EXTRA, &size);
    uint64_t *numbers[] = {&entry->zip.size, &entry->member.stored_bytes, &entry->offset};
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
        return !decoded->failed || wf_refuse(error, "out of memory");
    }
    size_t room = length * WF_MAX_UTF8_GROWTH;
    char *from = (char *)name, *to = wf_buffer_extend(decoded, room);
    if (!to) return wf_refuse(error, "out of memory");
    iconv_t converter = iconv_open("UTF-8", "CP437");
    if (converter == (iconv_t)-1) return wf_refuse(error, "cannot read a name in CP437: %m");
    (void)iconv(converter, &from, &length, &to, &room); /* every byte is a character */
    (void)iconv_close(converter);
    wf_buffer_cut(decoded, decoded->size - room);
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

static bool add_entry(const unsigned char *record, wf_buffer *name, wf_entries *entries,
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

    wf_entry *entry = wf_entries_add(entries, wf_buffer_text(name), name->size, error);
    if (!entry) return false;
    entry->offset = field(record, 42, 4);
    entry->member.stored_bytes = field(record, 20, 4);
    entry->zip = (wf_zip_facts){.size = field(record, 24, 4),
                                .crc = (uint32_t)field(record, 16, 4),
                                .name_crc = name_crc,
                                .method = (uint16_t)field(record, 10, 2),
                                .flags = (uint16_t)field(record, 8, 2)};
    return widen(record, entry, error);
}

static bool add_entries(const unsigned char *record, const directory *list, wf_buffer *name,
                        wf_entries *entries, wf_error *error) {
    uint64_t count = 0;
    for (size_t left = list->size, size; left > 0; record += size, left -= size, count++) {
        if (left < CENTRAL_BYTES || !is_record(record, "PK\1\2"))
            return damaged(error, "its directory holds something other than members");
        size = CENTRAL_BYTES + field(record, 28, 2) + field(record, 30, 2) + field(record, 32, 2);
        if (size > left) return damaged(error, "its directory ends inside a record");
        if (!add_entry(record, name, entries, error)) return false;
    }
    /* Writers that lack zip64 let the count wrap, or stop it at its largest. */
    return (uint16_t)count == (uint16_t)list->count ||
           (list->count == UINT16_MAX && count > UINT16_MAX) ||
           damaged(error, "its directory has the wrong number of members");
}

static bool place_entries(const wf_source *source, uint64_t limit, wf_entries *entries,
                          wf_error *error) {
    wf_entries_sort(entries);
    for (uint32_t i = entries->count; i-- > 0;) {
        wf_entry *entry = &entries->items[i];
        if (!fits(entry->offset, LOCAL_BYTES, limit) ||
            !fits(entry->offset + LOCAL_BYTES, entry->member.stored_bytes, limit))
            return damaged(error, "its members overlap, or lie outside it");
        entry->zip.limit = source->origin + limit;
        limit = entry->offset;
        entry->offset += source->origin;
    }
    return true;
}

bool wf_zip_list(wf_source *source, wf_entries *entries, wf_error *error) {
    directory list;
    if (!find_directory(source, &list, error)) return false;
    if (list.count > WF_MAX_MEMBERS)
        return wf_refuse(error, "the zip archive claims %" PRIu64 " members; the limit is %d",
                         list.count, WF_MAX_MEMBERS);
    if (list.size > WF_MAX_INDEX_BYTES)
        return wf_refuse(error, "the zip directory claims %" PRIu64 " bytes; the limit is %d",
                         list.size, WF_MAX_INDEX_BYTES);
    if (!fits(list.offset, list.size, source->size - source->origin))
        return damaged(error, "its directory lies outside it");
    unsigned char *records = malloc(list.size + 1);
    if (!records) return wf_refuse(error, "out of memory");
    wf_buffer name = {0};
    const bool done =
        wf_source_read_at(source, records, list.size, source->origin + list.offset, error) &&
        add_entries(records, &list, &name, entries, error);
    wf_buffer_free(&name);
    free(records);
    return done && place_entries(source, list.offset, entries, error);
}

/* ---- A member -------------------------------------------------------------------------------- */

static bool check_method(const wf_zip_facts *member, wf_error *error) {
    static const char *const names[] = {
        [9] = "Deflate64", [12] = "bzip2", [14] = "LZMA", [93] = "Zstandard", [95] = "xz"};
    if (member->flags & ENCRYPTED) return wf_refuse(error, "it is encrypted; unzip it first");
    if (member->method == STORED || member->method == DEFLATED) return true;
    const char *name = member->method < sizeof names / sizeof *names ? names[member->method] : NULL;
    return wf_refuse(error, "it is compressed with %s (method %u), not deflate; unzip it first",
                     name ? name : "something unusual", member->method);
}

static bool find_contents(wf_source *source, const wf_entry *entry, uint64_t *start,
                          wf_error *error) {
    unsigned char header[LOCAL_BYTES];
    if (!wf_source_read_at(source, header, sizeof header, entry->offset, error)) return false;
    const wf_source name =
        wf_source_slice(source, entry->offset + LOCAL_BYTES, field(header, 26, 2));
    *start = name.size + field(header, 28, 2);
    if (!is_record(header, "PK\3\4") || !fits(*start, entry->member.stored_bytes, entry->zip.limit))
        return damaged(error, "a member isn't where the directory says");
    uint32_t name_crc;
    return wf_crc_of_source(&name, name.size, &name_crc, error) &&
           (name_crc == entry->zip.name_crc || damaged(error, "a member has two names"));
}

bool wf_zip_open(wf_source *source, const wf_entry *entry, wf_source *contents, wf_error *error) {
    const wf_zip_facts *member = &entry->zip;
    uint64_t start;
    if (!check_method(member, error) || !find_contents(source, entry, &start, error)) return false;
    *contents = wf_source_slice(source, start, entry->member.stored_bytes);
    if (member->method == DEFLATED)
        return wf_inflate_zip_member(contents, member->size, member->crc, error);
    if (member->size != entry->member.stored_bytes)
        return damaged(error, "a stored member has two sizes");
    contents->has_crc = true;
    contents->crc = member->crc;
    return wf_source_load_head(contents, error);
}
