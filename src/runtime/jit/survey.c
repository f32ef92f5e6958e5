/* Only declarations outside any function or class are read, and only as far as their names. What
 * is malformed is left for the compiler to report. */
#include "runtime/jit/survey.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/status.h"
#include "runtime/jit/tokens.h"

enum { MAX_NAMESPACES = 256 }; /* GCC's limit on their nesting */

typedef struct kernel {
    size_t function;       /* its place in `functions` */
    const char *scope;     /* in `texts` */
    wf_token *open, *last; /* the start of its parameters, and the end of its body */
} kernel;

typedef struct reader {
    wf_buffer scope; /* "a::b::" */
    wf_strings functions, variables, texts;
    wf_buffer kernels;
} reader;

/* The token after this one, or after the brackets that it opens. */
static wf_token *past(wf_token *token) {
    if (!wf_token_is(token, "( [ {")) return token + 1;
    wf_token *close = wf_token_partner(token);
    if (close) return close + 1;
    while (token->start) token++;
    return token;
}

/* The same, but it passes template arguments too. */
static wf_token *past_arguments(wf_token *token) {
    if (!wf_token_is(token, "<") || !token[-1].is_word) return past(token);
    int depth = 0;
    for (wf_token *at = token; at->start && !wf_token_is(at, "; }"); at = past(at)) {
        depth += wf_token_is(at, "<") - wf_token_is(at, ">");
        if (depth == 0) return at + 1;
    }
    return token + 1;
}

static wf_token *skip_attributes(wf_token *token) {
    for (;;) {
        if (wf_token_is(token, "__attribute__ alignas decltype __typeof__ __asm__ asm") &&
            wf_token_is(token + 1, "("))
            token = past(token + 1);
        else if (wf_token_is(token, "[") && wf_token_is(token + 1, "["))
            token = past(token);
        else
            return token;
    }
}

static bool has(wf_token *token, const wf_token *end, const char *words) {
    for (; token < end; token = past(token))
        if (wf_token_is(token, words)) return true;
    return false;
}

/* The token after the declaration that starts at `first`. */
static wf_token *declaration_end(wf_token *first) {
    wf_token *token = first;
    for (; token->start && !wf_token_is(token, "}"); token = past(token)) {
        if (wf_token_is(token, ";")) return token + 1;
        if (!wf_token_is(token, "{")) continue;
        const bool is_type = wf_token_is(token - 1, "struct union") ||
                             wf_token_is(token - 2, "struct union class enum");
        if (!is_type && !wf_token_is(past(token), ",")) return past(token);
    }
    return token;
}

static void add_text(wf_buffer *to, const wf_token *token) {
    wf_buffer_add(to, token->start, (size_t)(token->end - token->start));
}

/* Adds the name with its namespaces, those of `a::name` included. */
static void add_name(reader *state, wf_strings *names, const wf_token *name) {
    const size_t size = state->scope.size;
    const wf_token *first = name;
    while (wf_token_is(first - 1, ":") && wf_token_is(first - 2, ":") && first[-3].is_word)
        first -= 3;
    for (; first <= name; first++) add_text(&state->scope, first);
    wf_strings_add(names, "%s", wf_buffer_text(&state->scope));
    wf_buffer_cut(&state->scope, size);
}

/* Whether these parentheses hold parameters, rather than a value or `*name`. */
static bool opens_parameters(const wf_token *open) {
    return wf_token_is(open, "(") && open[1].start && !wf_token_is(open + 1, "* & -") &&
           !isdigit((unsigned char)*open[1].start);
}

/* The name of the next declarator, or NULL. */
static wf_token *declarator_name(wf_token *token, const wf_token *end) {
    for (; (token = skip_attributes(token)) < end && !wf_token_is(token, "= ,");
         token = past_arguments(token)) {
        if (wf_token_is(token, "(") && wf_token_is(token + 1, "* &")) {
            while (wf_token_is(token, "( * const volatile")) token++;
            return token->is_word ? token : NULL;
        }
        if (!token->is_word || wf_token_is(token - 1, "struct class union enum") ||
            wf_token_is(token, "struct union enum"))
            continue;
        const wf_token *next = skip_attributes(token + 1);
        if (wf_token_is(next, "[ = , ; { (") &&
            !(wf_token_is(next, "(") && wf_token_is(next + 1, "* &")))
            return token;
    }
    return NULL;
}

static void read_variables(reader *state, wf_token *token, const wf_token *end) {
    for (; token < end; token++) {
        const wf_token *name = declarator_name(token, end);
        if (!name) return;
        add_name(state, &state->variables, name);
        while (token < end && !wf_token_is(token, ",")) token = past_arguments(token);
    }
}

static void read_function(reader *state, wf_token *first, wf_token *name, wf_token *end) {
    const bool is_kernel = has(first, name, "__global__") && !has(first, name, "template");
    if (is_kernel && !wf_token_is(end - 1, "}")) return; /* its definition will count */
    if (is_kernel) wf_strings_add(&state->texts, "%s", wf_buffer_text(&state->scope));
    if (is_kernel && !state->texts.failed) {
        const kernel found = {state->functions.count, state->texts.items[state->texts.count - 1],
                              skip_attributes(name + 1), end - 1};
        wf_buffer_add(&state->kernels, &found, sizeof found);
    }
    add_name(state, &state->functions, name);
}

