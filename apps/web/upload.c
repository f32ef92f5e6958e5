/* POST /api/stats: reads the request's parameters as options of stats, sends the body to a worker
 * as it arrives, and answers with what the worker found. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "os/application.h"
#include "os/threads.h"
#include "worker.h"

typedef struct upload {
    const char *name; /* a label and a hint of the format; it lasts as long as the request */
    bool wants_csv;
    wf_buffer options; /* as the worker takes them */
    size_t option_count;
    job place;
    worker child;
} upload;

/* ---- Parameters ------------------------------------------------------------------------------ */

enum { MAX_VALUE_BYTES = 1024, MAX_OPTIONS = 1024 };

typedef struct parameter {
    const char *name;
    option_id id;
    option_id opposite; /* of an option with no value: what "no" means, or 0 for the default */
} parameter;

/* The options of stats that name no path, device or expression. */
static const parameter parameters[] = {
    {"dtype", OPTION_DTYPE, 0},
    {"raw", OPTION_RAW, 0},
    {"column", OPTION_COLUMN, 0},
    {"by", OPTION_BY, 0},
    {"where", OPTION_WHERE, 0},
    {"date_format", OPTION_DATE_FORMAT, 0},
    {"as", OPTION_AS, 0},
    {"ddof", OPTION_DDOF, 0},
    {"skip_nan", OPTION_SKIP_NAN, 0},
    {"separator", OPTION_SEPARATOR, 0},
    {"header", OPTION_HEADER, OPTION_NO_HEADER},
    {"decimal", OPTION_DECIMAL, 0},
    {"thousands", OPTION_THOUSANDS, 0},
    {"encoding", OPTION_ENCODING, 0},
    {"comment", OPTION_COMMENT, 0},
    {"quote", OPTION_QUOTE, 0},
    {"totals", OPTION_TOTALS, 0},
    {"skip_lines", OPTION_SKIP_LINES, 0},
    {"missing", OPTION_MISSING, 0},
    {"skip_words", OPTION_SKIP_WORDS, 0},
    {NULL, 0, 0},
};

static void add_option(upload *file, option_id id, const char *text) {
    wf_buffer_add(&file->options, &(char){(char)id}, 1);
    wf_buffer_add(&file->options, text, strlen(text) + 1);
    file->option_count++;
}

static bool refuse_value(exchange *call, const char *key, const char *choices, const char *text) {
    return refuse(call, MHD_HTTP_BAD_REQUEST, "%s takes %s, not \"%.100s\"", key, choices, text);
}

static bool read_switch(exchange *call, const parameter *known, const char *text) {
    const bool is_on = !strcmp(text, "1") || !strcmp(text, "yes") || !strcmp(text, "true");
    if (!is_on && strcmp(text, "0") != 0 && strcmp(text, "no") != 0 && strcmp(text, "false") != 0)
        return refuse_value(call, known->name, "1, yes, true, 0, no or false", text);
    const option_id id = is_on ? known->id : known->opposite;
    if (id) add_option(call->work, id, "");
    return true;
}

static bool read_option(exchange *call, const parameter *known, const char *text) {
    const option *flag = &option_table[known->id];
    if (!flag->placeholder) return read_switch(call, known, text ? text : "1");
    if (!text) return refuse_value(call, known->name, choices_of(known->id).text, "");
    settings trial = {0};
    const bool is_right = flag->set(&trial, text);
    free_settings(&trial);
    if (!is_right) return refuse_value(call, known->name, choices_of(known->id).text, text);
    add_option(call->work, known->id, text);
    return true;
}

static bool refuse_unknown(exchange *call, const char *key) {
    wf_buffer names = {0};
    for (const parameter *each = parameters; each->name; each++)
        wf_buffer_print(&names, ", %s", each->name);
    refuse(call, MHD_HTTP_BAD_REQUEST, "there is no parameter \"%.100s\"; there are name, format%s",
           key, wf_buffer_text(&names));
    wf_buffer_free(&names);
    return false;
}

/* `text` is NULL for a key with no equals sign. An empty one is a form's blank field. */
static bool read_parameter(exchange *call, const char *key, const char *text) {
    upload *file = call->work;
    const bool is_blank = text && !*text;
    if (strcmp(key, "name") == 0) {
        if (text && !is_blank) file->name = text;
        return true;
    }
    if (strcmp(key, "format") == 0) {
        file->wants_csv = text && strcmp(text, "csv") == 0;
        return file->wants_csv || !text || is_blank || strcmp(text, "json") == 0 ||
               refuse_value(call, key, "json or csv", text);
    }
    for (const parameter *each = parameters; each->name; each++)
        if (strcmp(key, each->name) == 0) return is_blank || read_option(call, each, text);
    return !*key || refuse_unknown(call, key);
}

static enum MHD_Result visit(void *user, enum MHD_ValueKind kind, const char *key, size_t key_size,
                             const char *text, size_t size) {
    (void)kind;
    exchange *call = user;
    const upload *file = call->work;
    if (strlen(key) != key_size || (text && strlen(text) != size))
        refuse(call, MHD_HTTP_BAD_REQUEST, "a parameter may not hold a zero byte");
    else if (size > MAX_VALUE_BYTES)
        refuse(call, MHD_HTTP_BAD_REQUEST, "%.100s is longer than %d bytes", key, MAX_VALUE_BYTES);
    else if (file->option_count >= MAX_OPTIONS)
        refuse(call, MHD_HTTP_BAD_REQUEST, "there are more than %d parameters", MAX_OPTIONS);
    else
        read_parameter(call, key, text);
    return call->status ? MHD_NO : MHD_YES;
}

