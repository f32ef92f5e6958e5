#include "reduction.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "arrays.h"
#include "choose.h"
#include "columns.h"
#include "commands.h"
#include "io/progress.h"
#include "map.h"
#include "progress.h"
#include "rows.h"
#include "settle.h"

typedef struct reduction {
    method how;
    wf_chunk_allocator pinned;
    choice wanted;
    data_file *files;
    int file_count;
    report *all;
    report part; /* of the file in progress */
} reduction;

static void *allocate_pinned(void *device, size_t bytes, wf_error *error) {
    void *memory = NULL;
    if (wf_alloc_pinned(device, bytes, &memory) != WF_OK)
        wf_error_set(error, WF_BAD_INPUT, "%s", wf_last_error());
    return memory;
}

static void release_pinned(void *device, void *memory) {
    (void)wf_free_pinned(device, memory);
}

static outcome prepare(reduction *job, const settings *chosen, const wf_map *map) {
    method *how = &job->how;
    *how = (method){.chosen = chosen,
                    .work = {.size = sizeof how->work,
                             .threads = chosen->threads,
                             .flags = chosen->skip_nan ? WF_SKIP_NAN : 0,
                             .map = map},
                    .reading = {.stated_type = chosen->element_type}};
    if (!wf_read_markers(chosen->missing.items, chosen->missing.count, &how->markers))
        return lack_of_memory();
    wf_device_info device;
    outcome status = open_chosen_device(chosen, &how->work.device, &device);
    if (status) return status;

    /* A GPU takes chunks as fast as every core together can read them. */
    wf_device_info cpu = device;
    if (device.kind != WF_DEVICE_CPU) {
        job->pinned = (wf_chunk_allocator){allocate_pinned, release_pinned, how->work.device};
        how->reading.allocator = &job->pinned;
        status = check(wf_device_describe(0, &cpu));
    }
    how->reading.threads = chosen->threads ? chosen->threads : cpu.cores;
    return status;
}

static outcome open_file(reduction *job, data_file *file, const char *path) {
    return open_data_file(file, path, job->how.chosen, job->how.reading.threads);
}

static outcome check_markers(const reduction *job, const data_file *file) {
    const char *marker = job->how.markers.unreadable;
    if (!marker || !file || file->table) return DONE;
    return complain(
        FAILED, "%s: for an array, --missing takes one number such as -9999 or 1e20, not \"%s\"",
        name_of(file->path), marker);
}

/* ---- The picks of one file ------------------------------------------------------------------- */

static outcome start_pick(reduction *job, data_file *file, uint32_t number, pick *made) {
    for (int role = Y; role < ROLES; role++) {
        partner *other = &job->wanted.partners[role];
        if (!other->path) continue;
        if (other->file.path ? rewind_data_file(&other->file, job->how.reading.threads)
                             : open_file(job, &other->file, other->path))
            return FAILED;
    }
    if (make_pick(&job->wanted, file, number, job->all, &job->part, made)) return FAILED;
    if (check_markers(job, file) || check_markers(job, made->operands[Y].file)) return FAILED;
    if (made->into->fault) return DONE;
    return check(
        wf_accumulator_create(kept_operations(job->how.chosen), NULL, &made->into->state.awake));
}

/* Before the last file is read, it is known whether any had columns. */
static outcome check_columns_used(const reduction *job, const data_file *file) {
    const choice *wanted = &job->wanted;
    if (!wanted->column_count || wanted->columns_were_used ||
        file != &job->files[job->file_count - 1])
        return DONE;
    return complain(FAILED, "%s: there is no column \"%s\", since this is a single array",
                    name_of(file->path), wanted->columns[0]);
}

/* A table's axis 0 runs down its columns, and that is the only one that a single column has. */
static outcome check_text_axis(const reduction *job, const data_file *file, uint32_t rank) {
    const settings *chosen = job->how.chosen;
    if (!chosen->has_axis || chosen->axis == 0 || chosen->axis == -(int32_t)rank) return DONE;
    if (rank == 1 || (chosen->axis != 1 && chosen->axis != -1))
        return complain(FAILED, "%s: there is no axis %d, since %s", name_of(file->path),
                        chosen->axis, rank == 1 ? "a column has only one" : "a table has two");
    return complain(FAILED,
                    "%s: text is reduced only down its columns, which is --axis 0; for a result "
                    "per row, save it as .npy",
                    name_of(file->path));
}

static outcome take_table(reduction *job, data_file *file) {
    const choice *wanted = &job->wanted;
    const uint32_t count = pick_count(wanted, file);
    pick *picks = calloc(count, sizeof *picks);
    if (!picks) return lack_of_memory();
    uint32_t usable = 0;
    const uint32_t rank =
        entry_count(file) > 1 && (count > 1 || job->how.chosen->axis == -2) ? 2 : 1;
    outcome status = check_text_axis(job, file, rank);
    job->all->is_vector = job->how.chosen->has_axis && count > 1;
    for (uint32_t i = 0; i < count && !status; i++) {
        status = start_pick(job, file, i, &picks[usable]);
        if (!status && !picks[usable].into->fault) usable++;
    }
    if (!status) status = check_columns_used(job, file);
    if (!status && usable)
        status = is_given(&wanted->partners[Y]) || is_given(&wanted->partners[MASK])
                     ? reduce_rows(&job->how, picks, usable)
                     : reduce_columns(&job->how, picks, usable);
    free(picks);
    return status;
}

