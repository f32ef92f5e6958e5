/* warpfold run: builds a CUDA program for a GPU or the emulator, and then becomes that program. */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "emulator/emu.h"
#include "io/json.h"
#include "os/application.h"
#include "os/threads.h"

typedef struct job {
    const settings *chosen;
    wf_device_info device;
    wf_whole_program program;
    wf_buffer source, built;
} job;

static outcome read_source(const char *name, wf_buffer *source) {
    if (strcmp(name, "-") == 0)
        return complain(WRONG_USAGE, "run needs a file: standard input belongs to the program");
    const wf_descriptor file = wf_file_open(name);
    const bool was_read = file != WF_NO_DESCRIPTOR && wf_buffer_read_all(source, file);
    wf_descriptor_close(file);
    if (!was_read) return complain(FAILED, "%s: %m", name);
    if (strlen(wf_buffer_text(source)) == source->size) return DONE;
    return complain(FAILED, "%s is not source text in UTF-8: it holds a zero byte", name);
}

/* Prints the library's message, keeping the lines of any compiler's log. */
static outcome report_failure(void) {
    char *text = strdup(wf_last_error()), *rest = text;
    if (!text) return complain(FAILED, "%s", wf_last_error());
    print_message("%s", strsep(&rest, "\n"));
    while (rest && *rest) {
        wf_print_text(stderr, strsep(&rest, "\n"));
        fputc('\n', stderr);
    }
    free(text);
    return FAILED;
}

static wf_status describe(const char *id, wf_device_info *info) {
    wf_device *device;
    *info = (wf_device_info){.size = sizeof *info};
    const wf_status status = wf_device_open(id, &device);
    return status ? status : wf_device_get_info(device, info);
}

static wf_status build(job *run) {
    return run->device.kind == WF_DEVICE_CUDA ? wf_build_for_gpu(&run->program, &run->built)
                                              : wf_build_for_emulator(&run->program, &run->built);
}

static outcome build_for_named_device(job *run) {
    wf_device *device;
    const outcome status = open_device(run->chosen->device, &device, &run->device);
    if (status) return status;
    if (run->device.kind == WF_DEVICE_CPU)
        return complain(WRONG_USAGE,
                        "run needs a GPU or the emulator: --device emu runs on the CPU");
    return build(run) ? report_failure() : DONE;
}

static outcome build_for_any_device(job *run) {
    if (run->chosen->check)
        return describe("emu", &run->device) || build(run) ? report_failure() : DONE;
    wf_status status = describe("cuda", &run->device);
    if (!status) {
        status = build(run);
        if (status != WF_ERROR_UNAVAILABLE) return status ? report_failure() : DONE;
    }
    print_message(HAS_EMULATOR ? "running on the emulator (%s)" : "%s", wf_last_error());
    return describe("emu", &run->device) || build(run) ? report_failure() : DONE;
}

/* Returns only if the program can't be started. */
static outcome become_program(const job *run) {
    /* Undoes what main did, so that the program starts as it would from a shell. */
    wf_signal_restore_default(WF_SIGNAL_FILE_TOO_LARGE);
    setvbuf(stderr, NULL, _IONBF, 0);
    char **arguments = run->chosen->files;
    arguments[run->chosen->file_count] = NULL;
    /* The program's device 0 must be ours. Unless one was named, it may as well see the rest. */
    const char *named = run->chosen->device;
    const bool alone = (named && strchr(named, ':')) || strcmp(run->device.id, "cuda:0") != 0;
    if (run->device.kind == WF_DEVICE_CUDA)
        wf_become_gpu_program(&run->program, &run->built, arguments, alone);
    else
        wf_become_emulated(&run->program, &run->built, arguments);
    return report_failure();
}

/* ---- --json: the program is a child, whose output becomes a string ---- */

static void print_json(const job *run, int status, double seconds, wf_buffer *output) {
    for (size_t i = 0; i < output->size; i++)
        if (!output->bytes[i]) output->bytes[i] = '\xff'; /* so U+FFFD, like all that isn't text */
    char rounded[32];
    snprintf(rounded, sizeof rounded, "%.6f", seconds);
    wf_json json = wf_json_to_file(stdout);
    wf_json_begin_object(&json, NULL);
    wf_json_string(&json, "program", run->program.name);
    wf_json_string(&json, "device", run->device.id);
    wf_json_value(&json, "status", WF_I32, &(int32_t){status});
    wf_json_number(&json, "seconds", rounded);
    wf_json_string(&json, "output", wf_buffer_text(output));
    wf_json_end_object(&json);
}

static int start_in_child(void *run) {
    return (int)become_program(run);
}

static outcome run_as_child(job *run) {
    wf_descriptor pipe;
    wf_process child;
    wf_signal_restore_default(WF_SIGNAL_CHILD_ENDED);
    const double start = wf_clock_seconds();
    if (!wf_process_fork(start_in_child, run, &pipe, &child))
        return complain(FAILED, "starting %s failed: %m", run->program.name);
    wf_buffer output = {0};
    const bool was_read = wf_buffer_read_all(&output, pipe);
    wf_descriptor_close(pipe);
    const int status = wf_process_wait(child).code;
    if (was_read) print_json(run, status, wf_clock_seconds() - start, &output);
    wf_buffer_free(&output);
    return was_read ? (outcome)status
                    : complain(FAILED, "the program's output is too large to keep");
}

static outcome run_program(const settings *chosen) {
    if (chosen->check && chosen->device && strncmp(chosen->device, "emu", strlen("emu")) != 0)
        return complain(WRONG_USAGE, "--check runs on the emulator, not on --device %s",
                        chosen->device);
    const char *name = chosen->files[0];
    /* A compiler would take a path that starts with one of these for something else. */
    wf_path path;
    snprintf(path.text, sizeof path.text, "%s%s",
             name[0] == '-' || name[0] == '@' || name[0] == '=' ? "./" : "", name);
    const wf_path folder = wf_path_folder(path.text);
    job run = {.chosen = chosen};
    outcome status = read_source(name, &run.source);
    run.program = (wf_whole_program){.name = name,
                                     .source = wf_buffer_text(&run.source),
                                     .folder = folder.text,
                                     .device = &run.device,
                                     .debug = chosen->debug,
                                     .check = chosen->check};
    if (!status)
        status = chosen->device ? build_for_named_device(&run) : build_for_any_device(&run);
    if (!status) status = chosen->json ? run_as_child(&run) : become_program(&run);
    wf_buffer_free(&run.source);
    wf_buffer_free(&run.built);
    return status;
}

const command run_command = {
    .name = "run",
    .operands = "PROGRAM.cu [-- ARGUMENT...]",
    .summary = "build and run a CUDA program, with or without a GPU",
    .description =
        "Builds a CUDA program and runs it: on a GPU with nvcc, or else on the emulator,\n"
        "which needs only g++. The program has the arguments after --, standard input\n"
        "and output, and the exit status.\n",
    .examples = "  warpfold run vector_add.cu\n"
                "  warpfold run --check vector_add.cu\n"
                "  warpfold run reduce.cu --device emu -- 1000000\n",
    .options = TAKES(OPTION_DEVICE) | TAKES(OPTION_DEBUG) | TAKES(OPTION_CHECK),
    .passes_arguments = true,
    .run = run_program,
};
