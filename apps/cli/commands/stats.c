/* stats and merge, which differ only in where their states come from. They print a row for each
 * column and slice or group: as a table, as JSON or as CSV. */
#include "commands.h"
#include "os/application.h"

/* ---- JSON ------------------------------------------------------------------------------------ */

static void write_object(wf_json *json, const wf_report *report, const wf_stats_fields *fields,
                         const wf_report_column *column, uint64_t group) {
    const wf_result_set *results = &column->results;
    wf_json_begin_object(json, NULL);
    write_keys(json, report, group);
    wf_json_string(json, "name", wf_column_title(column));
    if (results->rank && !report->keys.titles.count) {
        uint64_t index[WF_MAX_FILE_RANK];
        locate_result(results, group, index);
        wf_json_begin_array(json, "index");
        for (uint32_t axis = 0; axis < results->rank; axis++)
            wf_json_unsigned(json, NULL, index[axis]);
        wf_json_end_array(json);
    }
    for (int i = 0; i < fields->count; i++) {
        wf_digits scratch;
        wf_json_number(json, wf_field_name(fields->items[i]),
                       wf_field_text(report, results, fields->items[i], group, &scratch));
    }
    wf_json_end_object(json);
}

static void print_objects(const wf_report *report) {
    const wf_stats_fields fields = wf_list_stats_fields();
    wf_json json = wf_json_to_file(stdout);
    wf_json_begin_rows(&json);
    for (result_row row = {0}; next_result_row(report, &row);)
        write_object(&json, report, &fields, report->columns[row.column], row.group);
    wf_json_end_array(&json);
}

/* ---- The table ------------------------------------------------------------------------------- */

enum {
    GAP = 2,
    MAX_ALIGNED_KEYS = 32, /* any more have no padding */
    MAX_NAME_WIDTH = 100   /* a longer name pushes its own row aside, rather than every row */
};

typedef struct table {
    const wf_report *report;
    wf_stats_fields fields;
    size_t name_width, index_width;                      /* 0 for one that isn't shown */
    size_t widths[WF_OP_END];                            /* of the fields */
    size_t key_widths[MAX_ALIGNED_KEYS], all_keys_width; /* with the gap after each */
} table;

static const char *cell_at(const table *shown, const wf_result_set *results, int field,
                           uint64_t group, wf_digits *scratch) {
    const char *text =
        wf_field_text(shown->report, results, shown->fields.items[field], group, scratch);
    return text ? text : "-";
}

static wf_shape_text format_index(const wf_result_set *results, uint64_t group) {
    uint64_t index[WF_MAX_FILE_RANK];
    locate_result(results, group, index);
    wf_shape_text out;
    char *end = stpcpy(out.text, "");
    for (uint32_t axis = 0; axis < results->rank; axis++)
        end = stpcpy(stpcpy(end, axis ? "," : ""), wf_digits_of(WF_U64, &index[axis]).text);
    return out;
}

/* The columns of a terminal that wf_print_text fills. */
static size_t width_of_text(const char *text) {
    size_t width = 0;
    while (*text) {
        const wf_shown_character shown = wf_show_character(&text);
        uint32_t code;
        (void)wf_decode_utf8(shown.text, SIZE_MAX, &code);
        width += code < 0x80 ? strlen(shown.text) : wf_character_columns(code);
    }
    return width;
}

static void measure_keys(table *shown) {
    const wf_group_keys *keys = &shown->report->keys;
    for (size_t i = 0; i < wf_smaller(keys->titles.count, MAX_ALIGNED_KEYS); i++) {
        size_t width = width_of_text(keys->titles.items[i]);
        for (uint64_t group = 0; group < keys->count; group++)
            width = wf_larger(width, width_of_text(wf_group_key(keys, group, i)));
        shown->key_widths[i] = wf_smaller(width, MAX_NAME_WIDTH) + GAP;
        shown->all_keys_width += shown->key_widths[i];
    }
}

static void measure(table *shown) {
    measure_keys(shown);
    for (int field = 0; field < shown->fields.count; field++)
        shown->widths[field] = strlen(wf_field_name(shown->fields.items[field]));
    size_t name = 0, index = 0;
    for (size_t i = 0; i < shown->report->count; i++) {
        const wf_result_set *results = &shown->report->columns[i]->results;
        const char *title = wf_column_title(shown->report->columns[i]);
        if (title)
            name = wf_larger(wf_larger(name, strlen("name")),
                             wf_smaller(width_of_text(title), MAX_NAME_WIDTH));
        if (results->rank) index = wf_larger(index, strlen("index"));
        if (results->count)
            index = wf_larger(index, strlen(format_index(results, results->count - 1).text));
        wf_digits scratch;
        for (int field = 0; field < shown->fields.count; field++)
            for (uint64_t group = 0; group < results->count; group++)
                shown->widths[field] = wf_larger(
                    shown->widths[field], strlen(cell_at(shown, results, field, group, &scratch)));
    }
    if (shown->report->keys.titles.count) index = 0;
    shown->name_width = name;
    shown->index_width = name && index ? index + GAP : index;
}

static void pad(size_t used, size_t width) {
    for (; used < width; used++) putchar_unlocked(' ');
}

