#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/jit/jit.h"
#include "support/scratch.h"
#include "support/test.h"

static wf_path use_cache(const char *name) {
    const wf_path folder = scratch_path(name);
    setenv("WARPFOLD_CACHE", folder.text, 1);
    return folder;
}

static void store(uint8_t key, const char *text) {
    wf_cache_write(&(wf_digest){{key}}, &(wf_buffer){.bytes = (char *)text, .size = strlen(text)});
}

static bool holds(uint8_t key, const char *text) {
    wf_buffer found = {0};
    const bool same = wf_cache_read(&(wf_digest){{key}}, &found) && strcmp(found.bytes, text) == 0;
    wf_buffer_free(&found);
    return same;
}

static wf_path entry_path(const wf_path *folder, uint8_t key) {
    char name[80];
    snprintf(name, sizeof name, "%02x%062d.wfcache", key, 0);
    return wf_path_join(folder->text, name);
}

static void entries_are_kept_privately(void **state) {
    (void)state;
    const wf_path folder = use_cache("new/deep");
    const mode_t mask = umask(0);
    store(1, "one");
    umask(mask);
    assert_true(holds(1, "one"));
    assert_false(holds(2, "one"));
    struct stat properties;
    assert_int_equal(stat(folder.text, &properties), 0);
    assert_int_equal(properties.st_mode & 0777, 0700);
    assert_int_equal(stat(entry_path(&folder, 1).text, &properties), 0);
    assert_int_equal(properties.st_mode & 0777, 0600);
    assert_int_equal(count_files(folder.text, NULL), 1);
}

static void the_folder_follows_the_environment(void **state) {
    (void)state;
    unsetenv("WARPFOLD_CACHE");
    setenv("HOME", scratch_path("home").text, 1);
    setenv("XDG_CACHE_HOME", scratch_path("caches").text, 1);
    store(1, "one");
    assert_int_equal(count_files(scratch_path("caches/warpfold").text, NULL), 1);
    unsetenv("XDG_CACHE_HOME");
    store(1, "one");
    assert_int_equal(count_files(scratch_path("home/.cache/warpfold").text, NULL), 1);
}

static void a_damaged_entry_is_a_miss_until_rewritten(void **state) {
    (void)state;
    const wf_path folder = use_cache("damaged"), path = entry_path(&folder, 1);
    for (off_t size = 0; size < 40; size += 17) {
        store(1, "one");
        assert_true(holds(1, "one"));
        assert_int_equal(truncate(path.text, size), 0);
        assert_false(holds(1, "one"));
    }
    store(2, "two");
    assert_int_equal(rename(entry_path(&folder, 2).text, path.text), 0);
    assert_false(holds(1, "two"));
}

static void what_others_can_write_is_not_read(void **state) {
    (void)state;
    const wf_path folder = use_cache("above/open");
    const wf_path opened[] = {entry_path(&folder, 3), folder, scratch_path("above")};
    store(3, "three");
    for (size_t i = 0; i < COUNT_OF(opened); i++) {
        assert_int_equal(chmod(opened[i].text, 0777), 0);
        assert_false(holds(3, "three"));
        assert_int_equal(chmod(opened[i].text, 0700), 0);
        assert_true(holds(3, "three"));
    }
}

static void a_temporary_folder_stands_in_for_an_unwritable_one(void **state) {
    (void)state;
    write_scratch_file("file", "");
    use_cache("file/cache");
    store(4, "four");
    assert_true(holds(4, "four"));
    char name[32];
    snprintf(name, sizeof name, "warpfold-%u", (unsigned)geteuid());
    assert_int_equal(count_files(scratch_path(name).text, NULL), 1);
}

static void set_age(const char *path, time_t days) {
    const struct timespec then = {.tv_sec = time(NULL) - days * 24 * 60 * 60};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static void only_old_entries_and_leftovers_are_removed(void **state) {
    (void)state;
    const wf_path folder = use_cache("full");
    for (uint8_t key = 1; key <= 3; key++) store(key, "old");
    for (uint8_t key = 1; key <= 3; key++) {
        if (key > 1)
            assert_int_equal(truncate(entry_path(&folder, key).text, WF_CACHE_BYTES / 2), 0);
        set_age(entry_path(&folder, key).text, 10 - key);
    }
    set_age(write_scratch_file("full/notes.txt", "the user's").text, 99);
    write_scratch_file("full/warpfold-scratch-abcdef/left", "");
    set_age(scratch_path("full/warpfold-scratch-abcdef").text, 2);
    assert_true(holds(1, "old")); /* which makes it the newest */
    store(4, "new");
    assert_true(holds(1, "old") && holds(4, "new"));
    assert_int_equal(access(entry_path(&folder, 3).text, F_OK), 0);
    assert_int_equal(access(scratch_path("full/notes.txt").text, F_OK), 0);
    assert_int_equal(count_files(folder.text, NULL), 4);
}

static void processes_can_share_an_entry(void **state) {
    (void)state;
    enum { PROCESSES = 4, ROUNDS = 50 };
    const wf_path folder = use_cache("shared");
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() != 0) continue;
        int misses = 0;
        for (int round = 0; round < ROUNDS; round++) {
            store(1, "whole");
            misses += !holds(1, "whole");
        }
        _exit(misses);
    }
    for (int i = 0, status; i < PROCESSES; i++) {
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    assert_int_equal(count_files(folder.text, NULL), 1);
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_kept_privately),
        cmocka_unit_test(the_folder_follows_the_environment),
        cmocka_unit_test(a_damaged_entry_is_a_miss_until_rewritten),
        cmocka_unit_test(what_others_can_write_is_not_read),
        cmocka_unit_test(a_temporary_folder_stands_in_for_an_unwritable_one),
        cmocka_unit_test(only_old_entries_and_leftovers_are_removed),
        cmocka_unit_test(processes_can_share_an_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
