/* Applies the clauses to a batch of rows, one clause at a time: which rows are kept, and with which
 * keys. It also gathers what the cells show, for clause_checks.c. */
#include <stdlib.h>

#include "query/clauses.h"
#include "state/state.h"

enum { BOTH_READINGS = (1 << WF_READINGS) - 1 };

/* What a worker keeps for each clause. */
typedef struct clause_memory {
    wf_evidence seen;
    wf_text *dates[WF_READINGS]; /* a batch's keys, if they are dates; each points into `spelled` */
    char (*spelled)[WF_DATE_BYTES];
} clause_memory;

struct wf_clause_worker {
    /* By row. */
    uint8_t readings[WF_MAX_BATCH_ROWS]; /* the set of those that keep it */
    bool keys_differ[WF_MAX_BATCH_ROWS]; /* between the readings */
    wf_bad_text bad[WF_MAX_BATCH_ROWS];
    wf_text keys[WF_READINGS][WF_MAX_BATCH_ROWS];

    bool has_bad;
    wf_buffer joined[WF_READINGS]; /* the bytes of keys that have several parts */
    size_t clause_count;
    clause_memory clauses[];
};

/* One clause at work on a batch. */
typedef struct pass {
    const wf_clauses *all;
    const wf_clause *clause;
    wf_clause_worker *worker;
    clause_memory *memory;
    const wf_clause_batch *batch;
    const wf_text *texts;
} pass;

/* ---- Dates ----------------------------------------------------------------------------------- */

/* A worker meets rows in the files' order. A long cell is cut between characters. */
static void keep_example(const pass *on, wf_first_cell *kept, size_t row) {
    if (kept->place) return;
    kept->place = on->batch->piece << WF_PIECE_BITS | on->batch->rows->lines[row];
    const wf_text text = on->texts[row];
    size_t size = wf_smaller(text.size, sizeof kept->text - 1);
    while (size && size < text.size && (text.bytes[size] & 0xc0) == 0x80) size--;
    memcpy(kept->text, text.bytes, size);
}

static void cover(uint8_t range[2], uint8_t least_complement, uint8_t greatest) {
    range[0] = (uint8_t)wf_larger(range[0], least_complement);
    range[1] = (uint8_t)wf_larger(range[1], greatest);
}

static void take_evidence(const pass *on, const wf_date *date, size_t row) {
    wf_evidence *seen = &on->memory->seen;
    for (int reading = 0; reading < WF_READINGS; reading++)
        if (date->rules_out[reading]) keep_example(on, &seen->rules_out[reading], row);
    seen->settles[date->settles] = true;
    seen->has_other_doubt |= date->doubt != on->clause->date.doubt;
    if (date->doubt) keep_example(on, &seen->doubts[date->doubt], row);
    if (date->doubt != WF_YEAR_MAY_LEAD_NAME) return;
    cover(seen->first, (uint8_t)~date->first, date->first);
    cover(seen->last, (uint8_t)~date->last, date->last);
}

static void set_bad(const pass *on, size_t row, const char *problem) {
    wf_bad_text *bad = &on->worker->bad[row];
    if (!on->worker->has_bad) memset(on->worker->bad, 0, on->batch->rows->count * sizeof *bad);
    on->worker->has_bad = true;
    if (!bad->problem) *bad = (wf_bad_text){problem, row, on->clause->text_run};
}

typedef enum date_cell { A_DATE, NO_DATE, COARSE_DATE, BAD_DATE } date_cell;

