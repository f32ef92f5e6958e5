#include "output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/npy.h"
#include "io/replace.h"
#include "text.h"

static bool is_same_file(const char *path, const struct stat *target) {
    struct stat input;
    if (!path) return false;
    if (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) return false;
    return input.st_dev == target->st_dev && input.st_ino == target->st_ino;
}

outcome protect_inputs(const settings *chosen, const char *option_name, const char *target) {
    struct stat status;
    if (!target || stat(target, &status) != 0) return DONE;
    bool is_input = is_same_file(chosen->with, &status) || is_same_file(chosen->mask, &status);
    for (int i = 0; i < chosen->file_count; i++)
        is_input |= is_same_file(chosen->files[i], &status);
    if (!is_input) return DONE;
    return complain(WRONG_USAGE, "%s: %s would overwrite an input", target, option_name);
}

outcome check_output(const settings *chosen) {
    const outcome status = protect_inputs(chosen, "-o", chosen->output);
    wf_error error;
    if (status || !chosen->output ||
        wf_check_overwrite(chosen->output, WF_FORMAT_NPY, "an .npy file", &error))
        return status;
    return complain(FAILED, "%s: %s", chosen->output, error.text);
}

static outcome write_array(const char *path, wf_array_info info, wf_type type, const void *data) {
    wf_error error;
    info.type = type;
    if (wf_npy_write(path, &info, data, &error)) return DONE;
    return complain(FAILED, "%s: %s", path, error.text);
}

static outcome write_bf16(const char *path, const wf_array_info *info, const uint16_t *halves) {
    uint32_t *singles = calloc(info->count + 1, sizeof *singles);
    if (!singles) return complain(FAILED, "%s: out of memory", path);
    for (uint64_t i = 0; i < info->count; i++) singles[i] = (uint32_t)halves[i] << 16;
    const outcome status = write_array(path, *info, WF_F32, singles);
    free(singles);
    if (!status)
        print_message("%s: note: NumPy has no bf16, so the bf16 values are stored as f32", path);
    return status;
}

static outcome write_values(const char *path, const wf_array_info *info, wf_type type,
                            const void *data) {
    return type == WF_BF16 ? write_bf16(path, info, data) : write_array(path, *info, type, data);
}

/* The single values of several series, which have one type, make a vector. */
static outcome write_vector(const report *all, const settings *chosen) {
    const wf_array_info info = {.rank = 1, .shape = {all->count}, .count = all->count};
    const wf_type type = all->items[0]->found.types[chosen->operation];
    wf_buffer values = {0};
    for (size_t i = 0; i < all->count; i++)
        wf_buffer_add(&values, values_of(&all->items[i]->found, chosen->operation),
                      wf_type_size(type));
    const outcome status =
        values.failed ? lack_of_memory() : write_values(chosen->output, &info, type, values.bytes);
    wf_buffer_free(&values);
    return status;
}

/* `title` may be NULL. */
static void print_lines(const results *found, const char *title) {
    for (uint64_t i = 0; i < found->count && !ferror_unlocked(stdout); i++) {
        const value each = result_at(found, found->chosen->operation, i);
        spelling room;
        if (title) {
            print_text(stdout, title);
            putchar_unlocked('\t');
        }
        fputs_unlocked(text_of(&each, &room), stdout);
        putchar_unlocked('\n');
    }
}

/* Prints the outputs from *next on, as lists nested from `axis` inwards. */
static void print_lists(const results *found, uint32_t axis, uint64_t *next) {
    if (axis == found->rank) {
        const value each = result_at(found, found->chosen->operation, (*next)++);
        print_json_value(stdout, &each);
        return;
    }
    putchar_unlocked('[');
    for (uint64_t i = 0; i < found->shape[axis] && !ferror_unlocked(stdout); i++) {
        if (i > 0) fputs_unlocked(", ", stdout);
        print_lists(found, axis + 1, next);
    }
    putchar_unlocked(']');
}

static void print_json(const report *all, bool titled) {
    fputs(titled ? "{" : all->is_vector ? "[" : "", stdout);
    for (size_t i = 0; i < all->count; i++) {
        if (i > 0) fputs(", ", stdout);
        if (titled) {
            print_json_string(stdout, title_of(all->items[i]));
            fputs(": ", stdout);
        }
        print_lists(&all->items[i]->found, 0, &(uint64_t){0});
    }
    puts(titled ? "}" : all->is_vector ? "]" : "");
}

outcome deliver(const report *all, const settings *chosen) {
    const results *first = &all->items[0]->found;
    const wf_array_info outputs = outputs_of(first);
    const bool titled = all->count > 1 && !all->is_vector;
    if (chosen->output && (titled || all->is_vector)) return write_vector(all, chosen);
    if (chosen->output)
        return write_values(chosen->output, &outputs, first->types[chosen->operation],
                            values_of(first, chosen->operation));
    if (chosen->json) print_json(all, titled);
    for (size_t i = 0; i < all->count && !chosen->json; i++)
        print_lines(&all->items[i]->found, titled ? title_of(all->items[i]) : NULL);
    return DONE;
}
