#include "series.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "data_file.h"

/* So many accumulators take about 8 MiB. */
enum { MOST_AWAKE = 4096 };

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static series *find_named(const report *all, const char *name) {
    series *const *node = name ? tfind(&name, &all->names, compare_names) : NULL;
    return node ? *node : NULL;
}

static int compare_numbers(const void *a, const void *b) {
    const uint32_t first = ((const series *)a)->number, second = ((const series *)b)->number;
    return (first > second) - (first < second);
}

/* Enters whichever of a name and a number it has. Repeating this does no harm. */
static outcome enter(report *all, series *each) {
    if ((each->name && !tsearch(each, &all->names, compare_names)) ||
        (each->number && !tsearch(each, &all->numbers, compare_numbers)))
        return lack_of_memory();
    return DONE;
}

/* The report owns the series from here on, even after a failure. */
static outcome append(report *all, series *each) {
    if (all->count == all->capacity) {
        series **more = reallocarray(all->items, 2 * all->count + 1, sizeof(series *));
        if (!more) {
            free_series(each);
            return lack_of_memory();
        }
        all->items = more;
        all->capacity = 2 * all->count + 1;
    }
    all->items[all->count++] = each;
    return enter(all, each);
}

static void set_number(series *each, uint32_t number) {
    each->number = number;
    snprintf(each->digits, sizeof each->digits, "%u", number);
}

outcome add_series(report *all, const char *name, uint32_t number, series **added) {
    wf_buffer unique = {0};
    if (name) wf_buffer_add(&unique, name, strlen(name) + 1);
    while (!unique.failed && find_named(all, unique.bytes)) {
        wf_buffer_cut(&unique, strlen(unique.bytes));
        wf_buffer_print(&unique, " (%zu)", number ? number : all->count + 1);
    }
    series *each = unique.failed ? NULL : calloc(1, sizeof *each);
    if (each && name) each->name = strdup(unique.bytes); /* without the buffer's spare room */
    wf_buffer_free(&unique);
    if (!each || (name && !each->name)) {
        free(each);
        return lack_of_memory();
    }
    set_number(each, number);
    *added = each;
    return append(all, each);
}

outcome set_fault(series *each, const char *format, ...) {
    if (each->fault) return DONE;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&each->fault, format, arguments) < 0) each->fault = NULL;
    va_end(arguments);
    return each->fault ? DONE : lack_of_memory();
}

outcome spare_memory(const report *all, series *each) {
    return all->count > MOST_AWAKE ? rest_state(&each->state) : DONE;
}

void free_series(series *each) {
    if (!each) return;
    free(each->name);
    free(each->fault);
    drop_state(&each->state);
    free_results(&each->found);
    free(each);
}

static void keep(void *each) {
    (void)each;
}

void free_report(report *all) {
    tdestroy(all->names, keep);
    tdestroy(all->numbers, keep);
    for (size_t i = 0; i < all->count; i++) free_series(all->items[i]);
    free(all->items);
    *all = (report){0};
}

/* ---- Joining --------------------------------------------------------------------------------- */

static wf_array_info shape_of(const wf_accumulator *state) {
    wf_array_info outputs = {0};
    outputs.rank = wf_accumulator_shape(state, outputs.shape);
    return outputs;
}

/* A program may have saved fewer statistics than stats does. */
static bool join_states(wf_accumulator *total, const wf_accumulator *state, join_rule rule,
                        wf_error *error) {
    if (wf_accumulator_operations(state) != wf_accumulator_operations(total))
        return wf_refuse(error, "this state keeps other statistics than those before it");
    const wf_array_info own = shape_of(state), earlier = shape_of(total);
    if (!wf_shapes_agree(&own, &earlier))
        return wf_refuse(error, "this state's results have the shape %s, but those before it %s",
                         wf_spell_shape(&own).text, wf_spell_shape(&earlier).text);
    const wf_status status = rule == SAVED ? wf_accumulator_merge(total, state, NULL)
                                           : wf_accumulator_append(total, state, NULL);
    return status == WF_OK || wf_refuse(error, "%s", wf_last_error());
}

/* As within a column, there is one unit, and only a currency may be absent. */
static outcome join_units(series *total, const series *more, const char *path) {
    const wf_unit earlier = total->unit;
    if (!earlier.kind) total->unit = more->unit;
    total->has_plain_numbers |= more->has_plain_numbers;
    const bool differ = more->unit.kind && !wf_same_unit(&total->unit, &more->unit);
    const bool is_absent =
        total->has_plain_numbers && total->unit.kind && total->unit.kind != WF_UNIT_CURRENCY;
    if (!differ && !is_absent) return DONE;
    total->has_bad_cell = true;
    const char *title = title_of(total);
    return set_fault(total, "%s: the unit%s%s%s is %s here, but %s in the files before",
                     name_of(path), title ? " of \"" : "", title ? title : "", title ? "\"" : "",
                     more->unit.kind ? more->unit.text : "absent",
                     earlier.kind ? earlier.text : "absent");
}

