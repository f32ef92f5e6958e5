/* The report's list of columns, and how the columns of each file join those of the files before it:
 * by name, by number, or in the order in which they were chosen. */
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

#include "query/engine.h"

/* ---- A column's exact state ------------------------------------------------------------------ */

/* So many accumulators take about 8 MiB. */
enum { MOST_UNPACKED = 4096 };

bool wf_pack_state(wf_column_state *state, wf_error *error) {
    const wf_accumulator *accumulator = state->accumulator;
    if (!accumulator) return true;
    uint64_t size;
    if (!wf_succeeded(wf_accumulator_save(accumulator, NULL, 0, &size, NULL), error)) return false;
    wf_packed_state *packed = malloc(sizeof *packed + size);
    if (!packed) return wf_out_of_memory(error);
    if (!wf_succeeded(wf_accumulator_save(accumulator, packed->bytes, size, &packed->size, NULL),
                      error)) {
        free(packed);
        return false;
    }
    packed->is_integer = wf_accumulator_is_integer(accumulator);
    wf_drop_state(state);
    state->packed = packed;
    return true;
}

bool wf_unpack_state(wf_column_state *state, wf_error *error) {
    wf_packed_state *packed = state->packed;
    if (!packed) return true;
    if (!wf_succeeded(wf_accumulator_load(packed->bytes, packed->size, NULL, &state->accumulator),
                      error))
        return false;
    free(packed);
    state->packed = NULL;
    return true;
}

bool wf_is_integer_state(const wf_column_state *state) {
    if (state->packed) return state->packed->is_integer;
    return state->accumulator && wf_accumulator_is_integer(state->accumulator);
}

void wf_drop_state(wf_column_state *state) {
    wf_accumulator_destroy(state->accumulator);
    free(state->packed);
    *state = (wf_column_state){0};
}

bool wf_spare_memory(const wf_report *report, wf_report_column *column, wf_error *error) {
    return report->count <= MOST_UNPACKED || wf_pack_state(&column->state, error);
}

/* ---- The list of columns --------------------------------------------------------------------- */

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static wf_report_column *find_named(const wf_report *report, const char *name) {
    wf_report_column *const *node = name ? tfind(&name, &report->names, compare_names) : NULL;
    return node ? *node : NULL;
}

static int compare_numbers(const void *a, const void *b) {
    const uint32_t first = ((const wf_report_column *)a)->number,
                   second = ((const wf_report_column *)b)->number;
    return (first > second) - (first < second);
}

/* Enters it in the trees, by whichever of a name and a number it has. Repeating this is harmless.
 */
static bool enter(wf_report *report, wf_report_column *column, wf_error *error) {
    if ((column->name && !tsearch(column, &report->names, compare_names)) ||
        (column->number && !tsearch(column, &report->numbers, compare_numbers)))
        return wf_out_of_memory(error);
    return true;
}

static void free_column(wf_report_column *column) {
    if (!column) return;
    free(column->name);
    free(column->problem);
    wf_drop_state(&column->state);
    wf_free_results(&column->results);
    free(column);
}

/* The report owns the column from here on, even after a failure. */
static bool append(wf_report *report, wf_report_column *column, wf_error *error) {
    if (report->count == report->capacity) {
        const size_t capacity = 2 * report->count + 1;
        wf_report_column **more = realloc(report->columns, capacity * sizeof(wf_report_column *));
        if (!more) {
            free_column(column);
            return wf_out_of_memory(error);
        }
        report->columns = more;
        report->capacity = capacity;
    }
    report->columns[report->count++] = column;
    return enter(report, column, error);
}

static void set_number(wf_report_column *column, uint32_t number) {
    column->number = number;
    snprintf(column->digits, sizeof column->digits, "%u", number);
}

wf_report_column *wf_report_add(wf_report *report, const char *name, uint32_t number,
                                wf_error *error) {
    wf_buffer unique = {0};
    if (name) wf_buffer_add(&unique, name, strlen(name) + 1);
    while (!unique.failed && find_named(report, unique.bytes)) {
        wf_buffer_cut(&unique, strlen(unique.bytes));
        wf_buffer_print(&unique, " (%zu)", number ? number : report->count + 1);
    }
    wf_report_column *column = unique.failed ? NULL : calloc(1, sizeof *column);
    if (column && name) column->name = strdup(unique.bytes); /* without the spare capacity */
    wf_buffer_free(&unique);
    if (!column || (name && !column->name)) {
        free(column);
        (void)wf_out_of_memory(error);
        return NULL;
    }
    set_number(column, number);
    return append(report, column, error) ? column : NULL;
}

