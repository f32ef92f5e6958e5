/* Why a file couldn't be read or a query couldn't run: the one error type of the readers, the query
 * engine and the programs. Notes, and two aids for writing messages, are here too. */
#ifndef WF_IO_ERROR_H
#define WF_IO_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#include "warpfold.h"

/* These numbers are the command line's exit statuses. */
typedef enum wf_error_status {
    WF_NO_ERROR = 0,
    WF_BAD_INPUT = 1,  /* or a device or the system failed */
    WF_WRONG_USAGE = 2 /* the options are wrong, whatever the files hold */
} wf_error_status;

/* Enough for two of the longest paths. A longer message is cut. */
enum { WF_ERROR_BYTES = 8192 };

/* A function that takes one of these returns false or NULL when it fails, and only then fills it
 * in. A reader gives the cause alone, and its caller adds the file's name. The text may quote a
 * file's own bytes, so escape it before showing it. */
typedef struct wf_error {
    wf_error_status status;
    char text[WF_ERROR_BYTES];
} wf_error;

/* The arguments may include error->text. */
void wf_error_set(wf_error *error, wf_error_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Each of these sets the error and gives false. They are macros so that analysers see the false. */
#define wf_refuse(error, ...) (wf_error_set(error, WF_BAD_INPUT, __VA_ARGS__), false)
#define wf_refuse_usage(error, ...) (wf_error_set(error, WF_WRONG_USAGE, __VA_ARGS__), false)
#define wf_out_of_memory(error) wf_refuse(error, "out of memory")

/* Puts a file's name before the text of an error that is set, and returns false. */
static inline bool wf_blame(wf_error *error, const char *name) {
    wf_error_set(error, error->status, "%s: %s", name, error->text);
    return false;
}

/* Whether a call of the library succeeded. If not, the error gets the library's message. */
static inline bool wf_succeeded(wf_status status, wf_error *error) {
    return status == WF_OK || wf_refuse(error, "%s", wf_last_error());
}

/* Where notes go: remarks that are no error, such as which rows were left out. Their text needs
 * escaping too. With no `take`, they are dropped. */
typedef struct wf_notes {
    void (*take)(void *context, const char *text);
    void *context;
} wf_notes;

void wf_note(const wf_notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* ---- Aids for writing messages --------------------------------------------------------------- */

enum { WF_LISTING_BYTES = 2000 };

/* A list with commas, which stays readable however many items there are. Starts as {0}. */
typedef struct wf_listing {
    char text[WF_LISTING_BYTES + sizeof ", and 18446744073709551615 more"];
    size_t used, count, hidden;
} wf_listing;

/* Adds an item. Once the text is full, it only counts them: ", and 12 more". */
void wf_listing_add(wf_listing *list, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Finds the word that a misspelt one was meant to be. Start with only `typed` set, and call
 * wf_suggest with each known word. */
typedef struct wf_suggestion {
    const char *typed;
    const char *best; /* NULL while none is close */
    size_t distance;
} wf_suggestion;

void wf_suggest(wf_suggestion *guess, const char *known);

/* Whether a word is all digits. No other word is a good suggestion for a number. */
bool wf_is_digits(const char *word);

#endif
