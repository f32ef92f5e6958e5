/* Once every file has been read: decides which columns are shown, has them rounded, and makes notes
 * of what was left out. Nothing numeric may be left out where the output wouldn't show that. */
#include <inttypes.h>
#include <stdlib.h>

#include "query/engine.h"

/* ---- Which columns are shown ----------------------------------------------------------------- */

/* How likely it is that a column with a problem is the one that the user meant. */
static int likelihood(const wf_report_column *column) {
    return column->is_wanted ? 2 : column->unit.kind != WF_UNIT_NONE;
}

/* With no numbers and no words, the files are tables of no rows, which have results. */
static bool ensure_usable(const wf_job *job, wf_report *report) {
    const wf_report_column *meant = NULL;
    bool has_words = false;
    for (size_t i = 0; i < report->count; i++) {
        const wf_report_column *each = report->columns[i];
        if (wf_is_usable(each)) return true;
        if (each->problem && (!meant || likelihood(each) > likelihood(meant))) meant = each;
        has_words |= each->skipped_words > 0;
    }
    if (report->count == 0)
        return wf_refuse(job->error, "%s: there is no column besides the keys", report->first_name);
    if (meant && (meant->is_wanted || report->count == 1))
        return wf_refuse(job->error, "%s", meant->problem);
    if (meant) return wf_refuse(job->error, "%s; no column holds numbers", meant->problem);
    if (has_words) return wf_refuse(job->error, "%s: no column holds numbers", report->first_name);
    wf_note(&job->query->notes, "%s: note: there are no numbers in this", report->first_name);
    for (size_t i = 0; i < report->count; i++) report->columns[i]->is_wanted = true;
    return true;
}

static size_t count_usable(const wf_report *report) {
    size_t usable = 0;
    for (size_t i = 0; i < report->count; i++) usable += wf_is_usable(report->columns[i]);
    return usable;
}

/* A numeric column may be left out only where the output names those that remain. One with a bad
 * cell may be left out only by stats: scripts take single values from the lines of an operation,
 * and a saved state would hide the loss too. */
static bool check_nothing_is_hidden(const wf_job *job, const wf_report *report) {
    const wf_query *query = job->query;
    const bool is_unnamed =
        query->operation && (count_usable(report) == 1 || query->output || report->is_vector);
    const bool may_lose_column = !query->operation && !query->save && !query->column_count;
    for (size_t i = 0; i < report->count; i++) {
        const wf_report_column *each = report->columns[i];
        if (!each->problem || !each->is_wanted) continue;
        if (each->has_bad_cell ? !may_lose_column : each->hides_numbers && is_unnamed)
            return wf_refuse(job->error, "%s%s", each->problem,
                             query->column_count ? "" : "; or choose others with --column");
    }
    return true;
}

/* ---- Rounding them --------------------------------------------------------------------------- */

static wf_data_kind kind_of(const wf_report_column *column) {
    if (!column->is_integer) return WF_FLOATING_DATA;
    return column->has_signed ? WF_SIGNED_DATA : WF_UNSIGNED_DATA;
}

/* Results along an axis were rounded as the data came. */
static bool needs_rounding(const wf_report_column *column) {
    return wf_is_usable(column) && column->results.rank == 0;
}

/* Single values make a vector, but several results along an axis make no one array. */
static bool check_fit_for_output(const wf_job *job, const wf_report *report) {
    const size_t usable = count_usable(report);
    size_t single = 0;
    for (size_t i = 0; i < report->count; i++) single += needs_rounding(report->columns[i]);
    if (!job->query->output || usable == 1 || usable == single) return true;
    return wf_refuse(job->error, "%s: -o with %s takes one array; choose it with --column",
                     job->query->output, job->keys ? "--keys" : "--axis");
}

static bool round_column(const wf_job *job, const wf_report *report, wf_report_column *column,
                         wf_data_kind kind) {
    if (!wf_unpack_state(&column->state, job->error)) return false;
    const wf_accumulator *state = column->state.accumulator;
    wf_box groups = {0};
    groups.rank = wf_accumulator_shape(state, groups.extent);
    if (job->query->by_count) groups = wf_whole_box(1, &report->keys.count);
    wf_rounding rounding = {.job = job, .column = column, .keys = &report->keys};
    const bool done =
        wf_start_results(&rounding, wf_accumulator_operations(state), &groups, kind) &&
        (job->query->by_count ? wf_round_grouped(&rounding, &groups)
                              : wf_round_state(&rounding, &groups, state));
    wf_buffer_free(&rounding.scratch);
    if (!job->query->save) wf_drop_state(&column->state);
    return done;
}

