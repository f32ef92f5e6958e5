/* TCP sockets, on Berkeley's interface. */
#include "os/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

static void strip_brackets(const char *text, char bare[NI_MAXHOST]) {
    const int length = (int)strlen(text), cut = *text == '[' && text[length - 1] == ']';
    snprintf(bare, NI_MAXHOST, "%.*s", length - 2 * cut, text + cut);
}

static bool is_loopback(const socket_address *address) {
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    const struct in6_addr *bits = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(bits) ||
           (IN6_IS_ADDR_V4MAPPED(bits) && bits->s6_addr[12] == IN_LOOPBACKNET);
}

wf_address_kind wf_address_classify(const char *host) {
    char bare[NI_MAXHOST];
    strip_brackets(host, bare);
    socket_address address = {.v6 = {0}};
    address.any.sa_family = *host == '[' ? AF_INET6 : AF_INET;
    void *bits = *host == '[' ? (void *)&address.v6.sin6_addr : &address.v4.sin_addr;
    if (inet_pton(address.any.sa_family, bare, bits) != 1) return WF_NOT_AN_ADDRESS;
    return is_loopback(&address) ? WF_LOOPBACK_ADDRESS : WF_OTHER_ADDRESS;
}

static wf_descriptor listen_at(const struct addrinfo *place) {
    const int on = 1, made = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (made < 0) return WF_NO_DESCRIPTOR;
    (void)setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(made, place->ai_addr, place->ai_addrlen) == 0 && listen(made, SOMAXCONN) == 0)
        return made;
    wf_descriptor_close(made);
    return WF_NO_DESCRIPTOR;
}

wf_descriptor wf_socket_listen(const char *host, uint16_t port, const char **lookup_error) {
    char bare[NI_MAXHOST], service[8];
    strip_brackets(host, bare);
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *places;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int unknown = getaddrinfo(bare, service, &hints, &places);
    *lookup_error = unknown ? gai_strerror(unknown) : NULL;
    if (unknown) return WF_NO_DESCRIPTOR;

    /* A name's next address would hide that another server has the first. */
    int cause = 0;
    wf_descriptor listener = WF_NO_DESCRIPTOR;
    for (const struct addrinfo *place = places; place && listener < 0 && cause != EADDRINUSE;
         place = place->ai_next) {
        listener = listen_at(place);
        cause = errno;
    }
    freeaddrinfo(places);
    errno = cause;
    return listener;
}

bool wf_socket_own_address(wf_descriptor listener, wf_socket_address *address) {
    socket_address bound = {.v6 = {0}};
    socklen_t size = sizeof bound;
    char name[sizeof address->host - 2];
    if (getsockname(listener, &bound.any, &size) ||
        getnameinfo(&bound.any, size, name, sizeof name, NULL, 0, NI_NUMERICHOST))
        return false;
    const bool is_v4 = bound.any.sa_family == AF_INET;
    snprintf(address->host, sizeof address->host, is_v4 ? "%s" : "[%s]", name);
    address->port = ntohs(is_v4 ? bound.v4.sin_port : bound.v6.sin6_port);
    address->is_loopback = is_loopback(&bound);
    return true;
}

int64_t wf_socket_send(wf_descriptor connection, const void *bytes, size_t size) {
    return send(connection, bytes, size, MSG_NOSIGNAL);
}

void wf_socket_end_sending(wf_descriptor connection) {
    (void)shutdown(connection, SHUT_WR);
}
