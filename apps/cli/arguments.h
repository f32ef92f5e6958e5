/* Reads the command line against the tables of commands and options. */
#ifndef WF_CLI_ARGUMENTS_H
#define WF_CLI_ARGUMENTS_H

#include "commands.h"

/* `named` is NULL only with --help or --version. `argv` is reordered to hold chosen->files. */
outcome parse_arguments(int argc, char **argv, const command *const *commands,
                        const command **named, settings *chosen);

#endif