bool wf_round_report(const wf_job *job, wf_report *report) {
    if (!ensure_usable(job, report) || !check_nothing_is_hidden(job, report) ||
        !check_fit_for_output(job, report))
        return false;
    /* Where the columns' values make one array, they have one type. */
    const bool as_one = job->query->output || (report->is_vector && job->query->operation);
    wf_data_kind common = WF_UNSIGNED_DATA;
    for (size_t i = 0; i < report->count; i++) {
        wf_report_column *each = report->columns[i];
        if (each->results.rank == 0) each->is_integer = wf_is_integer_state(&each->state);
        if (needs_rounding(each) && kind_of(each) < common) common = kind_of(each);
    }
    for (size_t i = 0; i < report->count; i++) {
        wf_report_column *each = report->columns[i];
        if (needs_rounding(each) &&
            !(round_column(job, report, each, as_one ? common : kind_of(each)) &&
              wf_spare_memory(report, each, job->error)))
            return false;
    }
    return true;
}

/* ---- Notes on the rest ----------------------------------------------------------------------- */

enum { MAX_PROBLEMS_SHOWN = 20 };

typedef struct omissions {
    size_t problems;
    wf_listing more_problems, without_numbers, missing, skipped, absent;
} omissions;

static void list_count(wf_listing *list, uint64_t count, const char *title) {
    if (count && title) wf_listing_add(list, "%" PRIu64 " in \"%s\"", count, title);
    if (count && !title) wf_listing_add(list, "%" PRIu64, count);
}

static void record_omissions(const wf_query *query, const wf_report_column *column,
                             omissions *found) {
    const char *title = wf_column_title(column), *shown = title ? title : "";
    if (!column->is_wanted) {
        wf_listing_add(&found->without_numbers, "\"%s\"", shown);
    } else if (column->problem && found->problems++ < MAX_PROBLEMS_SHOWN) {
        wf_note(&query->notes, "%s; so \"%s\" is left out", column->problem, shown);
    } else if (column->problem) {
        wf_listing_add(&found->more_problems, "\"%s\"", shown);
    } else {
        list_count(&found->missing, column->missing, title);
        list_count(&found->skipped, column->skipped_words, title);
        if (column->absent_from)
            wf_listing_add(&found->absent, "\"%s\" (not in %s)", shown, column->absent_from);
    }
}

static void note_list(const wf_query *query, const char *what, const wf_listing *list) {
    if (list->count == 0) return;
    if (query->file_count == 1)
        wf_note(&query->notes, "%s: note: %s: %s", wf_name_of(query, query->files[0]), what,
                list->text);
    else
        wf_note(&query->notes, "note: %s: %s", what, list->text);
}

bool wf_set_aside_the_rest(const wf_job *job, wf_report *report) {
    const wf_query *query = job->query;
    const size_t usable = count_usable(report);
    wf_report_column **sorted = calloc(report->count + 1, sizeof(wf_report_column *));
    if (!sorted) return wf_out_of_memory(job->error);
    omissions found = {0};
    for (size_t i = 0, shown = 0, left_out = usable; i < report->count; i++) {
        wf_report_column *each = report->columns[i];
        record_omissions(query, each, &found);
        sorted[wf_is_usable(each) ? shown++ : left_out++] = each;
    }
    free(report->columns);
    report->columns = sorted;
    report->capacity = report->count;
    report->left_out_count = report->count - usable;
    report->count = usable;

    note_list(query, "also left out", &found.more_problems);
    note_list(query, "columns left out, having no numbers", &found.without_numbers);
    note_list(query, "missing cells left out", &found.missing);
    note_list(query, "words skipped", &found.skipped);
    note_list(query, "taken only from the files that have them", &found.absent);
    if (usable == 1 && found.problems && query->operation && wf_column_title(sorted[0]))
        wf_note(&query->notes, "note: the result is that of \"%s\"", wf_column_title(sorted[0]));
    return true;
}
