/* The JSON writer. */
#include "io/json.h"

#include <string.h>

static void put_bytes(wf_json *json, const char *bytes, size_t size) {
    if (json->file)
        fwrite_unlocked(bytes, 1, size, json->file);
    else
        wf_buffer_add(json->buffer, bytes, size);
}

static void put(wf_json *json, const char *text) {
    put_bytes(json, text, strlen(text));
}

static void put_escape(wf_json *json, uint32_t code) {
    static const char letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'};
    char escape[8];
    if (code == '"' || code == '\\')
        snprintf(escape, sizeof escape, "\\%c", (char)code);
    else if (json->is_compact && code < sizeof letters && letters[code])
        snprintf(escape, sizeof escape, "\\%c", letters[code]);
    else
        snprintf(escape, sizeof escape, "\\u%04x", code & 0xffff);
    put(json, escape);
}

/* Writes what goes between a string's quotes. */
static void put_characters(wf_json *json, const char *text) {
    const char *unwritten = text;
    while (*text) {
        uint32_t code;
        const size_t length = wf_decode_utf8(text, SIZE_MAX, &code);
        if (length && code != '"' && code != '\\' && !wf_acts_on_terminals(code)) {
            text += length;
            continue;
        }
        put_bytes(json, unwritten, (size_t)(text - unwritten));
        put_escape(json, length ? code : 0xfffd);
        unwritten = text += length ? length : 1;
    }
    put_bytes(json, unwritten, (size_t)(text - unwritten));
}

static void put_string(wf_json *json, const char *text) {
    put(json, "\"");
    put_characters(json, text);
    put(json, "\"");
}

static bool is_among_rows(const wf_json *json) {
    return json->has_rows && json->depth == 1;
}

/* Writes what comes before a value: the comma, the layout and the key. */
static void begin_value(wf_json *json, const char *key) {
    if (is_among_rows(json))
        put(json, json->needs_comma ? ",\n  " : "\n  ");
    else if (json->needs_comma)
        put(json, json->is_compact ? "," : ", ");
    if (!key) return;
    put_string(json, key);
    put(json, json->is_compact ? ":" : ": ");
}

static void end_value(wf_json *json) {
    json->needs_comma = json->depth > 0;
    if (json->depth == 0) put(json, "\n");
}

/* ---- Objects and arrays ---------------------------------------------------------------------- */

static void begin_container(wf_json *json, const char *key, const char *bracket) {
    begin_value(json, key);
    put(json, bracket);
    json->depth++;
    json->needs_comma = false;
}

static void end_container(wf_json *json, const char *bracket) {
    if (is_among_rows(json)) {
        put(json, "\n");
        json->has_rows = false;
    }
    put(json, bracket);
    json->depth--;
    end_value(json);
}

void wf_json_begin_object(wf_json *json, const char *key) {
    begin_container(json, key, "{");
}

void wf_json_end_object(wf_json *json) {
    end_container(json, "}");
}

void wf_json_begin_array(wf_json *json, const char *key) {
    begin_container(json, key, "[");
}

void wf_json_begin_rows(wf_json *json) {
    wf_json_begin_array(json, NULL);
    json->has_rows = true;
}

void wf_json_end_array(wf_json *json) {
    end_container(json, "]");
}

/* ---- Single values --------------------------------------------------------------------------- */

void wf_json_raw(wf_json *json, const char *key, const char *text, size_t size) {
    begin_value(json, key);
    put_bytes(json, text, size);
    end_value(json);
}

void wf_json_null(wf_json *json, const char *key) {
    wf_json_raw(json, key, "null", strlen("null"));
}

void wf_json_bool(wf_json *json, const char *key, bool value) {
    const char *text = value ? "true" : "false";
    wf_json_raw(json, key, text, strlen(text));
}

void wf_json_string(wf_json *json, const char *key, const char *text) {
    if (!text) {
        wf_json_null(json, key);
        return;
    }
    begin_value(json, key);
    put_string(json, text);
    end_value(json);
}

void wf_json_message(wf_json *json, const char *key, const char *text) {
    begin_value(json, key);
    put(json, "\"");
    while (*text) put_characters(json, wf_show_character(&text).text);
    put(json, "\"");
    end_value(json);
}

void wf_json_number(wf_json *json, const char *key, const char *digits) {
    const bool is_finite = digits && digits[*digits == '-'] <= '9';
    if (is_finite)
        wf_json_raw(json, key, digits, strlen(digits));
    else
        wf_json_string(json, key, digits);
}

void wf_json_value(wf_json *json, const char *key, wf_type type, const void *bytes) {
    wf_json_number(json, key, wf_digits_of(type, bytes).text);
}

void wf_json_double(wf_json *json, const char *key, double value) {
    wf_json_value(json, key, WF_F64, &value);
}

void wf_json_unsigned(wf_json *json, const char *key, uint64_t value) {
    wf_json_value(json, key, WF_U64, &value);
}

void wf_json_quoted_unsigned(wf_json *json, const char *key, uint64_t value) {
    wf_json_string(json, key, wf_digits_of(WF_U64, &value).text);
}
