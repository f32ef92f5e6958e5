/* Settings and child processes, on Linux. */
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char *wf_trusted_setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

unsigned wf_user_id(void) {
    return geteuid();
}

wf_path wf_own_program_link(void) {
    wf_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/exe", (int)getpid());
    return path;
}

wf_path wf_own_descriptor_link(wf_descriptor descriptor) {
    wf_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", (int)getpid(), descriptor);
    return path;
}

/* ---- Child processes ---- */

static bool is_program(const char *path) {
    wf_file_info info;
    return wf_file_describe(path, &info) && info.kind == WF_REGULAR_FILE &&
           wf_path_allows(path, WF_MAY_EXECUTE);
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
}

bool wf_process_start(const char *path, const char *const *arguments,
                      const wf_descriptor streams[3], bool detached, wf_process *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    reset_signals(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (detached ? POSIX_SPAWN_SETPGROUP : 0));
    int error = 0;
    for (int i = 0; i < 3 && !error; i++)
        if (streams[i] >= 0) error = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    /* Last, since in a process with no standard input, an output may have that number. */
    if (!error && streams[STDIN_FILENO] < 0)
        error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn(child, path, &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error) errno = error;
    return !error;
}

wf_exit wf_process_wait(wf_process child) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return (wf_exit){WF_EXIT_UNKNOWN, NULL};
    if (WIFEXITED(status)) return (wf_exit){WEXITSTATUS(status), NULL};
    return (wf_exit){128 + WTERMSIG(status), strsignal(WTERMSIG(status))};
}

void wf_process_kill(wf_process child) {
    kill(child, SIGKILL);
}
