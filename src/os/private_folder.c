#include "os/private_folder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/status.h"

#define SCRATCH_PREFIX "warpfold-scratch-"
#define SCRATCH_PATTERN SCRATCH_PREFIX "XXXXXX"

enum { ABANDONED_SECONDS = 24 * 60 * 60 };

static const char *setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static const char *temporary_folder(void) {
    const char *folder = setting("TMPDIR");
    return folder && !access(folder, W_OK | X_OK) ? folder : "/tmp";
}

bool wf_is_ours_alone(const struct stat *facts) {
    return facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

/* Whoever can write a folder above could put a folder of their own in place of ours, unless it is
 * sticky, as /tmp is. Our own group is trusted there: many systems make such folders by default. */
static bool has_safe_parents(wf_path path) {
    struct stat root, facts;
    if (stat("/", &root)) return false;
    for (char *slash; (slash = strrchr(path.text, '/')) && slash != path.text;) {
        *slash = 0;
        if (stat(path.text, &facts)) return false;
        if (facts.st_uid != geteuid() && facts.st_uid != root.st_uid && facts.st_uid) return false;
        const mode_t others = S_IWOTH | (facts.st_gid == getegid() ? 0 : S_IWGRP);
        if (facts.st_mode & others && !(facts.st_mode & S_ISVTX)) return false;
    }
    return true;
}

static bool adopt(const char *wanted, wf_path *folder) {
    struct stat facts;
    return wf_folder_make(wanted) && realpath(wanted, folder->text) &&
           !stat(folder->text, &facts) && S_ISDIR(facts.st_mode) && wf_is_ours_alone(&facts) &&
           has_safe_parents(*folder) && !access(folder->text, R_OK | W_OK | X_OK);
}

static bool adopt_preferred(wf_path *folder) {
    const char *chosen = setting("WARPFOLD_CACHE");
    if (chosen) return adopt(chosen, folder);
    const char *caches = setting("XDG_CACHE_HOME"), *home = setting("HOME");
    if (caches && *caches == '/') return adopt(wf_path_join(caches, "warpfold").text, folder);
    return home && adopt(wf_path_join(home, ".cache/warpfold").text, folder);
}

bool wf_cache_folder(wf_path *folder) {
    if (adopt_preferred(folder)) return true;
    char name[32];
    snprintf(name, sizeof name, "warpfold-%u", (unsigned)geteuid());
    const wf_path spare = wf_path_join(temporary_folder(), name);
    struct stat facts; /* anyone could have left a link under that name */
    return (lstat(spare.text, &facts) || S_ISDIR(facts.st_mode)) && adopt(spare.text, folder);
}

bool wf_scratch_folder_in(const char *parent, wf_path *folder) {
    *folder = wf_path_join(parent, SCRATCH_PATTERN);
    return mkdtemp(folder->text) != NULL;
}

wf_status wf_scratch_folder(wf_path *folder) {
    /* The cache comes first because code can't be loaded from every system's /tmp. */
    wf_path parent;
    if (wf_cache_folder(&parent) && wf_scratch_folder_in(parent.text, folder)) return WF_OK;
    if (realpath(temporary_folder(), parent.text) && wf_scratch_folder_in(parent.text, folder)) {
        if (has_safe_parents(*folder)) return WF_OK;
        rmdir(folder->text);
        return wf_fail(WF_ERROR_SYSTEM,
                       "other users could replace a folder in %s: set WARPFOLD_CACHE to a "
                       "private folder",
                       parent.text);
    }
    return wf_fail(WF_ERROR_SYSTEM,
                   "making a folder in %s failed: %s; set WARPFOLD_CACHE to a private folder",
                   temporary_folder(), strerror(errno));
}

bool wf_is_abandoned_scratch(const char *name, const struct stat *facts) {
    return strlen(name) == strlen(SCRATCH_PATTERN) &&
           !strncmp(name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) &&
           time(NULL) - facts->st_mtime > ABANDONED_SECONDS;
}
