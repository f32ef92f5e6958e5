#include "progress.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/integers.h"
#include "io/progress.h"
#include "os/files.h"

enum { FIRST_MILLISECONDS = 500, STEP_MILLISECONDS = 100, BAR_CELLS = 24, DEFAULT_COLUMNS = 80 };

#define CLEAR_LINE "\r\033[K"

static struct {
    pthread_t main_thread, painter;
    int stop; /* an eventfd */
    bool is_running;
    uint64_t total; /* of the files' sizes; 0 if one is a pipe */
    atomic_bool is_shown, is_painting, is_ending;
} bar;

void erase_progress(void) {
    if (atomic_exchange(&bar.is_shown, false))
        (void)wf_descriptor_write(STDERR_FILENO, CLEAR_LINE, sizeof CLEAR_LINE - 1);
}

/* ---- Painting -------------------------------------------------------------------------------- */

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void describe(wf_buffer *line, double seconds) {
    const wf_progress now = wf_progress_now();
    const double done = (double)now.consumed, total = (double)wf_larger(bar.total, now.expected);
    const bool has_end = bar.total && done > 0;
    if (has_end) {
        const double share = done < total ? done / total : 1;
        wf_buffer_print(line, "%3d%% [", (int)(100 * share));
        for (int i = 0; i < BAR_CELLS; i++)
            wf_buffer_add(line, i < (int)(BAR_CELLS * share) ? "#" : "-", 1);
        wf_buffer_print(line, "] ");
    }
    wf_buffer_print(line, "%.0f MB read, %.0f MB/s", done / 1e6, done / 1e6 / seconds);
    if (has_end && done < total)
        wf_buffer_print(line, ", %.0f s left", (total - done) / done * seconds);
}

/* A job in the background leaves the terminal to the one in front. */
static void paint(double seconds) {
    const pid_t in_front = tcgetpgrp(STDERR_FILENO);
    if (in_front > 0 && in_front != getpgrp()) return;
    struct winsize window = {0};
    (void)ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    wf_buffer line = {0};
    wf_buffer_print(&line, "\r");
    describe(&line, seconds);
    /* With the return, this leaves the last column free, so that the line can't wrap. */
    wf_buffer_cut(&line, wf_smaller(line.size, window.ws_col ? window.ws_col : DEFAULT_COLUMNS));
    wf_buffer_print(&line, "\033[K");

    flockfile(stderr);
    bar.is_painting = true;
    if (!bar.is_ending && !line.failed) {
        bar.is_shown = true;
        (void)wf_descriptor_write(STDERR_FILENO, line.bytes, line.size);
    }
    bar.is_painting = false;
    funlockfile(stderr);
    wf_buffer_free(&line);
}

static void *keep_painting(void *unused) {
    const double start = seconds_now();
    struct pollfd stop = {.fd = bar.stop, .events = POLLIN};
    for (int wait = FIRST_MILLISECONDS; poll(&stop, 1, wait) == 0; wait = STEP_MILLISECONDS)
        paint(seconds_now() - start);
    return unused;
}

/* ---- Signals --------------------------------------------------------------------------------- */

/* The painter blocks every signal, so it is never the thread that waits here. */
static void end_by_signal(int number) {
    const int saved_errno = errno;
    if (pthread_equal(pthread_self(), bar.main_thread)) {
        bar.is_ending = true;
        while (bar.is_painting) (void)poll(NULL, 0, 1);
        erase_progress();
        (void)signal(number, SIG_DFL);
    }
    (void)pthread_kill(bar.main_thread, number);
    errno = saved_errno;
}

/* One that is ignored, as under nohup, stays so. */
static void catch_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    bar.main_thread = pthread_self();
    const struct sigaction action = {.sa_handler = end_by_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction earlier;
        if (sigaction(endings[i], NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL)
            (void)sigaction(endings[i], &action, NULL);
    }
}

/* ---- Starting and stopping ------------------------------------------------------------------- */

typedef struct survey {
    uint64_t bytes;
    bool has_pipe, is_typed;
} survey;

static void survey_file(survey *found, const char *path) {
    if (!path) return;
    struct stat status;
    const bool is_standard = strcmp(path, "-") == 0;
    found->is_typed |= is_standard && isatty(STDIN_FILENO);
    if ((is_standard ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
        S_ISREG(status.st_mode))
        found->bytes += (uint64_t)status.st_size;
    else
        found->has_pipe = true;
}

void start_progress(const settings *chosen) {
    catch_signals();
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) return;
    survey found = {0};
    for (int i = 0; i < chosen->file_count; i++) survey_file(&found, chosen->files[i]);
    survey_file(&found, chosen->with);
    survey_file(&found, chosen->mask);
    bar.total = found.has_pipe ? 0 : found.bytes;
    bar.stop = found.is_typed ? -1 : eventfd(0, EFD_CLOEXEC);
    if (bar.stop < 0) return;

    sigset_t all, earlier;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_BLOCK, &all, &earlier);
    bar.is_running = pthread_create(&bar.painter, NULL, keep_painting, NULL) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (!bar.is_running) (void)close(bar.stop);
}

void stop_progress(void) {
    if (!bar.is_running) return;
    (void)eventfd_write(bar.stop, 1);
    (void)pthread_join(bar.painter, NULL);
    (void)close(bar.stop);
    bar.is_running = false;
    erase_progress();
}
