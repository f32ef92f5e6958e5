/* The share of the processors and the memory that Linux's control groups allow this process. */
#ifndef WF_OS_QUOTA_H
#define WF_OS_QUOTA_H

#include <stdint.h>

/* The tightest CPU quota, version 1 or 2, of the process's group and its ancestors, rounded up to
 * whole processors; UINT32_MAX if there is none or it can't be read. The arguments name files in
 * the formats of /proc/self/cgroup and /proc/self/mountinfo. */
uint32_t wf_quota_processors(const char *groups_path, const char *mounts_path);

/* Likewise the tightest memory limit. With none, it is UINT64_MAX, or near 2^63 in version 1. */
uint64_t wf_quota_memory_bytes(const char *groups_path, const char *mounts_path);

#endif
