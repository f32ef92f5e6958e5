/* The host compiler and its cache. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/jit/jit.h"
#include "support/scratch.h"
#include "support/test.h"

#define VALUE_IS(text) "__attribute__((visibility(\"default\"))) int value = " text ";"

static int builds;

static wf_status count_build(wf_buffer *text, const wf_host_unit *unit) {
    (void)text, (void)unit;
    builds++;
    return WF_OK;
}

static void assert_builds(wf_host_unit unit, int value, int expected_builds) {
    need_compiler("emu");
    unit.name = "unit.cu";
    unit.rewrite = count_build;
    builds = 0;
    wf_buffer object = {0};
    wf_library *library = NULL;
    assert_ok(wf_host_build(&unit, &object));
    assert_ok(wf_host_load(&object, &library));
    assert_int_equal(*(int *)dlsym(library, "value"), value);
    assert_int_equal(builds, expected_builds);
    dlclose(library);
    wf_buffer_free(&object);
}

static void a_unit_is_built_once_unless_its_entry_is_damaged(void **state) {
    (void)state;
    const wf_host_unit unit = {.source = VALUE_IS("1")};
    assert_builds(unit, 1, 1);
    assert_builds(unit, 1, 0);
    wf_path entry;
    assert_int_equal(count_files(scratch_path("cache").text, &entry), 1);
    assert_int_equal(truncate(entry.text, 1000), 0);
    assert_builds(unit, 1, 1);
    assert_builds(unit, 1, 0);
}

static void flags_and_headers_are_part_of_the_key(void **state) {
    (void)state;
    wf_host_unit unit = {.source = "#include \"a/b.h\"\n",
                         .trailer = VALUE_IS("A + B"),
                         .flags = (const char *[]){"-DA=1", NULL},
                         .headers = (wf_file[]){{"a/b.h", "#define B 10"}, {0}}};
    assert_builds(unit, 11, 1);
    unit.flags = (const char *[]){"-DA=2", NULL};
    assert_builds(unit, 12, 1);
    unit.headers = (wf_file[]){{"a/b.h", "#define B 20"}, {0}};
    assert_builds(unit, 22, 1);
}

static void a_header_that_a_macro_names_is_always_read(void **state) {
    (void)state;
    const wf_path folder = scratch_path("");
    const wf_host_unit unit = {.source = "#define NAME \"named.h\"\n#include NAME\n",
                               .include_folders = (const char *[]){folder.text, NULL}};
    write_scratch_file("named.h", VALUE_IS("3"));
    assert_builds(unit, 3, 1);
    write_scratch_file("named.h", VALUE_IS("4"));
    assert_builds(unit, 4, 1);
}

static void a_host_may_ignore_its_children(void **state) {
    (void)state;
    need_compiler("emu");
    wf_buffer object = {0};
    signal(SIGCHLD, SIG_IGN);
    assert_builds((wf_host_unit){.source = VALUE_IS("5")}, 5, 1);
    assert_fails(wf_host_build(&(wf_host_unit){.name = "bad.cu", .source = "\nwrong;"}, &object),
                 WF_ERROR_COMPILE, "bad.cu:2");
    signal(SIGCHLD, SIG_DFL);
}

static void cxx_chooses_the_compiler(void **state) {
    (void)state;
    const wf_host_unit unit = {.name = "unit.cu", .source = VALUE_IS("CHOSEN")};
    wf_buffer object = {0};
    setenv("CXX", "no-such-compiler -m64", 1);
    assert_fails(wf_host_build(&unit, &object), WF_ERROR_UNAVAILABLE, "no-such-compiler");
    unsetenv("CXX");
    need_compiler("emu");
    setenv("CXX", "c++ -DCHOSEN=6", 1);
    assert_builds(unit, 6, 1);
    const char *versions[] = {"#!/bin/sh\nexec c++ -DCHOSEN=0 \"$@\"",
                              "#!/bin/sh\nexec c++ -DCHOSEN=10 \"$@\""};
    for (int i = 0; i < 2; i++) {
        const wf_path compiler = write_scratch_file("my compiler", versions[i]);
        assert_int_equal(chmod(compiler.text, S_IRWXU), 0);
        setenv("CXX", compiler.text, 1);
        assert_builds(unit, 10 * i, 1);
    }
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_unit_is_built_once_unless_its_entry_is_damaged),
        cmocka_unit_test(flags_and_headers_are_part_of_the_key),
        cmocka_unit_test(a_header_that_a_macro_names_is_always_read),
        cmocka_unit_test(a_host_may_ignore_its_children),
        cmocka_unit_test(cxx_chooses_the_compiler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
