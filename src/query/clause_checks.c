/* A file is read once, so each cell is tested in the way that its column most likely means. When
 * all have been seen, this refuses a clause for which that way was wrong, or is not proven. */
#include <inttypes.h>

#include "query/clauses.h"

/* ---- Numbers --------------------------------------------------------------------------------- */

static const char *advise_on_quotes(const wf_clause *clause) {
    return wf_takes_any_text(clause)
               ? "; to compare text instead, quote the value, as in 'COLUMN=\"TEXT\"'"
               : "";
}

/* Under = and != the column may be text, unless some cell was taken for the number, or 2026 would
 * pass both itself and Jan 2026. */
static bool compares_numbers(const wf_clause *clause, const wf_evidence *seen,
                             const wf_column_summary *found) {
    if (wf_is_ordered_comparison(clause)) return found->numbers;
    return seen->has_respelling || (seen->dates && found->numbers) ||
           (found->is_numeric && !found->is_mostly_words && !wf_is_code(clause->text));
}

bool wf_check_numbers(const wf_clause *clause, const wf_evidence *seen, const wf_data_file *file,
                      wf_error *error) {
    wf_column_summary found;
    wf_error reason;
    const bool is_usable = file->format->summarise(file, clause->number_run, &found, &reason);
    if (!compares_numbers(clause, seen, &found)) return true;
    if (!is_usable)
        return wf_refuse(error, "%s: %s%s", file->name, reason.text, advise_on_quotes(clause));
    /* Nothing is converted, so a bound in euros says nothing about dollars. */
    if (!clause->unit.kind || !found.numbers || wf_same_unit(&found.unit, &clause->unit) ||
        (!found.unit.kind && clause->unit.kind == WF_UNIT_CURRENCY))
        return true;
    return wf_refuse(error,
                     "%s: --where \"%s\" has the unit %s, but the column has %s; leave it out, "
                     "since none is converted%s",
                     file->name, clause->option, clause->unit.text,
                     found.unit.kind ? found.unit.text : "none", advise_on_quotes(clause));
}

/* ---- Dates ----------------------------------------------------------------------------------- */

static wf_label cite(const wf_first_cell *cell, const wf_piece_start *pieces) {
    const wf_piece_start *piece = &pieces[cell->place >> WF_PIECE_BITS];
    wf_label out;
    snprintf(out.text, sizeof out.text, "%s: line %" PRIu64 ": \"%s\"", piece->file_name,
             piece->lines_above + cell->place % (1 << WF_PIECE_BITS), cell->text);
    return out;
}

/* Fails if the condition's value and its column are not both dates, where one of them seems to be.
 */
static bool check_condition(const wf_clause *clause, const wf_evidence *seen,
                            const wf_piece_start *pieces, wf_error *error) {
    static const char *const parts[] = {
        [WF_YEAR] = "year", [WF_MONTH] = "month", [WF_DAY] = "day", [WF_TIME] = "day"};
    const char *quotes = advise_on_quotes(clause);
    const bool has_stray_dates = seen->stray_date.place && !seen->has_no_date;
    if (seen->bad_date.place && seen->dates >= seen->others)
        return wf_refuse(error,
                         "%s is not a date that --where \"%s\" can be compared with; correct it, "
                         "name it with --missing, or give its format with --date-format%s",
                         cite(&seen->bad_date, pieces).text, clause->option, quotes);
    if (has_stray_dates && clause->may_be_date)
        return wf_refuse(error,
                         "%s could be a date or a number; in --where \"%s\", put :%s after the "
                         "column to compare dates, or + before the value to compare numbers",
                         cite(&seen->stray_date, pieces).text, clause->option,
                         parts[clause->date.finest]);
    if (!clause->may_be_slip || seen->has_text) return true;
    if (has_stray_dates)
        return wf_refuse(error,
                         "%s is a date, but the value in --where \"%s\" is not; correct it, or "
                         "give its format with --date-format%s",
                         cite(&seen->stray_date, pieces).text, clause->option, quotes);
    return clause->is_number || !clause->among_numbers ||
           !strchr("0123456789+-.,", clause->text.bytes[0]) ||
           wf_refuse(error,
                     "--where \"%s\": the column has numbers, but this is not one, or not in only "
                     "one way%s",
                     clause->option, quotes);
}

/* Spreadsheets write 05-Jan-26, so that stands unless the years would vary more than the days. */
static bool is_settled(const wf_evidence *seen, wf_date_doubt doubt) {
    return seen->settles[doubt] ||
           (doubt == WF_YEAR_MAY_LEAD_NAME && seen->doubts[doubt].place &&
            seen->last[0] + seen->last[1] <= seen->first[0] + seen->first[1]);
}

static bool check_doubts(const wf_clause *clause, const wf_evidence *seen,
                         const wf_piece_start *pieces, wf_error *error) {
    static const char *const problems[] = {
        [WF_YEAR_MAY_LEAD] =
            "could have its year first or last; say which with --date-format YMD, DMY or MDY",
        [WF_YEAR_MAY_LEAD_NAME] =
            "could have its year first or last; say which with --date-format YMD or DMY",
        [WF_YEAR_MAY_BE_DAY] =
            "could end with a day or a year; if that is the year, say so with --date-format MY",
        [WF_YEAR_MAY_BE_SHORT] =
            "could be a month or a day; say which with --date-format YYYYMM, YYMMDD or DDMMYY"};
    /* Dates that are spelled alike are equal or not whatever they mean. */
    if (wf_takes_any_text(clause) && !seen->has_other_doubt) return true;
    for (wf_date_doubt doubt = WF_YEAR_MAY_LEAD; doubt < WF_DATE_DOUBTS; doubt++) {
        if (is_settled(seen, doubt)) continue;
        if (seen->doubts[doubt].place)
            return wf_refuse(error, "%s %s%s", cite(&seen->doubts[doubt], pieces).text,
                             problems[doubt], advise_on_quotes(clause));
        if (seen->dates && clause->date.doubt == doubt)
            return wf_refuse(error, "--where \"%s\": this date %s", clause->option,
                             problems[doubt]);
    }
    return true;
}

bool wf_settle_reading(const wf_clauses *clauses, wf_clause_worker *const *workers, uint32_t count,
                       const wf_piece_start *pieces, int *reading, wf_error *error) {
    wf_first_cell rules_out[WF_READINGS] = {0};
    for (size_t i = 0; i < clauses->count; i++) {
        const wf_evidence seen = wf_gather_evidence(workers, count, i);
        const wf_clause *clause = &clauses->items[i];
        if (!check_condition(clause, &seen, pieces, error) ||
            !check_doubts(clause, &seen, pieces, error))
            return false;
        if (seen.depends.place && !seen.rules_out[0].place && !seen.rules_out[1].place)
            return wf_refuse(
                error,
                "%s%s%s could have the day or the month first, and no date in the column shows "
                "which; say which with --date-format DMY or --date-format MDY",
                cite(&seen.depends, pieces).text, clause->comparison ? " or " : "",
                clause->comparison ? clause->option : "");
        for (int each = 0; each < WF_READINGS; each++)
            wf_keep_earlier(&rules_out[each], &seen.rules_out[each]);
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
