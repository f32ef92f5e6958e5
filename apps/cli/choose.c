#include "choose.h"

static outcome start_dot(choice *wanted, const settings *chosen) {
    const size_t columns = wanted->column_count;
    if (columns > 2)
        return complain(WRONG_USAGE, "dot takes two columns, but was given %zu", columns);
    if (chosen->file_count != 2 && (chosen->file_count != 1 || columns != 2))
        return complain(WRONG_USAGE,
                        "dot takes two files, or one with --column twice, but was given %d",
                        chosen->file_count);
    wanted->partners[Y] = (partner){.path = chosen->file_count == 2 ? chosen->files[1] : NULL,
                                    .column = columns == 2 ? wanted->columns[1] : NULL,
                                    .option_name = "a --column for each file"};
    wanted->column_count = columns > 0;
    return DONE;
}

outcome start_choice(choice *wanted, const settings *chosen, int *data_files) {
    *wanted = (choice){.columns = chosen->columns.items, .column_count = chosen->columns.count};
    wanted->partners[Y] = (partner){
        .path = chosen->with, .column = chosen->with_column, .option_name = "--with-column"};
    wanted->partners[MASK] = (partner){
        .path = chosen->mask, .column = chosen->mask_column, .option_name = "--mask-column"};
    *data_files = chosen->operation == WF_DOT ? 1 : chosen->file_count;
    return chosen->operation == WF_DOT ? start_dot(wanted, chosen) : DONE;
}

uint32_t pick_count(const choice *wanted, const data_file *file) {
    return wanted->column_count && !is_array_file(file) ? (uint32_t)wanted->column_count
                                                        : entry_count(file);
}

/* A table with no header, such as a later piece of a split file, takes its names from the others.
 */
static bool borrow_name(const char *word, uint32_t number, const report *earlier, operand *x) {
    if (entry_name(*x) || wf_is_digits(word) || x->file->chosen->file_count == 1) return false;
    const uint32_t place = number < earlier->count ? earlier->items[number]->number : 0;
    if (entry_count(x->file) == 1) return true;
    if (place == 0 || place > entry_count(x->file)) return false;
    x->entry = place - 1;
    return true;
}

static outcome choose_x(choice *wanted, uint32_t number, const report *earlier, operand *x) {
    if (wanted->column_count == 0) x->entry = number;
    if (wanted->column_count == 0 || is_array_file(x->file) ||
        borrow_name(wanted->columns[number], number, earlier, x))
        return DONE;
    wanted->columns_were_used = true;
    return find_entry(x->file, wanted->columns[number], &x->entry);
}

static const char *why_unusable(operand one) {
    return one.file->archive ? wf_archive_member(one.file->archive, one.entry)->unusable : NULL;
}

/* In a file of several entries that no option chooses from, each x goes with its namesake. */
static outcome find_namesake(const partner *other, pick *made, int role) {
    const operand x = made->operands[X];
    operand *found = &made->operands[role];
    const bool by_name = entry_name(x) && entry_name(*found);
    const char *word = by_name ? entry_name(x) : made->into->digits;
    if (entry_count(x.file) == 1 &&
        !(by_name && match_entry(found->file, word, false, &found->entry)))
        return ask_for_entry(found->file, other->option_name);
    made->required[role] = made->required[X];
    made->into->hides_numbers =
        !x.file->table || wf_csv_starts_with_numbers(x.file->table, x.entry);
    if (!match_entry(found->file, word, !by_name, &found->entry))
        return set_fault(made->into, "%s: nothing here is called \"%s\" (choose with %s)",
                         name_of(found->file->path), title_of(made->into), other->option_name);
    if (!why_unusable(*found)) return DONE;
    return set_fault(made->into, "%s: %s", label_of(*found).text, why_unusable(*found));
}

static outcome choose_partner(choice *wanted, uint32_t number, pick *made, int role) {
    partner *other = &wanted->partners[role];
    if (!is_given(other)) return DONE;
    operand *found = &made->operands[role];
    found->file = other->path ? &other->file : made->operands[X].file;
    made->required[role] = true;
    if (other->column && is_array_file(found->file))
        return complain(FAILED, "%s: there is no column \"%s\", since this is a single array",
                        name_of(found->file->path), other->column);
    if (other->column) return find_entry(found->file, other->column, &found->entry);
    const bool may_use_column = !wanted->columns_were_used && !is_array_file(found->file);
    if (entry_count(found->file) == 1 && !(wanted->column_count && may_use_column)) return DONE;
    if (wanted->column_count == 0) return find_namesake(other, made, role);
    wanted->columns_were_used = true;
    return find_entry(found->file, wanted->columns[number], &found->entry);
}

outcome make_pick(choice *wanted, data_file *file, uint32_t number, const report *earlier,
                  report *part, pick *made) {
    const bool is_asked_for = wanted->column_count > 0;
    *made = (pick){.operands[X].file = file, .required[X] = is_asked_for};
    operand *x = &made->operands[X];
    if (is_array_file(file) && wanted->column_count > 1)
        return complain(FAILED, "%s: this is a single array, so it takes only one --column",
                        name_of(file->path));
    if (choose_x(wanted, number, earlier, x) ||
        add_series(part, entry_name(*x), entry_number(*x), &made->into))
        return FAILED;
    made->required[X] |= entry_count(file) == 1 && file->chosen->file_count == 1;
    made->into->is_wanted = is_asked_for || !file->table;
    made->into->has_signed = file->table != NULL;
    if (why_unusable(*x) && !is_asked_for) {
        made->into->hides_numbers = wf_archive_member(file->archive, x->entry)->other_numbers;
        return set_fault(made->into, "%s: %s", label_of(*x).text, why_unusable(*x));
    }
    if (choose_partner(wanted, number, made, Y) || choose_partner(wanted, number, made, MASK))
        return FAILED;
    made->into->is_wanted |= made->into->fault != NULL;
    return DONE;
}

outcome choose_part(choice *wanted, data_file *file, operand *part) {
    *part = (operand){.file = file};
    if (is_array_file(file) || (wanted->column_count == 0 && entry_count(file) == 1)) return DONE;
    if (wanted->column_count != 1)
        return ask_for_entry(file, "--column, to join files under --axis or --mask");
    wanted->columns_were_used = true;
    return find_entry(file, wanted->columns[0], &part->entry);
}
