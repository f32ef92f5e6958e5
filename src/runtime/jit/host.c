#include "runtime/jit/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "emulator/checker/place.h"
#include "os/process.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/watched.h"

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
    const char *chosen = secure_getenv("CXX");
    if (chosen && *chosen) return add_chosen_compiler(chosen, command, key);
    static const char *const usual[] = {"g++", "c++", "clang++"};
    wf_path path;
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        if (wf_program_find(usual[i], &path)) return add_chosen_compiler(path.text, command, key);
    return wf_fail(WF_ERROR_UNAVAILABLE, "the emulator needs a C++ compiler, and PATH has no g++, "
                                         "c++ or clang++: install one, or set CXX");
}

static wf_status write_file(const char *path, const char *bytes, size_t size) {
    if (wf_file_write(path, bytes, size)) return WF_OK;
    return wf_fail(WF_ERROR_SYSTEM, "writing %s failed: %s", path, strerror(errno));
}

static wf_status write_headers(const wf_path *folder, const wf_file *files) {
    wf_status status = WF_OK;
    for (; files && files->name && !status; files++)
        status = write_file(wf_path_join(folder->text, files->name).text, files->text,
                            strlen(files->text));
    return status;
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

/* Only the preprocessed text shows whether to instrument it, and then it must be made again. */
static wf_status expand(build *job, wf_buffer *text) {
    static const char *const flags[] = {"-E", NULL};
    const size_t words = job->command.count;
    wf_status status = run_step(job, "wf-unit.cpp", "wf-unit.ii", flags, text);
    if (!status)
        status = wf_watch_add_flags(text->bytes, job->folder.text, job->unit->check, &job->command);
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
    if (!status) status = write_headers(&headers, wf_files_emulator);
    if (!status) status = write_headers(&headers, job->unit->headers);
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
    wf_sha256_add_text(&hash, secure_getenv("CPATH"));
    wf_sha256_add_text(&hash, secure_getenv("CPLUS_INCLUDE_PATH"));
    wf_sha256_add_text(&hash, job->text.bytes);
    wf_sha256_add_text(&hash, job->unit->check ? "checked" : "unchecked");
    wf_source_hash_files(&hash, wf_files_emulator);
    wf_source_hash_files(&hash, job->unit->headers);
    return wf_source_build(hash, job->unit->source, job->unit->include_folders, compile, job,
                           object);
}

wf_status wf_host_build(const wf_host_unit *unit, wf_buffer *object) {
    build job = {.unit = unit};
    wf_source_add(&job.text, "<warpfold>", wf_watch_probe);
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
 * debugger has read the file by the time that dlopen returns. */
wf_status wf_host_load(const wf_buffer *object, wf_library **handle) {
    wf_path folder;
    wf_status status = wf_scratch_folder(&folder);
    if (status) return status;
    const wf_path path = wf_path_join(folder.text, "module.so");
    status = write_file(path.text, object->bytes, object->size);
    void *loaded = status ? NULL : dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (loaded && dlsym(loaded, "wf_emu_is_watched")) wf_emu_keep_lines(path.text);
    if (loaded)
        *handle = loaded;
    else if (!status)
        status = wf_fail(WF_ERROR_SYSTEM, "loading compiled code failed: %s", dlerror());
    wf_remove_tree(folder.text);
    return status;
}
