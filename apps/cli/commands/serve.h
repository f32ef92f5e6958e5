/* The options of serve, which both the command line and the server read. */
#ifndef WF_CLI_COMMANDS_SERVE_H
#define WF_CLI_COMMANDS_SERVE_H

#include "options.h"

enum { MAX_UPLOADS = 128, MAX_LADDERS = 32 };

/* For the table of options. */
bool set_port(settings *chosen, const char *text);
bool set_host(settings *chosen, const char *text);
bool set_allow_host(settings *chosen, const char *text);
bool set_max_bytes(settings *chosen, const char *text);
bool set_max_size(settings *chosen, const char *text);
bool set_max_uploads(settings *chosen, const char *text);
bool set_max_ladders(settings *chosen, const char *text);
bool set_max_seconds(settings *chosen, const char *text);
bool set_idle_seconds(settings *chosen, const char *text);

/* Fills in the options that weren't given. */
void default_serving(settings *chosen);

#endif
