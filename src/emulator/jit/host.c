/* Builds a translation unit into a shared object with the host's C++ compiler, through the disk
 * cache, with the checker's instrumentation if it needs that; and loads the result. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "emulator/checker/checker.h"
#include "emulator/jit/jit.h"
#include "os/process.h"

extern const wf_file wf_files_emulator[];

/* clang-format off */
static const char *const standard_flags[] = {
    "-std=c++17", "-O2", "-g", "-fPIC", "-pipe", "-pthread", "-fvisibility=hidden",
    "-fno-fast-math",                       /* whatever CXX says */
    "-ffp-contract=off", "-fno-math-errno", /* the GPU's arithmetic */
    "-fno-strict-aliasing",                 /* CUDA code reads shared memory as any type */
    "-fstack-clash-protection",             /* a large frame can't step over its stack's guard */
    "-DWF_EMU_LINKED_ALONE",                /* see entry.h */
    "-fdiagnostics-color=never", NULL};
/* clang-format on */

typedef struct build {
    const wf_host_unit *unit;
    wf_strings command; /* the compiler and the flags of both steps */
    wf_buffer text;
    wf_path folder;
} build;

/* ---- Finding the compiler ---- */

/* CXX is a program's name, which may have spaces, or else words such as "ccache g++". */
static wf_status add_chosen_compiler(const char *chosen, wf_strings *command, wf_sha256 *key) {
    wf_strings words = {0};
    wf_path path;
    if (wf_program_find(chosen, &path)) {
        wf_strings_add(&words, "%s", chosen);
    } else {
        for (const char *word = chosen; *(word += strspn(word, " ")); word += strcspn(word, " "))
            wf_strings_add(&words, "%.*s", (int)strcspn(word, " "), word);
    }
    wf_status status = wf_strings_status(&words);
    if (!status && (!words.count || !wf_program_find(words.items[0], &path)))
        status =
            wf_fail(WF_ERROR_UNAVAILABLE,
                    "the emulator needs a C++ compiler, and CXX (\"%s\") names no program", chosen);
    for (size_t i = 0; i < words.count && !status; i++) {
        if (wf_program_find(words.items[i], &path)) wf_cache_key_add_file(key, path.text);
        wf_strings_add(command, "%s", i ? words.items[i] : path.text);
    }
    wf_strings_free(&words);
    return status;
}

static wf_status add_compiler(wf_strings *command, wf_sha256 *key) {
    const char *chosen = wf_trusted_setting("CXX");
    if (chosen) return add_chosen_compiler(chosen, command, key);
    static const char *const usual[] = {"g++", "c++", "clang++"};
    wf_path path;
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        if (wf_program_find(usual[i], &path)) return add_chosen_compiler(path.text, command, key);
    return wf_fail(WF_ERROR_UNAVAILABLE, "the emulator needs a C++ compiler, and PATH has no g++, "
                                         "c++ or clang++: install one, or set CXX");
}

/* ---- Instrumenting a unit for the checker ---- */

#define CAN_WATCH "wf_compiler_can_watch"

/* This starts each unit, so that its preprocessed text tells what the compiler can do. */
static const char compiler_probe[] = "#if __GNUC__ >= 11 && !defined(__clang__)\n"
                                     "typedef int " CAN_WATCH ";\n"
                                     "#endif\n";

/* From cmake/Kernels.cmake, which explains them. */
static const char *const watch_flags[] = {WF_WATCH_FLAGS, NULL};

/* These send the checker the calls of malloc, free, and each plain form of new and delete. */
static const char *const heap_flags[] = {
    "-DWF_EMU_WATCH_HEAP", "-Wl,--wrap=malloc,--wrap=free,--wrap=_Znwm,--wrap=_Znam",
    "-Wl,--wrap=_ZdlPv,--wrap=_ZdaPv,--wrap=_ZdlPvm,--wrap=_ZdaPvm", NULL};

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* `line` follows another, so the character before it can be read. */
static bool has_volatile(const char *line, const char *end) {
    static const char word[] = "volatile";
    const size_t length = sizeof word - 1;
    for (const char *at = line; (at = memmem(at, (size_t)(end - at), word, length)); at += length)
        if (!is_name_character(at[-1]) && !is_name_character(at[length])) return true;
    return false;
}

