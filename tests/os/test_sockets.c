/* Reading addresses, and listening on the loopback interface. */
#include <errno.h>

#include "os/sockets.h"
#include "support/test.h"

static void addresses_are_read_as_a_url_has_them(void **state) {
    (void)state;
    static const struct {
        const char *host;
        wf_address_kind kind;
    } cases[] = {{"127.0.0.1", WF_LOOPBACK_ADDRESS}, {"127.9.8.7", WF_LOOPBACK_ADDRESS},
                 {"[::1]", WF_LOOPBACK_ADDRESS},     {"[::ffff:127.0.0.1]", WF_LOOPBACK_ADDRESS},
                 {"192.0.2.1", WF_OTHER_ADDRESS},    {"[2001:db8::1]", WF_OTHER_ADDRESS},
                 {"localhost", WF_NOT_AN_ADDRESS},   {"::1", WF_NOT_AN_ADDRESS},
                 {"[", WF_NOT_AN_ADDRESS},           {"", WF_NOT_AN_ADDRESS}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(wf_address_classify(cases[i].host), cases[i].kind);
}

static void a_listener_knows_its_port_and_keeps_it(void **state) {
    (void)state;
    const char *lookup_error;
    const wf_descriptor listener = wf_socket_listen("127.0.0.1", 0, &lookup_error);
    wf_socket_address address;
    assert_true(wf_socket_own_address(listener, &address));
    assert_string_equal(address.host, "127.0.0.1");
    assert_true(address.port != 0 && address.is_loopback);
    assert_int_equal(wf_socket_listen("127.0.0.1", address.port, &lookup_error), WF_NO_DESCRIPTOR);
    assert_true(!lookup_error && errno == EADDRINUSE);
    wf_descriptor_close(listener);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_read_as_a_url_has_them),
        cmocka_unit_test(a_listener_knows_its_port_and_keeps_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
