/* Runs a query: goes through its files, and hands each to the stage that suits
 * it. engine.h lists the stages. */
#include <stdlib.h>

#include "os/application.h"
#include "query/engine.h"

/* A query over data files. */
typedef struct reduction {
    wf_job job;
    wf_chunk_allocator pinned;
    wf_selector selector;
    wf_keys keys;
    wf_data_file *files;
    wf_report *report;
    wf_report part; /* of the file in progress */
} reduction;

const char *wf_name_of(const wf_query *query, const char *path) {
    if (!wf_is_standard_input(path)) return path;
    return query->input_name ? query->input_name : "standard input";
}

bool wf_open(const wf_job *job, wf_data_file *file, const char *path) {
    return wf_data_file_open(file, path, wf_name_of(job->query, path), &job->opening, job->error);
}

bool wf_reopen(const wf_job *job, wf_data_file *file) {
    if (!file->is_consumed) return true;
    const char *path = file->path;
    wf_file_info info;
    if (wf_is_standard_input(path) || !wf_file_describe(path, &info) ||
        info.kind != WF_REGULAR_FILE)
        return wf_refuse(job->error,
                         "%s: this would have to be read once for each array; choose one with "
                         "--column, or save this to a file first",
                         file->name);
    wf_data_file_close(file);
    return wf_open(job, file, path);
}

/* Stats keeps more than it shows: a saved state has all of WF_KEEP_STATS, and merges only with
 * states of the same operations. */
uint32_t wf_kept_operations(const wf_query *query) {
    if (query->operation) return WF_KEEP(query->operation);
    uint32_t operations = WF_KEEP_STATS;
    for (wf_op each = 1; each < WF_OP_END; each++)
        if (wf_ops[each].is_in_stats) operations |= WF_KEEP(each);
    return operations;
}

/* ---- Preparing the job ----------------------------------------------------------------------- */

static wf_job job_for(const wf_query *query, wf_error *error) {
    return (wf_job){.query = query,
                    .error = error,
                    .work = {.size = sizeof(wf_options),
                             .threads = query->threads,
                             .flags = query->skip_nan ? WF_SKIP_NAN : 0},
                    .opening = {.stated_type = query->element_type,
                                .is_raw = query->is_raw,
                                .text = query->text,
                                .progress = query->progress,
                                .notes = query->notes}};
}

static bool open_device(const char *id, wf_device **device, wf_device_info *info, wf_error *error) {
    const wf_status status = wf_device_open(id ? id : "cpu", device);
    if (status == WF_ERROR_ARGUMENT) return wf_refuse_usage(error, "%s", wf_last_error());
    *info = (wf_device_info){.size = sizeof *info};
    return wf_succeeded(status, error) && wf_succeeded(wf_device_get_info(*device, info), error);
}

static void *allocate_pinned(void *device, size_t bytes, wf_error *error) {
    void *memory = NULL;
    return wf_succeeded(wf_alloc_pinned(device, bytes, &memory), error) ? memory : NULL;
}

static void release_pinned(void *device, void *memory) {
    (void)wf_free_pinned(device, memory);
}

static bool prepare(reduction *run, const wf_map *map) {
    wf_job *job = &run->job;
    job->work.map = map;
    const wf_query *query = job->query;
    if (!wf_read_markers(query->text.missing, query->text.missing_count, &job->markers))
        return wf_out_of_memory(job->error);
    wf_device_info device;
    if (!open_device(query->device, &job->work.device, &device, job->error)) return false;

    /* A GPU takes chunks as fast as every core together can read them. */
    wf_device_info cpu = device;
    if (device.kind != WF_DEVICE_CPU) {
        run->pinned = (wf_chunk_allocator){allocate_pinned, release_pinned, job->work.device};
        job->reading.allocator = &run->pinned;
        if (!wf_succeeded(wf_device_describe(0, &cpu), job->error)) return false;
    }
    job->opening.text.threads = job->reading.threads = query->threads ? query->threads : cpu.cores;
    return !wf_has_clauses(query) || wf_start_grouping(job, &job->grouping);
}

/* ---- The columns of one file ----------------------------------------------------------------- */

