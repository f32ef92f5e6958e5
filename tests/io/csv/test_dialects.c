#include "io/format.h"
#include "outcome.h"
#include "support/framework.h"

static const char *const markers[] = {"-9999", "-"};

static void separators_are_found(void **state) {
    (void)state;
    static const example examples[] = {
        {"1\n2\n3", "1=6", {0}},
        {"", "1=0", {0}},
        {"\n\n# nothing\n", "1=0", {0}},
        {"a,b\n1,2\n3,4\n", "a=4 b=6", {0}},
        {"1,2\n3,4\n", "1=4 2=6", {0}},
        {"a\tb\n1\t2\n\t4\n", "a=1-1 b=6", {0}},
        {"a;b\n1,5;2\n3;4,25\n", "a=4.5 b=6.25", {0}},
        {"1,5;2,5\n3,5;4,5\n", "1=5 2=7", {0}},
        {"site;depth, m\nnorth;1,5\n", "site?2 depth, m=1.5", {0}},
        {"a|b\n1|2\n", "a=1 b=2", {0}},
        {"| a | b |\n|---|--:|\n| 1 | 2 |\n", "1=0-1 a=1 b=2", {0}},
        {"   a     b\n ---   ---\n 1.5    -2  \n  10 \t 3\n", "a=11.5 b=1", {0}},
        {"a\t\tb\nx\t\t1\nlonger\t2\nother\t3\n", "a?2 b=6", {0}},
        {"1 , 2\n3 , 4\n", "1=4 2=6", {0}},
        {"1, 2, 3\n", "1=1 2=2 3=3", {0}},
        {"1,5 2,5\n3,5 4,5\n", "1=5 2=7", {0}},
        {"day,n\nJan 12 2020,5\nJan 13 2020,6\n", "day?2 n=11", {0}},
        {"12 Main Street 4000,5\n14 Broadway 4000,6\n", "1?1 2=11", {0}},
        {"Room 101\t5\nRoom 102\t6\n", "1?1 2=11", {0}},
        {"id,tags\n1,a;b;c\n2,d;e;f\n", "id=3 tags?2", {0}},
        {"Body mass\n1\n2\n", "Body mass=3", {0}},
        {"sep=;\na;b\n1;2\nx;3\n", "a?4 b=5", {0}},
        {"\"sep=,\"\r\n1,234\r\n", "1=1 2=234", {0}},
        {"a:b\n1:2\n", "a=1 b=2", {.separator = ':'}},
        {"1\n", "!--separator takes", {.separator = '.'}},
    };
    CHECK_EXAMPLES(examples);
}

static void titles_and_headers_are_told_apart(void **state) {
    (void)state;
    static const example examples[] = {
        {"Survey of depths\n\nsite,depth\nnorth,1.5\n", "site?4 depth=1.5", {0}},
        {"Survey, north\nsite,depth\nnorth,1.5\n", "site?3 depth=1.5", {0}},
        {"Survey,,\n,,\nx,y,z\n1,2,3\n", "x=1 y=2 z=3", {0}},
        {"One, two, three, four\nx,y\n1,2\n", "x=1 y=2", {0}},
        {"Station,42\n\nx,y,z\n1,2,3\n", "x=1 y=2 z=3", {0}},
        {"Survey of 2020\ndepth\n1\n2\n", "depth=3", {0}},
        {"Run 5 of 7\nx y\n1 2\n", "x=1 y=2", {0}},
        {"A title\n1,2,3\n4,5,6\n", "1=5 2=7 3=9", {0}},
        {"# it's a \"note\nx,y\n1,2\n  # more, \"\n3,4\n", "x=4 y=6", {0}},
        {"# x,y\n1,2\n", "x=1 y=2", {0}},
        {"# x y\r\n1 2\r\n", "x=1 y=2", {0}},
        {"# 7,8\n1,2\n", "1=1 2=2", {0}},
        {"# a note\n1\n", "1=1", {0}},
        {"x,x,\n1,2,3\n", "x=1 x=2 3=3", {0}},
        {",x\n0,1.5\n", "1=0 x=1.5", {0}},
        {"\"x\" \"y\"\n\"a\" 1 2\n\"b\" 3 4\n", "1?2 x=4 y=6", {0}},
        {"\"x\"\n\"1\" 5\n\"2\" 6\n", "1=3 x=11", {0}},
        {"x\ty\na\t1\t2\n", "1?2 x=1 y=2", {0}},
        {" \"say \"\"x\"\"\" , y \n1,2\n", "say \"x\"=1 y=2", {0}},
        {"x,y\n", "x=0 y=0", {0}},
        {"id,Delta 15 N\n", "id=0 Delta 15 N=0", {0}},
        {"x,y\na,No 5\nb,No 6\n", "x?2 y?2", {0}},
        {"x,y\na,b\n", "x?2 y?2", {0}},
        {"x,y\nNA,\n1,2\n", "x=1-1@1 y=2-1@1", {0}},
        {"north,\nsouth,1\n", "1?1 2=1-1@1", {0}},
        {"2020-01-01,12:00,1\n2020-01-02,13:00,2\n", "1?1 2?1 3=3", {0}},
        {"1,2\n3,4\n", "1=3 2=4", {.header = WF_HEADER_PRESENT}},
        {"x,y\n3,4\n", "1?1 2?1", {.header = WF_HEADER_ABSENT}},
        {"1,2\r\n\"\r\nx,y\r\n3,z\r\n4,5\r\n", "x=7 y?4", {.skip_lines = 2}},
        {"1\n2", "1=0", {.skip_lines = 5}},
    };
    CHECK_EXAMPLES(examples);
}

