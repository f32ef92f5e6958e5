/* The worker's own side. */
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arguments.h"
#include "commands.h"
#include "core/integers.h"
#include "data_file.h"
#include "reduction.h"
#include "settle.h"
#include "summary.h"
#include "text.h"
#include "worker.h"

enum { MAX_SERIES = 16384, MAX_THREADS = 4, OWN_WORDS = 3 };
enum { MEMORY_BYTES = 512 << 20, STACK_BYTES = 8 << 20 };

static void lower_limit(int resource, rlim_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur <= most) return;
    limit.rlim_cur = most;
    (void)setrlimit(resource, &limit);
}

static char overflow_message[2048];

static void end_for_overflow(int number) {
    (void)number;
    const ssize_t written = write(STDERR_FILENO, overflow_message, strlen(overflow_message));
    _exit(written > 0 ? TOO_LARGE : FAILED);
}

/* An archive that can't be read in order is copied to a temporary file, after any gzip is undone.
 */
static void confine(uint64_t max_bytes) {
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    snprintf(overflow_message, sizeof overflow_message,
             "the file unpacks to more than %" PRIu64 " bytes (set by --max-bytes)\n", max_bytes);
    signal(SIGXFSZ, end_for_overflow);
    lower_limit(RLIMIT_FSIZE, max_bytes);
    lower_limit(RLIMIT_CORE, 0);
    /* Stacks count as data, and by default each is as large as `ulimit -s`. */
    pthread_attr_t threads;
    pthread_attr_init(&threads);
    pthread_attr_setstacksize(&threads, STACK_BYTES);
    (void)pthread_setattr_default_np(&threads);
    pthread_attr_destroy(&threads);
    /* A sanitizer's shadow memory would count. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    lower_limit(RLIMIT_DATA, MEMORY_BYTES);
#endif
}

static void start_object(const series *each) {
    fputs("{\"name\":", stdout);
    if (title_of(each))
        print_json_string(stdout, title_of(each));
    else
        fputs("null", stdout);
}

static void print_series(const series *each) {
    start_object(each);
    printf(",\"type\":\"%s\",\"missing\":\"%" PRIu64 "\",\"skipped_words\":\"%" PRIu64 "\"",
           each->is_integer ? "integer" : "float", each->missing, each->skipped_words);
    for (int field = 0; field < STATS_FIELDS; field++) {
        const value cell = stats_value(&each->found, field, 0);
        spelling room;
        if (cell.type)
            printf(",\"%s\":\"%s\"", stats_label(field), text_of(&cell, &room));
        else
            printf(",\"%s\":null", stats_label(field));
    }
    putchar('}');
}

static void print_left_out(const report *all) {
    const char *lead = "";
    for (size_t i = 0; i < all->count; i++) {
        const series *each = all->items[i];
        if (!each->is_wanted || !each->fault) continue;
        fputs(lead, stdout);
        start_object(each);
        fputs(",\"error\":", stdout);
        print_json_string(stdout, each->fault);
        putchar('}');
        lead = ",";
    }
}

static outcome print_report(report *all, const settings *chosen) {
    if (all->count > MAX_SERIES)
        return complain(TOO_LARGE,
                        "%s: this has %zu arrays, and the server shows at most %d; choose some "
                        "with --column",
                        name_of("-"), all->count, MAX_SERIES);
    fputs("{\"left_out\":[", stdout);
    print_left_out(all);
    leave_out_the_rest(all, chosen);
    fputs("],\"series\":[", stdout);
    for (size_t i = 0; i < all->count; i++) {
        if (i) putchar(',');
        print_series(all->items[i]);
    }
    fputs("]}", stdout);
    return fflush(stdout) == 0 ? DONE : FAILED;
}

outcome run_worker(int argc, char **argv) {
    if (argc <= OWN_WORDS) return complain(WRONG_USAGE, "%s is for the server's use", WORKER_WORD);
    confine(strtoull(argv[2], NULL, 10));
    name_standard_input(argv[3]);

    const command *named;
    settings chosen;
    wf_device *cpu;
    wf_device_info info;
    report all = {0};
    outcome status =
        parse_arguments(argc - OWN_WORDS, argv + OWN_WORDS, all_commands(), &named, &chosen);
    if (!status) status = open_chosen_device(&chosen, &cpu, &info);
    if (!status) {
        chosen.threads = (uint32_t)wf_smaller(info.cores, MAX_THREADS);
        status = reduce_files(&chosen, &all);
    }
    if (!status) status = print_report(&all, &chosen);
    free_report(&all);
    free_settings(&chosen);
    return status;
}
