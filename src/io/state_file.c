/* Saved states as files: one state as the library saves it, or the states of several columns in a
 * container that gives their names. docs/state-format.md defines both. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/format.h"
#include "state/saved.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they are stored");

#define CONTAINER_MAGIC "\x89WFT\r\n\x1a\n"

enum {
    PLAIN_VERSION = 1,
    UNITS_VERSION = 2,                       /* only where some entry has a unit */
    HEADER_BYTES = WF_SAVED_FRAME_BYTES + 4, /* the frame of any saved state, then the count */
    ENTRY_BYTES = 16,                        /* the column's number, and two lengths */
    STEP_BYTES = 1 << 20,
};

/* ---- Loading --------------------------------------------------------------------------------- */

static uint64_t take_field(const uint8_t **at, size_t bytes) {
    uint64_t field = 0;
    memcpy(&field, *at, bytes);
    *at += bytes;
    return field;
}

static bool damaged(wf_error *error, const char *how) {
    return wf_refuse(error, "the saved states are damaged: %s", how);
}

static bool allocate_items(wf_state_set *set, size_t count, wf_error *error) {
    set->items = calloc(count, sizeof *set->items);
    if (!set->items) return wf_out_of_memory(error);
    set->count = count;
    return true;
}

static bool has_units(const wf_state_set *set) {
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].unit.kind) return true;
    return false;
}

static bool check_frame(const uint8_t *bytes, size_t size, bool *with_units, wf_error *error) {
    if (size < HEADER_BYTES + WF_SAVED_CHECKSUM_BYTES)
        return wf_refuse(error, "the saved states are cut short");
    const size_t checked = size - WF_SAVED_CHECKSUM_BYTES;
    const uint8_t *at = bytes + WF_SAVED_MAGIC_BYTES, *end = bytes + checked;
    const uint64_t version = take_field(&at, 4), whole = take_field(&at, 8);
    if (whole != size)
        return wf_refuse(error, "the saved states %s: there are %zu bytes, not %" PRIu64,
                         whole > size ? "are cut short" : "have trailing bytes", size, whole);
    if (take_field(&end, WF_SAVED_CHECKSUM_BYTES) != wf_crc32(bytes, checked))
        return damaged(error, "the checksum is wrong");
    if (version > UNITS_VERSION)
        return wf_refuse(error, "the saved states are from a newer release");
    *with_units = version == UNITS_VERSION;
    return version != 0 || damaged(error, "the version is 0");
}

static bool load_unit(const uint8_t **at, const uint8_t *end, wf_unit *unit, wf_error *error) {
    static const char zeros[sizeof unit->text];
    if ((size_t)(end - *at) < sizeof *unit) return damaged(error, "an entry passes the end");
    memcpy(unit, *at, sizeof *unit);
    *at += sizeof *unit;
    const size_t length = strnlen(unit->text, sizeof unit->text - 1);
    return (memcmp(unit->text + length, zeros, sizeof unit->text - length) == 0 &&
            unit->kind <= WF_UNIT_WORD && (length == 0) == (unit->kind == WF_UNIT_NONE)) ||
           damaged(error, "a unit is impossible");
}

static bool load_entry(const uint8_t **at, const uint8_t *end, bool with_unit, wf_named_state *item,
                       wf_error *error) {
    if (end - *at < ENTRY_BYTES) return damaged(error, "an entry passes the end");
    item->number = (uint32_t)take_field(at, 4);
    const uint64_t name_bytes = take_field(at, 4), state_bytes = take_field(at, 8);
    const uint64_t left = (uint64_t)(end - *at);
    if (name_bytes > left || state_bytes > left - name_bytes)
        return damaged(error, "an entry passes the end");
    const uint8_t *name = *at;
    *at += name_bytes + state_bytes;
    if (with_unit && !load_unit(at, end, &item->unit, error)) return false;
    if (name_bytes == 0 && item->number == 0 && !item->unit.kind)
        return damaged(error, "an entry has neither a name nor a number");
    if (name_bytes > 0) {
        if (memchr(name, 0, name_bytes) != name + name_bytes - 1)
            return damaged(error, "a name doesn't end where it should");
        item->name = (const char *)name;
    }
    item->bytes = name + name_bytes;
    item->size = state_bytes;
    return true;
}

static bool load_container(const uint8_t *bytes, size_t size, wf_state_set *set, wf_error *error) {
    bool with_units;
    if (!check_frame(bytes, size, &with_units, error)) return false;
    const uint8_t *at = bytes + WF_SAVED_FRAME_BYTES, *end = bytes + size - WF_SAVED_CHECKSUM_BYTES;
    const uint64_t count = take_field(&at, 4);
    if (count == 0 || count > size / ENTRY_BYTES) return damaged(error, "the count is impossible");
    if (!allocate_items(set, count, error)) return false;
    for (size_t i = 0; i < count; i++)
        if (!load_entry(&at, end, with_units, &set->items[i], error)) return false;
    if (with_units != has_units(set))
        return damaged(error, "no entry has the unit that the version needs");
    return at == end || damaged(error, "bytes follow the last entry");
}

