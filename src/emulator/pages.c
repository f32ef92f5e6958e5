#include "emulator/pages.h"

#include <sys/mman.h>
#include <unistd.h>

char *wf_emu_map(size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = wf_emu_round_up(bytes, page);
    char *mapping = mmap(NULL, usable + page, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    if (mprotect(mapping + usable, page, PROT_NONE) == 0) return mapping + usable - bytes;
    munmap(mapping, usable + page);
    return NULL;
}

void wf_emu_unmap(char *start, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = wf_emu_round_up(bytes, page);
    munmap(start + bytes - usable, usable + page);
}

bool wf_emu_seal(char *start, size_t bytes) {
    size_t usable = wf_emu_round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    return mmap(start + bytes - usable, usable, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
}
