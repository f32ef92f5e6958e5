#include "os/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"

typedef struct controller {
    const char *name; /* in version 1 */
    /* What one group's folder allows, or UINT64_MAX. */
    uint64_t (*read)(const char *folder, bool unified);
} controller;

/* One of the process's groups, and what is asked of it. */
typedef struct query {
    const controller *controller;
    const char *group;
    bool unified; /* version 2 */
} query;

static bool lists(const char *commas, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = commas; (at = strstr(at, name)); at++)
        if ((at == commas || at[-1] == ',') && (!at[length] || at[length] == ',')) return true;
    return false;
}

/* The number in a file's given space-separated field; 0 for "max", or if there is none. */
static long long read_number(const char *folder, const char *name, int field) {
    char path[PATH_MAX], line[64];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    while (field--) strsep(&rest, " ");
    return rest ? strtoll(rest, NULL, 10) : 0;
}

static uint64_t read_processors(const char *folder, bool unified) {
    const long long time = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (time <= 0) return UINT64_MAX;
    const long long period =
        unified ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    if (period <= 0) return UINT64_MAX;
    return (uint64_t)((time - 1) / period) + 1;
}

static uint64_t read_memory(const char *folder, bool unified) {
    const long long bytes =
        read_number(folder, unified ? "memory.max" : "memory.limit_in_bytes", 0);
    return bytes > 0 ? (uint64_t)bytes : UINT64_MAX;
}

/* `root` is the group that appears at `mount_point`. */
static uint64_t mount_quota(const char *mount_point, const char *root, const query *asked) {
    const char *group = asked->group;
    const size_t hidden = strcmp(root, "/") ? strlen(root) : 0;
    if (strncmp(group, root, hidden) != 0 || (group[hidden] && group[hidden] != '/'))
        return UINT64_MAX;
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", mount_point, group + hidden) >= (int)sizeof folder)
        return UINT64_MAX;
    uint64_t quota = asked->controller->read(folder, asked->unified);
    for (char *slash; (slash = strrchr(folder + strlen(mount_point), '/'));) {
        *slash = '\0';
        quota = wf_smaller(quota, asked->controller->read(folder, asked->unified));
    }
    return quota;
}

/* The kernel writes a path's spaces and backslashes as \ooo. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* A line is "id parent device root mount-point ... - type source options". */
static uint64_t mount_line_quota(char *line, const query *asked) {
    char *tail = strstr(line, " - ");
    if (!tail) return UINT64_MAX;
    *tail = '\0';
    tail += 3;
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    const char *options = strsep(&tail, "\n");
    for (int i = 0; i < 3; i++) strsep(&line, " ");
    char *root = strsep(&line, " "), *mount_point = strsep(&line, " ");
    if (!options || !root || !mount_point) return UINT64_MAX;
    if (strcmp(type, asked->unified ? "cgroup2" : "cgroup") != 0 ||
        (!asked->unified && !lists(options, asked->controller->name)))
        return UINT64_MAX;
    return mount_quota(unescape(mount_point), unescape(root), asked);
}

static uint64_t group_quota(const char *mounts_path, const query *asked) {
    FILE *mounts = fopen(mounts_path, "re");
    if (!mounts) return UINT64_MAX;
    uint64_t quota = UINT64_MAX;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, mounts) > 0;)
        quota = wf_smaller(quota, mount_line_quota(line, asked));
    free(line);
    fclose(mounts);
    return quota;
}

static uint64_t tightest(const controller *of, const char *groups_path, const char *mounts_path) {
    FILE *groups = fopen(groups_path, "re");
    if (!groups) return UINT64_MAX;
    uint64_t quota = UINT64_MAX;
    char *line = NULL;
    /* A line is "id:controllers:group", and version 2 names no controllers. */
    for (size_t capacity = 0; getline(&line, &capacity, groups) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (controllers && group && (!*controllers || lists(controllers, of->name)))
            quota = wf_smaller(quota, group_quota(mounts_path, &(query){of, group, !*controllers}));
    }
    free(line);
    fclose(groups);
    return quota;
}

uint32_t wf_quota_processors(const char *groups_path, const char *mounts_path) {
    static const controller cpu = {"cpu", read_processors};
    return (uint32_t)wf_smaller(tightest(&cpu, groups_path, mounts_path), UINT32_MAX);
}

uint64_t wf_quota_memory_bytes(const char *groups_path, const char *mounts_path) {
    static const controller memory = {"memory", read_memory};
    return tightest(&memory, groups_path, mounts_path);
}