static void print_right(const char *text, size_t width) {
    pad(strlen(text), width);
    fputs_unlocked(text, stdout);
}

/* With no row, their titles. */
static void print_keys(const table *shown, const result_row *row) {
    const wf_group_keys *keys = &shown->report->keys;
    for (size_t i = 0; i < keys->titles.count; i++) {
        const char *text = row ? wf_group_key(keys, row->group, i) : keys->titles.items[i];
        const size_t width = width_of_text(text);
        wf_print_text(stdout, text);
        pad(width, wf_larger(width + GAP, i < MAX_ALIGNED_KEYS ? shown->key_widths[i] : 0));
    }
}

static void print_lead(const table *shown, const char *name, const char *index) {
    if (shown->name_width) {
        wf_print_text(stdout, name);
        pad(width_of_text(name), shown->name_width);
    }
    if (shown->index_width) print_right(index, shown->index_width);
}

/* Prints every row's fields from `first` to `end` - 1. */
static void print_panel(const table *shown, int first, int end) {
    print_keys(shown, NULL);
    print_lead(shown, "name", "index");
    for (int field = first; field < end; field++)
        print_right(wf_field_name(shown->fields.items[field]), GAP + shown->widths[field]);
    putchar('\n');
    for (result_row row = {0}; next_result_row(shown->report, &row);) {
        const wf_report_column *column = shown->report->columns[row.column];
        print_keys(shown, &row);
        print_lead(shown, wf_column_title(column), format_index(&column->results, row.group).text);
        wf_digits scratch;
        for (int field = first; field < end; field++)
            print_right(cell_at(shown, &column->results, field, row.group, &scratch),
                        GAP + shown->widths[field]);
        putchar_unlocked('\n');
    }
}

/* Rows that would wrap on a terminal are cut into panels, one below the other. */
static void print_table(table *shown) {
    measure(shown);
    const unsigned columns = wf_terminal_columns(WF_STANDARD_OUTPUT);
    const size_t limit = columns ? columns : SIZE_MAX;
    for (int first = 0, end = 0; first < shown->fields.count; first = end) {
        size_t used = shown->all_keys_width + shown->name_width + shown->index_width + GAP +
                      shown->widths[end++];
        while (end < shown->fields.count && (used += GAP + shown->widths[end]) <= limit) end++;
        if (first > 0) putchar('\n');
        print_panel(shown, first, end);
    }
}

/* ---- The commands ---------------------------------------------------------------------------- */

/* A single result that has no name gets a line for each statistic. */
static void print_stats(const settings *chosen, const wf_report *report) {
    const wf_report_column *first = report->columns[0];
    table shown = {.report = report, .fields = wf_list_stats_fields()};
    wf_digits scratch;
    if (chosen->json)
        print_objects(report);
    else if (chosen->csv)
        print_csv(report, WF_NO_OP);
    else if (wf_column_title(first) || first->results.rank)
        print_table(&shown);
    else
        for (int field = 0; field < shown.fields.count; field++)
            printf("%-7s %s\n", wf_field_name(shown.fields.items[field]),
                   cell_at(&shown, &first->results, field, 0, &scratch));
}

static outcome run_stats(const settings *chosen) {
    return run_query(chosen, wf_query_run, print_stats);
}

static outcome run_merge(const settings *chosen) {
    return run_query(chosen, wf_query_merge, print_stats);
}

const command stats_command = {
    .name = "stats",
    .operands = "FILE...",
    .summary = "print the main statistics, from one pass over the files",
    .description =
        "Prints the count, sum, mean, var, std, min, max, argmin and argmax of the\n"
        "files, joined end to end. Each is exact, and rounded once. There is a row for\n"
        "each numeric column or array; those left out are named on standard error.\n" ABOUT_FILES
        "With --axis it prints a line for each slice, and files join along axis 0.\n"
        "With --by or --keys it prints a line for each group.\n",
    .examples = "  warpfold stats measurements.csv\n"
                "  warpfold stats sales.csv --by region --by date:month --format csv\n"
                "  warpfold stats model.safetensors\n"
                "  warpfold stats big.npy --ddof 1 --skip-nan\n"
                "  warpfold stats model.npy --with truth.npy --map 'abs(x - y)'\n"
                "  warpfold stats table.npy --axis 0 --mask valid.npy\n"
                "  warpfold stats monday.npy --save monday.state\n",
    .options = MAPPED_FILE_OPTIONS | TAKES(OPTION_DDOF) | TAKES(OPTION_SAVE),
    .run = run_stats,
};

const command merge_command = {
    .name = "merge",
    .operands = "STATE...",
    .summary = "print the stats of states that --save wrote",
    .description =
        "Joins saved states in the order given, and prints what stats would print for\n"
        "all their files. --skip-nan, --map and --mask were fixed at each --save.\n"
        "The states of columns and arrays join by name.\n"
        "States saved with --axis or --keys have one shape, and join result by result.\n",
    .examples = "  warpfold merge monday.state tuesday.state --save week.state\n",
    .options = TAKES(OPTION_DEVICE) | TAKES(OPTION_THREADS) | TAKES(OPTION_AS) |
               TAKES(OPTION_FORMAT) | TAKES(OPTION_DDOF) | TAKES(OPTION_SAVE),
    .run = run_merge,
};
