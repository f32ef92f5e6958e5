/* Each test builds its own control groups out of plain files, in a fresh working directory. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/machine.h"
#include "support/test.h"

static int enter_folder(void **state) {
    char *folder = *state = strdup("/tmp/warpfold-quota-XXXXXX");
    return !folder || !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state) {
    const int failed = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

static void put(const char *path, const char *text) {
    char folder[64];
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static uint32_t quota(void) {
    return wf_quota_processors("groups", "mounts");
}

static void version_2_takes_the_tightest_ancestor_rounded_up(void **state) {
    (void)state;
    put("groups", "0::/a/b\n");
    put("mounts", "1 0 8:1 / other rw - ext4 disk rw\n2 1 0:2 / two\\040words rw shared:4 - "
                  "cgroup2 none rw\n");
    put("two words/a/b/cpu.max", "max 100000\n");
    assert_int_equal(quota(), UINT32_MAX);
    put("two words/a/b/cpu.max", "800000 100000\n");
    assert_int_equal(quota(), 8);
    put("two words/a/cpu.max", "250000 100000\n");
    assert_int_equal(quota(), 3);
    put("two words/cpu.max", "1000 100000\n");
    assert_int_equal(quota(), 1);
}

static void version_1_reads_the_cpu_controller_below_the_mounts_root(void **state) {
    (void)state;
    put("groups", "5:cpuset:/box/other\n4:cpuacct,cpu:/box/job\n");
    put("mounts", "1 0 0:1 /box set rw - cgroup cgroup rw,cpuset\n"
                  "2 0 0:2 /bo wrong rw - cgroup cgroup rw,cpu,cpuacct\n"
                  "3 0 0:2 /box cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("cpu/job/cpu.cfs_period_us", "50000\n");
    put("cpu/job/cpu.cfs_quota_us", "-1\n");
    put("cpu/other/cpu.cfs_period_us", "50000\n");
    put("cpu/other/cpu.cfs_quota_us", "50000\n");
    put("set/job/cpu.cfs_period_us", "50000\n");
    put("set/job/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(quota(), UINT32_MAX);
    put("cpu/job/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(quota(), 4);
}

static uint64_t memory(void) {
    return wf_quota_memory_bytes("groups", "mounts");
}

static void version_2_limits_memory_to_the_tightest_ancestor(void **state) {
    (void)state;
    put("groups", "0::/a/b\n");
    put("mounts", "2 1 0:2 / top rw - cgroup2 none rw\n");
    put("top/a/b/memory.max", "max\n");
    put("top/a/b/cpu.max", "100000 100000\n");
    assert_int_equal(memory(), UINT64_MAX);
    put("top/a/b/memory.max", "68719476736\n");
    assert_int_equal(memory(), UINT64_C(64) << 30);
    put("top/a/memory.max", "536870912\n");
    assert_int_equal(memory(), 512 << 20);
}

static void version_1_reads_the_memory_controller(void **state) {
    (void)state;
    put("groups", "5:cpu:/box/other\n4:memory:/box/job\n0::/\n");
    put("mounts", "1 0 0:1 /box cpu rw - cgroup cgroup rw,cpu\n"
                  "2 0 0:2 /box memory rw - cgroup cgroup rw,memory\n");
    put("cpu/job/memory.limit_in_bytes", "4096\n");
    put("memory/other/memory.limit_in_bytes", "4096\n");
    assert_int_equal(memory(), UINT64_MAX);
    put("memory/job/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/memory.limit_in_bytes", "8589934592\n");
    assert_int_equal(memory(), UINT64_C(8) << 30);
}

static void missing_or_malformed_files_mean_no_quota(void **state) {
    (void)state;
    assert_int_equal(quota(), UINT32_MAX);
    put("groups", "\nword\n1:\n0::/\n");
    assert_int_equal(quota(), UINT32_MAX);
    put("mounts", "\n - \n1 - cgroup2 none rw\n1 0 0:1 / top rw - cgroup2\n2 0 0:1 / top rw - "
                  "cgroup2 none rw\n");
    static const char *const texts[] = {"", "5", "5 0\n", "-5 5\n", "99999999999999999999999 1\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        put("top/cpu.max", texts[i]);
        assert_int_equal(quota(), UINT32_MAX);
    }
    put("top/cpu.max", "10 5\n");
    assert_int_equal(quota(), 2);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(version_2_takes_the_tightest_ancestor_rounded_up),
        IN_FOLDER(version_1_reads_the_cpu_controller_below_the_mounts_root),
        IN_FOLDER(version_2_limits_memory_to_the_tightest_ancestor),
        IN_FOLDER(version_1_reads_the_memory_controller),
        IN_FOLDER(missing_or_malformed_files_mean_no_quota),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
