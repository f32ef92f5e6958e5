#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/format.h"
#include "opening.h"
#include "support/framework.h"

static wf_npy_header header;
static wf_error error;

/* The copy has no NUL after it, so that a sanitiser sees any step past the end. */
static bool parse_bytes(const char *text, size_t length, wf_type stated_type) {
    char *copy = malloc(length ? length : 1);
    assert_non_null(copy);
    memcpy(copy, text, length);
    bool parsed = wf_npy_parse(copy, length, stated_type, &header, &error);
    free(copy);
    return parsed;
}

static bool parse_fields(const char *type, const char *shape, wf_type stated_type) {
    char text[512];
    int length = snprintf(text, sizeof text, "{'descr': %s, 'fortran_order': False, 'shape': %s, }",
                          type, shape);
    return parse_bytes(text, (size_t)length, stated_type);
}

static void assert_refused(bool parsed, const char *cause) {
    assert_false(parsed);
    if (!strstr(error.text, cause)) fail_msg("\"%s\" lacks \"%s\"", error.text, cause);
}

static void every_spelling_gives_the_same_array(void **state) {
    (void)state;
    static const char *const spellings[] = {
        "{'descr': '>i2', 'fortran_order': True, 'shape': (4, 6), }    \n",
        "{\"shape\":(4,6,),\"fortran_order\":True,\"descr\":\">i2\"}",
        "{u'descr': u'>i2', u'fortran_order': True, u'shape': (4L, 6L)}",
        " {\t'fortran_order' : True ,\r\n 'descr' : '>i2' , 'shape' : ( 4 , 6 ) } ",
    };
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        assert_true(parse_bytes(spellings[i], strlen(spellings[i]), 0));
        assert_int_equal(header.info.type, WF_I16);
        assert_true(header.info.big_endian && header.info.column_major && !header.info.boolean);
        assert_int_equal(header.info.rank, 2);
        assert_int_equal(header.info.shape[0], 4);
        assert_int_equal(header.info.shape[1], 6);
        assert_int_equal(header.info.count, 24);
    }
}

static void shapes_give_their_counts(void **state) {
    (void)state;
    static const struct {
        const char *shape;
        uint64_t count;
    } cases[] = {{"()", 1}, {"(0,)", 0}, {"(3, 0, 5)", 0}, {"(65536, 65536, 3)", 3ULL << 32}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_true(parse_fields("'<f8'", cases[i].shape, 0));
        assert_int_equal(header.info.count, cases[i].count);
    }
}

static void impossible_shapes_are_refused(void **state) {
    (void)state;
    assert_refused(parse_fields("'<f8'", "(4294967296, 4294967296)", 0), "too large");
    assert_refused(parse_fields("'<f8'", "(2305843009213693952,)", 0), "too large");
    assert_refused(parse_fields("'|u1'", "(18446744073709551615,)", 0), "too large");
    assert_refused(parse_fields("'|u1'", "(18446744073709551617,)", 0), "too large");
    assert_refused(parse_fields("'<f8'", "(-1,)", 0), "whole number");
    assert_refused(parse_fields("'<f8'", "(1.5,)", 0), "damaged");
    assert_refused(parse_fields("'<f8'", "(1 2)", 0), "damaged");

    char shape[2 * WF_MAX_FILE_RANK + 8] = "(";
    for (size_t axis = 0; axis <= WF_MAX_FILE_RANK; axis++) memcpy(shape + 1 + 2 * axis, "1,)", 4);
    assert_refused(parse_fields("'<f8'", shape, 0), "dimensions");
    memcpy(&shape[1 + 2 * WF_MAX_FILE_RANK], ")", 2);
    assert_true(parse_fields("'<f8'", shape, 0));
}

