/* POST /api/stats. The body goes to a worker as it arrives. */
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "csv.h"
#include "os/threads.h"
#include "server.h"
#include "upload_options.h"
#include "worker.h"

enum { TRIMMED_BYTES = 64 << 10 };

typedef struct upload {
    upload_options options;
    job place;
    worker child;
} upload;

static bool check_length(exchange *call, uint64_t length) {
    const uint64_t limit = call->host->chosen.limits.bytes;
    return length <= limit ||
           refuse(call, MHD_HTTP_CONTENT_TOO_LARGE,
                  "the file is larger than the %" PRIu64
                  " bytes that this server takes (set by --max-bytes); warpfold stats reads a "
                  "file of any size",
                  limit);
}

static bool check_wrapping(exchange *call) {
    const char *type = header_of(call, "Content-Type");
    const char *coding = header_of(call, "Content-Encoding");
    if (type && strncasecmp(type, "multipart/", strlen("multipart/")) == 0)
        return refuse(call, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                      "send the file itself as the body, not a multipart form; with curl, use "
                      "--data-binary @FILE in place of -F");
    return !coding || strcasecmp(coding, "identity") == 0 ||
           refuse(call, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                  "leave out Content-Encoding; a gzip file can be sent as it is");
}

static void begin_upload(exchange *call) {
    upload *file = call->work = calloc(1, sizeof *file);
    if (!file)
        refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    else if (check_wrapping(call) && read_upload_options(call, &file->options) &&
             check_length(call, stated_length(call)) && enter_job(call, &file->place, UPLOAD_JOB))
        start_worker(call, &file->child, file->options.name, &file->options.words);
}

static json_t *json_count(uint64_t count) {
    return json_sprintf("%" PRIu64, count);
}

static json_t *json_message(const char *text) {
    char *shown = NULL;
    size_t size;
    FILE *stream = open_memstream(&shown, &size);
    if (!stream) return NULL;
    wf_print_text(stream, text);
    json_t *message = fclose(stream) == 0 ? json_string(shown) : NULL;
    free(shown);
    return message;
}

/* Takes the reference, which is NULL if memory ran out. */
static void answer_json(exchange *call, unsigned status, json_t *content) {
    char *text = content ? json_dumps(content, JSON_COMPACT) : NULL;
    wf_json json = begin_answer(call, status);
    if (text)
        wf_json_raw(&json, NULL, text, strlen(text));
    else
        call->body.failed = true;
    free(text);
    json_decref(content);
}

/* The worker's messages, without the program's name. */
static json_t *take_messages(worker *child) {
    static const char lead[] = "warpfold: ";
    json_t *messages = json_array();
    for (char *rest = child->messages.bytes, *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, lead, strlen(lead)) == 0) line += strlen(lead);
        if (*line) json_array_append_new(messages, json_message(line));
    }
    return messages;
}

static unsigned http_status_of(int result) {
    if (result == TOO_LARGE) return MHD_HTTP_CONTENT_TOO_LARGE;
    return result == WRONG_USAGE ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_UNPROCESSABLE_CONTENT;
}

/* Notes may come before the message that says why it failed. */
static void tell_failure(exchange *call, worker *child) {
    json_t *messages = take_messages(child);
    const char *cause = json_string_value(json_array_get(messages, json_array_size(messages) - 1));
    if (cause)
        answer_json(call, http_status_of((int)child->result),
                    json_pack("{ss so}", "error", cause, "options", options_mentioned(cause)));
    else
        refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "the file's reader failed with no message");
    json_decref(messages);
}

static void tell_results(exchange *call, upload *file) {
    const wf_buffer *printed = &file->child.printed;
    json_t *all = json_loadb(wf_buffer_text(printed), printed->size, 0, NULL);
    json_t *notes = take_messages(&file->child);
    wf_buffer table = {0};
    json_t *series = json_object_get(all, "series"), *left_out = json_object_get(all, "left_out");
    write_csv(&table, series, left_out);
    if (!all || table.failed) {
        refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    } else if (file->options.wants_csv) {
        call->status = MHD_HTTP_OK;
        call->type = "text/csv; charset=utf-8";
        set_extra_header(call, "Warpfold-Notes", "%zu", json_array_size(notes));
        wf_buffer_add(&call->body, table.bytes, table.size);
    } else {
        answer_json(call, MHD_HTTP_OK,
                    json_pack("{so so sf sO sO sO ss}", "name", json_message(file->options.name),
                              "bytes", json_count(call->received), "seconds",
                              wf_clock_seconds() - call->started, "series", series, "left_out",
                              left_out, "notes", notes, "csv", table.bytes));
    }
    wf_buffer_free(&table);
    json_decref(notes);
    json_decref(all);
    if (printed->size > TRIMMED_BYTES) malloc_trim(0);
}

static void take_bytes(exchange *call, const char *bytes, size_t size) {
    worker *child = &((upload *)call->work)->child;
    if (check_length(call, call->received) && feed_worker(call, child, bytes, size) &&
        child->result)
        tell_failure(call, child);
}

static void finish_upload(exchange *call) {
    upload *file = call->work;
    if (!finish_worker(call, &file->child)) return;
    if (file->child.result)
        tell_failure(call, &file->child);
    else
        tell_results(call, file);
}

static void release_upload(exchange *call) {
    upload *file = call->work;
    free_worker(&file->child);
    leave_job(&file->place);
    wf_strings_free(&file->options.words);
    free(file);
}

const route stats_route = {"POST",     "/api/stats",  begin_upload,
                           take_bytes, finish_upload, release_upload};
