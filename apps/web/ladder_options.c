#include "ladder_options.h"

#include <inttypes.h>
#include <string.h>

#include "core/integers.h"

uint64_t default_ladder_count(const server *host) {
    return wf_smaller(WF_LADDER_COUNT, host->chosen.limits.size);
}

/* A number, or its digits in a string. 0 if it is not a whole number from 1. */
static uint64_t count_of(const json_t *given) {
    uint64_t count = 0;
    if (json_is_string(given))
        return parse_count(json_string_value(given), "", UINT64_MAX, &count) ? count : 0;
    if (json_is_integer(given))
        return json_integer_value(given) > 0 ? (uint64_t)json_integer_value(given) : 0;
    const double real = json_real_value(given);
    if (real >= 1 && real < 0x1p64) count = (uint64_t)real;
    return (double)count == real ? count : 0;
}

static bool is_word(const json_t *given, const char *word) {
    return json_is_string(given) && strcmp(json_string_value(given), word) == 0;
}

static bool expect(exchange *call, bool is_right, const char *key, const char *choices) {
    return is_right || refuse(call, MHD_HTTP_BAD_REQUEST, "%s must be %s", key, choices);
}

static bool read_count(exchange *call, const json_t *given, uint64_t *count) {
    const uint64_t limit = call->host->chosen.limits.size;
    *count = count_of(given);
    if (*count <= limit) return expect(call, *count, "count", "a whole number from 1");
    return refuse(call, MHD_HTTP_CONTENT_TOO_LARGE,
                  "a ladder here has at most %" PRIu64 " values (set by --max-size), not %" PRIu64,
                  limit, *count);
}

static bool read_bounded(exchange *call, const char *key, const json_t *given, uint32_t most,
                         uint32_t *number) {
    const uint64_t count = count_of(given);
    *number = (uint32_t)count;
    return (count && count <= most) ||
           refuse(call, MHD_HTTP_BAD_REQUEST, "%s must be a whole number from 1 to %u", key, most);
}

static bool read_rungs(exchange *call, const json_t *given, uint32_t *rungs) {
    for (size_t i = 0; i < json_array_size(given); i++) {
        uint32_t number;
        if (!read_bounded(call, "each of rungs", json_array_get(given, i), WF_RUNG_COUNT, &number))
            return false;
        *rungs |= WF_RUNG(number);
    }
    return expect(call, *rungs, "rungs", "a list of at least one rung's number");
}

static bool read_device(exchange *call, const json_t *given, wf_device **device) {
    if (!expect(call, json_is_string(given), "device", "a device's id")) return false;
    return is_word(given, "auto") || wf_device_open(json_string_value(given), device) == WF_OK ||
           refuse(call, MHD_HTTP_BAD_REQUEST, "%s", wf_last_error());
}

static bool read_field(exchange *call, const char *key, const json_t *given,
                       wf_ladder_options *options) {
    if (strcmp(key, "device") == 0) return read_device(call, given, &options->device);
    if (strcmp(key, "count") == 0) return read_count(call, given, &options->count);
    if (strcmp(key, "rungs") == 0) return read_rungs(call, given, &options->rungs);
    if (strcmp(key, "threads") == 0)
        return read_bounded(call, key, given, WF_LADDER_MAX_THREADS, &options->threads);
    if (strcmp(key, "blocks") == 0)
        return read_bounded(call, key, given, MAX_SERVED_BLOCKS, &options->blocks);
    if (strcmp(key, "type") == 0) {
        options->type = is_word(given, "f32") ? WF_F32 : WF_I32;
        return expect(call, is_word(given, wf_type_name(options->type)), key, "\"i32\" or \"f32\"");
    }
    if (strcmp(key, "sweep") == 0) {
        if (is_word(given, "size")) options->sweep = WF_SWEEP_SIZE;
        if (is_word(given, "threads")) options->sweep = WF_SWEEP_THREADS;
        return expect(call, options->sweep || is_word(given, "none"), key,
                      "\"none\", \"size\" or \"threads\"");
    }
    if (strcmp(key, "pinned") == 0) {
        if (json_is_true(given)) options->flags |= WF_LADDER_PINNED;
        return expect(call, json_is_boolean(given), key, "true or false");
    }
    return refuse(call, MHD_HTTP_BAD_REQUEST,
                  "a ladder has no \"%.100s\"; it takes device, count, type, threads, blocks, "
                  "rungs, sweep and pinned",
                  key);
}

bool read_ladder_options(exchange *call, const wf_buffer *body, wf_ladder_options *options) {
    *options =
        (wf_ladder_options){.size = sizeof *options, .count = default_ladder_count(call->host)};
    if (body->size == 0) return true;
    json_error_t error;
    json_t *fields =
        json_loadb(body->bytes, body->size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (!fields)
        return refuse(call, MHD_HTTP_BAD_REQUEST, "the body can't be read as JSON: %s", error.text);
    bool is_right = expect(call, json_is_object(fields), "the body", "a JSON object");
    for (void *at = json_object_iter(fields); at && is_right;
         at = json_object_iter_next(fields, at)) {
        const json_t *given = json_object_iter_value(at);
        is_right =
            json_is_null(given) || read_field(call, json_object_iter_key(at), given, options);
    }
    json_decref(fields);
    return is_right;
}