bool wf_set_problem(wf_report_column *column, wf_error *error, const char *format, ...) {
    if (column->problem) return true;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&column->problem, format, arguments) < 0) column->problem = NULL;
    va_end(arguments);
    return column->problem || wf_out_of_memory(error);
}

static void keep(void *column) {
    (void)column;
}

void wf_report_free(wf_report *report) {
    tdestroy(report->names, keep);
    tdestroy(report->numbers, keep);
    for (size_t i = 0; i < report->count + report->left_out_count; i++)
        free_column(report->columns[i]);
    free(report->columns);
    wf_strings_free(&report->keys.titles);
    free(report->keys.first);
    free(report->keys.text);
    *report = (wf_report){0};
}

/* ---- Joining --------------------------------------------------------------------------------- */

static wf_array_info shape_of(const wf_accumulator *state) {
    wf_array_info outputs = {0};
    outputs.rank = wf_accumulator_shape(state, outputs.shape);
    return outputs;
}

/* A program may have saved fewer statistics than stats does. */
static bool join_states(wf_accumulator *total, const wf_accumulator *state, wf_join_rule rule,
                        wf_error *error) {
    if (wf_accumulator_operations(state) != wf_accumulator_operations(total))
        return wf_refuse(error, "this state keeps other statistics than those before it");
    const wf_array_info own = shape_of(state), earlier = shape_of(total);
    if (!wf_shapes_agree(&own, &earlier))
        return wf_refuse(error, "this state's results have the shape %s, but those before it %s",
                         wf_format_shape(&own).text, wf_format_shape(&earlier).text);
    const wf_status status = rule == WF_JOIN_SAVED ? wf_accumulator_merge(total, state, NULL)
                                                   : wf_accumulator_append(total, state, NULL);
    return wf_succeeded(status, error);
}

/* As within a column, there is one unit, and only a currency may be absent. */
static bool join_units(wf_report_column *total, const wf_report_column *more, const char *file_name,
                       wf_error *error) {
    const wf_unit earlier = total->unit;
    if (!earlier.kind) total->unit = more->unit;
    total->has_plain_numbers |= more->has_plain_numbers;
    const bool differ = more->unit.kind && !wf_same_unit(&total->unit, &more->unit);
    const bool is_absent =
        total->has_plain_numbers && total->unit.kind && total->unit.kind != WF_UNIT_CURRENCY;
    if (!differ && !is_absent) return true;
    total->has_bad_cell = true;
    const char *title = wf_column_title(total);
    return wf_set_problem(total, error, "%s: the unit%s%s%s is %s here, but %s in the files before",
                          file_name, title ? " of \"" : "", title ? title : "", title ? "\"" : "",
                          more->unit.kind ? more->unit.text : "absent",
                          earlier.kind ? earlier.text : "absent");
}

/* Beside a file that writes 1.234,50, the 1.200 of another may well be 1200. */
static bool join_marks(wf_report_column *total, const wf_report_column *more, const char *file_name,
                       wf_error *error) {
    total->known_marks |= more->known_marks;
    total->assumed_marks |= more->assumed_marks;
    if (!(total->assumed_marks & WF_DECIMAL_POINT && total->known_marks & WF_DECIMAL_COMMA) &&
        !(total->assumed_marks & WF_DECIMAL_COMMA && total->known_marks & WF_DECIMAL_POINT))
        return true;
    total->has_bad_cell = true;
    return wf_set_problem(
        total, error,
        "%s: this and the files before it have different decimal marks, unless a "
        "number such as 1.200 or 1,200 has a thousands mark; say which with --decimal, "
        "or run stats --save on each, then merge",
        file_name);
}

/* Adds a column of the latest file to its match in the report. */
static bool extend(const wf_job *job, wf_report *report, wf_report_column *total,
                   wf_report_column *more, const char *file_name, wf_join_rule rule) {
    wf_error *error = job->error;
    if (rule == WF_JOIN_BY_CHOICE && total->name && more->name &&
        strcmp(total->name, more->name) != 0)
        wf_note(&job->query->notes,
                "%s: note: \"%s\" is joined to \"%s\", since it has the same number", file_name,
                more->name, total->name);
    if (!total->number) set_number(total, more->number);
    if (!total->name && more->name) {
        total->name = more->name;
        more->name = NULL;
    }
    if (!enter(report, total, error)) return false;
    total->last_file = report->file_count;
    total->has_signed |= more->has_signed;
    total->is_wanted |= more->is_wanted;
    total->missing += more->missing;
    total->skipped_words += more->skipped_words;
    total->has_bad_cell |= more->has_bad_cell;
    total->hides_numbers |= more->hides_numbers;
    if (more->problem) return wf_set_problem(total, error, "%s", more->problem);
    if (!join_units(total, more, file_name, error) || !join_marks(total, more, file_name, error))
        return false;
    if (total->problem) return true;
    if (!wf_unpack_state(&total->state, error) || !wf_unpack_state(&more->state, error))
        return false;
    if (!join_states(total->state.accumulator, more->state.accumulator, rule, error))
        return wf_blame(error, file_name);
    wf_drop_state(&more->state);
    return wf_spare_memory(report, total, error);
}

