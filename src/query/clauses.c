/* Reads the text of --by and --where. A column's name may itself have a colon or an operator in it,
 * so the text is cut only once a file's names are known: after the longest that starts it. */
#include "query/clauses.h"

#include <stdlib.h>

static const char *const part_names[] = {
    [WF_YEAR] = ":year", [WF_MONTH] = ":month", [WF_DAY] = ":day"};

static const struct {
    const char *text;
    unsigned comparison;
} operators[] = {{"!=", WF_UNEQUAL},         {"<>", WF_UNEQUAL},
                 {"<=", WF_LESS | WF_EQUAL}, {">=", WF_GREATER | WF_EQUAL},
                 {"==", WF_EQUAL},           {"<", WF_LESS},
                 {">", WF_GREATER},          {"=", WF_EQUAL}};

/* The size of the operator that starts the text, or 0. */
static size_t match_operator(const char *text, unsigned *comparison) {
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        const size_t size = strlen(operators[i].text);
        if (strncmp(text, operators[i].text, size) != 0) continue;
        *comparison = operators[i].comparison;
        return size;
    }
    return 0;
}

static wf_text trim(const char *text, size_t size) {
    for (; size && *text == ' '; size--) text++;
    while (size && text[size - 1] == ' ') size--;
    return (wf_text){text, size};
}

static bool is_quoted(wf_text text) {
    return text.size >= 2 && strchr("\"'", text.bytes[0]) &&
           text.bytes[0] == text.bytes[text.size - 1];
}

bool wf_start_clauses(const wf_job *job, wf_clauses *clauses) {
    const wf_query *query = job->query;
    *clauses = (wf_clauses){.query = query, .format = WF_NO_DATE_FORMAT};
    if (query->date_format && !wf_read_date_format(query->date_format, &clauses->format))
        return wf_refuse_usage(job->error,
                               "--date-format takes DMY, MDY, YMD, MY or YM, or a format in one of "
                               "those orders such as %%d/%%m/%%Y, not \"%s\"",
                               query->date_format);
    clauses->items = calloc(query->where_count + query->by_count, sizeof *clauses->items);
    if (!clauses->items) return wf_out_of_memory(job->error);
    for (size_t i = 0; i < query->where_count; i++) {
        if (!strpbrk(query->where[i], "=<>"))
            return wf_refuse_usage(job->error,
                                   "--where takes a column, one of = != < <= > >= and a value, not "
                                   "\"%s\"; in a shell, put it in quotes",
                                   query->where[i]);
        clauses->items[clauses->count++].option = query->where[i];
    }
    for (size_t i = 0; i < query->by_count; i++)
        clauses->items[clauses->count++].option = query->by[i];
    return true;
}

/* ---- The column ------------------------------------------------------------------------------ */

/* The option's first `size` bytes as a column's name, in a buffer as long as the option. */
static void copy_name(const wf_clause *clause, size_t size, char *name) {
    const wf_text text = trim(clause->option, size);
    *(char *)mempcpy(name, text.bytes, text.size) = '\0';
}

/* Takes any :year, :month or :day off the end of a name. */
static wf_date_part cut_part(char *name) {
    char *colon = strrchr(name, ':');
    for (wf_date_part part = WF_YEAR; colon && part <= WF_DAY; part++) {
        if (strcasecmp(colon, part_names[part]) != 0) continue;
        *colon = '\0';
        return part;
    }
    return WF_NO_DATE;
}

/* Whether `name` is a column as it stands, or once it has lost its part. */
static bool is_column(const wf_data_file *file, wf_clause *clause, char *name) {
    uint32_t found[2];
    clause->part = WF_NO_DATE;
    if (wf_find_columns(file, name, found)) return true;
    clause->part = cut_part(name);
    return wf_find_columns(file, name, found);
}

static void cut_condition(const wf_data_file *file, wf_clause *clause, char *name) {
    const char *text = clause->option;
    bool is_first = true;
    for (size_t at = 0; text[at]; at++) {
        unsigned comparison;
        const size_t size = match_operator(text + at, &comparison);
        if (!size) continue;
        copy_name(clause, at, name);
        if (is_first || is_column(file, clause, name)) clause->name_size = at;
        is_first = false;
        at += size - 1;
    }
}

/* A table with no header, such as a later piece of a split file, has the columns of the one before.
 */
static bool find_column(const wf_job *job, wf_data_file *file, wf_clause *clause, bool is_condition,
                        char *name, bool *uses_header) {
    if (clause->name_size && !wf_column_at(file, 0)->name && clause->column < file->column_count)
        return true;
    clause->name_size = strlen(clause->option);
    if (is_condition) cut_condition(file, clause, name);
    copy_name(clause, clause->name_size, name);
    char *colon = is_column(file, clause, name) || clause->part ? NULL : strrchr(name, ':');
    if (colon) {
        uint32_t found[2];
        *colon = '\0';
        if (wf_find_columns(file, name, found))
            return wf_refuse_usage(
                job->error, "a date's column takes :year, :month or :day, not \":%s\"", colon + 1);
        *colon = ':';
    }
    *uses_header |= !wf_is_digits(name);
    wf_column_ref ref = {.file = file};
    const bool is_found = wf_find_column(job, &ref, name);
    clause->column = ref.index;
    return is_found;
}

