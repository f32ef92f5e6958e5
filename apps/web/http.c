/* A request's way through the server: the checks that every request must pass, the choice of its
 * route, and the sending of its answer. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "os/sockets.h"
#include "os/threads.h"
#include "server.h"

enum { STREAM_BLOCK_BYTES = 4096, LINGER_SECONDS = 30, LINGER_IDLE_MILLISECONDS = 2000 };

static const struct {
    const char *name, *value;
} common_headers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
     "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

enum { COMMON_HEADERS = sizeof common_headers / sizeof *common_headers };

const char *header_of(const exchange *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

/* The library has already refused a length that is no number. */
uint64_t stated_length(const exchange *call) {
    const char *length = header_of(call, "Content-Length");
    return length ? strtoull(length, NULL, 10) : 0;
}

bool is_overdue(const exchange *call) {
    return wf_clock_seconds() - call->started > (double)call->host->chosen.limits.seconds;
}

/* Turning the timeout off and on is the library's way to restart it. */
void restart_idle_clock(const exchange *call) {
    const unsigned seconds = (unsigned)call->host->chosen.limits.idle_seconds;
    MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
}

/* ---- Making an answer ------------------------------------------------------------------------ */

void set_extra_header(exchange *call, const char *name, const char *format, ...) {
    call->extra_name = name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->extra_value, sizeof call->extra_value, format, arguments);
    va_end(arguments);
}

wf_json begin_answer(exchange *call, unsigned status) {
    call->status = status;
    call->type = "application/json";
    wf_buffer_free(&call->body);
    return wf_json_to_buffer(&call->body);
}

bool refuse(exchange *call, unsigned status, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    wf_json json = begin_answer(call, status);
    wf_json_begin_object(&json, NULL);
    wf_json_message(&json, "error", text);
    wf_json_end_object(&json);
    return false;
}

/* ---- Sending it ------------------------------------------------------------------------------ */