static bool load_bare(const void *bytes, size_t size, wf_state_set *set, wf_error *error) {
    if (!allocate_items(set, 1, error)) return false;
    set->items[0] = (wf_named_state){.bytes = bytes, .size = size};
    return true;
}

bool wf_state_set_load(const void *bytes, size_t size, wf_state_set *set, wf_error *error) {
    *set = (wf_state_set){0};
    if (size < WF_SAVED_MAGIC_BYTES || memcmp(bytes, CONTAINER_MAGIC, WF_SAVED_MAGIC_BYTES) != 0)
        return load_bare(bytes, size, set, error);
    if (load_container(bytes, size, set, error)) return true;
    free(set->items);
    *set = (wf_state_set){0};
    return false;
}

/* ---- Saving ---------------------------------------------------------------------------------- */

static void add_field(wf_buffer *bytes, uint64_t field, size_t size) {
    wf_buffer_add(bytes, &field, size);
}

static void add_entry(wf_buffer *bytes, const wf_named_state *item) {
    const size_t name_bytes = item->name ? strlen(item->name) + 1 : 0;
    add_field(bytes, item->number, 4);
    add_field(bytes, name_bytes, 4);
    add_field(bytes, item->size, 8);
    if (item->name) wf_buffer_add(bytes, item->name, name_bytes);
    wf_buffer_add(bytes, item->bytes, item->size);
}

static void add_container(wf_buffer *bytes, const wf_state_set *set) {
    wf_buffer_add(bytes, CONTAINER_MAGIC, WF_SAVED_MAGIC_BYTES);
    const bool with_units = has_units(set);
    add_field(bytes, with_units ? UNITS_VERSION : PLAIN_VERSION, 4);
    add_field(bytes, 0, 8);
    add_field(bytes, set->count, 4);
    for (size_t i = 0; i < set->count; i++) {
        add_entry(bytes, &set->items[i]);
        if (with_units) wf_buffer_add(bytes, &set->items[i].unit, sizeof(wf_unit));
    }
    if (bytes->failed) return;
    const uint64_t whole = bytes->size + WF_SAVED_CHECKSUM_BYTES;
    memcpy(bytes->bytes + WF_SAVED_SIZE_OFFSET, &whole, sizeof whole);
    add_field(bytes, wf_crc32((const uint8_t *)bytes->bytes, bytes->size), WF_SAVED_CHECKSUM_BYTES);
}

bool wf_state_set_save(const wf_state_set *set, wf_buffer *bytes, wf_error *error) {
    if (set->count == 1 && !set->items->name && !set->items->number && !has_units(set))
        wf_buffer_add(bytes, set->items->bytes, set->items->size);
    else
        add_container(bytes, set);
    return !bytes->failed || wf_out_of_memory(error);
}

bool wf_state_file_write(const char *path, const wf_state_set *set, wf_error *error) {
    wf_buffer bytes = {0};
    const bool done = wf_state_set_save(set, &bytes, error) &&
                      wf_replace(path, &(wf_byte_range){bytes.bytes, bytes.size}, 1, error);
    wf_buffer_free(&bytes);
    return done;
}

/* ---- The format ------------------------------------------------------------------------------ */

typedef struct loaded {
    wf_buffer contents;
    wf_state_set set;
} loaded;

static wf_match probe(const unsigned char *head, size_t size) {
    const wf_match match = wf_match_signature(head, size, WF_SAVED_MAGIC, WF_SAVED_MAGIC_BYTES);
    return match ? match : wf_match_signature(head, size, CONTAINER_MAGIC, WF_SAVED_MAGIC_BYTES);
}

/* Of a file that doesn't start like a state, the library needs only the start to say so. */
static bool load_file(wf_data_file *file, wf_error *error) {
    loaded *states = file->state = calloc(1, sizeof *states);
    if (!states) return wf_out_of_memory(error);
    wf_buffer *contents = &states->contents;
    const bool holds_states = probe(file->source.head, file->source.head_size);
    size_t got;
    do {
        char *end = wf_buffer_extend(contents, STEP_BYTES);
        if (!end) return wf_out_of_memory(error);
        if (!wf_source_read(&file->source, end, STEP_BYTES, &got, error)) return false;
        wf_buffer_cut(contents, contents->size - STEP_BYTES + got);
    } while (holds_states && got == STEP_BYTES);
    return wf_state_set_load(contents->bytes, contents->size, &states->set, error);
}

static const wf_state_set *states_of(const wf_data_file *file) {
    return &((const loaded *)file->state)->set;
}

static void unload(wf_data_file *file) {
    loaded *states = file->state;
    if (!states) return;
    free(states->set.items);
    wf_buffer_free(&states->contents);
    free(states);
}

const wf_file_format wf_state_format = {.name = "a saved state, not data",
                                        .probe = probe,
                                        .open = load_file,
                                        .close = unload,
                                        .states = states_of};
