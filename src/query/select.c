/* Chooses which columns of a file are reduced, and which go beside them as y and as the mask. */
#include <stdlib.h>

#include "query/engine.h"

static wf_column *column_of(wf_column_ref ref) {
    return wf_column_at(ref.file, ref.index);
}

/* ---- Finding the column that a word names ---------------------------------------------------- */

static bool has_names(const wf_data_file *file) {
    return wf_column_at(file, 0)->name;
}

static const char *noun(const wf_data_file *file) {
    return wf_is_table(file) ? "column" : "array";
}

static wf_listing list_columns(const wf_data_file *file) {
    wf_listing names = {0};
    const uint32_t count = file->column_count;
    if (!has_names(file))
        wf_listing_add(&names, "no header was found, and %s %u",
                       count > 1 ? "the columns are numbered from 1 to" : "the only column is",
                       count);
    for (uint32_t i = 0; has_names(file) && i < count; i++)
        wf_listing_add(&names, "%s\"%s\"", i ? "" : "it has ", wf_column_at(file, i)->name);
    return names;
}

bool wf_ask_for_column(const wf_job *job, const wf_data_file *file, const char *option_name) {
    return wf_refuse(job->error, "%s: choose one %s with %s; %s", file->name, noun(file),
                     option_name, list_columns(file).text);
}

static bool refuse_absent(const wf_job *job, const wf_data_file *file, const char *word) {
    wf_suggestion guess = {.typed = word};
    for (uint32_t i = 0; has_names(file) && !wf_is_digits(word) && i < file->column_count; i++)
        wf_suggest(&guess, wf_column_at(file, i)->name);
    if (guess.best)
        return wf_refuse(job->error, "%s: there is no %s \"%s\"; did you mean \"%s\"?", file->name,
                         noun(file), word, guess.best);
    return wf_refuse(job->error, "%s: there is no %s \"%s\"; %s", file->name, noun(file), word,
                     list_columns(file).text);
}

static bool match_number(const wf_data_file *file, const char *word, uint32_t *index) {
    const unsigned long long number = strtoull(word, NULL, 10);
    *index = (uint32_t)(number - 1);
    return wf_is_digits(word) && number >= 1 && number <= file->column_count;
}

/* For a word that the user didn't type. A name must match exactly, since t and T may be different
 * quantities. */
static bool match_exactly(wf_column_ref *ref, const char *word, bool may_be_number) {
    uint32_t found[2];
    if (!wf_find_columns(ref->file, word, found) ||
        strcmp(wf_column_at(ref->file, found[0])->name, word) != 0)
        return may_be_number && match_number(ref->file, word, &ref->index);
    ref->index = found[0];
    return true;
}

bool wf_find_column(const wf_job *job, wf_column_ref *ref, const char *word) {
    const wf_data_file *file = ref->file;
    uint32_t found[2], other;
    const uint32_t count = wf_find_columns(file, word, found);
    if (count == 0) return match_number(file, word, &ref->index) || refuse_absent(job, file, word);
    ref->index = found[0];
    if (count > 1)
        return wf_refuse(job->error,
                         "%s: columns %u and %u are both called \"%s\"; choose by number",
                         file->name, found[0] + 1, found[1] + 1, word);
    if (match_number(file, word, &other) && other != ref->index)
        wf_note(&job->query->notes, "%s: note: %s is taken as the name of %s %u, not as a number",
                file->name, word, noun(file), ref->index + 1);
    return true;
}

/* Finds the column that the query's --column of this number names. */
static bool find_chosen(wf_selector *selector, wf_column_ref *ref, uint32_t number) {
    selector->columns_were_used = true;
    return wf_find_column(selector->job, ref, selector->columns[number]);
}

/* ---- The options' roles ---------------------------------------------------------------------- */

/* For an operation such as dot, the second file or the second column is y. */
static bool start_pair(wf_selector *selector) {
    const wf_query *query = selector->job->query;
    const char *name = wf_ops[query->operation].name;
    const size_t columns = query->column_count;
    if (columns > 2)
        return wf_refuse_usage(selector->job->error, "%s takes two columns, but was given %zu",
                               name, columns);
    if (query->file_count != 2 && (query->file_count != 1 || columns != 2))
        return wf_refuse_usage(selector->job->error,
                               "%s takes two files, or one with --column twice, but was given %u",
                               name, query->file_count);
    selector->sources[WF_ROLE_Y] =
        (wf_role_source){.path = query->file_count == 2 ? query->files[1] : NULL,
                         .column = columns == 2 ? query->columns[1] : NULL,
                         .option_name = "a --column for each file"};
    selector->column_count = columns > 0;
    selector->data_files = 1;
    return true;
}

bool wf_start_selector(wf_selector *selector, const wf_job *job) {
    const wf_query *query = job->query;
    *selector = (wf_selector){.job = job,
                              .data_files = query->file_count,
                              .columns = query->columns,
                              .column_count = query->column_count};
    selector->sources[WF_ROLE_Y] = (wf_role_source){
        .path = query->with, .column = query->with_column, .option_name = "--with-column"};
    selector->sources[WF_ROLE_MASK] = (wf_role_source){
        .path = query->mask, .column = query->mask_column, .option_name = "--mask-column"};
    return !wf_needs_y(wf_kept_operations(query)) || start_pair(selector);
}