static void no_row_of_data_passes_for_a_title(void **state) {
    (void)state;
    static const example examples[] = {
        {"site,depth\nnorth,deep\nsouth,1\n", "site?2 depth?2", {0}},
        {"x,y\nsome,none\n1,2\n", "x?2 y?2", {0}},
        {"x,y\n\n1,oops\n2,3\n", "x=3 y?3", {0}},
        {"x,y,z\na,oops\n1,2,3\n", "x?2 y?2 z=3-1", {0}},
        {"1,2\n\nx,y\n3,4\n", "1?3 2?3", {0}},
        {"1\nx\n2\n", "!line 2, column 1: \"x\" is not a number", {0}},
        {"depth\noops\n1\n", "!if this line is the header, use --skip-lines 1", {0}},
        {"1 2\n3;4\n5;6\n", "!line 1: these numbers aren't separated as those below", {0}},
        {"2020-01-31,\n\nx,y\n1,2\n", "x=1 y=2", {0}},
        {"hello\n", "!line 1", {0}},
        {"1e401\n1\n", "!line 1, column 1: \"1e401\" has an exponent beyond the limit of 400", {0}},
        {"7\n1 2\n3 4\n5 6\n", "!line 1: this row has fewer cells", {0}},
        {"site,depth\nnorth,1,5\nsouth,2,5\n",
         "!line 2: this row has more cells than the table's 2",
         {0}},
        {"x,y\n1,5,2,5\n", "!line 2: this row has more cells", {0}},
        {"x,y\n#N/A,2\n1,3\n", "x?2 y=5", {0}},
    };
    CHECK_EXAMPLES(examples);
}

static void what_is_ambiguous_is_refused_until_a_flag_settles_it(void **state) {
    (void)state;
    static const example examples[] = {
        {"1,234\n2,500\n", "!say which with --thousands , or --decimal , or --separator ,", {0}},
        {"1,234\n2,500\n", "1=3734", {.thousands = ','}},
        {"1,234\n2,500\n", "1=3.734", {.decimal = ','}},
        {"1,234\n2,500\n", "1=3 2=734", {.separator = ','}},
        {"x,y\n1,234\n", "x=1 y=234", {0}},
        {"depth\n1,5\n2,25\n",
         "!line 2: \"1,5\" could be one number or several; say which with --decimal ,",
         {0}},
        {"depth\n1,5\n2,25\n", "depth=3.75", {.decimal = ','}},
        {"1,05\n2,50\n", "!--decimal ,", {0}},
        {"1,5\n2\n", "!--decimal ,", {0}},
        {"1,234.5\n12.5\n7\n", "1=1254", {0}},
        {"n\n1 234\n2 500\n", "!--thousands ' '", {0}},
        {"n\n1 234\n2\302\240500\n", "n=3734", {.thousands = ' '}},
        {"n\n1'234.5\n", "n=1234.5", {.thousands = '\''}},
        {"n\n12,34,567\n", "n=1234567", {.thousands = ','}},
        {"n\n1\n12,34\n", "!line 3", {.thousands = ','}},
        {"sep=;\ny\n1.234\n",
         "!line 3, column \"y\": \"1.234\" is a number only if its marks are known; say so with "
         "--decimal . or --thousands .",
         {.skip_words = true}},
        {"x;y\n1.5;1.234\n", "x=1.5 y=1.234", {0}},
        {"x;y\n1,5;1.234\n", "x=1.5 y?2", {0}},
        {"x;y\n1,5;1.234\n", "x=1.5 y=1234", {.thousands = '.'}},
        {"x;y\n1,5;1.234\n", "x=1.5 y=1.234", {.thousands = WF_NO_THOUSANDS}},
        {"x;y\n1,234;2\n", "x=1.234 y=2", {0}},
        {"x\ty\n1,5\t1,234\n", "x=1.5 y=1.234", {0}},
        {"x\ty\n1\t1,234\n", "x=1 y?2", {0}},
        {"x,y\n\"1,5\",2\n", "x=1.5 y=2", {0}},
        {"x,y\n\"1,234\",2\n", "x?2 y=2", {0}},
        {"x,y\n\"1,234\",2\n", "x=1234 y=2", {.thousands = ','}},
        {"x,y\n1,234\n", "x=1 y=234", {.thousands = ','}},
        {"site,2020,2021\nnorth,1,2\n", "!--header or --no-header", {0}},
        {"site,2020,2021\nnorth,1,2\n", "site?2 2020=1 2021=2", {.header = WF_HEADER_PRESENT}},
        {"0,1\n0.5,0.25\n", "!--header or --no-header", {0}},
        {"0,1\n5,9\n", "!--header or --no-header", {0}},
        {"1\n", "!can't be the same", {.decimal = ',', .thousands = ','}},
    };
    CHECK_EXAMPLES(examples);
}

