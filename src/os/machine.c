/* The processor and its quotas, on Linux with x86-64 or AArch64. */
#include "os/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "warpfold runs on x86-64 and AArch64"
#endif

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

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

uint32_t wf_machine_processors(void) {
    /* Linux's largest configuration; the kernel refuses a mask smaller than its own. */
    enum { MOST_PROCESSORS = 8192 };
    static atomic_uint known_quota;
    uint32_t quota = known_quota;
    if (!quota)
        known_quota = quota = wf_quota_processors("/proc/self/cgroup", "/proc/self/mountinfo");
    cpu_set_t mask[MOST_PROCESSORS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask)) return 1;
    return (uint32_t)smaller((uint64_t)CPU_COUNT_S(sizeof mask, mask), quota);
}

uint64_t wf_machine_memory_bytes(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    if (pages <= 0) return 0;
    return smaller((uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE),
                   wf_quota_memory_bytes("/proc/self/cgroup", "/proc/self/mountinfo"));
}

bool wf_machine_random(void *bytes, size_t size) {
    return getrandom(bytes, size, 0) == (ssize_t)size;
}

void wf_machine_flush_cache(const void *start, size_t bytes) {
    enum { LINE_BYTES = 64 };
    const char *line = (const char *)start - (uintptr_t)start % LINE_BYTES;
    const char *end = (const char *)start + bytes;
#ifdef __x86_64__
    /* clflushopt is many times quicker, as one need not wait for the last. */
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_CLFLUSHOPT))
        for (; line < end; line += LINE_BYTES) __asm__ volatile("clflushopt %0" : : "m"(*line));
    else
        for (; line < end; line += LINE_BYTES) __asm__ volatile("clflush %0" : : "m"(*line));
    __asm__ volatile("mfence" : : : "memory");
#else
    for (; line < end; line += LINE_BYTES) __asm__ volatile("dc civac, %0" : : "r"(line));
    __asm__ volatile("dsb sy" : : : "memory");
#endif
}

/* ---- Vector instructions ---- */

#ifdef WF_PORTABLE_ONLY

static unsigned detect_tiers(void) {
    return 1U << WF_TIER_PORTABLE;
}

#elif defined(__x86_64__)

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* A bit for each tier whose instructions exist, and whose registers the kernel preserves. */
static unsigned detect_tiers(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };
    unsigned tiers = 1U << WF_TIER_PORTABLE, eax, ebx, ecx, edx, state;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_POPCNT))
        return tiers;
    __asm__ volatile("xgetbv" : "=a"(state), "=d"(edx) : "c"(0));
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(state, YMM_STATE) ||
        !has_all(ebx, bit_AVX2 | bit_BMI | bit_BMI2))
        return tiers;
    tiers |= 1U << WF_TIER_AVX2;
    if (has_all(state, ZMM_STATE) &&
        has_all(ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL))
        tiers |= 1U << WF_TIER_AVX512;
    return tiers;
}

#else

/* NEON is part of AArch64's Linux ABI. */
static unsigned detect_tiers(void) {
    return 1U << WF_TIER_PORTABLE | 1U << WF_TIER_NEON;
}

#endif

bool wf_tier_is_supported(wf_tier tier) {
    /* Under a hypervisor CPUID takes microseconds. */
    static atomic_uint known_tiers;
    unsigned tiers = known_tiers;
    if (!tiers) known_tiers = tiers = detect_tiers();
    return tiers >> tier & 1;
}

const char *wf_tier_name(wf_tier tier) {
    static const char *const names[WF_TIERS] = {"portable", "neon", "avx2", "avx512"};
    return names[tier];
}

/* ---- The floating-point mode ---- */

/* Writing a control register can stall the pipeline, so it is written only to change it. */
#if defined(__x86_64__)

/* MXCSR holds both. The x87 unit has its own, but serves only long double, which we don't use. */
enum { FLAG_BITS = 0x3f, DEFAULT_CONTROL = 0x1f80 };

wf_float_mode wf_float_mode_enter_default(void) {
    const uint32_t both = _mm_getcsr();
    const wf_float_mode saved = {both & ~(uint32_t)FLAG_BITS, both & FLAG_BITS};
    if (saved.control != DEFAULT_CONTROL) _mm_setcsr(DEFAULT_CONTROL);
    return saved;
}

void wf_float_mode_restore(wf_float_mode saved) {
    const uint32_t both = (uint32_t)(saved.control | saved.flags);
    if (_mm_getcsr() != both) _mm_setcsr(both);
}

#else

static wf_float_mode current_mode(void) {
    wf_float_mode mode;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(mode.control), "=r"(mode.flags));
    return mode;
}

static void set_control(uint64_t control) {
    __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
}

wf_float_mode wf_float_mode_enter_default(void) {
    const wf_float_mode saved = current_mode();
    if (saved.control) set_control(0);
    return saved;
}

void wf_float_mode_restore(wf_float_mode saved) {
    const wf_float_mode now = current_mode();
    if (now.control != saved.control) set_control(saved.control);
    if (now.flags != saved.flags) __asm__ volatile("msr fpsr, %0" : : "r"(saved.flags) : "memory");
}

#endif

/* ---- Control groups ---- */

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
        quota = smaller(quota, asked->controller->read(folder, asked->unified));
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
        quota = smaller(quota, mount_line_quota(line, asked));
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
            quota = smaller(quota, group_quota(mounts_path, &(query){of, group, !*controllers}));
    }
    free(line);
    fclose(groups);
    return quota;
}

uint32_t wf_quota_processors(const char *groups_path, const char *mounts_path) {
    static const controller cpu = {"cpu", read_processors};
    return (uint32_t)smaller(tightest(&cpu, groups_path, mounts_path), UINT32_MAX);
}

uint64_t wf_quota_memory_bytes(const char *groups_path, const char *mounts_path) {
    static const controller memory = {"memory", read_memory};
    return tightest(&memory, groups_path, mounts_path);
}
