/* Reads the arguments, and either starts the window or prints the simulation's figures. */
#include "command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "os/threads.h"
#include "smoke.h"

enum { EXIT_USAGE = 2 };

const char *program_name = "warpfold-desktop";

int complain(int status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s: ", program_name);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return status;
}

/* Returns the exit status, having complained if any of standard output was lost. */
static int flush_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return EXIT_SUCCESS;
    return complain(EXIT_FAILURE, "can't write the output: %s", strerror(errno));
}

/* ---- The run with no window ------------------------------------------------------------------ */

/* FNV-1a, a pixel at a time. */
static uint64_t checksum(const uint32_t *picture) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (int i = 0; i < SMOKE_PIXELS; i++) hash = (hash ^ picture[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* Seventeen digits tell any two doubles apart. */
static void print_frame(uint32_t frame, const smoke_figures *figures, const uint32_t *picture) {
    if (frame == 1)
        puts("frame\tenergy\tcentre_x\tcentre_y\tcentre_z\tmin_x\tmin_y\tmin_z\tmax_x\tmax_y\tmax_z"
             "\tpicture");
    printf("%" PRIu32 "\t%.17g", frame, figures->energy);
    const double *const vectors[] = {figures->centre, figures->low, figures->high};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        for (int axis = 0; axis < SMOKE_AXES; axis++) printf("\t%.17g", vectors[i][axis]);
    printf("\t%016" PRIx64 "\n", checksum(picture));
}

static int run_frames(smoke *plume, uint32_t frames, double *seconds) {
    static uint32_t picture[SMOKE_PIXELS];
    int status = EXIT_SUCCESS;
    while (!status && plume->frame < frames) {
        smoke_figures figures;
        const double start = wf_clock_seconds();
        if (smoke_step(plume, &figures, picture))
            return complain(EXIT_FAILURE, "frame %" PRIu32 ": %s", plume->frame, wf_last_error());
        *seconds += wf_clock_seconds() - start;
        print_frame(plume->frame, &figures, picture);
        status = flush_output();
    }
    return status;
}

/* Prints a line of figures for each frame, then the timing. Returns the exit status. */
static int run_headless(wf_device *device, uint32_t particles, uint32_t frames) {
    smoke plume = {0};
    wf_device_info info = {.size = sizeof info};
    const double start = wf_clock_seconds();
    int status = EXIT_SUCCESS;
    if (wf_device_get_info(device, &info) || smoke_open(&plume, device, particles))
        status = complain(EXIT_FAILURE, "%s", wf_last_error());
    const double starting = wf_clock_seconds() - start;
    double running = 0;
    if (!status) status = run_frames(&plume, frames, &running);
    if (!status)
        fprintf(stderr,
                "%s (%s), particles: %" PRIu32 ", frames: %" PRIu32
                ", start: %.3f s, a frame: %.3f ms, frames a second: %.1f\n",
                info.id, info.name, plume.particles, frames, starting, 1e3 * running / frames,
                frames / running);
    smoke_close(&plume);
    return status;
}

/* ---- Arguments ------------------------------------------------------------------------------- */

enum { DEFAULT_FRAMES = 600 };

typedef struct request {
    const char *device;
    uint32_t particles, frames; /* 0 if not given */
    bool headless, help, version;
} request;

static void print_help(bool has_window) {
    printf("Usage: %s [--headless] [--device D] [--particles N] [--frames N]\n\n%s\n\n"
           "  --headless     print each frame's figures with no window%s\n"
           "  --device D     auto, cpu, cuda, cuda:N or emu; auto is a GPU, else the emulator\n"
           "  --particles N  1 to %d; by default %d on a GPU, else %d\n"
           "  --frames N     how many to print with no window; by default %d\n"
           "  --help         print this text\n"
           "  --version      print the version\n",
           program_name,
           has_window ? "Shows smoke that warpfold measures as it moves, and runs the ladder."
                      : "Runs the smoke simulation of warpfold-desktop, and needs no GTK.",
           has_window ? "" : " (always on here)", SMOKE_MAX_PARTICLES, SMOKE_GPU_PARTICLES,
           SMOKE_EMULATOR_PARTICLES, DEFAULT_FRAMES);
}

static int read_count(const char *name, const char *text, uint32_t most, uint32_t *count) {
    const bool digits = !text[strspn(text, "0123456789")];
    const unsigned long long number = digits ? strtoull(text, NULL, 10) : 0; /* saturates */
    if (number < 1 || number > most)
        return complain(EXIT_USAGE, "%s takes a whole number from 1 to %" PRIu32 ", not '%s'", name,
                        most, text);
    *count = (uint32_t)number;
    return EXIT_SUCCESS;
}

/* Whether the word is `name`, alone or before "=". */
static bool is_option(const char *word, const char *name) {
    return strcspn(word, "=") == strlen(name) && strncmp(word, name, strlen(name)) == 0;
}

/* Reads the option at **words, and leaves *words at the last word that it used. */
static int read_option(char ***words, request *asked) {
    const char *word = **words, *equals = strchr(word, '=');
    bool *flag = is_option(word, "--headless")                        ? &asked->headless
                 : is_option(word, "--help") || is_option(word, "-h") ? &asked->help
                 : is_option(word, "--version")                       ? &asked->version
                                                                      : NULL;
    const int length = (int)strcspn(word, "=");
    if (flag) {
        *flag = true;
        return equals ? complain(EXIT_USAGE, "%.*s takes no value", length, word) : EXIT_SUCCESS;
    }
    const bool particles = is_option(word, "--particles"), frames = is_option(word, "--frames");
    if (!particles && !frames && !is_option(word, "--device"))
        return complain(EXIT_USAGE, "unknown %s '%s'; see %s --help",
                        *word == '-' ? "option" : "argument", word, program_name);
    const char *value = equals ? equals + 1 : *++*words;
    if (!value || !*value || strncmp(value, "--", 2) == 0)
        return complain(EXIT_USAGE, "%.*s needs a value", length, word);
    if (particles) return read_count("--particles", value, SMOKE_MAX_PARTICLES, &asked->particles);
    if (frames) return read_count("--frames", value, UINT32_MAX, &asked->frames);
    asked->device = value;
    return EXIT_SUCCESS;
}

static int open_device(const request *asked, wf_device **device) {
    const bool any = strcmp(asked->device, "auto") == 0;
    wf_status status = wf_device_open(any ? "cuda" : asked->device, device);
    if (status && any) {
        if (asked->headless) complain(EXIT_SUCCESS, "using the emulator: %s", wf_last_error());
        status = wf_device_open("emu", device);
    }
    if (!status) return EXIT_SUCCESS;
    return complain(status == WF_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE, "%s", wf_last_error());
}

static int carry_out(const request *asked, window_runner *show) {
    if (asked->help || asked->version) {
        if (asked->help)
            print_help(show != NULL);
        else
            printf("%s %s\n", program_name, wf_version());
        return EXIT_SUCCESS;
    }
    const bool windowed = show && !asked->headless;
    if (windowed && asked->frames) return complain(EXIT_USAGE, "--frames needs --headless");
    wf_device *device = NULL;
    const int status = open_device(asked, &device);
    if (status) return status;
    if (windowed) return show(device, asked->particles);
    return run_headless(device, asked->particles, asked->frames ? asked->frames : DEFAULT_FRAMES);
}

int run_command(int count, char **arguments, window_runner *show) {
    if (!show) program_name = "warpfold-smoke";
    request asked = {.device = "auto", .headless = !show};
    int status = EXIT_SUCCESS;
    for (char **word = arguments + 1; !status && word < arguments + count; word++)
        status = read_option(&word, &asked);
    if (!status) status = carry_out(&asked, show);
    return status ? status : flush_output();
}
