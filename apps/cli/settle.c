#include "settle.h"

#include <inttypes.h>

#include "data_file.h"
#include "rounding.h"

enum { MAX_FAULTS_SHOWN = 20 };

/* How likely a series that is of no use was the one that the user meant. */
static int claim_of(const series *each) {
    return each->is_wanted ? 2 : each->unit.kind != WF_UNIT_NONE;
}

/* With no numbers and no words, the files are tables of no rows, which have results. */
static outcome ensure_usable(report *all) {
    const series *worst = NULL;
    bool has_words = false;
    for (size_t i = 0; i < all->count; i++) {
        const series *each = all->items[i];
        if (is_usable(each)) return DONE;
        if (each->fault && (!worst || claim_of(each) > claim_of(worst))) worst = each;
        has_words |= each->skipped_words > 0;
    }
    if (worst && (worst->is_wanted || all->count == 1)) return complain(FAILED, "%s", worst->fault);
    if (worst) return complain(FAILED, "%s; no column holds numbers", worst->fault);
    if (has_words) return complain(FAILED, "%s: no column holds numbers", name_of(all->first_path));
    print_message("%s: note: there are no numbers in this", name_of(all->first_path));
    for (size_t i = 0; i < all->count; i++) all->items[i]->is_wanted = true;
    return DONE;
}

/* Numbers are left out only where the output names those that remain. For a bad cell that is in
 * stats alone, since scripts take one value from the lines of the others; a saved state would hide
 * the loss too. */
static outcome check_nothing_is_hidden(const report *all, const settings *chosen) {
    size_t usable = 0;
    for (size_t i = 0; i < all->count; i++) usable += is_usable(all->items[i]);
    const bool is_unnamed = chosen->operation && (usable == 1 || chosen->output || all->is_vector);
    const bool may_lose_column = !chosen->operation && !chosen->save && !chosen->columns.count;
    for (size_t i = 0; i < all->count; i++) {
        const series *each = all->items[i];
        if (!each->fault || !each->is_wanted) continue;
        if (each->has_bad_cell ? !may_lose_column : each->hides_numbers && is_unnamed)
            return complain(FAILED, "%s%s", each->fault,
                            chosen->columns.count ? "" : "; or choose others with --column");
    }
    return DONE;
}

static data_kind kind_of(const series *each) {
    if (!each->is_integer) return FLOATING_DATA;
    return each->has_signed ? SIGNED_DATA : UNSIGNED_DATA;
}

static bool needs_rounding(const series *each) {
    return is_usable(each) && each->found.rank == 0;
}

/* Single values make a vector, but results along an axis make no one array. */
static outcome check_fit_for_output(const report *all, const char *path) {
    size_t usable = 0, single = 0;
    for (size_t i = 0; i < all->count; i++) {
        usable += is_usable(all->items[i]);
        single += needs_rounding(all->items[i]);
    }
    if (!path || usable == 1 || usable == single) return DONE;
    return complain(FAILED, "%s: -o with --axis takes one array; choose it with --column", path);
}

static outcome round_series(series *each, const settings *chosen, data_kind kind) {
    if (wake_state(&each->state) ||
        round_whole_state(&each->found, title_of(each), each->state.awake, chosen, kind))
        return FAILED;
    if (!chosen->save) drop_state(&each->state);
    return DONE;
}

outcome settle(report *all, const settings *chosen) {
    if (ensure_usable(all) || check_nothing_is_hidden(all, chosen) ||
        check_fit_for_output(all, chosen->output))
        return FAILED;
    /* The values of one array have one type. */
    const bool as_one = chosen->output || (all->is_vector && chosen->operation);
    data_kind common = UNSIGNED_DATA;
    for (size_t i = 0; i < all->count; i++) {
        series *each = all->items[i];
        each->is_integer = is_integer_state(&each->state);
        if (needs_rounding(each) && kind_of(each) < common) common = kind_of(each);
    }
    for (size_t i = 0; i < all->count; i++) {
        series *each = all->items[i];
        if (!needs_rounding(each)) continue;
        if (round_series(each, chosen, as_one ? common : kind_of(each)) || spare_memory(all, each))
            return FAILED;
    }
    return DONE;
}

typedef struct notes {
    size_t faults;
    wf_listing more_faults, without_numbers, missing, skipped, absent;
} notes;

static void list_count(wf_listing *list, uint64_t count, const char *title) {
    if (count && title) wf_listing_add(list, "%" PRIu64 " in \"%s\"", count, title);
    if (count && !title) wf_listing_add(list, "%" PRIu64, count);
}

static void take_note(notes *said, const series *each) {
    const char *title = title_of(each), *shown = title ? title : "";
    if (!each->is_wanted) {
        wf_listing_add(&said->without_numbers, "\"%s\"", shown);
    } else if (each->fault && said->faults++ < MAX_FAULTS_SHOWN) {
        print_message("%s; so \"%s\" is left out", each->fault, shown);
    } else if (each->fault) {
        wf_listing_add(&said->more_faults, "\"%s\"", shown);
    } else {
        list_count(&said->missing, each->missing, title);
        list_count(&said->skipped, each->skipped_words, title);
        if (each->absent_from)
            wf_listing_add(&said->absent, "\"%s\" (not in %s)", shown, name_of(each->absent_from));
    }
}

static void print_note(const settings *chosen, const char *what, const wf_listing *list) {
    if (list->count == 0) return;
    if (chosen->file_count == 1)
        print_message("%s: note: %s: %s", name_of(chosen->files[0]), what, list->text);
    else
        print_message("note: %s: %s", what, list->text);
}

void leave_out_the_rest(report *all, const settings *chosen) {
    notes said = {0};
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        series *each = all->items[i];
        take_note(&said, each);
        if (is_usable(each))
            all->items[kept++] = each;
        else
            free_series(each);
    }
    all->count = kept;
    print_note(chosen, "also left out", &said.more_faults);
    print_note(chosen, "columns left out, having no numbers", &said.without_numbers);
    print_note(chosen, "missing cells left out", &said.missing);
    print_note(chosen, "words skipped", &said.skipped);
    print_note(chosen, "taken only from the files that have them", &said.absent);
    if (kept == 1 && said.faults && chosen->operation && title_of(all->items[0]))
        print_message("note: the result is that of \"%s\"", title_of(all->items[0]));
}