static bool read_parameters(exchange *call, upload *file) {
    file->name = "the upload";
    MHD_get_connection_values_n(call->connection, MHD_GET_ARGUMENT_KIND, visit, call);
    if (file->options.failed) refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    return !call->status;
}

/* ---- Answers --------------------------------------------------------------------------------- */

static bool mentions(const char *message, option_id id) {
    const char *name = option_table[id].name;
    const size_t length = strlen(name);
    for (const char *at = message; (at = strstr(at, " --")); at++)
        if (strncmp(at + 3, name, length) == 0 && !isalpha((unsigned char)at[3 + length]))
            return true;
    return false;
}

static unsigned http_status_of(int status) {
    if (status == TOO_LARGE) return MHD_HTTP_CONTENT_TOO_LARGE;
    return status == WF_WRONG_USAGE ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_UNPROCESSABLE_CONTENT;
}

/* With the message go the parameters whose options it names, which the page points to. */
static void answer_failure(exchange *call, const worker *child) {
    const char *cause = next_record(child, RECORD_ERROR, NULL);
    if (!cause) {
        refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "the file's reader failed with no message");
        return;
    }
    wf_json json = begin_answer(call, http_status_of(child->status));
    wf_json_begin_object(&json, NULL);
    wf_json_message(&json, "error", cause);
    wf_json_begin_array(&json, "options");
    for (const parameter *each = parameters; each->name; each++)
        if (mentions(cause, each->id) || (each->opposite && mentions(cause, each->opposite)))
            wf_json_string(&json, NULL, each->name);
    wf_json_end_array(&json);
    wf_json_end_object(&json);
}

static void answer_csv(exchange *call, const worker *child, const char *table) {
    size_t notes = 0;
    for (const char *note = NULL; (note = next_record(child, RECORD_NOTE, note));) notes++;
    call->status = MHD_HTTP_OK;
    call->type = "text/csv; charset=utf-8";
    set_extra_header(call, "Warpfold-Notes", "%zu", notes);
    wf_buffer_add(&call->body, table, strlen(table));
}

/* Those of a worker that succeeded, which the answer has under these names. */
static const struct {
    worker_record kind;
    const char *key;
} json_records[] = {{RECORD_COLUMNS, "series"},
                    {RECORD_LEFT_OUT, "left_out"},
                    {RECORD_TITLES, "columns"},
                    {RECORD_BY, "by"},
                    {RECORD_GROUPS, "groups"}};

static void answer_results(exchange *call, const upload *file) {
    const worker *child = &file->child;
    const char *table = next_record(child, RECORD_CSV, NULL); /* which is sent last */
    if (child->status || !table) {
        answer_failure(call, child);
        return;
    }
    if (file->wants_csv) {
        answer_csv(call, child, table);
        return;
    }
    wf_json json = begin_answer(call, MHD_HTTP_OK);
    wf_json_begin_object(&json, NULL);
    wf_json_message(&json, "name", file->name);
    wf_json_quoted_unsigned(&json, "bytes", call->received);
    wf_json_double(&json, "seconds", wf_clock_seconds() - call->started);
    for (size_t i = 0; i < sizeof json_records / sizeof *json_records; i++) {
        const char *text = next_record(child, json_records[i].kind, NULL);
        if (!text) text = "[]";
        wf_json_raw(&json, json_records[i].key, text, strcspn(text, "\n"));
    }
    wf_json_begin_array(&json, "notes");
    for (const char *note = NULL; (note = next_record(child, RECORD_NOTE, note));)
        wf_json_message(&json, NULL, note);
    wf_json_end_array(&json);
    wf_json_string(&json, "csv", table);
    wf_json_end_object(&json);
}

/* ---- The route ------------------------------------------------------------------------------- */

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
    else if (check_wrapping(call) && read_parameters(call, file) &&
             check_length(call, stated_length(call)) && enter_job(call, &file->place, UPLOAD_JOB))
        start_worker(call, &file->child, file->name, &file->options);
}

static void take_bytes(exchange *call, const char *bytes, size_t size) {
    worker *child = &((upload *)call->work)->child;
    if (check_length(call, call->received) && feed_worker(call, child, bytes, size) &&
        child->status)
        answer_failure(call, child);
}

static void finish_upload(exchange *call) {
    upload *file = call->work;
    if (finish_worker(call, &file->child)) answer_results(call, file);
}

static void release_upload(exchange *call) {
    enum { TRIMMED_BYTES = 64 << 10 };
    upload *file = call->work;
    const bool was_large = file->child.records.size > TRIMMED_BYTES;
    free_worker(&file->child);
    leave_job(&file->place);
    wf_buffer_free(&file->options);
    free(file);
    if (was_large) wf_heap_trim();
}

const route stats_route = {"POST",     "/api/stats",  begin_upload,
                           take_bytes, finish_upload, release_upload};
