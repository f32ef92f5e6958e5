/* C++ source as a list of tokens, which can be edited and written back on the same lines. */
#ifndef WF_RUNTIME_JIT_TOKENS_H
#define WF_RUNTIME_JIT_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

/* A word, a literal, or one character of punctuation. Comments and directives lie between tokens,
 * except that a #define is tokens too. */
typedef struct wf_token {
    const char *start, *end;
    bool is_word, in_macro;

    /* Edits, written in this order: `before`; `instead` or else the token; `after`, in which @
     * stands for the original text of the tokens from `quote` up to `quote_end`, on one line. */
    const char *before, *instead, *after;
    const struct wf_token *quote, *quote_end;
} wf_token;

/* Empty tokens stand before the first and after the last, so that a search needs no bounds: it
 * stops at one whose `start` is NULL. */
enum { WF_TOKEN_MARGIN = 4 };

/* Gives the first token, or NULL for want of memory. `source` must outlive the list. */
wf_token *wf_tokens_read(const char *source, size_t bytes);
void wf_tokens_free(wf_token *first);

/* The edited source, without any byte-order mark and ending in a 0 that `written` doesn't count;
 * or NULL for want of memory. The caller frees it. */
char *wf_tokens_write(const wf_token *first, const char *source, size_t bytes, size_t *written);

/* Whether the token is one of `words`, which spaces separate. */
bool wf_token_is(const wf_token *token, const char *words);

/* The other bracket of a pair of (), [] or {}, or NULL. */
wf_token *wf_token_partner(wf_token *bracket);

#endif
