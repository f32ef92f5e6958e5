#include <math.h>
#include <string.h>

#include "io/json.h"
#include "support/framework.h"

/* Compares what was written since the last call. */
static void assert_written(wf_json *json, const char *expected) {
    assert_string_equal(wf_buffer_text(json->buffer), expected);
    wf_buffer_free(json->buffer);
}

static void write_nested(wf_json *json) {
    wf_json_begin_object(json, NULL);
    wf_json_begin_array(json, "a");
    wf_json_bool(json, NULL, true);
    wf_json_begin_array(json, NULL);
    wf_json_end_array(json);
    wf_json_string(json, NULL, NULL);
    wf_json_end_array(json);
    wf_json_raw(json, "b", "{}", 2);
    wf_json_end_object(json);
}

static void commas_and_spaces_follow_the_style(void **state) {
    (void)state;
    wf_json json = wf_json_to_buffer(&(wf_buffer){0});
    write_nested(&json);
    wf_json_bool(&json, NULL, false);
    assert_written(&json, "{\"a\":[true,[],null],\"b\":{}}\nfalse\n");

    json.is_compact = false;
    wf_json_begin_rows(&json);
    write_nested(&json);
    wf_json_null(&json, NULL);
    wf_json_end_array(&json);
    assert_written(&json, "[\n  {\"a\": [true, [], null], \"b\": {}},\n  null\n]\n");
    wf_json_begin_rows(&json);
    wf_json_end_array(&json);
    write_nested(&json);
    assert_written(&json, "[\n]\n{\"a\": [true, [], null], \"b\": {}}\n");
}

static void numbers_keep_every_digit(void **state) {
    (void)state;
    wf_json json = wf_json_to_buffer(&(wf_buffer){0});
    wf_json_value(&json, NULL, WF_I256, (uint64_t[]){0, 0, 0, UINT64_C(1) << 63});
    assert_written(&json, "-578960446186580977117854925043439539266349923328202820197287920039565"
                          "64819968\n");
    wf_json_begin_array(&json, NULL);
    wf_json_value(&json, NULL, WF_I8, &(int8_t){-128});
    wf_json_value(&json, NULL, WF_BF16, &(uint16_t){0xbfc0});
    wf_json_unsigned(&json, NULL, UINT64_MAX);
    wf_json_quoted_unsigned(&json, NULL, 0);
    const double doubles[] = {4, 0.1, -0.0, 1e40, NAN, -INFINITY};
    for (size_t i = 0; i < sizeof doubles / sizeof *doubles; i++)
        wf_json_double(&json, NULL, doubles[i]);
    wf_json_number(&json, NULL, NULL);
    wf_json_end_array(&json);
    assert_written(&json, "[-128,-1.5,18446744073709551615,\"0\",4.0,0.1,-0.0,1e+40,\"nan\","
                          "\"-inf\",null]\n");
}

static void text_stays_text(void **state) {
    (void)state;
    static const char text[] = "\"\\\n\x1b\xc3\xa9\xff\xc2\x9b";
    wf_json json = wf_json_to_buffer(&(wf_buffer){0});
    wf_json_string(&json, NULL, text);
    assert_written(&json, "\"\\\"\\\\\\n\\u001b\xc3\xa9\\ufffd\\u009b\"\n");
    wf_json_message(&json, NULL, text);
    assert_written(&json, "\"\\\"\\\\\\\\x0a\\\\x1b\xc3\xa9\\\\xff\\\\u009b\"\n");

    json.is_compact = false;
    wf_json_begin_object(&json, NULL);
    wf_json_string(&json, "\t\xc3", "");
    wf_json_end_object(&json);
    assert_written(&json, "{\"\\u0009\\ufffd\": \"\"}\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commas_and_spaces_follow_the_style),
        cmocka_unit_test(numbers_keep_every_digit),
        cmocka_unit_test(text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
