/* The program: it reads the arguments, and runs a command or prints help. The help is made from the
 * tables of commands and options. */
#include <stdio.h>

#include "commands.h"
#include "io/json.h"
#include "os/application.h"

enum { LABEL_WIDTH = 20 };

/* Each starts a group of the table's options. */
static const char *const headings[OPTION_COUNT] = {
    [OPTION_DEVICE] =
        "Options (anywhere on the line, as --name value or --name=value; -- ends them)",
    [OPTION_SEPARATOR] = "For files of text",
    [OPTION_SIZE] = "For timed runs",
    [OPTION_DEBUG] = "For run",
    [OPTION_PORT] = "For serve",
    [OPTION_JSON] = "For every command"};

static void print_options(uint64_t set) {
    const char *heading = NULL;
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (headings[id]) heading = headings[id];
        if (!(set & TAKES(id))) continue;
        if (heading) printf("\n%s:\n", heading);
        heading = NULL;
        const option *known = &option_table[id];
        char label[40];
        int used = known->letter ? snprintf(label, sizeof label, "-%c, ", known->letter) : 0;
        snprintf(label + used, sizeof label - (size_t)used, "--%s %s", known->name,
                 known->placeholder ? known->placeholder : "");
        printf("  %-*s %s\n", LABEL_WIDTH, label, known->meaning);
        if (known->placeholder) printf("  %-*s   %s\n", LABEL_WIDTH, "", choices_of(id).text);
    }
}

static void print_overview(void) {
    puts("Usage: warpfold COMMAND [FILE...] [OPTION...]\n\n"
         "Exact statistics of arrays and tables, with the same bits on every GPU and "
         "CPU.\n\nCommands:");
    for (const command *const *each = all_commands(); *each; each++)
        printf("  %-*s %s\n", LABEL_WIDTH, (*each)->name, (*each)->summary);
    print_options(UINT64_MAX);
    printf("\nExamples:\n%s%s%s", stats_command.examples, command_of_operation(WF_SUM)->examples,
           merge_command.examples);
    puts("\nwarpfold COMMAND --help says more, and which options the command takes.\n"
         "Exit status: 0 done; 1 bad input or a device failure; 2 wrong usage.");
}

/* NULL gives the overview. */
static void print_help(const command *named) {
    if (!named) {
        print_overview();
        return;
    }
    printf("Usage: warpfold %s ", named->name);
    if (named->operands) printf("%s ", named->operands);
    printf("[OPTION...]\n\n%s", named->description);
    print_options(named->options | COMMON_OPTIONS);
    printf("\nExamples:\n%s", named->examples);
}

static void print_version(bool as_json) {
    wf_json json = wf_json_to_file(stdout);
    if (as_json)
        wf_json_string(&json, NULL, wf_version());
    else
        printf("warpfold %s\n", wf_version());
}

static outcome run(const command *named, const settings *chosen) {
    if (chosen->help)
        print_help(named);
    else if (chosen->version)
        print_version(chosen->json);
    else
        return named->run(chosen);
    return DONE;
}

/* Some file systems report a full disk only when the file is closed. */
static outcome finish_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout) && fclose(stdout) == 0) return DONE;
    return complain(FAILED, "cannot write to standard output: %m");
}

int main(int argc, char **argv) {
    /* A file-size limit then fails a write, which gets a message. */
    wf_signal_ignore(WF_SIGNAL_FILE_TOO_LARGE);
    /* A message goes out in one write, so that parallel jobs don't interleave theirs. */
    setvbuf(stderr, NULL, _IOLBF, 0);

    const command *named;
    settings chosen;
    outcome status = parse_arguments(argc, argv, all_commands(), &named, &chosen);
    if (!status) status = run(named, &chosen);
    free_settings(&chosen);
    return (int)(status ? status : finish_output());
}
