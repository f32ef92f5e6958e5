#include "runtime/jit/translate.h"

#include "core/status.h"
#include "runtime/jit/tokens.h"

/* ---- extern __shared__ T name[]; becomes a pointer ---- */

/* The second is what the prelude makes of the first. */
static const char shared_words[] = "__shared__ thread_local";

/* The next name with [] after it, in the declaration that `token` is part of; or NULL. */
static wf_token *next_unsized_array(wf_token *token) {
    bool in_macro = token->in_macro;
    for (; token->start && token->in_macro == in_macro && !wf_token_is(token, "; { } ="); token++)
        if (token->is_word && wf_token_is(token + 1, "[") && wf_token_is(token + 2, "]"))
            return token;
    return NULL;
}

/* The last token of the declarator whose name this is. */
static wf_token *declarator_end(wf_token *name) {
    wf_token *last = name;
    for (;;) {
        wf_token *open = last + 1 + wf_token_is(last + 1, "__attribute__ __align__");
        wf_token *close = wf_token_is(open, "[ (") ? wf_token_partner(open) : NULL;
        if (!close) return last;
        last = close;
    }
}

static void rewrite_array(wf_token *name, bool is_local) {
    wf_token *first = name, *last = declarator_end(name);
    while (wf_token_is(first - 1, "#") && wf_token_is(first - 2, "#")) first -= 3;
    bool has_rows = wf_token_is(name + 3, "[");
    first->before = has_rows ? "(*" : "*";
    name[1].instead = has_rows ? ")" : "";
    name[2].instead = "";
    if (is_local) {
        last->after = " = wf_emu_shared_pointer()";
        return;
    }
    /* Outside a function no code runs, so the start of each block must set the pointer. Its first
     * value is not zero, lest it be taken for static shared memory. */
    last->after = " = (decltype(@))1; static wf_emu_shared_binding wf_binding_@("
                  "&wf_emu_shared_bindings, [] { "
                  "@ = wf_emu_shared_pointer(); })";
    last->quote = name;
    last->quote_end = name + 1;
}

static void rewrite_extern(wf_token *keyword, bool is_local) {
    wf_token *name = next_unsized_array(keyword), *shared = keyword;
    if (!name) return;
    while (wf_token_is(shared - 1, "volatile const __device__")) shared--;
    if (wf_token_is(shared - 1, shared_words)) shared--;
    while (shared < name && !wf_token_is(shared, shared_words)) shared++;
    if (shared == name) return;
    keyword->instead = is_local ? "" : "static";
    if (is_local) shared->instead = "";
    for (; name; name = next_unsized_array(name + 1)) rewrite_array(name, is_local);
}

/* Whether declarations inside this brace are still outside any function. */
static bool opens_namespace(const wf_token *brace) {
    const wf_token *token = brace - 1;
    if (token->start && *token->start == '"') return wf_token_is(token - 1, "extern");
    for (; token->start && !wf_token_is(token, "; { }"); token--)
        if (wf_token_is(token, "namespace")) return true;
    return false;
}

static void rewrite_shared_arrays(wf_token *first) {
    size_t depth = 0; /* of the braces that aren't a namespace's */
    for (wf_token *token = first; token->start; token++) {
        if (wf_token_is(token, "extern")) rewrite_extern(token, depth > 0 || token->in_macro);
        if (token->in_macro) continue;
        if (wf_token_is(token, "{") && (depth > 0 || !opens_namespace(token))) depth++;
        if (wf_token_is(token, "}") && depth > 0) depth--;
    }
}

/* ---- kernel<<<shape>>>(arguments) becomes (wf_cuda_call(shape), kernel(arguments)) ---- */

static bool is_triple(const wf_token *token, const char *character) {
    return wf_token_is(token, character) && wf_token_is(token + 1, character) &&
           wf_token_is(token + 2, character);
}

static bool opens_launch(const wf_token *token) {
    return is_triple(token, "<") && !wf_token_is(token - 1, "operator");
}

static bool is_name(const wf_token *token) {
    return token->is_word && !wf_token_is(token, "if else for while do switch return constexpr");
}

/* The < of the template arguments that end at `token`, or NULL. */
static wf_token *arguments_start(wf_token *token) {
    for (int depth = 0; token && token->start && !wf_token_is(token, "; {"); token--) {
        depth += wf_token_is(token, ">") - wf_token_is(token, "<");
        if (depth == 0) return token;
        if (wf_token_is(token, ") ] }") && !(token = wf_token_partner(token))) break;
    }
    return NULL;
}

/* The first token of the postfix expression that ends at `last`, or NULL. */
static wf_token *callee_start(wf_token *last) {
    for (;;) {
        wf_token *first = wf_token_is(last, ">")     ? arguments_start(last)
                          : wf_token_is(last, ") ]") ? wf_token_partner(last)
                          : is_name(last)            ? last
                                                     : NULL;
        if (!first) return NULL;
        if (wf_token_is(first - 1, "template")) first--;
        last = first - 1;
        if (wf_token_is(first, "(")) {
            if (!is_name(last) && !wf_token_is(last, "> ]")) return first;
        } else if (!first->is_word) {
            continue;
        } else if (wf_token_is(last, ":") && wf_token_is(last - 1, ":")) {
            last -= 2;
            if (!is_name(last) && !wf_token_is(last, ">")) return last + 1;
        } else if (wf_token_is(last, ">") && wf_token_is(last - 1, "-")) {
            last -= 2;
        } else if (wf_token_is(last, ".")) {
            last--;
        } else {
            return first;
        }
    }
}

