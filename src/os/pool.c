/* The pool of worker threads. A caller posts a job and works on it too; an idle worker spins
 * briefly for the next job, and then sleeps. */
#include "os/pool.h"

#include "os/library.h"
#include "os/machine.h"
#include "os/threads.h"

enum {
    /* About what a sleep and a wake-up cost, so that spinning at most doubles that. */
    SPIN_NANOSECONDS = 50000,
    /* How often a caller that waits for the workers polls its interrupt. */
    POLL_NANOSECONDS = 20000000
};

/* ---- Interrupts ---- */

static _Thread_local wf_interrupt *interrupt_here;
static _Thread_local bool polls_here; /* false on a worker, which only reads its caller's answer */

void wf_interrupt_set(wf_interrupt *interrupt) {
    interrupt_here = interrupt;
    polls_here = true;
}

bool wf_interrupted(void) {
    wf_interrupt *interrupt = interrupt_here;
    if (!interrupt) return false;
    if (!interrupt->requested && polls_here && interrupt->poll(interrupt))
        interrupt->requested = true;
    return interrupt->requested;
}

/* ---- The pool ---- */

/* One call of wf_pool_run, on its caller's stack. */
typedef struct job {
    struct job *next;
    void (*work)(void *context, uint32_t worker);
    void *context;
    wf_interrupt *interrupt; /* the caller's */
    uint32_t threads, joined;
    atomic_uint running; /* workers inside `work`; the job may vanish as soon as this is 0 */
} job;

/* `lock` guards every change, here and in the jobs. The atomics are also read by spinning. */
static struct {
    wf_mutex lock;
    wf_condition job_posted, job_finished;
    job *jobs;             /* those that want more workers, oldest first */
    atomic_uint vacancies; /* how many more workers they would take */
    uint32_t workers, sleepers;
} pool = {
    .lock = WF_MUTEX_INIT, .job_posted = WF_CONDITION_INIT, .job_finished = WF_CONDITION_INIT};

uint32_t wf_default_threads(void) {
    const uint32_t threads = wf_machine_processors();
    return threads < WF_MAX_THREADS ? threads : WF_MAX_THREADS;
}

/* Waits briefly for a counter to become zero, or nonzero, and says whether it did. */
static bool spin_until(const atomic_uint *counter, bool nonzero) {
    const int64_t deadline = wf_clock_nanoseconds() + SPIN_NANOSECONDS;
    while ((*counter != 0) != nonzero) {
        if (wf_clock_nanoseconds() > deadline) return false;
#ifdef __x86_64__
        __builtin_ia32_pause();
#else
        __asm__ volatile("yield");
#endif
    }
    return true;
}

static void work_in_default_mode(const job *task, uint32_t worker) {
    const wf_float_mode saved = wf_float_mode_enter_default();
    task->work(task->context, worker);
    wf_float_mode_restore(saved);
}

/* Takes the lock, and returns with it held once there is a job. */
static job *await_job(void) {
    spin_until(&pool.vacancies, true);
    wf_mutex_lock(&pool.lock);
    pool.sleepers++;
    while (!pool.jobs) wf_condition_wait(&pool.job_posted, &pool.lock);
    pool.sleepers--;
    return pool.jobs;
}

static void *serve(void *unused) {
    pthread_setname_np(pthread_self(), "warpfold");
    for (;;) {
        job *task = await_job();
        const uint32_t worker = task->joined++;
        task->running++;
        pool.vacancies--;
        if (task->joined == task->threads) pool.jobs = task->next;
        wf_mutex_unlock(&pool.lock);

        interrupt_here = task->interrupt;
        work_in_default_mode(task, worker);

        wf_mutex_lock(&pool.lock);
        if (!--task->running) wf_condition_broadcast(&pool.job_finished);
        wf_mutex_unlock(&pool.lock);
    }
    return unused;
}

static void start_workers(uint32_t wanted) {
    for (wf_thread thread;
         pool.workers < wanted && wf_thread_start_without_signals(&thread, serve, NULL);) {
        pthread_detach(thread);
        pool.workers++;
    }
}

/* A child has none of the threads that held the lock, waited, or owned the jobs. */
static void reset_in_child(void) {
    wf_mutex_init(&pool.lock);
    wf_condition_init(&pool.job_posted);
    wf_condition_init(&pool.job_finished);
    pool.jobs = NULL;
    pool.vacancies = pool.workers = pool.sleepers = 0;
}

/* Says whether workers may be started. Both steps are harmless to repeat, so racing threads need
 * no lock, which could deadlock with the loader's. */
static bool prepare_process(void) {
    static atomic_bool prepared;
    if (prepared) return true;
    if (!wf_on_fork(NULL, NULL, reset_in_child)) return false;
    /* Workers last as long as the process, so their code must too, whether that is libwarpfold.so
     * or a plug-in that links the static library. */
    wf_binary_pin();
    prepared = true;
    return true;
}

static void post(job *task) {
    const uint32_t vacancies = task->threads - 1;
    wf_mutex_lock(&pool.lock);
    if (pool.workers < vacancies) start_workers(vacancies);
    job **link = &pool.jobs;
    while (*link) link = &(*link)->next;
    *link = task;
    pool.vacancies += vacancies;
    const uint32_t sleepers = pool.sleepers;
    wf_mutex_unlock(&pool.lock);
    if (vacancies >= sleepers)
        wf_condition_broadcast(&pool.job_posted);
    else
        for (uint32_t i = 0; i < vacancies; i++) wf_condition_signal(&pool.job_posted);
}

/* With the lock held. Only the caller can poll its interrupt, so it wakes to do that. */
static void await_finish(const job *task) {
    if (!task->interrupt) {
        wf_condition_wait(&pool.job_finished, &pool.lock);
        return;
    }
    wf_condition_wait_until(&pool.job_finished, &pool.lock,
                            wf_clock_seconds() + 1e-9 * POLL_NANOSECONDS);
    wf_mutex_unlock(&pool.lock);
    wf_interrupted();
    wf_mutex_lock(&pool.lock);
}

/* Withdraws the vacancies that nobody filled, and waits for the workers that did come. */
static void finish(job *task) {
    wf_mutex_lock(&pool.lock);
    job **link = &pool.jobs;
    while (*link && *link != task) link = &(*link)->next;
    if (*link) *link = task->next;
    pool.vacancies -= task->threads - task->joined;
    wf_mutex_unlock(&pool.lock);
    if (spin_until(&task->running, false)) return;
    wf_mutex_lock(&pool.lock);
    while (task->running) await_finish(task);
    wf_mutex_unlock(&pool.lock);
}

void wf_pool_run(uint32_t threads, void (*work)(void *context, uint32_t worker), void *context) {
    job task = {.work = work,
                .context = context,
                .threads = threads < WF_MAX_THREADS ? threads : WF_MAX_THREADS,
                .joined = 1};
    if (threads <= 1 || !prepare_process()) {
        work_in_default_mode(&task, 0);
        return;
    }
    /* Cancelling the caller would free the stack that the workers are using. */
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    task.interrupt = interrupt_here;
    post(&task);
    work_in_default_mode(&task, 0);
    finish(&task);
    pthread_setcancelstate(cancellable, NULL);
}