static bool check_markers(const wf_job *job, const wf_data_file *file) {
    const char *marker = job->markers.unreadable;
    if (!marker || !file || wf_is_table(file)) return true;
    return wf_refuse(job->error,
                     "%s: for an array, --missing takes one number such as -9999 or 1e20, not "
                     "\"%s\"",
                     file->name, marker);
}

/* Opens the other operands' files, makes the selection, and gives its column an accumulator. */
static bool start_selection(reduction *run, wf_data_file *file, uint32_t number,
                            wf_selection *made) {
    const wf_job *job = &run->job;
    for (int role = WF_ROLE_Y; role < WF_ROLES; role++) {
        wf_role_source *other = &run->selector.sources[role];
        if (other->path && !(other->file.path ? wf_reopen(job, &other->file)
                                              : wf_open(job, &other->file, other->path)))
            return false;
    }
    if (!wf_select(&run->selector, file, number, run->report, &run->part, made) ||
        !check_markers(job, file) || !check_markers(job, made->operands[WF_ROLE_Y].file))
        return false;
    return made->into->problem ||
           wf_succeeded(wf_accumulator_create(wf_kept_operations(job->query), NULL,
                                              &made->into->state.accumulator),
                        job->error);
}

static wf_data_file *last_file(const reduction *run) {
    return &run->files[run->selector.data_files - 1];
}

/* Before the last file is read, it is known whether any had the columns that were asked for. */
static bool check_columns_used(const reduction *run, const wf_data_file *file) {
    const wf_selector *selector = &run->selector;
    if (!selector->column_count || selector->columns_were_used || file != last_file(run))
        return true;
    return wf_refuse(run->job.error, "%s: there is no column \"%s\", since this is a single array",
                     file->name, selector->columns[0]);
}

/* A table's axis 0 runs down its columns, and that is the only one that a single column has. */
static bool check_table_axis(const wf_job *job, const wf_data_file *file, uint32_t rank) {
    const wf_query *query = job->query;
    if (!query->has_axis || query->axis == 0 || query->axis == -(int32_t)rank) return true;
    if (rank == 1 || (query->axis != 1 && query->axis != -1))
        return wf_refuse(job->error, "%s: there is no axis %d, since %s", file->name, query->axis,
                         rank == 1 ? "a column has only one" : "a table has two");
    return wf_refuse(job->error,
                     "%s: text is reduced only down its columns, which is --axis 0; for a result "
                     "per row, save it as .npy",
                     file->name);
}

static wf_join_rule join_rule(const reduction *run) {
    return run->selector.column_count ? WF_JOIN_BY_CHOICE : WF_JOIN_BY_NAME;
}

/* Keys are values too only if --column chooses them. */
static bool is_passed_over(const reduction *run, uint32_t column) {
    const wf_job *job = &run->job;
    return !run->selector.column_count &&
           (job->grouping ? wf_is_key_column(job->grouping, column)
                          : job->keys && job->keys->own_column == column);
}

static bool refuse_keys(const wf_job *job, const char *file_name) {
    return wf_refuse(job->error,
                     "%s: --keys is for binary arrays, with no operand that is text; group a table "
                     "by one of its columns with --by",
                     file_name);
}

/* A table's columns are all reduced in one pass. */
static bool take_table(reduction *run, wf_data_file *file) {
    const wf_job *job = &run->job;
    const uint32_t count = wf_selection_count(&run->selector, file);
    const uint32_t rank = file->column_count > 1 && (count > 1 || job->query->axis == -2) ? 2 : 1;
    if (job->keys) return refuse_keys(job, file->name);
    if (!check_table_axis(job, file, rank)) return false;
    run->report->is_vector = job->query->has_axis && count > 1;
    if (job->query->on_table) job->query->on_table(file);

    wf_selection *selections = calloc(count, sizeof *selections);
    if (!selections) return wf_out_of_memory(job->error);
    uint32_t usable = 0;
    bool done = true;
    for (uint32_t i = 0; i < count && done; i++) {
        if (is_passed_over(run, i)) continue;
        done = start_selection(run, file, i, &selections[usable]);
        if (done && !selections[usable].into->problem) usable++;
    }
    if (done && job->grouping) wf_match_columns(run->report, &run->part, join_rule(run));
    done = done && check_columns_used(run, file) &&
           (job->grouping ? wf_group_rows(job->grouping, file, selections, usable)
                          : usable == 0 || wf_reduce_rows(job, selections, usable));
    free(selections);
    return done;
}

