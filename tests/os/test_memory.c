/* Pages and mapped files. */
#include "os/memory.h"
#include "support/test.h"

static void forbidden_and_discarded_pages_cannot_be_read(void **state) {
    (void)state;
    const size_t page = wf_page_bytes();
    char *pages = wf_pages_reserve(3 * page);
    assert_non_null(pages);
    assert_true(wf_pages_forbid(pages + page, page) && wf_pages_discard(pages + 2 * page, page));
    assert_true(wf_memory_is_readable(pages + page - 1));
    assert_false(wf_memory_is_readable(pages + page));
    assert_false(wf_memory_is_readable(pages + 2 * page));
    assert_false(wf_memory_is_readable(NULL));
    wf_pages_free(pages, 3 * page);
}

static void a_mapped_file_can_become_zeros(void **state) {
    (void)state;
    const size_t page = wf_page_bytes();
    const wf_descriptor file = wf_file_open_in_memory();
    assert_true(wf_descriptor_seek(file, page) && wf_descriptor_write(file, "x", 1));
    volatile char *mapped = wf_file_map(file, page, 1);
    assert_true(mapped && *mapped == 'x');
    assert_true(wf_pages_replace_with_zeros((char *)mapped, 1) && *mapped == 0);
    wf_pages_free((char *)mapped, 1);
    wf_descriptor_close(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forbidden_and_discarded_pages_cannot_be_read),
        cmocka_unit_test(a_mapped_file_can_become_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
