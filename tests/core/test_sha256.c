#include <stdio.h>
#include <string.h>

#include "core/sha256.h"
#include "support/test.h"

static void assert_digest(const char *piece, int repeats, const char *expected) {
    wf_sha256 hash = wf_sha256_start();
    for (int i = 0; i < repeats; i++) wf_sha256_add(&hash, piece, strlen(piece));
    const wf_digest digest = wf_sha256_finish(hash);
    char text[2 * sizeof digest + 1];
    for (size_t i = 0; i < sizeof digest; i++) snprintf(text + 2 * i, 3, "%02x", digest.bytes[i]);
    assert_string_equal(text, expected);
}

/* 55 and 56 bytes lie either side of the padding's need for another block. */
static void digests_are_those_of_sha256sum(void **state) {
    (void)state;
    assert_digest("", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    assert_digest("abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_digest("a", 55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318");
    assert_digest("a", 56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a");
    assert_digest("a", 64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb");
    assert_digest("é-", 10000, "a9615157c1c615a6d83d4fadac18ad518782c814af439c264e907871f94ca364");
}

static void where_a_text_ends_counts(void **state) {
    (void)state;
    wf_sha256 first = wf_sha256_start(), second = first;
    wf_sha256_add_list(&first, (const char *[]){"ab", "c", NULL});
    wf_sha256_add_list(&second, (const char *[]){"a", "bc", NULL});
    const wf_digest digests[] = {wf_sha256_finish(first), wf_sha256_finish(second)};
    assert_memory_not_equal(&digests[0], &digests[1], sizeof *digests);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(digests_are_those_of_sha256sum),
                                       cmocka_unit_test(where_a_text_ends_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