/* Whether it has only one column, with neither name nor number. */
static bool is_plain(const wf_report *report) {
    return report->count == 1 && !wf_column_title(report->columns[0]);
}

/* Finds the only column that can join a plain report. */
static bool find_sole(const wf_report *report, const char *file_name, wf_report_column **sole,
                      wf_error *error) {
    size_t usable = 0;
    *sole = report->columns[0];
    for (size_t i = 0; i < report->count; i++)
        if (wf_is_usable(report->columns[i]) && !usable++) *sole = report->columns[i];
    if (usable == 1 || report->count == 1) return true;
    return wf_refuse(
        error,
        "%s: numbers with no name can join only one column or array, but there are %zu "
        "to join; choose one with --column (for a state, when it is saved)",
        file_name, usable);
}

/* By name; else by number, unless both have names or this file has joined that column already. */
static wf_report_column *find_match(const wf_report *report, const wf_report_column *more) {
    wf_report_column *named = find_named(report, more->name);
    wf_report_column *const *node = named ? NULL : tfind(more, &report->numbers, compare_numbers);
    if (!node) return named;
    return !((*node)->name && more->name) && (*node)->last_file < report->file_count ? *node : NULL;
}

void wf_match_columns(wf_report *report, wf_report *part, wf_join_rule rule) {
    report->file_count++;
    for (size_t i = 0; i < part->count; i++) {
        wf_report_column *more = part->columns[i];
        const bool is_in_turn =
            rule == WF_JOIN_BY_CHOICE ||
            (part->count == 1 && report->count == 1 && (is_plain(report) || is_plain(part)));
        more->joins =
            is_in_turn && i < report->count ? report->columns[i] : find_match(report, more);
        if (more->joins) more->joins->last_file = report->file_count;
    }
    report->file_count--;
}

/* The first file's columns need no second tree of names. */
static void take_over(wf_report *report, wf_report *part, const char *file_name) {
    part->is_vector = report->is_vector;
    part->keys = report->keys;
    *report = *part;
    *part = (wf_report){0};
    report->file_count = 1;
    report->first_name = file_name;
    for (size_t i = 0; i < report->count; i++) {
        report->columns[i]->last_file = report->file_count;
        report->columns[i]->next_present = report->present;
        report->present = report->columns[i];
    }
}

/* Marks the columns that the latest file is the first to lack. */
static void mark_absent(wf_report *report, const char *file_name) {
    for (wf_report_column **link = &report->present; *link;) {
        if ((*link)->last_file == report->file_count) {
            link = &(*link)->next_present;
        } else {
            (*link)->absent_from = file_name;
            *link = (*link)->next_present;
        }
    }
}

bool wf_join_report(const wf_job *job, wf_report *report, wf_report *part, const char *file_name,
                    wf_join_rule rule) {
    if (report->file_count == 0) {
        take_over(report, part, file_name);
        return true;
    }
    wf_error *error = job->error;
    const size_t earlier = report->count;
    report->file_count++;
    wf_report_column *sole = NULL, *its_match = NULL;
    if (!job->grouping && (is_plain(report) || is_plain(part)) &&
        (!find_sole(report, file_name, &its_match, error) ||
         !find_sole(part, file_name, &sole, error)))
        return false;
    for (size_t i = 0; i < part->count; i++) {
        wf_report_column *more = part->columns[i], *match;
        if (job->grouping)
            match = more->joins;
        else if (sole)
            match = more == sole ? its_match : NULL;
        else if (rule == WF_JOIN_BY_CHOICE && i < earlier)
            match = report->columns[i];
        else
            match = find_match(report, more);
        if (match) {
            if (!extend(job, report, match, more, file_name, rule)) return false;
            continue;
        }
        more->last_file = report->file_count;
        more->absent_from = report->first_name;
        part->columns[i] = NULL;
        if (!append(report, more, error) || !wf_spare_memory(report, more, error)) return false;
    }
    mark_absent(report, file_name);
    return true;
}