/* ---- What it is compared with ---------------------------------------------------------------- */

/* A date that can be read in only one way needs no format, and may differ from the column's. */
static bool read_date(const wf_clauses *clauses, wf_clause *clause) {
    wf_date *date = &clause->date;
    return wf_read_date(clause->text, clauses->format, date) ||
           (wf_read_date(clause->text, WF_NO_DATE_FORMAT, date) && !date->has_short_year);
}

/* Text is equal to other spellings of itself only among numbers or dates, and not if it is quoted.
 */
static bool read_value(const wf_job *job, const wf_clauses *clauses, const wf_column *column,
                       wf_clause *clause) {
    const char *value = clause->option + clause->name_size;
    if (value[0] == '=' && (value[1] == '<' || value[1] == '>'))
        return wf_refuse_usage(
            job->error,
            "--where \"%s\": to compare, write %c=; for text that starts with %c, write ==%c",
            clause->option, value[1], value[1], value[1]);
    value += match_operator(value, &clause->comparison);
    clause->text = trim(value, strlen(value));
    const bool has_quotes = is_quoted(clause->text), is_ordered = wf_is_ordered_comparison(clause);
    if (has_quotes) clause->text = (wf_text){clause->text.bytes + 1, clause->text.size - 2};
    const bool is_date = read_date(clauses, clause);
    /* In 2026 Jan, the month is no unit. */
    const bool is_number =
        wf_read_number(clause->text, clauses->decimal_mark, &clause->number, &clause->unit) &&
        clause->number.kind != WF_NUMBER_NAN &&
        !(is_date && clause->unit.kind && clause->date.finest >= WF_MONTH);

    if (clause->part) {
        clause->is_number = false;
        clause->is_date = is_date && clause->date.finest >= clause->part;
        return clause->is_date ||
               wf_refuse_usage(job->error, "--where \"%s\": this needs a date such as %.*s",
                               clause->option, 1 + 3 * (int)clause->part, "2026-01-31");
    }
    if (!is_ordered && (has_quotes || wf_is_missing_text(&job->query->text, clause->text)))
        return true;
    clause->among_numbers = column->holds_numbers;
    clause->is_number = is_number && !(is_date && column->holds_dates);
    clause->is_date = is_date && !(is_number && column->holds_numbers);
    clause->may_be_date = clause->is_number && is_date && wf_has_likely_year(&clause->date);
    clause->may_be_slip = !is_date && strpbrk(value, "0123456789");
    return !is_ordered || is_number || is_date ||
           wf_refuse_usage(
               job->error,
               "--where \"%s\": < and > compare with a number or a date, which \"%.*s\" is not%s",
               clause->option, (int)clause->text.size, clause->text.bytes,
               clauses->decimal_mark == ',' ? ", or not in only one way beside decimal commas"
                                            : "");
}

static bool bind(const wf_job *job, wf_clauses *clauses, wf_data_file *file, size_t number,
                 bool *uses_header) {
    wf_clause *clause = &clauses->items[number];
    const bool is_condition = number < job->query->where_count;
    char *name = malloc(strlen(clause->option) + 1);
    if (!name) return wf_out_of_memory(job->error);
    const bool is_found = find_column(job, file, clause, is_condition, name, uses_header);
    free(name);
    return is_found &&
           (!is_condition || read_value(job, clauses, wf_column_at(file, clause->column), clause));
}

/* A first row of words may be data, unless an option calls a column by one of them. */
static bool check_header(const wf_job *job, const wf_data_file *file, bool uses_header) {
    for (size_t i = 0; i < job->query->column_count; i++)
        uses_header |= !wf_is_digits(job->query->columns[i]);
    return uses_header || !file->header_is_guessed ||
           wf_refuse(job->error,
                     "%s: the first row could be the names of the columns, or data; say which with "
                     "--header or --no-header",
                     file->name);
}

bool wf_bind_clauses(const wf_job *job, wf_clauses *clauses, wf_data_file *file,
                     wf_strings *titles) {
    const bool needs_titles = titles->count == 0;
    bool uses_header = false;
    clauses->decimal_mark = file->decimal_mark;
    for (size_t i = 0; i < clauses->count; i++) {
        if (!bind(job, clauses, file, i, &uses_header)) return false;
        const wf_clause *each = &clauses->items[i];
        const char *name = wf_column_at(file, each->column)->name;
        const char *part = each->part ? part_names[each->part] : "";
        if (each->comparison || !needs_titles) continue;
        if (name)
            wf_strings_add(titles, "%s%s", name, part);
        else
            wf_strings_add(titles, "%u%s", each->column + 1, part);
    }
    return (!titles->failed || wf_out_of_memory(job->error)) &&
           check_header(job, file, uses_header);
}