static void read_declaration(reader *state, wf_token *first, wf_token *end) {
    wf_token *name = declarator_name(first, end);
    if (!name || has(first, name + 1, "typedef using operator")) return;
    if (opens_parameters(skip_attributes(name + 1))) {
        read_function(state, first, name, end);
        return;
    }
    if (!has(first, name, "__device__ __constant__") || has(first, name, "template thread_local"))
        return;
    if (!has(first, name, "extern") || has(name, end, "= {")) read_variables(state, first, end);
}

/* If a namespace or an `extern "C"` block starts here, extends the scope and gives its inside. */
static wf_token *enter_block(reader *state, wf_token *token) {
    if (wf_token_is(token, "extern") && token[1].start && *token[1].start == '"')
        return wf_token_is(token + 2, "{") ? token + 3 : NULL;
    token += wf_token_is(token, "inline");
    if (!wf_token_is(token, "namespace")) return NULL;
    for (token++; (token = skip_attributes(token))->is_word || wf_token_is(token, ":"); token++) {
        if (!token->is_word) continue;
        add_text(&state->scope, token);
        wf_buffer_print(&state->scope, "::");
    }
    return wf_token_is(token, "{") ? token + 1 : NULL;
}

/* Gives the token after the block's end. */
static wf_token *read_block(reader *state, wf_token *token, int depth) {
    const size_t size = state->scope.size;
    while (token->start && !wf_token_is(token, "}")) {
        wf_token *inside = depth < MAX_NAMESPACES ? enter_block(state, token) : NULL;
        wf_token *end = inside ? read_block(state, inside, depth + 1) : declaration_end(token);
        wf_buffer_cut(&state->scope, size);
        if (!inside) read_declaration(state, token, end);
        token = end;
    }
    return token->start ? token + 1 : token;
}

/* A name that other functions share needs the kernel's type, which is declared beside it. That
 * can't be done if it has default arguments. */
static void add_overloaded_row(reader *state, const kernel *found, wf_buffer *rows) {
    const char *name = state->functions.items[found->function];
    if (has(found->open + 1, past(found->open), "=")) return;
    wf_strings_add(&state->texts, " using wf_emu_type_%zu = void @;", found->function);
    if (state->texts.failed) return;
    found->last->after = state->texts.items[state->texts.count - 1];
    found->last->quote = found->open;
    found->last->quote_end = past(found->open);
    wf_buffer_print(rows,
                    "WF_EMU_NAMED_KERNEL(\"%s\", static_cast<::%swf_emu_type_%zu *>(::%s)),\n",
                    name, found->scope, found->function, name);
}

static void add_rows(reader *state, wf_survey *survey) {
    const kernel *kernels = (const kernel *)state->kernels.bytes;
    for (size_t i = 0; i < state->kernels.size / sizeof *kernels; i++) {
        const char *name = state->functions.items[kernels[i].function];
        if (wf_strings_count(&state->functions, name) > 1)
            add_overloaded_row(state, &kernels[i], &survey->kernels);
        else
            wf_buffer_print(&survey->kernels, "WF_EMU_NAMED_KERNEL(\"%s\", ::%s),\n", name, name);
    }
    for (size_t i = 0; i < state->variables.count; i++) {
        const char *name = state->variables.items[i];
        if (wf_strings_count(&state->variables, name) == 1) /* else C++ couldn't tell them apart */
            wf_buffer_print(&survey->variables, "wf_emu_variable_of<&::%s>(\"%s\"),\n", name, name);
    }
}

static bool has_failed(const reader *state) {
    return state->scope.failed || state->functions.failed || state->variables.failed ||
           state->texts.failed || state->kernels.failed;
}

wf_status wf_survey_source(const char *source, size_t bytes, wf_buffer *text, wf_survey *survey) {
    wf_token *first = wf_tokens_read(source, bytes);
    if (!first) return wf_fail(WF_ERROR_MEMORY, "out of host memory reading a source");
    reader state = {0};
    read_block(&state, first, 0);
    if (!has_failed(&state)) add_rows(&state, survey);
    for (wf_token *token = first; token->start; token++)
        if (wf_token_is(token, "__global__ __device__ __constant__")) token->instead = "";
    size_t size = 0;
    char *edited = wf_tokens_write(first, source, bytes, &size);
    text->failed |=
        !edited || has_failed(&state) || survey->kernels.failed || survey->variables.failed;
    if (edited) wf_buffer_add(text, edited, size);
    free(edited);
    wf_tokens_free(first);
    wf_buffer_free(&state.scope);
    wf_buffer_free(&state.kernels);
    wf_strings_free(&state.functions);
    wf_strings_free(&state.variables);
    wf_strings_free(&state.texts);
    return wf_buffer_status(text);
}
