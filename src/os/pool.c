#include "os/pool.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <time.h>

#include "core/interrupt.h"
#include "os/float_mode.h"
#include "os/quota.h"

enum {
    /* About what a sleep and a wake-up cost, so that spinning at most doubles that. */
    SPIN_NANOSECONDS = 50000,
    /* How often a caller that waits for the workers polls its interrupt. */
    POLL_NANOSECONDS = 20000000,
    /* Linux's largest configuration; the kernel refuses a mask smaller than its own. */
    MOST_PROCESSORS = 8192
};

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
    pthread_mutex_t lock;
    pthread_cond_t job_posted, job_finished;
    job *jobs;         /* those with seats left, oldest first */
    atomic_uint seats; /* how many more workers they would take */
    uint32_t workers, sleepers;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .job_posted = PTHREAD_COND_INITIALIZER,
          .job_finished = PTHREAD_COND_INITIALIZER};

uint32_t wf_default_threads(void) {
    static atomic_uint known_quota;
    uint32_t quota = known_quota;
    if (!quota)
        known_quota = quota = wf_quota_processors("/proc/self/cgroup", "/proc/self/mountinfo");
    cpu_set_t mask[MOST_PROCESSORS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask)) return 1;
    uint32_t threads = (uint32_t)CPU_COUNT_S(sizeof mask, mask);
    if (threads > quota) threads = quota;
    return threads < WF_MAX_THREADS ? threads : WF_MAX_THREADS;
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Waits briefly for a counter to become zero, or nonzero, and says whether it did. */
static bool spin_until(const atomic_uint *counter, bool nonzero) {
    const int64_t deadline = nanoseconds() + SPIN_NANOSECONDS;
    while ((*counter != 0) != nonzero) {
        if (nanoseconds() > deadline) return false;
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
    spin_until(&pool.seats, true);
    pthread_mutex_lock(&pool.lock);
    pool.sleepers++;
    while (!pool.jobs) pthread_cond_wait(&pool.job_posted, &pool.lock);
    pool.sleepers--;
    return pool.jobs;
}

static void *serve(void *unused) {
    pthread_setname_np(pthread_self(), "warpfold");
    for (;;) {
        job *task = await_job();
        const uint32_t worker = task->joined++;
        task->running++;
        pool.seats--;
        if (task->joined == task->threads) pool.jobs = task->next;
        pthread_mutex_unlock(&pool.lock);

        wf_interrupt_set(task->interrupt);
        work_in_default_mode(task, worker);

        pthread_mutex_lock(&pool.lock);
        if (!--task->running) pthread_cond_broadcast(&pool.job_finished);
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

/* Workers inherit a full signal mask, so that the program's handlers run on its own threads. The
 * exceptions are faults, which the thread itself causes: blocking one would bypass its handler. */
static void start_workers(uint32_t wanted) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    for (pthread_t thread; pool.workers < wanted && !pthread_create(&thread, NULL, serve, NULL);) {
        pthread_detach(thread);
        pool.workers++;
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

/* A child has none of the threads that held the lock, waited, or owned the jobs. */
static void reset_in_child(void) {
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.job_posted, NULL);
    pthread_cond_init(&pool.job_finished, NULL);
    pool.jobs = NULL;
    pool.seats = pool.workers = pool.sleepers = 0;
}

/* Workers last as long as the process, so dlclose must leave their code mapped, whether that is
 * libwarpfold.so or a plug-in that links the static library. The program itself is never unloaded,
 * and dladdr names it by argv[0], which may be any path: dlopen would read from it. */
static void pin_code(void) {
    Dl_info module, program;
    if (!dladdr(&pool, &module)) return;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    if (dladdr((void *)getauxval(AT_PHDR), &program) && program.dli_fbase == module.dli_fbase)
        return;
    if (!dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) dlerror();
}

/* Says whether workers may be started. Both steps are harmless to repeat, so racing threads need
 * no lock, which could deadlock with the loader's. */
static bool prepare_process(void) {
    static atomic_bool prepared;
    if (prepared) return true;
    if (pthread_atfork(NULL, NULL, reset_in_child)) return false;
    pin_code();
    prepared = true;
    return true;
}

static void post(job *task) {
    const uint32_t seats = task->threads - 1;
    pthread_mutex_lock(&pool.lock);
    if (pool.workers < seats) start_workers(seats);
    job **link = &pool.jobs;
    while (*link) link = &(*link)->next;
    *link = task;
    pool.seats += seats;
    const uint32_t sleepers = pool.sleepers;
    pthread_mutex_unlock(&pool.lock);
    if (seats >= sleepers)
        pthread_cond_broadcast(&pool.job_posted);
    else
        for (uint32_t i = 0; i < seats; i++) pthread_cond_signal(&pool.job_posted);
}

/* With the lock held. Only the caller can poll its interrupt, so it wakes to do that. */
static void await_finish(const job *task) {
    if (!task->interrupt) {
        pthread_cond_wait(&pool.job_finished, &pool.lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += POLL_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&pool.job_finished, &pool.lock, &until);
    pthread_mutex_unlock(&pool.lock);
    wf_interrupted();
    pthread_mutex_lock(&pool.lock);
}

/* Withdraws the seats that nobody took, and waits for the workers that did come. */
static void finish(job *task) {
    pthread_mutex_lock(&pool.lock);
    job **link = &pool.jobs;
    while (*link && *link != task) link = &(*link)->next;
    if (*link) *link = task->next;
    pool.seats -= task->threads - task->joined;
    pthread_mutex_unlock(&pool.lock);
    if (spin_until(&task->running, false)) return;
    pthread_mutex_lock(&pool.lock);
    while (task->running) await_finish(task);
    pthread_mutex_unlock(&pool.lock);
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
    task.interrupt = wf_interrupt_current();
    post(&task);
    work_in_default_mode(&task, 0);
    finish(&task);
    pthread_setcancelstate(cancellable, NULL);
}