/* Whether a line marker starts text that the user wrote. A marker is `# LINE "FILE" FLAGS`, in
 * which the flag 3 means a system header. */
static bool marks_users_text(const char *line, const char *end, const char *our_folder) {
    const char *open = memchr(line, '"', (size_t)(end - line));
    if (!open) return true;
    const char *close = memrchr(line, '"', (size_t)(end - line));
    return !memchr(close, '3', (size_t)(end - close)) &&
           strncmp(open + 1, our_folder, strlen(our_folder)) != 0;
}

static bool user_wrote_volatile(const char *text, const char *our_folder) {
    bool users = false;
    for (const char *line = text, *end; *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        if (line[0] == '#' && line[1] == ' ')
            users = marks_users_text(line, end, our_folder);
        else if (users && has_volatile(line, end))
            return true;
    }
    return false;
}

/* Adds the flags that a unit needs: the checker's if `check`, those of lockstep if the user's part
 * of it has `volatile`, else none. Headers under `our_folder` are not the user's. */
static wf_status add_watch_flags(const char *preprocessed, const char *our_folder, bool check,
                                 wf_strings *flags) {
    if (!check && !user_wrote_volatile(preprocessed, our_folder)) return WF_OK;
    if (!strstr(preprocessed, CAN_WATCH))
        return wf_fail(WF_ERROR_UNAVAILABLE, "%s needs g++ 11 or later: install it, or set CXX%s",
                       check ? "the checker" : "emulating volatile",
                       check ? "" : "; between a warp's lanes, use __syncwarp() instead");
    bool for_debugger = false;
    for (size_t i = 0; i < flags->count; i++) for_debugger |= strcmp(flags->items[i], "-O0") == 0;
    /* Given straight to the compiler proper, since the driver would link the real sanitizer. */
    wf_strings_add(flags, "-Wp,-fsanitize=thread");
    wf_strings_add_all(flags, "", watch_flags);
    if (check) wf_strings_add_all(flags, "", heap_flags);
    if (for_debugger) wf_strings_add(flags, "-O0");
    wf_strings_add(flags, "-DWF_EMU_WATCH=%s", check ? "WF_EMU_CHECK" : "WF_EMU_LOCKSTEP");
    return wf_strings_status(flags);
}

/* ---- Building ---- */

static wf_status write_file(const char *path, const char *bytes, size_t size) {
    if (wf_file_write(path, bytes, size)) return WF_OK;
    return wf_fail(WF_ERROR_SYSTEM, "writing %s failed: %s", path, strerror(errno));
}

/* Runs the compiler on the build's text, and adds the file that it makes to `product`. */
static wf_status run_step(const build *job, const char *input_name, const char *output_name,
                          const char *const *step_flags, wf_buffer *product) {
    const wf_path input = wf_path_join(job->folder.text, input_name);
    const wf_path output = wf_path_join(job->folder.text, output_name);
    wf_strings arguments = {0};
    wf_buffer log = {0};
    wf_strings_add_all(&arguments, "", job->command.items);
    wf_strings_add_all(&arguments, "", step_flags);
    wf_strings_add_all(&arguments, "", (const char *[]){input.text, "-o", output.text, NULL});
    int code = 0;
    wf_status status = wf_strings_status(&arguments);
    if (!status) status = write_file(input.text, job->text.bytes, job->text.size);
    if (!status) status = wf_program_run(arguments.items, &log, &code);
    if (!status && (code > 0 || !wf_buffer_read_file(product, output.text) || !product->size)) {
        while (log.size && log.bytes[log.size - 1] == '\n') wf_buffer_cut(&log, log.size - 1);
        if (!log.size) wf_buffer_print(&log, "%s made nothing (exit %d)", arguments.items[0], code);
        status = wf_buffer_status(product);
        if (!status)
            status = wf_fail(WF_ERROR_COMPILE, "%s does not compile for the emulator:\n%s",
                             job->unit->name, wf_buffer_text(&log));
    }
    wf_buffer_free(&log);
    wf_strings_free(&arguments);
    return status;
}

/* Runs the preprocessor. Only its output shows whether to instrument it, and then it must be made
 * again. */