/* Sets *problem unless the cell is missing, or is a date with the fields down to `needed`. */
static date_cell read_cell(const pass *on, size_t row, wf_date_part needed, wf_date *date,
                           const char **problem) {
    static const char *const lacks[] = {[WF_MONTH] = "has no month", [WF_DAY] = "has no day"};
    const wf_text text = on->texts[row];
    const wf_csv_options *options = &on->all->query->text;
    if (options->missing_count && wf_is_missing_text(options, text)) return NO_DATE;
    if (wf_read_date(text, on->all->format, date)) {
        take_evidence(on, date, row);
        if (date->finest >= needed || date->finest >= WF_DAY) return A_DATE;
        *problem = date->doubt == WF_YEAR_MAY_BE_SHORT
                       ? "has no day, unless its year has two digits; if so, say so with "
                         "--date-format YYMMDD or DDMMYY"
                       : lacks[date->finest + 1];
        return wf_has_likely_year(date) ? COARSE_DATE : BAD_DATE;
    }
    if (wf_is_missing_text(options, text)) return NO_DATE;
    *problem = on->all->query->date_format
                   ? "is not a date in the order of --date-format; correct either, or name it with "
                     "--missing"
                   : "is not a date; correct it, name it with --missing, or give the order of its "
                     "fields with --date-format";
    return BAD_DATE;
}

static bool spell_dates(const pass *on) {
    clause_memory *memory = on->memory;
    if (!memory->spelled)
        memory->spelled = calloc(WF_READINGS * WF_MAX_BATCH_ROWS + WF_TEXT_SLACK, WF_DATE_BYTES);
    for (int reading = 0; reading < WF_READINGS; reading++) {
        if (!memory->dates[reading])
            memory->dates[reading] = calloc(WF_MAX_BATCH_ROWS, sizeof(wf_text));
        if (!memory->dates[reading] || !memory->spelled) return false;
    }
    const wf_date_part part = on->clause->part;
    for (size_t row = 0; row < on->batch->rows->count; row++) {
        wf_date date;
        const char *problem = NULL;
        const date_cell kind = read_cell(on, row, part, &date, &problem);
        if (problem) set_bad(on, row, problem);
        for (int reading = 0; reading < WF_READINGS; reading++) {
            char *to = memory->spelled[row * WF_READINGS + (size_t)reading];
            memory->dates[reading][row] =
                kind == A_DATE ? wf_spell_date(&date, reading, part, to) : (wf_text){to, 0};
        }
        if (kind != A_DATE || part == WF_YEAR || date.month[0] == date.month[1] ||
            !on->worker->readings[row])
            continue;
        on->worker->keys_differ[row] = true;
        keep_example(on, &memory->seen.depends, row);
    }
    return true;
}

/* ---- Conditions ------------------------------------------------------------------------------ */

static unsigned outcome_of(int order) {
    return order < 0 ? WF_LESS : order > 0 ? WF_GREATER : WF_EQUAL;
}

static unsigned readings_if(bool is_kept) {
    return is_kept ? BOTH_READINGS : 0;
}

