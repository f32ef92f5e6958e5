#include "os/machine.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/integers.h"
#include "os/quota.h"

static bool read_model_name(char *name, size_t capacity) {
    static const char key[] = "model name";
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return false;
    bool found = false;
    char line[256];
    while (!found && fgets(line, sizeof line, file)) {
        const char *value = strchr(line, ':');
        if (!value || strncmp(line, key, sizeof key - 1) != 0) continue;
        value += strspn(value, ": \t");
        found = snprintf(name, capacity, "%.*s", (int)strcspn(value, "\n"), value) > 0;
    }
    fclose(file);
    return found;
}

void wf_machine_processor(char *name, size_t capacity) {
    if (read_model_name(name, capacity)) return;
    struct utsname system;
    snprintf(name, capacity, "%s processor", uname(&system) == 0 ? system.machine : "unknown");
}

uint64_t wf_machine_memory_bytes(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    if (pages <= 0) return 0;
    return wf_smaller((uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE),
                      wf_quota_memory_bytes("/proc/self/cgroup", "/proc/self/mountinfo"));
}

/* Linux copies in a new signal mask before it checks the operation, so an invalid operation changes
 * nothing, and fails with EFAULT only if the mask is unreadable. Unlike the alternatives, this
 * needs no descriptor, and sandboxes allow it. An aligned mask lies within one page. */
bool wf_machine_can_read(const void *address) {
    enum { MASK_BYTES = 8, INVALID_OPERATION = -1 };
    uintptr_t mask = (uintptr_t)address & ~(uintptr_t)(MASK_BYTES - 1);
    if (!mask) return false;
    long result = syscall(SYS_rt_sigprocmask, INVALID_OPERATION, mask, NULL, (size_t)MASK_BYTES);
    return result == 0 || errno != EFAULT;
}
