/* Long calls of the library, without the GIL. Each pauses now and then, at a point where its
 * accumulator is still as it was, to run signal handlers and to let another thread fork. */
#include "native.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Taking the GIL from a busy thread costs Python's switch interval, 5 ms: a twentieth of this. */
enum { MILLISECONDS_BETWEEN_PAUSES = 100 };

/* Calls that change an accumulator are its readers, and a fork is its writer, so that no child gets
 * half a change. No reader waits for the GIL. */
static pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* The innermost call that has paused for a signal handler on this thread. */
static _Thread_local const py_call *paused;

static void enter_gate(py_call *call) {
    /* This fails on the thread that has closed the gate, if a hook of its fork makes the call. */
    call->is_in_gate = call->changed && !pthread_rwlock_rdlock(&fork_gate);
}

static void leave_gate(const py_call *call) {
    if (call->is_in_gate) pthread_rwlock_unlock(&fork_gate);
}

/* False if one raised. */
static bool run_handlers(py_call *call) {
    wf_interrupt_set(NULL);
    call->outer = paused;
    paused = call;
    PyEval_RestoreThread(call->thread);
    const bool has_raised = PyErr_CheckSignals();
    call->thread = PyEval_SaveThread();
    paused = call->outer;
    wf_interrupt_set(&call->interrupt);
    return !has_raised;
}

static bool pause_if_due(wf_interrupt *interrupt) {
    py_call *call = (py_call *)interrupt;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    const int64_t now = time.tv_sec * INT64_C(1000) + time.tv_nsec / 1000000;
    if (!call->next_pause) call->next_pause = now + MILLISECONDS_BETWEEN_PAUSES;
    if (now < call->next_pause) return false;
    call->next_pause = 0;
    leave_gate(call);
    /* Only the main thread has handlers. Another that asks for the GIL as Python exits is ended
     * there, and the pool's workers would be left with its stack. */
    const bool must_stop = syscall(SYS_gettid) == getpid() && !run_handlers(call);
    enter_gate(call);
    return must_stop;
}

bool py_call_begin(py_call *call, const wf_accumulator *changed, const wf_accumulator *read) {
    for (const py_call *each = changed ? paused : NULL; each; each = each->outer) {
        if (each->changed != changed && each->read != changed) continue;
        PyErr_SetString(PyExc_RuntimeError, "a signal handler can't change an accumulator that the "
                                            "interrupted call is using");
        return false;
    }
    *call = (py_call){.interrupt = {.poll = pause_if_due}, .changed = changed, .read = read};
    call->thread = PyEval_SaveThread();
    enter_gate(call);
    wf_interrupt_set(&call->interrupt);
    return true;
}

bool py_call_end(py_call *call) {
    wf_interrupt_set(NULL);
    leave_gate(call);
    PyEval_RestoreThread(call->thread);
    return !call->interrupt.requested;
}

PyObject *py_call_finish(py_call *call, wf_status status) {
    if (!py_call_end(call)) return NULL;
    return status ? py_raise(status) : Py_NewRef(Py_None);
}

static PyObject *before_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyThreadState *thread = PyEval_SaveThread();
    pthread_rwlock_wrlock(&fork_gate);
    return py_finish(thread, WF_OK);
}

static PyObject *after_fork_in_parent(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    pthread_rwlock_unlock(&fork_gate);
    Py_RETURN_NONE;
}

static void after_fork_in_child(void) {
    fork_gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

/* The gate closes in Python's hook, which comes before those of pthread_atfork take locks that a
 * call may need. It opens in the child before any Python code runs there. */
bool py_call_prepare(void) {
    if (!pthread_atfork(NULL, NULL, after_fork_in_child)) return true;
    PyErr_NoMemory();
    return false;
}

PyMethodDef py_call_methods[] = {
    {"before_fork", before_fork, METH_NOARGS, NULL},
    {"after_fork_in_parent", after_fork_in_parent, METH_NOARGS, NULL},
    {0},
};
