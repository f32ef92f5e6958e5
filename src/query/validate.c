/* Checks a query's options against one another, before any file is opened. */
#include <stdlib.h>

#include "query/engine.h"

static bool refuse_decimal(wf_op operation, wf_error *error) {
    wf_listing others = {0};
    const char *last = NULL;
    for (wf_op each = 1; each < WF_OP_END; each++) {
        if (!wf_has_decimal_digits(each)) continue;
        if (last) wf_listing_add(&others, "%s", last);
        last = wf_ops[each].name;
    }
    return wf_refuse_usage(error, "--as decimal is for %s and %s; the digits of a %s may never end",
                           others.text, last, wf_ops[operation].name);
}

static bool check_keys(const wf_query *query, wf_error *error) {
    if (query->groups && !wf_has_keys(query) && !query->by_count)
        return wf_refuse_usage(error, "--groups needs --keys or --by");
    if (wf_has_keys(query) && wf_has_clauses(query))
        return wf_refuse_usage(error, "--keys is for arrays, and --by and --where for tables");
    wf_file_info info;
    const bool is_pipe = wf_is_standard_input(query->files[0]) ||
                         (wf_file_describe(query->files[0], &info) && info.kind != WF_REGULAR_FILE);
    const bool is_joined = query->file_count > (wf_needs_y(wf_kept_operations(query)) ? 2 : 1);
    if (query->keys_column && !query->keys && (is_pipe || is_joined))
        return wf_refuse_usage(
            error, "--keys-column without --keys needs a single file, which is no pipe");
    return true;
}

static bool check_clauses(const wf_query *query, wf_error *error) {
    if (!wf_has_clauses(query))
        return !query->date_format || wf_refuse_usage(error, "--date-format needs --by or --where");
    if (query->with || query->mask ||
        (wf_needs_y(wf_kept_operations(query)) && query->file_count > 1))
        return wf_refuse_usage(error,
                               "--by and --where take every operand from the one table: choose "
                               "them with --with-column, --mask-column, or for dot --column twice");
    if (query->by_count && query->has_axis)
        return wf_refuse_usage(error, "--by groups a table's rows, so it takes no --axis");
    if (query->by_count && (query->save || query->output))
        return wf_refuse_usage(
            error, "%s has no place for the keys of --by; %s",
            query->save ? "a saved state" : "an .npy file",
            query->save ? "give all the files to one command, or save one group with --where"
                        : "print them with --format csv");
    return true;
}

bool wf_check_query(const wf_query *query, wf_error *error) {
    if (query->operation && !wf_is_op(query->operation))
        return wf_refuse_usage(error, "%d is not an operation", query->operation);
    if (query->file_count == 0) return wf_refuse_usage(error, "a query needs a file");
    if (query->operation ? query->save : query->output)
        return wf_refuse_usage(error, "--save is for stats, and -o for a single operation");
    int standard_inputs = wf_is_standard_input(query->with) + wf_is_standard_input(query->mask) +
                          wf_is_standard_input(query->keys);
    for (uint32_t i = 0; i < query->file_count; i++)
        standard_inputs += wf_is_standard_input(query->files[i]);
    if (standard_inputs > 1)
        return wf_refuse_usage(error, "standard input (-) can be read only once");
    if (query->is_raw && !query->element_type)
        return wf_refuse_usage(error, "--raw needs the elements' type, from --dtype");
    if (query->as_decimal && query->operation && !wf_is_whole(query->operation, true))
        return refuse_decimal(query->operation, error);
    if (query->as_decimal && query->output)
        return wf_refuse_usage(error, "--as decimal prints its digits, which -o can't hold");
    return check_keys(query, error) && check_clauses(query, error) &&
           (wf_csv_check_options(&query->text, error) || wf_refuse_usage(error, "%s", error->text));
}

/* ---- The map --------------------------------------------------------------------------------- */

/* Records where the library's message says that the mistake is. */
static bool refuse_map(const char *message, size_t *mistake, wf_error *error) {
    static const char label[] = "column ";
    const char *column = strstr(message, label);
    if (column) *mistake = strtoul(column + strlen(label), NULL, 10);
    return wf_refuse_usage(error, "%s", message);
}

/* No other word of a valid map has a p or a y in it. */
static bool refuse_name(const char *text, char letter, const char *problem, size_t *mistake,
                        wf_error *error) {
    *mistake = strcspn(text, (char[]){letter, '\0'}) + 1;
    return wf_refuse_usage(error, "bad map at column %zu: %s", *mistake, problem);
}

bool wf_make_map(const wf_query *query, wf_map **map, size_t *mistake, wf_error *error) {
    const bool has_y = query->with || query->with_column;
    if (!query->map)
        return !has_y ||
               wf_refuse_usage(error, "--with needs a map that uses y, such as --map 'x - y'");
    const wf_status status = wf_map_create(query->map, map);
    if (status == WF_ERROR_ARGUMENT) return refuse_map(wf_last_error(), mistake, error);
    if (!wf_succeeded(status, error)) return false;

    if (wf_map_scalar_count(*map) > 0)
        return refuse_name(query->map, 'p', "the command line has no scalars; write the number",
                           mistake, error);
    if (wf_map_uses_y(*map) && !has_y)
        return refuse_name(query->map, 'y',
                           "y needs an array; give it with --with FILE or --with-column NAME",
                           mistake, error);
    if (!wf_map_uses_y(*map) && has_y)
        return wf_refuse_usage(error, "--with gives the map its y, but the map doesn't use y");
    if (query->with && query->file_count > 1)
        return wf_refuse_usage(error,
                               "--with pairs with one file, but %u were given; run stats --save on "
                               "each pair, then merge",
                               query->file_count);
    return true;
}
