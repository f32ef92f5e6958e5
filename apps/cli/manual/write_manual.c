/* Writes the man page: a template, whose marked lines are filled from the tables behind --help.
 * Usage: write_manual TEMPLATE PAGE */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "core/ops.h"

static void put_text(const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n')) fputs("\\&", stdout);
        switch (*at) {
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '\\': fputs("\\e", stdout); break;
        default: putchar(*at);
        }
    }
}

static void put_word(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    put_text(text);
    fputs(after, stdout);
}

/* What most operations say of files is said once, in the template. */
static void put_command(const command *each) {
    put_word(".TP\n\\fB", each->name, "\\fR");
    if (each->operands) put_word(" \\fI", each->operands, "\\fR");
    if (each->operation && !wf_needs_y(WF_KEEP(each->operation)))
        put_word("\n", each->summary, "\n");
    else
        put_word("\n", each->description, "");
}

static void put_takers(option_id id) {
    const char *lead = ".br\nFor: ";
    for (const command *const *each = all_commands(); *each; each++) {
        if (!((*each)->options & TAKES(id))) continue;
        put_word(lead, (*each)->name, "");
        lead = ", ";
    }
    if (*lead == ',') putchar('\n');
}

static void put_option(option_id id) {
    const option *known = &option_table[id];
    puts(".TP");
    if (known->letter) printf("\\fB\\-%c\\fR, ", known->letter);
    put_word("\\fB\\-\\-", known->name, "\\fR");
    if (known->placeholder) put_word(" \\fI", known->placeholder, "\\fR");
    put_word("\n", known->meaning, "\n");
    if (known->placeholder) put_word(".br\nValue: ", choices_of(id).text, "\n");
    put_takers(id);
}

static void put_line(const char *line) {
    if (strcmp(line, "@COMMANDS@\n") == 0)
        for (const command *const *each = all_commands(); *each; each++) put_command(*each);
    else if (strcmp(line, "@OPTIONS@\n") == 0)
        for (option_id id = 0; id < OPTION_COUNT; id++) put_option(id);
    else if (strcmp(line, "@EXAMPLES@\n") == 0)
        for (const command *const *each = all_commands(); *each; each++)
            put_text((*each)->examples);
    else
        fputs(line, stdout);
}

int main(int argc, char **argv) {
    if (argc != 3) return complain(WRONG_USAGE, "usage: write_manual TEMPLATE PAGE");
    if (!freopen(argv[1], "r", stdin)) return complain(FAILED, "%s: %m", argv[1]);
    if (!freopen(argv[2], "w", stdout)) return complain(FAILED, "%s: %m", argv[2]);
    printf(".TH WARPFOLD 1 \"\" \"warpfold %s\" \"User Commands\"\n", wf_version());
    for (char line[BUFSIZ]; fgets(line, sizeof line, stdin);) put_line(line);
    if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout))
        return complain(FAILED, "%s: %m", argv[2]);
    return DONE;
}
