#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"
#include "device.h"
#include "emulator/cudart/program.h"
#include "text.h"

typedef struct job {
    const settings *chosen;
    wf_device_info device;
    wf_whole_program program;
    wf_buffer source, built;
} job;

static outcome read_source(const char *name, wf_buffer *source) {
    if (strcmp(name, "-") == 0)
        return complain(WRONG_USAGE, "run needs a file: standard input belongs to the program");
    FILE *file = fopen(name, "re");
    const bool was_read = file && wf_buffer_read_all(source, fileno(file));
    const int cause = errno;
    if (file) fclose(file);
    if (!was_read) return complain(FAILED, "%s: %s", name, strerror(cause));
    if (strlen(wf_buffer_text(source)) == source->size) return DONE;
    return complain(FAILED, "%s is not source text in UTF-8: it holds a zero byte", name);
}

/* A compiler's log keeps its lines. */
static outcome report_failure(void) {
    char *text = strdup(wf_last_error()), *rest = text;
    if (!text) return complain(FAILED, "%s", wf_last_error());
    print_message("%s", strsep(&rest, "\n"));
    while (rest && *rest) {
        print_text(stderr, strsep(&rest, "\n"));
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
    const outcome status = open_chosen_device(run->chosen, &device, &run->device);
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
    print_message("running on the emulator (%s)", wf_last_error());
    return describe("emu", &run->device) || build(run) ? report_failure() : DONE;
}

/* Returns only if the program can't be started. */
static outcome become_program(const job *run) {
    /* Undoes what main did, so that the program starts as it would from a shell. */
    signal(SIGXFSZ, SIG_DFL);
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
    fputs("{\"program\": ", stdout);
    print_json_string(stdout, run->program.name);
    printf(", \"device\": \"%s\", \"status\": %d, \"seconds\": %.6f, \"output\": ", run->device.id,
           status, seconds);
    print_json_string(stdout, wf_buffer_text(output));
    puts("}");
}

static outcome run_as_child(const job *run) {
    int ends[2], end_state = 0;
    struct timespec start, end;
    signal(SIGCHLD, SIG_DFL);
    clock_gettime(CLOCK_MONOTONIC, &start);
    const pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0) return complain(FAILED, "starting %s failed: %m", run->program.name);
    if (child == 0) dup2(ends[1], STDOUT_FILENO);
    close(ends[1]);
    if (child == 0) {
        close(ends[0]);
        _exit(become_program(run));
    }
    wf_buffer output = {0};
    const bool was_read = wf_buffer_read_all(&output, ends[0]);
    close(ends[0]);
    while (waitpid(child, &end_state, 0) < 0 && errno == EINTR) continue;
    clock_gettime(CLOCK_MONOTONIC, &end);
    const int status = WIFEXITED(end_state) ? WEXITSTATUS(end_state) : 128 + WTERMSIG(end_state);
    if (was_read)
        print_json(run, status,
                   (double)(end.tv_sec - start.tv_sec) +
                       (double)(end.tv_nsec - start.tv_nsec) / 1e9,
                   &output);
    wf_buffer_free(&output);
    return was_read ? (outcome)status
                    : complain(FAILED, "the program's output is too large to keep");
}

static outcome run_program(const settings *chosen) {
    if (chosen->check && chosen->device && strncmp(chosen->device, "emu", strlen("emu")) != 0)
        return complain(WRONG_USAGE, "--check runs on the emulator, not on --device %s",
                        chosen->device);
    const char *name = chosen->files[0];
    wf_path folder;
    snprintf(folder.text, sizeof folder.text, "%s%s",
             name[0] == '-' || name[0] == '@' || name[0] == '=' ? "./" : "", name);
    job run = {.chosen = chosen};
    outcome status = read_source(name, &run.source);
    run.program = (wf_whole_program){.name = name,
                                     .source = wf_buffer_text(&run.source),
                                     .folder = dirname(folder.text),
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