static void rows_may_be_untidy(void **state) {
    (void)state;
    static const example examples[] = {
        {"x,y\r1,2\r3,z\r", "x=4 y?3", {0}},
        {"x,y\r\r\n1,2\r\r\n3,4\r\r\n", "x=4 y=6", {0}},
        {"x,y\n1,2\n\n , \n,\n3,4\n\n", "x=4@1 y=6@1", {0}},
        {"x,y,\n1,2,\n3,4,,\n", "x=4 y=6", {0}},
        {"x,y\n1,2,\n3,4,\n", "x=4 y=6", {0}},
        {"1;2;\n3;4;\n", "1=4 2=6", {0}},
        {"x,y\n1,2\n3\n", "x=4 y=2-1", {0}},
        {"x,y\n1,2\n3,4\n5,6,7\n", "!line 4: this row has more cells", {0}},
        {"x\n1\n\"\"\nn/a\nNULL\n5", "x=6-3@4", {0}},
        {"x,y\n\"a\r\n#b,\"\"\n\",1\n\"c\" ,z\n", "x?2 y?5", {0}},
        {"x,y\n5\" nail,1\n\"a\" b,2\nsay \"c,3\n", "x?2 y=6", {0}},
        {"x,y\n\"a\",1\n\"b,2\nc,3\n", "!line 3: a quote opens a cell", {0}},
        {"x,y\na,1\n\"b,2\n\"c\",3\n", "!line 3: a quote opens a cell", {0}},
        {"\357\273\277x\n\302\2401\302\240\n\342\210\2223\n", "x=-2", {0}},
        {"caf\351 \200\201,voil\303\240\n1,2\n",
         "caf\303\251 \342\202\254\357\277\275=1 voil\303\240=2",
         {0}},
        {"x,y,z\n$1,5%,1\n", "x=1 y=5 z=1", {0}},
        {"x,y\n1,2\n1e999,3\n", "!line 3, column \"x\"", {0}},
        {"x,y\n1e999,2\nabc,3\n", "x?2 y=5", {0}},
        {"x\n1\nabout 2\n3\n", "x=4-1@2", {.skip_words = true}},
        {"x\n-9999\n1\n-9999.00\n-\n-999\n", "x=-998-3", {.missing = markers, .missing_count = 2}},
        {"x;y\n-9999,0;1\n", "x=0-1 y=1", {.missing = markers, .missing_count = 2}},
    };
    CHECK_EXAMPLES(examples);
}

static bool looks_like_text(const void *bytes, size_t size) {
    return wf_identify(bytes, size) == &wf_csv_format;
}

static void text_is_told_from_raw_numbers(void **state) {
    (void)state;
    const double floats[] = {0.1, 1.7, -3.3, 2.5};
    const int integers[] = {10, 65, 66, 67};
    assert_false(looks_like_text(floats, sizeof floats));
    assert_false(looks_like_text(integers, sizeof integers));
    assert_true(looks_like_text("\xef\xbb\xbf"
                                "1",
                                4));
    assert_true(looks_like_text("caf\xe9,y\na\x01z,1.5\n", 15));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separators_are_found),
        cmocka_unit_test(titles_and_headers_are_told_apart),
        cmocka_unit_test(no_row_of_data_passes_for_a_title),
        cmocka_unit_test(what_is_ambiguous_is_refused_until_a_flag_settles_it),
        cmocka_unit_test(rows_may_be_untidy),
        cmocka_unit_test(text_is_told_from_raw_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
