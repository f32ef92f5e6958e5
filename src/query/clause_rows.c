/* Applies the clauses to a batch of rows, one clause at a time: which rows are kept, and with which
 * keys. It also gathers what the dates show of their order, and settles that at the end. */
#include <inttypes.h>
#include <stdlib.h>

#include "query/clauses.h"
#include "state/state.h"

enum { BOTH_READINGS = (1 << WF_READINGS) - 1, EXAMPLE_BYTES = 48 };

/* The first cell of some kind. */
typedef struct example {
    uint64_t place; /* its piece and then its line there; 0 if there is none */
    char text[EXAMPLE_BYTES];
} example;

/* What one clause's cells have shown. */
typedef struct evidence {
    example rules_out[WF_READINGS];
    example depends;        /* on the reading */
    example has_short_year; /* the rest is about such dates */
    bool rules_out_year_first;
    uint8_t first[2], last[2]; /* the complement of the least, and the greatest */
} evidence;

/* What a worker keeps for each clause. */
typedef struct clause_memory {
    evidence seen;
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

/* A worker meets rows in the files' order. The cell is a date, so cutting it can do little harm. */
static void keep_example(const pass *on, example *kept, size_t row) {
    if (kept->place) return;
    kept->place = on->batch->piece << WF_PIECE_BITS | on->batch->rows->lines[row];
    memcpy(kept->text, on->texts[row].bytes, wf_smaller(on->texts[row].size, EXAMPLE_BYTES - 1));
}

static void cover(uint8_t range[2], uint8_t least_complement, uint8_t greatest) {
    range[0] = (uint8_t)wf_larger(range[0], least_complement);
    range[1] = (uint8_t)wf_larger(range[1], greatest);
}

static void take_evidence(const pass *on, const wf_date *date, size_t row) {
    evidence *seen = &on->memory->seen;
    for (int reading = 0; reading < WF_READINGS; reading++)
        if (date->rules_out[reading]) keep_example(on, &seen->rules_out[reading], row);
    if (!date->has_short_year) return;
    keep_example(on, &seen->has_short_year, row);
    seen->rules_out_year_first |= !date->may_be_year_first;
    cover(seen->first, (uint8_t)~date->first, date->first);
    cover(seen->last, (uint8_t)~date->last, date->last);
}

static void set_bad(const pass *on, size_t row, const char *problem) {
    wf_bad_text *bad = &on->worker->bad[row];
    if (!on->worker->has_bad) memset(on->worker->bad, 0, on->batch->rows->count * sizeof *bad);
    on->worker->has_bad = true;
    if (!bad->problem) *bad = (wf_bad_text){problem, row, on->clause->text_run};
}

typedef enum date_cell { A_DATE, NO_DATE, BAD_DATE } date_cell;

/* A cell is bad if it isn't missing, and isn't a date with the fields down to `needed`. */
static date_cell read_cell(const pass *on, size_t row, wf_date_part needed, wf_date *date,
                           const char **problem) {
    static const char *const lacks[] = {[WF_MONTH] = "has no month", [WF_DAY] = "has no day"};
    const wf_text text = on->texts[row];
    const wf_csv_options *options = &on->all->query->text;
    if (options->missing_count && wf_is_missing_text(options, text)) return NO_DATE;
    if (wf_read_date(text, on->all->order, date)) {
        take_evidence(on, date, row);
        if (date->finest >= needed || date->finest >= WF_DAY) return A_DATE;
        *problem = lacks[date->finest + 1];
        return BAD_DATE;
    }
    *problem = on->all->order != WF_UNKNOWN_ORDER
                   ? "is not a date in the order of --date-format; correct either, or name it with "
                     "--missing"
                   : "is not a date; correct it, name it with --missing, or give the order of its "
                     "fields with --date-format";
    return wf_is_missing_text(options, text) ? NO_DATE : BAD_DATE;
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
        if (kind == BAD_DATE) set_bad(on, row, problem);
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

/* Dates are compared down to the last field of the condition's, so a day includes all its times. */
static unsigned test_date(const pass *on, size_t row) {
    const wf_clause *clause = on->clause;
    const wf_date_part part = clause->part ? clause->part : clause->date.finest;
    wf_date date;
    const char *problem = NULL;
    const date_cell kind = read_cell(on, row, part, &date, &problem);
    if (kind == BAD_DATE && (clause->part || wf_is_ordered_comparison(clause))) {
        set_bad(on, row, problem);
        return BOTH_READINGS;
    }
    if (kind != A_DATE)
        return readings_if(!wf_is_ordered_comparison(clause) &&
                           has_same_text(on, row) == (clause->comparison == WF_EQUAL));
    unsigned kept = 0;
    for (int reading = 0; reading < WF_READINGS; reading++)
        if (clause->comparison & outcome_of(wf_compare_dates(&date, &clause->date, reading, part)))
            kept |= 1U << reading;
    if (kept && kept != BOTH_READINGS && on->worker->readings[row])
        keep_example(on, &on->memory->seen.depends, row);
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

/* Such as 007, which is not 7. */
static bool is_code(wf_text text) {
    return text.size > 1 && text.bytes[0] == '0' && text.bytes[1] >= '0' && text.bytes[1] <= '9';
}

/* Whether a cell that is an equal number is only another spelling of it: $5.00 is 5, but 5A is not.
 */
static bool is_other_spelling(const pass *on, size_t row) {
    const wf_clause *clause = on->clause;
    wf_number number;
    wf_unit unit;
    if (is_code(clause->text) || is_code(on->texts[row])) return false;
    (void)wf_read_number(on->texts[row], on->all->decimal_mark, &number, &unit);
    if (wf_same_unit(&unit, &clause->unit)) return true;
    const wf_unit *only = !unit.kind ? &clause->unit : !clause->unit.kind ? &unit : NULL;
    return only && only->kind != WF_UNIT_WORD &&
           (only->kind != WF_UNIT_MEASURE || strlen(only->text) > 1);
}

static unsigned test(const pass *on, size_t row) {
    const wf_clause *clause = on->clause;
    if (clause->is_date) return test_date(on, row);
    const wf_rows *rows = on->batch->rows;
    const unsigned outcome =
        clause->is_number ? compare_numbers(&rows->numbers[clause->number_run * rows->stride + row],
                                            &clause->number)
                          : 0;
    if (wf_is_ordered_comparison(clause)) return readings_if(clause->comparison & outcome);
    const bool is_equal =
        has_same_text(on, row) || (outcome == WF_EQUAL && is_other_spelling(on, row));
    return readings_if(is_equal == (clause->comparison == WF_EQUAL));
}

/* ---- A batch --------------------------------------------------------------------------------- */

/* A bad cell does no harm in a row that is left out, or has no value, as a footer hasn't. */
static bool check_cells(wf_clause_worker *worker, const wf_clause_batch *batch, wf_bad_text *bad) {
    const wf_rows *rows = batch->rows;
    for (size_t row = 0; worker->has_bad && row < rows->count; row++) {
        if (!worker->bad[row].problem || !worker->readings[row]) continue;
        worker->readings[row] = 0;
        bool matters = batch->counts_rows;
        for (uint32_t run = 0; run < batch->value_runs; run++)
            matters |= rows->numbers[run * rows->stride + row].kind != WF_NUMBER_MISSING;
        if (!matters) continue;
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
    for (size_t i = 0; i < clauses->count; i++) {
        const wf_clause *clause = &clauses->items[i];
        const pass on = {clauses, clause,
                         worker,  &worker->clauses[i],
                         batch,   rows->texts + clause->text_run * rows->stride};
        for (size_t row = 0; clause->comparison && row < rows->count; row++)
            worker->readings[row] &= (uint8_t)test(&on, row);
        if (!clause->comparison && clause->part && !spell_dates(&on))
            return wf_out_of_memory(error);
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

/* ---- Settling the order ---------------------------------------------------------------------- */

static void join_example(example *kept, const example *other) {
    if (other->place && (!kept->place || other->place < kept->place)) *kept = *other;
}

static evidence gather(wf_clause_worker *const *workers, uint32_t count, size_t clause) {
    evidence all = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (!workers[i]) continue;
        const evidence *seen = &workers[i]->clauses[clause].seen;
        for (int reading = 0; reading < WF_READINGS; reading++)
            join_example(&all.rules_out[reading], &seen->rules_out[reading]);
        join_example(&all.depends, &seen->depends);
        join_example(&all.has_short_year, &seen->has_short_year);
        all.rules_out_year_first |= seen->rules_out_year_first;
        cover(all.first, seen->first[0], seen->first[1]);
        cover(all.last, seen->last[0], seen->last[1]);
    }
    return all;
}

/* A short year is nearly always last, and varies less than days do. */
static bool looks_year_first(const evidence *seen) {
    return seen->has_short_year.place && !seen->rules_out_year_first &&
           seen->last[0] + seen->last[1] > seen->first[0] + seen->first[1];
}

static wf_label cite(const example *cell, const wf_piece_start *pieces) {
    const wf_piece_start *piece = &pieces[cell->place >> WF_PIECE_BITS];
    wf_label out;
    snprintf(out.text, sizeof out.text, "%s: line %" PRIu64 ": \"%s\"", piece->file_name,
             piece->lines_above + cell->place % (1 << WF_PIECE_BITS), cell->text);
    return out;
}

bool wf_settle_reading(const wf_clauses *clauses, wf_clause_worker *const *workers, uint32_t count,
                       const wf_piece_start *pieces, int *reading, wf_error *error) {
    example rules_out[WF_READINGS] = {0};
    for (size_t i = 0; i < clauses->count; i++) {
        const evidence seen = gather(workers, count, i);
        const wf_clause *clause = &clauses->items[i];
        if (looks_year_first(&seen))
            return wf_refuse(error,
                             "%s could have its year first or last; say which with --date-format "
                             "YMD, DMY or MDY",
                             cite(&seen.has_short_year, pieces).text);
        if (seen.depends.place && !seen.rules_out[0].place && !seen.rules_out[1].place)
            return wf_refuse(
                error,
                "%s%s%s could have the day or the month first, and no date in the column shows "
                "which; say which with --date-format DMY or --date-format MDY",
                cite(&seen.depends, pieces).text, clause->comparison ? " or " : "",
                clause->comparison ? clause->option : "");
        for (int each = 0; each < WF_READINGS; each++)
            join_example(&rules_out[each], &seen.rules_out[each]);
    }
    if (rules_out[WF_DAY_FIRST].place && rules_out[WF_MONTH_FIRST].place)
        return wf_refuse(error,
                         "%s has the day first, but %s has the month first; give them one order, "
                         "since no --date-format fits both",
                         cite(&rules_out[WF_MONTH_FIRST], pieces).text,
                         cite(&rules_out[WF_DAY_FIRST], pieces).text);
    *reading = rules_out[WF_DAY_FIRST].place     ? WF_MONTH_FIRST
               : rules_out[WF_MONTH_FIRST].place ? WF_DAY_FIRST
                                                 : WF_EITHER_READING;
    return true;
}
