/* Writes to standard error: messages, and a bar of progress that makes way for them. */
#include "message.h"

#include <stdarg.h>
#include <stdlib.h>

#include "os/application.h"
#include "os/threads.h"

enum { FIRST_MILLISECONDS = 500, STEP_MILLISECONDS = 100, BAR_CELLS = 24, DEFAULT_COLUMNS = 80 };

#define CLEAR_LINE "\r\033[K"

static struct {
    wf_thread painter;
    wf_descriptor stop; /* a wake-up for the painter */
    bool is_running;
    const wf_progress *progress;
    uint64_t total; /* of the files' sizes; 0 if one is a pipe */
    atomic_bool is_shown, is_painting, is_ending;
} bar;

/* Safe in a signal handler. */
static void erase_bar(void) {
    if (atomic_exchange(&bar.is_shown, false))
        (void)wf_descriptor_write(WF_STANDARD_ERROR, CLEAR_LINE, sizeof CLEAR_LINE - 1);
}

/* The bar stays away while this holds the lock of stderr. */
void print_message(const char *format, ...) {
    char line[WF_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    wf_stream_lock(stderr);
    erase_bar();
    fputs("warpfold: ", stderr);
    wf_print_text(stderr, line);
    fputc('\n', stderr);
    wf_stream_unlock(stderr);
}

/* ---- Painting the bar ------------------------------------------------------------------------ */

static void describe(wf_buffer *line, double seconds) {
    const wf_progress_snapshot now = wf_progress_now(bar.progress);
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
    if (wf_terminal_is_in_background(WF_STANDARD_ERROR)) return;
    const unsigned columns = wf_terminal_columns(WF_STANDARD_ERROR);
    wf_buffer line = {0};
    wf_buffer_print(&line, "\r");
    describe(&line, seconds);
    /* With the return, this leaves the last column free, so that the line can't wrap. */
    wf_buffer_cut(&line, wf_smaller(line.size, columns ? columns : DEFAULT_COLUMNS));
    wf_buffer_print(&line, "\033[K");

    wf_stream_lock(stderr);
    bar.is_painting = true;
    if (!bar.is_ending && !line.failed) {
        bar.is_shown = true;
        (void)wf_descriptor_write(WF_STANDARD_ERROR, line.bytes, line.size);
    }
    bar.is_painting = false;
    wf_stream_unlock(stderr);
    wf_buffer_free(&line);
}

static void *keep_painting(void *unused) {
    const double start = wf_clock_seconds();
    wf_polled stop = {.descriptor = bar.stop, .wanted = WF_READABLE};
    for (int wait = FIRST_MILLISECONDS; wf_poll(&stop, 1, wait) == 0; wait = STEP_MILLISECONDS)
        paint(wf_clock_seconds() - start);
    return unused;
}

/* Runs in a signal handler. The painter blocks every signal, so it is never the thread that waits
 * here. */
static void erase_for_good(void) {
    bar.is_ending = true;
    while (bar.is_painting) wf_sleep_milliseconds(1);
    erase_bar();
}

/* ---- Starting and stopping it ---------------------------------------------------------------- */

typedef struct input_sizes {
    uint64_t bytes;
    bool has_pipe, is_typed;
} input_sizes;

static void measure_file(input_sizes *found, const char *path) {
    if (!path) return;
    wf_file_info file;
    const bool is_standard = strcmp(path, "-") == 0;
    found->is_typed |= is_standard && wf_is_terminal(WF_STANDARD_INPUT);
    if ((is_standard ? wf_descriptor_describe(WF_STANDARD_INPUT, &file)
                     : wf_file_describe(path, &file)) &&
        file.kind == WF_REGULAR_FILE)
        found->bytes += file.size;
    else
        found->has_pipe = true;
}

static void start_bar(const wf_query *query) {
    wf_on_termination(erase_for_good);
    const char *terminal = getenv("TERM");
    if (!wf_is_terminal(WF_STANDARD_ERROR) || (terminal && strcmp(terminal, "dumb") == 0)) return;
    input_sizes found = {0};
    for (uint32_t i = 0; i < query->file_count; i++) measure_file(&found, query->files[i]);
    measure_file(&found, query->with);
    measure_file(&found, query->mask);
    bar.progress = query->progress;
    bar.total = found.has_pipe ? 0 : found.bytes;
    bar.stop = found.is_typed ? WF_NO_DESCRIPTOR : wf_wakeup_open();
    if (bar.stop == WF_NO_DESCRIPTOR) return;
    bar.is_running = wf_thread_start_without_signals(&bar.painter, keep_painting, NULL);
    if (!bar.is_running) wf_descriptor_close(bar.stop);
}

static void stop_bar(void) {
    if (!bar.is_running) return;
    wf_wakeup_set(bar.stop);
    wf_thread_join(bar.painter);
    wf_descriptor_close(bar.stop);
    bar.is_running = false;
    erase_bar();
}

void show_progress(const wf_query *query, bool is_reading) {
    if (is_reading)
        start_bar(query);
    else
        stop_bar();
}