static bool has_table(const wf_selection *selection) {
    for (int role = WF_ROLE_X; role < WF_ROLES; role++)
        if (selection->operands[role].file && wf_is_table(selection->operands[role].file))
            return true;
    return false;
}

/* Arrays are reduced one after another. */
static bool take_arrays(reduction *run, wf_data_file *file) {
    const wf_job *job = &run->job;
    for (uint32_t i = 0; i < wf_selection_count(&run->selector, file); i++) {
        wf_selection each;
        if (is_passed_over(run, i)) continue;
        if (!start_selection(run, file, i, &each) || !check_columns_used(run, file)) return false;
        const wf_column_ref *x = &each.operands[WF_ROLE_X];
        if (each.into->problem) {
            wf_progress_add(job->query->progress, wf_column_at(file, x->index)->stored_bytes);
            continue;
        }
        if (job->keys && has_table(&each)) return refuse_keys(job, file->name);
        const bool done = has_table(&each)
                              ? check_table_axis(job, file, 1) && wf_reduce_rows(job, &each, 1)
                              : wf_reduce_arrays(job, &each, x, 1);
        if (!done || !wf_spare_memory(&run->part, each.into, job->error)) return false;
    }
    return true;
}

/* ---- The files ------------------------------------------------------------------------------- */

static bool refuse_join(const wf_job *job, const wf_data_file *file) {
    return wf_refuse(
        job->error,
        "%s: under --axis, --keys or --mask FILE, only binary arrays join each other, with no "
        "operand that is text or their own; run stats --save on each, then merge",
        file->name);
}

/* Opens the files after the first, and selects an array of each. */
static bool open_parts(reduction *run, wf_column_ref *parts, wf_selection *each) {
    const wf_job *job = &run->job;
    wf_allow_many_files();
    for (uint32_t i = 0; i < run->selector.data_files; i++) {
        wf_data_file *file = &run->files[i];
        if (i > 0 && !wf_open(job, file, job->query->files[i])) return false;
        if (wf_is_table(file)) return refuse_join(job, file);
        if (!wf_select_part(&run->selector, file, &parts[i])) return false;
    }
    if (!start_selection(run, run->files, 0, each) || !check_columns_used(run, last_file(run)))
        return false;
    if (each->into->problem) return wf_refuse(job->error, "%s", each->into->problem);
    const bool has_own =
        each->operands[WF_ROLE_Y].file || each->operands[WF_ROLE_MASK].file == run->files;
    return (!has_table(each) && !has_own) || refuse_join(job, run->files);
}

/* Reduces the files as one array, joined along axis 0. */
static bool take_together(reduction *run) {
    const wf_job *job = &run->job;
    const uint32_t count = run->selector.data_files;
    wf_column_ref *parts = calloc(count, sizeof *parts);
    if (!parts) return wf_out_of_memory(job->error);
    wf_selection each;
    bool done = open_parts(run, parts, &each) && wf_reduce_arrays(job, &each, parts, count);
    free(parts);
    for (uint32_t i = 0; i < count && done; i++)
        done = wf_data_file_finish(&run->files[i], job->error);
    return done && wf_join_report(job, run->report, &run->part, run->files->name, WF_JOIN_BY_NAME);
}

static bool take_alone(reduction *run, wf_data_file *file) {
    const wf_job *job = &run->job;
    if (wf_is_table(file) && file->is_empty && run->selector.data_files > 1) {
        wf_note(&job->query->notes, "%s: note: this is empty", file->name);
        if (run->report->count || file != last_file(run)) return true;
    }
    if (job->grouping && !wf_bind_grouping(job->grouping, file, run->report)) return false;
    return (wf_is_table(file) ? take_table(run, file) : take_arrays(run, file)) &&
           wf_data_file_finish(file, job->error) &&
           wf_join_report(job, run->report, &run->part, file->name, join_rule(run));
}