static wf_status expand(build *job, wf_buffer *text) {
    static const char *const flags[] = {"-E", NULL};
    const size_t words = job->command.count;
    wf_status status = run_step(job, "wf-unit.cpp", "wf-unit.ii", flags, text);
    if (!status)
        status = add_watch_flags(text->bytes, job->folder.text, job->unit->check, &job->command);
    if (status || job->command.count == words) return status;
    wf_buffer_cut(text, 0);
    return run_step(job, "wf-unit.cpp", "wf-unit.ii", flags, text);
}

static wf_status preprocess(build *job) {
    const wf_path headers = wf_path_join(job->folder.text, "warpfold");
    wf_strings_add(&job->command, "-I%s", headers.text);
    for (const char *const *folder = job->unit->include_folders; folder && *folder; folder++)
        wf_strings_add_all(
            &job->command, "",
            (const char *[]){job->unit->only_quoted ? "-iquote" : "-I", *folder, NULL});
    wf_buffer text = {0};
    wf_status status = wf_strings_status(&job->command);
    if (!status) status = wf_source_write_files(&headers, wf_files_emulator);
    if (!status) status = wf_source_write_files(&headers, wf_files_public);
    if (!status) status = wf_source_write_files(&headers, job->unit->headers);
    if (!status) status = expand(job, &text);
    wf_buffer_free(&job->text);
    job->text = text;
    return status;
}

static wf_status compile(void *context, wf_buffer *object) {
    build *job = context;
    static const char *const link_flags[] = {
        "-shared", "-Wl,--as-needed,-Bsymbolic,--sort-section=name", NULL};
    wf_status status = wf_scratch_folder(&job->folder);
    if (status) return status;
    status = preprocess(job);
    if (!status && job->unit->rewrite) status = job->unit->rewrite(&job->text, job->unit);
    if (!status) status = wf_buffer_status(&job->text);
    if (!status) status = run_step(job, "wf-module.cpp", "wf-module.so", link_flags, object);
    wf_remove_tree(job->folder.text);
    return status;
}

static wf_status fetch_or_compile(build *job, wf_sha256 hash, wf_buffer *object) {
    wf_sha256_add_list(&hash, job->command.items);
    wf_sha256_add_text(&hash, wf_trusted_setting("CPATH"));
    wf_sha256_add_text(&hash, wf_trusted_setting("CPLUS_INCLUDE_PATH"));
    wf_sha256_add_text(&hash, job->text.bytes);
    wf_sha256_add_text(&hash, job->unit->check ? "checked" : "unchecked");
    wf_source_hash_files(&hash, wf_files_emulator);
    wf_source_hash_files(&hash, job->unit->headers);
    return wf_source_build(hash, job->unit->source, job->unit->include_folders, compile, job,
                           object);
}

wf_status wf_host_build(const wf_host_unit *unit, wf_buffer *object) {
    build job = {.unit = unit};
    wf_source_add(&job.text, "<warpfold>", compiler_probe);
    wf_source_add(&job.text, "<warpfold>", unit->preamble ? unit->preamble : "");
    wf_source_add(&job.text, unit->name, unit->source);
    wf_source_add(&job.text, "<warpfold>", unit->trailer ? unit->trailer : "");
    wf_sha256 hash = wf_cache_key();
    wf_status status = add_compiler(&job.command, &hash);
    wf_strings_add_all(&job.command, "", standard_flags);
    wf_strings_add_all(&job.command, "", unit->flags);
    if (!status) status = wf_strings_status(&job.command);
    if (!status) status = wf_buffer_status(&job.text);
    if (!status) status = fetch_or_compile(&job, hash, object);
    wf_strings_free(&job.command);
    wf_buffer_free(&job.text);
    return status;
}

/* The dynamic linker knows an object by its path and inode, so a copy needs a file of its own. A
 * debugger has read the file by the time that it has loaded. */
wf_status wf_host_load(const wf_buffer *object, wf_library **handle) {
    wf_path folder;
    wf_status status = wf_scratch_folder(&folder);
    if (status) return status;
    const wf_path path = wf_path_join(folder.text, "module.so");
    status = write_file(path.text, object->bytes, object->size);
    wf_library *loaded = status ? NULL : wf_library_open(path.text);
    if (loaded && wf_library_symbol(loaded, "wf_emu_is_watched")) wf_emu_keep_lines(path.text);
    if (loaded)
        *handle = loaded;
    else if (!status)
        status = wf_fail(WF_ERROR_SYSTEM, "loading compiled code failed: %s", wf_library_error());
    wf_remove_tree(folder.text);
    return status;
}