/* ---- A file's selections --------------------------------------------------------------------- */

uint32_t wf_selection_count(const wf_selector *selector, const wf_data_file *file) {
    return selector->column_count && !wf_is_single_array(file) ? (uint32_t)selector->column_count
                                                               : file->column_count;
}

/* A table with no header, such as a later piece of a split file, takes its names from the files
 * before it. Returns whether that found the column. */
static bool borrow_name(const wf_selector *selector, uint32_t number, const wf_report *earlier,
                        wf_column_ref *x) {
    if (has_names(x->file) || wf_is_digits(selector->columns[number]) ||
        selector->job->query->file_count == 1)
        return false;
    const uint32_t place = number < earlier->count ? earlier->columns[number]->number : 0;
    if (x->file->column_count == 1) return true;
    if (place == 0 || place > x->file->column_count) return false;
    x->index = place - 1;
    return true;
}

static bool select_x(wf_selector *selector, uint32_t number, const wf_report *earlier,
                     wf_column_ref *x) {
    if (selector->column_count == 0) x->index = number;
    return selector->column_count == 0 || wf_is_single_array(x->file) ||
           borrow_name(selector, number, earlier, x) || find_chosen(selector, x, number);
}

static bool leave_out_unusable(const wf_job *job, wf_report_column *into, wf_column_ref ref) {
    return wf_set_problem(into, job->error, "%s: %s", wf_label_of(ref).text,
                          column_of(ref)->unusable);
}

/* Where the other operand's file has several columns and no option chooses among them, each x goes
 * with the column of its own name, or of its own number if either file has no names. */
static bool select_namesake(const wf_selector *selector, wf_selection *made, wf_role role) {
    const wf_job *job = selector->job;
    const char *option_name = selector->sources[role].option_name;
    const wf_column_ref x = made->operands[WF_ROLE_X];
    wf_column_ref *found = &made->operands[role];
    const bool by_name = has_names(x.file) && has_names(found->file);
    const char *word = by_name ? column_of(x)->name : made->into->digits;
    if (x.file->column_count == 1 && !(by_name && match_exactly(found, word, false)))
        return wf_ask_for_column(job, found->file, option_name);
    made->required[role] = made->required[WF_ROLE_X];
    made->into->hides_numbers = column_of(x)->holds_numbers;
    if (!match_exactly(found, word, !by_name))
        return wf_set_problem(made->into, job->error,
                              "%s: nothing here is called \"%s\" (choose with %s)",
                              found->file->name, wf_column_title(made->into), option_name);
    return !column_of(*found)->unusable || leave_out_unusable(job, made->into, *found);
}

static bool select_operand(wf_selector *selector, uint32_t number, wf_selection *made,
                           wf_role role) {
    wf_role_source *source = &selector->sources[role];
    if (!wf_is_given(source)) return true;
    wf_column_ref *found = &made->operands[role];
    found->file = source->path ? &source->file : made->operands[WF_ROLE_X].file;
    made->required[role] = true;
    if (source->column && wf_is_single_array(found->file))
        return wf_refuse(selector->job->error,
                         "%s: there is no column \"%s\", since this is a single array",
                         found->file->name, source->column);
    if (source->column) return wf_find_column(selector->job, found, source->column);
    const bool may_use_column = !selector->columns_were_used && !wf_is_single_array(found->file);
    if (found->file->column_count == 1 && !(selector->column_count && may_use_column)) return true;
    return selector->column_count ? find_chosen(selector, found, number)
                                  : select_namesake(selector, made, role);
}

bool wf_select(wf_selector *selector, wf_data_file *file, uint32_t number, const wf_report *earlier,
               wf_report *part, wf_selection *made) {
    const wf_job *job = selector->job;
    const bool is_asked_for = selector->column_count > 0;
    *made = (wf_selection){.operands[WF_ROLE_X].file = file};
    wf_column_ref *x = &made->operands[WF_ROLE_X];
    if (wf_is_single_array(file) && selector->column_count > 1)
        return wf_refuse(job->error, "%s: this is a single array, so it takes only one --column",
                         file->name);
    if (!select_x(selector, number, earlier, x)) return false;
    const wf_column *column = column_of(*x);
    wf_report_column *into = made->into =
        wf_report_add(part, column->name, wf_column_number(file, x->index), job->error);
    if (!into) return false;

    made->required[WF_ROLE_X] =
        is_asked_for || (file->column_count == 1 && job->query->file_count == 1);
    into->is_wanted = is_asked_for || !wf_is_table(file);
    into->has_signed = wf_is_table(file);
    if (column->unusable && !is_asked_for) {
        into->hides_numbers = column->holds_numbers;
        return leave_out_unusable(job, into, *x);
    }
    for (int role = WF_ROLE_Y; role < WF_ROLES; role++)
        if (!select_operand(selector, number, made, (wf_role)role)) return false;
    into->is_wanted |= into->problem != NULL;
    return true;
}

bool wf_select_part(wf_selector *selector, wf_data_file *file, wf_column_ref *part) {
    *part = (wf_column_ref){.file = file};
    if (wf_is_single_array(file) || (selector->column_count == 0 && file->column_count == 1))
        return true;
    if (selector->column_count == 1) return find_chosen(selector, part, 0);
    return wf_ask_for_column(selector->job, file, "--column, to join files under --axis or --mask");
}