/* The >>> that closes the launch, or NULL. */
static wf_token *shape_end(wf_token *token) {
    for (; token->start && !wf_token_is(token, "; ) }"); token++) {
        if (is_triple(token, ">") && wf_token_is(token + 3, "(")) return token;
        if (wf_token_is(token, "( [ {") && !(token = wf_token_partner(token))) break;
    }
    return NULL;
}

static void rewrite_launch(wf_token *open, bool on_device) {
    wf_token *callee = callee_start(open - 1), *close = shape_end(open + 3);
    wf_token *end = close ? wf_token_partner(close + 3) : NULL;
    if (!callee || !end) return;
    for (wf_token *token = callee; token < open + 3; token++) token->instead = "";
    callee->instead = on_device ? "([] { static_assert(false, \"launching a kernel from device "
                                  "code is not supported by the emulator\"); }, wf_cuda_call("
                                : "(wf_cuda_call(";
    close[0].instead = ")";
    close[1].instead = ",";
    close[2].instead = "";
    close[2].after = "@";
    close[2].quote = callee;
    close[2].quote_end = open;
    end->after = ")";
}

/* ---- A kernel becomes a host function that launches its own body. The compiler then resolves
 * overloads and converts the arguments, as it does for any call. ---- */

/* The brace after a function's qualifier, or NULL if this declaration has none. */
static wf_token *body_start(wf_token *token) {
    for (; token->start && !wf_token_is(token, "; ) }"); token++) {
        if (wf_token_is(token, "{")) return token;
        if (wf_token_is(token, "( [") && !(token = wf_token_partner(token))) break;
    }
    return NULL;
}

static wf_token *arguments_end(wf_token *name) {
    return wf_token_is(name + 1, "(") ? wf_token_partner(name + 1) : NULL;
}

static void rewrite_kernel(wf_token *open, wf_token *close) {
    open->after = " static constexpr auto &wf_name = __func__;"
                  " static wf_cuda_kernel wf_kernel = {wf_name, wf_cuda_bound(@)};"
                  " if (wf_cuda_enter(&wf_kernel)) wf_cuda_run(wf_kernel, [=]() mutable {";
    close->instead = "}); }";
    for (wf_token *token = open; token < close; token++)
        if (wf_token_is(token, "__func__ __FUNCTION__ __PRETTY_FUNCTION__"))
            token->instead = "wf_name";
    for (wf_token *token = open - 1; token->start && !wf_token_is(token, "; { }"); token--) {
        wf_token *end = wf_token_is(token, "__launch_bounds__") ? arguments_end(token) : NULL;
        if (!end) continue;
        open->quote = token + 2;
        open->quote_end = end;
    }
}

static void erase(wf_token *first, const wf_token *last) {
    for (; last && first <= last; first++) first->instead = "";
}

/* An empty asm statement only restrains the compiler, and suits any machine. */
static void refuse_assembly(wf_token *keyword) {
    wf_token *open = keyword + 1;
    while (open->is_word) open++;
    if (!wf_token_is(open, "(") || wf_token_is(open + 1, "\"\"")) return;
    erase(keyword, wf_token_partner(open));
    keyword->instead = "static_assert(false, \"inline PTX is not supported by the emulator\")";
}

static void rewrite_program(wf_token *first) {
    const wf_token *device_end = first; /* of the latest device function */
    for (wf_token *token = first; token->start; token++) {
        if (wf_token_is(token, "__global__ __device__")) {
            token->instead = "";
            wf_token *open = body_start(token), *close = open ? wf_token_partner(open) : NULL;
            if (close && close > device_end) device_end = close;
            if (close && wf_token_is(token, "__global__")) rewrite_kernel(open, close);
        } else if (wf_token_is(token, "__launch_bounds__")) {
            erase(token, arguments_end(token));
        } else if (token < device_end && wf_token_is(token, "asm __asm __asm__")) {
            refuse_assembly(token);
        } else if (token < device_end && wf_token_is(token, "clock")) {
            if (wf_token_is(token + 1, "(") && !wf_token_is(token - 1, ". > :"))
                token->instead = "clock64";
        } else if (wf_token_is(token, "__noinline__") && !wf_token_is(token - 1, "( , [") &&
                   !wf_token_is(token + 1, ") , ]")) {
            token->instead = "__attribute__((noinline))";
        } else if (opens_launch(token)) {
            rewrite_launch(token, token < device_end);
        }
    }
}

wf_status wf_translate(wf_translation kind, const char *source, size_t bytes, char **text,
                       size_t *text_bytes) {
    wf_token *first = wf_tokens_read(source, bytes);
    *text = NULL;
    if (first) {
        rewrite_shared_arrays(first);
        if (kind == WF_TRANSLATE_PROGRAM) rewrite_program(first);
        *text = wf_tokens_write(first, source, bytes, text_bytes);
        wf_tokens_free(first);
    }
    return *text ? WF_OK : wf_fail(WF_ERROR_MEMORY, "out of memory while translating CUDA source");
}
