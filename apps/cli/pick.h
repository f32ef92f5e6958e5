/* The work on one series of one file, and how it is to be done. */
#ifndef WF_CLI_PICK_H
#define WF_CLI_PICK_H

#include "data_file.h"
#include "io/mask.h"
#include "series.h"

enum { X, Y, MASK, ROLES };

typedef struct pick {
    series *into;
    operand operands[ROLES];
    bool required[ROLES]; /* a word in that operand is an error, not a reason to leave it out */
} pick;

typedef struct method {
    const settings *chosen;
    wf_options work;
    wf_reader_options reading;
    wf_markers markers; /* of missing elements in arrays */
} method;

#endif
