/* Memory that ends at a page that can't be touched, and takes up room only once it is used. */
#ifndef WF_EMULATOR_PAGES_H
#define WF_EMULATOR_PAGES_H

#include <stdbool.h>
#include <stddef.h>

static inline size_t wf_emu_round_up(size_t value, size_t step) {
    return (value + step - 1) / step * step;
}

/* Aligned to any power of two that divides both `bytes` and a page's size. NULL on failure. */
char *wf_emu_map(size_t bytes);
void wf_emu_unmap(char *start, size_t bytes);

/* Gives its room back, and makes it untouchable until it is unmapped. */
bool wf_emu_seal(char *start, size_t bytes);

#endif
