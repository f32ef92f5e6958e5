#include <stdlib.h>
#include <string.h>

#include "emulator/jit/jit.h"
#include "support/test.h"

static char *translated(wf_translation kind, const char *source, size_t bytes) {
    char *text;
    size_t size;
    assert_int_equal(wf_translate(kind, source, bytes, &text, &size), WF_OK);
    assert_int_equal(strlen(text), size);
    return text;
}

/* Spaces are padding, so they are left out. */
static void expect(wf_translation kind, const char *source, const char *wanted) {
    char *text = translated(kind, source, strlen(source)), *kept = text;
    for (const char *at = text; *at; at++)
        if (*at != ' ') *kept++ = *at;
    *kept = 0;
    assert_string_equal(text, wanted);
    free(text);
}

static void shared_arrays_become_pointers(void **state) {
    (void)state;
    expect(WF_TRANSLATE_KERNELS, "{extern __shared__ T a[], b[][4];}",
           "{T*a=wf_emu_shared_pointer(),(*b)[4]=wf_emu_shared_pointer();}");
    expect(WF_TRANSLATE_KERNELS, "\xef\xbb\xbf{__shared__ ext\\\r\nern\r\nT a[ ];}",
           "{\\\n\r\nT*a=wf_emu_shared_pointer();}");
    expect(WF_TRANSLATE_KERNELS, "#define S(n) extern __shared__ T s##n[]\n",
           "#defineS(n)T*s##n=wf_emu_shared_pointer()\n");
}

static void a_launch_keeps_its_lines(void **state) {
    (void)state;
    expect(WF_TRANSLATE_PROGRAM, "if(x)::a\n::k<b<c>><< <1,\n2>> >(y);",
           "if(x)(wf_cuda_call(\n1,\n2),::a::k<b<c>>(y));");
    expect(WF_TRANSLATE_PROGRAM, "p->k[0]<<<n>>1,2>>>();", "(wf_cuda_call(n>>1,2),p->k[0]());");
}

static void what_only_looks_like_cuda_is_left_alone(void **state) {
    (void)state;
    static const char source[] =
        "// \\\r\nk<<<1, 1>>>();\n/* k<<<1, 1>>>(); */ '\"' \"\\\"k<<<1, 1>>>()\"\n"
        "R\"x()\"\nk<<<1, 1>>>())x\" 1'0 \"'k<<<1, 1>>>()\"\n#error don't k<<<1, 1>>>()\n"
        "operator<<<A<B<C>>>(x); extern int plain[]; __shared__ int fixed[4];";
    char *text = translated(WF_TRANSLATE_PROGRAM, source, strlen(source));
    assert_string_equal(text, source);
    free(text);
}

static size_t count_lines(const char *text, size_t bytes) {
    size_t lines = 0;
    for (size_t i = 0; i < bytes; i++) lines += text[i] == '\n';
    return lines;
}

static void source_cut_anywhere_keeps_its_line_count(void **state) {
    (void)state;
    static const char source[] =
        "extern __shared__ T a[][2];\n__global__ void __launch_bounds__(3\n) k() {\n"
        "asm(\"x\"\n); /*\n*/ R\"(\n)\"; }\n(*t)\\\n.k<(1)\n><<<1,\n{2}>>>(\n3);\n";
    for (size_t start = 0; start < sizeof source; start++) {
        for (size_t bytes = 0; start + bytes < sizeof source; bytes++) {
            char *text = translated(WF_TRANSLATE_PROGRAM, source + start, bytes);
            assert_int_equal(count_lines(text, strlen(text)), count_lines(source + start, bytes));
            free(text);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_arrays_become_pointers),
        cmocka_unit_test(a_launch_keeps_its_lines),
        cmocka_unit_test(what_only_looks_like_cuda_is_left_alone),
        cmocka_unit_test(source_cut_anywhere_keeps_its_line_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
