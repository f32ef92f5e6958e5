#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/status.h"

static bool is_program(const char *path) {
    struct stat facts;
    return !stat(path, &facts) && S_ISREG(facts.st_mode) && !access(path, X_OK);
}

bool wf_program_find(const char *name, wf_path *path) {
    if (strchr(name, '/')) {
        snprintf(path->text, sizeof path->text, "%s", name);
        return is_program(path->text);
    }
    const char *folders = secure_getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin"; *folders;) {
        const int length = (int)strcspn(folders, ":");
        snprintf(path->text, sizeof path->text, "%.*s/%s", length, folders, name);
        if (length && is_program(path->text)) return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

/* Ignored and blocked signals would be inherited, and a compiler that ignores SIGCHLD can't wait
 * for its own children. */
static void reset_signals(posix_spawnattr_t *attributes) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* Gives an errno value. */
static int start(const char *const *arguments, int log, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    reset_signals(&attributes);
    int error = posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    if (!error)
        error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn(child, arguments[0], &actions, &attributes, (char *const *)arguments,
                            environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int wait_for(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) return WF_EXIT_UNKNOWN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

wf_status wf_program_run(const char *const *arguments, wf_buffer *output, int *exit_code) {
    /* Not a pipe, whose end would never come if another thread forked while we held it. */
    const int log = memfd_create("warpfold-log", MFD_CLOEXEC);
    pid_t child = 0;
    int error = log < 0 ? errno : start(arguments, log, &child);
    if (!error) {
        *exit_code = wait_for(child);
        if (lseek(log, 0, SEEK_SET) || !wf_descriptor_read(log, output)) error = errno;
    }
    if (log >= 0) close(log);
    if (!error) return WF_OK;
    return wf_fail(WF_ERROR_SYSTEM, "running %s failed: %s", arguments[0], strerror(error));
}
