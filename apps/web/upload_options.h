/* From the query of an upload to options of `warpfold stats`: only those that name no path, device
 * or expression. */
#ifndef WF_WEB_UPLOAD_OPTIONS_H
#define WF_WEB_UPLOAD_OPTIONS_H

#include <jansson.h>

#include "server.h"

typedef struct upload_options {
    const char *name; /* a label and a hint of the format; it lasts as long as the request */
    bool wants_csv;
    wf_strings words; /* each is one whole option; the caller frees them */
} upload_options;

/* Gives false after refusing the request. */
bool read_upload_options(exchange *call, upload_options *options);

/* A JSON array of the parameters whose options a message of the CLI names. */
json_t *options_mentioned(const char *message);

#endif
