/* Builds a whole CUDA program for a GPU with nvcc, and starts it. nvcc runs its steps through a
 * shell, so it is given only names of ours: a copy of the source, a link to the source's folder,
 * and a copy of the public headers. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "os/application.h"
#include "runtime/jit/jit.h"

typedef struct build {
    const wf_whole_program *program;
    wf_strings command;
    wf_buffer text;
} build;

static wf_status find_nvcc(wf_path *path) {
    const char *chosen = getenv("CUDACXX");
    if (chosen && *chosen) {
        if (wf_program_find(chosen, path)) return WF_OK;
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "a GPU needs nvcc, and CUDACXX (\"%s\") names no program", chosen);
    }
    if (wf_program_find("nvcc", path)) return WF_OK;
    const char *const homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; i < sizeof homes / sizeof *homes; i++)
        if (homes[i] && wf_program_find(wf_path_join(homes[i], "bin/nvcc").text, path))
            return WF_OK;
    return wf_fail(
        WF_ERROR_UNAVAILABLE,
        "a GPU needs nvcc, which is not on PATH, nor in CUDA_HOME, CUDA_PATH or /usr/local/cuda");
}

/* The log names headers by the link, which will be gone. */
static wf_status fail_with_log(const wf_whole_program *program, const char *log, const char *link) {
    wf_buffer text = {0};
    for (const char *found; (found = strstr(log, link)); log = found + strlen(link))
        wf_buffer_print(&text, "%.*s%s", (int)(found - log), log, program->folder);
    wf_set_message("%s does not compile for %s:\n%s%s", program->name, program->device->id,
                   wf_buffer_text(&text), log);
    wf_buffer_free(&text);
    return WF_ERROR_COMPILE;
}

static unsigned architecture_of(const wf_device_info *device) {
    return 10 * device->compute_major + device->compute_minor;
}

/* The newest architecture that nvcc knows and the GPU can run: -arch embeds PTX too, which serves a
 * later GPU. If there is none, the GPU's own, for nvcc to refuse in its own words. */
static unsigned choose_architecture(const build *job) {
    static const char prefix[] = "sm_";
    const unsigned gpu = architecture_of(job->program->device);
    unsigned chosen = 0;
    wf_buffer list = {0};
    int code;
    wf_program_run((const char *[]){job->command.items[0], "--list-gpu-code", NULL}, &list, &code);
    for (const char *next = wf_buffer_text(&list); (next = strstr(next, prefix));) {
        next += strlen(prefix);
        const unsigned long known = strtoul(next, NULL, 10);
        if (known <= gpu && known > chosen) chosen = (unsigned)known;
    }
    wf_buffer_free(&list);
    return chosen ? chosen : gpu;
}

static wf_status compile_in(const char *folder, build *job, wf_buffer *executable) {
    const wf_path input = wf_path_join(folder, "wf-program.cu"),
                  link = wf_path_join(folder, "source"), headers = wf_path_join(folder, "warpfold"),
                  output = wf_path_join(folder, "wf-program");
    wf_path target;
    if (!wf_path_resolve(job->program->folder, &target) || !wf_link_make(target.text, link.text) ||
        !wf_file_write(input.text, job->text.bytes, job->text.size))
        return wf_fail(WF_ERROR_SYSTEM, "preparing %s for nvcc failed: %s", folder,
                       strerror(errno));
    wf_strings_add(&job->command, "-arch=sm_%u", choose_architecture(job));
    wf_strings_add(&job->command, "-Xcompiler=-iquote,\"%s\"", link.text);
    wf_strings_add(&job->command, "-Xcompiler=-I,\"%s\"", headers.text);
    wf_strings_add_all(&job->command, "", (const char *[]){input.text, "-o", output.text, NULL});
    wf_buffer log = {0};
    int code = 0;
    wf_status status = wf_strings_status(&job->command);
    if (!status) status = wf_source_write_files(&headers, wf_files_public);
    if (!status) status = wf_program_run(job->command.items, &log, &code);
    if (!status && (code > 0 || !wf_buffer_read_file(executable, output.text)))
        status = fail_with_log(job->program, wf_buffer_text(&log), link.text);
    wf_buffer_free(&log);
    return status;
}

static wf_status compile(void *context, wf_buffer *executable) {
    wf_path folder;
    wf_status status = wf_scratch_folder(&folder);
    if (status) return status;
    status = compile_in(folder.text, context, executable);
    wf_remove_tree(folder.text);
    return status;
}

static wf_sha256 key_of(const build *job) {
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN",
                                            "CPATH", "CPLUS_INCLUDE_PATH"};
    wf_sha256 hash = wf_cache_key();
    const unsigned architecture = architecture_of(job->program->device);
    wf_sha256_add(&hash, &architecture, sizeof architecture);
    wf_cache_key_add_file(&hash, job->command.items[0]);
    wf_sha256_add_list(&hash, job->command.items);
    wf_sha256_add_text(&hash, job->text.bytes);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        wf_sha256_add_text(&hash, getenv(variables[i]));
    return hash;
}

wf_status wf_build_for_gpu(const wf_whole_program *program, wf_buffer *executable) {
    /* Without fused multiply-adds, arithmetic gives the emulator's bits. */
    static const char *const flags[] = {"-std=c++17", "--fmad=false",
                                        "-Xcompiler=-ffp-contract=off,-pthread", NULL};
    static const char *const fast[] = {"-O2", "-lineinfo", NULL}, *const debug[] = {"-g", "-G",
                                                                                    NULL};
    wf_path nvcc;
    wf_status status = find_nvcc(&nvcc);
    if (status) return status;
    build job = {.program = program};
    wf_strings_add(&job.command, "%s", nvcc.text);
    wf_strings_add_all(&job.command, "", flags);
    wf_strings_add_all(&job.command, "", program->debug ? debug : fast);
    wf_source_add(&job.text, program->name, program->source);
    status = wf_strings_status(&job.command);
    if (!status) status = wf_buffer_status(&job.text);
    if (!status)
        status =
            wf_source_build(key_of(&job), program->source, (const char *[]){program->folder, NULL},
                            compile, &job, executable);
    wf_strings_free(&job.command);
    wf_buffer_free(&job.text);
    return status;
}

/* Hides every other GPU from the program. The N of cuda:N counts among the GPUs that are visible
 * already. */
static bool show_only(const char *id) {
    const char *entry = strchr(id, ':') + 1, *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible) {
        for (long skip = strtol(entry, NULL, 10); skip > 0 && strchr(visible, ','); skip--)
            visible = strchr(visible, ',') + 1;
        entry = visible;
    }
    char chosen[128];
    snprintf(chosen, sizeof chosen, "%.*s", (int)strcspn(entry, ","), entry);
    return wf_environment_set("CUDA_VISIBLE_DEVICES", chosen);
}

wf_status wf_become_gpu_program(const wf_whole_program *program, const wf_buffer *executable,
                                char **arguments, bool alone) {
    if (!alone || show_only(program->device->id))
        wf_process_become_image(executable->bytes, executable->size, arguments);
    return wf_fail(WF_ERROR_SYSTEM, "starting %s failed: %s", program->name, strerror(errno));
}