static void check_body_memory(exchange *call) {
    if (call->body.failed) refuse(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
}

/* Sends the answer, once the whole request has been read. */
static enum MHD_Result send_answer(exchange *call) {
    check_body_memory(call);
    struct MHD_Response *response =
        call->stream ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                         call->stream, call, NULL)
                     : MHD_create_response_from_buffer(call->body.size, call->body.bytes,
                                                       MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    bool is_whole = MHD_add_response_header(response, "Content-Type", call->type);
    for (size_t i = 0; i < COMMON_HEADERS; i++)
        is_whole &=
            MHD_add_response_header(response, common_headers[i].name, common_headers[i].value);
    if (call->extra_name)
        is_whole &= MHD_add_response_header(response, call->extra_name, call->extra_value);
    const enum MHD_Result queued =
        is_whole ? MHD_queue_response(call->connection, call->status, response) : MHD_NO;
    MHD_destroy_response(response);
    return queued;
}

static bool is_ready(wf_descriptor socket, unsigned wanted, double deadline) {
    wf_polled polled = {.descriptor = socket, .wanted = wanted};
    return wf_clock_seconds() < deadline && wf_poll(&polled, 1, LINGER_IDLE_MILLISECONDS) > 0;
}

/* Sends the answer while the request's body is still coming, and ends the connection's use.
 *
 * libmicrohttpd can't answer in the middle of a body, so this goes straight to the socket. Closing
 * with bytes unread would reset the connection, and a client that reads only after it has sent
 * everything would never see the answer; so what still comes is dropped, for a while. */
static void send_answer_early(exchange *call) {
    check_body_memory(call);
    wf_buffer text = {0};
    wf_buffer_print(
        &text, "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %zu\r\n",
        call->status, MHD_get_reason_phrase_for(call->status), call->type, call->body.size);
    for (size_t i = 0; i < COMMON_HEADERS; i++)
        wf_buffer_print(&text, "%s: %s\r\n", common_headers[i].name, common_headers[i].value);
    if (call->extra_name) wf_buffer_print(&text, "%s: %s\r\n", call->extra_name, call->extra_value);
    wf_buffer_print(&text, "\r\n%s", wf_buffer_text(&call->body));

    const double deadline = wf_clock_seconds() + LINGER_SECONDS;
    for (size_t done = 0; done < text.size && is_ready(call->socket, WF_WRITABLE, deadline);) {
        const int64_t sent = wf_socket_send(call->socket, text.bytes + done, text.size - done);
        if (sent < 0) break;
        done += (size_t)sent;
    }
    wf_buffer_free(&text);
    wf_socket_end_sending(call->socket);
    char dropped[1 << 16];
    while (is_ready(call->socket, WF_READABLE, deadline))
        if (wf_descriptor_read(call->socket, dropped, sizeof dropped) <= 0) break;
}

/* ---- Keeping other sites' pages from using the server through a visitor's browser ------------ */

enum { NAME_BYTES = 256 };

/* Copies the name from a Host header. The port is ignored, since a tunnel or a container may change
 * it. */
static bool take_name(const char *host, char name[NAME_BYTES]) {
    const size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    if (length == 0 || length >= NAME_BYTES || length > strlen(host)) return false;
    snprintf(name, NAME_BYTES, "%.*s", (int)length, host);
    if (name[length - 1] == '.') name[length - 1] = '\0';
    return !host[length] || (host[length] == ':' && wf_is_digits(host + length + 1));
}

/* Whether the server answers to a name. An address is safe: DNS rebinding needs a name that a
 * stranger controls. */
static bool is_ours(const server *host, const char *name) {
    const wf_strings *allowed = &host->chosen.allowed_hosts;
    for (size_t i = 0; i < allowed->count; i++)
        if (strcasecmp(name, allowed->items[i]) == 0) return true;
    if (strcasecmp(name, "localhost") == 0 || strcasecmp(name, host->chosen.host) == 0) return true;
    const wf_address_kind kind = wf_address_classify(name);
    return kind == WF_LOOPBACK_ADDRESS || (kind == WF_OTHER_ADDRESS && !host->is_local);
}

/* Whether an Origin header names this host. https is for a proxy in front. */
static bool is_origin_of(const char *origin, const char *host) {
    if (strncasecmp(origin, "http://", 7) == 0) return strcasecmp(origin + 7, host) == 0;
    return strncasecmp(origin, "https://", 8) == 0 && strcasecmp(origin + 8, host) == 0;
}

/* Refuses the request unless its Host names this server, and it comes from no other origin. */
static bool check_origin(exchange *call) {
    const char *host = header_of(call, "Host"), *origin = header_of(call, "Origin");
    char name[NAME_BYTES];
    if (!host || !take_name(host, name))
        return refuse(call, MHD_HTTP_BAD_REQUEST, "the Host header is missing or malformed");
    if (!is_ours(call->host, name))
        return refuse(call, MHD_HTTP_FORBIDDEN,
                      "this server does not answer to the name %s; use the address that it "
                      "printed, or start it with --allow-host",
                      name);
    if (origin && !is_origin_of(origin, host))
        return refuse(call, MHD_HTTP_FORBIDDEN,
                      "a page of another origin (%.200s) may not use this server", origin);
    /* A browser sends no Origin with an image or a link. Links to the page itself are harmless. */
    const char *site = header_of(call, "Sec-Fetch-Site");
    if (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0 &&
        strncmp(call->path, "/api/", 5) == 0)
        return refuse(call, MHD_HTTP_FORBIDDEN, "a page of another origin may not use this API");
    return true;
}

/* ---- Routing --------------------------------------------------------------------------------- */

static const route *find_route(const char *path) {
    static const route *const routes[] = {&devices_route, &limits_route, &rungs_route,
                                          &ladder_route,  &cancel_route, &stats_route,
                                          &chart_route,   NULL};
    for (const route *const *each = routes; *each; each++) {
        const char *known = (*each)->path;
        const size_t length = strcspn(known, "*");
        if (strncmp(path, known, length) == 0 && (known[length] || !path[length])) return *each;
    }
    return is_page_file(path) ? &page_route : NULL;
}

static bool has_body(const exchange *call) {
    return stated_length(call) || header_of(call, "Transfer-Encoding");
}

static bool check_route(exchange *call, const route *found, const char *method) {
    if (!found) return refuse(call, MHD_HTTP_NOT_FOUND, "there is nothing at %.200s", call->path);
    const bool is_get = strcmp(found->method, "GET") == 0;
    if (strcmp(method, found->method) != 0 && !(is_get && strcmp(method, "HEAD") == 0)) {
        set_extra_header(call, "Allow", "%s", is_get ? "GET, HEAD" : found->method);
        return refuse(call, MHD_HTTP_METHOD_NOT_ALLOWED, "%.200s takes %s, not %.20s", call->path,
                      found->method, method);
    }
    if (has_body(call) && !found->take)
        return refuse(call, MHD_HTTP_BAD_REQUEST, "%s %.200s takes no body", method, call->path);
    const char *coding = header_of(call, "Transfer-Encoding");
    if (coding && (strcasecmp(coding, "chunked") != 0 || header_of(call, "Content-Length")))
        return refuse(call, MHD_HTTP_BAD_REQUEST,
                      "a body has either a Content-Length or Transfer-Encoding: chunked");
    return true;
}

static void begin(exchange *call, const char *method) {
    const route *found = find_route(call->path);
    if (!check_origin(call) || !check_route(call, found, method)) return;
    call->route = found;
    if (found->begin) found->begin(call);
}

static void release(exchange *call) {
    if (call->work) call->route->release(call);
    call->work = NULL;
}

/* Answers before the body has all come. The job ends first, since sending may take a while. */
static enum MHD_Result cut_short(exchange *call) {
    release(call);
    send_answer_early(call);
    return MHD_NO;
}

enum MHD_Result advance_request(void *host, struct MHD_Connection *connection, const char *path,
                                const char *method, const char *version, const char *bytes,
                                size_t *size, void **state) {
    (void)version;
    exchange *call = *state;
    if (!call) {
        if (!(*state = call = malloc(sizeof *call))) return MHD_NO;
        *call = (exchange){
            .host = host, .connection = connection, .path = path, .started = wf_clock_seconds()};
        call->socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        begin(call, method);
        return call->status && has_body(call) ? cut_short(call) : MHD_YES;
    }
    if (*size) {
        call->received += *size;
        call->route->take(call, bytes, *size);
        *size = 0;
        restart_idle_clock(call);
        return call->status ? cut_short(call) : MHD_YES;
    }
    if (!call->status) call->route->finish(call);
    if (!call->stream) release(call);
    restart_idle_clock(call);
    return send_answer(call);
}

void end_request(void *host, struct MHD_Connection *connection, void **state,
                 enum MHD_RequestTerminationCode cause) {
    (void)host, (void)connection, (void)cause;
    exchange *call = *state;
    if (!call) return;
    release(call);
    wf_buffer_free(&call->body);
    free(call);
    *state = NULL;
}