static void types_may_be_spelled_as_numpy_dtype_takes_them(void **state) {
    (void)state;
    static const struct {
        const char *text;
        wf_type type;
        bool boolean;
    } cases[] = {{"'float32'", WF_F32, false}, {"'>d'", WF_F64, false},    {"'f8'", WF_F64, false},
                 {"'=e'", WF_F16, false},      {"'b'", WF_I8, false},      {"'|B'", WF_U8, false},
                 {"'?'", WF_U8, true},         {"'<b1'", WF_U8, true},     {"'<i'", WF_I32, false},
                 {"'<l'", WF_I64, false},      {"'uint16'", WF_U16, false}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_true(parse_fields(cases[i].text, "(1,)", 0));
        assert_int_equal(header.info.type, cases[i].type);
        assert_int_equal(header.info.boolean, cases[i].boolean);
        assert_int_equal(header.info.big_endian, cases[i].text[1] == '>');
    }
    assert_refused(parse_fields("'f4 f'", "(1,)", 0), "unknown");
}

static void other_types_are_refused_by_name(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"'|O'", "objects"},       {"'<c16'", "complex"},     {"'<U3'", "strings"},
        {"'|S3'", "strings"},      {"'<M8[ns]'", "datetime"}, {"'<m8[s]'", "timedelta"},
        {"'<f16'", "long double"}, {"'|V2'", "--dtype bf16"}, {"'|V24'", "opaque bytes"},
        {"'<i3'", "unknown"},      {"''", "unknown"},         {"[('a', '<f4')]", "structured"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(parse_fields(cases[i][0], "(1,)", 0), cases[i][1]);
}

static void a_stated_type_is_only_for_opaque_bytes(void **state) {
    (void)state;
    assert_true(parse_fields("'<f4'", "(1,)", WF_F32));
    assert_true(parse_fields("'|b1'", "(1,)", WF_U8));
    assert_true(parse_fields("'<V2'", "(1,)", WF_BF16));
    assert_int_equal(header.info.type, WF_BF16);
    assert_true(parse_fields("'<f4'", "(1,)", WF_I32));
    assert_int_equal(header.info.type, WF_F32);
}

static void each_key_must_come_once(void **state) {
    (void)state;
    assert_refused(parse_fields("'<f4'", "(1,), 'shape': (2,)", 0), "'shape' twice");
    assert_refused(parse_fields("'<f4'", "(1,), 'colour': 3", 0), "'colour'");
    assert_refused(parse_fields("'<f4'", "(1,)} {", 0), "nothing more");
    assert_refused(parse_bytes("{}", 2, 0), "lacks 'descr'");
}

static void a_header_cut_anywhere_is_refused(void **state) {
    (void)state;
    static const char whole[] = "{'descr': '<f8', 'fortran_order': False, 'shape': (12, 3)}";
    for (size_t length = 0; length < strlen(whole); length++)
        assert_refused(parse_bytes(whole, length, 0), "damaged");
}

static void every_type_that_numpy_has_is_read_back_as_it_was_written(void **state) {
    (void)state;
    char path[] = "written-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        if (!wf_npy_has_type(type)) continue;
        const uint64_t bits = 1;
        assert_true(wf_npy_write(path, &(wf_array_info){.type = type, .count = 1}, &bits, &error));
        wf_reader *reader = open_array(path, 0, &(wf_reader_options){0}, &error);
        assert_non_null(reader);
        assert_int_equal(wf_reader_info(reader)->type, type);
        wf_reader_close(reader);
    }
    assert_int_equal(remove(path), 0);
    assert_true(wf_npy_has_type(WF_F16) && wf_npy_has_type(WF_U64));
    assert_false(wf_npy_has_type(WF_BF16) || wf_npy_has_type(WF_I128));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_array),
        cmocka_unit_test(shapes_give_their_counts),
        cmocka_unit_test(impossible_shapes_are_refused),
        cmocka_unit_test(types_may_be_spelled_as_numpy_dtype_takes_them),
        cmocka_unit_test(other_types_are_refused_by_name),
        cmocka_unit_test(a_stated_type_is_only_for_opaque_bytes),
        cmocka_unit_test(each_key_must_come_once),
        cmocka_unit_test(a_header_cut_anywhere_is_refused),
        cmocka_unit_test(every_type_that_numpy_has_is_read_back_as_it_was_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