/* Beside a file that writes 1.234,50, the 1.200 of another may well be 1200. */
static outcome join_marks(series *total, const series *more, const char *path) {
    total->known_marks |= more->known_marks;
    total->assumed_marks |= more->assumed_marks;
    if (!(total->assumed_marks & DECIMAL_POINT && total->known_marks & DECIMAL_COMMA) &&
        !(total->assumed_marks & DECIMAL_COMMA && total->known_marks & DECIMAL_POINT))
        return DONE;
    total->has_bad_cell = true;
    return set_fault(
        total,
        "%s: this and the files before it have different decimal marks, unless a "
        "number such as 1.200 or 1,200 has a thousands mark; say which with --decimal, "
        "or run stats --save on each, then merge",
        name_of(path));
}

static outcome extend(report *all, series *total, series *more, const char *path, join_rule rule) {
    if (rule == BY_CHOICE && total->name && more->name && strcmp(total->name, more->name) != 0)
        print_message("%s: note: \"%s\" is joined to \"%s\", since it has the same number",
                      name_of(path), more->name, total->name);
    if (!total->number) set_number(total, more->number);
    if (!total->name && more->name) {
        total->name = more->name;
        more->name = NULL;
    }
    if (enter(all, total)) return FAILED;
    total->last_part = all->parts;
    total->has_signed |= more->has_signed;
    total->is_wanted |= more->is_wanted;
    total->missing += more->missing;
    total->skipped_words += more->skipped_words;
    total->has_bad_cell |= more->has_bad_cell;
    total->hides_numbers |= more->hides_numbers;
    if (more->fault) return set_fault(total, "%s", more->fault);
    if (join_units(total, more, path) || join_marks(total, more, path)) return FAILED;
    if (total->fault) return DONE;
    if (wake_state(&total->state) || wake_state(&more->state)) return FAILED;
    wf_error error;
    if (!join_states(total->state.awake, more->state.awake, rule, &error))
        return complain(FAILED, "%s: %s", name_of(path), error.text);
    drop_state(&more->state);
    return spare_memory(all, total);
}

static bool is_plain(const report *all) {
    return all->count == 1 && !title_of(all->items[0]);
}

/* Finds the series that a plain one joins. */
static outcome find_sole(const report *all, const char *path, series **sole) {
    size_t usable = 0;
    *sole = all->items[0];
    for (size_t i = 0; i < all->count; i++)
        if (is_usable(all->items[i]) && !usable++) *sole = all->items[i];
    if (usable == 1 || all->count == 1) return DONE;
    return complain(FAILED,
                    "%s: numbers with no name can join only one column or array, but there are %zu "
                    "to join; choose one with --column (for a state, when it is saved)",
                    name_of(path), usable);
}

static series *find_match(const report *all, const series *more) {
    series *named = find_named(all, more->name);
    series *const *node = named ? NULL : tfind(more, &all->numbers, compare_numbers);
    if (!node) return named;
    return !((*node)->name && more->name) && (*node)->last_part < all->parts ? *node : NULL;
}

/* The first part's series need no second tree of names. */
static void take_over(report *all, report *part, const char *path) {
    const bool is_vector = all->is_vector;
    *all = *part;
    *part = (report){0};
    all->parts = 1;
    all->first_path = path;
    all->is_vector = is_vector;
    for (size_t i = 0; i < all->count; i++) {
        all->items[i]->last_part = all->parts;
        all->items[i]->next_present = all->present;
        all->present = all->items[i];
    }
}

outcome join_report(report *all, report *part, const char *path, join_rule rule) {
    if (all->parts == 0) {
        take_over(all, part, path);
        return DONE;
    }
    const size_t earlier = all->count;
    all->parts++;
    series *sole = NULL, *its_match = NULL;
    if ((is_plain(all) || is_plain(part)) &&
        (find_sole(all, path, &its_match) || find_sole(part, path, &sole)))
        return FAILED;
    for (size_t i = 0; i < part->count; i++) {
        series *more = part->items[i], *match;
        if (sole)
            match = more == sole ? its_match : NULL;
        else if (rule == BY_CHOICE && i < earlier)
            match = all->items[i];
        else
            match = find_match(all, more);
        if (match) {
            if (extend(all, match, more, path, rule)) return FAILED;
            continue;
        }
        more->last_part = all->parts;
        more->absent_from = all->first_path;
        part->items[i] = NULL;
        if (append(all, more) || spare_memory(all, more)) return FAILED;
    }
    for (series **link = &all->present; *link;) {
        if ((*link)->last_part == all->parts) {
            link = &(*link)->next_present;
        } else {
            (*link)->absent_from = path;
            *link = (*link)->next_present;
        }
    }
    return DONE;
}
