/* stats and merge, which differ only in where their state comes from. */
#include <stdlib.h>

#include "commands.h"
#include "data_file.h"
#include "io/replace.h"
#include "io/state_file.h"
#include "output.h"
#include "reduction.h"
#include "settle.h"
#include "summary.h"

/* A long read shouldn't end in finding that its state can't be saved. */
static outcome check_target(const settings *chosen) {
    wf_error error;
    if (!chosen->save || wf_check_overwrite(chosen->save, WF_FORMAT_STATE, "a saved state", &error))
        return DONE;
    return complain(FAILED, "%s: %s", chosen->save, error.text);
}

/* A column of missing cells is saved too, since indices count them once it is merged. */
static outcome save(const report *all, const char *path) {
    wf_state_set set = {.items = calloc(all->count, sizeof *set.items)};
    if (!set.items) return lack_of_memory();
    outcome status = DONE;
    for (size_t i = 0; i < all->count && !status; i++) {
        series *each = all->items[i];
        if (each->fault) continue;
        status = rest_state(&each->state);
        const saved_bytes *saved = each->state.resting;
        if (!status)
            set.items[set.count++] =
                (wf_named_state){each->name, each->number, saved->bytes, saved->size, each->unit};
    }
    wf_error error;
    if (!status && !wf_state_file_write(path, &set, &error))
        status = complain(FAILED, "%s: %s", path, error.text);
    free(set.items);
    return status;
}

static outcome save_and_print(report *all, const settings *chosen) {
    if (chosen->save && save(all, chosen->save)) return FAILED;
    leave_out_the_rest(all, chosen);
    print_stats(all, chosen);
    return DONE;
}

static outcome run_stats(const settings *chosen) {
    report all = {0};
    outcome status = protect_inputs(chosen, "--save", chosen->save);
    if (!status) status = check_target(chosen);
    if (!status) status = reduce_files(chosen, &all);
    if (!status) status = save_and_print(&all, chosen);
    free_report(&all);
    return status;
}

static outcome take_state(report *part, const wf_named_state *saved, const char *path) {
    series *added;
    if (add_series(part, saved->name, saved->number, &added)) return FAILED;
    if (wf_accumulator_load(saved->bytes, saved->size, NULL, &added->state.awake))
        return complain(FAILED, "%s: %s", name_of(path), wf_last_error());
    const wf_accumulator *state = added->state.awake;
    if (wf_accumulator_operations(state) & WF_KEEP(WF_DOT))
        return complain(FAILED, "%s: this is the state of a dot product, which has no stats",
                        name_of(path));
    uint64_t count = 1;
    if (saved->number && wf_accumulator_shape(state, NULL) == 0 &&
        check(wf_accumulator_result(state, WF_COUNT, &count, WF_U64, NULL)))
        return FAILED;
    added->is_wanted = count > 0;
    added->unit = saved->unit;
    added->has_plain_numbers = saved->number && count && !saved->unit.kind;
    added->has_signed = true;
    return spare_memory(part, added);
}

static outcome read_states(report *part, const char *path) {
    wf_error error;
    wf_buffer contents = {0};
    wf_state_set set = {0};
    outcome status = DONE;
    if (!wf_state_file_read(path, &contents, &error) ||
        !wf_state_set_load(contents.bytes, contents.size, &set, &error))
        status = complain(FAILED, "%s: %s", name_of(path), error.text);
    for (size_t i = 0; i < set.count && !status; i++)
        status = take_state(part, &set.items[i], path);
    free(set.items);
    wf_buffer_free(&contents);
    return status;
}

static outcome merge_file(report *all, const char *path) {
    report part = {0};
    outcome status = read_states(&part, path);
    if (!status) status = join_report(all, &part, path, SAVED);
    free_report(&part);
    return status;
}

static outcome run_merge(const settings *chosen) {
    /* States merge on the host, but a named device that can't be used is always an error. */
    wf_device *device;
    wf_device_info info;
    report all = {0};
    outcome status = open_chosen_device(chosen, &device, &info);
    if (!status) status = check_target(chosen);
    for (int i = 0; !status && i < chosen->file_count; i++)
        status = merge_file(&all, chosen->files[i]);
    if (!status) status = settle(&all, chosen);
    if (!status) status = save_and_print(&all, chosen);
    free_report(&all);
    return status;
}

const command stats_command = {
    .name = "stats",
    .operands = "FILE...",
    .summary = "print the main statistics, from one pass over the files",
    .description =
        "Prints the count, sum, mean, var, std, min, max, argmin and argmax of the\n"
        "files, joined end to end. Each is exact, and rounded once. There is a row for\n"
        "each numeric column or array; those left out are named on standard error.\n" ABOUT_FILES
        "With --axis it prints a line for each slice, and files join along axis 0.\n",
    .examples = "  warpfold stats measurements.csv\n"
                "  warpfold stats model.safetensors\n"
                "  warpfold stats big.npy --ddof 1 --skip-nan\n"
                "  warpfold stats model.npy --with truth.npy --map 'abs(x - y)'\n"
                "  warpfold stats table.npy --axis 0 --mask valid.npy\n"
                "  warpfold stats monday.npy --save monday.state\n",
    .options = MAPPED_FILE_OPTIONS | TAKES(OPTION_DDOF) | TAKES(OPTION_SAVE),
    .run = run_stats,
};

const command merge_command = {
    .name = "merge",
    .operands = "STATE...",
    .summary = "print the stats of states that --save wrote",
    .description = "Joins saved states in the order given, and prints what stats would print for\n"
                   "all their files. --skip-nan, --map and --mask were fixed at each --save.\n"
                   "The states of columns and arrays join by name.\n"
                   "States saved with --axis have one shape, and join along that axis.\n",
    .examples = "  warpfold merge monday.state tuesday.state --save week.state\n",
    .options = TAKES(OPTION_DEVICE) | TAKES(OPTION_THREADS) | TAKES(OPTION_AS) |
               TAKES(OPTION_DDOF) | TAKES(OPTION_SAVE),
    .run = run_merge,
};