/* Files whose shapes needn't fit together are opened one at a time. */
static bool take_files(reduction *run) {
    const wf_job *job = &run->job;
    const wf_query *query = job->query;
    const bool shapes_matter = run->selector.data_files > 1 && !job->grouping &&
                               (query->has_axis || query->mask || job->keys);
    for (uint32_t i = 0; i < run->selector.data_files; i++) {
        wf_data_file *file = &run->files[i];
        if (!wf_open(job, file, query->files[i])) return false;
        if (shapes_matter && !wf_is_table(file))
            return i ? refuse_join(job, file) : take_together(run);
        if (shapes_matter && query->mask) return refuse_join(job, file);
        if (!take_alone(run, file)) return false;
        wf_report_free(&run->part);
        wf_data_file_close(file);
    }
    return true;
}

static bool read_files(reduction *run) {
    const wf_query *query = run->job.query;
    run->files = calloc(run->selector.data_files, sizeof *run->files);
    if (!run->files) return wf_out_of_memory(run->job.error);
    if (query->on_reading) query->on_reading(query, true);
    if (wf_has_keys(query)) run->job.keys = &run->keys;
    bool done = (!run->job.keys || wf_open_keys(&run->job, &run->keys)) && take_files(run);
    wf_close_keys(&run->keys);
    for (int role = WF_ROLE_Y; role < WF_ROLES; role++) {
        wf_data_file *other = &run->selector.sources[role].file;
        done = done && (!other->path || wf_data_file_finish(other, run->job.error));
        wf_data_file_close(other);
    }
    for (uint32_t i = 0; i < run->selector.data_files; i++) wf_data_file_close(&run->files[i]);
    if (query->on_reading) query->on_reading(query, false);
    wf_report_free(&run->part);
    free(run->files);
    return done;
}

/* ---- Whole queries --------------------------------------------------------------------------- */

static bool deliver(const wf_job *job, wf_report *report) {
    report->ddof = job->query->ddof;
    return (!job->grouping || wf_finish_grouping(job->grouping, report)) &&
           wf_round_report(job, report) && (!job->query->save || wf_save_states(job, report)) &&
           wf_set_aside_the_rest(job, report) &&
           (!job->query->output || wf_write_results(job, report));
}

bool wf_query_run(const wf_query *query, wf_report *report, wf_error *error) {
    *report = (wf_report){0};
    reduction run = {.job = job_for(query, error), .report = report};
    wf_job *job = &run.job;
    wf_map *map = NULL;
    const bool done = wf_check_query(query, error) && wf_protect_inputs(job) &&
                      wf_check_outputs(job) && wf_start_selector(&run.selector, job) &&
                      wf_make_map(query, &map, &report->map_mistake, error) && prepare(&run, map) &&
                      read_files(&run) && deliver(job, report);
    wf_free_grouping(job->grouping);
    wf_map_destroy(map);
    free(job->markers.numbers);
    return done;
}

static bool merge_file(const wf_job *job, wf_report *report, const char *path) {
    wf_data_file file;
    wf_report part = {0};
    const bool done = wf_open(job, &file, path) && wf_load_states(job, &file, &part) &&
                      wf_join_report(job, report, &part, file.name, WF_JOIN_SAVED);
    wf_report_free(&part);
    wf_data_file_close(&file);
    return done;
}

/* States merge on the host, but a named device that can't be used is always an error. The states
 * are all read before any is saved, so the output may be one of them. */
bool wf_query_merge(const wf_query *query, wf_report *report, wf_error *error) {
    *report = (wf_report){0};
    if (query->operation) return wf_refuse_usage(error, "a merge gives stats, not one operation");
    wf_job job = job_for(query, error);
    job.opening = (wf_open_options){.wants_states = true, .progress = query->progress};
    wf_device_info device;
    bool done = wf_check_query(query, error) &&
                open_device(query->device, &job.work.device, &device, error) &&
                wf_check_outputs(&job);
    for (uint32_t i = 0; done && i < query->file_count; i++)
        done = merge_file(&job, report, query->files[i]);
    return done && deliver(&job, report);
}
