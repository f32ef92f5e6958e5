/* Long calls of the library, without the GIL. Each pauses now and then, at a point where its
 * accumulator is still as it was, to run signal handlers and to let another thread fork. */
#include "native.h"

#include "os/threads.h"

/* Taking the GIL from a busy thread costs Python's switch interval, 5 ms: a twentieth of this. */
enum { MILLISECONDS_BETWEEN_PAUSES = 100 };

/* Sections that change an accumulator are its readers, and a fork is its writer, so that no child
 * gets half a change. No reader waits for the GIL. */
static wf_rwlock fork_lock = WF_RWLOCK_INIT;

/* The innermost section that has paused for a signal handler on this thread. */
static _Thread_local const py_section *paused;

static void hold_off_forks(py_section *section) {
    /* This fails on the thread that is forking, if a hook of its fork makes the call. */
    section->holds_fork_lock = section->changed && wf_rwlock_read(&fork_lock);
}

static void allow_forks(const py_section *section) {
    if (section->holds_fork_lock) wf_rwlock_unlock(&fork_lock);
}

/* False if one raised. */
static bool run_handlers(py_section *section) {
    wf_interrupt_set(NULL);
    section->outer = paused;
    paused = section;
    PyEval_RestoreThread(section->thread);
    const bool has_raised = PyErr_CheckSignals();
    section->thread = PyEval_SaveThread();
    paused = section->outer;
    wf_interrupt_set(&section->interrupt);
    return !has_raised;
}

static bool pause_if_due(wf_interrupt *interrupt) {
    py_section *section = (py_section *)interrupt;
    const int64_t now = wf_clock_coarse_milliseconds();
    if (!section->next_pause) section->next_pause = now + MILLISECONDS_BETWEEN_PAUSES;
    if (now < section->next_pause) return false;
    section->next_pause = 0;
    allow_forks(section);
    /* Only the main thread has handlers. Another that asks for the GIL as Python exits is ended
     * there, and the pool's workers would be left with its stack. */
    const bool must_stop = wf_thread_is_main() && !run_handlers(section);
    hold_off_forks(section);
    return must_stop;
}

bool py_section_begin(py_section *section, const wf_accumulator *changed,
                      const wf_accumulator *read) {
    for (const py_section *each = changed ? paused : NULL; each; each = each->outer) {
        if (each->changed != changed && each->read != changed) continue;
        PyErr_SetString(PyExc_RuntimeError, "a signal handler can't change an accumulator that the "
                                            "interrupted call is using");
        return false;
    }
    *section = (py_section){.interrupt = {.poll = pause_if_due}, .changed = changed, .read = read};
    section->thread = PyEval_SaveThread();
    hold_off_forks(section);
    wf_interrupt_set(&section->interrupt);
    return true;
}

bool py_section_end(py_section *section, wf_status status) {
    wf_interrupt_set(NULL);
    allow_forks(section);
    PyEval_RestoreThread(section->thread);
    if (section->interrupt.requested) return false; /* The handler's exception is set. */
    if (status) py_raise(status);
    return !status;
}

PyObject *py_section_finish(py_section *section, wf_status status) {
    return py_section_end(section, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *before_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyThreadState *thread = PyEval_SaveThread();
    wf_rwlock_write(&fork_lock);
    return py_finish(thread, WF_OK);
}

static PyObject *after_fork_in_parent(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    wf_rwlock_unlock(&fork_lock);
    Py_RETURN_NONE;
}

static void after_fork_in_child(void) {
    fork_lock = (wf_rwlock)WF_RWLOCK_INIT;
}

/* The lock is taken in Python's hook, which comes before those of wf_on_fork take locks that a call
 * may need. It is freed in the child before any Python code runs there. */
bool py_watch_forks(void) {
    if (wf_on_fork(NULL, NULL, after_fork_in_child)) return true;
    PyErr_NoMemory();
    return false;
}

PyMethodDef py_fork_methods[] = {
    {"before_fork", before_fork, METH_NOARGS, NULL},
    {"after_fork_in_parent", after_fork_in_parent, METH_NOARGS, NULL},
    {0},
};
