/* Numbers and users' strings as text, spelled in one way for terminals, JSON and the web page. */
#ifndef WF_IO_TEXT_H
#define WF_IO_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "warpfold.h"

/* The longest is -2^255, which has 77 digits. */
typedef struct wf_digits {
    char text[80];
} wf_digits;

/* A value of any type: every digit of an integer, or what Python's repr gives for a float, such as
 * 4.0, 1e+40, nan and -inf. */
wf_digits wf_digits_of(wf_type type, const void *bytes);
wf_digits wf_digits_of_double(double number);
/* The exact value of a floating type's bytes. */
double wf_widen_to_double(wf_type type, const void *bytes);

/* True of the controls, and of the characters that break a line or reorder what follows them. */
bool wf_acts_on_terminals(uint32_t code);

typedef struct wf_shown_character {
    char text[8];
} wf_shown_character;

/* Moves *text past one character, and returns it in a form that is safe to show: those that act on
 * terminals, and bytes that aren't UTF-8, become \xNN or \uNNNN. */
wf_shown_character wf_show_character(const char **text);
/* Prints text from outside, such as a file's name, with each character in that form. */
void wf_print_text(FILE *to, const char *text);

#endif
