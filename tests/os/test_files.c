/* Paths, descriptors and atomic replacement. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "support/scratch.h"
#include "support/test.h"

static void assert_holds(const char *path, const char *expected) {
    wf_buffer text = {0};
    assert_true(wf_buffer_read_file(&text, path));
    assert_string_equal(wf_buffer_text(&text), expected);
    wf_buffer_free(&text);
}

static void a_path_has_a_folder(void **state) {
    (void)state;
    assert_string_equal(wf_path_folder("a/b/c.cu").text, "a/b");
    assert_string_equal(wf_path_folder("c.cu").text, ".");
    assert_string_equal(wf_path_folder("/c.cu").text, "/");
    wf_path longest = {""};
    memset(longest.text, 'a', sizeof longest.text - 1);
    assert_string_equal(wf_path_join(longest.text, "b").text, "");
}

static void a_file_is_described_and_read_anywhere(void **state) {
    (void)state;
    const wf_path path = write_scratch_file("digits", "0123456789"), link = scratch_path("link");
    assert_true(wf_link_make(path.text, link.text));
    wf_file_info direct, followed, itself;
    assert_true(wf_file_describe(path.text, &direct) && wf_file_describe(link.text, &followed));
    assert_true(direct.kind == WF_REGULAR_FILE && direct.size == 10 && direct.is_private);
    assert_true(direct.device == followed.device && direct.inode == followed.inode);
    assert_true(wf_link_describe(link.text, &itself) && itself.kind == WF_OTHER_FILE);

    const wf_descriptor file = wf_file_open(link.text);
    char bytes[8] = "";
    assert_int_equal(wf_descriptor_read_at(file, bytes, 7, 6), 4);
    assert_string_equal(bytes, "6789");
    assert_int_equal(wf_descriptor_position(file), 0);
    assert_true(wf_descriptor_seek(file, 10));
    assert_int_equal(wf_descriptor_read(file, bytes, 1), 0);
    wf_descriptor_close(file);
}

static void only_a_regular_file_is_read_whole(void **state) {
    (void)state;
    const wf_path fifo = scratch_path("fifo");
    assert_int_equal(mkfifo(fifo.text, S_IRWXU), 0);
    assert_int_equal(wf_file_open_regular(fifo.text), WF_NO_DESCRIPTOR);
    assert_false(wf_buffer_read_file(&(wf_buffer){0}, scratch_path("absent").text));
    assert_int_equal(errno, ENOENT);
}

static void a_temporary_file_has_no_name(void **state) {
    (void)state;
    const wf_path folder = scratch_path("made/on/the/way");
    assert_true(wf_folder_make(folder.text));
    const wf_descriptor file = wf_file_open_temporary(folder.text);
    assert_true(wf_descriptor_write(file, "abc", 3));
    assert_int_equal(count_files(folder.text, NULL), 0);
    wf_descriptor_close(file);
}

static void a_poll_sees_bytes_and_wake_ups(void **state) {
    (void)state;
    wf_descriptor ends[2];
    assert_true(wf_pipe_open(ends) && wf_descriptor_stop_blocking(ends[0]));
    const wf_descriptor wakeup = wf_wakeup_open();
    wf_polled polled[] = {{.descriptor = ends[0], .wanted = WF_READABLE},
                          {.descriptor = wakeup, .wanted = WF_READABLE},
                          {.descriptor = WF_NO_DESCRIPTOR, .wanted = WF_READABLE}};
    assert_int_equal(wf_poll(polled, 3, 0), 0);
    assert_true(wf_descriptor_read(ends[0], (char[1]){0}, 1) < 0 && errno == EAGAIN);

    wf_wakeup_set(wakeup);
    assert_int_equal(wf_poll(polled, 3, WF_FOREVER), 1);
    assert_true(!polled[0].is_ready && polled[1].is_ready);

    wf_wakeup_clear(wakeup);
    wf_descriptor_close(ends[1]);
    assert_int_equal(wf_poll(polled, 3, WF_FOREVER), 1);
    assert_true(polled[0].is_ready && !polled[1].is_ready);
    wf_descriptor_close(ends[0]);
    wf_descriptor_close(wakeup);
}

static void count_name(void *count, const char *name) {
    (void)name;
    ++*(int *)count;
}

static void a_replacement_follows_links_and_keeps_permissions(void **state) {
    (void)state;
    const wf_path path = write_scratch_file("kept/file", "old"), link = scratch_path("kept/link");
    assert_true(wf_link_make("file", link.text) && chmod(path.text, 0640) == 0);
    const wf_byte_range pieces[] = {{"ne", 2}, {"", 0}, {"w", 1}};
    assert_int_equal(wf_file_replace(link.text, pieces, 3), WF_REPLACE_OK);
    assert_holds(path.text, "new");
    struct stat status;
    assert_true(stat(path.text, &status) == 0 && (status.st_mode & ACCESSPERMS) == 0640);
    int count = 0;
    assert_true(wf_folder_list(scratch_path("kept").text, count_name, &count));
    assert_int_equal(count, 2);
}

static void a_replacement_says_which_step_failed(void **state) {
    (void)state;
    assert_int_equal(wf_file_check_replace(scratch_path("").text), WF_REPLACE_NOT_REGULAR);
    assert_int_equal(wf_file_replace(scratch_path("absent/file").text, NULL, 0), WF_REPLACE_FOLDER);
    assert_int_equal(errno, ENOENT);
    const wf_path loop = scratch_path("loop");
    assert_true(wf_link_make("loop", loop.text));
    assert_int_equal(wf_file_check_replace(loop.text), WF_REPLACE_WRITE);
    assert_int_equal(errno, ELOOP);
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_has_a_folder),
        cmocka_unit_test(a_file_is_described_and_read_anywhere),
        cmocka_unit_test(only_a_regular_file_is_read_whole),
        cmocka_unit_test(a_temporary_file_has_no_name),
        cmocka_unit_test(a_poll_sees_bytes_and_wake_ups),
        cmocka_unit_test(a_replacement_follows_links_and_keeps_permissions),
        cmocka_unit_test(a_replacement_says_which_step_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
