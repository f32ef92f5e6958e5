/* Formats errors and notes, and builds the lists and suggestions that they hold. */
#include "io/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void wf_error_set(wf_error *error, wf_error_status status, const char *format, ...) {
    char text[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error->status = status;
    memcpy(error->text, text, strlen(text) + 1);
}

void wf_note(const wf_notes *notes, const char *format, ...) {
    if (!notes->take) return;
    char text[WF_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notes->take(notes->context, text);
}

/* ---- Lists ----------------------------------------------------------------------------------- */

enum { ITEM_BYTES = 400 };

void wf_listing_add(wf_listing *list, const char *format, ...) {
    char *end = list->text + list->used;
    const size_t space = sizeof list->text - list->used;
    if (list->used + ITEM_BYTES + 2 > WF_LISTING_BYTES) {
        snprintf(end, space, ", and %zu more", ++list->hidden);
    } else {
        char item[ITEM_BYTES];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(item, sizeof item, format, arguments);
        va_end(arguments);
        list->used += (size_t)snprintf(end, space, "%s%s", list->count ? ", " : "", item);
    }
    list->count++;
}

/* ---- Suggestions ----------------------------------------------------------------------------- */

static bool alike(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* An edit inserts, deletes or replaces a letter, or swaps two neighbours. */
static bool within_edits(const char *a, const char *b, size_t edits) {
    for (; *a && alike(*a, *b); a++) b++;
    if (!*a || !*b) return strlen(a) + strlen(b) <= edits;
    if (edits == 0) return false;
    bool swapped = alike(a[0], b[1]) && alike(a[1], b[0]);
    return within_edits(a + 1, b, edits - 1) || within_edits(a, b + 1, edits - 1) ||
           within_edits(a + 1, b + 1, edits - 1) ||
           (swapped && within_edits(a + 2, b + 2, edits - 1));
}

void wf_suggest(wf_suggestion *guess, const char *known) {
    /* Two edits turn any short word into another. */
    size_t limit = strlen(known) > 4 ? 2 : 1;
    size_t distance = 0;
    while (distance <= limit && !within_edits(guess->typed, known, distance)) distance++;

    size_t length = strlen(guess->typed);
    bool abbreviated = length >= 3 && strncasecmp(guess->typed, known, length) == 0;
    if (abbreviated && distance > 1) distance = 1; /* "sep" is nearer "separator" than "sweep" */
    if ((distance <= limit || abbreviated) && (!guess->best || distance < guess->distance)) {
        guess->best = known;
        guess->distance = distance;
    }
}

bool wf_is_digits(const char *word) {
    return *word && !word[strspn(word, "0123456789")];
}