static bool has_same_text(const pass *on, size_t row) {
    const wf_text a = on->texts[row], b = on->clause->text;
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

/* A row with no value, such as a footer, changes no result. */
static bool has_value(const wf_clause_batch *batch, size_t row) {
    const wf_rows *rows = batch->rows;
    bool found = batch->counts_rows;
    for (uint32_t run = 0; run < batch->value_runs; run++)
        found |= rows->numbers[run * rows->stride + row].kind != WF_NUMBER_MISSING;
    return found;
}

/* Dates are compared down to the last field of the condition's, so a day includes all its times. */
static unsigned test_date(const pass *on, size_t row) {
    const wf_clause *clause = on->clause;
    const wf_date_part part = clause->part ? clause->part : clause->date.finest;
    wf_date date;
    const char *problem = NULL;
    const date_cell kind = read_cell(on, row, part, &date, &problem);
    wf_evidence *seen = &on->memory->seen;
    seen->dates += kind == A_DATE || kind == COARSE_DATE;
    if (kind == BAD_DATE && clause->is_number && on->all->query->text.skip_words) problem = NULL;
    if (problem && (!wf_takes_any_text(clause) || clause->among_numbers)) {
        set_bad(on, row, problem);
        return BOTH_READINGS;
    }
    if (problem && has_value(on->batch, row)) {
        seen->others += kind == BAD_DATE;
        if (on->worker->readings[row]) keep_example(on, &seen->bad_date, row);
    }
    if (kind != A_DATE)
        return readings_if(!wf_is_ordered_comparison(clause) &&
                           has_same_text(on, row) == (clause->comparison == WF_EQUAL));
    unsigned kept = 0;
    for (int reading = 0; reading < WF_READINGS; reading++)
        if (clause->comparison & outcome_of(wf_compare_dates(&date, &clause->date, reading, part)))
            kept |= 1U << reading;
    if (kept && kept != BOTH_READINGS && on->worker->readings[row])
        keep_example(on, &seen->depends, row);
    return kept;
}

/* 0 if the cell is missing or a NaN. Zeros are equal whatever their signs. */
static unsigned compare_numbers(const wf_number *cell, const wf_number *value) {
    if (cell->kind == WF_NUMBER_MISSING || cell->kind == WF_NUMBER_NAN) return 0;
    wf_element a, b;
    (void)wf_element_of_number(cell, 'x', 0, &a); /* a table's numbers keep the rules */
    (void)wf_element_of_number(value, 'y', 0, &b);
    if (a.kind == WF_EXTREME_FINITE && b.kind == WF_EXTREME_FINITE && !a.magnitude && !b.magnitude)
        return WF_EQUAL;
    return outcome_of(wf_element_lead(&b, &a, WF_GREATEST));
}

/* Whether a cell that is an equal number is only another spelling of it: 5.0 and 5 m are 5, but 5A
 * is not 5B. wf_check_numbers sees to it that the column has one unit. */
static bool is_respelling(const pass *on, size_t row) {
    const wf_clause *clause = on->clause;
    if (wf_is_code(clause->text) || wf_is_code(on->texts[row])) return false;
    if (!clause->unit.kind) return true;
    wf_number number;
    wf_unit unit;
    (void)wf_read_number(on->texts[row], on->all->decimal_mark, &number, &unit);
    return wf_same_unit(&unit, &clause->unit) ||
           (!unit.kind && clause->unit.kind == WF_UNIT_CURRENCY);
}

/* Notes a date that was tested as a number or as text, where that may be a mistake. This stops at
 * the first cell that is no date, so other columns pay nothing. */
static void look_for_date(const pass *on, size_t row, bool is_number, bool is_kept) {
    const wf_clause *clause = on->clause;
    wf_evidence *seen = &on->memory->seen;
    if (seen->has_no_date || wf_is_missing_text(&on->all->query->text, on->texts[row])) return;
    wf_date date;
    const wf_date_part part = clause->may_be_date ? clause->date.finest : WF_MONTH;
    if (!wf_read_date(on->texts[row], on->all->format, &date) || date.finest < part ||
        !wf_has_likely_year(&date) || (is_number && !clause->may_be_date)) {
        seen->has_no_date = has_value(on->batch, row);
        return;
    }
    if (clause->may_be_date &&
        is_kept == ((clause->comparison &
                     outcome_of(wf_compare_dates(&date, &clause->date, 0, part))) != 0))
        return;
    keep_example(on, &seen->stray_date, row);
}

static unsigned test(const pass *on, size_t row) {
    const wf_clause *clause = on->clause;
    const wf_rows *rows = on->batch->rows;
    const unsigned outcome =
        clause->is_number ? compare_numbers(&rows->numbers[clause->number_run * rows->stride + row],
                                            &clause->number)
                          : 0;
    if (clause->is_date && !outcome) return test_date(on, row);
    bool is_kept = clause->comparison & outcome;
    if (!wf_is_ordered_comparison(clause)) {
        const bool is_same = has_same_text(on, row);
        const bool is_respelled = !is_same && outcome == WF_EQUAL && is_respelling(on, row);
        on->memory->seen.has_text |= is_same;
        on->memory->seen.has_respelling |= is_respelled;
        is_kept = (is_same || is_respelled) == (clause->comparison == WF_EQUAL);
    }
    if (clause->may_be_date || clause->may_be_slip) look_for_date(on, row, outcome != 0, is_kept);
    return readings_if(is_kept);
}

/* ---- A batch --------------------------------------------------------------------------------- */

/* A bad cell does no harm in a row that is left out, or has no value. */
static bool check_cells(wf_clause_worker *worker, const wf_clause_batch *batch, wf_bad_text *bad) {
    const wf_rows *rows = batch->rows;
    for (size_t row = 0; worker->has_bad && row < rows->count; row++) {
        if (!worker->bad[row].problem || !worker->readings[row]) continue;
        worker->readings[row] = 0;
        if (!has_value(batch, row)) continue;
        *bad = worker->bad[row];
        return false;
    }
    return true;
}

static const wf_text *parts_of(const wf_clauses *clauses, const wf_clause_worker *worker,
                               const wf_rows *rows, size_t number, int reading) {
    const wf_clause *clause = &clauses->items[number];
    return clause->part ? worker->clauses[number].dates[reading]
                        : rows->texts + clause->text_run * rows->stride;
}

/* Every row's key in one reading. NULL if out of memory. */
static const wf_text *make_keys(const wf_clauses *clauses, wf_clause_worker *worker,
                                const wf_rows *rows, int reading) {
    const size_t first = clauses->query->where_count, parts = clauses->count - first;
    if (parts == 1) return parts_of(clauses, worker, rows, first, reading);
    wf_text *keys = worker->keys[reading];
    size_t total = WF_TEXT_SLACK;
    for (size_t row = 0; row < rows->count; row++) keys[row].size = 0;
    for (size_t i = first; i < clauses->count; i++) {
        const wf_text *each = parts_of(clauses, worker, rows, i, reading);
        for (size_t row = 0; row < rows->count; row++) keys[row].size += each[row].size + 1;
    }
    for (size_t row = 0; row < rows->count; row++) total += keys[row].size;
    wf_buffer *joined = &worker->joined[reading];
    if (joined->size < total && !wf_buffer_extend(joined, total - joined->size)) return NULL;

    char *to = joined->bytes;
    for (size_t row = 0; row < rows->count; row++) {
        keys[row] = (wf_text){to, keys[row].size - (parts > 0)};
        for (size_t i = first; i < clauses->count; i++) {
            const wf_text part = parts_of(clauses, worker, rows, i, reading)[row];
            to = mempcpy(to, part.bytes, part.size);
            *to++ = '\0';
        }
    }
    return keys;
}

/* If a worker has seen one reading ruled out, the query ends with the other or fails. */
static int known_reading(const wf_clause_worker *worker) {
    for (size_t i = 0; i < worker->clause_count; i++)
        for (int reading = 0; reading < WF_READINGS; reading++)
            if (worker->clauses[i].seen.rules_out[reading].place) return 1 - reading;
    return WF_EITHER_READING;
}

static bool list_rows(const wf_clauses *clauses, wf_clause_worker *worker, wf_clause_batch *batch) {
    const int known = known_reading(worker), usual = known == WF_EITHER_READING ? 0 : known;
    wf_kept_rows *sure = &batch->kept[WF_EITHER_READING];
    size_t count = 0;
    batch->kept[0].count = batch->kept[1].count = 0;
    for (size_t row = 0; row < batch->rows->count; row++) {
        const unsigned readings = worker->readings[row];
        if (known != WF_EITHER_READING ||
            (!worker->keys_differ[row] && readings % BOTH_READINGS == 0)) {
            sure->rows[count] = (uint16_t)row;
            count += readings >> usual & 1;
            continue;
        }
        for (int reading = 0; reading < WF_READINGS; reading++)
            if (readings >> reading & 1)
                batch->kept[reading].rows[batch->kept[reading].count++] = (uint16_t)row;
    }
    sure->count = count;
    sure->keys = batch->kept[0].keys = make_keys(clauses, worker, batch->rows, usual);
    batch->kept[1].keys =
        batch->kept[1].count ? make_keys(clauses, worker, batch->rows, 1) : sure->keys;
    return sure->keys && batch->kept[1].keys;
}

/* Tests of equality with a date note bad cells in the rows that the other conditions keep. */
enum { FIRST_TESTS, EQUAL_DATES, KEYS, STAGES };

static int stage_of(const wf_clause *clause) {
    if (!clause->comparison) return KEYS;
    return clause->is_date && wf_takes_any_text(clause) ? EQUAL_DATES : FIRST_TESTS;
}

static bool apply(const pass *on) {
    if (!on->clause->comparison) return !on->clause->part || spell_dates(on);
    for (size_t row = 0; row < on->batch->rows->count; row++)
        on->worker->readings[row] &= (uint8_t)test(on, row);
    return true;
}

bool wf_apply_clauses(const wf_clauses *clauses, wf_clause_worker **made, wf_clause_batch *batch,
                      wf_bad_text *bad, wf_error *error) {
    if (!*made) *made = calloc(1, sizeof **made + clauses->count * sizeof(clause_memory));
    wf_clause_worker *worker = *made;
    if (!worker) return wf_out_of_memory(error);
    const wf_rows *rows = batch->rows;
    worker->clause_count = clauses->count;
    worker->has_bad = false;
    memset(worker->readings, BOTH_READINGS, rows->count);
    memset(worker->keys_differ, false, rows->count);
    for (int stage = 0; stage < STAGES; stage++)
        for (size_t i = 0; i < clauses->count; i++) {
            const wf_clause *clause = &clauses->items[i];
            const pass on = {clauses, clause,
                             worker,  &worker->clauses[i],
                             batch,   rows->texts + clause->text_run * rows->stride};
            if (stage_of(clause) == stage && !apply(&on)) return wf_out_of_memory(error);
        }
    return check_cells(worker, batch, bad) &&
           (list_rows(clauses, worker, batch) || wf_out_of_memory(error));
}

void wf_free_clause_worker(wf_clause_worker *worker) {
    if (!worker) return;
    for (int reading = 0; reading < WF_READINGS; reading++) {
        wf_buffer_free(&worker->joined[reading]);
        for (size_t i = 0; i < worker->clause_count; i++) free(worker->clauses[i].dates[reading]);
    }
    for (size_t i = 0; i < worker->clause_count; i++) free(worker->clauses[i].spelled);
    free(worker);
}

/* ---- What the workers saw -------------------------------------------------------------------- */

static void join_evidence(wf_evidence *all, const wf_evidence *seen) {
    for (int reading = 0; reading < WF_READINGS; reading++)
        wf_keep_earlier(&all->rules_out[reading], &seen->rules_out[reading]);
    for (int doubt = 0; doubt < WF_DATE_DOUBTS; doubt++) {
        wf_keep_earlier(&all->doubts[doubt], &seen->doubts[doubt]);
        all->settles[doubt] |= seen->settles[doubt];
    }
    wf_keep_earlier(&all->depends, &seen->depends);
    wf_keep_earlier(&all->bad_date, &seen->bad_date);
    wf_keep_earlier(&all->stray_date, &seen->stray_date);
    cover(all->first, seen->first[0], seen->first[1]);
    cover(all->last, seen->last[0], seen->last[1]);
    all->dates += seen->dates;
    all->others += seen->others;
    all->has_other_doubt |= seen->has_other_doubt;
    all->has_no_date |= seen->has_no_date;
    all->has_text |= seen->has_text;
    all->has_respelling |= seen->has_respelling;
}

wf_evidence wf_gather_evidence(wf_clause_worker *const *workers, uint32_t count, size_t clause) {
    wf_evidence all = {0};
    for (uint32_t i = 0; i < count; i++)
        if (workers[i]) join_evidence(&all, &workers[i]->clauses[clause].seen);
    return all;
}
