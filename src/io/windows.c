#include "io/windows.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/integers.h"
#include "os/pool.h"

typedef struct sharing {
    wf_reader *reader;
    wf_take_window *take;
    void *context;
    _Atomic uint64_t next; /* element */
    atomic_bool failed;
    wf_error *error; /* for the first to fail */
} sharing;

bool wf_suits_windows(const wf_reader *reader, uint32_t threads) {
    const wf_array_info *info = wf_reader_info(reader);
    /* With fewer windows than this, a thread would wait long for the last. */
    const uint64_t least = (uint64_t)2 * threads * WF_WINDOW_BYTES;
    return threads > 1 && threads <= WF_MOST_WINDOWS && wf_reader_is_plain(reader) &&
           info->count * wf_type_size(info->type) >= least;
}

static bool take_one(const sharing *job, uint32_t worker, uint64_t first, uint64_t count,
                     wf_error *error) {
    wf_mapping *window = wf_reader_map(job->reader, first, count);
    if (window) {
        const wf_chunk chunk = {wf_mapping_data(window), count};
        const bool done = job->take(job->context, worker, chunk, first, error) &&
                          wf_reader_check_window(job->reader, window, error);
        wf_mapping_close(window);
        return done;
    }
    void *copy = malloc(count * wf_type_size(wf_reader_info(job->reader)->type));
    if (!copy) return wf_refuse(error, "out of memory");
    const bool done = wf_reader_read(job->reader, first, count, copy, error) &&
                      job->take(job->context, worker, (wf_chunk){copy, count}, first, error);
    free(copy);
    return done;
}

static void work(void *context, uint32_t worker) {
    sharing *job = context;
    const wf_array_info *info = wf_reader_info(job->reader);
    const uint64_t step = WF_WINDOW_BYTES / wf_type_size(info->type);
    wf_error error;
    for (uint64_t first;
         !job->failed && (first = atomic_fetch_add(&job->next, step)) < info->count;)
        if (!take_one(job, worker, first, wf_smaller(step, info->count - first), &error) &&
            !atomic_exchange(&job->failed, true))
            *job->error = error;
}

bool wf_share_windows(wf_reader *reader, uint32_t threads, wf_take_window *take, void *context,
                      wf_error *error) {
    sharing job = {.reader = reader, .take = take, .context = context, .error = error};
    wf_pool_run(threads, work, &job);
    return !job.failed && wf_reader_finish(reader, error);
}
