#include "guard.h"

#include <string.h>

#include "listener.h"

enum { NAME_BYTES = 256 };

/* The port is ignored, since a tunnel or a container may change it. */
static bool take_name(const char *host, char name[NAME_BYTES]) {
    const size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    if (length == 0 || length >= NAME_BYTES || length > strlen(host)) return false;
    snprintf(name, NAME_BYTES, "%.*s", (int)length, host);
    if (name[length - 1] == '.') name[length - 1] = '\0';
    return !host[length] || (host[length] == ':' && wf_is_digits(host + length + 1));
}

/* DNS rebinding needs a name that a stranger controls, which an address never is. */
static bool is_ours(const server *host, const char *name) {
    const wf_strings *allowed = &host->chosen.allowed_hosts;
    for (size_t i = 0; i < allowed->count; i++)
        if (strcasecmp(name, allowed->items[i]) == 0) return true;
    if (strcasecmp(name, "localhost") == 0 || strcasecmp(name, host->chosen.host) == 0) return true;
    socket_address address;
    return parse_address(name, &address) && (!host->is_local || is_loopback(&address));
}

/* https is for a proxy in front. */
static bool is_origin_of(const char *origin, const char *host) {
    if (strncasecmp(origin, "http://", 7) == 0) return strcasecmp(origin + 7, host) == 0;
    return strncasecmp(origin, "https://", 8) == 0 && strcasecmp(origin + 8, host) == 0;
}

bool admit(exchange *call) {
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
