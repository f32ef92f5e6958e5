/* The files that a query writes: results as .npy (-o) and exact states (--save). It also loads such
 * states again, for a merge. */
#include <stdlib.h>

#include "query/engine.h"

/* ---- Checks before the work ------------------------------------------------------------------ */

/* A query writes at most one file. NULL if it writes none. */
static const char *output_of(const wf_query *query) {
    return query->output ? query->output : query->save;
}

static bool is_same_file(const char *path, const wf_file_info *target) {
    wf_file_info input;
    if (!path || !(strcmp(path, "-") == 0 ? wf_descriptor_describe(WF_STANDARD_INPUT, &input)
                                          : wf_file_describe(path, &input)))
        return false;
    return input.device == target->device && input.inode == target->inode;
}

bool wf_protect_inputs(const wf_job *job) {
    const wf_query *query = job->query;
    wf_file_info target;
    if (!output_of(query) || !wf_file_describe(output_of(query), &target)) return true;
    bool is_input = is_same_file(query->with, &target) || is_same_file(query->mask, &target) ||
                    is_same_file(query->keys, &target);
    for (uint32_t i = 0; i < query->file_count; i++)
        is_input |= is_same_file(query->files[i], &target);
    return !is_input || wf_refuse_usage(job->error, "%s: %s would overwrite an input",
                                        output_of(query), query->output ? "-o" : "--save");
}

bool wf_check_outputs(const wf_job *job) {
    const wf_query *query = job->query;
    if (!output_of(query)) return true;
    const bool is_safe =
        query->output
            ? wf_check_overwrite(query->output, &wf_npy_format, "an .npy file", job->error)
            : wf_check_overwrite(query->save, &wf_state_format, "a saved state", job->error);
    return is_safe || wf_blame(job->error, output_of(query));
}

/* ---- Results --------------------------------------------------------------------------------- */

/* A floating type that NumPy lacks is narrower than f32, which holds its values exactly. */
static bool write_as_f32(const wf_job *job, wf_array_info info, const char *values) {
    const char *path = job->query->output;
    const wf_type type = info.type;
    float *singles = calloc(info.count + 1, sizeof *singles);
    if (!singles) return wf_out_of_memory(job->error);
    for (uint64_t i = 0; i < info.count; i++)
        singles[i] = (float)wf_widen_to_double(type, values + i * wf_types[type].bytes);
    info.type = WF_F32;
    const bool done = wf_npy_write(path, &info, singles, job->error);
    free(singles);
    if (done)
        wf_note(&job->query->notes, "%s: note: NumPy has no %s, so the %s values are stored as f32",
                path, wf_type_name(type), wf_type_name(type));
    return done;
}

static bool write_array(const wf_job *job, const wf_array_info *info, const void *values) {
    const char *path = job->query->output;
    return (wf_npy_has_type(info->type) ? wf_npy_write(path, info, values, job->error)
                                        : write_as_f32(job, *info, values)) ||
           wf_blame(job->error, path);
}

/* One column's results are an array. The single values of several, which have one type, make a
 * vector. */
bool wf_write_results(const wf_job *job, const wf_report *report) {
    const wf_op operation = job->query->operation;
    const wf_result_set *first = &report->columns[0]->results;
    wf_array_info info = wf_result_shape(first);
    info.type = first->types[operation];
    if (report->count == 1 && !report->is_vector)
        return write_array(job, &info, wf_result_values(first, operation));

    info.rank = 1;
    info.count = info.shape[0] = report->count;
    wf_buffer values = {0};
    for (size_t i = 0; i < report->count; i++)
        wf_buffer_add(&values, wf_result_values(&report->columns[i]->results, operation),
                      wf_type_size(info.type));
    const bool done =
        values.failed ? wf_out_of_memory(job->error) : write_array(job, &info, values.bytes);
    wf_buffer_free(&values);
    return done;
}

/* ---- States ---------------------------------------------------------------------------------- */

/* A column of missing cells is saved too, since indices count them once it is merged. */
bool wf_save_states(const wf_job *job, wf_report *report) {
    const char *path = job->query->save;
    wf_state_set set = {.items = calloc(report->count, sizeof *set.items)};
    if (!set.items) return wf_out_of_memory(job->error);
    bool done = true;
    for (size_t i = 0; i < report->count && done; i++) {
        wf_report_column *each = report->columns[i];
        if (each->problem) continue;
        done = wf_pack_state(&each->state, job->error);
        const wf_packed_state *packed = each->state.packed;
        if (done)
            set.items[set.count++] =
                (wf_named_state){each->name, each->number, packed->bytes, packed->size, each->unit};
    }
    done = done && (wf_state_file_write(path, &set, job->error) || wf_blame(job->error, path));
    free(set.items);
    return done;
}

static bool load_state(const wf_job *job, const wf_named_state *saved, const char *file_name,
                       wf_report *part) {
    wf_error *error = job->error;
    wf_report_column *column = wf_report_add(part, saved->name, saved->number, error);
    if (!column) return false;
    if (wf_accumulator_load(saved->bytes, saved->size, NULL, &column->state.accumulator))
        return wf_refuse(error, "%s: %s", file_name, wf_last_error());
    const wf_accumulator *state = column->state.accumulator;
    if (wf_needs_y(wf_accumulator_operations(state)))
        return wf_refuse(error, "%s: this is the state of a dot product, which has no stats",
                         file_name);
    /* Only a table's column, which has a number, can be without numbers. */
    uint64_t count = 1;
    if (saved->number && wf_accumulator_shape(state, NULL) == 0 &&
        !wf_succeeded(wf_accumulator_result(state, WF_COUNT, &count, WF_U64, NULL), error))
        return false;
    column->is_wanted = count > 0;
    column->unit = saved->unit;
    column->has_plain_numbers = saved->number && count && !saved->unit.kind;
    column->has_signed = true;
    return wf_spare_memory(part, column, error);
}

bool wf_load_states(const wf_job *job, const wf_data_file *file, wf_report *part) {
    const wf_state_set *set = file->format->states(file);
    for (size_t i = 0; i < set->count; i++)
        if (!load_state(job, &set->items[i], file->name, part)) return false;
    return true;
}
