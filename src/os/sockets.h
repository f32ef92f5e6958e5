/* TCP sockets, for the web server. A socket is a descriptor: files.h reads, polls and closes it. A
 * host is a name or a numeric address as a URL has it, with IPv6 in brackets.
 *
 * This is no part of libwarpfold: link the CMake target warpfold_os_application. */
#ifndef WF_OS_SOCKETS_H
#define WF_OS_SOCKETS_H

#include "os/files.h"

typedef enum wf_address_kind {
    WF_NOT_AN_ADDRESS, /* a name, say */
    WF_LOOPBACK_ADDRESS,
    WF_OTHER_ADDRESS
} wf_address_kind;

/* Reads a numeric address. It looks no name up. */
wf_address_kind wf_address_classify(const char *host);

/* Listens on the first of the host's addresses that allows it. Port 0 takes any free one. A failure
 * gives WF_NO_DESCRIPTOR. Then *lookup_error says why the host is unknown; or it is NULL, and the
 * cause is in errno: EADDRINUSE if another server has the port. */
wf_descriptor wf_socket_listen(const char *host, uint16_t port, const char **lookup_error);

typedef struct wf_socket_address {
    char host[96]; /* numeric; "0.0.0.0" or "[::]" stands for all of this machine's */
    uint16_t port;
    bool is_loopback;
} wf_socket_address;

/* Where a socket is bound. False leaves the cause in errno. */
bool wf_socket_own_address(wf_descriptor listener, wf_socket_address *address);

/* Sends up to `size` bytes and gives their number, or -1. A closed connection raises no signal. */
int64_t wf_socket_send(wf_descriptor connection, const void *bytes, size_t size);

/* Tells the peer that no more will be sent. What it sends can still be read. */
void wf_socket_end_sending(wf_descriptor connection);

#endif