static bool has_text(const pick *each) {
    for (int role = X; role < ROLES; role++)
        if (each->operands[role].file && each->operands[role].file->table) return true;
    return false;
}

static outcome take_arrays(reduction *job, data_file *file) {
    for (uint32_t i = 0; i < pick_count(&job->wanted, file); i++) {
        pick each;
        if (start_pick(job, file, i, &each) || check_columns_used(job, file)) return FAILED;
        if (each.into->fault) {
            if (file->archive) wf_progress_add(wf_archive_member(file->archive, i)->stored_bytes);
            continue;
        }
        if (has_text(&each) ? check_text_axis(job, file, 1) || reduce_rows(&job->how, &each, 1)
                            : reduce_arrays(&job->how, &each, each.operands, 1))
            return FAILED;
        if (spare_memory(&job->part, each.into)) return FAILED;
    }
    return DONE;
}

/* ---- The files ------------------------------------------------------------------------------- */

/* The usual limit of 1,024 is kept low only for the sake of select(). */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

static outcome refuse_join(const data_file *file) {
    return complain(FAILED,
                    "%s: under --axis or --mask FILE, only binary arrays join each other, with no "
                    "operand that is text or their own; run stats --save on each, then merge",
                    name_of(file->path));
}

/* The first file is open. */
static outcome open_parts(reduction *job, operand *parts, pick *each) {
    allow_many_files();
    for (int i = 0; i < job->file_count; i++) {
        data_file *file = &job->files[i];
        if (i > 0 && open_file(job, file, job->how.chosen->files[i])) return FAILED;
        if (file->table) return refuse_join(file);
        if (choose_part(&job->wanted, file, &parts[i])) return FAILED;
    }
    if (start_pick(job, job->files, 0, each) ||
        check_columns_used(job, &job->files[job->file_count - 1]))
        return FAILED;
    if (each->into->fault) return complain(FAILED, "%s", each->into->fault);
    const bool has_own = each->operands[Y].file || each->operands[MASK].file == job->files;
    return has_text(each) || has_own ? refuse_join(job->files) : DONE;
}

static outcome take_together(reduction *job) {
    operand *parts = calloc((size_t)job->file_count, sizeof *parts);
    if (!parts) return lack_of_memory();
    pick each;
    outcome status = open_parts(job, parts, &each);
    if (!status) status = reduce_arrays(&job->how, &each, parts, (uint32_t)job->file_count);
    for (int i = 0; i < job->file_count && !status; i++) status = finish_data_file(&job->files[i]);
    if (!status) status = join_report(job->all, &job->part, job->files->path, BY_NAME);
    free(parts);
    return status;
}

static outcome take_alone(reduction *job, data_file *file) {
    if (file->table && file->is_empty && job->file_count > 1) {
        print_message("%s: note: this is empty", name_of(file->path));
        if (job->all->count || file != &job->files[job->file_count - 1]) return DONE;
    }
    if ((file->table ? take_table(job, file) : take_arrays(job, file)) || finish_data_file(file))
        return FAILED;
    return join_report(job->all, &job->part, file->path,
                       job->wanted.column_count ? BY_CHOICE : BY_NAME);
}

/* Files whose shapes needn't fit together are opened one at a time. */
static outcome take_files(reduction *job) {
    const settings *chosen = job->how.chosen;
    const bool shapes_matter = job->file_count > 1 && (chosen->has_axis || chosen->mask);
    for (int i = 0; i < job->file_count; i++) {
        data_file *file = &job->files[i];
        if (open_file(job, file, chosen->files[i])) return FAILED;
        if (shapes_matter && !file->table) return i ? refuse_join(file) : take_together(job);
        if (shapes_matter && chosen->mask) return refuse_join(file);
        if (take_alone(job, file)) return FAILED;
        free_report(&job->part);
        close_data_file(file);
    }
    return DONE;
}

static outcome read_files(reduction *job) {
    job->files = calloc((size_t)job->file_count, sizeof *job->files);
    if (!job->files) return lack_of_memory();
    start_progress(job->how.chosen);
    outcome status = take_files(job);
    for (int role = Y; role < ROLES; role++) {
        if (!status) status = finish_data_file(&job->wanted.partners[role].file);
        close_data_file(&job->wanted.partners[role].file);
    }
    for (int i = 0; i < job->file_count; i++) close_data_file(&job->files[i]);
    stop_progress();
    free_report(&job->part);
    free(job->files);
    return status;
}

outcome reduce_files(const settings *chosen, report *all) {
    reduction job = {.all = all};
    wf_error error;
    if (!wf_csv_check_options(&chosen->dialect, &error))
        return complain(WRONG_USAGE, "%s", error.text);
    wf_map *map = NULL;
    outcome status = start_choice(&job.wanted, chosen, &job.file_count);
    if (!status) status = make_chosen_map(chosen, &map);
    if (!status) status = prepare(&job, chosen, map);
    if (!status) status = read_files(&job);
    wf_map_destroy(map);
    free(job.how.markers.numbers);
    return status ? status : settle(all, chosen);
}
